"""Reads rankings. The modules for partitioned boards load only once such a board is read."""

from collections.abc import Callable

from rankboard.domain.board import Board
from rankboard.domain.distribution import Distribution
from rankboard.domain.entry import Entry
from rankboard.domain.errors import RankboardError
from rankboard.domain.identifiers import encode_id
from rankboard.domain.period import Period
from rankboard.domain.ranking import RankingPage, RankingScope, RowSelection, ScoreRank
from rankboard.domain.score_codec import pack_score_list
from rankboard.redis_store import ranking_reader, score_queries
from rankboard.redis_store.pipeline import Task
from rankboard.services.board_access import run_with_boards
from rankboard.services.context import AppContext


def get_top(context: AppContext, board: Board, selection: RowSelection) -> RankingPage:
    if board.is_partitioned:
        from rankboard.redis_store.partitioned import pages

        return context.redis.run_task(
            pages.create_page_task(context.get_first_runner(board), selection)
        )
    if selection.score_range or selection.is_backward:
        return score_queries.read_range(context.get_first_runner(board), selection)
    return ranking_reader.read_top(
        context.get_first_runner(board),
        selection.scope,
        selection.limit,
        selection.offset,
        selection.cursor_member,
    )


def get_rank(context: AppContext, board: Board, scope: RankingScope) -> RankingPage:
    """Return the subject's row, if any. The page's `offset` counts the rows that rank better."""
    if board.is_partitioned:
        return context.redis.run_task(_create_rank_task(context, board, scope))
    return ranking_reader.read_rank(context.get_first_runner(board), scope)


def get_score_rank(
    context: AppContext, board: Board, scope: RankingScope, score_text: str, now_micros: int
) -> ScoreRank:
    """Return the rank that a new player would get by submitting this score now."""
    score = pack_score_list(board.definition.columns, score_text)
    if board.is_partitioned:
        from rankboard.redis_store.partitioned import ranks

        task = ranks.create_score_rank_task(
            context.get_first_runner(board), scope, score, now_micros
        )
        return context.redis.run_task(task)
    return score_queries.read_score_rank(context.get_first_runner(board), scope, score, now_micros)


def get_distribution(
    context: AppContext, board: Board, scope: RankingScope, bucket_count: int
) -> Distribution:
    if board.is_partitioned:
        from rankboard.redis_store.partitioned import distribution

        runner = context.get_first_runner(board)
        task = distribution.create_distribution_task(runner, scope, bucket_count)
        return context.redis.run_task(task)
    return score_queries.read_distribution(context.get_first_runner(board), scope, bucket_count)


def get_ranks_across_boards(
    context: AppContext, board_ids: list[str], resolve_scope: Callable[[Board], RankingScope]
) -> list[tuple[Period, RankingPage] | RankboardError]:
    """Do as `get_rank` on each board. An error from `resolve_scope` concerns only its board."""

    def create_task(board: Board) -> Task[tuple[Period, RankingPage]]:
        scope = resolve_scope(board)
        page = yield from _create_rank_task(context, board, scope)
        return scope.period, page

    return run_with_boards(context, board_ids, create_task, "read_empty")


def get_around(context: AppContext, board: Board, scope: RankingScope, radius: int) -> RankingPage:
    if board.is_partitioned:
        return get_top(context, board, RowSelection(scope, radius=radius))
    return ranking_reader.read_around(context.get_first_runner(board), scope, radius)


def get_player_ranks(
    context: AppContext, board: Board, scope: RankingScope, players: list[str]
) -> tuple[int, list[Entry], list[str]]:
    """Return the period's total, the entries of the ranked `players`, and the other players."""
    encoded_ids = {
        player: encode_id(f"players[{index}]", player) for index, player in enumerate(players)
    }
    runner, ids = context.get_first_runner(board), list(encoded_ids.values())
    if board.is_partitioned:
        from rankboard.redis_store.partitioned import ranks

        total, entries = context.redis.run_task(ranks.create_player_ranks_task(runner, scope, ids))
    else:
        total, entries = ranking_reader.read_player_ranks(runner, scope, ids)
    ranked_players = {entry.player for entry in entries}
    return total, entries, [player for player in encoded_ids if player not in ranked_players]


def _create_rank_task(context: AppContext, board: Board, scope: RankingScope) -> Task[RankingPage]:
    if board.is_partitioned:
        from rankboard.redis_store.partitioned import ranks

        return ranks.create_rank_task(context.get_first_runner(board), scope)
    return ranking_reader.create_rank_task(context.get_first_runner(board), scope)
