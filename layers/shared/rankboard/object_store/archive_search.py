"""Finds a player's row in an archive, in constant memory and in resumable steps.

Decompression can start again after a full flush, which the writer of a large archive emits.
"""

import zlib
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from io import BufferedReader
from itertools import chain, islice

from msgspec import Raw, Struct, json

from rankboard.domain.archive_rows import ArchiveRow
from rankboard.domain.player_data import RestartPoint
from rankboard.object_store.archive_file import (
    BLOCK_BYTES,
    CorruptArchiveError,
    iter_archive_blocks,
)
from rankboard.object_store.protocol import ObjectNotFoundError, ObjectStore, StoredObject

READ_BYTES = 1 << 18
# Less than the 10 connections of a boto3 client.
MAX_OPEN_ARCHIVES = 8

_FLUSH_MARKER = b"\x00\x00\xff\xff"
_WINDOW_BYTES = 1 << zlib.MAX_WBITS
_GZIP_WBITS, _RAW_DEFLATE_WBITS = 16 + zlib.MAX_WBITS, -zlib.MAX_WBITS


type SearchResult = RestartPoint | Raw


class _PlayerRow(Struct, gc=False):
    player: str | None


def search_archives(
    store: ObjectStore, keys: Iterable[str], player: str, start: RestartPoint | None
) -> Generator[tuple[str, SearchResult | None]]:
    """Yield each key with each result of `search_archive`, and then with None.

    Threads open the next archives and search their first block, because S3's latency exceeds the
    time to search a small archive. `start` applies to the first key.
    """
    searches = (
        (key, search_archive(store, key, player, None if index else start))
        for index, key in enumerate(keys)
    )
    started: deque[tuple[str, Generator[SearchResult], Future[list[SearchResult]]]] = deque()
    try:
        with ThreadPoolExecutor(MAX_OPEN_ARCHIVES, "archive-search") as executor:
            while True:
                for key, search in islice(searches, MAX_OPEN_ARCHIVES - len(started)):
                    started.append((key, search, executor.submit(list, islice(search, 1))))
                if not started:
                    return
                key, search, first_results = started[0]
                # A lifecycle rule can delete an archive after it was listed.
                with suppress(ObjectNotFoundError):
                    for result in chain(first_results.result(), search):
                        yield key, result
                started.popleft()
                yield key, None
    finally:
        for _, search, _ in started:
            search.close()


def search_archive(
    store: ObjectStore, key: str, player: str, start: RestartPoint | None = None
) -> Generator[SearchResult]:
    """Yield the latest restart point after each block without `player`, and then the row if any."""
    with _open_at(store, key, start) as (stored, start_offset):
        for block, restart_offset in _iter_blocks(stored.body, start_offset):
            if row := _find_row(block, player):
                # A period has one entry per player.
                yield Raw(row)
                return
            yield RestartPoint(stored.etag, restart_offset)


def find_row_index(store: ObjectStore, key: str, player: str) -> int | None:
    offset = 0
    for block in iter_archive_blocks(store, key):
        if row := _find_row(block, player):
            return offset + block.splitlines().index(row)
        offset += block.count(b"\n")
    return None


def read_row(store: ObjectStore, key: str, index: int) -> ArchiveRow | None:
    for block in iter_archive_blocks(store, key):
        if index < (row_count := block.count(b"\n")):
            return json.decode(block.splitlines()[index], type=ArchiveRow)
        index -= row_count
    return None


@contextmanager
def _open_at(
    store: ObjectStore, key: str, start: RestartPoint | None
) -> Iterator[tuple[StoredObject, int]]:
    """Open `key` at `start`, or at offset 0 if an erasure has since rewritten it."""
    if start and start.offset:
        # Checked first, because the offset can be beyond the end of a rewritten file.
        with store.open(key) as stored:
            is_unchanged = stored.etag == start.etag
        if is_unchanged:
            with store.open(key, offset=start.offset) as stored:
                if stored.etag == start.etag:
                    yield stored, start.offset
                    return
    with store.open(key) as stored:
        yield stored, 0


def _iter_blocks(compressed: BufferedReader, offset: int) -> Iterator[tuple[bytes, int]]:
    """Yield blocks of whole lines, each with the last restart offset that precedes it."""
    decompressor = zlib.decompressobj(_RAW_DEFLATE_WBITS if offset else _GZIP_WBITS)
    restart_offset, partial_line = offset, b""

    def decompress_lines(data: bytes) -> Iterator[tuple[bytes, int]]:
        nonlocal partial_line
        while output := decompressor.decompress(data, BLOCK_BYTES):
            data = decompressor.unconsumed_tail
            lines, _, partial_line = (partial_line + output).rpartition(b"\n")
            yield lines, restart_offset

    for chunk in iter(partial(compressed.read, READ_BYTES), b""):
        head, marker, tail = chunk.rpartition(_FLUSH_MARKER)
        if marker:
            # Enough input for _is_self_contained, even if it is incompressible.
            tail += compressed.read(2 * _WINDOW_BYTES)
        yield from decompress_lines(head + marker)
        if marker and not partial_line and _is_self_contained(tail, decompressor.copy()):
            restart_offset = offset + len(head + marker)
        yield from decompress_lines(tail)
        offset += len(head) + len(marker) + len(tail)
    if not decompressor.eof:
        raise CorruptArchiveError("the gzip stream of an archive is truncated")


def _is_self_contained(data: bytes, decompressor: zlib._Decompress) -> bool:
    """A marker can occur by chance, so decompress one window with and without the history."""
    expected = decompressor.decompress(data, _WINDOW_BYTES)
    try:
        output = zlib.decompressobj(_RAW_DEFLATE_WBITS).decompress(data, _WINDOW_BYTES)
    except zlib.error:
        return False
    return len(output) == _WINDOW_BYTES and output == expected


def _find_row(block: bytes, player: str) -> bytes | None:
    # Metadata can contain the same text, so each matching line is then decoded.
    search_text = b'"player":' + json.encode(player)
    if search_text in block:
        for line in block.splitlines():
            if search_text in line and json.decode(line, type=_PlayerRow).player == player:
                return line
    return None
