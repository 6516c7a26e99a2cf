"""The steps of an import. Each is one idempotent script per partition, on its own rows."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import json, msgpack, structs

from rankboard.clock import HOUR_MICROS, MINUTE_MICROS
from rankboard.domain.board import Board
from rankboard.domain.errors import ConflictError, PeriodSealedError, StagedRowsLostError
from rankboard.domain.events import PreparedEvent
from rankboard.domain.import_file import ImportOptions, LineError, RowChunk
from rankboard.domain.import_job import ImportJob
from rankboard.domain.import_parsing import ImportParsing
from rankboard.domain.partition_merge import list_parts, merge_jobs
from rankboard.domain.period import Period
from rankboard.redis_store import import_publisher
from rankboard.redis_store.division_repository import add_division_arguments
from rankboard.redis_store.memory import HASH_FIELD_BYTES, MEMBER_BYTES, MemoryUsage
from rankboard.redis_store.partition_scripts import read_partitions, run_writes, write_partitions
from rankboard.redis_store.pipeline import Command, Pipeline
from rankboard.redis_store.script_runner import (
    STALE_REPLY,
    ScriptRunner,
    StaleBoardAfterWriteError,
    StaleBoardError,
)
from rankboard.redis_store.transitions import Action, Decision, run_transition

MAX_UNFINISHED_IMPORTS = 100
UPLOAD_TIMEOUT_MICROS = HOUR_MICROS
# Lambda retries after one minute and after two more, and each retry renews the lease.
LEASE_MICROS = 5 * MINUTE_MICROS
REPORT_TTL_SECONDS = 7 * 24 * 3600
ESTIMATE_SAMPLE_ROWS = 2000
JOURNAL_BUDGET_FRACTION = 0.05
MIN_JOURNAL_BUDGET_BYTES = 256 * 1024
UNLIMITED_SERVER_JOURNAL_BYTES = 256 * 1024**2
LOST_ERRORS = [LineError(None, "Redis lost data while this import was unfinished")]


class FilteredChunk(NamedTuple):
    chunk_index: int
    rows: RowChunk
    # The erased players whose rows count only if they have submitted again.
    possibly_erased_players: Sequence[bytes] = ()
    partition: int = 0


class Lease(NamedTuple):
    """How long an import may go without another step, and how far its journal may grow by then."""

    now_micros: int
    memory_usage: MemoryUsage

    def build_request(self, board: Board) -> dict[str, object]:
        usage, budget_bytes = self.memory_usage, UNLIMITED_SERVER_JOURNAL_BYTES
        if usage.max_bytes:
            # Other boards may have journals too.
            share_bytes = (usage.background_limit_bytes - usage.used_bytes) // 4
            budget_bytes = min(int(JOURNAL_BUDGET_FRACTION * usage.max_bytes), share_bytes)
        budget_bytes //= board.definition.partitions
        return {
            "now_micros": self.now_micros,
            "lease_micros": LEASE_MICROS,
            "journal_budget_bytes": str(max(budget_bytes, MIN_JOURNAL_BUDGET_BYTES)),
        }


def get_batch_size(board: Board, period_count: int = 1) -> int:
    """Return the number of rows that one script can process in a few milliseconds."""
    return max(600 // max(_get_row_cost(board) * period_count, 1), 5)


def create_import(
    runner: ScriptRunner, import_id: str, period: Period, options: ImportOptions, lease: Lease
) -> ImportJob:
    job = {
        "id": import_id,
        "period": runner.keys.get_period_keys(period).packed_period,
        "mode": options.mode or "merge",
        "live_scores": options.live_scores,
        "phase": "waiting",
        "expires": lease.now_micros + UPLOAD_TIMEOUT_MICROS,
        "chunks": 0,
        "rows": 0,
        "skipped": 0,
        "options": json.encode(options).decode(),
        "parsing": json.encode(
            ImportParsing.create(runner.board, get_batch_size(runner.board))
        ).decode(),
    }
    request = lease.build_request(runner.board) | {"max_unfinished": MAX_UNFINISHED_IMPORTS}
    action = Action.create(runner, "create_import", request, (), (msgpack.encode(job),))
    if runner.board.is_partitioned:
        reply = _create_partition_imports(runner, action)
    else:
        [reply] = runner.run_pipeline([action.build_command(runner)])
    if reply == b"SEALED":
        raise PeriodSealedError(period.id)
    if reply == b"LIMIT_REACHED":
        raise ConflictError(
            f"board: has {MAX_UNFINISHED_IMPORTS} unfinished imports, which is the limit"
        )
    return msgpack.decode(reply, type=ImportJob)


def find_import(runner: ScriptRunner, import_id: str) -> ImportJob | None:
    def build_command(other: ScriptRunner) -> Command:
        report_key = other.keys.build_import_report_key(import_id)
        return other.build_command("find_import", {"import_id": import_id}, [report_key])

    parts = list(map(_parse_job, read_partitions(runner, build_command)))
    if not (known_part := next(filter(None, parts), None)):
        return None
    # The report of a partition can expire first, and a restore closes only a lost one's part.
    missing_part = structs.replace(
        known_part,
        chunk_count=0,
        row_count=0,
        skipped_count=0,
        merged_count=0,
        rounded_count=0,
        counts_by_reason={},
        unapplied_count=None,
        errors_json=known_part.errors_json
        if known_part.is_finished
        else json.encode(LOST_ERRORS).decode(),
    )
    return merge_jobs([part or missing_part for part in parts])


def claim_import(
    runner: ScriptRunner, import_id: str, upload_version: str, now_micros: int
) -> ImportJob | None:
    """Partition 0 decides which upload is used."""
    request = {
        "import_id": import_id,
        "upload_version": upload_version,
        "now_micros": now_micros,
        "lease_micros": LEASE_MICROS,
    }
    first, *others = runner.list_partition_runners()
    job = _parse_job(first.run("claim_import", request))
    if job and job.upload_version == upload_version:
        write_partitions(others, "claim_import", request)
    return find_import(runner, import_id) if others else job


def estimate_chunk_bytes(board: Board, chunk: RowChunk) -> int:
    """Return an upper estimate of the memory that staging `chunk` uses."""
    member_bytes = MEMBER_BYTES + board.codec.sort_key_size
    row_cost = _get_row_cost(board)
    overhead_bytes = len(chunk.players) * (HASH_FIELD_BYTES + row_cost * member_bytes)
    player_bytes, record_bytes = sum(map(len, chunk.players)), sum(map(len, chunk.records))
    return overhead_bytes + (row_cost + 1) * player_bytes + record_bytes


def stage_chunks(
    runner: ScriptRunner,
    job: ImportJob,
    chunks: list[FilteredChunk],
    lease: Lease,
    on_sent: Callable[[], None],
) -> ImportJob | None:
    """Stage `chunks` in one round trip. Those that are already staged are ignored."""
    runners, parts = runner.list_partition_runners(), list(list_parts(job))
    commands = defaultdict[int, list[Command]](list)
    for chunk in chunks:
        other = runners[chunk.partition]
        commands[chunk.partition].append(_build_stage_command(other, job, chunk, lease))
    pipelines = {index: Pipeline(runners[index].keys.slot, commands[index]) for index in commands}
    runner.client.execute_pipelines(list(pipelines.values()), on_sent)
    if any(STALE_REPLY in pipeline.get_replies() for pipeline in pipelines.values()):
        raise StaleBoardAfterWriteError(runner.board.id)
    for index, pipeline in pipelines.items():
        if not (part := _parse_job(pipeline.replies[-1])):
            return None
        parts[index] = part
    latest = merge_jobs(parts)
    is_lost = any(
        parts[chunk.partition].chunk_count <= chunk.chunk_index
        and not parts[chunk.partition].is_finished
        for chunk in chunks
    )
    if is_lost:
        raise StagedRowsLostError
    return latest


def estimate_publish_bytes(runner: ScriptRunner, job: ImportJob, now_micros: int) -> int:
    """Return the memory that publishing will use, beyond that of the staged rows.

    The rows of a sample share fewer groups and scores than all rows do, so this errs high.
    """
    if job.mode == "replace" and not runner.board.definition.groups:
        return 0
    runners = runner.list_partition_runners()
    return sum(
        _estimate_partition_bytes(other, job, now_micros, ESTIMATE_SAMPLE_ROWS // len(runners))
        for other in runners
    )


def _estimate_partition_bytes(
    runner: ScriptRunner, job: ImportJob, now_micros: int, sample_row_count: int
) -> int:
    request, keys = _build_publish_arguments(runner, job, now_micros)
    request |= {
        "mode": job.mode,
        "hash_field_bytes": HASH_FIELD_BYTES,
        "member_bytes": MEMBER_BYTES,
    }
    cursor, sample_count, sample_bytes, shared_bytes = b"0", 0, 0, dict[bytes, int]()
    while True:
        batch_request = request | {"cursor": cursor.decode(), "row_offset": sample_count}
        reply = runner.run("estimate_import", batch_request, keys)
        cursor, staged_count, batch_count, batch_bytes, shared_items = reply
        sample_count, sample_bytes = sample_count + batch_count, sample_bytes + batch_bytes
        shared_bytes.update(shared_items)
        if cursor == b"0" or sample_count >= sample_row_count:
            sample_bytes += sum(shared_bytes.values())
            return int(sample_bytes * staged_count / max(sample_count, 1))


def publish_batch(
    runner: ScriptRunner, job: ImportJob, lease: Lease, step_count: int = 1
) -> ImportJob | None:
    """Run `step_count` publish steps in one round trip."""
    board, options = runner.board, job.decode_options()
    period = board.get_stored_period(job.period.id)
    is_backfill = job.as_of_micros >= board.get_close_time_micros(period)
    if is_backfill and board.is_partitioned:
        is_backfill = not import_publisher.has_announced_scores(runner, period)
    fields = lease.build_request(board) | {
        # A replayed change is applied to the staged period only.
        "replay_batch_size": get_batch_size(board, 2),
        "allow_shrink": options.allow_shrink,
        "announce": options.announce,
        "is_backfill": is_backfill,
    }

    def build_arguments(other: ScriptRunner) -> tuple[dict[str, object], list[str]]:
        request, keys = _build_publish_arguments(other, job, lease.now_micros)
        return request | fields, keys

    return import_publisher.run_publish_steps(runner, job, build_arguments, step_count)


def close_import(
    runner: ScriptRunner,
    job: ImportJob,
    errors: list[LineError] | None = None,
    event: PreparedEvent | None = None,
) -> ImportJob | None:
    """Close a finished import. With `errors`, fail it first, unless its phase has changed."""
    errors_json = json.encode(errors).decode() if errors else None
    first, *others = runner.list_partition_runners()
    if not others:
        [closed] = _close_parts([first], job.id, errors_json, expected_phase=job.phase, event=event)
        return closed
    latest = find_import(runner, job.id)
    if not latest or not (latest.is_finished or (errors and latest.phase == job.phase)):
        return None
    if latest.is_finished:
        errors_json = latest.errors_json
    if latest.has_modified_board:
        # Partition 0 last, because its event has the result, and its job delays the period's seal.
        _close_parts(others, job.id, errors_json)
        latest = find_import(runner, job.id) or latest
    totals = {
        "rows": latest.row_count,
        "skipped": latest.skipped_count,
        "has_failed": bool(errors_json),
    }
    expected_phase = list_parts(latest)[0].phase
    [closed] = _close_parts(
        [first], job.id, errors_json, expected_phase=expected_phase, event=event, totals=totals
    )
    # Otherwise partition 0 has just started to publish.
    if (latest := find_import(runner, job.id)) and latest.is_finished:
        _close_parts(others, job.id, errors_json)
    return closed and latest


def close_lost_part(runner: ScriptRunner, job: ImportJob) -> None:
    """Close the import only in the partition of `runner`, which fails it in the others."""
    _close_parts([runner], job.id, json.encode(LOST_ERRORS).decode())


def _close_parts(
    runners: list[ScriptRunner], import_id: str, errors_json: str | None, **fields: object
) -> list[ImportJob | None]:
    request = {
        "import_id": import_id,
        "report_ttl_seconds": REPORT_TTL_SECONDS,
        "errors": errors_json,
    }

    def build_command(runner: ScriptRunner) -> Command:
        keys = runner.keys.build_staging_keys(import_id)
        keys.append(runner.keys.build_import_report_key(import_id))
        return runner.build_command("close_import", request | fields, keys)

    return list(map(_parse_job, run_writes(runners, build_command)))


def _create_partition_imports(runner: ScriptRunner, action: Action) -> bytes:
    """Create the jobs in one transition, so that their journals start at the same `as_of`."""
    dry_run = action.extend(is_dry_run=True)

    def check_creation(current_runner: ScriptRunner) -> bytes | int:
        """Return the existing job, a rejection, or else the time."""
        replies = read_partitions(current_runner, dry_run.build_command)
        return next((reply for reply in replies if isinstance(reply, bytes)), None) or max(replies)

    def prepare_creation(locked_runner: ScriptRunner) -> Decision:
        if isinstance(as_of_micros := check_creation(locked_runner), bytes):
            return Decision()
        creation = structs.replace(action, script_name="create_partition_import")
        return Decision(action=creation.extend(now_micros=as_of_micros))

    reply = check_creation(runner)
    if isinstance(reply, int):
        reply = check_creation(run_transition(runner, prepare_creation))
    if isinstance(reply, int):
        raise StaleBoardError(runner.board.id)
    return reply


def _get_row_cost(board: Board) -> int:
    """Return the number of sorted-set members that one entry can have or update."""
    return sum(
        (1 + 2 * len(content.groupings)) * (2 if content.ties == "dense" else 1)
        + 2 * content.has_names
        for content in map(
            board.get_content, filter(None, (board.layout.live, board.layout.building))
        )
    )


def _build_stage_command(
    runner: ScriptRunner, job: ImportJob, chunk: FilteredChunk, lease: Lease
) -> Command:
    request, keys = _build_step_arguments(runner, job, lease.now_micros)
    rows = chunk.rows
    request |= lease.build_request(runner.board) | {
        "chunk_index": chunk.chunk_index,
        "record_sizes": list(map(len, rows.records)),
        "skipped_by_reason": rows.skipped_by_reason,
        "rounded_count": rows.rounded_count,
        "possibly_erased": {player.decode(): True for player in chunk.possibly_erased_players},
    }
    # Joined, because one argument per row would cost both sides more than splitting does.
    arguments = (
        msgpack.encode(rows.line_numbers),
        b"\0".join(rows.players),
        b"".join(rows.records),
    )
    return runner.build_command("stage_import", request, keys, arguments)


def _build_publish_arguments(
    runner: ScriptRunner, job: ImportJob, now_micros: int
) -> tuple[dict[str, object], list[str]]:
    board = runner.board
    running_periods = board.get_running_periods(now_micros) if board.definition.groups else []
    other_periods = [period for period in running_periods if period.id != job.period.id]
    other_keys, packed_periods = runner.keys.build_period_arguments(other_periods)
    request, keys = _build_step_arguments(runner, job, now_micros)
    request |= {
        "running_periods": packed_periods,
        # Publishing reads and rewrites entries, which is about twice the work of staging them.
        "batch_size": get_batch_size(board, len(other_periods) + 2 + board.definition.history // 5),
        # After a swap, only the entries in the other periods are rewritten.
        "regroup_batch_size": get_batch_size(board, 2 * len(other_periods)),
    }
    keys += other_keys
    add_division_arguments(runner, board.get_stored_period(job.period.id), request, keys)
    return request, keys


def _build_step_arguments(
    runner: ScriptRunner, job: ImportJob, now_micros: int
) -> tuple[dict[str, object], list[str]]:
    """Resolve the period at each step: a season's end can change, and a period can end."""
    period = runner.board.get_stored_period(job.period.id)
    period_keys = runner.keys.get_period_keys(period)
    request = {
        "import_id": job.id,
        "period": period_keys.packed_period,
        "is_running": period.contains(now_micros),
    }
    return request, [*period_keys.keys, *runner.keys.build_staging_keys(job.id)]


def _parse_job(reply: bytes | None) -> ImportJob | None:
    return msgpack.decode(reply, type=ImportJob) if reply else None
