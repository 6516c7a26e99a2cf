"""Runs the benchmarks, and prints Markdown tables."""

import argparse
import sys
import time
from pathlib import Path

from benchmarks import (
    across_boards,
    audit,
    backups,
    clients,
    cold_start,
    console,
    console_support,
    corrections,
    fan_out,
    features,
    history,
    leagues,
    memory,
    names,
    partitions,
    partitions_scale,
    peer,
    peer_baseline,
    report,
    scaling,
    scripts,
    server,
    webhooks,
)
from benchmarks.environment import Options, start_environment

BENCHMARKS = {
    "peer-requests": peer.compare_requests,
    "peer-baseline": peer_baseline.compare_with_baseline,
    "peer-import": peer.compare_imports,
    "peer-start-up": cold_start.compare_cold_starts,
    "wide-sizes": scaling.measure_board_sizes,
    "wide-shapes": scaling.measure_board_configurations,
    "wide-boards": scaling.measure_board_counts,
    "wide-across": across_boards.compare_with_separate_requests,
    "wide-audit": audit.measure_audit_log,
    "wide-fan-out": fan_out.measure_fan_outs,
    "scripts-time": scripts.measure_redis_time,
    "scripts-spread": scripts.measure_cluster_distribution,
    "partitions-requests": partitions.measure_partitioned_requests,
    "partitions-scale": partitions_scale.measure_large_board,
    "memory-entries": memory.measure_redis_memory,
    "memory-history": history.measure_history_cost,
    "memory-functions": memory.measure_function_memory,
    "memory-pauses": memory.measure_longest_calls,
    "memory-corrections": corrections.measure_corrections,
    "backup-checkpoint": backups.measure_checkpoints,
    "backup-file": backups.measure_backups,
    "leagues-rollover": leagues.measure_leagues,
    "names-cost": names.measure_names,
    "server-requests": server.compare_with_sandbox,
    "webhooks-submit": webhooks.measure_submission_cost,
    "webhooks-latency": webhooks.measure_delivery_latency,
    "clients-calls": clients.compare_with_bare_requests,
    "clients-features": features.measure_features,
    "console-pages": console.measure_console_pages,
    "console-support": console_support.measure_support_pages,
}
SUITES = list(dict.fromkeys(name.partition("-")[0] for name in BENCHMARKS))


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        choices=[*SUITES, *BENCHMARKS],
        metavar="NAME",
        help="a suite or a single benchmark (default: all): %(choices)s",
    )
    parser.add_argument(
        "--players", type=int, default=1_000_000, help="scales every size (default: %(default)s)"
    )
    parser.add_argument("--rounds", type=int, default=15, help="(default: %(default)s)")
    parser.add_argument(
        "--build", type=Path, help="an existing build directory, instead of running `make build`"
    )
    arguments = parser.parse_args()
    if not 10_000 <= arguments.players <= 1_000_000 or arguments.rounds < 1:
        parser.error("--players must be from 10000 to 1000000, and --rounds at least 1")
    options = Options(arguments.players, arguments.rounds, arguments.build)

    print(report.describe_setup(options.round_count), flush=True)
    for name, run_benchmark in BENCHMARKS.items():
        if name.startswith(tuple(arguments.names or SUITES)):
            started_at = time.monotonic()
            with start_environment(options) as environment:
                for table in run_benchmark(environment):
                    print(f"\n{table}", file=sys.__stdout__, flush=True)
            print(f"({name} took {time.monotonic() - started_at:.0f} s)", file=sys.stderr)


main()
