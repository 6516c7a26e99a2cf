-- Maintains the rankings within an entry's groups.
--#include board
--#include members
--#include variadic
--#include group_views
--#include group_deltas

-- An entry usually has the same groups in every period, and the rows of an import share theirs.
local group_sets = {}

-- Returns the `prefixes` of the groups' views, and the `ids` of the groups that have a total.
-- A dropped grouping gains no members, but loses them until a rebuild deletes its part of the index.
local function get_group_set(packed_groups)
  local group_set = group_sets[packed_groups]
  if group_set then return group_set end
  local prefixes, ids = create_list(), create_list()
  group_set = { prefixes = prefixes, ids = ids }
  --#if changed_groupings
  group_set.dropped_prefixes = {}
  --#end
  for grouping, group in ipairs(split_groups(packed_groups)) do
    if group ~= '' then
      local rules = groupings[grouping]
      local prefix_list = rules.is_dropped and group_set.dropped_prefixes or prefixes
      prefix_list[#prefix_list + 1] = get_member_prefix(grouping, group)
      if rules.total then ids[#ids + 1] = rules.tag .. group end
    end
  end
  group_sets[packed_groups] = group_set
  return group_set
end

-- `member` is the entry's member of the period's own ranking.
local function append_group_members(group_members, prefixes, member)
  local offset = #group_members
  for index = 1, #prefixes do group_members[offset + index] = prefixes[index] .. member end
end

local function delete_group_members(period_keys, group_members)
  local removed_count = call_with_list('ZREM', period_keys.members, group_members)
  --#if dense_ranks
  update_distinct_scores(get_member_view(period_keys, 1, ''), group_members, delete_distinct_score)
  --#end
  return removed_count
end

local function insert_group_members(period_keys, group_members)
  local added_count = add_members(period_keys.members, group_members)
  --#if dense_ranks
  update_distinct_scores(get_member_view(period_keys, 1, ''), group_members, insert_distinct_score)
  --#end
  return added_count
end

-- For a member that is certain to be new. The caller then passes `group_members` to insert_group_members.
local function collect_new_member(period_keys, group_members, packed_groups, member)
  local group_set = get_group_set(packed_groups)
  append_group_members(group_members, group_set.prefixes, member)
  add_to_totals(period_keys, group_set.ids, member, 1)
end

-- `sign` is 1 to add the entry to its groups, and -1 to remove it.
local function update_group_rankings(period_keys, player, entry, sign)
  local member = entry.score .. entry.achieved_at .. player
  local group_set = get_group_set(entry.groups)
  local group_members = create_list()
  append_group_members(group_members, group_set.prefixes, member)
  local changed_count
  if sign == 1 then
    changed_count = insert_group_members(period_keys, group_members)
  else
    --#if changed_groupings
    append_group_members(group_members, group_set.dropped_prefixes, member)
    --#end
    changed_count = delete_group_members(period_keys, group_members)
  end
  -- An index has all of an entry's members or none. The totals follow them, which makes this idempotent.
  if changed_count > 0 then add_to_totals(period_keys, group_set.ids, member, sign) end
end
