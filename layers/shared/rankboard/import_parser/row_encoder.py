"""Validates a row batch, and encodes it as records."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from msgspec import UNSET

from rankboard.clock import to_datetime
from rankboard.domain.board import Board
from rankboard.domain.errors import InvalidInputError
from rankboard.domain.import_file import ImportOptions, LineError, RowChunk
from rankboard.domain.period import PERIOD_KINDS, Period
from rankboard.domain.score_codec import Column
from rankboard.domain.submission import validate_timestamp
from rankboard.import_parser import cell_conversion, limits
from rankboard.import_parser.cell_conversion import Cells
from rankboard.import_parser.date_parser import DateParser
from rankboard.import_parser.field_mapping import Field, FieldMapping
from rankboard.import_parser.row_batch import RowBatch
from rankboard.import_parser.row_filter import RowFilter
from rankboard.import_parser.score_parser import ScoreParser
from rankboard.import_parser.totals_row import is_total_label


class _BatchConverter:
    """Converts one column at a time, and retries cell by cell only to locate errors."""

    def __init__(self, batch: RowBatch, errors: list[LineError]) -> None:
        self._batch = batch
        self._errors = errors
        self.invalid_indexes: set[int] = set()

    def convert_field[T](self, convert: Callable[[Cells], list[T]], field: Field) -> list[T]:
        cells = self._batch.cells_by_path.get(field.path)
        return self.convert_cells(convert, cells or [UNSET] * len(self._batch.line_numbers))

    def convert_optional[T](
        self, convert: Callable[[Cells], list[T]], path: str, default: T
    ) -> list[T]:
        if path not in self._batch.cells_by_path:
            return [default] * len(self._batch.line_numbers)
        return self.convert_cells(convert, self._batch.cells_by_path[path])

    def convert_cells[T](self, convert: Callable[[Any], list[T]], cells: Cells) -> list[T]:
        """The result has None at `invalid_indexes`."""
        try:
            return convert(cells)
        except InvalidInputError:
            max_error_count = len(self._errors) + limits.MAX_ERRORS
        values: list[Any] = [None] * len(cells)
        for index, cell in enumerate(cells):
            if len(self._errors) == max_error_count:
                self.invalid_indexes.update(range(index, len(cells)))
                break
            try:
                [values[index]] = convert([cell])
            except InvalidInputError as error:
                detail = self._describe_error(index, error)
                self._errors.append(LineError(self._batch.line_numbers[index], detail))
                self.invalid_indexes.add(index)
        return values

    def _describe_error(self, index: int, error: InvalidInputError) -> str:
        path, _, reason = str(error).partition(": ")
        players = self._batch.cells_by_path.get("player")
        suffix = (
            "; if this is a totals row, remove it"
            if players and is_total_label(players[index])
            else ""
        )
        return f"{self._batch.get_heading(path)}: {reason}{suffix}"


class RowEncoder:
    def __init__(
        self,
        board: Board,
        mapping: FieldMapping,
        options: ImportOptions,
        *,
        period: Period,
        as_of_micros: int,
        now_micros: int,
    ) -> None:
        definition = board.definition
        self.score_parsers = [
            ScoreParser(field.path, column, options)
            for field, column in zip(mapping.score_fields, definition.columns, strict=True)
        ]
        self.date_parser = DateParser(options.timezone or definition.timezone, options.date_order)
        self._board = board
        self._mapping = mapping
        self._options = options
        self._period = period
        self._as_of_micros = as_of_micros
        self._now_micros = now_micros
        self.row_filter = RowFilter(mapping, options.score_aliases)
        self._pack_group_change_cached = lru_cache(maxsize=1 << 14)(self._pack_group_change)

    def encode_batch(
        self, batch: RowBatch, first_timestamp_micros: int, errors: list[LineError]
    ) -> RowChunk:
        """Return the valid rows, and append to `errors` for the others."""
        skipped_by_reason = Counter(erased=batch.erased_count)
        batch = self.row_filter.filter_batch(batch, skipped_by_reason)
        if self._options.out_of_period == "skip":
            batch = self._drop_rows_outside_period(batch, skipped_by_reason)
        return self._encode_rows(batch, first_timestamp_micros, errors)._replace(
            skipped_by_reason=dict(+skipped_by_reason)
        )

    def _encode_rows(
        self, batch: RowBatch, first_timestamp_micros: int, errors: list[LineError]
    ) -> RowChunk:
        mapping, converter = self._mapping, _BatchConverter(batch, errors)
        encode_players = partial(
            cell_conversion.encode_players, mapping.player_field, is_verbatim=batch.is_verbatim
        )
        players = converter.convert_field(encode_players, mapping.player_field)
        rounded_indexes: set[int] = set()
        packed_columns = [
            converter.convert_field(
                partial(_pack_scores, field, column, parser, rounded_indexes), field
            )
            for field, column, parser in zip(
                mapping.score_fields, self._get_columns(batch), self.score_parsers, strict=True
            )
        ]
        first_field, first_column = mapping.score_fields[0], self._board.definition.columns[0]
        is_race = first_column.format == "duration" and first_column.order == "asc"
        if is_race and not batch.is_archive:
            reject_zero_times = partial(cell_conversion.reject_zero_times, first_field)
            converter.convert_field(reject_zero_times, first_field)
        names = converter.convert_optional(cell_conversion.encode_names, "name", b"")
        parse_timestamps = partial(self._parse_timestamps, bounds=self._get_bounds(batch))
        timestamps = converter.convert_optional(parse_timestamps, "achieved_at", None)
        metadata = converter.convert_optional(cell_conversion.pack_metadata_cells, "metadata", b"")
        groups = self._pack_groups(batch, converter)
        if converter.invalid_indexes:
            # The import fails, but a preview shows the other rows.
            keep_flags = [index not in converter.invalid_indexes for index in range(len(players))]
            return self._encode_rows(batch.select_rows(keep_flags), first_timestamp_micros, errors)
        scores = (
            packed_columns[0]
            if len(packed_columns) == 1
            else map(b"".join, zip(*packed_columns, strict=True))
        )
        achieved_at = [
            timestamp or default_timestamp
            for default_timestamp, timestamp in enumerate(timestamps, first_timestamp_micros)
        ]
        submitted_at = [timestamp or self._as_of_micros for timestamp in timestamps]
        pack_record = self._board.codec.pack
        records = map(
            pack_record, scores, achieved_at, names, metadata, groups, submitted_at, strict=True
        )
        return RowChunk(batch.line_numbers, players, list(records), {}, len(rounded_indexes))

    def _get_columns(self, batch: RowBatch) -> Sequence[Column]:
        definition = self._board.definition
        if self._options.mode == "replace" or batch.is_archive:
            return definition.entry_columns
        return definition.columns

    def _get_bounds(self, batch: RowBatch) -> tuple[float, float] | None:
        """Return the first valid timestamp and the end of the valid ones, or None if all are.

        A period's own archive can have generated timestamps outside it: later ones from a backfill,
        or up to MAX_ROWS microseconds earlier from a replace. An archive does not name its period,
        so the options must.
        """
        if self._options.out_of_period != "fail":
            return None
        if batch.is_archive and self._options.period not in (None, *PERIOD_KINDS):
            return self._period.start_micros - limits.MAX_ROWS, math.inf
        return self._period.start_micros, self._period.end_micros

    def _drop_rows_outside_period(
        self, batch: RowBatch, skipped_by_reason: Counter[str]
    ) -> RowBatch:
        # An invalid timestamp keeps its row, and is reported when that row is encoded.
        parse_timestamps = partial(self._parse_timestamps, bounds=None)
        timestamps = _BatchConverter(batch, []).convert_optional(
            parse_timestamps, "achieved_at", None
        )
        keep_flags = [not timestamp or self._period.contains(timestamp) for timestamp in timestamps]
        skipped_by_reason["out_of_period"] += keep_flags.count(False)
        return batch.select_rows(keep_flags)

    def _parse_timestamps(
        self, cells: Cells, *, bounds: tuple[float, float] | None
    ) -> list[int | None]:
        parse_datetime, now_micros = self.date_parser.parse_datetime, self._now_micros
        texts = cell_conversion.convert_to_texts("achieved_at", cells, "a date", allow_floats=True)
        timestamps = [
            validate_timestamp(parse_datetime(text), now_micros) if text else None for text in texts
        ]
        if bounds and any(timestamps):
            for timestamp in min(filter(None, timestamps)), max(filter(None, timestamps)):
                if not bounds[0] <= timestamp < bounds[1]:
                    raise InvalidInputError(
                        f"achieved_at: {to_datetime(timestamp):%Y-%m-%dT%H:%M:%SZ} is outside the"
                        f" period {self._period.id}; set `period` to the id of the file's period,"
                        ' or `out_of_period` to "skip" or "keep"'
                    )
        return timestamps

    def _pack_groups(self, batch: RowBatch, converter: _BatchConverter) -> list[bytes]:
        fields = self._mapping.group_fields
        if not any(field.path in batch.cells_by_path for field in fields):
            return [b""] * len(batch.line_numbers)
        groups_by_field = [
            converter.convert_field(
                partial(cell_conversion.parse_groups, field, is_verbatim=batch.is_verbatim), field
            )
            for field in fields
        ]
        return converter.convert_cells(
            lambda rows: list(map(self._pack_group_change_cached, rows)),
            list(zip(*groups_by_field, strict=True)),
        )

    def _pack_group_change(self, row: tuple[str | None, ...]) -> bytes:
        groups = zip(self._mapping.group_fields, row, strict=True)
        changes = {field.names[0]: group or None for field, group in groups if group is not None}
        return self._board.codec.pack_group_change(changes)


def _pack_scores(
    field: Field, column: Column, parser: ScoreParser, rounded_indexes: set[int], cells: Cells
) -> list[bytes]:
    numbers = parser.normalize_cells(cell_conversion.convert_score_cells(field, cells))
    packed_values = column.pack_all(numbers, field.path)
    if column.decimals:
        rounded_indexes.update(column.find_rounded_indexes(numbers))
    return packed_values
