"""The part of a scheduled run that each due board gets; see maintenance_schedule.py."""

import math
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from rankboard.clock import HOUR_MICROS
from rankboard.domain.board import Board, BoardRef
from rankboard.domain.board_state import BoardState
from rankboard.domain.errors import DataLossError, UnavailableError
from rankboard.domain.period import Period
from rankboard.object_store.keys import CHECKPOINTS_PREFIX
from rankboard.object_store.maintenance_summary import BoardSummary
from rankboard.object_store.watermarks import list_superseded, list_watermarks
from rankboard.redis_store import (
    board_memory,
    board_repository,
    expiring_values,
    health,
    period_repository,
)
from rankboard.redis_store.board_fingerprints import Fingerprint, read_fingerprints
from rankboard.redis_store.watermark_repository import GLOBAL_REF
from rankboard.services import (
    checkpoints,
    finalization,
    import_runner,
    index_rebuild,
    loss_detection,
    template_recovery,
    template_updates,
)
from rankboard.services.board_access import run_with_incarnation
from rankboard.services.board_scan import THREAD_COUNT, BoardScanResult, scan_boards, scan_refs
from rankboard.services.context import AppContext
from rankboard.services.independent_steps import IndependentSteps
from rankboard.services.maintenance_schedule import NEVER, MaintenanceSchedule, compute_due_time
from rankboard.services.restart_detection import RestartDetector
from rankboard.services.restore import Restore
from rankboard.services.watermarks import commit_board, commit_global_state, get_saved_watermark

# Above this fraction of maxmemory, archived periods are freed whatever the board's `keep` is.
EARLY_FREE_MEMORY_FRACTION = 0.95
# Above this fraction of the boards, one paged listing is cheaper than a request for each board.
FULL_LISTING_FRACTION = 0.02


class BoardMaintenance:
    def __init__(self, context: AppContext, deadline: float) -> None:
        self.archived_periods: list[Period] = []
        # The board id and period id of each incomplete period that is due.
        self.incomplete_periods: set[tuple[str, str]] = set()
        self._context, self._deadline = context, deadline
        # Half of the run, so that a large rebuild cannot keep periods from being archived.
        self._rebuild_deadline = (time.monotonic() + deadline) / 2
        # None if they could not be read, and then no board is known to be intact.
        self._saved_watermarks: dict[BoardRef, int] | None = None
        self._deleted_refs: set[BoardRef] = set()
        self._latest_states: dict[BoardRef, BoardState] = {}
        self._checkpoint_watermarks: dict[BoardRef, int] = {}
        # Of each board whose visit has succeeded.
        self._fingerprints: dict[BoardRef, Fingerprint | None] = {}
        self._schedule: MaintenanceSchedule | None = None
        self._restart_detector = RestartDetector(context)
        self._registered_refs: list[BoardRef] = []
        self._due_refs: set[BoardRef] = set()
        self._is_registry_saved = False
        self.idle_board_count = 0

    def restore_lost_data(self) -> None:
        context, steps = self._context, IndependentSteps()
        with steps.run():
            if loss_detection.is_global_state_lost(context):
                Restore(context, self._deadline).restore_all()
        with steps.run():
            template_recovery.register_new_boards(context)
        with steps.run():
            self._schedule = MaintenanceSchedule(context)
            self.select_boards(is_urgent=False)
        with steps.run():
            self._restart_detector.mark_affected_periods(self._deadline)
        steps.raise_errors("failed to restore lost data")

    def select_boards(self, *, is_urgent: bool) -> None:
        """Add the boards that are due to this run, and restore those that have lost data."""
        if self._schedule is None:
            return
        context, steps = self._context, IndependentSteps()
        self._registered_refs = list(board_repository.iter_registered_boards(context.redis))
        refs = self._schedule.list_due_boards(self._registered_refs, is_urgent=is_urgent)
        if (health.get_memory_percent(context.redis) or 0) + 1 > 100 * EARLY_FREE_MEMORY_FRACTION:
            refs.update(self._registered_refs)
        refs -= self._due_refs
        saved_watermarks = self._list_objects(refs, partial(list_watermarks, context.object_store))
        self._saved_watermarks = (self._saved_watermarks or {}) | saved_watermarks
        self._due_refs |= refs
        # One ref per id, because all incarnations of an id are restored together, in order.
        suspect_refs = {ref.board_id: ref for ref in refs.difference(self._registered_refs)}
        for ref in refs:
            with steps.run():
                if loss_detection.may_be_lost(context, ref, saved_watermarks.get(ref, 0)):
                    suspect_refs[ref.board_id] = ref
        restore = Restore(context, self._deadline)

        def restore_board(ref: BoardRef) -> None:
            self._deleted_refs.update(restore.restore_board(ref.board_id))

        if scan_refs(context, restore_board, self._deadline, suspect_refs.values()).failed:
            steps.errors.append(DataLossError())
        if suspect_refs:
            self._registered_refs = list(board_repository.iter_registered_boards(context.redis))
        steps.raise_errors("failed to restore boards")

    def maintain_boards(self) -> BoardScanResult:
        # Without the object store no board is known to be idle, and each may have memory to free.
        refs = None
        if self._saved_watermarks is not None:
            refs = [ref for ref in self._registered_refs if ref in self._due_refs]
            self.idle_board_count = len(self._registered_refs) - len(refs)
            self._save_registry([ref for ref in refs if ref not in self._saved_watermarks])
        return scan_boards(
            self._context,
            self._maintain_board,
            self._deadline,
            on_missing=self._handle_missing_board,
            refs=refs,
        )

    def _save_registry(self, unsaved_refs: list[BoardRef]) -> None:
        """Commit the global state once, instead of in the first commit of each board."""
        if len(unsaved_refs) > 1:
            # Then each board's commit tries again, and reports the error.
            with suppress(UnavailableError):
                commit_global_state(self._context)
                self._is_registry_saved = True

    def release_new_boards(self) -> None:
        template_recovery.release_new_boards(self._context, self._deleted_refs)

    def save_checkpoints(self, *, is_urgent: bool) -> BoardScanResult:
        """An urgent checkpoint replaces one that may contain an erased player."""
        context = self._context
        list_checkpoints = partial(list_watermarks, context.object_store, prefix=CHECKPOINTS_PREFIX)
        self._checkpoint_watermarks = self._list_objects(self._latest_states, list_checkpoints)

        def save_checkpoint(board: Board) -> None:
            state = self._get_intact_state(board)
            checkpoints.save_checkpoint(context, state)
            self._checkpoint_watermarks[board.ref] = state.watermark

        due_times = {ref: self._get_checkpoint_time(ref) for ref in self._latest_states}
        limit_micros = math.inf if is_urgent else context.clock() + 1
        # The oldest first, so that a run that reaches its deadline starves no board.
        refs = [ref for ref, due_time in due_times.items() if due_time < limit_micros]
        refs.sort(key=due_times.__getitem__)
        return scan_boards(context, save_checkpoint, self._deadline, refs=refs)

    def delete_superseded_objects(self, prefix: str) -> BoardScanResult:
        store, refs = self._context.object_store, self._due_refs | {GLOBAL_REF}
        versions_by_ref = self._list_objects(
            refs, lambda board_id: list_superseded(store, board_id, prefix, self._deleted_refs)
        )

        def delete_versions(ref: BoardRef) -> None:
            for key, version, _ in versions_by_ref[ref]:
                store.delete_version(key, version)

        return scan_refs(self._context, delete_versions, self._deadline, versions_by_ref)

    def save_schedule(self, unfinished_refs: set[BoardRef]) -> None:
        """`unfinished_refs` have failed or skipped a step, and so stay due."""
        if self._schedule is None or self._saved_watermarks is None:
            return
        summaries: dict[BoardRef, BoardSummary | None] = {}
        dropped_refs = self._deleted_refs - unfinished_refs
        for ref in self._due_refs:
            watermark = self._saved_watermarks.get(ref, 0)
            if ref in dropped_refs or not watermark:
                summaries[ref] = None
            elif ref in unfinished_refs:
                summaries[ref] = BoardSummary(watermark)
            else:
                summaries[ref] = self._summarize_board(ref, watermark)
        self._schedule.save(summaries, dropped_refs, self._deadline)

    def _summarize_board(self, ref: BoardRef, saved_watermark: int) -> BoardSummary:
        fingerprint, state = self._fingerprints.get(ref), self._latest_states.get(ref)
        if not (fingerprint and state and state.watermark == saved_watermark):
            return BoardSummary(saved_watermark)
        checkpoint_time = self._get_checkpoint_time(ref)
        due_time = min(checkpoint_time, compute_due_time(state, self._context.clock()))
        return BoardSummary(saved_watermark, fingerprint, due_time, checkpoint_time < NEVER)

    def _get_checkpoint_time(self, ref: BoardRef) -> float:
        watermark = self._checkpoint_watermarks.get(ref, 0)
        return checkpoints.get_checkpoint_time(self._latest_states[ref], watermark)

    def _list_objects[T](
        self, refs: Collection[BoardRef], list_board: Callable[[str | None], dict[BoardRef, T]]
    ) -> dict[BoardRef, T]:
        """`list_board` takes a board id, or None for all boards."""
        board_ids: Collection[str | None] = {ref.board_id for ref in refs}
        if len(board_ids) > max(1, FULL_LISTING_FRACTION * len(self._registered_refs)):
            board_ids = [None]
        with ThreadPoolExecutor(THREAD_COUNT) as executor:
            listings = list(executor.map(list_board, board_ids))
        return {ref: value for listing in listings for ref, value in listing.items()}

    def _maintain_board(self, board: Board) -> None:
        context, steps = self._context, IndependentSteps()
        state = period_repository.get_board_state(context.get_first_runner(board))
        for job in state.import_jobs:
            with steps.run():
                import_runner.clean_up_import(context, board, job, context.clock())
        if board.template:
            with steps.run():
                self._get_intact_state(board)
                board = template_updates.update_outdated_board(
                    context, board, self._rebuild_deadline
                )
        if index_rebuild.is_rebuild_pending(board):
            with steps.run():
                # Its revisions would make an outdated definition look newer than the saved one.
                self._get_intact_state(board)
                index_rebuild.run_index_rebuild(context, board, self._rebuild_deadline)
            board = board_repository.find_board(context.redis, *board.ref) or board
        with steps.run():
            self._finalize_board(board)
        if self._latest_states.get(board.ref, state).archived_period_ids:
            with steps.run():
                run_with_incarnation(context, board.ref, self._free_periods_if_full)
        steps.raise_errors(f"maintenance of board {board.id} failed")
        if not board.is_deleted:
            # In this order, so that a change between the two reads makes the board due.
            [self._fingerprints[board.ref]] = read_fingerprints(context.redis, [board.ref])
            self._get_intact_state(board)

    def list_visited_states(self) -> list[BoardState]:
        return list(self._latest_states.values())

    def _get_intact_state(self, board: Board) -> BoardState:
        if self._saved_watermarks is None:
            raise RuntimeError("the saved watermarks could not be read")
        state = period_repository.get_board_state(self._context.get_first_runner(board))
        if board.restore or state.watermark < self._saved_watermarks.get(board.ref, 0):
            raise DataLossError
        self._latest_states[board.ref] = state
        return state

    def _finalize_board(self, board: Board) -> None:
        context, now_micros = self._context, self._context.clock()
        state = self._get_intact_state(board)
        self.incomplete_periods.update(
            (board.id, period.id)
            for period in state.unsealed_periods
            if period.id in state.incomplete_period_ids
            and board.get_seal_time_micros(period) <= now_micros
        )
        saved_watermark = (self._saved_watermarks or {}).get(board.ref, 0)
        is_saved = state.saved_revision == board.revision and 0 < saved_watermark == state.watermark
        has_due_period = any(
            period.id not in state.incomplete_period_ids
            and board.get_seal_time_micros(period) <= now_micros
            for period in state.unsealed_periods
        )
        if state.is_dirty:
            expiring_values.delete_expired_values(context.get_first_runner(board), now_micros)
        # Before archiving, because a restore needs the definition to read an archive.
        if state.is_dirty or has_due_period or not is_saved:
            self._commit_board(board)
            state = self._get_intact_state(board)
        if has_due_period:
            self._restart_detector.require_checked_nodes(board)
        archived_periods = finalization.finalize_due_periods(context, state, now_micros)
        self.archived_periods += archived_periods
        if board.is_deleted:
            if board_repository.drop_board(context.get_first_runner(board)):
                self._deleted_refs.add(board.ref)
        elif archived_periods:
            self._commit_board(board, state.watermark)
            self._get_intact_state(board)

    def _commit_board(self, board: Board, min_watermark: int = 0) -> None:
        # It is read again, because an admin write may have advanced it during this run.
        saved_watermark = max(min_watermark, get_saved_watermark(self._context, board.ref))
        assert self._saved_watermarks is not None
        self._saved_watermarks[board.ref] = commit_board(
            self._context, board, saved_watermark, is_registry_saved=self._is_registry_saved
        )

    def _free_periods_if_full(self, board: Board) -> None:
        runner = self._context.get_first_runner(board)
        state = period_repository.get_board_state(runner)
        for period in state.stored_periods:
            if period.id in state.archived_period_ids:
                if not any(
                    0 < EARLY_FREE_MEMORY_FRACTION * usage.max_bytes < usage.used_bytes
                    for usage, _ in board_memory.list_node_usages(runner)
                ):
                    return
                period_repository.free_period(runner, period)

    def _handle_missing_board(self, ref: BoardRef) -> None:
        context = self._context
        if template_recovery.save_lost_board(context, ref):
            Restore(context, self._deadline).restore_board(ref.board_id)
        # A board is registered before it is stored, so only an old registration is an orphan.
        elif ref.created_at_micros < context.clock() - HOUR_MICROS:
            board_repository.unregister_board(context.redis, ref)
