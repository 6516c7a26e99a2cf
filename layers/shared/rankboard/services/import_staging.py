"""Parses an import's file, and stages its rows in Redis."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from io import BufferedReader
from itertools import compress, islice

from rankboard.domain.board import Board
from rankboard.domain.chunk_routing import route_chunks
from rankboard.domain.erasure import ErasureOrder, compare_with_erasure
from rankboard.domain.import_file import RowChunk
from rankboard.domain.import_job import ERASED_REASON, ImportJob
from rankboard.domain.import_parsing import ImportParsing
from rankboard.domain.partition_merge import list_parts
from rankboard.import_parser import MAX_ROWS, read_chunks, sort_chunk_runs, sort_chunk_windows
from rankboard.redis_store import (
    ban_repository,
    erasure_lookup,
    erasure_repository,
    import_repository,
)
from rankboard.redis_store.game_ban_cache import GameBanCache
from rankboard.redis_store.import_repository import FilteredChunk, Lease
from rankboard.redis_store.memory import MemoryUsage
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.services.import_session import ImportSession, require_capacity

CHUNKS_PER_PIPELINE = 16
# Concurrent imports check the memory independently, so each can pass the limit by this much.
PIPELINE_MEMORY_FRACTION = 0.01


def stage_file(session: ImportSession, job: ImportJob, file: BufferedReader) -> ImportJob | None:
    """Stage the chunks that are not staged yet, parsing the next ones while Redis works.

    The rows are validated against the definition as it is now, whatever updates follow.
    """
    context, board = session.context, session.board
    # A later erasure adds its player to the job, so it need not be looked up.
    erasure_secret = erasure_repository.get_secret(context.redis)
    staged_counts = [part.chunk_count for part in list_parts(job)]
    unstaged = (
        chunk
        for chunk in _read_chunks(board, job, file, context.clock())
        if chunk.chunk_index >= staged_counts[chunk.partition]
    )
    parsed: list[FilteredChunk] = []

    def parse_chunks() -> None:
        parsed.extend(islice(unstaged, CHUNKS_PER_PIPELINE - len(parsed)))

    parse_chunks()
    while parsed and needs_file(job):
        usage = session.read_projected_usage(job)
        chunks, byte_count = _take_pipeline(board, parsed, usage)
        require_capacity(job, usage, byte_count)
        if erasure_secret:
            player_batches = [chunk.rows.players for chunk in chunks if chunk.rows.players]
            erasures = erasure_lookup.find_erasures(context.redis, erasure_secret, player_batches)
            chunks = [_drop_erased_rows(board, job, chunk, erasures) for chunk in chunks]
        session.run(_mark_banned_players, context.game_bans, chunks)
        lease = Lease(context.clock(), usage)
        latest = session.run(import_repository.stage_chunks, job, chunks, lease, parse_chunks)
        if not latest:
            return None
        job = latest
    return job


def needs_file(job: ImportJob) -> bool:
    """One partition can lose its last chunks after another has started to publish."""
    return not job.is_finished and any(part.phase == "staging" for part in list_parts(job))


def _mark_banned_players(
    runner: ScriptRunner, game_bans: GameBanCache, chunks: list[FilteredChunk]
) -> None:
    players_by_partition = defaultdict[int, list[bytes]](list)
    for chunk in chunks:
        players_by_partition[chunk.partition] += chunk.rows.players
    runners = runner.list_partition_runners()
    for partition, players in players_by_partition.items():
        ban_repository.mark_banned_players(runners[partition], game_bans, players)


def _get_first_timestamp_micros(job: ImportJob) -> int:
    """Rows without a timestamp get consecutive ones, which in a replace precede `as_of`."""
    return job.as_of_micros - MAX_ROWS * (job.mode == "replace")


def _read_chunks(
    board: Board, job: ImportJob, file: BufferedReader, now_micros: int
) -> Iterator[FilteredChunk]:
    parsing = ImportParsing.from_job(job, board, import_repository.get_batch_size(board))
    board = parsing.apply_to(board)
    chunks = read_chunks(
        file,
        board,
        job.decode_options(),
        period=board.get_stored_period(job.period.id),
        chunk_size=parsing.chunk_size,
        first_timestamp_micros=_get_first_timestamp_micros(job),
        as_of_micros=job.as_of_micros,
        now_micros=now_micros,
    )
    ordered_chunks = _order_rows(board, parsing, chunks)
    partition_count, chunk_counts = board.definition.partitions, Counter[int]()
    for partition, chunk in route_chunks(ordered_chunks, partition_count, parsing.chunk_size):
        yield FilteredChunk(chunk_counts[partition], chunk, partition=partition)
        chunk_counts[partition] += 1


def _order_rows(
    board: Board, parsing: ImportParsing, chunks: Iterator[RowChunk]
) -> Iterator[RowChunk]:
    # Leagues are assigned in file order.
    if board.definition.has_leagues:
        return chunks
    if parsing.order_version == 1:
        return sort_chunk_runs(chunks, has_growing_runs=False)
    chunks = sort_chunk_runs(chunks, has_growing_runs=True)
    if not board.definition.groups:
        return chunks
    # A script then writes the totals of few groups, and inserts neighboring members.
    return sort_chunk_windows(chunks, board.codec.extract_groups)


def _take_pipeline(
    board: Board, parsed: list[FilteredChunk], usage: MemoryUsage
) -> tuple[list[FilteredChunk], int]:
    """Remove the next chunks from `parsed`, and return them with their estimated size in Redis."""
    chunks, byte_count = list[FilteredChunk](), 0
    while parsed and byte_count <= PIPELINE_MEMORY_FRACTION * usage.max_bytes:
        chunks.append(parsed.pop(0))
        if usage.max_bytes:
            byte_count += import_repository.estimate_chunk_bytes(board, chunks[-1].rows)
    return chunks, byte_count


def _drop_erased_rows(
    board: Board, job: ImportJob, chunk: FilteredChunk, erasures: dict[bytes, int]
) -> FilteredChunk:
    """Drop the rows that predate an erasure. The script decides where the order is unknown."""
    rows, first_timestamp_micros = chunk.rows, _get_first_timestamp_micros(job)
    if erasures.keys().isdisjoint(rows.players):
        return chunk
    keep_flags, possibly_erased_players = [True] * len(rows.players), []
    for index, player in enumerate(rows.players):
        if not (erased_at_micros := erasures.get(player)):
            continue
        timestamp_micros = board.codec.unpack_timestamp(rows.records[index])
        if job.as_of_micros <= erased_at_micros:
            order = ErasureOrder.BEFORE
        elif 0 <= timestamp_micros - first_timestamp_micros < rows.line_numbers[index]:
            order = ErasureOrder.UNKNOWN  # The timestamp was generated, not read from the file.
        else:
            order = compare_with_erasure(timestamp_micros, erased_at_micros)
        keep_flags[index] = order is not ErasureOrder.BEFORE
        if order is ErasureOrder.UNKNOWN:
            possibly_erased_players.append(player)
    erased_counts = Counter({ERASED_REASON: keep_flags.count(False)})
    kept_rows = RowChunk(
        list(compress(rows.line_numbers, keep_flags)),
        list(compress(rows.players, keep_flags)),
        list(compress(rows.records, keep_flags)),
        dict(Counter(rows.skipped_by_reason) + erased_counts),
        rows.rounded_count,
    )
    return chunk._replace(rows=kept_rows, possibly_erased_players=possibly_erased_players)
