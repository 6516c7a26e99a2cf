"""The counterpart of read_distribution.lua.

The buckets depend on the board's extremes, and a percentile on its counts, which no partition
knows. So each round trip sends an estimate of both, and the replies either determine the exact
result or improve the estimate. A request starts from the result of this process's previous one.
"""

from itertools import pairwise
from typing import NamedTuple

from rankboard.domain.distribution import PERCENTS, Distribution
from rankboard.domain.ranking import RankingScope
from rankboard.domain.score_codec import COLUMN_BYTES, Column
from rankboard.domain.score_range import ScoreRange
from rankboard.redis_store.partitioned.counts import View, get_view
from rankboard.redis_store.partitioned.offsets import MAX_ROUND_COUNT
from rankboard.redis_store.partitioned.reads import create_read_task, create_scope_task
from rankboard.redis_store.partitioned.score_samples import BoardSample
from rankboard.redis_store.pipeline import Task
from rankboard.redis_store.score_queries import build_distribution
from rankboard.redis_store.script_runner import ScriptRunner

MAX_CACHED_ESTIMATES = 4096


class _Estimate(NamedTuple):
    """In the values of score_samples.py."""

    extremes: tuple[int, int]
    # The least and the greatest value of each percentile.
    percentiles: list[tuple[int, int]]


# By incarnation and view. An outdated one only costs a round trip.
_cached_estimates: dict[tuple[str, View], _Estimate] = {}


def create_distribution_task(
    runner: ScriptRunner, scope: RankingScope, bucket_count: int
) -> Task[Distribution]:
    scope = yield from create_scope_task(runner, scope)
    column, group = runner.board.definition.columns[0], scope.group or None
    cache_key = runner.board.incarnation, get_view(scope)
    estimate = _cached_estimates.get(cache_key)
    for round_index in range(MAX_ROUND_COUNT):
        sample = yield from _create_sample_task(runner, scope, bucket_count, estimate, round_index)
        if sample is None:
            return build_distribution(column, 0, group)
        extremes = sample.extremes
        counts = _count_before_edges(sample, _list_edges(column, extremes, bucket_count))
        if counts is None and estimate and round_index:
            # Writes have changed an extreme since the previous round trip, and may keep doing so.
            extremes = estimate.extremes
            counts = _count_before_edges(sample, _list_edges(column, extremes, bucket_count))
        percentiles = list(map(sample.find_value, _list_indexes(column, sample.total)))
        estimate = _Estimate(extremes, percentiles)
        if counts is not None and all(low == high for low, high in percentiles):
            break
    if len(_cached_estimates) >= MAX_CACHED_ESTIMATES:
        _cached_estimates.clear()
    assert sample
    assert estimate
    assert counts is not None
    _cached_estimates[cache_key] = estimate
    return _build_result(column, group, bucket_count, estimate, [0, *counts, sample.total])


def _create_sample_task(
    runner: ScriptRunner,
    scope: RankingScope,
    bucket_count: int,
    estimate: _Estimate | None,
    round_index: int,
) -> Task[BoardSample | None]:
    """Return None if the ranking is empty."""
    column, bounds = runner.board.definition.columns[0], list[int]()
    if estimate:
        # A range excludes the rows that are tied with its ends, which can be most of the board.
        for low, high in estimate.percentiles:
            bounds += sorted((low + 1, high))
        for low, high in estimate.percentiles:
            bounds += (low, high + 1) if low < high else ()
        bounds += _list_edges(column, estimate.extremes, bucket_count)
    fractions = [
        1 - percent / 100 if column.order == "desc" else percent / 100 for percent in PERCENTS
    ]
    request = {
        "fractions": () if round_index else fractions,
        "range_count": len(PERCENTS) if estimate else 0,
    }
    runners, arguments = runner.list_partition_runners(), list(map(_encode_bound, bounds))
    replies = yield from create_read_task(runners, "sample_scores", scope, request, arguments)
    return BoardSample(bounds, replies) if any(reply[0] for reply in replies) else None


def _encode_bound(value: int) -> bytes:
    return value.to_bytes(COLUMN_BYTES) if value < 256**COLUMN_BYTES else ScoreRange().stop


def _get_width(extremes: tuple[int, int], bucket_count: int) -> int:
    return (extremes[1] - extremes[0]) // bucket_count + 1


def _list_edges(column: Column, extremes: tuple[int, int], bucket_count: int) -> range:
    """Return the first value of each bucket but the first. The lowest score starts a bucket."""
    (first_value, last_value), width = extremes, _get_width(extremes, bucket_count)
    if column.order == "desc":
        return range(last_value + 1 - width, first_value, -width)[::-1]
    return range(first_value + width, last_value + 1, width)


def _count_before_edges(sample: BoardSample, edges: range) -> list[int] | None:
    """Return None unless `sample` determines every count."""
    counts = []
    for min_count, max_count in map(sample.count_before, edges):
        if min_count != max_count:
            return None
        counts.append(min_count)
    return counts


def _list_indexes(column: Column, total: int) -> list[int]:
    # A position is from 1, in ascending order of the score.
    positions = [-(-percent * total // 100) for percent in PERCENTS]
    return [total - position if column.order == "desc" else position - 1 for position in positions]


def _build_result(
    column: Column, group: str | None, bucket_count: int, estimate: _Estimate, counts: list[int]
) -> Distribution:
    """`counts` has the number of rows before each bucket, and then the total."""
    first_value, last_value = estimate.extremes

    def decode_value(value: int) -> int:
        # Concurrent writes can move a percentile past the extremes.
        return column.decode_units(min(max(value, first_value), last_value).to_bytes(COLUMN_BYTES))

    bucket_counts = [stop - start for start, stop in pairwise(counts)]
    if column.order == "desc":
        bucket_counts.reverse()
    lowest = min(map(decode_value, estimate.extremes))
    width = _get_width(estimate.extremes, bucket_count)
    percentiles = [decode_value(value) for value, _ in estimate.percentiles]
    return build_distribution(column, counts[-1], group, lowest, width, bucket_counts, percentiles)
