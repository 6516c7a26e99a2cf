"""The round trips in the table of docs/partitions.md. Those to different nodes are parallel."""

import random

import pytest

from rankboard.redis_store.script_runner import ScriptRunner
from support.twin_boards import TwinBoards, find_players

pytestmark = pytest.mark.parametrize("redis_deployment", ["standalone"], indirect=True)

MINIMAL = {"prefer": "return=minimal"}


def count_round_trips(board, method, path, body=None, **options):
    board.service.round_trips.clear()
    board.call(method, path, body, **options)
    return len(board.service.round_trips)


def count_distribution_round_trips(twins, **query):
    """Also compare the reply with that of the unpartitioned board, which takes one round trip."""
    twins.service.round_trips.clear()
    twins.get("/distribution", **query)
    return len(twins.service.round_trips) - 1


def create_twins(service, scores, partition_count=4, **definition):
    twins = TwinBoards(service, partition_count, operator="latest", **definition)
    for board in twins.boards:
        board.run_import(
            "player,score\n" + "".join(f"p{index},{score}\n" for index, score in enumerate(scores))
        )
        board.get_top()
    return twins


def test_requests_take_the_documented_round_trips(service):
    board = service.create_board(partitions=8, name_search=True)
    board.run_import("player,score\n" + "".join(f"p{index},{index}\n" for index in range(10_000)))
    page = board.get_top(offset=20)
    batch = {"scores": [{"player": f"p{number}", "score": 1} for number in range(50)]}
    for expected_count, method, path, body, options in [
        (1, "POST", "/scores", {"player": "ana", "score": 1, "name": "Ana"}, {"headers": MINIMAL}),
        (1, "POST", "/scores/batch", batch, {"headers": MINIMAL}),
        (1, "GET", "/top", None, {"limit": 100}),
        (1, "GET", "/top", None, {"cursor": page["next_cursor"]}),
        (1, "GET", "/top", None, {"cursor": page["previous_cursor"]}),
        (1, "GET", "/top", None, {"min_score": 50, "max_score": 5000, "reverse": "true"}),
        (1, "GET", "/top", None, {"offset": 200}),
        (1, "GET", "/rank", None, {"score": 5}),
        (2, "POST", "/scores", {"player": "ana", "score": 2, "id": "match-1"}, {}),
        (2, "POST", "/scores/batch", batch, {}),
        (2, "GET", "/rank", None, {"player": "p5"}),
        (2, "GET", "/around", None, {"player": "p5"}),
        (2, "POST", "/rank", {"players": [f"p{number}" for number in range(100)]}, {}),
        (2, "GET", "/players", None, {"name": "an"}),
        (2, "GET", "/top", None, {"offset": 700}),
        (2, "GET", "/top", None, {"offset": 9000}),
    ]:
        assert count_round_trips(board, method, path, body, **options) == expected_count, options


@pytest.mark.parametrize(
    ("method", "path", "script_name"),
    [
        ("GET", "/history", "read_history"),
        ("PUT", "/bans", "moderate_player"),
        ("DELETE", "/scores", "moderate_player"),
    ],
)
def test_moderation_runs_one_script_on_the_partition_of_the_player(
    service, monkeypatch, method, path, script_name
):
    """As on any board, a change also takes round trips for its audit event and its watermark."""
    board, [player] = service.create_board(partitions=4, history=5), find_players(2, 4, 1)
    board.submit(player, 1)
    calls, build_command = [], ScriptRunner.build_command

    def record_call(runner, name, *arguments):
        calls.append((name, runner.partition))
        return build_command(runner, name, *arguments)

    monkeypatch.setattr(ScriptRunner, "build_command", record_call)
    round_trip_count = count_round_trips(board, method, path, player=player)
    assert [partition for name, partition in calls if name == script_name] == [2]
    assert method != "GET" or round_trip_count == 1


@pytest.mark.parametrize(("row_count", "score_count"), [(1, 1), (800, 10**9), (4000, 100)])
def test_distribution_of_few_rows_or_scores_takes_one_round_trip(service, row_count, score_count):
    rng = random.Random(row_count)
    twins = create_twins(service, [rng.randrange(score_count) ** 2 for _ in range(row_count)])
    assert count_distribution_round_trips(twins) == 1


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_distribution_takes_one_round_trip_until_an_extreme_changes(service, order):
    rng = random.Random(order)
    scores = [0, 10**6, *(rng.randrange(10**6) for _ in range(4000))]
    twins = create_twins(service, scores, columns=[{"order": order}])
    assert count_distribution_round_trips(twins) == 2
    for bucket_count in (20, 1, 200):
        twins.submit_all([{"player": f"p{rng.randrange(2, 4000)}", "score": 7} for _ in range(30)])
        assert count_distribution_round_trips(twins, buckets=bucket_count) == 1
    twins.submit_all([{"player": "p1", "score": 1_500_000}])
    assert [count_distribution_round_trips(twins) for _ in range(2)] == [2, 1]
