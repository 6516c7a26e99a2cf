--#include board
--#include record
--#include ranks
--#include group_views

-- Returns the player's rank and the total for each grouping. Both are 0 unless the player is in a league of it.
local function find_league_ranks(period_keys, player, record)
  local ranks, totals = {}, {}
  for grouping, group in ipairs(split_groups(parse_record(record).groups)) do
    ranks[grouping], totals[grouping] = 0, 0
    if groupings[grouping].size and group ~= '' then
      local view = get_member_view(period_keys, grouping, group)
      ranks[grouping], totals[grouping] = find_rank(view, record, player) or 0, count_members(view)
    end
  end
  return ranks, totals
end

-- Appends to a standing's details. A closed period's ranks are also its previous ones.
local function append_league_ranks(details, period_keys, player, record, is_closed)
  local ranks, totals = find_league_ranks(period_keys, player, record)
  table.insert(details, 'league_ranks')
  table.insert(details, { ranks, is_closed and ranks or period_keys.previous_league_ranks or {}, totals })
end
