"""Copies histories and attempt counts, which are opaque here; see includes/expiring_values.lua."""

from collections.abc import Iterator
from functools import partial

from rankboard.domain.board_definition import BoardDefinition
from rankboard.domain.checkpoint import BlockKind
from rankboard.redis_store.keys import BOARD_KEY_SUFFIXES
from rankboard.redis_store.partitions import run_on_partitions
from rankboard.redis_store.pipeline import Command
from rankboard.redis_store.script_runner import ScriptRunner

# A kind of checkpoint block -> its hash of values, and the sorted set of their expiry days.
KEY_NAMES_BY_KIND = {
    "history": ("HISTORY", "HISTORY_EXPIRY"),
    "attempts": ("ATTEMPTS", "ATTEMPTS_EXPIRY"),
}
# A page of the largest submissions stays near 1 MB.
SUBMISSIONS_PER_PAGE = 1000


def list_used_kinds(definition: BoardDefinition) -> list[BlockKind]:
    limits: dict[BlockKind, int | None] = {
        "history": definition.history,
        "attempts": definition.max_submissions,
    }
    return [kind for kind, limit in limits.items() if limit]


def build_keys(runner: ScriptRunner, kind: str) -> list[str]:
    suffixes = (BOARD_KEY_SUFFIXES[name] for name in KEY_NAMES_BY_KIND[kind])
    return list(map(runner.keys.build_board_key, suffixes))


def get_scan_count(definition: BoardDefinition) -> int:
    return SUBMISSIONS_PER_PAGE // max(definition.history, 2)


def load_values(runner: ScriptRunner, kind: str, items: list[bytes]) -> None:
    """`items` alternates players and values."""
    if items and kind in list_used_kinds(runner.board.definition):
        runner.run("load_expiring_values", {}, build_keys(runner, kind), items)


def delete_expired_values(runner: ScriptRunner, now_micros: int) -> None:
    """A submission deletes only those of its own partition, and another one may get none."""

    def build_command(kind: str, other: ScriptRunner) -> Command:
        request = {"now_micros": now_micros}
        return other.build_command("delete_expired_values", request, build_keys(other, kind))

    if runner.board.is_partitioned:
        for kind in list_used_kinds(runner.board.definition):
            run_on_partitions(runner.list_partition_runners(), partial(build_command, kind))


def iter_players(runner: ScriptRunner) -> Iterator[bytes]:
    for kind in list_used_kinds(runner.board.definition):
        _, expiry_key = build_keys(runner, kind)
        for player, _ in runner.client.scan_pairs(runner.keys.slot, b"ZSCAN", expiry_key):
            yield player
