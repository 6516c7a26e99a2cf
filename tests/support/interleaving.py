"""Pauses or stops a request between any two partitions, within one process."""

from contextlib import contextmanager
from itertools import count

from rankboard.redis_store.client import RedisClient


@contextmanager
def interleave(monkeypatch, action):
    """Call `action` before each partition's part of each round trip."""
    execute_pipelines, is_acting = RedisClient.execute_pipelines, False

    def execute_separately(redis, pipelines, on_sent=None):
        nonlocal is_acting
        for pipeline in pipelines:
            if not is_acting:
                is_acting = True
                action()
                is_acting = False
            execute_pipelines(redis, [pipeline], on_sent)

    with monkeypatch.context() as patch:
        patch.setattr(RedisClient, "execute_pipelines", execute_separately)
        yield


def run_with_action(monkeypatch, operation, step_index, action):
    """Call `action` before one step of `operation`. Return False if it has too few steps."""
    step_indexes = count()
    with interleave(monkeypatch, lambda: next(step_indexes) == step_index and action()):
        operation()
    return next(step_indexes) > step_index


def run_until_step(monkeypatch, operation, step_index):
    """Stop `operation` as a kill would. Return False if it finishes before that step."""

    def stop():
        raise SystemExit

    try:
        return run_with_action(monkeypatch, operation, step_index, stop)
    except SystemExit:
        return True
