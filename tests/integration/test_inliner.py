"""A script must return the same result with and without the loader's transformations."""

from random import Random

import pytest

from rankboard.redis_store.dead_code import SourceLine, remove_dead_code
from rankboard.redis_store.inliner import inline_functions
from rankboard.redis_store.script_features import CALL_FEATURES, SCRIPT_FEATURES
from rankboard.redis_store.script_loader import LUA_DIRECTORY, load_script
from rankboard.redis_store.variable_limit import limit_variables

FUNCTIONS = """
local calls, step = {}, 1
local function add(left, right)
  calls[#calls + 1] = left
  if left == 0 then return end
  return left
    + (right or step), 'return (x) end'
end
local function find_cell(expected)
  for row = 1, 3 do
    for column = 1, 3 do
      if column > row then break end
      local sum = add(row, column)
      if sum == expected then return row, column end
    end
  end
  return false
end
"""
INLINED_CALLS = {
    "statement": "add(1, 2)\nadd(0)\nlocal a",
    "results": "local a, b = add(1)\nb, a = add(a, #b)",
    "no result": "local a, b = 1, 2\na, b = add(0)",
    "swapped arguments": "local left, right = 1, 5\nlocal a = add(right, left)",
    "same name": "local a = 4\nlocal a = add(a, a)",
    "return in a loop": "local a, b = find_cell(4)",
    "end of a loop": "local a, b = find_cell(9)",
    "caller's loop": "local a\nfor n = 9, 1, -1 do\n  a = find_cell(n)\n  if a then break end\nend",
    "and": "local a, b = true, false\na = a and add(0)\nb = b and add(2)",
    "or": "local a, b = 7, nil\na = a or add(1)\nb = b or add(2)",
    "condition": "local a, b\nif not add(0) then a = 1 end\nif a and not add(3) then b = 1 end",
    "string": "local a, b = add(#')', #', (')",
}
OTHER_CALLS = {
    "shadowed variable": "local step = 10\nlocal a = add(1)",
    "shadowed function": "local add = math.max\nlocal a = find_cell(2)\nlocal b = add(1, 2)",
    "two calls": "local a = add(1) + add(2)",
    "argument": "local a = { n = 1,\n  add(1)\n}",
    "continued expression": "local a = add(1)\n  and add(2)",
    "precedence": "local a = 1 or nil and add(2)",
}
RESULT = "\nreturn cjson.encode({ a or false, b or false, calls })"


def split_lines(source):
    return [SourceLine("sample.lua", *line) for line in enumerate(source.splitlines(), 1)]


def inline_source(source):
    lines, _ = remove_dead_code(inline_functions(split_lines(source)))
    return "\n".join(line.text for line in lines)


@pytest.mark.parametrize("name", INLINED_CALLS | OTHER_CALLS)
def test_inline_functions_keeps_the_result(service, name):
    source = f"local a, b{FUNCTIONS}{(INLINED_CALLS | OTHER_CALLS)[name]}{RESULT}"
    inlined_source = inline_source(source)
    redis = service.redis_deployment.primaries[0].admin

    assert redis.eval(inlined_source, 0) == redis.eval(source, 0)
    assert name in OTHER_CALLS or "function" not in inlined_source


def test_scripts_compile_with_every_feature(service):
    """Lua limits the variables in scope, and both features and inlining add to them."""
    for path in LUA_DIRECTORY.glob("commands/*.lua"):
        script = load_script(path.stem, frozenset([*SCRIPT_FEATURES, *CALL_FEATURES]))
        sha = service.redis_deployment.primaries[0].admin.script_load(script.source)
        assert sha.encode() == script.sha


@pytest.mark.parametrize("seed", range(20))
def test_inlined_submission_compiles_with_random_features(service, seed):
    """Inlining uses nearly all of Lua's 200 variables, and how many depends on the features."""
    rng, all_features = Random(seed), [*SCRIPT_FEATURES, *CALL_FEATURES]
    features = frozenset(["grouped", *rng.sample(all_features, rng.randrange(len(all_features)))])
    script = load_script("submit_score", features)
    sha = service.redis_deployment.primaries[0].admin.script_load(script.source)
    assert sha.encode() == script.sha


def test_limit_variables_keeps_the_result(service):
    unused_variables = "".join(f"local unused_{number}\n" for number in range(150))
    functions = "".join(f"local function f{n}() return add({n}) end\n" for n in range(1, 60))
    calls = (
        "local alias, fields = add, { f1 = math.abs }\nlocal a, b = alias((f59())), fields.f1(-1)"
    )
    source = f"#!lua\n{unused_variables}{FUNCTIONS}{functions}{calls}{RESULT}"
    limited_source = "\n".join(line.text for line in limit_variables(split_lines(source)))

    reply = service.redis_deployment.primaries[0].admin.eval(limited_source, 0)
    assert reply == b"[61,1,[59,60]]"


@pytest.mark.parametrize("name", ["submit_score", "read_rank", "read_top", "read_around"])
def test_frequent_scripts_of_a_plain_board_create_no_function(name):
    assert "function" not in load_script(name).source
