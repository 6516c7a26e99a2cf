"""Merges the rows that each partition has around one pivot.

A player is in one partition, and each partition's rows come from one script, so none is repeated.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import ceil, sqrt
from operator import attrgetter
from typing import Any

from msgspec import Struct

from rankboard.domain.board import Board
from rankboard.domain.ranking import RankingScope
from rankboard.domain.score_range import ScoreRange
from rankboard.redis_store.partitioned.reads import Row, build_rows, create_read_task
from rankboard.redis_store.pipeline import Task
from rankboard.redis_store.script_runner import ScriptRunner

_get_member = attrgetter("member")


class Window(Struct, gc=False):
    """Consecutive rows of one partition. The indexes are within that partition."""

    rows: list[Row]
    total: int
    first_index: int
    first_rank: int
    # The start and stop of the score range.
    start_index: int
    stop_index: int
    pivot_index: int

    def count_better(self, score: bytes) -> int:
        """The window must not omit a row between its first one and a later row with `score`."""
        if self.rows and self.rows[0].member.startswith(score):
            return self.first_rank - 1
        return self.first_index + bisect_left(self.rows, score, key=_get_member)


class MergedWindow:
    """The indexes are board-wide. No row is missing from `first_index` to `end_index`."""

    def __init__(self, windows: Sequence[Window]) -> None:
        self._windows = windows
        self._rows: list[Row] = []
        self.total = self.start_index = self.stop_index = self.pivot_index = self._base_index = 0
        # Of the partitions that have more rows before, or after, those that they returned.
        first_members, last_members = [], []
        for window in windows:
            self._rows += window.rows
            self.total += window.total
            self.start_index += window.start_index
            self.stop_index += window.stop_index
            self.pivot_index += window.pivot_index
            self._base_index += window.first_index
            if window.first_index > window.start_index:
                first_members.append(window.rows[0].member)
            if window.first_index + len(window.rows) < window.stop_index:
                last_members.append(window.rows[-1].member)
        self._rows.sort(key=_get_member)
        first, end = 0, len(self._rows)
        if first_members:
            first = bisect_left(self._rows, max(first_members), key=_get_member)
        if last_members:
            end = bisect_right(self._rows, min(last_members), key=_get_member)
        self.first_index, self.end_index = self._base_index + first, self._base_index + end

    def covers(self, indexes: range) -> bool:
        return not indexes or self.first_index <= indexes.start <= indexes.stop <= self.end_index

    def get_rows(self, indexes: range) -> list[Row]:
        start = indexes.start - self._base_index
        return self._rows[start : start + len(indexes)]

    def count_better(self, score: bytes) -> int:
        """For shared ties. `score` is that of a covered row."""
        return sum(window.count_better(score) for window in self._windows)


def estimate_share(row_count: int, partition_count: int) -> int:
    """Return a number that one partition's share of `row_count` rows very rarely reaches."""
    mean = row_count / partition_count
    return min(row_count, ceil(mean + 5 * sqrt(mean)) + 3)


def create_windows_task(
    runners: Sequence[ScriptRunner],
    scope: RankingScope,
    pivot: bytes,
    before_count: int,
    after_count: int,
    score_range: ScoreRange | None = None,
) -> Task[list[Window]]:
    # A row on each side shows where the rows that a partition has not returned begin.
    request = {"before_count": max(before_count, 1), "after_count": max(after_count, 1)}
    arguments = (pivot, score_range.start, score_range.stop) if score_range else (pivot,)
    replies = yield from create_read_task(runners, "read_window", scope, request, arguments)
    return [parse_window(runners[0].board, *reply) for reply in replies]


def parse_window(
    board: Board, page: list[Any], start_index: int, stop_index: int, pivot_index: int
) -> Window:
    total, _, first_index, first_rank, joined_players, records = page
    rows = build_rows(board, joined_players.split(b"\0"), records)
    return Window(rows, total, first_index, first_rank, start_index, stop_index, pivot_index)
