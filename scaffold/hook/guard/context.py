"""Define the input and the output of a rule."""

import os
from collections.abc import Callable

from scaffold.codex.layout import Layout, get_role_path
from scaffold.hook import events
from scaffold.hook.events import HookEvent
from scaffold.hook.guard.state import SessionState, WorkerState
from scaffold.hook.policy import SESSION_COMMAND_VARIABLE, SESSION_SETUP_VARIABLE, GuardPolicy
from scaffold.hook.threads import read_toml_cached
from scaffold.system.files import Table


class Deny:
    """Refuse the action. `reason` tells the agent what to do instead."""

    def __init__(self, reason: str, user_message: str = "") -> None:
        self.reason, self.user_message = reason, user_message


class Rewrite:
    """Allow the tool call, with `arguments` merged into its own. A value of None deletes one."""

    def __init__(self, arguments: Table) -> None:
        self.arguments = arguments


class RuleContext:
    """The session's state and policy, and read-only lookups that few events need."""

    def __init__(self, state: SessionState, policy: GuardPolicy, layout: Layout) -> None:
        self.state, self.policy, self.layout = state, policy, layout

    @property
    def is_over_budget(self) -> bool:
        budget = self.policy.session_budget
        return budget is not None and self.state.cost >= budget

    def format_limit_remedy(self, option: str, current_value: float) -> str:
        """Return how to set the limit `option` to about twice `current_value`."""
        arguments = f"{option} {int(current_value * 2) + bool(current_value * 2 % 1)}"
        if launch_command := os.environ.get(SESSION_COMMAND_VARIABLE):
            return f"quit Codex and run `{launch_command} {arguments} -- resume --last`"
        if os.environ.get(SESSION_SETUP_VARIABLE):
            return f"run `orchestrator upgrade {arguments}`"
        return f"run {self.layout.format_command(f'upgrade {arguments}')}"

    def get_worker_name(self, worker: WorkerState) -> str:
        """Return the agent path of `worker`, or else its role. The state stores no task name."""
        return events.read_thread_origin(worker.log_path).agent_path or worker.role or "The worker"

    def get_wait_timeouts(self) -> tuple[int, int, int]:
        """Return the minimum, default and maximum timeout of `wait_agent`, in milliseconds."""
        from scaffold.codex.config import WAIT_TIMEOUTS

        minimum, default, maximum = map(self.policy.config.get_value, WAIT_TIMEOUTS)
        return minimum, default, min(maximum, self.state.max_wait_ms or maximum)

    def is_model_available(self, role: str) -> bool:
        path = self.layout.get_absolute_path(get_role_path(role))
        return read_toml_cached(path, (("model",),)).get("model") in self.policy.catalog

    def inherits_parent_model(self, role: str) -> bool:
        """Return True if `role` is built into Codex, and the user has not configured it."""
        from scaffold.codex import config, roles

        if role not in roles.BUILT_IN:
            return False
        effective_config = self.policy.config
        if effective_config.get_value(config.SPAWN_MODEL) or effective_config.get_value(
            ("agents", role)
        ):
            return False
        managed_paths = frozenset(map(get_role_path, self.policy.roles))
        return not any(
            role_file.name == role
            for layout in effective_config.role_layouts
            for role_file in roles.read_role_files(layout, managed_paths)
        )


Decision = Deny | Rewrite | None
Rule = Callable[[HookEvent, RuleContext], Decision]
