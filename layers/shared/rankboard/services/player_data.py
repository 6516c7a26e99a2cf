"""Finds everything that is stored about a player: in the boards, then in the archives."""

import math
import time
from collections.abc import Iterable
from contextlib import closing
from functools import partial

from msgspec import UNSET, Raw, structs

from rankboard.clock import to_datetime
from rankboard.domain.archive import build_catalog_sort_key
from rankboard.domain.ban import Ban
from rankboard.domain.board import Board, BoardRef
from rankboard.domain.errors import InvalidInputError
from rankboard.domain.player_data import (
    ArchivedEntry,
    ArchivePosition,
    BoardPosition,
    PeriodEntry,
    PlayerBan,
    PlayerData,
    RestartPoint,
    SearchPosition,
)
from rankboard.object_store import archive_search, keys
from rankboard.redis_store import (
    ban_repository,
    board_repository,
    history_repository,
    period_repository,
    player_search,
)
from rankboard.redis_store.player_repository import PERIODS_PER_SCRIPT
from rankboard.services import bans, divisions, erasure
from rankboard.services.board_access import load_board, run_with_incarnation
from rankboard.services.context import AppContext

# A page ends at either limit, to stay within the gateway's timeout and payload size.
PAGE_TIMEOUT_SECONDS = 10
MAX_PAGE_RESULTS = 200


def get_player_data(
    context: AppContext, player: bytes, start: SearchPosition, board_id: str | None = None
) -> tuple[PlayerData, SearchPosition | None]:
    """Return one page, and the position of the next page unless the search is complete.

    With `board_id`, search only that board, and no archive.
    """
    search = _PageSearch(context, player)
    if start == BoardPosition():
        search.add_ban(bans.get_game_ban(context, player))
    if isinstance(start, ArchivePosition):
        if board_id:
            raise InvalidInputError("cursor: belongs to a search without board")
        return search.data, search.search_archives(start)
    if board_id:
        position = search.search_boards([load_board(context, board_id).ref], start)
        return search.data, position if position and position.last_period else None
    refs = board_repository.iter_registered_boards(context.redis, start.last_ref)
    return search.data, search.search_boards(refs, start) or search.search_archives(None)


def get_archived_entries(
    context: AppContext, player: bytes, start: ArchivePosition, soft_timeout_seconds: float
) -> tuple[list[ArchivedEntry], ArchivePosition | None]:
    """After `soft_timeout_seconds`, the page ends before the editions of the next period."""
    search = _PageSearch(context, player)
    return search.data.archives, search.search_archives(start, soft_timeout_seconds)


class _PageSearch:
    """Each search adds results to `data`, and returns its position if it filled the page."""

    def __init__(self, context: AppContext, player: bytes) -> None:
        self._context, self._player = context, player
        self._started_at = time.monotonic()
        erased_at_micros = erasure.get_erased_at(context, player)
        erased_at = to_datetime(erased_at_micros) if erased_at_micros else None
        self.data = PlayerData(player.decode(), erased_at, [], [], [])

    def add_ban(self, ban: Ban | None, board_id: str | None = None) -> None:
        if ban:
            self.data.bans.append(PlayerBan(**structs.asdict(ban), board=board_id))

    def search_boards(self, refs: Iterable[BoardRef], start: BoardPosition) -> BoardPosition | None:
        last_ref = start.last_ref
        for ref in refs:
            current_ref = board_repository.format_ref(ref)
            after_period = start.last_period if current_ref == start.partial_ref else ""
            search_board = partial(self._search_board, after_period=after_period)
            if last_period := run_with_incarnation(self._context, ref, search_board):
                return BoardPosition(last_ref, current_ref, last_period)
            last_ref = current_ref
            if self._is_page_full():
                return BoardPosition(last_ref)
        return None

    def search_archives(
        self, start: ArchivePosition | None, soft_timeout_seconds: float = math.inf
    ) -> ArchivePosition | None:
        """A page never ends at its own `start`, so that every page makes progress."""
        store = self._context.object_store
        last_key, restart_point = (start.last_key, start.restart_point) if start else ("", None)
        archive_keys = keys.list_archive_keys(store, after=last_key)
        results = archive_search.search_archives(
            store, archive_keys, self.data.player, restart_point
        )
        is_between_archives = False
        with closing(results):
            for key, result in results:
                if (
                    is_between_archives
                    and self._has_elapsed(soft_timeout_seconds)
                    and _identify_period(key) != _identify_period(last_key)
                ):
                    return ArchivePosition(last_key)
                is_between_archives = result is None
                if result is None:
                    last_key = key
                    if self._is_page_full():
                        return ArchivePosition(last_key)
                elif isinstance(result, RestartPoint):
                    position = ArchivePosition(last_key, result if result.offset else None)
                    if position != start and self._is_page_full():
                        return position
                else:
                    self._add_archived_entry(key, result)
        return None

    def _add_archived_entry(self, key: str, row: Raw) -> None:
        ref, name = keys.parse_board_key(key)[0], keys.parse_archive_key(key)
        edition = name.correction_count + 1 if name.correction_count else UNSET
        self.data.archives.append(ArchivedEntry(ref.board_id, name.period_id, row, edition))

    def _search_board(self, board: Board, after_period: str) -> str | None:
        """Return the sort key of the last period searched, if later ones remain."""
        runner = self._context.get_player_runner(board, self._player)
        stored_periods = period_repository.get_partition_state(runner).stored_periods
        periods = sorted(
            (period for period in stored_periods if build_catalog_sort_key(period) > after_period),
            key=build_catalog_sort_key,
        )
        entries: list[PeriodEntry] = []
        while True:
            batch, periods = periods[:PERIODS_PER_SCRIPT], periods[PERIODS_PER_SCRIPT:]
            board_data = player_search.find_player(runner, self._player, batch)
            entries += board_data.entries
            if not periods or self._is_page_full(len(entries)):
                break
        entries.sort(key=lambda entry: board.get_stored_period(entry.period).end_micros)
        division = divisions.find_division(self._context, board, self._player)
        # Added only now, because a stale board repeats this call.
        if board.definition.history and not after_period:
            board_data.submissions = history_repository.list_submissions(runner, self._player)
        has_board_data = (
            board_data.banned or board_data.groups or board_data.submissions or division
        )
        if entries or (not after_period and has_board_data):
            self.data.boards.append(structs.replace(board_data, entries=entries, division=division))
        if board_data.banned and not after_period:
            self.add_ban(ban_repository.get_board_ban(runner, self._player), board.id)
        return build_catalog_sort_key(batch[-1]) if periods else None

    def _is_page_full(self, pending_count: int = 0) -> bool:
        board_result_count = sum(
            1 + len(board.entries) + len(board.submissions) for board in self.data.boards
        )
        result_count = pending_count + board_result_count + len(self.data.archives)
        return result_count >= MAX_PAGE_RESULTS or self._has_elapsed(PAGE_TIMEOUT_SECONDS)

    def _has_elapsed(self, seconds: float) -> bool:
        return time.monotonic() - self._started_at > seconds


def _identify_period(key: str) -> tuple[BoardRef, str]:
    return keys.parse_board_key(key)[0], keys.parse_archive_key(key).period_id
