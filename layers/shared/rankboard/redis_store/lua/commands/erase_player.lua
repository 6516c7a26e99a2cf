#!lua flags=allow-oom
-- Runs one bounded step of erasing a player from the board and the given periods. A sealed period
-- keeps an anonymous row.
-- KEYS     the keys of each period
-- request  periods, journal_position (the last journal entry already scanned), now_micros,
--          idempotency_ttl_seconds, anonymized_ids (the result of anonymous_rows.py for each period id)
-- ARGV     3: the player
-- Returns  { 1 if the board had data of the player or else 0, the stored period ids }; or, if
--          another step is needed, the next journal_position, or { the id of a period for anonymous_rows.py }
--#include board
--#include period_list
--#include state
--#include entries
--#include moderation
--#include anonymize
--#include import_jobs
--#include html_cache
--#include recent_erasures
--#include rank_snapshot if movement
--#include expiring_values
--#keys HISTORY HISTORY_EXPIRY ATTEMPTS ATTEMPTS_EXPIRY
--#keys STATE STORED_PERIODS MEMBERSHIPS JOURNAL HTML_CACHE

local JOURNAL_BATCH_SIZE = 1000
local player = ARGV[3]

local changes = call('XRANGE', JOURNAL, '(' .. request.journal_position, '+', 'COUNT', JOURNAL_BATCH_SIZE)
for _, change in ipairs(changes) do
  local _, _, _, _, _, changed_player = unpack(change[2])
  if changed_player == player then call('XDEL', JOURNAL, change[1]) end
end
if #changes == JOURNAL_BATCH_SIZE then return changes[JOURNAL_BATCH_SIZE][1] end

local is_known, is_finished = call('HDEL', MEMBERSHIPS, player) == 1, true
is_known = delete_expiring_value(HISTORY, HISTORY_EXPIRY, player) or is_known
is_known = delete_expiring_value(ATTEMPTS, ATTEMPTS_EXPIRY, player) or is_known
--#if divisions
--#keys DIVISIONS
is_known = call('HDEL', DIVISIONS, player) == 1 or is_known
--#end
for _, period_keys in ipairs(take_period_key_list(request.periods)) do
  --#if movement
  delete_snapshot_rank(period_keys.period, player)
  --#end
  local entry = get_entry(period_keys, player)
  if entry then
    is_known = true
    --#if partitioned
    local period = period_keys.period
    local is_anonymized = request.anonymized_ids[period.id]
    local may_be_sealed_elsewhere = is_anonymized == nil and period.ends <= request.now_micros
    if may_be_sealed_elsewhere or (not is_anonymized and is_sealed(period)) then
      finish_writes()
      return { period.id }
    end
    --#else
    is_finished = not is_sealed(period_keys.period) or anonymize_entry(period_keys, player, entry)
    if not is_finished then break end
    --#end
    remove_entry(period_keys, player)
  end
end
if is_known then
  finish_writes()
  invalidate_html_cache()
else
  call('UNLINK', HTML_CACHE)
end
if not is_finished then return request.journal_position end

record_erasure(hash_player(player), request.now_micros, request.idempotency_ttl_seconds)

-- An import that has not started reads the erasure from the erasure index instead.
for _, job in ipairs(list_jobs()) do
  if job.phase ~= 'waiting' then
    job.erased = job.erased or {}
    table.insert(job.erased, player)
    save_job(job)
  end
end
return { is_known and 1 or 0, call('HKEYS', STORED_PERIODS) }
