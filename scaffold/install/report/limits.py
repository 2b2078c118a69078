"""Read the limits on delegation from the installed files, including manual edits."""

from collections.abc import Iterator

from scaffold.codex import config
from scaffold.codex.effective_config import READ_ERRORS, load_effective_config
from scaffold.codex.layout import GUARD, HOOKS, Level
from scaffold.formats import documents
from scaffold.install.planning.snapshot import Snapshot
from scaffold.system.files import get_subtable
from scaffold.system.values import Value


class Limits(Value, frozen=True):
    """Each limit is None unless it is set and, if it is the guard's, its rule is on."""

    max_workers: float | None = None
    max_spawns: float | None = None
    session_budget: float | None = None  # In USD.
    disabled_rules: list[str] = []


def read_limits(local: Snapshot, *, has_guard: bool) -> Limits:
    settings = local.config_scopes.load_root_scope().config
    limits = Limits()
    if settings and not _get_limit(settings.get_value(config.MAX_THREADS_OVERRIDE)):
        limits = Limits(max_workers=_get_limit(settings.get_value(config.MAX_THREADS)))
    if not has_guard:
        return limits
    policy = documents.parse_document_if_valid(GUARD, local.texts.get(GUARD) or "")
    rules = get_subtable(policy, "rules")
    return limits.updated(
        max_spawns=_get_limit(policy.get("max_spawns")) if rules.get("max-spawns") else None,
        session_budget=_get_limit(policy.get("session_budget")) if rules.get("budget") else None,
        disabled_rules=[name for name, is_enabled in rules.items() if not is_enabled],
    )


def describe_inactive_guard(local: Snapshot) -> Iterator[str]:
    """Yield a note if the guard is installed, but Codex does not run it on this machine."""
    from scaffold.install import hook_approval

    layout = local.layout
    try:
        effective_config = load_effective_config(
            layout.root if layout.level is Level.PROJECT else None
        )
    except READ_ERRORS:  # Codex does not start at all, which `doctor` reports.
        return
    hooks_text = local.texts.get(HOOKS) or "{}"
    if reason := hook_approval.find_inactive_hooks_reason(layout, hooks_text, effective_config):
        yield f"The guard does not run on this machine yet. {reason}"


def _get_limit(value: object) -> float | None:
    return value if isinstance(value, (int, float)) and value > 0 else None
