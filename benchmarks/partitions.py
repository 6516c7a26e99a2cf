"""A partitioned board against an unpartitioned one, on the same cluster of eight primaries."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import batched
from math import ceil
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.boards import BenchmarkBoard
from benchmarks.environment import BenchmarkEnvironment, get_app_context
from benchmarks.invocations import HttpInvocation, check_result
from benchmarks.players import format_player_id, format_player_name
from benchmarks.report import format_duration, format_ratio, format_table
from benchmarks.request_factories import (
    HTML_REQUESTS,
    READ_REQUESTS,
    WRITE_REQUESTS,
    RequestFactory,
    measure_medians,
)
from rankboard.domain.board_definition import MAX_PARTITIONS
from rankboard.redis_store.client import RedisClient, build_connection_options
from rankboard.redis_store.pipeline import Pipeline
from rankboard_tools.server.greenlets import WorkerPool
from rankboard_tools.server.redis_multiplexer import MultiplexedRedisClient
from support.servers import RedisCluster

PRIMARY_COUNT = 8
PARTITION_COUNTS = (1, PRIMARY_COUNT, 64)
SUBMISSIONS_PER_ROUND = 2000
PROJECTED_RATE = 1_000_000
CONCURRENT_REQUEST_COUNT = 250

type RequestSender = Callable[[Sequence[HttpInvocation]], None]

_execute_pipelines = RedisClient.execute_pipelines


class Workload(NamedTuple):
    is_minimal: bool
    batch_size: int = 1
    is_concurrent: bool = False


WORKLOADS = {
    "minimal reply, one at a time": Workload(True),
    "minimal reply, concurrent": Workload(True, is_concurrent=True),
    "minimal reply, batch of 500": Workload(True, 500),
    "with ranks, one at a time": Workload(False),
    "with ranks, concurrent": Workload(False, is_concurrent=True),
    "with ranks, batch of 500": Workload(False, 500),
}


def measure_partitioned_requests(environment: BenchmarkEnvironment) -> Iterator[str]:
    cluster, options = environment.start_cluster(PRIMARY_COUNT), environment.options
    boards = [
        BenchmarkBoard(f"partitions-{count}", options.player_count, partitions=count)
        for count in PARTITION_COUNTS
    ]
    for board in boards:
        _load_players(board)
    _check_pages(boards)
    yield from _compare_redis_time(cluster, boards[:2], options.round_count)
    _check_pages(boards[:2])

    factories: dict[str, RequestFactory] = WRITE_REQUESTS | READ_REQUESTS
    factories |= {
        label: HTML_REQUESTS[label]
        for label in ("HTML table, cached", "public page, unchanged poll")
    }
    yield format_table(
        "Requests on a partitioned board",
        f"""Whole handlers, on {options.player_count:,} players. The {PRIMARY_COUNT} primaries use
        TLS and share this machine's cores with the handler, so their work adds up here, whereas
        separate machines would overlap it.""",
        ["Request", *(f"`partitions` = {count}" for count in PARTITION_COUNTS)],
        (
            [label, *map(format_duration, measure_medians(factory, boards, options.round_count))]
            for label, factory in factories.items()
        ),
    )


def _compare_redis_time(
    cluster: RedisCluster, boards: list[BenchmarkBoard], round_count: int
) -> Iterator[str]:
    rows, projection_rows = [], []
    for label, workload in WORKLOADS.items():
        with _open_sender(workload) as send_requests:
            measure_round = partial(_measure_primaries, cluster, workload, send_requests)
            # The first round warms up.
            rounds = [list(map(measure_round, boards)) for _ in range(round_count + 1)][1:]
        cells = []
        for measure in range(2):
            single, partitioned = (
                max(
                    median(results[index][primary][measure] for results in rounds)
                    for primary in range(PRIMARY_COUNT)
                )
                for index in range(2)
            )
            cells += [
                *map(_format_micros, (single, partitioned)),
                format_ratio(single / partitioned),
            ]
        rows.append([label, *cells])
        # A submission's own work is shared among the primaries, but each of them counts its rank.
        primary_count = ceil(PROJECTED_RATE * partitioned * PRIMARY_COUNT)
        projection = "not reachable"
        if workload.is_minimal:
            is_reachable = primary_count <= MAX_PARTITIONS
            projection = str(primary_count) if is_reachable else f"over {MAX_PARTITIONS}"
        projection_rows.append([label, f"{round(1 / partitioned, -3):,.0f}", projection])
    yield format_table(
        "The busiest primary's time per submission",
        f"""Each submission is a new best score on a board of {boards[0].players.count:,} players.
        Command time is from `INFO commandstats`. CPU time is that of the whole Redis process,
        with networking and TLS. One request at a time leaves the primaries idle, and each
        command then runs on cold caches. That workload and the batches go to one primary at a
        time, so that no command waits for a core. The concurrent workloads have
        {CONCURRENT_REQUEST_COUNT} requests in flight on the shared connections of `rankboard
        serve`.""",
        [
            "Workload",
            *("Commands, 1 partition", f"{PRIMARY_COUNT} partitions", "Ratio"),
            *("CPU, 1 partition", f"{PRIMARY_COUNT} partitions", "Ratio"),
        ],
        rows,
    )
    yield format_table(
        "Projected submissions per second (a calculation, not a measurement)",
        """Both columns follow from the CPU time above. They assume that each primary has a core to
        itself, that there are as many partitions as primaries (at most 64), and that a primary's
        share of a batch keeps its size. Replication is not included. With ranks, every partition
        counts for every submission, so more primaries add little.""",
        ["Workload", f"On {PRIMARY_COUNT} primaries", f"Primaries for {PROJECTED_RATE:,}"],
        projection_rows,
    )


@contextmanager
def _open_sender(workload: Workload) -> Iterator[RequestSender]:
    def send_in_turn(invocations: Sequence[HttpInvocation]) -> None:
        for invocation in invocations:
            invocation.run()

    async def send_concurrently(invocations: Sequence[HttpInvocation]) -> None:
        for batch in batched(invocations, CONCURRENT_REQUEST_COUNT, strict=False):
            await asyncio.gather(*(pool.run(invocation.run) for invocation in batch))

    if not workload.is_concurrent:
        with patch.object(RedisClient, "execute_pipelines", _execute_in_turn):
            yield send_in_turn
        return
    context, pool = get_app_context(), WorkerPool()
    client = MultiplexedRedisClient(build_connection_options(context.settings), lambda: None)
    with (
        asyncio.Runner() as runner,
        patch.multiple(context, redis=client, board_cache={}),
        closing(client),
    ):
        yield lambda invocations: runner.run(send_concurrently(invocations))


def _execute_in_turn(
    client: RedisClient, pipelines: Sequence[Pipeline], on_sent: Callable[[], None] | None = None
) -> None:
    """Command time is elapsed time, so it would include a primary's wait for a shared core."""
    for pipeline in pipelines:
        _execute_pipelines(client, [pipeline], on_sent)


def _measure_primaries(
    cluster: RedisCluster, workload: Workload, send_requests: RequestSender, board: BenchmarkBoard
) -> list[list[float]]:
    """Return each primary's command time and CPU time, in seconds per submission."""
    is_minimal, batch_size, _ = workload
    command_names = ["evalsha"]
    if batch_size == 1 and not is_minimal and board.definition["partitions"] > 1:
        # These run outside scripts here. Their few calls inside scripts are then counted twice.
        command_names += ["zlexcount", "zcard", "hget"]
    submission_count = SUBMISSIONS_PER_ROUND * (1 if batch_size == 1 else 5)
    indexes = [board.players.choose_index() for _ in range(submission_count)]
    invocations = [
        _build_submissions(board, list(map(board.build_submission, batch)), is_minimal)
        for batch in batched(indexes, batch_size, strict=True)
    ]
    initial_times = _read_times(cluster, command_names)
    send_requests(invocations)
    return [
        [(end[measure] - start[measure]) / submission_count for measure in range(2)]
        for start, end in zip(initial_times, _read_times(cluster, command_names), strict=True)
    ]


def _read_times(cluster: RedisCluster, command_names: list[str]) -> list[tuple[float, float]]:
    reports = [node.admin.info("commandstats", "cpu") for node in cluster.primaries]
    return [
        (
            sum(report.get(f"cmdstat_{name}", {"usec": 0})["usec"] for name in command_names) / 1e6,
            report["used_cpu_user"] + report["used_cpu_sys"],
        )
        for report in reports
    ]


def _build_submissions(
    board: BenchmarkBoard, submissions: list[dict[str, object]], is_minimal: bool
) -> HttpInvocation:
    if len(submissions) == 1:
        invocation = board.build_invocation("POST", "/scores", submissions[0])
    else:
        invocation = board.build_invocation("POST", "/scores/batch", {"scores": submissions})
    if is_minimal:
        invocation.event["headers"] |= {"prefer": "return=minimal"}
    expected = f'"player":"{submissions[-1]["player"]}"'
    return invocation.expect_substrings(expected, *() if is_minimal else ['"rank":'])


def _load_players(board: BenchmarkBoard) -> None:
    for batch in batched(board.players, 500, strict=False):
        submissions: list[dict[str, object]] = [
            {"player": format_player_id(index), "name": format_player_name(index), "score": score}
            for index, score in batch
        ]
        _build_submissions(board, submissions, True).run()


def _check_pages(boards: list[BenchmarkBoard]) -> None:
    """Compare pages at several offsets with a sort of the generated scores, which are distinct."""
    for board in boards:
        expected = sorted(board.players, key=lambda player: -player[1])
        for offset in range(0, len(expected), len(expected) // 7):
            page = board.build_invocation("GET", "/top", offset=offset).fetch_json()
            rows = [(entry["rank"], entry["player"], entry["score"]) for entry in page["entries"]]
            expected_rows = [
                (rank, format_player_id(index), score)
                for rank, (index, score) in enumerate(expected[offset : offset + 10], offset + 1)
            ]
            check_result(rows == expected_rows, board.id, offset, rows)


def _format_micros(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} µs"
