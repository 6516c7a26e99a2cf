"""Reads a complete file as chunks of records."""

import io
from collections import Counter
from collections.abc import Iterator
from typing import Protocol

from rankboard.domain.board import Board
from rankboard.domain.import_file import ImportFormat, ImportOptions, LineError, RowChunk
from rankboard.domain.period import Period
from rankboard.domain.score_codec import Column
from rankboard.import_parser import limits
from rankboard.import_parser.errors import InvalidFileError
from rankboard.import_parser.field_mapping import FieldMapping
from rankboard.import_parser.formats import open_row_batches
from rankboard.import_parser.lookahead import resolve_notations
from rankboard.import_parser.mixed_units import MixedCurrencyDetector, MixedPercentDetector
from rankboard.import_parser.row_batch import RowBatch
from rankboard.import_parser.row_encoder import RowEncoder
from rankboard.import_parser.shifted_times import ShiftedTimeDetector
from rankboard.import_parser.totals_row import TotalsRowDetector
from rankboard.import_parser.two_part_times import TwoPartTimeDetector


class _ColumnDetector(Protocol):
    """Finds a fault that only a whole score column shows."""

    def observe_batch(self, batch: RowBatch) -> None: ...

    def validate_column(self) -> None: ...


def _iter_column_detectors(
    path: str, column: Column, options: ImportOptions
) -> Iterator[_ColumnDetector]:
    if column.format == "duration":
        yield ShiftedTimeDetector(path)
        if not options.time_notation:
            yield TwoPartTimeDetector(path)
    elif column.unit == "%":
        yield MixedPercentDetector(path)
    else:
        yield MixedCurrencyDetector(path)


class FileReader:
    """Reads one file. The attributes describe the part that has been read."""

    def __init__(
        self,
        board: Board,
        options: ImportOptions,
        *,
        period: Period,
        first_timestamp_micros: int,
        as_of_micros: int,
        now_micros: int,
    ) -> None:
        self.format: ImportFormat | None = options.format
        self.first_batch: RowBatch | None = None
        self.errors: list[LineError] = []
        self.row_count = 0
        self.skipped_by_reason: Counter[str] = Counter()
        self._options = options
        self._first_timestamp_micros = first_timestamp_micros
        self.mapping = FieldMapping(board.definition, options.map, has_header=options.header)
        self._totals_detector = TotalsRowDetector(board.definition.columns[0])
        self._column_detectors = [
            detector
            for field, column in zip(
                self.mapping.score_fields, board.definition.columns, strict=True
            )
            for detector in _iter_column_detectors(field.path, column, options)
        ]
        self._encoder = RowEncoder(
            board,
            self.mapping,
            options,
            period=period,
            as_of_micros=as_of_micros,
            now_micros=now_micros,
        )

    def read_rows(self, file: io.BufferedReader) -> Iterator[RowChunk]:
        """Yield the valid rows of each batch, then raise InvalidFileError if there are errors."""
        try:
            yield from self._encode_batches(file)
            if not self.errors:
                self._validate_totals()
                for detector in self._column_detectors:
                    detector.validate_column()
        except InvalidFileError as fatal_error:
            self.errors += fatal_error.errors
        if self.errors:
            raise InvalidFileError(list(map(self._explain_line_number, self.errors)))

    def _encode_batches(self, file: io.BufferedReader) -> Iterator[RowChunk]:
        encoder, errors = self._encoder, self.errors
        self.format, batches = open_row_batches(file, self.mapping, self._options, errors)
        for batch in resolve_notations(batches, encoder.score_parsers, encoder.date_parser, errors):
            if not (self.first_batch and self.first_batch.heading_by_path):
                self.first_batch = batch
            unaliased_batch = encoder.row_filter.clear_aliased_cells(batch)
            for detector in self._column_detectors:
                detector.observe_batch(unaliased_batch)
            rows = encoder.encode_batch(
                batch, self._first_timestamp_micros + self.row_count, errors
            )
            if self.row_count + len(rows.line_numbers) > limits.MAX_ROWS:
                raise InvalidFileError.from_detail(
                    rows.line_numbers[limits.MAX_ROWS - self.row_count],
                    f"the file must have at most {limits.MAX_ROWS:,} rows",
                )
            self.row_count += len(rows.line_numbers)
            self.skipped_by_reason.update(rows.skipped_by_reason)
            self._totals_detector.add_rows(rows)
            yield rows
            if len(errors) >= limits.MAX_ERRORS:
                return

    def _validate_totals(self) -> None:
        if not self.row_count:
            counts = ", ".join(
                f"{reason}: {count:,}" for reason, count in self.skipped_by_reason.items()
            )
            cause = f", because all were skipped ({counts})" if counts else ""
            raise InvalidFileError.from_detail(
                None, f"the file has no rows to import{cause}; to empty a period, reset it"
            )
        self._totals_detector.validate_last_row()

    def _explain_line_number(self, error: LineError) -> LineError:
        if self.format != "json" or error.line is None:
            return error
        return LineError(error.line, f"{error.detail} (item {error.line} of the array)")


def read_chunks(
    file: io.BufferedReader,
    board: Board,
    options: ImportOptions,
    *,
    period: Period,
    chunk_size: int,
    first_timestamp_micros: int,
    as_of_micros: int,
    now_micros: int,
) -> Iterator[RowChunk]:
    """Every chunk but the last has exactly `chunk_size` rows, so a retry can resume by index.

    The file is valid only if the iterator is exhausted: InvalidFileError may follow any chunk.
    """
    reader = FileReader(
        board,
        options,
        period=period,
        first_timestamp_micros=first_timestamp_micros,
        as_of_micros=as_of_micros,
        now_micros=now_micros,
    )
    line_numbers: list[int] = []
    players: list[bytes] = []
    records: list[bytes] = []
    skipped_by_reason: Counter[str] = Counter()
    rounded_count = 0
    for rows in reader.read_rows(file):
        if reader.errors:
            continue
        line_numbers += rows.line_numbers
        players += rows.players
        records += rows.records
        skipped_by_reason.update(rows.skipped_by_reason)
        rounded_count += rows.rounded_count
        # At least one row stays buffered, so that the last chunk is never empty.
        while len(line_numbers) > chunk_size:
            yield RowChunk(
                line_numbers[:chunk_size],
                players[:chunk_size],
                records[:chunk_size],
                dict(skipped_by_reason),
                rounded_count,
            )
            del line_numbers[:chunk_size], players[:chunk_size], records[:chunk_size]
            skipped_by_reason.clear()
            rounded_count = 0
    yield RowChunk(line_numbers, players, records, dict(skipped_by_reason), rounded_count)
