"""Scans a period that is not archived, and sorts and ranks its entries on disk."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from msgspec import Raw, Struct, json, structs

from rankboard.domain.archive_ranking import ArchiveRanker
from rankboard.domain.archive_rows import ArchiveRow, ArchiveRules, decode_rows
from rankboard.domain.board_definition import BoardDefinition, TiePolicy
from rankboard_tools.client import Client, build_board_path
from rankboard_tools.errors import CliError

_ROWS_PER_PAGE = 1000
# A scan may repeat an id, and its last row is the latest. That is rare, and SQLite evaluates the
# second subquery only if it happened.
_DELETE_REPEATED_ROWS = """
DELETE FROM entries WHERE id IN (SELECT id FROM entries GROUP BY id HAVING count(*) > 1)
AND rowid NOT IN (SELECT max(rowid) FROM entries GROUP BY id)
"""


class _Row(Struct, gc=False):
    id: str
    score_key: str
    time_key: str
    entry: Raw


class _Page(Struct):
    ties: TiePolicy
    rows: list[_Row]
    next_cursor: str | None


def iter_live_blocks(client: Client, board_id: str, period_id: str) -> Iterator[bytes]:
    """Download every entry before yielding the first block of lines."""
    try:
        # An empty name opens a temporary file, of which only a small cache is in memory.
        with closing(sqlite3.connect("")) as database:
            database.execute("CREATE TABLE entries (id, score_key, time_key, entry)")
            for page in _iter_pages(client, board_id, period_id):
                database.executemany(
                    "INSERT INTO entries VALUES (?, ?, ?, ?)",
                    map(structs.astuple, page.rows),
                )
            yield from _iter_ranked_blocks(database, _fetch_rules(client, board_id, page.ties))
    except sqlite3.OperationalError as error:
        raise CliError(f"Cannot sort the entries in the temporary directory: {error}") from None


def _fetch_rules(client: Client, board_id: str, ties: TiePolicy) -> ArchiveRules:
    response = client.send_request("GET", build_board_path(board_id), retry=True)
    fields = json.decode(response.content, type=dict[str, Raw])
    # The response adds fields such as `id` to the definition.
    stated = {name: fields[name] for name in BoardDefinition.__struct_fields__ if name in fields}
    return ArchiveRules.from_definition(
        json.decode(json.encode(stated), type=BoardDefinition), ties
    )


def _iter_pages(client: Client, board_id: str, period_id: str) -> Iterator[_Page]:
    path, query = build_board_path(board_id, "export"), {"period": period_id}
    while True:
        response = client.send_request("GET", path, query=query, retry=True)
        yield (page := json.decode(response.content, type=_Page))
        if page.next_cursor is None:
            return
        query["cursor"] = page.next_cursor


def _iter_ranked_blocks(database: sqlite3.Connection, rules: ArchiveRules) -> Iterator[bytes]:
    """Add the same ranks and derived fields as an archive has."""

    def iter_row_pages(query: str) -> Iterator[list[ArchiveRow]]:
        cursor = database.execute(query)
        while batch := cursor.fetchmany(_ROWS_PER_PAGE):
            yield decode_rows(b"\n".join([entry for (entry,) in batch]))

    database.execute(_DELETE_REPEATED_ROWS)
    [(total,)] = database.execute("SELECT count(*) FROM entries")
    ranker = ArchiveRanker(rules, total)
    ranker.count_groups(iter_row_pages("SELECT entry FROM entries"))
    for rows in iter_row_pages("SELECT entry FROM entries ORDER BY score_key, time_key, id"):
        yield json.Encoder().encode_lines(ranker.rank_rows(rows))
