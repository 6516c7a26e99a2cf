#!lua flags=allow-oom
-- Adds the deliveries that a webhook does not have yet. Those above their limit are dropped.
-- ARGV     1: the webhook's id, 2: the erasure count before the events were read, 3: the time,
--          4: how many events the outboxes dropped, 5: in MessagePack, a list of
--          { sort key, delivery as JSON, due time, limit of pending deliveries }, which unless the
--          event is an overtake also has its id and time
-- Returns  how many events were dropped, or nil if the events may name an erased player
--#include delivery_queue

if (call('HGET', GLOBAL_STATE, 'event_erasures') or '0') ~= ARGV[2] then return false end
if call('HEXISTS', WEBHOOKS, ARGV[1]) == 0 then return 0 end

local pending_count, dropped_count = call('ZCARD', SCHEDULE), tonumber(ARGV[4])
for _, item in ipairs(cmsgpack.unpack(ARGV[5])) do
  local sort_key, delivery, due_micros, limit, event_id, at_micros = unpack(item)
  -- The id outlives the delivery; see event_recovery.py.
  local is_new = not event_id or call('ZADD', RECEIVED, 'NX', at_micros, event_id) == 1
  if is_new and pending_count >= limit then
    dropped_count = dropped_count + 1 - call('HEXISTS', DELIVERIES, sort_key)
  elseif is_new and call('HSETNX', DELIVERIES, sort_key, delivery) == 1 then
    call('ZADD', DELIVERY_INDEX, 0, sort_key)
    call('ZADD', SCHEDULE, due_micros, sort_key)
    pending_count = pending_count + 1
  end
end
if dropped_count > 0 then
  call('HINCRBY', COUNTERS, 'dropped', dropped_count)
  call('HSET', COUNTERS, 'dropped_at', ARGV[3])
end
return dropped_count
