"""The server time of the console's players, imports, bans, audit log and webhooks."""

import io
import re
import time
from base64 import b64encode
from collections.abc import Iterator
from html import unescape
from operator import itemgetter
from statistics import median
from urllib.parse import parse_qsl

import openpyxl

from benchmarks.boards import BenchmarkBoard
from benchmarks.environment import BenchmarkEnvironment, get_app_context
from benchmarks.invocations import HttpInvocation, build_invocation, check_result, time_handler
from benchmarks.players import format_player_id, format_player_name
from benchmarks.report import format_duration, format_table
from rankboard.services.import_overview import MAX_SAMPLE_BYTES, TEXT_SAMPLE_BYTES
from rankboard.services.player_lookup import MAX_READ_BOARDS, MAX_SCANNED_BOARDS

ARCHIVE_COUNT = 5
BAN_COUNT = 200
DELIVERY_COUNT = 50
HISTORY_LENGTH = 100
IMPORT_COUNT = 10
# With 1,000,000 players, the workbook is nearly MAX_SAMPLE_BYTES.
PLAYERS_PER_WORKBOOK_ROW = 12
_NEXT_LINK = re.compile(r'rel="next" href="[^"?]*\?([^"]*)"')


def measure_support_pages(environment: BenchmarkEnvironment) -> Iterator[str]:
    options, player = environment.options, format_player_id(7)
    board_count = options.player_count // 100
    archive_seconds = _measure_archive_search(environment)
    environment.start_server()
    board = BenchmarkBoard("huge", options.player_count, name_search=True, history=HISTORY_LENGTH)
    board.import_players()
    with environment.use_filesystem_store():
        import_id = _create_events(board, player)
        for index in range(board_count - 1):
            level = BenchmarkBoard(f"level-{index:05}", 1)
            if index < MAX_READ_BOARDS:
                level.build_invocation("POST", "/scores", {"player": player, "score": 1}).run()
        rows, invocations = [], _build_invocations(player, import_id, options.player_count)
        for label, invocation in invocations.items():
            invocation.run()
            samples = [_measure_page(invocation) for _ in range(options.round_count)]
            rows.append(
                [label, *(format_duration(median(column)) for column in zip(*samples, strict=True))]
            )
        batch_seconds = [seconds for seconds, _ in _iter_batches("/console/players", player)]
    yield format_table(
        "The console's support pages",
        f"""Whole handlers with {board_count:,} boards, one of which has {options.player_count:,}
        entries, and a filesystem object store. A player's page reads {MAX_SCANNED_BOARDS} boards in
        each request: all of them take {len(batch_seconds)} requests and
        {format_duration(sum(batch_seconds))}, and the slowest takes
        {format_duration(max(batch_seconds))}. Finding a player's results in the last rows of
        {ARCHIVE_COUNT} archives of {options.player_count:,} entries takes
        {format_duration(sum(archive_seconds))}, and its slowest request takes
        {format_duration(max(archive_seconds))}.""",
        ["Page", "Median", "Handler CPU"],
        rows,
    )


def _create_events(board: BenchmarkBoard, player: str) -> str:
    """Return the id of an import."""
    for score in range(HISTORY_LENGTH):
        board.build_invocation("POST", "/scores", {"player": player, "score": score}).run()
    for index in range(BAN_COUNT):
        build_invocation("PUT", "/bans", player=f"cheat-{index}", reason="speed hack").run()
    for method in ("PUT", "DELETE") * 10:
        board.build_invocation(method, "/bans", player=player, reason="appeal").run()
    webhook = {"url": "https://game.example/hooks", "events": ["period.closed"]}
    build_invocation("PUT", "/webhooks/game", webhook).run()
    for _ in range(DELIVERY_COUNT):
        build_invocation("POST", "/webhooks/game/test").run()
    statuses = [
        board.build_invocation("POST", "/imports", {}).fetch_json() for _ in range(IMPORT_COUNT)
    ]
    return str(statuses[0]["id"])


def _build_invocations(player: str, import_id: str, player_count: int) -> dict[str, HttpInvocation]:
    def build_get(path: str, expected_text: str, **query: object) -> HttpInvocation:
        return build_invocation("GET", f"/console{path}", **query).expect_substrings(expected_text)

    row_count = player_count // PLAYERS_PER_WORKBOOK_ROW
    return {
        "Search by name": build_get("/players", "Rank ", q=format_player_name(7)),
        f"A player on {MAX_READ_BOARDS} boards": build_get(
            "/players", "level-00008", player=player
        ),
        f"A player's {HISTORY_LENGTH} submissions": build_get(
            "/players", "No. 1\n", player=player, board="huge"
        ),
        "A confirmation": build_get("/players/remove", "is deleted", player=player, board="huge"),
        "Imports": build_get("/boards/huge/imports", import_id),
        f"A preview of {TEXT_SAMPLE_BYTES >> 10} KiB": _build_preview(_build_csv(), truncated=1),
        f"A preview of a workbook of {row_count:,} rows": _build_preview(
            _build_workbook(row_count)
        ),
        "An import's progress": build_get(f"/boards/huge/imports/{import_id}", "Waiting"),
        "Bans": build_get("/bans", "speed hack"),
        "The audit log": build_get("/audit", "Webhook tested"),
        "A webhook's deliveries": build_get("/webhooks/game", "webhook.test"),
    }


def _build_preview(sample: bytes, **query: object) -> HttpInvocation:
    form = build_invocation("GET", "/console/boards/huge/imports").run()[1]["body"]
    path = "/console/boards/huge/imports/preview"
    invocation = build_invocation("POST", path, header="on", **query)
    invocation.event["headers"]["x-csrf-token"] = re.findall(r'csrf_token" value="(\w+)', form)[0]
    invocation.event |= {"body": b64encode(sample).decode(), "isBase64Encoded": True}
    return invocation.expect_substrings("valid rows")


def _iter_rows(row_count: int) -> Iterator[tuple[str, str, str | int]]:
    yield "player", "name", "score"
    for index in range(row_count):
        yield format_player_id(index), format_player_name(index), index


def _build_csv() -> bytes:
    lines = (f"{player},{name},{score}\n" for player, name, score in _iter_rows(9999))
    return "".join(lines).encode()[:TEXT_SAMPLE_BYTES]


def _build_workbook(row_count: int) -> bytes:
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in _iter_rows(row_count):
        workbook.active.append(row)
    workbook.save(file)
    check_result(file.tell() <= MAX_SAMPLE_BYTES, file.tell())
    return file.getvalue()


def _measure_page(invocation: HttpInvocation) -> tuple[float, float]:
    get_app_context().board_cache.clear()
    started_cpu_seconds = time.process_time()
    return invocation.measure_seconds(), time.process_time() - started_cpu_seconds


def _measure_archive_search(environment: BenchmarkEnvironment) -> list[float]:
    environment.start_server()
    player_count = environment.options.player_count
    board = BenchmarkBoard("archived", player_count)
    for _ in range(ARCHIVE_COUNT):
        board.import_players()
        board.build_invocation("POST", "/reset").run()
    time_handler("NightlyResetFunction", {})
    last_index, _ = min(board.players, key=itemgetter(1))
    batches = list(_iter_batches("/console/players/archives", format_player_id(last_index)))
    result_count = sum(body.count(f"Rank {player_count:,} ") for _, body in batches)
    check_result(result_count == ARCHIVE_COUNT, batches)
    return [seconds for seconds, _ in batches]


def _iter_batches(path: str, player: str) -> Iterator[tuple[float, str]]:
    """Yield the seconds and the body of each request of a search."""
    query = {"player": player}
    while query:
        seconds, response = build_invocation("GET", path, None, **query).run()
        yield seconds, response["body"]
        next_link = _NEXT_LINK.search(response["body"])
        query = dict(parse_qsl(unescape(next_link[1]))) if next_link else {}
