"""Reads a board's live data as checkpoint blocks, and loads such blocks."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import batched, chain

from rankboard.domain.checkpoint import BlockKind, CheckpointBlock
from rankboard.domain.period import Period
from rankboard.redis_store import backup_repository, division_repository, expiring_values
from rankboard.redis_store.backup_repository import ItemPage
from rankboard.redis_store.idempotency import RECORD_TTL_SECONDS
from rankboard.redis_store.import_repository import get_batch_size
from rankboard.redis_store.keys import BOARD_KEY_SUFFIXES
from rankboard.redis_store.player_repository import PERIODS_PER_SCRIPT
from rankboard.redis_store.script_runner import ScriptRunner


def iter_blocks(runner: ScriptRunner, periods: list[Period]) -> Iterator[CheckpointBlock]:
    """Scan in small steps, so that neither Redis nor this process has a large reply to handle."""

    def scan_blocks(
        kind: BlockKind, period_id: str, scan_page: Callable[[str], ItemPage]
    ) -> Iterator[CheckpointBlock]:
        position = ""
        while True:
            items, position = scan_page(position)
            if items:
                yield CheckpointBlock(kind, period_id, items)
            if not position:
                return

    memberships_key = runner.keys.build_board_key(BOARD_KEY_SUFFIXES["MEMBERSHIPS"])
    yield from _scan_hash(runner, "memberships", "", memberships_key)
    if progress := division_repository.read_rollover_progress(runner, periods):
        yield CheckpointBlock("rollover", "", progress)
        yield from _scan_hash(
            runner, "divisions", "", division_repository.build_divisions_key(runner)
        )
    state_key = runner.keys.build_board_key(BOARD_KEY_SUFFIXES["STATE"])
    for period in periods:
        command = (b"HGET", state_key, f"replaced:{period.id}")
        if replaced_at := runner.client.execute(runner.keys.slot, command):
            yield CheckpointBlock("state", period.id, [b"replaced", replaced_at])
        yield from iter_entry_blocks(runner, period)
        yield from scan_blocks(
            "group-times", period.id, partial(backup_repository.scan_group_times, runner, period)
        )
        yield CheckpointBlock("state", period.id, read_period_state(runner, period))
        if arrivals := division_repository.read_arrivals(runner, period):
            yield CheckpointBlock("arrivals", period.id, arrivals)
    # After the entries, so that a history includes every submission and void that they do.
    for kind in expiring_values.list_used_kinds(runner.board.definition):
        scan_values = partial(backup_repository.scan_expiring_values, runner, kind=kind)
        yield from scan_blocks(kind, "", scan_values)
    if reset_counts := backup_repository.read_state_fields(runner, b"reset:"):
        yield CheckpointBlock("counters", "", reset_counts)


def iter_entry_blocks(runner: ScriptRunner, period: Period) -> Iterator[CheckpointBlock]:
    return _scan_hash(runner, "entries", period.id, runner.keys.get_period_keys(period).records_key)


def load_block(
    runner: ScriptRunner, block: CheckpointBlock, period: Period | None, *, is_backup: bool = False
) -> None:
    """Merge `block` with the board's data. Loading it again changes nothing."""
    if block.kind in expiring_values.KEY_NAMES_BY_KIND:
        expiring_values.load_values(runner, block.kind, block.items)
        return
    keys, packed_periods = runner.keys.build_period_arguments([period] if period else [])
    packed_period = packed_periods[0] if period else None
    request = {"kind": block.kind, "period": packed_period, "is_backup": is_backup}
    request["is_rollback"] = not (runner.board.restore and runner.board.restore.is_blocking)
    batches = batched(block.items, 2 * get_batch_size(runner.board, 2), strict=False)
    if commands := [
        runner.build_command("load_checkpoint", request, keys, items) for items in batches
    ]:
        runner.run_pipeline(commands)


def merge_memberships(runner: ScriptRunner, block: CheckpointBlock, now_micros: int) -> None:
    """Like load_block, but a removal in `block` also reaches the entries that Redis has."""
    board = runner.board
    names = [name for name, grouping in board.definition.groups.items() if not grouping.size]
    if not names:
        load_block(runner, block, None)
        return
    group_change = board.codec.pack_group_change(dict.fromkeys(names))
    keys, periods = runner.keys.build_period_arguments(board.get_running_periods(now_micros))
    for items in batched(block.items, 2 * get_batch_size(board, len(periods) or 1), strict=False):
        runner.run("load_memberships", {"running_periods": periods}, keys, (group_change, *items))


def move_entries(
    runner: ScriptRunner, detached_period: Period, period: Period, records: dict[bytes, bytes]
) -> None:
    """Merge `records` into `period`, and then remove their players from `detached_period`."""
    items = list(chain.from_iterable(records.items()))
    load_block(runner, CheckpointBlock("entries", period.id, items), period)
    keys, [packed_period] = runner.keys.build_period_arguments([detached_period])
    for players in batched(records, get_batch_size(runner.board), strict=False):
        runner.run("remove_detached_entries", {"period": packed_period}, keys, players)


def rename_entries(
    runner: ScriptRunner, periods: list[Period], player: bytes, name: bytes, renamed_at_micros: int
) -> None:
    """Unlike a live rename, this reaches no other stored period."""
    request = {"renamed_at_micros": renamed_at_micros, "ttl_seconds": RECORD_TTL_SECONDS}
    for batch in batched(periods, PERIODS_PER_SCRIPT, strict=False):
        keys, packed_periods = runner.keys.build_period_arguments(list(batch))
        runner.run("rename_player", request | {"periods": packed_periods}, keys, (player, name))


def read_period_state(runner: ScriptRunner, period: Period) -> list[bytes]:
    return list(runner.run("read_period_state", {"period_id": period.id}))


def _scan_hash(
    runner: ScriptRunner, kind: BlockKind, period_id: str, key: str
) -> Iterator[CheckpointBlock]:
    for items in runner.client.scan_pages(runner.keys.slot, b"HSCAN", key):
        yield CheckpointBlock(kind, period_id, items)
