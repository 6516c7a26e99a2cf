"""Removes, bans, renames and erases a player on one board."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from hashlib import sha1
from itertools import batched
from typing import Any, Literal

from rankboard.domain.board import Board
from rankboard.domain.errors import PeriodSealedError
from rankboard.domain.period import Period
from rankboard.redis_store import expiring_values
from rankboard.redis_store.anonymous_rows import create_anonymize_task
from rankboard.redis_store.idempotency import RECORD_TTL_SECONDS
from rankboard.redis_store.keys import BOARD_KEY_SUFFIXES
from rankboard.redis_store.period_repository import get_partition_state
from rankboard.redis_store.pipeline import Task
from rankboard.redis_store.script_runner import ScriptRunner

# Keeps a script short, and within the 3,999 arguments that managed Redis allows.
PERIODS_PER_SCRIPT = 50
HASHES_PER_COMMAND = 1000

# See includes/bans.lua.
_MARKER_PREFIX = "game:"

ModerationAction = Literal["remove", "ban", "unban"]


def moderate_player(runner: ScriptRunner, action: ModerationAction, player: bytes) -> None:
    step = partial(_create_script_task, runner, "moderate_player", {"action": action}, (player,))
    periods = get_partition_state(runner).stored_periods
    runner.client.run_task(_create_all_periods_task(runner, periods, step))


def remove_from_period(runner: ScriptRunner, period: Period, player: bytes) -> None:
    request = {"action": "remove", "is_single_period": True}
    task = _create_script_task(runner, "moderate_player", request, (player,), [period])
    if runner.client.run_task(task) == b"SEALED":
        raise PeriodSealedError(period.id)


def erase_player(runner: ScriptRunner, player: bytes, now_micros: int) -> None:
    periods = get_partition_state(runner).stored_periods
    runner.client.run_task(create_erasure_task(runner, periods, player, now_micros))


def create_game_ban_task(
    runner: ScriptRunner, stored_periods: list[Period], player: bytes, is_banned: bool
) -> Task[None]:
    request = {"action": "ban" if is_banned else "unban", "is_game_wide": True}
    step = partial(_create_script_task, runner, "moderate_player", request, (player,))
    return _create_all_periods_task(runner, stored_periods, step)


def create_rename_task(
    runner: ScriptRunner,
    stored_periods: list[Period],
    player: bytes,
    name: bytes,
    renamed_at_micros: int,
) -> Task[None]:
    request = {"renamed_at_micros": renamed_at_micros, "ttl_seconds": RECORD_TTL_SECONDS}
    step = partial(_create_script_task, runner, "rename_player", request, (player, name))
    return _create_all_periods_task(runner, stored_periods, step)


def create_erasure_task(
    runner: ScriptRunner, stored_periods: list[Period], player: bytes, now_micros: int
) -> Task[bool]:
    """Return whether the board had an entry or a membership of the player."""
    was_known = False

    def erase_from_periods(periods: list[Period]) -> Task[list[bytes]]:
        nonlocal was_known
        journal_position, anonymized_ids = b"0-0", dict[str, bool]()
        while True:
            request = {
                "journal_position": journal_position.decode(),
                "now_micros": now_micros,
                "idempotency_ttl_seconds": RECORD_TTL_SECONDS,
                "anonymized_ids": anonymized_ids,
            }
            reply = yield from _create_script_task(
                runner, "erase_player", request, (player,), periods
            )
            if isinstance(reply, bytes):
                journal_position = reply
            elif len(reply) == 1:
                period = runner.board.get_stored_period(reply[0].decode())
                task = create_anonymize_task(runner, period, player, now_micros)
                anonymized_ids[period.id] = yield from task
            else:
                break
        is_known, stored_ids = reply
        was_known = was_known or bool(is_known)
        return list(stored_ids)

    yield from _create_all_periods_task(runner, stored_periods, erase_from_periods)
    return was_known


def hash_player(board: Board, player: bytes) -> str:
    """The counterpart of hash_player in includes/state.lua."""
    return sha1(board.secret.encode() + player, usedforsecurity=False).hexdigest()


def build_ban_marker(board: Board, player: bytes) -> str:
    return _MARKER_PREFIX + hash_player(board, player)


def list_ban_hashes(runner: ScriptRunner) -> set[str]:
    """Return those of the board's own bans."""
    return {member for member in _iter_bans(runner) if not member.startswith(_MARKER_PREFIX)}


def list_ban_markers(runner: ScriptRunner) -> set[str]:
    return {member for member in _iter_bans(runner) if member.startswith(_MARKER_PREFIX)}


def restore_bans(runner: ScriptRunner, ban_states: dict[str, bool]) -> None:
    """Set the ban state of each hash or marker. This does not update the rankings."""
    for is_banned in (True, False):
        hashes = [key.encode() for key, state in ban_states.items() if state == is_banned]
        for batch in batched(hashes, HASHES_PER_COMMAND, strict=False):
            runner.run("restore_bans", {"is_banned": is_banned}, (), batch)


def iter_players(runner: ScriptRunner) -> Iterator[bytes]:
    """Yield every player with any data on the board, possibly more than once."""
    yield from expiring_values.iter_players(runner)
    periods = get_partition_state(runner).stored_periods
    for key in (
        runner.keys.build_board_key(BOARD_KEY_SUFFIXES["MEMBERSHIPS"]),
        runner.keys.build_board_key(BOARD_KEY_SUFFIXES["DIVISIONS"]),
        *(runner.keys.get_period_keys(period).records_key for period in periods),
    ):
        for player, _ in runner.client.scan_pairs(runner.keys.slot, b"HSCAN", key):
            yield player


def _iter_bans(runner: ScriptRunner) -> Iterator[str]:
    key = runner.keys.build_board_key(BOARD_KEY_SUFFIXES["BANS"])
    for page in runner.client.scan_pages(runner.keys.slot, b"SSCAN", key):
        yield from map(bytes.decode, page)


def _create_script_task(
    runner: ScriptRunner,
    script_name: str,
    request: dict[str, Any],
    arguments: Sequence[bytes],
    periods: list[Period],
) -> Task[Any]:
    keys, packed_periods = runner.keys.build_period_arguments(periods)
    command = runner.build_command(
        script_name, request | {"periods": packed_periods}, keys, arguments
    )
    return (yield from runner.create_pipeline_task((command,)))[0]


def _create_all_periods_task(
    runner: ScriptRunner,
    remaining_periods: list[Period],
    operation: Callable[[list[Period]], Task[list[bytes]]],
) -> Task[None]:
    """Repeat `operation`, which returns the stored period ids, until it has covered them all.

    A script can reach only the keys that it is given, and a period can be created at any time.
    """
    covered_ids: set[str] = set()
    while True:
        for periods in _split_into_batches(remaining_periods):
            stored_ids = yield from operation(periods)
        covered_ids.update(period.id for period in remaining_periods)
        new_ids = set(map(bytes.decode, stored_ids)) - covered_ids
        remaining_periods = list(map(runner.board.get_stored_period, new_ids))
        if not remaining_periods:
            return


def _split_into_batches(periods: list[Period]) -> list[list[Period]]:
    """Return at least one batch, because a board without periods can have bans and groups."""
    return list(map(list, batched(periods, PERIODS_PER_SCRIPT, strict=False))) or [[]]
