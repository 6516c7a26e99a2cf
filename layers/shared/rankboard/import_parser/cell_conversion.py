"""Converts a field's cells by the rules of submissions. Each function takes a whole column."""

import re
from collections.abc import Sequence
from itertools import repeat
from typing import cast

from msgspec import UNSET, DecodeError, Raw, json

from rankboard.domain.errors import InvalidInputError
from rankboard.domain.identifiers import MAX_ID_BYTES, MAX_NAME_BYTES, encode_id, encode_name
from rankboard.domain.submission import pack_metadata
from rankboard.import_parser.field_mapping import Field, describe_missing_field
from rankboard.import_parser.number_parser import ALIAS_HINT
from rankboard.import_parser.row_batch import (
    NumericCell,
    TruncatedNumericCell,
    UnitCell,
    join_text_cells,
)

type Cells = Sequence[object]

# Without a decimal mark or a sign, 1E16 may be a hexadecimal id.
_EXPONENT_ID = re.compile(
    r"^[1-9](?:(?:[.,][0-9]++)?[eE]\+[0-9]{2,3}|[.,][0-9]++E1[0-9])$", re.MULTILINE
)
# Includes translated errors, and the ##### of a number that is wider than its column.
_FORMULA_ERROR = re.compile(
    r"^#(?:N/[AD]|NV|NAME\?|NOM\?|#{3,}|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|ERROR|WERT|BEZUG)!)$",
    re.MULTILINE,
)
_ZERO_TIME = re.compile(r"^0++(?::0++)++(?:[.,]0++)?$", re.MULTILINE)


def encode_players(field: Field, cells: Cells, *, is_verbatim: bool) -> list[bytes]:
    texts = _convert_ids(field.path, cells, is_verbatim=is_verbatim)
    if not all(texts):
        raise InvalidInputError(
            describe_missing_field(field) if UNSET in cells else f"{field.path}: is required"
        )
    players = list(map(str.encode, texts))
    if max(map(len, players), default=0) <= MAX_ID_BYTES and "".join(texts).isprintable():
        return players
    return list(map(encode_id, repeat(field.path), texts))


def encode_names(cells: Cells) -> list[bytes]:
    texts = convert_to_texts("name", cells, "a string")
    names = list(map(str.encode, texts))
    if max(map(len, names), default=0) <= MAX_NAME_BYTES:
        return names
    return list(map(encode_name, texts))


def parse_groups(field: Field, cells: Cells, *, is_verbatim: bool) -> list[str | None]:
    """Return None for a row that omits the grouping."""
    texts = _convert_ids(field.path, cells, is_verbatim=is_verbatim)
    return [None if cell is UNSET else text for cell, text in zip(cells, texts, strict=True)]


def pack_metadata_cells(cells: Cells) -> list[bytes]:
    texts = convert_to_texts("metadata", cells, "an object")
    try:
        return [pack_metadata(json.decode(text, type=Raw)) if text else b"" for text in texts]
    except DecodeError, RecursionError:
        raise InvalidInputError("metadata: must be a JSON object") from None


def convert_score_cells(field: Field, cells: Cells) -> Sequence[str]:
    texts = convert_to_texts(field.path, cells, "a finite number", allow_floats=True)
    if not all(texts):
        raise InvalidInputError(
            describe_missing_field(field)
            if UNSET in cells
            else f"{field.path}: is required; {ALIAS_HINT}"
        )
    return texts


def reject_zero_times(field: Field, cells: Cells) -> list[object]:
    if match := _ZERO_TIME.search(join_text_cells(cells)):
        raise InvalidInputError(
            f"{field.path}: {match[0]} would rank first, but timing systems write it for a"
            f" non-finisher; {ALIAS_HINT}"
        )
    return list(cells)


def convert_to_texts(
    path: str, cells: Cells, type_description: str, *, allow_floats: bool = False
) -> Sequence[str]:
    """Convert typed values to the text that a CSV cell would contain."""
    cell_types = set(map(type, cells))
    text_types = {str, NumericCell, UnitCell} if allow_floats else {str}
    if cell_types <= text_types:
        return cast("Sequence[str]", cells)
    if TruncatedNumericCell in cell_types:
        raise InvalidInputError(
            f"{path}: a workbook stores only 15 digits of a number; format the column as text,"
            " and enter the values again"
        )
    if not cell_types <= {*text_types, int, type(None), type(UNSET)}:
        raise InvalidInputError(f"{path}: must be {type_description}")
    return [
        cell if isinstance(cell, str) else str(cell) if type(cell) is int else "" for cell in cells
    ]


def _convert_ids(path: str, cells: Cells, *, is_verbatim: bool) -> Sequence[str]:
    """Reject the ids that a spreadsheet has overwritten, which would merge different players."""
    texts = convert_to_texts(path, cells, "a string or an integer")
    if is_verbatim:
        return texts
    joined_texts = "\n".join(texts)
    if ("+" in joined_texts or "E1" in joined_texts) and _EXPONENT_ID.search(joined_texts):
        raise InvalidInputError(
            f"{path}: a spreadsheet has rounded this id to scientific notation, so its digits are"
            " lost; export the original data again, with the column formatted as text"
        )
    if "#" in joined_texts and _FORMULA_ERROR.search(joined_texts):
        raise InvalidInputError(f"{path}: is a spreadsheet's formula error, not an id")
    return texts
