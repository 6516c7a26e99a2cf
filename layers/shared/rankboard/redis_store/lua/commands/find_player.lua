#!lua flags=no-writes
-- Reads what the board stores about a player.
-- KEYS     the keys of each period
-- request  periods
-- ARGV     3: the player
-- Returns  { 1 if banned or else 0, memberships, one rank per period, one record per period }
--#include board
--#include period_list
--#include state
--#include ranks
--#include tombstones
--#keys MEMBERSHIPS

local player, ranks, records = ARGV[3], {}, {}
for index, period_keys in ipairs(take_period_key_list(request.periods)) do
  records[index] = call('HGET', period_keys.records, player)
  ranks[index] = find_rank(period_keys, records[index], player)
end
local groups = call('HGET', MEMBERSHIPS, player)
return { is_banned(player) and 1 or 0, groups and not is_tombstone(groups) and groups, ranks, records }
