"""Limits the board-wide counts of scores, from each partition's reply to sample_scores.lua.

A value is the first column as an unsigned integer, so a lower one has a better rank.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import count
from struct import unpack
from typing import Any

from rankboard.domain.score_codec import COLUMN_BYTES


class PartitionSample:
    def __init__(self, bounds: Sequence[int], reply: list[Any]) -> None:
        self.total, counts, series = reply
        self._counts_by_bound = dict(zip(bounds, counts, strict=True))
        self._bounds = sorted(self._counts_by_bound)
        values_by_index: dict[int, int] = {}
        for first_index, spacing, packed_values in series:
            values = unpack(f">{len(packed_values) // COLUMN_BYTES}Q", packed_values)
            values_by_index.update(zip(count(first_index, spacing), values, strict=False))
        self._indexes = sorted(values_by_index)
        self.values = sorted(values_by_index.values())

    def count_before(self, bound: int) -> tuple[int, int]:
        """Return the least and the greatest possible number of rows with a lower value."""
        counts, bounds, indexes = self._counts_by_bound, self._bounds, self._indexes
        if bound in counts:
            return counts[bound], counts[bound]
        sample, position = bisect_left(self.values, bound), bisect_left(bounds, bound)
        min_count = indexes[sample - 1] + 1 if sample else 0
        max_count = indexes[sample] if sample < len(indexes) else self.total
        if position:
            min_count = max(min_count, counts[bounds[position - 1]])
        if position < len(bounds):
            max_count = min(max_count, counts[bounds[position]])
        return min_count, max_count


class BoardSample:
    """The samples of all partitions, from one round trip. At least one must have a row."""

    def __init__(self, bounds: Sequence[int], replies: list[Any]) -> None:
        self._partitions = [PartitionSample(bounds, reply) for reply in replies if reply[0]]
        self.total = sum(partition.total for partition in self._partitions)
        first_value = min(partition.values[0] for partition in self._partitions)
        last_value = max(partition.values[-1] for partition in self._partitions)
        self.extremes = first_value, last_value
        # The values at which a limit of `count_before` can change.
        values = [value for bound in bounds for value in (bound - 1, bound)]
        values = [value for value in values if first_value <= value <= last_value]
        for partition in self._partitions:
            values += partition.values
        self._values = sorted(values)

    def count_before(self, bound: int) -> tuple[int, int]:
        limits = [partition.count_before(bound) for partition in self._partitions]
        min_counts, max_counts = zip(*limits, strict=True)
        return sum(min_counts), sum(max_counts)

    def find_value(self, index: int) -> tuple[int, int]:
        """Return the least and the greatest possible value of the row at the board-wide `index`."""
        values = self._values
        position = bisect_left(values, index + 1, key=lambda value: self.count_before(value + 1)[0])
        max_value = values[position]
        if self.count_before(max_value)[1] <= index:
            return max_value, max_value
        position = bisect_left(values, index + 1, key=lambda value: self.count_before(value + 1)[1])
        return values[position], max_value
