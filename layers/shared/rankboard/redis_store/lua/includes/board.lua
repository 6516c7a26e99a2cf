-- The prologue of every script on one board. Returns STALE if the caller's revision is outdated.
-- KEYS  those that the script reads with take_key and take_period_keys, then the board's own
-- ARGV  1: the board's configuration, 2: the request, both in MessagePack
--#keys STATE

local call = redis.call
-- A layout describes an index. There is a secondary one only during a rebuild.
local revision, column_count, operator, ties, secret, descending_flags, column_operators,
  groupings, live_layout, secondary_layout = cmsgpack.unpack(ARGV[1])
--#if whole_state
local state_fields = call('HGETALL', STATE)
-- The nil fields reserve room, which spares Lua four reallocations.
local state = { revision = nil, stamp = nil, dirty = nil, watermark = nil, saved = nil }
for index = 1, #state_fields, 2 do state[state_fields[index]] = state_fields[index + 1] end
if (state.revision or false) ~= revision then return redis.status_reply('STALE') end
--#else
if call('HGET', STATE, 'revision') ~= revision then return redis.status_reply('STALE') end
--#end

local request = cmsgpack.unpack(ARGV[2])
local SCORE_SIZE = 8 * column_count
local SORT_KEY_SIZE = SCORE_SIZE + 8
local LIVE_KEY_COUNT = live_layout and 2 + live_layout.key_count or 2
local PERIOD_KEY_COUNT = secondary_layout and LIVE_KEY_COUNT + secondary_layout.key_count + 1 or LIVE_KEY_COUNT
local IS_BUILDING = secondary_layout and secondary_layout.is_building

-- Also updates `state`, which the next submission of the same call reads.
local function set_state_field(name, value)
  state[name] = value
  call('HSET', STATE, name, value)
end

local key_offset = 0

local function take_key()
  key_offset = key_offset + 1
  return KEYS[key_offset]
end

-- Returns one period's keys, in the order of keys.py. They are also the view that ranks all players.
-- A period has its own ties if it was sealed before the board's changed.
local function take_period_keys(period)
  local offset = key_offset
  key_offset = offset + PERIOD_KEY_COUNT
  local period_keys = {
    period = period, key_offset = offset, ranking = KEYS[offset + 1], records = KEYS[offset + 2],
    prefix = '', score_size = SCORE_SIZE, sort_key_size = SORT_KEY_SIZE, ties = period and period.ties or ties,
    --#if whole_state
    -- Reserves room for the fields that a write adds.
    old_entry = nil,
    --#end
  }
  if LIVE_KEY_COUNT > 2 then
    period_keys.distinct, period_keys.members, period_keys.group_ranking, period_keys.group_records, period_keys.names =
      unpack(KEYS, offset + 3, offset + LIVE_KEY_COUNT)
  end
  return period_keys
end
