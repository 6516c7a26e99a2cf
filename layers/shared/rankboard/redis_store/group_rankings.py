"""Reads a sealed period's rankings of groups, for its archive."""

from collections.abc import Iterator

from msgspec import Raw, json

from rankboard.clock import to_datetime
from rankboard.domain.archive_rows import GroupRow
from rankboard.domain.entry import GroupEntry
from rankboard.domain.period import Period
from rankboard.domain.ranking import MAX_PAGE_ROWS, RankingScope
from rankboard.redis_store.ranking_reader import run_read
from rankboard.redis_store.ranking_replies import parse_page
from rankboard.redis_store.script_runner import ScriptRunner

# The index of the records in a page; see includes/ranking_read.lua.
_RECORDS_INDEX = 5


def iter_group_pages(
    runner: ScriptRunner, period: Period, grouping: str
) -> Iterator[list[GroupRow]]:
    scope, codec = (
        RankingScope(period, grouping=grouping, group="", by_group=True),
        runner.board.codec,
    )
    offset = 0
    while True:
        request = {"limit": MAX_PAGE_ROWS, "offset": offset}
        reply = run_read(runner, "read_top", scope, request)
        page, rows = parse_page(runner.board, scope, reply), []
        for entry, record in zip(page.entries, reply[_RECORDS_INDEX], strict=True):
            if isinstance(entry, GroupEntry):
                micros = int.from_bytes(record[codec.total_size : codec.group_sort_key_size])
                score, time = Raw(json.encode(entry.score)), to_datetime(micros) if micros else None
                rows.append(GroupRow(grouping, entry.rank, entry.group, score, entry.members, time))
        yield rows
        if (offset := offset + MAX_PAGE_ROWS) >= page.total:
            return
