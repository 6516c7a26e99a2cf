"""The `import` and `cancel-import` commands."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from rankboard_tools.cli.options import (
    BoardArgument,
    JsonOption,
    KeyOption,
    PeriodOption,
    UrlOption,
    YesOption,
    parse_assignments,
    require_confirmation,
)
from rankboard_tools.cli.output import print_result
from rankboard_tools.client import Client, build_board_path, drop_none_values
from rankboard_tools.errors import CliError, ExitCode
from rankboard_tools.imports import cancel_import

app = typer.Typer()


@app.command("import")
def import_file(
    board: BoardArgument,
    file: Annotated[
        Path | None,
        typer.Argument(
            exists=True,
            dir_okay=False,
            allow_dash=True,
            help="CSV, JSON Lines, JSON or .xlsx, plain or gzipped; - for standard input.",
        ),
    ] = None,
    *,
    command: Annotated[
        str | None,
        typer.Option(help="Import this shell command's output. Runs after the import is created."),
    ] = None,
    from_redis: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Import the sorted set --key from this Redis server."),
    ] = None,
    names_key: Annotated[
        str | None, typer.Option(help="With --from-redis, a hash of members to display names.")
    ] = None,
    mode: Annotated[
        Literal["merge", "replace"] | None,
        typer.Option(help="Merge each row with the board's operator, or replace all entries."),
    ] = None,
    period: PeriodOption = None,
    file_format: Annotated[
        Literal["csv", "jsonl", "json", "xlsx"] | None,
        typer.Option("--format", help="Default: detected from the content."),
    ] = None,
    field_mappings: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="FIELD=HEADING",
            help="Map a field to a heading, such as player=user_id. Repeatable.",
        ),
    ] = None,
    no_header: Annotated[
        bool,
        typer.Option("--no-header", help="The file has no header. --map takes column numbers."),
    ] = False,
    score_aliases: Annotated[
        list[str] | None,
        typer.Option(
            "--score-alias",
            metavar="TEXT=NUMBER|skip",
            help="Read a score cell's text as a number, such as E=0, or skip its row. Repeatable.",
        ),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The text encoding, such as cp1252. Default: UTF-8.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="The field order of dates like 01/02/2027.")
    ] = None,
    decimal_mark: Annotated[
        Literal[".", ","] | None, typer.Option(help="The decimal separator of numbers like 1,234.")
    ] = None,
    time_notation: Annotated[
        Literal["m:ss", "h:mm"] | None, typer.Option(help="The meaning of durations like 2:06.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(help="The zone of times without an offset. Default: the board's.")
    ] = None,
    out_of_period: Annotated[
        Literal["fail", "skip", "keep"] | None,
        typer.Option(help="How to handle a row dated outside the period. Default: fail."),
    ] = None,
    allow_shrink: Annotated[
        bool,
        typer.Option("--allow-shrink", help="Let a replace remove more than half of the entries."),
    ] = False,
    announce: Annotated[
        bool,
        typer.Option("--announce", help="Announce a past period that gets its first scores now."),
    ] = False,
    live_scores: Annotated[
        Literal["replay", "discard"] | None,
        typer.Option(help="How a replace import on a sum board handles concurrent submissions."),
    ] = None,
    timeout_seconds: Annotated[
        float, typer.Option("--timeout", min=0, help="Seconds to wait for the result.")
    ] = 3600,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run", help="Show the mapping, the first rows and any errors, and write nothing."
        ),
    ] = False,
    yes: YesOption = False,
    url: UrlOption,
    key: Annotated[
        str | None,
        typer.Option(help="With --from-redis, the sorted set's key. Otherwise the API key."),
    ] = None,
    api_key: Annotated[
        str | None, typer.Option(envvar="RANKBOARD_API_KEY", help="The admin key.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Import a file or a Redis sorted set into a period, and wait for the result."""
    from rankboard_tools.cli import import_flags, import_job, import_report, import_sources

    if [file, command, from_redis].count(None) != 2:
        message = "Specify exactly one of a file, - for standard input, --command or --from-redis."
        raise CliError(message, ExitCode.USAGE)
    file_options = drop_none_values(
        {
            "format": file_format,
            "map": parse_assignments(field_mappings or [], "player=user_id") or None,
            "header": False if no_header else None,
            "encoding": encoding,
            "date_order": date_order,
            "decimal_mark": decimal_mark,
            "time_notation": time_notation,
            "timezone": timezone,
            "out_of_period": out_of_period,
        }
    )
    aliases = import_flags.parse_score_aliases(score_aliases or [])
    options = file_options | drop_none_values(
        {
            "mode": mode,
            "period": period,
            "live_scores": live_scores,
            "score_aliases": aliases or None,
            "allow_shrink": allow_shrink or None,
            "announce": announce or None,
        }
    )
    if from_redis is None:
        if names_key is not None:
            raise CliError("--names-key requires --from-redis.", ExitCode.USAGE)
        api_key = key or api_key
    elif file_options:
        flag = import_flags.FLAG_BY_OPTION[next(iter(file_options))]
        raise CliError(f"{flag} applies to files, not to --from-redis.", ExitCode.USAGE)
    elif key is None or key == api_key:
        raise CliError("--from-redis requires --key with the sorted set's key.", ExitCode.USAGE)
    if not api_key:
        raise CliError("Set RANKBOARD_API_KEY, or pass --api-key.", ExitCode.USAGE)

    line_noun = "Line" if from_redis is None else "Position"
    with Client(url, api_key) as client, ExitStack() as exit_stack:
        needs_definition = dry_run or from_redis is not None
        definition = client.request_json("GET", build_board_path(board)) if needs_definition else {}
        open_source: import_sources.SourceOpener
        if from_redis is None:
            open_source = partial(import_sources.open_file_source, file, command)
        else:
            open_source = exit_stack.enter_context(
                import_sources.prepare_redis_source(
                    from_redis, str(key), names_key, definition, aliases
                )
            )
        if dry_run:
            from rankboard_tools.cli.import_preview import preview_import

            with open_source() as source:
                preview = preview_import(source, definition, options)
            if from_redis is not None:
                # These describe the temporary file, not the sorted set.
                preview |= {"format": None, "heading_by_field": {}, "ignored_headings": []}
            import_report.report_preview(preview, definition, line_noun, as_json)
            return
        if mode == "replace":
            prompt = f"Replace {period or 'the current period'} of {board} at {client.url}?"
            require_confirmation(prompt, yes)
        status = import_job.run_import(client, board, options, open_source, timeout_seconds)
    import_report.report_import_status(status, line_noun, as_json)


@app.command("cancel-import")
def cancel_import_by_id(
    board: BoardArgument,
    import_id: Annotated[str, typer.Argument(metavar="ID", help="The import's id.")],
    *,
    url: UrlOption,
    key: KeyOption,
    as_json: JsonOption = False,
) -> None:
    """Cancel an import that has not modified the board yet, and free its staged rows."""
    with Client(url, key) as client:
        status = cancel_import(client, board, import_id)
    print_result(status, f"Canceled import {import_id}. {board} is unchanged.", as_json)
