"""Restores one board. A step that another restore could undo ends with a new revision."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import batched

from msgspec import structs

from rankboard.clock import DAY_MICROS
from rankboard.domain.archive import ArchiveManifest
from rankboard.domain.board import MAX_CLOCK_SKEW_MICROS, Board, RestoreProgress
from rankboard.domain.checkpoint import CheckpointBlock
from rankboard.domain.erasure import ErasureIndex
from rankboard.domain.errors import DataLossError
from rankboard.domain.operation_log import LoggedOperation
from rankboard.domain.period import Period, get_base_period_id
from rankboard.object_store import archive_file, keys, operation_log, watermarks
from rankboard.redis_store import (
    backup_repository,
    board_repository,
    checkpoint_repository,
    period_repository,
    player_repository,
    watermark_repository,
)
from rankboard.redis_store.import_repository import LOST_ERRORS
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.services import (
    archives,
    checkpoints,
    editions,
    finalization,
    operation_replay,
    reset_replay,
    rollover,
    score_replay,
)
from rankboard.services.context import AppContext
from rankboard.services.import_session import close_import
from rankboard.services.moderation_recovery import ModerationRecovery
from rankboard.services.watermarks import commit_board


def restore_definition(context: AppContext, board: Board, saved: Board) -> Board:
    """Replace the definition, but keep the layout that the data in Redis has."""
    runner = context.get_first_runner(board)
    # Only `board` defines a season that was later reset and removed, or any period from before
    # the board was emptied and its immutable fields changed.
    is_compatible = saved.immutable_digest == board.immutable_digest
    for period in period_repository.get_board_state(runner).unsealed_periods:
        if not (is_compatible and saved.calendar.find_period_by_id(period.id)):
            reset_replay.reset_period(runner, period, int(max(period.start_micros, 0)))
    state = period_repository.get_board_state(runner)
    for period in state.stored_periods:
        if not (is_compatible and saved.calendar.find_period_by_id(period.id)):
            finalization.finalize_period(context, state, period, context.clock())
    restored_board = saved.with_layout_of(board).create_revision(
        context.clock(), restore=board.restore
    )
    board_repository.update_board(runner, restored_board)
    return restored_board


def restore_data(
    context: AppContext,
    board: Board,
    saved_watermark: int,
    get_erasure_index: Callable[[], ErasureIndex],
    moderation: ModerationRecovery,
    deadline: float,
) -> int:
    """Bring the board up to `saved_watermark`, and return the number of archives restored."""
    store = context.object_store
    _fail_imports(context, board)
    # The time of the data in each partition that is behind.
    data_watermarks = {
        partition: watermark
        for partition, watermark in enumerate(
            watermark_repository.list_watermarks(context.redis, board.ref)
        )
        if watermark < saved_watermark or not board.is_partitioned
    }
    checkpoint_watermarks = watermarks.list_watermarks(store, board.id, keys.CHECKPOINTS_PREFIX)
    checkpoint_watermark = checkpoint_watermarks.get(board.ref, 0)
    manifests = list_missing_archives(context, board)
    archived_ids = {manifest.period.id for manifest in manifests}
    oldest_watermark = min(data_watermarks.values(), default=saved_watermark)
    logged_operations = list(operation_log.iter_operations(store, board, oldest_watermark))
    progress = board.restore or RestoreProgress()
    operations_by_partition = {}
    for partition, watermark in data_watermarks.items():
        operations = logged_operations
        if not progress.checkpoint_watermark:
            operations = _infer_unlogged_resets(manifests, operations, watermark) + operations
        operations_by_partition[partition] = [
            operation
            for operation in operations
            if operation.action != "reset"
            or get_base_period_id(operation.period_id) not in archived_ids
        ]

    def repeat_changes(current_board: Board, partitions: Iterable[int], end: float) -> None:
        """Repeat the changes between the data in Redis and the watermark `end`."""
        runners = context.get_runners(current_board)
        for partition in partitions:
            runner, watermark = runners[partition], data_watermarks[partition]
            operations = operations_by_partition[partition]
            erased_players = score_replay.repeat_operations(
                context,
                runner,
                [item for item in operations if watermark <= item.watermark < end],
                get_erasure_index,
                watermark,
            )
            if any(player_repository.iter_players(runner)):
                operation_replay.repeat_partition_erasures(
                    context, runner, get_erasure_index(), watermark or math.inf, erased_players
                )

    if outdated := [
        index for index, value in data_watermarks.items() if value < checkpoint_watermark
    ]:
        # The changes before the checkpoint apply to the older data only, so they come first.
        if progress.checkpoint_watermark != checkpoint_watermark:
            repeat_changes(board, outdated, checkpoint_watermark)
            progress = RestoreProgress(progress.is_blocking, checkpoint_watermark)
            board = _save_progress(context, board, progress)
        if not progress.is_loaded:
            unloaded = [index for index in outdated if index >= progress.first_unloaded_partition]
            last_partition = checkpoints.load_checkpoint(
                context, board, checkpoint_watermark, archived_ids, unloaded, deadline
            )
            if last_partition is not None:
                if last_partition > progress.first_unloaded_partition:
                    progress = structs.replace(progress, first_unloaded_partition=last_partition)
                    _save_progress(context, board, progress)
                raise DataLossError
            board = _save_progress(context, board, structs.replace(progress, is_loaded=True))
        data_watermarks |= dict.fromkeys(outdated, checkpoint_watermark)
    # Before the erasures are repeated, because an archive can still name an erased player.
    rollover.restore_outcomes(context, board, [manifest.period for manifest in manifests])
    repeat_changes(board, data_watermarks, math.inf)
    _drop_replaced_entries(context.get_runners(board), data_watermarks.keys())
    oldest_watermark = min(data_watermarks.values(), default=saved_watermark)
    moderation.restore_board(board, oldest_watermark, get_erasure_index, logged_operations)
    register_archives(context, board, manifests, saved_watermark)
    mark_incomplete_periods(context, board, saved_watermark)
    board = _save_progress(context, board, None, saved_watermark + 1)
    commit_board(context, board, saved_watermark)
    return len(manifests)


def list_missing_archives(context: AppContext, board: Board) -> list[ArchiveManifest]:
    """List only first editions, from which restore_editions continues."""
    registered_keys = set.intersection(
        *(
            {
                keys.build_archive_key(board, manifest.period.id)
                for manifest in period_repository.iter_archives(runner)
            }
            for runner in context.get_runners(board)
        )
    )
    prefix = keys.build_board_prefix(keys.ARCHIVES_PREFIX, board)
    return [
        archive_file.read_manifest(context.object_store, key)
        for key in keys.list_archive_keys(context.object_store, prefix)
        if key not in registered_keys and not keys.parse_archive_key(key).correction_count
    ]


def register_archives(
    context: AppContext, board: Board, manifests: list[ArchiveManifest], saved_watermark: int
) -> None:
    # A period's webhook event is logged before a watermark stops listing the period.
    unsealed_ids = _read_saved_period_ids(context, board, saved_watermark)[0] if manifests else []
    for manifest in manifests:
        had_event = manifest.period.id not in unsealed_ids
        # The copy of the period in Redis may lack its last scores, so only the archive is kept.
        archives.publish_archive(context, board, manifest, should_free=True, had_event=had_event)
    editions.restore_editions(context, board)


def _drop_replaced_entries(runners: list[ScriptRunner], lost_partitions: Collection[int]) -> None:
    """Entries from before a `replace` must not return beside the intact partitions' new ones."""
    intact = next((runner for runner in runners if runner.partition not in lost_partitions), None)
    fields = backup_repository.read_state_fields(intact, b"replaced:") if intact else []
    for field, replaced_at in batched(fields, 2, strict=True):
        period = runners[0].board.get_stored_period(field.decode().partition(":")[2])
        block = CheckpointBlock("state", period.id, [b"replaced", replaced_at])
        for partition in lost_partitions:
            checkpoint_repository.load_block(runners[partition], block, period)


def _fail_imports(context: AppContext, board: Board) -> None:
    """Their remaining rows may be in the checkpoint already, or name players erased since."""
    runner = context.get_first_runner(board)
    while jobs := period_repository.get_board_state(runner).import_jobs:
        for job in jobs:
            close_import(context, runner, job, LOST_ERRORS)


def _infer_unlogged_resets(
    manifests: list[ArchiveManifest], operations: list[LoggedOperation], watermark: int
) -> list[LoggedOperation]:
    """Format 1 has no operation log, so there only its archive shows a reset."""
    logged_ids = {operation.period_id for operation in operations}
    return [
        LoggedOperation(watermark, 0, "reset", period_id=period.id)
        for period in (manifest.period for manifest in manifests)
        if period.is_reset and period.id not in logged_ids and period.end_micros > watermark
    ]


def _save_progress(
    context: AppContext,
    board: Board,
    progress: RestoreProgress | None,
    watermark: int | None = None,
) -> Board:
    revised_board = board.create_revision(context.clock(), restore=progress)
    board_repository.update_board(
        context.get_first_runner(board), revised_board, watermark=watermark
    )
    return revised_board


def mark_incomplete_periods(context: AppContext, board: Board, saved_watermark: int = 0) -> None:
    runner, now_micros = context.get_first_runner(board), context.clock()
    saved_ids, backfill_ids = _read_saved_period_ids(context, board, saved_watermark)
    scored_periods = [
        *period_repository.get_board_state(runner).stored_periods,
        *filter(None, map(board.calendar.find_period_by_id, saved_ids)),
    ]
    period_repository.mark_incomplete(
        runner, scored_periods, had_scores=True, backfill_ids=backfill_ids
    )
    # These may have had their first scores since the watermark, and can still get more.
    since_micros = min(max(saved_watermark, now_micros - DAY_MICROS), now_micros)
    recent_periods = list(_iter_open_periods(board, since_micros, now_micros))
    period_repository.mark_incomplete(runner, recent_periods, had_scores=False)


def _read_saved_period_ids(
    context: AppContext, board: Board, saved_watermark: int
) -> tuple[list[str], list[str]]:
    if not saved_watermark:
        return [], []
    return watermarks.read_period_ids(context.object_store, board.ref, saved_watermark)


def _iter_open_periods(board: Board, since_micros: int, now_micros: int) -> Iterator[Period]:
    """Yield the periods that accepted submissions at some time from `since_micros` until now."""
    for kind in board.definition.periods:
        if kind == "season" and not board.definition.seasons:
            continue
        latest_start_micros = now_micros + MAX_CLOCK_SKEW_MICROS
        period: Period | None = board.calendar.get_current_period(kind, latest_start_micros)
        while period and board.get_close_time_micros(period) > since_micros:
            if period.start_micros <= latest_start_micros:
                yield period
            period = board.calendar.get_offset_period(period, -1)
