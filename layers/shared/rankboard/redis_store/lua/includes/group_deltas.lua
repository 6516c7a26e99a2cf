-- Changes to totals accumulate until flush_totals, so a group is written once however many members change.
--#include board
--#include variadic
--#include group_sums

-- A delta is followed by the latest achieved_at of the members that it adds, or by 0.
local DELTA_TIME = TOTAL_LENGTH + 1
local ZERO_BYTES = string.rep('\0', DELTA_TIME)
-- Maps a period's keys, and then a list of group ids, to the delta that those groups share.
local pending_deltas = {}

-- `sign` is 1 if `member` of the period's ranking joins the groups, and -1 if it leaves them.
local function add_to_totals(period_keys, ids, member, sign)
  if not ids[1] then return end
  local deltas = pending_deltas[period_keys] or {}
  local delta = deltas[ids] or { ZERO_BYTES:byte(1, -1) }
  pending_deltas[period_keys], deltas[ids] = deltas, delta
  add_score(delta, member, sign)
  local time = sign == 1 and struct.unpack('>I8', member, SCORE_SIZE + 1) or 0
  if time > delta[DELTA_TIME] then delta[DELTA_TIME] = time end
end

-- Returns a list with the id of each changed group, and the sum of the deltas of each id.
local function take_deltas(period_keys)
  local ids, sums_by_id = create_list(), {}
  for shared_ids, delta in pairs(pending_deltas[period_keys]) do
    for index = 1, #shared_ids do
      local id, sum = shared_ids[index], delta
      local other = sums_by_id[id]
      if other then
        sum = { unpack(delta) }
        add_delta(sum, other)
        sum[DELTA_TIME] = math.max(delta[DELTA_TIME], other[DELTA_TIME])
      else
        ids[#ids + 1] = id
      end
      sums_by_id[id] = sum
    end
  end
  pending_deltas[period_keys] = nil
  return ids, sums_by_id
end
