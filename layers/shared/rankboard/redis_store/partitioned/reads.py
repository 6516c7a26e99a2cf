"""Runs the scripts that include ranking_read.lua on several partitions."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct, structs

from rankboard.domain.board import Board
from rankboard.domain.errors import PeriodArchivedError
from rankboard.domain.ranking import RankingScope
from rankboard.redis_store.partitions import create_partitions_task
from rankboard.redis_store.pipeline import Command, Task
from rankboard.redis_store.ranking_reader import ARCHIVED_REPLY, build_read_command
from rankboard.redis_store.script_runner import ScriptRunner


class Row(Struct, order=True, gc=False):
    """Rows compare in rank order. `member` is the sort key followed by the player."""

    member: bytes
    player: bytes
    record: bytes


def build_rows(board: Board, players: Iterable[bytes], records: Iterable[bytes]) -> list[Row]:
    size = board.codec.sort_key_size
    return [
        Row(record[:size] + player, player, record)
        for player, record in zip(players, records, strict=False)
    ]


def build_partition_command(
    runner: ScriptRunner,
    script_name: str,
    scope: RankingScope,
    request: dict[str, Any],
    arguments: Sequence[bytes] = (),
) -> Command:
    return build_read_command(runner, script_name, _omit_details(scope), request, arguments)


def create_read_task(
    runners: Sequence[ScriptRunner],
    script_name: str,
    scope: RankingScope,
    request: dict[str, Any],
    arguments: Sequence[bytes] = (),
) -> Task[list[Any]]:
    """Return each partition's reply to the same request."""
    scope = _omit_details(scope)
    commands = [
        (runner, build_read_command(runner, script_name, scope, request, arguments))
        for runner in runners
    ]
    return create_commands_task(scope, commands)


def create_commands_task(
    scope: RankingScope, commands: Sequence[tuple[ScriptRunner, Command]]
) -> Task[list[Any]]:
    requests = [(runner, (command,)) for runner, command in commands]
    replies = [reply for [reply] in (yield from create_partitions_task(requests, True))]
    if ARCHIVED_REPLY in replies:
        raise PeriodArchivedError(commands[0][0].board.id, scope.period.id)
    return replies


def create_scope_task(runner: ScriptRunner, scope: RankingScope) -> Task[RankingScope]:
    """Name the player's group, which only the player's partition knows."""
    if scope.grouping is None or scope.group is not None:
        return scope
    runners = [runner.get_player_runner(scope.player)]
    [page] = yield from create_read_task(runners, "read_top", scope, {"offset": 0, "limit": 0})
    return apply_page_group(scope, page)


def apply_page_group(scope: RankingScope, page: list[Any]) -> RankingScope:
    return structs.replace(scope, group=page[1].decode()) if scope.grouping else scope


def list_other_runners(runner: ScriptRunner) -> list[ScriptRunner]:
    return [other for other in runner.list_partition_runners() if other is not runner]


def group_by_partition(
    runner: ScriptRunner, players: Iterable[bytes]
) -> dict[ScriptRunner, list[bytes]]:
    players_by_runner: dict[ScriptRunner, list[bytes]] = {}
    for player in players:
        players_by_runner.setdefault(runner.get_player_runner(player), []).append(player)
    return players_by_runner


def _omit_details(scope: RankingScope) -> RankingScope:
    """details.py derives them from all partitions."""
    return structs.replace(scope, now_micros=0)
