"""Converts between entries and records, their stored form.

    record = columns, achieved_at, [submitted_at,] name [FF metadata FF groups]

Only `latest` boards and those with column operators store `submitted_at`: the timestamp of the
newest submission, even one that repeated the score. The byte FF cannot occur in UTF-8. The Lua
counterpart is includes/record.lua.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from msgspec import Raw, Struct, convert

from rankboard.domain.board_definition import BoardDefinition
from rankboard.domain.entry import Entry, GroupEntry
from rankboard.domain.errors import InvalidInputError
from rankboard.domain.grouping_slots import GroupingSlots
from rankboard.domain.identifiers import encode_id
from rankboard.domain.score_codec import COLUMN_BYTES, TOTAL_BYTES, Score, build_scores

TIMESTAMP_BYTES = 8
NO_TIMESTAMP = 0

_SEPARATOR = b"\xff"
# `in` finds an integer ten times as fast as bytes.
_SEPARATOR_VALUE = _SEPARATOR[0]
_GROUP_TERMINATOR = b"\x00"
_GROUP_UNCHANGED = b"\x01"
_ANONYMOUS_MARKER = "\x01"
_MEMBER_COUNT_BYTES = 4


class _Datetimes(Struct, array_like=True, gc=False):
    """msgspec caches the type information of a Struct, but not that of a list."""

    values: list[datetime]


class RecordCodec:
    def __init__(
        self,
        definition: BoardDefinition,
        slots: GroupingSlots | None = None,
        *,
        has_group_times: bool = True,
    ) -> None:
        self._columns = definition.columns
        self._groupings = definition.groups
        self._has_submitted_at = definition.operator == "latest" or definition.has_column_operators
        self.slots = slots or GroupingSlots.create(definition.groups)
        # One per slot, and empty at the slot of a dropped grouping.
        self.grouping_names = self.slots.list_active_names(definition.groups)
        self.score_size = COLUMN_BYTES * len(self._columns)
        self.total_size = TOTAL_BYTES * len(self._columns)
        self.group_sort_key_size = self.total_size + TIMESTAMP_BYTES * has_group_times
        self.sort_key_size = self.score_size + TIMESTAMP_BYTES
        self._header_size = self.sort_key_size + TIMESTAMP_BYTES * self._has_submitted_at
        self._unpack_sort_key = struct.Struct(f">{len(self._columns) + 1}Q").unpack_from

    def pack(
        self,
        score: bytes,
        achieved_at_micros: int,
        name: bytes = b"",
        metadata: bytes = b"",
        groups: bytes = b"",
        submitted_at_micros: int | None = None,
    ) -> bytes:
        """Encode a submission as a record. An omitted field is empty."""
        header = score + achieved_at_micros.to_bytes(TIMESTAMP_BYTES)
        if self._has_submitted_at:
            if submitted_at_micros is None:
                submitted_at_micros = achieved_at_micros
            header += submitted_at_micros.to_bytes(TIMESTAMP_BYTES)
        if metadata or groups:
            return _SEPARATOR.join((header + name, metadata, groups))
        return header + name

    def unpack_timestamp(self, record: bytes) -> int:
        return int.from_bytes(record[self.score_size : self.sort_key_size])

    def extract_groups(self, record: bytes) -> bytes:
        return record[self._header_size :].partition(_SEPARATOR)[2].partition(_SEPARATOR)[2]

    def pack_group_change(
        self, groups: Mapping[str, str | None], *, is_canonical: bool = False
    ) -> bytes:
        """None removes the player from a group. An omitted grouping stays unchanged.

        A dropped grouping is ignored, because clients can still send it. The canonical form is for
        idempotency records: it stays the same when the board gains or drops a grouping.
        """
        for name in groups:
            if name not in self.slots.names:
                known_names = ", ".join(sorted(self._groupings)) or "none"
                raise InvalidInputError(
                    f"groups.{name}: unknown grouping; the board's groupings are: {known_names}"
                )
            if name in self._groupings and self._groupings[name].size:
                raise InvalidInputError(
                    f"groups.{name}: cannot be set, because the server assigns leagues"
                )
        names = self.slots.list_canonical_names(groups) if is_canonical else self.grouping_names
        if groups.keys().isdisjoint(names):
            return b""
        encoded_groups = {
            name: b"" if group is None else encode_id(f"groups.{name}", group)
            for name, group in groups.items()
        }
        return b"".join(
            encoded_groups.get(name, _GROUP_UNCHANGED) + _GROUP_TERMINATOR for name in names
        )

    def unpack_groups(self, packed_groups: bytes) -> dict[str, str]:
        groups = zip(self.grouping_names, packed_groups.decode().split("\0"), strict=False)
        return {name: group for name, group in groups if name and group}

    def unpack_entry(self, rank: int, player: str, record: bytes) -> Entry:
        """Equals `unpack_entries` for one record, without that method's fixed cost."""
        columns, values = self._columns, self._unpack_sort_key(record)
        score: Score
        if len(columns) == 1:
            score = columns[0].unpack_value(values[0])
        else:
            pairs = zip(columns, values, strict=False)
            score = {column.name: column.unpack_value(value) for column, value in pairs}
        achieved_at = datetime.fromtimestamp(values[-1] / 1e6, UTC)
        tail = record[self._header_size :]
        if _SEPARATOR_VALUE in tail:
            return self._unpack_full_entry(rank, player, tail, score, achieved_at)
        return Entry(rank, player, tail.decode() or None, score, achieved_at)

    def unpack_entries(
        self, ranks: Iterable[int], players: Iterable[str], records: Sequence[bytes]
    ) -> list[Entry]:
        """Decode column by column, which keeps the per-row work in C."""
        if not records:
            return []
        *packed_columns, timestamps = zip(*map(self._unpack_sort_key, records), strict=True)
        numbers = [
            column.unpack(packed_columns[index]) for index, column in enumerate(self._columns)
        ]
        scores = build_scores(self._columns, numbers)
        # Three times as fast as timedelta, and exact to the microsecond until the year 2242.
        seconds = [micros / 1e6 for micros in timestamps]
        datetimes = convert((seconds,), _Datetimes, strict=False).values
        header_size = self._header_size
        try:
            names = [record[header_size:].decode() or None for record in records]
        except UnicodeDecodeError:
            # At least one record contains the separator, and so more than a name.
            tails = [record[header_size:] for record in records]
            return list(
                map(self._unpack_full_entry, ranks, players, tails, scores, datetimes, strict=True)
            )
        return list(map(Entry, ranks, players, names, scores, datetimes, strict=True))

    def unpack_group_entries(
        self, ranks: Iterable[int], groups: Iterable[str], records: Sequence[bytes]
    ) -> list[GroupEntry]:
        """A group's record starts with its totals, its time (from format 2) and member count."""
        offsets = range(0, self.total_size, TOTAL_BYTES)
        numbers = [
            column.unpack_totals(record[offset : offset + TOTAL_BYTES] for record in records)
            for offset, column in zip(offsets, self._columns, strict=True)
        ]
        member_count = slice(
            self.group_sort_key_size, self.group_sort_key_size + _MEMBER_COUNT_BYTES
        )
        member_counts = [int.from_bytes(record[member_count]) for record in records]
        scores = build_scores(self._columns, numbers)
        return list(map(GroupEntry, ranks, groups, scores, member_counts, strict=True))

    def _unpack_full_entry(
        self, rank: int, player: str, tail: bytes, score: Score, achieved_at: datetime
    ) -> Entry:
        name, _, remainder = tail.partition(_SEPARATOR)
        metadata, _, groups = remainder.partition(_SEPARATOR)
        return Entry(
            rank,
            None if _ANONYMOUS_MARKER in player else player,
            name.decode() or None,
            score,
            achieved_at,
            self.unpack_groups(groups) if self._groupings else None,
            Raw(metadata) if metadata else None,
        )
