"""Runs scripts on the keys of one partition of a board, which are in one slot."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import msgpack, structs

from rankboard.domain.board import Board
from rankboard.domain.board_layout import IndexLayout
from rankboard.redis_store.client import RedisClient
from rankboard.redis_store.division_arguments import DivisionArguments
from rankboard.redis_store.keys import BoardKeys, list_index_suffixes
from rankboard.redis_store.name_sources import NameSources
from rankboard.redis_store.pipeline import Command, CommandTemplate, Pipeline, Task
from rankboard.redis_store.script_features import get_script_features
from rankboard.redis_store.script_loader import load_script

STALE_REPLY = b"STALE"

_pack_message = msgpack.Encoder().encode


class StaleBoardError(Exception):
    """The stored definition has a different revision than the caller's board."""


class StaleBoardAfterWriteError(StaleBoardError):
    """The revision changed during a write, which may have been applied in part or in full."""


class ScriptRunner:
    """Implements the calling convention of includes/board.lua."""

    def __init__(self, client: RedisClient, board: Board, partition: int = 0) -> None:
        self.client = client
        self.board = board
        self.partition = partition
        self.keys = BoardKeys(board, partition)
        self.division_arguments = DivisionArguments(board, self.keys)
        # Until this time, the board's rank snapshot is known to be complete.
        self.snapshot_expires_at_micros: float = 0
        # In partition 0's runner: the last arrival time that this process has assigned.
        self.last_arrival_micros = 0
        self.name_sources: NameSources | None = None
        self._packed_board_config = _pack_board_config(board)
        self._loaded_scripts: dict[str, tuple[bytes, list[str]]] = {}
        # By script name: the keys and the argument count of the last call, and their template.
        self._templates: dict[str, tuple[tuple[str, ...], int, CommandTemplate]] = {}
        self._partition_runners: list[ScriptRunner] = []

    def list_partition_runners(self) -> list[ScriptRunner]:
        """Return the runner of each of the board's partitions, in order, including this one."""
        if not self.board.is_partitioned:
            return [self]
        if not self._partition_runners:
            runners = [
                self if index == self.partition else ScriptRunner(self.client, self.board, index)
                for index in range(self.board.definition.partitions)
            ]
            for runner in runners:
                runner._partition_runners = runners
        return self._partition_runners

    def get_player_runner(self, player: bytes) -> ScriptRunner:
        if not self.board.is_partitioned:
            return self
        return self.list_partition_runners()[self.board.get_partition(player)]

    def run(
        self,
        script_name: str,
        request: dict[str, Any],
        keys: Sequence[str] = (),
        arguments: Sequence[bytes] = (),
    ) -> Any:
        return self.run_pipeline((self.build_command(script_name, request, keys, arguments),))[0]

    def run_frequent(
        self,
        script_name: str,
        request: dict[str, Any],
        keys: tuple[str, ...],
        arguments: Sequence[bytes],
        is_read_only: bool = False,
    ) -> Any:
        """Do as `run`, for a script whose keys are usually those of its last call."""
        variables = (_pack_message(request), *arguments)
        last_call = self._templates.get(script_name)
        if not last_call or last_call[0] != keys or last_call[1] != len(variables):
            template = CommandTemplate(
                self.build_command(script_name, {}, keys)[:-1], len(variables)
            )
            last_call = self._templates[script_name] = keys, len(variables), template
        reply = self.client.execute_template(self.keys.slot, last_call[2], variables)
        if reply == STALE_REPLY:
            raise self._build_stale_error([reply], self.client.was_resent, is_read_only)
        return reply

    def run_pipeline(
        self,
        commands: Sequence[Command],
        on_sent: Callable[[], None] | None = None,
        is_read_only: bool = False,
    ) -> list[Any]:
        replies = self.client.execute_pipeline(self.keys.slot, commands, on_sent)
        if STALE_REPLY in replies:
            raise self._build_stale_error(replies, self.client.was_resent, is_read_only)
        return replies

    def create_pipeline_task(
        self, commands: Sequence[Command], is_read_only: bool = False
    ) -> Task[list[Any]]:
        """The same as `run_pipeline`, in a round trip that other tasks share."""
        yield (pipeline := Pipeline(self.keys.slot, commands))
        if STALE_REPLY in (replies := pipeline.get_replies()):
            raise self._build_stale_error(replies, pipeline.was_resent, is_read_only)
        return replies

    def build_command(
        self,
        script_name: str,
        request: dict[str, Any],
        keys: Sequence[str] = (),
        arguments: Sequence[bytes] = (),
    ) -> Command:
        """`script_name` may be followed by features of the call, after spaces."""
        sha, board_keys = self._loaded_scripts.get(script_name) or self._load_script(script_name)
        return (
            b"EVALSHA",
            sha,
            len(keys) + len(board_keys),
            *keys,
            *board_keys,
            self._packed_board_config,
            _pack_message(request),
            *arguments,
        )

    def _build_stale_error(
        self, replies: list[Any], was_resent: bool, is_read_only: bool
    ) -> StaleBoardError:
        if is_read_only or (replies[0] == STALE_REPLY and not was_resent):
            return StaleBoardError(self.board.id)
        return StaleBoardAfterWriteError(self.board.id)

    def _load_script(self, script_name: str) -> tuple[bytes, list[str]]:
        name, *call_features = script_name.split()
        script = load_script(name, get_script_features(self.board).union(call_features))
        board_keys = [self.keys.build_board_key(suffix) for suffix in script.board_key_suffixes]
        self._loaded_scripts[script_name] = script.sha, board_keys
        return script.sha, board_keys


def _pack_board_config(board: Board) -> bytes:
    definition = board.definition
    groupings: dict[int | str, object] = {
        # The tag is the slot as one character, which is slow to compute in Lua.
        index: (structs.asdict(definition.groups[name]) if name else {"is_dropped": True})
        | {"tag": chr(ord("0") + index)}
        for index, name in enumerate(board.codec.grouping_names, 1)
    }
    if definition.has_leagues:
        groupings["has_leagues"] = True
    descending_flags = "".join(chr(column.order == "desc") for column in definition.columns)
    config: list[object] = [
        # In Lua, a missing field is false, so a board without keys passes the revision check.
        board.revision or False,
        len(definition.columns),
        definition.operator,
        board.live_content.ties,
        board.secret,
        descending_flags,
        [column.operator or "sum" for column in definition.columns]
        if definition.has_column_operators
        else None,
        groupings or None,
    ]
    layout = board.layout
    if layout.secondary or list_index_suffixes(board, layout.live):
        config.append(_describe_index(board, layout.live))
    if layout.secondary:
        role = {
            "ties": board.get_content(layout.secondary).ties,
            "is_building": bool(layout.building),
        }
        config.append(_describe_index(board, layout.secondary) | role)
    return b"".join(map(_pack_message, config))


def _describe_index(board: Board, index: IndexLayout) -> dict[str, object]:
    key_count = len(list_index_suffixes(board, index))
    return {"has_group_times": index.has_group_times, "key_count": key_count}
