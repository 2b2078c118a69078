"""Track which workers of a session are running."""

import os

from scaffold.hook import events
from scaffold.hook.events import HookEvent
from scaffold.hook.guard.state import SessionState, WorkerState
from scaffold.hook.threads import hash_text

_STARTUP_SECONDS = 5  # From a spawn or follow-up call until the worker's turn starts.
# Codex sends no event for a failed or killed worker, so one that stays silent counts as stopped.
_MAX_IDLE_SECONDS = 3600
_MAX_IDLE_SECONDS_WITHOUT_LOG = 120
_TURN_END_TYPES = (b'"task_complete"', b'"turn_aborted"')
_TURN_ACTIVE_TYPES = (b'"task_started"', b'"token_usage_record"')


def register_worker(event: HookEvent, state: SessionState) -> WorkerState:
    """Return the worker that sent `event`, adding it to `state` on its first event."""
    worker = state.find_worker(event.agent_id)
    if worker is None:
        task_name = events.get_task_name(event.read_origin().agent_path)
        # The spawn call added it, unless the log does not tell which call that was.
        unstarted_workers = (other for other in state.workers if not other.id_hash)
        worker = next(
            (
                other
                for other in unstarted_workers
                if other.name_hash == hash_text(task_name) or (other.is_running and not task_name)
            ),
            None,
        ) or _add_worker(task_name, event, state)
        worker.id_hash, worker.is_running = hash_text(event.agent_id), True
    worker.role, worker.model = event.role or "", event.model
    worker.log_path, worker.active_time = event.log_path, event.time
    return worker


def record_delegation(event: HookEvent, state: SessionState) -> None:
    """Record that the spawn or follow-up in `event` gives a worker a task."""
    worker = state.find_worker(event.target)
    if event.action == events.SPAWN and (worker is None or worker.id_hash):
        _add_worker(event.target, event, state)
    elif worker:
        _assign_task(worker, event, state)


def stop_worker(worker: WorkerState) -> None:
    worker.is_running, worker.path_hashes = False, []


def refresh_workers(state: SessionState, now: float) -> None:
    """Mark the workers that have failed, were interrupted or never started as stopped."""
    for worker in state.list_running_workers():
        if not _is_still_running(worker, now):
            stop_worker(worker)


def _add_worker(task_name: str, event: HookEvent, state: SessionState) -> WorkerState:
    worker = WorkerState({"name_hash": hash_text(task_name) if task_name else ""})
    state.workers.append(worker)
    _assign_task(worker, event, state)
    return worker


def _assign_task(worker: WorkerState, event: HookEvent, state: SessionState) -> None:
    worker.is_running, worker.denied_interrupt = True, ""
    worker.assigned_time = worker.active_time = event.time
    worker.prompt_number, worker.turn_hash = state.prompt_number, state.turn_hash


def _is_still_running(worker: WorkerState, now: float) -> bool:
    is_starting = now - worker.assigned_time < _STARTUP_SECONDS
    if not worker.id_hash:
        return is_starting
    if worker.log_path is None or not os.path.exists(worker.log_path):
        return now - worker.active_time < _MAX_IDLE_SECONDS_WITHOUT_LOG
    modified_time = os.path.getmtime(worker.log_path)
    worker.active_time = max(worker.active_time, modified_time)
    if is_starting and modified_time < worker.assigned_time:  # The log shows its previous turn.
        return True
    return now - worker.active_time < _MAX_IDLE_SECONDS and not _has_turn_ended(worker.log_path)


def _has_turn_ended(log_path: str) -> bool:
    from scaffold.hook.guard import logs

    for line in logs.iter_lines_reversed(log_path):
        header = line[: logs.HEADER_BYTES]
        if any(record_type in header for record_type in (*_TURN_END_TYPES, *_TURN_ACTIVE_TYPES)):
            return any(record_type in header for record_type in _TURN_END_TYPES)
    return False
