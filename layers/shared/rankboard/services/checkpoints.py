"""Saves hourly checkpoints of the data that otherwise exists only in Redis, and loads them."""

import math
import time
from collections.abc import Collection, Iterator

from rankboard.clock import MINUTE_MICROS
from rankboard.domain.board import Board
from rankboard.domain.board_state import BoardState
from rankboard.domain.checkpoint import CheckpointBlock
from rankboard.domain.errors import DataLossError
from rankboard.object_store import checkpoint_file
from rankboard.redis_store import backup_repository, checkpoint_repository, period_repository
from rankboard.redis_store.script_runner import StaleBoardError
from rankboard.services.context import AppContext

# Less than an hour, so that the fourth run after a checkpoint saves one even if it starts early.
CHECKPOINT_INTERVAL_MICROS = 52 * MINUTE_MICROS


def get_checkpoint_time(state: BoardState, checkpoint_watermark: int) -> float:
    """Return when the next checkpoint is due, or infinity if the last one is up to date."""
    # An unused board has nothing to save, and must not delay the checkpoint of its first scores.
    has_changed = state.watermark > checkpoint_watermark and not (
        state.is_unused and not checkpoint_watermark
    )
    if not has_changed or state.board.is_deleted:
        return math.inf
    # A watermark is also the time of the change that it covers.
    return checkpoint_watermark + CHECKPOINT_INTERVAL_MICROS


def save_checkpoint(context: AppContext, state: BoardState) -> None:
    """Save the board under the watermark of `state`. Later changes may be included.

    If a period is replaced or reset meanwhile, save nothing and raise StaleBoardError, on which
    `run_with_incarnation` starts again.
    """
    blocks = _iter_verified_blocks(context, state)
    checkpoint_file.save_checkpoint(context.object_store, state.board, state.watermark, blocks)


def load_checkpoint(
    context: AppContext,
    board: Board,
    watermark: int,
    archived_period_ids: Collection[str],
    partitions: Collection[int],
    deadline: float,
) -> int | None:
    """Return the partition that was being read at `deadline`, or None if all are loaded."""
    runners, partition = context.get_runners(board), 0
    for block in checkpoint_file.iter_blocks(context.object_store, board, watermark):
        if time.monotonic() > deadline:
            return partition
        if block.kind == "partition":
            partition = int(block.items[0])
        elif partition in partitions and block.kind == "memberships":
            checkpoint_repository.merge_memberships(runners[partition], block, context.clock())
        elif partition in partitions:
            period = board.calendar.find_period_by_id(block.period_id) if block.period_id else None
            if not block.period_id or (period and period.id not in archived_period_ids):
                checkpoint_repository.load_block(runners[partition], block, period)
    return None


def _iter_verified_blocks(context: AppContext, state: BoardState) -> Iterator[CheckpointBlock]:
    runner = context.get_first_runner(state.board)
    periods = [
        period
        for period in state.stored_periods
        if period.id not in state.archived_period_ids and not period.is_reset
    ]
    version = backup_repository.read_scan_version(runner, periods)
    for other in runner.list_partition_runners():
        if other.partition:
            yield CheckpointBlock("partition", "", [b"%d" % other.partition])
        yield from checkpoint_repository.iter_blocks(other, periods)
    # A checkpoint of a Redis that lost data during the scan would replace a good one.
    if period_repository.get_board_state(runner).watermark < state.watermark:
        raise DataLossError
    if backup_repository.read_scan_version(runner, periods) != version:
        raise StaleBoardError
