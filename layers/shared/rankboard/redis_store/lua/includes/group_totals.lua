-- Stores group totals, and ranks the groups by them.
--     group record = sort key, member count, sums
--     sort key     = the sums or the means, then (from format 2) the group's time
-- The time is the latest achieved_at that has contributed to the total. A seal fixes it.
--#include board
--#include state
--#include members
--#include variadic
--#include group_views
--#include group_sums
--#include group_deltas

-- A group that is new to an index under construction keeps its time in the live index, if any.
local function get_initial_time(period_keys, id)
  local source_keys = period_keys.source_keys
  local record = source_keys and live_layout.has_group_times and call('HGET', source_keys.group_records, id)
  return record and struct.unpack('>I8', record, 12 * column_count + 1) or 0
end

-- Returns the group's next sort key and record, or nil if `delta` removes its last member.
local function apply_delta(period_keys, view, id, record, delta, is_mean, is_period_sealed)
  local total = record and { struct.unpack(TOTAL_FORMAT, record, view.sort_key_size + 1) }
  total = total or create_empty_total()
  add_delta(total, delta)
  if total[1] == 0 then return nil end
  local sums = struct.pack(SUMS_FORMAT, unpack(total, 2))
  local means = is_mean and compute_means(total)
  local sort_key = means and struct.pack(SUMS_FORMAT, unpack(means, 2)) or sums
  if view.has_times then
    local time = record and struct.unpack('>I8', record, view.score_size + 1)
    time = time or get_initial_time(period_keys, id)
    if delta[DELTA_TIME] > time and not is_period_sealed then time = delta[DELTA_TIME] end
    sort_key = sort_key .. struct.pack('>I8', time)
  end
  return sort_key, sort_key .. struct.pack('>I4', total[1]) .. sums
end

local function write_totals(period_keys)
  -- The views of a period's groupings differ only in their prefix.
  local view = get_group_view(period_keys, 1)
  local is_period_sealed = is_sealed(period_keys.period)
  local ids, deltas_by_id = take_deltas(period_keys)
  local old_records = get_fields(view.records, ids)
  local old_members, members, stored_ids, records = create_list(), create_list(), create_list(), create_list()
  for index = 1, #ids do
    local id, old_record = ids[index], old_records[index]
    local grouping = get_grouping_of(id)
    local prefix = get_group_prefix(grouping)
    local is_mean = groupings[grouping].total == 'mean'
    local sort_key, record = apply_delta(period_keys, view, id, old_record, deltas_by_id[id], is_mean, is_period_sealed)
    if old_record then old_members[#old_members + 1] = prefix .. old_record:sub(1, view.sort_key_size) .. id end
    if record then
      local count = #members + 1
      members[count], stored_ids[count], records[count] = prefix .. sort_key .. id, id, record
    else
      call('HDEL', view.records, id)
    end
  end
  call_with_list('ZREM', view.ranking, old_members)
  add_members(view.ranking, members)
  set_fields(view.records, stored_ids, records)
  --#if dense_ranks
  update_distinct_scores(view, old_members, delete_distinct_score)
  update_distinct_scores(view, members, insert_distinct_score)
  --#end
end

local function flush_totals()
  for period_keys in pairs(pending_deltas) do
    write_totals(period_keys)
  end
end
