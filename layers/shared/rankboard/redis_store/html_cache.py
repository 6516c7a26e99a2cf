"""The cache of rendered tables: one short-lived hash per board, with one field per selection."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256

from msgspec import msgpack

from rankboard.domain.board import FORMAT_VERSION, Board
from rankboard.domain.errors import RedisUnavailableError
from rankboard.domain.ranking import RankingPage, RenderedTable, RowSelection
from rankboard.redis_store import ranking_reader
from rankboard.redis_store.client import CommandError
from rankboard.redis_store.pipeline import Command
from rankboard.redis_store.ranking_replies import parse_page
from rankboard.redis_store.script_runner import ScriptRunner, StaleBoardError

CACHE_TTL_SECONDS = 5
MAX_CACHE_BYTES = 4 << 20

_decode_table = msgpack.Decoder(RenderedTable).decode


def get_or_render_table(
    runner: ScriptRunner,
    selection: RowSelection,
    variant: str,
    render: Callable[[RankingPage], str],
    viewer_selection: RowSelection | None = None,
) -> tuple[RenderedTable, RankingPage | None]:
    """Return the table and, from the same round trip but never cached, the viewer's rows.

    `variant` identifies everything that `render` depends on besides the board and the rows.
    """
    board = runner.board
    commands = [_build_read_command(runner, selection, variant)]
    if viewer_selection:
        scope, radius = viewer_selection.scope, viewer_selection.radius or 0
        commands.append(ranking_reader.build_around_command(runner, scope, radius))
    reply, *viewer_replies = ranking_reader.run_reads(runner, selection.scope, commands)
    viewer_page = None
    if viewer_selection:
        viewer_page = parse_page(board, viewer_selection.scope, viewer_replies[0])
    if isinstance(reply, bytes):
        return _decode_table(reply), viewer_page

    page_reply, field, edition, has_capacity = reply
    page = parse_page(board, selection.scope, page_reply)
    table = render_table(page, render)
    # Anyone can request any number of empty selections, which would fill the cache.
    if has_capacity and page.entries:
        store_table(runner, field, edition, msgpack.encode(table))
    return table, viewer_page


def render_table(page: RankingPage, render: Callable[[RankingPage], str]) -> RenderedTable:
    html = render(page)
    return RenderedTable(html, sha256(html.encode()).hexdigest(), page.total, page.group)


def _build_read_command(runner: ScriptRunner, selection: RowSelection, variant: str) -> Command:
    request = {
        "field": build_cache_field(runner.board, selection, variant),
        "max_bytes": MAX_CACHE_BYTES,
        "limit": selection.limit,
        "offset": selection.offset,
        "radius": selection.radius,
    }
    arguments = ranking_reader.build_cursor_arguments(
        runner.board, selection.scope, selection.cursor_member
    )
    return ranking_reader.build_read_command(
        runner, "read_html", selection.scope, request, arguments
    )


def store_table(runner: ScriptRunner, field: bytes, edition: bytes, value: bytes) -> None:
    request = {"max_bytes": MAX_CACHE_BYTES, "ttl_seconds": CACHE_TTL_SECONDS}
    with suppress(StaleBoardError, RedisUnavailableError, CommandError):
        runner.run("store_html", request, (), (field, edition, value))


def build_cache_field(board: Board, selection: RowSelection, variant: str) -> str:
    """The script appends the group. A player or a cursor contains an id, hence the keyed hash."""
    scope = selection.scope
    ranking = (scope.period.id, scope.grouping, scope.by_group)
    page = (selection.limit, selection.offset, selection.cursor_member)
    center = None if selection.radius is None else (scope.player, selection.radius)
    return board.compute_keyed_hash(
        msgpack.encode((FORMAT_VERSION, variant, ranking, page, center))
    )
