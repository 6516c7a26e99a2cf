"""Scans a workbook's XML for what calamine does not report: number formats, and size in memory."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from xml.parsers import expat

from rankboard.import_parser import limits
from rankboard.import_parser.errors import InvalidFileError
from rankboard.import_parser.number_parser import CURRENCY_SYMBOLS

# A style is one byte. The values from 2 to _MAX_PADDED_WIDTH are the widths of formats like 000.
PLAIN_STYLE = 0
PERCENT_STYLE = 254
HOURS_MINUTES_STYLE = 255
_MAX_PADDED_WIDTH = 128
CURRENCY_BY_STYLE = dict(enumerate(CURRENCY_SYMBOLS, _MAX_PADDED_WIDTH + 1))

_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%", "20": "h:mm"}
_MAX_FORMAT_LENGTH = 255
_FORMAT_LITERAL = re.compile(r'"[^"]*+"|[\\_*].|\[[^\]h]*+\]')
_FORMAT_MARKUP = re.compile(r"\[\$|_.")
_HOURS_MINUTES_FORMAT = re.compile(r"\[?hh?\]?:mm(?:;@)?")
_CELL_REFERENCE = re.compile(r"([A-Za-z]{1,3})([1-9][0-9]{0,6})")
_MAX_XML_DEPTH = 64
_FEED_BYTES = 1 << 20

type Attributes = dict[str, str]
# For each column index that has a style other than PLAIN_STYLE, the style by row index.
type CellStyles = dict[int, bytearray]


def iter_attributes(xml: bytes, element_name: str) -> Iterator[Attributes]:
    """Yield the attributes, without namespace prefixes, of each element named `element_name`."""
    elements: list[Attributes] = []

    def handle_start(name: str, attributes: Attributes) -> None:
        if name == element_name:
            elements.append({key.rpartition(":")[2]: value for key, value in attributes.items()})

    for _ in _feed_parser(xml, handle_start):
        yield from elements
        elements.clear()


def read_cell_styles(styles_xml: bytes) -> bytearray:
    """Return the style for each value of a cell's `s` attribute."""
    style_by_format_id = {key: _classify_format(code) for key, code in _BUILT_IN_FORMATS.items()}
    styles = bytearray()
    section = ""

    def handle_start(name: str, attributes: Attributes) -> None:
        nonlocal section
        if name in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = name
        elif name == "numFmt" and section == "numFmts":
            style_by_format_id[attributes["numFmtId"]] = _classify_format(attributes["formatCode"])
        elif name == "xf" and section == "cellXfs":
            styles.append(style_by_format_id.get(attributes.get("numFmtId", ""), PLAIN_STYLE))

    _parse_xml(styles_xml, handle_start)
    return styles


def read_string_sizes(strings_xml: bytes) -> Sequence[int]:
    sizes = array("L")

    def handle_start(name: str, _attributes: Attributes) -> None:
        if name == "si":
            sizes.append(0)

    def handle_text(text: str) -> None:
        if sizes:
            sizes[-1] += len(text.encode())

    _parse_xml(strings_xml, handle_start, handle_text)
    return sizes


class SheetScanner:
    """Enforces the limits on cells and on text across the sheets of one workbook."""

    def __init__(self, styles: bytearray, string_sizes: Sequence[int]) -> None:
        self._styles = styles
        self._string_sizes = string_sizes
        self._remaining_cell_count = limits.MAX_XLSX_CELLS
        self._remaining_text_bytes = limits.MAX_XLSX_EXPANDED_BYTES

    def scan_sheet(self, sheet_xml: bytes) -> CellStyles:
        cell_styles: CellStyles = {}
        row_index = column_index = -1
        height = width = 0
        cell_attributes: Attributes = {}
        is_string_index = False

        def handle_start(name: str, attributes: Attributes) -> None:
            nonlocal row_index, column_index, cell_attributes, is_string_index
            if name == "c":
                cell_attributes, is_string_index = attributes, False
                if "r" in attributes:
                    row_index, column_index = _parse_cell_reference(attributes["r"])
                else:
                    column_index += 1
            elif name == "row":
                row_index, column_index = int(attributes.get("r", row_index + 2)) - 1, -1
            # A cell that has only a style takes no memory, and often extends to the sheet's edge.
            elif name in ("v", "is"):
                is_string_index = cell_attributes.get("t") == "s"
                add_cell()

        def add_cell() -> None:
            nonlocal height, width
            if row_index < 0 or column_index < 0:
                raise ValueError("a value is outside a cell")
            if row_index >= height or column_index >= width:
                height, width = max(height, row_index + 1), max(width, column_index + 1)
                self._validate_cell_count(height * width)
            style_index = int(cell_attributes.get("s") or 0)
            if 0 <= style_index < len(self._styles) and (style := self._styles[style_index]):
                column_styles = cell_styles.setdefault(column_index, bytearray())
                column_styles.extend(bytes(height - len(column_styles)))
                column_styles[row_index] = style

        def handle_text(text: str) -> None:
            nonlocal is_string_index
            if is_string_index and not text.isspace():
                is_string_index = False
                self._add_text(self._string_sizes[int(text)])

        _parse_xml(sheet_xml, handle_start, handle_text)
        self._remaining_cell_count -= height * width
        return cell_styles

    def _validate_cell_count(self, cell_count: int) -> None:
        if cell_count > self._remaining_cell_count:
            raise InvalidFileError.from_detail(
                None,
                f"a workbook must have at most {limits.MAX_XLSX_CELLS:,} cells, counted from A1 to"
                " each sheet's last row and column; delete stray cells, or save it as CSV",
            )

    def _add_text(self, size_bytes: int) -> None:
        self._remaining_text_bytes -= size_bytes
        if self._remaining_text_bytes < 0:
            raise InvalidFileError.from_detail(
                None,
                f"a workbook's cells must contain at most {limits.MAX_XLSX_EXPANDED_BYTES:,} bytes"
                " of text; save a larger one as CSV",
            )


def _classify_format(format_code: str) -> int:
    code = _FORMAT_LITERAL.sub("", format_code[:_MAX_FORMAT_LENGTH].lower())
    if "%" in code:
        return PERCENT_STYLE
    if _HOURS_MINUTES_FORMAT.fullmatch(code):
        return HOURS_MINUTES_STYLE
    # [$€-407] is a currency and a locale, and [$-409] only a locale. _€ is a space of that width.
    literals = _FORMAT_MARKUP.sub("", format_code[:_MAX_FORMAT_LENGTH])
    for style, symbol in CURRENCY_BY_STYLE.items():
        if symbol in literals:
            return style
    is_zero_padded = 1 < len(code) <= _MAX_PADDED_WIDTH and not format_code.strip("0")
    return len(code) if is_zero_padded else PLAIN_STYLE


def _parse_cell_reference(reference: str) -> tuple[int, int]:
    if (match := _CELL_REFERENCE.fullmatch(reference)) is None:
        raise ValueError("invalid cell reference")
    return int(match[2]) - 1, _parse_column_letters(match[1])


@lru_cache(maxsize=1024)
def _parse_column_letters(letters: str) -> int:
    column_number = 0
    for letter in letters.upper():
        column_number = 26 * column_number + ord(letter) - ord("A") + 1
    return column_number - 1


def _parse_xml(
    xml: bytes,
    handle_start: Callable[[str, Attributes], None],
    handle_text: Callable[[str], None] | None = None,
) -> None:
    for _ in _feed_parser(xml, handle_start, handle_text):
        pass


def _feed_parser(
    xml: bytes,
    handle_start: Callable[[str, Attributes], None],
    handle_text: Callable[[str], None] | None = None,
) -> Iterator[None]:
    """Yield after each part of `xml`. Element names have no namespace prefix."""
    depth = 0

    def enter_element(name: str, attributes: Attributes) -> None:
        nonlocal depth
        depth += 1
        if depth > _MAX_XML_DEPTH:
            raise ValueError("the XML is nested too deeply")
        handle_start(name.rpartition(":")[2], attributes)

    def leave_element(_name: str) -> None:
        nonlocal depth
        depth -= 1

    def reject_doctype(*_arguments: object) -> None:
        raise ValueError("a document type could define entities")

    parser = expat.ParserCreate(intern=None)
    parser.buffer_text = True
    parser.StartElementHandler = enter_element
    parser.EndElementHandler = leave_element
    parser.CharacterDataHandler = handle_text
    parser.StartDoctypeDeclHandler = reject_doctype
    start_offset = 0
    while start_offset < len(xml):
        # Ending at a tag keeps each text in one piece.
        end_offset = xml.find(b"<", start_offset + _FEED_BYTES) + 1 or len(xml)
        parser.Parse(xml[start_offset:end_offset], end_offset == len(xml))
        start_offset = end_offset
        yield
