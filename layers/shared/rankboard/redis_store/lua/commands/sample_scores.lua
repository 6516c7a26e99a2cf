#!lua flags=no-writes
-- Describes the first column of one partition's rows, for partitioned/distribution.py.
-- O((bounds + samples) * log N).
-- request  fractions (of the rows, to sample around), range_count
-- ARGV     4 onward: bounds without the view's prefix. Each of the first range_count pairs is a range to sample.
-- Returns  { total, the number of rows before each bound, series }, where a series is { first
--          index, spacing, the concatenated values }
--#include board
--#include ranks
--#include score_range
--#include ranking_read

local MAX_LISTED_ROWS, MAX_LISTED_VALUES, RANGE_MARGIN = 256, 128, 16
-- One lookup by index takes as long as this many consecutive rows.
local ROWS_PER_SAMPLE = 8
local view_offset, value_start = get_view_offset(view), #view.prefix + 1
local counts, series = {}, {}

local function read_values(first_index, last_index)
  local values = call('ZRANGE', view.ranking,
    string.format('%d', view_offset + first_index), string.format('%d', view_offset + last_index))
  for row = 1, #values do values[row] = values[row]:sub(value_start, value_start + 7) end
  return table.concat(values)
end

local function count_through(value)
  return count_before(view, value .. string.rep('\255', view.sort_key_size))
end

local function sample_rows(first_index, last_index, sample_count)
  first_index, last_index = math.max(0, math.floor(first_index)), math.min(total - 1, math.floor(last_index))
  local spacing, values = math.ceil((last_index - first_index + 1) / sample_count), {}
  if spacing <= ROWS_PER_SAMPLE then
    spacing, values[1] = 1, read_values(first_index, last_index)
  else
    for index = first_index, last_index, spacing do values[#values + 1] = read_values(index, index) end
  end
  series[#series + 1] = { first_index, spacing, table.concat(values) }
end

-- Samples the first and the last row of each distinct value. Returns false if there are too many.
local function sample_distinct_values()
  local median = read_values(math.floor(total / 2), math.floor(total / 2))
  if (count_through(median) - count_before(view, median)) * 2 * MAX_LISTED_VALUES < total then return false end
  local index = 0
  while index < total and #series < MAX_LISTED_VALUES do
    local value = read_values(index, index)
    local end_index = count_through(value)
    series[#series + 1], index = { index, end_index - 1 - index, value .. value }, end_index
  end
  return index == total
end

for position = 1, #ARGV - 3 do counts[position] = count_before(view, ARGV[position + 3]) end
if total <= MAX_LISTED_ROWS then
  if total > 0 then sample_rows(0, total, MAX_LISTED_ROWS) end
elseif not (request.fractions[1] and sample_distinct_values()) then
  series[#series + 1] = { 0, total - 1, read_values(0, 0) .. read_values(total - 1, total - 1) }
  for _, fraction in ipairs(request.fractions) do
    -- Players are assigned at random, so the board's quantile is within four standard deviations.
    local radius = 4 * math.sqrt(total * fraction * (1 - fraction)) + 4
    sample_rows(fraction * total - radius, fraction * total + radius, 16)
  end
  for range = 1, request.range_count do
    sample_rows(counts[2 * range - 1] - RANGE_MARGIN, counts[2 * range] + RANGE_MARGIN, 64)
  end
end
return { total, counts, series }
