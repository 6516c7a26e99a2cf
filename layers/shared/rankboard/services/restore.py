"""Updates a Redis that is empty, or has rolled back, from the object store.

Each board, and last the global state, stays below its saved watermark until it is fully restored.
So an interrupted restore is detected again, and resumes.
"""

import time
from functools import cached_property, partial

from msgspec import Struct, field, structs

from rankboard.domain.board import Board, BoardRef, RestoreProgress
from rankboard.domain.erasure import ErasureIndex, PendingErasure
from rankboard.domain.errors import DataLossError, RestoreInProgressError
from rankboard.object_store import keys, restore_markers, watermarks
from rankboard.redis_store import (
    backup_repository,
    board_repository,
    erasure_repository,
    partition_recovery,
    template_repository,
    watermark_repository,
)
from rankboard.redis_store.partition_recovery import StoredPartition
from rankboard.redis_store.script_runner import StaleBoardError
from rankboard.redis_store.watermark_repository import GLOBAL_REF
from rankboard.services import board_restore, erasure, operation_replay, template_recovery
from rankboard.services.board_access import retry_on_stale_board
from rankboard.services.board_scan import scan_boards, scan_refs
from rankboard.services.context import AppContext
from rankboard.services.erasure_secret import get_or_create_secret
from rankboard.services.events import erase_events
from rankboard.services.moderation_recovery import ModerationRecovery
from rankboard.services.watermarks import commit_global_state, get_saved_watermark
from rankboard.services.webhook_registry import restore_webhooks


class RestoreResult(Struct):
    """`conflicting_board_ids` were not restored, because a newer board in Redis has the id."""

    board_count: int = field(default=0, name="boards")
    archive_count: int = field(default=0, name="archives")
    erasure_count: int = field(default=0, name="erasures")
    conflicting_board_ids: list[str] = field(default_factory=list, name="taken")


def restore_redis(context: AppContext, deadline: float) -> RestoreResult:
    """Run a restore that an operator asked for. It changes no data if Redis has lost none."""
    restore = Restore(context, deadline, checks_all_archives=True)
    restore.restore_all()
    return restore.result


def is_backup_restore_running(context: AppContext) -> bool:
    return backup_repository.get_restore_position(context.redis) is not None


def require_no_backup_restore(context: AppContext) -> None:
    if is_backup_restore_running(context):
        raise RestoreInProgressError


class Restore:
    """One attempt, which raises DataLossError if it cannot finish by `deadline` (monotonic)."""

    def __init__(
        self, context: AppContext, deadline: float, *, checks_all_archives: bool = False
    ) -> None:
        self.result = RestoreResult()
        self._context, self._deadline = context, deadline
        self._checks_all_archives = checks_all_archives
        self._moderation = ModerationRecovery(context, deadline)

    def restore_all(self) -> None:
        context = self._context
        # Only the backup file has the rest of the data, so its restore must start again.
        if backup_id := restore_markers.find_unfinished_id(context.object_store):
            backup_repository.claim_restore(context.redis, backup_id)
            raise RestoreInProgressError
        saved_watermark = get_saved_watermark(context, GLOBAL_REF)
        is_behind = watermark_repository.get_watermark(context.redis, GLOBAL_REF) < saved_watermark
        if is_behind:
            self._report_loss(GLOBAL_REF)
        elif not saved_watermark:
            saved_watermark, is_behind = self._save_first_watermark(GLOBAL_REF), True
        if is_behind:
            self._moderation.restore_game_bans()
        # Before the boards, whose restores can record events.
        restore_webhooks(context)
        saved_watermarks = watermarks.list_watermarks(context.object_store)
        keys_by_board = self._list_definition_keys(keys.DEFINITIONS_PREFIX)

        def restore_board_id(ref: BoardRef) -> None:
            self._restore_incarnations(keys_by_board[ref.board_id], saved_watermarks)

        newest_refs = map(max, keys_by_board.values())
        if not scan_refs(context, restore_board_id, self._deadline, newest_refs).is_complete:
            raise DataLossError
        template_recovery.register_new_boards(context)
        template_recovery.restore_templates(context)
        self._restore_erasures()
        if is_behind:
            self._moderation.reconcile_boards()
            watermark_repository.advance_watermark(
                context.redis, GLOBAL_REF, 0, saved_watermark + 1
            )
            commit_global_state(context)

    def restore_board(self, board_id: str) -> set[BoardRef]:
        """Return the incarnations that were deleted and dropped, and so need no watermark."""
        saved_watermarks = watermarks.list_watermarks(self._context.object_store, board_id)
        definition_keys = self._list_definition_keys(f"{keys.DEFINITIONS_PREFIX}{board_id}/")
        return self._restore_incarnations(definition_keys.get(board_id, {}), saved_watermarks)

    def _list_definition_keys(self, prefix: str) -> dict[str, dict[BoardRef, str]]:
        """Return the newest key of each incarnation, by board id. Keys sort by time."""
        keys_by_board: dict[str, dict[BoardRef, str]] = {}
        for key in self._context.object_store.list_keys(prefix):
            ref, file_name = keys.parse_board_key(key)
            if file_name:
                keys_by_board.setdefault(ref.board_id, {})[ref] = key
        return keys_by_board

    def _restore_incarnations(
        self, definition_keys: dict[BoardRef, str], saved_watermarks: dict[BoardRef, int]
    ) -> set[BoardRef]:
        dropped_refs = set()
        boards = list(
            map(Board.from_json, map(self._context.object_store.read, definition_keys.values()))
        )
        refs = [item.ref for item in boards if not (item.template and item.template.is_displaced)]
        for ref, saved in zip(definition_keys, boards, strict=True):
            can_insert = not saved.is_deleted and ref == max(refs)
            restore = partial(self._restore_incarnation, saved, can_insert, saved_watermarks)
            if not retry_on_stale_board(restore):
                dropped_refs.add(ref)
        return dropped_refs

    def _restore_incarnation(
        self, saved: Board, can_insert: bool, saved_watermarks: dict[BoardRef, int]
    ) -> bool:
        """Return whether Redis now has the incarnation."""
        context, ref = self._context, saved.ref
        board = board_repository.find_board(context.redis, *ref)
        partitions = []
        if is_partitioned := saved.is_partitioned or bool(board and board.is_partitioned):
            partitions = partition_recovery.list_stored_partitions(context.redis, saved, board)
        if board is None and not (can_insert or partitions):
            return False
        watermark = watermark_repository.get_watermark(context.redis, ref)
        is_outdated = board is None or board.updated_at_micros < saved.updated_at_micros
        is_behind = watermark < saved_watermarks.get(ref, 0)
        is_split = is_partitioned and not (
            board and partition_recovery.is_consistent(partitions, board)
        )
        if board and not (is_outdated or is_behind or is_split or board.restore):
            board_repository.register_board(context.redis, ref)
            template_repository.confirm_board(context.redis, board)
            if self._checks_all_archives:
                manifests = board_restore.list_missing_archives(context, board)
                board_restore.register_archives(
                    context, board, manifests, saved_watermarks.get(ref, 0)
                )
                self.result.archive_count += len(manifests)
            return True
        if board is None and can_insert and not self._claim_id(ref):
            self.result.conflicting_board_ids.append(ref.board_id)
            if not partitions:
                return False
            can_insert = False
        self._report_loss(ref)
        if not (is_behind or (is_split and ref in saved_watermarks)):
            saved_watermarks[ref] = self._save_first_watermark(ref)
        saved_watermark = saved_watermarks[ref]
        if is_partitioned and (is_split or is_outdated or not (board and board.restore)):
            board = self._build_repaired_board(
                saved, partitions, is_deleted=not (board or can_insert)
            )
            partition_recovery.repair_partitions(context.redis, partitions, board, saved_watermark)
        elif board is None:
            progress = RestoreProgress(is_blocking=True)
            board = saved.with_current_layout().create_revision(context.clock(), restore=progress)
            if not board_repository.insert_board(context.redis, board):
                raise StaleBoardError(ref.board_id)
        elif is_outdated:
            board = board_restore.restore_definition(context, board, saved)
        board_repository.register_board(context.redis, ref)
        archive_count = board_restore.restore_data(
            context,
            board,
            saved_watermark,
            lambda: self._saved_erasure_index,
            self._moderation,
            self._deadline,
        )
        self.result.board_count += is_outdated
        self.result.archive_count += archive_count
        return True

    def _build_repaired_board(
        self, saved: Board, partitions: list[StoredPartition], *, is_deleted: bool
    ) -> Board:
        """A board that cannot have its id back is deleted, so that its partitions are archived."""
        now_micros, board = self._context.clock(), partition_recovery.find_latest_board(partitions)
        if board is None:
            board = saved.with_current_layout()
        elif board.updated_at_micros < saved.updated_at_micros:
            board = saved.with_layout_of(board)
        if is_deleted and not board.is_deleted:
            board = structs.replace(board, deleted_at_micros=now_micros)
        # Until the restore ends, some partitions may lack a reset or a replace that others have.
        return board.create_revision(now_micros, restore=RestoreProgress(is_blocking=True))

    def _claim_id(self, ref: BoardRef) -> bool:
        """Return False if another board keeps the id."""
        current = board_repository.find_board(self._context.redis, ref.board_id)
        if current is None or current.ref == ref:
            return True
        return template_recovery.displace_board(self._context, current, ref)

    def _save_first_watermark(self, ref: BoardRef) -> int:
        """Put Redis behind, where the loss was evident without a watermark."""
        context = self._context
        value = max(
            context.clock(), max(watermark_repository.list_watermarks(context.redis, ref)) + 1
        )
        watermarks.save_watermark(context.object_store, ref, value, [])
        return value

    def _report_loss(self, ref: BoardRef) -> None:
        self._context.telemetry.logger.error("Redis has lost data; restoring", scope=ref.board_id)
        self._context.telemetry.emit_count("DataLossDetected")

    @cached_property
    def _saved_erasures(self) -> dict[str, int]:
        erasure_keys = self._context.object_store.list_keys(keys.ERASURES_PREFIX)
        return dict(map(keys.parse_erasure_key, erasure_keys))

    @cached_property
    def _erasure_watermarks(self) -> dict[str, int]:
        return erasure.list_erasure_watermarks(self._context, self._saved_erasures)

    @cached_property
    def _saved_erasure_index(self) -> ErasureIndex:
        secret = get_or_create_secret(self._context) if self._saved_erasures else b""
        return ErasureIndex(secret, self._saved_erasures, self._erasure_watermarks)

    def _restore_erasures(self) -> None:
        """Repeat the erasures that the index lacks, which may not have reached every board."""
        context = self._context
        missing_erasures = {
            player_hash: erased_at_micros
            for player_hash, erased_at_micros in self._saved_erasures.items()
            if (erasure_repository.get_erased_at(context.redis, player_hash) or 0)
            < erased_at_micros
        }
        if not missing_erasures:
            return
        watermarks_by_hash = self._erasure_watermarks
        secret = get_or_create_secret(context)
        index = ErasureIndex(secret, missing_erasures, watermarks_by_hash)
        repeat_erasures = partial(operation_replay.repeat_erasures, context, erasures=index)
        if not scan_boards(context, repeat_erasures, self._deadline).is_complete:
            raise DataLossError
        refs = list(board_repository.iter_registered_boards(context.redis))
        erase_events(context, refs, index.get_erased_at)
        for player_hash, erased_at_micros in missing_erasures.items():
            if time.monotonic() > self._deadline:
                raise DataLossError
            watermark = watermarks_by_hash.get(player_hash)
            pending = PendingErasure(erased_at_micros, None, watermark=watermark)
            erasure_repository.save_pending_erasure(context.redis, player_hash, pending)
            erasure_repository.record_erasure(context.redis, player_hash, erased_at_micros)
        self.result.erasure_count = len(missing_erasures)
