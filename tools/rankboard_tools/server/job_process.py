"""A process that runs one invocation of maintenance or of an import.

These compute for minutes, so in the server's process they would delay requests. It reads a
JobRequest from standard input, and writes a JobResult to standard output.
"""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from msgspec import Raw, Struct, json

from rankboard.object_store.filesystem import FilesystemObjectStore
from rankboard.services.context import AppContext
from rankboard.services.webhook_relay import relay_board
from rankboard.settings import Settings
from rankboard.telemetry import Telemetry
from rankboard_tools.server.logs import create_logger
from rankboard_tools.server.storage import create_object_store

MAINTENANCE_FUNCTION = "NightlyResetFunction"
IMPORT_FUNCTION = "RebuildFunction"
# Maintenance divides this time as it does on Lambda, so that it ends before the next run.
MAINTENANCE_TIMEOUT_SECONDS = 840
NICENESS = 5


class JobRequest(Struct):
    function: str
    event: Raw
    redis_url: str
    is_redis_durable: bool
    bucket_name: str
    objects_path: str


class JobResult(Struct):
    """`payload` is what Lambda's Invoke API would return."""

    payload: Raw
    has_failed: bool = False
    counts: dict[str, int] = {}

    @classmethod
    def from_error(cls, error_type: str, message: str) -> JobResult:
        payload = json.encode({"errorMessage": message, "errorType": error_type})
        return cls(Raw(payload), has_failed=True)


class _JobTelemetry(Telemetry):
    def __init__(self) -> None:
        super().__init__("rankboard")
        self.logger = create_logger(sys.stderr)
        self.counts = Counter[str]()

    def emit_count(self, metric_name: str, count: int = 1) -> None:
        self.counts[metric_name] += count


def run_job(request: JobRequest) -> JobResult:
    telemetry = _JobTelemetry()
    try:
        result = JobResult(Raw(json.encode(_invoke_handler(request, telemetry))))
    except Exception as error:
        telemetry.logger.exception("Job failed", function=request.function)
        result = JobResult.from_error(type(error).__name__, str(error))
    result.counts = dict(telemetry.counts)
    return result


def _invoke_handler(request: JobRequest, telemetry: Telemetry) -> object:
    settings = Settings(
        redis_url=request.redis_url,
        is_redis_durable=request.is_redis_durable,
        bucket_name=request.bucket_name,
        is_background=True,
    )
    store = create_object_store(settings, Path(request.objects_path), _reject_url_request)
    if isinstance(store, FilesystemObjectStore):
        store.delete_abandoned_files()
    context = AppContext(settings, store)
    context.telemetry = telemetry
    context.on_event_recorded = partial(relay_board, context)
    handler: Callable[[Any, Any], object]
    if request.function == IMPORT_FUNCTION:
        from rankboard.aws_lambda.uploads import UploadHandler

        handler = UploadHandler(context)
    else:
        from rankboard.aws_lambda.maintenance import MaintenanceHandler

        handler = MaintenanceHandler(context)
    deadline = time.monotonic() + MAINTENANCE_TIMEOUT_SECONDS
    lambda_context: Any = SimpleNamespace(
        get_remaining_time_in_millis=lambda: int(1000 * (deadline - time.monotonic()))
    )
    return handler(json.decode(request.event), lambda_context)


def _reject_url_request(_method: str, key: str) -> str:
    raise RuntimeError(f"a job has no key to sign a URL for {key}")


if __name__ == "__main__":
    os.nice(NICENESS)
    job_request = json.decode(sys.stdin.buffer.read(), type=JobRequest)
    with sys.stdout.buffer as output, redirect_stdout(sys.stderr):
        output.write(json.encode(run_job(job_request)))
