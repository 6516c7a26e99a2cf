"""A fork server with the handlers imported, so that a killable child process starts quickly."""

import os
import signal
import sys
import traceback
from multiprocessing.connection import Client, Listener
from threading import Lock
from types import SimpleNamespace
from typing import NamedTuple

from rankboard.object_store.s3 import S3ObjectStore, create_s3_client
from rankboard.redis_store.client import RedisClient
from rankboard.redis_store.script_loader import SCRIPTS_BY_SHA
from support.managed_rules import execute_template_as_pipeline
from support.service import LAMBDA_CONTEXT, Service

MESSAGE_TIMEOUT_SECONDS = 900
REDIS_READ_COMMANDS = ("EXISTS", "GET", "HMGET", "HSCAN", "ZMSCORE", "ZRANGE", "ZSCAN", "ZSCORE")
S3_READ_PREFIXES = ("GetObject", "HeadObject", "List")


class ExitStatus(NamedTuple):
    result: object = None
    error: str | None = None


class Step(NamedTuple):
    """A breakpoint. `phase` is "before" or "after" the Redis or S3 call that `call` describes."""

    phase: str
    call: str
    is_write: bool


class ChildProcess:
    """Runs `function(service, pipe, *arguments)` in a child of the launcher.

    The child's service uses the same Redis and bucket as `service`, and a copy of its clock.
    Iteration yields the messages that `function` sends, until it returns or raises.
    """

    def __init__(self, launcher_address, service, function, *arguments):
        self.pipe = Client(launcher_address)
        redis_url, bucket_name = service.settings.redis_url, service.object_store.bucket_name
        self.pipe.send((redis_url, bucket_name, service.clock, function, arguments))
        self._pid = self.pipe.recv()
        self.exit_status = None

    def __iter__(self):
        while self.exit_status is None:
            assert self.pipe.poll(MESSAGE_TIMEOUT_SECONDS), f"process {self._pid} sent no message"
            message = self.pipe.recv()
            if isinstance(message, ExitStatus):
                self.exit_status = message
                self.pipe.close()
            else:
                yield message

    def iter_steps(self):
        """Yield each Step of `invoke_stepwise`. The child is paused until the next iteration."""
        for step in self:
            yield step
            self.pipe.send("resume")

    def wait_for_result(self):
        assert list(self) == []
        assert self.exit_status.error is None, self.exit_status.error
        return self.exit_status.result

    def kill(self):
        if self.exit_status is None:
            os.kill(self._pid, signal.SIGKILL)
            self.exit_status = ExitStatus(error="killed")
            self.pipe.close()


def invoke_handler(service, _pipe, handler_class, event):
    return handler_class(service.context)(event, LAMBDA_CONTEXT)


def invoke_stepwise(service, pipe, handler_class, event):
    """Invoke the handler, and pause before and after each of its Redis and S3 calls."""
    lock = Lock()

    def add_breakpoints(function, describe_call):
        def pause_at(phase, arguments):
            with lock:
                pipe.send(Step(phase, *describe_call(*arguments)))
                pipe.recv()

        def call_with_breakpoints(*arguments, **options):
            pause_at("before", arguments)
            try:
                return function(*arguments, **options)
            finally:
                pause_at("after", arguments)

        return call_with_breakpoints

    s3_client = service.object_store.client
    s3_client._make_api_call = add_breakpoints(s3_client._make_api_call, _describe_s3_call)
    RedisClient.execute_template = execute_template_as_pipeline
    RedisClient.execute_pipelines = add_breakpoints(
        RedisClient.execute_pipelines, _describe_redis_call
    )
    return invoke_handler(service, pipe, handler_class, event)


def _describe_redis_call(_client, pipelines, *_):
    """Return the description of the first command, and whether any pipeline starts with a write."""
    descriptions = [_describe_command(*pipeline.commands[0]) for pipeline in pipelines]
    first_call = descriptions[0][0] if descriptions else "no command"
    return first_call, any(is_write for _, is_write in descriptions)


def _describe_command(name, key_or_sha, *_):
    if name != b"EVALSHA":
        return f"{name.decode()} {key_or_sha}", name.decode() not in REDIS_READ_COMMANDS
    script = SCRIPTS_BY_SHA[key_or_sha]
    return f"EVALSHA {script.name}", "no-writes" not in script.source.partition("\n")[0]


def _describe_s3_call(operation, parameters):
    return f"{operation} {parameters.get('Key', '')}", not operation.startswith(S3_READ_PREFIXES)


def _run_child(pipe, s3_client):
    redis_url, bucket_name, clock, function, arguments = pipe.recv()
    pipe.send(os.getpid())
    try:
        object_store = S3ObjectStore(bucket_name, s3_client)
        service = Service(SimpleNamespace(url=redis_url), object_store, clock)
        pipe.send(ExitStatus(function(service, pipe, *arguments)))
    except Exception:
        pipe.send(ExitStatus(error=traceback.format_exc()))
    # Exit only when the pipe closes, so that `kill` never signals a reused process id.
    while True:
        pipe.recv()


def run_launcher(address):
    """Fork a child for each connection to the Unix socket at `address`."""
    # Telemetry imports Powertools lazily. Import it once here instead of in every child.
    import aws_lambda_powertools.metrics  # noqa: F401

    s3_client = create_s3_client()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with Listener(address) as listener:
        print("ready", flush=True)
        log_descriptor = os.open(f"{address}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(log_descriptor, sys.stdout.fileno())
        while True:
            with listener.accept() as pipe:
                if os.fork() == 0:
                    try:
                        _run_child(pipe, s3_client)
                    finally:
                        os._exit(0)
