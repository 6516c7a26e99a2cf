"""Advances watermarks, which show when Redis is empty or has rolled back.

A watermark advances in Redis after a change, and is then saved to the object store. So Redis has
lost data exactly if its value is below the saved one, which a reader must therefore read first.
"""

from rankboard.domain.board import Board, BoardRef
from rankboard.domain.board_state import BoardState
from rankboard.domain.errors import DataLossError
from rankboard.domain.exact_json import encode_json
from rankboard.domain.operation_log import LoggedOperation, OperationAction
from rankboard.object_store import node_record, operation_log, watermarks
from rankboard.object_store.keys import DEFINITIONS_PREFIX, build_definition_key, parse_board_key
from rankboard.redis_store import (
    board_repository,
    node_identity,
    period_repository,
    player_repository,
    template_repository,
    watermark_repository,
)
from rankboard.redis_store.watermark_repository import GLOBAL_REF
from rankboard.services.context import AppContext


def get_saved_watermark(context: AppContext, ref: BoardRef) -> int:
    """Return zero if none was saved."""
    expected_value = watermark_repository.get_watermark(context.redis, ref)
    return watermarks.find_latest_watermark(context.object_store, ref, expected_value)


def commit_board(
    context: AppContext, board: Board, saved_watermark: int, *, is_registry_saved: bool = False
) -> int:
    """Save the definition and a new watermark, so that losing any earlier change is detected.

    Return the watermark that is now saved. With `is_registry_saved`, the caller has committed the
    global state since the board was registered.
    """
    runner = context.get_first_runner(board)
    state = period_repository.get_board_state(runner)
    if state.watermark < saved_watermark:
        raise DataLossError
    if board.template and not (saved_watermark or board.is_deleted):
        _require_no_lost_predecessor(context, board)
    template_repository.confirm_board(context.redis, board)
    _save_definition(context, state)
    if not saved_watermark:
        # From here on the log has every ban, and the registry's loss of this board is detected.
        operation = LoggedOperation(state.watermark, context.clock(), "bans")
        runners = runner.list_partition_runners()
        if ban_hashes := set[str]().union(*map(player_repository.list_ban_hashes, runners)):
            operation_log.append_operation(context.object_store, board, operation, ban_hashes)
        # Maintenance does this once for all new boards of templates; see release_new_boards.
        if not (board.template or is_registry_saved):
            commit_global_state(context)
    value = watermark_repository.advance_board_watermark(runner, state.watermark, context.clock())
    # Otherwise the board was dropped, or Redis has rolled back and stays below the saved value.
    if value is not None:
        period_ids = [period.id for period in state.unsealed_periods]
        watermarks.save_watermark(
            context.object_store, board.ref, value, period_ids, state.backfill_period_ids
        )
    return value or saved_watermark


def commit_global_state(context: AppContext, min_value: int = 0) -> int:
    """Advance the watermark of the registry and the erasures to at least `min_value`; return it."""
    saved_watermark = get_saved_watermark(context, GLOBAL_REF)
    if not saved_watermark and context.settings.detects_redis_restarts:
        # So that a restart before the first maintenance run is detected too.
        nodes = node_identity.list_primaries(context.redis)
        node_record.save_nodes(context.object_store, nodes, if_absent=True)
    value = watermark_repository.advance_watermark(
        context.redis, GLOBAL_REF, saved_watermark, max(context.clock(), min_value)
    )
    if value is None:
        raise DataLossError
    watermarks.save_watermark(context.object_store, GLOBAL_REF, value, [])
    return value


def log_operation(
    context: AppContext,
    board: Board,
    action: OperationAction,
    *,
    player: bytes | None = None,
    period_id: str = "",
    detail: str = "",
) -> None:
    """Record an operation that Redis has applied, so that a restore can repeat it."""
    watermark = _get_operation_watermark(context, board)
    player_hash = player_repository.hash_player(board, player) if player else ""
    operation = LoggedOperation(watermark, context.clock(), action, player_hash, period_id, detail)
    operation_log.append_operation(context.object_store, board, operation)


def log_removals(context: AppContext, board: Board, period_id: str, players: list[bytes]) -> None:
    watermark = _get_operation_watermark(context, board)
    hashes = [player_repository.hash_player(board, player) for player in players]
    # The first hash makes the key distinct from those of the removal's other steps.
    operation = LoggedOperation(watermark, context.clock(), "removals", hashes[0], period_id)
    operation_log.append_operation(context.object_store, board, operation, hashes)


def _get_operation_watermark(context: AppContext, board: Board) -> int:
    """Any partition with a higher watermark includes the operation."""
    return max(watermark_repository.list_watermarks(context.redis, board.ref))


def _require_no_lost_predecessor(context: AppContext, board: Board) -> None:
    """Once saved, a board that took the id of a lost one would keep it from being restored."""
    store = context.object_store
    definition_keys = store.list_keys(f"{DEFINITIONS_PREFIX}{board.id}/")
    other_keys = [key for key in definition_keys if parse_board_key(key)[0] != board.ref]
    if other_keys and other_keys[-1].endswith(".json"):
        saved = Board.from_json(store.read(other_keys[-1]))
        if not (saved.is_deleted or board_repository.find_board(context.redis, *saved.ref)):
            raise DataLossError


def _save_definition(context: AppContext, state: BoardState) -> None:
    board = state.board
    if state.saved_revision != board.revision:
        key = build_definition_key(board)
        context.object_store.put(key, encode_json(board), content_type="application/json")
        board_repository.mark_revision_saved(context.get_first_runner(board))
