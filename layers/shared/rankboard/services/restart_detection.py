"""Detects the restarts and failovers of Redis that can lose scores newer than any watermark.

Such a loss leaves no trace, so every unsealed period on the node is marked incomplete.
"""

from rankboard.domain.board import Board
from rankboard.domain.errors import DataLossError
from rankboard.domain.redis_node import RedisNode, may_lack_writes
from rankboard.object_store import node_record
from rankboard.redis_store import keys, node_identity
from rankboard.services.board_restore import mark_incomplete_periods
from rankboard.services.board_scan import scan_boards
from rankboard.services.context import AppContext


class RestartDetector:
    def __init__(self, context: AppContext) -> None:
        self._context = context
        # The primaries on which every period that may lack scores is marked.
        self._checked_nodes: list[RedisNode] = []

    def mark_affected_periods(self, deadline: float) -> None:
        context = self._context
        if not context.settings.detects_redis_restarts:
            return
        saved_nodes = self._checked_nodes = node_record.read_nodes(context.object_store)
        nodes = node_identity.list_primaries(context.redis)
        if suspect_nodes := [node for node in nodes if may_lack_writes(node, saved_nodes, nodes)]:
            self._mark_boards(suspect_nodes, deadline)
        # An unavailable shard keeps its record.
        nodes += [saved for saved in saved_nodes if not any(map(saved.overlaps, nodes))]
        if set(nodes) != set(saved_nodes):
            node_record.save_nodes(context.object_store, nodes)
        self._checked_nodes = nodes

    def require_checked_nodes(self, board: Board) -> None:
        """Call this before a seal, and after the commit that covers the period's scores."""
        context = self._context
        if not context.settings.detects_redis_restarts:
            return
        for runner in context.get_runners(board):
            key = keys.build_state_key(runner.keys.partition_ref)
            node = node_identity.read_primary(context.redis, key, [])
            if node and not any(map(node.continues, self._checked_nodes)):
                raise DataLossError

    def _mark_boards(self, nodes: list[RedisNode], deadline: float) -> None:
        context = self._context
        context.telemetry.logger.error(
            "Redis has restarted or failed over, and may have lost scores",
            run_ids=[node.run_id for node in nodes],
        )
        context.telemetry.emit_count("DataLossDetected")

        def mark_board(board: Board) -> None:
            slots = [runner.keys.slot for runner in context.get_runners(board)]
            if not board.is_deleted and any(any(map(node.has_slot, slots)) for node in nodes):
                mark_incomplete_periods(context, board)

        if not scan_boards(context, mark_board, deadline).is_complete:
            raise DataLossError
