"""A copy of each event that a webhook may not have received yet, other than overtakes."""

from collections import defaultdict

from msgspec import json

from rankboard.domain.events import Event
from rankboard.object_store.protocol import ObjectNotFoundError, ObjectStore, ObjectVersion

DELIVERIES_PREFIX = "deliveries/"

# The objects by webhook id and event id.
type LoggedEvents = dict[str, dict[str, ObjectVersion]]


def save_event(store: ObjectStore, webhook_id: str, event: Event) -> None:
    store.put(f"{DELIVERIES_PREFIX}{webhook_id}/{event.id}", json.encode(event), if_absent=True)


def list_events(store: ObjectStore) -> LoggedEvents:
    versions_by_webhook = defaultdict[str, dict[str, ObjectVersion]](dict)
    for version in store.list_versions(DELIVERIES_PREFIX):
        webhook_id, _, event_id = version.key.removeprefix(DELIVERIES_PREFIX).partition("/")
        if event_id:
            versions_by_webhook[webhook_id][event_id] = version
    return versions_by_webhook


def find_event(store: ObjectStore, version: ObjectVersion) -> Event | None:
    """Return None if a concurrent run has deleted it."""
    try:
        return json.decode(store.read(version.key), type=Event)
    except ObjectNotFoundError:
        return None
