--#include board

local function take_period_key_list(periods)
  local key_list = { nil }
  for index, period in ipairs(periods) do key_list[index] = take_period_keys(period) end
  return key_list
end
