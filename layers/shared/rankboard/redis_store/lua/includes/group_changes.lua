-- Moves a player between groups.
--#include board
--#include state
--#include record
--#include groups
--#include entries

local function regroup_entry(period_keys, player, group_change)
  local record = call('HGET', period_keys.records, player)
  if record then save_entry(period_keys, player, parse_record(record), parse_record(record), group_change) end
end

-- Memberships apply to every running period, not only to those that a submission updates.
local function change_memberships(running_key_list, player, group_change)
  update_memberships({ player }, { group_change })
  for _, period_keys in ipairs(running_key_list) do
    local period = period_keys.period
    if not is_sealed(period) then
      regroup_entry(period_keys, player, group_change)
      if state['importing:' .. period.id] then append_to_journal(period.id, 'regroup', player, group_change) end
    end
  end
end
