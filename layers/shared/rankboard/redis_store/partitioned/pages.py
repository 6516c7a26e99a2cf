"""Reads a page of a ranking: by offset, by cursor, in a score range, or around a player."""

from rankboard.domain.ranking import MAX_PAGE_ROWS, RankingPage, RankingScope, RowSelection
from rankboard.domain.score_range import ScoreRange
from rankboard.redis_store.partitioned import offsets
from rankboard.redis_store.partitioned.counts import create_count_task, get_view
from rankboard.redis_store.partitioned.details import create_details_task
from rankboard.redis_store.partitioned.reads import (
    Row,
    apply_page_group,
    create_read_task,
    create_scope_task,
    list_other_runners,
)
from rankboard.redis_store.partitioned.windows import (
    MergedWindow,
    create_windows_task,
    estimate_share,
    parse_window,
)
from rankboard.redis_store.partitions import gather_tasks
from rankboard.redis_store.pipeline import Task
from rankboard.redis_store.ranking_replies import parse_page
from rankboard.redis_store.script_runner import ScriptRunner


def create_page_task(runner: ScriptRunner, selection: RowSelection) -> Task[RankingPage]:
    if selection.radius is not None:
        return (yield from create_around_task(runner, selection.scope, selection.radius))
    scope = yield from create_scope_task(runner, selection.scope)
    window, indexes = yield from create_rows_task(runner, scope, selection)
    page = yield from _create_result_task(runner, scope, window, indexes)
    page.matched_indexes = window.start_index, window.stop_index
    return page


def create_viewer_pages_task(
    runner: ScriptRunner, selection: RowSelection, radius: int
) -> Task[tuple[RankingPage, RankingPage | None]]:
    """Return the page and, if the scope has a player, the rows around that player."""
    tasks = [create_page_task(runner, selection)]
    if selection.scope.player:
        tasks.append(create_around_task(runner, selection.scope, radius))
    page, *viewer_pages = yield from gather_tasks(tasks)
    return page, viewer_pages[0] if viewer_pages else None


def create_rows_task(
    runner: ScriptRunner, scope: RankingScope, selection: RowSelection
) -> Task[tuple[MergedWindow, range]]:
    """Return a window that covers the selected rows, and their indexes. `scope` names its group."""
    runners, score_range = runner.list_partition_runners(), selection.score_range
    pivot, before_count, after_count = yield from _create_pivot_task(runners, scope, selection)
    counts = [estimate_share(count, len(runners)) for count in (before_count, after_count)]
    for _ in range(2):
        windows = yield from create_windows_task(
            runners, scope, pivot, counts[0], counts[1], score_range
        )
        window = MergedWindow(windows)
        indexes = _select_indexes(
            selection, window.total, window.start_index, window.stop_index, window.pivot_index
        )
        if window.covers(indexes):
            return window, indexes
        # One partition has more than its share of the rows, or writes have moved the offset.
        counts = [
            min(max(count, distance), MAX_PAGE_ROWS + offsets.MAX_SKIPPED_ROWS)
            for count, distance in (
                (before_count, window.pivot_index - indexes.start),
                (after_count, indexes.stop - window.pivot_index),
            )
        ]
    # Writes keep moving the offset. The nearest rows are returned, with their own ranks.
    first_index = max(window.first_index, min(indexes.start, window.end_index - len(indexes)))
    return window, range(first_index, min(first_index + len(indexes), window.end_index))


def create_around_task(runner: ScriptRunner, scope: RankingScope, radius: int) -> Task[RankingPage]:
    """The player's partition is read only once, so a concurrent write cannot move the center."""
    own_runner, row_count = runner.get_player_runner(scope.player), 2 * radius + 1
    # At either end of the board, all of the other rows are on one side.
    request = {"radius": row_count}
    [page] = yield from create_read_task([own_runner], "read_around", scope, request)
    scope, others = apply_page_group(scope, page), list_other_runners(own_runner)
    own_window = parse_window(runner.board, page, 0, page[0], 0)
    if not own_window.rows:
        view = get_view(scope)
        counts = yield from create_count_task(others, {view: ()}, scope.now_micros)
        return RankingPage(own_window.total + counts[view].total, scope.group or None, 0, [], b"")
    position = [row.player for row in own_window.rows].index(scope.player)
    own_window.pivot_index = own_window.first_index + position
    pivot = own_window.rows[position].member
    for count in (estimate_share(row_count, len(others) + 1), row_count):
        windows = yield from create_windows_task(others, scope, pivot, count, count)
        window = MergedWindow([own_window, *windows])
        first_index = max(0, min(window.pivot_index - radius, window.total - row_count))
        indexes = range(first_index, min(first_index + row_count, window.total))
        if window.covers(indexes):
            break
    return (yield from _create_result_task(runner, scope, window, indexes))


def _create_pivot_task(
    runners: list[ScriptRunner], scope: RankingScope, selection: RowSelection
) -> Task[tuple[bytes, int, int]]:
    """Return a bound near the selected rows, and how far before and after it they can be."""
    limit, score_range = selection.limit, selection.score_range or ScoreRange()
    if member := selection.cursor_member:
        # No id contains a zero byte, so this bound is the first one after the member.
        return (member, limit, 0) if selection.is_backward else (member + b"\0", 0, limit)
    offset = selection.first_rank - 1 if selection.first_rank else selection.offset
    if offset <= offsets.MAX_SKIPPED_ROWS:
        if selection.is_backward:
            return score_range.stop, offset + limit, 0
        return score_range.start, 0, offset + limit

    def find_index(total: int, start_index: int, stop_index: int) -> int:
        return _select_indexes(selection, total, start_index, stop_index, 0).start

    max_offset = None if selection.is_backward else offset
    pivot, skipped_count = yield from offsets.create_pivot_task(
        runners, scope, score_range, find_index, max_offset
    )
    return pivot, 0, skipped_count + limit


def _select_indexes(
    selection: RowSelection, total: int, start_index: int, stop_index: int, pivot_index: int
) -> range:
    """The counterpart of read_range.lua. With a cursor, `pivot_index` is its position."""
    offset, limit = selection.offset, selection.limit
    if selection.first_rank:
        offset = max(0, min(selection.first_rank - 1, total - limit))
    if selection.is_backward:
        end_index = pivot_index if selection.cursor_member else stop_index - offset
        return range(max(start_index, end_index - limit), end_index)
    first_index = pivot_index if selection.cursor_member else start_index + offset
    return range(first_index, min(stop_index, first_index + limit))


def _create_result_task(
    runner: ScriptRunner, scope: RankingScope, window: MergedWindow, indexes: range
) -> Task[RankingPage]:
    board, rows = runner.board, window.get_rows(indexes)
    better_count = indexes.start
    if rows and board.get_ties(scope.period) == "shared":
        better_count = window.count_better(rows[0].member[: board.codec.score_size])
    return create_entries_task(runner, scope, window.total, indexes.start, better_count + 1, rows)


def create_entries_task(
    runner: ScriptRunner,
    scope: RankingScope,
    total: int,
    offset: int,
    first_rank: int,
    rows: list[Row],
) -> Task[RankingPage]:
    """Return the page of these consecutive rows."""
    group = scope.group and scope.group.encode()
    players, records = b"\0".join([row.player for row in rows]), [row.record for row in rows]
    page = parse_page(runner.board, scope, [total, group, offset, first_rank, players, records])
    yield from create_details_task(runner, scope, total, rows, page.entries)
    return page
