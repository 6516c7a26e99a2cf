"""Writes submissions and group changes."""

from typing import Any

from rankboard.domain.board import Board
from rankboard.domain.errors import (
    RankboardError,
)
from rankboard.domain.period import PERIOD_KINDS, Period
from rankboard.domain.submission import (
    SubmissionResult,
    ValidatedSubmission,
    WriteContext,
)
from rankboard.redis_store import rank_snapshots
from rankboard.redis_store.game_ban_cache import (
    OUTDATED_REPLY,
    BanCheck,
    GameBanCache,
    list_indexes_with_outcome,
)
from rankboard.redis_store.pipeline import Task
from rankboard.redis_store.script_runner import (
    ScriptRunner,
    StaleBoardAfterWriteError,
    StaleBoardError,
)
from rankboard.redis_store.submission_commands import build_submit_call, split_batch
from rankboard.redis_store.submission_replies import parse_reply

_OTHER_PERIODS = b"other_periods"
# The script has written nothing, and needs the keys of periods that it was not given.
_RETRY_OUTCOMES = (_OTHER_PERIODS, b"division_sources")


def submit_score(
    runner: ScriptRunner, submission: ValidatedSubmission, write: WriteContext, bans: GameBanCache
) -> SubmissionResult:
    board = runner.board
    if board.definition.movement:
        rank_snapshots.save_snapshot(runner, write.now_micros)
    periods = board.get_periods_at(submission.achieved_at_micros or write.now_micros)
    reply = None
    if check := bans.check_player(submission.player):
        reply = runner.run_frequent(
            *build_submit_call(runner, (submission,), periods, write, check)
        )
        if isinstance(reply, bytes) or reply[0] not in (*_RETRY_OUTCOMES, OUTDATED_REPLY):
            return parse_reply(board, submission.player, periods, write, reply)
    task = _create_submit_task(runner, [submission], write, bans, False, reply)
    [result] = runner.client.run_task(task)
    if isinstance(result, RankboardError):
        raise result
    return result


def create_batch_task(
    runner: ScriptRunner,
    submissions: list[ValidatedSubmission],
    write: WriteContext,
    bans: GameBanCache,
) -> Task[list[SubmissionResult | RankboardError]]:
    """Apply the submissions in order, in one round trip."""
    yield from rank_snapshots.create_snapshot_task(runner, write.now_micros)
    return (yield from _create_submit_task(runner, submissions, write, bans, True))


def _create_submit_task(
    runner: ScriptRunner,
    submissions: list[ValidatedSubmission],
    write: WriteContext,
    bans: GameBanCache,
    is_batch: bool,
    first_reply: list[Any] | None = None,
) -> Task[list[SubmissionResult | RankboardError]]:
    """`first_reply` is that of a single submission that the caller has already sent."""
    board, may_have_written = runner.board, False
    current_periods = board.get_periods_at(write.now_micros)
    period_lists = [
        board.get_periods_at(item.achieved_at_micros)
        if item.achieved_at_micros
        else current_periods
        for item in submissions
    ]

    def run_items(indexes: list[int], check: BanCheck) -> Task[dict[int, Any]]:
        nonlocal may_have_written
        if first_reply and not may_have_written:
            may_have_written = True
            return {0: first_reply}
        calls = list(split_batch(board, indexes, period_lists))
        commands = [
            runner.build_command(
                *build_submit_call(
                    runner,
                    [submissions[index] for index in call_indexes],
                    period_lists[call_indexes[0]],
                    write,
                    check,
                    call_indexes if is_batch else (),
                )
            )
            for call_indexes in calls
        ]
        try:
            replies = yield from runner.create_pipeline_task(commands)
        except StaleBoardError:
            if may_have_written:
                raise StaleBoardAfterWriteError(board.id) from None
            raise
        may_have_written = True
        item_replies: list[Any] = []
        for call_indexes, reply in zip(calls, replies, strict=True):
            has_items = is_batch and reply[0] != OUTDATED_REPLY
            item_replies += reply if has_items else [reply] * len(call_indexes)
        return dict(zip(indexes, item_replies, strict=True))

    players = {index: submission.player for index, submission in enumerate(submissions)}
    replies = yield from bans.create_checked_task(players, run_items)
    while retry_indexes := list_indexes_with_outcome(replies, _RETRY_OUTCOMES):
        for index in retry_indexes:
            period_lists[index] = _prepare_retry(runner, period_lists[index], replies[index])
        players = {index: submissions[index].player for index in retry_indexes}
        replies |= yield from bans.create_checked_task(players, run_items)

    results: list[SubmissionResult | RankboardError] = []
    for submission, periods, reply in zip(submissions, period_lists, replies.values(), strict=True):
        try:
            results.append(parse_reply(board, submission.player, periods, write, reply))
        except RankboardError as error:
            results.append(error)
    return results


def set_groups(
    runner: ScriptRunner, player: bytes, group_change: bytes, now_micros: int
) -> dict[str, str]:
    """Return the player's memberships after the change."""
    keys, periods = runner.keys.build_period_arguments(runner.board.get_running_periods(now_micros))
    groups = runner.run("set_groups", {"running_periods": periods}, keys, (player, group_change))
    return runner.board.codec.unpack_groups(groups)


def _prepare_retry(runner: ScriptRunner, periods: list[Period], reply: list[bytes]) -> list[Period]:
    """Return the periods to submit to."""
    if reply[0] == _OTHER_PERIODS:
        return _get_original_periods(runner.board, reply)
    runner.division_arguments.set_sources(reply[1:])
    return periods


def _get_original_periods(board: Board, reply: list[bytes]) -> list[Period]:
    """A retry after a period boundary must be sent again with the original's periods."""
    periods = (board.calendar.find_period_by_id(period_id.decode()) for period_id in reply[1:])
    # The original can include a kind that has been dropped since.
    kinds = (*board.definition.periods, *PERIOD_KINDS)
    return sorted(filter(None, periods), key=lambda period: kinds.index(period.kind))
