#!lua flags=allow-oom
-- Moves rows of one partition, which are consecutive on the whole board, to a given anchor.
-- KEYS     the period's keys
-- request  period, first_position (of the first row after the anchor's), partition
-- ARGV     3: the erased player, 4: the anchor, 5 onward: the members
-- Returns  OK; MISSING if a member has been moved already; or ERASED if the anchor is being erased too
--#include board
--#include entries
--#include anonymize
--#include html_cache
--#keys RECENT_ERASURES

local period_keys, player, anchor = take_period_keys(request.period), ARGV[3], ARGV[4]
local members = { unpack(ARGV, 5) }
local anchor_hash = hash_anchor(request.period, members[1]:sub(1, SORT_KEY_SIZE) .. anchor)
if call('ZSCORE', RECENT_ERASURES, anchor_hash) then return redis.status_reply('ERASED') end
for _, member in ipairs(members) do
  if not call('ZSCORE', period_keys.ranking, member) then return redis.status_reply('MISSING') end
end

local record = call('HGET', period_keys.records, player)
move_rows(period_keys, members, anchor, request.first_position, request.partition)
-- An interrupted erasure resumes from the unranked record.
if record then call('HSET', period_keys.records, player, record) end
finish_writes()
invalidate_html_cache()
return redis.status_reply('OK')
