"""Redis is unavailable, or has changed between two invocations of a warm function.

test_client_deadlines.py tests how long a client call can take before it fails.
"""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from faults.invariants import to_scores
from rankboard.domain.errors import RedisUnavailableError
from rankboard.redis_store.client import RedisClient
from support.proxy import Proxy
from support.servers import wait_until

SUBMISSION = {"player": "ana", "score": 5}
SUBMISSION_WITH_ID = SUBMISSION | {"id": "once"}
REQUESTS = [
    ("POST", "/boards/coins/scores", SUBMISSION),
    ("POST", "/boards/coins/scores/batch", {"scores": [SUBMISSION] * 500}),
    ("POST", "/scores", {"scores": [SUBMISSION | {"board": name} for name in ("coins", "cold")]}),
    ("POST", "/ranks", {"player": "ana", "boards": ["coins", "cold"]}),
    ("GET", "/boards/coins/top"),
    ("GET", "/boards/coins/rank?player=ana"),
    ("GET", "/boards/coins/around?player=ana"),
    ("GET", "/boards/cold/top"),
    ("POST", "/boards/coins/reset"),
    ("POST", "/boards/coins/imports", {"mode": "merge"}),
    ("PUT", "/boards/coins", {}),
    ("DELETE", "/boards/coins?confirm=coins"),
    ("DELETE", "/players?player=ana"),
    ("GET", "/boards"),
    ("GET", "/health"),
]


@pytest.fixture
def assert_unavailable(service, monkeypatch):
    """A function that asserts a 503 after exactly one failed client call.

    Each call has its own deadline, so a second failed call would double the request's latency.
    """
    thread_state, execute_pipelines = threading.local(), RedisClient.execute_pipelines

    def count_failures(client, pipelines, *arguments):
        execute_pipelines(client, pipelines, *arguments)
        errors = (pipeline.error for pipeline in pipelines)
        if any(isinstance(error, RedisUnavailableError) for error in errors):
            thread_state.failure_count += 1

    def count_template_failures(*arguments, execute_template=RedisClient.execute_template):
        try:
            return execute_template(*arguments)
        except RedisUnavailableError:
            thread_state.failure_count += 1
            raise

    def assert_response(*request):
        thread_state.failure_count = 0
        response = service.request(*request)
        assert (response.status, response.json["code"]) == (503, "unavailable")
        assert response.headers["retry-after"] == "1"
        assert thread_state.failure_count == 1, request

    monkeypatch.setattr(RedisClient, "execute_pipelines", count_failures)
    monkeypatch.setattr(RedisClient, "execute_template", count_template_failures)
    return assert_response


@pytest.mark.parametrize("outage", ["down", "blackholed"])
def test_request_returns_503_during_outage(
    service, start_dedicated_redis, assert_unavailable, outage
):
    service.connect_redis(start_dedicated_redis())
    proxy = service.connect_through_proxy() if outage == "blackholed" else None
    service.create_board(operator="sum").submit("ana", 10)
    if proxy:
        proxy.is_blackholed = True
    else:
        service.redis_deployment.kill()
    with ThreadPoolExecutor(len(REQUESTS)) as pool:
        list(pool.map(lambda request: assert_unavailable(*request), REQUESTS))


def test_request_returns_503_when_every_resolved_address_times_out(
    service, assert_unavailable, monkeypatch, exit_stack
):
    """A cluster's endpoint resolves to all of its nodes, and connecting tries each in turn."""
    # A listener with a full backlog drops SYN packets, so connections to it time out.
    listener = exit_stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
    address = listener.getsockname()
    exit_stack.enter_context(socket.create_connection(address))
    getaddrinfo = socket.getaddrinfo
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda *query: getaddrinfo(*query) * (6 if query[:2] == address else 1),
    )
    service.connect_redis(service.redis_deployment, f"redis://127.0.0.1:{address[1]}")
    assert_unavailable("GET", "/health")


def test_out_of_memory_rejects_submissions_but_allows_reads_and_archiving(
    service, start_dedicated_redis, assert_unavailable
):
    service.connect_redis(start_dedicated_redis())
    board, admin = service.create_board(operator="sum", keep=0), service.redis_deployment.admin
    board.submit("ana", 10)
    service.clock.advance(days=1)
    board.submit("ana", 1)
    admin.config_set("maxmemory", 1)

    connection_count = admin.info()["total_connections_received"]
    assert_unavailable("POST", "/boards/coins/scores", SUBMISSION)
    assert admin.info()["total_connections_received"] == connection_count
    assert board.get_rows() == [(1, "ana", 1)]
    assert service.run_nightly_reset()["archived"] == 1
    assert to_scores(board.read_archive("2027-01-05")) == {"ana": 10}
    board.call("GET", "/top", period="2027-01-05", expect=410)


@pytest.fixture(params=["closed", "flushed", "demoted"])
def invalidate_connection_state(request, service, start_dedicated_redis):
    """A function that closes connections, flushes the script cache or demotes the primary."""
    old_primary = start_dedicated_redis("--repl-diskless-sync-delay", 0)
    service.connect_redis(old_primary)
    proxy = service.connect_through_proxy()

    def demote_primary():
        new_primary = start_dedicated_redis("--replicaof", "127.0.0.1", old_primary.port)
        wait_until(lambda: new_primary.admin.info()["master_link_status"] == "up")
        new_primary.admin.replicaof("NO", "ONE")
        old_primary.admin.replicaof("127.0.0.1", new_primary.port)
        proxy.target_port, service.redis_deployment = new_primary.port, new_primary

    invalidations = {"closed": proxy.close_connections, "flushed": old_primary.admin.script_flush}
    return invalidations.get(request.param, demote_primary)


def test_submit_applies_once_after_reconnect(service, invalidate_connection_state):
    sum_board, latest_board = (
        service.create_board(operator="sum"),
        service.create_board("latest", operator="latest"),
    )
    sum_board.submit("ana", 10)
    latest_board.submit("ana", 10)
    invalidate_connection_state()
    sum_board.submit("ana", 5)
    latest_board.submit("ana", 5)
    assert (sum_board.get_rows(), latest_board.get_rows()) == ([(1, "ana", 15)], [(1, "ana", 5)])


def test_batch_applies_once_after_reconnect(service, invalidate_connection_state):
    board = service.create_board(operator="sum")
    board.submit("ana", 10)
    invalidate_connection_state()
    board.call("POST", "/scores/batch", {"scores": [SUBMISSION] * 100})
    assert board.get_rows() == [(1, "ana", 510)]


def test_admin_routes_succeed_after_reconnect(service, invalidate_connection_state):
    board = service.create_board()
    board.submit("ana", 10)
    invalidate_connection_state()
    assert board.call("POST", "/reset")["total"] == 1
    board.call("PUT", "", {"title": "Coins"}, expect=200)
    assert board.run_import(b"player,score\nbo,1\n")["state"] == "done"
    board.call("DELETE", "", confirm="coins", expect=204)
    board.call("PUT", "", {}, expect=201)


def test_client_replaces_blackholed_connection(service):
    proxy = service.connect_through_proxy()
    board = service.create_board(operator="sum")
    board.submit("ana", 10)
    proxy.blackhole_connections()
    # On a slow machine, the read timeout can use up the retry deadline and cause a 503.
    wait_until(
        lambda: service.request("POST", "/boards/coins/scores", SUBMISSION_WITH_ID).status == 200
    )
    assert board.get_rows() == [(1, "ana", 15)]


def test_client_reconnects_after_tls_write_error(service, start_dedicated_redis, certificates):
    service.connect_redis(start_dedicated_redis(tls=certificates))
    board = service.create_board(operator="sum")
    board.submit("ana", 10)
    service.redis_deployment.admin.client_kill_filter(user="rankboard")
    # The batch is large enough that the closed connection fails a write, not a read.
    board.call("POST", "/scores/batch", {"scores": [SUBMISSION] * 500})
    assert board.get_rows() == [(1, "ana", 2510)]


def test_asynchronous_replication_loses_acknowledged_scores_until_resubmitted(
    service, start_dedicated_redis, exit_stack
):
    primary = start_dedicated_redis("--repl-diskless-sync-delay", 0)
    service.connect_redis(primary)
    board = service.create_board(operator="sum")
    board.submit("ana", 10, id="replicated")
    replication_proxy = Proxy(primary.port)
    exit_stack.callback(replication_proxy.close)
    replica = start_dedicated_redis("--replicaof", "127.0.0.1", replication_proxy.port)
    wait_until(lambda: replica.admin.info()["master_link_status"] == "up")

    replication_proxy.is_blackholed = True
    board.submit("ana", 5, id="not-replicated")
    primary.kill()
    replica.admin.replicaof("NO", "ONE")
    service.connect_redis(replica)
    assert board.get_rows() == [(1, "ana", 10)]

    # An idempotency record is replicated atomically with its score.
    board.submit("ana", 10, id="replicated")
    board.submit("ana", 5, id="not-replicated")
    assert board.get_rows() == [(1, "ana", 15)]
