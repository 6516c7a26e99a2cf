"""A maintenance run skips idle boards, and still finds all work and every loss."""

import pytest

from rankboard.object_store import maintenance_summary
from rankboard.object_store.maintenance_summary import SUMMARY_KEY
from rankboard.object_store.node_record import NODES_KEY
from rankboard.services import board_maintenance, loss_detection
from rankboard.services.board_maintenance import BoardMaintenance

pytestmark = pytest.mark.usefixtures("partition_count")


@pytest.fixture
def run_maintenance(service, monkeypatch):
    """Return a function that runs maintenance, and returns the ids of the visited boards."""
    visited_ids, maintain_board = set(), BoardMaintenance._maintain_board

    def record_visit(maintenance, board):
        visited_ids.add(board.id)
        maintain_board(maintenance, board)

    def run_and_list_visits():
        visited_ids.clear()
        service.run_nightly_reset()
        return set(visited_ids)

    monkeypatch.setattr(BoardMaintenance, "_maintain_board", record_visit)
    # As with thousands of boards, each due board's objects are listed separately.
    monkeypatch.setattr(board_maintenance, "FULL_LISTING_FRACTION", 10)
    return run_and_list_visits


@pytest.fixture
def board(service, run_maintenance):
    """An idle board, beside another."""
    service.create_board("gems", periods=["all-time"]).submit("ana", 1)
    board = service.create_board(keep=1)
    board.submit("ana", 5)
    assert run_maintenance() == {"coins", "gems"}
    return board


def is_incomplete(board):
    return board.get_periods()["2027-01-05"].get("incomplete", False)


def test_maintenance_visits_board_only_for_change_checkpoint_seal_and_free(
    service, board, run_maintenance
):
    assert run_maintenance() == set()
    assert service.run_nightly_reset()["boards"] == 2
    board.submit("bo", 1)
    assert [run_maintenance(), run_maintenance()] == [{"coins"}, set()]
    for timestamp in ("05T13:00", "06T00:05", "07T00:00"):
        service.clock.set(f"2027-01-{timestamp}:00Z")
        assert [run_maintenance(), run_maintenance()] == [{"coins"}, set()]
    assert service.list_announced_periods() == ["2027-01-05"]
    board.call("GET", "/top", period="2027-01-05", expect=410)
    assert [key for key, _ in service.read_objects("maintenance/")] == [NODES_KEY, SUMMARY_KEY]
    assert len(service.read_objects("checkpoints/coins/")) == 1
    assert len(service.read_objects("watermarks/")) == 3


def test_maintenance_detects_rollback_to_the_summarized_state(service, board, run_maintenance):
    roll_back = service.take_redis_snapshot()
    board.call("PUT", "/bans", player="ana")
    roll_back()
    assert run_maintenance() == {"coins"}
    assert is_incomplete(board)
    assert board.get_rows() == []


@pytest.mark.parametrize("summary", [None, b"invalid"])
def test_maintenance_detects_rollback_of_idle_board(service, board, run_maintenance, summary):
    roll_back = service.take_redis_snapshot()
    board.submit("bo", 9)
    assert [run_maintenance(), run_maintenance()] == [{"coins"}, set()]
    if summary:
        service.object_store.put(maintenance_summary.SUMMARY_KEY, summary)
    roll_back()
    run_maintenance()
    assert is_incomplete(board)


def test_maintenance_keeps_summary_of_a_run_that_overtook_it(service, board, monkeypatch):
    service.call("POST", "/boards/gems/scores", {"player": "bo", "score": 1})
    roll_back, replace_summary = service.take_redis_snapshot(), maintenance_summary.replace_summary

    def replace_after_other_run(*arguments):
        monkeypatch.setattr(maintenance_summary, "replace_summary", replace_summary)
        board.call("PUT", "/bans", player="ana")
        service.run_nightly_reset()
        return replace_summary(*arguments)

    monkeypatch.setattr(maintenance_summary, "replace_summary", replace_after_other_run)
    service.run_nightly_reset()
    roll_back()
    service.run_nightly_reset()
    assert board.get_rows() == []


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [("PATCH", "", {"title": "Coins"}), ("POST", "/reset", None), ("POST", "/imports", {})],
)
def test_maintenance_visits_board_after_uncommitted_admin_write(
    board, run_maintenance, monkeypatch, method, path, body
):
    with monkeypatch.context() as patch:
        patch.setattr(loss_detection, "commit_board", lambda *_, **__: None)
        board.call(method, path, body)
    assert run_maintenance() == {"coins"}


def test_erasure_replaces_checkpoint_of_idle_board(service, board, run_maintenance):
    board.submit("zed@example.com", 1)
    service.clock.advance(hours=1)
    run_maintenance()
    board.call("DELETE", "/scores", player="zed@example.com")
    assert [run_maintenance(), run_maintenance()] == [{"coins"}, set()]
    assert "zed@" in repr(service.read_objects("checkpoints/"))
    service.call("DELETE", "/players", player="zed@example.com")
    assert service.run_nightly_reset()["erased"] == 1
    assert "zed@" not in repr(service.read_objects())
