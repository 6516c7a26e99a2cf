"""Registers webhooks, and reports their deliveries. webhook_relay.py feeds their sender."""

import os
from datetime import datetime
from typing import Any

from msgspec import Struct, structs, to_builtins

from rankboard.clock import to_datetime
from rankboard.domain.errors import (
    ConcurrentUpdateError,
    ConflictError,
    InvalidInputError,
    NotFoundError,
    PreconditionFailedError,
)
from rankboard.domain.events import TEST_TYPE, Event, EventType
from rankboard.domain.identifiers import SLUG_PATTERN, SLUG_RULE
from rankboard.domain.webhook import (
    MAX_WEBHOOKS,
    Delivery,
    DeliveryState,
    Webhook,
    WebhookDefinition,
    generate_secret,
)
from rankboard.domain.webhook_address import validate_url
from rankboard.object_store import webhook_log
from rankboard.redis_store import webhook_repository
from rankboard.services import audit, webhook_registry
from rankboard.services.context import AppContext
from rankboard.services.watermarks import commit_global_state


class WebhookStatus(Struct, omit_defaults=True):
    """`secret` is present only when it is new. `dropped` counts the events lost to overflow."""

    id: str
    url: str
    events: tuple[EventType, ...]
    boards: tuple[str, ...] | None
    created_at: datetime
    pending: int
    delivered: int
    failed: int
    dropped: int
    last_dropped_at: datetime | None
    secret: str | None = None

    @property
    def definition(self) -> WebhookDefinition:
        return WebhookDefinition(self.url, self.events, self.boards)


class WebhookPage(Struct):
    webhooks: list[WebhookStatus]
    next_cursor: str | None


class DeliveryStatus(Struct):
    """`id` is the webhook-id header. `status` and `error` are those of the last attempt."""

    id: str
    type: str
    timestamp: datetime
    data: dict[str, Any]
    state: DeliveryState
    attempts: int
    last_attempt_at: datetime | None
    next_attempt_at: datetime | None
    status: int | None
    error: str | None


class DeliveryPage(Struct):
    deliveries: list[DeliveryStatus]
    next_cursor: str | None


def put_webhook(
    context: AppContext,
    webhook_id: str,
    definition: WebhookDefinition,
    actor: str,
    *,
    should_rotate_secret: bool = False,
    expected_definition: WebhookDefinition | None = None,
) -> tuple[WebhookStatus, bool]:
    """Return the webhook, and whether it is new. Pending deliveries go to its latest URL."""
    if not SLUG_PATTERN.match(webhook_id):
        raise InvalidInputError(f"id: must be {SLUG_RULE}")
    validate_url(definition.url, allows_private=context.settings.allows_private_webhooks)
    webhooks = {item.id: item for item in webhook_repository.list_webhooks(context.redis)}
    old = webhooks.get(webhook_id)
    if expected_definition and expected_definition != (old and old.definition):
        raise PreconditionFailedError(f"id: another request has changed the webhook {webhook_id}")
    if old is None and len(webhooks) >= MAX_WEBHOOKS:
        raise ConflictError(f"id: there are {MAX_WEBHOOKS} webhooks, which is the limit")
    has_new_secret = old is None or should_rotate_secret
    webhook = Webhook(
        webhook_id,
        definition,
        secret=old.secret if old and not has_new_secret else generate_secret(),
        created_at_micros=old.created_at_micros if old else context.clock(),
        updated_at_micros=_get_change_time(context, webhook_id),
    )
    details = _describe_for_audit(webhook) | {"new_secret": has_new_secret}
    action = "webhook.update" if old else "webhook.create"
    with audit.record_action(context, actor, action, details=details):
        webhook_registry.save_change(context, webhook_id, webhook.updated_at_micros, webhook)
    commit_global_state(context)
    status = _build_status(context, webhook)
    return structs.replace(status, secret=webhook.secret if has_new_secret else None), old is None


def delete_webhook(context: AppContext, webhook_id: str, actor: str) -> None:
    details = _describe_for_audit(_load_webhook(context, webhook_id))
    with audit.record_action(context, actor, "webhook.delete", details=details):
        change_time = _get_change_time(context, webhook_id)
        webhook_registry.save_change(context, webhook_id, change_time, None)
    commit_global_state(context)


def get_webhook(context: AppContext, webhook_id: str) -> WebhookStatus:
    return _build_status(context, _load_webhook(context, webhook_id))


def list_webhooks(context: AppContext, cursor: str | None, limit: int) -> WebhookPage:
    all_webhooks = webhook_repository.list_webhooks(context.redis)
    webhooks = [webhook for webhook in all_webhooks if webhook.id > (cursor or "")]
    statuses = [_build_status(context, webhook) for webhook in webhooks[:limit]]
    return WebhookPage(statuses, statuses[-1].id if len(webhooks) > limit else None)


def list_deliveries(
    context: AppContext, webhook_id: str, cursor: str | None, limit: int
) -> DeliveryPage:
    _load_webhook(context, webhook_id)
    sort_keys = webhook_repository.list_sort_keys(context.redis, webhook_id, cursor, limit + 1)
    deliveries = webhook_repository.find_deliveries(context.redis, webhook_id, sort_keys[:limit])
    next_cursor = sort_keys[limit - 1] if len(sort_keys) > limit else None
    return DeliveryPage(list(map(_build_delivery_status, deliveries)), next_cursor)


def send_test_event(context: AppContext, webhook_id: str, actor: str) -> DeliveryStatus:
    """Enqueue an event for this webhook only. It is delivered and retried like any other."""
    client, now_micros = context.redis, context.clock()
    _load_webhook(context, webhook_id)
    event = Event(f"msg_{os.urandom(12).hex()}", TEST_TYPE, now_micros, {"webhook": webhook_id})
    with audit.record_action(context, actor, "webhook.test", details={"webhook": webhook_id}):
        erasure_count = webhook_repository.get_erasure_count(client)
        try:
            dropped_count = webhook_repository.enqueue_events(
                client, webhook_id, [event], now_micros, erasure_count=erasure_count
            )
        except webhook_repository.EventsErasedError:
            raise ConcurrentUpdateError("an erasure is changing the queue; retry") from None
        if dropped_count:
            raise ConflictError("id: the webhook's queue is full")
    return _build_delivery_status(Delivery(event, next_attempt_at_micros=now_micros))


def _load_webhook(context: AppContext, webhook_id: str) -> Webhook:
    for webhook in webhook_repository.list_webhooks(context.redis):
        if webhook.id == webhook_id:
            return webhook
    raise NotFoundError("id: no webhook has this id")


def _get_change_time(context: AppContext, webhook_id: str) -> int:
    """A restore orders changes by this time, and the clocks of processes differ."""
    latest_micros = webhook_log.find_latest_change_time(context.object_store, webhook_id)
    return max(context.clock(), latest_micros + 1)


def _describe_for_audit(webhook: Webhook) -> dict[str, object]:
    """A URL's path or query often contains a token, so only its origin is recorded."""
    definition = webhook.definition
    origin = "/".join(definition.url.partition("?")[0].split("/")[:3])
    return {"webhook": webhook.id, **to_builtins(definition), "url": origin}


def _build_status(context: AppContext, webhook: Webhook) -> WebhookStatus:
    counters = webhook_repository.get_counters(context.redis, webhook.id)
    return WebhookStatus(
        id=webhook.id,
        **structs.asdict(webhook.definition),
        created_at=to_datetime(webhook.created_at_micros),
        pending=counters["pending"],
        delivered=counters.get("delivered", 0),
        failed=counters.get("failed", 0),
        dropped=counters.get("dropped", 0),
        last_dropped_at=_to_optional_datetime(counters.get("dropped_at")),
    )


def _build_delivery_status(delivery: Delivery) -> DeliveryStatus:
    event = delivery.event
    return DeliveryStatus(
        id=event.id,
        type=event.type,
        timestamp=to_datetime(event.at_micros),
        data=event.data,
        state=delivery.state,
        attempts=delivery.attempt_count,
        last_attempt_at=_to_optional_datetime(delivery.last_attempt_at_micros),
        next_attempt_at=_to_optional_datetime(delivery.next_attempt_at_micros),
        status=delivery.status,
        error=delivery.error,
    )


def _to_optional_datetime(timestamp_micros: int | None) -> datetime | None:
    return None if timestamp_micros is None else to_datetime(timestamp_micros)
