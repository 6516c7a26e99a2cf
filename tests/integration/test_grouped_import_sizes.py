"""Imports with groups at the real size of a step, at which one command writes many rows."""

import random
from collections import Counter

import pytest

from rankboard.redis_store import import_repository
from rankboard.services import import_staging

GROUP_COUNTS = {"team": 7, "country": 60}
GROUPINGS = {name: {"total": "sum"} for name in GROUP_COUNTS}


def generate_rows(rng, players):
    """An empty cell, instead of g0, leaves the player without a group."""

    def choose_group(group_count):
        return f"g{rng.randrange(group_count)}".replace("g0", "")

    return [
        (player, rng.randrange(-(2**50), 2**50), *map(choose_group, GROUP_COUNTS.values()))
        for player in players
    ]


def format_csv(rows):
    return "player,score,team,country\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def assert_group_rankings(board, rows, **query):
    for column, grouping in enumerate(GROUP_COUNTS, 2):
        totals = Counter()
        for row in rows:
            totals[row[column]] += row[1]
        totals.pop("", None)
        assert [row[1:] for row in board.get_rows(by=grouping, **query)] == totals.most_common()
    members = Counter({player: score for player, score, _, country in rows if country == "g1"})
    member_rows = board.get_rows(group="country:g1", **query)
    assert [row[1:] for row in member_rows] == members.most_common()


@pytest.mark.parametrize("mode", ["replace", "merge"])
def test_import_regroups_every_running_period(service, mode):
    rng, players = random.Random(17), [f"p{index}" for index in range(700)]
    board = service.create_board(groups=GROUPINGS, periods=["all-time", "daily"], operator="latest")
    daily_rows = generate_rows(rng, players)
    board.run_import(format_csv(daily_rows), mode=mode, period="daily")
    assert_group_rankings(board, daily_rows, period="daily")

    service.clock.advance(minutes=1)
    rows = generate_rows(rng, players + rng.sample(players, 50))
    assert board.run_import(format_csv(rows), mode=mode, period="all-time")["state"] == "done"

    last_rows = {row[0]: row for row in rows}
    assert_group_rankings(board, list(last_rows.values()), period="all-time")
    regrouped_rows = [row[:2] + last_rows[row[0]][2:] for row in daily_rows]
    assert_group_rankings(board, regrouped_rows, period="daily")


@pytest.mark.parametrize("redis_deployment", ["standalone"], indirect=True)
def test_replace_continues_with_the_regroup_queue_of_format_1(service, monkeypatch):
    admin, stage_chunks = service.redis_deployment.admin, import_repository.stage_chunks

    def stage_with_single_players(*arguments):
        job = stage_chunks(*arguments)
        [key] = admin.keys("*:moved")
        if job.chunk_count == 1:
            admin.sadd(key, *admin.spop(key).split(b"\0"))
        return job

    monkeypatch.setattr(import_staging, "CHUNKS_PER_PIPELINE", 1)
    monkeypatch.setattr(import_repository, "stage_chunks", stage_with_single_players)
    board = service.create_board(groups={"team": {"total": "sum"}})
    players = [f"p{index}" for index in range(300)]
    content = "player,score,team" + "".join(f"\n{player},1,red" for player in players)
    assert board.run_import(content, mode="replace")["state"] == "done"

    service.clock.advance(days=1)
    board.submit_all(dict.fromkeys(players, 2))
    assert board.get_rows(by="team") == [(1, "red", 600)]


def test_replace_writes_more_totals_than_one_command_allows(service):
    """The size of the import's chunks predates the groupings."""
    board, players = service.create_board(), [f"p{index}" for index in range(600)]
    board.submit("p0", 1)
    replace = board.create_import(mode="replace")
    groupings = {name: {"total": "sum"} for name in ("a", "b", "c", "d")}
    service.create_board(groups=groupings)
    for offset in (0, 300):
        scores = [
            {"player": player, "score": 1, "groups": dict.fromkeys(groupings, player)}
            for player in players[offset : offset + 300]
        ]
        board.call("POST", "/scores/batch", {"scores": scores})

    status = replace.run("player,score" + "".join(f"\n{player},5" for player in players))

    assert status["state"] == "done"
    for grouping in groupings:
        assert sorted(row[1:] for row in board.get_rows(by=grouping)) == sorted(
            (player, 5) for player in players
        )
