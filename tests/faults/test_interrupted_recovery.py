"""The run after a restart of Redis is killed at each step, and then repeated."""

from dataclasses import replace
from itertools import count, islice

import pytest

from faults.invariants import read_verified_archives, to_scores
from faults.launcher import invoke_stepwise
from faults.marks import SOAK
from rankboard.aws_lambda.maintenance import MaintenanceHandler
from support.webhooks import create_webhook, list_deliveries


def lose_recent_changes(service, server):
    """`coins` loses a reset and a membership's removal, and `gems` only its last score."""
    service.reset_state()
    service.context.settings = replace(service.settings, allows_private_webhooks=True)
    create_webhook(service, "http://127.0.0.1:1", events=["import.finished"])
    coins = service.create_board(periods=["all-time"], groups={"team": {}})
    gems = service.create_board("gems")
    coins.submit_all({"ana": 5, "bo": 3}, groups={"team": "red"})
    gems.submit("ana", 1)
    server.admin.save()
    coins.call("PUT", "/members", {"groups": {"team": None}}, player="bo")
    coins.run_import("player,score\ncy,1")
    service.clock.advance(minutes=1)
    service.run_nightly_reset()
    service.clock.advance(minutes=1)
    archive_id = coins.call("POST", "/reset")["archive"]
    gems.submit("winner", 9)
    server.kill()
    server.start()
    service.clock.advance(minutes=5)
    coins.submit("dee", 7)
    return coins, gems, archive_id


@pytest.mark.parametrize("stride", [40, pytest.param(1, marks=SOAK)])
def test_maintenance_recovers_after_a_kill_at_any_write(service, start_dedicated_redis, stride):
    server = start_dedicated_redis()
    service.connect_redis(server)
    for index in count(stride // 2, stride):
        coins, gems, archive_id = lose_recent_changes(service, server)
        process = service.start_process(invoke_stepwise, MaintenanceHandler, {})
        writes = (step for step in process.iter_steps() if step.is_write and step.phase == "before")
        if step := next(islice(writes, index, None), None):
            print(f"Paused before {step.call}")
            process.kill()
        service.run_nightly_reset()

        coins.submit_all({"ana": 2, "bo": 1})
        assert coins.get_rows(group="team:red") == [(1, "ana", 2)]
        assert ("dee", 7) in [row[1:] for row in coins.get_rows()]
        archives = {key: to_scores(rows) for key, rows in read_verified_archives(coins).items()}
        assert archives == {archive_id: {"ana": 5, "bo": 3, "cy": 1}}
        assert gems.get_periods()["2027-01-05"]["incomplete"]
        assert [item["state"] for item in list_deliveries(service)] == ["pending"]
        if step is None:
            break
    assert index > stride
