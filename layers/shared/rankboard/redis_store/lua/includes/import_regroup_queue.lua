-- The players whose memberships a replace will change after its swap; they may repeat. A member of the
-- set is a zero-separated list, because one for each player would cost a tenth of the import's time.
-- request  is_running
--#include board
--#include variadic
--#include groups
--#keys IMPORTS MEMBERSHIPS

local function queue_players(staging_keys, players, first_index)
  if players[first_index] then call('SADD', staging_keys.regroup_queue, table.concat(players, '\0', first_index)) end
end

local function dequeue_players(staging_keys, max_count)
  local players = {}
  repeat
    local list = call('SPOP', staging_keys.regroup_queue)
    for player in string.gmatch(list or '', '%Z+') do players[#players + 1] = player end
  until not list or #players >= max_count
  queue_players(staging_keys, players, max_count + 1)
  return { unpack(players, 1, math.min(#players, max_count)) }
end

local function list_changed_players(players, group_changes)
  local stored_groups, changed_players = get_fields(MEMBERSHIPS, players), {}
  for index = 1, #players do
    local memberships = parse_memberships(stored_groups[index])
    local new_memberships = apply_group_change(memberships, group_changes[index])
    if new_memberships ~= memberships then changed_players[#changed_players + 1] = players[index] end
  end
  return changed_players
end

-- The two lists are parallel.
local function queue_group_changes(job, staging_keys, players, group_changes)
  for index, player in ipairs(job.has_older_import and players or {}) do
    local file_change = call('HGET', staging_keys.file_groups, player) or ''
    call('HSET', staging_keys.file_groups, player, apply_group_change(file_change, group_changes[index]))
  end
  if not request.is_running then return end
  -- Another import may still change the memberships, so an unchanged one cannot be detected yet.
  -- A board without memberships has none to compare with.
  local can_compare = call('HLEN', IMPORTS) == 1 and call('EXISTS', MEMBERSHIPS) == 1
  local changed_players = can_compare and list_changed_players(players, group_changes)
  queue_players(staging_keys, changed_players or players, 1)
end
