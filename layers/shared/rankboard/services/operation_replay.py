"""Repeats the admin operations that a partition has lost. Each function is idempotent."""

import math
from collections.abc import Collection
from itertools import batched

from rankboard.clock import to_micros
from rankboard.domain.board import Board
from rankboard.domain.erasure import ErasureIndex, ErasureOrder, compare_with_erasure
from rankboard.domain.operation_log import LoggedOperation
from rankboard.redis_store import period_repository, player_repository
from rankboard.redis_store.player_repository import PERIODS_PER_SCRIPT
from rankboard.redis_store.player_search import find_player
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.services import reset_replay
from rankboard.services.context import AppContext


def repeat_operations(
    context: AppContext, runner: ScriptRunner, operations: list[LoggedOperation]
) -> None:
    _repeat_moderation(runner, operations)
    registered_ids = {manifest.period.id for manifest in period_repository.iter_archives(runner)}
    for operation in operations:
        if operation.action == "reset" and operation.period_id not in registered_ids:
            reset_replay.repeat_reset(context, runner, operation.period_id)


def repeat_erasures(context: AppContext, board: Board, erasures: ErasureIndex) -> None:
    for runner in context.get_runners(board):
        repeat_partition_erasures(context, runner, erasures)


def repeat_partition_erasures(
    context: AppContext,
    runner: ScriptRunner,
    erasures: ErasureIndex,
    lost_after_micros: float = math.inf,
    erased_players: Collection[bytes] = (),
) -> None:
    players = set(filter(erasures.get_erased_at, player_repository.iter_players(runner)))
    players.difference_update(erased_players)
    repeat_player_erasures(context, runner, erasures, players, lost_after_micros)


def repeat_player_erasures(
    context: AppContext,
    runner: ScriptRunner,
    erasures: ErasureIndex,
    players: Collection[bytes],
    lost_after_micros: float,
) -> None:
    """Erase the `players` whose erasure is later than `lost_after_micros`, or than their entries.

    The other erased players have submitted again, and keep their new entries. So do those whose
    erasure the board's watermark covers, whatever the timestamps of their entries.
    """
    state = period_repository.get_partition_state(runner)
    watermark = state.watermark if lost_after_micros == math.inf else lost_after_micros
    for player in players:
        if erasures.is_applied(player, watermark):
            continue
        erased_at_micros = erasures.get_erased_at(player) or 0
        orders = {
            compare_with_erasure(to_micros(period_entry.entry.achieved_at), erased_at_micros)
            for periods in batched(state.stored_periods, PERIODS_PER_SCRIPT, strict=False)
            for period_entry in find_player(runner, player, list(periods)).entries
        }
        if erased_at_micros > lost_after_micros or orders != {ErasureOrder.AFTER}:
            player_repository.erase_player(runner, player, context.clock())


def _repeat_moderation(runner: ScriptRunner, operations: list[LoggedOperation]) -> None:
    board = runner.board
    final_actions = {
        operation.player_hash: operation.action
        for operation in operations
        if operation.action in ("ban", "unban")
    }
    removals: dict[str, set[str]] = {}
    for operation in operations:
        if operation.action == "remove":
            removals.setdefault(operation.player_hash, set()).add(operation.period_id)
    if not (final_actions or removals):
        return
    player_repository.restore_bans(
        runner, {player_hash: action == "ban" for player_hash, action in final_actions.items()}
    )
    # The log has only hashes, so the players are found by hashing everyone on the board.
    affected_players = {
        player_hash: player
        for player in player_repository.iter_players(runner)
        if (player_hash := player_repository.hash_player(board, player)) in final_actions
        or player_hash in removals
    }
    unsealed_periods = period_repository.get_partition_state(runner).unsealed_periods
    for player_hash, player in affected_players.items():
        if action := final_actions.get(player_hash):
            player_repository.moderate_player(runner, "ban" if action == "ban" else "unban", player)
        for period in unsealed_periods:
            if removals.get(player_hash, set()) & {"", period.id}:
                player_repository.remove_from_period(runner, period, player)
