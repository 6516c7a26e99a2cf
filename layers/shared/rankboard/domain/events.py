"""The events that webhooks receive."""

from hashlib import blake2b
from typing import Any, Literal, get_args

from msgspec import Struct, json

from rankboard.domain.board import BoardRef

EventType = Literal["period.closed", "period.corrected", "import.finished", "player.overtaken"]

EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)
# The only type that names players, and the only one that can arrive in floods.
OVERTAKEN_TYPE = "player.overtaken"
TEST_TYPE = "webhook.test"


class PreparedEvent(Struct):
    """The argument of record_event in includes/outbox.lua. `data` is JSON."""

    type: EventType
    key: str
    at_micros: int
    data: str


class Event(Struct):
    id: str
    type: str
    at_micros: int
    data: dict[str, Any]

    @property
    def players(self) -> tuple[str, ...]:
        return (self.data["player"], self.data["by"]) if self.type == OVERTAKEN_TYPE else ()


def build_event(ref: BoardRef, event_type: str, key: str, at_micros: int, data: str) -> Event:
    """`data` is JSON."""
    event_id = compute_event_id(ref, event_type, key)
    return Event(event_id, event_type, at_micros, {"board": ref.board_id} | json.decode(data))


def build_sort_key(at_micros: int, event_id: str) -> str:
    return f"{at_micros:017}-{event_id}"


def compute_event_id(ref: BoardRef, event_type: str, key: str) -> str:
    """Derived from the cause, so that it is the same however often a step is repeated."""
    cause = " ".join((*ref, event_type, key))
    return "msg_" + blake2b(cause.encode(), digest_size=12).hexdigest()
