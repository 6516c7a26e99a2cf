"""A client that reads its URL from Secrets Manager on first use, and follows its rotation."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from redis import exceptions
from redis.connection import Connection

from rankboard.domain.errors import RedisSecretError
from rankboard.redis_store.client import RedisClient, build_connection_options
from rankboard.redis_store.node_exchange import NodeBatch
from rankboard.redis_store.pipeline import CommandTemplate, Pipeline
from rankboard.redis_store.secrets_manager import read_url_secret
from rankboard.settings import Settings

# Bounds how long a function uses a previous URL that still works.
MAX_URL_AGE_SECONDS = 300
# Limits the reads while every connection fails.
MIN_URL_AGE_SECONDS = 1
READ_TIMEOUT_SECONDS = 1.5


class _UrlChangedError(Exception):
    """Ends the retries of a pipeline, whose addresses belong to the previous URL."""


class SecretRedisClient(RedisClient):
    def __init__(
        self,
        settings: Settings,
        *,
        timeout_factor: float = 1,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__({}, timeout_factor=timeout_factor, monotonic=monotonic)
        self._settings = settings
        self._url = ""
        self._read_at = 0.0
        self._is_retrying = False

    def execute_template(
        self, slot: int, template: CommandTemplate, arguments: Sequence[bytes]
    ) -> Any:
        if self._url:
            self._refresh_url(MAX_URL_AGE_SECONDS)
        return super().execute_template(slot, template, arguments)

    def _run_attempts(
        self,
        pipelines: Sequence[Pipeline],
        on_sent: Callable[[], None] | None,
        started_at: float | None,
    ) -> None:
        if self._url:
            self._refresh_url(MAX_URL_AGE_SECONDS)
        else:
            try:
                self._load_url()
            except RedisSecretError as error:
                for pipeline in pipelines:
                    pipeline.error = error
                return None
        with suppress(_UrlChangedError):
            return super()._run_attempts(pipelines, on_sent, started_at)
        unfinished = [item for item in pipelines if len(item.replies) < len(item.commands)]
        for pipeline in unfinished:
            pipeline.error = pipeline.ask_address = None
            pipeline.failure_count, pipeline.was_resent = 0, True
        self._is_retrying = True
        try:
            return super()._run_attempts(unfinished, on_sent, None)
        finally:
            self._is_retrying = False

    def _connect(self, batches: Sequence[NodeBatch], timeout_seconds: float) -> None:
        super()._connect(batches, timeout_seconds)
        has_failed = any(isinstance(batch.error, exceptions.RedisError) for batch in batches)
        if has_failed and not self._is_retrying and self._refresh_url(MIN_URL_AGE_SECONDS):
            raise _UrlChangedError

    def _refresh_url(self, max_age_seconds: float) -> bool:
        """Return whether the URL changed. If the secret is unusable, the last URL stays in use."""
        previous_url = self._url
        if self._monotonic() - self._read_at >= max_age_seconds:
            with suppress(RedisSecretError):
                self._load_url()
        return self._url != previous_url

    def _load_url(self) -> None:
        try:
            url = read_url_secret(self._settings, READ_TIMEOUT_SECONDS * self._timeout_factor)
        finally:
            self._read_at = self._monotonic()
        if url and url == self._url:
            return
        options = _parse_options(self._settings, url)
        self.close()
        super().__init__(options, timeout_factor=self._timeout_factor, monotonic=self._monotonic)
        self._url = url


def _parse_options(settings: Settings, url: str) -> dict[str, Any]:
    # The parser's errors can quote the password, so they are not chained.
    with suppress(ValueError, TypeError):
        options = build_connection_options(replace(settings, redis_url=url))
        if "host" in options:
            arguments = dict(options)
            # Rejects an unknown query parameter. It does not connect.
            arguments.pop("connection_class", Connection)(**arguments)
            return options
    raise RedisSecretError("the Redis URL secret must be one redis:// or rediss:// URL")
