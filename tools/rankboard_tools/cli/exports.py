"""The `export` command."""

import codecs
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from rankboard_tools import exports
from rankboard_tools.cli.options import (
    AgoOption,
    BoardArgument,
    KeyOption,
    PeriodOption,
    UrlOption,
)
from rankboard_tools.cli.output import print_stderr, print_stdout
from rankboard_tools.client import Client, build_board_path

app = typer.Typer()


@app.command("export")
def export_period(
    board: BoardArgument,
    *,
    period: PeriodOption = None,
    ago: AgoOption = None,
    output_path: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="A file. Default: standard output."),
    ] = None,
    file_format: Annotated[
        Literal["csv", "jsonl"] | None,
        typer.Option("--format", help="Default: csv if --output ends in .csv, otherwise jsonl."),
    ] = None,
    url: UrlOption,
    key: KeyOption,
) -> None:
    """Download a period's standings. Reads the verified archive, or else the live ranking."""
    if file_format is None:
        file_format = "csv" if output_path and output_path.suffix.lower() == ".csv" else "jsonl"
    with Client(url, key) as client:
        resolved_period, blocks = exports.download_period(client, board, period, ago)
        if resolved_period.get("download_url"):
            source_description = "its archive (SHA-256 checked)"
        else:
            source_description = "the board (not final)"
        if file_format == "csv":
            from rankboard_tools.csv_export import iter_csv_blocks

            definition = client.request_json("GET", build_board_path(board))
            # Excel requires a byte-order mark to detect UTF-8.
            blocks = codecs.iterencode(iter_csv_blocks(blocks, definition), "utf-8-sig")
        _write_blocks(blocks, output_path)
    print_stderr(f"Exported {resolved_period['id']} of {board} from {source_description}.")


def _write_blocks(blocks: Iterable[bytes], output_path: Path | None) -> None:
    """Spool all `blocks` before writing any, so that a failed download leaves no partial output."""
    with tempfile.TemporaryFile() as spool_file:
        spool_file.writelines(blocks)
        spool_file.seek(0)
        if output_path:
            with output_path.open("wb") as output_file:
                shutil.copyfileobj(spool_file, output_file)
        elif sys.stdout.isatty():
            for line in codecs.iterdecode(spool_file, "utf-8-sig"):
                print_stdout(line.rstrip("\r\n"))
        else:
            shutil.copyfileobj(spool_file, sys.stdout.buffer)
