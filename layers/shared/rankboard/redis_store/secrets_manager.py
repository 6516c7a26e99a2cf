"""Reads a secret with one signed request, because boto3 would double the cold start."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from io import BytesIO
from typing import cast
from urllib.parse import urlsplit

from aws_sdk_signers import URI, AWSCredentialIdentity, AWSRequest, Field, Fields, SigV4Signer

from rankboard.domain.errors import RedisSecretError
from rankboard.settings import Settings

_HEADERS = {
    "Content-Type": "application/x-amz-json-1.1",
    "X-Amz-Target": "secretsmanager.GetSecretValue",
}
_ERROR_PREFIX = "cannot read the Redis URL: Secrets Manager"


def read_url_secret(settings: Settings, timeout_seconds: float) -> str:
    """Raise RedisSecretError. Its message is public, so only its cause can contain an ARN."""
    request = build_request(settings)
    # In a thread, because DNS has no timeout and each address has its own.
    executor = ThreadPoolExecutor(1)
    try:
        future = executor.submit(_send_request, request, timeout_seconds)
        status, body = future.result(timeout_seconds)
    except (OSError, HTTPException) as error:
        raise RedisSecretError(f"{_ERROR_PREFIX} is unreachable") from error
    finally:
        executor.shutdown(wait=False)
    if status != 200:
        cause = HTTPException(body.decode(errors="replace"))
        raise RedisSecretError(
            f"{_ERROR_PREFIX} returns {status}; the log has the cause"
        ) from cause
    return str(json.loads(body).get("SecretString", "")).strip()


def build_request(settings: Settings) -> AWSRequest:
    secret_id = settings.redis_url_secret_id
    region = secret_id.split(":")[3] if secret_id.startswith("arn:") else settings.aws_region
    suffix = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
    url = urlsplit(settings.secrets_manager_url or f"https://secretsmanager.{region}.{suffix}")
    request = AWSRequest(
        destination=URI(scheme=url.scheme, host=url.netloc, path=url.path or "/"),
        method="POST",
        body=BytesIO(json.dumps({"SecretId": secret_id}).encode()),
        fields=Fields(Field(name=name, values=[value]) for name, value in _HEADERS.items()),
    )
    identity = AWSCredentialIdentity(
        access_key_id=settings.aws_access_key_id,
        secret_access_key=settings.aws_secret_access_key,
        session_token=settings.aws_session_token or None,
    )
    return SigV4Signer().sign(
        request=request,
        identity=identity,
        properties={"region": region, "service": "secretsmanager"},
    )


def _send_request(request: AWSRequest, timeout_seconds: float) -> tuple[int, bytes]:
    url, body = request.destination, cast("BytesIO", request.body).getvalue()
    headers = {field.name: field.as_string() for field in request.fields}
    connection_class = HTTPConnection if url.scheme == "http" else HTTPSConnection
    with closing(connection_class(url.netloc, timeout=timeout_seconds)) as connection:
        connection.request("POST", url.path or "/", body, headers)
        response = connection.getresponse()
        return response.status, response.read()
