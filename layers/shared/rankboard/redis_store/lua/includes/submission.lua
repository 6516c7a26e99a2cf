-- Applies a submission that admission.lua has admitted. A script that uses this ends with save_last_timestamp.
-- KEYS     those of standings.lua, the keys of each of running_periods, then name_source_count records keys
-- request  now_micros, running_periods (the others that a group change affects), name_source_count
--          (if a submission has no name), and those of the includes
--#include board
--#include period_list
--#include state
--#include record
--#include operators
--#include ranks
--#include entries
--#include standings
--#include league_ranks if leagues
--#include divisions if divisions
--#include last_name if nameless
--#include group_changes if grouped
--#include newer_submissions if grouped
--#include history_append if history
--#include overtakes if watch_top
--#include added_leagues if changed_groupings
--#keys STATE STORED_PERIODS

--#if grouped
local running_key_list = request.running_periods and take_period_key_list(request.running_periods)
--#end
--#if nameless
local name_source_keys = take_name_source_keys()
--#end
-- The latest timestamp that this call has assigned and stored in an entry or a journal.
local last_timestamp

-- Returns the standings or, if they have details, { 'applied', standings, details }.
-- Appends each open period's result to `results`, if that is a list.
local function apply_submission(player, submission, results, needs_previous_rank)
  local timestamp
  if submission.achieved_at == '\0\0\0\0\0\0\0\0' then
    timestamp = last_timestamp and last_timestamp + 1
    timestamp = timestamp or get_next_timestamp(request.now_micros)
    --#if partitioned
    timestamp = math.max(timestamp, submission.arrival_micros)
    --#end
    submission.achieved_at = struct.pack('>I8', timestamp)
    if submission.submitted_at ~= '' then submission.submitted_at = submission.achieved_at end
  end
  --#if grouped
  local group_change = submission.groups
  local changes_groups = group_change ~= ''
  local newer_micros = changes_groups and find_newer_submission(player, submission, key_list, running_key_list)
  --#end
  --#if nameless
  local last_name = submission.name ~= '' and submission.name
  --#end
  local standings, details, is_timestamp_used = '', nil, false -- luacheck: ignore 311
  --#if standing_details
  details = {}
  --#end
  for index, period_keys in ipairs(key_list) do
    local old, period_id = period_keys.old_entry, period_keys.period.id
    local standing
    if old == nil then
      standing = pack_standing(details, player, index, CLOSED)
    else
      --#if changed_groupings
      if old and join_added_leagues(period_keys, player, old) then old = get_entry(period_keys, player) end
      --#end
      local previous_rank = needs_previous_rank and old
      --#if partitioned
      -- The caller derives both ranks from the counts of all partitions; see PartitionStanding.
      previous_rank = previous_rank and old.score .. old.achieved_at .. (request.tiers and old.groups or '')
      --#else
      previous_rank = previous_rank and find_rank(period_keys, old.record, player)
      --#end
      --#if leagues
      period_keys.previous_league_ranks = needs_previous_rank and old and find_league_ranks(period_keys, player, old.record)
      --#end
      local new = apply_operator(old, submission)
      if not old then
        --#if nameless
        last_name = last_name or find_last_name(player, key_list, name_source_keys)
        new.name = last_name
        --#end
        call('HSETNX', STORED_PERIODS, period_id, '')
      end
      local is_changed = not old or old.score ~= new.score
      --#if grouped
      if newer_micros then
        submission.groups = ''
        if keeps_group_change(period_keys, submission, newer_micros) then submission.groups = group_change end
      end
      --#end
      local record = save_entry(period_keys, player, old, new, submission.groups)
      --#if batch
      if not previous_rank then period_keys.total = nil end
      --#end
      --#if history
      period_keys.new_entry = new
      --#end
      is_timestamp_used = is_timestamp_used or not old or record ~= old.record
      if state['importing:' .. period_id] then
        is_timestamp_used = true
        local was_outdated = is_outdated(old, submission)
        local data = serialize_record(submission)
        append_to_journal(period_id, was_outdated and 'outdated' or 'submit', player, data)
      end
      local rank = not is_changed and previous_rank -- luacheck: ignore 311
      --#if partitioned
      -- Any rank shows that the player is ranked, and spares pack_standing the lookup.
      rank = 1
      --#end
      --#if watch_top
      if is_changed then
        rank = find_rank(period_keys, record, player)
        record_overtakes(period_keys, player, old, new, rank)
      end
      --#end
      standing = pack_standing(details, player, index, is_changed and CHANGED or UNCHANGED, previous_rank, record, rank)
      if results then
        local offset = #results
        results[offset + 1], results[offset + 2] = period_id, is_changed
        results[offset + 3], results[offset + 4] = previous_rank, period_keys.previous_league_ranks or false
      end
    end
    standings = index == 1 and standing or standings .. standing
  end
  if timestamp and is_timestamp_used then last_timestamp = timestamp end
  --#if history
  -- This stores a timestamp that is at least as late.
  record_submission(key_list, player, submission)
  last_timestamp = nil
  --#end
  --#if grouped
  if changes_groups and not newer_micros then change_memberships(running_key_list, player, group_change) end
  --#end
  finish_writes()
  return details and { 'applied', standings, details } or standings
end

-- A script without writes does not wait for MemoryDB's transaction log.
local function save_last_timestamp()
  if last_timestamp then set_state_field('stamp', string.format('%d', last_timestamp)) end
end
