"""Applies a change to one player on every board, in round trips that the boards share.

A probe selects the boards that have the player. The caller stores the returned progress, from which
maintenance resumes.
"""

import time
from collections.abc import Callable, Sequence
from itertools import batched
from typing import NamedTuple

from msgspec import structs

from rankboard.clock import SECOND_MICROS
from rankboard.domain.board import Board, BoardRef
from rankboard.domain.errors import ConcurrentUpdateError, DataLossError
from rankboard.domain.fan_out import FanOutProgress
from rankboard.domain.period import Period
from rankboard.redis_store import board_repository, fan_out_repository, rank_snapshots
from rankboard.redis_store.fan_out_repository import BoardMatch, Probe
from rankboard.redis_store.idempotency import RECORD_TTL_SECONDS
from rankboard.redis_store.pipeline import Task
from rankboard.redis_store.script_runner import ScriptRunner, StaleBoardError
from rankboard.services.board_access import MAX_RELOADS
from rankboard.services.board_scan import scan_boards
from rankboard.services.context import AppContext
from rankboard.services.watermarks import commit_board, get_saved_watermark

REQUEST_TIMEOUT_SECONDS = 15
BOARDS_PER_ROUND_TRIP = 1000
# A commit writes to the object store, so a request leaves more of them than this to maintenance.
MAX_REQUEST_COMMITS = 16


class PlayerChange(NamedTuple):
    """`create_task` takes a board's stored periods, and returns whether the board needs a commit.

    With `recorded_at_micros`, each board keeps a record of the change for RECORD_TTL_SECONDS, and
    the change is repeated on a board that has lost it before its commit.
    """

    probe: Probe
    create_task: Callable[[ScriptRunner, list[Period]], Task[bool]]
    recorded_at_micros: int | None = None


def run_fan_out[P: FanOutProgress](
    context: AppContext, change: PlayerChange, progress: P, deadline: float | None
) -> P:
    """Return the new progress. `deadline` is monotonic, and None within a request."""
    is_request = deadline is None
    deadline = deadline or time.monotonic() + REQUEST_TIMEOUT_SECONDS
    refs = progress.remaining_boards
    if refs is None:
        refs = list(board_repository.iter_registered_boards(context.redis))
    changed_refs, remaining_refs = _apply_change(context, change, change.probe, refs, deadline)

    unverified_refs: list[BoardRef] = []
    recorded_at_micros = change.recorded_at_micros or 0
    if context.clock() - recorded_at_micros < RECORD_TTL_SECONDS * SECOND_MICROS:
        probe = change.probe._replace(version=recorded_at_micros, is_verification=True)
        _, unverified_refs = _apply_change(
            context, change, probe, progress.uncommitted_boards, deadline
        )
    commit_refs = sorted({*changed_refs, *progress.uncommitted_boards} - set(unverified_refs))
    if commit_refs and not (is_request and len(commit_refs) > MAX_REQUEST_COMMITS):

        def commit(board: Board) -> None:
            commit_board(context, board, get_saved_watermark(context, board.ref))

        scan = scan_boards(context, commit, deadline, refs=commit_refs)
        commit_refs = scan.failed + scan.skipped
    return structs.replace(
        progress, remaining_boards=remaining_refs, uncommitted_boards=commit_refs + unverified_refs
    )


def _apply_change(
    context: AppContext,
    change: PlayerChange,
    probe: Probe,
    refs: Sequence[BoardRef],
    deadline: float,
) -> tuple[list[BoardRef], list[BoardRef]]:
    """Return the boards that need a commit, and those that failed or were not started in time."""
    changed_refs, remaining_refs = list[BoardRef](), list[BoardRef]()
    for batch in batched(refs, BOARDS_PER_ROUND_TRIP, strict=False):
        if time.monotonic() > deadline:
            remaining_refs += batch
            continue
        errors = {}
        for ref, outcome in _apply_to_batch(context, change, probe, batch).items():
            if isinstance(outcome, Exception):
                errors[ref] = outcome
            elif outcome:
                changed_refs.append(ref)
        if errors:
            remaining_refs += errors
            ref, error = errors.popitem()
            context.telemetry.logger.error(
                "Board operation failed", board=ref.board_id, others=len(errors), exc_info=error
            )
    return changed_refs, remaining_refs


def _apply_to_batch(
    context: AppContext, change: PlayerChange, probe: Probe, refs: Sequence[BoardRef]
) -> dict[BoardRef, bool | Exception]:
    def create_board_task(match: BoardMatch | Exception) -> Task[bool | Exception]:
        if isinstance(match, Exception):
            return match
        if match.board.restore:
            return DataLossError()  # The player's entries may not be loaded yet.
        try:
            first_runner = context.get_first_runner(match.board)
            yield from rank_snapshots.create_optional_snapshot_task(first_runner, context.clock())
            period_ids = map(bytes.decode, match.stored_period_ids)
            periods = list(map(match.board.get_stored_period, period_ids))
            runner = first_runner.get_player_runner(probe.player)
            return (yield from change.create_task(runner, periods))
        except Exception as error:
            return error

    outcomes: dict[BoardRef, bool | Exception] = {}
    for _ in range(MAX_RELOADS):
        matches = fan_out_repository.probe_boards(context.redis, probe, refs)
        results = context.redis.run_tasks(list(map(create_board_task, matches.values())))
        outcomes.update(zip(matches, results, strict=True))
        refs = [ref for ref in matches if isinstance(outcomes[ref], StaleBoardError)]
        if not refs:
            return outcomes
        # The stale attempt may have made the change, and then the next probe finds nothing.
        outcomes.update(dict.fromkeys(refs, True))
        # Loading a board waits for its transition, or finishes it.
        redis = context.redis
        redis.run_tasks([board_repository.create_load_task(redis, *ref) for ref in refs])
    error = ConcurrentUpdateError("the board's definition changed during every attempt")
    return outcomes | dict.fromkeys(refs, error)
