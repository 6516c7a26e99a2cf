-- The prologue of every script on one webhook. A delivery is identified by its sort key.
-- KEYS  in the order of webhook_repository.py

local call = redis.call
local WEBHOOKS, GLOBAL_STATE, DELIVERIES, DELIVERY_INDEX, SCHEDULE, DELIVERY_LOG, COUNTERS, RECEIVED = unpack(KEYS)

local function delete_delivery(sort_key)
  call('HDEL', DELIVERIES, sort_key)
  for _, key in ipairs({ DELIVERY_INDEX, SCHEDULE, DELIVERY_LOG }) do call('ZREM', key, sort_key) end
end
