#!lua flags=allow-oom
-- Empties a running period, and detaches its entries for archiving. O(1).
-- KEYS     the period's keys, the detached period's keys, the idempotency record
-- request  period, detached_id, is_running, idempotency; if partitioned: is_dry_run, total (of all partitions)
-- Returns  { 'applied' or 'duplicate', period id, detached id (nil if it was empty), entry count },
--          or { 'mismatch', 'sealed' or 'closed' }; for a dry run that would apply, { 'ready', entry count }
--#include board
--#include state
--#include idempotency
--#include period_storage
--#include period_flags
--#include import_jobs
--#include html_cache
--#keys STATE STORED_PERIODS

local period = request.period
local live_keys, detached_keys, idempotency_key = take_period_keys(period), take_period_keys(), take_key()
local outcome, stored_result = check_idempotency(idempotency_key, request.idempotency)
if outcome then return { outcome, unpack(stored_result or {}) } end
if is_sealed(period) then return { 'sealed' } end
if not request.is_running then return { 'closed' } end

local entry_count = call('ZCARD', live_keys.ranking)
if request.is_dry_run then return { 'ready', entry_count } end
-- A transition can repeat this script after the idempotency record has expired.
local is_detached = entry_count == 0 and call('HEXISTS', STORED_PERIODS, request.detached_id) == 1
entry_count = request.total or entry_count
if entry_count > 0 and not is_detached then
  move_period_keys(live_keys, detached_keys)
  call('HSET', STORED_PERIODS, request.detached_id, '')
end
free_period(live_keys, period.id)
clear_period_state(period.id)
--#if attempts
call('HSET', STATE, 'reset:' .. period.id, (tonumber(state['reset:' .. period.id]) or 0) + 1)
--#end
supersede_jobs(period, math.huge, nil, 'the period was reset after this import was created')
invalidate_html_cache()

local result = { period.id, entry_count > 0 and request.detached_id, entry_count }
save_idempotency_record(idempotency_key, request.idempotency, result)
return { 'applied', unpack(result) }
