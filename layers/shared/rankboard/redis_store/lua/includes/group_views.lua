-- The views that groupings add to a period. A prefix ends with a zero byte, which no id contains.
--#include board
--#include record
--#include variadic

local function get_member_prefix(grouping, group)
  return 'm' .. groupings[grouping].tag .. group .. '\0'
end

local function get_group_prefix(grouping)
  return 'g' .. groupings[grouping].tag .. '\0'
end

local function get_member_view(period_keys, grouping, group)
  local prefix = get_member_prefix(grouping, group)
  return {
    ranking = period_keys.members, records = period_keys.records, distinct = period_keys.distinct, ties = period_keys.ties,
    prefix = prefix, score_size = SCORE_SIZE, sort_key_size = SORT_KEY_SIZE,
  }
end

-- All groupings share these keys, so an id is the grouping's tag followed by the group.
local function get_group_view(period_keys, grouping)
  local prefix = get_group_prefix(grouping)
  local totals_size, has_times = 12 * column_count, (period_keys.layout or live_layout).has_group_times
  return {
    ranking = period_keys.group_ranking, records = period_keys.group_records, distinct = period_keys.distinct,
    prefix = prefix, has_times = has_times, ties = period_keys.ties,
    score_size = totals_size, sort_key_size = has_times and totals_size + 8 or totals_size,
  }
end

local function get_grouping_of(group_id)
  return group_id:byte(1) - 48
end

-- Equals the `groups` of parse_record, but is faster.
local function get_record_groups(record)
  return record:match('^.*\255(.*)', HEADER_SIZE + 1) or ''
end

-- `packed_groups` has one zero-terminated group per grouping. An empty one means no group.
local function split_groups(packed_groups)
  local groups = create_list()
  for group in packed_groups:gmatch('(%Z*)%z') do groups[#groups + 1] = group end
  return groups
end
