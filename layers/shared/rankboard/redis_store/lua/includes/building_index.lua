-- Maintains the index that a rebuild is filling; see board_layout.py. Adding and removing an entry
-- are idempotent, so a write need not know whether the backfill has reached the entry.
-- The progress hash is one of the period's keys, so it is renamed and freed with them. Its fields:
--     sealed       whether the period was sealed when its backfill started, as 'true' or 'false'
--     last_member  the member of the ranking that the backfill continues after
--     done         set once the index contains every entry
--#include board
--#include state
--#include members
--#include group_members
--#include name_index if name_index

-- Returns period keys that share the entries of `period_keys`, but have the new index.
local function get_building_keys(period_keys)
  if not period_keys.building_keys then
    local progress_index = period_keys.key_offset + PERIOD_KEY_COUNT
    local distinct, members, group_ranking, group_records, names =
      unpack(KEYS, period_keys.key_offset + LIVE_KEY_COUNT + 1, progress_index - 1)
    period_keys.building_keys = {
      period = period_keys.period, ranking = period_keys.ranking, records = period_keys.records,
      distinct = distinct, members = members, group_ranking = group_ranking, group_records = group_records, names = names,
      prefix = '', score_size = SCORE_SIZE, sort_key_size = SORT_KEY_SIZE,
      -- A sealed period keeps its ties, so that it agrees with its archive.
      ties = is_sealed(period_keys.period) and period_keys.ties or secondary_layout.ties,
      progress = KEYS[progress_index], layout = secondary_layout, source_keys = period_keys,
    }
  end
  return period_keys.building_keys
end

local function add_to_building_index(period_keys, player, entry)
  local building_keys = get_building_keys(period_keys)
  if building_keys.ties == 'dense' then insert_distinct_score(building_keys, entry.score) end
  --#if name_index
  update_name_index(building_keys, player, '', entry.name)
  --#end
  if groupings then update_group_rankings(building_keys, player, entry, 1) end
end

-- The entry's member has already left the ranking.
local function remove_from_building_index(period_keys, player, entry)
  local building_keys = get_building_keys(period_keys)
  if building_keys.ties == 'dense' then delete_distinct_score(building_keys, entry.score) end
  --#if name_index
  update_name_index(building_keys, player, entry.name, '')
  --#end
  if groupings then update_group_rankings(building_keys, player, entry, -1) end
  -- A member contains a player's id, which must not outlive the player's erasure.
  local member = entry.score .. entry.achieved_at .. player
  if call('HGET', building_keys.progress, 'last_member') == member then
    local previous_member = call('ZRANGE', period_keys.ranking, '(' .. member, '-', 'BYLEX', 'REV', 'LIMIT', 0, 1)[1]
    call('HSET', building_keys.progress, 'last_member', previous_member or '')
  end
end

-- Returns whether the backfill is done and the member that it continues after, or nil if it must
-- start over. A seal fixes the order of the live index, so it outdates the times backfilled so far.
local function get_backfill_progress(progress_key, period)
  local was_sealed, last_member, done = unpack(call('HMGET', progress_key, 'sealed', 'last_member', 'done'))
  if not was_sealed or (was_sealed == 'false' and is_sealed(period)) then return nil end
  return done ~= false, last_member
end
