"""The admin operations that a restore repeats if Redis has lost them."""

from typing import Literal, NamedTuple

from msgspec import Struct, json

# `bans` records all bans of a board at once, when it gets its first watermark. `removals`
# likewise records one step of removing a score range.
OperationAction = Literal["ban", "unban", "bans", "remove", "removals", "reset", "void", "set"]


class LoggedOperation(NamedTuple):
    # The board's watermark just after the operation. Redis with a higher one includes it.
    watermark: int
    logged_at_micros: int
    action: OperationAction
    player_hash: str = ""
    # The period of a removal from one period, or the detached period of a reset.
    period_id: str = ""
    # The time at which a voided submission was received, or a SetScoreDetail as JSON.
    detail: str = ""


class SetScoreDetail(Struct, omit_defaults=True):
    """Clocks differ, so a set score names the player's erasure and rename that preceded it."""

    record: bytes
    # The last erasure, if it had reached the board.
    erased_at_micros: int | None = None
    # The last rename, if the entry did not get its name.
    renamed_at_micros: int | None = None


decode_set_score = json.Decoder(SetScoreDetail).decode
