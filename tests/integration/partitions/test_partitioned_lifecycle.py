"""Sealing, archives, resets, corrections, erasure and live changes, on a partitioned board."""

import random
from dataclasses import replace

import pytest

from rankboard.redis_store import merged_ranking, period_repository
from rankboard.services.board_access import load_board
from support.corrections import DAY, correct_period, download_rows
from support.twin_boards import TwinBoards, find_players, normalize
from support.webhooks import Receiver, create_webhook, deliver_events

TIERS = {"by": "percent", "levels": [{"id": "gold", "cutoff": 30}, {"id": "rest"}]}


def build_tied_items(count):
    """Many entries have the same score and time, and so are ordered by id."""
    rng = random.Random(count)
    return [
        {
            "player": f"p{number}",
            "score": rng.randrange(4),
            "achieved_at": f"{DAY}T0{rng.randrange(2)}:00:00Z",
            "groups": {"team": rng.choice("abc")},
        }
        for number in range(count)
    ]


def seal_day(service):
    service.clock.advance(days=1)
    service.run_nightly_reset()


def assert_same_period(twins):
    expected, actual = (download_rows(board, board.get_periods()[DAY]) for board in twins.boards)
    assert normalize(actual) == normalize(expected) != []
    twins.get("/top", period=DAY, limit=1000)


@pytest.mark.parametrize(("ties", "partition_count"), [("first", 3), ("shared", 16)])
def test_archive_merges_partitions_with_exact_ranks(service, monkeypatch, ties, partition_count):
    monkeypatch.setattr(merged_ranking, "MAX_PAGE_ROWS", 4)
    twins = TwinBoards(service, partition_count, ties=ties, groups={"team": {}}, tiers=TIERS)
    twins.submit_all(build_tied_items(200))
    twins.call("PUT", "/bans", player="p7")
    seal_day(service)
    assert_same_period(twins)
    assert twins.multiple.get_periods()[DAY]["total"] == 199
    assert service.list_announced_periods() == [DAY, DAY]


def test_retained_period_with_empty_partitions_is_readable_until_it_is_freed(service):
    board = service.create_board(partitions=8, keep=1)
    board.submit("ana", 1)
    seal_day(service)
    assert board.get_rows(period=DAY) == [(1, "ana", 1)]
    seal_day(service)
    board.call("GET", "/top", period=DAY, expect=410)
    assert [key for key in service.list_redis_keys() if ":period:" in key] == []


def test_period_without_ranked_entries_is_freed_and_can_be_backfilled(service):
    board = service.create_board(partitions=3)
    board.submit("cheat", 1)
    board.call("PUT", "/bans", player="cheat")
    seal_day(service)
    assert board.get_periods() == {}
    assert board.run_import("player,score\nana,1\nbo,2\n", period=DAY)["state"] == "done"
    service.run_nightly_reset()
    assert (board.get_periods()[DAY]["total"], service.list_announced_periods()) == (2, [])


def test_import_into_empty_partition_of_played_period_is_no_backfill(service):
    board = service.create_board(partitions=3, review_minutes=120)
    [played], [imported] = find_players(0, 3, 1), find_players(1, 3, 1)
    board.submit(played, 1)
    service.clock.set("2027-01-06T01:00:00Z")
    board.run_import(f"player,score\n{imported},2\n", period=DAY)
    assert board.get_periods()[DAY]["state"] == "closed"
    status = board.call("POST", f"/periods/{DAY}/finalize")
    assert (status["state"], status["total"]) == ("archived", 2)
    assert service.list_announced_periods() == [DAY]


def test_reset_archives_every_partition_once(service, peer):
    board = service.create_board(partitions=5)
    scores = {f"p{number}": number for number in range(20)}
    board.submit_all(scores)
    assert peer.call("GET", "/boards/coins/top")["total"] == 20
    result = board.call("POST", "/reset", headers={"idempotency-key": "once"})
    board.submit("ana", 1)
    repeated = board.call("POST", "/reset", headers={"idempotency-key": "once"})
    assert repeated == result | {"duplicate": True}
    assert result["total"] == len(board.read_archive(result["archive"])) == 20
    assert peer.call("GET", "/boards/coins/top")["total"] == 1


def test_corrections_and_erasures_keep_the_order_of_tied_rows(service):
    twins = TwinBoards(service, 4, groups={"team": {}})
    twins.submit_all(build_tied_items(40))
    seal_day(service)
    for index, number in enumerate(random.Random(0).sample(range(40), 24)):
        if index % 4:
            service.call("DELETE", "/players", player=f"p{number}")
        else:
            for board in twins.boards:
                assert correct_period(board, f"p{number}")["state"] == "applied"
        twins.get("/top", period=DAY, limit=1000)
    service.run_nightly_reset()
    assert_same_period(twins)


@pytest.mark.parametrize("partition", [0, 2])
def test_erasure_leaves_the_player_in_no_partition_or_cached_page(service, partition):
    board = service.create_board(partitions=3, public=True, history=2, name_search=True)
    board.submit(player := find_players(partition, 3, 50)[-1], 1, name="Zebedee")
    assert "Zebedee" in service.request("GET", "/public/coins").text
    job = board.create_import()
    service.call("DELETE", "/players", player=player)
    assert "Zebedee" not in repr(service.dump_redis())
    assert job.run(f"player,score\n{player},5\n")["skipped_by_reason"] == {"erased": 1}


def test_live_changes_reach_every_partition(service):
    twins = TwinBoards(service, 3, periods=["daily", "all-time"], groups={"team": {}})
    twins.submit_all([item | {"name": f"N{item['player']}"} for item in build_tied_items(30)])
    seal_day(service)
    changes = {"ties": "shared", "name_search": True, "groups": {"team": None, "clan": {}}}
    for board in twins.boards:
        board.call("PATCH", "", changes)
    service.run_nightly_reset()
    assert twins.get("/status")["state"] == "ready"
    assert len(twins.get("/players", name="np1", limit=20, period="all-time")["entries"]) == 11
    twins.get("/top", period="all-time", limit=100)
    twins.get("/top", period=DAY, limit=100)
    for board in twins.boards:
        board.call("PATCH", "", {"periods": ["daily"]})
    assert [period["total"] for period in twins.multiple.get_periods().values()] == [30, 30]


def test_maintenance_visits_board_whose_only_change_is_in_another_partition(service):
    board = service.create_board(partitions=3, periods=["all-time"])
    service.run_nightly_reset()
    board.submit(find_players(2, 3, 1)[0], 1)
    service.clock.advance(hours=1)
    service.run_nightly_reset()
    assert len(service.read_objects("checkpoints/")) == 1
    state = period_repository.get_board_state(
        service.context.get_first_runner(load_board(service.context, "coins"))
    )
    assert not state.is_dirty


def test_events_are_recorded_once_with_the_totals_of_all_partitions(service):
    service.context.settings = replace(service.settings, allows_private_webhooks=True)
    with Receiver() as receiver:
        create_webhook(service, receiver.start().url)
        board = service.create_board(partitions=4)
        board.run_import("player,score\n" + "".join(f"p{index},{index}\n" for index in range(20)))
        seal_day(service)
        correct_period(board, "p3")
        assert deliver_events(service.context) == 3
    assert [data["rows"] for data in receiver.list_data("import.finished")] == [20]
    assert [data["total"] for data in receiver.list_data("period.closed")] == [20]
    assert [data["total"] for data in receiver.list_data("period.corrected")] == [19]


def test_history_expires_in_a_partition_without_submissions(service):
    board = service.create_board(partitions=3, history=5, periods=["all-time"])
    [inactive], [active] = find_players(2, 3, 1), find_players(0, 3, 1)
    board.submit(inactive, 1)
    history_sizes = []
    for day_count in (89, 3):
        service.clock.advance(days=day_count)
        board.submit(active, 1)
        service.run_nightly_reset()
        history_sizes.append(len(board.call("GET", "/history", player=inactive)["submissions"]))
    assert history_sizes == [1, 0]
