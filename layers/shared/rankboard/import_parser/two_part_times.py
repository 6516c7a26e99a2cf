"""Detects a time such as 2:06 that the rest of its column suggests is h:mm, not m:ss."""

import re
from itertools import pairwise

from rankboard.import_parser.errors import InvalidFileError
from rankboard.import_parser.row_batch import LocatedCell, RowBatch

# Times are suspect if the next longer one is this many times as long, and this long.
_MIN_GAP_FACTOR = 10
_MIN_LONG_TIME_SECONDS = 20 * 60
# As h:mm, a suspect time is plausible up to this multiple of the longest time.
_MAX_PLAUSIBLE_FACTOR = 3
# Bounds the memory. So many distinct times leave no gap.
_MAX_DISTINCT_TIMES = 20_000
# h:mm:ss without its seconds, which keeps the distinct matches few, or a time of two parts.
_TIME = re.compile(r"\n([0-9]{1,4}+:[0-9]{1,2}+(?::|(?=\n)))")
_NONZERO_FRACTION = re.compile(r"[.,](?<=:[0-9]{2}.)0*+[1-9]")
_HEADING_IN_HOURS = re.compile(
    r"\bhh?\]?:mm\b(?!:s)|[(\[](?:h|hrs?|hours)[)\]]$|^(?:\D*[ _])?(?:hrs|hours)\b", re.IGNORECASE
)


class TwoPartTimeDetector:
    def __init__(self, path: str) -> None:
        self._path = path
        self._cell_by_time: dict[str, LocatedCell] = {}
        self._is_unambiguous = False

    def observe_batch(self, batch: RowBatch) -> None:
        if self._is_unambiguous or batch.is_archive:
            return
        texts = batch.list_displayed_texts(self._path)
        joined_texts = "\n".join(["", *texts, ""])
        # A source that writes fractions of a second does not omit the seconds.
        if _NONZERO_FRACTION.search(joined_texts) or len(self._cell_by_time) > _MAX_DISTINCT_TIMES:
            self._is_unambiguous = True
        elif new_times := set(_TIME.findall(joined_texts)).difference(self._cell_by_time):
            for index, text in enumerate(texts):
                if (match := _TIME.match(f"\n{text}\n")) and match[1] in new_times:
                    new_times.remove(match[1])
                    self._cell_by_time[match[1]] = batch.locate_cell(self._path, index, match[1])

    def validate_column(self) -> None:
        if self._is_unambiguous:
            return
        times = sorted(filter(_to_seconds, self._cell_by_time), key=_to_seconds)
        cells = [self._cell_by_time[time] for time in times if not time.endswith(":")]
        if not cells:
            return
        if _HEADING_IN_HOURS.search(cells[0].heading):
            raise _build_error(min(cells), "the heading names hours")
        if 60 * _to_seconds(times[0]) > _MAX_PLAUSIBLE_FACTOR * _to_seconds(times[-1]):
            return
        for time, next_time in pairwise(times):
            if time.endswith(":"):
                return
            min_seconds = max(_MIN_GAP_FACTOR * _to_seconds(time), _MIN_LONG_TIME_SECONDS)
            if _to_seconds(next_time) >= min_seconds:
                line_number = self._cell_by_time[next_time].line_number
                cause = f"as m:ss it is far shorter than the time on line {line_number}"
                raise _build_error(cells[0], cause)


def _to_seconds(time: str) -> int:
    first, second, *_ = time.split(":")
    return (60 * int(first) + int(second)) * (60 if time.endswith(":") else 1)


def _build_error(cell: LocatedCell, cause: str) -> InvalidFileError:
    return InvalidFileError.from_detail(
        cell.line_number,
        f"{cell.heading}: {cell.text} may be h:mm or m:ss, because {cause}; write it as h:mm:ss,"
        ' or set `time_notation` to "h:mm" or "m:ss"',
    )
