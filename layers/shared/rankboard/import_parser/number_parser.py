"""Normalizes one formatted score cell to the plain notation that the score codec parses."""

import re
import unicodedata
from decimal import Decimal

from rankboard.domain.errors import InvalidInputError
from rankboard.domain.score_codec import MAX_NUMBER_LENGTH, Column
from rankboard.domain.score_format import remove_unit
from rankboard.import_parser.duration_parser import parse_duration_cell

ALIAS_HINT = "to assign a number to such cells or skip their rows, set `score_aliases`"
CURRENCY_SYMBOLS = "$€£¥₹₩₽"

_SPACES = " \u00a0\u202f\u2009"
_CURRENCY = f"(?:[{CURRENCY_SYMBOLS}][{_SPACES}]?|[{_SPACES}]?[{CURRENCY_SYMBOLS}])?"
_FORMATTED_NUMBER = re.compile(
    rf"(?P<parenthesis>\()?{_CURRENCY}(?P<sign>[-+\u2212\u2013])?{_CURRENCY}"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'\u2019{_SPACES}]*[0-9.,])?)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf"{_CURRENCY}(?(parenthesis)\)|(?P<trailing_minus>-)?)(?P<percent>[{_SPACES}]?%)?"
)
# Digit groups have three digits. Indian notation has two before the last group, but only with
# commas: 1.23.456 and 1'23'456 are lap times.
_DIGITS_PATTERN_BY_MARK = {
    mark: re.compile(
        rf"(?P<integer>[0-9]*|[1-9][0-9]{{0,2}}(?P<separator>[{other_mark}'\u2019{_SPACES}])"
        rf"(?:[0-9]{{3}}(?P=separator))*[0-9]{{3}}{indian_notation})"
        rf"(?:[{mark}](?P<fraction>[0-9]*))?"
    )
    for mark, other_mark, indian_notation in (
        (".", ",", r"|(?P<indian>[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})"),
        (",", ".", ""),
    )
}
_MIXED_FRACTION = re.compile(
    rf"(?P<sign>[-+\u2212]?)(?P<integer>[0-9]{{0,18}})"
    rf"(?:[{_SPACES}]?(?P<symbol>[¼-¾⅐-⅞])|(?<=[0-9])[{_SPACES}](?P<ratio>1/2|1/4|3/4))"
)
_LAP_TIME = re.compile(r"[0-9]+([.,'][0-5][0-9])+[.,'][0-9]+")
_TWO_PART_TIME = re.compile(r"[-\u2212]?[0-9]+:[0-5][0-9](?P<fraction>[.,][0-9]+)?")
_TIME_OF_DAY = re.compile(r"[0-9]{1,2}:[0-9:.]+\s?[AP]M")
_NUMBER_WITH_SUFFIX = re.compile(r"-?[0-9][0-9.,]* ?[^\W\d_]{1,16}")
# NFKC would also turn 7½ into 71/2, and 10² into 102.
_ASCII_BY_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}


def parse_number_cell(
    cell: str, column: Column, field: str, time_notation: str | None = None
) -> dict[str, str]:
    """Return the cell's plain number under each decimal mark with which it is valid."""
    if len(cell) > MAX_NUMBER_LENGTH:
        raise InvalidInputError(
            f"{field}: must be a number of at most {MAX_NUMBER_LENGTH} characters"
        )
    text = remove_unit(cell.strip(), column.unit) if column.unit else cell.strip()
    if not text.isascii():
        text = text.translate(_ASCII_BY_FULL_WIDTH)
    if column.format == "duration":
        if text.startswith("+"):
            raise InvalidInputError(
                f"{field}: a leading + marks a gap to the winner, not a time; use `map` to select"
                " a column of total times"
            )
        if time_notation == "h:mm" and (match := _TWO_PART_TIME.fullmatch(text)):
            if match["fraction"]:
                raise InvalidInputError(
                    f'{field}: {text} is not a time with "h:mm" as the `time_notation`'
                )
            text += ":00"
        # The unit `s` is also the end of 1m 5s and of 500ms.
        if seconds := _parse_duration(text) or _parse_duration(cell.strip()):
            # Timing systems write a point in any locale, so only a comma is evidence.
            return dict.fromkeys("," if "," in text else ".,", seconds)
    if match := _FORMATTED_NUMBER.fullmatch(text):
        if number_by_mark := _parse_formatted_number(match, column, field):
            return number_by_mark
    elif match := _MIXED_FRACTION.fullmatch(text):
        return dict.fromkeys(".,", _parse_mixed_fraction(match))
    raise InvalidInputError(f"{field}: {_describe_invalid_cell(text, column)}")


def _parse_duration(text: str) -> str | None:
    return parse_duration_cell(text.replace(",", ".").replace("\u2212", "-"))


def _parse_formatted_number(match: re.Match[str], column: Column, field: str) -> dict[str, str]:
    has_accounting_sign = match["parenthesis"] or match["trailing_minus"]
    if match["sign"] and has_accounting_sign:
        return {}
    if match["percent"] and column.unit != "%":
        raise InvalidInputError(
            f"{field}: {match[0]} may or may not mean hundredths; set the column's `unit` to"
            ' "%", or write it without the %'
        )
    if column.unit and any(
        symbol in match[0] and symbol not in column.unit for symbol in CURRENCY_SYMBOLS
    ):
        raise InvalidInputError(f"{field}: {match[0]} is not in the column's `unit`, {column.unit}")
    sign = "-" if has_accounting_sign or match["sign"] not in (None, "+") else ""
    exponent = match["exponent"] or ""
    number_by_mark = {}
    for mark, pattern in _DIGITS_PATTERN_BY_MARK.items():
        if (parts := pattern.fullmatch(match["digits"])) is None:
            continue
        is_indian = mark == "." and parts["indian"]
        separator = "," if is_indian else parts["separator"]
        if (separator and exponent) or (is_indian and column.format == "duration"):
            continue
        integer = parts["integer"].replace(separator, "") if separator else parts["integer"]
        fraction = f".{parts['fraction']}" if parts["fraction"] else ""
        number_by_mark[mark] = sign + integer + fraction + exponent
    return number_by_mark


def _parse_mixed_fraction(match: re.Match[str]) -> str:
    ratio = match["ratio"] or unicodedata.normalize("NFKC", match["symbol"])
    numerator, denominator = map(Decimal, ratio.replace("\N{FRACTION SLASH}", "/").split("/"))
    fraction = format(numerator / denominator, "f").removeprefix("0")
    return ("" if match["sign"] in ("", "+") else "-") + match["integer"] + fraction


def _describe_invalid_cell(text: str, column: Column) -> str:
    """Quote only text that consists of digits and punctuation, which cannot be a name."""
    if _LAP_TIME.fullmatch(text):
        return (
            f"{text} is not a number; write a time as [h:]m:ss[.fff], in a column whose `format`"
            ' is "duration"'
        )
    if _TIME_OF_DAY.fullmatch(text):
        return f"{text} is a time of day; in the spreadsheet, format the column as [h]:mm:ss.000"
    if column.format == "duration":
        return f"must be a number of seconds, or [h:]m:ss[.fff]; {ALIAS_HINT}"
    if _NUMBER_WITH_SUFFIX.fullmatch(text):
        return "must be a finite number; if the text after it is a unit, set the column's `unit`"
    if _parse_duration(text.removeprefix("+")):
        return 'the cell is a duration; set the column\'s `format` to "duration"'
    return f"must be a finite number; {ALIAS_HINT}"
