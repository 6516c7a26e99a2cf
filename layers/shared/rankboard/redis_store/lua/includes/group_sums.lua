-- The arithmetic of group totals. A column's sum has 96 bits, so 2^32 members cannot overflow it,
-- in two 48-bit limbs, which are exact in a double. Descending columns are negated, so that the lower
-- value always ranks first. A total is a list: the member count, then each column's high and low limb.
--#include board

local LIMB, HALF_LIMB = 2 ^ 48, 2 ^ 47
local TOTAL_LENGTH = 1 + 2 * column_count
-- The stored form of the sums, in which a high limb has a bias of HALF_LIMB.
local SUMS_FORMAT = '>' .. string.rep('I6I6', column_count)
local TOTAL_FORMAT = '>I4' .. SUMS_FORMAT

local function create_empty_total()
  local total = { 0 }
  for high = 2, TOTAL_LENGTH, 2 do total[high], total[high + 1] = HALF_LIMB, 0 end
  return total
end

-- Adds to `delta` a member whose `sort_key` starts with its score, or subtracts it if `sign` is -1.
local function add_score(delta, sort_key, sign)
  delta[1] = delta[1] + sign
  for high = 2, TOTAL_LENGTH, 2 do
    local high_part, low_part = struct.unpack('>I2I6', sort_key, 4 * high - 7)
    local low_sum = delta[high + 1] + sign * (low_part + descending_flags:byte(high / 2))
    local low = low_sum % LIMB
    delta[high], delta[high + 1] = delta[high] + sign * (high_part - 2 ^ 15) + (low_sum - low) / LIMB, low
  end
end

-- Modifies `total`, which may itself be a delta.
local function add_delta(total, delta)
  total[1] = total[1] + delta[1]
  for high = 2, TOTAL_LENGTH, 2 do
    local low_sum = total[high + 1] + delta[high + 1]
    local low = low_sum % LIMB
    total[high], total[high + 1] = total[high] + delta[high] + (low_sum - low) / LIMB, low
  end
end

-- Long division in 16-bit steps. Returns the limb's quotient and the next remainder.
local function divide_limb(limb, remainder, divisor)
  local quotient = 0
  for shift = 32, 0, -16 do
    local dividend = remainder * 65536 + math.floor(limb / 2 ^ shift) % 65536
    remainder = dividend % divisor
    quotient = quotient * 65536 + (dividend - remainder) / divisor
  end
  return quotient, remainder
end

-- Returns a stored total with each sum divided by the member count, rounded half away from zero.
local function compute_means(total)
  local means, member_count = create_empty_total(), total[1]
  local quotients = { member_count }
  for high = 2, TOTAL_LENGTH, 2 do
    local sign = total[high] < HALF_LIMB and -1 or 1
    local low_limb = sign * total[high + 1]
    local high_limb = sign * (total[high] - HALF_LIMB) + math.floor(low_limb / LIMB)
    local high_quotient, high_remainder = divide_limb(high_limb, 0, member_count)
    local low_quotient, remainder = divide_limb(low_limb % LIMB, high_remainder, member_count)
    if 2 * remainder >= member_count then low_quotient = low_quotient + 1 end
    quotients[high], quotients[high + 1] = sign * high_quotient, sign * low_quotient
  end
  add_delta(means, quotients)
  return means
end
