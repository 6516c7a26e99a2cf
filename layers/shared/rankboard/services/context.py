"""The dependencies of the services. A process creates one context and passes it to each call."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from rankboard.clock import Clock, read_system_clock
from rankboard.domain.board import Board, BoardRef
from rankboard.redis_store.client import create_redis_client
from rankboard.redis_store.game_ban_cache import GameBanCache
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.settings import Settings
from rankboard.telemetry import Telemetry

if TYPE_CHECKING:
    from rankboard.object_store.protocol import ObjectStore


class AppContext:
    """Functions that serve only scores and rankings have no `object_store`."""

    def __init__(
        self,
        settings: Settings,
        object_store: ObjectStore | None = None,
        clock: Clock = read_system_clock,
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.redis = create_redis_client(settings)
        self.telemetry = Telemetry(settings.metrics_namespace)
        # Board id -> the runner of the last revision loaded; see board_access.py.
        self.board_cache: dict[str, ScriptRunner] = {}
        # Called after a script that may have recorded a webhook event, to deliver it sooner.
        self.on_event_recorded: Callable[[BoardRef], None] = lambda _ref: None
        self.game_bans = GameBanCache()
        self._object_store = object_store

    @property
    def object_store(self) -> ObjectStore:
        if self._object_store is None:
            raise RuntimeError("this AppContext was created without an object_store")
        return self._object_store

    def get_runner(self, board: Board) -> ScriptRunner:
        """For a feature that a partitioned board cannot have."""
        if board.is_partitioned:
            raise RuntimeError(f"board {board.id} is partitioned, so it has no single runner")
        return self.get_first_runner(board)

    def get_runners(self, board: Board) -> list[ScriptRunner]:
        return self.get_first_runner(board).list_partition_runners()

    def get_player_runner(self, board: Board, player: bytes) -> ScriptRunner:
        return self.get_first_runner(board).get_player_runner(player)

    def get_first_runner(self, board: Board) -> ScriptRunner:
        """Partition 0 has the definition, and whatever else a board stores only once."""
        runner = self.board_cache.get(board.id)
        return runner if runner and runner.board is board else ScriptRunner(self.redis, board)
