"""Starts the server's components, and stops them in order."""

import asyncio
import gc
import os
import signal
import socket
import sys
import tempfile
import zoneinfo
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace

import uvloop

from rankboard.domain.errors import UnavailableError
from rankboard.object_store.filesystem import FilesystemObjectStore
from rankboard.redis_store.client import build_connection_options, create_redis_client
from rankboard.services.context import AppContext
from rankboard.services.loss_detection import is_global_state_lost
from rankboard.settings import Settings
from rankboard_tools.errors import CliError, ExitCode
from rankboard_tools.sandbox.processes import ProcessGroup
from rankboard_tools.server import ServerInfo
from rankboard_tools.server.application import Application
from rankboard_tools.server.authentication import Authenticator
from rankboard_tools.server.data_directory import DataDirectory, lock_data_directory
from rankboard_tools.server.demo import create_demo_boards
from rankboard_tools.server.disk_guard import DiskGuard
from rankboard_tools.server.dispatcher import Dispatcher
from rankboard_tools.server.http_server import HttpServer
from rankboard_tools.server.invocations import FunctionInvoker
from rankboard_tools.server.job_process import MAINTENANCE_FUNCTION
from rankboard_tools.server.jobs import JobRunner, UploadWatcher, run_maintenance_periodically
from rankboard_tools.server.keys import KeyStore
from rankboard_tools.server.listener import create_listener, get_listener_url, notify_systemd
from rankboard_tools.server.logs import LogStream, create_logger
from rankboard_tools.server.object_transfers import ObjectTransfers
from rankboard_tools.server.options import ServerOptions
from rankboard_tools.server.redis_monitor import RedisMonitor
from rankboard_tools.server.redis_multiplexer import MultiplexedRedisClient
from rankboard_tools.server.redis_supervisor import RedisSupervisor
from rankboard_tools.server.signed_urls import UrlSigner
from rankboard_tools.server.storage import bind_storage, check_bucket, create_object_store
from rankboard_tools.server.telemetry import ServerTelemetry
from rankboard_tools.server.webhooks import WebhookDeliverer

# How long an admin thread can keep the interpreter lock from the event loop. The default is 5 ms.
SWITCH_INTERVAL_SECONDS = 0.0005

# Receives the server's information, and whether demo boards were created.
type ReadyCallback = Callable[[ServerInfo, bool], None]


def run_server(options: ServerOptions, on_ready: ReadyCallback) -> None:
    """Run until SIGINT, SIGTERM or SIGHUP."""
    os.umask(0o077)
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    # Use the pinned tzdata, so that all servers and stacks agree on a period's boundaries.
    zoneinfo.reset_tzpath([])
    with ExitStack() as resources:
        log_stream = resources.enter_context(LogStream())
        write_access_line = log_stream.write_line if options.has_access_log else None
        telemetry = ServerTelemetry(create_logger(log_stream), write_access_line)
        process_group = resources.enter_context(ProcessGroup())
        directory = resources.enter_context(
            lock_data_directory(options.data_directory or process_group.directory / "data")
        )
        tempfile.tempdir = str(directory.temporary_path)
        listener = resources.enter_context(create_listener(options.host, options.port))
        server = _Server(options, directory, process_group, telemetry)
        if server.supervisor:
            resources.callback(server.supervisor.stop)
        try:
            uvloop.run(server.run_until_signal(listener, on_ready))
        except* CliError as errors:
            raise errors.exceptions[0] from None


class _Server:
    def __init__(
        self,
        options: ServerOptions,
        directory: DataDirectory,
        process_group: ProcessGroup,
        telemetry: ServerTelemetry,
    ) -> None:
        self._options, self._directory, self._telemetry = options, directory, telemetry
        self._needs_demo_boards = options.has_demo_boards
        if self._needs_demo_boards is None:
            has_external_data = options.redis_url or options.bucket_name
            self._needs_demo_boards = not (has_external_data or directory.has_data())
        self._key_store = KeyStore(options.keys_directory or directory.keys_path, options.admin_key)
        self.supervisor, self._redis_monitor = None, None
        if not (redis_url := options.redis_url):
            self.supervisor = RedisSupervisor(
                directory.redis_path,
                process_group,
                telemetry,
                memory_bytes=options.redis_memory_bytes,
                is_durable=options.data_directory is not None,
            )
            self._redis_monitor = RedisMonitor(self.supervisor, directory.redis_path, telemetry)
            redis_url = self.supervisor.url
        self._settings = Settings(
            redis_url=redis_url,
            # The server's own Redis restarts from its append-only file.
            is_redis_durable=options.is_redis_durable or not options.redis_url,
            bucket_name=options.bucket_name,
            player_submissions_per_minute=options.player_submissions_per_minute,
            allows_private_webhooks=options.allows_private_webhooks,
        )
        self._application = self._create_application(process_group)
        self._http_server = HttpServer(self._application, options)
        self._is_serving = False

    async def run_until_signal(self, listener: socket.socket, on_ready: ReadyCallback) -> None:
        task = asyncio.create_task(self._run_components(listener, on_ready))

        def handle_signal() -> None:
            if self._is_serving and not self._http_server.should_exit:
                self._telemetry.logger.info("Draining requests")
                notify_systemd("STOPPING=1")
                self._http_server.should_exit = True
            else:
                task.cancel()

        for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # nohup ignores SIGHUP.
            if signal.getsignal(signal_number) != signal.SIG_IGN or signal_number != signal.SIGHUP:
                asyncio.get_running_loop().add_signal_handler(signal_number, handle_signal)
        with suppress(asyncio.CancelledError):
            await task

    async def _run_components(self, listener: socket.socket, on_ready: ReadyCallback) -> None:
        application = self._application
        await application.disk_guard.check_disk()
        if application.disk_guard.is_redis_read_only and not self._directory.has_data():
            raise CliError(f"The disk of {self._directory.path} is full.")
        if self.supervisor:
            await self.supervisor.start()
        await asyncio.to_thread(self._prepare_storage)
        context = application.dispatcher.thread_context
        # Until a restore, every board returns 404, after which no client resends a submission.
        with suppress(UnavailableError):
            if await asyncio.to_thread(is_global_state_lost, context):
                await self._job_runner.run_job(MAINTENANCE_FUNCTION, b'{"action": "restore"}')
        if self._needs_demo_boards:
            await asyncio.to_thread(create_demo_boards, context)
        loops = [
            application.authenticator.reload_keys_periodically(),
            application.disk_guard.check_periodically(),
            application.upload_watcher.watch_uploads(),
            self._http_server.enforce_deadlines_periodically(),
        ]
        if self.supervisor and self._redis_monitor:
            loops += [self.supervisor.restart_on_exit(), self._redis_monitor.check_periodically()]
        if self._options.has_schedule:
            loops.append(run_maintenance_periodically(self._job_runner, application.upload_watcher))
        if self._options.sends_webhooks:
            loops.append(self._webhook_deliverer.deliver_continuously())
        # Later collections then skip the modules and everything else that lives until exit.
        gc.freeze()
        async with asyncio.TaskGroup() as task_group:
            tasks = [task_group.create_task(loop) for loop in loops]
            self._is_serving = True
            on_ready(self._build_info(listener), bool(self._needs_demo_boards))
            notify_systemd("READY=1")
            await self._http_server.serve([listener])
            for task in tasks:
                task.cancel()

    def _create_application(self, process_group: ProcessGroup) -> Application:
        settings, directory, telemetry = self._settings, self._directory, self._telemetry
        url_signer = UrlSigner(self._key_store.url_signing_key)
        store = create_object_store(settings, directory.objects_path, url_signer.create_url)
        disk_guard = DiskGuard(directory.path, self.supervisor, telemetry)
        try:
            thread_context, loop_context = AppContext(settings, store), AppContext(settings)
        except ValueError:
            # The cause can quote a part of the password.
            raise CliError("--redis-url is not a valid Redis URL.", ExitCode.USAGE) from None
        thread_context.telemetry = loop_context.telemetry = telemetry
        deliverer = self._webhook_deliverer = WebhookDeliverer(thread_context, process_group)
        thread_context.on_event_recorded = loop_context.on_event_recorded = deliverer.notify_event
        loop_context.redis = MultiplexedRedisClient(
            build_connection_options(settings), disk_guard.require_writable_redis
        )
        authenticator = Authenticator(self._options, self._key_store, telemetry)
        dispatcher = Dispatcher(loop_context, thread_context)
        on_erasure = self._redis_monitor.request_rewrite if self._redis_monitor else None
        self._job_runner = JobRunner(settings, directory, process_group, telemetry, on_erasure)
        transfers = None
        if isinstance(store, FilesystemObjectStore):
            store.delete_abandoned_files()
            transfers = ObjectTransfers(store, disk_guard.require_disk_space)
        return Application(
            options=self._options,
            authenticator=authenticator,
            dispatcher=dispatcher,
            invoker=FunctionInvoker(dispatcher, authenticator, self._job_runner),
            upload_watcher=UploadWatcher(store, self._job_runner, telemetry),
            disk_guard=disk_guard,
            telemetry=telemetry,
            url_signer=url_signer,
            transfers=transfers,
        )

    def _prepare_storage(self) -> None:
        options, context = self._options, self._application.dispatcher.thread_context
        if options.bucket_name:
            check_bucket(context.object_store)
            storage_id = f"s3://{options.bucket_name}"
        else:
            storage_id = f"the data directory with the id {self._directory.get_id()}"
        # Its longer timeouts allow for an external Redis that is still starting.
        client = create_redis_client(replace(self._settings, is_background=True))
        bind_storage(
            client,
            context.object_store,
            storage_id,
            accepts_new_storage=options.accepts_new_storage,
        )

    def _build_info(self, listener: socket.socket) -> ServerInfo:
        key_store, url = self._key_store, get_listener_url(listener)
        return ServerInfo(
            url=url,
            public_url=self._options.public_url or url,
            admin_key=key_store.get_key("admin"),
            moderator_key=key_store.get_key("moderator"),
            write_key=key_store.get_key("write"),
            read_key=key_store.get_key("read"),
            metrics_key=key_store.get_key("metrics"),
            redis_url=self._settings.redis_url,
            data_directory=str(self._directory.path),
            keys_directory=str(key_store.directory.absolute()),
            pid=os.getpid(),
        )
