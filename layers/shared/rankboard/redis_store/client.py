"""Sends commands to the nodes that own their slots, and fails within three seconds.

This drives redis-py's connections directly. Its cluster client takes twice as long for a small
script, fetches the topology on a cold start, and has no overall deadline. A standalone server is
a node that never redirects. Commands are resent after a lost reply, so each must be idempotent.
A background function multiplies every timeout, deadline and delay by BACKGROUND_TIMEOUT_FACTOR.
"""

# redis-py does not annotate its connections.
# mypy: allow-untyped-calls

import ssl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from redis import exceptions
from redis.backoff import NoBackoff
from redis.connection import Connection, UnixDomainSocketConnection, parse_url
from redis.retry import Retry

from rankboard.domain.errors import RankboardError, RedisOutOfMemoryError, RedisUnavailableError
from rankboard.redis_store.handshake import Handshake
from rankboard.redis_store.node_exchange import (
    NodeBatch,
    exchange_batches,
    exchange_template,
    open_connections,
)
from rankboard.redis_store.pipeline import Address, Command, CommandTemplate, Pipeline, Task
from rankboard.redis_store.script_loader import SCRIPTS_BY_SHA
from rankboard.settings import Settings

SOCKET_TIMEOUT_SECONDS = 0.9
# No retry starts after this deadline.
RETRY_DEADLINE_SECONDS = 1.1
# Nothing is sent after this deadline, so that its socket timeout ends within the three seconds.
SEND_DEADLINE_SECONDS = 1.8
RETRY_DELAYS_SECONDS = (0, 0.02, 0.05, 0.1, 0.2, 0.4)
MAX_ATTEMPTS = 16
BACKGROUND_TIMEOUT_FACTOR = 10

_UNAVAILABLE_MESSAGE = (
    "Redis is unavailable; the write may have been applied,"
    " so retry with the same id or Idempotency-Key"
)
_OUT_OF_MEMORY_MESSAGE = "Redis is out of memory; retry later with the same id or Idempotency-Key"
_CONNECTION_OPTIONS = {
    "retry": Retry(NoBackoff(), 0),
    # These two avoid redis-py's own round trips on connecting.
    "protocol": 2,
    "driver_info": None,
}
_UNIX_SOCKET_PORT = -1
# These come from the right node, and reconnecting would only add to its load.
_RETRY_SAME_CONNECTION_ERRORS = (exceptions.OutOfMemoryError, exceptions.TryAgainError)
_TRANSIENT_ERRORS = (
    *_RETRY_SAME_CONNECTION_ERRORS,
    exceptions.ClusterDownError,
    exceptions.ReadOnlyError,
)
_TRANSIENT_ERROR_PREFIXES = ("BUSY", "MISCONF", "NOREPLICAS")


class CommandError(Exception):
    """Redis rejected a command, or a script raised an error. A retry would not succeed."""


class RedisClient(threading.local):
    """Each thread has its own connections, which open on first use.

    `was_resent` is that of the last call to `execute_pipeline` or `execute_template`.
    """

    def __init__(
        self,
        options: dict[str, Any],
        *,
        timeout_factor: float = 1,
        monotonic: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        timeouts = dict.fromkeys(
            ("socket_timeout", "socket_connect_timeout"), SOCKET_TIMEOUT_SECONDS * timeout_factor
        )
        self.connection_options = _CONNECTION_OPTIONS | timeouts | options
        self._timeout_factor = timeout_factor
        self.was_resent = False
        pop_option: Callable[..., Any] = self.connection_options.pop
        self._connection_class: type[Connection] = pop_option("connection_class", Connection)
        address = (pop_option("host", "localhost"), pop_option("port", 6379))
        if socket_path := pop_option("path", None):
            address = (socket_path, _UNIX_SOCKET_PORT)
        self._nodes: list[Address] = [address]
        self._monotonic, self._sleep = monotonic, sleep
        self._slot_owners: dict[int, Address] = {}
        self._connections: dict[Address, Connection] = {}

    def execute(self, slot: int, command: Command) -> Any:
        return self.execute_pipeline(slot, (command,))[0]

    def execute_template(
        self, slot: int, template: CommandTemplate, arguments: Sequence[bytes]
    ) -> Any:
        """Do as `execute`, but build what a retry needs only if the first attempt fails."""
        address = self._slot_owners.get(slot) or self._nodes[0]
        connection, started_at = self._connections.get(address), self._monotonic()
        failure = None
        if connection is not None and connection._sock is not None:
            reply = exchange_template(connection, template, arguments)
            if not isinstance(reply, Exception):
                self.was_resent = False
                return reply
            failure = reply
        pipeline = Pipeline(slot, ((*template.head, *arguments),))
        if connection and failure:
            batch = NodeBatch(address, connection, [pipeline])
            if isinstance(failure, exceptions.ResponseError):
                pipeline.error = failure
            else:
                batch.error = failure
            self._prepare_retries([batch], started_at)
        if not pipeline.error:
            self._run_attempts((pipeline,), None, started_at if failure else None)
        self.was_resent = pipeline.was_resent
        return pipeline.get_replies()[0]

    def execute_pipeline(
        self, slot: int, commands: Sequence[Command], on_sent: Callable[[], None] | None = None
    ) -> list[Any]:
        """Run `commands` in one round trip. `on_sent` is called after each send."""
        pipeline = Pipeline(slot, commands)
        self.execute_pipelines((pipeline,), on_sent)
        self.was_resent = pipeline.was_resent
        return pipeline.get_replies()

    def execute_pipelines(
        self, pipelines: Sequence[Pipeline], on_sent: Callable[[], None] | None = None
    ) -> None:
        """Run `pipelines`, of any slots, in one round trip per node, with the nodes in parallel.

        Each gets its replies, or else a CommandError or a RedisUnavailableError as its `error`.
        They share one deadline, and only those that fail or are redirected are sent again.
        """
        self._run_attempts(pipelines, on_sent, None)

    def run_task[T](self, task: Task[T]) -> T:
        [result] = self.run_tasks([task])
        if isinstance(result, RankboardError):
            raise result
        return result

    def run_tasks[T](self, tasks: Sequence[Task[T]]) -> list[T | RankboardError]:
        """Advance `tasks` together, and return the result or the error of each, in order."""
        results: list[Any] = [None] * len(tasks)
        running_tasks = list(enumerate(tasks))
        while running_tasks:
            pipelines, waiting_tasks = [], []
            for index, task in running_tasks:
                try:
                    step = next(task)
                    pipelines += step if isinstance(step, list) else [step]
                    waiting_tasks.append((index, task))
                except StopIteration as stop:
                    results[index] = stop.value
                except RankboardError as error:
                    results[index] = error
            if running_tasks := waiting_tasks:
                self.execute_pipelines(pipelines)
        return results

    def scan_pages(self, slot: int, command: bytes, key: str) -> Iterator[list[bytes]]:
        """Yield the non-empty replies of `command`, which is HSCAN, SSCAN or ZSCAN."""
        cursor = b"0"
        while True:
            cursor, items = self.execute(slot, (command, key, cursor, "COUNT", 1000))
            if items:
                yield items
            if cursor == b"0":
                return

    def scan_pairs(self, slot: int, command: bytes, key: str) -> Iterator[tuple[bytes, bytes]]:
        for items in self.scan_pages(slot, command, key):
            yield from zip(items[::2], items[1::2], strict=True)

    def sleep(self, delay_seconds: float) -> None:
        """Unlike time.sleep, this lets the server's other requests run."""
        self._sleep(delay_seconds)

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].disconnect()

    def _run_attempts(
        self,
        pipelines: Sequence[Pipeline],
        on_sent: Callable[[], None] | None,
        started_at: float | None,
    ) -> None:
        """`started_at` is set if an attempt has already failed."""
        started_at = self._monotonic() if started_at is None else started_at
        send_deadline = started_at + SEND_DEADLINE_SECONDS * self._timeout_factor
        for _ in range(MAX_ATTEMPTS):
            batches = self._send_pipelines(pipelines, send_deadline, on_sent)
            for pipeline in pipelines:
                if len(pipeline.replies) < len(pipeline.commands):
                    break
            else:
                return
            if not (pipelines := self._prepare_retries(batches, started_at)):
                return
            if self._monotonic() > send_deadline:
                break
        for pipeline in pipelines:
            pipeline.error = _build_unavailable_error(pipeline.last_failure)

    def _send_pipelines(
        self,
        pipelines: Sequence[Pipeline],
        send_deadline: float,
        on_sent: Callable[[], None] | None,
    ) -> list[NodeBatch]:
        batches_by_address: dict[Address, NodeBatch] = {}
        unconnected = []
        for pipeline in pipelines:
            address = pipeline.ask_address or self._slot_owners.get(pipeline.slot) or self._nodes[0]
            if address in batches_by_address:
                batches_by_address[address].pipelines.append(pipeline)
                continue
            connection = self._connections.get(address) or self._create_connection(address)
            batch = batches_by_address[address] = NodeBatch(address, connection, [pipeline])
            if not connection.is_connected:
                unconnected.append(batch)
        connected = batches = [*batches_by_address.values()]
        if unconnected:
            self._connect(unconnected, send_deadline - self._monotonic())
            connected = [batch for batch in batches if not batch.error]
        if connected:
            self._exchange(connected, on_sent)
        return batches

    # A subclass can replace these two steps. If its connections have no `_sock`, nothing else
    # uses a socket.
    def _connect(self, batches: Sequence[NodeBatch], timeout_seconds: float) -> None:
        open_connections(batches, timeout_seconds)

    def _exchange(self, batches: Sequence[NodeBatch], on_sent: Callable[[], None] | None) -> None:
        exchange_batches(batches, on_sent)

    def _prepare_retries(self, batches: list[NodeBatch], started_at: float) -> list[Pipeline]:
        """Return the pipelines to send again, after their delay. The others are finished."""
        retries, delays_seconds = [], []
        for batch in batches:
            resent_shas: set[object] = set()
            for pipeline in batch.pipelines:
                if len(pipeline.replies) == len(pipeline.commands):
                    continue
                command_error, pipeline.error = pipeline.error, None
                error = command_error or batch.error
                host = batch.address[0]
                if isinstance(error, exceptions.NoScriptError):
                    _supply_script_source(pipeline, resent_shas)
                elif isinstance(error, exceptions.MovedError):
                    pipeline.ask_address = None
                    self._slot_owners[pipeline.slot] = (error.host or host, error.port)
                elif isinstance(error, exceptions.AskError):
                    pipeline.ask_address = (error.host or host, error.port)
                elif not isinstance(error, exceptions.RedisError):
                    pipeline.error = error
                # Any error of the connection is transient: AUTH returns ERR in an IAM outage.
                elif command_error and not _is_retryable_error(error):
                    pipeline.error = _build_command_error(error, pipeline)
                else:
                    if not isinstance(error, _RETRY_SAME_CONNECTION_ERRORS):
                        self._invalidate_node(batch)
                    delay_seconds = self._record_failure(pipeline, error, started_at)
                    if delay_seconds is not None:
                        delays_seconds.append(delay_seconds)
                if not pipeline.error:
                    retries.append(pipeline)
        if delays_seconds:
            self._sleep(max(delays_seconds))
        return retries

    def _record_failure(
        self, pipeline: Pipeline, error: Exception, started_at: float
    ) -> float | None:
        """Return the delay before the next attempt, or else set `pipeline.error`."""
        retry_index = pipeline.failure_count
        pipeline.failure_count += 1
        pipeline.ask_address, pipeline.last_failure, pipeline.was_resent = None, error, True
        # Only background work frees memory, so it must not spend its time waiting for memory.
        factor = 1 if isinstance(error, exceptions.OutOfMemoryError) else self._timeout_factor
        if retry_index < len(RETRY_DELAYS_SECONDS):
            delay_seconds = RETRY_DELAYS_SECONDS[retry_index] * factor
            if self._monotonic() - started_at + delay_seconds <= RETRY_DEADLINE_SECONDS * factor:
                return delay_seconds
        pipeline.error = _build_unavailable_error(error)
        return None

    def _create_connection(self, address: Address) -> Connection:
        if address not in self._nodes:
            self._nodes.append(address)
        host, port = address
        location: dict[str, Any] = {"host": host, "port": port}
        connection_class = self._connection_class
        if port == _UNIX_SOCKET_PORT:
            location = {"path": host}
        elif issubclass(connection_class, UnixDomainSocketConnection):
            connection_class = Connection  # A cluster redirects only to TCP addresses.
        connection = connection_class(**location, **self.connection_options)
        self._connections[address] = connection
        return connection

    def _invalidate_node(self, batch: NodeBatch) -> None:
        """Disconnect, in case DNS has changed, and send the next command to another node."""
        address = batch.address
        # Of the pipelines that fail together, only the first replaces the connection.
        if self._connections.get(address) is not batch.connection:
            return
        self._connections.pop(address).disconnect()
        self._slot_owners = {
            slot: owner for slot, owner in self._slot_owners.items() if owner != address
        }
        self._nodes.remove(address)
        self._nodes.append(address)
        # A broken pipe stays in this thread's OpenSSL error queue, and fails reads on healthy
        # sockets (python/cpython#148594). Creating a TLS object clears the queue.
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO())


def create_redis_client(settings: Settings) -> RedisClient:
    timeout_factor = BACKGROUND_TIMEOUT_FACTOR if settings.is_background else 1
    if settings.redis_url_secret_id and not settings.redis_url:
        # Imported here, because few deployments need it.
        from rankboard.redis_store.url_secret import SecretRedisClient

        return SecretRedisClient(settings, timeout_factor=timeout_factor)
    return RedisClient(build_connection_options(settings), timeout_factor=timeout_factor)


def build_connection_options(settings: Settings) -> dict[str, Any]:
    if not settings.redis_url:
        raise ValueError("RANKBOARD_REDIS_URL is not set")
    options: dict[str, Any] = parse_url(settings.redis_url)
    if settings.redis_iam_name:
        # Imported here, because only IAM authentication needs the signer.
        from rankboard.redis_store.iam_credentials import IamCredentials

        options["credential_provider"] = IamCredentials(options.pop("username"), settings)
    options["redis_connect_func"] = Handshake(options, is_serverless=settings.is_redis_serverless)
    return options


def _supply_script_source(pipeline: Pipeline, resent_shas: set[object]) -> None:
    """Send a script's source once per node, which caches it for the pipelines that follow."""
    commands, index = pipeline.commands, len(pipeline.replies)
    _, sha, *arguments = commands[index]
    # Behind a proxy, one address can have several script caches.
    if sha not in resent_shas or pipeline.has_missed_script:
        eval_command = (b"EVAL", SCRIPTS_BY_SHA[sha].source, *arguments)
        pipeline.commands = [*commands[:index], eval_command, *commands[index + 1 :]]
    resent_shas.add(sha)
    pipeline.has_missed_script = True


def _build_command_error(cause: exceptions.RedisError, pipeline: Pipeline) -> CommandError:
    command, message = pipeline.commands[len(pipeline.replies)], str(cause)
    for script in list(SCRIPTS_BY_SHA.values()):
        if command[0] in (b"EVAL", b"EVALSHA") and command[1] in (script.sha, script.source):
            message = f"script {script.name}: {script.map_error_lines(message)}"
            break
    error = CommandError(message)
    error.__cause__ = cause
    return error


def _build_unavailable_error(cause: Exception | None) -> RedisUnavailableError:
    error = RedisUnavailableError(_UNAVAILABLE_MESSAGE)
    if isinstance(cause, exceptions.OutOfMemoryError):
        error = RedisOutOfMemoryError(_OUT_OF_MEMORY_MESSAGE)
    error.__cause__ = cause
    return error


def _is_retryable_error(error: exceptions.RedisError) -> bool:
    if not isinstance(error, exceptions.ResponseError):
        return True
    return isinstance(error, _TRANSIENT_ERRORS) or str(error).startswith(_TRANSIENT_ERROR_PREFIXES)
