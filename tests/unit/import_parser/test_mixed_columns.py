"""Columns whose cells are each valid, but together have no single meaning."""

from datetime import time, timedelta
from decimal import Decimal

import pytest

from unit.import_parser.helpers import TWO_DECIMALS, assert_rejected, collect_errors, parse_scores
from unit.import_parser.test_xlsx_reader import build_workbook

RACE = {"columns": [{"order": "asc", "format": "duration"}]}
TENTHS = {"columns": [{"format": "duration", "decimals": 1}]}
PERCENT = {"columns": [{"decimals": 2, "unit": "%"}]}
# Longer than one batch.
FILLER_COUNT = 20_000


def build_csv(*cells):
    return "player;score\n" + "".join(f"p{index};{cell}\n" for index, cell in enumerate(cells))


def build_xlsx(*cells):
    return build_workbook([["player", "score"], *([f"p{i}", cell] for i, cell in enumerate(cells))])


def parse_values(file, definition, **options):
    return [float(score) for _, score in parse_scores(file, definition, **options)]


def test_two_part_time_error_names_both_cells_and_the_fixes():
    assert collect_errors(build_csv("2:05:30", "2:06", "2:10:12"), RACE) == [
        (
            3,
            "score: 2:06 may be h:mm or m:ss, because as m:ss it is far shorter than the time on"
            ' line 2; write it as h:mm:ss, or set `time_notation` to "h:mm" or "m:ss"',
        )
    ]


@pytest.mark.parametrize(
    ("file", "line"),
    [
        (build_csv("55:10", "58:20", "1:02", "1:06"), 4),
        (build_csv("0:48:10", "0:52"), 3),
        (build_csv("24:30:15", "25:10"), 3),
        (build_csv("2:06", *["2:05:30"] * FILLER_COUNT), 2),
        (build_csv(*["2:06"] * FILLER_COUNT, "2:05:30"), 2),
        (build_xlsx((time(2, 5, 30), "h:mm:ss"), (time(2, 6), "h:mm")), 3),
        ('{"player": "a", "score": "2:06"}\n{"player": "b", "score": "2:05:30"}', 1),
    ],
    ids=["10 km", "under an hour", "ultra", "first", "last", "xlsx", "jsonl"],
)
def test_two_part_time_that_fits_only_as_hours_is_rejected(file, line):
    assert_rejected(file, line, "may be h:mm or m:ss", RACE)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2:05", "2:06"], [125, 126]),
        (["19:05", "59:58", "1:00:05"], [1145, 3598, 3605]),
        (["0:05", "2:00", "19:00"], [5, 120, 1140]),
        (["5:00", "1:02:05"], [300, 3725]),
        (["2:05", "1:02:05.5"], [125, 3725.5]),
        (["2:06", "0:03:10", "2:05:30"], [126, 190, 7530]),
        (["2:06", "15:00", "2:05:30"], [126, 900, 7530]),
    ],
)
def test_two_part_time_is_otherwise_minutes_and_seconds(cells, expected):
    assert parse_values(build_csv(*cells), TENTHS) == expected


@pytest.mark.parametrize("heading", ["Time (h:mm)", "HH:MM", "Hours", "Time [h]"])
def test_two_part_time_under_a_heading_in_hours_is_rejected(heading):
    file, options = f"player,{heading}\na,2:06", {"map": {"score": heading}}
    assert_rejected(file, 2, "the heading names hours", RACE, **options)
    assert parse_values(file, RACE, time_notation="h:mm", **options) == [7560]


@pytest.mark.parametrize("heading", ["Time (h:mm:ss)", "[h:]mm:ss", "24 hours"])
def test_two_part_time_under_another_heading_is_accepted(heading):
    assert parse_values(f"player,{heading}\na,2:06", RACE, map={"score": heading}) == [126]


def test_time_notation_applies_only_to_two_part_times():
    file = build_csv("2:05:30", "2:06", "62:05", "90", "2'06")
    assert parse_values(file, RACE, time_notation="h:mm") == [7530, 7560, 223_500, 90, 126]
    assert parse_values(file, RACE, time_notation="m:ss") == [7530, 126, 3725, 90, 126]
    assert_rejected(build_csv("2:06.5"), 2, "`time_notation`", RACE, time_notation="h:mm")


def test_time_notation_keeps_workbook_cells_that_show_seconds():
    long_cell = (timedelta(hours=62, minutes=5), "[h]:mm")
    file = build_xlsx((time(2, 6), "h:mm"), (time(0, 45, 10), "mm:ss"), long_cell)
    assert parse_values(file, RACE, time_notation="h:mm") == [7560, 2710, 223_500]
    assert parse_values(build_xlsx(time(0, 2, 6), time(2, 5, 30)), RACE) == [126, 7530]


def test_export_is_not_ambiguous():
    export = "rank,player,name,score,achieved_at,metadata\n1,a,,2:06,,\n2,b,,2:05:30,,"
    assert parse_values(export, RACE) == [126, 7530]


@pytest.mark.parametrize(
    ("file", "line"),
    [
        (build_csv("0.85", "71.25%"), 2),
        (build_csv("71,25 %", "-0,85"), 3),
        (build_csv("5%", "1"), 3),
        (build_csv("120%", "1.35"), 3),
        (build_csv("0.85", *["70"] * FILLER_COUNT, "71.25%"), 2),
        (build_xlsx((0.7125, "0.00%"), 0.85), 3),
        ('{"player": "a", "score": "71.25%"}\n{"player": "b", "score": 0.85}', 2),
    ],
    ids=["point", "comma", "one", "above one", "distant", "xlsx", "jsonl"],
)
def test_fraction_among_percentages_is_rejected(file, line):
    assert_rejected(file, line, "may or may not mean hundredths, because", PERCENT)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.85", "71.25"], [0.85, 71.25]),
        (["0.85%", "71.25%"], [0.85, 71.25]),
        (["0", "8.5", "71.25%"], [0, 8.5, 71.25]),
    ],
)
def test_percent_column_accepts_unambiguous_cells(cells, expected):
    assert parse_values(build_csv(*cells), PERCENT) == expected


def test_score_alias_resolves_an_ambiguous_cell():
    file = build_csv("0.85", "71.25%", "-")
    aliases = {"0.85": Decimal(85), "-": Decimal("0.5")}
    assert parse_values(file, PERCENT, score_aliases=aliases) == [85, 71.25, 0.5]


@pytest.mark.parametrize(
    "file",
    [
        build_csv("$5", "7 €"),
        build_csv("\uff045", "(€7)", *["1"] * FILLER_COUNT),
        build_xlsx((5, '"$"#,##0.00'), (7.5, "#,##0.00\\ [$€-407]")),
    ],
    ids=["csv", "full width", "xlsx"],
)
def test_mixed_currencies_are_rejected(file):
    expected_detail = "the cell is in €, but line 2 is in $; convert the column to one currency"
    assert_rejected(file, 3, expected_detail, TWO_DECIMALS)


def test_mixed_currencies_are_rejected_across_batches():
    file = build_csv("£5", *["1"] * FILLER_COUNT, "$7")
    assert_rejected(file, FILLER_COUNT + 3, "is in $, but line 2 is in £")


def test_one_currency_per_column_is_accepted():
    definition = {"columns": [{"name": "x"}, {"name": "y"}]}
    scores = parse_scores("player,x,y\na,$5,€6\nb,7,€8", definition)
    assert scores == [("a", {"x": 5, "y": 6}), ("b", {"x": 7, "y": 8})]
    file = build_xlsx((1.234, "[$€-407]0.00"), (7, "[$-409]0"), (8, "0 €"))
    assert parse_values(file, TWO_DECIMALS, decimal_mark=",") == [1.23, 7, 8]
