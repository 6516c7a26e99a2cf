-- Rows with equal sort keys are ordered by id. To keep its index, an anonymous row takes the id of
-- the nearest named row before it (its anchor), a byte that no real id contains, and a counter.
--#include board
--#include state
--#include record
--#include entries
--#include moderation
--#keys STATE

local ANONYMIZE_BATCH_SIZE = 50

-- Returns the first batch of the row of `member` and those anchored on it.
local function list_anchored_members(period_keys, member)
  return call('ZRANGE', period_keys.ranking, '[' .. member, '(' .. member .. '\2', 'BYLEX', 'LIMIT', 0, ANONYMIZE_BATCH_SIZE)
end

-- Returns the last member before the player's that has the same sort key, or nil.
local function find_previous_member(period_keys, sort_key, player)
  return call('ZRANGE', period_keys.ranking, '(' .. sort_key .. player, '[' .. sort_key, 'BYLEX', 'REV', 'LIMIT', 0, 1)[1]
end

-- Partitions share no counter, so their rows are ordered by `first_position` and the numbers after it.
local function move_rows(period_keys, members, anchor, first_position, partition)
  local last_number = call('HINCRBY', STATE, 'anonymous_count', #members) - #members
  for index, moved_member in ipairs(members) do
    local id = moved_member:sub(SORT_KEY_SIZE + 1)
    local moved_entry = get_entry(period_keys, id)
    -- The tilde sorts after the hexadecimal suffixes of format 1.
    local anonymous_id = string.format('%s\1~%012d', anchor, last_number + index)
    if first_position then
      anonymous_id = string.format('%s\1~%012d-%d-%d', anchor, first_position + index - 1, partition, last_number + index)
    end
    remove_entry(period_keys, id)
    moved_entry.name, moved_entry.metadata = '', ''
    add_to_rankings(period_keys, anonymous_id, moved_entry)
    call('HSET', period_keys.records, anonymous_id, serialize_record(moved_entry, true))
  end
end

-- Moves the player's row, and the anonymous rows anchored on it, to the previous anchor.
-- Returns false if some remain; the player then keeps an unranked record, to resume from.
local function anonymize_entry(period_keys, player, entry)
  local sort_key = entry.score .. entry.achieved_at
  local previous_member = find_previous_member(period_keys, sort_key, player)
  local members = list_anchored_members(period_keys, sort_key .. player)
  move_rows(period_keys, members, previous_member and previous_member:match('^[^\1]*', SORT_KEY_SIZE + 1) or '')
  if #members < ANONYMIZE_BATCH_SIZE then return true end
  call('HSET', period_keys.records, player, entry.record)
  return false
end

-- The member of RECENT_ERASURES that keeps a partition from anchoring more rows on `member`.
local function hash_anchor(period, member)
  return hash_player(period.id .. '\0' .. member)
end
