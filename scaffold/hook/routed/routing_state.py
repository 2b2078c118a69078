"""Store the routing state of a thread: its pin, its last route, and the turn's spawn budget."""

import json
import os
from contextlib import AbstractContextManager
from typing import NamedTuple

from scaffold.codex.catalog import Profile
from scaffold.hook.policy import WorkKind
from scaffold.hook.routing.decision import Route, RoutingDecision
from scaffold.hook.routing.pin import ModelPin
from scaffold.hook.threads import GUARD_STATE_FILE, ThreadDirectory, hash_text
from scaffold.system.files import Table

_PIN_FILE = "pin.json"
_LAST_ROUTE_FILE = "route.json"
_CHILDREN_FILE = "children.json"
# Kept after the session, for `codex resume`.
_PERSISTENT_FILES = (_PIN_FILE, _LAST_ROUTE_FILE, _CHILDREN_FILE, GUARD_STATE_FILE)
_PROMPT_HASH_LENGTH = 4  # Enough to recognize a duplicate event, and too short to identify a text.


class Assignment(NamedTuple):
    tier: str
    model: str
    effort: str
    role: str = ""


class SpawnBudget:
    """The children that one turn may give work to. The attribute names are stored as JSON keys."""

    def __init__(self, stored: Table | None = None) -> None:
        self.max_children = 0
        self.prompt_hash = ""
        self.is_promptless = False  # If True, no routing note lists the task names.
        self.claims: dict[str, str] = {}  # The hash of the first call, by that of the task's name.
        stored = stored or {}
        vars(self).update(stored)
        # The lowest level of an earlier child that may get a follow-up.
        self.floor = Assignment(*stored["floor"]) if stored.get("floor") else None
        # By the hash of the task's name.
        self.tasks = {key: Assignment(*task) for key, task in stored.get("tasks", {}).items()}


class ThreadStore:
    """The routing state of a thread. Hold `lock()` to change it."""

    def __init__(self, session_id: str, turn_id: str = "") -> None:
        self._session_id, self._directory = session_id, ThreadDirectory(session_id)
        self._turn_file = f"turn-{hash_text(turn_id)}.json"

    def lock(self) -> AbstractContextManager[None]:
        return self._directory.lock()

    def get_pin(self) -> ModelPin | None:
        if not os.path.exists(self._directory.get_path(_LAST_ROUTE_FILE)):
            from scaffold.migrations.thread_pins import migrate_pin

            migrate_pin(self._session_id, self._directory.get_path(_PIN_FILE))
        stored = self._directory.read_json(_PIN_FILE)
        return ModelPin(*stored) if stored else None

    def set_pin(self, model_pin: ModelPin | None) -> None:
        if model_pin:
            self._directory.write_json(_PIN_FILE, model_pin)
        else:
            self._directory.delete_file(_PIN_FILE)

    def get_last_route(self) -> RoutingDecision | None:
        if not (stored := self._directory.read_json(_LAST_ROUTE_FILE)):
            return None
        return RoutingDecision(
            Route(stored["route"]),
            Profile(*stored["profile"]) if stored["profile"] else None,
            work=WorkKind(stored["work"]),
            chosen=stored["chosen"],
            sensitive=stored["sensitive"],
        )

    def set_last_route(self, decision: RoutingDecision) -> None:
        """Store `decision` without its reasons, because they quote the prompt."""
        fields = ("route", "profile", "work", "chosen", "sensitive")
        stored = {name: getattr(decision, name) for name in fields}
        if json.dumps(stored) != json.dumps(self._directory.read_json(_LAST_ROUTE_FILE)):
            self._directory.write_json(_LAST_ROUTE_FILE, stored)

    def get_spawn_budget(self) -> SpawnBudget | None:
        """Return the spawn budget of this turn, or None if no prompt started the turn."""
        stored = self._directory.read_json(self._turn_file)
        return SpawnBudget(stored) if stored else None

    def set_spawn_budget(self, spawn_budget: SpawnBudget) -> None:
        self._directory.write_json(self._turn_file, vars(spawn_budget))

    def get_child(self, name_hash: str) -> Assignment | None:
        stored = (self._directory.read_json(_CHILDREN_FILE) or {}).get(name_hash)
        return Assignment(*stored) if stored else None

    def add_child(self, name_hash: str, assignment: Assignment) -> None:
        children = self._directory.read_json(_CHILDREN_FILE) or {}
        self._directory.write_json(_CHILDREN_FILE, children | {name_hash: assignment})

    def get_scratch_directory(self) -> str:
        """Return the path of a temporary directory for this process.

        If the process is killed, the next prompt or the end of the session deletes the directory.
        """
        return self._directory.get_path(f"scratch-{os.getpid()}")

    def begin_prompt(self, prompt: str) -> None:
        """Deny all spawns until `prompt` is routed. Keep the claims already made in this turn.

        If a duplicate hook entry has seen `prompt` already, keep the tasks that it advertised.
        """
        previous_budget = self.get_spawn_budget() or SpawnBudget()
        prompt_hash = hash_text(self._turn_file + prompt)[:_PROMPT_HASH_LENGTH]
        if previous_budget.prompt_hash != prompt_hash:
            self._directory.delete_files(keep_prefixes=(*_PERSISTENT_FILES, self._turn_file))
            stored = {"prompt_hash": prompt_hash, "claims": previous_budget.claims}
            self.set_spawn_budget(SpawnBudget(stored))

    def end_session(self) -> None:
        self._directory.delete_files(keep_prefixes=_PERSISTENT_FILES)
