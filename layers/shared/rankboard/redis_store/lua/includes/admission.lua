-- Decides whether a submission may be applied.
-- KEYS     the rate limit's counter
-- request  rate_limit, and those of the includes
--#include board
--#include state
--#include operators
--#include entries
--#include standings
--#include divisions if divisions
--#include attempts if attempts

--#if rate_limit
local rate_limit_key = take_key()
--#end

-- Redis does not roll back a script, so every check precedes the first write.
-- Returns nil, or a rejection: { 'division_sources', the ids of the periods for divisions.sources... };
-- { 'overflow', period id }; or { 'banned', 'rate_limited', 'closed' or 'attempts_exhausted' }.
-- Sets old_entry in each period's keys.
local function admit_submission(player, submission, is_game_banned)
  if is_game_banned or is_banned(player) then return { 'banned' } end
  --#if rate_limit
  if (tonumber(call('GET', rate_limit_key)) or 0) >= request.rate_limit then return { 'rate_limited' } end
  --#end
  local has_open_period = false
  for _, period_keys in ipairs(key_list) do
    local is_closed = period_keys.period.is_closed or is_sealed(period_keys.period)
    if not is_closed then
      local old = get_entry(period_keys, player)
      --#if sums
      if old and not add_scores(old.score, submission.score) then return { 'overflow', period_keys.period.id } end
      --#end
      -- False means that the period is open and has no entry; nil that it is closed.
      has_open_period, period_keys.old_entry = true, old or false
    end
  end
  if not has_open_period then return { 'closed' } end
  --#if divisions
  local required_sources = request.divisions and find_required_sources()
  if required_sources then return { 'division_sources', unpack(required_sources) } end
  --#end
  --#if attempts
  if not consume_attempt(key_list[1], player) then return { 'attempts_exhausted' } end
  --#end
  --#if rate_limit
  if call('INCR', rate_limit_key) == 1 then call('EXPIRE', rate_limit_key, 120) end
  --#end
end
