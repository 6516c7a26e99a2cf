"""Checks that every shard would accept a submission, and evicts nothing."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple

from redis import exceptions
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from rankboard.domain.errors import (
    RedisEvictionPolicyError,
    RedisOutOfMemoryError,
    RedisSecretError,
    RedisUnavailableError,
)
from rankboard.redis_store import keys
from rankboard.redis_store.client import CommandError, RedisClient
from rankboard.redis_store.handshake import INFO_MEMORY, check_eviction_policy, parse_info
from rankboard.redis_store.script_loader import load_script

# The health check is public, and an error's own text can contain an address or a user name.
_CAUSES_BY_ERROR_CODE = {
    "BUSY": "is busy with a script",
    "CLUSTERDOWN": "reports that the cluster is down",
    "LOADING": "is loading its data",
    "MASTERDOWN": "is a replica without a primary",
    "MISCONF": "cannot write to its disk",
    "NOAUTH": "requires authentication",
    "NOPERM": "denies a required command",
    "NOREPLICAS": "has too few replicas",
    "READONLY": "is a read-only replica",
    "WRONGPASS": "rejects the credentials",
}


class ShardMemory(NamedTuple):
    used_bytes: int
    # Zero if there is no limit.
    max_bytes: int

    @property
    def percent(self) -> int:
        return 100 * self.used_bytes // self.max_bytes


def check_redis(client: RedisClient, *, is_serverless: bool = False) -> None:
    """Raise RedisUnavailableError for the first unhealthy shard. Each takes two round trips."""
    with _report_cause(client, "Redis"):
        shards = list_shards(client)
    if sum(len(slots) for shard in shards for slots in shard) < REDIS_CLUSTER_HASH_SLOTS:
        raise RedisUnavailableError("Redis has hash slots without a primary")
    for number, shard in enumerate(shards, 1):
        subject = f"Redis shard {number} of {len(shards)}" if len(shards) > 1 else "Redis"
        with _report_cause(client, subject):
            _check_shard(client, find_probe_key(shard), is_serverless)


def list_shard_memory(client: RedisClient) -> list[ShardMemory]:
    """Omit the shards that do not report their memory."""
    shards = []
    for shard in list_shards(client):
        key = find_probe_key(shard)
        with suppress(CommandError):
            commands = ((b"EXISTS", key), INFO_MEMORY)
            fields = parse_info(client.execute_pipeline(key_slot(key.encode()), commands)[1])
            if used_bytes := int(fields.get("used_memory", 0)):
                shards.append(ShardMemory(used_bytes, int(fields.get("maxmemory", 0))))
    return shards


def get_memory_percent(client: RedisClient) -> int | None:
    """Return the fullest shard's usage, or None if no shard reports a memory limit."""
    shards = list_shard_memory(client)
    return max((shard.percent for shard in shards if shard.max_bytes), default=None)


@contextmanager
def _report_cause(client: RedisClient, subject: str) -> Iterator[None]:
    try:
        yield
    except RedisEvictionPolicyError:
        # The policy may have changed since these connections passed the handshake.
        client.close()
        raise
    except RedisSecretError:
        raise
    except RedisOutOfMemoryError as error:
        raise RedisOutOfMemoryError(f"{subject} is out of memory") from error.__cause__
    except (RedisUnavailableError, CommandError) as error:
        cause = error.__cause__
        raise RedisUnavailableError(f"{subject} {_describe_cause(cause)}") from cause


def list_shards(client: RedisClient) -> list[list[range]]:
    """Return the slots of each primary, in slot order."""
    try:
        slot_map = client.execute(keys.GLOBAL_SLOT, (b"CLUSTER", "SLOTS"))
    except CommandError:
        # A standalone server, or a proxy that hides its shards.
        return [[range(REDIS_CLUSTER_HASH_SLOTS)]]
    shards: dict[tuple[object, ...], list[range]] = {}
    for first_slot, last_slot, primary, *_ in sorted(slot_map):
        shards.setdefault(tuple(primary[:3]), []).append(range(first_slot, last_slot + 1))
    return list(shards.values())


def find_probe_key(shard: list[range]) -> str:
    """Return a key in one of the slots of `shard`. The key is never stored."""
    largest_range = max(shard, key=len)
    candidates = (f"rb:{{#health-{index}}}" for index in count())
    return next(key for key in candidates if key_slot(key.encode()) in largest_range)


def _check_shard(client: RedisClient, key: str, is_serverless: bool) -> None:
    slot = key_slot(key.encode())
    client.execute(slot, (b"EVALSHA", load_script("check_writable").sha, 1, key))
    # INFO has no key, so it reaches the primary only after the script has been redirected there.
    with suppress(CommandError):
        check_eviction_policy(client.execute(slot, INFO_MEMORY), is_serverless=is_serverless)


def _describe_cause(error: BaseException | None) -> str:
    if isinstance(error, exceptions.TimeoutError):
        return "does not respond"
    if error_code := getattr(error, "status_code", None):
        return _CAUSES_BY_ERROR_CODE.get(error_code, "returns an error; the log has the cause")
    return "is unreachable"
