"""Parses the cells of one score column, whose decimal mark any one of them may determine."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache, partial

from rankboard.domain.errors import InvalidInputError
from rankboard.domain.import_file import ImportOptions
from rankboard.domain.score_codec import Column
from rankboard.import_parser.notation import Notation
from rankboard.import_parser.number_parser import parse_number_cell
from rankboard.import_parser.row_batch import RowBatch, join_text_cells

# More than a typical batch, whose cells are parsed once as evidence and once for their values.
_CACHE_SIZE = 1 << 13
_PLAIN_CHARACTERS = b"0123456789.-\n"
_SECOND_POINT = re.compile(r"\.[0-9]*+\.")
_AMBIGUOUS_POINT = re.compile(r"\n(-?[1-9][0-9]{0,2}\.[0-9]{3})\n")
_UNAMBIGUOUS_POINT = re.compile(r"\n(-?(?![1-9][0-9]{0,2}\.[0-9]{3}\n)[0-9]*+\.[0-9]++)\n")


def _is_plain_text(joined_cells: str) -> bool:
    """Whether the score codec can parse or reject every cell without normalization."""
    return not (
        joined_cells.encode().translate(None, _PLAIN_CHARACTERS)
        or "-\n" in f"{joined_cells}\n"
        or ("." in joined_cells and _SECOND_POINT.search(joined_cells))
    )


class ScoreParser:
    def __init__(self, path: str, column: Column, options: ImportOptions) -> None:
        self.notation = Notation("decimal_mark", (".", ","), options.decimal_mark)
        self._path = path
        self._column = column
        self._delimiter: str | None = None
        self._assumes_point = False
        self._parse_cell = lru_cache(_CACHE_SIZE)(
            partial(
                parse_number_cell, column=column, field=path, time_notation=options.time_notation
            )
        )

    def observe_batch(self, batch: RowBatch) -> None:
        """Record the numbers that determine the decimal mark, and those that depend on it."""
        self._delimiter = batch.delimiter
        cells = batch.cells_by_path.get(self._path)
        if self.notation.option_value or not cells:
            return
        for cell in self._select_evidence_cells(cells):
            try:
                number_by_mark = self._parse_cell(cell)
            except InvalidInputError:
                continue
            is_neutral = len(number_by_mark) > len(set(number_by_mark.values()))
            if not is_neutral and self.notation.is_new_evidence(number_by_mark) and cell in cells:
                line_number = batch.line_numbers[cells.index(cell)]
                heading = batch.get_heading(self._path)
                self.notation.add_evidence(number_by_mark, line_number, heading, cell)

    def apply_fallback_mark(self, other_marks: Collection[str]) -> None:
        """Resolve ambiguous cells after the whole column has provided no evidence."""
        if len(other_marks) == 1:
            [self.notation.value] = other_marks
        elif not other_marks and self._column.decimals:
            # Semicolons are the delimiter of the locales that have a decimal comma.
            self._assumes_point = self._delimiter != ";" or self._column.format == "duration"

    def normalize_cells(self, cells: Sequence[str]) -> Sequence[str]:
        joined_cells = join_text_cells(cells)
        notation = self.notation
        if _is_plain_text(joined_cells) and (
            "." not in joined_cells
            or notation.value == "."
            or self._assumes_point
            or not (notation.option_value or notation.has_ambiguous_cell)
        ):
            return cells
        return [self._normalize_cell(cell) if type(cell) is str else cell for cell in cells]

    def _select_evidence_cells(self, cells: Sequence[object]) -> Collection[str]:
        joined_cells = join_text_cells(cells)
        if not _is_plain_text(joined_cells):
            return dict.fromkeys(cell for cell in cells if type(cell) is str)
        if "." not in joined_cells:
            return ()
        return [
            match[1]
            for marks, pattern in ((".", _UNAMBIGUOUS_POINT), (".,", _AMBIGUOUS_POINT))
            if self.notation.is_new_evidence(marks)
            and (match := pattern.search(f"\n{joined_cells}\n"))
        ]

    def _is_point_ambiguous(self, cell: str, number_by_mark: dict[str, str]) -> bool:
        """Timing systems write 59.123 in any locale, so no other cell makes it 59123 seconds."""
        is_inferred_duration = self._column.format == "duration" and not self.notation.option_value
        return is_inferred_duration and "." in cell and "." in number_by_mark

    def _normalize_cell(self, cell: str) -> str:
        number_by_mark = self._parse_cell(cell)
        mark = self.notation.value
        if mark == "," and self._is_point_ambiguous(cell, number_by_mark):
            mark = None
        if mark in number_by_mark:
            return number_by_mark[mark]
        if self.notation.option_value:
            raise InvalidInputError(
                f'{self._path}: {cell} is not a number with "{mark}" as the `decimal_mark`'
            )
        if len(set(number_by_mark.values())) == 1:
            return next(iter(number_by_mark.values()))
        if self._assumes_point and "," not in cell:
            return number_by_mark["."]
        raise InvalidInputError(
            f"{self._path}: {cell} may have a decimal mark or a thousands separator;"
            f" {self.notation.hint}"
        )
