"""The client side of an import: poll its status, or cancel it."""

import time
from collections.abc import Iterator

from rankboard_tools.client import Client, build_board_path
from rankboard_tools.errors import CliError, ExitCode
from rankboard_tools.exact_json import JsonObject, decode_json

INITIAL_POLL_DELAY_SECONDS = 0.05
MAX_POLL_DELAY_SECONDS = 1
POLL_BACKOFF_FACTOR = 1.1


def poll_import_status(
    client: Client, board_id: str, import_id: str, timeout_seconds: float
) -> Iterator[JsonObject]:
    """Yield the import's status until its state is `done` or `failed`."""
    status_path = build_board_path(board_id, "imports", import_id)
    deadline = time.monotonic() + timeout_seconds
    delay_seconds = INITIAL_POLL_DELAY_SECONDS
    while True:
        yield (status := client.request_json("GET", status_path))
        if status["state"] in {"done", "failed"}:
            return
        if time.monotonic() > deadline:
            raise CliError(
                f"Import {import_id} is still {status['state']} after {timeout_seconds:g} seconds.",
                ExitCode.UNAVAILABLE,
            )
        time.sleep(delay_seconds)
        delay_seconds = min(delay_seconds * POLL_BACKOFF_FACTOR, MAX_POLL_DELAY_SECONDS)


def cancel_import(client: Client, board_id: str, import_id: str) -> JsonObject:
    path = build_board_path(board_id, "imports", import_id)
    status: JsonObject = decode_json(client.send_request("DELETE", path, retry=True).content)
    return status
