"""Applies `score_aliases`, and drops the rows that are empty or have no result."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal

from msgspec import UNSET

from rankboard.import_parser.field_mapping import FieldMapping
from rankboard.import_parser.row_batch import NumericCell, RowBatch, join_text_cells

_LETTER = re.compile("[A-Za-z]")
# The status codes of athletics, swimming, cycling, motor racing, sailing and golf.
_NO_RESULT = re.compile(
    r"(?:dn[fsqcp]|dnpq|dsq|dq|disq|wd|w/d|cut|mc|ret|rtd|nc|nm|nh|ns|nt|scr|dfs|otl|ocs|abd"
    r"|did not (?:finish|start|qualify|compete|play)|disqualified|withdr[ae]wn?|retired"
    r"|scratched|missed cut|not classified|no (?:show|time|mark|result))"
    r"(?: ?\*+| ?\([^()]*\))?"
)


class RowFilter:
    def __init__(self, mapping: FieldMapping, score_aliases: Mapping[str, Decimal | None]) -> None:
        self._score_paths = [field.path for field in mapping.score_fields]
        self._aliases = {
            text.strip(): None if number is None else NumericCell(number)
            for text, number in score_aliases.items()
        }
        self._folded_aliases = {text.casefold(): cell for text, cell in self._aliases.items()}

    def filter_batch(self, batch: RowBatch, skipped_by_reason: Counter[str]) -> RowBatch:
        batch = _drop_empty_rows(batch)
        reason_by_index: dict[int, str] = {}
        cells_by_path = dict(batch.cells_by_path)
        for path in self._score_paths:
            cells = cells_by_path.get(path)
            if cells and (self._aliases or _LETTER.search(join_text_cells(cells))):
                cells_by_path[path] = self._resolve_cells(cells, reason_by_index)
        batch = batch._replace(cells_by_path=cells_by_path)
        if not reason_by_index:
            return batch
        skipped_by_reason.update(reason_by_index.values())
        row_indexes = range(len(batch.line_numbers))
        return batch.select_rows([index not in reason_by_index for index in row_indexes])

    def clear_aliased_cells(self, batch: RowBatch) -> RowBatch:
        """An aliased cell has a stated meaning, so it is no evidence about its column."""
        if not self._aliases:
            return batch
        cells_by_path = {
            path: [
                "" if str(cell).strip().casefold() in self._folded_aliases else cell
                for cell in batch.cells_by_path.get(path, ())
            ]
            for path in self._score_paths
        }
        return batch._replace(cells_by_path=cells_by_path)

    def _resolve_cells(
        self, cells: Sequence[object], reason_by_index: dict[int, str]
    ) -> list[object]:
        resolved_cells = list(cells)
        for index, cell in enumerate(cells):
            if not (isinstance(cell, str) or cell is None or type(cell) is int):
                continue
            text = "" if cell is None else str(cell).strip()
            folded_text = text.casefold()
            if folded_text in self._folded_aliases:
                resolved_cells[index] = self._aliases.get(text, self._folded_aliases[folded_text])
                if resolved_cells[index] is None:
                    reason_by_index.setdefault(index, "score_alias")
            elif _NO_RESULT.fullmatch(folded_text.replace(".", "")):
                reason_by_index.setdefault(index, "no_result")
        return resolved_cells


def _drop_empty_rows(batch: RowBatch) -> RowBatch:
    """A JSON object without the player's key is kept, so that the error can name that key."""
    players = batch.cells_by_path.get("player", ())
    if all(players):
        return batch
    rows = zip(*batch.cells_by_path.values(), strict=True)
    return batch.select_rows(
        [
            player is UNSET or any(cell not in ("", None, UNSET) for cell in row)
            for player, row in zip(players, rows, strict=True)
        ]
    )
