"""Decodes the pages of includes/ranking_read.lua."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from rankboard.domain.board import Board
from rankboard.domain.entry import Entry, GroupEntry
from rankboard.domain.ranking import RankingPage, RankingScope, compute_ranks
from rankboard.redis_store.row_details import apply_row_details

MAX_CACHED_PAGES = 32
MAX_CACHED_ROWS = 200

_RANK_HEADER = struct.Struct(">III")
_unpack_rank_header, _RANK_HEADER_SIZE = _RANK_HEADER.unpack_from, _RANK_HEADER.size


class _CacheSlot(Struct):
    # The rows of a reply and their page, in one field, because threads share the slot.
    content: tuple[list[Any], RankingPage] | None = None


def parse_page(board: Board, scope: RankingScope, reply: Sequence[Any]) -> RankingPage:
    total, group, offset, first_rank, joined_ids, records, *details = reply
    group = group.decode() if group else None
    if not records:
        return RankingPage(total, group, offset, [], b"")
    codec, ties, ids = board.codec, board.get_ties(scope.period), joined_ids.decode().split("\0")
    entries: Sequence[Entry | GroupEntry]
    if scope.by_group:
        sort_key_size = codec.group_sort_key_size
        ranks = compute_ranks(ties, offset, first_rank, records, codec.total_size)
        # A group's id starts with its grouping's tag.
        entries = codec.unpack_group_entries(ranks, [group_id[1:] for group_id in ids], records)
    elif len(records) == 1:
        sort_key_size = codec.sort_key_size
        entries = [codec.unpack_entry(first_rank, ids[0], records[0])]
    else:
        sort_key_size = codec.sort_key_size
        ranks = compute_ranks(ties, offset, first_rank, records, codec.score_size)
        entries = codec.unpack_entries(ranks, ids, records)
    if details:
        apply_row_details(board, entries, details)
    last_member = records[-1][:sort_key_size] + ids[-1].encode()
    first_member = records[0][:sort_key_size] + ids[0].encode()
    return RankingPage(total, group, offset, entries, last_member, first_member)


def parse_first_page(board: Board, scope: RankingScope, reply: list[Any]) -> RankingPage:
    """The first rows are read far more often than they change, so equal rows share entries."""
    row_count = len(reply[5])
    # Row details depend on the total too.
    if row_count > MAX_CACHED_ROWS or len(reply) > 6:
        return parse_page(board, scope, reply)
    # Pages of similar size share a slot, so that arbitrary limits cannot fill the cache.
    slot = _get_cache_slot(
        board, scope.period.id, scope.grouping, scope.by_group, reply[1], row_count.bit_length()
    )
    rows, content = reply[1:], slot.content
    if content is None or content[0] != rows:
        content = slot.content = rows, parse_page(board, scope, reply)
    page = content[1]
    return RankingPage(
        reply[0], page.group, page.offset, page.entries, page.last_member, page.first_member
    )


def parse_rank(board: Board, scope: RankingScope, reply: Any) -> RankingPage:
    if not isinstance(reply, bytes):
        return parse_page(board, scope, reply)
    total, better_count, rank = _unpack_rank_header(reply)
    entry = board.codec.unpack_entry(rank, scope.player.decode(), reply[_RANK_HEADER_SIZE:])
    return RankingPage(total, None, better_count, [entry], b"")


@lru_cache(MAX_CACHED_PAGES)
def _get_cache_slot(*_key: object) -> _CacheSlot:
    return _CacheSlot()
