"""Keeps a script with many features below Lua's limit of 200 variables in scope."""

import re

from rankboard.redis_store.dead_code import VARIABLE_NAME, SourceLine

# The rest are left for the variables of blocks, and for the board's keys.
MAX_TOP_LEVEL_VARIABLES = 140
# The inliner may use all other variables.
MAX_FUNCTIONS_AFTER_INLINING = 10

_TOP_LEVEL_NAMES = re.compile(r"^local (?:function )?(\w+(?:,\s+\w+)*)", re.MULTILINE)
# Few scripts need these two, so they are not compiled at start-up.
_FUNCTION_NAME = r"(?m)^local function (\w+)"
_CALL_OR_DEFINITION = r"(?:^local (function )|\b(?<!\w[.:]))(\w+)\("


def limit_variables(lines: list[SourceLine], *, is_inlined: bool = False) -> list[SourceLine]:
    """If there are too many, store the functions in one table, unless they are used as values."""
    source = "\n".join([line.text for line in lines])
    variable_count = ",".join(_TOP_LEVEL_NAMES.findall(source)).count(",")
    has_room = not is_inlined or source.count("local function ") <= MAX_FUNCTIONS_AFTER_INLINING
    if has_room and variable_count < MAX_TOP_LEVEL_VARIABLES:
        return lines
    value_names = re.findall(rf"{VARIABLE_NAME.pattern}\b(?!\()", source)
    function_names = set(re.findall(_FUNCTION_NAME, source)).difference(value_names)

    def qualify_name(match: re.Match[str]) -> str:
        return f"{match[1] or ''}FUNCTIONS.{match[2]}(" if match[2] in function_names else match[0]

    # A shebang must stay first.
    first_line, *other_lines = lines
    return [
        first_line,
        first_line.with_text("local FUNCTIONS = {}"),
        *(
            line.with_text(re.sub(_CALL_OR_DEFINITION, qualify_name, line.text))
            for line in other_lines
        ),
    ]
