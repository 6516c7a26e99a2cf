--#include board
--#include tombstones
--#keys STATE ARCHIVES STORED_PERIODS MEMBERSHIPS IMPORTS DIVISIONS

local MAX_SCANNED_MEMBERSHIPS = 1000

local function has_memberships()
  if call('HLEN', MEMBERSHIPS) > MAX_SCANNED_MEMBERSHIPS then return true end
  for _, stored_groups in ipairs(call('HVALS', MEMBERSHIPS)) do
    if not is_tombstone(stored_groups) then return true end
  end
  return false
end

-- The result changes whenever the board gains data that restricts updates of its definition, or a seal.
local function get_usage_fingerprint()
  local period_count = call('HLEN', STORED_PERIODS)
  return table.concat({
    period_count, call('HLEN', ARCHIVES), call('HLEN', IMPORTS),
    (period_count > 0 or call('EXISTS', DIVISIONS) == 1 or has_memberships()) and 1 or 0,
    call('HGET', STATE, 'seal_count') or 0,
  }, ' ')
end
