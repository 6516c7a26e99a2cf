"""A Redis client for the event loop, whose concurrent requests share one connection per node.

Commands that are ready together are sent together, so they share system calls and Redis's fsync.
Redirects, retries and deadlines are those of RedisClient.
"""

# redis-py does not annotate its connections.
# mypy: allow-untyped-calls

import asyncio
import socket
import ssl
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, cast

import hiredis
from redis import exceptions
from redis._parsers import BaseParser
from redis.connection import Connection

from rankboard.domain.errors import RedisUnavailableError
from rankboard.redis_store.client import RedisClient
from rankboard.redis_store.node_exchange import (
    NodeBatch,
    iter_packed_commands,
    open_connections,
    read_replies,
)
from rankboard.redis_store.pipeline import Address
from rankboard_tools.server.greenlets import get_current_worker, wait_for

READ_BUFFER_BYTES = 1 << 18
# Sending before the loop's iteration ends lets Redis work while later requests are parsed.
MAX_UNSENT_PIPELINES = 16

_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class SharedConnection:
    """Takes over the socket of a redis-py connection, once that has done TLS and the handshake."""

    # Otherwise RedisClient.execute_template would block the event loop on the socket.
    _sock = None

    def __init__(self, address: Address, connection: Connection) -> None:
        self.is_connected = False
        self._address, self._connection = address, connection
        self._timeout_seconds: float = connection.socket_timeout or 0
        self._loop = asyncio.get_running_loop()
        self._opening: asyncio.Task[None] | None = None
        self._is_retired = False
        self._buffer = bytearray(READ_BUFFER_BYTES)
        self._output = bytearray()
        self._unsent_count = 0
        self._is_waiting_to_write = False
        # For each pipeline in flight: its future, its reply count, and the replies so far.
        self._pipelines: deque[tuple[asyncio.Future[list[Any]], int, list[Any]]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._progress_at = 0.0

    def open(self, timeout_seconds: float) -> asyncio.Future[None]:
        if self._opening is None or self._opening.done():
            self._opening = self._loop.create_task(self._open_socket(timeout_seconds))
        return asyncio.shield(self._opening)

    def send_pipeline(self, payload: bytes, reply_count: int) -> asyncio.Future[list[Any]]:
        if not self.is_connected:
            raise exceptions.ConnectionError("Connection closed")
        if not self._pipelines:
            self._progress_at = self._loop.time()
        if self._timer is None:
            self._timer = self._loop.call_later(self._timeout_seconds, self._check_progress)
        future = self._loop.create_future()
        self._pipelines.append((future, reply_count, []))
        self._output += payload
        self._unsent_count += 1
        if self._unsent_count == 1:
            self._loop.call_soon(self._write_output)
        elif self._unsent_count >= MAX_UNSENT_PIPELINES:
            self._write_output()
        return future

    def disconnect(self) -> None:
        """Close once the pipelines of other requests have their replies."""
        self._is_retired = True
        if self.is_connected and not self._pipelines:
            self._close(exceptions.ConnectionError("Connection closed"))

    async def _open_socket(self, timeout_seconds: float) -> None:
        batch = NodeBatch(self._address, self._connection, [])
        await asyncio.to_thread(open_connections, [batch], timeout_seconds)
        if batch.error:
            raise batch.error
        self._socket: socket.socket = self._connection._sock  # type: ignore[assignment]
        self._socket.setblocking(False)
        self._reader = hiredis.Reader(
            protocolError=exceptions.InvalidResponse,
            replyError=BaseParser.parse_error,
            notEnoughData=...,
        )
        self._loop.add_reader(self._socket.fileno(), self._read_replies)
        self.is_connected = True
        if self._is_retired:
            self.disconnect()

    def _write_output(self) -> None:
        self._unsent_count = 0
        try:
            while self._output:
                del self._output[: self._socket.send(self._output)]
        except _WOULD_BLOCK:
            if not self._is_waiting_to_write:
                self._loop.add_writer(self._socket.fileno(), self._write_output)
        except OSError as error:
            self._close(exceptions.ConnectionError(f"Error writing to Redis: {error}"))
            return
        if self._is_waiting_to_write and not self._output:
            self._loop.remove_writer(self._socket.fileno())
        self._is_waiting_to_write = bool(self._output)

    def _read_replies(self) -> None:
        try:
            # The buffer is larger than a TLS record, so no decrypted data stays unread.
            if not (byte_count := self._socket.recv_into(self._buffer)):
                raise exceptions.ConnectionError("Connection closed by server")
            self._progress_at = self._loop.time()
            self._reader.feed(self._buffer, 0, byte_count)  # type: ignore[arg-type]
            while (reply := self._reader.gets()) is not ...:
                self._deliver_reply(reply)
        except _WOULD_BLOCK:
            return
        except (OSError, exceptions.RedisError) as error:
            self._close(exceptions.ConnectionError(f"Error reading from Redis: {error}"))
        if self._is_retired:
            self.disconnect()

    def _deliver_reply(self, reply: object) -> None:
        if not self._pipelines:
            raise exceptions.InvalidResponse("Reply without a command")
        future, reply_count, replies = self._pipelines[0]
        replies.append(reply)
        if len(replies) == reply_count:
            self._pipelines.popleft()
            if not future.cancelled():
                future.set_result(replies)

    def _check_progress(self) -> None:
        self._timer = None
        # If this process was the slow one, the replies are already in the socket.
        self._read_replies()
        if not self._pipelines:
            return
        remaining_seconds = self._progress_at + self._timeout_seconds - self._loop.time()
        if remaining_seconds > 0:
            self._timer = self._loop.call_later(remaining_seconds, self._check_progress)
        else:
            self._close(exceptions.TimeoutError("Timeout reading from Redis"))

    def _close(self, error: exceptions.RedisError) -> None:
        """Give each pipeline the replies that it has received, followed by `error`."""
        self.is_connected = self._is_waiting_to_write = False
        self._loop.remove_reader(self._socket.fileno())
        self._loop.remove_writer(self._socket.fileno())
        self._connection.disconnect()
        self._output.clear()
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while self._pipelines:
            future, _, replies = self._pipelines.popleft()
            if not future.cancelled():
                future.set_result([*replies, error])


class MultiplexedRedisClient(RedisClient):
    """Must be called from a Worker, on the event loop's thread."""

    def __init__(self, options: dict[str, Any], before_retry: Callable[[], None]) -> None:
        """`before_retry` can raise an error, to end a call whose retries cannot succeed."""

        def sleep_in_worker(delay_seconds: float) -> None:
            if delay_seconds:
                before_retry()
            wait_for(asyncio.sleep(delay_seconds))

        super().__init__(options, sleep=sleep_in_worker)

    @property
    def was_resent(self) -> bool:
        return get_current_worker().was_resent

    @was_resent.setter
    def was_resent(self, value: bool) -> None:
        get_current_worker().was_resent = value

    def _connect(self, batches: Sequence[NodeBatch], timeout_seconds: float) -> None:
        futures = [_get_connection(batch).open(timeout_seconds) for batch in batches]
        for batch, future in zip(batches, futures, strict=True):
            try:
                wait_for(future)
            except (exceptions.RedisError, RedisUnavailableError) as error:
                batch.error = error

    def _exchange(self, batches: Sequence[NodeBatch], on_sent: Callable[[], None] | None) -> None:
        sent_batches = []
        for batch in batches:
            reply_count = 0
            for pipeline in batch.pipelines:
                command_count = len(pipeline.commands) - len(pipeline.replies)
                reply_count += 2 * command_count if pipeline.ask_address else command_count
            payload = b"".join(iter_packed_commands(batch.pipelines))
            try:
                future = _get_connection(batch).send_pipeline(payload, reply_count)
                sent_batches.append((batch, future))
            except exceptions.RedisError as error:
                batch.error = error
        if on_sent:
            on_sent()
        for batch, future in sent_batches:
            try:
                read_replies(batch.pipelines, map(_raise_if_error, wait_for(future)).__next__)
            except exceptions.RedisError as error:
                batch.error = error

    def _create_connection(self, address: Address) -> Any:
        connection: Any = SharedConnection(address, super()._create_connection(address))
        self._connections[address] = connection
        return connection


def _get_connection(batch: NodeBatch) -> SharedConnection:
    return cast("SharedConnection", batch.connection)


def _raise_if_error(reply: object) -> object:
    if isinstance(reply, exceptions.RedisError):
        raise reply
    return reply
