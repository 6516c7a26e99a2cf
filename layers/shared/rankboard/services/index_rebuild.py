"""Brings a board's keys up to its definition and the current format, while it serves requests.

No step takes a lock. The progress is in Redis, so a later or a concurrent run continues from it.
See board_layout.py for the phases.
"""

import time

from rankboard.domain import live_change
from rankboard.domain.board import FORMAT_VERSION, Board
from rankboard.domain.board_layout import BoardLayout
from rankboard.domain.board_state import BoardState
from rankboard.domain.errors import RedisOutOfMemoryError, UnknownBoardError
from rankboard.domain.live_change import BoardStatus
from rankboard.redis_store import board_repository, index_repository, period_repository
from rankboard.redis_store.board_memory import get_memory_usage
from rankboard.redis_store.index_repository import IndexTarget
from rankboard.redis_store.script_runner import ScriptRunner, StaleBoardError
from rankboard.services import reset_replay
from rankboard.services.context import AppContext
from rankboard.services.watermarks import log_operation


def run_index_rebuild(context: AppContext, board: Board, deadline: float) -> None:
    """No step of a rebuild starts after `deadline`, a monotonic time.

    Each phase is a new revision, so `board` may be stale afterwards.
    """
    current: Board | None = board
    while current and is_rebuild_pending(current):
        runner = context.get_first_runner(current)
        try:
            # These two ignore the deadline: a period that was cut short could be announced,
            # and an erasure does not reach a dropped index.
            if current.dropped_kinds:
                detach_dropped_periods(context, runner)
            elif current.layout.dropping:
                _drop_index(runner)
            elif time.monotonic() >= deadline or not _run_phase(context, runner, deadline):
                return
        except StaleBoardError, UnknownBoardError:
            pass  # The reloaded board says which phase is next.
        current = board_repository.find_board(context.redis, *board.ref)


def is_rebuild_pending(board: Board) -> bool:
    """A deleted board needs no rebuild, because archiving frees the keys of both indexes."""
    layout = board.layout
    is_outdated = layout.live.format_version < FORMAT_VERSION
    has_work = is_outdated or layout.secondary or live_change.list_pending_fields(board)
    return bool(has_work) and not board.is_deleted


def get_board_status(context: AppContext, board: Board) -> BoardStatus:
    runner = context.get_first_runner(board)
    # This also verifies that `board` is the current revision.
    targets = _list_targets(runner)
    pending = live_change.list_pending_fields(board)
    status = BoardStatus(
        board.id, "waiting" if pending else "ready", pending, board.live_content.ties, None
    )
    if board.layout.building:
        done_count, entry_count = index_repository.count_backfilled(runner, targets)
        status.state, status.percent_done = "rebuilding", 100 * done_count // max(entry_count, 1)
    return status


def detach_dropped_periods(context: AppContext, runner: ScriptRunner) -> None:
    """Reset them, so that their archives have ids of their own and the kind can be added again."""
    board = runner.board
    state = period_repository.get_board_state(runner)
    for period, end_micros in live_change.list_dropped_periods(state):
        # First, because a period that has only hidden entries leaves nothing to log afterward.
        if not period_repository.count_entries(runner, [period])[0]:
            log_operation(
                context, board, "reset", period_id=period.build_reset_period(end_micros).id
            )
        reset_replay.reset_period(runner, period, end_micros)
    # From the state, so that this includes the resets of an interrupted run.
    for period in period_repository.get_board_state(runner).stored_periods:
        if period.is_reset and period.kind in board.dropped_kinds:
            log_operation(context, board, "reset", period_id=period.id)
    board_repository.update_board(runner, live_change.clear_dropped_kinds(board))


def _run_phase(context: AppContext, runner: ScriptRunner, deadline: float) -> bool:
    """Return False if the rebuild cannot continue in this run."""
    board, layout = runner.board, runner.board.layout
    if live_change.is_rebuild_outdated(board):
        _save_layout(runner, layout.abandon_rebuild())
    elif layout.building:
        return _backfill_and_switch(context, runner, deadline)
    elif _needs_backfill(board):
        return _start_rebuild(context, runner)
    else:
        state = period_repository.get_board_state(runner)
        content = board.expected_content if layout.live.content else None
        updated = _create_switch(context, state, layout.relabel_index(FORMAT_VERSION, content))
        board_repository.update_board(runner, updated, state.usage_fingerprint)
    return True


def _needs_backfill(board: Board) -> bool:
    has_totals = any(grouping.total for grouping in board.definition.groups.values())
    lacks_times = has_totals and not board.layout.live.has_group_times
    return lacks_times or not board.live_content.has_same_keys(board.expected_content)


def _start_rebuild(context: AppContext, runner: ScriptRunner) -> bool:
    board = runner.board
    index_bytes = index_repository.estimate_index_bytes(runner, _list_targets(runner))
    if not get_memory_usage(runner).has_background_capacity(index_bytes):
        context.telemetry.logger.warning(
            "Index rebuild deferred: not enough memory", board=board.id, required_bytes=index_bytes
        )
        return False
    _save_layout(runner, board.layout.start_rebuild(FORMAT_VERSION, board.expected_content))
    return True


def _backfill_and_switch(context: AppContext, runner: ScriptRunner, deadline: float) -> bool:
    board, state = runner.board, period_repository.get_board_state(runner)
    for target in index_repository.list_targets(state):
        is_done = False
        while not is_done:
            if time.monotonic() >= deadline:
                return False
            try:
                if not get_memory_usage(runner).has_background_capacity():
                    _abandon_rebuild(context, runner)
                    return False
                is_done = index_repository.backfill_batch(runner, target)
            except RedisOutOfMemoryError:
                _abandon_rebuild(context, runner)
                return False
    switched = _create_switch(context, state, board.layout.switch_index())
    if index_repository.switch_index(runner, state, switched):
        context.telemetry.logger.info("Index rebuilt", board=board.id)
    return True


def _create_switch(context: AppContext, state: BoardState, layout: BoardLayout) -> Board:
    """Return the revision with `layout`. If that changes the ties, sealed periods keep theirs."""
    board, ties = state.board, state.board.live_content.ties
    if board.get_content(layout.live).ties == ties:
        return board.create_layout_revision(layout)
    sealed_ids = [period.id for period in state.stored_periods if state.is_sealed(period)]
    # A new update time tells movement.py that today's earlier ranks are unknown.
    updated = board.create_revision(context.clock())
    return updated.create_layout_revision(layout.pin_ties(sealed_ids, ties))


def _abandon_rebuild(context: AppContext, runner: ScriptRunner) -> None:
    """Free the new index now. Only a later run tries again."""
    abandoned = _save_layout(runner, runner.board.layout.abandon_rebuild())
    context.telemetry.logger.warning(
        "Index rebuild abandoned: not enough memory", board=abandoned.id
    )
    _drop_index(context.get_first_runner(abandoned))


def _drop_index(runner: ScriptRunner) -> None:
    """In this phase no script writes or renames the dropped keys, so one pass finds them all."""
    index_repository.drop_index(runner, _list_targets(runner))
    _save_layout(runner, runner.board.layout.finish_rebuild())


def _list_targets(runner: ScriptRunner) -> list[IndexTarget]:
    return index_repository.list_targets(period_repository.get_board_state(runner))


def _save_layout(runner: ScriptRunner, layout: BoardLayout) -> Board:
    updated = runner.board.create_layout_revision(layout)
    board_repository.update_board(runner, updated)
    return updated
