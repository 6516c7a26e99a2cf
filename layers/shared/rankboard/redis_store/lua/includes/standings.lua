-- Builds the standings in the reply to a submission. They are packed in one string, which Redis
-- sends faster than tables: for each, the period's index, the change, the previous rank, the total,
-- the rank and the record. A rank of 0 means none. Some features add a list of details to each.
-- KEYS     the keys of each of periods
-- request  periods (each may have is_closed), is_minimal (to omit the standings)
--#include board
--#include period_list
--#include ranks
--#include league_ranks if leagues
--#include tiers if tiers

local CLOSED, UNCHANGED, CHANGED = 0, 1, 2
-- The length of one period's part of a results list: its id, whether the score changed, the
-- previous rank and the previous league ranks. A flat list is cheaper to build and pack than tables.
local RESULT_SIZE = 4
local key_list = take_period_key_list(request.periods)

-- It has room for one period, which spares Lua three reallocations.
local function create_results()
  return { nil, nil, nil, nil }
end

-- Returns the packed standing, and appends its details to `details`. `record` and `rank` are looked
-- up unless the caller knows them. A caller that adds a member to a period clears the `total` in its keys.
local function pack_standing(details, player, index, change, previous_rank, record, rank) -- luacheck: ignore 212
  if request.is_minimal then return '' end
  local period_keys = key_list[index]
  record = record or call('HGET', period_keys.records, player)
  rank = rank or find_rank(period_keys, record, player)
  previous_rank = previous_rank or change == CLOSED and rank
  local total = period_keys.total or count_members(period_keys)
  --#if batch
  period_keys.total = total
  --#end
  --#if standing_details
  local row_details = {}
  details[#details + 1] = row_details
  --#end
  --#if partitioned
  row_details[1], row_details[2], previous_rank = 'previous_position', previous_rank or false, false
  --#end
  --#if leagues
  if rank then append_league_ranks(row_details, period_keys, player, record, change == CLOSED) end
  --#end
  --#if tiers
  if rank then
    table.insert(row_details, 'tiers')
    table.insert(row_details, find_tier_positions(period_keys, { player }))
  end
  --#end
  record = record or ''
  return struct.pack('>BBI4I4I4Hc0', index, change, previous_rank or 0, total, rank or 0, #record, record)
end

local function index_results_by_period(results)
  local results_by_period = {}
  for offset = 1, #results, RESULT_SIZE do
    local period_id, changed, previous_rank, league_ranks = unpack(results, offset, offset + RESULT_SIZE - 1)
    results_by_period[period_id] = { changed = changed, previous_rank = previous_rank, league_ranks = league_ranks or nil }
  end
  return results_by_period
end

-- Answers a submission that has already been applied, from its original results.
-- Returns { outcome, standings, details }, or { 'other_periods', the original period ids... }.
local function replay_submission(player, outcome, results_by_period)
  local standings, details, unmatched_ids = '', {}, {}
  for period_id in pairs(results_by_period) do unmatched_ids[period_id] = true end
  for index, period in ipairs(request.periods) do
    local original = results_by_period[period.id]
    unmatched_ids[period.id] = nil
    if original then
      --#if leagues
      key_list[index].previous_league_ranks = original.league_ranks
      --#end
      local change = original.changed and CHANGED or UNCHANGED
      local standing = pack_standing(details, player, index, change, original.previous_rank)
      standings = standings .. standing
    elseif outcome == 'applied' then
      local standing = pack_standing(details, player, index, CLOSED)
      standings = standings .. standing
    end
  end
  if not next(unmatched_ids) then return { outcome, standings, details } end
  local reply = { 'other_periods' }
  for period_id in pairs(results_by_period) do reply[#reply + 1] = period_id end
  return reply
end
