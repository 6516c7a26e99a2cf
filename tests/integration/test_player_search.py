import gzip
import io
import json
import random
import tracemalloc
import zlib
from contextlib import ExitStack, contextmanager

import pytest

from rankboard.object_store import archive_file, archive_search
from rankboard.object_store.archive_file import CorruptArchiveError
from rankboard.services import player_data

ARCHIVE_PREFIX = "archives/old/0123456789abcdef012/"
ROWS_PER_FLUSH = 5000


def iter_pages(service, **query):
    cursor = None
    for _ in range(200):
        yield (page := service.call("GET", "/players", player="ana", cursor=cursor, **query))
        if (cursor := page["next_cursor"]) is None:
            return
    pytest.fail("the search makes no progress")


def list_archived_ranks(pages):
    return [(row["period"], row["entry"]["rank"]) for page in pages for row in page["archives"]]


def put_archive(service, period_id, ana_rank, flush_mode=zlib.Z_FULL_FLUSH, row_count=30_000):
    """Every other row has the searched text in its metadata."""
    rng, file = random.Random(ana_rank), io.BytesIO()
    with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=1) as compressed:
        for rank in range(1, row_count + 1):
            player = "ana" if rank == ana_rank else rng.randbytes(40).hex()
            row = {"rank": rank, "player": player, "metadata": {"player": "ana"}}
            compressed.write(json.dumps(row, separators=(",", ":")).encode() + b"\n")
            if flush_mode and rank % ROWS_PER_FLUSH == 0:
                compressed.flush(flush_mode)
    key = f"{ARCHIVE_PREFIX}{period_id}.jsonl.gz"
    service.object_store.put(key, file.getvalue())
    return key


@pytest.fixture
def expired_deadline(monkeypatch):
    monkeypatch.setattr(player_data, "PAGE_TIMEOUT_SECONDS", -1)


def test_get_player_data_resumes_inside_a_board(service, peer, monkeypatch):
    monkeypatch.setattr(player_data, "MAX_PAGE_RESULTS", 4)
    monkeypatch.setattr(player_data, "PERIODS_PER_SCRIPT", 2)
    service.create_board("a").call("PUT", "/bans", player="ana")
    board = service.create_board(periods=["hourly"], keep=100)
    for hour in range(11):
        board.submit("ana", hour)
        service.clock.advance(hours=1)
    service.create_board("z").submit("ana", 11)
    pages = []
    for page in iter_pages(service):
        pages.append(page)
        peer.call("PATCH", "/boards/coins", {"title": str(len(pages))})
    boards = [board_data for page in pages for board_data in page["boards"]]
    assert [board_data["board"] for board_data in boards] == ["a", "coins", "coins", "coins", "z"]
    scores = [item["entry"]["score"] for board_data in boards for item in board_data["entries"]]
    assert scores == list(range(12))
    pages = list(iter_pages(service, board="coins"))
    assert [len(page["boards"][0]["entries"]) for page in pages] == [4, 4, 3]


def test_get_player_data_of_one_board_finds_hidden_entries_and_no_archive(
    service, expired_deadline
):
    put_archive(service, "first", 1, row_count=1)
    service.create_board("other").submit("ana", 1)
    board = service.create_board()
    board.submit("ana", 5)
    board.call("PUT", "/bans", player="ana")
    [page] = iter_pages(service, board="coins")
    [board_data] = page["boards"]
    assert (board_data["entries"][0]["entry"]["score"], page["archives"]) == (5, [])
    service.call("GET", "/players", player="ana", board="unknown", expect=404)


@pytest.mark.parametrize("ana_rank", [1, ROWS_PER_FLUSH, ROWS_PER_FLUSH + 1, 30_000])
def test_get_player_data_resumes_inside_an_archive(service, expired_deadline, ana_rank):
    put_archive(service, "first", ana_rank)
    put_archive(service, "second", None)
    pages = list(iter_pages(service))
    assert list_archived_ranks(pages) == [("first", ana_rank)]
    assert len(pages) >= 7


@pytest.mark.parametrize("flush_mode", [None, zlib.Z_SYNC_FLUSH])
def test_get_player_data_completes_an_archive_without_restart_points(
    service, expired_deadline, flush_mode
):
    put_archive(service, "first", 30_000, flush_mode)
    assert list_archived_ranks(iter_pages(service)) == [("first", 30_000)]


@pytest.mark.parametrize("row_count", [1, 30_000])
def test_get_player_data_restarts_an_archive_that_was_rewritten(
    service, expired_deadline, row_count
):
    put_archive(service, "first", None)
    pages = iter_pages(service)
    for _ in range(3):
        assert next(pages)["next_cursor"]
    put_archive(service, "first", 1, row_count=row_count)
    assert list_archived_ranks(pages) == [("first", 1)]


def test_get_player_data_resumes_inside_an_archive_that_the_service_wrote(
    service, expired_deadline, monkeypatch
):
    monkeypatch.setattr(archive_file, "RESTART_INTERVAL_BYTES", 1)
    board, rng = service.create_board(), random.Random(1)
    board.submit_all({rng.randbytes(64).hex(): 2 for _ in range(10_000)} | {"ana": 1})
    period_id = board.call("POST", "/reset")["archive"]
    assert len(board.read_archive(period_id)) == 10_001
    pages = list(iter_pages(service))
    assert list_archived_ranks(pages) == [(period_id, 10_001)]
    assert len(pages) >= 6


def test_search_archives_keeps_the_order_and_skips_a_deleted_archive(service):
    ranks = range(1, 2 * archive_search.MAX_OPEN_ARCHIVES)
    keys = [put_archive(service, f"day-{rank}", rank, row_count=rank) for rank in ranks]
    keys.insert(3, f"{ARCHIVE_PREFIX}deleted.jsonl.gz")
    results = list(archive_search.search_archives(service.object_store, keys, "ana", None))
    assert [key for key, result in results if result is None] == keys
    assert [json.loads(bytes(row))["rank"] for _, row in results if row] == list(ranks)


def test_search_archives_closes_each_archive_when_it_is_closed(service, monkeypatch):
    keys = [put_archive(service, f"day-{index}", 1, row_count=1) for index in range(4)]
    store, closed_keys = service.object_store, []
    open_object = store.open

    @contextmanager
    def record_close(key):
        with ExitStack() as stack:
            stack.callback(closed_keys.append, key)
            yield stack.enter_context(open_object(key))

    monkeypatch.setattr(store, "open", record_close)
    results = archive_search.search_archives(store, keys, "ana", None)
    next(results)
    assert closed_keys == []
    results.close()
    assert closed_keys == keys


def test_search_archive_uses_constant_memory(service):
    key = f"{ARCHIVE_PREFIX}large.jsonl.gz"
    service.object_store.put(key, gzip.compress(b'{"player":"bo"}\n' * (4 << 20)))
    tracemalloc.start()
    try:
        list(archive_search.search_archive(service.object_store, key, "ana"))
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()


def test_search_archive_rejects_a_truncated_file(service):
    key = put_archive(service, "first", None, row_count=100)
    service.object_store.put(key, service.object_store.read(key)[:-100])
    with pytest.raises(CorruptArchiveError):
        list(archive_search.search_archive(service.object_store, key, "ana"))


@pytest.mark.parametrize("cursor", ["coins", "archives/", "é", "kQU"])
def test_get_player_data_rejects_an_invalid_cursor(service, cursor):
    error = service.call("GET", "/players", player="ana", cursor=cursor, expect=400)
    assert error["detail"].startswith("cursor: ")
