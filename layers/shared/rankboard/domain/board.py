"""A board: its definition, and the identity that separates its data from other boards'."""

import os
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple, Self

from msgspec import Struct, field, json, structs

from rankboard.clock import MINUTE_MICROS
from rankboard.domain.board_definition import BoardDefinition, TiePolicy, compute_immutable_digest
from rankboard.domain.board_layout import BoardLayout, IndexContent, IndexLayout
from rankboard.domain.calendar import Calendar, get_calendar
from rankboard.domain.errors import InvalidInputError
from rankboard.domain.grouping_slots import GroupingSlots
from rankboard.domain.period import PERIOD_KINDS, Period, PeriodKind, Season
from rankboard.domain.record_codec import RecordCodec

# The format of a new board's keys and records. Format 2 adds a time to each group's sort key.
FORMAT_VERSION = 2
CURRENT_LAYOUT = BoardLayout(IndexLayout(0, FORMAT_VERSION))
# A board that was stored in format 1 has no layout field.
FORMAT_1_LAYOUT = BoardLayout(IndexLayout(0, 1))
# How far in the future a submission's timestamp may be.
MAX_CLOCK_SKEW_MICROS = MINUTE_MICROS

_INCARNATION_TIMESTAMP_DIGITS = 11


class BoardRef(NamedTuple):
    """Identifies one incarnation of a board."""

    board_id: str
    incarnation: str

    @property
    def created_at_micros(self) -> int:
        return int(self.incarnation[:_INCARNATION_TIMESTAMP_DIGITS], 16) * 1000


class RestoreProgress(Struct, frozen=True):
    # A board that Redis had lost entirely serves no request until its entries are loaded.
    is_blocking: bool = False
    # Set once the changes that precede this checkpoint are repeated.
    checkpoint_watermark: int = 0
    is_loaded: bool = False
    # Where the load continues after a deadline.
    first_unloaded_partition: int = 0
    # The source is a backup file, so Redis has lost nothing.
    is_from_backup: bool = False


class TemplateLink(Struct, frozen=True):
    """The template that created a board, as of the last change that the board has applied."""

    id: str
    updated_at_micros: int = field(name="updated_at")
    definition: BoardDefinition
    # The board was created while Redis had lost an earlier one, whose restore has deleted it.
    is_displaced: bool = False


class Board(Struct, frozen=True, dict=True, eq=False, kw_only=True):
    # Always layout.format_version. It is stored where every release looks for it.
    format_version: int = field(default=1, name="format")
    layout: BoardLayout = FORMAT_1_LAYOUT
    id: str
    incarnation: str
    revision: str
    secret: str
    definition: BoardDefinition
    template: TemplateLink | None = None
    updated_at_micros: int = field(name="updated_at")
    deleted_at_micros: int | None = field(default=None, name="deleted_at")
    restore: RestoreProgress | None = None
    # None until a used board gains or drops a grouping.
    grouping_slots: GroupingSlots | None = None
    # Incremented when an unused board's slots are reassigned, which outdates its checkpoint.
    grouping_epoch: int = 0
    # The ties before the first live change of them, which archives of format 1 do not record.
    initial_ties: TiePolicy | None = None
    # When each kind was dropped, until its unfinished periods are detached.
    dropped_kinds: dict[PeriodKind, int] = {}
    # The seasons that the board had when it dropped the kind, which stored periods still name.
    dropped_seasons: tuple[Season, ...] = ()

    @classmethod
    def create(cls, board_id: str, definition: BoardDefinition, now_micros: int) -> Self:
        # The incarnation starts with a timestamp, so that a restore can find the latest one.
        timestamp = f"{now_micros // 1000:0{_INCARNATION_TIMESTAMP_DIGITS}x}"
        return cls(
            format_version=CURRENT_LAYOUT.format_version,
            layout=CURRENT_LAYOUT,
            id=board_id,
            incarnation=timestamp + os.urandom(4).hex(),
            revision=os.urandom(6).hex(),
            secret=os.urandom(16).hex(),
            definition=definition,
            updated_at_micros=now_micros,
        )

    @classmethod
    def from_json(cls, encoded: bytes) -> Self:
        board = json.decode(encoded, type=cls)
        if not 1 <= board.format_version <= FORMAT_VERSION:
            raise ValueError(
                f"board {board.id} has format {board.format_version};"
                f" expected 1 to {FORMAT_VERSION}"
            )
        return board

    def create_revision(self, now_micros: int, **changes: Any) -> Self:
        # A restore orders revisions by this timestamp, and the clocks of processes differ.
        updated_at_micros = max(now_micros, self.updated_at_micros + 1)
        return structs.replace(
            self, revision=os.urandom(6).hex(), updated_at_micros=updated_at_micros, **changes
        )

    def create_layout_revision(self, layout: BoardLayout) -> Self:
        """It keeps `updated_at_micros`, or a restore would take it for a newer definition."""
        return structs.replace(self._replace_layout(layout), revision=os.urandom(6).hex())

    def with_layout_of(self, other: Board) -> Self:
        """Return this board for the keys of `other`. The revision changes with the layout."""
        expected = self.expected_content
        if expected == other.expected_content:
            return self._replace_layout(other.layout)
        # No stored entry has a group in a new slot, so every index already covers it.
        new_slots = expected.groupings - other.expected_content.groupings

        def get_content(index: IndexLayout) -> IndexContent:
            content = other.get_content(index)
            return structs.replace(content, groupings=content.groupings | new_slots)

        return self._replace_layout(other.layout.map_contents(get_content))

    def with_current_layout(self) -> Self:
        """Return this board for a Redis without its keys. The revision changes with the layout."""
        return self._replace_layout(CURRENT_LAYOUT)

    def _replace_layout(self, layout: BoardLayout) -> Self:
        if layout == self.layout:
            return self
        # A process that has cached this revision must reload it. The new one is derived rather
        # than random, so that concurrent restores store the same board.
        encoded_layout = json.encode(layout, order="deterministic")
        revision = blake2b(self.revision.encode() + encoded_layout, digest_size=6).hexdigest()
        return structs.replace(
            self, revision=revision, layout=layout, format_version=layout.format_version
        )

    @property
    def ref(self) -> BoardRef:
        return BoardRef(self.id, self.incarnation)

    @property
    def is_deleted(self) -> bool:
        return self.deleted_at_micros is not None

    @cached_property
    def codec(self) -> RecordCodec:
        has_group_times = self.layout.live.has_group_times
        return RecordCodec(self.definition, self.grouping_slots, has_group_times=has_group_times)

    @cached_property
    def expected_content(self) -> IndexContent:
        slots = frozenset(slot for slot, name in enumerate(self.codec.grouping_names, 1) if name)
        return IndexContent(self.definition.ties, slots, self.definition.name_search)

    @cached_property
    def live_content(self) -> IndexContent:
        return self.get_content(self.layout.live)

    def get_content(self, index: IndexLayout) -> IndexContent:
        return index.content or self.expected_content

    def get_ties(self, period: Period) -> TiePolicy:
        return self.layout.sealed_ties.get(period.id) or self.live_content.ties

    @property
    def immutable_digest(self) -> str:
        """Two revisions with the same digest can read each other's records."""
        return compute_immutable_digest(self.definition, self.grouping_epoch)

    @property
    def known_seasons(self) -> tuple[Season, ...]:
        return self.definition.seasons or self.dropped_seasons

    @cached_property
    def calendar(self) -> Calendar:
        definition = self.definition
        return get_calendar(
            definition.timezone, definition.reset_at, definition.week_starts, self.known_seasons
        )

    @cached_property
    def is_partitioned(self) -> bool:
        return self.definition.partitions > 1

    def get_partition(self, player: bytes) -> int:
        return compute_partition(player, self.definition.partitions)

    def compute_keyed_hash(self, text: bytes) -> str:
        """Replaces callers' text in keys and pages, so that erasure need not rewrite them."""
        return blake2b(text, key=self.secret.encode(), digest_size=12).hexdigest()

    def get_periods_at(self, timestamp_micros: int) -> list[Period]:
        find_period_at = self.calendar.find_period_at
        return [
            period
            for kind in self.definition.periods
            if (period := find_period_at(kind, timestamp_micros))
        ]

    def get_running_periods(self, now_micros: int) -> list[Period]:
        """Include the periods that a submission with a future timestamp may have opened."""
        upcoming_periods = self.get_periods_at(now_micros + MAX_CLOCK_SKEW_MICROS)
        return list(dict.fromkeys(self.get_periods_at(now_micros) + upcoming_periods))

    def resolve_period(self, kind_or_id: str | None, now_micros: int, ago: int = 0) -> Period:
        """Return the period that a request's `period` and `ago` parameters select."""
        kinds = self.definition.periods
        if kind_or_id is None and not ago:
            return self.calendar.get_current_period(kinds[0], now_micros)
        name = kinds[0] if kind_or_id is None else kind_or_id
        period: Period | None
        if name in PERIOD_KINDS:
            period = self.calendar.get_current_period(name, now_micros) if name in kinds else None
        else:
            period = self.calendar.find_period_by_id(name)
        if period is None or period.kind not in kinds or period.is_reset:
            raise InvalidInputError(
                f"period: must be one of the board's period kinds ({', '.join(kinds)}),"
                " or the id of such a period"
            )
        if ago and (period := self.calendar.get_offset_period(period, -ago)) is None:
            raise InvalidInputError("ago: is before the first period")
        return period

    def get_stored_period(self, period_id: str) -> Period:
        """Return the period for an id that was read from storage, and so must be valid."""
        period = self.calendar.find_period_by_id(period_id)
        if period is None:
            raise LookupError(f"board {self.id} has no period {period_id}")
        return period

    def get_close_time_micros(self, period: Period) -> float:
        return period.end_micros + self.definition.grace_minutes * MINUTE_MICROS

    def get_seal_time_micros(self, period: Period) -> float:
        return self.get_close_time_micros(period) + self.definition.review_minutes * MINUTE_MICROS

    def is_detached(self, period: Period) -> bool:
        """Whether a reset or the board's deletion has detached `period` for archiving."""
        return period.is_reset or self.is_deleted

    def is_retained(self, period: Period, now_micros: int) -> bool:
        """Whether `period` is one of the last `keep` finished periods of its kind, or later."""
        if self.is_detached(period) or period.kind not in self.definition.periods:
            return False
        latest = self.calendar.get_current_period(period.kind, now_micros)
        has_finished = latest.end_micros <= now_micros
        if has_finished and not self.definition.keep:
            return False
        oldest = self.calendar.get_offset_period(latest, has_finished - self.definition.keep)
        return oldest is None or period.start_micros >= oldest.start_micros


def compute_partition(player: bytes, partition_count: int) -> int:
    """Stored data depends on this hash, so it must never change."""
    if partition_count == 1:
        return 0
    return int.from_bytes(blake2b(player, digest_size=8).digest()) % partition_count
