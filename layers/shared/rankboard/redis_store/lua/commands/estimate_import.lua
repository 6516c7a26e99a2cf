#!lua flags=no-writes
-- Estimates how much more memory publishing one batch of the staged rows will use.
-- KEYS     as for publish_import
-- request  mode, period, is_running, running_periods, batch_size, cursor, row_offset,
--          hash_field_bytes and member_bytes (what Redis adds to the content of each)
-- Returns  { next cursor, staged row count, batch row count, the rows' own bytes, shared items },
--          where a shared item is { id, bytes } of a group or a distinct score
--#include board
--#include period_list
--#include record
--#include entries
--#include group_views if grouped
--#include groups if grouped
--#include import_staging
--#keys MEMBERSHIPS

local FIELD_BYTES, MEMBER_BYTES = request.hash_field_bytes, request.member_bytes
-- The hash tables of the queue do not shrink with it.
local RETAINED_QUEUE_BYTES = 32
local live_keys = take_period_keys(request.period)
local staging_keys = take_staging_keys(live_keys)
local running_key_list = take_period_key_list(request.running_periods)

local shared_items = {}
local function add_shared_item(id, byte_count)
  shared_items[#shared_items + 1] = { id, byte_count }
end

local function estimate_member(view_id, player, score)
  if ties == 'dense' then add_shared_item(view_id .. score, MEMBER_BYTES + #view_id + #score) end
  return MEMBER_BYTES + #view_id + SORT_KEY_SIZE + #player
end

local function estimate_joined_groups(period_keys, player, score, old_groups, new_groups)
  local byte_count, groups_before = 0, split_groups(old_groups)
  for grouping, group in ipairs(split_groups(new_groups)) do
    if group ~= '' and group ~= GROUP_UNCHANGED and group ~= groups_before[grouping] then
      local view_id = string.char(period_keys.key_offset, grouping) .. group
      if (groups_before[grouping] or '') == '' then byte_count = byte_count + estimate_member(view_id, player, score) end
      if groupings[grouping].total then add_shared_item(view_id, FIELD_BYTES + 2 * (MEMBER_BYTES + 3 * SCORE_SIZE)) end
    end
  end
  return byte_count
end

local function estimate_memberships(player, group_change)
  if not request.is_running or not group_change:find('[^%z\1]') then return 0 end
  local byte_count = call('HEXISTS', MEMBERSHIPS, player) == 0 and FIELD_BYTES + #player + #group_change or 0
  for _, period_keys in ipairs(running_key_list) do
    local entry = get_entry(period_keys, player)
    if entry then
      byte_count = byte_count + estimate_joined_groups(period_keys, player, entry.score, entry.groups, group_change)
    end
  end
  return byte_count
end

local function estimate_merged_row(player, row, row_index)
  local old = get_entry(live_keys, player)
  local byte_count = RETAINED_QUEUE_BYTES - MEMBER_BYTES - #player
  byte_count = byte_count + (old and -FIELD_BYTES - #player - #old.record or estimate_member('', player, row.score))
  if not groupings then return byte_count end
  local groups = split_groups(apply_group_change(old and old.groups or get_memberships(player), row.groups))
  for index, grouping in ipairs(groupings) do
    if grouping.size and not old then groups[index] = tostring(math.ceil(row_index / grouping.size)) end
  end
  return byte_count + estimate_memberships(player, row.groups)
    + estimate_joined_groups(live_keys, player, row.score, old and old.groups or '', table.concat(groups, '\0') .. '\0')
end

local cursor, sample = unpack(call('HSCAN', staging_keys.records, request.cursor, 'COUNT', request.batch_size))
local sample_bytes = 0
for index = 1, #sample, 2 do
  local player, row = sample[index], parse_record(sample[index + 1])
  if request.mode == 'merge' then
    -- Rows that free memory may be the last ones, so they do not lower the peak.
    sample_bytes = sample_bytes + math.max(estimate_merged_row(player, row, request.row_offset + (index + 1) / 2), 0)
  elseif groupings then
    sample_bytes = sample_bytes + estimate_memberships(player, copy_groups(row.groups, 'memberships'))
  end
end
return { cursor, call('HLEN', staging_keys.records), #sample / 2, sample_bytes, shared_items }
