"""Reads the boards' outboxes, which includes/outbox.lua writes."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from rankboard.domain.board import BoardRef
from rankboard.domain.events import Event, build_event
from rankboard.redis_store import keys
from rankboard.redis_store.client import RedisClient
from rankboard.redis_store.pipeline import Command, Pipeline
from rankboard.redis_store.script_loader import load_script

SCAN_BATCH_SIZE = 1000


class OutboxBatch(NamedTuple):
    """The oldest entries of a board's two streams, by entry id."""

    ref: BoardRef
    events: dict[bytes, Event]
    overtakes: dict[bytes, Event]
    dropped_count: int = 0


def filter_nonempty(client: RedisClient, refs: Sequence[BoardRef]) -> list[BoardRef]:
    """Use one round trip. A board whose node is unavailable is omitted, so it delays no other."""
    pipelines = [_build_pipeline(ref, (b"EXISTS", *_build_keys(ref)[:2])) for ref in refs]
    _execute_pipelines(client, pipelines)
    return list(compress(refs, (any(pipeline.replies) for pipeline in pipelines)))


def read_batches(client: RedisClient, refs: Sequence[BoardRef], limit: int) -> list[OutboxBatch]:
    """Read up to `limit` entries of each stream. Empty and unavailable outboxes are omitted."""
    pipelines = []
    for ref in refs:
        *stream_keys, overflow_key = _build_keys(ref)
        commands: list[Command] = [
            (b"XRANGE", key, "-", "+", "COUNT", limit) for key in stream_keys
        ]
        pipelines.append(_build_pipeline(ref, *commands, (b"GET", overflow_key)))
    _execute_pipelines(client, pipelines)
    batches = []
    for ref, pipeline in zip(refs, pipelines, strict=True):
        if not pipeline.error and any(pipeline.replies[:2]):
            events, overtakes = (_parse_entries(ref, reply) for reply in pipeline.replies[:2])
            batches.append(OutboxBatch(ref, events, overtakes, int(pipeline.replies[2] or 0)))
    return batches


def acknowledge_batches(client: RedisClient, batches: Sequence[OutboxBatch]) -> None:
    sha, pipelines = load_script("acknowledge_outbox").sha, []
    for ref, events, overtakes, dropped_count in batches:
        events_key, overtakes_key, overflow_key = _build_keys(ref)
        events_command: Command = (b"EVALSHA", sha, 2, events_key, overflow_key, 0, *events)
        overtakes_arguments: Command = (overtakes_key, overflow_key, dropped_count, *overtakes)
        overtakes_command = (b"EVALSHA", sha, 2, *overtakes_arguments)
        pipelines.append(_build_pipeline(ref, events_command, overtakes_command))
    _execute_pipelines(client, pipelines)
    for pipeline in pipelines:
        pipeline.get_replies()


def iter_overtakes(
    client: RedisClient, refs: Sequence[BoardRef]
) -> Iterator[tuple[BoardRef, dict[bytes, Event]]]:
    """Yield every recorded overtake, in pages. An unavailable node raises an error."""
    # The first round trip only finds the streams that exist, so its replies stay small.
    pipelines = [_build_pipeline(ref, (b"EXISTS", _build_keys(ref)[1])) for ref in refs]
    _execute_pipelines(client, pipelines)
    for ref in compress(refs, [pipeline.get_replies()[0] for pipeline in pipelines]):
        key, slot, start = _build_keys(ref)[1], keys.get_board_slot(ref.board_id), b"-"
        while reply := client.execute(slot, (b"XRANGE", key, start, "+", "COUNT", SCAN_BATCH_SIZE)):
            yield ref, _parse_entries(ref, reply)
            if len(reply) < SCAN_BATCH_SIZE:
                break
            start = b"(" + reply[-1][0]


def _build_keys(ref: BoardRef) -> list[str]:
    return [keys.build_ref_key(ref, name) for name in ("OUTBOX", "OVERTAKES", "OUTBOX_OVERFLOW")]


def _build_pipeline(ref: BoardRef, *commands: Command) -> Pipeline:
    return Pipeline(keys.get_board_slot(ref.board_id), commands)


def _execute_pipelines(client: RedisClient, pipelines: list[Pipeline]) -> None:
    if pipelines:
        client.execute_pipelines(pipelines)


def _parse_entries(ref: BoardRef, entries: list[tuple[bytes, list[bytes]]]) -> dict[bytes, Event]:
    events = {}
    for entry_id, fields in entries:
        event_type, key, at_micros, data = map(bytes.decode, fields[1::2])
        key = key or f"{entry_id.decode()} {at_micros}"
        events[entry_id] = build_event(ref, event_type, key, int(at_micros), data)
    return events
