"""Downloads a period's entries as JSON Lines, from its archive or from the live ranking."""

import gzip
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

from rankboard_tools.client import ApiError, Client, build_board_path
from rankboard_tools.errors import CliError, ExitCode
from rankboard_tools.exact_json import JsonObject

BLOCK_BYTES = 1 << 18
MAX_ATTEMPT_COUNT = 10


def download_period(
    client: Client, board_id: str, period_selector: str | None, ago: int | None
) -> tuple[JsonObject, Iterator[bytes]]:
    """Return the period, as `resolve_period` does, and its entries in blocks of whole lines."""
    from rankboard_tools.live_export import iter_live_blocks

    for _ in range(MAX_ATTEMPT_COUNT):
        period = resolve_period(client, board_id, period_selector, ago)
        if period.get("download_url"):
            return period, iter_archive_blocks(client, period)
        blocks = iter_live_blocks(client, board_id, period["id"])
        try:
            # The first block completes the scan.
            return period, chain(list(islice(blocks, 1)), blocks)
        except ApiError as error:
            # 409: the scan is no longer valid. 410: the period has been archived since.
            if error.status not in {409, 410}:
                raise
        period_selector, ago = period["id"], None
    raise CliError(
        f"Period {period_selector} was reset or replaced, or its board changed, during each of "
        f"{MAX_ATTEMPT_COUNT} attempts, so nothing was exported.",
        ExitCode.UNAVAILABLE,
    )


def find_listed_period(client: Client, board_id: str, period_id: str | None) -> JsonObject | None:
    periods = client.iter_items(build_board_path(board_id, "periods"), "periods")
    return next((period for period in periods if period["id"] == period_id), None)


def resolve_period(
    client: Client, board_id: str, period_selector: str | None, ago: int | None
) -> JsonObject:
    """Return the period's item from GET /periods, which has `download_url` once it is archived."""
    find_period = partial(find_listed_period, client, board_id)
    top_path = build_board_path(board_id, "top")
    try:
        ranking = client.request_json("GET", top_path, period=period_selector, ago=ago, limit=1)
    except ApiError as error:
        # 410: the period is no longer in Redis.
        if error.status == 410 and (period := find_period(error.archived_period_id)):
            return period
        # 400: reads reject the id of an archive that a reset created.
        if error.status == 400 and not ago and (period := find_period(period_selector)):
            return period
        raise
    return find_period(ranking["period"]["id"]) or dict(ranking["period"])


def iter_archive_blocks(client: Client, period: JsonObject) -> Iterator[bytes]:
    """Download the archive of `period`, and verify its SHA-256 before yielding the first block."""
    with tempfile.TemporaryFile() as archive_file:
        if not client.download_file(period["download_url"], archive_file, period["sha256"]):
            raise CliError(
                f"The archive of {period['id']} does not match its SHA-256, so nothing was "
                "exported. A concurrent erasure may have rewritten it; retry the export.",
                ExitCode.UNAVAILABLE,
            )
        with gzip.open(archive_file) as content:
            while block := content.read(BLOCK_BYTES):
                yield block + content.readline()
