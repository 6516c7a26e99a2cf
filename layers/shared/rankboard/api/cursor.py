"""The opaque cursor that continues a ranking from a row."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Any

from msgspec import Struct, msgpack

from rankboard.domain.errors import InvalidInputError
from rankboard.domain.ranking import RankingPage

# The request's `min_score`, `max_score` and `reverse`.
type CursorFilters = tuple[str | None, str | None, bool]


class RankingCursor(Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """It includes the period, so that paging stays in one period across a boundary."""

    period_id: str
    # The `group` and `by` parameters of the request.
    group: str | None
    by: str | None
    member: bytes
    # Toward the better ranks.
    is_backward: bool = False
    filters: CursorFilters | None = None


def decode_cursor(text: str) -> RankingCursor:
    """Raise ValueError if `text` is not a cursor."""
    return msgpack.decode(urlsafe_b64decode(text + "=="), type=RankingCursor)


def build_page_cursors(
    page: RankingPage,
    period_id: str,
    group: str | None,
    by: str | None,
    filters: CursorFilters | None = None,
) -> tuple[str | None, str | None]:
    """Return the cursors to the rows that rank above `page` and below it, where there are any."""
    above = below = None
    if page.entries:
        start, stop = page.matched_indexes or (0, page.total)
        if page.offset > start:
            above = encode_position(
                RankingCursor(period_id, group, by, page.first_member, True, filters)
            )
        if page.offset + len(page.entries) < stop:
            below = encode_position(
                RankingCursor(period_id, group, by, page.last_member, False, filters)
            )
    return above, below


def encode_position(position: Struct) -> str:
    return urlsafe_b64encode(msgpack.encode(position)).decode().rstrip("=")


def decode_position(cursor: str, position_type: Any) -> Any:
    try:
        return msgpack.decode(urlsafe_b64decode(cursor + "=="), type=position_type)
    except ValueError:
        raise InvalidInputError("cursor: must be the next_cursor of an earlier response") from None
