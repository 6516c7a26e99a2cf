"""The server's configuration, as the command line has validated it."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class ServerOptions:
    host: str
    port: int
    public_url: str
    trusted_proxies: list[str]
    cors_origins: list[str]
    client_timeout_seconds: float
    # Requests per second, or 0 for no limit.
    caller_rate_limit: int
    key_rate_limit: int
    player_submissions_per_minute: int
    has_access_log: bool

    # None selects a temporary directory.
    data_directory: Path | None
    keys_directory: Path | None
    admin_key: str | None = field(repr=False)
    token_issuer: str
    token_audience: str

    redis_url: str | None = field(repr=False)
    redis_memory_bytes: int | None
    bucket_name: str
    accepts_new_storage: bool

    # None creates them only in a new data directory.
    has_demo_boards: bool | None
    has_schedule: bool
    sends_webhooks: bool
    is_redis_durable: bool
    allows_private_webhooks: bool
