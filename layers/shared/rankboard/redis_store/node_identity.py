"""Reads the identity of each primary. Managed services deny CONFIG, and a proxy may lack INFO."""

from contextlib import suppress

from redis.crc import key_slot

from rankboard.domain.errors import RedisUnavailableError
from rankboard.domain.redis_node import RedisNode
from rankboard.redis_store import health
from rankboard.redis_store.client import CommandError, RedisClient
from rankboard.redis_store.handshake import parse_info

_INFO_SECTIONS = ("server", "replication", "persistence")
_SYNCED_CONFIG = {b"appendfsync": b"always", b"no-appendfsync-on-rewrite": b"no"}


def list_primaries(client: RedisClient) -> list[RedisNode]:
    """Omit the shards that are unavailable, or for which `read_primary` returns None."""
    nodes = []
    for shard in health.list_shards(client):
        with suppress(RedisUnavailableError):
            if node := read_primary(client, health.find_probe_key(shard), shard):
                nodes.append(node)
    return nodes


def read_primary(client: RedisClient, key: str, slots: list[range]) -> RedisNode | None:
    """Return None if the primary of `key` reports no identity, or cannot lose a write.

    Without `slots`, the result has only what identifies the process.
    """
    slot = key_slot(key.encode())
    # INFO has no key, so the first command is what a cluster redirects to the slot's primary.
    commands = ((b"EXISTS", key), *((b"INFO", section) for section in _INFO_SECTIONS))
    try:
        _, *reports = client.execute_pipeline(slot, commands)
    except CommandError:
        return None
    fields = parse_info(b"\n".join(reports))
    if "run_id" not in fields or "MemoryDB" in fields.get("os", ""):
        return None
    return RedisNode(
        tuple((item.start, item.stop) for item in slots),
        fields["run_id"],
        fields.get("master_replid2", "").lstrip("0"),
        fields.get("connected_slaves", "0") != "0",
        bool(slots) and fields.get("aof_enabled") == "1" and _is_synced_to_disk(client, slot, key),
    )


def _is_synced_to_disk(client: RedisClient, slot: int, key: str) -> bool:
    commands = ((b"EXISTS", key), (b"CONFIG", b"GET", *_SYNCED_CONFIG))
    try:
        _, items = client.execute_pipeline(slot, commands)
    except CommandError:
        return False
    return dict(zip(items[::2], items[1::2], strict=True)) == _SYNCED_CONFIG
