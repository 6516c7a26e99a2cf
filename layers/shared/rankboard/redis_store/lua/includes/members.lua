-- Adds members to a view and removes them.
--#include board
--#include ranks

local function insert_distinct_score(view, score)
  call('ZADD', view.distinct, '0', get_distinct_prefix(view) .. score)
end

-- Does nothing while a member of the view has the score.
local function delete_distinct_score(view, score)
  local tie_prefix = view.prefix .. score
  local next_member = call('ZRANGE', view.ranking, '[' .. tie_prefix, '+', 'BYLEX', 'LIMIT', '0', '1')[1]
  if not next_member or next_member:sub(1, #tie_prefix) ~= tie_prefix then
    call('ZREM', view.distinct, get_distinct_prefix(view) .. score)
  end
end

-- For members that were added or removed with one command, and whose views differ from `view` only in
-- their prefix. `update_distinct_score` is one of the two functions above.
local function update_distinct_scores(view, members, update_distinct_score)
  for _, member in ipairs(view.ties == 'dense' and members or {}) do
    view.prefix = member:match('^%Z*%z')
    update_distinct_score(view, member:sub(#view.prefix + 1, #view.prefix + view.score_size))
  end
end

-- Returns whether the view changed.
local function insert_member(view, sort_key, id)
  if call('ZADD', view.ranking, '0', view.prefix .. sort_key .. id) == 0 then return false end
  --#if dense_ranks
  if view.ties == 'dense' then insert_distinct_score(view, sort_key:sub(1, view.score_size)) end
  --#end
  return true
end

-- Returns whether the view changed.
local function delete_member(view, sort_key, id)
  if call('ZREM', view.ranking, view.prefix .. sort_key .. id) == 0 then return false end
  --#if dense_ranks
  if view.ties == 'dense' then delete_distinct_score(view, sort_key:sub(1, view.score_size)) end
  --#end
  return true
end
