"""Measures the scripts' time in Redis, which runs them serially and so limits a board's rate."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from statistics import mean
from threading import Lock
from unittest.mock import patch

from benchmarks.boards import PREVIOUS_PERIOD_ID, BenchmarkBoard
from benchmarks.environment import BenchmarkEnvironment
from benchmarks.invocations import build_invocation, check_result, time_handler, time_nightly_reset
from benchmarks.players import format_player_id
from benchmarks.report import format_duration, format_table
from benchmarks.request_factories import (
    ADMIN_REQUESTS,
    GROUP_REQUESTS,
    HTML_REQUESTS,
    READ_REQUESTS,
    build_submit,
    build_submit_with_id,
    sample_durations,
)
from benchmarks.scaling import create_heavy_board
from rankboard.redis_store.client import RedisClient
from rankboard.redis_store.pipeline import Pipeline
from rankboard.redis_store.script_loader import SCRIPTS_BY_SHA
from support.managed_rules import execute_template_as_pipeline
from support.servers import RedisServer

SINGLE_SCRIPT_REQUESTS = (
    {"submit": build_submit, "submit with an id": build_submit_with_id}
    | READ_REQUESTS
    | GROUP_REQUESTS
)
REQUEST_COUNT = 2000
CLUSTER_BOARD_COUNT = 300


def measure_redis_time(environment: BenchmarkEnvironment) -> Iterator[str]:
    server, player_count = environment.start_server(), environment.options.player_count
    plain_board = BenchmarkBoard("plain", player_count)
    heavy_board = create_heavy_board(player_count // 40)
    plain_board.import_players()

    def measure_cells(label: str, board: BenchmarkBoard) -> list[str]:
        if label in GROUP_REQUESTS and not board.group_counts:
            return ["", ""]
        factory = SINGLE_SCRIPT_REQUESTS[label]
        invocations = [factory(board, board.players.choose_index()) for _ in range(REQUEST_COUNT)]
        initial_seconds = read_script_seconds(server)
        for invocation in invocations:
            invocation.run()
        mean_seconds = (read_script_seconds(server) - initial_seconds) / REQUEST_COUNT
        return [format_duration(mean_seconds), f"{round(1 / mean_seconds, -2):,.0f}"]

    yield format_table(
        "Redis time per request",
        f"""The mean from `INFO commandstats` over {REQUEST_COUNT:,} requests. A board is stored on
        one primary, so the reciprocal is an upper bound on its request rate; networking, TLS and
        replication add further load. The plain board has {player_count:,} players. The heavy board
        has {heavy_board.players.count:,}, with five columns, four periods and four groupings.""",
        ["Request", "Plain", "Max. per second", "Heavy", "Max. per second"],
        [
            [label, *measure_cells(label, plain_board), *measure_cells(label, heavy_board)]
            for label in SINGLE_SCRIPT_REQUESTS
        ],
    )
    server = environment.start_server()
    with record_script_durations(server) as durations:
        _run_board_lifecycle(player_count // 10)
    yield format_table(
        "Redis time per script",
        f"""Measured over the lifecycle of a board with {player_count // 10:,} players in 100 teams:
        imports, every request type, archiving (which reads 1,000 rows per `read_top` call), erasure
        and deletion.""",
        ["Script", "Calls", "Mean", "Longest"],
        [
            [f"`{name}`", f"{len(samples):,}", *map(format_duration, [mean(samples), max(samples)])]
            for name, samples in sorted(durations.items())
        ],
    )


def measure_cluster_distribution(environment: BenchmarkEnvironment) -> Iterator[str]:
    nodes = environment.start_cluster().primaries
    boards = [BenchmarkBoard(f"board-{index}", 10) for index in range(CLUSTER_BOARD_COUNT)]
    initial_seconds = {node: read_script_seconds(node) for node in nodes}
    for board in boards:
        list(sample_durations(build_submit, board))
    script_seconds = {node: read_script_seconds(node) - initial_seconds[node] for node in nodes}
    total_seconds = sum(script_seconds.values())
    board_counts = {node: len(node.admin.keys("rb:*:definitions")) for node in nodes}
    check_result(sum(board_counts.values()) == len(boards), *board_counts.values())
    yield format_table(
        "Boards across a cluster",
        f"""{len(boards)} boards on three primaries with TLS, with the same number of submissions to
        each board.""",
        ["Primary", "Boards", "Share of script time"],
        [
            [str(number), str(board_counts[node]), f"{script_seconds[node] / total_seconds:.0%}"]
            for number, node in enumerate(nodes, 1)
        ],
    )


def read_script_seconds(server: RedisServer) -> float:
    return server.admin.info("commandstats").get("cmdstat_evalsha", {"usec": 0})["usec"] / 1e6


@contextmanager
def record_script_durations(server: RedisServer) -> Iterator[dict[str, list[float]]]:
    """Redis has one time counter for all scripts, so read it before and after each pipeline."""
    durations, execute_pipelines, lock = defaultdict(list), RedisClient.execute_pipelines, Lock()

    def execute_and_record(
        client: RedisClient,
        pipelines: Sequence[Pipeline],
        on_sent: Callable[[], None] | None = None,
    ) -> None:
        commands = [command for pipeline in pipelines for command in pipeline.commands]
        scripts = [SCRIPTS_BY_SHA[command[1]] for command in commands if command[0] == b"EVALSHA"]
        with lock:
            # Otherwise the first call is an EVAL, which has another counter.
            for source in {script.source for script in scripts}:
                server.admin.script_load(source)
            initial_seconds = read_script_seconds(server)
            execute_pipelines(client, pipelines, on_sent)
            mean_seconds = (read_script_seconds(server) - initial_seconds) / len(commands)
        for script in scripts:
            durations[script.name].append(mean_seconds)

    with patch.multiple(
        RedisClient,
        execute_pipelines=execute_and_record,
        execute_template=execute_template_as_pipeline,
    ):
        yield durations


def _run_board_lifecycle(player_count: int) -> None:
    board = BenchmarkBoard("lifecycle", player_count, group_counts={"team": 100})
    board.import_players(period=PREVIOUS_PERIOD_ID)
    board.import_players()
    for factory in (SINGLE_SCRIPT_REQUESTS | HTML_REQUESTS | ADMIN_REQUESTS).values():
        list(sample_durations(factory, board))
    board.build_invocation("PUT", "", board.definition | {"title": "Renamed"}).run()
    for method in ("GET", "DELETE"):
        build_invocation(method, "/players", player=format_player_id(0)).run()
    time_nightly_reset(expected_archive_count=1)
    board.build_invocation("POST", "/reset").run()
    board.build_invocation("DELETE", "", confirm=board.id).run()
    time_handler("NightlyResetFunction", {})
