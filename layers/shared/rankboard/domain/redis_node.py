"""The identity of a Redis primary, which shows a restart or a failover."""

from collections.abc import Collection

from msgspec import Struct


class RedisNode(Struct, frozen=True):
    """`slot_ranges` has the first slot and the end of each range."""

    slot_ranges: tuple[tuple[int, int], ...]
    # New in each process.
    run_id: str
    # The replication id of the primary that this node replaced, or empty.
    predecessor_id: str
    has_replicas: bool
    # Whether each write is on disk before its reply.
    is_synced_to_disk: bool

    def has_slot(self, slot: int) -> bool:
        return any(start <= slot < end for start, end in self.slot_ranges)

    def overlaps(self, other: RedisNode) -> bool:
        return any(
            start < other_end and other_start < end
            for start, end in self.slot_ranges
            for other_start, other_end in other.slot_ranges
        )

    def was_promoted_since(self, earlier: RedisNode) -> bool:
        return self.predecessor_id not in ("", earlier.predecessor_id)

    def continues(self, earlier: RedisNode) -> bool:
        """Whether this is the same process, and has been a primary all along."""
        return self.run_id == earlier.run_id and not self.was_promoted_since(earlier)


def may_lack_writes(
    node: RedisNode, saved_nodes: Collection[RedisNode], current_nodes: Collection[RedisNode]
) -> bool:
    """Whether `node` may lack a write that one of `saved_nodes` acknowledged."""
    if same_process := next((item for item in saved_nodes if item.run_id == node.run_id), None):
        return node.was_promoted_since(same_process)

    def is_lossless_successor(earlier: RedisNode) -> bool:
        # The slots of a primary that is still running have migrated, with their keys.
        if any(other.continues(earlier) for other in current_nodes):
            return True
        is_failover = earlier.has_replicas and node.was_promoted_since(earlier)
        return earlier.is_synced_to_disk and node.is_synced_to_disk and not is_failover

    return not all(map(is_lossless_successor, filter(node.overlaps, saved_nodes)))
