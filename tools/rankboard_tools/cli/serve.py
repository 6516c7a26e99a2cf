"""The `serve` command."""

import dataclasses
import json
import re
import shlex
import sys
from ipaddress import ip_network
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from rankboard_tools.cli import local_service
from rankboard_tools.errors import CliError, ExitCode

if TYPE_CHECKING:
    from rankboard_tools.server import ServerInfo
    from rankboard_tools.server.options import ServerOptions

DEFAULT_DATA_DIRECTORY = Path("rankboard-data")
LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")

_ORIGIN = r"[a-z][a-z0-9+.-]*://[A-Za-z0-9.:\[\]_-]+"

app = typer.Typer()


@app.command("serve", context_settings={"auto_envvar_prefix": "RANKBOARD_SERVE"})
def serve_api(
    *,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: local_service.PortOption = 3000,
    public_url: Annotated[
        str, typer.Option(help="The URL that clients use. Default: each request's Host.")
    ] = "",
    data_dir: Annotated[
        Path | None, typer.Option(help=f"Where data is kept. Default: ./{DEFAULT_DATA_DIRECTORY}.")
    ] = None,
    ephemeral: Annotated[
        bool, typer.Option("--ephemeral", help="Delete all data when the server stops.")
    ] = False,
    keys_dir: Annotated[
        Path | None, typer.Option(help="Where keys are kept. Default: keys in the data directory.")
    ] = None,
    api_key: Annotated[
        str | None, typer.Option(help="The admin key, instead of the stored one.")
    ] = None,
    token_issuer: local_service.TokenIssuerOption = "",
    token_audience: local_service.TokenAudienceOption = "",
    redis_url: local_service.RedisUrlOption = None,
    redis_memory_mb: Annotated[
        int | None,
        typer.Option(min=8, help="The limit of the server's own Redis. Default: 40% of memory."),
    ] = None,
    storage_url: Annotated[
        str, typer.Option(help="Keep archives in s3://BUCKET, instead of the data directory.")
    ] = "",
    accept_new_storage: Annotated[
        bool,
        typer.Option(
            "--accept-new-storage", help="Start although Redis was used with other storage."
        ),
    ] = False,
    demo: Annotated[
        bool | None,
        typer.Option(help="Create public demo boards. Default: only in a new data directory."),
    ] = None,
    schedule: Annotated[bool, typer.Option(help="Run maintenance every 15 minutes.")] = True,
    send_webhooks: Annotated[
        bool, typer.Option(help="Deliver webhooks. Otherwise their events wait.")
    ] = True,
    redis_is_durable: Annotated[
        bool,
        typer.Option(
            "--redis-is-durable", help="No restart or failover of --redis-url loses a write."
        ),
    ] = False,
    allow_private_webhooks: local_service.PrivateWebhooksOption = False,
    rate_limit: Annotated[
        int,
        typer.Option(min=0, help="Requests a second for each player or anonymous address. 0: off."),
    ] = 100,
    key_rate_limit: Annotated[
        int, typer.Option(min=0, help="Requests a second for each role's API key. 0: off.")
    ] = 0,
    player_submissions_per_minute: Annotated[
        int, typer.Option(min=1, help="The limit for each player token and board.")
    ] = 60,
    client_timeout: Annotated[
        float, typer.Option(min=0.1, help="The seconds after which a stalled client is dropped.")
    ] = 30,
    cors_origins: Annotated[
        str, typer.Option(help="Comma-separated origins that browsers may call from.")
    ] = "*",
    trusted_proxies: Annotated[
        str, typer.Option(help="Comma-separated networks whose X-Forwarded-For is trusted.")
    ] = "127.0.0.1,::1",
    access_log: Annotated[bool, typer.Option(help="Log each request.")] = True,
    as_json: local_service.ReadyJsonOption = False,
) -> None:
    """Run the service on this machine, with durable data. Requires no AWS account.

    Each option can also be set in the environment: --redis-url as RANKBOARD_SERVE_REDIS_URL.
    """
    from rankboard_tools.server.keys import MIN_KEY_LENGTH
    from rankboard_tools.server.options import ServerOptions

    local_service.validate_shared_options(api_key, redis_url, token_issuer, token_audience)
    is_exposed = host not in LOOPBACK_HOSTS or public_url
    if api_key and is_exposed and len(api_key) < MIN_KEY_LENGTH:
        _reject_options(
            f"With --host or --public-url, --api-key needs {MIN_KEY_LENGTH} characters."
        )
    if ephemeral and data_dir:
        _reject_options("--ephemeral and --data-dir exclude each other.")
    if ephemeral and bool(redis_url) != bool(storage_url):
        _reject_options(
            "With --ephemeral, --redis-url and --storage-url require each other: Redis and the"
            " archives must not outlive each other."
        )
    if redis_url and redis_memory_mb:
        _reject_options("--redis-memory-mb does not apply to the Redis at --redis-url.")
    if public_url and not re.fullmatch(rf"(?=https?:){_ORIGIN}(/[\w./~-]*)?", public_url, re.ASCII):
        _reject_options(
            "--public-url must be like https://scores.example.com, with an optional path."
        )

    options = ServerOptions(
        host=host,
        port=port,
        public_url=public_url.rstrip("/"),
        trusted_proxies=_parse_networks(trusted_proxies),
        cors_origins=_parse_origins(cors_origins),
        client_timeout_seconds=client_timeout,
        caller_rate_limit=rate_limit,
        key_rate_limit=key_rate_limit,
        player_submissions_per_minute=player_submissions_per_minute,
        has_access_log=access_log,
        data_directory=None if ephemeral else data_dir or DEFAULT_DATA_DIRECTORY,
        keys_directory=keys_dir,
        admin_key=api_key,
        token_issuer=token_issuer,
        token_audience=token_audience,
        redis_url=redis_url,
        redis_memory_bytes=redis_memory_mb and redis_memory_mb << 20,
        bucket_name=parse_bucket_name(storage_url),
        accepts_new_storage=accept_new_storage,
        has_demo_boards=demo,
        has_schedule=schedule,
        sends_webhooks=send_webhooks,
        is_redis_durable=redis_is_durable,
        allows_private_webhooks=allow_private_webhooks,
    )

    def print_ready_message(info: ServerInfo, has_demo_boards: bool) -> None:
        if as_json:
            message = json.dumps(dataclasses.asdict(info))
        else:
            message = _format_banner(info, options, has_demo_boards=has_demo_boards)
        print(message, flush=True)

    from rankboard_tools.server.lifecycle import run_server

    run_server(options, print_ready_message)


def _reject_options(message: str) -> NoReturn:
    raise CliError(message, ExitCode.USAGE)


def parse_bucket_name(storage_url: str) -> str:
    if not storage_url:
        return ""
    if not (match := re.fullmatch(r"s3://([a-z0-9][a-z0-9.-]{2,62})/?", storage_url)):
        _reject_options("--storage-url must be s3://BUCKET, without a path.")
    return match[1]


def _parse_origins(text: str) -> list[str]:
    origins = [origin.rstrip("/") for origin in text.lower().replace(",", " ").split()]
    for origin in origins:
        if not re.fullmatch(rf"\*|{_ORIGIN}", origin):
            _reject_options(f"--cors-origins: {origin} must be * or like https://game.example.com.")
    return origins


def _parse_networks(text: str) -> list[str]:
    try:
        return [str(ip_network(network)) for network in text.replace(",", " ").split()]
    except ValueError as error:
        _reject_options(f"--trusted-proxies: {error}.")


def _format_banner(info: ServerInfo, options: ServerOptions, *, has_demo_boards: bool) -> str:
    from rankboard.auth.sessions import create_session_token
    from rankboard.clock import read_system_clock

    archives = f"s3://{options.bucket_name}" if options.bucket_name else info.data_directory
    if options.redis_url or options.bucket_name:
        boards = "your Redis" if options.redis_url else info.data_directory
        notice = f"Boards are kept in {boards}, and archives in {archives}."
    elif options.data_directory:
        notice = f"Its data is kept in {info.data_directory}."
    else:
        notice = "Its data is temporary: boards and archives are deleted when it stops."

    is_key_stored = options.data_directory or options.keys_directory
    console_url = f"{info.public_url}/console"
    if sys.stdout.isatty() or not is_key_stored:
        console_url += f"#session={create_session_token(info.admin_key, read_system_clock())}"
        keys = local_service.format_keys(info)
        key = shlex.quote(info.admin_key)
        header = shlex.quote(f"Authorization: Bearer {info.admin_key}")
    else:
        # This output goes to a log, which must not contain stored keys.
        keys = f"The keys are in {info.keys_directory}.\n"
        key = f"$(head -n1 {shlex.quote(f'{info.keys_directory}/admin')})"
        if options.admin_key:
            key = "YOUR_API_KEY"
        header = f'"Authorization: Bearer {key}"'
    url = info.public_url
    commands = local_service.format_commands(url, key, header, has_demo_boards=has_demo_boards)
    heading = f"Rankboard is at {url}. Ctrl-C stops it.\n{notice}"
    return f"\n{heading}\n\nThe console: {console_url}\n\n{keys}{commands}"
