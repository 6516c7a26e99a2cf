"""Builds the calls of submit_score.lua."""

from collections.abc import Iterator, Sequence
from itertools import batched, groupby
from typing import Any

from rankboard.clock import MINUTE_MICROS
from rankboard.domain.board import Board
from rankboard.domain.period import Period
from rankboard.domain.submission import ValidatedSubmission, WriteContext
from rankboard.redis_store.game_ban_cache import BanCheck
from rankboard.redis_store.idempotency import build_idempotency_arguments
from rankboard.redis_store.name_sources import NameSources
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.redis_store.tiers import build_tier_request

# In units of one submission to one period of a plain board, which takes about 25 microseconds.
MAX_CALL_COST = 100


def split_batch(
    board: Board, indexes: list[int], period_lists: list[list[Period]]
) -> Iterator[tuple[int, ...]]:
    """Yield the indexes of each script call: consecutive items that have the same periods."""
    max_item_count = max(MAX_CALL_COST // _estimate_item_cost(board), 1)
    for _, same_period_indexes in groupby(indexes, period_lists.__getitem__):
        yield from batched(same_period_indexes, max_item_count, strict=False)


def build_submit_call(
    runner: ScriptRunner,
    submissions: Sequence[ValidatedSubmission],
    periods: list[Period],
    write: WriteContext,
    ban_check: BanCheck,
    batch_indexes: Sequence[int] = (),
) -> tuple[str, dict[str, Any], tuple[str, ...], list[bytes]]:
    """Return the script's name, request, keys and arguments.

    Without `batch_indexes`, `submissions` has one item, and the script returns its reply.
    """
    board, board_keys, now_micros = runner.board, runner.keys, write.now_micros
    definition = board.definition
    keys: list[str] = []
    packed_periods = []
    for period in periods:
        period_keys = board_keys.get_period_keys(period)
        keys += period_keys.keys
        if now_micros < board.get_close_time_micros(period):
            packed_periods.append(period_keys.packed_period)
        else:
            packed_periods.append(period_keys.packed_closed_period)
    # Naming the feature spares a cold start the assembly that would detect it.
    script_name = "submit_score whole_state"
    request: dict[str, Any] = {"periods": packed_periods, "now_micros": now_micros}
    arguments: list[bytes] = []
    changes_groups, has_id, nameless_submission = False, False, None
    for submission in submissions:
        arguments += submission.player, submission.record
        changes_groups |= submission.changes_groups
        has_id |= submission.id is not None
        if not submission.has_name:
            nameless_submission = submission

    if write.is_reply_minimal:
        request["is_minimal"] = True
    if ban_check.version:
        request["ban_version"] = ban_check.version
        request["is_banned"] = [item.player in ban_check.banned_players for item in submissions]
    if definition.watch_top:
        request |= {"watch_top": definition.watch_top, "event_micros": now_micros}
    if board.is_partitioned:
        request["arrival_micros"] = [item.arrival_micros for item in submissions]
    if definition.tiers:
        request["tiers"] = build_tier_request(board, definition.tiers)
    if is_counted := definition.history or definition.max_submissions:
        request |= _build_counting_fields(board, submissions, now_micros)

    # The script takes its keys in the order of these steps.
    if changes_groups:
        others = [other for other in board.get_running_periods(now_micros) if other not in periods]
        other_keys, request["running_periods"] = board_keys.build_period_arguments(others)
        keys += other_keys
    if nameless_submission:
        source_keys = _get_name_source_keys(runner, nameless_submission, periods, now_micros)
        script_name += " nameless"
        request["name_source_count"] = len(source_keys)
        keys += source_keys
    if write.rate_limit_per_minute is not None:
        script_name += " rate_limit"
        request["rate_limit"] = write.rate_limit_per_minute
        # Only a player's token has a rate limit, and all of its submissions are that player's.
        player = submissions[0].player
        keys.append(board_keys.build_rate_limit_key(player, now_micros // MINUTE_MICROS))
    if batch_indexes:
        script_name += " batch"
        request["indexes"] = batch_indexes
        keys.append(board_keys.build_batch_key(write.request_token))
    # A batch has its log, and any other submission to a `best` board is idempotent by itself.
    if has_id or (not batch_indexes and (is_counted or definition.operator != "best")):
        script_name += " idempotency"
        request["idempotency"] = _add_idempotency_keys(
            runner, submissions, write, batch_indexes, keys
        )
    if definition.groups:
        runner.division_arguments.add_to_request(periods, request, keys)
    return script_name, request, tuple(keys), arguments


def _estimate_item_cost(board: Board) -> int:
    """Return the worst case, in the units of MAX_CALL_COST."""
    definition = board.definition
    index_cost = 1 + 3 * len(board.codec.grouping_names) + 2 * definition.name_search
    period_cost = index_cost * (2 if board.layout.building else 1) + bool(definition.tiers)
    if definition.watch_top:
        period_cost += 20
    history_cost = 3 + definition.history // 10 if definition.history else 0
    attempt_cost, division_cost = bool(definition.max_submissions), bool(definition.division_rules)
    return len(definition.periods) * period_cost + history_cost + attempt_cost + 5 * division_cost


def _build_counting_fields(
    board: Board, submissions: Sequence[ValidatedSubmission], now_micros: int
) -> dict[str, object]:
    definition = board.definition
    return {
        "received_at": now_micros,
        "history": {"limit": definition.history},
        "ids": [submission.id.decode() if submission.id else False for submission in submissions],
        "attempts": {
            "limit": definition.max_submissions,
            "kind": definition.periods[0],
            "grace_micros": definition.grace_minutes * MINUTE_MICROS,
        },
    }


def _add_idempotency_keys(
    runner: ScriptRunner,
    submissions: Sequence[ValidatedSubmission],
    write: WriteContext,
    batch_indexes: Sequence[int],
    keys: list[str],
) -> list[object]:
    """Append the keys of the idempotency records, and return each submission's argument."""
    idempotency_arguments: list[object] = []
    for submission, index in zip(submissions, batch_indexes or (0,), strict=True):
        if batch_indexes and not submission.id:
            idempotency_arguments.append(False)
            continue
        key, idempotency = build_idempotency_arguments(
            runner.keys,
            submission.player,
            submission.id,
            runner.board.compute_keyed_hash(submission.canonical_record or submission.record),
            f"{write.request_token}{index or ''}",
        )
        keys.append(key)
        idempotency_arguments.append(idempotency)
    return idempotency_arguments


def _get_name_source_keys(
    runner: ScriptRunner, submission: ValidatedSubmission, periods: list[Period], now_micros: int
) -> tuple[str, ...]:
    is_backdated = bool(submission.achieved_at_micros)
    running_periods = runner.board.get_periods_at(now_micros) if is_backdated else periods
    sources = runner.name_sources
    if sources is None or sources.running_periods != running_periods:
        sources = runner.name_sources = NameSources.create(runner.board, runner.keys, now_micros)
    if running_periods == periods:
        return sources.finished_keys
    return sources.running_keys + sources.finished_keys
