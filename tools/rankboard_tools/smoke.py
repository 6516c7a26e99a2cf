"""A smoke test that exercises every function of a running service on a temporary board."""

import io
import secrets
import sys
import time
from collections.abc import Callable
from decimal import Decimal
from urllib.parse import parse_qsl

from rankboard.auth.sessions import SESSION_COOKIE, create_session_token
from rankboard_tools.client import ApiError, Client, InvocationResult, build_board_path
from rankboard_tools.errors import CliError
from rankboard_tools.exact_json import JsonObject, decode_json
from rankboard_tools.exports import iter_archive_blocks
from rankboard_tools.imports import poll_import_status

IMPORT_TIMEOUT_SECONDS = 120
# The third score is not representable as a double.
SCORES = {"ana": Decimal("80.07"), "bo": Decimal("-0.50"), "cy": Decimal("90071992547409.93")}
_UNKNOWN_POLICY_WARNING = (
    "Redis does not report its maxmemory-policy, so eviction cannot be checked."
    " Unless it is the stack's ElastiCache Serverless cache, confirm that it is noeviction."
)


class SmokeTest:
    def __init__(
        self,
        client: Client,
        invoke_function: Callable[[str, bytes], InvocationResult],
        *,
        is_stack: bool = False,
    ) -> None:
        self._is_stack = is_stack
        self._client = client
        self._invoke_function = invoke_function
        self._board_id = f"smoke-{secrets.token_hex(6)}"
        self._board_exists = False

    def run_checks(self, on_pass: Callable[[str, str], None]) -> None:
        """Call `on_pass(logical_id, description)` after each check. Stop at the first failure."""
        checks = [
            ("AuthorizerFunction", "rejects an invalid key", self._check_authorizer),
            ("NightlyResetFunction", "finds every Lua feature and command", self._check_features),
            ("AdminFunction", "finds Redis writable, without eviction", self._check_health),
            ("AdminFunction", f"creates {self._board_id}", self._create_board),
            ("SubmitFunction", "accepts scores and deduplicates a retry", self._check_submit),
            ("TopFunction", "lists exact scores in order", self._check_top),
            ("RankFunction", "ranks a player", self._check_rank),
            ("AroundFunction", "returns a player's neighbors", self._check_around),
            ("PageFunction", "renders the table", self._check_table),
            ("PageFunction", "serves the public page at a viewer's link", self._check_viewer_link),
            ("ConsoleFunction", "lists the board after sign-in", self._check_console),
            ("RebuildFunction", "imports an upload", self._check_import),
            ("NightlyResetFunction", "writes a complete archive", self._check_archive),
            ("AdminFunction", f"deletes {self._board_id}", self._delete_board),
        ]
        # A server delivers webhooks in a process of its own.
        if self._is_stack:
            checks.append(("WebhookSenderFunction", "reaches its relay", self._check_webhooks))
        try:
            for logical_id, description, run_check in checks:
                run_check()
                on_pass(logical_id, description)
        except CliError as error:
            message = f"The check that {logical_id} {description} failed: {error}"
            raise CliError(message, error.exit_code) from None
        finally:
            if self._board_exists:
                try:
                    self._delete_board()
                except CliError:
                    print(f"Could not delete the board {self._board_id}.", file=sys.stderr)

    def _check_authorizer(self) -> None:
        with Client(self._client.url, secrets.token_hex(16)) as unauthorized_client:
            try:
                unauthorized_client.request_json("GET", "/boards", limit=1)
            except ApiError as error:
                if error.status != 403:
                    raise
            else:
                raise CliError("a random API key was accepted")

    def _check_features(self) -> None:
        result = self._invoke_function("NightlyResetFunction", b'{"action": "check-redis"}')
        report = decode_json(result.payload)
        if result.failed:
            self._check_health()  # If Redis is unavailable, this raises an error with the cause.
            raise CliError(report["errorMessage"])
        if missing := report["missing"]:
            details = "".join(f"\n  {name}: {reply}" for name, reply in missing.items())
            raise CliError(f"Redis lacks {', '.join(missing)}.{details}")
        if report["eviction_policy"] is None:
            print(_UNKNOWN_POLICY_WARNING, file=sys.stderr)

    def _check_health(self) -> None:
        self._client.request_json("GET", "/health")

    def _create_board(self) -> None:
        # An all-time period never closes, so this board cannot trigger a reward handler.
        columns = [{"name": "score", "decimals": 2}]
        definition = {
            "columns": columns,
            "operator": "sum",
            "periods": ["all-time"],
            "public": True,
        }
        self._client.send_request("PUT", self._build_path(), definition, retry=True)
        self._board_exists = True

    def _check_submit(self) -> None:
        for player in [*SCORES, "ana"]:
            submission = {"player": player, "score": SCORES[player], "id": "smoke"}
            result = self._client.request_json("POST", self._build_path("scores"), submission)
        _assert_equal(result.get("duplicate"), True)

    def _check_top(self) -> None:
        expected = [(player, SCORES[player]) for player in ("cy", "ana", "bo")]
        _assert_equal(_extract_scores(self._get_resource("top")["entries"]), expected)

    def _check_rank(self) -> None:
        _assert_equal(self._get_resource("rank", player="ana")["entry"]["rank"], 2)

    def _check_around(self) -> None:
        entries = self._get_resource("around", player="bo", radius=1)["entries"]
        _assert_equal([entry["player"] for entry in entries], ["cy", "ana", "bo"])

    def _check_table(self) -> None:
        html = self._client.send_request("GET", self._build_path("table"), retry=True).text
        _assert_equal([player for player in SCORES if f"user_{player}" in html], list(SCORES))

    def _check_viewer_link(self) -> None:
        """The link is on the stack's distribution or custom domain, so this also checks its DNS."""
        path = self._build_path("viewer-tokens")
        url = self._client.request_json("POST", path, {"player": "bo"})["url"]
        base_url, _, query = url.partition(f"/public/{self._board_id}?")
        page_path = f"/public/{self._board_id}"
        with Client(base_url, "anonymous") as visitor:
            # The shared page first: a cache that ignored `viewer` would then return it twice.
            shared_page = visitor.send_request("GET", page_path, retry=True)
            viewer_page = visitor.send_request(
                "GET", page_path, query=dict(parse_qsl(query)), retry=True
            )
        if viewer_page.text == shared_page.text:
            raise CliError(f"{base_url} returned the same page with and without a viewer")

    def _check_console(self) -> None:
        token = create_session_token(self._client.key, time.time_ns() // 1000)
        page = self._client.send_request(
            "GET",
            "/console",
            query={"q": self._board_id},
            headers={"cookie": f"{SESSION_COOKIE}={token}"},
            retry=True,
        )
        if f"/boards/{self._board_id}" not in page.text:
            raise CliError("the page has no link to the board")

    def _check_import(self) -> None:
        job = self._client.request_json("POST", self._build_path("imports"), {"mode": "replace"})
        csv_file = io.BytesIO(b"player,score\ndi,1.25\ned,2.50\n")
        self._client.upload_file(job["upload_url"], csv_file)
        *_, status = poll_import_status(
            self._client, self._board_id, job["id"], IMPORT_TIMEOUT_SECONDS
        )
        _assert_equal((status["state"], status["errors"]), ("done", []))
        entries = self._get_resource("top")["entries"]
        _assert_equal([entry["player"] for entry in entries], ["ed", "di"])

    def _check_archive(self) -> None:
        expected = _extract_scores(self._get_resource("top")["entries"])
        self._client.request_json("POST", self._build_path("reset"), period="all-time")
        self._run_scheduled_function("NightlyResetFunction")
        periods = self._get_resource("periods")["periods"]
        archived_periods = [period for period in periods if period["download_url"]]
        _assert_equal(len(archived_periods), 1)
        lines = b"".join(iter_archive_blocks(self._client, archived_periods[0])).splitlines()
        _assert_equal(_extract_scores([decode_json(line) for line in lines]), expected)

    def _check_webhooks(self) -> None:
        self._run_scheduled_function("WebhookSenderFunction")

    def _run_scheduled_function(self, logical_id: str) -> None:
        result = self._invoke_function(logical_id, b"{}")
        if result.failed:
            raise CliError(decode_json(result.payload)["errorMessage"])

    def _delete_board(self) -> None:
        self._client.request_json("DELETE", self._build_path(), confirm=self._board_id)
        self._board_exists = False

    def _get_resource(self, resource: str, **query: object) -> JsonObject:
        body: JsonObject = self._client.request_json("GET", self._build_path(resource), **query)
        return body

    def _build_path(self, *segments: str) -> str:
        return build_board_path(self._board_id, *segments)


def _assert_equal(actual: object, expected: object) -> None:
    if actual != expected:
        raise CliError(f"expected {expected}, but got {actual}")


def _extract_scores(entries: list[JsonObject]) -> list[tuple[str, Decimal]]:
    return [(entry["player"], entry["score"]) for entry in entries]
