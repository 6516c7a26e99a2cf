"""A player's rows in the archives, and whether a correction has superseded them."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from msgspec import Struct, json

from rankboard.domain.errors import UnknownBoardError
from rankboard.domain.player_data import ArchivedEntry, ArchivePosition
from rankboard.redis_store import correction_repository
from rankboard.services import player_data
from rankboard.services.board_access import load_board
from rankboard.services.context import AppContext

# The console appends each page as it arrives, so short pages show the first results sooner.
SOFT_TIMEOUT_SECONDS = 1

_row_decoder = json.Decoder(dict[str, Any], float_hook=Decimal)


class ArchivedResult(Struct):
    """`latest_edition` is None if the archive's board was deleted."""

    board_id: str
    period_id: str
    row: dict[str, Any]
    edition: int
    latest_edition: int | None


def list_results(
    context: AppContext, player: bytes, start: ArchivePosition
) -> tuple[list[ArchivedResult], ArchivePosition | None]:
    """Return one page, with only the last edition that it has of each period."""
    entries, next_position = player_data.get_archived_entries(
        context, player, start, SOFT_TIMEOUT_SECONDS
    )
    entries.sort(key=lambda item: (item.board, item.period, item.edition or 1))
    last_entries = {(item.board, item.period): item for item in entries}
    return [_build_result(context, item) for item in last_entries.values()], next_position


def _build_result(context: AppContext, item: ArchivedEntry) -> ArchivedResult:
    row = _row_decoder.decode(item.entry)
    result = ArchivedResult(item.board, item.period, row, item.edition or 1, None)
    with suppress(UnknownBoardError):
        board = load_board(context, item.board)
        [manifest] = correction_repository.get_manifests(
            context.get_first_runner(board), [item.period]
        )
        result.latest_edition = manifest.edition if manifest else None
    return result
