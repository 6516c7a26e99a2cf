"""Runs the same step of background work on a board's partitions, in one round trip."""

from collections.abc import Callable, Sequence
from typing import Any

from rankboard.domain.errors import UnavailableError
from rankboard.domain.period import Period
from rankboard.redis_store.partitions import run_on_partitions
from rankboard.redis_store.pipeline import Command, Pipeline
from rankboard.redis_store.script_runner import ScriptRunner


def read_partitions(
    runner: ScriptRunner, build_command: Callable[[ScriptRunner], Command]
) -> list[Any]:
    """Return the reply of every partition of the board."""
    return run_on_partitions(runner.list_partition_runners(), build_command, is_read_only=True)


def query_rankings(
    runner: ScriptRunner, period: Period, name: bytes, *arguments: bytes | str | int
) -> list[Any]:
    """Run a command on the period's sorted set in every partition."""
    return read_partitions(
        runner, lambda other: (name, other.keys.get_period_keys(period).keys[0], *arguments)
    )


def write_partitions(
    runners: Sequence[ScriptRunner],
    script_name: str,
    request: dict[str, Any],
    period: Period | None = None,
) -> list[Any]:
    """The script gets the keys of `period`."""

    def build_command(runner: ScriptRunner) -> Command:
        keys = runner.keys.get_period_keys(period).keys if period else ()
        return runner.build_command(script_name, request, keys)

    return run_writes(runners, build_command)


def run_writes(
    runners: Sequence[ScriptRunner], build_command: Callable[[ScriptRunner], Command]
) -> list[Any]:
    if len(runners) > 1:
        return run_on_partitions(runners, build_command)
    # A single script that replies STALE has written nothing, which its error then says.
    return [runner.run_pipeline([build_command(runner)])[0] for runner in runners]


class PartitionSender:
    """Runs a step on several partitions. With `can_skip`, an unreachable one gets no more steps."""

    def __init__(self, can_skip: bool = False) -> None:
        self.can_skip = can_skip
        self.errors: dict[int, Exception] = {}

    def send_commands(
        self, runners: list[ScriptRunner], build_command: Callable[[ScriptRunner], Command]
    ) -> list[Any]:
        """Return the replies of the partitions that are not skipped."""
        pipelines = {
            runner.partition: Pipeline(runner.keys.slot, (build_command(runner),))
            for runner in runners
            if runner.partition not in self.errors
        }
        if pipelines:
            runners[0].client.execute_pipelines([*pipelines.values()])
        replies = []
        for partition, pipeline in pipelines.items():
            if self.can_skip and partition and isinstance(pipeline.error, UnavailableError):
                self.errors[partition] = pipeline.error
            else:
                replies += pipeline.get_replies()
        return replies
