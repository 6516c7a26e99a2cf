#!lua flags=allow-oom
-- Deletes a batch of one partition's expired histories or attempt counts.
-- KEYS     the hash of values, the sorted set of their expiry days
-- request  now_micros
--#include board
--#include expiring_values

local MAX_DELETED_VALUES = 500
delete_expired_values(KEYS[1], KEYS[2], request.now_micros, MAX_DELETED_VALUES)
