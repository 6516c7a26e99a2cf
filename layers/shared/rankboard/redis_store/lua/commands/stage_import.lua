#!lua
-- Adds one chunk of rows to an import's staging keys, exactly once. A replace stages a complete
-- period; a merge stages a queue with one submission per player.
-- KEYS     the live period's keys, the staging keys
-- request  import_id, chunk_index, record_sizes, skipped_by_reason, rounded_count, is_running,
--          now_micros, lease_micros, journal_budget_bytes,
--          possibly_erased (players whose rows count only if they submitted after their erasure)
-- ARGV     3: the rows' line numbers, 4: their zero-separated players, 5: their concatenated records
-- Returns  the job, or nil if it is closed
--#inline
--#include board
--#include state
--#include record
--#include operators
--#include entries
--#include group_views if grouped
--#include group_members if grouped
--#include groups if grouped
--#include import_regroup_queue if grouped
--#include name_index if name_index
--#include import_jobs
--#include import_staging

local job = load_job(request.import_id)
if not job then return false end
if job.errors or job.phase ~= 'staging' or job.chunks ~= request.chunk_index then return cmsgpack.pack(job) end
local live_keys = take_period_keys(job.period)
local staging_keys, row_offset = take_staging_keys(live_keys), job.rows + job.skipped
local has_leagues = groupings and groupings.has_leagues
-- The staged rows that have a group change, in parallel lists.
local regrouped_players, group_changes = {}, {}

local function add_group_change(player, group_change)
  if group_change == '' then return end
  local index = #group_changes + 1
  regrouped_players[index], group_changes[index] = player, group_change
end

local function stage_entry(player, old, new, group_change, row)
  save_entry(staging_keys, player, old, new, group_change)
  if has_leagues and not old and call('HEXISTS', live_keys.records, player) == 0 then
    call('ZADD', staging_keys.league_queue, row_offset + row, player)
  end
  add_group_change(player, group_change)
  return true
end

local function queue_submission(player, old, new, group_change, row)
  local live_entry = operator == 'sum' and get_entry(live_keys, player)
  if live_entry and not add_scores(live_entry.score, new.score) then return false end
  if groupings then new.groups = apply_group_change(old and old.groups or '', group_change) end
  call('HSET', staging_keys.records, player, serialize_record(new))
  if not old then call('ZADD', staging_keys.ranking, row_offset + row, player) end
  return true
end

-- Where a player's first row is stored as it is, each sorted set gets all of their members at once.
local is_merge = job.mode == 'merge'
local can_bulk_insert = is_merge and operator ~= 'sum'
  or not is_merge and staging_keys.ties ~= 'dense' and not has_leagues and not IS_BUILDING
local zadd_arguments, argument_count, group_members, remaining_rows, erased_count = {}, 0, {}, {}, 0
local read_player, records, offset, sub = ARGV[4]:gmatch('%Z+'), ARGV[5], 0, string.sub
local record_sizes, possibly_erased, has_bans = request.record_sizes, request.possibly_erased, state.bans
for row = 1, #record_sizes do
  local player, record = read_player(), sub(records, offset + 1, offset + record_sizes[row])
  local is_final = true
  --#if grouped
  local groups = groupings and not is_merge and get_record_groups(record)
  -- An entry would otherwise take some of its groups from the board.
  if groups then is_final = sets_every_group(groups) end
  --#end
  offset = offset + #record
  if possibly_erased[player] and call('HEXISTS', live_keys.records, player) == 0 then
    erased_count = erased_count + 1
  elseif can_bulk_insert and is_final and not (has_bans and is_banned(player))
    and call('HSETNX', staging_keys.records, player, record) == 1 then
    local member = is_merge and player or sub(record, 1, SORT_KEY_SIZE) .. player
    zadd_arguments[argument_count + 1], zadd_arguments[argument_count + 2] = is_merge and row_offset + row or '0', member
    argument_count = argument_count + 2
    --#if grouped
    if groups then
      collect_new_member(staging_keys, group_members, groups, member)
      add_group_change(player, groups)
    end
    --#end
    --#if name_index
    if not is_merge then update_name_index(staging_keys, player, '', parse_record(record).name) end
    --#end
  else
    remaining_rows[#remaining_rows + 1] = { row, player, parse_record(record) }
  end
end
if argument_count > 0 then call('ZADD', staging_keys.ranking, unpack(zadd_arguments)) end
if group_members[1] then insert_group_members(staging_keys, group_members) end

local stage_row = is_merge and queue_submission or stage_entry
for _, remaining_row in ipairs(remaining_rows) do
  local row, player, submission = unpack(remaining_row)
  local old = get_entry(staging_keys, player)
  if old then job.merged = (job.merged or 0) + 1 end
  if not is_outdated(old, submission) then
    local new = apply_operator(old, submission)
    if not (new and stage_row(player, old, new, submission.groups, row)) then
      return fail_job(job, "score: the player's sum would overflow int64", cmsgpack.unpack(ARGV[3])[row])
    end
  end
end
if group_changes[1] then queue_group_changes(job, staging_keys, regrouped_players, group_changes) end
finish_writes()

job.chunks, job.rows = job.chunks + 1, job.rows + #record_sizes - erased_count
job.skipped, job.rounded = job.skipped + erased_count, (job.rounded or 0) + request.rounded_count
for reason, count in pairs(request.skipped_by_reason) do
  job.skipped, job.reasons = job.skipped + count, job.reasons or {}
  job.reasons[reason] = (job.reasons[reason] or 0) + count
end
renew_lease(job)
return save_job(job)
