"""Sends each submission to its player's partition, then ranks the standings on the whole board."""

from rankboard.domain.errors import RankboardError
from rankboard.domain.submission import (
    SubmissionResult,
    ValidatedSubmission,
    WriteContext,
)
from rankboard.redis_store import rank_snapshots, score_writer
from rankboard.redis_store.game_ban_cache import GameBanCache
from rankboard.redis_store.partitioned.standings import create_standings_task
from rankboard.redis_store.partitions import gather_tasks
from rankboard.redis_store.pipeline import Task
from rankboard.redis_store.script_runner import (
    ScriptRunner,
    StaleBoardAfterWriteError,
    StaleBoardError,
)

type BatchResults = list[SubmissionResult | RankboardError]


def submit_score(
    runner: ScriptRunner, submission: ValidatedSubmission, write: WriteContext, bans: GameBanCache
) -> SubmissionResult:
    _assign_arrival_times(runner, [submission], write.now_micros)
    own_runner = runner.get_player_runner(submission.player)
    result = score_writer.submit_score(own_runner, submission, write, bans)
    if result.standings:
        runner.client.run_task(create_standings_task(runner, [result]))
    return result


def create_batch_task(
    runner: ScriptRunner,
    submissions: list[ValidatedSubmission],
    write: WriteContext,
    bans: GameBanCache,
) -> Task[BatchResults]:
    """The counterpart of score_writer.create_batch_task."""
    _assign_arrival_times(runner, submissions, write.now_micros)
    items_by_runner: dict[ScriptRunner, list[ValidatedSubmission]] = {}
    for item in submissions:
        items_by_runner.setdefault(runner.get_player_runner(item.player), []).append(item)
    # Otherwise each partition's task would copy the same snapshot.
    first_runner = runner.get_player_runner(submissions[0].player)
    yield from rank_snapshots.create_snapshot_task(first_runner, write.now_micros)
    stale_errors: list[StaleBoardError] = []

    def create_partition_task(owner: ScriptRunner) -> Task[BatchResults]:
        items = items_by_runner[owner]
        try:
            return (yield from score_writer.create_batch_task(owner, items, write, bans))
        except StaleBoardError as error:
            stale_errors.append(error)
            return []

    partition_results = yield from gather_tasks(map(create_partition_task, items_by_runner))
    if stale_errors:
        may_have_written = any(partition_results) or any(
            isinstance(error, StaleBoardAfterWriteError) for error in stale_errors
        )
        raise (StaleBoardAfterWriteError if may_have_written else StaleBoardError)(runner.board.id)
    results_by_time = {
        item.arrival_micros: result
        for items, results in zip(items_by_runner.values(), partition_results, strict=True)
        for item, result in zip(items, results, strict=True)
    }
    results = [results_by_time[item.arrival_micros] for item in submissions]
    yield from create_standings_task(runner, results)
    return results


def _assign_arrival_times(
    runner: ScriptRunner, submissions: list[ValidatedSubmission], now_micros: int
) -> None:
    """Partitions share no counter, so this orders the equal scores that one process sends."""
    first_runner = runner.list_partition_runners()[0]
    first_micros = max(now_micros, first_runner.last_arrival_micros + 1)
    first_runner.last_arrival_micros = first_micros + len(submissions) - 1
    for arrival_micros, submission in enumerate(submissions, first_micros):
        submission.arrival_micros = arrival_micros
