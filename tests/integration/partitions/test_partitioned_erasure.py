"""Erasures in a sealed period of a partitioned board, which overlap a seal or each other."""

from functools import partial
from itertools import count

import pytest

from rankboard.redis_store import period_repository, player_repository
from rankboard.redis_store.partition_scripts import write_partitions
from rankboard.services.board_access import load_board
from support.corrections import DAY
from support.interleaving import run_until_step, run_with_action
from support.partition_loss import delete_partition
from support.twin_boards import find_players

pytestmark = pytest.mark.parametrize("redis_deployment", ["standalone"], indirect=True)


class TiedBoard:
    """Row N has the group `row-N`, which an erasure keeps, and is in `partitions[N]`."""

    def __init__(self, service, partitions):
        self.service = service
        self.board = service.create_board(partitions=2, groups={"team": {}})
        self.players = []
        for index, partition in enumerate(partitions):
            candidates = sorted(find_players(partition, 2, 150)[100:])
            self.players.append(
                next(item for item in candidates if item > max(["", *self.players]))
            )
            groups = {"team": f"row-{index}"}
            self.board.submit(self.players[-1], 1, achieved_at=f"{DAY}T08:00:00Z", groups=groups)
        service.clock.advance(days=1)
        stored = load_board(service.context, "coins")
        self.runners, self.period = (
            service.context.get_runners(stored),
            stored.get_stored_period(DAY),
        )

    def seal(self):
        period_repository.seal_period(self.runners[0], self.period, 0)

    def erase(self, *indexes):
        for index in indexes:
            player = self.players[index].encode()
            runner = self.runners[0].get_player_runner(player)
            player_repository.erase_player(runner, player, self.service.clock())

    def list_rows(self):
        """Return each row's original index."""
        entries = self.board.get_top(period=DAY)["entries"]
        return [int(entry["groups"]["team"].removeprefix("row-")) for entry in entries]

    def list_stored_indexes(self):
        dump = repr(list(self.service.dump_redis().values()))
        return [index for index, player in enumerate(self.players) if player in dump]


def iter_steps(service):
    restore_snapshot = service.take_redis_snapshot()
    for step_index in count():
        restore_snapshot()
        yield step_index


@pytest.mark.parametrize("order", [(1, 0), (0, 1)])
def test_erasure_leaves_no_id_after_a_seal_stopped_at_any_step(service, monkeypatch, order):
    tied = TiedBoard(service, [1, 0, 1])
    row_lists = set()
    for step_index in iter_steps(service):
        if not run_until_step(monkeypatch, tied.seal, step_index):
            break
        tied.erase(*order)
        assert tied.list_stored_indexes() == [2]
        row_lists.add(tuple(tied.list_rows()))
    # As on any board, a period keeps all of the rows if it is sealed, and otherwise none.
    assert row_lists == {(2,), (0, 1, 2)}


def test_erasure_removes_the_row_if_a_partition_cannot_be_sealed(service, monkeypatch):
    tied = TiedBoard(service, [1, 0, 1])
    packed_period = tied.runners[1].keys.get_period_keys(tied.period).packed_period
    request = {"periods": [packed_period], "had_scores": True, "backfill_ids": {}}
    write_partitions(tied.runners[1:], "mark_incomplete", request)
    tied.seal()
    tied.erase(1)
    tied.board.call("DELETE", "/scores", player=tied.players[0], period=DAY)
    tied.erase(0)
    assert (tied.list_stored_indexes(), tied.list_rows()) == ([2], [2])
    assert tied.board.get_periods()[DAY]["incomplete"]


def test_erasure_finds_anchored_rows_after_a_partition_has_lost_the_seal(service):
    tied = TiedBoard(service, [1, 0, 1])
    tied.seal()
    tied.erase(1)
    flags_key = tied.runners[1].keys.build_board_key("period-flags")
    service.redis_deployment.admin.srem(flags_key, f"sealed:{DAY}")
    service.redis_deployment.admin.sadd(flags_key, f"incomplete:{DAY}")
    tied.erase(0)
    assert (tied.list_stored_indexes(), tied.list_rows()) == ([2], [1, 2])


@pytest.mark.parametrize("other_indexes", [(), (1,), (6,), (2,)])
@pytest.mark.parametrize("is_killed", [True, False])
def test_erasure_keeps_the_order_at_any_step(service, monkeypatch, other_indexes, is_killed):
    """The other erasure is that of the new anchor, of the next named row, or of the same player."""
    tied = TiedBoard(service, [0, 1, 0, 1, 0, 0, 1, 1])
    tied.seal()
    tied.erase(3, 4, 5, 7)
    erase, expected_rows = partial(tied.erase, 2), list(range(8))

    def erase_others():
        assert tied.list_rows() == expected_rows
        tied.erase(*other_indexes)
        assert tied.list_rows() == expected_rows

    for step_index in iter_steps(service):
        if not is_killed:
            was_interrupted = run_with_action(monkeypatch, erase, step_index, erase_others)
        elif was_interrupted := run_until_step(monkeypatch, erase, step_index):
            erase_others()
            erase()
        if not was_interrupted:
            break
        assert tied.list_rows() == expected_rows
        assert set(tied.list_stored_indexes()) == {0, 1, 6} - set(other_indexes)
    assert step_index > 6


def test_erasure_moves_more_anchored_rows_than_one_batch(service):
    board = service.create_board(partitions=2, groups={"team": {}})
    players = sorted(find_players(0, 2, 60) + find_players(1, 2, 5))
    items = [
        {
            "player": player,
            "score": 1,
            "achieved_at": f"{DAY}T08:00:00Z",
            "groups": {"team": f"row-{index}"},
        }
        for index, player in enumerate(players)
    ]
    board.call("POST", "/scores/batch", {"scores": items})
    service.clock.advance(days=1)
    service.run_nightly_reset()
    runner = service.context.get_first_runner(load_board(service.context, "coins"))
    for player in map(str.encode, [*players[1:], players[0]]):
        player_repository.erase_player(runner.get_player_runner(player), player, service.clock())
    entries = board.get_top(period=DAY, limit=100)["entries"]
    expected = [(None, item["groups"]) for item in items]
    assert [(entry["player"], entry["groups"]) for entry in entries] == expected


def test_erasure_leaves_no_anchor_after_its_partition_has_lost_an_archived_period(service):
    tied = TiedBoard(service, [1, 0, 1])
    service.run_nightly_reset()
    service.call("DELETE", "/players", player=tied.players[1])
    delete_partition(service, 1, 2)
    service.run_nightly_reset()
    service.call("DELETE", "/players", player=tied.players[0])
    assert 0 not in tied.list_stored_indexes()
