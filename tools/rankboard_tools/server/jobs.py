"""Starts maintenance and imports, each in a process of its own.

Their progress is in Redis and their input in the object store, so after a crash they only need to
be started again. Both are safe to run on several servers at once.
"""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from subprocess import PIPE, Popen

from msgspec import DecodeError, Raw, json

from rankboard.domain.errors import UnavailableError
from rankboard.object_store.keys import UPLOADS_PREFIX
from rankboard.object_store.protocol import ObjectStore
from rankboard.settings import Settings
from rankboard_tools.sandbox.processes import ProcessGroup
from rankboard_tools.server.data_directory import DataDirectory
from rankboard_tools.server.job_process import (
    IMPORT_FUNCTION,
    MAINTENANCE_FUNCTION,
    JobRequest,
    JobResult,
)
from rankboard_tools.server.telemetry import ServerTelemetry

# The template's schedule: 6, 21, 36 and 51 minutes past the hour.
MAINTENANCE_INTERVAL_SECONDS = 900
MAINTENANCE_OFFSET_SECONDS = 360
MAINTENANCE_RETRY_SECONDS = 60
# A process that takes longer is assumed to hang. Its work is resumed.
JOB_TIMEOUT_SECONDS = 3600
MAX_CONCURRENT_IMPORTS = 2
MAX_IMPORT_RETRY_DELAY_SECONDS = 60
# Resumed imports renew their leases in this time, so that maintenance does not fail them.
IMPORT_HEAD_START_SECONDS = 30
# S3 does not notify the server of an upload, and charges for each listing.
IDLE_SCAN_INTERVAL_SECONDS = 60
ACTIVE_SCAN_INTERVAL_SECONDS = 2
ACTIVE_SCAN_DURATION_SECONDS = 600
MIN_SCAN_INTERVAL_SECONDS = 0.1


class JobRunner:
    def __init__(
        self,
        settings: Settings,
        directory: DataDirectory,
        process_group: ProcessGroup,
        telemetry: ServerTelemetry,
        on_erasure: Callable[[], None] | None,
    ) -> None:
        self._on_erasure = on_erasure
        self._settings, self._directory = settings, directory
        self._process_group, self._telemetry = process_group, telemetry
        self._executor = ThreadPoolExecutor(MAX_CONCURRENT_IMPORTS + 2, "job")
        self._import_semaphore = asyncio.Semaphore(MAX_CONCURRENT_IMPORTS)
        self._maintenance_lock = asyncio.Lock()

    async def run_job(self, function: str, event: bytes) -> JobResult:
        is_import = function == IMPORT_FUNCTION
        async with self._import_semaphore if is_import else self._maintenance_lock:
            result = await self._run_process(function, event)
        for metric_name, count in result.counts.items():
            self._telemetry.emit_count(metric_name, count)
        if self._on_erasure and result.counts.get("PlayersErased"):
            self._on_erasure()
        if result.has_failed:
            self._telemetry.emit_count("ImportRunsFailed" if is_import else "MaintenanceFailed")
        elif not is_import:
            description = "The end of the last successful maintenance run."
            self._telemetry.set_gauge("maintenance_timestamp_seconds", description, time.time())
        return result

    async def _run_process(self, function: str, event: bytes) -> JobResult:
        settings, directory = self._settings, self._directory
        request = JobRequest(
            function,
            Raw(event),
            settings.redis_url,
            settings.is_redis_durable,
            settings.bucket_name,
            str(directory.objects_path),
        )
        process: Popen[bytes] | None = None
        try:
            process = self._process_group.start(
                [sys.executable, "-Pm", "rankboard_tools.server.job_process"],
                # Archives are spooled through temporary files, and /tmp may be in memory.
                env=os.environ | {"TMPDIR": str(directory.temporary_path), "PYTHONTZPATH": ""},
                stdin=PIPE,
                stdout=PIPE,
            )
            async with asyncio.timeout(JOB_TIMEOUT_SECONDS):
                output, _ = await asyncio.get_running_loop().run_in_executor(
                    self._executor, process.communicate, json.encode(request)
                )
            return json.decode(output, type=JobResult)
        except (OSError, DecodeError) as error:
            has_exited = process and process.returncode is not None
            cause = f"exit code {process.returncode}" if process and has_exited else repr(error)
            self._telemetry.logger.error("Job process failed", function=function, cause=cause)
            return JobResult.from_error("Runtime.ExitError", f"The job's process failed: {cause}")
        finally:
            if process:
                process.kill()


class UploadWatcher:
    """Imports each upload in the object store. An import deletes its upload when it ends."""

    def __init__(self, store: ObjectStore, runner: JobRunner, telemetry: ServerTelemetry) -> None:
        self._store, self._runner, self._telemetry = store, runner, telemetry
        self._scan_requested = asyncio.Event()
        self._has_scanned = asyncio.Event()
        self._active_until = 0.0
        self._tasks_by_key: dict[str, asyncio.Task[None]] = {}

    def request_scan(self) -> None:
        """Scan now, and frequently for a while, because an upload has arrived or is expected."""
        self._active_until = time.monotonic() + ACTIVE_SCAN_DURATION_SECONDS
        self._scan_requested.set()

    async def wait_for_resumed_imports(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(IMPORT_HEAD_START_SECONDS):
                await self._has_scanned.wait()
                if self._tasks_by_key:
                    await asyncio.wait(self._tasks_by_key.values())

    async def watch_uploads(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._scan_requested.clear()
                for key, _ in await self._list_uploads(UPLOADS_PREFIX) or ():
                    if key not in self._tasks_by_key:
                        self._tasks_by_key[key] = tasks.create_task(self._import_uploads(key))
                self._has_scanned.set()
                await asyncio.sleep(MIN_SCAN_INTERVAL_SECONDS)
                is_active = time.monotonic() < self._active_until
                interval = ACTIVE_SCAN_INTERVAL_SECONDS if is_active else IDLE_SCAN_INTERVAL_SECONDS
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._scan_requested.wait(), interval)

    async def _import_uploads(self, key: str) -> None:
        """Run until `key` has no version. Maintenance deletes one whose import keeps failing."""
        delay_seconds = 0.0
        while True:
            if (uploads := await self._list_uploads(key)) is not None:
                if not (versions := [version for listed, version in uploads if listed == key]):
                    del self._tasks_by_key[key]
                    return
                # The last is the oldest, and only the first upload of an import is used.
                event = {"detail": {"object": {"key": key, "version-id": versions[-1]}}}
                result = await self._runner.run_job(IMPORT_FUNCTION, json.encode(event))
                if not result.has_failed:
                    continue
            delay_seconds = min(2 * delay_seconds + 0.5, MAX_IMPORT_RETRY_DELAY_SECONDS)
            await asyncio.sleep(delay_seconds)

    async def _list_uploads(self, prefix: str) -> list[tuple[str, str]] | None:
        """Return None if the object store is unavailable."""
        try:
            versions = await asyncio.to_thread(list, self._store.list_versions(prefix))
        except UnavailableError as error:
            self._telemetry.logger.warning(str(error), cause=repr(error.__cause__))
            self._telemetry.emit_count(error.metric_name)
            return None
        return [(item.key, item.version) for item in versions]


async def run_maintenance_periodically(runner: JobRunner, watcher: UploadWatcher) -> None:
    """The first run is immediate, because the server may have been down for any length of time."""
    await watcher.wait_for_resumed_imports()
    while True:
        result = await runner.run_job(MAINTENANCE_FUNCTION, b"{}")
        due_at = get_next_maintenance_time(time.time())
        if result.has_failed:
            due_at = min(due_at, time.time() + MAINTENANCE_RETRY_SECONDS)
        # In steps, because the loop's clock stops while the machine is suspended.
        while 0 < (remaining_seconds := due_at - time.time()) <= MAINTENANCE_INTERVAL_SECONDS:
            await asyncio.sleep(min(remaining_seconds, 10))


def get_next_maintenance_time(now_seconds: float) -> float:
    elapsed_seconds = (now_seconds - MAINTENANCE_OFFSET_SECONDS) % MAINTENANCE_INTERVAL_SECONDS
    return now_seconds - elapsed_seconds + MAINTENANCE_INTERVAL_SECONDS
