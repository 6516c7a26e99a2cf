"""What each kind of method does, once for both clients; see Flow."""

import random
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec import Raw, Struct, structs

from rankboard_client.call import Call, Flow, build_path, create_id
from rankboard_client.codec import decode_json
from rankboard_client.errors import ApiError, ImportFailedError, RankboardError, create_api_error
from rankboard_client.models import EditionPage, Import, Submitted
from rankboard_client.retries import Problem

# For items whose board is unavailable, while the request as a whole succeeds.
ITEM_RETRY_DELAYS_SECONDS = (0.5, 1, 2, 4)
INITIAL_POLL_DELAY_SECONDS = 0.05
MAX_POLL_DELAY_SECONDS = 1


class _Results(Struct):
    results: list[Raw]


class _ItemError(Struct):
    error: Problem | None = None


def add_id(submission: Mapping[str, Any]) -> Mapping[str, Any]:
    return submission if submission.get("id") is not None else {**submission, "id": create_id()}


def fetch_nothing(call: Call) -> Flow[None]:
    yield call


def fetch_text(call: Call) -> Flow[str]:
    return (yield call).text


def fetch_model[T](call: Call, model: type[T]) -> Flow[T]:
    return decode_json((yield call).content, model)


def fetch_definition[T: Struct](call: Call, model: type[T]) -> Flow[T]:
    response = yield call
    return structs.replace(decode_json(response.content, model), etag=response.headers["etag"])


def fetch_results[T](call: Call, model: type[T]) -> Flow[list[T | ApiError]]:
    results: list[T | ApiError] = []
    for item in (yield from fetch_model(call, _Results)).results:
        error = decode_json(item, _ItemError).error
        results.append(error.to_error(error.status) if error else decode_json(item, model))
    return results


def submit_batch(call: Call) -> Flow[list[Submitted | ApiError]]:
    scores = list(map(add_id, call.body["scores"]))
    results = yield from fetch_results(structs.replace(call, body={"scores": scores}), Submitted)
    for delay_seconds in ITEM_RETRY_DELAYS_SECONDS:
        indexes = [
            index
            for index, result in enumerate(results)
            if isinstance(result, ApiError) and result.status >= 500
        ]
        if not indexes:
            break
        yield delay_seconds * random.uniform(0.5, 1.5)
        body = {"scores": [scores[index] for index in indexes]}
        # An exception would hide the results of the items that have been applied.
        with suppress(RankboardError):
            retried = yield from fetch_results(structs.replace(call, body=body), Submitted)
            for index, result in zip(indexes, retried, strict=True):
                results[index] = result
    return results


def wait_for_import(board: str, import_id: str, timeout_seconds: float) -> Flow[Import]:
    call = Call("GET", build_path("/boards/{}/imports/{}", board, import_id), is_idempotent=True)
    deadline, delay_seconds = time.monotonic() + timeout_seconds, INITIAL_POLL_DELAY_SECONDS
    while (status := (yield from fetch_model(call, Import))).state != "done":
        if status.state == "failed":
            raise ImportFailedError(status)
        if time.monotonic() > deadline:
            raise TimeoutError(
                f"import {import_id} is still {status.state} after {timeout_seconds:g} seconds"
            )
        yield delay_seconds
        delay_seconds = min(1.1 * delay_seconds, MAX_POLL_DELAY_SECONDS)
    return status


def find_archive_file(
    board: str, period_id: str, edition: int | None, *, of_groups: bool
) -> Flow[tuple[str, str]]:
    """Return the file's URL and SHA-256. An `edition` of None selects the one in effect."""
    path = build_path("/boards/{}/periods/{}/editions", board, period_id)
    call = Call("GET", path, is_idempotent=True)
    while True:
        page = yield from fetch_model(call, EditionPage)
        for item in page.editions:
            if edition not in (None, item.edition):
                continue
            if not of_groups:
                return item.download_url, item.sha256
            if item.groups_download_url and item.groups_sha256:
                return item.groups_download_url, item.groups_sha256
            raise create_api_error(404, "not_found", f"period: {period_id} has no group totals")
        if page.next_cursor is None:
            raise create_api_error(404, "not_found", f"period: {period_id} has no such archive")
        call.query = {"cursor": page.next_cursor}
