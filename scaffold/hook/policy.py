"""Parse guard.json, the part of the installed setup that the hook needs."""

from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING

from scaffold.codex.layout import GUARD
from scaffold.system import files
from scaffold.system.errors import ConfigError
from scaffold.system.files import Table

if TYPE_CHECKING:
    from scaffold.codex.catalog import Catalog
    from scaffold.codex.effective_config import EffectiveConfig

# Names a directory, laid out like a project, whose setup replaces the installed one.
SESSION_SETUP_VARIABLE = "ORCHESTRATOR_SESSION_SETUP"
# The `orchestrator codex` command that started the session, without Codex's own arguments.
SESSION_COMMAND_VARIABLE = "ORCHESTRATOR_SESSION_COMMAND"
# The rules that need none of the optional fields. They apply if guard.json lists no rules.
_BASIC_RULES = ("default-role", "nesting", "own-family", "fallback", "history")


class WorkKind(StrEnum):
    """The kinds of work that a role can be assigned when the hook selects the roles."""

    READING = "reading"
    REVIEWING = "reviewing"
    RUNNING = "running"
    EDITING = "editing"
    BUILDING = "building"

    @property
    def changes_files(self) -> bool:
        return self in (WorkKind.EDITING, WorkKind.BUILDING)


class GuardRole:
    def __init__(self, table: Table) -> None:
        self.family: str | None = table.get("family")
        self.delegates = bool(table.get("delegates"))
        self.read_only = bool(table.get("read_only"))
        self.refuse_own_family = bool(table.get("refuse_own_family"))
        self.fallback: str | None = table.get("fallback")  # Used if the model is unavailable.
        self.work_kind = WorkKind(table["takes"]) if "takes" in table else None


class GuardPolicy:
    """The content of guard.json. `directory` is the working directory of the session."""

    def __init__(self, text: str, directory: str = ".") -> None:
        table = files.parse_json(text, GUARD)
        self.directory = directory
        self.is_outdated = "rules" not in table  # True if an older release wrote the file.
        try:
            self.routed = bool(table["routed"])
            self.default_role: str | None = table["default_role"]
            self.roles = {str(name): GuardRole(fields) for name, fields in table["roles"].items()}
            self.families: dict[str, str] = dict(table["families"])
            self._bundled_catalog: dict[str, list[str]] = dict(table["catalog"])
            switches = table.get("rules", dict.fromkeys(_BASIC_RULES, True))
            self.rules = frozenset(name for name, is_enabled in switches.items() if is_enabled)
            self.allows_history = bool(table.get("allows_history", True))
            # The `model` and `reasoning_effort` for built-in roles, if no setting provides them.
            self.spawn_defaults: dict[str, str] = dict(table.get("spawn_defaults", {}))
            self.max_spawns = int(table["max_spawns"]) if "max-spawns" in self.rules else None
            budget = table["session_budget"] if "budget" in self.rules else None
            self.session_budget = None if budget is None else float(budget)
            self.checks = list(map(str, table["verify"])) if "verify" in self.rules else []
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ConfigError(
                f"{GUARD} has a missing or invalid field. Run `orchestrator doctor`."
            ) from None

    @cached_property
    def config(self) -> "EffectiveConfig":
        from scaffold.hook.cached_config import load_cached_config

        return load_cached_config(self.directory)

    @cached_property
    def catalog(self) -> "Catalog":
        from scaffold.codex.catalog import load_effective_catalog

        return load_effective_catalog(self._bundled_catalog, self.config)

    def get_work_kind(self, role: str) -> WorkKind:
        """Return the kind of work that `role` takes. The default, BUILDING, allows any work."""
        if self.is_outdated and not any(other.work_kind for other in self.roles.values()):
            raise ConfigError(
                f"{GUARD} is from an older release, and routing cannot use it. "
                "Run `orchestrator upgrade`, with --user for a user-level install."
            )
        return self.roles[role].work_kind or WorkKind.BUILDING

    def is_read_only(self, role: str) -> bool:
        return not self.get_work_kind(role).changes_files

    def find_role(self, work: WorkKind) -> str:
        """Return the role that takes `work`, or the closest role if a fork has removed that one."""
        fallback_kind = WorkKind.BUILDING if work.changes_files else WorkKind.READING
        for candidate_kind in (work, fallback_kind, WorkKind.BUILDING, *WorkKind):
            for role in self.roles:
                if self.get_work_kind(role) is candidate_kind:
                    return role
        raise ConfigError(f"{GUARD} lists no role. Run `orchestrator doctor`.")
