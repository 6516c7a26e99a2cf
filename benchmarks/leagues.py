"""Measures submissions to a board with divisions, and its rollover."""

from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

from benchmarks.backups import measure_with_slow_log
from benchmarks.boards import PREVIOUS_PERIOD_ID, BenchmarkBoard
from benchmarks.environment import BenchmarkEnvironment
from benchmarks.invocations import check_result
from benchmarks.memory import invoke_in_subprocess
from benchmarks.players import format_player_id
from benchmarks.report import format_duration, format_table
from rankboard.redis_store.client import RedisClient
from rankboard_tools.demo import DIVISIONS
from support.managed_rules import execute_template_as_pipeline
from support.servers import RedisServer

SUBMISSION_COUNT = 100


def measure_leagues(environment: BenchmarkEnvironment) -> Iterator[str]:
    player_count, server = environment.options.player_count, environment.start_server()
    groups = {"league": {"size": 30, "divisions": DIVISIONS}}
    board = BenchmarkBoard("league", player_count, groups=groups, review_minutes=1440)
    # In this order, today's entries lack yesterday's promotions, so the seal moves a third of them.
    board.import_players()
    board.import_players(period=PREVIOUS_PERIOD_ID)
    for index in range(SUBMISSION_COUNT):
        player = format_player_id(index)
        board.build_invocation("DELETE", "/scores", player=player, period="daily").run()
    # Loads the script.
    board.build_invocation("POST", "/scores", board.build_submission(SUBMISSION_COUNT)).run()
    yield format_table(
        "Submissions to a league board",
        f"Leagues of 30. The previous period has {player_count:,} players, and is not sealed.",
        ["Score", "Round trips", "Redis time"],
        [[title, *_submit_scores(board, server)] for title in ("first of the period", "later")],
    )

    board.build_invocation("PATCH", "", {"review_minutes": 0}).run()
    row = measure_with_slow_log(server, partial(invoke_in_subprocess, "NightlyResetFunction", {}))
    # Each full league has promoted 10 players, and so 3 of them have filled an iron league.
    last_league = f"league:iron-{player_count // 30 // 3}"
    board.build_invocation("GET", "/top", group=last_league).expect_substrings('"iron"').run()
    yield format_table(
        "League rollover",
        f"""A nightly-reset run that seals a period of {player_count:,} players, records their
        outcomes, moves a third of the next period's {player_count:,} players to another division,
        and writes the archive and a checkpoint.""",
        ["Run", "Time", "Peak memory", "Longest Redis call"],
        [["rollover", *row]],
    )


def _submit_scores(board: BenchmarkBoard, server: RedisServer) -> list[str]:
    server.admin.config_resetstat()
    with (
        patch.object(RedisClient, "execute_template", execute_template_as_pipeline),
        patch.object(
            RedisClient,
            "execute_pipelines",
            autospec=True,
            side_effect=RedisClient.execute_pipelines,
        ) as execute_pipelines,
    ):
        for index in range(SUBMISSION_COUNT):
            invocation = board.build_invocation("POST", "/scores", board.build_submission(index))
            invocation.expect_substrings('"group_ranks"').run()
    round_trip_count = execute_pipelines.call_count / SUBMISSION_COUNT
    check_result(round_trip_count == 1, round_trip_count)
    script_stats = server.admin.info("commandstats")["cmdstat_evalsha"]
    return [f"{round_trip_count:g}", format_duration(script_stats["usec_per_call"] / 1e6)]
