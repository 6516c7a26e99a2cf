"""The fields of requests. Generated from docs/openapi.json by `make openapi`. Do not edit."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, Required, TypedDict

type SubmittedValue = int | float | Decimal | str
type SubmittedScore = SubmittedValue | Mapping[str, SubmittedValue]


class Batch(TypedDict, total=False):
    scores: Required[Sequence[Submission]]


class BoardConflict(TypedDict, total=False):
    """A board that rejected the template's definition, and keeps its earlier one."""

    board: Required[str]
    detail: Required[str]


class BoardDefinition(TypedDict, total=False):
    """`id` is accepted too, so that the response of GET can be edited and sent with PUT."""

    title: str | None
    columns: Sequence[Column]
    operator: Literal["best", "latest", "sum"]
    ties: Literal["first", "shared", "dense"]
    periods: Sequence[
        Literal["hourly", "daily", "weekly", "monthly", "yearly", "all-time", "season"]
    ]
    timezone: str
    reset_at: str
    week_starts: Literal[
        "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
    ]
    grace_minutes: int
    review_minutes: int
    keep: int
    groups: Mapping[str, Grouping]
    seasons: Sequence[Season]
    tiers: Tiers | None
    movement: bool
    history: int
    max_submissions: int | None
    watch_top: int
    name_search: bool
    public: bool
    public_ids: bool
    player_access: Literal["none", "read", "write"]
    partitions: int
    id: str | None


class BoardDefinitionPatch(TypedDict, total=False):
    """RFC 7396. Null restores a default, and an array is replaced whole."""

    title: str | None
    columns: Sequence[Column] | None
    operator: Literal["best", "latest", "sum"] | None
    ties: Literal["first", "shared", "dense"] | None
    periods: (
        Sequence[Literal["hourly", "daily", "weekly", "monthly", "yearly", "all-time", "season"]]
        | None
    )
    timezone: str | None
    reset_at: str | None
    week_starts: (
        Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"] | None
    )
    grace_minutes: int | None
    review_minutes: int | None
    keep: int | None
    groups: Mapping[str, Grouping | None] | None
    seasons: Sequence[Season] | None
    tiers: Tiers | None
    movement: bool | None
    history: int | None
    max_submissions: int | None
    watch_top: int | None
    name_search: bool | None
    public: bool | None
    public_ids: bool | None
    player_access: Literal["none", "read", "write"] | None
    partitions: int | None
    id: str | None


class BoardRanksRequest(TypedDict, total=False):
    player: str | int | None
    boards: Required[Sequence[str]]
    period: str | None
    ago: int


class BoardSubmission(TypedDict, total=False):
    player: str | int | None
    score: Required[SubmittedScore]
    name: str | None
    metadata: Mapping[str, Any] | None
    groups: Mapping[str, str | int | None] | None
    achieved_at: datetime | str | None
    id: str | int | None
    board: Required[str]


class Column(TypedDict, total=False):
    name: str
    order: Literal["desc", "asc"]
    decimals: int
    min: int | float | Decimal | str | None
    max: int | float | Decimal | str | None
    label: str | None
    unit: str | None
    format: Literal["number", "duration"]
    operator: Literal["best", "latest"] | None


class CorrectionRequest(TypedDict, total=False):
    player: Required[str | int]
    reason: Required[str]


class Division(TypedDict, total=False):
    """`promote` and `demote` are the sizes of the zones in a full league."""

    id: Required[str]
    promote: int
    demote: int


class Friends(TypedDict, total=False):
    players: Required[Sequence[str | int]]


class GroupChange(TypedDict, total=False):
    groups: Mapping[str, str | int | None]
    division: str | None


class Grouping(TypedDict, total=False):
    """One way to group players. `total` ranks the groups; `size` makes them leagues."""

    total: Literal["sum", "mean"] | None
    size: int | None
    divisions: Sequence[Division] | None
    demote_idle: bool


class ImportOptions(TypedDict, total=False):
    period: str | None
    mode: Literal["merge", "replace"] | None
    live_scores: Literal["replay", "discard"] | None
    format: Literal["csv", "jsonl", "json", "xlsx"] | None
    map: Mapping[str, str]
    encoding: str
    date_order: Literal["dmy", "mdy"] | None
    decimal_mark: Literal[".", ","] | None
    time_notation: Literal["m:ss", "h:mm"] | None
    timezone: str | None
    score_aliases: Mapping[str, int | float | Decimal | str | None]
    header: bool
    out_of_period: Literal["fail", "skip", "keep"]
    allow_shrink: bool
    announce: bool


class MultiBoardBatchRequest(TypedDict, total=False):
    scores: Required[Sequence[BoardSubmission]]


class Rename(TypedDict, total=False):
    name: Required[str]


class RestoreRequest(TypedDict, total=False):
    backup: Required[str]
    kinds: Sequence[str]
    position: int
    frames: str
    complete: bool


class Season(TypedDict, total=False):
    id: Required[str]
    starts_at: Required[datetime | str]
    ends_at: Required[datetime | str]


class SetScoreRequest(TypedDict, total=False):
    score: Required[SubmittedScore]
    achieved_at: datetime | str | None
    reason: str | None


class Submission(TypedDict, total=False):
    player: str | int | None
    score: Required[SubmittedScore]
    name: str | None
    metadata: Mapping[str, Any] | None
    groups: Mapping[str, str | int | None] | None
    achieved_at: datetime | str | None
    id: str | int | None


class TemplateProgress(TypedDict, total=False):
    """`pending` is true while the last update has not reached every board."""

    boards: Required[int]
    pending: Required[bool]
    conflicts: Required[Sequence[BoardConflict]]


class TemplateResource(TypedDict, total=False):
    """`id` is accepted and `status` is ignored, so that a response can be sent with PUT."""

    title: str | None
    columns: Sequence[Column]
    operator: Literal["best", "latest", "sum"]
    ties: Literal["first", "shared", "dense"]
    periods: Sequence[
        Literal["hourly", "daily", "weekly", "monthly", "yearly", "all-time", "season"]
    ]
    timezone: str
    reset_at: str
    week_starts: Literal[
        "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
    ]
    grace_minutes: int
    review_minutes: int
    keep: int
    groups: Mapping[str, Grouping]
    seasons: Sequence[Season]
    tiers: Tiers | None
    movement: bool
    history: int
    max_submissions: int | None
    watch_top: int
    name_search: bool
    public: bool
    public_ids: bool
    player_access: Literal["none", "read", "write"]
    partitions: int
    max_boards: int
    id: str | None
    status: TemplateProgress | None


class TemplateResourcePatch(TypedDict, total=False):
    """RFC 7396. Null restores a default, and an array is replaced whole."""

    title: str | None
    columns: Sequence[Column] | None
    operator: Literal["best", "latest", "sum"] | None
    ties: Literal["first", "shared", "dense"] | None
    periods: (
        Sequence[Literal["hourly", "daily", "weekly", "monthly", "yearly", "all-time", "season"]]
        | None
    )
    timezone: str | None
    reset_at: str | None
    week_starts: (
        Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"] | None
    )
    grace_minutes: int | None
    review_minutes: int | None
    keep: int | None
    groups: Mapping[str, Grouping | None] | None
    seasons: Sequence[Season] | None
    tiers: Tiers | None
    movement: bool | None
    history: int | None
    max_submissions: int | None
    watch_top: int | None
    name_search: bool | None
    public: bool | None
    public_ids: bool | None
    player_access: Literal["none", "read", "write"] | None
    partitions: int | None
    max_boards: int | None
    id: str | None
    status: TemplateProgress | None


class TierLevel(TypedDict, total=False):
    id: Required[str]
    cutoff: int | float | Decimal | str | None


class Tiers(TypedDict, total=False):
    """Levels from best to worst. Cutoffs are inclusive; a last level without one takes the
    rest."""

    by: Required[Literal["rank", "percent", "score"]]
    within: str | None
    levels: Required[Sequence[TierLevel]]


class ViewerTokenRequest(TypedDict, total=False):
    player: str | int | None


class WebhookRequest(TypedDict, total=False):
    """Without `boards`, it covers every board. `rotate_secret` replaces the signing
    secret."""

    url: Required[str]
    events: Required[
        Sequence[
            Literal["period.closed", "period.corrected", "import.finished", "player.overtaken"]
        ]
    ]
    boards: Sequence[str] | None
    rotate_secret: bool
