"""Runs a Step through each interface. A method returns the seconds, and the reply as text."""

import gzip
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter, sleep
from typing import Any

import msgspec

from benchmarks.environment import SHELL_VARIABLES
from benchmarks.feature_steps import Step
from benchmarks.invocations import check_result
from client_generator.api import METHOD_NAMES, read_api
from rankboard_client import Client
from rankboard_tools.sandbox.template import ROOT
from support.server_process import ServerProcess

_DOCUMENT = json.loads((ROOT / "docs/openapi.json").read_text())
METHODS = {method.name: method for method in read_api(_DOCUMENT).methods}
# By operation, and by each further method that the clients have for one.
ROUTES = {
    METHOD_NAMES.get(operation["operationId"], operation["operationId"]): (verb.upper(), path)
    for path, operations in _DOCUMENT["paths"].items()
    for verb, operation in operations.items()
} | {name: (method.http_method, method.path) for name, method in METHODS.items()}
# Client methods that send several requests.
TRANSFERS = ("runImport", "iterExportPeriod", "iterArchive")
POLL_DELAY_SECONDS = 0.02

type Sample = tuple[float, str]


class Interfaces:
    def __init__(self, server: ServerProcess, client: Client, node: subprocess.Popen[str]) -> None:
        self.server, self.client, self._node = server, client, node
        self._http = server.http

    def send_http(self, step: Step) -> Sample:
        name, *arguments = step.call.split()
        started_at = perf_counter()
        if name == "runImport":
            reply = self._import_file(*arguments, options=step.fields)
        elif name in TRANSFERS:
            iter_rows = self._iter_archive if name == "iterArchive" else self._iter_export
            reply = _count_rows(iter_rows(*arguments))
        else:
            verb, path = ROUTES[name]
            query, body = _split_fields(name, step.fields)
            path = re.sub(r"{\w+}", "{}", path).format(*arguments)
            response = self._http.request(verb, path, params=query, json=body)
            check_result(response.is_success, step, response.text)
            is_json = response.content and "json" in response.headers["content-type"]
            reply = response.json() if is_json else response.text
        return perf_counter() - started_at, _format_reply(reply)

    def call_python(self, step: Step) -> Sample:
        name, *arguments = step.call.split()
        method = getattr(self.client, re.sub("[A-Z]", r"_\g<0>", name).lower())
        values = [arguments[0], Path(arguments[1])] if name == "runImport" else arguments
        started_at = perf_counter()
        result = method(*values, **step.fields)
        reply = _count_rows(result) if isinstance(result, Iterator) else result
        return perf_counter() - started_at, _format_reply(reply)

    def call_typescript(self, step: Step) -> Sample:
        name, *arguments = step.call.split()
        query, body = _split_fields(name, step.fields)
        values = [*arguments, *([] if body is None else [body]), query]
        print(json.dumps([name, values]), file=self._node.stdin, flush=True)
        seconds, reply = json.loads(self._node.stdout.readline())
        return seconds, _format_reply(reply)

    def run_command(self, step: Step) -> Sample:
        command = [Path(sys.executable).with_name("rankboard"), *shlex.split(step.command)]
        variables = _build_variables(self.server)
        started_at = perf_counter()
        process = subprocess.run(command, env=variables, capture_output=True, text=True)
        seconds = perf_counter() - started_at
        check_result(process.returncode == 0, step, process.stderr)
        if command[1] == "export":
            return seconds, _count_rows(iter(process.stdout.splitlines()))
        # Removes thousands separators.
        return seconds, re.sub(r"(?<=\d),(?=\d)", "", process.stdout + process.stderr)

    def _import_file(self, board_id: str, path: str, options: dict[str, Any]) -> object:
        status_path = self.server.start_import(Path(path).read_bytes(), board_id, **options)
        while (status := self.server.call("GET", status_path))["state"] not in ("done", "failed"):
            sleep(POLL_DELAY_SECONDS)
        check_result(status["state"] == "done", status)
        return status

    def _iter_export(self, board_id: str) -> Iterator[object]:
        query: dict[str, str] = {}
        while query.get("cursor", "") is not None:
            page = self.server.call("GET", f"/boards/{board_id}/export", **query)
            yield from page["rows"]
            query["cursor"] = page["next_cursor"]

    def _iter_archive(self, board_id: str, period_id: str) -> Iterator[object]:
        page = self.server.call("GET", f"/boards/{board_id}/periods/{period_id}/editions")
        edition = page["editions"][0]
        content = self.server.request_signed_url("GET", edition["download_url"]).content
        check_result(hashlib.sha256(content).hexdigest() == edition["sha256"], edition)
        return map(json.loads, gzip.decompress(content).splitlines())


@contextmanager
def start_interfaces(directory: Path) -> Iterator[Interfaces]:
    """Start a server that runs maintenance only on request, and sends no webhook."""
    options = ["--no-demo", "--no-schedule", "--no-send-webhooks", "--allow-private-webhooks"]
    with (
        ServerProcess(directory, *options) as server,
        Client(server.info.url, server.info.admin_key) as client,
        subprocess.Popen(
            ["node", Path(__file__).with_name("features.ts")],
            env=_build_variables(server),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as node,
    ):
        yield Interfaces(server, client, node)


def _build_variables(server: ServerProcess) -> dict[str, str]:
    return os.environ | {
        "RANKBOARD_URL": server.info.url,
        "RANKBOARD_API_KEY": server.info.admin_key,
        "PATH": SHELL_VARIABLES["PATH"],
    }


def _split_fields(
    name: str, fields: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """Return the query and the body."""
    if not (method := METHODS.get(name)) or not method.body:
        return fields, None
    query_names = {parameter["name"] for parameter in method.query}
    body = {key: value for key, value in fields.items() if key not in query_names}
    return {key: fields[key] for key in fields.keys() - body.keys()}, body


def _count_rows(rows: Iterator[object]) -> str:
    return f"{sum(1 for _ in rows)} rows"


def _format_reply(reply: object) -> str:
    if reply is None or isinstance(reply, str):
        return reply or ""
    return msgspec.json.encode(reply).decode()
