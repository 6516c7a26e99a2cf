"""TLS, the restricted user, and the parts of IAM authentication that run without AWS."""

import hmac
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, quote

import botocore.auth
import pytest
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from redis import exceptions

from rankboard.clock import to_micros
from rankboard.domain.errors import RedisUnavailableError
from rankboard.redis_store import client as client_module
from rankboard.redis_store import iam_credentials
from rankboard.redis_store.client import CommandError
from rankboard.redis_store.iam_credentials import IamCredentials
from rankboard.settings import Settings
from support.servers import ACL_USER, Certificates

NOON = datetime(2027, 1, 5, 12, tzinfo=UTC)
IAM_SETTINGS = {
    "redis_iam_name": "Scores-1",
    "aws_region": "us-east-1",
    "aws_access_key_id": "testing",
    "aws_secret_access_key": "testing",
    "aws_session_token": "a+session/token=",
}


@pytest.fixture
def tls_server(start_dedicated_redis, certificates):
    return start_dedicated_redis(tls=certificates)


@pytest.fixture
def get_connection_error(service, monkeypatch):
    """A function that asserts a 503 from `server` at `url`, and returns its cause."""
    monkeypatch.setattr(client_module, "RETRY_DELAYS_SECONDS", ())

    def get_cause(server, url):
        service.connect_redis(server, url)
        response = service.request("PUT", "/boards/coins", {})
        assert (response.status, service.list_redis_keys()) == (503, [])
        with pytest.raises(RedisUnavailableError) as raised:
            service.context.redis.execute(0, (b"PING",))
        return raised.value.__cause__

    return get_cause


def test_client_rejects_certificate_from_another_authority(
    tls_server, certificates, tmp_path, get_connection_error
):
    url = tls_server.url.replace(str(certificates.ca), str(Certificates(tmp_path).ca))
    assert "CERTIFICATE_VERIFY_FAILED" in str(get_connection_error(tls_server, url))
    assert "CERTIFICATE_VERIFY_FAILED" in str(
        get_connection_error(tls_server, tls_server.url.partition("?")[0])
    )


def test_client_rejects_certificate_for_another_host(tls_server, get_connection_error):
    url = tls_server.url.replace("127.0.0.1", "localhost")
    assert "Hostname mismatch" in str(get_connection_error(tls_server, url))


def test_log_includes_cause_of_connection_error(tls_server, get_connection_error, caplog):
    get_connection_error(tls_server, tls_server.url.partition("?")[0])
    assert "CERTIFICATE_VERIFY_FAILED" in caplog.records[-1].cause


def test_connection_fails_with_wrong_password(tls_server, get_connection_error):
    cause = get_connection_error(tls_server, tls_server.url.replace(":secret@", ":guess@"))
    assert isinstance(cause, exceptions.AuthenticationError)
    assert "guess" not in repr(cause)


@pytest.mark.parametrize(
    "command", ["FLUSHALL", "FLUSHDB", "KEYS *", "CONFIG GET dir", "REPLICAOF NO ONE", "ACL LIST"]
)
def test_acl_user_cannot_run_dangerous_commands(service, tls_server, command):
    service.connect_redis(tls_server)
    board = service.create_board()
    board.submit("ana", 5)
    with pytest.raises(CommandError) as raised:
        service.context.redis.execute(0, tuple(command.split()))
    assert isinstance(raised.value.__cause__, exceptions.NoPermissionError)
    with pytest.raises(CommandError, match=r"can't run|not allowed|no permissions"):
        service.context.redis.execute(
            0, (b"EVAL", "return redis.call(unpack(ARGV))", 0, *command.split())
        )
    assert board.get_rows() == [(1, "ana", 5)]


def test_template_grants_same_permissions_as_acl_user():
    template = (Path(__file__).parents[2] / "template.yaml").read_text()
    assert f"AccessString: on {ACL_USER.partition('>secret ')[2]}\n" in template


def sign_query(signed_at, service="memorydb", **query):
    """Signature Version 4 for a presigned GET, from AWS's description and without botocore."""
    day, timestamp = f"{signed_at:%Y%m%d}", f"{signed_at:%Y%m%dT%H%M%SZ}"
    scope = [day, "us-east-1", service, "aws4_request"]
    query |= {
        "Action": "connect",
        "User": "functions",
        "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
        "X-Amz-Credential": "/".join(["testing", *scope]),
        "X-Amz-Date": timestamp,
        "X-Amz-Expires": "900",
        "X-Amz-SignedHeaders": "host",
        "X-Amz-Security-Token": IAM_SETTINGS["aws_session_token"],
    }
    pairs = "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted(query.items()))
    request = f"GET\n/\n{pairs}\nhost:scores-1\n\nhost\n{sha256(b'').hexdigest()}"
    text = (
        f"AWS4-HMAC-SHA256\n{timestamp}\n{'/'.join(scope)}\n{sha256(request.encode()).hexdigest()}"
    )
    key = b"AWS4testing"
    for part in (*scope, text):
        key = hmac.digest(key, part.encode(), "sha256")
    return query | {"X-Amz-Signature": key.hex()}


@pytest.fixture
def signing_clock(monkeypatch):
    """botocore's clock. A test can set its `now`."""
    clock = SimpleNamespace(now=NOON)
    monkeypatch.setattr(botocore.auth, "get_current_datetime", lambda: clock.now)
    monkeypatch.setattr(
        iam_credentials, "read_system_clock", lambda: to_micros(clock.now.replace(tzinfo=UTC))
    )
    return clock


@pytest.mark.parametrize(
    ("iam_service", "expected"),
    [
        ("memorydb", {"service": "memorydb"}),
        ("elasticache", {"service": "elasticache"}),
        ("elasticache-serverless", {"service": "elasticache", "ResourceType": "ServerlessCache"}),
    ],
)
def test_iam_token_is_presigned_request(signing_clock, iam_service, expected):
    settings = Settings(redis_iam_service=iam_service, **IAM_SETTINGS)
    user, token = IamCredentials("functions", settings).get_credentials()
    resource, _, query = token.partition("?")
    assert (user, resource) == ("functions", "scores-1/")
    assert dict(parse_qsl(query)) == sign_query(NOON, **expected)


@pytest.mark.parametrize("session_token", ["", "a+b/c= ~é"])
def test_iam_token_equals_that_of_botocore(signing_clock, session_token):
    settings = Settings(**IAM_SETTINGS | {"aws_session_token": session_token})
    credentials = Credentials(
        settings.aws_access_key_id, settings.aws_secret_access_key, session_token or None
    )
    request = AWSRequest("GET", "https://scores-1/", params={"Action": "connect", "User": "a-b"})
    botocore.auth.SigV4QueryAuth(credentials, "memorydb", settings.aws_region, 900).add_auth(
        request
    )
    assert f"https://{IamCredentials('a-b', settings).get_credentials()[1]}" == request.url


def test_client_authenticates_each_connection_with_new_iam_token(
    signing_clock, service, tls_server
):
    service.connect_redis(
        tls_server, tls_server.url.replace("rankboard:secret@", "functions@"), **IAM_SETTINGS
    )
    for _ in range(2):
        # The server accepts only the token signed at signing_clock.now.
        _, token = IamCredentials("functions", service.settings).get_credentials()
        tls_server.admin.execute_command(f"ACL SETUSER functions reset on >{token} ~* +@all")
        service.create_board(operator="sum").submit("ana", 5)
        assert tls_server.admin.client_kill_filter(user="functions") == 1
        signing_clock.now += timedelta(hours=12)
    assert tls_server.admin.acl_log() == []
