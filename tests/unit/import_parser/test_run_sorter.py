import random
from itertools import batched, pairwise

import pytest

from rankboard.domain.import_file import RowChunk
from rankboard.import_parser import run_sorter, sort_chunk_runs, sort_chunk_windows

CHUNK_SIZE = 10
# A player and a record have 5 bytes each.
ROW_BYTES = 10


@pytest.fixture(autouse=True)
def _small_runs(monkeypatch):
    monkeypatch.setattr(run_sorter, "MIN_RUN_BYTES", 100 * ROW_BYTES)
    monkeypatch.setattr(run_sorter, "MAX_RUN_BYTES", 200 * ROW_BYTES)


def generate_rows(row_count):
    values = random.Random(7).sample(range(100_000), row_count)
    return [(index, b"%05d" % index, b"%05d" % value) for index, value in enumerate(values)]


def build_chunks(rows):
    return [
        RowChunk(*map(list, zip(*batch, strict=True)), {}, 0)
        for batch in batched(rows, CHUNK_SIZE, strict=True)
    ]


def list_rows(chunks):
    return [row for chunk in chunks for row in zip(*chunk[:3], strict=True)]


def get_last_digit(record):
    return record[-1:]


@pytest.mark.parametrize(
    ("has_growing_runs", "run_lengths"),
    [(False, [200] * 7), (True, [100] * 6 + [120, 150, 180, 200, 150])],
)
def test_sort_chunk_runs_sorts_each_run_by_record(has_growing_runs, run_lengths):
    """An import that resumes after an upgrade relies on exactly these runs."""
    rows = generate_rows(sum(run_lengths))
    offsets = [sum(run_lengths[:count]) for count in range(len(run_lengths) + 1)]
    runs = [sorted(rows[start:end], key=lambda row: row[2]) for start, end in pairwise(offsets)]

    chunks = sort_chunk_runs(build_chunks(rows), has_growing_runs=has_growing_runs)

    assert list_rows(chunks) == [row for run in runs for row in run]


def test_sort_chunk_windows_is_stable_within_each_window():
    rows = generate_rows(400)
    windows = batched(rows, run_sorter.CHUNKS_PER_WINDOW * CHUNK_SIZE, strict=False)
    expected_rows = [
        row for window in windows for row in sorted(window, key=lambda row: get_last_digit(row[2]))
    ]

    assert list_rows(sort_chunk_windows(build_chunks(rows), get_last_digit)) == expected_rows


def test_sorting_keeps_the_order_of_a_repeated_players_rows():
    rows = generate_rows(1000)
    for index in range(0, len(rows), 130):
        rows[index] = (index, b"again", rows[index][2])
    runs = sort_chunk_runs(build_chunks(rows), has_growing_runs=True)

    sorted_rows = list_rows(sort_chunk_windows(runs, get_last_digit))

    assert sorted(sorted_rows) == rows != sorted_rows
    assert [row for row in sorted_rows if row[1] == b"again"] == rows[::130]
