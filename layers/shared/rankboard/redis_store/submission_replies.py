"""Decodes the replies of submit_score.lua."""

import struct
from typing import Any

from msgspec import structs

from rankboard.clock import MINUTE_MICROS, SECOND_MICROS
from rankboard.domain.board import Board
from rankboard.domain.errors import (
    AttemptsExhaustedError,
    ConflictError,
    PeriodClosedError,
    PlayerBannedError,
    RankboardError,
    RateLimitedError,
    ScoreOverflowError,
)
from rankboard.domain.period import Period
from rankboard.domain.submission import Standing, SubmissionResult, WriteContext
from rankboard.redis_store.league_details import parse_league_ranks
from rankboard.redis_store.row_details import apply_row_details

_CLOSED, _UNCHANGED, _CHANGED = range(3)
# As in pack_standing, whose record follows.
_STANDING = struct.Struct(">BBIIIH")
_unpack_standing, _STANDING_SIZE = _STANDING.unpack_from, _STANDING.size


class PartitionStanding(Standing):
    """What one partition knows. partitioned/standings.py replaces it with the Standing."""

    record: bytes = b""
    # The earlier sort key and, on a board with tiers, the earlier groups.
    previous_position: bytes | None = None


def parse_reply(
    board: Board, player: bytes, periods: list[Period], write: WriteContext, reply: Any
) -> SubmissionResult:
    """`reply` is either the packed standings, or a list that starts with an outcome."""
    result, detail_lists = SubmissionResult(board.id, player.decode(), []), None
    if isinstance(reply, list):
        outcome, *values = reply
        if outcome not in (b"applied", b"duplicate"):
            raise _build_submit_error(outcome, values, periods, write)
        result.duplicate, (reply, detail_lists) = outcome == b"duplicate", values
    offset = 0
    while offset < len(reply):
        lua_index, change, previous_rank, total, rank, size = _unpack_standing(reply, offset)
        offset += _STANDING_SIZE + size
        record = reply[offset - size : offset]
        entry = board.codec.unpack_entry(rank, result.player, record) if rank else None
        period = periods[lua_index - 1]
        standing = Standing(
            period, change == _CHANGED, previous_rank or None, total, entry, change == _CLOSED
        )
        if detail_lists:
            standing = _add_details(board, standing, record, detail_lists[len(result.standings)])
        result.standings.append(standing)
    return result


def _add_details(board: Board, standing: Standing, record: bytes, details: list[Any]) -> Standing:
    if standing.entry:
        apply_row_details(board, (standing.entry,), details)
    if board.is_partitioned:
        standing = PartitionStanding(*structs.astuple(standing))
        standing.record, standing.previous_position = record, details[1]
    elif board.definition.has_leagues:
        standing.group_ranks = parse_league_ranks(board, details)
    return standing


def _build_submit_error(
    outcome: bytes, details: list[bytes], periods: list[Period], write: WriteContext
) -> RankboardError:
    match outcome:
        case b"mismatch":
            return ConflictError("id: was already used for a submission with different content")
        case b"banned":
            return PlayerBannedError("player: is banned from this board")
        case b"rate_limited":
            remaining_micros = MINUTE_MICROS - write.now_micros % MINUTE_MICROS
            retry_after_seconds = (remaining_micros - 1) // SECOND_MICROS + 1
            return RateLimitedError(write.rate_limit_per_minute or 0, retry_after_seconds)
        case b"attempts_exhausted":
            return AttemptsExhaustedError(
                f"player: has used all of the board's max_submissions in {periods[0].id}"
            )
        case b"overflow":
            period_id = details[0].decode()
            return ScoreOverflowError(f"score: the sum in {period_id} would overflow int64")
    if not periods:
        return PeriodClosedError("achieved_at: no season contains this time")
    period_ids = ", ".join(period.id for period in periods)
    return PeriodClosedError(f"achieved_at: {period_ids} has closed")
