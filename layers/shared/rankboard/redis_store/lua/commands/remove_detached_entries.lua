#!lua flags=allow-oom
-- Removes entries from a period that a restore has detached, and that has no archive in Redis yet.
-- KEYS     the period's keys
-- request  period
-- ARGV     3 onward: the players
--#include board
--#include entries
--#include moderation

local period_keys = take_period_keys(request.period)
for index = 3, #ARGV do remove_entry(period_keys, ARGV[index]) end
finish_writes()
