"""Dispatches requests to routes. A route takes `context`, then any of the others, in this order:

    context  the AppContext
    request  the Request
    board    the board in the path
    query    the query string, as the annotated type; without it, the route accepts no parameters
    body     the JSON body, as the annotated type; without it, the route accepts no fields

Powertools' resolver does the same with pydantic, which would triple a cold start.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager

from msgspec import Struct, json

from rankboard.api.operation import Operation
from rankboard.api.parsing import parse_body, parse_query
from rankboard.api.request import Request
from rankboard.api.response import Response, build_error_response, build_json_response
from rankboard.domain.access import Role
from rankboard.domain.board import Board
from rankboard.domain.errors import InternalError, NotFoundError, RankboardError, UnavailableError
from rankboard.services.board_access import IfMissing, run_with_board
from rankboard.services.context import AppContext

_PARAMETER_NAMES = ("context", "request", "board", "query", "body")


class Query(Struct, forbid_unknown_fields=True, kw_only=True, gc=False):
    """The base of every query type. By itself it accepts no parameters."""


# Takes the id of the board in the path, if any, and encloses a route's function.
type WriteGuard = Callable[[AppContext, str | None], AbstractContextManager[None]]
type ErrorRenderer = Callable[[RankboardError], Response]


class Route:
    def __init__(
        self,
        key: str,
        function: Callable[..., object],
        role: Role,
        operation: Operation,
        *,
        allow_players: bool,
        creates_board: bool,
        status: int,
        query_filter: Callable[[str], str] | None,
        render_error: ErrorRenderer,
        is_raw: bool,
    ) -> None:
        self.key, self.function, self.operation = key, function, operation
        self.role, self.allow_players, self.status = role, allow_players, status
        self.annotations, self._is_raw = function.__annotations__, is_raw
        names = [name for name in self.annotations if name != "return"]
        if names != [name for name in _PARAMETER_NAMES if name in names or name == "context"]:
            raise TypeError(f"{key}: the parameters must be in the order {_PARAMETER_NAMES}")
        self._takes_request = "request" in names
        self._board_index = names.index("board") if "board" in names else None
        self._creates_board = creates_board
        self._if_missing: IfMissing = "read_empty" if role == "read" else "fail"
        self.write_guard: WriteGuard | None = None
        self._query_filter, self.render_error = query_filter, render_error
        self._query_type = self.annotations.get("query")
        body_type = self.annotations.get("body")
        self._body_decoder = json.Decoder(body_type) if body_type else None
        self._default_body = b"{}" if key.startswith("POST") else b""

    def run(self, context: AppContext, request: Request) -> object:
        request.authorize(self.role, self.allow_players)
        if self._is_raw:
            return self.function(context, request)
        arguments: list[object] = [context, request] if self._takes_request else [context]
        if self._board_index:
            arguments.append(None)
        query_string = request.query_string
        if self._query_filter:
            query_string = self._query_filter(query_string)
        if self._query_type:
            arguments.append(parse_query(query_string, self._query_type))
        elif query_string:
            parse_query(query_string, Query)
        if self._body_decoder:
            arguments.append(parse_body(request.body or self._default_body, self._body_decoder))
        elif request.body:
            # A reset that ignored {"period": "weekly"} would empty the wrong period.
            parse_body(request.body, json.Decoder(Query))
        if self.write_guard is None:
            return self._call_function(context, request, arguments)
        with self.write_guard(context, request.path_parameters.get("board")):
            return self._call_function(context, request, arguments)

    def _call_function(
        self, context: AppContext, request: Request, arguments: list[object]
    ) -> object:
        if not (board_index := self._board_index):
            return self.function(*arguments)

        def call_with_board(board: Board) -> object:
            if request.token_player:
                request.require_player_access(board, self.role)
            arguments[board_index] = board
            return self.function(*arguments)

        creates_board = self._creates_board and not request.token_player
        if_missing = "create" if creates_board else self._if_missing
        return run_with_board(
            context, request.path_parameters["board"], call_with_board, if_missing
        )


class Router:
    def __init__(self, *routers: Router) -> None:
        self.routes: dict[str, Route] = {
            key: route for router in routers for key, route in router.routes.items()
        }

    def route[F: Callable[..., object]](
        self,
        key: str,
        role: Role,
        operation: Operation,
        *,
        allow_players: bool = False,
        creates_board: bool = False,
        status: int = 200,
        query_filter: Callable[[str], str] | None = None,
        render_error: ErrorRenderer = build_error_response,
        is_raw: bool = False,
    ) -> Callable[[F], F]:
        """`allow_players` also accepts players' tokens, subject to the board's player_access.

        With `is_raw`, the function takes `context` and `request`, and parses the rest itself.
        With `creates_board`, an API key's request creates a missing board from its template.
        """

        def register_route(function: F) -> F:
            self.routes[key] = Route(
                key,
                function,
                role,
                operation,
                allow_players=allow_players,
                creates_board=creates_board,
                status=status,
                query_filter=query_filter,
                render_error=render_error,
                is_raw=is_raw,
            )
            return function

        return register_route

    def guard_writes(self, guard: WriteGuard) -> None:
        for route in self.routes.values():
            if not route.key.startswith(("GET ", "HEAD ")):
                route.write_guard = guard

    def dispatch(self, context: AppContext, request: Request) -> Response:
        key = request.route_key
        if (route := self.routes.get(key)) is None:
            return build_error_response(NotFoundError(f"route: this function does not serve {key}"))
        try:
            result = route.run(context, request)
            if result is None:
                return Response(route.status)
            if isinstance(result, Response):
                return result
            return build_json_response(route.status, result)
        except UnavailableError as error:
            report_unavailable(context, key, error)
            return route.render_error(error)
        except RankboardError as error:
            return route.render_error(error)
        except Exception:
            context.telemetry.logger.exception("Unexpected error", route=key)
            return route.render_error(InternalError("unexpected error; the log has the cause"))


def report_unavailable(context: AppContext, route_key: str, error: UnavailableError) -> None:
    # redis-py's repr omits the message.
    cause = f"{error.__cause__!r}: {error.__cause__}"
    context.telemetry.logger.warning(str(error), route=route_key, cause=cause)
    context.telemetry.emit_count(error.metric_name)
