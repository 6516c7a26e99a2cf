-- Orders the calls of one batch, and lets a resent call skip the items that it has processed.
-- The log is a hash: `count` is the number of items processed so far, and each call adds a field
-- with the outcomes of its items by index. It contains no player's id or data.
-- KEYS     the log
-- request  indexes (ascending and zero-based)
--#include board
--#include standings

-- The log need only outlive the request.
local BATCH_LOG_TTL_SECONDS = '60'
local NO_RESULTS = {}
local batch_log_key = take_key()
local processed_count = tonumber(call('HGET', batch_log_key, 'count')) or 0
-- An outcome is the results list of an applied item, or { rejection = its reply }.
local log_fields, logged_outcomes, new_outcomes = {}, {}, {}

-- Returns false if this call would overtake an earlier one of the pipeline that Redis rejected.
local function load_batch_log()
  if request.indexes[1] >= processed_count then return request.indexes[1] == processed_count end
  log_fields = call('HGETALL', batch_log_key)
  for offset = 1, #log_fields, 2 do
    if log_fields[offset] ~= 'count' then
      for index, outcome in pairs(cmsgpack.unpack(log_fields[offset + 1])) do logged_outcomes[index] = outcome end
    end
  end
  return true
end

-- Returns nil unless the item has been processed. A rejection is final too, because the item
-- would otherwise be applied after the ones that follow it.
local function replay_batch_item(position, player)
  local outcome = logged_outcomes[request.indexes[position] + 1]
  if not outcome or outcome.rejection then return outcome and outcome.rejection end
  local results_by_period = index_results_by_period(outcome)
  return replay_submission(player, 'applied', results_by_period)
end

local function log_batch_item(position, rejection, results)
  if rejection and rejection[1] == 'division_sources' then return end
  new_outcomes[request.indexes[position] + 1] = rejection and { rejection = rejection } or results or NO_RESULTS
end

local function save_batch_log()
  local item_count = math.max(processed_count, request.indexes[#request.indexes] + 1)
  -- Calls that start at the same index have each read a longer log, so the field is unique.
  local field = string.format('%d:%d', request.indexes[1], #log_fields)
  call('HSET', batch_log_key, 'count', item_count, field, cmsgpack.pack(new_outcomes))
  call('EXPIRE', batch_log_key, BATCH_LOG_TTL_SECONDS)
end
