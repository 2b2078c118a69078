"""Store what the guard knows about a session. The attribute names are stored as JSON keys."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from scaffold.hook.threads import GUARD_STATE_FILE, ThreadDirectory, hash_text
from scaffold.system.files import Table


class WorkerState:
    """A child agent. Between the spawn call and the agent's first event, it has no `id_hash`."""

    def __init__(self, stored: Table | None = None) -> None:
        self.id_hash = ""
        self.name_hash = ""
        self.role = ""
        self.model = ""
        self.log_path: str | None = None
        self.is_running = False
        self.active_time = 0.0
        # These describe the last spawn or follow-up that gave the worker a task.
        self.assigned_time = 0.0
        self.prompt_number = 0
        self.turn_hash = ""  # The root agent's turn.
        self.denied_interrupt = ""  # The hash of the call that the interrupt rule denied.
        self.path_hashes: list[str] = []  # The files that it has patched since it last stopped.
        self.blocked_stops: list[int] = []  # The log size at each stop that was sent back.
        self.missing_checks: list[str] = []  # At its last stop.
        self.is_finished_unverified = False  # True if that stop was allowed despite them.
        self.is_reported = True  # False until the parent has been told of `missing_checks`.
        vars(self).update(stored or {})


class SessionState:
    def __init__(self, stored: Table | None = None) -> None:
        self.prompt_number = 0
        self.turn_hash = ""  # The root agent's current turn.
        self.summarized_turn_hash = ""
        self.delegations: list[str] = []  # A hash for each spawn and follow-up of this prompt.
        self.denied_sleeps: list[str] = []  # The hashes of the calls denied since the last wait.
        self.max_wait_ms: int | None = None  # The maximum that Codex reported in an error.
        self.lengthened_wait = ("", 0.0)  # The call's hash, and the time at which it expires.
        self.cost = 0.0  # In USD. A lower bound if there are `unpriced_models`.
        self.turn_costs: dict[str, float] = {}  # By the hash of the root agent's turn.
        self.unpriced_models: dict[str, bool] = {}  # True if the user has been told.
        self.request_hashes = ""  # Space-separated, since one string loads faster than a list.
        self.log_cursors: dict[str, Table] = {}  # By the log's path.
        self.has_unread_logs = False
        self.reported_budget: float | None = None  # The budget that the user knows is spent.
        vars(self).update(stored or {})
        self.workers = [WorkerState(fields) for fields in (stored or {}).get("workers", [])]

    def find_worker(self, name_or_id: str) -> WorkerState | None:
        """Return the worker with the task name or id `name_or_id`, preferring a running one."""
        key = hash_text(name_or_id)
        matches = [worker for worker in self.workers if key in (worker.id_hash, worker.name_hash)]
        return max(reversed(matches), key=lambda worker: worker.is_running, default=None)

    def list_running_workers(self) -> list[WorkerState]:
        return [worker for worker in self.workers if worker.is_running]

    def to_table(self) -> Table:
        return vars(self) | {"workers": list(map(vars, self.workers))}


@contextmanager
def edit_state(session_id: str) -> Iterator[SessionState]:
    """Yield the state of `session_id` under an exclusive lock, and store it if it changed."""
    directory = ThreadDirectory(session_id)
    with directory.lock():
        stored = directory.read_json(GUARD_STATE_FILE)
        original_text = json.dumps(stored)
        state = SessionState(stored if isinstance(stored, dict) else None)
        yield state
        if json.dumps(table := state.to_table()) != original_text:
            directory.write_json(GUARD_STATE_FILE, table)


def hash_path(path: str, directory: str) -> str:
    """Return a hash that is equal for all spellings of `path`, relative to `directory`."""
    return hash_text(os.path.normcase(os.path.realpath(os.path.join(directory, path))))
