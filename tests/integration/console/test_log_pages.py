"""The console's bans, audit log and webhooks."""

import re

import pytest

from rankboard.console.pages import bans
from support.console import ConsoleClient
from support.console_pages import read_form
from support.page_text import extract_text, iter_pages

WEBHOOK = {"url": "https://game.example/hooks", "events": ["period.closed", "import.finished"]}


@pytest.fixture
def console(service):
    return ConsoleClient(service)


def find_secret(response):
    return re.search(r"whsec_\S+", extract_text(response))[0]


@pytest.mark.parametrize(("prefix", "query"), [("", ""), ("/boards/coins", "?board=coins")])
def test_bans_are_paged_newest_first(service, console, monkeypatch, prefix, query):
    monkeypatch.setattr(bans, "PAGE_SIZE", 2)
    service.create_board()
    for player in ("p1", "p2", "p3"):
        service.clock.advance(seconds=1)
        service.call("PUT", f"{prefix}/bans", player=player, reason="bot")
    service.call("DELETE", "/players", player="p1")
    first, second = map(extract_text, iter_pages(console, f"/bans{query}", "Next page"))
    assert re.findall(r"(p\d) bot", first) == ["p3", "p2"]
    assert "Erased or unidentified player" in second


def test_lists_reject_a_bad_filter_or_cursor(console):
    assert "board:" in extract_text(console.get_page("/bans", board="missing"), 404)
    assert "cursor:" in extract_text(console.get_page("/bans", cursor="x"), 400)
    assert "cursor:" in extract_text(console.get_page("/audit", cursor="x"), 400)
    assert "board:" in extract_text(console.get_page("/audit", board="Not A Slug"), 400)


def test_audit_log_describes_and_filters_events(service, console):
    board = service.create_board()
    board.submit_all({"ana": 2**53 + 1, "bo": 1})
    board.call("DELETE", "/scores", min_score=2, reason="exploit")
    board.call("PATCH", "", {"title": "Coins"})
    service.create_board("cup").call("DELETE", "", confirm="cup")
    text = extract_text(console.get_page("/audit"))
    assert "Before 2027-01-05: 9,007,199,254,740,993 (rank 1)" in text
    assert "Title Coins" in text
    text = extract_text(console.get_page("/audit", board="cup"))
    assert ("Board deleted" in text, "exploit" in text) == (True, False)
    text = extract_text(console.get_page("/audit", player="ana"))
    assert ("Board deleted" in text, "exploit" in text) == (False, True)


def test_webhook_is_created_edited_tested_rotated_and_deleted(service, console):
    secret = find_secret(console.post_form("/webhooks", id="game", **WEBHOOK))
    form = read_form(console.get_page("/webhooks/game"))
    assert console.post_form("/webhooks/game", **form | {"boards": "cup, level-*"}).status == 303
    assert service.call("GET", "/webhooks/game")["boards"] == ["cup", "level-*"]
    assert console.post_form("/webhooks/game/test").status == 303
    assert "webhook.test Pending" in extract_text(console.get_page("/webhooks/game"))
    assert "1 pending" in extract_text(console.get_page("/webhooks"))
    assert "whsec_" not in console.get_page("/webhooks/game").text
    assert "new secret" in extract_text(console.get_page("/webhooks/game/rotate"))
    assert find_secret(console.post_form("/webhooks/game/rotate")) != secret
    assert service.call("GET", "/webhooks/game")["boards"] == ["cup", "level-*"]
    assert "1 still pending" in extract_text(console.get_page("/webhooks/game/delete"))
    assert console.post_form("/webhooks/game/delete").status == 303
    assert console.get_page("/webhooks/game").status == 404


def test_webhook_form_merges_a_concurrent_edit(service, console):
    service.call(
        "PUT", "/webhooks/game", WEBHOOK | {"events": ["player.overtaken", "period.closed"]}
    )
    form = read_form(console.get_page("/webhooks/game"))
    other_edit = {"url": "https://other.invalid/hook", "events": ["import.finished"]}
    service.call("PUT", "/webhooks/game", other_edit)
    response = console.post_form("/webhooks/game", **form | {"boards": "A"})
    assert response.status == 400
    response = console.post_form("/webhooks/game", **read_form(response) | {"boards": "cup"})
    assert f"url is now {other_edit['url']}" in extract_text(response, 412)
    assert service.call("GET", "/webhooks/game")["boards"] is None
    assert console.post_form("/webhooks/game", **read_form(response)).status == 303
    expected = other_edit | {"boards": ["cup"]}
    assert service.call("GET", "/webhooks/game").items() >= expected.items()


@pytest.mark.parametrize(
    "fields", [{"id": "game"}, {"id": "A b"}, {"url": "not a url"}, {"events": []}, {"boards": "A"}]
)
def test_webhook_form_names_the_invalid_field(service, console, fields):
    service.call("PUT", "/webhooks/game", WEBHOOK)
    response = console.post_form("/webhooks", **{"id": "other"} | WEBHOOK | fields)
    assert re.search(rf"Webhooks {next(iter(fields))}\b", extract_text(response, 400))
    assert len(service.call("GET", "/webhooks")["webhooks"]) == 1
