"""Finds a member shortly before a board-wide index, without reading the rows that precede it.

Each round trip samples every partition between two bounds. The samples limit each other's
board-wide indexes, which narrows the bounds by a factor of about SAMPLE_COUNT / 2.
"""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from rankboard.domain.ranking import RankingScope
from rankboard.domain.score_range import ScoreRange
from rankboard.redis_store.partitioned.reads import create_read_task
from rankboard.redis_store.pipeline import Task
from rankboard.redis_store.script_runner import ScriptRunner

SAMPLE_COUNT = 64
# Reading this many rows costs about as much as another round of samples.
MAX_SKIPPED_ROWS = 200
# More than any ranking needs, unless writes keep moving the index.
MAX_ROUND_COUNT = 8


def create_pivot_task(
    runners: Sequence[ScriptRunner],
    scope: RankingScope,
    score_range: ScoreRange,
    find_index: Callable[[int, int, int], int],
    max_offset: int | None,
) -> Task[tuple[bytes, int]]:
    """Return a bound, and at most how many rows are between it and the index.

    `find_index` takes the total, and the start and stop of `score_range`. `max_offset` is the
    index's greatest distance from that start, if known.
    """
    lower, upper, index = score_range.start, score_range.stop, None
    for _ in range(MAX_ROUND_COUNT):
        request = {
            "sample_count": SAMPLE_COUNT,
            "max_count": None if max_offset is None else max_offset + 1,
        }
        replies = yield from create_read_task(
            runners, "sample_members", scope, request, (lower, upper)
        )
        total, lower_index, row_count = (sum(reply[i] for reply in replies) for i in range(3))
        if index is None:
            index = find_index(total, lower_index, lower_index + row_count)
        offset = index - lower_index
        if offset < 0:
            # Writes have moved the index before the lower bound.
            if offset >= -MAX_SKIPPED_ROWS:
                break
            lower, upper, max_offset = score_range.start, lower, None
        elif offset >= row_count:
            if offset - row_count <= MAX_SKIPPED_ROWS or upper == score_range.stop:
                return upper, min(offset - row_count, MAX_SKIPPED_ROWS)
            lower, upper, max_offset = upper, score_range.stop, None
        else:
            lower, upper, max_offset = _narrow_bounds(replies, offset, lower, upper)
            if max_offset <= MAX_SKIPPED_ROWS:
                return lower, max_offset
    return lower, MAX_SKIPPED_ROWS


def _narrow_bounds(
    replies: list[Any], offset: int, lower: bytes, upper: bytes
) -> tuple[bytes, bytes, int]:
    """Return new bounds for the row at `offset`, and its greatest offset from the lower one."""
    # A sample, the rows that it proves to be at or before it, and those up to the next sample.
    samples: list[tuple[bytes, int, int]] = []
    for _, _, row_count, spacing, members in replies:
        spacings = [spacing] * (len(members) - 1)
        last_count = row_count - spacing * len(spacings)
        samples += zip(members, [1, *spacings], [*spacings, last_count], strict=False)
    samples.sort(key=itemgetter(0))
    # The least and the greatest number of rows before the current sample.
    min_count = max_count = 0
    max_offset = offset
    for sample, certain_count, possible_count in samples:
        min_count += certain_count - 1
        if min_count > offset:
            return lower, sample, max_offset
        if max_count <= offset:
            lower, max_offset = sample, offset - min_count
        min_count += 1
        max_count += possible_count
    return lower, upper, max_offset
