"""The HTML table, the public page and its viewer tokens."""

from msgspec import Struct

from rankboard.api.html.embedded_table import build_table_response
from rankboard.api.html.query_params import TableQuery
from rankboard.api.operation import Operation
from rankboard.api.request import Request
from rankboard.api.response import Response
from rankboard.api.router import Router
from rankboard.api.routes import public
from rankboard.domain.board import Board
from rankboard.domain.errors import ForbiddenError
from rankboard.domain.identifiers import IdOrInteger
from rankboard.domain.viewer_token import create_viewer_token
from rankboard.services import board_access
from rankboard.services.context import AppContext

router = Router(public.router)


class ViewerTokenRequest(Struct, forbid_unknown_fields=True):
    player: IdOrInteger | None = None


class ViewerToken(Struct):
    viewer: str
    url: str


@router.route(
    "GET /boards/{board}/table",
    "read",
    Operation("table", "HTML", (410,), returns_html=True),
    allow_players=True,
)
def get_table(context: AppContext, request: Request, board: Board, query: TableQuery) -> Response:
    """Get an HTML table that all viewers share, followed by a style rule for the viewer's row."""
    return build_table_response(context, request, board, query)


@router.route(
    "POST /boards/{board}/viewer-tokens",
    "read",
    Operation("createViewerToken", "HTML", request_example={"player": "ana"}),
    allow_players=True,
)
def issue_viewer_token(
    context: AppContext, request: Request, body: ViewerTokenRequest
) -> ViewerToken:
    """Create the token with which the public page highlights a player."""
    # No script runs here, so nothing would detect that a cached board is outdated.
    board = board_access.load_board(context, request.path_parameters["board"], "read_empty")
    player = None if body.player is None else str(body.player)
    if request.token_player:
        request.require_player_access(board, "read")
        if player not in (None, request.token_player):
            raise ForbiddenError("player: a player's token can name only that player")
    token = create_viewer_token(board, request.resolve_player_id(player))
    return ViewerToken(token, f"{request.get_base_url()}/public/{board.id}?viewer={token}")
