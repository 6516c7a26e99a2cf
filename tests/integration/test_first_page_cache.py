"""A first page is decoded again whenever Redis returns other rows."""

from rankboard.redis_store import ranking_replies


def list_rows(board):
    page = board.get_top(limit=2)
    return page["total"], [(row["player"], row["name"], row["score"]) for row in page["entries"]]


def test_first_page_shows_every_change_at_once(service, monkeypatch):
    board = service.create_board()
    board.submit_all({"ana": 30, "bo": 20})
    assert list_rows(board) == (2, [("ana", None, 30), ("bo", None, 20)])

    board.submit("cy", 10)
    with monkeypatch.context() as patch:
        patch.delattr(ranking_replies, "parse_page")
        assert list_rows(board) == (3, [("ana", None, 30), ("bo", None, 20)])

    board.submit("bo", 1, name="Bo")
    assert list_rows(board) == (3, [("ana", None, 30), ("bo", "Bo", 20)])
    service.call("DELETE", "/players", player="ana")
    assert list_rows(board) == (2, [("bo", "Bo", 20), ("cy", None, 10)])


def test_reversed_page_does_not_change_the_first_page(service):
    board = service.create_board()
    board.submit_all({"ana": 30, "bo": 20})
    expected = list_rows(board)
    assert board.get_top(reverse="true")["entries"][0]["player"] == "bo"
    assert list_rows(board) == expected
