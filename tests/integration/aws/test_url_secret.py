"""An external Redis whose URL is in Secrets Manager."""

import json
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace

import botocore.auth
import pytest
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from moto import mock_aws

from e2e.aws.cloudformation import SECRET_ARN
from rankboard.domain.errors import RedisSecretError
from rankboard.redis_store import client as client_module
from rankboard.redis_store.pipeline import Pipeline
from rankboard.redis_store.secrets_manager import build_request
from rankboard.redis_store.url_secret import MAX_URL_AGE_SECONDS, SecretRedisClient
from rankboard.settings import Settings
from support.servers import RedisServer, reserve_port
from support.service import Service, create_object_store


class SecretHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        secret = self.server.secret
        body = self.rfile.read(int(self.headers["Content-Length"]))
        assert json.loads(body) == {"SecretId": SECRET_ARN}
        secret.read_count += 1
        self.send_response(secret.status)
        self.end_headers()
        reply = {"SecretString": secret.value} if secret.status == 200 else {"Message": SECRET_ARN}
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server(processes, certificates):
    server = RedisServer(processes, tls=certificates)
    yield server
    server.admin.close()
    server.kill()


@pytest.fixture
def secret(server):
    with HTTPServer(("127.0.0.1", 0), SecretHandler) as http_server:
        url = f"http://127.0.0.1:{http_server.server_port}"
        http_server.secret = SimpleNamespace(url=url, value=server.url, status=200, read_count=0)
        Thread(target=http_server.serve_forever, args=[0.01], daemon=True).start()
        yield http_server.secret
        http_server.shutdown()


@pytest.fixture
def create_service(mocked_s3_client, monkeypatch):
    monkeypatch.setattr(client_module, "RETRY_DELAYS_SECONDS", (0,))
    services = []

    def create_external_service(secrets_manager_url):
        service = Service(
            SimpleNamespace(url=""),
            create_object_store(mocked_s3_client),
            redis_url_secret_id=SECRET_ARN,
            secrets_manager_url=secrets_manager_url,
        )
        assert isinstance(service.context.redis, SecretRedisClient)
        service.context.redis = SecretRedisClient(
            service.settings, monotonic=lambda: service.clock() / 1e6
        )
        services.append(service)
        return service

    with mock_aws():
        yield create_external_service
    for service in services:
        service.context.redis.close()


@pytest.fixture
def service(create_service, secret):
    return create_service(secret.url)


def rotate_password(server):
    """Return the new URL. Open connections are closed."""
    server.admin.execute_command("ACL SETUSER rankboard resetpass >rotated")
    server.admin.execute_command("CLIENT KILL USER rankboard")
    return server.url.replace(":secret@", ":rotated@")


def test_client_reads_secret_once_on_first_use(service, secret):
    assert secret.read_count == 0
    service.create_board().submit("ana", 1)
    assert secret.read_count == 1


def test_submit_applies_once_across_password_rotation(service, secret, server):
    board = service.create_board(operator="sum")
    board.submit("ana", 1)
    secret.value = rotate_password(server)
    service.clock.advance(seconds=1)
    board.submit("ana", 1)
    assert (board.get_rows(), secret.read_count) == ([(1, "ana", 2)], 2)


def test_execute_pipelines_gives_each_pipeline_the_secret_error_or_its_replies(
    service, secret, server
):
    def execute_pings():
        pipelines = [Pipeline(slot, [(b"PING",)]) for slot in (0, 1)]
        service.context.redis.execute_pipelines(pipelines)
        return [type(item.error) if item.error else item.replies for item in pipelines]

    secret.status = 400
    assert execute_pings() == [RedisSecretError] * 2
    secret.status = 200
    assert execute_pings() == [[b"PONG"]] * 2
    secret.value = rotate_password(server)
    service.clock.advance(seconds=1)
    assert execute_pings() == [[b"PONG"]] * 2


def test_client_limits_reads_until_secret_has_new_password(service, secret, server):
    service.call("GET", "/health")
    new_url = rotate_password(server)
    service.clock.advance(seconds=1)
    for _ in range(3):
        assert "rejects the credentials" in service.call("GET", "/health", expect=503)["detail"]
    assert secret.read_count == 2
    secret.value = new_url
    service.clock.advance(seconds=1)
    service.call("GET", "/health")


def test_client_follows_new_address_while_previous_one_works(service, secret, standalone):
    standalone.admin.flushall()
    service.create_board()
    secret.value = standalone.url
    service.call("GET", "/boards/coins/top")
    service.clock.advance(seconds=MAX_URL_AGE_SECONDS)
    service.call("GET", "/boards/coins/top", expect=404)


@pytest.mark.parametrize("change", [{"status": 500}, {"value": "invalid"}])
def test_client_keeps_working_url_if_refresh_fails(service, secret, change):
    board = service.create_board()
    vars(secret).update(change)
    service.clock.advance(seconds=MAX_URL_AGE_SECONDS)
    board.submit_all({"ana": 1, "bo": 2})
    board.get_top()
    assert secret.read_count == 2


@pytest.mark.parametrize(
    "value",
    [
        "",
        '{"password": "hidden"}',
        "redis://user:hidden/x@127.0.0.1",
        "redis://:hidden@127.0.0.1:1?unknown=1",
        "unix:///hidden",
    ],
)
def test_invalid_secret_returns_503_and_is_never_quoted(service, secret, value, capsys, caplog):
    secret.value = value
    detail = service.call("GET", "/health", expect=503)["detail"]
    assert "must be one redis:// or rediss:// URL" in detail
    assert "hidden" not in detail + capsys.readouterr().out + caplog.text


def test_denied_secret_returns_503_without_arn_and_recovers(service, secret):
    secret.status = 400
    detail = service.call("GET", "/health", expect=503)["detail"]
    assert ("Secrets Manager returns 400" in detail, "arn:" in detail) == (True, False)
    secret.status = 200
    service.call("GET", "/health")


def test_unreachable_secrets_manager_returns_503(create_service):
    service = create_service(f"http://127.0.0.1:{reserve_port()}")
    assert "Secrets Manager is unreachable" in service.call("GET", "/health", expect=503)["detail"]


def test_build_request_signs_for_region_of_secret_as_botocore_does(monkeypatch):
    settings = Settings(
        redis_url_secret_id=SECRET_ARN,
        aws_region="us-east-1",
        aws_session_token="token",
        aws_access_key_id="id",
        aws_secret_access_key="key",
    )
    request = build_request(settings)
    url, headers = (
        request.destination.build(),
        {field.name: field.as_string() for field in request.fields},
    )
    assert (url, headers["X-Amz-Security-Token"]) == (
        "https://secretsmanager.eu-west-1.amazonaws.com/",
        "token",
    )

    signed_at = datetime.fromisoformat(headers["X-Amz-Date"])
    monkeypatch.setattr(botocore.auth, "get_current_datetime", lambda: signed_at)
    expected = AWSRequest("POST", url, headers, request.body.read())
    botocore.auth.SigV4Auth(
        Credentials("id", "key", "token"), "secretsmanager", "eu-west-1"
    ).add_auth(expected)
    assert headers["Authorization"] == expected.headers["Authorization"]


def test_nightly_reset_emits_memory_usage_only_with_limit(service, server, capsys):
    service.run_nightly_reset()
    assert "StoreMemoryPercent" not in capsys.readouterr().out
    server.admin.config_set("maxmemory", 2 * server.admin.info("memory")["used_memory"])
    service.run_nightly_reset()
    (line,) = [line for line in capsys.readouterr().out.splitlines() if "MemoryPercent" in line]
    assert 40 < json.loads(line)["StoreMemoryPercent"][0] < 65
