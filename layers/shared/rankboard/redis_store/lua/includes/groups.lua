-- Determines the groups of an entry.
--#include board
--#include record
--#include variadic
--#include tombstones
--#include group_views
--#include divisions if divisions
--#include grouping_slots if changed_groupings
--#keys STATE MEMBERSHIPS

local GROUP_UNCHANGED = '\1'
local NO_GROUPS = groupings and string.rep('\0', #groupings)

-- Cached, because an import asks several times for each row.
local completeness_by_change = {}

-- Whether the result of `group_change` is `group_change` itself, whatever the groups were.
local function sets_every_group(group_change)
  local is_complete = completeness_by_change[group_change]
  if is_complete ~= nil then return is_complete end
  is_complete = group_change ~= '' and not group_change:find(GROUP_UNCHANGED, 1, true)
  --#if changed_groupings
  local _, slot_count = group_change:gsub('%z', '')
  is_complete = is_complete and slot_count >= #groupings
  --#end
  completeness_by_change[group_change] = is_complete
  return is_complete
end

local function apply_group_change(packed_groups, group_change)
  if group_change == '' then return packed_groups end
  local is_replacement = packed_groups == ''
  if is_replacement or sets_every_group(group_change) then return group_change end
  local groups = split_groups(packed_groups)
  for grouping, group in ipairs(split_groups(group_change)) do
    if group ~= GROUP_UNCHANGED or not groups[grouping] then groups[grouping] = group end
  end
  return table.concat(groups, '\0') .. '\0'
end

-- `stored_groups` is a value of MEMBERSHIPS, or false for a player without one.
local function parse_memberships(stored_groups)
  if not stored_groups or is_tombstone(stored_groups) then return NO_GROUPS end
  --#if changed_groupings
  stored_groups = normalize_groups(stored_groups)
  --#end
  return stored_groups
end

local function get_memberships(player)
  return parse_memberships(call('HGET', MEMBERSHIPS, player))
end

-- The two lists are parallel. A repeated player must have the same change each time.
local function update_memberships(players, group_changes)
  local grouped_players, values = {}, {}
  for index = 1, #players do
    local player, groups = players[index], group_changes[index]
    if not sets_every_group(groups) then groups = apply_group_change(get_memberships(player), groups) end
    if groups:find('%Z') then
      local count = #values + 1
      grouped_players[count], values[count] = player, groups
    elseif get_memberships(player):find('%Z') then
      -- See tombstones.lua.
      call('HSET', MEMBERSHIPS, player, call('HGET', STATE, 'watermark') or '0')
    end
  end
  set_fields(MEMBERSHIPS, grouped_players, values)
end

-- Returns the group change that copies either the 'leagues' or the 'memberships' of an entry's groups.
local function copy_groups(packed_groups, selection)
  local has_only_memberships = not groupings.has_leagues and sets_every_group(packed_groups)
  if has_only_memberships and selection == 'memberships' then return packed_groups end
  local groups = split_groups(packed_groups)
  for grouping = 1, #groupings do
    groups[grouping] = groups[grouping] or ''
    if (groupings[grouping].size and 'leagues' or 'memberships') ~= selection then groups[grouping] = GROUP_UNCHANGED end
  end
  return table.concat(groups, '\0') .. '\0'
end

-- Returns the group change that assigns `player`, the period's next arrival, to its leagues.
-- Without `player`, it takes no league of a division.
local function assign_leagues(period_keys, player)
  local arrival_count, group_change = call('HINCRBY', STATE, 'seats:' .. period_keys.period.id, 1), ''
  for _, grouping in ipairs(groupings) do
    local league = grouping.size and string.format('%d', math.ceil(arrival_count / grouping.size))
    --#if divisions
    if player and grouping.divisions and target_period and target_period.id == period_keys.period.id then
      league = take_league(find_division(player))
    end
    --#end
    group_change = group_change .. (league or GROUP_UNCHANGED) .. '\0'
  end
  return group_change
end

-- A staged entry starts in the live entry's groups, and gets no league until its file is validated.
local function get_initial_groups(period_keys, player)
  local live_keys = period_keys.live_keys
  local live_entry = live_keys and parse_record(call('HGET', live_keys.records, player))
  if live_entry then return live_entry.groups end
  local memberships = get_memberships(player)
  if live_keys or not groupings.has_leagues then return memberships end
  local league_change = assign_leagues(period_keys, player)
  return apply_group_change(memberships, league_change)
end
