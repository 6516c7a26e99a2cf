"""Four writers, nightly-reset and an import run concurrently through a sequence of faults.

Each fault is injected at a new midnight, when the writers' skewed clocks are in different days.
"""

import re
import time
from collections import Counter
from itertools import cycle, islice

import pytest

from faults.fault_injectors import (
    PARTITION_COUNT,
    ClusterFaultInjector,
    PartitionFaultInjector,
    StandaloneFaultInjector,
)
from faults.invariants import (
    TEAM_BOARD,
    assert_announced_once,
    assert_no_leaks,
    assert_team_totals_match,
    read_all_entries,
    read_verified_archives,
    to_scores,
)
from faults.launcher import invoke_handler
from faults.marks import SOAK
from faults.writers import WriterPool
from rankboard.aws_lambda.maintenance import MaintenanceHandler
from rankboard.aws_lambda.uploads import UploadHandler
from support.servers import wait_until
from support.service import to_entries

IMPORTED_SCORES = Counter({f"p{index}": 1000 + index for index in range(300)})
IMPORT_CSV = "player,score,team\n" + "".join(
    f"{player},{score},t0\n" for player, score in IMPORTED_SCORES.items()
)
RETRYABLE_ERRORS = ("Unavailable", "StagedRowsLostError", "boards failed")
PARTITIONED_BOARD = TEAM_BOARD | {"groups": {"team": {}}, "partitions": PARTITION_COUNT}


@pytest.fixture(params=["standalone", "cluster", "partitioned cluster"])
def fault_injector(request, service, start_dedicated_redis, processes, certificates, exit_stack):
    if request.param == "partitioned cluster":
        return PartitionFaultInjector(service, processes, certificates, exit_stack)
    if request.param == "cluster":
        return ClusterFaultInjector(service, processes, certificates, exit_stack)
    return StandaloneFaultInjector(service, start_dedicated_redis)


def invoke_handler_as_deployed(service, pipe, settings, *invocation):
    """The cluster's failovers imitate MemoryDB, which `settings` declares."""
    service.context.settings = settings
    return invoke_handler(service, pipe, *invocation)


def retry_invocation(service, process, invocation):
    """Wait for `process`, and retry as Lambda would. Only Redis and S3 outages may fail it."""
    for _ in range(5):
        assert list(process) == []
        if not (error := process.exit_status.error):
            return
        assert any(cause in error for cause in RETRYABLE_ERRORS), error
        process = service.start_process(invoke_handler_as_deployed, service.settings, *invocation)
    process.wait_for_result()


def create_merge_import(board):
    # The first request after a fault may fail on a stale connection.
    wait_until(lambda: board.service.request("GET", f"/boards/{board.id}/top").status == 200)
    return board.create_import(mode="merge", period="all-time")


def get_applied_scores(status, fault_name):
    """Only a full Redis may fail an import. A merge applies the best scores first."""
    if status["state"] == "done":
        return IMPORTED_SCORES
    cause, *effects = [error["detail"] for error in status["errors"]]
    assert (fault_name, cause.partition(":")[0]) == ("fill_memory", "memory")
    if not effects:
        return {}
    unapplied_count = int(re.search(r"\d+", effects[0])[0])
    return dict(IMPORTED_SCORES.most_common(len(IMPORTED_SCORES) - unapplied_count))


@pytest.mark.parametrize(
    "length",
    [pytest.param("quick", marks=pytest.mark.timeout(300)), pytest.param("soak", marks=SOAK)],
)
def test_submit_applies_each_acknowledged_score_once(service, fault_injector, length):
    if length == "quick":
        fault_names, results_per_fault, interval_seconds = fault_injector.quick_faults, 10, 0.01
    else:
        fault_names = list(islice(cycle(fault_injector.soak_faults), 28))
        results_per_fault, interval_seconds = 1100, 0
    has_totals = not isinstance(fault_injector, PartitionFaultInjector)
    definition = TEAM_BOARD if has_totals else PARTITIONED_BOARD
    coins = service.create_board("coins", **definition, periods=["daily", "all-time"], keep=1000)
    gems = service.create_board("gems", **definition, keep=0)
    service.clock.set("2027-01-06T00:00:00Z")
    writers, start_seconds, import_jobs = (
        WriterPool(service, interval_seconds),
        time.monotonic(),
        [],
    )

    for fault_name in fault_names:
        writers.set_clocks(service.clock())
        writers.wait_for_results(results_per_fault)
        import_jobs.append(create_merge_import(coins))
        upload_event = import_jobs[-1].upload(IMPORT_CSV)
        invocations = [(UploadHandler, upload_event), (MaintenanceHandler, {})]
        # After the grace, so nightly-reset seals the day that two writers still submit to.
        service.clock.advance(minutes=6)
        processes = [
            service.start_process(invoke_handler_as_deployed, service.settings, *invocation)
            for invocation in invocations
        ]
        getattr(fault_injector, fault_name)(writers)
        writers.wait_for_results()
        for process, invocation in zip(processes, invocations, strict=True):
            retry_invocation(service, process, invocation)
        service.clock.advance(days=1, minutes=-6)
        print(f"{fault_name}: finished at {time.monotonic() - start_seconds:.1f} s")
    writers.stop()
    service.clock.advance(days=1)
    service.run_nightly_reset()

    expected_scores = writers.compute_expected_scores()
    expected_all_time = expected_scores.pop(("coins", "all-time"))
    for import_job, fault_name in zip(import_jobs, fault_names, strict=True):
        expected_all_time.update(get_applied_scores(import_job.get_status(), fault_name))
    assert to_scores(read_all_entries(coins, period="all-time")) == expected_all_time
    if has_totals:
        assert_team_totals_match(coins, "all-time")
    for board in (coins, gems):
        archives = read_verified_archives(board)
        expected = {
            period_id: scores
            for (board_id, period_id), scores in expected_scores.items()
            if board_id == board.id
        }
        assert {period_id: to_scores(rows) for period_id, rows in archives.items()} == expected
        assert_announced_once(board, expected)
    for period_id, rows in read_verified_archives(coins).items():
        # A run that finds Redis full frees the archived periods.
        is_freed = service.request("GET", "/boards/coins/top", period=period_id).status == 410
        if is_freed and "fill_memory" in fault_names:
            continue
        assert read_all_entries(coins, period=period_id) == to_entries(rows)
        if has_totals:
            assert_team_totals_match(coins, period_id)
    latencies_seconds = writers.unavailable_latencies_seconds
    assert latencies_seconds, "no fault caused a 503"
    assert_no_leaks(service)

    acknowledged_count = len(writers.list_acknowledged())
    assert length == "quick" or acknowledged_count >= 100_000
    print(
        f"{acknowledged_count} submissions acknowledged, {len(expected_scores)} archives,"
        f" {len(fault_names)} faults, {len(latencies_seconds)} 503s,"
        f" the slowest in {max(latencies_seconds):.2f} s"
    )
