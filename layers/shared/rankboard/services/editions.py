"""Finishes saved corrections, in order: write an edition, verify it, announce it, apply it.

No step takes a lock. Each is idempotent, so a later or a concurrent run can repeat it.
"""

import math
import time
from collections.abc import Iterable

from msgspec import json

from rankboard.clock import HOUR_MICROS
from rankboard.domain.archive import (
    ArchiveManifest,
    Correction,
    PendingCorrection,
    build_edition_name,
)
from rankboard.domain.board import Board
from rankboard.domain.board_state import BoardState
from rankboard.object_store import archive_file, correction_log, keys
from rankboard.redis_store import correction_repository, period_repository
from rankboard.services import archives, edition_writer, rollover
from rankboard.services.context import AppContext
from rankboard.services.events import finish_event, prepare_event
from rankboard.services.independent_steps import IndependentSteps

# A request that has not saved its correction by now never will.
ABANDONED_AFTER_MICROS = HOUR_MICROS


def finish_pending_corrections(context: AppContext, state: BoardState) -> None:
    steps = IndependentSteps()
    for period_id in sorted({pending.period_id for pending in state.pending_corrections}):
        with steps.run():
            finish_corrections(context, state.board, period_id, state.pending_corrections)
    steps.raise_errors(f"failed to correct periods of board {state.board.id}")


def finish_corrections(
    context: AppContext,
    board: Board,
    period_id: str,
    pending_corrections: Iterable[PendingCorrection],
    deadline: float = math.inf,
) -> None:
    """No edition starts after `deadline`. A period that has no archive yet stays pending."""
    store, runner = context.object_store, context.get_first_runner(board)
    [current] = correction_repository.get_manifests(runner, [period_id])
    if current is None:
        return
    corrections = correction_log.read_corrections(store, board, current.period)
    while current.correction_count < len(corrections):
        if time.monotonic() > deadline:
            return
        key = _build_next_key(board, current)
        if not any(store.list_keys(key)):
            edition_writer.write_edition(context, board, current, corrections[: current.edition])
        manifest = archive_file.verify_archive(store, key)
        rollover.revise_outcomes(context, board, manifest)
        rollover.roll_over_divisions(context, board)
        _publish_edition(context, board, manifest, corrections[current.correction_count])
        current = manifest
    _refresh_catalog(context, board, current)
    expired_micros = context.clock() - ABANDONED_AFTER_MICROS
    finished = [
        pending
        for pending in pending_corrections
        if pending.period_id == period_id
        and (
            pending.number <= current.correction_count
            or pending.requested_at_micros < expired_micros
        )
    ]
    correction_repository.clear_pending(runner, finished)


def restore_editions(context: AppContext, board: Board) -> None:
    """Apply the announced editions that Redis has lost, and leave the others to maintenance."""
    store, runner = context.object_store, context.get_first_runner(board)
    for period_id, count in correction_log.count_corrections(store, board).items():
        correction_repository.mark_pending(runner, PendingCorrection(period_id, count, 0))
        [current] = correction_repository.get_manifests(runner, [period_id])
        while current and current.correction_count < count:
            name = build_edition_name(current.period, current.edition + 1)
            log_key = correction_log.build_log_key(board, current.period, current.edition)
            if archive_file.read_manifest(store, log_key).is_announced and not any(
                store.list_keys(keys.build_correction_announcement_key(board, name))
            ):
                break
            current = archive_file.read_manifest(store, keys.build_archive_key(board, name))
            rollover.revise_outcomes(context, board, current)
            correction_repository.apply_correction(runner, current)


def _publish_edition(
    context: AppContext, board: Board, manifest: ArchiveManifest, correction: Correction
) -> None:
    """Announce before applying, because later runs skip an applied edition."""
    store, period, event = context.object_store, manifest.period, None
    log_key = correction_log.build_log_key(board, period, manifest.correction_count)
    if archive_file.read_manifest(store, log_key).is_announced:
        previous_name = build_edition_name(period, manifest.edition - 1)
        # It is never rewritten, so it refers to the player only by a row that erasure reaches.
        announcement = archives.build_announcement(board, manifest) | {
            "edition": manifest.edition,
            "corrected_at": correction.corrected_at,
            "previous_archive": keys.build_archive_key(board, previous_name),
            "removed_index": manifest.removed_index,
        }
        store.put(
            keys.build_correction_announcement_key(board, manifest.name),
            json.encode(announcement),
            content_type="application/json",
            if_absent=True,
        )
        event = prepare_event(context, board, "period.corrected", manifest.name, announcement)
    correction_repository.apply_correction(context.get_first_runner(board), manifest, event)
    if event:
        finish_event(context, board, event)


def _refresh_catalog(context: AppContext, board: Board, current: ArchiveManifest) -> None:
    """An erasure may have rewritten the edition between its verification and its registration."""
    key = keys.build_archive_key(board, current.name)
    manifest = archive_file.read_manifest(context.object_store, key)
    period_repository.register_archive(context.get_first_runner(board), manifest)


def _build_next_key(board: Board, current: ArchiveManifest) -> str:
    return keys.build_archive_key(board, build_edition_name(current.period, current.edition + 1))
