import gzip
from datetime import UTC, datetime

import msgspec
import pytest

from rankboard.domain.submission import Submission, validate_submission
from rankboard_tools.csv_export import iter_csv_blocks
from unit.import_parser.helpers import (
    TWO_DECIMALS,
    assert_rejected,
    build_board,
    collect_errors,
    count_skipped_rows,
    parse_entries,
    parse_records,
    parse_scores,
)

GROUPS = {"groups": {"team": {}, "country": {}}}
TWO_COLUMNS = {"columns": [{"name": "coins"}, {"name": "seconds", "order": "asc", "decimals": 9}]}
TEXTS = ["007", " a ", "=1+1", "-x;@y", 'q"q', "a,b", "NULL", "李雷", "'plain"]


def build_archive(definition, score):
    """Return an archive's lines, with an erased player last, and the expected records."""
    board = build_board(definition)
    rows = []
    for index, text in enumerate(TEXTS):
        submission = Submission(
            player=text,
            name=text + "\n",
            score=msgspec.Raw(score),
            metadata=msgspec.Raw(b'{"price":1.10,"big":1e999}' if index % 2 else b"null"),
            groups=dict.fromkeys(definition["groups"], "x" if index % 2 else None) | {"team": text},
            achieved_at=datetime(2027, 1, 5, 9, 30, 0, index // 2, UTC),
        )
        validated = validate_submission(submission, board, now_micros=2**62)
        rows.append((validated.player, validated.record))
    records = [record for _, record in rows]
    entries = board.codec.unpack_entries(range(1, 11), [*TEXTS, "\x01"], [*records, records[0]])
    return [msgspec.json.encode(entry) + b"\n" for entry in entries], rows


BOARDS = [
    (GROUPS, "9007199254740993"),
    (GROUPS | {"operator": "latest", "columns": [{"decimals": 3}]}, "-1.234"),
    (GROUPS | TWO_COLUMNS, '{"coins": -9223372036854775808, "seconds": 0.00000001}'),
    (GROUPS | {"columns": [{"name": "score"}, {"name": "time"}]}, '{"score": 5, "time": 6}'),
    (GROUPS | {"columns": [{"name": "rank"}]}, "77"),
    (GROUPS | {"columns": [{"name": "metadata"}]}, "77"),
    (GROUPS | {"columns": [{"name": "groups"}]}, "77"),
    (GROUPS | {"columns": [{"name": "rank"}, {"name": "metadata"}]}, '{"rank": 77, "metadata": 6}'),
    ({"columns": [{"name": "coins"}], "groups": {"team": {}, "rank": {}, "score": {}}}, "77"),
    ({"groups": {"team": {}, "metadata": {}, "groups": {}}}, "77"),
    (GROUPS | {"columns": [{"decimals": 3, "format": "duration"}]}, "-3725.5"),
    (GROUPS | {"columns": [{"decimals": 3, "unit": "km"}]}, "1.234"),
]


@pytest.mark.parametrize(("definition", "score"), BOARDS)
def test_json_reader_round_trips_archive_records(definition, score):
    lines, rows = build_archive(definition, score)
    file = gzip.compress(b"".join(lines))
    assert parse_records(file, definition) == rows
    assert count_skipped_rows(file, definition, chunk_size=3) == {"erased": 1}


@pytest.mark.parametrize(("definition", "score"), BOARDS)
def test_csv_reader_round_trips_exported_records(definition, score):
    lines, rows = build_archive(definition, score)
    file = "".join(iter_csv_blocks(lines, msgspec.to_builtins(build_board(definition).definition)))
    assert parse_records(file.encode("utf-8-sig"), definition) == rows
    assert count_skipped_rows(file, definition) == {"erased": 1}


def test_json_reader_does_not_read_entry_rank_as_grouping():
    entry = '{"rank":1,"player":"a","name":null,"score":5,"achieved_at":"2027-01-05T09:30:00Z"}'
    definition = {"columns": [{"name": "coins"}], "groups": {"rank": {}, "score": {}}}
    assert parse_records(entry, definition) == parse_records(
        "player,coins,achieved_at\na,5,2027-01-05T09:30:00Z", definition
    )


def test_row_encoder_ignores_bounds_for_sums():
    definition = {"operator": "sum", "columns": [{"max": 100}]}
    entry = '{"rank":1,"player":"a","score":500,"achieved_at":"2027-01-05T09:30:00Z"}'
    assert parse_scores(entry, definition, mode="merge") == [("a", 500)]
    assert parse_scores("player,score\na,500", definition, mode="replace") == [("a", 500)]
    assert_rejected("player,score\na,500", 2, "at most 100", definition, mode="merge")
    assert_rejected(entry, 1, "at most 100", definition | {"operator": "best"}, mode="replace")


def test_json_reader_reads_flat_objects_like_csv():
    file = (
        '\ufeff\n{"player": 12, "coins": 3, "seconds": 1.5, "team": 7, "note": [1]}\r\n\n'
        '{"Team": null, "SECONDS": "2.5", "Coins": "4", "Player": "007"}'
    )
    definition = TWO_COLUMNS | GROUPS
    assert parse_records(file, definition) == parse_records(
        "player,coins,seconds,team\n12,3,1.5,7\n007,4,2.5,", definition
    )


@pytest.mark.parametrize(
    ("keys", "changes"),
    [
        ('"groups": {"team": "red", "other": "x"}', {"team": "red", "country": None}),
        ('"groups": {}', {"team": None, "country": None}),
        ('"team": "red"', {"team": "red"}),
        ('"groups": null', {}),
    ],
)
def test_json_reader_treats_only_groups_object_as_complete(keys, changes):
    file = f'{{"player": "a", "score": 1, {keys}}}\n{{"player": "b", "score": 1, "country": "NZ"}}'
    (_, record), _ = parse_records(file, GROUPS)
    codec = build_board(GROUPS).codec
    assert record[codec.sort_key_size :].lstrip(b"\xff") == codec.pack_group_change(changes)


def test_json_reader_applies_decimal_mark_only_to_strings():
    file = '{"player": "a", "score": 1.234}\n{"player": "b", "score": "1.234"}'
    assert parse_scores(file, TWO_DECIMALS, decimal_mark=",") == [("a", "1.23"), ("b", "1234.00")]


def test_json_reader_uses_map_option():
    file = '{"id": 5, "total": 2, "nick": "Ana"}'
    [row] = parse_entries(file, map={"player": "id", "score": "total", "name": "nick"})
    assert (row["player"], row["score"], row["name"]) == ("5", 2, "Ana")


def test_json_reader_rejects_mapped_key_that_no_line_has():
    assert_rejected('{"player": "a", "score": 1}', None, "name: no column", map={"name": "nick"})


@pytest.mark.parametrize(
    ("line", "expected_detail"),
    [
        ('{"player": "a", "score": NaN}', "NaN"),
        ('{"player": "a", "score": -Infinity}', "Infinity"),
        ('{"player": "a", "score": "NaN"}', "score: must be a finite number"),
        ('{"player": "a", "score": 1e999}', "score: must be between"),
        ('{"player": "a", "score": true}', "score: must be a finite number"),
        ('{"player": "a", "score": [1]}', "score: must be a finite number"),
        ('{"player": "a", "score": null}', "score: is required"),
        ('{"player": "a"}', "score: no column is named score"),
        ('{"player": null, "score": 1}', "player: is required"),
        ('{"player": 1.0, "score": 1}', "player: must be a string or an integer"),
        ('{"player": true, "score": 1}', "player: must be a string or an integer"),
        ('{"player": "\\ud800", "score": 1}', "JSON object"),
        ('{"player": "a", "score": 1, "metadata": 5}', "metadata: must be an object"),
        ('{"player": "a", "score": 1, "x": ' + "[" * 60_000, "JSON object"),
        ('{"player": "a", "score": ' + "9" * 60_000 + "}", ""),
        ('{"player": "a", "score": 1} {"player": "b", "score": 1}', "JSON object"),
    ],
    ids=lambda value: value[:45],
)
def test_json_reader_reports_invalid_line(line, expected_detail):
    assert_rejected('{"player": "z", "score": 1}\n' + line, 2, expected_detail)


@pytest.mark.parametrize("file", ['{\n"player": "a"\n}\n', '# x\n{"player": "a"}\n'])
def test_json_reader_rejects_other_json_formats(file):
    line, detail = collect_errors(file)[0]
    assert line == 1
    assert "one complete JSON object" in detail


def test_read_chunks_format_option_overrides_detection():
    assert parse_scores("{title}\nplayer,score\na,1", format="csv") == [("a", 1)]
    assert_rejected("player,score", 1, "JSON object", format="jsonl")
