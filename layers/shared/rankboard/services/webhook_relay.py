"""Serves the sender: stores its results, moves events from outboxes to queues, and leases them.

An event leaves its outbox only once every queue has it, and its queue only once a result is
stored. So any process can be killed at any step, and any number can run at once.
"""

from collections import defaultdict
from contextlib import suppress
from itertools import islice

from msgspec import json
from standardwebhooks import Webhook as Signer

from rankboard.clock import SECOND_MICROS, to_datetime
from rankboard.domain.board import BoardRef
from rankboard.domain.errors import UnavailableError
from rankboard.domain.events import Event
from rankboard.domain.webhook import Delivery, Webhook
from rankboard.domain.webhook_exchange import (
    ATTEMPT_TIMEOUT_SECONDS,
    AttemptResult,
    RelayProgress,
    RelayReply,
    RelayRequest,
    SignedRequest,
)
from rankboard.redis_store import board_repository, outbox_repository, webhook_repository
from rankboard.redis_store.outbox_repository import OutboxBatch
from rankboard.services.context import AppContext
from rankboard.services.events import report_lost_events

# For each webhook and sender, so that a slow receiver uses no other's share.
MAX_CONCURRENT_ATTEMPTS = 16
LEASE_MICROS = 2 * ATTEMPT_TIMEOUT_SECONDS * SECOND_MICROS
# The limits of one exchange.
SWEEP_BOARD_COUNT = 1000
RELAY_BOARD_COUNT = 100
RELAY_EVENT_COUNT = 1000


def run_exchange(context: AppContext, request: RelayRequest) -> RelayReply:
    if not (webhooks := webhook_repository.list_webhooks(context.redis)):
        return RelayReply([], RelayProgress(), has_webhooks=False)
    _store_results(context, request.results)
    progress = request.progress
    if not request.should_claim:
        return RelayReply([], progress)
    refs, sweep_cursor = progress.boards, progress.sweep_cursor
    # A backlog pauses the sweep, which bounds the size of the progress.
    if sweep_cursor is not None and len(refs) < SWEEP_BOARD_COUNT:
        found_refs, sweep_cursor = _sweep_outboxes(context, sweep_cursor)
        refs = refs + found_refs
    refs = list(dict.fromkeys(refs))
    # A board with more events goes to the end, so that it delays no other.
    refs = refs[RELAY_BOARD_COUNT:] + _relay_outboxes(context, refs[:RELAY_BOARD_COUNT])
    requests = _claim_requests(context, webhooks, request.running_counts)
    return RelayReply(requests, RelayProgress(refs, sweep_cursor))


def relay_board(context: AppContext, ref: BoardRef) -> None:
    """Enqueue the oldest events of one board, for a process that has no sender to notify."""
    # The cause is committed, and the next sweep finds its event.
    with suppress(UnavailableError):
        _relay_outboxes(context, [ref])


def has_webhooks(context: AppContext) -> bool:
    return bool(webhook_repository.list_webhooks(context.redis))


def _store_results(context: AppContext, results: list[AttemptResult]) -> None:
    client, now_micros = context.redis, context.clock()
    results_by_webhook = defaultdict[str, dict[str, AttemptResult]](dict)
    for result in results:
        results_by_webhook[result.webhook_id][result.sort_key] = result
    for webhook_id, results_by_key in results_by_webhook.items():
        deliveries = [
            delivery.apply_result(results_by_key[delivery.sort_key], now_micros)
            for delivery in webhook_repository.find_deliveries(
                client, webhook_id, [*results_by_key]
            )
            if delivery.state == "pending"
        ]
        webhook_repository.update_deliveries(client, webhook_id, deliveries, now_micros)
        failed_count = sum(delivery.state == "failed" for delivery in deliveries)
        report_lost_events(context, webhook_id, failed_count, "every attempt failed")


def _sweep_outboxes(context: AppContext, cursor: str) -> tuple[list[BoardRef], str | None]:
    all_refs = board_repository.iter_registered_boards(context.redis, cursor)
    refs = list(islice(all_refs, SWEEP_BOARD_COUNT))
    next_cursor = board_repository.format_ref(refs[-1]) if len(refs) == SWEEP_BOARD_COUNT else None
    return outbox_repository.filter_nonempty(context.redis, refs), next_cursor


def _relay_outboxes(context: AppContext, refs: list[BoardRef]) -> list[BoardRef]:
    """Return those of `refs` that may have more events."""
    if not refs:
        return []
    client, limit = context.redis, max(RELAY_EVENT_COUNT // len(refs), 1)
    erasure_count = webhook_repository.get_erasure_count(client)
    if not (batches := outbox_repository.read_batches(client, refs, limit)):
        return []
    with suppress(webhook_repository.EventsErasedError):
        # Read after the events, which may be for a webhook that was just created.
        for webhook in webhook_repository.list_webhooks(client):
            _enqueue_batches(context, webhook, batches, erasure_count)
        outbox_repository.acknowledge_batches(client, batches)
        return [item.ref for item in batches if limit in (len(item.events), len(item.overtakes))]
    return refs


def _enqueue_batches(
    context: AppContext, webhook: Webhook, batches: list[OutboxBatch], erasure_count: int
) -> None:
    events, dropped_count = list[Event](), 0
    for batch in batches:
        batch_events = [*batch.overtakes.values(), *batch.events.values()]
        events += filter(webhook.accepts, batch_events)
        # The dropped events preceded the oldest one that remains.
        if webhook.accepts(batch_events[0]):
            dropped_count += batch.dropped_count
    if events:
        dropped_count = webhook_repository.enqueue_events(
            context.redis,
            webhook.id,
            events,
            context.clock(),
            erasure_count=erasure_count,
            dropped_count=dropped_count,
        )
        report_lost_events(context, webhook.id, dropped_count, "overflow")


def _claim_requests(
    context: AppContext, webhooks: list[Webhook], running_counts: dict[str, int]
) -> list[SignedRequest]:
    now_micros = context.clock()
    limits_by_id = {
        webhook.id: MAX_CONCURRENT_ATTEMPTS - running_counts.get(webhook.id, 0)
        for webhook in webhooks
    }
    claims = webhook_repository.claim_deliveries(
        context.redis, limits_by_id, now_micros, LEASE_MICROS
    )
    return [
        _sign_request(webhook, delivery, now_micros)
        for webhook in webhooks
        for delivery in claims[webhook.id]
    ]


def _sign_request(webhook: Webhook, delivery: Delivery, now_micros: int) -> SignedRequest:
    event = delivery.event
    payload = {"type": event.type, "timestamp": to_datetime(event.at_micros), "data": event.data}
    body = json.encode(payload).decode()
    headers = {
        "webhook-id": event.id,
        "webhook-timestamp": str(now_micros // SECOND_MICROS),
        "webhook-signature": Signer(webhook.secret).sign(event.id, to_datetime(now_micros), body),
    }
    return SignedRequest(webhook.id, delivery.sort_key, webhook.definition.url, headers, body)
