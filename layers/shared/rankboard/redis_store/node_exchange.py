"""One round trip to each of several nodes, in parallel. RedisClient handles the errors."""

# redis-py does not annotate its connections.
# mypy: allow-untyped-calls

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from msgspec import Struct
from redis import exceptions
from redis._parsers.hiredis import NOT_ENOUGH_DATA
from redis.connection import Connection

from rankboard.domain.errors import RedisUnavailableError
from rankboard.redis_store.pipeline import Address, CommandTemplate, Pipeline, pack_command

# Fewer system calls than a write per command, while Redis still works during the packing.
BYTES_PER_WRITE = 4096
# Until a node is this slow, the others' timeouts need no adjustment, which costs two system calls.
SLOW_REPLY_SECONDS = 0.02

_ASKING = pack_command((b"ASKING",))


class NodeBatch(Struct):
    """The pipelines for one node. `error` is that of the connection, not of a command."""

    address: Address
    connection: Connection
    pipelines: list[Pipeline]
    error: Exception | None = None


def open_connections(batches: Sequence[NodeBatch], timeout_seconds: float) -> None:
    """Connect in threads: DNS has no timeout, and each address, TLS and AUTH have their own."""
    deadline = time.monotonic() + timeout_seconds
    executor = ThreadPoolExecutor(len(batches))
    futures = [executor.submit(batch.connection.connect) for batch in batches]
    executor.shutdown(wait=False)
    for batch, future in zip(batches, futures, strict=True):
        try:
            future.result(deadline - time.monotonic())
        except TimeoutError:
            host = getattr(batch.connection, "host", "the Unix socket")
            batch.error = exceptions.TimeoutError(f"Timeout connecting to {host}")
        except (exceptions.RedisError, RedisUnavailableError) as error:
            batch.error = error


def exchange_batches(batches: Sequence[NodeBatch], on_sent: Callable[[], None] | None) -> None:
    """Send to every node before reading from any."""
    try:
        for batch in batches:
            try:
                batch.connection.send_packed_command(_iter_writes(batch.pipelines), False)
            except exceptions.RedisError as error:
                batch.error = error
        if on_sent:
            on_sent()
        sent_at = time.monotonic() if len(batches) > 1 else None
        for batch in batches:
            if batch.error:
                continue
            try:
                if sent_at is not None and time.monotonic() - sent_at > SLOW_REPLY_SECONDS:
                    _wait_for_reply(batch.connection, sent_at)
                read_replies(batch.pipelines, batch.connection.read_response)
            except exceptions.RedisError as error:
                batch.error = error
                batch.connection.disconnect()
    except BaseException:
        # Unread replies would be mistaken for those of the next commands.
        for batch in batches:
            batch.connection.disconnect()
        raise


def exchange_template(
    connection: Any, template: CommandTemplate, arguments: Sequence[bytes]
) -> Any:
    """Return the reply of an open connection, or the RedisError of the command or the connection.

    It uses the connection's socket and parser directly, which saves seven calls in redis-py.
    """
    packed_command, sock, parser = template.packed_head, connection._sock, connection._parser
    for argument in arguments:
        packed_command += b"$%d\r\n%b\r\n" % (len(argument), argument)
    try:
        sock.sendall(packed_command)
        parser._reader.feed(parser._buffer, 0, sock.recv_into(parser._buffer))
        reply = parser._reader.gets()
        return parser.read_response() if reply is NOT_ENOUGH_DATA else reply
    except BaseException as error:
        # An unread reply would be mistaken for that of the next command.
        connection.disconnect()
        if isinstance(error, OSError):
            return exceptions.ConnectionError(str(error))
        if isinstance(error, exceptions.RedisError):
            return error
        raise


def iter_packed_commands(pipelines: Sequence[Pipeline]) -> Iterator[bytes]:
    """Pack the commands without a reply. Lazily, so that Redis runs the first ones meanwhile."""
    for pipeline in pipelines:
        for command in pipeline.commands[len(pipeline.replies) :]:
            packed = pack_command(command)
            yield _ASKING + packed if pipeline.ask_address else packed


def read_replies(pipelines: Sequence[Pipeline], read_reply: Callable[[], Any]) -> None:
    """Read the replies to iter_packed_commands. A pipeline keeps those before its first error."""
    for pipeline in pipelines:
        replies = pipeline.replies
        for _ in pipeline.commands[len(replies) :]:
            if pipeline.ask_address:
                read_reply()
            try:
                reply = read_reply()
            except exceptions.ResponseError as error:
                pipeline.error = pipeline.error or error
            else:
                if pipeline.error is None:
                    replies.append(reply)


def _iter_writes(pipelines: Sequence[Pipeline]) -> Iterator[bytes]:
    buffer = b""
    for packed_command in iter_packed_commands(pipelines):
        buffer += packed_command
        if len(buffer) >= BYTES_PER_WRITE:
            yield buffer
            buffer = b""
    if buffer:
        yield buffer


def _wait_for_reply(connection: Connection, sent_at: float) -> None:
    """Measure the timeout from `sent_at`, so that those of unresponsive nodes do not add up."""
    remaining_seconds = sent_at + (connection.socket_timeout or 0) - time.monotonic()
    if not connection.can_read(max(remaining_seconds, 0)):
        raise exceptions.TimeoutError("Timeout reading from socket")
