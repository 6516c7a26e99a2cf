"""The features that specialize a board's scripts; see script_loader.py."""

from collections.abc import Callable

from rankboard.domain.board import Board

SCRIPT_FEATURES: dict[str, Callable[[Board], object]] = {
    # The grouped variant of a script is also the one that maintains a second index.
    "grouped": lambda board: board.codec.grouping_names or board.layout.building,
    "building": lambda board: board.layout.building,
    # Stored records can have fewer groups than the board has slots, or groups in dropped slots.
    "changed_groupings": lambda board: board.grouping_slots,
    "name_index": lambda board: any(
        index and board.get_content(index).has_names
        for index in (board.layout.live, board.layout.building)
    ),
    "shared_ranks": lambda board: "shared" in _list_tie_policies(board),
    "dense_ranks": lambda board: "dense" in _list_tie_policies(board),
    "sums": lambda board: board.definition.operator == "sum",
    "attempts": lambda board: board.definition.max_submissions,
    "column_operators": lambda board: board.definition.has_column_operators,
    "history": lambda board: board.definition.history,
    "leagues": lambda board: board.definition.has_leagues,
    "divisions": lambda board: board.definition.division_rules,
    "movement": lambda board: board.definition.movement,
    "partitioned": lambda board: board.is_partitioned,
    "watch_top": lambda board: board.definition.watch_top,
    # A partition's own ranks do not determine these two; see partitioned/details.py.
    "tiers": lambda board: board.definition.tiers and not board.is_partitioned,
    "standing_details": lambda board: (
        board.definition.has_leagues or board.definition.tiers or board.is_partitioned
    ),
    "row_details": lambda board: _has_row_details(board) and not board.is_partitioned,
    "bare_rows": lambda board: not (_has_row_details(board) or board.is_partitioned),
}
# These depend on the call or on the script, not on the board.
CALL_FEATURES = ("batch", "idempotency", "nameless", "rate_limit", "whole_state")


def _has_row_details(board: Board) -> bool:
    definition = board.definition
    return bool(definition.movement or definition.division_rules or definition.tiers)


def _list_tie_policies(board: Board) -> set[str]:
    """An index under construction and a sealed period can have other ties than the definition."""
    layout = board.layout
    indexes = filter(None, (layout.live, layout.secondary))
    return {*(board.get_content(index).ties for index in indexes), *layout.sealed_ties.values()}


def get_script_features(board: Board) -> frozenset[str]:
    return frozenset(name for name, is_used in SCRIPT_FEATURES.items() if is_used(board))
