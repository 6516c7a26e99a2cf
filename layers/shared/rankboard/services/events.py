"""Prepares the events that scripts record, and erases players from those that are stored."""

from collections.abc import Callable, Sequence
from itertools import batched

from rankboard.domain.board import Board, BoardRef
from rankboard.domain.errors import UnavailableError
from rankboard.domain.events import Event, EventType, PreparedEvent, build_event
from rankboard.domain.exact_json import encode_json
from rankboard.object_store import delivery_log
from rankboard.redis_store import outbox_repository, webhook_repository
from rankboard.redis_store.outbox_repository import OutboxBatch
from rankboard.services.context import AppContext

BOARDS_PER_ROUND_TRIP = 1000


def prepare_event(
    context: AppContext, board: Board, event_type: EventType, key: str, data: object = None
) -> PreparedEvent | None:
    """Return the argument of record_event, or None if no webhook subscribes to the event.

    `key` identifies the cause within the board and the type. `data` must name no player.
    """
    if not _list_subscribers(context, board, event_type):
        return None
    return PreparedEvent(event_type, key, context.clock(), encode_json(data).decode())


def finish_event(
    context: AppContext, board: Board, prepared: PreparedEvent, data: object = None
) -> None:
    """Log an event that a script has recorded, so that it survives a loss of Redis.

    `data` is what the script recorded instead of the prepared data.
    """
    data_json = encode_json(data).decode() if data else prepared.data
    event = build_event(board.ref, prepared.type, prepared.key, prepared.at_micros, data_json)
    try:
        for webhook_id in _list_subscribers(context, board, prepared.type):
            delivery_log.save_event(context.object_store, webhook_id, event)
    except UnavailableError:
        # The cause is committed, and its outbox has the event.
        context.telemetry.logger.exception("Event not logged", board=board.id, type=event.type)
    context.on_event_recorded(board.ref)


def erase_events(
    context: AppContext, refs: Sequence[BoardRef], is_erased: Callable[[bytes], object]
) -> None:
    """Delete each event that names an erased player, from the outboxes of `refs` and all queues."""
    client = context.redis

    def names_erased_player(event: Event) -> bool:
        return any(is_erased(player.encode()) for player in event.players)

    for ref_batch in batched(refs, BOARDS_PER_ROUND_TRIP, strict=False):
        for ref, events in outbox_repository.iter_overtakes(client, ref_batch):
            if erased := {key: item for key, item in events.items() if names_erased_player(item)}:
                outbox_repository.acknowledge_batches(client, [OutboxBatch(ref, {}, erased)])
    if not (webhooks := webhook_repository.list_webhooks(client)):
        return
    # A relay that read these events before their deletion can no longer enqueue them.
    webhook_repository.advance_erasure_count(client)
    for webhook in webhooks:
        deliveries = webhook_repository.iter_deliveries(client, webhook.id)
        sort_keys = [item.sort_key for item in deliveries if names_erased_player(item.event)]
        webhook_repository.delete_deliveries(client, webhook.id, sort_keys)


def _list_subscribers(context: AppContext, board: Board, event_type: EventType) -> list[str]:
    webhooks = webhook_repository.list_webhooks(context.redis)
    return [webhook.id for webhook in webhooks if webhook.definition.matches(event_type, board.id)]


def report_lost_events(context: AppContext, webhook_id: str, count: int, cause: str) -> None:
    if count:
        logger = context.telemetry.logger
        logger.error("Webhook events lost", webhook=webhook_id, count=count, cause=cause)
        context.telemetry.emit_count("WebhookEventsLost", count)
