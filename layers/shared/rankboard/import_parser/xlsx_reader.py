"""Reads an .xlsx workbook as row batches. Cells become the text that its CSV would contain."""

import io
import math
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import batched, chain, islice
from pathlib import Path
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from rankboard.clock import MICROSECOND
from rankboard.domain.score_format import format_duration
from rankboard.import_parser import limits
from rankboard.import_parser.errors import InvalidFileError
from rankboard.import_parser.field_mapping import FieldMapping
from rankboard.import_parser.row_batch import NumericCell, RowBatch, TruncatedNumericCell, UnitCell
from rankboard.import_parser.table import (
    HeaderFinder,
    Row,
    TableLayout,
    build_headerless_layout,
    build_row_batch,
)
from rankboard.import_parser.xlsx_package import Sheet, copy_visible_sheets
from rankboard.import_parser.xlsx_scanner import (
    CURRENCY_BY_STYLE,
    HOURS_MINUTES_STYLE,
    PERCENT_STYLE,
    PLAIN_STYLE,
    CellStyles,
)

# Spreadsheets keep and display this many digits. Any further ones are floating-point error.
_SIGNIFICANT_DIGITS = 15
_BATCH_CELL_COUNT = 16_384
# zipfile raises RuntimeError for an encrypted member, and its subclass for unsupported features.
_CORRUPT_WORKBOOK_ERRORS = (
    CalamineError,
    EOFError,
    ExpatError,
    LookupError,
    OverflowError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)

type NumberedRows = Iterator[tuple[int, Row]]


class _PercentCell(str):
    """A number displayed as a percentage, such as 12.5% for 0.125."""

    __slots__ = ()


def read_xlsx_batches(buffers: Iterable[bytes], mapping: FieldMapping) -> Iterator[RowBatch]:
    upload = _load_upload(buffers)
    clean_cells = partial(_clean_cells, {field.path: field.unit for field in mapping.score_fields})
    try:
        with tempfile.TemporaryDirectory() as directory:
            workbook_path = Path(directory, "workbook.xlsx")
            sheets = copy_visible_sheets(upload, workbook_path)
            with CalamineWorkbook.from_path(workbook_path) as workbook:
                layout, numbered_rows = _find_table(workbook, sheets, mapping)
        batch_size = max(_BATCH_CELL_COUNT // layout.width, 1)
        for batch in batched(numbered_rows, batch_size, strict=False):
            line_numbers = [line_number for line_number, _ in batch]
            rows = [row[: layout.width] for _, row in batch]
            yield build_row_batch(layout, line_numbers, rows, clean_cells)
    except BaseException as error:
        # A Rust panic is a BaseException, whose class cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not is_panic and not isinstance(error, _CORRUPT_WORKBOOK_ERRORS):
            raise
        raise InvalidFileError.from_detail(
            None, "the file is not a valid .xlsx workbook; save it again, as .xlsx or CSV"
        ) from None


def _load_upload(buffers: Iterable[bytes]) -> io.BytesIO:
    upload = io.BytesIO()
    for buffer in buffers:
        upload.write(buffer)
        if upload.tell() > limits.MAX_XLSX_BYTES:
            raise InvalidFileError.from_detail(
                None,
                f"a workbook must be at most {limits.MAX_XLSX_BYTES:,} bytes; save a larger one"
                " as CSV",
            )
    return upload


def _find_table(
    workbook: CalamineWorkbook, sheets: list[Sheet], mapping: FieldMapping
) -> tuple[TableLayout, NumberedRows]:
    """Return the layout and the body of the only visible sheet that has the expected headings."""
    finder = HeaderFinder(mapping)
    table_by_number: dict[int, tuple[TableLayout, NumberedRows]] = {}
    for sheet in sheets:
        cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
        numbered_rows = _iter_rows(cells, sheet.cell_styles)
        for line_number, row in islice(numbered_rows, limits.MAX_TITLE_LINES + 1):
            if mapping.fixed_index_by_path:
                layout = build_headerless_layout(mapping.fixed_index_by_path, len(row))
                table_by_number[sheet.number] = layout, chain([(line_number, row)], numbered_rows)
                break
            if header_layout := finder.match_row(line_number, row):
                table_by_number[sheet.number] = header_layout, numbered_rows
                break
        if len(table_by_number) > 1:
            first_number, second_number = table_by_number
            raise InvalidFileError.from_detail(
                None,
                f"sheets {first_number} and {second_number} both have rows to import; hide or"
                " delete all but one",
            )
    if not table_by_number:
        raise InvalidFileError(finder.errors)
    [table] = table_by_number.values()
    return table


def _iter_rows(sheet: CalamineSheet, cell_styles: CellStyles) -> NumberedRows:
    """Yield the non-empty rows, from column A."""
    if sheet.start is None:
        return
    # calamine includes the empty rows above the first cell, but not the columns to its left.
    first_column_index = sheet.start[1]
    value_rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for row_index, values in enumerate(value_rows):
        row = [""] * first_column_index
        for column_index, value in enumerate(values, first_column_index):
            if type(value) is str:
                row.append(value)
                continue
            styles = cell_styles.get(column_index, b"")
            style = styles[row_index] if row_index < len(styles) else PLAIN_STYLE
            row.append(_format_value(value, style))
        if any(row):
            yield row_index + 1, row


def _format_value(value: object, style: int) -> str:
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            return _format_number(value, style)
        case date():
            return value.isoformat()
        case time(hour=hours, minute=minutes, second=seconds, microsecond=micros):
            elapsed = timedelta(hours=hours, minutes=minutes, seconds=seconds, microseconds=micros)
            return _format_elapsed_time(elapsed, style)
        case timedelta():
            return _format_elapsed_time(value, style)
        case CellError():
            return value.value
    return ""


def _format_number(value: float, style: int) -> str:
    if not math.isfinite(value):
        return "#NUM!"
    if abs(value) >= 10**_SIGNIFICANT_DIGITS:
        return TruncatedNumericCell(int(value))
    if style == PERCENT_STYLE:
        return _PercentCell(f"{value * 100:.{_SIGNIFICANT_DIGITS}g}%")
    if value.is_integer() and style not in CURRENCY_BY_STYLE:
        return str(int(value)).zfill(0 if style == HOURS_MINUTES_STYLE else style)
    text = f"{value:.{_SIGNIFICANT_DIGITS}g}"
    symbol = CURRENCY_BY_STYLE.get(style)
    return _build_unit_cell(text, symbol) if symbol else NumericCell(text)


def _build_unit_cell(text: str, unit: str) -> UnitCell:
    cell = UnitCell(text)
    cell.unit = unit
    return cell


def _format_elapsed_time(elapsed: timedelta, style: int) -> str:
    seconds = Decimal(elapsed // MICROSECOND).scaleb(-6).normalize()
    if style == HOURS_MINUTES_STYLE and not seconds % 60:
        # A spreadsheet stores a typed 18:30 as hours and minutes. Read it as displayed.
        hours, minutes = divmod(abs(int(seconds)) // 60, 60)
        return f"{'-' if seconds < 0 else ''}{hours}:{minutes:02}"
    text = format_duration(f"{seconds:f}")
    # With its hours, the time does not depend on `time_notation`.
    return f"0:{text}" if 0 < seconds < 3600 else text


def _clean_cells(
    unit_by_score_path: Mapping[str, str | None], path: str, cells: list[str]
) -> list[str]:
    if unit_by_score_path.get(path) == "%":
        cells = [
            _build_unit_cell(cell[:-1], "%") if type(cell) is _PercentCell else cell
            for cell in cells
        ]
    if path in unit_by_score_path:
        return [cell if isinstance(cell, NumericCell) else str(cell).strip() for cell in cells]
    # Other fields read a number as text. A truncated one keeps its type, and is rejected.
    return [cell if type(cell) is TruncatedNumericCell else str(cell).strip() for cell in cells]
