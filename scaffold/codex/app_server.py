"""Communicate with `codex app-server`, which reads and writes one JSON message per line."""

import json
import subprocess
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO, TypeVar

import msgspec

from scaffold import __version__
from scaffold.system import files, processes
from scaffold.system.errors import CommandError

ResultT = TypeVar("ResultT")

_GRACE_PERIOD_SECONDS = 1


class AppServerError(CommandError):
    """The server rejected a request or exited without a response. The message is the server's."""


class _RpcErrorBody(msgspec.Struct):
    message: str


class _RpcMessage(msgspec.Struct):
    """A response, which has an `id`, or a notification, which has a `method`."""

    id: str | int | None = None
    result: object = None
    error: _RpcErrorBody | None = None
    method: str | None = None
    params: object = None


class _ConfigWarning(msgspec.Struct):
    summary: str


class AppServer:
    """An app server client. Each method is requested once, so its name is the request ID."""

    def __init__(self, stdin: IO[bytes], stdout: IO[bytes], stderr: Future[bytes]) -> None:
        self._stdin, self._stdout, self._stderr = stdin, stdout, stderr
        self._responses: dict[str | int, _RpcMessage] = {}
        self.config_warnings: list[str] = []  # The warnings received so far.

    def send_request(self, method: str, **parameters: object) -> None:
        """Send a request for `method` without waiting for the response."""
        self._send_message({"id": method, "method": method, "params": parameters})

    def send_notification(self, method: str) -> None:
        self._send_message({"method": method})

    def receive_result(self, method: str, result_type: type[ResultT]) -> ResultT:
        """Wait for the response to `method`, and return its result as `result_type`.

        Raise msgspec.DecodeError if a message does not match the expected schema.
        """
        while method not in self._responses:
            self._receive_message()
        message = self._responses[method]
        if message.error:
            raise AppServerError(message.error.message)
        return msgspec.convert(message.result, result_type)

    def _send_message(self, message: Mapping[str, object]) -> None:
        with suppress(OSError):  # If the server has exited, `receive_result` reports the cause.
            self._stdin.write(json.dumps(message).encode() + b"\n")
            self._stdin.flush()

    def _receive_message(self) -> None:
        line = self._stdout.readline()
        if not line:
            raise AppServerError(files.decode_text(self._stderr.result()))
        message = msgspec.json.decode(line, type=_RpcMessage)
        if message.method == "configWarning":
            warning = msgspec.convert(message.params, _ConfigWarning)
            self.config_warnings.append(warning.summary.strip())
        elif message.id is not None and message.method is None:
            self._responses[message.id] = message


@contextmanager
def start_server(
    codex: str, directory: str, timeout: float, environment: Mapping[str, str]
) -> Iterator[AppServer]:
    """Start a server and send `initialize`. Terminate it on context exit or after `timeout`."""
    command = [codex, "app-server"]
    timed_out = threading.Event()
    with (
        processes.start_process(command, directory, environment) as process,
        ThreadPoolExecutor(1) as pool,
    ):
        assert process.stdin and process.stdout and process.stderr

        def handle_timeout() -> None:
            timed_out.set()
            processes.terminate_process_tree(process.pid, grace_period=0)

        timer = threading.Timer(timeout, handle_timeout)
        timer.start()
        try:
            server = AppServer(process.stdin, process.stdout, pool.submit(process.stderr.read))
            server.send_request(
                "initialize", clientInfo={"name": "orchestrator", "version": __version__}
            )
            server.send_notification("initialized")
            yield server
        except (AppServerError, msgspec.DecodeError):
            if timed_out.is_set():
                raise subprocess.TimeoutExpired(command, timeout) from None
            raise
        finally:
            timer.cancel()
            processes.terminate_process_tree(process.pid, grace_period=_GRACE_PERIOD_SECONDS)
            with suppress(OSError):
                process.stdin.close()
