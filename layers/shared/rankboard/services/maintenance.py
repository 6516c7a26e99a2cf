"""The scheduled run. Each step runs even if another fails, so that Redis can always free memory."""

from msgspec import Struct, field, structs, to_builtins

from rankboard.clock import to_datetime
from rankboard.domain.maintenance_report import MaintenanceReport
from rankboard.object_store import delivery_log
from rankboard.object_store.keys import CHECKPOINTS_PREFIX, WATERMARKS_PREFIX
from rankboard.services import (
    audit_events,
    erasure,
    event_recovery,
    import_runner,
    player_updates,
    template_updates,
)
from rankboard.services.board_maintenance import BoardMaintenance
from rankboard.services.board_scan import BoardScanResult
from rankboard.services.context import AppContext
from rankboard.services.health_overview import save_maintenance_report
from rankboard.services.independent_steps import IndependentSteps
from rankboard.services.restore import is_backup_restore_running

MAX_REPORTED_BOARDS = 20


class MaintenanceResult(Struct):
    board_count: int = field(name="boards")
    skipped_board_count: int = field(name="skipped")
    archived_period_count: int = field(name="archived")
    completed_erasure_count: int = field(name="erased")


def run_maintenance(context: AppContext, deadline: float) -> MaintenanceResult:
    """No work starts after `deadline`, a monotonic time. The next run continues it."""
    started_at = to_datetime(context.clock())
    if is_backup_restore_running(context):
        save_maintenance_report(context, MaintenanceReport(started_at, "skipped"))
        context.telemetry.logger.warning("Maintenance skipped: a restore has not finished")
        return MaintenanceResult(0, 0, 0, 0)
    steps, boards = IndependentSteps(), BoardMaintenance(context, deadline)
    erasures: erasure.PendingErasures = []
    scan, other_scans = BoardScanResult(), list[BoardScanResult]()
    erasure_count, logged_events = 0, None

    with steps.run():
        boards.restore_lost_data()
    with steps.run():
        # Now, so that this run's own events are left to the relay.
        logged_events = delivery_log.list_events(context.object_store)
    with steps.run():
        player_updates.resume_updates(context, deadline)
    with steps.run():
        erasures = erasure.resume_board_erasures(context, deadline)
    if erasures:
        with steps.run():
            boards.select_boards(is_urgent=True)
    earlier_error_count = len(steps.errors)
    with steps.run():
        scan = boards.maintain_boards()
    with steps.run():
        boards.release_new_boards()
    with steps.run():
        other_scans.append(boards.save_checkpoints(is_urgent=bool(erasures)))
    # Checkpoints first: a remaining watermark makes the next run look at a dropped board again.
    with steps.run():
        other_scans.append(boards.delete_superseded_objects(CHECKPOINTS_PREFIX))
        if other_scans[-1].is_complete:
            other_scans.append(boards.delete_superseded_objects(WATERMARKS_PREFIX))
    all_scans = [scan, *other_scans]
    # Otherwise a step has not said which boards it left unfinished.
    are_all_steps_run = len(steps.errors) == earlier_error_count and len(other_scans) == 3
    are_boards_finalized = not steps.errors and all(result.is_complete for result in all_scans)
    if are_all_steps_run:
        with steps.run():
            boards.save_schedule({ref for item in all_scans for ref in item.failed + item.skipped})
    with steps.run():
        import_runner.delete_unused_uploads(context)
    with steps.run():
        erasure_count = erasure.resume_archive_erasures(
            context, erasures, deadline, are_boards_finalized=are_boards_finalized
        )
    if logged_events is not None:
        with steps.run():
            event_recovery.reconcile_events(context, logged_events, deadline)
    with steps.run():
        template_updates.resume_changes(context, deadline)
    with steps.run():
        audit_events.delete_expired_events(context, deadline)

    failed_ids = sorted({ref.board_id for result in all_scans for ref in result.failed})
    result = MaintenanceResult(
        boards.idle_board_count + len(scan.succeeded),
        len(scan.skipped),
        len(boards.archived_periods),
        erasure_count,
    )
    report = MaintenanceReport(
        started_at,
        "failed" if steps.errors or failed_ids else "succeeded",
        failed_board_ids=failed_ids[:MAX_REPORTED_BOARDS],
        **structs.asdict(result),
    )
    save_maintenance_report(context, report, boards.list_visited_states())
    telemetry = context.telemetry
    telemetry.emit_count("PeriodsArchived", len(boards.archived_periods))
    telemetry.emit_count("IncompletePeriods", len(boards.incomplete_periods))
    telemetry.emit_count("BoardsFailed", len(failed_ids))
    telemetry.emit_count("PlayersErased", erasure_count)
    telemetry.logger.info("Maintenance finished", extra=to_builtins(result))
    try:
        steps.raise_errors("maintenance steps failed")
    finally:
        if failed_ids:
            reported_ids = ", ".join(failed_ids[:MAX_REPORTED_BOARDS])
            raise RuntimeError(f"{len(failed_ids)} boards failed: {reported_ids}")
    return result
