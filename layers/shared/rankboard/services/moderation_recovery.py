"""Restores bans and renames from the object store, after a loss of Redis or from a backup."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import batched

from rankboard.domain.board import Board, BoardRef
from rankboard.domain.erasure import ErasureIndex, ErasureOrder, compare_with_erasure, hash_player
from rankboard.domain.errors import DataLossError
from rankboard.domain.fan_out import PendingBan
from rankboard.domain.operation_log import LoggedOperation, decode_set_score
from rankboard.object_store import moderation_log
from rankboard.object_store.moderation_log import BanKey, SavedBan
from rankboard.redis_store import (
    ban_repository,
    board_repository,
    checkpoint_repository,
    fan_out_repository,
    period_repository,
    player_repository,
)
from rankboard.redis_store.ban_repository import BANS_PER_COMMAND, GameBanState
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.redis_store.watermark_repository import GLOBAL_REF
from rankboard.services import bans
from rankboard.services.board_scan import THREAD_COUNT, scan_boards
from rankboard.services.context import AppContext
from rankboard.services.erasure_secret import get_or_create_secret

# One id, so that the restores of any number of boards lead to one fan-out.
_VERSION_UPDATE_ID = "version"


class ModerationRecovery:
    """One attempt, which raises DataLossError if it cannot finish by `deadline` (monotonic)."""

    def __init__(self, context: AppContext, deadline: float) -> None:
        self._context, self._deadline = context, deadline

    def restore_game_bans(self) -> None:
        """Call this before the boards are restored, and `reconcile_boards` afterward."""
        context = self._context
        if not (saved_keys := self._ban_keys.get(GLOBAL_REF)):
            return
        get_or_create_secret(context)
        versions = ban_repository.list_game_ban_versions(context.redis)
        lost_keys = [
            key
            for key in saved_keys
            if (key.is_banned and key.version > versions.get(key.player_hash, 0))
            or (not key.is_banned and key.player_hash in versions)
        ]
        for batch in batched(lost_keys, BANS_PER_COMMAND, strict=False):
            states = {
                key.player_hash: GameBanState(key.version, saved.ban)
                for key, saved in zip(batch, self._read_bans(batch), strict=True)
            }
            ban_repository.restore_game_bans(context.redis, states)
        min_version = max(context.clock(), *(key.version + 1 for key in saved_keys))
        ban_repository.start_ban_epoch(context.redis, min_version)

    def reconcile_boards(self) -> None:
        """An intact board may have accepted a banned player while the bans were lost."""
        if GLOBAL_REF in self._ban_keys:
            reconcile = partial(reconcile_game_bans, self._context)
            if not scan_boards(self._context, reconcile, self._deadline).is_complete:
                raise DataLossError

    def restore_board(
        self,
        board: Board,
        watermark: int,
        get_erasure_index: Callable[[], ErasureIndex],
        operations: Iterable[LoggedOperation],
    ) -> None:
        """Complete a board whose entries, as of `watermark`, and own bans are restored."""
        context = self._context
        runners = context.get_runners(board)
        for batch in batched(self._ban_keys.get(board.ref, ()), BANS_PER_COMMAND, strict=False):
            pairs = [(saved.board_hash, saved.ban) for saved in self._read_bans(batch) if saved.ban]
            for runner in runners:
                ban_repository.save_board_bans(runner, pairs)
        if board_repository.get_ban_version(context.redis):
            reconcile_game_bans(context, board)
            # The other boards of its shard may have lost only their version, which is not detected.
            update = PendingBan(None)
            fan_out_repository.save_pending_update(context.redis, _VERSION_UPDATE_ID, update)
        if self._renames and max(self._renames.values()) >= watermark:
            unnamed_entries = {
                (item.player_hash, item.period_id, decode_set_score(item.detail).renamed_at_micros)
                for item in operations
                if item.action == "set"
            }
            for runner in runners:
                self._repeat_renames(runner, watermark, get_erasure_index(), unnamed_entries)

    def _repeat_renames(
        self,
        runner: ScriptRunner,
        watermark: int,
        erasures: ErasureIndex,
        unnamed_entries: set[tuple[str, str, int | None]],
    ) -> None:
        """A watermark is also the time of the data that it covers.

        `unnamed_entries` has the player's hash and the period of each set score, with the time of
        the rename that preceded its entry.
        """
        context = self._context
        secret = get_or_create_secret(context)
        periods = period_repository.get_partition_state(runner).stored_periods
        renamed_players = {
            player: player_hash
            for player in player_repository.iter_players(runner)
            if self._renames.get(player_hash := hash_player(secret, player), -1) >= watermark
        }
        for player, player_hash in renamed_players.items():
            renamed_at_micros = self._renames[player_hash]
            erased_at_micros = erasures.get_erased_at(player) or 0
            if compare_with_erasure(renamed_at_micros, erased_at_micros) is ErasureOrder.AFTER:
                store = context.object_store
                name = moderation_log.read_rename(store, player_hash, renamed_at_micros)
                board_hash = player_repository.hash_player(runner.board, player)
                renamed_periods = [
                    period
                    for period in periods
                    if not name or (board_hash, period.id, renamed_at_micros) not in unnamed_entries
                ]
                checkpoint_repository.rename_entries(
                    runner, renamed_periods, player, name, renamed_at_micros
                )

    def _read_bans(self, keys: tuple[BanKey, ...]) -> list[SavedBan]:
        if time.monotonic() > self._deadline:
            raise DataLossError

        def read_ban(key: BanKey) -> SavedBan:
            store = self._context.object_store
            return moderation_log.read_ban(store, key) if key.is_banned else SavedBan(None)

        with ThreadPoolExecutor(THREAD_COUNT) as executor:
            return list(executor.map(read_ban, keys))

    @cached_property
    def _ban_keys(self) -> dict[BoardRef, list[BanKey]]:
        keys_by_ref: dict[BoardRef, list[BanKey]] = {}
        for key in moderation_log.list_current_bans(self._context.object_store):
            keys_by_ref.setdefault(key.ref, []).append(key)
        return keys_by_ref

    @cached_property
    def _renames(self) -> dict[str, int]:
        """The timestamp of each player's last rename."""
        return dict(moderation_log.iter_renames(self._context.object_store))


def reconcile_game_bans(context: AppContext, board: Board) -> None:
    """Make the board's version, markers and rankings agree with the game-wide bans."""
    redis = context.redis
    if not (version := board_repository.get_ban_version(redis)):
        return
    probe = fan_out_repository.Probe("ban", b"", version)
    for error in fan_out_repository.probe_boards(redis, probe, [board.ref]).values():
        if isinstance(error, Exception):
            raise error
    for runner in context.get_runners(board):
        _reconcile_partition(context, runner, version)


def _reconcile_partition(context: AppContext, runner: ScriptRunner, version: int) -> None:
    redis, cache, board = context.redis, context.game_bans, runner.board
    markers = player_repository.list_ban_markers(runner)
    redis.run_task(cache.create_refresh_task(version))
    affected_players = set[bytes]()
    for players in batched(player_repository.iter_players(runner), BANS_PER_COMMAND, strict=False):
        affected_players |= redis.run_task(cache.create_check_task(players)).banned_players
        if markers:
            affected_players.update(
                player
                for player in players
                if player_repository.build_ban_marker(board, player) in markers
            )
    for player in affected_players:
        bans.sync_board_ban(context, board, player)
        markers.discard(player_repository.build_ban_marker(board, player))
    player_repository.restore_bans(runner, dict.fromkeys(markers, False))
