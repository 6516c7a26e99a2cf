"""A partition becomes unreachable during a transition."""

from contextlib import contextmanager, suppress
from functools import partial
from itertools import count

import pytest

from rankboard.domain.errors import RedisUnavailableError
from rankboard.redis_store import board_repository
from rankboard.redis_store.client import RedisClient
from rankboard.services.board_access import load_board
from support.interleaving import run_until_step
from support.managed_rules import execute_template_as_pipeline
from support.service import BoardClient
from support.twin_boards import find_players

PLAYERS = [find_players(partition, 3, 1)[0] for partition in range(3)]
MINIMAL = {"prefer": "return=minimal"}


@pytest.fixture(autouse=True)
def skip_transition_wait(monkeypatch):
    monkeypatch.setattr(board_repository, "TRANSITION_POLL_DELAYS_SECONDS", ())


@contextmanager
def lose_partition(service, monkeypatch, step_index):
    """Partition 2 fails from its round trip `step_index`. Yields the pipelines that have failed."""
    slot = service.context.get_runners(load_board(service.context, "coins"))[2].keys.slot
    execute_pipelines, step_indexes, failed = RedisClient.execute_pipelines, count(), []

    def execute_reachable(client, pipelines, on_sent=None):
        for pipeline in pipelines:
            if pipeline.slot == slot and next(step_indexes) >= step_index:
                pipeline.error = RedisUnavailableError("partition 2 is unreachable")
                failed.append(pipeline)
            else:
                execute_pipelines(client, [pipeline], on_sent)

    with monkeypatch.context() as patch:
        patch.setattr(RedisClient, "execute_pipelines", execute_reachable)
        patch.setattr(RedisClient, "execute_template", execute_template_as_pipeline)
        yield failed


def get_scores(board):
    scores = {player: score for _, player, score in board.get_rows()}
    return tuple(map(scores.get, PLAYERS))


@pytest.mark.parametrize(
    ("change", "step_count"),
    [
        ("reset", 7),
        *(pytest.param(name, 99, marks=pytest.mark.soak) for name in ("reset", "replace")),
    ],
)
def test_reachable_partitions_accept_submissions_during_a_transition(
    service, monkeypatch, change, step_count
):
    outcomes = set()
    for step_index in range(step_count):
        service.reset_state()
        board = service.create_board(partitions=3, operator="sum")
        board.submit_all(dict.fromkeys(PLAYERS, 100))
        service.clock.advance(seconds=1)
        start_change = partial(service.request, "POST", "/boards/coins/reset")
        if change == "replace":
            job = board.create_import(mode="replace", live_scores="replay")
            event = job.upload("player,score\n" + "".join(f"{item},200\n" for item in PLAYERS))
            start_change = partial(service.run_rebuild, event)
        peer_board = BoardClient(service.create_peer(), "coins")
        with lose_partition(service, monkeypatch, step_index) as failed_pipelines:
            with suppress(RedisUnavailableError):
                start_change()
            if not failed_pipelines:
                break
            for player, status in zip(PLAYERS, (200, 200, 503), strict=True):
                body = {"player": player, "score": 1}
                peer_board.call("POST", "/scores", body, headers=MINIMAL, expect=status)
            peer_board.call("GET", "/top", expect=503)
            peer_board.call("PATCH", "", {"history": 5}, expect=503)
        outcomes.add(get_scores(peer_board))
        assert peer_board.call("PATCH", "", {"history": 5})["history"] == 5
    changed_scores = (1, 1, None) if change == "reset" else (201, 201, 200)
    assert outcomes == {(101, 101, 100), changed_scores}


def test_reset_keeps_its_rows_if_it_is_finished_after_its_idempotency_record_expires(
    service, monkeypatch
):
    board = service.create_board(partitions=3, periods=["all-time"])
    board.submit_all(dict.fromkeys(PLAYERS, 100))
    restore_snapshot, redis = service.take_redis_snapshot(), service.redis_deployment.admin
    reset, reset_count = partial(service.request, "POST", "/boards/coins/reset"), 0
    for step_index in count():
        restore_snapshot()
        if not run_until_step(monkeypatch, reset, step_index):
            break
        for key in redis.keys("*:receipt:*"):
            redis.delete(key)
        reset_count += board.get_rows() == []
        assert sum(map(redis.zcard, redis.keys("*:ranking"))) == 3
        if reset_count > 6:
            break
    assert reset_count > 6
