"""Enqueues the logged events that Redis has lost, and deletes the copies of finished ones.

A queue records the ids that it has received, and loses them together with its deliveries. So a
logged event that is not among them is either lost or still in its outbox, and may be enqueued.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import batched

from rankboard.clock import DAY_MICROS
from rankboard.domain.webhook import Webhook
from rankboard.object_store import delivery_log, webhook_log
from rankboard.object_store.delivery_log import LoggedEvents
from rankboard.object_store.protocol import ObjectVersion
from rankboard.redis_store import webhook_repository
from rankboard.redis_store.webhook_repository import DELIVERIES_PER_SCRIPT
from rankboard.services.board_scan import THREAD_COUNT
from rankboard.services.context import AppContext
from rankboard.services.events import report_lost_events

# A received id outlives its logged event by this long, for a concurrent run or a late relay.
RECEIVED_ID_RETENTION_MICROS = DAY_MICROS


def reconcile_events(context: AppContext, logged_events: LoggedEvents, deadline: float) -> None:
    store, versions_by_webhook = context.object_store, dict(logged_events)
    for webhook in webhook_repository.list_webhooks(context.redis):
        versions = versions_by_webhook.pop(webhook.id, {})
        for batch in batched(versions.items(), DELIVERIES_PER_SCRIPT, strict=False):
            if time.monotonic() > deadline:
                return
            _reconcile_batch(context, webhook, dict(batch))
        expired_micros = context.clock() - RECEIVED_ID_RETENTION_MICROS
        webhook_repository.delete_received_ids(context.redis, webhook.id, expired_micros, versions)
    if versions_by_webhook:
        # Redis may lack a webhook only until its restore.
        for webhook_id, _, saved_webhook in webhook_log.iter_latest_changes(store):
            if saved_webhook is None:
                _delete_versions(context, list(versions_by_webhook.get(webhook_id, {}).values()))


def _reconcile_batch(
    context: AppContext, webhook: Webhook, versions: dict[str, ObjectVersion]
) -> None:
    client = context.redis
    erasure_count = webhook_repository.get_erasure_count(client)
    pending_flags = webhook_repository.get_pending_flags(client, webhook.id, list(versions))
    obsolete = [versions[key] for key, is_pending in pending_flags.items() if not is_pending]
    missing = [version for event_id, version in versions.items() if event_id not in pending_flags]
    with ThreadPoolExecutor(THREAD_COUNT) as executor:
        found_events = executor.map(partial(delivery_log.find_event, context.object_store), missing)
        events = list(filter(None, found_events))
    obsolete += [versions[event.id] for event in events if not webhook.accepts(event)]
    if accepted_events := list(filter(webhook.accepts, events)):
        # Otherwise the next run enqueues them.
        with suppress(webhook_repository.EventsErasedError):
            dropped_count = webhook_repository.enqueue_events(
                client, webhook.id, accepted_events, context.clock(), erasure_count=erasure_count
            )
            report_lost_events(context, webhook.id, dropped_count, "overflow")
    _delete_versions(context, obsolete)


def _delete_versions(context: AppContext, versions: list[ObjectVersion]) -> None:
    def delete_version(version: ObjectVersion) -> None:
        context.object_store.delete_version(version.key, version.version)

    with ThreadPoolExecutor(THREAD_COUNT) as executor:
        list(executor.map(delete_version, versions))
