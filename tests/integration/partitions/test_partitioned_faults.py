"""Requests to a partitioned board while a partition is unavailable, or others write to it."""

import random
from itertools import count

import pytest

from rankboard.redis_store import client, rank_snapshots
from rankboard.redis_store.partitioned import offsets
from rankboard.services.board_access import load_board
from support.interleaving import interleave
from support.servers import RedisCluster, migrate_slot, wait_until
from support.service import Service, to_rows
from support.twin_boards import find_players

standalone_only = pytest.mark.parametrize("redis_deployment", ["standalone"], indirect=True)
cluster_only = pytest.mark.parametrize("redis_deployment", ["cluster"], indirect=True)

PLAYERS = [f"p{number}" for number in range(60)]
MINIMAL = {"prefer": "return=minimal"}


def create_full_board(service, **definition):
    board = service.create_board(partitions=3, name_search=True, public=True, **definition)
    board.submit_all({player: index for index, player in enumerate(PLAYERS)}, name="Ana")
    return board


def list_reads(player):
    return [
        ("GET", "/boards/coins/top"),
        ("GET", "/boards/coins/top?offset=30&reverse=true"),
        ("GET", "/boards/coins/top?min_score=5"),
        ("GET", f"/boards/coins/rank?player={player}"),
        ("GET", "/boards/coins/rank?player=absent"),
        ("GET", "/boards/coins/rank?score=3"),
        ("GET", f"/boards/coins/around?player={player}"),
        ("POST", "/boards/coins/rank", {"players": [player]}),
        ("GET", "/boards/coins/distribution"),
        ("GET", "/boards/coins/players?name=a"),
        ("GET", "/boards/coins/table"),
        ("GET", "/public/coins"),
    ]


def list_runners(service):
    return service.context.get_runners(load_board(service.context, "coins"))


def test_reads_fail_while_a_primary_is_unreachable(processes, s3_store, monkeypatch, request):
    cluster = RedisCluster(processes, "--cluster-require-full-coverage", "no")
    for node in cluster.primaries:
        request.addfinalizer(node.kill)
    service = Service(cluster, s3_store)
    request.addfinalizer(service.context.redis.close)
    board = create_full_board(service, operator="sum")
    nodes = [cluster.get_primary(runner.keys.slot) for runner in list_runners(service)]
    assert len(set(nodes)) == 3
    [player], [unreachable_player] = find_players(1, 3, 1), find_players(2, 3, 1)
    assert {service.request(*read).status for read in list_reads(player)} == {200}
    initial_score = board.get_rank(player)["entry"]["score"]

    nodes[2].admin.save()
    nodes[2].kill()
    monkeypatch.setattr(client, "RETRY_DELAYS_SECONDS", (0, 0, 0))
    assert {service.request(*read).status for read in list_reads(player)} == {503}
    service.create_board("laps")
    body = {"player": player, "boards": ["coins", "laps"]}
    failed, succeeded = service.call("POST", "/ranks", body)["results"]
    assert (failed["error"]["status"], succeeded["total"]) == (503, 0)
    # A minimal reply needs only the player's partition.
    for name, status in ((player, 200), (unreachable_player, 503)):
        body = {"player": name, "score": 100}
        board.call("POST", "/scores", body, headers=MINIMAL, expect=status)
    board.submit(player, 1000, expect=503, id="match-1")

    nodes[2].start()
    wait_until(lambda: service.request("GET", "/boards/coins/top").status == 200)
    retry = board.submit(player, 1000, id="match-1")
    assert retry["duplicate"]
    assert to_rows([retry["standings"][0]["entry"]]) == [(1, player, initial_score + 1100)]


@standalone_only
def test_reads_fail_if_a_partition_has_lost_its_keys(service):
    create_full_board(service)
    restore_snapshot, redis = service.take_redis_snapshot(), service.redis_deployment.admin
    redis.delete(*redis.keys(list_runners(service)[2].keys.build_board_key("*")))
    for read in list_reads(find_players(1, 3, 1)[0]):
        assert service.request(*read).status == 503
    assert "lost data" in service.call("GET", "/boards/coins/top", expect=503)["detail"]
    restore_snapshot()


@cluster_only
def test_submit_returns_no_wrong_rank_while_a_partition_is_partly_migrated(service, monkeypatch):
    board = create_full_board(service, periods=["daily", "all-time"])
    [player], runner = find_players(0, 3, 1), list_runners(service)[1]
    cluster, slot = service.redis_deployment, runner.keys.slot
    expected = board.submit(player, 0)
    with migrate_slot(cluster, slot):
        assert board.submit(player, 0) == expected
        source, key = (
            cluster.get_primary(slot),
            runner.keys.build_board_key("period:all-time:ranking"),
        )
        target = next(node for node in cluster.primaries if node is not source)
        source.admin.execute_command("CLUSTER SETSLOT", slot, "STABLE")
        target.admin.migrate("127.0.0.1", source.port, [key], 0, 10_000)
        target_id = target.admin.execute_command("CLUSTER MYID")
        source.admin.execute_command("CLUSTER SETSLOT", slot, "MIGRATING", target_id)
        # The daily ranking redirects to the target, which would count the other one as empty.
        monkeypatch.setattr(client, "RETRY_DELAYS_SECONDS", (0,))
        board.submit(player, 0, expect=503)
    assert board.submit(player, 0) == expected


@standalone_only
@pytest.mark.parametrize("ties", ["first", "shared"])
def test_pages_list_no_player_twice_under_writes(service, peer, monkeypatch, ties):
    monkeypatch.setattr(offsets, "SAMPLE_COUNT", 8)
    monkeypatch.setattr(offsets, "MAX_SKIPPED_ROWS", 2)
    board, rng = create_full_board(service, operator="latest", ties=ties), random.Random(ties)

    def move_players():
        items = [{"player": item, "score": rng.randrange(60)} for item in rng.sample(PLAYERS, 10)]
        peer.call("POST", "/boards/coins/scores/batch", {"scores": items}, headers=MINIMAL)

    with interleave(monkeypatch, move_players):
        for player in PLAYERS[:8]:
            around = board.get_around(player, radius=8)
            assert player in [entry["player"] for entry in around["entries"]]
            for page, row_count in (
                (around, 17),
                (board.get_top(limit=60), 60),
                (board.get_top(limit=10, offset=rng.randint(3, 50)), 10),
                (board.call("POST", "/rank", {"players": PLAYERS}), 60),
            ):
                ranks, players, scores = zip(*to_rows(page["entries"]), strict=True)
                assert len(set(players)) == len(players) == row_count
                assert list(scores) == sorted(scores, reverse=True)
                assert list(ranks) == sorted(ranks)
                assert 1 <= ranks[0] <= ranks[-1] <= page["total"] <= 61
            buckets = board.call("GET", "/distribution")["buckets"]
            assert sum(bucket["count"] for bucket in buckets) == 60


@standalone_only
@pytest.mark.parametrize("path", ["/top?offset=30", "/rank?player=p7", "/around?player=p7"])
@pytest.mark.parametrize("change", ["reset", "replace"])
def test_reads_see_all_of_a_change_or_none(service, peer, monkeypatch, path, change):
    monkeypatch.setattr(offsets, "MAX_SKIPPED_ROWS", 2)
    board = create_full_board(service)
    peer_board = type(board)(peer, board.id)

    def import_rows(sign):
        lines = [
            f"{item},{sign * index},2027-01-05T11:00:00Z" for index, item in enumerate(PLAYERS)
        ]
        content = "\n".join(["player,score,achieved_at", *lines])
        assert peer_board.run_import(content, mode="replace")["state"] == "done"

    for change_index in count():
        service.clock.advance(seconds=1)
        import_rows(1)
        before, step_indexes = board.call("GET", path), count()

        def apply_change(change_index=change_index, step_indexes=step_indexes):
            if next(step_indexes) == change_index:
                service.clock.advance(seconds=1)
                peer_board.call("POST", "/reset") if change == "reset" else import_rows(-1)

        with interleave(monkeypatch, apply_change):
            during = board.call("GET", path)
        if next(step_indexes) <= change_index:
            break
        after = board.call("GET", path)
        assert before != after
        assert during in (before, after)
    assert change_index >= 3


@standalone_only
def test_snapshot_is_completed_after_an_interruption_at_any_step(service, monkeypatch):
    monkeypatch.setattr(rank_snapshots, "BATCH_SIZE", 35)
    board = create_full_board(service, movement=True, periods=["all-time"])
    service.clock.advance(days=1)
    restore_snapshot = service.take_redis_snapshot()
    leaders = [find_players(partition, 3, 1)[0] for partition in range(3)]
    previous_ranks = {player: rank for rank, player, _ in board.get_rows()}
    for stop_index in count():
        restore_snapshot()
        step_indexes = count()

        def stop(stop_index=stop_index, step_indexes=step_indexes):
            if next(step_indexes) == stop_index:
                raise SystemExit

        body = {"player": leaders[1], "score": 100}
        try:
            with interleave(monkeypatch, stop):
                service.create_peer().call("POST", "/boards/coins/scores", body, headers=MINIMAL)
            break
        except SystemExit:
            service.create_peer().call(
                "POST", "/boards/coins/scores", body | {"player": leaders[0]}
            )
        process = service.create_peer()
        for player in leaders:
            process.call("POST", "/boards/coins/scores", body | {"player": player})
        entries = board.get_top(limit=60)["entries"]
        assert {
            row["player"]: row["rank"] + row["rank_change"] for row in entries
        } == previous_ranks
    assert stop_index > 15
