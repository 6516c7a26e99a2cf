#!lua flags=allow-oom
-- Stores or deletes a registration, unless the stored one is newer.
-- KEYS     the registrations, the queue's keys
-- ARGV     1: the id, 2: the time of the change, 3: the webhook as JSON, or '' to delete it
--#include delivery_queue

local stored = call('HGET', WEBHOOKS, ARGV[1])
if stored and cjson.decode(stored).updated_at_micros >= tonumber(ARGV[2]) then return end
if ARGV[3] ~= '' then return call('HSET', WEBHOOKS, ARGV[1], ARGV[3]) end
call('HDEL', WEBHOOKS, ARGV[1])
call('UNLINK', DELIVERIES, DELIVERY_INDEX, SCHEDULE, DELIVERY_LOG, COUNTERS, RECEIVED)
