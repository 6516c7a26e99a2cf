"""Repeats the voids and set scores that Redis has lost, in order with the other operations."""

import os
from collections.abc import Callable
from contextlib import suppress

from rankboard.clock import HOUR_MICROS, to_micros
from rankboard.domain.audit import build_id_prefix
from rankboard.domain.erasure import ErasureIndex
from rankboard.domain.errors import PeriodSealedError
from rankboard.domain.operation_log import LoggedOperation, decode_set_score
from rankboard.domain.submission import WriteContext
from rankboard.object_store import audit_log
from rankboard.redis_store import history_repository, period_repository, player_repository
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.services import history, operation_replay
from rankboard.services.context import AppContext


def repeat_operations(
    context: AppContext,
    runner: ScriptRunner,
    operations: list[LoggedOperation],
    get_erasure_index: Callable[[], ErasureIndex],
    lost_after_micros: int,
) -> set[bytes]:
    """Return the players whose erasure was repeated too, because a set score follows it."""
    score_operations = [item for item in operations if item.action in ("void", "set")]
    players = _find_players(context, runner, score_operations) if score_operations else {}

    def is_ordered(operation: LoggedOperation) -> bool:
        """Whether the result depends on the operation's order relative to a set score."""
        if operation.action == "reset":
            return bool(players)
        return operation.action in ("void", "set", "remove") and operation.player_hash in players

    operation_replay.repeat_operations(
        context, runner, [item for item in operations if not is_ordered(item)]
    )
    erased_players = set[bytes]()
    for operation in filter(is_ordered, operations):
        match operation.action:
            case "void":
                _repeat_void(runner, players[operation.player_hash], int(operation.detail))
            case "set":
                player = players[operation.player_hash]
                erased_at_micros = decode_set_score(operation.detail).erased_at_micros
                if erased_at_micros and player not in erased_players:
                    erasures = get_erasure_index()
                    if erased_at_micros == erasures.get_erased_at(player):
                        operation_replay.repeat_player_erasures(
                            context, runner, erasures, [player], lost_after_micros
                        )
                        erased_players.add(player)
                _repeat_set(runner, player, operation)
            case "remove":
                _repeat_removal(runner, players[operation.player_hash], operation.period_id)
            case _:
                operation_replay.repeat_operations(context, runner, [operation])
    return erased_players


def _find_players(
    context: AppContext, runner: ScriptRunner, operations: list[LoggedOperation]
) -> dict[str, bytes]:
    """The log has only hashes. An erased player is in neither the board nor the audit log."""
    board, hashes = runner.board, {operation.player_hash for operation in operations}
    players = {
        player_hash: player
        for player in player_repository.iter_players(runner)
        if (player_hash := player_repository.hash_player(board, player)) in hashes
    }
    # A set score can be the player's first data on the board.
    store, prefix = context.object_store, audit_log.build_board_index_prefix(board.id)
    oldest_id = build_id_prefix(min(item.logged_at_micros for item in operations) - HOUR_MICROS)
    for event_id in audit_log.iter_event_ids(store, prefix):
        if len(players) == len(hashes) or event_id > oldest_id:
            break
        record = audit_log.find_record(store, event_id)
        if record and record.event.action == history.SET_SCORE_ACTION and record.event.player:
            player = record.event.player.encode()
            if (player_hash := player_repository.hash_player(board, player)) in hashes:
                players[player_hash] = player
    return {
        player_hash: player
        for player_hash, player in players.items()
        if board.get_partition(player) == runner.partition
    }


def _repeat_void(runner: ScriptRunner, player: bytes, received_at_micros: int) -> None:
    # By time, because a submission after a rollback can reuse the sequence.
    for submission in history_repository.list_submissions(runner, player):
        if to_micros(submission.received_at) == received_at_micros:
            periods = history.list_unsealed_periods(runner, submission)
            history_repository.void_submission(
                runner, player, received_at_micros, periods, os.urandom(10).hex(), is_restore=True
            )


def _repeat_removal(runner: ScriptRunner, player: bytes, period_id: str) -> None:
    for period in period_repository.get_partition_state(runner).unsealed_periods:
        if period_id in ("", period.id):
            player_repository.remove_from_period(runner, period, player)


def _repeat_set(runner: ScriptRunner, player: bytes, operation: LoggedOperation) -> None:
    period = runner.board.calendar.find_period_by_id(operation.period_id)
    if period and (
        period.kind in runner.board.definition.periods
        or period in period_repository.get_partition_state(runner).stored_periods
    ):
        write = WriteContext(operation.logged_at_micros, os.urandom(10).hex())
        with suppress(PeriodSealedError):
            history_repository.set_entry(
                runner, player, period, decode_set_score(operation.detail).record, write
            )
