#!lua flags=allow-oom
-- Gives a partition the lock's revision, which only the transition's scripts have; see transitions.py.
-- KEYS     the partition's state, its definitions hash
-- ARGV     1: the expected revision (empty to create the partition), 2: the lock's revision, 3: the
--          version of the game-wide bans, or 0; for partition 0, 4: a field, 5: the transition
-- Returns  0 unless the partition now has the lock's revision; in partition 0, the transition's number,
--          or else an earlier transition that is not finished
--#include ban_version

local revision = redis.call('HGET', KEYS[1], 'revision') or ''
if revision == ARGV[2] then return tonumber(redis.call('HGET', KEYS[1], 'transition')) or 1 end
if revision ~= ARGV[1] then return 0 end
local unfinished_transition = ARGV[4] and redis.call('HGET', KEYS[2], ARGV[4])
if unfinished_transition then return unfinished_transition end
redis.call('HSET', KEYS[1], 'revision', ARGV[2])
-- A ban may have stored its version already, with a TTL.
raise_ban_version(KEYS[1], ARGV[3])
redis.call('PERSIST', KEYS[1])
if not ARGV[4] then return 1 end
redis.call('HSET', KEYS[2], ARGV[4], ARGV[5])
return redis.call('HINCRBY', KEYS[1], 'transition', 1)
