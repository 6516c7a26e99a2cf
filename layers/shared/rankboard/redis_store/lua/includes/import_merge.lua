-- Publishes a merge, whose staged rows are a queue with one submission per player.
-- request  batch_size, is_running
--#include board
--#include record
--#include variadic
--#include operators
--#include entries
--#include import_groups if grouped
--#include newer_submissions if grouped
--#include import_jobs
--#include import_period
--#include journal_replay
--#include history_append if history

-- Returns whether the row's groups also change the player's memberships.
local function merge_row(job, live_keys, running_key_list, player, old, row)
  --#if history
  record_imported_row(job, player, old, row)
  --#end
  if row.submitted_at == SUPERSEDED_TIMESTAMP then
    if not old then return end
    row.score, row.submitted_at = old.score, old.submitted_at
  end
  if is_outdated(old, row) then return end
  local new = apply_operator(old, row)
  if not new then
    job.overflows = (job.overflows or 0) + 1
    return
  end
  local changes_memberships = row.groups ~= '' and request.is_running
  if changes_memberships and find_newer_submission(player, row, running_key_list) then
    row.groups, changes_memberships = '', false
  end
  save_entry(live_keys, player, old, new, row.groups)
  if row.groups ~= '' then journal_imported_groups(job, job.period.id, player, row.groups) end
  return changes_memberships
end

-- Dequeuing a row and applying it are one atomic step, so each is applied once.
local function merge_batch(job, staging_keys, running_key_list)
  local queued, players = call('ZPOPMIN', staging_keys.ranking, request.batch_size), {}
  for index = 1, #queued / 2 do players[index] = queued[2 * index - 1] end
  local live_keys, regrouped_players, group_changes = staging_keys.live_keys, {}, {}
  local old_records, staged_records = get_fields(live_keys.records, players), get_fields(staging_keys.records, players)
  for index, player in ipairs(players) do
    local row = parse_record(staged_records[index])
    if merge_row(job, live_keys, running_key_list, player, parse_record(old_records[index]), row) then
      regrouped_players[#regrouped_players + 1], group_changes[#group_changes + 1] = player, row.groups
    end
  end
  call_with_list('HDEL', staging_keys.records, players)
  if regrouped_players[1] then publish_memberships(job, running_key_list, regrouped_players, group_changes) end
  record_published_rows(job, live_keys)
  job.unapplied = call('ZCARD', staging_keys.ranking)
  job.phase = job.unapplied == 0 and 'done' or 'merging'
  -- Staging checked each sum, so only a later submission can have caused an overflow.
  if job.phase == 'done' and job.overflows then
    fail_job(job, job.overflows .. " players' sums would overflow int64; all other rows were applied")
  end
end
