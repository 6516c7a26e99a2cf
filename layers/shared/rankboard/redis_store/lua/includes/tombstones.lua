-- A player who has left every group keeps a tombstone in MEMBERSHIPS: the board's watermark at that
-- time, in decimal. A checkpoint could not otherwise remove a membership from an older Redis.

local function is_tombstone(stored_groups)
  return stored_groups:byte(-1) ~= 0
end
