"""The entries whose name starts with a prefix."""

from typing import Annotated

from msgspec import Meta

from rankboard.api.cursor import RankingCursor, decode_cursor, encode_position
from rankboard.api.operation import EXAMPLE_ENTRY, EXAMPLE_RANKING, Operation
from rankboard.api.query_params import CURSOR_DESCRIPTION, Cursor, PeriodQuery
from rankboard.api.request import Request
from rankboard.api.response import RankingResponse
from rankboard.api.router import Router
from rankboard.domain.board import Board
from rankboard.domain.entry import Entry
from rankboard.domain.errors import InvalidInputError
from rankboard.domain.identifiers import MAX_NAME_BYTES
from rankboard.domain.name_search import MAX_SEARCH_ROWS
from rankboard.domain.period import Period
from rankboard.services import name_search
from rankboard.services.context import AppContext

router = Router()


class NameQuery(PeriodQuery, kw_only=True):
    name: Annotated[
        str, Meta(min_length=1, max_length=MAX_NAME_BYTES, description="The start of a name")
    ]
    limit: Annotated[int, Meta(ge=1, le=MAX_SEARCH_ROWS, description="Rows to return")] = 10
    cursor: Cursor | None = None

    def resolve_start(self, board: Board, now_micros: int) -> tuple[Period, bytes]:
        """A cursor stays in its period across a boundary."""
        period = board.resolve_period(self.period, now_micros, self.ago)
        if self.cursor is None:
            return period, b""
        try:
            cursor = decode_cursor(self.cursor)
            cursor_period = board.resolve_period(cursor.period_id, now_micros)
        except ValueError, InvalidInputError:
            raise InvalidInputError(f"cursor: must be {CURSOR_DESCRIPTION}") from None
        if self.period not in (None, cursor_period.kind) and cursor_period != period:
            raise InvalidInputError("cursor: belongs to another period")
        return cursor_period, cursor.member


class NameSearchResponse(RankingResponse):
    entries: list[Entry]
    next_cursor: str | None


@router.route(
    "GET /boards/{board}/players",
    "read",
    Operation(
        "searchNames",
        "Reads",
        (409, 410),
        query_example={"name": "an"},
        response_example=EXAMPLE_RANKING | {"entries": [EXAMPLE_ENTRY], "next_cursor": None},
    ),
    allow_players=True,
)
def search_names(
    context: AppContext, request: Request, board: Board, query: NameQuery
) -> NameSearchResponse:
    """Find entries by the start of their name, ignoring case and accents."""
    period, after_member = query.resolve_start(board, request.now_micros)
    matches = name_search.search_names(
        context, board, period, query.name, limit=query.limit, after_member=after_member
    )
    next_cursor = None
    if matches.last_member:
        next_cursor = encode_position(RankingCursor(period.id, None, None, matches.last_member))
    return NameSearchResponse(board.id, period, matches.total, matches.entries, next_cursor)
