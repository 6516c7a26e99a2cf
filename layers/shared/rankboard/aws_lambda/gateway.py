"""Converts API Gateway events (payload version 2) to requests, and responses to results."""

from base64 import b64decode, b64encode
from typing import Any

from rankboard.api.request import Request
from rankboard.api.response import Response, build_error_response
from rankboard.api.router import Router
from rankboard.aws_lambda.keep_alive import KEEP_ALIVE_EVENT
from rankboard.domain.access import Principal
from rankboard.domain.errors import InvalidInputError
from rankboard.services.context import AppContext

# The runtime escapes a body as a JSON string. Up to this size it fits in Lambda's 6 MiB whatever
# it contains; a larger one is sent as base64, whose size is predictable.
MAX_TEXT_BODY_BYTES = 1_000_000

_NO_VALUES: dict[str, str] = {}


class GatewayHandler:
    def __init__(self, router: Router, context: AppContext) -> None:
        self.router = router
        self.context = context

    def __call__(self, event: dict[str, Any], _lambda_context: object) -> dict[str, Any]:
        if event == KEEP_ALIVE_EVENT:
            return {}
        try:
            body = _decode_body(event) if event.get("body") else b""
        except ValueError:
            return _build_result(build_error_response(InvalidInputError("body: must be UTF-8")))
        request = Request(
            event.get("routeKey", ""),
            event.get("pathParameters") or _NO_VALUES,
            # The gateway's parsed parameters join repeated ones with commas.
            event.get("rawQueryString") or "",
            event.get("headers") or _NO_VALUES,
            body,
            _parse_principal(event),
            self.context.clock(),
            lambda: _build_base_url(event),
        )
        if "cookies" in event:
            request.headers = {**request.headers, "cookie": "; ".join(event["cookies"])}
        response = self.router.dispatch(self.context, request)
        if request.route_key.startswith("HEAD"):
            response = Response(response.status, b"", response.headers)
        return _build_result(response)


def _decode_body(event: dict[str, Any]) -> bytes:
    body: str = event["body"]
    return b64decode(body) if event.get("isBase64Encoded") else body.encode(errors="surrogatepass")


def _parse_principal(event: dict[str, Any]) -> Principal | None:
    try:
        fields = event["requestContext"]["authorizer"]["lambda"]
        return Principal(
            fields["role"], fields.get("player"), fields.get("expires_at"), fields.get("key_name")
        )
    except KeyError, TypeError:
        return None


def _build_base_url(event: dict[str, Any]) -> str:
    # The stack sets this to the URL of its distribution or custom domain, or to "none".
    public_url: str = (event.get("stageVariables") or _NO_VALUES).get("PublicUrl", "")
    if public_url.startswith("https://"):
        return public_url
    request_context = event.get("requestContext") or _NO_VALUES
    if not (domain := request_context.get("domainName")):
        return ""
    is_http = (event.get("headers") or _NO_VALUES).get("x-forwarded-proto") == "http"
    stage = request_context.get("stage", "$default")
    # A custom domain maps to a stage, whose name is then not part of the URL.
    prefix = f"/{stage}" if stage != "$default" and ".execute-api." in domain else ""
    return f"{'http' if is_http else 'https'}://{domain}{prefix}"


def _build_result(response: Response) -> dict[str, Any]:
    result = {"statusCode": response.status, "headers": dict(response.headers)}
    if len(response.body) > MAX_TEXT_BODY_BYTES:
        result["body"], result["isBase64Encoded"] = b64encode(response.body).decode(), True
    else:
        result["body"] = response.body.decode()
    return result
