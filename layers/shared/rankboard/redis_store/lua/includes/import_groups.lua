-- Where imports disagree about a player's group, the one that was created last wins.
--#include board
--#include state
--#include group_views
--#include groups
--#include group_changes

-- Returns `group_change` for only those groupings that `file_change` sets, or does not set.
local function filter_group_change(group_change, file_change, is_set_by_file)
  local groups = split_groups(group_change)
  for grouping, file_group in ipairs(split_groups(file_change)) do
    if not groups[grouping] or (file_group ~= GROUP_UNCHANGED) ~= is_set_by_file then groups[grouping] = GROUP_UNCHANGED end
  end
  return table.concat(groups, '\0') .. '\0'
end

-- The action includes the creation time of `job`, which the other imports compare with their own.
local function journal_imported_groups(job, period_id, player, group_change)
  local own_count = period_id == job.period.id and 1 or 0
  if (tonumber(state['importing:' .. period_id]) or 0) > own_count then
    append_to_journal(period_id, string.format('regroup:%d', job.as_of), player, group_change)
  end
end

-- The two lists are parallel.
local function publish_memberships(job, running_key_list, players, group_changes)
  update_memberships(players, group_changes)
  for _, period_keys in ipairs(running_key_list) do
    if not is_sealed(period_keys.period) then
      for index, player in ipairs(players) do
        regroup_entry(period_keys, player, group_changes[index])
        journal_imported_groups(job, period_keys.period.id, player, group_changes[index])
      end
    end
  end
end

-- Returns the part of a group change, journaled with `action`, that overrides the file of `job`.
local function get_overriding_groups(job, staging_keys, player, action, group_change)
  -- A merge leaves leagues to the live entries.
  if action == 'reassign' and job.mode == 'merge' then return '' end
  local source_as_of = tonumber(action:match('%d+'))
  if not source_as_of or source_as_of > job.as_of then return group_change end
  -- A merge applies its rows to the live entries, which already have the change.
  if job.mode == 'merge' then return '' end
  local file_change = call('HGET', staging_keys.file_groups, player)
  return file_change and filter_group_change(group_change, file_change, false) or group_change
end
