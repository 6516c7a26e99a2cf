import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rankboard.domain.formula_guard import add_formula_guards
from rankboard_tools.escaping import (
    escape_spreadsheet_cells,
    escape_terminal_document,
    escape_terminal_line,
)
from rankboard_tools.exact_json import encode_json

BIDI_CONTROL_CLASSES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def test_escape_terminal_line_removes_controls_and_bidi_overrides():
    escaped = escape_terminal_line("".join(map(chr, range(0x10000))))
    assert not [char for char in escaped if unicodedata.category(char) in {"Cc", "Cs", "Zl", "Zp"}]
    assert not [char for char in escaped if unicodedata.bidirectional(char) in BIDI_CONTROL_CLASSES]


@pytest.mark.parametrize("name", ["Zoë", "李雷", "ليلى", "👩‍🚀", "a-b", "007", "a;b"])
def test_escaping_preserves_ordinary_names(name):
    assert escape_terminal_line(name) == escape_spreadsheet_cells([name])[0] == name


@settings(derandomize=True, database=None)
@given(st.text(st.sampled_from('a\\"\n\x1b\x7f\x9b\u202e\u2028李')))
def test_escape_terminal_document_preserves_json_value(text):
    assert json.loads(escape_terminal_document(encode_json([text]).decode())) == [text]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("=1+1", "'=1+1"),
        ("'=1", "''=1"),
        ("+1", "'+1"),
        ("-2+3", "'-2+3"),
        ("@SUM(A1)", "'@SUM(A1)"),
        (" =1", "' =1"),
        ("\uff1d1", "'\uff1d1"),
        ("x;=1+1;", "x;'=1+1;"),
        ("x\n=1", "x\n'=1"),
    ],
)
def test_escape_spreadsheet_cells_guards_formulas(text, expected):
    assert escape_spreadsheet_cells(["a", None, -1, text]) == ["a", None, -1, expected]


@settings(derandomize=True, database=None, max_examples=300)
@given(st.lists(st.text(st.sampled_from("a;'\" \t\n\u2003-=\uff20"), max_size=4), max_size=2))
def test_escape_spreadsheet_cells_guards_each_cell(cells):
    assert escape_spreadsheet_cells(cells) == list(map(add_formula_guards, cells))
