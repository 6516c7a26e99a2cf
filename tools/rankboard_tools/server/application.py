"""The ASGI application. It does for the routes what API Gateway does in a stack."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from rankboard.api.request import Request
from rankboard.api.response import Response, build_error_response
from rankboard.clock import read_system_clock
from rankboard.domain.errors import RankboardError
from rankboard.object_store.keys import UPLOADS_PREFIX
from rankboard_tools.server.authentication import Authenticator
from rankboard_tools.server.cors import build_cors_headers, is_preflight
from rankboard_tools.server.disk_guard import DiskGuard
from rankboard_tools.server.dispatcher import Dispatcher, RouteEntry
from rankboard_tools.server.http_server import MAX_HEAD_BYTES
from rankboard_tools.server.invocations import INVOKE_PATH_PATTERN, FunctionInvoker
from rankboard_tools.server.jobs import UploadWatcher
from rankboard_tools.server.messages import (
    HttpError,
    Message,
    Receive,
    Send,
    build_start_message,
    parse_headers,
    receive_chunk,
)
from rankboard_tools.server.object_transfers import ObjectTransfers
from rankboard_tools.server.options import ServerOptions
from rankboard_tools.server.signed_urls import OBJECTS_PATH, UrlSigner, current_base_url
from rankboard_tools.server.telemetry import ServerTelemetry

# Lambda's limit. The routes have a lower one, whose error names it.
MAX_BODY_BYTES = 6 << 20
# Anonymous routes take no body, so this is only enough for them to reject one.
MAX_ANONYMOUS_BODY_BYTES = 1 << 14
# For each role separately, so that players cannot use up the capacity for submissions.
MAX_BUFFERED_BYTES = 64 << 20


@dataclass(slots=True)
class Exchange:
    """One request, and what the access log says about it."""

    scope: Message
    receive: Receive
    send: Send
    headers: dict[str, str]
    route: str = "unmatched"
    role: str | None = None
    board_id: str | None = None
    buffered_bytes: int = 0
    is_streaming: bool = False

    @property
    def address(self) -> str:
        client = self.scope["client"]
        return client[0] if client else ""


@dataclass(kw_only=True, eq=False)
class Application:
    options: ServerOptions
    authenticator: Authenticator
    dispatcher: Dispatcher
    invoker: FunctionInvoker
    upload_watcher: UploadWatcher
    disk_guard: DiskGuard
    telemetry: ServerTelemetry
    url_signer: UrlSigner
    # None with S3, which serves its own URLs.
    transfers: ObjectTransfers | None
    _buffered_bytes_by_role: Counter[str | None] = field(default_factory=Counter)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        started_at = time.perf_counter()
        exchange = Exchange(scope, receive, send, parse_headers(scope["headers"]))
        try:
            response = await self._route_request(exchange)
        except HttpError as error:
            response = error.build_response()
        except RankboardError as error:
            response = build_error_response(error)
        except asyncio.CancelledError:  # The drain has timed out.
            if exchange.is_streaming:
                raise
            response = HttpError(503).build_response()
        finally:
            if exchange.buffered_bytes:
                self._buffered_bytes_by_role[exchange.role] -= exchange.buffered_bytes
        status, headers = response.status, response.headers
        if not exchange.is_streaming:
            if "origin" in exchange.headers:
                headers = {**headers, **self._build_cors_headers(exchange)}
            await send(build_start_message(status, headers, len(response.body)))
            await send({"type": "http.response.body", "body": response.body})
        # In a rejected request, the board id can be any text.
        board_id = exchange.board_id if status < 400 else None
        self.telemetry.record_request(exchange.route, status, started_at, exchange.role, board_id)

    async def _route_request(self, exchange: Exchange) -> Response:
        scope = exchange.scope
        method, path = scope["method"], scope["path"]
        if _measure_head_bytes(scope) > MAX_HEAD_BYTES:
            raise HttpError(431)
        if match := self.dispatcher.match_route(method, path):
            return await self._run_route(exchange, *match)
        if is_preflight(method, exchange.headers):
            exchange.route = "OPTIONS"
            return Response(204)
        if method in ("GET", "PUT") and path.startswith(OBJECTS_PATH) and self.transfers:
            exchange.route = f"{method} {OBJECTS_PATH}{{key}}"
            return await self._transfer_object(exchange, self.transfers)
        if method == "GET" and path == "/metrics":
            exchange.route = "GET /metrics"
            await self._require_role(exchange, "metrics", "admin")
            headers = {"content-type": CONTENT_TYPE_PLAIN_0_0_4, "cache-control": "no-store"}
            return Response(200, self.telemetry.render_metrics(), headers)
        if method == "POST" and (function_match := INVOKE_PATH_PATTERN.fullmatch(path)):
            exchange.route = "POST /2015-03-31/functions/{function}/invocations"
            await self._require_role(exchange, "admin")
            current_base_url.set(self._get_base_url(exchange))
            is_background = exchange.headers.get("x-amz-invocation-type") == "Event"
            body = await self._read_body(exchange, MAX_BODY_BYTES)
            return await self.invoker.handle_request(function_match[1], body, is_background)
        self.authenticator.admit_anonymous(exchange.address)
        raise HttpError(404)

    async def _run_route(
        self, exchange: Exchange, entry: RouteEntry, path_parameters: dict[str, str]
    ) -> Response:
        headers, principal, body = exchange.headers, None, b""
        exchange.route, exchange.board_id = entry.key, path_parameters.get("board")
        if entry.is_console:
            principal = self.authenticator.admit_session(
                headers.get("cookie", ""), exchange.address
            )
            exchange.role = principal.role if principal else None
        elif entry.is_public:
            self.authenticator.admit_anonymous(exchange.address)
        else:
            authorization = headers.get("authorization")
            principal = await self.authenticator.admit_caller(authorization, exchange.address)
            exchange.role = principal.role
        if entry.requires_writes:
            self.disk_guard.require_writable_redis()
        if "content-length" in headers or "transfer-encoding" in headers:
            max_bytes = MAX_BODY_BYTES if principal else MAX_ANONYMOUS_BODY_BYTES
            body = await self._read_body(exchange, max_bytes)
        request = Request(
            entry.key,
            path_parameters,
            exchange.scope["query_string"].decode("latin-1"),
            headers,
            body,
            principal,
            read_system_clock(),
            partial(self._get_base_url, exchange),
        )
        if entry.runs_on_loop:
            return await self.dispatcher.dispatch_on_loop(request)
        current_base_url.set(request.get_base_url())
        response = await self.dispatcher.dispatch_in_thread(request)
        if "/imports" in exchange.scope["path"] and response.status < 400 and not self.transfers:
            self.upload_watcher.request_scan()
        return response

    async def _transfer_object(self, exchange: Exchange, transfers: ObjectTransfers) -> Response:
        scope = exchange.scope
        key = scope["path"].removeprefix(OBJECTS_PATH)
        try:
            self.url_signer.verify_url(
                scope["method"], key, scope["query_string"].decode("latin-1")
            )
        except RankboardError:
            self.authenticator.admit_anonymous(exchange.address)
            raise
        if scope["method"] == "GET":
            file = await transfers.open_object(key)
            exchange.is_streaming = True
            headers = self._build_cors_headers(exchange) if "origin" in exchange.headers else {}
            await transfers.send_object(file, headers, exchange.receive, exchange.send)
            return Response(200)
        await transfers.receive_object(key, exchange.headers, exchange.receive)
        if key.startswith(UPLOADS_PREFIX):
            self.upload_watcher.request_scan()
        return Response(200)

    async def _require_role(self, exchange: Exchange, *roles: str) -> None:
        authorization = exchange.headers.get("authorization")
        principal = await self.authenticator.admit_caller(authorization, exchange.address)
        exchange.role = principal.role
        if principal.role not in roles:
            raise HttpError(403)

    async def _read_body(self, exchange: Exchange, max_bytes: int) -> bytes:
        if int(exchange.headers.get("content-length", 0)) > max_bytes:
            raise HttpError(413)
        chunks, has_more = [], True
        while has_more:
            chunk, has_more = await receive_chunk(exchange.receive)
            chunks.append(chunk)
            exchange.buffered_bytes += len(chunk)
            self._buffered_bytes_by_role[exchange.role] += len(chunk)
            if exchange.buffered_bytes > max_bytes:
                raise HttpError(413)
            is_full = self._buffered_bytes_by_role[exchange.role] > MAX_BUFFERED_BYTES
            if is_full and exchange.buffered_bytes > MAX_ANONYMOUS_BODY_BYTES:
                raise HttpError(503)
        return b"".join(chunks)

    def _get_base_url(self, exchange: Exchange) -> str:
        host = exchange.headers.get("host")
        return self.options.public_url or (f"{exchange.scope['scheme']}://{host}" if host else "")

    def _build_cors_headers(self, exchange: Exchange) -> dict[str, str]:
        method = exchange.scope["method"]
        return build_cors_headers(self.options.cors_origins, method, exchange.headers)


def _measure_head_bytes(scope: Message) -> int:
    size_bytes = len(scope["method"]) + len(scope["raw_path"]) + len(scope["query_string"])
    for name, value in scope["headers"]:
        size_bytes += len(name) + len(value)
    return size_bytes
