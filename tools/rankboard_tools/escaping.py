"""Escaping of untrusted text, such as player names, for terminals and spreadsheets."""

import re
from collections.abc import Sequence

from rankboard.domain.formula_guard import add_formula_guards, may_need_guards

# C1 controls, line separators, bidirectional controls, zero-width spaces and surrogates.
# ZWJ and ZWNJ are excluded, because emoji and Persian text require them.
_INVISIBLE = r"\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ud800-\udfff\ufeff"
_UNSAFE_CHARACTER = re.compile(rf"[\x00-\x1f{_INVISIBLE}]")
_UNSAFE_CHARACTER_EXCEPT_LF = re.compile(rf"[\x00-\x09\x0b-\x1f{_INVISIBLE}]")


def escape_terminal_line(text: str) -> str:
    return _UNSAFE_CHARACTER.sub(_format_unicode_escape, text)


def escape_terminal_document(text: str) -> str:
    """Escape `text` except for line feeds. A JSON document still decodes to the same value."""
    return _UNSAFE_CHARACTER_EXCEPT_LF.sub(_format_unicode_escape, text)


def escape_spreadsheet_cells(cells: Sequence[object]) -> Sequence[object]:
    if not may_need_guards(";".join([cell for cell in cells if isinstance(cell, str)])):
        return cells
    return [add_formula_guards(cell) if isinstance(cell, str) else cell for cell in cells]


def _format_unicode_escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"
