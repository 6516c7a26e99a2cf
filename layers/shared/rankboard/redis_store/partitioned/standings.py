"""Turns the standings that the players' partitions return into board-wide ones."""

from bisect import bisect_left, insort
from collections.abc import Sequence

from msgspec import Struct

from rankboard.domain.board import Board
from rankboard.domain.errors import RankboardError
from rankboard.domain.period import Period
from rankboard.domain.submission import Standing, SubmissionResult
from rankboard.redis_store.partitioned.counts import Counts, View, create_post_write_count_task
from rankboard.redis_store.pipeline import Task
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.redis_store.submission_replies import PartitionStanding
from rankboard.redis_store.tiers import set_tiers


def create_standings_task(
    runner: ScriptRunner, results: Sequence[SubmissionResult | RankboardError]
) -> Task[None]:
    """Replace each PartitionStanding with the standing as of its own submission.

    The partitions are counted after the last submission, so the later ones are subtracted again.
    """
    ledgers: dict[str, _PeriodLedger] = {}
    for result in results:
        if isinstance(result, SubmissionResult):
            for index, standing in enumerate(result.standings):
                period = standing.period
                if period.id not in ledgers:
                    ledgers[period.id] = _PeriodLedger(runner.board, period)
                ledgers[period.id].add_change(result, index)
    if not ledgers:
        return
    views = [view for ledger in ledgers.values() for view in ledger.views_by_group.values()]
    request = {view.view: view.bounds for view in views}
    counts = yield from create_post_write_count_task(runner.list_partition_runners(), request)
    for view in views:
        view.counts = counts[view.view]
    for ledger in ledgers.values():
        ledger.revert_changes()


class _Position(Struct, gc=False):
    member: bytes
    # See counts.get_rank_bound.
    bound: bytes
    # In the grouping that tiers are within, if any.
    group: str | None


class _ViewLedger:
    """One view's counts, as they were before the changes that have been reverted."""

    counts: Counts

    def __init__(self, view: View) -> None:
        self.view, self.bounds = view, set[bytes]()
        # The members that the counts include too often, and those that they omit, in order.
        self.surplus: list[bytes] = []
        self.missing: list[bytes] = []

    def get_rank(self, position: _Position, current: _Position | None) -> int:
        """The player's `current` row does not count toward the rank of another of its positions."""
        bound = position.bound
        better_count = (
            self.counts.by_bound[bound]
            - bisect_left(self.surplus, bound)
            + bisect_left(self.missing, bound)
        )
        if current and current.member < bound and self.view.group in (None, current.group):
            better_count -= 1
        return max(better_count, 0) + 1

    def get_total(self) -> int:
        return max(self.counts.total - len(self.surplus) + len(self.missing), 0)


class _PeriodLedger:
    def __init__(self, board: Board, period: Period) -> None:
        self._board, self._period, self._tiers = board, period, board.definition.tiers
        self._grouping = self._tiers.within if self._tiers else None
        self._bound_size = None if board.get_ties(period) == "first" else board.codec.score_size
        self._players_view = _ViewLedger(View(period))
        self.views_by_group: dict[str | None, _ViewLedger] = {None: self._players_view}
        # A result, the index of its standing, and the old and the new position.
        self._changes: list[tuple[SubmissionResult, int, _Position | None, _Position | None]] = []

    def add_change(self, result: SubmissionResult, standing_index: int) -> None:
        standing, codec = result.standings[standing_index], self._board.codec
        assert isinstance(standing, PartitionStanding)
        grouping, player, size = self._grouping, result.player.encode(), codec.sort_key_size
        old = new = None
        if entry := standing.entry:
            group = grouping and (entry.groups or {}).get(grouping)
            new = self._add_position(standing.record[:size] + player, group)
        if standing.closed:
            old = new
        elif previous := standing.previous_position:
            group = grouping and codec.unpack_groups(previous[size:]).get(grouping)
            old = self._add_position(previous[:size] + player, group)
        self._changes.append((result, standing_index, old, new))

    def revert_changes(self) -> None:
        """Replace the standings, from the last one to the first."""
        view, positions = self._players_view, dict[str, _Position | None]()
        for result, standing_index, old, new in reversed(self._changes):
            standing = result.standings[standing_index]
            entry, current = standing.entry, positions.setdefault(result.player, new)
            previous_rank, total = view.get_rank(old, current) if old else None, view.get_total()
            if entry and new:
                entry.rank = view.get_rank(new, current)
                # A concurrent request can have removed the entry since.
                total = max(total, entry.rank)
                if self._tiers:
                    position = self._get_group_position(new, current) if self._grouping else None
                    set_tiers(self._board, (entry,), position or [entry.rank, total])
            result.standings[standing_index] = Standing(
                self._period, standing.changed, previous_rank, total, entry, standing.closed
            )
            if not result.duplicate and old != current:
                positions[result.player] = old
                self._move_member(current, old)

    def _add_position(self, member: bytes, group: str | None) -> _Position:
        bound = member[: self._bound_size]
        self._players_view.bounds.add(bound)
        if group:
            if group not in self.views_by_group:
                self.views_by_group[group] = _ViewLedger(View(self._period, self._grouping, group))
            self.views_by_group[group].bounds.add(bound)
        return _Position(member, bound, group)

    def _get_group_position(self, position: _Position, current: _Position | None) -> list[int]:
        """Return the rank in the group and its total, or zeros for an entry without a group."""
        if not position.group:
            return [0, 0]
        view = self.views_by_group[position.group]
        rank = view.get_rank(position, current)
        return [rank, max(rank, view.get_total())]

    def _move_member(self, source: _Position | None, target: _Position | None) -> None:
        if source:
            insort(self._players_view.surplus, source.member)
            if source.group:
                insort(self.views_by_group[source.group].surplus, source.member)
        if target:
            insort(self._players_view.missing, target.member)
            if target.group:
                insort(self.views_by_group[target.group].missing, target.member)
