"""Finding a player in the console, and the actions on that page."""

import re
from decimal import Decimal

import pytest

from rankboard.services import archived_results, player_lookup
from support.console import ConsoleClient
from support.corrections import DAY, correct_period, list_edition_players
from support.page_text import extract_text, find_link, iter_pages

MAX_SCORE = 2**63 - 1


@pytest.fixture
def console(service):
    return ConsoleClient(service, "moderator", "mia")


@pytest.fixture
def board(service):
    board = service.create_board(periods=["daily", "all-time"], history=10, name_search=True)
    board.submit("bo", 1500, name="Bo")
    board.submit("ana", 1200, name="Ana")
    board.submit("ana", 9000)
    return board


def confirm_action(console, label, **fields):
    """Follow a link on ana's page, and confirm. Return the confirmation's text."""
    path = find_link(console.get_page("/players", player="ana"), label, "/players")
    text = extract_text(console.send_request("GET", path))
    assert console.post_form(path, reason="ticket 7", **fields).status == 303
    return text


def get_player_text(console, player="ana", **query):
    return extract_text(console.get_page("/players", player=player, **query))


def archive_day(service):
    service.clock.advance(days=1)
    service.run_nightly_reset()


def test_player_page_has_every_board_with_exact_scores(service, console, board):
    columns = [{"name": "points"}, {"name": "seconds", "decimals": 3, "format": "duration"}]
    other = service.create_board("laps", columns=columns, groups={"team": {}})
    other.submit("ana", {"points": MAX_SCORE, "seconds": Decimal("62.5")}, groups={"team": "red"})
    service.create_board("unrelated").submit("bo", 1)
    service.clock.advance(days=1)
    stored_before = service.dump_redis()
    text = get_player_text(console)
    assert "Wed 6 Jan 2027 Running No entry" in text
    assert "All time Running 1 of 2 9,000" in text
    assert f"No. 1 {DAY}, all-time 1,200" in text
    assert "9,223,372,036,854,775,807 1:02.500" in text
    assert "Team red" in text
    assert "unrelated" not in text
    assert service.dump_redis() == stored_before


def test_player_page_has_the_rank_among_all_partitions(service, console):
    board = service.create_board(periods=["all-time"], partitions=4, history=5, name_search=True)
    board.submit_all({f"p{index}": 2 * index for index in range(20)})
    board.submit("ana", 19, name="Ana")
    assert "All time Running 11 of 21 19" in get_player_text(console)
    assert "Ana ana Rank 11" in extract_text(console.get_page("/players", q="an"))
    assert "(rank 11)" in confirm_action(console, "Ban from coins")
    assert "Banned from this board" in get_player_text(console)


def test_player_page_lists_each_board_once_across_batches(service, console, monkeypatch):
    monkeypatch.setattr(player_lookup, "MAX_SCANNED_BOARDS", 4)
    monkeypatch.setattr(player_lookup, "MAX_READ_BOARDS", 2)
    expected_ids = ["b0", "b1", "b2", "b3", "b9"]
    for board_id in (f"b{index}" for index in range(10)):
        service.create_board(board_id).submit("ana" if board_id in expected_ids else "bo", 1)
    pages = list(iter_pages(console, "/players?player=ana", "Search more boards"))
    assert re.findall(r'"Entries on (\w+)"', "".join(page.text for page in pages)) == expected_ids
    assert len(pages) == 3


def test_player_page_shows_a_ban_without_entries_and_omits_deleted_boards(service, console, board):
    service.create_board("cup").call("PUT", "/bans", player="ana", reason="smurf")
    board.call("DELETE", "", confirm="coins")
    text = get_player_text(console)
    assert "Banned from this board" in text
    assert "9,000" not in text


def test_player_page_of_one_board_shows_its_reset(console, board):
    board.call("POST", "/reset", period="all-time")
    assert "Period reset" in get_player_text(console, board="coins")
    assert "board:" in extract_text(console.get_page("/players", player="ana", board="x"), 404)


def test_search_finds_a_name_or_opens_an_id(console, board):
    text = extract_text(console.get_page("/players", q="an"))
    assert "Ana ana Rank 1 with 9,000" in text
    assert "Bo bo" not in text
    assert console.get_page("/players", q="p7").headers["location"].endswith("?player=p7")
    assert "id “p7”" in extract_text(console.get_page("/players", q="p7 "))
    assert "No name matches" in extract_text(console.get_page("/players", q="x" * 200))
    assert "at most 256 bytes" in extract_text(console.get_page("/players", q="x" * 257), 400)
    assert "No board has this player id" in get_player_text(console, "p7")


def test_void_recomputes_the_entries_and_is_in_the_audit_trail(console, board):
    confirmation = confirm_action(console, "Void submission 2 on coins")
    assert f"In {DAY}, the entry with 9,000 (rank 1) is recomputed" in confirmation
    assert board.get_rows() == [(1, "bo", 1500), (2, "ana", 1200)]
    text = get_player_text(console)
    assert "Submission voided 5 Jan 2027, 12:00:00 UTC by mia Board coins Reason ticket 7" in text
    assert "Before all-time: 9,000 (rank 1)" in text
    query = {"player": "ana", "board": "coins"}
    assert console.get_page("/players/void", sequence=2, **query).status == 409
    assert console.get_page("/players/void", sequence="x", **query).status == 404


def test_void_shows_a_conflict_in_its_form(console, board):
    job = board.create_import()
    board.submit("ana", 9999)
    response = console.post_form("/players/void?player=ana&board=coins&sequence=3", reason="test")
    assert re.search("Void the submission .* import", extract_text(response, 409))
    board.call("DELETE", f"/imports/{job.id}")


def test_set_stores_every_digit_in_one_period(console, board):
    confirm_action(console, f"Set the score in {DAY} on coins", **{"score.score": MAX_SCORE})
    assert board.get_rows()[0] == (1, "ana", MAX_SCORE)
    assert board.get_rows(period="all-time")[0] == (1, "ana", 9000)
    assert f"Score {MAX_SCORE:,} Before {DAY}: 9,000 (rank 1)" in get_player_text(console)


def test_set_accepts_the_values_that_its_form_shows(service, console):
    columns = [
        {"name": "km", "decimals": 2, "unit": "km"},
        {"name": "seconds", "decimals": 3, "format": "duration"},
    ]
    board, score = service.create_board(columns=columns), {"km": 1234, "seconds": Decimal("62.5")}
    board.submit("ana", score)
    path = "/players/set?player=ana&board=coins"
    fields = re.findall(
        r'name="(score\.\w+)" value="(.*?)"', console.send_request("GET", path).text
    )
    assert console.post_form(path, reason="test", **dict(fields)).status == 303
    assert board.get_rows() == [(1, "ana", score)]


@pytest.mark.parametrize(
    ("score", "reason", "error"), [("abc", "typo", "score:"), ("5", " ", "reason: must have")]
)
def test_set_rejects_bad_input_and_keeps_the_form(console, board, score, reason, error):
    path = "/players/set?player=ana&board=coins"
    response = console.post_form(path, reason=reason, **{"score.score": score})
    assert error in extract_text(response, 400)
    assert f'value="{score}"' in response.text
    assert f'value="{reason}"' in response.text
    assert board.get_rows()[0] == (1, "ana", 9000)


def test_confirmation_keeps_its_period_across_a_rollover(service, console):
    board = service.create_board(periods=["daily"], grace_minutes=60)
    board.submit("ana", 1)
    path = "/players/remove?player=ana&board=coins&period=daily"
    assert f'name="period" value="{DAY}"' in console.send_request("GET", path).text
    service.clock.set("2027-01-06T00:00:01Z")
    board.submit("ana", 2)
    assert console.post_form(path, reason="test", period=DAY).status == 303
    assert (board.get_rows(), board.get_rows(period=DAY)) == ([(1, "ana", 2)], [])


def test_remove_deletes_one_entry_or_all(console, board):
    assert "all-time" not in confirm_action(console, f"Remove from {DAY} on coins")
    assert (len(board.get_rows()), len(board.get_rows(period="all-time"))) == (1, 2)
    assert "In all-time, the entry" in confirm_action(console, "Remove from the board coins")
    assert board.get_rows(period="all-time") == [(1, "bo", 1500)]
    assert "Before all-time: 9,000 (rank 1)" in get_player_text(console)


@pytest.mark.parametrize(("scope", "notice"), [("coins", "this board"), ("the game", "the game")])
def test_ban_hides_the_player_until_the_unban(console, board, scope, notice):
    confirm_action(console, f"Ban from {scope}")
    assert board.get_rows() == [(1, "bo", 1500)]
    text = get_player_text(console)
    assert f"Banned from {notice} by mia" in text
    assert "Hidden 9,000" in text
    confirm_action(console, f"Unban from {scope}")
    assert board.get_rows()[0] == (1, "ana", 9000)
    assert "Banned from" not in get_player_text(console)


def test_rename_changes_the_name(console, board):
    confirm_action(console, "Rename", name="Anna")
    assert board.get_top()["entries"][0]["name"] == "Anna"


def test_disqualify_publishes_an_edition_of_a_sealed_period_only(service, console, board):
    query = {"player": "ana", "board": "coins", "period": DAY}
    assert "is not sealed" in extract_text(console.get_page("/players/disqualify", **query), 409)
    archive_day(service)
    assert "is sealed" in extract_text(console.get_page("/players/set", **query), 409)
    assert "9,000 (rank 1)" in confirm_action(console, f"Disqualify from {DAY} on coins")
    assert list_edition_players(board) == [["ana", "bo"], ["bo"]]


def test_archived_results_show_the_last_edition_with_the_player(service, console):
    board = service.create_board(periods=["daily"], keep=0)
    board.submit_all({"ana": MAX_SCORE, "bo": 5})
    archive_day(service)
    correct_period(board, "ana")
    text = extract_text(console.get_page("/players/archives", player="ana"))
    assert f"Rank 1 with {MAX_SCORE:,} Superseded by edition 2" in text
    response = console.get_page("/players/archives", player="bo")
    assert "edition 2 Rank 1 with 5" in extract_text(response)
    assert "Rank 2" not in response.text
    path = find_link(response, f"Disqualify from {DAY} on coins", "/players/archives")
    assert console.post_form(path, reason="test").status == 303
    assert list_edition_players(board)[-1] == []


def test_archived_results_keep_the_editions_of_a_period_on_one_page(service, console, monkeypatch):
    monkeypatch.setattr(archived_results, "SOFT_TIMEOUT_SECONDS", -1)
    board = service.create_board(periods=["daily"], keep=0)
    for score in (5, 6):
        board.submit_all({"ana": 9, "bo": score})
        archive_day(service)
    correct_period(board, "ana")
    pages = iter_pages(console, "/players/archives?player=bo", "Search more archives")
    results = [re.findall(r"Rank \d with \d", extract_text(page)) for page in pages]
    assert results == [["Rank 1 with 5"], ["Rank 2 with 6"]]


def test_erase_is_offered_only_to_an_admin(service, console, board):
    assert find_link(console.get_page("/players", player="ana"), "Erase", "/players") is None
    assert "cannot be undone" in confirm_action(ConsoleClient(service), "Erase")
    assert board.get_rows() == [(1, "bo", 1500)]
    text = get_player_text(console)
    assert "Erased on" in text
    assert "Ana" not in text
