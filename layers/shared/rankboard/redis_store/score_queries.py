"""Reads that select by score. Each is one script, and so one snapshot."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from rankboard.domain.distribution import PERCENTS, Distribution, ScoreBucket
from rankboard.domain.ranking import RankingPage, RankingScope, RowSelection, ScoreRank
from rankboard.domain.score_codec import Column
from rankboard.domain.score_range import ScoreRange
from rankboard.redis_store.pipeline import Command
from rankboard.redis_store.ranking_reader import (
    build_around_command,
    build_cursor_arguments,
    build_read_command,
    run_read,
    run_reads,
)
from rankboard.redis_store.ranking_replies import parse_page
from rankboard.redis_store.script_runner import ScriptRunner


def read_range(runner: ScriptRunner, selection: RowSelection) -> RankingPage:
    """The page is in board order, whichever way it was read."""
    [reply] = run_reads(runner, selection.scope, (_build_range_command(runner, selection),))
    return _parse_range(runner, selection.scope, reply)


def read_range_and_around(
    runner: ScriptRunner, selection: RowSelection, radius: int
) -> tuple[RankingPage, RankingPage]:
    scope = selection.scope
    commands = (
        _build_range_command(runner, selection),
        build_around_command(runner, scope, radius),
    )
    range_reply, around_reply = run_reads(runner, scope, commands)
    return _parse_range(runner, scope, range_reply), parse_page(runner.board, scope, around_reply)


def read_score_rank(
    runner: ScriptRunner, scope: RankingScope, score: bytes, now_micros: int
) -> ScoreRank:
    request = {"now_micros": now_micros}
    total, group, better_count, rank = run_read(runner, "read_score_rank", scope, request, (score,))
    return ScoreRank(total, group.decode() if group else None, better_count, rank)


def read_distribution(runner: ScriptRunner, scope: RankingScope, bucket_count: int) -> Distribution:
    request = {"bucket_count": bucket_count, "percents": PERCENTS}
    reply = run_read(runner, "read_distribution", scope, request)
    total, group, lowest_value, width_limbs, counts, percentile_values = reply
    group = group.decode() if group else None
    column = runner.board.definition.columns[0]
    if not total:
        return build_distribution(column, 0, group)
    lowest = column.decode_units(lowest_value)
    width = reduce(lambda value, limb: (value << 32) + limb, width_limbs)
    percentiles = list(map(column.decode_units, percentile_values))
    return build_distribution(column, total, group, lowest, width, counts, percentiles)


def build_distribution(
    column: Column,
    total: int,
    group: str | None,
    lowest: int = 0,
    width: int = 1,
    counts: Sequence[int] = (),
    percentiles: Sequence[int] = (),
) -> Distribution:
    """`lowest`, `width` and `percentiles` are in the column's units."""
    if not total:
        return Distribution(0, group, [], dict.fromkeys(map(str, PERCENTS)))
    edges = range(lowest, lowest + len(counts) * width, width)
    min_scores = column.to_numbers(list(edges))
    max_scores = column.to_numbers([edge + width - 1 for edge in edges])
    buckets = list(map(ScoreBucket, min_scores, max_scores, counts, strict=True))
    scores = column.to_numbers(list(percentiles))
    return Distribution(total, group, buckets, dict(zip(map(str, PERCENTS), scores, strict=True)))


def _build_range_command(runner: ScriptRunner, selection: RowSelection) -> Command:
    scope, score_range = selection.scope, selection.score_range or ScoreRange()
    request = {
        "limit": selection.limit,
        "offset": selection.offset,
        "is_backward": selection.is_backward,
        "first_rank": selection.first_rank,
    }
    cursor_arguments = build_cursor_arguments(runner.board, scope, selection.cursor_member)
    arguments = (score_range.start, score_range.stop, *cursor_arguments)
    return build_read_command(runner, "read_range", scope, request, arguments)


def _parse_range(runner: ScriptRunner, scope: RankingScope, reply: list[Any]) -> RankingPage:
    page_reply, start_index, stop_index = reply
    page = parse_page(runner.board, scope, page_reply)
    page.matched_indexes = start_index, stop_index
    return page
