"""A Redis that responds but cannot store scores safely: it evicts, is full, or has lost a shard."""

import re

import pytest
from redis.connection import Connection

from rankboard.redis_store import client as client_module
from support.servers import PRIMARY_COUNT, SLOT_COUNT, RedisCluster, reserve_port, wait_until

SUBMISSION = {"player": "ana", "score": 5}
EVICTION_POLICIES = ["volatile-lru", "allkeys-lru", "volatile-ttl", "allkeys-random"]


@pytest.fixture(autouse=True)
def disable_retry_delays(monkeypatch):
    monkeypatch.setattr(client_module, "RETRY_DELAYS_SECONDS", (0,))


@pytest.fixture
def server(service, start_dedicated_redis, certificates):
    """A dedicated server with TLS and the restricted user."""
    service.connect_redis(start_dedicated_redis(tls=certificates))
    return service.redis_deployment


@pytest.fixture
def dedicated_cluster(service, processes, exit_stack):
    """A cluster that does not detect a failure during a test. The seed is `replica`."""
    options = ("--cluster-node-timeout", 600_000, "--repl-diskless-sync-delay", 0)
    cluster = RedisCluster(processes, *options)
    cluster.replica = replica = cluster.add_node()
    for node in (*cluster.primaries, replica):
        exit_stack.callback(node.admin.close)
        exit_stack.callback(node.kill)
    primary_id = cluster.primaries[0].admin.execute_command("cluster", "MYID")
    wait_until(lambda: replica.admin.cluster("INFO")["cluster_state"] == "ok")
    replica.admin.execute_command("cluster", "REPLICATE", primary_id)
    service.connect_redis(cluster, replica.url)
    assert service.call("GET", "/health") == {"status": "ok"}
    return cluster


def enable_eviction(node, policy="volatile-lru"):
    node.admin.config_set("maxmemory", "1gb", "maxmemory-policy", policy)


def get_health_error(service):
    detail = service.call("GET", "/health", expect=503)["detail"]
    assert not re.search(r"127\.0|\d{4}|rankboard|secret", detail)
    return detail


@pytest.mark.parametrize("policy", EVICTION_POLICIES)
def test_new_connection_rejects_evicting_server_before_any_write(service, server, policy):
    board = service.create_board(operator="sum")
    stored_data = service.dump_redis()
    enable_eviction(server, policy)
    # The board stays cached, so the first command on the next connection is the write.
    service.context.redis.close()
    errors = [
        board.submit("ana", 5, expect=503),
        service.call("PUT", "/boards/gems", {}, expect=503),
        service.call("GET", "/health", expect=503),
    ]
    for error in errors:
        assert re.search(f"maxmemory-policy {policy}.* noeviction", error["detail"])
    assert service.dump_redis() == stored_data

    server.admin.config_set("maxmemory-policy", "noeviction")
    board.submit("ana", 5)
    assert board.get_rows() == [(1, "ana", 5)]


def test_health_detects_eviction_on_open_connection(service, server):
    board = service.create_board()
    enable_eviction(server)
    assert "maxmemory-policy volatile-lru" in get_health_error(service)
    board.submit("ana", 5, expect=503)


def test_eviction_policy_without_memory_limit_is_accepted(service, server):
    server.admin.config_set("maxmemory-policy", "allkeys-lru")
    service.create_board().submit("ana", 5)
    service.call("GET", "/health")


@pytest.mark.parametrize(
    "options",
    [
        pytest.param(["--user", "default", "on", "nopass", "~*", "+@all", "-info"], id="denied"),
        pytest.param(["--rename-command", "INFO", "HIDDEN"], id="unknown"),
    ],
)
def test_service_works_without_info_command(service, start_dedicated_redis, options):
    service.connect_redis(start_dedicated_redis(*options))
    board = service.create_board()
    board.submit("ana", 5)
    assert board.run_import(b"player,score\nbo,1\n", mode="merge")["state"] == "done"
    service.run_nightly_reset()
    service.call("GET", "/health")
    service.redis_deployment.admin.config_set("maxmemory", 1)
    assert get_health_error(service) == "Redis is out of memory"


def test_handshake_shares_round_trip_with_auth(service, server, monkeypatch):
    board = service.create_board()
    board.submit("ana", 1)
    service.context.redis.close()
    requests, send_packed_command = [], Connection.send_packed_command

    def record_request(connection, chunks, *arguments, **options):
        requests.append(b"".join(chunks))
        send_packed_command(connection, requests[-1:], *arguments, **options)

    monkeypatch.setattr(Connection, "send_packed_command", record_request)
    board.submit("ana", 2)
    service.context.redis.execute(0, (b"PING",))
    command_names = [re.findall(rb"\n(AUTH|INFO|EVALSHA|PING)\r", request) for request in requests]
    assert command_names == [[b"AUTH", b"INFO"], [b"EVALSHA"], [b"PING"]]


def test_handshake_applies_password_database_and_client_name(service, start_dedicated_redis):
    server = start_dedicated_redis()
    server.admin.config_set("requirepass", "secret")
    url = f"redis://:secret@127.0.0.1:{server.port}/3?client_name=scores"
    service.connect_redis(server, url)
    service.create_board()
    assert list(server.admin.info("keyspace")) == ["db3"]
    assert "scores" in [client["name"] for client in server.admin.client_list()]


def test_full_server_is_reported_as_out_of_memory(service, server):
    board = service.create_board()
    server.admin.config_set("maxmemory", 1)
    assert get_health_error(service) == "Redis is out of memory"
    errors = [
        board.submit("ana", 5, expect=503),
        board.call("POST", "/scores/batch", {"scores": [SUBMISSION] * 2}, expect=503),
        board.call("POST", "/imports", {"mode": "merge"}, expect=503),
        service.call("PUT", "/boards/gems", {}, expect=503),
    ]
    for error in errors:
        assert error["detail"].startswith("Redis is out of memory")
    server.admin.config_set("maxmemory", 0)
    service.call("GET", "/health")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("CONFIG SET min-replicas-to-write 1", "Redis has too few replicas"),
        ("ACL SETUSER rankboard resetpass >other", "Redis rejects the credentials"),
        ("ACL SETUSER rankboard -@scripting", "Redis denies a required command"),
        ("CLIENT PAUSE 600000 WRITE", "Redis does not respond"),
    ],
)
def test_health_names_cause(service, server, command, expected):
    server.admin.execute_command(*command.split())
    assert get_health_error(service) == expected


def test_health_rejects_standalone_replica(service, standalone, start_dedicated_redis):
    service.connect_redis(start_dedicated_redis("--replicaof", "127.0.0.1", standalone.port))
    assert get_health_error(service) == "Redis is a read-only replica"


def test_health_checks_every_shard_and_stores_nothing(service, dedicated_cluster):
    for number, node in enumerate(dedicated_cluster.primaries, 1):
        node.admin.config_set("maxmemory", 1)
        assert get_health_error(service) == f"Redis shard {number} of 3 is out of memory"
        enable_eviction(node)
        assert "maxmemory-policy" in get_health_error(service)
        node.admin.config_set("maxmemory", 0)

    service.call("GET", "/health")
    for node in dedicated_cluster.primaries:
        node.admin.config_resetstat()
    service.call("GET", "/health")
    for node in dedicated_cluster.primaries:
        assert node.admin.info("commandstats")["cmdstat_evalsha"]["calls"] == 1
    assert service.list_redis_keys() == []


@pytest.mark.parametrize("index", range(PRIMARY_COUNT))
def test_health_detects_dead_primary_through_replica_seed(service, dedicated_cluster, index):
    dedicated_cluster.primaries[index].kill()
    expected = f"Redis shard {index + 1} of 3 is unreachable"
    assert get_health_error(service) == expected
    service.connect_redis(dedicated_cluster, dedicated_cluster.replica.url)
    assert get_health_error(service) == expected


def test_health_detects_unassigned_slot(service, start_dedicated_redis):
    options = ("--cluster-enabled", "yes", "--cluster-require-full-coverage", "no")
    node = start_dedicated_redis(*options, "--cluster-port", reserve_port())
    node.admin.execute_command("CLUSTER ADDSLOTSRANGE", 1, SLOT_COUNT - 1)
    service.connect_redis(node)
    assert get_health_error(service) == "Redis has hash slots without a primary"
