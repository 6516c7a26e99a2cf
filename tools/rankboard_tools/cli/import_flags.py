"""Converts between the flags of `import` and the API's import options."""

import re
from decimal import Decimal

from rankboard_tools.errors import CliError, ExitCode

FLAG_BY_OPTION = {
    option: f"--{option.replace('_', '-')}"
    for option in (
        *("period", "mode", "live_scores", "format", "map", "encoding", "date_order"),
        *("decimal_mark", "time_notation", "timezone", "out_of_period", "allow_shrink"),
        "announce",
    )
} | {"score_aliases": "--score-alias", "header": "--no-header"}
_OPTIONS = "|".join(FLAG_BY_OPTION)
_LEADING_OPTION = re.compile(rf"^({_OPTIONS})(?:\.(\S*))?(?=: )")
# `format` is also a field of a column's definition.
_QUOTED_OPTION = re.compile(rf"(?<!column's )(?<!whose )`({_OPTIONS})`")
# Phrases about a JSON value that the flag does not take.
_PHRASE_REPLACEMENTS = (
    (r"set `header` to false", "pass --no-header"),
    (r"`header` is false", "--no-header is set"),
    (r"^header: can be false only", "--no-header: is valid only"),
    (r"^allow_shrink: must be true", "--allow-shrink: is required"),
    (r"set live_scores\b", "set --live-scores"),
    (r'in `map`: \{"([^"]*)": \.\.\.\}', r"with --map \1=HEADING"),
    (r"or null to skip", "or `skip` to skip"),
)


def parse_score_aliases(arguments: list[str]) -> dict[str, str | None]:
    """Parse TEXT=NUMBER and TEXT=skip. TEXT may be empty, or contain an equals sign."""
    aliases: dict[str, str | None] = {}
    for argument in arguments:
        text, separator, value = argument.rpartition("=")
        if not separator or not (value == "skip" or _is_finite_number(value)):
            message = f"--score-alias: expected TEXT=NUMBER or TEXT=skip, but got `{argument}`."
            raise CliError(message, ExitCode.USAGE)
        if text in aliases:
            raise CliError(f"--score-alias: `{text}` is specified twice.", ExitCode.USAGE)
        aliases[text] = None if value == "skip" else str(Decimal(value))
    return aliases


def replace_options_with_flags(detail: str, *, is_row_error: bool = False) -> str:
    """Rewrite a service error to name flags. A row's error starts with a heading, not an option."""
    for pattern, replacement in _PHRASE_REPLACEMENTS:
        detail = re.sub(pattern, replacement, detail)
    if not is_row_error:
        detail = _LEADING_OPTION.sub(_format_leading_flag, detail)
    return _QUOTED_OPTION.sub(lambda match: FLAG_BY_OPTION[match[1]], detail)


def _format_leading_flag(match: re.Match[str]) -> str:
    return f"{FLAG_BY_OPTION[match[1]]} {match[2] or ''}".rstrip()


def _is_finite_number(text: str) -> bool:
    try:
        return Decimal(text).is_finite()
    except ArithmeticError:
        return False
