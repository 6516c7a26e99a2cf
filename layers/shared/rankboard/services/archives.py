"""Saves a period's final standings to the object store, and announces them."""

from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec import json

from rankboard.domain.archive import ARCHIVE_FORMAT_VERSION, ArchiveManifest
from rankboard.domain.archive_ranking import ArchiveRanker
from rankboard.domain.archive_rows import ArchiveRow, ArchiveRules, decode_rows
from rankboard.domain.board import Board
from rankboard.domain.errors import DataLossError
from rankboard.domain.period import Period
from rankboard.object_store import archive_file, keys
from rankboard.redis_store import (
    correction_repository,
    group_rankings,
    merged_ranking,
    period_repository,
    ranking_reader,
)
from rankboard.redis_store.script_runner import ScriptRunner
from rankboard.redis_store.watermark_repository import GLOBAL_REF, get_watermark
from rankboard.services.context import AppContext
from rankboard.services.events import finish_event, prepare_event


def save_archive(
    context: AppContext, board: Board, period: Period, *, is_announced: bool
) -> tuple[ArchiveManifest, bool]:
    """Write a sealed period's archive unless it exists, then verify the stored object.

    Return its manifest, and whether it has the same rows as Redis.
    """
    runner, key = context.get_first_runner(board), keys.build_archive_key(board, period.id)
    watermark = get_watermark(context.redis, GLOBAL_REF)
    total = period_repository.count_entries(runner, [period])[0]
    rules = ArchiveRules.from_definition(
        board.definition, board.get_ties(period), is_reset=period.is_reset
    )
    draft_manifest = ArchiveManifest(
        period,
        total,
        "",
        is_announced,
        watermark=watermark,
        groups_sha256=_save_groups(context, board, period, rules),
    )
    pages = _iter_archive_pages(runner, period, rules, total)
    redis_sha256 = archive_file.create_archive(
        context.object_store, key, draft_manifest, pages, rules
    )
    manifest = archive_file.verify_archive(context.object_store, key)
    return manifest, manifest.sha256 == redis_sha256


def publish_archive(
    context: AppContext,
    board: Board,
    manifest: ArchiveManifest,
    *,
    should_free: bool = False,
    had_event: bool = False,
) -> None:
    """Announce before registering, because later runs skip a registered period.

    With `had_event`, an archive that is already announced gets no webhook event.
    """
    runner, period_id, event = context.get_first_runner(board), manifest.period.id, None
    if manifest.is_announced and manifest.edition == 1:
        announcement = build_announcement(board, manifest)
        if _announce_archive(context, board, period_id, announcement) or not had_event:
            event = prepare_event(context, board, "period.closed", period_id, announcement)
        if event and any(correction_repository.get_manifests(runner, [period_id])):
            event = None
    period_repository.register_archive(runner, manifest, should_free=should_free, event=event)
    if event:
        finish_event(context, board, event)


def build_announcement(board: Board, manifest: ArchiveManifest) -> dict[str, object]:
    announcement = {
        "format": ARCHIVE_FORMAT_VERSION,
        "board": board.id,
        "incarnation": board.incarnation,
        "period": manifest.period,
        "total": manifest.total,
        "archive": keys.build_archive_key(board, manifest.name),
    }
    if manifest.groups_name:
        announcement["groups_archive"] = keys.build_archive_key(board, manifest.groups_name)
    return announcement


def _save_groups(
    context: AppContext, board: Board, period: Period, rules: ArchiveRules
) -> str | None:
    if not rules.ranked_groupings:
        return None
    pages = chain.from_iterable(
        group_rankings.iter_group_pages(context.get_first_runner(board), period, grouping)
        for grouping in rules.ranked_groupings
    )
    return archive_file.create_groups_file(context.object_store, board, period, pages)


def _iter_archive_pages(
    runner: ScriptRunner, period: Period, rules: ArchiveRules, total: int
) -> Iterator[Sequence[object]]:
    def iter_row_pages() -> Iterator[list[ArchiveRow]]:
        return map(
            decode_rows, map(json.Encoder().encode_lines, _iter_sealed_pages(runner, period))
        )

    if not rules.has_derived_fields:
        return _iter_sealed_pages(runner, period)
    ranker = ArchiveRanker(rules, total)
    ranker.count_groups(iter_row_pages())
    return map(ranker.rank_rows, iter_row_pages())


def _iter_sealed_pages(runner: ScriptRunner, period: Period) -> Iterator[Sequence[object]]:
    if runner.board.is_partitioned:
        yield from merged_ranking.iter_entry_pages(runner, period)
    else:
        yield from (page.entries for page in ranking_reader.iter_pages(runner, period))
    # An archive is written once, so it must not get rows from a Redis that has since rolled back.
    if not period_repository.filter_sealed(runner, [period], all):
        raise DataLossError


def _announce_archive(
    context: AppContext, board: Board, period_id: str, announcement: object
) -> bool:
    """S3 sends EventBridge an event for each new object. Return whether this call wrote it."""
    return context.object_store.put(
        keys.build_announcement_key(board, period_id),
        json.encode(announcement),
        content_type="application/json",
        if_absent=True,
    )
