"""A period's lifecycle in Redis: stored, sealed, registered as archived, freed."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from itertools import batched, compress
from typing import Any

from msgspec import json, msgpack

from rankboard.domain.archive import (
    ArchiveManifest,
    PendingCorrection,
    ResetResult,
    build_catalog_sort_key,
)
from rankboard.domain.board_state import BoardState
from rankboard.domain.errors import (
    ConflictError,
    DataLossError,
    PeriodClosedError,
    PeriodSealedError,
)
from rankboard.domain.events import PreparedEvent
from rankboard.domain.import_job import ImportJob
from rankboard.domain.partition_merge import merge_states
from rankboard.domain.period import Period
from rankboard.domain.submission import WriteContext
from rankboard.redis_store.correction_repository import read_sealed_parts
from rankboard.redis_store.idempotency import build_idempotency_arguments
from rankboard.redis_store.import_repository import find_import
from rankboard.redis_store.keys import build_state_key
from rankboard.redis_store.partition_scripts import read_partitions, write_partitions
from rankboard.redis_store.partitions import create_partitions_task
from rankboard.redis_store.pipeline import Command, Task
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.redis_store.transitions import Action, Decision, run_transition

_CATALOG_PAGE_SIZE = 1000


class SealOutcome(Enum):
    # The period is sealed. A backfill, and a period that was ended early, are not announced.
    ANNOUNCE = b"ANNOUNCE"
    SILENT = b"SILENT"
    # The period had no ranked entry, and was freed instead.
    EMPTY = b"EMPTY"
    # The period is unchanged.
    IMPORTING = b"IMPORTING"
    INCOMPLETE = b"INCOMPLETE"
    WAITING = b"WAITING"


def get_board_state(runner: ScriptRunner) -> BoardState:
    """Return the state of all partitions together. Each one's part is a snapshot."""
    if not runner.board.is_partitioned:
        return get_partition_state(runner)
    replies = read_partitions(runner, lambda other: other.build_command("get_board_state", {}))
    states = [_parse_state(runner, reply) for reply in replies]
    import_ids = dict.fromkeys(job.id for state in states for job in state.import_jobs)
    jobs = [find_import(runner, import_id) for import_id in import_ids]
    return merge_states(states, list(filter(None, jobs)))


def get_partition_state(runner: ScriptRunner) -> BoardState:
    return _parse_state(runner, runner.run("get_board_state", {}))


def _parse_state(runner: ScriptRunner, reply: list[Any]) -> BoardState:
    fingerprint, fields, encoded_ids, archived, jobs, flags = reply
    state = dict(batched(map(bytes.decode, fields), 2, strict=True))
    period_ids = list(map(bytes.decode, encoded_ids))
    periods = map(runner.board.get_stored_period, period_ids)
    archived_ids = set(compress(period_ids, archived))
    flagged_ids = defaultdict(set)
    for flag, _, period_id in (member.decode().partition(":") for member in flags):
        flagged_ids[flag].add(period_id)
    return BoardState(
        board=runner.board,
        usage_fingerprint=fingerprint.decode(),
        saved_revision=state.get("saved"),
        watermark=int(state.get("watermark", 0)),
        is_dirty="dirty" in state,
        stored_periods=sorted(periods, key=lambda period: period.end_micros),
        archived_period_ids=archived_ids,
        sealed_period_ids=archived_ids | flagged_ids["sealed"],
        incomplete_period_ids=flagged_ids["incomplete"],
        backfill_period_ids=flagged_ids["backfill"],
        pending_corrections=list(map(PendingCorrection.parse, flagged_ids["correcting"])),
        import_jobs=[msgpack.decode(job, type=ImportJob) for job in jobs],
    )


def count_entries(runner: ScriptRunner, periods: list[Period]) -> list[int]:
    def build_command(other: ScriptRunner) -> Command:
        keys, packed_periods = other.keys.build_period_arguments(periods)
        return other.build_command("count_entries", {"periods": packed_periods}, keys)

    return list(map(sum, zip(*read_partitions(runner, build_command), strict=True)))


def filter_sealed(
    runner: ScriptRunner, periods: list[Period], combine: Callable[[Iterable[int]], bool] = any
) -> list[Period]:
    """Return the `periods` that are sealed in any, or all, partitions, even if not stored."""
    request = {"periods": runner.keys.build_period_arguments(periods)[1]}
    replies = read_partitions(runner, lambda other: other.build_command("check_sealed", request))
    sealed_flags = map(combine, zip(*replies, strict=True))
    return list(compress(periods, sealed_flags))


def mark_incomplete(
    runner: ScriptRunner,
    periods: list[Period],
    *,
    had_scores: bool,
    backfill_ids: Iterable[str] = (),
) -> None:
    _, packed_periods = runner.keys.build_period_arguments(periods)
    request = {
        "periods": packed_periods,
        "had_scores": had_scores,
        "backfill_ids": dict.fromkeys(backfill_ids, True),
    }
    write_partitions(runner.list_partition_runners(), "mark_incomplete", request)


def seal_period(
    runner: ScriptRunner, period: Period, min_watermark: int, *, is_manual: bool = False
) -> SealOutcome:
    """Only a manual seal applies to an incomplete period. Partition 0 decides for the others."""
    request = _build_seal_request(runner, period, min_watermark, is_manual=is_manual)
    first, *others = runner.list_partition_runners()
    is_used = bool(others) and _has_rows(runner, period)
    while True:
        outcomes = set[SealOutcome]()
        for runners in ([first], others):
            replies = write_partitions(
                runners, "seal_period", request | {"is_used": is_used}, period
            )
            if b"ROLLED_BACK" in replies:
                raise DataLossError
            outcomes.update(map(SealOutcome, replies))
            if unchanged := outcomes - {
                SealOutcome.ANNOUNCE,
                SealOutcome.SILENT,
                SealOutcome.EMPTY,
            }:
                return unchanged.pop()
        if not others or outcomes == {SealOutcome.EMPTY}:
            return outcomes.pop()
        # The period may have gained its first row, or lost its last one, since `is_used` was read.
        is_used = _has_rows(runner, period)
        if is_used and SealOutcome.EMPTY not in outcomes:
            return SealOutcome.SILENT if SealOutcome.SILENT in outcomes else SealOutcome.ANNOUNCE


def create_seal_completion_task(runner: ScriptRunner, period: Period) -> Task[list[bool]]:
    """If partition 0 has sealed `period`, seal the others. Return whether each one is sealed."""
    runners = runner.list_partition_runners()
    query = {"periods": [runner.keys.get_period_keys(period).packed_period]}

    def list_queries(other: ScriptRunner) -> list[Command]:
        state_key = build_state_key(other.keys.partition_ref)
        return [other.build_command("check_sealed", query), (b"HGET", state_key, "watermark")]

    replies = yield from create_partitions_task([(other, list_queries(other)) for other in runners])
    sealed_flags = [bool(is_sealed) for [is_sealed], _ in replies]
    if all(sealed_flags) or not sealed_flags[0]:
        return sealed_flags
    # A partition with a lower watermark may have lost rows.
    request = _build_seal_request(runner, period, int(replies[0][1] or 0)) | {"is_used": True}

    def build_seal_command(other: ScriptRunner) -> Command:
        return other.build_command("seal_period", request, other.keys.get_period_keys(period).keys)

    requests = [(other, [build_seal_command(other)]) for other in runners[1:]]
    outcomes = yield from create_partitions_task(requests)
    return [True, *(outcome in (b"ANNOUNCE", b"SILENT") for [outcome] in outcomes)]


def _build_seal_request(
    runner: ScriptRunner, period: Period, min_watermark: int, *, is_manual: bool = False
) -> dict[str, Any]:
    return {
        "period": runner.keys.get_period_keys(period).packed_period,
        # An operator who finalizes a period must not fail any import that is running.
        "seal_time_micros": math.inf if is_manual else runner.board.get_seal_time_micros(period),
        "min_watermark": min_watermark,
        "is_manual": is_manual,
    }


def _has_rows(runner: ScriptRunner, period: Period) -> bool:
    return any(part.total or part.manifest for part in read_sealed_parts(runner, period))


def register_archive(
    runner: ScriptRunner,
    manifest: ArchiveManifest,
    *,
    should_free: bool = False,
    event: PreparedEvent | None = None,
) -> None:
    """Add an archive to the catalog. `should_free` deletes its period's keys in the same step."""
    request = {
        "period": runner.keys.get_period_keys(manifest.period).packed_period,
        "manifest": json.encode(manifest).decode(),
        "rewrite_count": manifest.rewrite_count,
        "correction_count": manifest.correction_count,
        "sort_key": build_catalog_sort_key(manifest.period),
        "should_free": should_free,
    }
    first, *others = runner.list_partition_runners()
    # Partition 0 last, so that every partition has what its catalog lists.
    write_partitions(others, "register_archive", request, manifest.period)
    write_partitions([first], "register_archive", request | {"event": event}, manifest.period)


def free_period(runner: ScriptRunner, period: Period) -> None:
    request = {"period_id": period.id}
    write_partitions(runner.list_partition_runners(), "free_period", request, period)


def list_archives(runner: ScriptRunner, before: str | None, limit: int) -> list[ArchiveManifest]:
    """Return the archives whose catalog sort key is less than `before`, newest first."""
    manifests = runner.run("list_archives", {"before": before, "limit": limit})
    return [json.decode(manifest, type=ArchiveManifest) for manifest in manifests]


def iter_archives(runner: ScriptRunner) -> Iterator[ArchiveManifest]:
    before = None
    while manifests := list_archives(runner, before, _CATALOG_PAGE_SIZE):
        yield from manifests
        before = build_catalog_sort_key(manifests[-1].period)


def reset_period(
    runner: ScriptRunner,
    kind_or_id: str | None,
    request_id: bytes | None,
    write: WriteContext,
    period: Period | None = None,
    *,
    is_single_partition: bool = False,
) -> ResetResult:
    """`period` can be one that `kind_or_id` does not resolve to, because its kind was dropped.

    Unless it resets only the partition of `runner`, this changes a partitioned board's revision.
    """
    board = runner.board
    period = period or board.resolve_period(kind_or_id, write.now_micros)
    detached_period = period.build_reset_period(write.now_micros)
    keys, (packed_period, _) = runner.keys.build_period_arguments([period, detached_period])
    idempotency_key, idempotency = build_idempotency_arguments(
        runner.keys, b"", request_id, kind_or_id or "", write.request_token
    )
    request = {
        "period": packed_period,
        "detached_id": detached_period.id,
        "is_running": period.contains(write.now_micros),
        "idempotency": idempotency,
    }
    keys.append(idempotency_key)
    if board.is_partitioned and not is_single_partition:
        reply = _reset_partitions(runner, Action.create(runner, "reset_period", request, keys))
    else:
        reply = runner.run("reset_period", request, keys)
    match reply:
        case [b"mismatch"]:
            raise ConflictError("Idempotency-Key: was already used to reset another period")
        case [b"sealed"]:
            raise PeriodSealedError(period.id)
        case [outcome, period_id, detached_id, total]:
            original_period = board.get_stored_period(period_id.decode())
            archive_id = detached_id and detached_id.decode()
            is_duplicate = outcome == b"duplicate"
            return ResetResult(board.id, original_period, total, archive_id, is_duplicate)
    raise PeriodClosedError(f"period: {period.id} is not running, so it cannot be reset")


def _reset_partitions(runner: ScriptRunner, action: Action) -> list[Any]:
    """Return the reply that reset_period.lua would give for the whole board."""

    def check_reset(current_runner: ScriptRunner) -> list[Any]:
        replies = read_partitions(current_runner, action.extend(is_dry_run=True).build_command)
        other_replies = (reply for reply in replies if reply[0] != b"ready")
        return next(other_replies, None) or [b"ready", sum(reply[1] for reply in replies)]

    def prepare_reset(locked_runner: ScriptRunner) -> Decision:
        match check_reset(locked_runner):
            case [b"ready", total]:
                return Decision(action=action.extend(total=total))
        return Decision()

    if (reply := check_reset(runner))[0] != b"ready":
        return reply
    # Now the idempotency record has the result.
    if (reply := check_reset(run_transition(runner, prepare_reset)))[0] == b"ready":
        raise DataLossError
    return reply
