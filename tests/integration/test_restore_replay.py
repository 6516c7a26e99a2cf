"""A restore ends in the state that the lost changes had produced."""

import pytest

from rankboard.redis_store import backup_repository
from rankboard.services import finalization
from support.backups import flush_redis
from support.service import to_rows

pytestmark = [
    pytest.mark.parametrize("redis_deployment", ["standalone"], indirect=True),
    pytest.mark.usefixtures("partition_count"),
]


@pytest.fixture(params=["empty", "rollback"])
def save_checkpoint(request, service):
    """The returned function returns another, which loses every later change."""

    def save():
        run_after(service, hours=1)
        roll_back = service.take_redis_snapshot()
        service.clock.advance(seconds=1)
        return roll_back if request.param == "rollback" else lambda: flush_redis(service)

    return save


def run_after(service, **duration):
    service.clock.advance(**duration)
    service.run_nightly_reset()


def list_reset_ids(board):
    return [period_id for period_id in board.get_periods() if ".reset-" in period_id]


@pytest.mark.parametrize("player", ["ana", "new"])
@pytest.mark.parametrize("delay_seconds", [1, -5], ids=["later", "skewed clock"])
def test_restore_keeps_a_score_that_was_set_just_after_an_erasure(
    service, save_checkpoint, player, delay_seconds
):
    board = service.create_board(periods=["all-time"])
    board.submit("ana", 5, name="Ana")
    lose_data = save_checkpoint()
    service.call("DELETE", "/players", player=player)
    service.clock.advance(seconds=delay_seconds)
    board.call("PUT", "/scores", {"score": 3}, player=player)
    expected = board.get_top()["entries"]

    lose_data()
    run_after(service, minutes=15)

    assert board.get_top()["entries"] == expected


def test_restore_drops_a_score_that_was_set_before_a_delayed_erasure(
    service, save_checkpoint, monkeypatch
):
    board = service.create_board(periods=["all-time"])
    board.submit("ana", 5)
    lose_data = save_checkpoint()
    with monkeypatch.context() as patch:
        patch.setattr("rankboard.services.fan_out.REQUEST_TIMEOUT_SECONDS", -1)
        service.call("DELETE", "/players", player="ana")
    service.clock.advance(minutes=2)
    board.call("PUT", "/scores", {"score": 3}, player="ana")

    lose_data()
    run_after(service, minutes=15)

    assert board.get_rows() == []


def test_restore_does_not_rename_an_entry_that_a_later_set_score_created(service, save_checkpoint):
    board, other_board = (service.create_board(key, periods=["all-time"]) for key in ("a", "b"))
    board.submit("bo", 1)
    other_board.submit("ana", 5, name="Old")
    lose_data = save_checkpoint()
    service.call("PATCH", "/players", {"name": "New"}, player="ana")
    for item in (board, other_board):
        item.call("PUT", "/scores", {"score": 3}, player="ana")

    lose_data()
    run_after(service, minutes=15)

    assert [item.get_top()["entries"][0]["name"] for item in (board, other_board)] == [None, "New"]


def test_restore_renames_an_entry_that_an_earlier_set_score_created(service, save_checkpoint):
    board = service.create_board(periods=["all-time"])
    lose_data = save_checkpoint()
    service.call("PATCH", "/players", {"name": "First"}, player="ana")
    board.call("PUT", "/scores", {"score": 3}, player="ana")
    service.call("PATCH", "/players", {"name": "Second"}, player="ana")

    lose_data()
    run_after(service, minutes=15)

    assert board.get_top()["entries"][0]["name"] == "Second"


def test_restore_does_not_revive_a_membership(service):
    board = service.create_board(periods=["all-time"], groups={"team": {}})

    def list_members(team):
        return [player for _, player, _ in board.get_rows(group=f"team:{team}")]

    def set_team(team, *players):
        for player in players:
            board.call("PUT", "/members", {"groups": {"team": team}}, player=player)

    board.submit_all({"left": 1, "left-and-played": 2, "stayed": 4}, groups={"team": "red"})
    set_team("red", "left-unranked", "rejoined")
    set_team(None, "rejoined")
    run_after(service, minutes=15)
    roll_back = service.take_redis_snapshot()
    set_team(None, "left", "left-and-played", "left-unranked")
    run_after(service, hours=1)
    roll_back()
    set_team("blue", "joined", "rejoined")
    board.submit("left-and-played", 8)

    run_after(service, minutes=15)

    assert list_members("red") == ["stayed"]
    board.submit_all({"left": 16, "left-unranked": 32, "joined": 64, "rejoined": 128})
    assert (list_members("blue"), list_members("red")) == (["rejoined", "joined"], ["stayed"])


def test_board_is_unused_once_its_only_member_has_left(service):
    board = service.create_board(groups={"team": {}})
    for team in ("red", None):
        board.call("PUT", "/members", {"groups": {"team": team}}, player="ana")
    assert service.call("GET", "/players", player="ana")["boards"] == []
    board.call("PATCH", "", {"operator": "sum", "groups": {"club": {}}})
    board.submit("ana", 1)
    assert not any(board.get_top()["entries"][0]["groups"].values())


def test_restore_clears_attempts_that_were_used_while_the_checkpoint_was_read(service, monkeypatch):
    """Attempts are read last, so they can name a period that the checkpoint does not have."""
    board = service.create_board(periods=["daily", "all-time"], max_submissions=1)
    board.submit("bo", 1)
    service.clock.advance(days=1)
    scan_values = backup_repository.scan_expiring_values

    def submit_and_scan(*arguments, **options):
        board.submit("ana", 5, id="first")
        return scan_values(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(backup_repository, "scan_expiring_values", submit_and_scan)
        service.run_nightly_reset()
    service.clock.advance(minutes=1)
    board.call("POST", "/reset", period="daily")
    flush_redis(service)
    run_after(service, minutes=15)

    board.submit("ana", 2)

    assert board.get_rows() == [(1, "ana", 2)]


@pytest.mark.parametrize("is_archived", [True, False])
def test_restore_repeats_a_reset_under_its_own_archive_id(
    service, save_checkpoint, monkeypatch, is_archived
):
    monkeypatch.setattr(finalization, "INLINE_ARCHIVE_MAX_ENTRIES", 100 * is_archived)
    board = service.create_board(periods=["all-time"])
    board.submit_all({"ana": 5, "bo": 3})
    lose_data = save_checkpoint()
    board.submit("cy", 1)
    archive_id = board.call("POST", "/reset")["archive"]

    lose_data()
    run_after(service, minutes=15)

    assert (board.get_rows(), list_reset_ids(board)) == ([], [archive_id])
    expected_rows = [(1, "ana", 5), (2, "bo", 3), (3, "cy", 1)][: 2 + is_archived]
    assert to_rows(board.read_archive(archive_id)) == expected_rows


@pytest.mark.parametrize(
    ("operator", "expected_rows"),
    [
        ("best", [(1, "ana", 7), (2, "cy", 2)]),
        ("latest", [(1, "ana", 7), (2, "cy", 2)]),
        ("sum", [(1, "cy", 2)]),
    ],
)
def test_restore_keeps_scores_from_after_a_rollback_out_of_a_reset(
    service, operator, expected_rows
):
    board = service.create_board(periods=["all-time"], operator=operator)
    board.submit_all({"ana": 5, "bo": 3})
    run_after(service, minutes=15)
    roll_back = service.take_redis_snapshot()
    archive_id = board.call("POST", "/reset")["archive"]
    roll_back()
    service.clock.advance(minutes=5)
    board.submit_all({"ana": 7, "cy": 2})

    run_after(service, minutes=10)

    assert (board.get_rows(), list_reset_ids(board)) == (expected_rows, [archive_id])
    assert to_rows(board.read_archive(archive_id)) == [(1, "ana", 5), (2, "bo", 3)]


def test_restore_does_not_archive_scores_from_after_a_rollback(service, monkeypatch):
    monkeypatch.setattr(finalization, "INLINE_ARCHIVE_MAX_ENTRIES", 0)
    board = service.create_board(periods=["all-time"])
    board.submit("ana", 5)
    roll_back = service.take_redis_snapshot()
    archive_id = board.call("POST", "/reset")["archive"]
    roll_back()
    service.clock.advance(minutes=5)
    board.submit("cy", 9)

    run_after(service, minutes=10)

    assert board.get_rows() == [(1, "cy", 9)]
    assert to_rows(board.read_archive(archive_id)) == [(1, "ana", 5)]


def test_restore_repeats_a_set_score_in_a_dropped_kind_that_is_in_review(service, save_checkpoint):
    board = service.create_board(periods=["all-time", "daily"], review_minutes=1440)
    board.submit("ana", 900)
    service.clock.advance(days=1)
    lose_data = save_checkpoint()
    board.call("PUT", "/scores", {"score": 5}, player="ana", period="2027-01-05")
    board.call("PATCH", "", {"periods": ["all-time"]})

    lose_data()
    run_after(service, minutes=15)

    board.call("PATCH", "", {"periods": ["all-time", "daily"]})
    assert board.get_rows(period="2027-01-05") == [(1, "ana", 5)]
