"""Events other than overtakes survive a loss of Redis, and delivered ones are not sent again."""

import pytest

from rankboard.object_store.delivery_log import DELIVERIES_PREFIX
from rankboard.redis_store import webhook_repository
from rankboard.services import board_maintenance, event_recovery
from support.backups import flush_redis
from support.corrections import correct_period
from support.webhooks import create_webhook, deliver_events

pytestmark = pytest.mark.parametrize("redis_deployment", ["standalone"], indirect=True)


def run_after(service, **duration):
    service.clock.advance(**duration)
    service.run_nightly_reset()


def take_events(receiver):
    events = sorted((request.headers["webhook-id"], request.json) for request in receiver.requests)
    receiver.requests.clear()
    return events


def record_every_type(service, board):
    board.run_import("player,score\nana,1\nzed,2\nbo,DNF")
    run_after(service, days=1)
    correct_period(board, "zed")
    board.run_import("player,score\nana,x")


@pytest.mark.usefixtures("partition_count")
@pytest.mark.parametrize("loss", ["empty", "rollback"])
def test_maintenance_restores_the_pending_events(service, receiver, monkeypatch, loss):
    create_webhook(service, receiver.url)
    board = service.create_board()
    roll_back = service.take_redis_snapshot()
    receiver.status = 500
    with monkeypatch.context() as patch:
        # So that the receiver sees each event as the outbox has it.
        patch.setattr(event_recovery, "reconcile_events", lambda *_: None)
        record_every_type(service, board)
    deliver_events(service.context)
    expected = take_events(receiver)
    receiver.status = 204

    roll_back() if loss == "rollback" else flush_redis(service)
    for _ in range(2):
        run_after(service, minutes=15)
        deliver_events(service.context)

    assert len(expected) == 4
    assert take_events(receiver) == expected
    assert service.read_objects(DELIVERIES_PREFIX) == []


def test_maintenance_restores_events_that_were_still_in_the_outbox(service, receiver):
    create_webhook(service, receiver.url)
    record_every_type(service, service.create_board())
    flush_redis(service)
    run_after(service, minutes=15)
    deliver_events(service.context)
    expected_types = ["import.finished"] * 2 + ["period.closed", "period.corrected"]
    assert sorted(event["type"] for _, event in take_events(receiver)) == expected_types


def test_restore_derives_the_event_of_an_archive_that_was_not_registered(
    service, receiver, monkeypatch
):
    create_webhook(service, receiver.url, events=["period.closed"])
    service.create_board().submit("ana", 1)
    with monkeypatch.context() as patch:
        patch.setattr(board_maintenance.period_repository, "register_archive", None)
        with pytest.raises(RuntimeError, match="coins"):
            run_after(service, days=1)
    flush_redis(service)
    run_after(service, minutes=15)
    deliver_events(service.context)
    assert [data["total"] for data in receiver.list_data("period.closed")] == [1]


@pytest.mark.parametrize("loss", ["none", "empty", "board's shard"])
def test_maintenance_does_not_repeat_delivered_events(service, receiver, monkeypatch, loss):
    monkeypatch.setattr(webhook_repository, "MAX_LOGGED_DELIVERIES", 1)
    create_webhook(service, receiver.url)
    record_every_type(service, service.create_board())
    deliver_events(service.context)
    assert len(take_events(receiver)) == 4
    service.call("DELETE", "/players", player="ana")
    for _ in range(2):
        run_after(service, days=2)
    admin = service.redis_deployment.admin
    if keys := admin.keys({"none": "", "empty": "*", "board's shard": "rb:{coins}*"}[loss]):
        admin.delete(*keys)

    for _ in range(2):
        run_after(service, minutes=15)
        deliver_events(service.context)

    assert take_events(receiver) == []
    assert admin.keys("*:received") == []


def test_relay_skips_an_event_that_maintenance_has_enqueued(service, receiver, monkeypatch):
    monkeypatch.setattr(webhook_repository, "MAX_LOGGED_DELIVERIES", 0)
    create_webhook(service, receiver.url)
    service.create_board().run_import("player,score\nana,1")
    run_after(service, minutes=15)
    with monkeypatch.context() as patch:
        patch.setattr("rankboard.services.webhook_relay._relay_outboxes", lambda *_: [])
        assert deliver_events(service.context) == 1
    assert deliver_events(service.context) == 0


@pytest.mark.parametrize("change", ["delete", "unsubscribe"])
def test_maintenance_discards_events_without_a_subscriber(service, receiver, change):
    create_webhook(service, receiver.url)
    service.create_board().run_import("player,score\nana,1")
    if change == "delete":
        service.call("DELETE", "/webhooks/game")
    else:
        create_webhook(service, receiver.url, events=["period.closed"])
    run_after(service, minutes=15)
    deliver_events(service.context)
    assert (receiver.requests, service.read_objects(DELIVERIES_PREFIX)) == ([], [])
