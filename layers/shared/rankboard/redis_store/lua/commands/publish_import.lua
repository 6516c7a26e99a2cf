#!lua
-- Runs one bounded step of applying a fully staged import. Call it until the job is finished.
-- KEYS     the live period's keys, the staging keys, then the keys of each of running_periods
-- request  import_id, chunk_count (of the whole file), period (as currently defined), is_running,
--          running_periods (the others that a group change affects), batch_size, replay_batch_size,
--          now_micros, lease_micros, journal_budget_bytes, and those of the import_* includes;
--          is_deferred (leave the live period unchanged), with live_count and file_count (of all
--          partitions) to check the swap; see import_publisher.py
-- Returns  the job, or nil if it is closed
--#include board
--#include period_list
--#include state
--#include entries
--#include import_jobs
--#include import_staging
--#include journal_replay
--#include import_merge
--#include import_swap
--#include html_cache

local job = load_job(request.import_id)
if not job then return false end
-- A failover can lose the last chunks, which the caller must then stage again.
local is_incomplete = job.phase == 'waiting' or job.chunks ~= request.chunk_count
if job.errors or job.phase == 'done' or is_incomplete then return cmsgpack.pack(job) end
local staging_keys = take_staging_keys(take_period_keys(request.period))
local running_key_list = take_period_key_list(request.running_periods)

-- Returns true once no erased player has a staged row. The regroup queue skips such a player.
local function remove_erased_batch()
  for _ = 1, math.min(job.erased and #job.erased or 0, request.replay_batch_size) do
    local player = table.remove(job.erased)
    remove_staged_row(job, staging_keys, player)
    call('ZREM', staging_keys.league_queue, player)
    call('HDEL', staging_keys.file_groups, player)
  end
  if job.erased and #job.erased == 0 then job.erased = nil end
  return not job.erased
end

-- A regrouping import reads its groups from the live entries, so no other may overwrite them.
local function find_regrouping_import_id()
  for _, other in ipairs(groupings and list_jobs() or {}) do
    if other.phase == 'regrouping' and not other.errors then return other.id end
  end
end

local function run_step()
  job.behind = not remove_erased_batch() or nil
  if job.behind then return end
  if job.phase == 'regrouping' then return regroup_batch(job, staging_keys, running_key_list) end
  local replayed_count, error_message = replay_journal(job, staging_keys, request.replay_batch_size)
  if error_message then return fail_job(job, error_message) end
  job.behind = replayed_count == request.replay_batch_size or nil
  if job.behind then return end
  job.blocked_by = find_regrouping_import_id()
  if job.blocked_by then return end
  if request.is_deferred then
    local swap_error = request.live_count and find_swap_error(job, request.live_count, request.file_count)
    return swap_error and fail_job(job, swap_error)
  end
  if job.mode == 'merge' then return merge_batch(job, staging_keys, running_key_list) end
  swap_when_ready(job, staging_keys)
end

if job.phase ~= 'regrouping' and is_sealed(request.period) then
  return fail_job(job, 'the period was sealed before this import could finish')
end
renew_lease(job)
local journal_position = job.replayed
job.behind, job.blocked_by = nil, nil
run_step()
finish_writes()
if job.phase ~= 'staging' then invalidate_html_cache() end
local packed_job = save_job(job)
if job.replayed ~= journal_position then trim_journal() end
return packed_job
