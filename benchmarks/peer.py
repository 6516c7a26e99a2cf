"""Compares Rankboard with two libraries and with its own baseline commit, on one redis-server."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import batched
from statistics import geometric_mean, median
from timeit import repeat

from redis import Redis

from benchmarks import ROOT
from benchmarks.boards import BenchmarkBoard
from benchmarks.environment import BenchmarkEnvironment, read_used_memory, set_redis_url
from benchmarks.invocations import HttpInvocation
from benchmarks.peer_operations import (
    AROUND,
    MAIN_OPERATIONS,
    OPERATIONS,
    RANKBOARD,
    SUBMIT,
    Comparison,
)
from benchmarks.peer_processes import (
    BASELINE_COMMIT,
    PeerCaller,
    start_baseline,
    start_leaderboard,
    start_redis_rank,
)
from benchmarks.players import Players, format_player_id, format_player_name
from benchmarks.report import format_duration, format_ratio, format_table
from support.servers import RedisServer, reserve_port, wait_until

IMPORT_ROUND_COUNT = 3
PROFILE_REQUEST_COUNT = 3000
ROWS_PER_CALL = 5000
COMPARISON_COLUMNS = ["Peer", "Rankboard", "Ratio"]


def compare_requests(environment: BenchmarkEnvironment) -> Iterator[str]:
    server, player_count = environment.start_server(), environment.options.player_count
    round_count = environment.options.round_count
    board = BenchmarkBoard("coins", player_count)
    with (
        pin_to_dedicated_core(server),
        start_leaderboard(server.url) as leaderboard,
        start_redis_rank(server.url) as redis_rank,
        start_baseline(server.url) as baseline,
    ):
        peers = {"`leaderboard`": leaderboard, "`redis-rank`": redis_rank}
        # A load alternates between its process and Redis, so concurrent loads finish sooner.
        with ThreadPoolExecutor() as executor:
            loads = [executor.submit(board.import_players)]
            if baseline:
                peers[BASELINE_COMMIT] = baseline
                baseline("create_board", board.id, player_count, {})
                loads.append(executor.submit(baseline, "import_players", {}))
            leaderboard("load_scores", player_count)
            leaderboard("load_names", player_count)
            _load_redis_rank(redis_rank, player_count)
            for load in loads:
                load.result()
        comparison = Comparison(server, board, peers)
        yield format_table(
            "Requests against the peers",
            f"""The board has {player_count:,} named players. Every implementation receives the same
            random players and scores, and must return the same ranks, names, scores and total. A
            ratio is that time divided by Rankboard's. Rankboard's time covers the whole Lambda
            handler, as does that of its commit {BASELINE_COMMIT}. The libraries are called
            directly, and they return JSON. PyPI's `leaderboard` 3.7.3 runs on redis 2.10.6
            with hiredis; tuned, it submits with the fewest possible calls. npm's `redis-rank` 2.2.3
            runs on ioredis, with names in a hash and independent calls sent concurrently; tuned, it
            submits in one hand-written pipeline. Neither library's submit is atomic. Rankboard
            reads every page from Redis, but decodes a first page only if its rows have changed,
            which in top 10 and top 100 they have not. Redis runs on a dedicated core, and a PING
            takes {format_duration(_measure_ping(server.url))}.""",
            ["Operation", RANKBOARD, *peers],
            _iter_request_rows(comparison, round_count, request_count=200),
        )
        proxy_url = _start_latency_proxy(environment, server.port)
        _connect_all(comparison, proxy_url)
        yield format_table(
            "With network latency",
            f"""The same requests, through a proxy that adds 1 ms to each round trip. A PING takes
            {format_duration(_measure_ping(proxy_url))}.""",
            ["Operation", RANKBOARD, *peers],
            _iter_request_rows(comparison, round_count, request_count=5),
        )
        # This must run last, because the peers do not receive its scores.
        set_redis_url(server.url)
        yield _profile_submit(server, board)


def compare_imports(environment: BenchmarkEnvironment) -> Iterator[str]:
    server, player_count = environment.start_server(), environment.options.player_count
    board = BenchmarkBoard("coins", player_count)
    with pin_to_dedicated_core(server), start_leaderboard(server.url) as call_peer:
        peer_rates, rankboard_rates = [], []
        for _ in range(IMPORT_ROUND_COUNT):
            peer_rates.append(player_count / call_peer("load_scores", player_count))
            rankboard_rates.append(player_count / board.import_players())
        call_peer("load_names", player_count)
        # Verify that both boards contain the same entries.
        Comparison(server, board, {"peer": call_peer}).measure_operation(AROUND, 1, 100)

    def measure_freed_bytes_per_entry(key_pattern: str) -> float:
        initial_bytes = read_used_memory(server)
        server.admin.delete(*server.admin.keys(key_pattern))
        return (initial_bytes - read_used_memory(server)) / player_count

    def format_row(label: str, peer_value: float, rankboard_value: float) -> list[str]:
        ratio = format_ratio(rankboard_value / peer_value)
        return [label, f"{peer_value:,.0f}", f"{rankboard_value:,.0f}", ratio]

    yield format_table(
        "Import and memory against the peer",
        f"""{player_count:,} rows, and the median of {IMPORT_ROUND_COUNT} interleaved rounds. In
        this table, Ratio is Rankboard's value divided by the peer's. Rankboard's rebuild function
        reads a CSV with names from S3, validates it and swaps it in. The peer's `rank_members`
        receives ids and scores, without names, from memory in batches of 1,000. Memory is the
        decrease in `used_memory` when the board is deleted, with 12-byte ids and names on both
        sides.""",
        ["Measure", *COMPARISON_COLUMNS],
        [
            format_row("rows per second", median(peer_rates), median(rankboard_rates)),
            format_row("bytes per entry", *map(measure_freed_bytes_per_entry, ["peer*", "rb:*"])),
        ],
    )


def _profile_submit(server: RedisServer, board: BenchmarkBoard) -> str:
    operation, request_count = SUBMIT, PROFILE_REQUEST_COUNT
    invocations = [
        operation.build_invocation(board, operation.build_request(board))
        for _ in range(request_count)
    ]
    server.admin.config_resetstat()
    handler_seconds = sum(map(HttpInvocation.measure_seconds, invocations)) / request_count
    command_seconds = {
        name.removeprefix("cmdstat_").upper(): stats["usec"] / request_count / 1e6
        for name, stats in server.admin.info("commandstats").items()
        if stats["calls"] >= request_count
    }
    script_seconds = command_seconds.pop("EVALSHA")
    component_seconds = {
        "Python and the round trip": handler_seconds - script_seconds,
        "Lua, outside its commands": script_seconds - sum(command_seconds.values()),
        "`ZRANK`, before and after": command_seconds.pop("ZRANK"),
        "`ZREM` and `ZADD`": command_seconds.pop("ZREM") + command_seconds.pop("ZADD"),
        "other commands": sum(command_seconds.values()),
    }
    return format_table(
        "Submit time by component",
        f"""Means over {request_count:,} submissions of a new best score. Redis times are from
        `INFO commandstats`.""",
        ["Component", "Time"],
        ([label, format_duration(seconds)] for label, seconds in component_seconds.items()),
    )


def _iter_request_rows(
    comparison: Comparison, round_count: int, request_count: int
) -> Iterator[list[str]]:
    main_rows = []
    for operation in OPERATIONS:
        timings = comparison.measure_operation(operation, round_count, request_count)
        durations = [timing.seconds for timing in timings.values()]
        yield format_comparison_row(operation.label, *durations)
        if operation in MAIN_OPERATIONS:
            main_rows.append(durations)
    means = map(geometric_mean, zip(*main_rows, strict=True))
    yield format_comparison_row("geometric mean of a new best and the four reads", *means)


def format_comparison_row(label: str, rankboard_seconds: float, *peer_seconds: float) -> list[str]:
    cells = [
        f"{format_duration(seconds)} ({format_ratio(seconds / rankboard_seconds)})"
        for seconds in peer_seconds
    ]
    return [label, format_duration(rankboard_seconds), *cells]


def _load_redis_rank(redis_rank: PeerCaller, player_count: int) -> None:
    rows = (
        (format_player_id(index), format_player_name(index), score)
        for index, score in Players(player_count)
    )
    for row_batch in batched(rows, ROWS_PER_CALL, strict=False):
        redis_rank("load_rows", row_batch)


def _connect_all(comparison: Comparison, redis_url: str) -> None:
    set_redis_url(redis_url)
    for call_peer in comparison.peers.values():
        call_peer("connect", redis_url)


@contextmanager
def pin_to_dedicated_core(server: RedisServer) -> Iterator[None]:
    """Pin `server` to one core and this process to the others, so they never share one."""
    cores = os.sched_getaffinity(0) if sys.platform == "linux" else set()
    if len(cores) < 2:
        yield
        return
    os.sched_setaffinity(server.process.pid, {max(cores)})
    os.sched_setaffinity(0, cores - {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _start_latency_proxy(environment: BenchmarkEnvironment, redis_port: int) -> str:
    proxy_port = reserve_port()
    command = [sys.executable, "-m", "benchmarks.latency_proxy", str(proxy_port), str(redis_port)]
    environment.process_group.start(command, cwd=ROOT)
    proxy_url = f"redis://127.0.0.1:{proxy_port}"
    wait_until(lambda: _measure_ping(proxy_url))
    return proxy_url


def _measure_ping(redis_url: str) -> float:
    with Redis.from_url(redis_url, single_connection_client=True) as redis:
        return median(repeat(redis.ping, number=1, repeat=200))
