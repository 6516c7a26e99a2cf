"""Detects a column whose cells are each valid, but are not all in the same unit."""

import re
from collections.abc import Sequence

from rankboard.import_parser.errors import InvalidFileError
from rankboard.import_parser.number_parser import CURRENCY_SYMBOLS
from rankboard.import_parser.row_batch import LocatedCell, RowBatch

_FULL_WIDTH_DOLLAR = "\uff04"
_PERCENTAGE = re.compile(r"(?<![0-9])([0-9]++(?:[.,][0-9]*+)?)[^\S\n]?[%\uff05]")
# A number below 10 without a percent sign. The groups are the whole cell and its magnitude.
_SMALL_NUMBER = re.compile(
    r"\n( *+[-+(\u2212\u2013]?([0-9]?(?:[.,][0-9]++)?(?:[eE]-[0-9]++)?)[-)]? *+)(?=\n)"
)


class MixedCurrencyDetector:
    def __init__(self, path: str) -> None:
        self._path = path
        self._cell_by_symbol: dict[str, LocatedCell] = {}

    def observe_batch(self, batch: RowBatch) -> None:
        texts = batch.list_displayed_texts(self._path)
        joined_texts = "".join(texts)
        for character in CURRENCY_SYMBOLS + _FULL_WIDTH_DOLLAR:
            symbol = character.replace(_FULL_WIDTH_DOLLAR, "$")
            if symbol not in self._cell_by_symbol and character in joined_texts:
                index = next(index for index, text in enumerate(texts) if character in text)
                self._cell_by_symbol[symbol] = batch.locate_cell(self._path, index, symbol)

    def validate_column(self) -> None:
        if len(self._cell_by_symbol) > 1:
            first, second, *_ = sorted(self._cell_by_symbol.values())
            raise InvalidFileError.from_detail(
                second.line_number,
                f"{second.heading}: the cell is in {second.text}, but line {first.line_number} is"
                f" in {first.text}; convert the column to one currency",
            )


class MixedPercentDetector:
    """A spreadsheet shows 85% as 0.85 in a cell that lacks the column's percent format."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._percent_line_number = 0
        self._max_percent = 0.0
        # The cell without a percent sign that is nearest to zero, after its magnitude.
        self._smallest: tuple[float, LocatedCell] | None = None

    def observe_batch(self, batch: RowBatch) -> None:
        texts = batch.list_displayed_texts(self._path)
        joined_texts = "\n".join(["", *texts, ""])
        if "%" in joined_texts or not joined_texts.isascii():
            self._observe_percentages(batch, texts, joined_texts)
        if self._smallest and self._smallest[0] <= 1:
            return
        numbers = [
            (magnitude, text)
            for text, digits in set(_SMALL_NUMBER.findall(joined_texts))
            if (magnitude := _parse_magnitude(digits))
        ]
        for magnitude, text in sorted(numbers):
            if text in texts:
                smallest = magnitude, batch.locate_cell(self._path, texts.index(text), text.strip())
                self._smallest = min(self._smallest or smallest, smallest)
                break

    def validate_column(self) -> None:
        if not (self._percent_line_number and self._smallest):
            return
        magnitude, cell = self._smallest
        # As a fraction, it is at most 100%, or comparable to the column's percentages.
        if magnitude * 100 <= max(100, 2 * self._max_percent):
            raise InvalidFileError.from_detail(
                cell.line_number,
                f"{cell.heading}: {cell.text} may or may not mean hundredths, because line"
                f" {self._percent_line_number} has a % and this cell does not; write every cell of"
                " the column as a percentage, with its %",
            )

    def _observe_percentages(
        self, batch: RowBatch, texts: Sequence[str], joined_texts: str
    ) -> None:
        if percentages := set(_PERCENTAGE.findall(joined_texts)):
            self._max_percent = max(self._max_percent, *map(_parse_magnitude, percentages))
            self._percent_line_number = self._percent_line_number or next(
                line_number
                for line_number, text in zip(batch.line_numbers, texts, strict=True)
                if _PERCENTAGE.search(text)
            )


def _parse_magnitude(digits: str) -> float:
    """Return zero for text without a number."""
    return float(f"0{digits}".replace(",", "."))
