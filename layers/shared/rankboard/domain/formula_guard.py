"""The apostrophe that keeps a spreadsheet from evaluating text. Imports strip it again.

Where the list separator is a semicolon, a spreadsheet starts a new cell after one, quoted or not,
and likewise after a tab or a line break. Each such cell start needs its own guard.
"""

import re

# Matches a whole run of padding once, from its first character, which keeps the time linear.
# The padding includes apostrophes, so guarded text gets another and the escaping is reversible.
_FORMULA_PREFIX = re.compile(
    r"""(?:(?P<cell_start>^|(?<=;))|(?<![\s"'])(?=[\s"']))[\s"']*+[-=+@\uff0d\uff1d\uff0b\uff20]"""
)
# The end of every _FORMULA_PREFIX. It starts with a character class, so a search is much faster.
_FORMULA_SIGN = re.compile(r"""[-=+@\uff0d\uff1d\uff0b\uff20](?<![^\s"';].)""")
_CELL_SEPARATOR = re.compile(r"([\t\r\n])")
_GUARDED_CELL_SEPARATOR = re.compile(r"([\t\r\n])'")


def may_need_guards(text: str) -> bool:
    return _FORMULA_SIGN.search(text) is not None


def add_formula_guards(text: str) -> str:
    return _FORMULA_PREFIX.sub(_add_guards, text)


def remove_formula_guards(text: str) -> str:
    return _FORMULA_PREFIX.sub(_remove_guards, text) if "'" in text else text


def _add_guards(match: re.Match[str]) -> str:
    prefix = _CELL_SEPARATOR.sub(r"\1'", match[0])
    return prefix if match["cell_start"] is None else f"'{prefix}"


def _remove_guards(match: re.Match[str]) -> str:
    prefix = _GUARDED_CELL_SEPARATOR.sub(r"\1", match[0])
    return prefix if match["cell_start"] is None else prefix.removeprefix("'")
