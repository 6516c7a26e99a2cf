"""Reads the rankings of an unpartitioned board. Each read is one script, and so one snapshot."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

from rankboard.domain.board import Board
from rankboard.domain.entry import Entry
from rankboard.domain.errors import InvalidInputError, PeriodArchivedError
from rankboard.domain.period import Period
from rankboard.domain.ranking import MAX_PAGE_ROWS, RankingPage, RankingScope, compute_ranks
from rankboard.redis_store import movement
from rankboard.redis_store.pipeline import Command, Task
from rankboard.redis_store.ranking_replies import parse_first_page, parse_page, parse_rank
from rankboard.redis_store.row_details import apply_row_details
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.redis_store.tiers import build_tier_request

ARCHIVED_REPLY = b"ARCHIVED"


def read_top(
    runner: ScriptRunner,
    scope: RankingScope,
    limit: int,
    offset: int = 0,
    after_member: bytes | None = None,
) -> RankingPage:
    """Other requests may share the page's entries, so the caller must not change them."""
    request = {"limit": limit, "offset": offset}
    arguments = build_cursor_arguments(runner.board, scope, after_member)
    reply = run_read(runner, "read_top", scope, request, arguments)
    if scope.now_micros and not (offset or arguments):
        return parse_first_page(runner.board, scope, reply)
    return parse_page(runner.board, scope, reply)


def read_rank(runner: ScriptRunner, scope: RankingScope) -> RankingPage:
    """The page's `offset` counts only the rows with a better rank, not those tied."""
    return parse_rank(runner.board, scope, run_read(runner, "read_rank", scope, {}))


def create_rank_task(runner: ScriptRunner, scope: RankingScope) -> Task[RankingPage]:
    command = build_read_command(runner, "read_rank", scope, {})
    [reply] = yield from runner.create_pipeline_task((command,), True)
    if reply == ARCHIVED_REPLY:
        raise PeriodArchivedError(runner.board.id, scope.period.id)
    return parse_rank(runner.board, scope, reply)


def read_around(runner: ScriptRunner, scope: RankingScope, radius: int) -> RankingPage:
    return parse_page(
        runner.board, scope, run_read(runner, "read_around", scope, {"radius": radius})
    )


def read_player_ranks(
    runner: ScriptRunner, scope: RankingScope, players: list[bytes]
) -> tuple[int, list[Entry]]:
    """Return the period's total, and the entries of the ranked `players` in rank order."""
    codec = runner.board.codec
    command = build_read_command(runner, "read_player_ranks", scope, {}, players)
    [(total, ranks, records, *details)] = run_reads(runner, scope, (command,))
    ranked_ids = [player.decode() for player in compress(players, ranks)]
    ranked_records = list(compress(records, ranks))
    entries = codec.unpack_entries(filter(None, ranks), ranked_ids, ranked_records)
    if details:
        apply_row_details(runner.board, entries, details)
    rows = sorted(
        (record[: codec.sort_key_size], player, entry)
        for record, player, entry in zip(ranked_records, ranked_ids, entries, strict=True)
    )
    sort_keys, entries = [row[0] for row in rows], [row[2] for row in rows]
    set_list_ranks(runner.board, scope, entries, sort_keys)
    return total, entries


def set_list_ranks(
    board: Board, scope: RankingScope, entries: list[Entry], sort_keys: list[bytes]
) -> None:
    """`entries` are in rank order."""
    ranks = compute_ranks(board.get_ties(scope.period), 0, 1, sort_keys, board.codec.score_size)
    for entry, rank_in_list in zip(entries, ranks, strict=True):
        entry.rank_in_list = rank_in_list


def iter_pages(runner: ScriptRunner, period: Period) -> Iterator[RankingPage]:
    """Read a whole period by offset, which in a sealed period not even an erasure changes."""
    _require_unpartitioned(runner.board)
    offset = 0
    while (page := read_top(runner, RankingScope(period), MAX_PAGE_ROWS, offset)).entries:
        yield page
        offset += len(page.entries)


def build_around_command(runner: ScriptRunner, scope: RankingScope, radius: int) -> Command:
    return build_read_command(runner, "read_around", scope, {"radius": radius})


def build_read_command(
    runner: ScriptRunner,
    script_name: str,
    scope: RankingScope,
    request: dict[str, Any],
    arguments: Sequence[bytes] = (),
) -> Command:
    keys = _add_scope(runner, scope, request)
    return runner.build_command(script_name, request, keys, (scope.player, *arguments))


def run_read(
    runner: ScriptRunner,
    script_name: str,
    scope: RankingScope,
    request: dict[str, Any],
    arguments: tuple[bytes, ...] = (),
) -> Any:
    keys = _add_scope(runner, scope, request)
    reply = runner.run_frequent(script_name, request, keys, (scope.player, *arguments), True)
    if reply == ARCHIVED_REPLY:
        raise PeriodArchivedError(runner.board.id, scope.period.id)
    return reply


def _add_scope(
    runner: ScriptRunner, scope: RankingScope, request: dict[str, Any]
) -> tuple[str, ...]:
    """Add the inputs of includes/ranking_read.lua to `request`, and return its keys."""
    board = runner.board
    if board.layout.sealed_ties:
        request["ties"] = board.get_ties(scope.period)
    if scope.grouping:
        request["grouping"] = board.codec.grouping_names.index(scope.grouping) + 1
        request["group"], request["by_group"] = scope.group, scope.by_group
    keys = runner.keys.get_period_keys(scope.period).keys
    if board.definition.movement and scope.now_micros:
        keys += movement.add_baseline(runner, scope, request)
    if (tiers := board.definition.tiers) and scope.now_micros and not scope.by_group:
        request["tiers"] = build_tier_request(board, tiers)
    return keys


def run_reads(runner: ScriptRunner, scope: RankingScope, commands: Sequence[Command]) -> list[Any]:
    _require_unpartitioned(runner.board)
    replies = runner.run_pipeline(commands, None, True)
    if ARCHIVED_REPLY in replies:
        raise PeriodArchivedError(runner.board.id, scope.period.id)
    return replies


def _require_unpartitioned(board: Board) -> None:
    if board.is_partitioned:
        raise RuntimeError(f"board {board.id} is partitioned; use redis_store.partitioned")


def build_cursor_arguments(
    board: Board, scope: RankingScope, member: bytes | None
) -> tuple[bytes, ...]:
    if not member:
        return ()
    if scope.by_group:
        _require_live_format(board, member)
    return (member,)


def _require_live_format(board: Board, group_member: bytes) -> None:
    """The formats order equal totals differently, so a cursor cannot continue in the other one."""
    # After the totals comes the top byte of the group's time or, in format 1, the grouping's tag.
    next_byte = group_member[board.codec.total_size :][:1]
    if next_byte.isdigit() if board.layout.live.has_group_times else next_byte == b"\0":
        raise InvalidInputError(
            "cursor: the ranking of groups has been rebuilt since; start again from the first page"
        )
