"""An HTTP request, and the authorization of its caller."""

import os
from collections.abc import Callable, Mapping

from msgspec import Struct

from rankboard.clock import SECOND_MICROS
from rankboard.domain.access import Principal, Role, has_role
from rankboard.domain.board import Board
from rankboard.domain.errors import ForbiddenError, InvalidInputError
from rankboard.domain.identifiers import encode_id


class Request(Struct, gc=False):
    # The method and the path template, such as `GET /boards/{board}/top`.
    route_key: str
    path_parameters: Mapping[str, str]
    query_string: str
    # With lowercase names.
    headers: Mapping[str, str]
    body: bytes
    principal: Principal | None
    now_micros: int
    # The scheme, host and path prefix that the caller used. It is caller input: never put in HTML.
    get_base_url: Callable[[], str] = str
    # Set by `authorize` if the caller has a player's token rather than an API key.
    token_player: str | None = None
    _request_token: str = ""

    @property
    def actor(self) -> str:
        return self.principal.actor if self.principal else "anonymous"

    def get_request_token(self) -> str:
        """Return a random token that stays the same when the route is retried."""
        if not self._request_token:
            self._request_token = os.urandom(10).hex()
        return self._request_token

    def get_idempotency_key(self) -> bytes | None:
        key = self.headers.get("idempotency-key")
        return None if key is None else encode_id("Idempotency-Key", key)

    def get_etags(self, header_name: str) -> list[str] | None:
        """Drop W/, which a proxy adds to the ETag of a response that it compresses."""
        if (header := self.headers.get(header_name)) is None:
            return None
        return [etag.strip().removeprefix("W/") for etag in header.split(",")]

    def authorize(self, role: Role, allow_players: bool) -> None:
        """Check role and expiry: the gateway caches a principal across routes and past expiry."""
        if role == "anyone":
            return
        principal = self.principal
        if principal is None:
            raise ForbiddenError("Authorization: the request was not authenticated")
        if has_role(principal.role, role):
            return
        if principal.role != "player" or not allow_players or not principal.player:
            raise ForbiddenError(f"Authorization: this route requires the {role} role")
        if float(principal.expires_at_seconds or 0) * SECOND_MICROS <= self.now_micros:
            raise ForbiddenError("Authorization: the token has expired")
        self.token_player = principal.player

    def require_player_access(self, board: Board, role: Role) -> None:
        if not has_role(board.definition.player_access, role):
            raise ForbiddenError(
                f"Authorization: the board's player_access does not allow players to {role}"
            )

    def resolve_player_id(self, player_parameter: str | None) -> bytes:
        """Return the player that the request concerns, by default the token's own."""
        player = self.token_player if player_parameter is None else player_parameter
        if player is None:
            raise InvalidInputError("player: is required")
        return encode_id("player", player)
