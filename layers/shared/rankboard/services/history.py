"""Lists and voids a player's submissions, and sets an entry."""

from datetime import datetime

from msgspec import Raw, json, structs

from rankboard.clock import to_micros
from rankboard.domain.board import Board
from rankboard.domain.errors import ConflictError, InvalidInputError, NotFoundError
from rankboard.domain.history import PastSubmission, SetScoreResult, VoidResult
from rankboard.domain.operation_log import SetScoreDetail
from rankboard.domain.period import Period
from rankboard.domain.score_codec import pack_score
from rankboard.domain.submission import WriteContext, validate_timestamp
from rankboard.object_store import moderation_log
from rankboard.redis_store import history_repository, period_repository
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.services import audit, erasure
from rankboard.services.bans import enforce_game_ban
from rankboard.services.context import AppContext
from rankboard.services.erasure_secret import get_player_hash
from rankboard.services.watermarks import log_operation

SET_SCORE_ACTION = "score.set"


def list_submissions(context: AppContext, board: Board, player: bytes) -> list[PastSubmission]:
    """Newest first. A board without history has none."""
    return history_repository.list_submissions(context.get_player_runner(board, player), player)


def void_submission(
    context: AppContext,
    board: Board,
    player: bytes,
    sequence: int,
    write: WriteContext,
    *,
    actor: str,
    reason: str | None = None,
) -> VoidResult:
    runner = context.get_player_runner(board, player)
    submissions = history_repository.list_submissions(runner, player)
    submission = next((item for item in submissions if item.sequence == sequence), None)
    if submission is None:
        if not board.definition.history:
            raise ConflictError("history: is 0 on this board, so no submission can be voided")
        if submissions and sequence < submissions[-1].sequence:
            raise ConflictError(
                f"sequence: {sequence} is no longer in the player's history; set the score instead"
            )
        raise NotFoundError(history_repository.MISSING_SUBMISSION_MESSAGE)
    periods, received_at_micros = (
        list_unsealed_periods(runner, submission),
        to_micros(submission.received_at),
    )
    details = {"sequence": sequence, "id": submission.id, "score": submission.score}
    with audit.record_action(
        context, actor, "score.void", board=board.id, player=player, reason=reason, details=details
    ) as event:
        changes = history_repository.void_submission(
            runner, player, received_at_micros, periods, write.request_token
        )
        # Also for a repeated request, whose first attempt may have ended before this.
        log_operation(context, board, "void", player=player, detail=str(received_at_micros))
        event.before = {change.period: change.before for change in changes if change.before}
        if submission.voided:
            event.discard()
    unsealed_ids = {period.id for period in periods}
    sealed_ids = [period_id for period_id in submission.periods if period_id not in unsealed_ids]
    return VoidResult(board.id, player.decode(), sequence, changes, sealed_ids)


def list_unsealed_periods(runner: ScriptRunner, submission: PastSubmission) -> list[Period]:
    board = runner.board
    periods = list(filter(None, map(board.calendar.find_period_by_id, submission.periods)))
    if dropped := {period for period in periods if period.kind not in board.definition.periods}:
        # A dropped kind's finished period is still announced after its review.
        dropped.difference_update(period_repository.get_partition_state(runner).stored_periods)
        periods = [period for period in periods if period not in dropped]
    sealed_periods = period_repository.filter_sealed(runner, periods)
    return [period for period in periods if period not in sealed_periods]


def set_score(
    context: AppContext,
    board: Board,
    player: bytes,
    period: Period,
    score: Raw,
    write: WriteContext,
    *,
    actor: str,
    reason: str | None = None,
    achieved_at: datetime | None = None,
) -> SetScoreResult:
    """Without `achieved_at`, an existing entry keeps its own."""
    if write.now_micros < period.start_micros:
        raise InvalidInputError(f"period: {period.id} has not started")
    packed_score = pack_score(board.definition.entry_columns, score)
    if achieved_at is None:
        achieved_at_micros = int(min(write.now_micros, period.end_micros - 1))
    elif not period.contains(
        achieved_at_micros := validate_timestamp(achieved_at, write.now_micros)
    ):
        raise InvalidInputError(f"achieved_at: must be within the period {period.id}")
    details = {"period": period.id}
    # Before the change, so that a concurrent erasure counts as later.
    erased_at_micros = erasure.get_applied_erasure_time(context, board, player)
    with (
        audit.record_action(
            context,
            actor,
            SET_SCORE_ACTION,
            board=board.id,
            player=player,
            reason=reason,
            details=details,
        ) as event,
        enforce_game_ban(context, board, player),
    ):
        change = history_repository.set_entry(
            context.get_player_runner(board, player),
            player,
            period,
            board.codec.pack(packed_score, achieved_at_micros),
            write,
            keeps_time=achieved_at is None,
            requires_stored=board.get_seal_time_micros(period) <= write.now_micros,
        )
        if change.entry:
            record = board.codec.pack(packed_score, to_micros(change.entry.achieved_at))
            renamed_at_micros = None if change.entry.name else _find_rename_time(context, player)
            detail = json.encode(SetScoreDetail(record, erased_at_micros, renamed_at_micros))
            log_operation(
                context, board, "set", player=player, period_id=period.id, detail=detail.decode()
            )
            event.details["score"] = change.entry.score
        event.before = change.before
    return SetScoreResult(**structs.asdict(change), board=board.id, player=player.decode())


def _find_rename_time(context: AppContext, player: bytes) -> int | None:
    renames = moderation_log.iter_renames(context.object_store, get_player_hash(context, player))
    return max((renamed_at_micros for _, renamed_at_micros in renames), default=None)
