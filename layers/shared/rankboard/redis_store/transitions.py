"""Changes all partitions of a board as if in one step, with a two-phase commit.

    lock     each partition, 0 first, gets a revision that only the coordinator's scripts have
    prepare  the coordinator reads and checks the partitions, which no one else can change
    decide   partition 0 stores the next board, and an action if there is one
    finish   each partition runs the action. Then each, 0 last, gets the next board's revision.

Every script checks the revision, so no request sees some partitions before the change and others
after it. Whoever loads a board that stays locked finishes its transition, as an abort unless it
was decided. Otherwise a partition without the revision of partition 0 has lost data.

A partition that becomes unreachable is skipped, so that the others accept writes. The transition
then stays stored, and prevents the next one, until a later process finishes that partition too.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

from msgspec import Struct, msgpack, structs

from rankboard.domain.board import Board
from rankboard.domain.errors import RedisUnavailableError, UnavailableError
from rankboard.domain.exact_json import encode_json
from rankboard.redis_store import keys
from rankboard.redis_store.client import RedisClient
from rankboard.redis_store.partition_scripts import PartitionSender
from rankboard.redis_store.partitions import run_on_partitions
from rankboard.redis_store.pipeline import Command
from rankboard.redis_store.script_loader import load_script
from rankboard.redis_store.script_runner import (
    STALE_REPLY,
    ScriptRunner,
    StaleBoardAfterWriteError,
    StaleBoardError,
)


class UnfinishedTransitionError(RedisUnavailableError):
    """Partition 0 has the next board, but an unreachable partition has yet to follow."""


class Action(Struct, frozen=True):
    """A script for every partition. It must be idempotent, and must not fail on a full Redis."""

    script_name: str
    request: dict[str, Any]
    key_suffixes: list[str]
    arguments: Sequence[bytes] = ()

    @classmethod
    def create(
        cls,
        runner: ScriptRunner,
        script_name: str,
        request: dict[str, Any],
        script_keys: Sequence[str] = (),
        arguments: Sequence[bytes] = (),
    ) -> Self:
        """Take the arguments of `runner.run`."""
        prefix = runner.keys.build_board_key("")
        return cls(script_name, request, [key[len(prefix) :] for key in script_keys], arguments)

    def extend(self, **fields: object) -> Self:
        return structs.replace(self, request=self.request | fields)

    def build_command(self, runner: ScriptRunner) -> Command:
        script_keys = list(map(runner.keys.build_board_key, self.key_suffixes))
        return runner.build_command(self.script_name, self.request, script_keys, self.arguments)


class Decision(NamedTuple):
    """Without a `board`, only the revision changes. The empty decision is an abort."""

    board: Board | None = None
    action: Action | None = None
    watermark: int | None = None


class Transition(Struct, frozen=True):
    lock_revision: str
    board_json: bytes
    # What each partition had before the lock, which is empty for one without keys.
    revisions: list[str]
    # The decision.
    next_board_json: bytes | None = None
    action: Action | None = None
    watermark: int | None = None

    @classmethod
    def create(cls, board: Board, revisions: list[str]) -> Self:
        return cls(f"lock-{os.urandom(6).hex()}", encode_json(board), revisions)

    def can_skip_partitions(self) -> bool:
        """Not while the board is created, restored, repartitioned or deleted."""
        assert self.next_board_json
        board, updated = Board.from_json(self.board_json), Board.from_json(self.next_board_json)
        expected_revisions = [board.revision] * _count_partitions(updated)
        is_same_field = _get_transition_field(board) == _get_transition_field(updated)
        return is_same_field and self.revisions == expected_revisions

    def with_decision(self, decision: Decision) -> Self:
        board = Board.from_json(self.board_json)
        return structs.replace(
            self,
            next_board_json=encode_json(
                decision.board or board.create_layout_revision(board.layout)
            ),
            action=decision.action,
            watermark=decision.watermark,
        )


def run_transition(
    runner: ScriptRunner,
    prepare: Callable[[ScriptRunner], Decision],
    revisions: list[str] | None = None,
) -> ScriptRunner:
    """Return partition 0's runner for the next board. `prepare` gets that of the locked one.

    Raises StaleBoardError if another process has changed the board, or aborted this transition.
    Only a restore passes `revisions`, which makes the board accept partitions that have lost data.
    """
    client, board = runner.client, runner.board
    transition = Transition.create(board, revisions or [board.revision] * _count_partitions(board))
    runners = _list_locked_runners(client, board, transition)
    if revisions:
        # An abort would hide the loss.
        transition = transition.with_decision(prepare(runners[0]))
    arguments = (_get_transition_field(board), msgpack.encode(transition))
    lock = _build_lock_command(runners[0], transition.revisions[0], 0, *arguments)
    if not (number := client.execute(runners[0].keys.slot, lock)):
        raise StaleBoardError(board.id)
    if isinstance(number, bytes):
        recover_transition(client, number)
        raise StaleBoardError(board.id)
    if revisions:
        return finish_transition(client, transition)
    try:
        if not _lock_partitions(PartitionSender(), runners[1:], transition.revisions[1:]):
            raise StaleBoardError(board.id)
        decided = transition.with_decision(prepare(runners[0]))
    except Exception:
        with suppress(UnavailableError):
            recover_transition(client, msgpack.encode(transition))
        raise
    if not _replace_transition(client, transition, decided):
        raise (StaleBoardAfterWriteError if client.was_resent else StaleBoardError)(board.id)
    return _apply_decision(runners, decided, number, PartitionSender(decided.can_skip_partitions()))


def recover_transition(client: RedisClient, encoded: bytes) -> None:
    """Finish a stored transition in place of its coordinator, unless that has just decided it."""
    decided = transition = msgpack.decode(encoded, type=Transition)
    if transition.next_board_json is None:
        decided = transition.with_decision(Decision())
        if not _replace_transition(client, transition, decided):
            return
    finish_transition(client, decided)


def finish_transition(client: RedisClient, transition: Transition) -> ScriptRunner:
    """Repeat every step after the lock of partition 0, for a transition that is decided."""
    runners = _list_locked_runners(client, Board.from_json(transition.board_json), transition)
    ban_version, _, number = _count_new_partitions(runners[0], runners[0].board)
    sender = PartitionSender(transition.can_skip_partitions())
    if sender.can_skip and not number:
        # An earlier attempt has unlocked partition 0, and skipped another one.
        assert transition.next_board_json
        updated = Board.from_json(transition.next_board_json)
        ban_version, _, number = _count_new_partitions(ScriptRunner(client, updated), updated)
    _lock_partitions(sender, runners[1:], transition.revisions[1:], ban_version)
    return _apply_decision(runners, transition, number, sender)


def require_usage(runner: ScriptRunner, usage_fingerprint: str, *, allows_bans: bool) -> None:
    """Raise StaleBoardError unless the partitions have this BoardState.usage_fingerprint."""
    replies = run_on_partitions(
        runner.list_partition_runners(), lambda other: other.build_command("get_usage", {}), True
    )
    fingerprints, ban_flags = zip(*replies, strict=True)
    is_current = b"\n".join(fingerprints).decode() == usage_fingerprint
    if not is_current or (any(ban_flags) and not allows_bans):
        raise StaleBoardError(runner.board.id)


def build_update_command(
    runner: ScriptRunner,
    updated: Board,
    usage_fingerprint: str | None = None,
    watermark: int | None = None,
    transition_number: int | None = None,
    *,
    keeps_transition: bool = False,
) -> Command:
    """Store `updated` in one partition. The other partitions' copies are for a restore."""
    board = runner.board
    old_fields = [keys.get_definition_field(board), _get_transition_field(board)]
    request = {
        "board": encode_json(updated).decode(),
        "revision": updated.revision,
        "old_fields": old_fields[:1] if keeps_transition else old_fields,
        "field": updated.incarnation if runner.partition else keys.get_definition_field(updated),
        "usage_fingerprint": usage_fingerprint,
        "watermark": watermark,
        "transition_number": transition_number,
        "keeps_history": bool(updated.definition.history),
        "keeps_attempts": bool(updated.definition.max_submissions),
        "changes_ties": board.live_content.ties != updated.live_content.ties,
    }
    return runner.build_command("update_board", request, [_build_definitions_key(runner)])


def build_drop_command(runner: ScriptRunner, *, has_webhooks: bool = False) -> Command:
    request = {"incarnation": runner.board.incarnation, "has_webhooks": has_webhooks}
    return runner.build_command("drop_board", request, [_build_definitions_key(runner)])


def _apply_decision(
    runners: list[ScriptRunner], transition: Transition, number: int, sender: PartitionSender
) -> ScriptRunner:
    """A partition that replies STALE was unlocked by another process, or has lost data."""
    assert transition.next_board_json
    first, *others = runners
    updated = Board.from_json(transition.next_board_json)
    watermark = transition.watermark
    if transition.action:
        sender.send_commands(runners, transition.action.build_command)
    if _count_partitions(updated) != len(runners):
        # The hash tags include the count. These partitions store no scores.
        sender.send_commands(others, build_drop_command)
        others = _list_locked_runners(first.client, updated, transition)[1:]
        ban_version, first_watermark, _ = _count_new_partitions(first, updated)
        _lock_partitions(sender, others, [""] * len(others), ban_version)
        watermark = watermark or first_watermark or None

    def build_unlock_command(runner: ScriptRunner) -> Command:
        return build_update_command(
            runner, updated, None, watermark, number or None, keeps_transition=bool(sender.errors)
        )

    sender.send_commands(others, build_unlock_command)
    [reply] = sender.send_commands([first], build_unlock_command)
    for error in sender.errors.values():
        raise UnfinishedTransitionError(str(error)) from error
    if reply == STALE_REPLY:
        # The process that unlocked partition 0 may have kept the transition.
        _replace_transition(first.client, transition, None)
    return ScriptRunner(first.client, updated)


def _lock_partitions(
    sender: PartitionSender, runners: list[ScriptRunner], revisions: list[str], ban_version: int = 0
) -> bool:
    """Return whether all of `runners` are now locked."""
    commands = {
        runner: _build_lock_command(runner, revision, ban_version)
        for runner, revision in zip(runners, revisions, strict=True)
    }
    return all(sender.send_commands(runners, commands.__getitem__))


def _count_new_partitions(runner: ScriptRunner, board: Board) -> list[int]:
    """Return the reply of count_partitions.lua. A later ban finds the new partitions itself."""
    request = {"partition_count": _count_partitions(board)}
    reply = runner.client.execute(
        runner.keys.slot, runner.build_command("count_partitions", request)
    )
    return [0, 0, 0] if reply == STALE_REPLY else [int(value or 0) for value in reply]


def _build_lock_command(
    runner: ScriptRunner, revision: str, ban_version: int, *arguments: bytes | str
) -> Command:
    script_keys = (keys.build_state_key(runner.keys.partition_ref), _build_definitions_key(runner))
    sha, lock_revision = load_script("lock_partition").sha, runner.board.revision
    return (b"EVALSHA", sha, 2, *script_keys, revision, lock_revision, ban_version, *arguments)


def _replace_transition(client: RedisClient, old: Transition, new: Transition | None) -> bool:
    board = Board.from_json(old.board_json)
    key, field = keys.build_definitions_key(board.id), _get_transition_field(board)
    values = msgpack.encode(old), msgpack.encode(new) if new else b""
    command = (b"EVALSHA", load_script("replace_field").sha, 1, key, field, *values)
    return bool(client.execute(keys.get_board_slot(board.id), command))


def _list_locked_runners(
    client: RedisClient, board: Board, transition: Transition
) -> list[ScriptRunner]:
    locked_board = structs.replace(board, revision=transition.lock_revision)
    return ScriptRunner(client, locked_board).list_partition_runners()


def _count_partitions(board: Board) -> int:
    return board.definition.partitions


def _get_transition_field(board: Board) -> str:
    return keys.get_definition_field(board) + keys.TRANSITION_SUFFIX


def _build_definitions_key(runner: ScriptRunner) -> str:
    return keys.build_definitions_key(runner.keys.partition_ref.board_id)
