--#include board
--#include ranks
--#include group_views
--#include leagues

local OUTCOME_NAMES = { [1] = 'promote', [0] = 'stay', [-1] = 'demote' }

-- Returns the division's id, then an outcome for each id; or nil unless the read is of a league in a division.
-- `first_index` is that of the first id, if the ids are consecutive.
local function list_outcomes(period_keys, league, ids, first_index)
  local division = request.grouping == DIVISION_GROUPING and not request.by_group and find_league_division(league)
  if not division then return nil end
  local view = get_member_view(period_keys, DIVISION_GROUPING, league)
  local values, member_count = { divisions[division].id }, count_members(view)
  -- The entries that a reset detached change nobody's division.
  if period_keys.ranking:find('.reset-', 1, true) then return values end
  for row, id in ipairs(ids) do
    local index = first_index and first_index + row - 1 or find_index(view, call('HGET', view.records, id), id)
    values[row + 1] = OUTCOME_NAMES[compute_outcome(division, index, member_count)]
  end
  return values
end
