-- The prologue of every ranking read. Returns ARCHIVED if only the period's archive remains.
-- KEYS     the period's keys
-- request  ties (if the period has its own); for groups: grouping (its index), group, by_group
-- ARGV     3: the player, or empty
-- A page is { total, group, index of the first row, its rank, zero-separated ids, records, row details... }.
--#include board
--#include ranks
--#include group_scope if grouped
--#include row_details if row_details
--#keys ARCHIVES STORED_PERIODS

local period_keys = take_period_keys()
-- The subject is the player or, in a ranking of groups, the player's group.
local view, subject, group = period_keys, ARGV[3], false
view.ties = request.ties or ties
local total = count_members(view)
if total == 0 then
  -- Other reads do not need the id, so they do not pay for an argument.
  local period_id = period_keys.ranking:match(':period:([^:]*):')
  local manifest = call('HGET', ARCHIVES, period_id)
  --#if partitioned
  -- A retained period can be empty in one partition.
  manifest = call('HEXISTS', STORED_PERIODS, period_id) == 0 and manifest
  --#end
  if manifest and cjson.decode(manifest).total > 0 then return redis.status_reply('ARCHIVED') end
end
if request.grouping then
  view, subject, group = resolve_group_scope(view, subject, request.grouping, request.group, request.by_group)
  total = count_members(view)
end

local function find_subject()
  local record = call('HGET', view.records, subject)
  local index = record and find_index(view, record, subject)
  return index, record
end

local function read_rank_range(first_index, row_count)
  row_count = math.min(row_count, total - first_index)
  if row_count <= 0 then return { total, group, first_index, 0, '', {} } end
  local view_offset = get_view_offset(view)
  local start = view_offset + first_index
  local ids = call('ZRANGE', view.ranking, string.format('%d', start), string.format('%d', start + row_count - 1))
  local id_offset, sub = #view.prefix + view.sort_key_size + 1, string.sub
  for row = 1, row_count do ids[row] = sub(ids[row], id_offset) end
  local records = call('HMGET', view.records, unpack(ids))
  local first_rank = get_rank_at(view, first_index, records[1])
  local page = { total, group, first_index, first_rank, table.concat(ids, '\0'), records }
  --#if row_details
  append_row_details(page, period_keys, group, ids, first_index)
  --#end
  return page
end

-- The range shifts at either end of the ranking, so that it keeps its size.
local function read_around_subject(radius)
  local index = find_subject()
  if not index then return read_rank_range(0, 0) end
  local row_count = 2 * radius + 1
  return read_rank_range(math.max(0, math.min(index - radius, total - row_count)), row_count)
end

-- `after_member`, a cursor's sort key and id, takes precedence over `offset`.
local function read_page(offset, after_member, row_count)
  if after_member then
    local lower_bound = get_lower_bound(view.prefix)
    offset = call('ZLEXCOUNT', view.ranking, lower_bound, '[' .. view.prefix .. after_member)
  end
  return read_rank_range(offset, row_count)
end
