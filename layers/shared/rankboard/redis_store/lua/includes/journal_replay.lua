-- Replays on an import's staged rows the changes that the board accepted after its creation.
--#include board
--#include state
--#include record
--#include operators
--#include entries
--#include moderation
--#include overwrite
--#include groups if grouped
--#include group_changes if grouped
--#include import_groups if grouped
--#keys JOURNAL

-- The submitted_at of a queued row whose score a later submission has replaced.
local SUPERSEDED_TIMESTAMP = string.rep('\0', 8)

-- A row without a timestamp cannot be newer than a submission that the board accepted.
local function has_no_timestamp(job, row)
  return row.submitted_at == struct.pack('>I8', job.as_of)
end

-- Returns an error message if the import cannot continue.
local function replay_submission(job, staging_keys, player, submission, was_outdated)
  if operator == 'sum' and not job.live_scores then
    return 'scores were submitted after this import was created, and the file may already include them;'
      .. ' set live_scores to replay or discard'
  end
  if job.live_scores ~= 'discard' then
    local old = get_entry(staging_keys, player)
    if old and not was_outdated and has_no_timestamp(job, old) then old.submitted_at = submission.submitted_at end
    local new = apply_operator(old, submission)
    if not new then return "a later submission would make a player's sum overflow int64" end
    -- The journal has the submission as it was sent, without the name that the live entry carried over.
    if not old and new.name == '' then new.name = (get_entry(staging_keys.live_keys, player) or new).name end
    save_entry(staging_keys, player, old, new, was_outdated and '' or submission.groups)
  elseif groupings and not was_outdated then
    regroup_entry(staging_keys, player, submission.groups)
  end
  if groupings and groupings.has_leagues then
    local live_entry = get_entry(staging_keys.live_keys, player)
    if live_entry then
      regroup_entry(staging_keys, player, copy_groups(live_entry.groups, 'leagues'))
    elseif get_entry(staging_keys, player) then
      call('ZADD', staging_keys.league_queue, 'NX', 0, player)
    end
  end
end

-- A merge applies its row after the later changes, so the row gives up what they have set.
local function amend_queued_row(job, staging_keys, player, group_change, submission)
  local row = get_entry(staging_keys, player)
  if not row then return end
  if groupings then row.groups = apply_group_change(row.groups, group_change) end
  if submission and operator == 'latest' then
    if has_no_timestamp(job, row) or row.submitted_at == submission.submitted_at then
      row.submitted_at = SUPERSEDED_TIMESTAMP
    end
    if is_outdated(row, submission) then submission = nil end
  end
  if submission and submission.name ~= '' then row.name = '' end
  if submission and operator == 'sum' then row.metadata = submission.metadata end
  call('HSET', staging_keys.records, player, serialize_record(row))
end

local function remove_staged_row(job, staging_keys, player)
  if job.mode == 'replace' then return remove_entry(staging_keys, player) end
  call('HDEL', staging_keys.records, player)
  call('ZREM', staging_keys.ranking, player)
end

local function rename_staged_row(job, staging_keys, player, name)
  local row = get_entry(staging_keys, player)
  if not row then return end
  if job.mode == 'replace' then return rename_entry(staging_keys, player, row, name) end
  row.name = name
  call('HSET', staging_keys.records, player, serialize_record(row))
end

local function replay_change(job, staging_keys, action, player, data)
  if action == 'remove' or (action == 'set' and job.mode == 'merge') then
    remove_staged_row(job, staging_keys, player)
  elseif action == 'set' then
    overwrite_entry(staging_keys, player, get_entry(staging_keys, player), parse_record(data))
  elseif action == 'ban' then
    if job.mode == 'replace' then apply_ban_state(staging_keys, player, is_banned(player)) end
  elseif action == 'rename' then
    rename_staged_row(job, staging_keys, player, data)
  elseif action ~= 'submit' and action ~= 'outdated' then
    local group_change = get_overriding_groups(job, staging_keys, player, action, data)
    if job.mode == 'merge' then return amend_queued_row(job, staging_keys, player, group_change) end
    regroup_entry(staging_keys, player, group_change)
  elseif job.mode == 'replace' then
    return replay_submission(job, staging_keys, player, parse_record(data), action == 'outdated')
  elseif action == 'submit' then
    local submission = parse_record(data)
    amend_queued_row(job, staging_keys, player, submission.groups, submission)
  end
end

-- Replays up to `batch_size` changes. Returns their number, and any error message.
local function replay_journal(job, staging_keys, batch_size)
  local changes = call('XRANGE', JOURNAL, '(' .. job.replayed, '+', 'COUNT', batch_size)
  for _, change in ipairs(changes) do
    local _, period_id, _, action, _, player, _, data = unpack(change[2])
    if period_id == '*' or period_id == job.period.id then
      local error_message = replay_change(job, staging_keys, action, player, data)
      if error_message then return #changes, error_message end
    end
    job.replayed = change[1]
  end
  return #changes
end
