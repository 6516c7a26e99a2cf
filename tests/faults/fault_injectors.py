"""Faults to inject while a WriterPool submits.

Each public method injects one fault, waits until it has affected the writers, and removes it.
"""

import random
import signal
import time

from faults.launcher import invoke_handler
from faults.writers import BOARD_IDS
from rankboard.aws_lambda.maintenance import MaintenanceHandler
from rankboard.redis_store.keys import get_board_slot
from rankboard.redis_store.partition_tags import build_hash_tag
from support.servers import PRIMARY_COUNT, SLOT_COUNT, RedisCluster, wait_until

APPEND_ONLY_OPTIONS = ("--appendonly", "yes", "--appendfsync", "always")
SLOT = get_board_slot(BOARD_IDS[0])
PARTITION_COUNT = 4


class FaultInjector:
    """Faults for any deployment. Subclasses set `node` to the primary that owns SLOT."""

    def flush_scripts(self, writers):
        for _ in range(3):
            self.node.admin.script_flush()
            writers.wait_for_results()

    def close_connections(self, writers):
        for _ in range(3):
            assert self.node.admin.client_kill_filter(_type="normal", skipme=True)
            writers.wait_for_results(20)

    def fill_memory(self, writers):
        admin = self.node.admin
        admin.config_set("maxmemory", admin.info()["used_memory"] + 5000)
        # The writers use up the remaining 5,000 bytes. Then lower the limit, so that Redis
        # stays out of memory when their connection buffers are freed.
        wait_until(lambda: "errorstat_OOM" in admin.info("errorstats"), timeout_seconds=120)
        admin.config_set("maxmemory", 1)
        writers.wait_for_503()
        admin.config_set("maxmemory", 0)
        admin.config_resetstat()


class StandaloneFaultInjector(FaultInjector):
    """A server with an append-only file, behind a proxy."""

    quick_faults = soak_faults = (
        "drop_replies",
        "close_connections",
        "blackhole_traffic",
        "flush_scripts",
        "kill_and_restart",
        "fill_memory",
        "fail_s3_puts",
    )

    def __init__(self, service, start_dedicated_redis):
        self.service, self.node = service, start_dedicated_redis(*APPEND_ONLY_OPTIONS)
        service.connect_redis(self.node)
        self.proxy, self.rng = service.connect_through_proxy(), random.Random(0)

    def drop_replies(self, writers):
        target_count = self.proxy.dropped_reply_count + 40
        self.proxy.should_drop_reply = lambda _: self.rng.random() < 0.2
        wait_until(lambda: self.proxy.dropped_reply_count >= target_count)
        self.proxy.should_drop_reply = lambda _: False

    def blackhole_traffic(self, writers):
        self.proxy.is_blackholed = True
        writers.wait_for_503()
        self.proxy.is_blackholed = False

    def kill_and_restart(self, writers):
        self.node.kill()
        writers.wait_for_503()
        self.node.start()

    def fail_s3_puts(self, writers):
        """Fail PUTs, before or after they are applied, while a small board has an archive due."""
        key_prefix, is_applied = self.rng.choice(("archives", "closed")), self.rng.random() < 0.5
        self.service.inject_s3_fault(f"PUT {key_prefix}/", is_applied=is_applied)
        self.service.clock.advance(days=-1)
        self.service.create_board("archive-due", keep=0).submit("ana", 1)
        self.service.clock.advance(days=1)
        process = self.service.start_process(invoke_handler, MaintenanceHandler, {})
        assert list(process) == []
        assert "archive-due" in process.exit_status.error
        self.service.clear_s3_fault()


class ClusterFaultInjector(FaultInjector):
    """Three primaries with TLS and the restricted user. One has a replica."""

    quick_faults = ("migrate_slot", "fail_over", "kill_primary")
    soak_faults = (
        *quick_faults,
        "suspend_primary",
        "flush_scripts",
        "close_connections",
        "fill_memory",
    )

    def __init__(self, service, processes, certificates, exit_stack):
        options = (
            *("--repl-diskless-sync-delay", 0),
            *("--cluster-allow-replica-migration", "no"),
            *("--cluster-node-timeout", 5000),
        )
        self.cluster = RedisCluster(processes, *options, tls=certificates)
        self.replica = self.cluster.add_node()
        self.nodes = [*self.cluster.primaries, self.replica]
        for node in self.nodes:
            exit_stack.callback(node.admin.close)
            exit_stack.callback(node.kill)
        self.node = self.cluster.primaries[SLOT * PRIMARY_COUNT // SLOT_COUNT]
        # A managed endpoint resolves to a healthy node, so connect to one that is never killed.
        self.other_primary = next(node for node in self.cluster.primaries if node is not self.node)
        service.connect_redis(self.cluster, self.other_primary.url, is_redis_durable=True)
        primary_id = _get_node_id(self.node)
        wait_until(lambda: primary_id in _run_cluster_command(self.replica, "NODES"))
        _run_cluster_command(self.replica, "REPLICATE", primary_id)
        self._wait_for_replica()

    def migrate_slot(self, writers, slot=SLOT):
        """Migrate `slot` to another primary and back, 200 keys at a time."""
        owner = self.cluster.get_primary(slot)
        other = self.node if owner is self.other_primary else self.other_primary
        for source, target in ((owner, other), (other, owner)):
            _run_cluster_command(target, "SETSLOT", slot, "IMPORTING", _get_node_id(source))
            _run_cluster_command(source, "SETSLOT", slot, "MIGRATING", _get_node_id(target))
            if source is owner:
                writers.wait_for_503()
            while keys := _run_cluster_command(source, "GETKEYSINSLOT", slot, 200):
                source.admin.migrate("127.0.0.1", target.port, keys, 0, 60_000)
            for node in (target, source):
                _run_cluster_command(node, "SETSLOT", slot, "NODE", _get_node_id(target))
            self._wait_for_slot_owner(target, slot)
            writers.wait_for_results()

    def fail_over(self, _writers):
        """Run a planned failover, in which the primary and the replica swap roles."""
        self._wait_for_replica()
        self._promote_replica()

    def kill_primary(self, writers):
        """Kill the primary once the replica has every write.

        MemoryDB's transaction log guarantees that. Here CLIENT PAUSE does.
        """
        self._wait_for_replica()
        old_primary = self.node
        old_primary.admin.client_pause(60_000, all=False)
        offset = old_primary.admin.info()["master_repl_offset"]
        wait_until(lambda: self.replica.admin.info()["slave_repl_offset"] >= offset)
        old_primary.kill()
        writers.wait_for_503()
        self.nodes.remove(old_primary)
        self._promote_replica("FORCE")
        old_primary.start()
        self.nodes.append(old_primary)
        self._wait_for_replica()

    def suspend_primary(self, writers):
        """Requests queue in the kernel, and execute after their clients have timed out."""
        self.node.process.send_signal(signal.SIGSTOP)
        try:
            writers.wait_for_503()
        finally:
            self.node.process.send_signal(signal.SIGCONT)

    def _promote_replica(self, *failover_options):
        next_attempt_seconds = 0

        def poll_failover():
            """Return whether the replica is promoted. Redis aborts a failover after 5 s: retry."""
            nonlocal next_attempt_seconds
            if self.replica.admin.info()["role"] == "master":
                return True
            if time.monotonic() > next_attempt_seconds:
                _run_cluster_command(self.replica, "FAILOVER", *failover_options)
                next_attempt_seconds = time.monotonic() + 6
            return False

        wait_until(poll_failover, timeout_seconds=120)
        self.cluster.primaries[self.cluster.primaries.index(self.node)] = self.replica
        self.node, self.replica = self.replica, self.node
        self._wait_for_slot_owner(self.node)

    def _wait_for_replica(self):
        wait_until(lambda: self.replica.admin.info().get("master_link_status") == "up")
        replica_flags = f"slave {_get_node_id(self.node)}"
        wait_until(
            lambda: all(replica_flags in _run_cluster_command(node, "NODES") for node in self.nodes)
        )
        self._wait_for_slot_owner(self.node)

    def _wait_for_slot_owner(self, owner, slot=SLOT):
        def reports_owner(node):
            ranges = _run_cluster_command(node, "SLOTS")
            ports = [primary[1] for first, last, primary, *_ in ranges if first <= slot <= last]
            return ports == [owner.port] and "cluster_state:ok" in _run_cluster_command(
                node, "INFO"
            )

        wait_until(lambda: all(map(reports_owner, self.nodes)))


class PartitionFaultInjector(ClusterFaultInjector):
    """For boards of PARTITION_COUNT partitions, so that `node` has some of each board's."""

    quick_faults = ("migrate_partition_slot", "fail_over")
    soak_faults = (
        *quick_faults,
        "migrate_slot",
        "kill_primary",
        "suspend_primary",
        "flush_scripts",
        "close_connections",
    )

    def migrate_partition_slot(self, writers):
        """SLOT is that of partition 0, and this is another's."""
        self.migrate_slot(writers, get_board_slot(build_hash_tag(BOARD_IDS[0], 2, PARTITION_COUNT)))


def _run_cluster_command(node, *arguments):
    reply = node.admin.execute_command("cluster", *arguments)
    return reply.decode() if isinstance(reply, bytes) else reply


def _get_node_id(node):
    return _run_cluster_command(node, "MYID")
