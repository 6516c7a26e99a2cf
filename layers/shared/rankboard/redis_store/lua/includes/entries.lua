-- Every change to an entry goes through these functions. A script that uses them ends with
-- finish_writes. A banned player has a record but no member, so that unbanning restores the entry.
--#include board
--#include state
--#include record
--#include members
--#include group_totals if grouped
--#include group_members if grouped
--#include groups if grouped
--#include building_index if building
--#include grouping_slots if changed_groupings
--#include name_index if name_index

local function get_entry(period_keys, player)
  return parse_record(call('HGET', period_keys.records, player))
end

local function add_to_rankings(period_keys, player, entry)
  if not insert_member(period_keys, entry.score .. entry.achieved_at, player) then return end
  if groupings then update_group_rankings(period_keys, player, entry, 1) end
  --#if name_index
  update_name_index(period_keys, player, '', entry.name)
  --#end
  --#if building
  add_to_building_index(period_keys, player, entry)
  --#end
end

local function remove_from_rankings(period_keys, player, entry)
  if not delete_member(period_keys, entry.score .. entry.achieved_at, player) then return end
  if groupings then update_group_rankings(period_keys, player, entry, -1) end
  --#if name_index
  update_name_index(period_keys, player, entry.name, '')
  --#end
  --#if building
  remove_from_building_index(period_keys, player, entry)
  --#end
end

--#if name_index
-- For an entry that keeps its member, if it has one.
local function reindex_name(period_keys, player, entry, name)
  if entry.name == name or not call('ZSCORE', period_keys.ranking, entry.score .. entry.achieved_at .. player) then return end
  update_name_index(period_keys, player, entry.name, name)
  --#if building
  update_name_index(get_building_keys(period_keys), player, entry.name, name)
  --#end
end
--#end

-- Changes only the name, and so also applies to a sealed period.
local function rename_entry(period_keys, player, entry, name)
  --#if name_index
  reindex_name(period_keys, player, entry, name)
  --#end
  entry.name = name
  call('HSET', period_keys.records, player, serialize_record(entry))
end

-- Replaces `old`, which may be nil, with `new`, applies `group_change`, and returns the record.
local function save_entry(period_keys, player, old, new, group_change)
  if groupings then
    local groups = old and old.groups
    groups = groups or get_initial_groups(period_keys, player)
    --#if changed_groupings
    groups = normalize_groups(groups)
    --#end
    new.groups = apply_group_change(groups, group_change)
  end
  if not old or old.score ~= new.score or old.groups ~= new.groups then
    if old then remove_from_rankings(period_keys, player, old) end
    if not is_banned(player) then add_to_rankings(period_keys, player, new) end
  --#if name_index
  else
    reindex_name(period_keys, player, old, new.name)
  --#end
  end
  local record = serialize_record(new)
  if not old or record ~= old.record then call('HSET', period_keys.records, player, record) end
  return record
end

local function finish_writes()
  if groupings then flush_totals() end
  -- Tells maintenance that the board has data newer than its watermark.
  if not state.dirty then set_state_field('dirty', '') end
end
