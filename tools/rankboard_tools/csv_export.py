"""Converts entries from JSON Lines to CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from io import StringIO
from operator import attrgetter
from typing import Any

from msgspec import json

from rankboard.domain.archive_rows import ArchiveRow
from rankboard_tools.columns import format_value, parse_column
from rankboard_tools.escaping import escape_spreadsheet_cells
from rankboard_tools.exact_json import ExactNumber, JsonObject


class _Row(ArchiveRow):
    score: Any
    achieved_at: Any
    tier: str | None = None


_decode_rows = json.Decoder(_Row, float_hook=ExactNumber).decode_lines


def iter_csv_blocks(json_blocks: Iterable[bytes], definition: JsonObject) -> Iterator[str]:
    """Each block consists of whole lines."""
    columns = [parse_column(column) for column in definition["columns"]]
    names = [column.name for column in columns]
    groupings = list(definition["groups"])
    derived_fields = ["tier"] if definition.get("tiers") else []
    if any(grouping.get("divisions") for grouping in definition["groups"].values()):
        derived_fields += ["division", "outcome"]
    derived_headings = [*(f"group_ranks.{name}" for name in groupings), *derived_fields]

    def iter_cell_columns(rows: list[_Row]) -> Iterator[Sequence[object]]:
        for field in ("rank", "player", "name"):
            yield list(map(attrgetter(field), rows))
        for column in columns:
            scores = (row.score[column.name] if len(columns) > 1 else row.score for row in rows)
            yield list(map(partial(format_value, column), scores))
        for name in groupings:
            yield [(row.groups or {}).get(name) for row in rows]
        for name in groupings:
            ranks = ((row.group_ranks or {}).get(name) for row in rows)
            yield [rank_in_group and rank_in_group.rank for rank_in_group in ranks]
        for field in (*derived_fields, "achieved_at"):
            yield list(map(attrgetter(field), rows))
        yield [str(row.metadata, "utf-8") or None for row in rows]

    # The import parser recognizes this header, and then reads by position, so names may repeat.
    header = ["rank", "player", "name", *names, *groupings, *derived_headings]
    yield _format_rows([escape_spreadsheet_cells([*header, "achieved_at", "metadata"])])
    for block in json_blocks:
        cell_columns = map(escape_spreadsheet_cells, iter_cell_columns(_decode_rows(block)))
        yield _format_rows(zip(*cell_columns, strict=True))


def _format_rows(rows: Iterable[Iterable[object]]) -> str:
    file = StringIO()
    csv.writer(file, quoting=csv.QUOTE_STRINGS).writerows(rows)
    return file.getvalue()
