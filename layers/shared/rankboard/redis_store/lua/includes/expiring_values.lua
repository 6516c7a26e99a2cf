-- A hash of one value per player, and a sorted set of the day on which each value expires. Redis 7.0
-- has no TTL for hash fields, so the writes that could grow the hash also delete expired values.
--     value = updated_at, expiry_day, then the caller's fields, all in MessagePack
--#include board

local DAY_MICROS, RETENTION_DAYS, EXPIRY_BATCH_SIZE = 86400e6, 90, 4

local function get_expiry_day(timestamp_micros)
  return math.ceil(timestamp_micros / DAY_MICROS) + RETENTION_DAYS
end

local function delete_expiring_value(values_key, expiry_key, player)
  call('ZREM', expiry_key, player)
  return call('HDEL', values_key, player) == 1
end

local function delete_expired_values(values_key, expiry_key, now_micros, max_count)
  local expired_players = call('ZRANGE', expiry_key, '-inf', now_micros / DAY_MICROS, 'BYSCORE', 'LIMIT', 0, max_count)
  for _, expired_player in ipairs(expired_players) do delete_expiring_value(values_key, expiry_key, expired_player) end
end

local function set_expiry(values_key, expiry_key, player, expiry_day, now_micros)
  call('ZADD', expiry_key, expiry_day, player)
  delete_expired_values(values_key, expiry_key, now_micros, EXPIRY_BATCH_SIZE)
end

-- Loads a checkpoint's value, unless Redis has a newer one.
local function load_expiring_value(values_key, expiry_key, player, value)
  local _, updated_at, expiry_day = cmsgpack.unpack_limit(value, 2)
  local live_value = call('HGET', values_key, player)
  if live_value and select(2, cmsgpack.unpack_one(live_value)) > updated_at then return end
  call('HSET', values_key, player, value)
  call('ZADD', expiry_key, expiry_day, player)
end
