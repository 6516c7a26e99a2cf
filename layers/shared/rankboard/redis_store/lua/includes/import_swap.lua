-- Publishes a replace, whose staged rows are a complete period.
-- request  batch_size, regroup_batch_size, is_running, allow_shrink
--#include board
--#include entries
--#include variadic
--#include group_views if grouped
--#include groups if grouped
--#include group_changes if grouped
--#include import_groups if grouped
--#include import_regroup_queue if grouped
--#include import_jobs
--#include import_period
--#include period_storage
--#include rollover if divisions
--#keys STATE

local MIN_PROTECTED_ENTRY_COUNT = 100

-- Returns the reason why the staged period must not replace the live one, or nil.
local function find_swap_error(job, live_count, file_count)
  if not request.allow_shrink and live_count >= MIN_PROTECTED_ENTRY_COUNT and 2 * file_count < live_count then
    return string.format(
      'allow_shrink: must be true to replace the %d entries of period %s with %d, which is fewer than half',
      live_count, job.period.id, file_count)
  end
  for _, other in ipairs(groupings and list_jobs() or {}) do
    local has_copied_groups = other.mode == 'replace' and other.phase == 'staging' and other.chunks > 0
    if has_copied_groups and not other.errors and other.period.id == job.period.id and other.as_of > job.as_of then
      return 'a newer import is replacing this period'
    end
  end
end

-- Returns true once every new player has a league.
local function assign_league_batch(staging_keys)
  local queued, live_keys = call('ZPOPMIN', staging_keys.league_queue, request.batch_size), staging_keys.live_keys
  for index = 1, #queued, 2 do
    local player = queued[index]
    local live_entry = get_entry(live_keys, player)
    local group_change = live_entry and copy_groups(live_entry.groups, 'leagues') or assign_leagues(live_keys, player)
    regroup_entry(staging_keys, player, group_change)
  end
  return #queued < 2 * request.batch_size
end

local function update_regroup_phase(job, staging_keys)
  job.phase = request.is_running and call('EXISTS', staging_keys.regroup_queue) == 1 and 'regrouping' or 'done'
end

local function swap_period(job, staging_keys)
  finish_writes()
  move_period_keys(staging_keys, staging_keys.live_keys)
  -- Tells a restore that older data of this period must not be merged with a checkpoint.
  call('HSET', STATE, 'replaced:' .. job.period.id, string.format('%d', job.as_of))
  --#if divisions
  -- A rollover during the import has not seen the staged entries.
  request_reassignment()
  --#end
  record_published_rows(job, staging_keys.live_keys)
  update_regroup_phase(job, staging_keys)
end

local function swap_when_ready(job, staging_keys)
  local error_message = find_swap_error(job, call('ZCARD', staging_keys.live_keys.ranking), job.rows - (job.merged or 0))
  if error_message then return fail_job(job, error_message) end
  if assign_league_batch(staging_keys) then swap_period(job, staging_keys) end
end

-- The live entry includes every later group change, so its groups become the memberships.
local function regroup_batch(job, staging_keys, running_key_list)
  local queued = request.is_running and dequeue_players(staging_keys, request.regroup_batch_size) or {}
  local records = get_fields(staging_keys.live_keys.records, queued)
  local players, group_changes = {}, {}
  for index, player in ipairs(queued) do
    if records[index] then
      local group_change = copy_groups(get_record_groups(records[index]), 'memberships')
      local file_change = job.has_older_import and call('HGET', staging_keys.file_groups, player)
      -- An older import may yet set the groupings that this file omits.
      if file_change then group_change = filter_group_change(group_change, file_change, true) end
      players[#players + 1], group_changes[#players + 1] = player, group_change
    end
  end
  publish_memberships(job, running_key_list, players, group_changes)
  update_regroup_phase(job, staging_keys)
end
