"""Erases a player: from the boards at once, and from the archives during maintenance."""

import math
import time
from collections.abc import Callable
from functools import partial

from msgspec import structs

from rankboard.domain.archive import ArchiveManifest
from rankboard.domain.board import Board
from rankboard.domain.erasure import ErasureIndex, PendingErasure, hash_player
from rankboard.domain.period import Period
from rankboard.object_store import archive_file, keys
from rankboard.redis_store import (
    board_repository,
    erasure_repository,
    player_repository,
    watermark_repository,
)
from rankboard.redis_store.fan_out_repository import Probe
from rankboard.redis_store.pipeline import Task
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.services import archives, audit, audit_events, player_updates
from rankboard.services.ban_erasure import erase_moderation_data
from rankboard.services.board_access import run_with_incarnation
from rankboard.services.context import AppContext
from rankboard.services.erasure_secret import get_or_create_secret, get_player_hash
from rankboard.services.events import erase_events
from rankboard.services.fan_out import PlayerChange, run_fan_out
from rankboard.services.watermarks import commit_global_state

# Each erasure, with its player's hash.
type PendingErasures = list[tuple[str, PendingErasure]]


def erase_player(
    context: AppContext, player: bytes, now_micros: int, actor: str, reason: str | None = None
) -> None:
    """Once the erasure is saved as pending, maintenance finishes whatever this call does not."""
    # The event has no player, because it outlives the erasure.
    with audit.record_action(context, actor, "player.erase", reason=reason):
        player_hash = get_player_hash(context, player)
        # A restore reads this object to repeat the erasure after a rollback of Redis.
        context.object_store.put(keys.build_erasure_key(player_hash, now_micros), b"")
        erasure_repository.record_erasure(context.redis, player_hash, now_micros)
        erasure = PendingErasure(now_micros, player.decode())
        erasure_repository.save_pending_erasure(context.redis, player_hash, erasure)
        player_updates.cancel_rename(context, player_hash)
        _erase_from_boards(context, player_hash, erasure, None)
        erase_moderation_data(context, player_hash, math.inf)


def get_erased_at(context: AppContext, player: bytes) -> int | None:
    player_hash = hash_player(erasure_repository.get_secret(context.redis), player)
    return erasure_repository.get_erased_at(context.redis, player_hash)


def get_applied_erasure_time(context: AppContext, board: Board, player: bytes) -> int | None:
    """Return the time of the player's last erasure, unless it has yet to reach `board`."""
    if not (erased_at_micros := get_erased_at(context, player)):
        return None
    is_pending = any(
        erasure.player == player.decode()
        and (erasure.remaining_boards is None or board.ref in erasure.remaining_boards)
        for _, erasure in erasure_repository.list_pending_erasures(context.redis)
    )
    return None if is_pending else erased_at_micros


def list_erasure_watermarks(
    context: AppContext, timestamps_by_hash: dict[str, int]
) -> dict[str, int]:
    """Return the watermark of each of the given erasures that has reached every board."""
    applied_keys = context.object_store.list_keys(keys.APPLIED_ERASURES_PREFIX)
    applied_erasures = map(keys.parse_applied_erasure_key, applied_keys)
    return {
        player_hash: watermark
        for player_hash, erased_at_micros, watermark in applied_erasures
        if timestamps_by_hash.get(player_hash) == erased_at_micros
    }


def resume_board_erasures(context: AppContext, deadline: float) -> PendingErasures:
    """Apply the pending erasures to their remaining boards, and return their new state."""
    return [
        (player_hash, _erase_from_boards(context, player_hash, erasure, deadline))
        for player_hash, erasure in erasure_repository.list_pending_erasures(context.redis)
    ]


def resume_archive_erasures(
    context: AppContext, erasures: PendingErasures, deadline: float, *, are_boards_finalized: bool
) -> int:
    """Anonymize the archives, and return the number of erasures completed.

    Erasures at the same archive share one scan. The most advanced go first, so that new erasures
    cannot starve old ones.
    """
    completed_count, errors = 0, list[Exception]()
    for start_key in sorted({erasure.last_scanned_key for _, erasure in erasures}, reverse=True):
        batch = [pair for pair in erasures if pair[1].last_scanned_key == start_key]
        select_erasures = partial(
            archive_file.select_erasures, get_or_create_secret(context), batch
        )
        resume_key = _anonymize_archives(context, select_erasures, start_key, deadline, errors)
        # A run that read a period before the erasure could still write its archive, unless one
        # exists. So a scan counts only if every board was finalized after the player left it.
        for player_hash, erasure in batch:
            if not are_boards_finalized or erasure.player:
                continue
            if resume_key is None:
                # Again, for a ban or a rename that was concurrent with the erasure.
                erase_moderation_data(context, player_hash, erasure.erased_at_micros)
                erasure_repository.delete_pending_erasure(context.redis, player_hash, erasure)
                completed_count += 1
            else:
                updated = structs.replace(erasure, last_scanned_key=resume_key)
                erasure_repository.save_pending_erasure(context.redis, player_hash, updated)
    if errors:
        raise ExceptionGroup("failed to anonymize some archives", errors)
    return completed_count


def _anonymize_archives(
    context: AppContext,
    select_erasures: Callable[[ArchiveManifest], ErasureIndex],
    last_scanned_key: str,
    deadline: float,
    errors: list[Exception],
) -> str | None:
    """Scan the archives after `last_scanned_key`. Return the key to resume after, or None."""
    has_failed = False
    for key in keys.list_archive_keys(context.object_store, after=last_scanned_key):
        if time.monotonic() > deadline:
            return last_scanned_key
        try:
            manifest = archive_file.anonymize_archive(context.object_store, key, select_erasures)
            if manifest.rewrite_count:
                publish_edition = partial(archives.publish_archive, context, manifest=manifest)
                run_with_incarnation(context, keys.parse_board_key(key)[0], publish_edition)
        except Exception as error:
            error.add_note(key)
            errors.append(error)
            has_failed = True
        if not has_failed:
            last_scanned_key = key
    return last_scanned_key if has_failed else None


def _erase_from_boards(
    context: AppContext, player_hash: str, erasure: PendingErasure, deadline: float | None
) -> PendingErasure:
    if erasure.player is None:
        return erasure
    player, erased_at_micros = erasure.player.encode(), erasure.erased_at_micros
    now_micros = max(context.clock(), erased_at_micros)

    def create_task(runner: ScriptRunner, periods: list[Period]) -> Task[bool]:
        return player_repository.create_erasure_task(runner, periods, player, now_micros)

    # A board is not erased twice, because the player may have submitted since.
    change = PlayerChange(Probe("erase", player, now_micros), create_task, erased_at_micros)
    refs = erasure.remaining_boards
    if refs is None:
        refs = list(board_repository.iter_registered_boards(context.redis))
    erasure = run_fan_out(
        context, change, structs.replace(erasure, remaining_boards=refs), deadline
    )
    erased_refs = set(refs).difference(erasure.remaining_boards or ())
    erase_events(context, list(erased_refs), player.__eq__)
    audit_events.anonymize_player(context, player_hash, erased_at_micros)
    if erasure.is_complete:
        erasure = structs.replace(erasure, player=None)
    erasure_repository.save_pending_erasure(context.redis, player_hash, erasure)
    if erasure.player:
        commit_global_state(context)
        return erasure
    # Whatever the clock skew, only data that includes this erasure gets a higher watermark.
    store = context.object_store
    if deadline is not None:  # Otherwise `refs` has every board.
        refs = list(board_repository.iter_registered_boards(context.redis))
    max_watermark = watermark_repository.read_max_watermark(context.redis, refs)
    watermark = commit_global_state(context, max_watermark)
    store.put(keys.build_applied_erasure_key(player_hash, erasure.erased_at_micros, watermark), b"")
    erasure = structs.replace(erasure, watermark=watermark)
    erasure_repository.save_pending_erasure(context.redis, player_hash, erasure)
    return erasure
