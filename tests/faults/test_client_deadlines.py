"""RedisClient fails within three seconds. Simulated connections advance a simulated clock."""

from itertools import chain, repeat
from threading import Event
from typing import NamedTuple

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from redis import exceptions

from rankboard.domain.errors import RedisUnavailableError
from rankboard.redis_store import client as client_module
from rankboard.redis_store.client import RedisClient
from rankboard.redis_store.pipeline import CommandTemplate

DOCUMENTED_DEADLINE_SECONDS = 3
NEVER = float("inf")
PING = (b"PING",)
CLOSED = exceptions.ConnectionError("Connection closed by server.")
MOVED = exceptions.MovedError("0 127.0.0.1:2")
FAILURES = [
    CLOSED,
    MOVED,
    exceptions.AskError("0 127.0.0.1:3"),
    exceptions.OutOfMemoryError("command not allowed"),
    exceptions.ReadOnlyError("replica"),
    exceptions.ResponseError("BUSY running a script"),
]


class Attempt(NamedTuple):
    """The server's behavior in one attempt. `connect_seconds` applies to a new connection."""

    connect_seconds: float = 0
    reply_seconds: float = 0
    reply: object = b"PONG"


class Simulation:
    """A client whose server follows `attempts`, and then repeats the last of them."""

    def __init__(self, *attempts):
        self.elapsed_seconds = 0
        self.delays_seconds = []
        self._attempts = chain(attempts, repeat(attempts[-1]))
        self.attempt = next(self._attempts)
        self.client = RedisClient(
            {"connection_class": SimulatedConnection, "simulation": self},
            monotonic=lambda: self.elapsed_seconds,
            sleep=self._sleep,
        )

    def send_ping(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(client_module, "open_connections", self._open_connections)
            return self.client.execute(0, PING)

    def send_template(self):
        """The connection is open, so the first attempt is that of `exchange_template`."""
        self.client._create_connection(("localhost", 6379)).is_connected = True
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(client_module, "open_connections", self._open_connections)
            patch.setattr(client_module, "exchange_template", exchange_simulated_template)
            return self.client.execute_template(0, CommandTemplate(PING, 0), ())

    def finish_attempt(self):
        attempt, self.attempt = self.attempt, next(self._attempts)
        return attempt

    def _sleep(self, delay_seconds):
        self.delays_seconds.append(delay_seconds)
        self.elapsed_seconds += delay_seconds

    def _open_connections(self, batches, timeout_seconds):
        [batch] = batches
        self.elapsed_seconds += min(self.attempt.connect_seconds, timeout_seconds)
        if self.attempt.connect_seconds > timeout_seconds:
            self.finish_attempt()
            batch.error = exceptions.TimeoutError("Timeout connecting")
        else:
            batch.connection.is_connected = True


def exchange_simulated_template(connection, *_):
    try:
        return connection.read_response()
    except exceptions.RedisError as error:
        return error


class SimulatedConnection:
    _sock = "open"

    def __init__(self, simulation, socket_timeout, **_options):
        self._simulation, self._timeout_seconds = simulation, socket_timeout
        self.is_connected = False

    def send_packed_command(self, *_arguments):
        pass

    def read_response(self):
        attempt = self._simulation.finish_attempt()
        self._simulation.elapsed_seconds += min(attempt.reply_seconds, self._timeout_seconds)
        if attempt.reply_seconds > self._timeout_seconds:
            raise exceptions.TimeoutError("Timeout reading from socket")
        if isinstance(attempt.reply, Exception):
            raise attempt.reply.with_traceback(None)
        return attempt.reply

    def disconnect(self):
        self.is_connected = False


@pytest.mark.parametrize(
    ("attempt", "expected_seconds"),
    [
        pytest.param(Attempt(reply=CLOSED), 0.77, id="closed"),
        pytest.param(Attempt(reply_seconds=NEVER), 1.8, id="read timeout"),
        pytest.param(Attempt(connect_seconds=NEVER), 1.8, id="connect timeout"),
        pytest.param(Attempt(1.79, NEVER), 2.69, id="slow connect, then read timeout"),
        pytest.param(Attempt(0, 0.5, MOVED), 2, id="slow redirect loop"),
        pytest.param(Attempt(reply=MOVED), 0, id="immediate redirect loop"),
    ],
)
def test_execute_fails_at_deadline(attempt, expected_seconds):
    simulation = Simulation(attempt)
    with pytest.raises(RedisUnavailableError):
        simulation.send_ping()
    assert simulation.elapsed_seconds == pytest.approx(expected_seconds)


DURATIONS = st.floats(0, 2) | st.just(NEVER)


@pytest.mark.parametrize("send", [Simulation.send_ping, Simulation.send_template])
@given(st.lists(st.builds(Attempt, DURATIONS, DURATIONS, st.sampled_from(FAILURES)), min_size=1))
@example([Attempt(0, 0.89, MOVED), Attempt(0, 0.89, MOVED), Attempt(0, NEVER)])
@example([Attempt(0, NEVER), Attempt(0.89, NEVER)])
def test_execute_fails_within_documented_deadline_for_any_failure_sequence(send, attempts):
    simulation = Simulation(*attempts)
    with pytest.raises(RedisUnavailableError):
        send(simulation)
    assert simulation.elapsed_seconds < DOCUMENTED_DEADLINE_SECONDS


@pytest.mark.parametrize("send", [Simulation.send_ping, Simulation.send_template])
def test_execute_retries_with_backoff_until_success(send):
    simulation = Simulation(*[Attempt(reply=CLOSED)] * 6, Attempt())
    assert send(simulation) == b"PONG"
    assert simulation.delays_seconds == [0, 0.02, 0.05, 0.1, 0.2, 0.4]
    assert simulation.client.was_resent


def test_execute_retries_after_one_read_timeout():
    assert Simulation(Attempt(reply_seconds=NEVER), Attempt()).send_ping() == b"PONG"


def test_execute_abandons_connect_that_blocks_past_deadline():
    release_connect, connect_returned = Event(), Event()

    class BlockedConnection(SimulatedConnection):
        host = "127.0.0.1"

        def connect(self):
            release_connect.wait(60)
            connect_returned.set()

    # The deadline has passed by the second reading of the clock, so the test does not wait.
    readings = chain([0], repeat(client_module.SEND_DEADLINE_SECONDS))
    client = RedisClient(
        {"connection_class": BlockedConnection, "simulation": None},
        monotonic=lambda: next(readings),
    )
    try:
        with pytest.raises(RedisUnavailableError) as raised:
            client.execute(0, PING)
        assert not connect_returned.is_set()
    finally:
        release_connect.set()
    assert isinstance(raised.value.__cause__, exceptions.TimeoutError)
