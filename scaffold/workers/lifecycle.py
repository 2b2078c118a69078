"""Launch, observe, message and stop a worker on either back end."""

import os
import time
from importlib import import_module
from typing import NamedTuple, cast

from scaffold.codex.layout import WORKERS, find_default_project, find_project_containing
from scaffold.system import executables, git, paths
from scaffold.system.errors import (
    CommandError,
    FileSystemError,
    OrchestratorError,
    UsageError,
    format_unknown_name,
)
from scaffold.workers import store
from scaffold.workers.worker import (
    Worker,
    WorkerBackend,
    WorkerLostError,
    WorkerState,
    WorkerStatus,
)

DEFAULT_BACKEND = "background"
_BACKENDS = {
    DEFAULT_BACKEND: "scaffold.workers.background",
    "orca": "scaffold.workers.orca.backend",
}
_RETENTION_SECONDS = 7 * 24 * 3600


class LaunchOptions(NamedTuple):
    """Hold the options of `workers launch`."""

    directory: str
    task: str
    tier: str
    backend: str
    branch: str | None
    sandbox: str | None
    is_restricted: bool


def load_backend(name: str) -> WorkerBackend:
    """Import the back end `name` on first use."""
    return cast(WorkerBackend, import_module(_BACKENDS[name]))


def launch_worker(options: LaunchOptions) -> Worker:
    from scaffold.workers import rules, tasks, tiers, worktrees

    directory = paths.require_directory(options.directory)
    if options.is_restricted:
        _check_restrictions(options)
    project = _find_project_root(directory)
    profiles = tiers.load_effective_tiers(project or ".")
    if options.tier not in profiles:
        raise UsageError(format_unknown_name("tier", options.tier, profiles))
    task = tasks.read_task(options.task, directory, project or ".")
    rules_text = rules.read_rules(project or directory)
    executables.require_executable("codex", "A worker")  # Fail before creating a worktree.
    if options.branch is not None:
        directory = worktrees.ensure_worktree(directory, options.branch)
    worker = Worker(
        id=f"w{os.urandom(4).hex()}",
        backend=options.backend,
        dir=directory,
        task=task.path,
        tier=options.tier,
        model=profiles[options.tier].model,
        effort=profiles[options.tier].effort,
        sandbox_option=options.sandbox,
    )
    with store.lock_directory(directory):
        workers = store.list_workers()
        _check_directory_available(worker, workers)
        if not rules.are_rules_loaded(rules_text, directory):
            worker.task = tasks.add_task_file(
                directory, worker.id, f"{task.text.rstrip()}\n\n{rules_text}\n"
            )
        elif not paths.is_inside(task.path, directory):
            worker.task = tasks.add_task_file(directory, worker.id, task.text)
        try:
            load_backend(worker.backend).start_worker(
                worker, tasks.build_prompt(worker.task, directory)
            )
        except (OrchestratorError, OSError):
            # No process was started, so delete the worker's files.
            if not (worker.pid or worker.handle):
                store.delete_worker(worker)
                if worker.task != task.path:
                    os.unlink(worker.task)
            raise
    for existing_worker in workers:
        if (
            time.time() - existing_worker.turn_start_time > _RETENTION_SECONDS
            and not _holds_directory(existing_worker)
        ):
            store.delete_worker(existing_worker)
    return worker


def _check_restrictions(options: LaunchOptions) -> None:
    """Raise UsageError if `options` could give a worker more access than the user's config does."""
    from scaffold.codex.sandbox_selection import WORKSPACE_WRITE

    own_directories = (".", find_default_project().root)
    if options.sandbox == WORKSPACE_WRITE:
        cause = f"--sandbox {WORKSPACE_WRITE}, which overrides the user's Codex settings"
    elif options.backend != DEFAULT_BACKEND:
        cause = f"--{options.backend}, which trusts the directory in Codex"
    elif not any(paths.is_same_file(options.directory, own) for own in own_directories):
        # Even a subdirectory: it may be .git or .codex, or have its own Codex config.
        cause = "a --dir other than the working directory or its project's root"
    else:
        return
    raise UsageError(
        f"--restricted does not allow {cause}. If the user agrees, launch without --restricted."
    )


def _find_project_root(directory: str) -> str | None:
    """Return the root of the project whose settings apply to `directory`, or None.

    Fall back to the main checkout, because a worktree lacks uncommitted settings.
    """
    main_checkout = git.find_main_checkout(directory) or directory
    project = find_project_containing(WORKERS, directory) or find_project_containing(
        WORKERS, main_checkout
    )
    return project.root if project else None


def observe_worker(worker_id: str) -> tuple[Worker, WorkerStatus]:
    """Return the worker and its status. Reload it, because `send` and `stop` change it."""
    worker = store.load_worker(worker_id)
    if worker.stopped:
        return worker, WorkerStatus(WorkerState.GONE, "stopped")
    status = load_backend(worker.backend).get_status(worker)
    if status.state in (WorkerState.GONE, WorkerState.FAILED):
        # Check again under the lock: a turn that is starting has the same status.
        with store.lock_directory(worker.dir):
            worker = store.load_worker(worker_id)
            status = load_backend(worker.backend).get_status(worker)
    if not status.detail and not os.path.isdir(worker.dir):
        status = status._replace(detail="its directory is gone")
    if worker.read_only_reason and (not status.detail or status.state is WorkerState.IDLE):
        details = (status.detail, f"read-only, because {worker.read_only_reason}")
        status = status._replace(detail="; ".join(filter(None, details)))
    return worker, status


def send_message(worker_id: str, text: str) -> Worker:
    if not text.strip():
        raise UsageError("The message is empty. Give it some text.")
    with store.lock_directory(store.load_worker(worker_id).dir):
        worker = store.load_worker(worker_id)
        if worker.stopped:
            raise WorkerLostError(f"{worker.id} was stopped. Launch a new worker.")
        if not os.path.isdir(worker.dir):
            raise FileSystemError(
                f"{worker.id}'s directory, {worker.dir}, is gone. Launch a new worker."
            )
        if not _holds_directory(worker):
            _check_directory_available(worker, store.list_workers())
        load_backend(worker.backend).send_message(worker, text)
    return worker


def stop_worker(worker_id: str, *, force: bool) -> None:
    """Stop the worker. With `force`, mark it as stopped even if its back end fails."""
    with store.lock_directory(store.load_worker(worker_id).dir):
        worker = store.load_worker(worker_id)
        try:
            if not worker.stopped:
                load_backend(worker.backend).stop_worker(worker)
        except CommandError:
            if not force:
                raise
        worker.stopped = True
        store.save_worker(worker)


def _holds_directory(worker: Worker) -> bool:
    return not worker.stopped and load_backend(worker.backend).holds_directory(worker)


def _check_directory_available(worker: Worker, workers: list[Worker]) -> None:
    """Raise UsageError if an agent is active in the directory of `worker`.

    Query the back end of `worker`, and every other back end with a worker in that directory.
    """
    workers = [other for other in workers if not other.stopped]
    workers_in_directory = [other for other in workers if paths.is_same_file(other.dir, worker.dir)]
    for name in sorted({candidate.backend for candidate in (worker, *workers_in_directory)}):
        backend_workers = [other for other in workers if other.backend == name]
        if active_agent := load_backend(name).find_active_agent(worker.dir, backend_workers):
            raise UsageError(f"{worker.dir} already has an agent: {active_agent}")
