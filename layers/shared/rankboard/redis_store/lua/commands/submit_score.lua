#!lua
-- Applies submissions in order, each to all of its periods or to none.
-- O(submissions * periods * groupings * log N).
-- KEYS     those of submission.lua, admission.lua and, in a batch, batch_log.lua, then one key
--          for each item of idempotency
-- request  ban_version and is_banned (the result of the caller's check of the game-wide bans),
--          idempotency, ids (for the history), indexes (in the batch), and those of the includes.
--          is_banned, idempotency and ids map a submission's position in this call to its value.
-- ARGV     from 3: a player and a submission, repeated in a batch
-- Returns  { 'outdated_bans', version }, or the reply of process_submission: in a batch, a list of them
--#inline
--#include board
--#include state
--#include record
--#include standings
--#include submission
--#include admission
--#include submission_idempotency if idempotency
--#include batch_log if batch

if state.ban_version and tonumber(state.ban_version) > (request.ban_version or 0) then
  return { 'outdated_bans', tonumber(state.ban_version) }
end

-- Returns the reply of admit_submission, apply_submission, replay_batch_item or replay_idempotency_record.
local function process_submission(position)
  local player = ARGV[2 * position + 1]
  local submission = parse_record(ARGV[2 * position + 2])
  local needs_previous_rank = not request.is_minimal
  local results = request.indexes and needs_previous_rank and create_results()
  --#if partitioned
  submission.arrival_micros = request.arrival_micros[position]
  --#end
  --#if history
  submission.id = request.ids[position]
  --#end
  --#if idempotency
  local idempotency = request.idempotency[position]
  local idempotency_key = idempotency and take_key()
  -- A duplicate may ask for the ranks that its original did not.
  if idempotency then
    needs_previous_rank = true
    results = results or create_results()
  end
  --#end
  --#if batch
  local logged_reply = replay_batch_item(position, player)
  if logged_reply then return logged_reply end
  --#end
  --#if idempotency
  local recorded_reply = idempotency and replay_idempotency_record(player, idempotency_key, idempotency)
  if recorded_reply then return recorded_reply end
  --#end
  local is_game_banned = request.is_banned and request.is_banned[position]
  local rejection = admit_submission(player, submission, is_game_banned)
  local reply = rejection or apply_submission(player, submission, results, needs_previous_rank)
  --#if idempotency
  if idempotency and not rejection then save_submission_results(idempotency_key, idempotency, results) end
  --#end
  --#if batch
  log_batch_item(position, rejection, results)
  --#end
  return reply
end

local response
--#if batch
if not load_batch_log() then return redis.error_reply('TRYAGAIN an earlier item was not applied') end
local replies = {}
for position = 1, #request.indexes do replies[position] = process_submission(position) end
response = replies -- luacheck: ignore 311
save_batch_log()
--#else
response = process_submission(1)
--#end
save_last_timestamp()
return response
