"""Anonymizes a player's row in a sealed period of a partitioned board, without moving any rank.

The anchor of includes/anonymize.lua is the nearest named row of the whole board, so the rows that
are anchored on a player can be in any partition. They move in rank order, each to just after the
row before it. Every intermediate state is then in order, and any process can continue from it.
"""

from itertools import groupby
from operator import itemgetter

from rankboard.domain.period import Period
from rankboard.redis_store.idempotency import RECORD_TTL_SECONDS
from rankboard.redis_store.partitions import create_partitions_task
from rankboard.redis_store.period_repository import create_seal_completion_task
from rankboard.redis_store.pipeline import Command, Pipeline, Task
from rankboard.redis_store.script_runner import ScriptRunner

# ANONYMIZE_BATCH_SIZE of includes/anonymize.lua.
_BATCH_SIZE = 50


def create_anonymize_task(
    runner: ScriptRunner, period: Period, player: bytes, now_micros: int
) -> Task[bool]:
    """Return False if no partition has sealed `period`. `runner` is that of the player.

    An anchor must keep its record until it is erased, which only a seal ensures. So while some
    partition cannot be sealed, the player's own row is left for the caller to remove.
    """
    sealed_flags = yield from create_seal_completion_task(runner, period)
    if not any(sealed_flags):
        return False
    command = (b"HGET", runner.keys.build_records_key(period), player)
    yield (pipeline := Pipeline(runner.keys.slot, (command,)))
    if record := pipeline.get_replies()[0]:
        sort_key = record[: runner.board.codec.sort_key_size]
        mover = _RowMover(runner.list_partition_runners(), period, sort_key, now_micros)
        yield from mover.create_move_task(player, moves_own_row=all(sealed_flags))
    return True


class _RowMover:
    """Moves rows that have `sort_key`."""

    def __init__(
        self, runners: list[ScriptRunner], period: Period, sort_key: bytes, now_micros: int
    ) -> None:
        self._runners, self._period, self._sort_key = runners, period, sort_key
        self._list_request = {"now_micros": now_micros, "ttl_seconds": RECORD_TTL_SECONDS}

    def create_move_task(self, player: bytes, *, moves_own_row: bool) -> Task[None]:
        while True:
            previous_member, rows = yield from self._create_list_task(player)
            rows = [row for row in rows if moves_own_row or row[0] != self._sort_key + player]
            if not rows:
                return
            anchor, _, suffix = previous_member[len(self._sort_key) :].partition(b"\1~")
            position = int(suffix.partition(b"-")[0] or 0) + 1
            for partition, run in groupby(rows, itemgetter(1)):
                runner, members = self._runners[partition], [member for member, _ in run]
                request = {"first_position": position, "partition": partition}
                arguments = (player, anchor, *members)
                command = self._build_command(runner, "anonymize_rows", request, arguments)
                [[outcome]] = yield from create_partitions_task([(runner, [command])])
                if outcome == b"ERASED":
                    # The process that erases the anchor may be dead.
                    yield from self.create_move_task(anchor, moves_own_row=True)
                if outcome != b"OK":
                    break
                position += len(members)

    def _create_list_task(self, player: bytes) -> Task[tuple[bytes, list[tuple[bytes, int]]]]:
        """Return the member before the player's, and the next ones to move, with partitions."""
        request, arguments = self._list_request, (player, self._sort_key)
        replies = yield from create_partitions_task(
            [
                (runner, [self._build_command(runner, "list_anchored_rows", request, arguments)])
                for runner in self._runners
            ]
        )
        rows = sorted(
            (member, partition)
            for partition, [(_, members)] in enumerate(replies)
            for member in members
        )
        return max(member for [(member, _)] in replies), rows[:_BATCH_SIZE]

    def _build_command(
        self,
        runner: ScriptRunner,
        script_name: str,
        request: dict[str, int],
        arguments: tuple[bytes, ...],
    ) -> Command:
        period_keys = runner.keys.get_period_keys(self._period)
        period_request = {**request, "period": period_keys.packed_period}
        return runner.build_command(script_name, period_request, period_keys.keys, arguments)
