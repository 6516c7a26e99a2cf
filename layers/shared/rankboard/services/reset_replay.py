"""Repeats a reset that a partition has lost. Each function is idempotent."""

from collections.abc import Iterator
from itertools import batched

from rankboard.clock import to_micros
from rankboard.domain.archive_rows import decode_rows
from rankboard.domain.board import MAX_CLOCK_SKEW_MICROS
from rankboard.domain.period import Period
from rankboard.domain.submission import WriteContext
from rankboard.object_store import archive_file, keys
from rankboard.object_store.protocol import ObjectNotFoundError
from rankboard.redis_store import checkpoint_repository, period_repository
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.services.context import AppContext

# It is in the id of an erased player's row; see includes/anonymize.lua.
_PLACEHOLDER_BYTE = b"\x01"


def repeat_reset(context: AppContext, runner: ScriptRunner, detached_period_id: str) -> None:
    """Detach the entries under the original id, so that an existing archive replaces them."""
    board, state = runner.board, period_repository.get_partition_state(runner)
    if not (detached_period := board.calendar.find_period_by_id(detached_period_id)):
        return
    period = board.get_stored_period(detached_period.base_period_id)
    if state.is_sealed(period):
        return
    # Also if the period has no entries, because a reset clears attempts too.
    if detached_period not in state.stored_periods:
        reset_period(runner, period, int(detached_period.end_micros), is_single_partition=True)
    records = dict(_iter_later_records(runner, detached_period))
    if records and board.definition.operator == "sum":
        records = _drop_sums_from_before_reset(context, runner, detached_period, records)
    checkpoint_repository.move_entries(runner, detached_period, period, records)


def reset_period(
    runner: ScriptRunner, period: Period, reset_at_micros: int, *, is_single_partition: bool = False
) -> None:
    request_id = f"restore {period.id} {reset_at_micros}".encode()
    write = WriteContext(reset_at_micros, "restore")
    period_repository.reset_period(
        runner, period.id, request_id, write, period, is_single_partition=is_single_partition
    )


def _iter_later_records(
    runner: ScriptRunner, detached_period: Period
) -> Iterator[tuple[bytes, bytes]]:
    """Yield the records that were submitted between the rollback and this restore."""
    min_micros = detached_period.end_micros + MAX_CLOCK_SKEW_MICROS
    for block in checkpoint_repository.iter_entry_blocks(runner, detached_period):
        for player, record in batched(block.items, 2, strict=True):
            achieved_at = runner.board.codec.unpack_entry(0, "", record).achieved_at
            if to_micros(achieved_at) > min_micros and _PLACEHOLDER_BYTE not in player:
                yield player, record


def _drop_sums_from_before_reset(
    context: AppContext, runner: ScriptRunner, detached_period: Period, records: dict[bytes, bytes]
) -> dict[bytes, bytes]:
    """Only the archive shows which players had no sum before the reset."""
    key, remaining = keys.build_archive_key(runner.board, detached_period.id), dict(records)
    try:
        for block in archive_file.iter_archive_blocks(context.object_store, key):
            for row in decode_rows(block):
                remaining.pop((row.player or "").encode(), None)
    except ObjectNotFoundError:
        return {}
    return remaining
