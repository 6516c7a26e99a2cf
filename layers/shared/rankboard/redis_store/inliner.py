"""Replaces calls of a script's top-level functions with their bodies.

Lua allocates each function, and each variable that it captures, on every run of a script. That and
its garbage collection took a quarter of a submission's time in Redis. These calls are inlined:

    f(x)                   return f(x), at the top level
    local a, b = f(x)      a = b and f(x)      a = b or f(x)
    if not f(x) then       if b and f(x) then  if b or f(x) then

Any other call stays, with the calls that it makes. So does one where a variable hides a name that
the body uses.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import count, islice, takewhile
from typing import NamedTuple

from rankboard.redis_store.dead_code import VARIABLE_NAME, SourceLine
from rankboard.redis_store.lua_statements import count_open_brackets, mask_strings, split_statements

_LUA_GLOBALS = (
    *("ARGV", "KEYS", "cjson", "cmsgpack", "math", "redis", "string", "struct", "table"),
    *("assert", "error", "ipairs", "next", "pairs", "select", "tonumber", "tostring", "type"),
    "unpack",
)
# Lua allows 200 variables in scope. The rest are left for the results of calls.
MAX_SCOPE_SIZE = 185

_LOOP_STARTS = (" do", " repeat")
_FUNCTION_START = re.compile(r"local function (\w+)\((.*)\)")
_DECLARATION = re.compile(r"\b(?:local(?: function)?|for) (\w+(?:, \w+)*)|\bfunction ?\w*\((.*?)\)")
_CALL = re.compile(
    r"(?P<prefix>return | *(?:(?P<targets>[\w., \[\]]+) = |if )?)"
    r"(?:(?P<guard>(?:[\w.]+ and )*[\w.]+) (?P<operator>and|or) )?"
    r"(?P<negation>not )?(?P<name>\w+)\((?P<arguments>.*)\)(?P<suffix> then)?"
)


class _Function(NamedTuple):
    parameters: str
    body: list[SourceLine]
    variable_count: int
    # The variables outside the function that it may use, and the length of the scope that has them.
    outer_names: set[str]
    scope_size: int


def inline_functions(lines: Iterable[SourceLine]) -> Iterator[SourceLine]:
    """The definitions remain, for remove_dead_code to judge."""
    return _Inliner().expand_lines(split_statements(lines), list(_LUA_GLOBALS))


class _Inliner:
    def __init__(self) -> None:
        self._functions: dict[str, _Function] = {}
        self._top_level_names = set(_LUA_GLOBALS)
        self._variable_names = (f"_{number}" for number in count())

    def expand_lines(self, lines: Iterator[SourceLine], scope: list[str]) -> Iterator[SourceLine]:
        """`scope` lists the variables that are declared so far, in order, and grows."""
        for line in lines:
            code = mask_strings(line.text)
            declared_names = _list_declared_names(code)
            if code.startswith("local "):
                self._top_level_names.update(declared_names)
            if match := _FUNCTION_START.fullmatch(code):
                body = list(takewhile(lambda body_line: body_line.text != "end", lines))
                scope.append(match[1])
                yield from (line, *body, line.with_text("end"))
                self._register_function(match[1], match[2], body, scope)
                continue
            call = code.endswith((")", ") then")) and _CALL.fullmatch(code)
            if call and self._can_inline(call, scope):
                yield from self._expand_call(line, call, scope)
            else:
                yield line
            scope += declared_names

    def _register_function(
        self, name: str, parameters: str, body: list[SourceLine], scope: list[str]
    ) -> None:
        code = mask_strings("\n".join([parameters, *(line.text for line in body)]))
        names = set(VARIABLE_NAME.findall(code))
        has_inner_return = re.search(r"\S +return\b", code)
        if not (has_inner_return or "..." in code or {name, "function"} & names):
            outer_names = names & self._top_level_names
            variable_count = len(_list_declared_names(f"local {code}"))
            self._functions[name] = _Function(
                parameters, body, variable_count, outer_names, len(scope)
            )

    def _can_inline(self, call: re.Match[str], scope: list[str]) -> bool:
        function = self._functions.get(call["name"])
        # Inlined functions need no variable, and limit_variables makes room for the others.
        variable_count = len(scope) - len(self._functions)
        if not function or variable_count + function.variable_count > MAX_SCOPE_SIZE:
            return False
        newer_names = scope[function.scope_size :]
        arguments = call["arguments"]
        # In `f(a) + g(b)`, the last parenthesis is not that of f.
        is_one_call = all(
            count_open_brackets(arguments[: match.end()]) >= 0
            for match in re.finditer(r"\)", arguments)
        )
        is_shadowed = call["name"] in newer_names or function.outer_names.intersection(newer_names)
        return is_one_call and not is_shadowed

    def _expand_call(
        self, line: SourceLine, call: re.Match[str], scope: list[str]
    ) -> Iterator[SourceLine]:
        function, guard = self._functions[call["name"]], call["guard"]
        arguments = line.text[call.start("arguments") : call.end("arguments")]
        is_one_value = guard or call["negation"] or not call["targets"]
        result_count = 1 if is_one_value else call["targets"].count(",") + 1
        scope += islice(self._variable_names, result_count)
        results = ", ".join(scope[-result_count:])
        value = f"{call['negation'] or ''}{results}"
        opening, closing = [f"local {results}", "repeat"], ["until true"]
        if guard:
            condition = results if call["operator"] == "and" else f"not {results}"
            opening = [f"local {results} = {guard}", f"if {condition} then {results} = nil repeat"]
            closing, value = [f"until true {results} = {value} end"], results
        if call["prefix"].strip():
            closing.append(f"{call['prefix']}{value}{call['suffix'] or ''}")
        binding = line.with_text(f"  local {function.parameters or '_'} = {arguments or 'nil'}")
        body = [binding, *_replace_returns(function.body, results)]
        yield from (line.with_text(f"  {text}") for text in opening)
        yield from self.expand_lines(iter(body), scope.copy())
        yield from (line.with_text(f"  {text}") for text in closing)


def _replace_returns(body: list[SourceLine], results: str) -> Iterator[SourceLine]:
    """Lua 5.1 has no goto, so a return assigns `results`, and breaks out of each enclosing loop."""
    loop_indents: list[int] = []
    flag = f"{results.partition(',')[0]}_is_set"
    if any(line.text.endswith(_LOOP_STARTS) for line in body):
        yield body[0].with_text(f"  local {flag}")
    for line in body:
        statement = line.text.lstrip()
        indent = len(line.text) - len(statement)
        if statement == "return" or statement.startswith("return "):
            yield line.with_text(f"  {results} = {statement[7:] or 'nil'}")
            yield line.with_text(f"  {flag} = true break" if loop_indents else "  break")
            continue
        if line.text.endswith(_LOOP_STARTS):
            loop_indents.append(indent)
            yield line
            continue
        yield line
        if loop_indents and indent == loop_indents[-1]:
            loop_indents.pop()
            yield line.with_text(f"  if {flag} then break end")


def _list_declared_names(code: str) -> list[str]:
    declarations = _DECLARATION.findall(code)
    names = [name for groups in declarations for name in "".join(groups).split(", ")]
    # A loop also has three hidden variables.
    return names + [""] * 3 * code.count("for ")
