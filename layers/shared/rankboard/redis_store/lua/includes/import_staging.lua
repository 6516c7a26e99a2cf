-- An import's own keys, and its claims on time and memory.
--#include board
--#include import_jobs
--#keys STATE JOURNAL

-- Returns the keys of a period that readers cannot see, with these besides:
--   regroup_queue  see import_regroup_queue.lua
--   league_queue   a sorted set of the players who need a league
--   file_groups    a hash of each player's group change in the file, if an older import overlaps
local function take_staging_keys(live_keys)
  local staging_keys = take_period_keys(live_keys.period)
  staging_keys.live_keys = live_keys
  staging_keys.regroup_queue = take_key()
  staging_keys.league_queue = take_key()
  staging_keys.file_groups = take_key()
  return staging_keys
end

-- A runner checks Redis's memory as it goes, so only an import without one exhausts the budget.
local function renew_lease(job)
  job.expires = request.now_micros + request.lease_micros
  call('HSET', STATE, 'journal_budget', request.journal_budget_bytes)
end

-- Deletes changes that every import has replayed. With '~', Redis bounds the work of one call.
local function trim_journal()
  local oldest_millis
  for _, job in ipairs(list_jobs()) do
    if is_pending(job) then oldest_millis = math.min(oldest_millis or math.huge, tonumber(job.replayed:match('%d+'))) end
  end
  if not oldest_millis then return call('UNLINK', JOURNAL) end
  call('XTRIM', JOURNAL, 'MINID', '~', string.format('%d', oldest_millis))
end
