"""The `rankboard` command. A command's parameter names are its public arguments and flags."""

import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from importlib import import_module
from typing import Annotated

import typer

from rankboard.aws_lambda.start_up import pause_garbage_collection
from rankboard_tools.cli.output import print_stderr, print_stdout
from rankboard_tools.errors import CliError, ExitCode

# In the order of the help text. A command loads only its own module.
COMMANDS_BY_MODULE = {
    "serve": ["serve"],
    "sandbox": ["sandbox"],
    "functions": ["invoke", "smoke"],
    "apply": ["apply"],
    "boards": ["boards"],
    "templates": ["templates"],
    "periods": ["periods", "finalize", "correct", "editions", "reset"],
    "scores": ["submit"],
    "rankings": ["top", "rank", "around", "distribution", "viewer-link"],
    "name_search": ["search"],
    "across_boards": ["ranks", "submit-many"],
    "imports": ["import", "cancel-import"],
    "exports": ["export"],
    "moderation": ["remove", "ban", "unban", "bans", "rename", "player", "erase"],
    "history": ["history", "void", "set-score", "remove-range"],
    "divisions": ["place"],
    "audit": ["audit"],
    "keys": ["keys"],
    "webhooks": ["webhooks"],
    "backups": ["backup", "restore"],
}
# These need garbage collection, or pass their environment to other processes.
LONG_RUNNING_MODULES = {"serve", "sandbox", "functions", "imports", "exports", "backups"}


def create_app(module_names: Iterable[str] = COMMANDS_BY_MODULE) -> typer.Typer:
    app = typer.Typer(
        name="rankboard",
        help="Exact, real-time leaderboards. Start with `rankboard serve`.",
        callback=declare_global_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in module_names:
        app.add_typer(import_module(f"{__name__}.{name}").app)
    return app


def print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print_stdout(f"rankboard {version('rankboard')}")
        raise typer.Exit


def declare_global_options(
    _version: Annotated[
        bool, typer.Option("--version", callback=print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # httpx imports its own optional command line, which would slow down startup.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    command = "".join(sys.argv[1:2])
    module_names = [name for name, commands in COMMANDS_BY_MODULE.items() if command in commands]
    is_long_running = not LONG_RUNNING_MODULES.isdisjoint(module_names)
    if not is_long_running:
        # Typer's pydantic would read the metadata of every installed package.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        # A command that makes a few requests and exits spends its time on imports.
        with nullcontext() if is_long_running else pause_garbage_collection():
            create_app(module_names or COMMANDS_BY_MODULE)(prog_name="rankboard")
    except CliError as error:
        print_stderr(f"Error: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        print_stderr(f"Error: {error}")
        sys.exit(ExitCode.FAILURE)
    except UnicodeEncodeError:
        print_stderr("Error: an argument is not valid UTF-8 text.")
        sys.exit(ExitCode.USAGE)
