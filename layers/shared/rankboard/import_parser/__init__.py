"""Parses an import file into chunks of validated records.

    bytes -> row batches -> notation inference -> row filter -> records -> row chunks

CSV and JSON Lines are processed about 64 KiB at a time, so memory does not grow with the file.
A JSON document or a workbook is loaded whole, and has a much lower size limit.
"""

from rankboard.import_parser.errors import InvalidFileError
from rankboard.import_parser.limits import MAX_BYTES, MAX_ROWS
from rankboard.import_parser.options import validate_options
from rankboard.import_parser.preview import FilePreview, preview_file
from rankboard.import_parser.reader import read_chunks
from rankboard.import_parser.run_sorter import sort_chunk_runs, sort_chunk_windows

__all__ = [
    "MAX_BYTES",
    "MAX_ROWS",
    "FilePreview",
    "InvalidFileError",
    "preview_file",
    "read_chunks",
    "sort_chunk_runs",
    "sort_chunk_windows",
    "validate_options",
]
