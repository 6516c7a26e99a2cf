"""Divides time into periods, in a board's time zone."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from rankboard.clock import HOUR_MICROS, to_datetime, to_micros
from rankboard.domain.errors import InvalidInputError
from rankboard.domain.period import (
    ALL_TIME,
    RESET_INFIX,
    Period,
    PeriodKind,
    Season,
    infer_period_kind,
)

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

SUPPORTED_YEARS = range(1900, 9999)


class Calendar:
    """Gives the periods of each kind consecutive indexes, so that an offset is an addition."""

    def __init__(
        self, timezone: str, reset_at: str, week_starts: Weekday, seasons: Sequence[Season]
    ) -> None:
        self._zone = ZoneInfo(timezone)
        self._reset_at = time.fromisoformat(reset_at)
        self._first_weekday = get_args(Weekday).index(week_starts)
        self._seasons = [
            _create_period(
                season.id, "season", to_micros(season.starts_at), to_micros(season.ends_at)
            )
            for season in sorted(seasons, key=lambda season: season.starts_at)
        ]
        # Hours start at the same minute as days. A fixed date determines it, so it never shifts.
        self._hour_offset_micros = self._get_day_start(date(2026, 1, 1)) % HOUR_MICROS
        self._get_period = lru_cache(maxsize=32)(self._build_period)
        # The last result for each kind, after its start and its end.
        self._last_results: dict[PeriodKind, tuple[float, float, Period]] = {}

    def find_period_at(self, kind: PeriodKind, timestamp_micros: int) -> Period | None:
        """Return the period that contains the timestamp. Only seasons have gaps."""
        last_result = self._last_results.get(kind)
        if last_result and last_result[0] <= timestamp_micros < last_result[1]:
            return last_result[2]
        if kind == "season" and not self._seasons:
            return None
        period = self._get_period(kind, self._get_index_at(kind, timestamp_micros))
        self._last_results[kind] = period.start_micros, period.end_micros, period
        return period if period.contains(timestamp_micros) else None

    def get_current_period(self, kind: PeriodKind, now_micros: int) -> Period:
        """Return the period that `kind` selects in a read: between seasons, the last to start."""
        if period := self.find_period_at(kind, now_micros):
            return period
        if not self._seasons:
            raise InvalidInputError("period: the board has no seasons yet")
        return self._seasons[self._get_index_at(kind, now_micros)]

    def get_offset_period(self, period: Period, offset: int) -> Period | None:
        """Return the period `offset` periods later; a negative `offset` is earlier."""
        if not offset:
            return period
        if period.kind == "all-time":
            return None
        index = self._get_index_at(period.kind, int(period.start_micros)) + offset
        try:
            return self._get_period(period.kind, index)
        except ValueError, OverflowError, IndexError:
            return None

    def find_period_by_id(self, period_id: str) -> Period | None:
        base_period_id, infix, reset_at = period_id.partition(RESET_INFIX)
        kind = infer_period_kind(base_period_id)
        try:
            period = self._get_period(kind, self._parse_index(kind, base_period_id))
            if infix:
                period = period.build_reset_period(to_micros(datetime.fromisoformat(reset_at)))
        except ValueError, OverflowError, TypeError:
            return None
        return period if period.id == period_id else None

    def _get_index_at(self, kind: PeriodKind, timestamp_micros: int) -> int:
        match kind:
            case "all-time":
                return 0
            case "season":
                started_count = bisect_right(
                    self._seasons, timestamp_micros, key=lambda season: int(season.start_micros)
                )
                return max(started_count - 1, 0)
            case "hourly":
                return (timestamp_micros - self._hour_offset_micros) // HOUR_MICROS
        # Starting from the next day also handles a UTC offset change back across midnight.
        day = to_datetime(timestamp_micros).astimezone(self._zone).date() + timedelta(days=1)
        while self._get_day_start(day) > timestamp_micros:
            day -= timedelta(days=1)
        return self._get_index_of_day(kind, day)

    def _get_index_of_day(self, kind: PeriodKind, day: date) -> int:
        match kind:
            case "daily":
                return day.toordinal()
            case "weekly":
                return (day.toordinal() - 1 - self._first_weekday) // 7
            case "monthly":
                return day.year * 12 + day.month - 1
        return day.year

    def _parse_index(self, kind: PeriodKind, period_id: str) -> int:
        match kind:
            case "all-time":
                return 0
            case "season":
                return [season.id for season in self._seasons].index(period_id)
            case "hourly":
                return to_micros(datetime.fromisoformat(f"{period_id}:00Z")) // HOUR_MICROS
        day_suffix = {"weekly": "-4", "monthly": "-01", "yearly": "-01-01"}.get(kind, "")
        return self._get_index_of_day(kind, date.fromisoformat(period_id + day_suffix))

    def _build_period(self, kind: PeriodKind, index: int) -> Period:
        match kind:
            case "all-time":
                return ALL_TIME
            case "season":
                if index < 0:
                    raise IndexError(f"season index {index} is negative")
                return self._seasons[index]
            case "hourly":
                start_micros = index * HOUR_MICROS + self._hour_offset_micros
                period_id = f"{to_datetime(start_micros):%Y-%m-%dT%H}"
                return _create_period(period_id, kind, start_micros, start_micros + HOUR_MICROS)
        first_day, end_day = self._get_first_day(kind, index), self._get_first_day(kind, index + 1)
        # A week has the id of the ISO week that contains most of its days.
        id_day = first_day + timedelta(days=3 if kind == "weekly" else 0)
        id_format = {"daily": "%Y-%m-%d", "weekly": "%G-W%V", "monthly": "%Y-%m"}.get(kind, "%Y")
        start_micros, end_micros = self._get_day_start(first_day), self._get_day_start(end_day)
        return _create_period(id_day.strftime(id_format), kind, start_micros, end_micros)

    def _get_first_day(self, kind: PeriodKind, index: int) -> date:
        match kind:
            case "daily":
                return date.fromordinal(index)
            case "weekly":
                return date.fromordinal(index * 7 + 1 + self._first_weekday)
            case "monthly":
                return date(index // 12, index % 12 + 1, 1)
        return date(index, 1, 1)

    def _get_day_start(self, day: date) -> int:
        return to_micros(datetime.combine(day, self._reset_at, self._zone))


# Most boards have the same calendar, and so share its cached periods.
get_calendar = lru_cache(maxsize=256)(Calendar)


def _create_period(period_id: str, kind: PeriodKind, start_micros: int, end_micros: int) -> Period:
    starts_at = to_datetime(start_micros)
    if starts_at.year not in SUPPORTED_YEARS:
        raise ValueError(f"year {starts_at.year} is outside the supported range")
    return Period(period_id, kind, starts_at, to_datetime(end_micros))
