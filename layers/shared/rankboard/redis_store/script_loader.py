"""Assembles the Lua scripts in lua/commands.

Lua recreates every function on each call, used or not, so a file declares what it uses, and unused
functions and keys are then removed:

    --#include name             lua/includes/name.lua, once per script
    --#include name if FEATURE  the same, but only for a board with a feature of script_features.py
    --#if FEATURE               the lines up to `--#else` or `--#end`, only for such a board
    --#keys STATE BANS          board keys, which ScriptRunner appends to KEYS
    --#inline                   in a frequent command: replace calls with the functions' bodies
"""

import re
from collections.abc import Iterator
from functools import cache
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple

from rankboard.redis_store.dead_code import SourceLine, remove_dead_code
from rankboard.redis_store.inliner import inline_functions
from rankboard.redis_store.keys import BOARD_KEY_SUFFIXES
from rankboard.redis_store.script_features import CALL_FEATURES, SCRIPT_FEATURES
from rankboard.redis_store.variable_limit import limit_variables

LUA_DIRECTORY = Path(__file__).with_name("lua")
INCLUDE_DIRECTIVE = "--#include "
INLINE_DIRECTIVE = "--#inline"
KEYS_DIRECTIVE = "--#keys "


class Script(NamedTuple):
    name: str
    sha: bytes
    source: str
    board_key_suffixes: list[str]
    # Each line of `source`, with the file that it comes from.
    lines: list[SourceLine]

    def map_error_lines(self, message: str) -> str:
        """Replace the line numbers of the assembled script with those of its source files."""

        def format_origin(match: re.Match[str]) -> str:
            return "{}:{}".format(*self.lines[int(match[1]) - 1])

        return re.sub(r"@?user_script:(\d+)", format_origin, message)


# Immutable and content-addressed, so every client in the process shares it.
SCRIPTS_BY_SHA: dict[object, Script] = {}


@cache
def load_script(name: str, features: frozenset[str] = frozenset()) -> Script:
    key_names: set[str] = set()
    path = f"commands/{name}.lua"
    lines, used_names = remove_dead_code(_iter_lines(path, features, set(), key_names))
    # A script that reads the whole state hash takes the revision from it too.
    if "state" in used_names and "whole_state" not in features:
        return load_script(name, features | {"whole_state"})
    if is_inlined := INLINE_DIRECTIVE in _read_lines(LUA_DIRECTORY / path):
        lines, _ = remove_dead_code(inline_functions(lines))
    lines = limit_variables(lines, is_inlined=is_inlined)
    sorted_names = sorted(key_names & used_names)
    if sorted_names:
        # A shebang must stay first.
        index = int(lines[0].text.startswith("#!"))
        text = f"local {', '.join(sorted_names)} = unpack(KEYS, #KEYS - {len(sorted_names) - 1})"
        lines.insert(index, lines[0].with_text(text))
    source = "".join([f"{line.text}\n" for line in lines])
    sha = sha1(source.encode(), usedforsecurity=False).hexdigest().encode()
    suffixes = [BOARD_KEY_SUFFIXES[key_name] for key_name in sorted_names]
    script = SCRIPTS_BY_SHA[sha] = Script(name, sha, source, suffixes, lines)
    return script


def _iter_lines(
    path: str, features: frozenset[str], included_names: set[str], key_names: set[str]
) -> Iterator[SourceLine]:
    """Yield the code without comments, and add to the two sets what the directives name."""
    # Whether each enclosing `--#if` block is selected.
    conditions: list[bool] = []
    for line_number, line in enumerate(_read_lines(LUA_DIRECTORY / path), 1):
        stripped_line = line.lstrip()
        if not stripped_line.startswith("--#"):
            if stripped_line and not stripped_line.startswith("--") and all(conditions):
                yield SourceLine(path, line_number, line.partition(" -- luacheck")[0])
            continue
        match stripped_line.split():
            case ["--#if", feature]:
                conditions.append(_has_feature(features, feature))
            case ["--#else"]:
                conditions[-1] = not conditions[-1]
            case ["--#end"]:
                conditions.pop()
            case ["--#inline"]:
                pass
            case _ if not all(conditions):
                pass
            case ["--#keys", *names]:
                key_names.update(names)
            case ["--#include", name, *condition]:
                is_selected = not condition or _has_feature(features, condition[1])
                if is_selected and name not in included_names:
                    included_names.add(name)
                    yield from _iter_lines(
                        f"includes/{name}.lua", features, included_names, key_names
                    )
            case _:
                raise ValueError(f"{path}:{line_number}: unknown directive")


@cache
def _read_lines(path: Path) -> list[str]:
    return path.read_text("utf-8").splitlines()


def _has_feature(features: frozenset[str], feature: str) -> bool:
    if feature not in SCRIPT_FEATURES and feature not in CALL_FEATURES:
        raise LookupError(f"{feature} is not in SCRIPT_FEATURES or CALL_FEATURES")
    return feature in features
