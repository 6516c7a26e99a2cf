#!lua flags=no-writes
-- Counts the members in ranges of sorted sets. O(ranges * log N).
-- Every partition runs this for many requests, so it omits the prologue of includes/board.lua.
-- KEYS     the state, then the sorted sets
-- ARGV     1: the revision, then for each series of ranges: an index of KEYS, their min, and one
--          string with each max after its 2-byte size. An empty max counts all members.
-- Returns  a count for each range, or STALE

local call, unpack_max, counts, range_count = redis.call, struct.unpack, {}, 0
if (call('HGET', KEYS[1], 'revision') or '') ~= ARGV[1] then return redis.status_reply('STALE') end
for index = 2, #ARGV, 3 do
  local key, min, packed_maxes, offset = KEYS[ARGV[index] + 0], ARGV[index + 1], ARGV[index + 2], 1
  while offset <= #packed_maxes do
    local max
    max, offset = unpack_max('>Hc0', packed_maxes, offset)
    range_count = range_count + 1
    counts[range_count] = max == '' and call('ZCARD', key) or call('ZLEXCOUNT', key, min, max)
  end
end
return counts
