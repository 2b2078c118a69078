"""Implement the default back end: each turn is a detached `codex exec` with an event log."""

import itertools
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from scaffold.codex import cli_options, exec_events, sandbox_selection
from scaffold.system import debug, executables, files, git, paths, processes
from scaffold.system.errors import UsageError
from scaffold.workers import store
from scaffold.workers.worker import (
    Worker,
    WorkerLostError,
    WorkerState,
    WorkerStatus,
    describe_active_worker,
)

POLL_SECONDS = 0.1

_PROMPT_FILE, _EVENTS_FILE, _STDERR_FILE, _OUTPUT_FILE = (
    "prompt.txt",
    "events.jsonl",
    "errors.txt",
    "answer.txt",
)
# Set in Codex's environment to identify the process of a turn.
_TURN_VARIABLE = "ORCHESTRATOR_WORKER_TURN"
_THREAD_SOURCE = "orchestrator-worker"  # Codex logs it, and `usage` identifies a worker by it.
# Codex retries the connection at least about once a minute, and logs each failure.
_MAX_RETRY_INTERVAL_SECONDS = 90

if sys.platform == "win32":
    _WINDOWS_DETACHED = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
else:
    _WINDOWS_DETACHED = 0


def find_active_agent(directory: str, workers: list[Worker]) -> str | None:
    workers_in_directory = (
        worker for worker in workers if paths.is_same_file(worker.dir, directory)
    )
    return next(map(describe_active_worker, filter(holds_directory, workers_in_directory)), None)


def holds_directory(worker: Worker) -> bool:
    """Return True if `worker` has a running process. An idle worker has none."""
    return _find_process(worker) is not None


def start_worker(worker: Worker, prompt: str) -> None:
    _run_turn(worker, prompt)


def send_message(worker: Worker, text: str) -> None:
    if holds_directory(worker):
        raise UsageError(
            f"{worker.id} is still working. Run `orchestrator workers wait {worker.id}` first."
        )
    if not worker.thread_id:
        thread_ids = (
            event.thread_id
            for event in exec_events.read_events(_get_file_path(worker, _EVENTS_FILE))
        )
        worker.thread_id = next(filter(None, thread_ids), "")
    if not worker.thread_id:
        raise WorkerLostError(f"{worker.id} never started a conversation. Launch a new worker.")
    _run_turn(worker, text, "resume", worker.thread_id)


def get_status(worker: Worker) -> WorkerStatus:
    if worker.start_error:
        return WorkerStatus(WorkerState.FAILED, worker.start_error)
    # Check the process first, so that an exited process's log is complete when read.
    if _find_process(worker):
        return _get_running_status(_get_file_path(worker, _EVENTS_FILE))
    stderr_text = _read_worker_file(worker, _STDERR_FILE)
    for event in exec_events.read_events_reversed(_get_file_path(worker, _EVENTS_FILE)):
        if event.type == "turn.completed":
            was_approval_denied = "approval request failed" in stderr_text
            detail = "Codex refused commands that need your approval" if was_approval_denied else ""
            return WorkerStatus(WorkerState.IDLE, detail, _read_worker_file(worker, _OUTPUT_FILE))
        if event.type == "turn.failed":
            return WorkerStatus(WorkerState.FAILED, event.error.message if event.error else "")
        if event.type in ("thread.started", "turn.started"):
            return WorkerStatus(WorkerState.GONE, "its process ended in the middle of the turn")
    if stderr_text.strip():
        return WorkerStatus(WorkerState.FAILED, stderr_text.strip()[-500:])
    return WorkerStatus(WorkerState.GONE, "it ended before its turn began")


def _get_running_status(log: Path) -> WorkerStatus:
    """Return the status of a running worker from the last events in `log`.

    Without a network, Codex retries indefinitely. It logs each failure, but not the recovery.
    """
    latest_events = itertools.islice(exec_events.read_events_reversed(log), 2)
    errors = list(itertools.takewhile(lambda event: event.type == "error", latest_events))
    if not errors or time.time() - log.stat().st_mtime > _MAX_RETRY_INTERVAL_SECONDS:
        return WorkerStatus(WorkerState.WORKING)
    return WorkerStatus(
        WorkerState.STALLED if len(errors) > 1 else WorkerState.WORKING, errors[0].message
    )


def read_output(worker: Worker, line_count: int) -> str:
    """Return the latest turn's messages and commands."""
    output_lines: list[str] = []
    seen_item_ids = set()
    for event in exec_events.read_events_reversed(_get_file_path(worker, _EVENTS_FILE)):
        if (
            event.item and event.item.id not in seen_item_ids
        ):  # An item is logged again when it changes.
            seen_item_ids.add(event.item.id)
            output_lines += reversed(event.item.format_text().strip().splitlines())
        if len(output_lines) > line_count:
            break
    return "\n".join(reversed(output_lines))


def stop_worker(worker: Worker) -> None:
    if process := _find_process(worker):
        processes.terminate_process_tree(process.pid, grace_period=2)


def _run_turn(worker: Worker, text: str, *resume_arguments: str) -> None:
    codex = executables.require_executable("codex", "A worker")
    if not git.find_root(worker.dir):
        raise UsageError(
            f"{worker.dir} is not in a git repository, and Codex needs one. Run `git init`."
        )
    option_builder = cli_options.load_option_builder(codex, "exec", *resume_arguments[:1])
    worker_sandbox = worker.assign_sandbox()
    worker.start_error = sandbox_selection.probe_sandbox(codex, worker_sandbox, worker.dir)
    worker.turn_start_time, worker.pid, worker.process_start_time = time.time(), 0, 0
    store.save_worker(worker)
    # Truncate the files, so that the previous turn's output is not read as this turn's.
    for name in (_EVENTS_FILE, _STDERR_FILE, _OUTPUT_FILE):
        _get_file_path(worker, name).write_bytes(b"")
    if worker.start_error:
        return
    _get_file_path(worker, _PROMPT_FILE).write_bytes(files.encode_text(text))
    options = [
        *worker.build_codex_options(option_builder),
        *worker_sandbox.build_codex_options(),
        *("--thread-source", _THREAD_SOURCE),
    ]
    output_options = ["--json", "-o", str(_get_file_path(worker, _OUTPUT_FILE))]
    command = [codex, "exec", *options, *output_options, *resume_arguments, "-"]
    debug.log_command(command)
    # Pass `text` on stdin and the directory as cwd, so that no shell can parse them.
    with (
        _get_file_path(worker, _PROMPT_FILE).open("rb") as prompt,
        _get_file_path(worker, _EVENTS_FILE).open("wb") as log,
        _get_file_path(worker, _STDERR_FILE).open("wb") as stderr_file,
    ):
        process = subprocess.Popen(
            executables.prepare_command(command),
            cwd=worker.dir,
            env=os.environ | {_TURN_VARIABLE: _get_turn_id(worker)},
            stdin=prompt,
            stdout=log,
            stderr=stderr_file,
            start_new_session=True,
            creationflags=_WINDOWS_DETACHED,
        )
    worker.pid = process.pid
    with suppress(psutil.NoSuchProcess):
        worker.process_start_time = psutil.Process(process.pid).create_time()
    store.save_worker(worker)


def _find_process(worker: Worker) -> psutil.Process | None:
    """Return the process of the latest turn of `worker`, or None if it is not running."""
    if worker.start_error:
        return None
    # No pid is stored if the launcher was killed as the turn started, so scan all processes.
    for pid in [worker.pid] if worker.pid else psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if _is_turn_process(process, worker) and process.status() != psutil.STATUS_ZOMBIE:
                # Child processes inherit _TURN_VARIABLE, and may be listed before their parent.
                ancestors = [] if worker.pid else process.parents()
                return next(
                    (
                        ancestor
                        for ancestor in reversed(ancestors)
                        if _is_turn_process(ancestor, worker)
                    ),
                    process,
                )
    return None


def _is_turn_process(process: psutil.Process, worker: Worker) -> bool:
    """Return True if `process` has the stored start time or this turn's _TURN_VARIABLE.

    A process with a reused pid has neither. One match is sufficient, because Linux reports a
    different start time after the system clock is set.
    """
    with suppress(psutil.Error, OSError):
        if worker.process_start_time and process.create_time() == worker.process_start_time:
            return True
        return process.environ().get(_TURN_VARIABLE) == _get_turn_id(worker)
    return False


def _get_turn_id(worker: Worker) -> str:
    return f"{worker.id}-{worker.turn_start_time}"


def _get_file_path(worker: Worker, name: str) -> Path:
    return store.get_worker_directory(worker.id) / name


def _read_worker_file(worker: Worker, name: str) -> str:
    with suppress(FileNotFoundError):
        return _get_file_path(worker, name).read_bytes().decode("utf-8", "replace")
    return ""
