"""The rows that every format's reader produces."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple, Self, cast


class NumericCell(str):
    """The text of a typed number, in which a point is always a decimal point."""

    __slots__ = ()


class TruncatedNumericCell(NumericCell):
    """A workbook's number of more than 15 digits, of which the last ones may be lost."""

    __slots__ = ()


class UnitCell(NumericCell):
    """A workbook's number, whose format displays a percent sign or a currency symbol."""

    __slots__ = ("unit",)
    unit: str


class LocatedCell(NamedTuple):
    """`text` appears in errors, so it must not be a name."""

    line_number: int
    heading: str
    text: str


class RowBatch(NamedTuple):
    """Consecutive rows of a file. Each field has one cell per item of `line_numbers`.

    A cell is a string, or any JSON value. It is UNSET if the row does not have the field.
    """

    line_numbers: Sequence[int]
    cells_by_path: Mapping[str, Sequence[object]]
    heading_by_path: Mapping[str, str]
    ignored_headings: Sequence[str] = ()
    erased_count: int = 0
    is_archive: bool = False
    # True for an archive or an export that no spreadsheet has saved since.
    is_verbatim: bool = False
    delimiter: str | None = None

    def get_heading(self, path: str) -> str:
        return self.heading_by_path.get(path, path)

    def list_displayed_texts(self, path: str) -> Sequence[str]:
        cells = self.cells_by_path.get(path, ())
        if self.delimiter:
            return cast("Sequence[str]", cells)
        return [cell + cell.unit if type(cell) is UnitCell else str(cell) for cell in cells]

    def locate_cell(self, path: str, index: int, text: str) -> LocatedCell:
        return LocatedCell(self.line_numbers[index], self.get_heading(path), text)

    def select_rows(self, keep_flags: Sequence[bool]) -> Self:
        return self._replace(
            line_numbers=list(compress(self.line_numbers, keep_flags)),
            cells_by_path={
                path: list(compress(cells, keep_flags))
                for path, cells in self.cells_by_path.items()
            },
        )


def join_text_cells(cells: Sequence[object]) -> str:
    """Join the untyped cells, so that one regex search can rule out a slow path for all of them."""
    return "\n".join([cell for cell in cells if type(cell) is str])
