"""Counts the rows that precede given bounds. A rank is the sum of such counts."""

from collections.abc import Collection, Mapping, Sequence
from itertools import batched, chain, groupby
from operator import itemgetter
from typing import NamedTuple

from rankboard.domain.board import Board
from rankboard.domain.errors import PeriodArchivedError
from rankboard.domain.period import Period
from rankboard.domain.ranking import RankingScope
from rankboard.redis_store import board_repository, keys
from rankboard.redis_store.partitioned.reads import build_partition_command
from rankboard.redis_store.partitions import create_partitions_task
from rankboard.redis_store.pipeline import Command, Pipeline, Task
from rankboard.redis_store.ranking_reader import ARCHIVED_REPLY
from rankboard.redis_store.script_loader import load_script
from rankboard.redis_store.script_runner import (
    ScriptRunner,
    StaleBoardAfterWriteError,
    StaleBoardError,
)

# Beyond this, one script costs the client much less than separate commands.
MAX_PLAIN_RANGES = 12
RANGES_PER_COMMAND = 400
MAX_RECOUNTS = 8

# The indexes in PeriodKeys.keys of the ranking and of the groups' members.
_RANKING_KEY, _MEMBERS_KEY = 0, 3


class View(NamedTuple):
    """The ranking of a period's players, or of one group's members."""

    period: Period
    grouping: str | None = None
    group: str | None = None


class Counts(NamedTuple):
    total: int
    # The number of rows that sort before each bound.
    by_bound: dict[bytes, int]


type CountRequest = Mapping[View, Collection[bytes]]
# A period, and an index in its PeriodKeys.keys.
type _SortedSet = tuple[Period, int]
# A sorted set with the range's min, and its max, which is empty for the whole set.
type _Range = tuple[tuple[_SortedSet, bytes], bytes]


def get_view(scope: RankingScope) -> View:
    return View(scope.period, scope.grouping, scope.group)


def get_rank_bound(board: Board, period: Period, member: bytes) -> bytes:
    """The rows before this bound have a better rank than `member`."""
    return member if board.get_ties(period) == "first" else member[: board.codec.score_size]


def create_count_task(
    runners: Sequence[ScriptRunner], request: CountRequest, now_micros: int | None = None
) -> Task[dict[View, Counts]]:
    """Sum the counts of `runners`, in one round trip.

    With `now_micros`, raise PeriodArchivedError if a partition has freed a period that has ended.
    """
    board = runners[0].board
    # Consecutive bounds share most of their path through the skip list, which stays in the cache.
    request = {view: sorted(bounds) for view, bounds in request.items()}
    ranges = [item for view in request for item in _list_ranges(board, view, request[view])]
    ended_periods = list(
        {view.period for view in request if now_micros and view.period.end_micros <= now_micros}
    )
    rows = None
    if len(ranges) <= MAX_PLAIN_RANGES and not ended_periods:
        rows = yield from _create_plain_task(runners, ranges)
    rows = rows or (yield from _create_script_task(runners, ranges, ended_periods))
    sums = map(sum, zip(*rows, strict=True))
    return {
        view: Counts(next(sums), dict(zip(bounds, sums, strict=False)))
        for view, bounds in request.items()
    }


def create_post_write_count_task(
    runners: Sequence[ScriptRunner], request: CountRequest
) -> Task[dict[View, Counts]]:
    """If the revision has changed since the write, count again rather than repeat the write."""
    board = runners[0].board
    for _ in range(MAX_RECOUNTS):
        try:
            return (yield from create_count_task(runners, request))
        except StaleBoardError:
            current = yield from board_repository.create_load_task(runners[0].client, *board.ref)
        if current is None or current.codec.grouping_names != board.codec.grouping_names:
            break
        runners = [ScriptRunner(runner.client, current, runner.partition) for runner in runners]
    raise StaleBoardAfterWriteError(board.id)


def _create_plain_task(
    runners: Sequence[ScriptRunner], ranges: list[_Range]
) -> Task[list[list[int]] | None]:
    """Count without a script, whose fixed cost every partition would pay for every rank.

    Return None after a redirect or a retry: during a slot migration, a command with one key can
    reach a node that does not have that key yet.
    """
    pipelines = []
    for runner in runners:
        commands: list[Command] = []
        for ((period, key_index), start), stop in ranges:
            key = runner.keys.get_period_keys(period).keys[key_index]
            commands.append((b"ZLEXCOUNT", key, start, stop) if stop else (b"ZCARD", key))
        # Last, so that it also held for the counts.
        commands.append((b"HGET", _build_state_key(runner), b"revision"))
        pipelines.append(Pipeline(runner.keys.slot, commands))
    yield pipelines
    rows, board = [pipeline.get_replies() for pipeline in pipelines], runners[0].board
    if any(pipeline.ask_address or pipeline.was_resent for pipeline in pipelines):
        return None
    if {row.pop() or b"" for row in rows} != {board.revision.encode()}:
        raise StaleBoardError(board.id)
    return rows


def _create_script_task(
    runners: Sequence[ScriptRunner], ranges: list[_Range], ended_periods: list[Period]
) -> Task[list[list[int]]]:
    calls = list(map(_encode_ranges, batched(ranges, RANGES_PER_COMMAND, strict=False)))
    requests = []
    for runner in runners:
        commands = [_build_count_command(runner, *call) for call in calls]
        # These follow the counts, so a period that they find was also there to be counted.
        commands += [
            build_partition_command(
                runner, "read_top", RankingScope(period), {"offset": 0, "limit": 0}
            )
            for period in ended_periods
        ]
        requests.append((runner, commands))
    replies_by_runner = yield from create_partitions_task(requests, True)
    for index, period in enumerate(ended_periods, len(calls)):
        if any(replies[index] == ARCHIVED_REPLY for replies in replies_by_runner):
            raise PeriodArchivedError(runners[0].board.id, period.id)
    return [list(chain.from_iterable(replies[: len(calls)])) for replies in replies_by_runner]


def _list_ranges(board: Board, view: View, bounds: Collection[bytes]) -> list[_Range]:
    """The first range is the whole view. The counterpart of includes/group_views.lua."""
    if view.grouping is None:
        series = (view.period, _RANKING_KEY), b"-"
        return [(series, b""), *[(series, b"(" + bound) for bound in bounds]]
    tag = chr(ord("1") + board.codec.grouping_names.index(view.grouping))
    name = f"m{tag}{view.group}".encode()
    series = (view.period, _MEMBERS_KEY), b"[%b\0" % name
    return [(series, b"(%b\1" % name), *[(series, b"(%b\0%b" % (name, bound)) for bound in bounds]]


def _encode_ranges(ranges: Sequence[_Range]) -> tuple[list[_SortedSet], list[bytes | int]]:
    """Few arguments are faster to send to every partition, and for Redis to parse."""
    key_indexes: dict[_SortedSet, int] = {}
    arguments: list[bytes | int] = []
    for (sorted_set, start), series in groupby(ranges, itemgetter(0)):
        packed_stops = b"".join([len(stop).to_bytes(2) + stop for _, stop in series])
        arguments += key_indexes.setdefault(sorted_set, len(key_indexes) + 2), start, packed_stops
    return list(key_indexes), arguments


def _build_count_command(
    runner: ScriptRunner, sorted_sets: list[_SortedSet], arguments: list[bytes | int]
) -> Command:
    get_period_keys = runner.keys.get_period_keys
    return (
        b"EVALSHA",
        load_script("count_ranges").sha,
        len(sorted_sets) + 1,
        _build_state_key(runner),
        *[get_period_keys(period).keys[index] for period, index in sorted_sets],
        runner.board.revision,
        *arguments,
    )


def _build_state_key(runner: ScriptRunner) -> str:
    return runner.keys.build_board_key(keys.BOARD_KEY_SUFFIXES["STATE"])
