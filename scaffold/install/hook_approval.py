"""Tell from Codex's config whether Codex runs the installed hooks, without starting Codex."""

import re

from scaffold.codex.effective_config import EffectiveConfig
from scaffold.codex.layout import HOOKS, Layout, Level
from scaffold.formats import hooks
from scaffold.system import git, paths


def find_inactive_hooks_reason(
    layout: Layout,
    hooks_text: str,
    effective_config: EffectiveConfig,
    *,
    bypasses_approval: bool = False,
) -> str | None:
    """Return the cause and the remedy if Codex skips one of our hooks in `hooks_text`.

    An approval counts even if the entry has changed since. Only `doctor` detects that.
    """
    is_forbidden = effective_config.requirements.get("allow_managed_hooks_only")
    if is_forbidden or effective_config.get_value(("features", "hooks")) is False:
        return f"Codex's config disables hooks. Run {layout.format_command('doctor')}."
    if layout.level is Level.PROJECT and effective_config.trust_level != "trusted":
        return "Codex does not trust this project. Start `codex`, trust it, and approve the hooks."
    hook_states = effective_config.get_table(("hooks", "state"))
    path = _get_loaded_hooks_path(layout)
    for identity, entry in hooks.parse_entries(hooks_text).items():
        if identity.command != hooks.PROGRAM:
            continue
        event = re.sub(r"(?<!^)(?=[A-Z])", "_", identity.event).lower()
        state = hook_states.get(f"{path}:{event}:{entry.group_index}:{entry.hook_index}")
        state = state if isinstance(state, dict) else {}
        if state.get("enabled") is False or not (bypasses_approval or "trusted_hash" in state):
            return (
                f"The {identity.event} hook is not approved, so Codex skips it. "
                "Start `codex`, and approve the hooks with /hooks."
            )
    return None


def _get_loaded_hooks_path(layout: Layout) -> str:
    """Return the path by which Codex keys approvals. A worktree uses its main checkout's hooks."""
    path = layout.get_absolute_path(HOOKS)
    root, main_checkout = git.find_root(layout.root), git.find_main_checkout(layout.root)
    if layout.level is Level.PROJECT and root and main_checkout:
        return Layout.from_project(main_checkout).get_absolute_path(paths.make_relative(path, root))
    return path
