import pytest

from rankboard.settings import Settings

ENVIRONMENT = {
    "RANKBOARD_REDIS_URL": "rediss://user:hidden-password@127.0.0.1:6379",
    "RANKBOARD_REDIS_IAM_NAME": "cluster",
    "RANKBOARD_REDIS_IAM_SERVICE": "elasticache",
    "RANKBOARD_REDIS_IS_DURABLE": "true",
    "RANKBOARD_BUCKET": "bucket",
    "RANKBOARD_PLAYER_SUBMISSIONS_PER_MINUTE": "5",
    "POWERTOOLS_METRICS_NAMESPACE": "Game",
    "RANKBOARD_READ_KEY_SECRET": "read-id",
    "RANKBOARD_WRITE_KEY_SECRET": "write-id",
    "RANKBOARD_ADMIN_KEY_SECRET": "admin-id",
    "RANKBOARD_TOKEN_ISSUER": "https://issuer.example",
    "RANKBOARD_TOKEN_AUDIENCE": "game",
    "AWS_REGION": "eu-west-1",
    "AWS_ACCESS_KEY_ID": "key-id",
    "AWS_SECRET_ACCESS_KEY": "hidden-key",
    "AWS_SESSION_TOKEN": "hidden-token",
}


def test_from_environment_reads_every_variable():
    assert Settings.from_environment(ENVIRONMENT) == Settings(
        redis_url="rediss://user:hidden-password@127.0.0.1:6379",
        redis_iam_name="cluster",
        redis_iam_service="elasticache",
        is_redis_durable=True,
        bucket_name="bucket",
        player_submissions_per_minute=5,
        metrics_namespace="Game",
        api_key_secret_ids={"read": "read-id", "write": "write-id", "admin": "admin-id"},
        token_issuer="https://issuer.example",
        token_audiences=("game",),
        aws_region="eu-west-1",
        aws_access_key_id="key-id",
        aws_secret_access_key="hidden-key",
        aws_session_token="hidden-token",
    )


@pytest.mark.parametrize(
    "environment", [{}, dict.fromkeys(ENVIRONMENT, "")], ids=["unset", "empty"]
)
def test_from_environment_uses_defaults(environment):
    settings = Settings.from_environment(environment)
    assert settings == Settings()
    assert (settings.player_submissions_per_minute, settings.redis_iam_service) == (60, "memorydb")


def test_from_environment_reads_the_process_environment_by_default(monkeypatch):
    monkeypatch.setenv("RANKBOARD_BUCKET", "from-process")
    assert Settings.from_environment().bucket_name == "from-process"


@pytest.mark.parametrize("audiences", ["web,ios", "web ios", " web, ios,"])
def test_from_environment_splits_audiences_on_commas_and_spaces(audiences):
    settings = Settings.from_environment({"RANKBOARD_TOKEN_AUDIENCE": audiences})
    assert settings.token_audiences == ("web", "ios")


def test_from_environment_keeps_a_rate_limit_of_zero():
    settings = Settings.from_environment({"RANKBOARD_PLAYER_SUBMISSIONS_PER_MINUTE": "0"})
    assert settings.player_submissions_per_minute == 0


def test_from_environment_rejects_a_non_integer_rate_limit():
    with pytest.raises(ValueError, match="many"):
        Settings.from_environment({"RANKBOARD_PLAYER_SUBMISSIONS_PER_MINUTE": "many"})


def test_repr_omits_credentials():
    assert "hidden" not in repr(Settings.from_environment(ENVIRONMENT))
