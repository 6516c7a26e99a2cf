"""Restarts and failovers that lose only scores that are newer than every watermark."""

import pytest

from faults.fault_injectors import APPEND_ONLY_OPTIONS
from rankboard.domain.redis_node import RedisNode, may_lack_writes
from rankboard.redis_store.keys import get_board_slot
from rankboard.services import board_maintenance, restart_detection
from support.servers import RedisCluster, wait_until

TODAY, TOMORROW = "2027-01-05", "2027-01-06"


@pytest.fixture
def server(service, start_dedicated_redis):
    server = start_dedicated_redis()
    service.connect_redis(server)
    return server


def restart_server(server):
    server.kill()
    server.start()


def run_after(service, **duration):
    service.clock.advance(**duration)
    service.run_nightly_reset()


def list_incomplete(board):
    return [key for key, period in board.get_periods().items() if period.get("incomplete")]


def create_board_with_unsaved_score(service, server):
    board = service.create_board()
    board.submit("ana", 5)
    server.admin.save()
    board.submit("winner", 9)
    return board


def test_maintenance_marks_periods_after_a_restart_from_a_recent_snapshot(service, server):
    board = create_board_with_unsaved_score(service, server)
    restart_server(server)

    run_after(service, minutes=15)
    run_after(service, days=1)
    board.submit("bo", 1)
    run_after(service, days=1)

    assert list_incomplete(board) == [TODAY]
    assert service.list_announced_periods() == [TOMORROW]


@pytest.mark.parametrize("can_read_config", [True, False])
def test_maintenance_trusts_only_a_known_fsync_policy(
    service, start_dedicated_redis, can_read_config
):
    denied_commands = [] if can_read_config else ["-config"]
    user = ("--user", "default", "on", "nopass", "~*", "+@all", *denied_commands)
    server = start_dedicated_redis(*APPEND_ONLY_OPTIONS, *user)
    service.connect_redis(server)
    service.create_board().submit("ana", 5)
    restart_server(server)
    run_after(service, days=1)
    assert service.list_announced_periods() == [TODAY] * can_read_config


@pytest.mark.parametrize("is_durable", [False, True])
def test_maintenance_marks_periods_after_a_failover(service, start_dedicated_redis, is_durable):
    """The replica's disk does not help, because replication is asynchronous."""
    options = (*APPEND_ONLY_OPTIONS, "--repl-diskless-sync-delay", 0)
    primary = start_dedicated_redis(*options)
    replica = start_dedicated_redis(*options, "--replicaof", "127.0.0.1", primary.port)
    wait_until(lambda: replica.admin.info()["master_link_status"] == "up")
    service.connect_redis(primary, is_redis_durable=is_durable)
    board = service.create_board()
    board.submit("ana", 5)
    offset = primary.admin.info()["master_repl_offset"]
    wait_until(lambda: replica.admin.info()["slave_repl_offset"] >= offset)
    replica.admin.replicaof("NO", "ONE")
    board.submit("winner", 9)
    service.connect_redis(replica)

    run_after(service, days=1)

    assert service.list_announced_periods() == [TODAY] * is_durable


def test_maintenance_marks_only_the_boards_of_the_restarted_shard(service, processes, exit_stack):
    cluster = RedisCluster(processes, primary_count=2)
    for node in cluster.primaries:
        exit_stack.callback(node.admin.close)
        exit_stack.callback(node.kill)
    service.connect_redis(cluster)
    boards = [service.create_board(f"level-{index}") for index in range(6)]
    for board in boards:
        board.submit("ana", 5)
    node = cluster.primaries[1]
    node.admin.save()
    restart_server(node)
    wait_until(lambda: node.admin.cluster("INFO")["cluster_state"] == "ok")

    run_after(service, minutes=15)

    expected = [cluster.get_primary(get_board_slot(board.id)) is node for board in boards]
    assert set(expected) == {True, False}
    assert [bool(list_incomplete(board)) for board in boards] == expected


@pytest.mark.parametrize("step", ["restart during the run", "failed marking"])
def test_maintenance_seals_nothing_on_an_unchecked_node(service, server, monkeypatch, step):
    board = create_board_with_unsaved_score(service, server)
    commit_board = board_maintenance.commit_board

    def restart_and_commit(*arguments, **options):
        restart_server(server)
        return commit_board(*arguments, **options)

    with monkeypatch.context() as patch:
        if step == "failed marking":
            restart_server(server)
            patch.setattr(restart_detection, "mark_incomplete_periods", None)
        else:
            patch.setattr(board_maintenance, "commit_board", restart_and_commit)
        with pytest.raises(RuntimeError, match="coins"):
            run_after(service, days=1)

    service.run_nightly_reset()
    assert (list_incomplete(board), service.list_announced_periods()) == ([TODAY], [])


def build_node(run_id, start, end, predecessor_id=""):
    return RedisNode(((start, end),), run_id, predecessor_id, True, False)


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([build_node("a", 0, 5), build_node("c", 5, 10), build_node("b", 10, 20)], [0, 0, 0]),
        ([build_node("a", 0, 20)], [0]),
        ([build_node("a", 0, 10), build_node("c", 10, 20, "b")], [0, 1]),
        ([build_node("a", 0, 10, "c"), build_node("b", 10, 20)], [1, 0]),
    ],
    ids=["scale out", "scale in", "failover", "failover and back"],
)
def test_may_lack_writes_tells_resharding_from_failover(nodes, expected):
    saved_nodes = [build_node("a", 0, 10), build_node("b", 10, 20)]
    assert [may_lack_writes(node, saved_nodes, nodes) for node in nodes] == expected
