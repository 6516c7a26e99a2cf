-- Runs one command for a list, or none if it is empty. ElastiCache Serverless allows 3,999 arguments.
--#include board

local MAX_PAIRED_ARGUMENTS = 2000

-- It has room for one item per grouping, which spares Lua three reallocations.
local function create_list()
  return { nil, nil, nil, nil }
end

local function get_fields(key, names)
  return names[1] and call('HMGET', key, unpack(names)) or {}
end

-- Returns the command's integer reply.
local function call_with_list(command, key, arguments)
  return arguments[1] and call(command, key, unpack(arguments)) or 0
end

-- Reused, because growing a new table would cost as much as the commands that a list saves.
local paired_arguments = {}

-- Precedes each of `values` with its item of `names`, or else with the score 0. Returns the sum of the replies.
local function call_with_pairs(command, key, names, values)
  local reply_sum, count, value_count = 0, 0, #values
  for index = 1, value_count do
    paired_arguments[count + 1], paired_arguments[count + 2] = names and names[index] or '0', values[index]
    count = count + 2
    if index == value_count or count == MAX_PAIRED_ARGUMENTS then
      reply_sum, count = reply_sum + call(command, key, unpack(paired_arguments, 1, count)), 0
    end
  end
  return reply_sum
end

-- The two lists are parallel.
local function set_fields(key, names, values)
  call_with_pairs('HSET', key, names, values)
end

-- Returns the number of new members.
local function add_members(key, members)
  local added_count = call_with_pairs('ZADD', key, nil, members)
  return added_count
end
