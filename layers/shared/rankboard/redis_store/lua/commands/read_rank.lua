#!lua flags=no-writes
-- Reads the subject's row. O(log N).
-- Returns  a page whose first index counts only the rows with a better rank. Where these suffice,
--          its total, that index, the rank and the record, as one string, which Redis sends faster.
--#inline
--#include board
--#include ranks
--#include ranking_read
--#include row_details if row_details

local index, record = find_subject()
if not index then return { total, group, 0, 0, '', {} } end
local rank = get_rank_at(view, index, record)
local better_count = rank - 1
--#if dense_ranks
if view.ties == 'dense' then better_count = count_better(view, record) end
--#end
--#if bare_rows
if not group then return struct.pack('>I4I4I4', total, better_count, rank) .. record end
--#end
local page = { total, group, better_count, rank, subject, { record } }
--#if row_details
append_row_details(page, period_keys, group, { subject })
--#end
return page
