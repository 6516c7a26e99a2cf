"""Configuration. No other module reads the environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

_API_KEY_ROLES = ("read", "write", "moderator", "admin")


@dataclass(frozen=True, kw_only=True)
class Settings:
    redis_url: str = field(default="", repr=False)
    # The Secrets Manager secret that stores the URL. It is used if `redis_url` is empty.
    redis_url_secret_id: str = ""
    # With a cluster name, Redis connections authenticate with IAM instead of a password.
    redis_iam_name: str = ""
    redis_iam_service: str = "memorydb"
    # The operator's promise that no restart or failover of Redis loses an acknowledged write.
    is_redis_durable: bool = False
    bucket_name: str = ""
    player_submissions_per_minute: int = 60
    # How long a shared cache may store a public page that has no viewer.
    public_cache_seconds: int = 0
    # Lifts the rule that a webhook's URL is HTTPS and has a public address.
    allows_private_webhooks: bool = False
    webhook_relay_function: str = ""
    metrics_namespace: str = "Rankboard"
    # No caller waits for a background function, so it has longer timeouts and more retries.
    is_background: bool = False

    # Role -> id of the Secrets Manager secret that stores its API keys.
    api_key_secret_ids: Mapping[str, str] = field(default_factory=dict)
    token_issuer: str = ""
    token_audiences: tuple[str, ...] = ()

    aws_region: str = ""
    aws_access_key_id: str = ""
    aws_secret_access_key: str = field(default="", repr=False)
    aws_session_token: str = field(default="", repr=False)
    secrets_manager_url: str = ""

    @property
    def is_redis_serverless(self) -> bool:
        return self.redis_iam_service == "elasticache-serverless"

    @property
    def detects_redis_restarts(self) -> bool:
        """A serverless cache's proxy hides its nodes."""
        return not (self.is_redis_durable or self.is_redis_serverless)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        """An empty variable counts as unset, because CloudFormation cannot omit one."""

        def get_variable(name: str, default: object = "") -> str:
            return environment.get(name) or str(default)

        rate_limit = get_variable(
            "RANKBOARD_PLAYER_SUBMISSIONS_PER_MINUTE", cls.player_submissions_per_minute
        )
        audiences = get_variable("RANKBOARD_TOKEN_AUDIENCE").replace(",", " ").split()
        return cls(
            redis_url=get_variable("RANKBOARD_REDIS_URL"),
            redis_url_secret_id=get_variable("RANKBOARD_REDIS_URL_SECRET"),
            redis_iam_name=get_variable("RANKBOARD_REDIS_IAM_NAME"),
            redis_iam_service=get_variable("RANKBOARD_REDIS_IAM_SERVICE", cls.redis_iam_service),
            is_redis_durable=get_variable("RANKBOARD_REDIS_IS_DURABLE") == "true",
            bucket_name=get_variable("RANKBOARD_BUCKET"),
            player_submissions_per_minute=int(rate_limit),
            public_cache_seconds=int(get_variable("RANKBOARD_PUBLIC_CACHE_SECONDS", 0)),
            allows_private_webhooks=get_variable("RANKBOARD_ALLOW_PRIVATE_WEBHOOKS") == "true",
            webhook_relay_function=get_variable("RANKBOARD_WEBHOOK_RELAY_FUNCTION"),
            metrics_namespace=get_variable("POWERTOOLS_METRICS_NAMESPACE", cls.metrics_namespace),
            api_key_secret_ids={
                role: secret_id
                for role in _API_KEY_ROLES
                if (secret_id := get_variable(f"RANKBOARD_{role.upper()}_KEY_SECRET"))
            },
            token_issuer=get_variable("RANKBOARD_TOKEN_ISSUER"),
            token_audiences=tuple(audiences),
            aws_region=get_variable("AWS_REGION"),
            aws_access_key_id=get_variable("AWS_ACCESS_KEY_ID"),
            aws_secret_access_key=get_variable("AWS_SECRET_ACCESS_KEY"),
            aws_session_token=get_variable("AWS_SESSION_TOKEN"),
            secrets_manager_url=get_variable("AWS_ENDPOINT_URL_SECRETS_MANAGER"),
        )
