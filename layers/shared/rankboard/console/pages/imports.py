"""A board's imports. The page's script sends a sample here, and the file to the signed URL."""

from collections.abc import Callable, Mapping
from functools import wraps

from msgspec import json

from rankboard.api.parsing import parse_body
from rankboard.api.response import Response, build_json_response
from rankboard.console import support_text
from rankboard.console.request import ConsoleRequest
from rankboard.console.router import PageFunction, PageRouter
from rankboard.domain.board import Board
from rankboard.domain.errors import InvalidInputError, PayloadTooLargeError
from rankboard.domain.import_file import ImportOptions
from rankboard.import_parser import MAX_BYTES
from rankboard.import_parser.field_mapping import FieldMapping
from rankboard.services import import_overview, imports
from rankboard.services.board_access import load_board, run_with_board
from rankboard.services.import_overview import MAX_SAMPLE_BYTES, TEXT_SAMPLE_BYTES

router = PageRouter()

_MAP_PREFIX = "map."
_FLAG_NAMES = ("header", "allow_shrink", "announce")
_options_decoder = json.Decoder(ImportOptions)


def _pass_board(page: Callable[[ConsoleRequest, Board], Response]) -> PageFunction:
    @wraps(page)
    def run_page(request: ConsoleRequest) -> Response:
        board_id = request.path_parameters["board"]
        return run_with_board(request.context, board_id, lambda board: page(request, board))

    return run_page


@router.add_page("GET /boards/{board}/imports", "admin")
@_pass_board
def show_imports(request: ConsoleRequest, board: Board) -> Response:
    url_prefix = _localize_url(
        request, import_overview.get_upload_url_prefix(request.context, board)
    )
    return request.render_page(
        "imports.html",
        connect_origins=[url_prefix] if url_prefix.startswith("http") else [],
        board=board,
        imports=import_overview.list_recent_imports(request.context, board),
        periods=board.get_running_periods(request.now_micros),
        limits={"text": TEXT_SAMPLE_BYTES, "document": MAX_SAMPLE_BYTES, "file": MAX_BYTES},
        text=support_text,
    )


@router.add_page("POST /boards/{board}/imports/preview", "admin", guards_write=False)
def preview_import(request: ConsoleRequest) -> Response:
    """The body is the start of the file, and the query has the options. It returns a fragment."""
    context, sample = request.context, request.http.body
    if len(sample) > MAX_SAMPLE_BYTES:
        raise PayloadTooLargeError(f"body: must be at most {MAX_SAMPLE_BYTES} bytes")
    # A cached board could have other fields, and no script would notice.
    board = load_board(context, request.path_parameters["board"])
    preview, period, error = None, None, None
    try:
        options = _parse_options(request.query)
        period = board.resolve_period(options.period, request.now_micros)
        preview = import_overview.preview_sample(
            board, sample, options, request.now_micros, is_truncated="truncated" in request.query
        )
    except InvalidInputError as invalid_input:
        error = str(invalid_input)
    return request.render_page(
        "import_preview.html",
        board=board,
        fields=FieldMapping(board.definition, {}).fields,
        preview=preview and preview.file,
        is_truncated=preview and preview.is_truncated,
        period=period,
        entry_count=period and import_overview.count_entries(context, board.id, period),
        error=error,
        text=support_text,
    )


@router.add_page("POST /boards/{board}/imports", "admin")
@_pass_board
def create_import(request: ConsoleRequest, board: Board) -> Response:
    status = imports.create_import(
        request.context,
        board,
        request.http.get_request_token(),
        _parse_options(request.form),
        request.now_micros,
        request.actor,
    )
    urls = {
        "upload_url": _localize_url(request, status.upload_url or ""),
        "status_url": request.build_url(f"{request.path}/{status.id}"),
    }
    return build_json_response(201, urls)


@router.add_page("GET /boards/{board}/imports/{id}", "admin")
@_pass_board
def show_import(request: ConsoleRequest, board: Board) -> Response:
    return request.render_page("import.html", job=_get_import(request, board), text=support_text)


@router.add_page("GET /boards/{board}/imports/{id}/cancel", "admin")
@_pass_board
def confirm_cancellation(request: ConsoleRequest, board: Board) -> Response:
    status = _get_import(request, board)
    if status.state in ("done", "failed"):
        return request.redirect_to(request.path.removesuffix("/cancel"), "The import has ended.")
    changes = [
        f"The import into {status.period} on {board.id} stops, and its rows are discarded.",
        "The board does not change. An import that has begun to change it cannot be canceled.",
    ]
    cancel_url = request.build_url(request.path.removesuffix("/cancel"))
    return request.render_confirmation("Stop the import", changes, cancel_url, needs_reason=False)


@router.add_page("POST /boards/{board}/imports/{id}/cancel", "admin")
@_pass_board
def cancel_import(request: ConsoleRequest, board: Board) -> Response:
    imports.cancel_import(request.context, board, request.path_parameters["id"], request.actor)
    return request.redirect_to(request.path.removesuffix("/cancel"))


def _get_import(request: ConsoleRequest, board: Board) -> imports.ImportStatus:
    import_id = request.path_parameters["id"]
    return imports.get_import(request.context, board, import_id, request.now_micros)


def _localize_url(request: ConsoleRequest, url: str) -> str:
    """Make the server's own URL relative, because its public URL may be another origin."""
    base_url = f"{request.http.get_base_url()}/"
    if not url.startswith(base_url):
        return url
    return request.build_url("/").removesuffix("console") + url.removeprefix(base_url)


def _parse_options(form: Mapping[str, str]) -> ImportOptions:
    options: dict[str, object] = {
        name: value for name in ImportOptions.__struct_fields__ if (value := form.get(name))
    }
    options |= {name: name in form for name in _FLAG_NAMES}
    options["map"] = {
        name.removeprefix(_MAP_PREFIX): heading
        for name, heading in form.items()
        if name.startswith(_MAP_PREFIX) and heading
    }
    options["score_aliases"] = _parse_aliases(form.get("score_aliases", ""))
    return parse_body(json.encode(options), _options_decoder)


def _parse_aliases(text: str) -> dict[str, str | None]:
    """Each line is CELL=NUMBER, or CELL= to skip the row."""
    aliases = {}
    for line in filter(str.strip, text.splitlines()):
        cell, separator, number = line.rpartition("=")
        if not separator:
            raise InvalidInputError("score_aliases: each line must be CELL=NUMBER or CELL=")
        aliases[cell.strip()] = number.strip() or None
    return aliases
