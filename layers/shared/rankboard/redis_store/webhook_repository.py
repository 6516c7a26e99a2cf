"""Webhook registrations, and each webhook's queue of deliveries."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import batched
from typing import NamedTuple

from msgspec import json, msgpack

from rankboard.domain.events import OVERTAKEN_TYPE, Event, build_sort_key
from rankboard.domain.webhook import Delivery, Webhook
from rankboard.redis_store import keys
from rankboard.redis_store.client import RedisClient
from rankboard.redis_store.global_keys import read_global_key, write_global_key
from rankboard.redis_store.memory import get_memory_usage
from rankboard.redis_store.pipeline import Command
from rankboard.redis_store.script_loader import load_script

MAX_PENDING_OVERTAKES = 100_000
# When Redis is nearly full, so that a receiver that is down cannot block submissions.
LOW_MEMORY_PENDING_OVERTAKES = 1000
# The room above the overtakes is reserved for the other types.
MAX_PENDING_DELIVERIES = 150_000
MAX_LOGGED_DELIVERIES = 1000
DELIVERIES_PER_SCRIPT = 200

_ERASURE_COUNT_FIELD = "event_erasures"
_decode_delivery = json.Decoder(Delivery).decode


class EventsErasedError(Exception):
    """An erasure ran after the events were read, so they must be read again."""


class QueueKeys(NamedTuple):
    """In the order of includes/delivery_queue.lua."""

    deliveries: str
    listing: str
    schedule: str
    log: str
    counters: str
    received: str


def list_webhooks(client: RedisClient) -> list[Webhook]:
    values = read_global_key(client, b"HVALS", keys.WEBHOOKS)
    webhooks = [json.decode(value, type=Webhook) for value in values]
    return sorted(webhooks, key=lambda webhook: webhook.id)


def save_webhook(
    client: RedisClient, webhook_id: str, updated_at_micros: int, webhook: Webhook | None
) -> None:
    """None deletes the webhook and its deliveries. A newer stored registration is kept."""
    encoded = json.encode(webhook) if webhook else b""
    command = _build_command("save_webhook", webhook_id, webhook_id, updated_at_micros, encoded)
    client.execute(keys.GLOBAL_SLOT, command)


def get_counters(client: RedisClient, webhook_id: str) -> dict[str, int]:
    """Return `pending`, and if set `delivered`, `failed`, `dropped` and `dropped_at`."""
    queue_keys = _build_queue_keys(webhook_id)
    commands = ((b"ZCARD", queue_keys.schedule), (b"HGETALL", queue_keys.counters))
    pending_count, fields = client.execute_pipeline(keys.GLOBAL_SLOT, commands)
    counters = {name.decode(): int(value) for name, value in batched(fields, 2, strict=True)}
    return counters | {"pending": pending_count}


def get_erasure_count(client: RedisClient) -> int:
    return int(read_global_key(client, b"HGET", keys.GLOBAL_STATE, _ERASURE_COUNT_FIELD) or 0)


def advance_erasure_count(client: RedisClient) -> None:
    write_global_key(client, b"HINCRBY", keys.GLOBAL_STATE, _ERASURE_COUNT_FIELD, 1)


def enqueue_events(
    client: RedisClient,
    webhook_id: str,
    events: Sequence[Event],
    now_micros: int,
    *,
    erasure_count: int,
    dropped_count: int = 0,
) -> int:
    """Return `dropped_count`, which the outboxes dropped, plus the number that did not fit."""
    has_capacity = get_memory_usage(client, keys.GLOBAL_HASH_TAG).has_background_capacity()
    limit = MAX_PENDING_OVERTAKES if has_capacity else LOW_MEMORY_PENDING_OVERTAKES
    commands = []
    for index, batch in enumerate(batched(events, DELIVERIES_PER_SCRIPT, strict=False)):
        items = msgpack.encode([_build_queue_item(event, now_micros, limit) for event in batch])
        arguments = (webhook_id, erasure_count, now_micros, 0 if index else dropped_count, items)
        commands.append(_build_command("enqueue_deliveries", webhook_id, *arguments))
    if None in (replies := client.execute_pipeline(keys.GLOBAL_SLOT, commands)):
        raise EventsErasedError
    return sum(replies)


def claim_deliveries(
    client: RedisClient, limits_by_id: Mapping[str, int], now_micros: int, lease_micros: int
) -> dict[str, list[Delivery]]:
    commands = [
        _build_command("claim_deliveries", webhook_id, now_micros, now_micros + lease_micros, limit)
        for webhook_id, limit in limits_by_id.items()
    ]
    replies = client.execute_pipeline(keys.GLOBAL_SLOT, commands)
    return {
        webhook_id: list(map(_decode_delivery, reply))
        for webhook_id, reply in zip(limits_by_id, replies, strict=True)
    }


def find_deliveries(
    client: RedisClient, webhook_id: str, sort_keys: Sequence[str]
) -> list[Delivery]:
    key = _build_queue_keys(webhook_id).deliveries
    values = read_global_key(client, b"HMGET", key, *sort_keys) if sort_keys else []
    return [_decode_delivery(value) for value in values if value]


def update_deliveries(
    client: RedisClient, webhook_id: str, deliveries: Sequence[Delivery], now_micros: int
) -> None:
    items = [
        (item.sort_key, json.encode(item).decode(), item.state, str(item.next_attempt_at_micros))
        for item in deliveries
    ]
    arguments = (now_micros, MAX_LOGGED_DELIVERIES, msgpack.encode(items))
    client.execute(keys.GLOBAL_SLOT, _build_command("update_deliveries", webhook_id, *arguments))


def list_sort_keys(
    client: RedisClient, webhook_id: str, before: str | None, limit: int
) -> list[str]:
    """Return those of the newest deliveries first."""
    query = (f"({before}" if before else "+", "-", "BYLEX", "REV", "LIMIT", 0, limit)
    members = read_global_key(client, b"ZRANGE", _build_queue_keys(webhook_id).listing, *query)
    return [member.decode() for member in members]


def iter_deliveries(client: RedisClient, webhook_id: str) -> Iterator[Delivery]:
    key = _build_queue_keys(webhook_id).deliveries
    for _, value in client.scan_pairs(keys.GLOBAL_SLOT, b"HSCAN", key):
        yield _decode_delivery(value)


def delete_deliveries(client: RedisClient, webhook_id: str, sort_keys: Sequence[str]) -> None:
    for batch in batched(sort_keys, DELIVERIES_PER_SCRIPT, strict=False):
        client.execute(keys.GLOBAL_SLOT, _build_command("delete_deliveries", webhook_id, *batch))


def get_pending_flags(
    client: RedisClient, webhook_id: str, event_ids: Sequence[str]
) -> dict[str, bool]:
    """Return whether each event is pending. Omit those that the queue has not received."""
    queue_keys = _build_queue_keys(webhook_id)

    def read_sort_keys() -> dict[str, str]:
        times = read_global_key(client, b"ZMSCORE", queue_keys.received, *event_ids)
        return {
            event_id: build_sort_key(int(float(at_micros)), event_id)
            for event_id, at_micros in zip(event_ids, times, strict=True)
            if at_micros
        }

    if not (sort_keys := read_sort_keys()):
        return {}
    due_times = read_global_key(client, b"ZMSCORE", queue_keys.schedule, *sort_keys.values())
    # Again, because a loss of data between the two reads would make the events look finished.
    received_ids = read_sort_keys()
    return {
        event_id: due_time is not None
        for event_id, due_time in zip(sort_keys, due_times, strict=True)
        if event_id in received_ids
    }


def delete_received_ids(
    client: RedisClient, webhook_id: str, max_micros: int, kept_ids: Container[str]
) -> None:
    """Delete the ids of the events up to `max_micros`, except `kept_ids`."""
    key = _build_queue_keys(webhook_id).received
    expired_ids = [
        event_id
        for event_id, at_micros in client.scan_pairs(keys.GLOBAL_SLOT, b"ZSCAN", key)
        if float(at_micros) <= max_micros and event_id.decode() not in kept_ids
    ]
    for batch in batched(expired_ids, DELIVERIES_PER_SCRIPT, strict=False):
        write_global_key(client, b"ZREM", key, *batch)


def _build_queue_item(event: Event, now_micros: int, overtake_limit: int) -> tuple[str | int, ...]:
    delivery = Delivery(event, next_attempt_at_micros=now_micros)
    encoded = json.encode(delivery).decode()
    if event.type == OVERTAKEN_TYPE:
        return delivery.sort_key, encoded, str(now_micros), overtake_limit
    # The due time 0 puts it ahead of any backlog of overtakes.
    return delivery.sort_key, encoded, "0", MAX_PENDING_DELIVERIES, event.id, str(event.at_micros)


def _build_queue_keys(webhook_id: str) -> QueueKeys:
    return QueueKeys(*(f"{keys.WEBHOOKS}:{webhook_id}:{name}" for name in QueueKeys._fields))


def _build_command(script_name: str, webhook_id: str, *arguments: bytes | str | int) -> Command:
    script_keys = (keys.WEBHOOKS, keys.GLOBAL_STATE, *_build_queue_keys(webhook_id))
    return (b"EVALSHA", load_script(script_name).sha, len(script_keys), *script_keys, *arguments)
