"""A request to the console, and the responses that a page can give."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from urllib.parse import parse_qs, quote, unquote, urlencode, urlsplit

from rankboard.api.request import Request
from rankboard.api.response import Response
from rankboard.auth.sessions import SESSION_COOKIE, find_cookie
from rankboard.console.rendering import build_page_headers, get_environment
from rankboard.domain.access import Role, has_role
from rankboard.domain.audit import MAX_REASON_LENGTH
from rankboard.domain.board import Board
from rankboard.domain.errors import InvalidInputError
from rankboard.services.board_access import load_board, retry_on_stale_board
from rankboard.services.context import AppContext

MESSAGE_COOKIE = "rankboard_message"
MAX_MESSAGE_LENGTH = 300
MAX_FORM_FIELDS = 10_000
MAX_SEARCH_LENGTH = 200


class ConsoleRequest:
    """A path is relative to the console's root, such as `/boards/coins`."""

    def __init__(self, context: AppContext, http: Request) -> None:
        self.context, self.http = context, http
        self.now_micros, self.principal, self.actor = http.now_micros, http.principal, http.actor
        self.path = "/" + http.path_parameters.get("path", "")
        self._is_below_root = http.route_key != "GET /console"
        self.path_parameters: dict[str, str] = {}
        self.session_token = find_cookie(http.headers.get("cookie", ""), SESSION_COOKIE)

    @cached_property
    def query(self) -> dict[str, str]:
        """An empty parameter counts as absent, as a form sends its empty fields."""
        return {
            name: values[-1]
            for name, values in _parse_fields(self.http.query_string).items()
            if values[-1]
        }

    @cached_property
    def form_lists(self) -> dict[str, list[str]]:
        return _parse_fields(self.http.body.decode("latin-1"))

    @cached_property
    def form(self) -> dict[str, str]:
        return {name: values[-1] for name, values in self.form_lists.items()}

    @property
    def csrf_token(self) -> str:
        return sha256(f"csrf {self.session_token}".encode()).hexdigest()

    def has_role(self, role: Role) -> bool:
        return self.principal is not None and has_role(self.principal.role, role)

    def get_reason(self) -> str:
        reason = self.form.get("reason", "").strip()
        if not 1 <= len(reason) <= MAX_REASON_LENGTH:
            raise InvalidInputError(f"reason: must have 1 to {MAX_REASON_LENGTH} characters")
        return reason

    def get_search_text(self) -> str:
        text = self.query.get("q", "").strip()
        if len(text) > MAX_SEARCH_LENGTH:
            raise InvalidInputError(f"q: must have at most {MAX_SEARCH_LENGTH} characters")
        return text

    def run_with_board[T](self, operation: Callable[[Board], T]) -> T:
        """Call `operation` with the current revision of the path's `{board}`."""
        board_id = self.path_parameters["board"]
        return retry_on_stale_board(lambda: operation(load_board(self.context, board_id)))

    def build_url(self, path: str, /, **query: object) -> str:
        """It is relative, so that it works under any prefix. A value of None is omitted."""
        root = "../" * self.path.count("/") if self._is_below_root else "./"
        query_string = urlencode(
            {name: value for name, value in query.items() if value is not None}
        )
        return f"{root}console{quote(path.rstrip('/'))}{'?' * bool(query_string)}{query_string}"

    def render_page(
        self,
        template: str,
        /,
        status: int = 200,
        connect_origins: Iterable[str] = (),
        **variables: object,
    ) -> Response:
        """`connect_origins` are those, besides its own, that the page's scripts may send to."""
        message = unquote(find_cookie(self.http.headers.get("cookie", ""), MESSAGE_COOKIE))
        html = (
            get_environment()
            .get_template(template)
            .render(variables, request=self, url=self.build_url, message=message)
        )
        headers = build_page_headers(connect_origins)
        if message:
            headers["set-cookie"] = self.build_cookie(MESSAGE_COOKIE, "", 0)
        return Response(status, html.encode(), headers)

    def render_confirmation(
        self,
        title: str,
        changes: Sequence[str],
        cancel_url: str,
        *,
        needs_reason: bool = True,
        is_destructive: bool = True,
        hidden_fields: Mapping[str, object] = {},
    ) -> Response:
        """Say what will change. The form posts to the same URL, and `title` labels its button."""
        return self.render_page(
            "confirmation.html",
            title=title,
            changes=changes,
            cancel_url=cancel_url,
            needs_reason=needs_reason,
            is_destructive=is_destructive,
            hidden_fields=hidden_fields,
        )

    def redirect_to(self, path: str, /, message: str = "", **query: object) -> Response:
        """The next page shows `message`. It is in a cookie, so that no link can forge one."""
        headers = {"location": self.build_url(path, **query), "cache-control": "no-store"}
        if message:
            headers["set-cookie"] = self.build_cookie(
                MESSAGE_COOKIE, quote(message[:MAX_MESSAGE_LENGTH]), 60
            )
        return Response(303, b"", headers)

    def build_cookie(self, name: str, value: str, max_age_seconds: int) -> str:
        base_url = urlsplit(self.http.get_base_url())
        secure = "; Secure" if base_url.scheme == "https" else ""
        path = quote(f"{base_url.path}/console")
        attributes = f"Max-Age={max_age_seconds}; Path={path}; HttpOnly; SameSite=Lax{secure}"
        return f"{name}={value}; {attributes}"


def _parse_fields(text: str) -> dict[str, list[str]]:
    try:
        return parse_qs(
            text, keep_blank_values=True, errors="strict", max_num_fields=MAX_FORM_FIELDS
        )
    except ValueError:
        raise InvalidInputError(
            f"form: must be UTF-8, with at most {MAX_FORM_FIELDS} fields"
        ) from None
