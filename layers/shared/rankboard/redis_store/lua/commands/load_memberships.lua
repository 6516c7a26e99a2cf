#!lua
-- Merges part of a checkpoint's memberships with those of a board that may have rolled back.
-- KEYS     the keys of each running period
-- request  running_periods
-- ARGV     3: the group change that leaves every group, 4 onward: pairs of a player and a stored value
--#include board
--#include state
--#include period_list
--#include entries
--#include group_changes
--#include tombstones
--#keys MEMBERSHIPS

local running_key_list, watermark = take_period_key_list(request.running_periods), tonumber(state.watermark) or 0
for index = 4, #ARGV, 2 do
  local player, saved_groups = ARGV[index], ARGV[index + 1]
  local live_groups = is_tombstone(saved_groups) and call('HGET', MEMBERSHIPS, player)
  local is_revived = live_groups and not is_tombstone(live_groups)
  -- If Redis has not lost the removal, the player has joined again since the rollback.
  if not is_revived or tonumber(saved_groups) >= watermark then
    if is_revived then change_memberships(running_key_list, player, ARGV[3]) end
    call('HSET', MEMBERSHIPS, player, saved_groups)
  end
end
finish_writes()
