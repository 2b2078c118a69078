"""Run external commands, and terminate their process trees on timeout."""

import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress

from scaffold.system import debug, executables


def run_process(
    command: list[str],
    timeout: float,
    cwd: str | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run `command` like subprocess.run, but also terminate its descendants after `timeout`.

    npm's `codex` is a wrapper that starts the real executable as a child process.
    """
    with start_process(command, cwd, env) as process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        except BaseException:
            terminate_process_tree(process.pid, grace_period=0)
            raise
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def start_process(
    command: list[str], cwd: str | None = None, env: Mapping[str, str] | None = None
) -> "subprocess.Popen[bytes]":
    debug.log_command(command)
    pipe = subprocess.PIPE
    return subprocess.Popen(
        executables.prepare_command(command), cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe
    )


def terminate_process_tree(pid: int, grace_period: float) -> None:
    """Terminate `pid` and its descendants. Kill any that remain after `grace_period` seconds."""
    import psutil

    def is_alive(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    try:
        remaining = [root_process := psutil.Process(pid), *root_process.children(recursive=True)]
    except psutil.Error:
        return
    for send_signal, timeout in (
        (psutil.Process.terminate, grace_period),
        (psutil.Process.kill, 1.0),
    ):
        for process in remaining:
            with suppress(psutil.Error):
                send_signal(process)
        deadline = time.monotonic() + timeout
        while (remaining := list(filter(is_alive, remaining))) and time.monotonic() < deadline:
            time.sleep(0.01)
