"""Run each worker as a Codex TUI in an Orca terminal.

This module sends input to, and closes, only the terminals that it created.
"""

import time
from collections.abc import Callable

from scaffold.codex import cli_options
from scaffold.system import executables, paths
from scaffold.system.errors import CommandError, UsageError
from scaffold.workers import store, tasks
from scaffold.workers.orca import command_line as orca
from scaffold.workers.orca import screen
from scaffold.workers.orca.command_line import OrcaTerminal
from scaffold.workers.orca.lookup import (
    ScreenSnapshot,
    find_nearest_repository,
    find_unowned_codex_terminal,
    find_worker_terminal,
    format_close_hint,
    is_in_worktree,
    read_screen,
)
from scaffold.workers.worker import (
    Worker,
    WorkerLostError,
    WorkerState,
    WorkerStatus,
    describe_active_worker,
)

POLL_SECONDS = 1.0

_SCREEN_POLL_SECONDS = 0.2  # The poll interval for a screen that is expected to change.
_START_TIMEOUT_SECONDS = 30.0  # The timeout for Codex to draw its screen.
_INPUT_TIMEOUT_SECONDS = 1.0  # The timeout for submitted text to leave the input line.
_SUBMIT_TIMEOUT_SECONDS = 10.0  # The timeout for the turn to start after that.


def find_active_agent(directory: str, workers: list[Worker]) -> str | None:
    terminals = orca.list_terminals()
    directories = [directory]
    for worker in workers:
        if not paths.is_same_file(worker.dir, directory):
            continue
        terminal = find_worker_terminal(worker, terminals)
        if terminal is None:
            directories.append(
                worker.worktree
            )  # Orca may have restored it there, with a new handle.
        elif read_screen(terminal.handle).view.state is not WorkerState.GONE:
            return describe_active_worker(worker)
    unowned_terminal = find_unowned_codex_terminal(directories, terminals, workers)
    return format_close_hint(unowned_terminal) if unowned_terminal else None


def holds_directory(worker: Worker) -> bool:
    """Return True: the worker's terminal holds the directory between turns too."""
    return True


def start_worker(worker: Worker, prompt: str) -> None:
    worker_sandbox = worker.assign_sandbox(will_be_trusted=True)
    codex = executables.require_executable("codex", "A worker")
    command = [
        codex,
        *worker.build_codex_options(cli_options.load_option_builder(codex)),
        *worker_sandbox.build_codex_options(),
        *("-C", worker.dir),
    ]
    terminal = _open_terminal(worker, worker.dir, command)
    terminal = terminal or _open_terminal(worker, find_nearest_repository(worker.dir), command)
    if not terminal:
        raise CommandError(
            f"Orca opened no terminal in {worker.worktree}. Add that repository in Orca."
        )
    worker.handle, worker.incarnation = terminal.handle, terminal.incarnation_id or ""
    store.save_worker(worker)
    snapshot = wait_until(
        worker,
        _START_TIMEOUT_SECONDS,
        lambda snapshot: snapshot.view.is_trust_prompt or _is_ready(snapshot),
    )
    # Accept the trust prompt: Codex was started in the directory that the user specified.
    if snapshot and snapshot.view.is_trust_prompt:
        orca.submit_text(worker.handle)
        snapshot = wait_until(worker, _START_TIMEOUT_SECONDS, _is_ready)
    if not snapshot:
        raise _create_stuck_error(worker, "Codex did not become ready for input")
    send_message(worker, prompt)


def _open_terminal(worker: Worker, worktree: str, command: list[str]) -> OrcaTerminal | None:
    worker.worktree, worker.turn_start_time = worktree, time.time()
    existing_handles = {terminal.handle for terminal in orca.list_terminals()}
    store.save_worker(worker)
    if terminal := orca.create_terminal(worktree, f"orchestrator {worker.id}", command):
        return terminal
    # Orca may have opened a terminal despite the error, and a retry would duplicate it.
    new_terminals = [
        candidate
        for candidate in orca.list_terminals()
        if candidate.handle not in existing_handles and is_in_worktree(candidate, worktree)
    ]
    deadline = time.monotonic() + _START_TIMEOUT_SECONDS
    while new_terminals and time.monotonic() < deadline:
        if terminal := find_unowned_codex_terminal(
            [worktree], new_terminals, store.list_workers(errors=[])
        ):
            return terminal
        time.sleep(_SCREEN_POLL_SECONDS)
    return None


def send_message(worker: Worker, text: str) -> None:
    if not find_worker_terminal(worker, orca.list_terminals()):
        raise WorkerLostError(
            f"{worker.id} is gone: Orca no longer has its terminal. Launch a new worker."
        )
    initial_snapshot = read_screen(worker.handle)
    if initial_snapshot.view.state is WorkerState.GONE:
        raise WorkerLostError(f"{worker.id} is gone: Codex has exited. Launch a new worker.")
    if not _is_ready(initial_snapshot):
        raise UsageError(
            f"{worker.id} cannot accept input: {initial_snapshot.view.detail}. "
            "Resolve that in Orca."
        )
    if not screen.is_safe_to_type(text):
        text = tasks.build_prompt(tasks.add_task_file(worker.dir, worker.id, text), worker.dir)
    worker.turn_start_time = time.time()
    store.save_worker(worker)
    orca.submit_text(worker.handle, text)

    def has_turn_started(snapshot: ScreenSnapshot) -> bool:
        if snapshot.view.input_text or snapshot.view.state in (
            WorkerState.NEEDS_INPUT,
            WorkerState.GONE,
        ):
            return False
        return snapshot.view.state is WorkerState.WORKING or snapshot.text != initial_snapshot.text

    # Never send `text` twice. At most, send Enter once more.
    if wait_until(worker, _INPUT_TIMEOUT_SECONDS, has_turn_started):
        return
    if read_screen(worker.handle).view.input_text:
        orca.submit_text(worker.handle)
    if not wait_until(worker, _SUBMIT_TIMEOUT_SECONDS, has_turn_started):
        raise _create_stuck_error(worker, "Codex did not start on the prompt")


def get_status(worker: Worker) -> WorkerStatus:
    terminals = orca.list_terminals()
    if find_worker_terminal(worker, terminals):
        view, text = read_screen(worker.handle)
        return WorkerStatus(view.state, view.detail, text)
    if unowned_terminal := find_unowned_codex_terminal(
        [worker.worktree], terminals, store.list_workers(errors=[])
    ):
        return WorkerStatus(
            WorkerState.GONE, f"Orca may have restored it. {format_close_hint(unowned_terminal)}"
        )
    return WorkerStatus(WorkerState.GONE, "its terminal was closed")


def read_output(worker: Worker, line_count: int) -> str:
    return get_status(worker).output


def stop_worker(worker: Worker) -> None:
    terminals = orca.list_terminals()
    if find_worker_terminal(worker, terminals):
        orca.close_terminal(worker.handle)
    elif unowned_terminal := find_unowned_codex_terminal(
        [worker.worktree], terminals, store.list_workers(errors=[])
    ):
        raise CommandError(
            f"{worker.id} was not stopped, and Orca may have restored it. "
            f"{format_close_hint(unowned_terminal)} "
            "If that is another agent, add --force."
        )


def _is_ready(snapshot: ScreenSnapshot) -> bool:
    """Return True if Codex shows an empty input line."""
    return snapshot.view.input_text == ""


def wait_until(
    worker: Worker, timeout: float, predicate: Callable[[ScreenSnapshot], bool]
) -> ScreenSnapshot | None:
    deadline = time.monotonic() + timeout
    while not predicate(snapshot := read_screen(worker.handle)):
        if time.monotonic() > deadline:
            return None
        time.sleep(_SCREEN_POLL_SECONDS)
    return snapshot


def _create_stuck_error(worker: Worker, cause: str) -> WorkerLostError:
    return WorkerLostError(f"{cause}. See why with `orchestrator workers peek {worker.id}`.")
