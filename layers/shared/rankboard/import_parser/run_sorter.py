"""Reorders rows for Redis, which inserts them about three times as fast in rank order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, chain, islice

from rankboard.domain.import_file import RowChunk

# The payload of one run. Two runs are in memory at a time, each using up to ten times this.
MAX_RUN_BYTES = 3 << 20
MIN_RUN_BYTES = 256 << 10
# Redis is idle while a run outgrows the previous one, so a run is a small part of all before it.
RUN_FRACTION = 0.2
# Few enough that their part of the ranking stays in the CPU's cache.
CHUNKS_PER_WINDOW = 16

type SortKey = Callable[[bytes], bytes]


def sort_chunk_runs(chunks: Iterable[RowChunk], *, has_growing_runs: bool) -> Iterator[RowChunk]:
    """Yield one run while accumulating the next, so that parsing and writing still overlap."""
    min_run_bytes = MIN_RUN_BYTES if has_growing_runs else MAX_RUN_BYTES
    sorted_chunks: Iterator[RowChunk] = iter(())
    run: list[RowChunk] = []
    run_bytes = total_bytes = 0
    for chunk in chunks:
        run.append(chunk)
        run_bytes += sum(map(len, chunk.records)) + sum(map(len, chunk.players))
        if sorted_chunk := next(sorted_chunks, None):
            yield sorted_chunk
        if run_bytes >= min(max(min_run_bytes, RUN_FRACTION * total_bytes), MAX_RUN_BYTES):
            yield from sorted_chunks
            total_bytes += run_bytes
            sorted_chunks, run, run_bytes = _sort_run(run), [], 0
    yield from sorted_chunks
    yield from _sort_run(run)


def sort_chunk_windows(chunks: Iterable[RowChunk], get_key: SortKey) -> Iterator[RowChunk]:
    """Sort the rows of neighboring chunks by a key of their records. The sort is stable."""
    for window in batched(chunks, CHUNKS_PER_WINDOW, strict=False):
        yield from _sort_run(window, get_key)


def _sort_run(run: Sequence[RowChunk], get_key: SortKey | None = None) -> Iterator[RowChunk]:
    line_numbers = list(chain.from_iterable(chunk.line_numbers for chunk in run))
    players = list(chain.from_iterable(chunk.players for chunk in run))
    records = list(chain.from_iterable(chunk.records for chunk in run))
    # A player's rows must be applied in file order.
    if len(set(players)) < len(players):
        yield from run
        return
    keys = list(map(get_key, records)) if get_key else records
    sorted_indexes = iter(sorted(range(len(keys)), key=keys.__getitem__))
    for chunk in run:
        indexes = list(islice(sorted_indexes, len(chunk.line_numbers)))
        yield chunk._replace(
            line_numbers=[line_numbers[index] for index in indexes],
            players=[players[index] for index in indexes],
            records=[records[index] for index in indexes],
        )
