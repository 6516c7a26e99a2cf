#!lua flags=allow-oom
-- Lists one partition's rows that a player's erasure must move. No more can be added afterward.
-- KEYS     the period's keys
-- request  period, now_micros, ttl_seconds
-- ARGV     3: the player, 4: the sort key
-- Returns  { the tied member before the player's or else '', the first batch of members to move }
--#include board
--#include anonymize
--#include recent_erasures

local period_keys, player, sort_key = take_period_keys(request.period), unpack(ARGV, 3)
record_erasure(hash_anchor(request.period, sort_key .. player), request.now_micros, request.ttl_seconds)
return { find_previous_member(period_keys, sort_key, player) or '', list_anchored_members(period_keys, sort_key .. player) }
