"""Listing and voiding submissions. test_history_model.py covers the results of voids."""

from types import SimpleNamespace

import pytest

from support.backups import replace_installation, run_backup, run_restore

TEAMS = {"team": {"total": "sum"}}


def submit_scores(board, *scores, player="ana", **fields):
    for score in scores:
        board.submit(player, score, **fields)


def list_history(board, player="ana", **query):
    return board.call("GET", "/history", player=player, **query)["submissions"]


def void_submission(board, sequence, player="ana", **options):
    return board.call("DELETE", f"/history/{sequence}", player=player, **options)


def list_audit_events(service, action):
    events = service.call("GET", "/audit", limit=100)["events"]
    return [SimpleNamespace(**event) for event in events if event["action"] == action]


def test_history_lists_last_submissions_once(service):
    board = service.create_board(history=3)
    submit_scores(board, 1, 2, 3)
    submit_scores(
        board, 0, 0, id="match-é", metadata={"map": 7}, achieved_at="2027-01-05T11:00:00Z"
    )
    page = board.call("GET", "/history", player="ana", limit=2)
    assert page["submissions"][0] == {
        "sequence": 4,
        "id": "match-é",
        "score": 0,
        "achieved_at": "2027-01-05T11:00:00Z",
        "received_at": "2027-01-05T12:00:00.000003Z",
        "metadata": {"map": 7},
        "periods": ["2027-01-05"],
        "voided": False,
    }
    assert [item["sequence"] for item in list_history(board, cursor=page["next_cursor"])] == [2]
    [board_data] = service.call("GET", "/players", player="ana")["boards"]
    assert board_data["submissions"] == list_history(board)
    assert void_submission(board, 1, expect=409)["code"] == "conflict"
    void_submission(board, 5, expect=404)
    void_submission(board, "0", expect=400)


def test_void_restores_trimmed_score_and_is_audited_once(service):
    board = service.create_board(history=1)
    board.submit("ana", 100, name="Ana", metadata={"run": 1})
    [honest_entry] = board.get_top()["entries"]
    board.submit("ana", 999_999, metadata={"run": 2})
    [change] = void_submission(board, 2, reason="speed hack")["changes"]
    assert (change["changed"], change["before"]["score"], change["entry"]) == (
        True,
        999_999,
        honest_entry,
    )
    assert not void_submission(board, 2)["changes"][0]["changed"]
    [event] = list_audit_events(service, "score.void")
    assert (event.player, event.reason, event.before) == (
        "ana",
        "speed hack",
        {"2027-01-05": change["before"]},
    )


def test_void_leaves_sealed_period_and_retry_stays_duplicate(service):
    board = service.create_board(history=5, operator="sum", periods=["daily", "all-time"])
    board.submit("ana", 5)
    board.submit("ana", 900, id="hack")
    service.clock.advance(hours=13)
    service.run_nightly_reset()
    assert void_submission(board, 2)["sealed_periods"] == ["2027-01-05"]
    assert board.submit("ana", 900, id="hack")["duplicate"]
    assert board.get_rows(period="2027-01-05") == [(1, "ana", 905)]
    assert board.get_rows(period="all-time") == [(1, "ana", 5)]


def test_void_restores_order_of_equal_groups(service):
    board = service.create_board(history=5, operator="sum", groups=TEAMS)
    board.submit("ana", 5, groups={"team": "wrens"})
    board.submit("bo", 5, groups={"team": "adders"})
    board.submit("ana", 900)
    void_submission(board, 2)
    assert board.get_rows(by="team") == [(1, "wrens", 5), (2, "adders", 5)]


def test_void_follows_live_changes(service):
    board = service.create_board(history=5, operator="sum", periods=["daily", "weekly"])
    submit_scores(board, 5, 900)
    board.call(
        "PUT",
        "",
        {"history": 5, "operator": "sum", "periods": ["daily", "all-time"], "groups": TEAMS},
    )
    board.submit("ana", 1, groups={"team": "red"})
    assert void_submission(board, 2)["sealed_periods"] == ["2027-W01"]
    assert board.get_rows(by="team") == [(1, "red", 6)]
    assert board.get_rows(period="all-time") == [(1, "ana", 1)]


def test_void_rejects_overflow_without_changing_any_period(service):
    board = service.create_board(history=5, operator="sum", periods=["daily", "all-time"])
    board.submit("ana", 2**63 - 1)
    service.clock.advance(days=1)
    submit_scores(board, -5, 5)
    assert "overflow" in void_submission(board, 2, expect=409)["detail"]
    assert board.get_rows() == [(1, "ana", 0)]
    assert not any(item["voided"] for item in list_history(board))


@pytest.mark.parametrize("mode", ["merge", "replace"])
def test_void_during_import(service, mode):
    board = service.create_board(history=5)
    submit_scores(board, 10, 800)
    job = board.create_import(mode=mode)
    board.submit("ana", 900)
    void_submission(board, 2)
    assert "unfinished import" in void_submission(board, 3, expect=409)["detail"]
    assert job.run("player,score\nana,50\n")["state"] == "done"
    void_submission(board, 3, expect=200 if mode == "merge" else 409)
    board.submit("ana", 1000)
    void_submission(board, 4)
    assert board.get_rows() == [(1, "ana", 50 if mode == "merge" else 900)]


def test_void_is_rejected_after_too_many_merged_rows(service):
    board = service.create_board(history=5)
    board.submit("ana", 900)
    for score in range(21):
        board.run_import(f"player,score\nana,{score}\n")
    assert "cannot prove" in void_submission(board, 1, expect=409)["detail"]


def test_history_of_inactive_player_expires(service):
    board = service.create_board(history=5, periods=["all-time"])
    board.submit_all({"ana": 1, "bo": 2})
    service.clock.advance(days=89)
    board.submit("bo", 3)
    assert len(list_history(board)) == 1
    service.clock.advance(days=3)
    board.submit("cy", 3)
    assert (len(list_history(board)), len(list_history(board, "bo"))) == (0, 2)


def test_put_board_does_not_delete_history_by_omission(service):
    board = service.create_board(history=5)
    board.submit("ana", 1)
    assert board.call("PUT", "", {}, expect=409)["detail"].startswith("history: ")


def test_erasure_reaches_history_without_entry_across_rollback(service):
    board = service.create_board(history=5, max_submissions=5)
    board.submit("zed@example.com", 1, id="zed-match")
    board.call("DELETE", "/scores", player="zed@example.com")
    roll_back = service.take_redis_snapshot()
    service.call("DELETE", "/players", player="zed@example.com")
    assert "zed" not in str(service.dump_redis())
    roll_back()
    service.run_nightly_reset()
    assert "zed" not in str(service.dump_redis())


@pytest.mark.parametrize("is_total_loss", [True, False], ids=["empty", "rollback"])
def test_restore_repeats_voids_set_scores_and_range_removals(service, is_total_loss):
    board = service.create_board(history=5, max_submissions=2, periods=["daily", "all-time"])
    submit_scores(board, 10, 900)
    board.submit_all({"bo": 800, "cy": 700, "di": 600, "eve": 20})
    service.run_nightly_reset()
    roll_back = service.take_redis_snapshot()
    void_submission(board, 2)
    board.call("PUT", "/scores", {"score": 30}, player="bo")
    assert board.call("DELETE", "/scores", min_score=500)["removed"] == 2
    board.call("PUT", "/scores", {"score": 40}, player="cy")
    board.call("PUT", "/scores", {"score": 50}, player="new")
    board.call("PUT", "/scores", {"score": 60}, player="eve")
    board.call("DELETE", "/scores", player="eve")
    board.call("PUT", "/scores", {"score": 1}, player="bo", period="all-time")
    board.call("POST", "/reset", period="all-time")
    board.call("PUT", "/scores", {"score": 2}, player="di", period="all-time")
    expected = [board.get_top(), board.get_top(period="all-time"), list_history(board)]
    roll_back()
    if is_total_loss:
        for node in service.redis_deployment.primaries:
            node.admin.flushall()
    service.run_nightly_reset()
    assert [board.get_top(), board.get_top(period="all-time"), list_history(board)] == expected
    board.submit("ana", 1, expect=409)


def test_restore_hides_set_score_of_player_with_game_ban(service):
    board = service.create_board()
    board.submit("ana", 1)
    service.run_nightly_reset()
    service.call("PUT", "/bans", player="zed")
    roll_back = service.take_redis_snapshot()
    board.call("PUT", "/scores", {"score": 9}, player="zed")
    roll_back()
    service.run_nightly_reset()
    assert board.get_rows() == [(1, "ana", 1)]
    service.call("DELETE", "/bans", player="zed")
    assert board.get_rows() == [(1, "zed", 9), (2, "ana", 1)]


def test_backup_keeps_history_and_attempts(service, tmp_path):
    board = service.create_board(history=5, max_submissions=2)
    board.run_import("player,score\nana,50\n", mode="replace")
    submit_scores(board, 10, 900)
    run_backup(service, tmp_path / "backup")
    replace_installation(service)
    run_restore(service, tmp_path / "backup")
    void_submission(board, 2)
    assert board.get_rows() == [(1, "ana", 50)]
    board.submit("ana", 1, expect=409)


def test_void_reaches_a_dropped_kind_that_is_still_in_review(service):
    board = service.create_board(periods=["all-time", "daily"], history=5, review_minutes=1440)
    board.submit("ana", 5)
    board.submit("ana", 900)
    service.clock.advance(days=1)
    board.call("PATCH", "", {"periods": ["all-time"]})

    board.call("DELETE", "/history/2", player="ana")

    service.clock.advance(days=1)
    service.run_nightly_reset()
    assert [row["score"] for row in board.read_archive("2027-01-05")] == [5]
