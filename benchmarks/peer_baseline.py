"""Compares Redis time, batches, imports, memory and start-up with the baseline commit."""

import compileall
import sysconfig
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

from redis import Redis

from benchmarks import ROOT
from benchmarks.boards import FOUR_GROUPINGS, BenchmarkBoard
from benchmarks.cold_start import FIRST_RESPONSE_TEMPLATE, PLAYER_INDEX, time_in_subprocess
from benchmarks.environment import BenchmarkEnvironment, read_used_memory
from benchmarks.invocations import measure_interleaved
from benchmarks.peer import IMPORT_ROUND_COUNT, format_comparison_row, pin_to_dedicated_core
from benchmarks.peer_operations import (
    AROUND,
    BATCH,
    FRIENDS,
    MINIMAL_BATCH,
    RANK,
    RANKBOARD,
    SUBMIT,
    Comparison,
    Operation,
)
from benchmarks.peer_processes import BASELINE_COMMIT, PeerCaller, start_baseline
from benchmarks.report import format_ratio, format_table
from benchmarks.request_factories import build_player_read, build_submit
from benchmarks.scaling import FOUR_PERIOD_KINDS, create_heavy_board
from support.servers import RedisServer

LIBRARY_DIRECTORY = Path(sysconfig.get_path("platlib"))
# As in peer_baseline_worker.py.
BASELINE_DATABASE = 1
TEAM_COUNTS = {"team": 100}
TOP_TEAMS = Operation("top teams", "/top", "get_top", {"by": "team", "limit": 100})
HEAVY_SUBMIT = SUBMIT._replace(label="submit to the heavy board")
REQUESTS_PER_ROUND = ((SUBMIT, 200), (RANK, 200), (FRIENDS, 10), (BATCH, 5), (MINIMAL_BATCH, 5))

type Rows = Iterator[list[str]]


def compare_with_baseline(environment: BenchmarkEnvironment) -> Iterator[str]:
    server, options = environment.start_server(), environment.options
    heavy_count, import_count = options.player_count // 40, options.player_count // 10
    with pin_to_dedicated_core(server), start_baseline(server.url) as baseline:
        if not baseline:
            return
        rows = [
            *_iter_plain_board_rows(server, baseline, options.player_count, options.round_count),
            *_iter_heavy_board_rows(server, baseline, heavy_count, options.round_count),
            _measure_grouped_import(server, baseline, import_count),
            *_iter_start_up_rows(server, baseline, options.round_count),
        ]
    yield format_table(
        "Against the baseline",
        f"""Both versions receive the same requests in interleaved rounds, and must return the same
        rows. Above 1\N{MULTIPLICATION SIGN}, Rankboard is better than its commit {BASELINE_COMMIT},
        which has no minimal reply, and so returns ranks in both batches. Redis time is that of
        `EVALSHA` in `INFO commandstats`. The board has {options.player_count:,} players. The heavy
        board has {heavy_count:,}, with five columns, four periods and four groupings. The import
        has {import_count:,} rows in 100 teams with totals. A first response starts a new
        interpreter on the source tree, with bytecode. A default stack authenticates with IAM.""",
        ["Measure", RANKBOARD, BASELINE_COMMIT],
        rows,
    )


def _iter_plain_board_rows(
    server: RedisServer, baseline: PeerCaller, player_count: int, round_count: int
) -> Rows:
    board = BenchmarkBoard("coins", player_count)
    board.import_players()
    baseline("create_board", board.id, player_count, {})
    baseline("import_players", {})
    comparison = Comparison(server, board, {BASELINE_COMMIT: baseline})
    for operation, request_count in REQUESTS_PER_ROUND:
        yield from _iter_timing_rows(comparison, operation, round_count, request_count)
    # Minimal replies have no rows to compare, so compare the boards that they have written.
    comparison.measure_operation(AROUND, 1, 100)
    byte_count, baseline_byte_count = (
        _delete_entries(server, database) / player_count for database in (0, BASELINE_DATABASE)
    )
    ratio = baseline_byte_count / byte_count
    yield _format_quantities("bytes per entry", byte_count, baseline_byte_count, ratio)


def _delete_entries(server: RedisServer, database: int) -> int:
    """Return the decrease in `used_memory`."""
    with Redis.from_url(f"{server.url}/{database}", socket_timeout=None) as redis:
        period_keys, initial_bytes = redis.keys("rb:*:period:*"), read_used_memory(server)
        redis.delete(*period_keys)
        return initial_bytes - read_used_memory(server)


def _iter_heavy_board_rows(
    server: RedisServer, baseline: PeerCaller, player_count: int, round_count: int
) -> Rows:
    options = {"columns": 5, "groups": FOUR_GROUPINGS, "periods": FOUR_PERIOD_KINDS}
    baseline("create_board", "heavy", player_count, options)
    with ThreadPoolExecutor() as executor:
        load = executor.submit(create_heavy_board, player_count)
        for period_kind in FOUR_PERIOD_KINDS:
            baseline("import_players", {"period": period_kind})
    comparison = Comparison(server, load.result(), {BASELINE_COMMIT: baseline})
    yield from _iter_timing_rows(comparison, HEAVY_SUBMIT, round_count, request_count=50)
    comparison.measure_operation(TOP_TEAMS, 1, 1)


def _measure_grouped_import(server: RedisServer, baseline: PeerCaller, row_count: int) -> list[str]:
    durations = []
    # A new board each time, because only a first import also writes every player's membership.
    for round_index in range(IMPORT_ROUND_COUNT):
        board = BenchmarkBoard(f"teams-{round_index}", row_count, group_counts=TEAM_COUNTS)
        baseline("create_board", board.id, row_count, {"groups": TEAM_COUNTS})
        durations.append((board.import_players(), baseline("import_players", {})))
    comparison = Comparison(server, board, {BASELINE_COMMIT: baseline})
    comparison.measure_operation(TOP_TEAMS, 1, 1)
    comparison.measure_operation(AROUND, 1, 100)
    rate, baseline_rate = (row_count / median(samples) for samples in zip(*durations, strict=True))
    label = "import with one grouping: rows per second"
    return _format_quantities(label, rate, baseline_rate, rate / baseline_rate)


def _iter_start_up_rows(server: RedisServer, baseline: PeerCaller, round_count: int) -> Rows:
    board = BenchmarkBoard("start-up", 1000)
    board.import_players()
    baseline("create_board", board.id, 1000, {})
    baseline("import_players", {})
    baseline_root = Path(baseline("get_directory"))
    urls_by_root = {ROOT: server.url, baseline_root: f"{server.url}/{BASELINE_DATABASE}"}
    for root in urls_by_root:
        compileall.compile_dir(root / "layers", quiet=1)
    invocations = {
        "submit": build_submit(board, PLAYER_INDEX),
        "rank": build_player_read(board, PLAYER_INDEX, "/rank"),
    }
    server.admin.execute_command("ACL SETUSER functions on nopass ~* +@all")  # Accept any token.
    for (module_name, invocation), uses_iam in product(invocations.items(), (True, False)):
        code = FIRST_RESPONSE_TEMPLATE.format(module_name=module_name, event=invocation.event)
        samplers = {}
        for root, url in urls_by_root.items():
            python_path = [
                root / "functions" / module_name,
                root / "layers/shared",
                LIBRARY_DIRECTORY,
            ]
            variables = {
                "RANKBOARD_REDIS_URL": url.replace("//", "//functions@") if uses_iam else url,
                "RANKBOARD_REDIS_IAM_NAME": "rankboard" if uses_iam else "",
            }
            samplers[root] = partial(time_in_subprocess, code, python_path, invocation, variables)
        medians = measure_interleaved(round_count, samplers)
        label = f"first response of {module_name}, {'with' if uses_iam else 'without'} IAM"
        yield format_comparison_row(label, *medians.values())


def _iter_timing_rows(
    comparison: Comparison, operation: Operation, round_count: int, request_count: int
) -> Rows:
    timings = comparison.measure_operation(operation, round_count, request_count).values()
    durations, script_durations = zip(*timings, strict=True)
    yield format_comparison_row(f"{operation.label}: handler", *durations)
    yield format_comparison_row(f"{operation.label}: Redis", *script_durations)


def _format_quantities(label: str, value: float, baseline_value: float, ratio: float) -> list[str]:
    return [label, f"{value:,.0f}", f"{baseline_value:,.0f} ({format_ratio(ratio)})"]
