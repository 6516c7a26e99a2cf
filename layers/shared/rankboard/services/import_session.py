"""One process's work on the imports of a board, across updates of the board's definition."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Concatenate

from rankboard.domain.board import Board
from rankboard.domain.errors import RedisOutOfMemoryError
from rankboard.domain.import_file import LineError
from rankboard.domain.import_job import ImportJob
from rankboard.redis_store import (
    board_memory,
    board_repository,
    import_repository,
    memory,
    memory_reservations,
)
from rankboard.redis_store.memory import MemoryUsage
from rankboard.redis_store.memory_reservations import Reservation
from rankboard.redis_store.script_runner import ScriptRunner, StaleBoardError
from rankboard.services.context import AppContext
from rankboard.services.events import finish_event, prepare_event


class MemoryLimitError(Exception):
    """Continuing the import would use the memory that is reserved for submissions."""

    def __init__(self, job: ImportJob, message: str) -> None:
        super().__init__(message)
        self.job = job


class ImportSession:
    def __init__(self, context: AppContext, board: Board) -> None:
        self.context = context
        self._runner = context.get_first_runner(board)

    @property
    def board(self) -> Board:
        return self._runner.board

    def run[**P, T](
        self, step: Callable[Concatenate[ScriptRunner, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call the idempotent `step`, and repeat only that step if the definition has changed."""
        while True:
            try:
                return step(self._runner, *args, **kwargs)
            except StaleBoardError:
                board = board_repository.find_board(self.context.redis, *self.board.ref)
                if not board or board.is_deleted or board.revision == self.board.revision:
                    raise
                self._runner = self.context.get_first_runner(board)

    def read_memory_usage(self) -> MemoryUsage:
        return board_memory.get_memory_usage(self._runner)

    def read_projected_usage(self, job: ImportJob) -> MemoryUsage:
        """Include the memory that the other imports have reserved."""
        count_reserved_bytes = partial(
            memory_reservations.count_reserved_bytes,
            self.context.redis,
            self.context.clock(),
            job.id,
        )
        return board_memory.get_memory_usage(self._runner, count_reserved_bytes)

    def reserve_memory(self, job: ImportJob, byte_count: int) -> None:
        """Call this before check_memory, so that of two imports at least one sees the other."""
        expires_at_micros = self.context.clock() + import_repository.LEASE_MICROS
        bytes_by_node = {
            usage.node_id: int(byte_count * share)
            for usage, share in board_memory.list_node_usages(self._runner)
        }
        reservation = Reservation(bytes_by_node, expires_at_micros)
        memory_reservations.save_reservation(self.context.redis, job.id, reservation)

    def check_memory(self, job: ImportJob, additional_bytes: int = 0) -> MemoryUsage:
        if job.has_modified_board:
            usage = self.read_memory_usage()
            if not usage.has_completion_capacity():
                require_capacity(job, usage)
            return usage
        usage = self.read_projected_usage(job)
        require_capacity(job, usage, additional_bytes)
        return usage

    @contextmanager
    def fail_on_memory_limit(self, import_id: str) -> Iterator[None]:
        """Fail the import and free its rows, if the block runs out of Redis memory."""
        try:
            yield
        except MemoryLimitError as error:
            # This closes nothing if a concurrent run has started to publish since the check.
            self.close_import(error.job, _build_memory_errors(str(error)))
        except RedisOutOfMemoryError:
            if job := self.run(import_repository.find_import, import_id):
                self.close_import(job, _build_memory_errors("Redis has reached maxmemory"))

    def close_import(self, job: ImportJob, errors: list[LineError] | None = None) -> bool:
        """Return whether this call closed the import."""
        closed_job = self.run(partial(close_import, self.context), job, errors)
        if closed_job:
            telemetry, has_failed = self.context.telemetry, closed_job.errors_json is not None
            telemetry.emit_count("ImportsFailed" if has_failed else "ImportsDone")
            telemetry.logger.info(
                "Import closed",
                board=self.board.id,
                id=job.id,
                rows=closed_job.row_count,
                failed=has_failed,
            )
        return closed_job is not None


def close_import(
    context: AppContext, runner: ScriptRunner, job: ImportJob, errors: list[LineError] | None
) -> ImportJob | None:
    """Return the job if this call closed it, which records its import.finished event."""
    event = prepare_event(context, runner.board, "import.finished", f"{job.id} {job.as_of_micros}")
    closed_job = import_repository.close_import(runner, job, errors, event)
    if event and closed_job:
        # As in commands/close_import.lua.
        data = {
            "id": job.id,
            "period": job.period.id,
            "mode": job.mode,
            "state": "done" if closed_job.errors_json is None else "failed",
            "rows": closed_job.row_count,
            "skipped": closed_job.skipped_count,
        }
        finish_event(context, runner.board, event, data)
    elif event:
        # A resent script finds the import closed.
        context.on_event_recorded(runner.board.ref)
    return closed_job


def require_capacity(job: ImportJob, usage: MemoryUsage, additional_bytes: int = 0) -> None:
    if not usage.has_background_capacity(additional_bytes):
        required_mebibytes = (usage.used_bytes + additional_bytes) / 1024**2
        raise MemoryLimitError(
            job,
            f"the import needs Redis to use about {required_mebibytes:,.1f} of its"
            f" {usage.max_bytes / 1024**2:,.1f} MiB, but the last"
            f" {1 - memory.BACKGROUND_LIMIT_FRACTION:.0%} is reserved for submissions",
        )


def _build_memory_errors(cause: str) -> list[LineError]:
    return [LineError(None, f"memory: {cause}; add or free Redis memory, or import fewer rows")]
