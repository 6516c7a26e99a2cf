"""An import's file: the options for reading it, its validated rows and its errors."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

ImportMode = Literal["merge", "replace"]
ImportFormat = Literal["csv", "jsonl", "json", "xlsx"]
Heading = Annotated[str, Meta(min_length=1, max_length=200)]
# Null skips the row.
ScoreAliases = Annotated[
    dict[Annotated[str, Meta(max_length=100)], Decimal | None], Meta(max_length=100)
]


class ImportOptions(Struct, frozen=True, forbid_unknown_fields=True):
    period: Annotated[str, Meta(max_length=64)] | None = None
    mode: ImportMode | None = None
    live_scores: Literal["replay", "discard"] | None = None
    format: ImportFormat | None = None
    map: Annotated[dict[Heading, Heading], Meta(max_length=16)] = {}
    encoding: Annotated[str, Meta(max_length=40)] = "utf-8"
    date_order: Literal["dmy", "mdy"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    time_notation: Literal["m:ss", "h:mm"] | None = None
    timezone: Annotated[str, Meta(max_length=64)] | None = None
    score_aliases: ScoreAliases = {}
    header: bool = True
    out_of_period: Literal["fail", "skip", "keep"] = "fail"
    allow_shrink: bool = False
    announce: bool = False


class LineError(Struct, frozen=True):
    """`line` is null for an error that concerns the whole file."""

    line: int | None
    detail: str


class RowChunk(NamedTuple):
    """Validated rows, as parallel lists.

    The counts are increments: only their sums over all chunks of a file are meaningful.
    """

    line_numbers: Sequence[int]
    players: list[bytes]
    records: list[bytes]
    skipped_by_reason: dict[str, int]
    rounded_count: int
