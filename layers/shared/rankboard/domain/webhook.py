"""A webhook's registration, and the state of its deliveries."""

import os
from base64 import b64encode
from typing import Annotated, Literal

from msgspec import Meta, Struct

from rankboard.clock import DAY_MICROS, SECOND_MICROS
from rankboard.domain.events import EVENT_TYPES, Event, EventType, build_sort_key
from rankboard.domain.webhook_exchange import AttemptResult

MAX_WEBHOOKS = 20
RETRY_WINDOW_MICROS = DAY_MICROS
# The last delay repeats.
RETRY_DELAYS_SECONDS = (5, 30, 120, 600, 1800, 3600)

DeliveryState = Literal["pending", "delivered", "failed"]
BoardPattern = Annotated[
    str,
    Meta(
        pattern=r"^[a-z0-9][a-z0-9_-]{0,63}\*?$(?!\n)",
        description="a board id, or the start of one followed by *",
    ),
]


class WebhookDefinition(Struct, frozen=True, forbid_unknown_fields=True):
    """Without `boards`, the webhook receives the events of every board."""

    url: Annotated[str, Meta(max_length=2000)]
    events: Annotated[tuple[EventType, ...], Meta(min_length=1, max_length=len(EVENT_TYPES))]
    boards: Annotated[tuple[BoardPattern, ...], Meta(min_length=1, max_length=100)] | None = None

    def matches(self, event_type: str, board_id: str) -> bool:
        return event_type in self.events and any(
            board_id.startswith(pattern[:-1]) if pattern.endswith("*") else board_id == pattern
            for pattern in self.boards or ("*",)
        )


class Webhook(Struct, frozen=True):
    id: str
    definition: WebhookDefinition
    secret: str
    created_at_micros: int
    updated_at_micros: int

    def accepts(self, event: Event) -> bool:
        """An outbox can contain events from before the webhook existed."""
        is_recent = event.at_micros >= self.created_at_micros
        return is_recent and self.definition.matches(event.type, event.data["board"])


class Delivery(Struct):
    """One event for one webhook. `attempt_count` counts the attempts with a known result."""

    event: Event
    state: DeliveryState = "pending"
    attempt_count: int = 0
    first_attempt_at_micros: int | None = None
    last_attempt_at_micros: int | None = None
    next_attempt_at_micros: int | None = None
    status: int | None = None
    error: str | None = None

    @property
    def sort_key(self) -> str:
        return build_sort_key(self.event.at_micros, self.event.id)

    def apply_result(self, result: AttemptResult, now_micros: int) -> Delivery:
        """The retry window starts at the first attempt, so that a backlog does not shorten it."""
        first_attempt_at_micros = self.first_attempt_at_micros or now_micros
        updated = Delivery(
            self.event,
            attempt_count=self.attempt_count + 1,
            first_attempt_at_micros=first_attempt_at_micros,
            last_attempt_at_micros=now_micros,
            status=result.status,
            error=result.error,
        )
        if result.error is None:
            updated.state = "delivered"
        elif now_micros >= first_attempt_at_micros + RETRY_WINDOW_MICROS:
            updated.state = "failed"
        else:
            delay_index = min(self.attempt_count, len(RETRY_DELAYS_SECONDS) - 1)
            delay_micros = RETRY_DELAYS_SECONDS[delay_index] * SECOND_MICROS
            updated.next_attempt_at_micros = now_micros + delay_micros
        return updated


def generate_secret() -> str:
    return "whsec_" + b64encode(os.urandom(24)).decode()
