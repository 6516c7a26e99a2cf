"""The Redis primaries whose restarts and failovers maintenance has dealt with."""

from msgspec import json

from rankboard.domain.redis_node import RedisNode
from rankboard.object_store.protocol import ObjectNotFoundError, ObjectStore

NODES_KEY = "maintenance/nodes-1"


def read_nodes(store: ObjectStore) -> list[RedisNode]:
    try:
        return json.decode(store.read(NODES_KEY), type=list[RedisNode])
    except ObjectNotFoundError:
        return []


def save_nodes(store: ObjectStore, nodes: list[RedisNode], *, if_absent: bool = False) -> None:
    store.put(NODES_KEY, json.encode(nodes), content_type="application/json", if_absent=if_absent)
