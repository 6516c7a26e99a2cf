-- The counterpart of record_codec.py. A submission is a record whose omitted fields are empty.
--#include board

local HEADER_SIZE = SORT_KEY_SIZE + ((operator == 'latest' or column_operators) and 8 or 0)

local function parse_record(record)
  if not record then return nil end
  local name, metadata, groups = record:sub(HEADER_SIZE + 1), '', ''
  if name:find('\255', 1, true) then name, metadata, groups = name:match('^([^\255]*)\255([^\255]*)\255?(.*)') end
  return {
    score = record:sub(1, SCORE_SIZE), achieved_at = record:sub(SCORE_SIZE + 1, SORT_KEY_SIZE),
    submitted_at = record:sub(SORT_KEY_SIZE + 1, HEADER_SIZE),
    name = name, metadata = metadata, groups = groups, record = record,
  }
end

-- An anonymous record always has separators: only then does the decoder check for anonymous ids.
local function serialize_record(entry, is_anonymous)
  local record = entry.score .. entry.achieved_at .. entry.submitted_at .. entry.name
  if entry.metadata == '' and entry.groups == '' and not is_anonymous then return record end
  return record .. '\255' .. entry.metadata .. '\255' .. entry.groups
end
