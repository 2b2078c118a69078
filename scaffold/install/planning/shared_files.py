"""Define the interface of a file that holds both managed content and the user's own.

A new kind of shared file needs an entry here, its path in `layout.SHARED`, and a template.
"""

from collections.abc import Callable

from scaffold.codex.layout import AGENTS, CONFIG, HOOKS
from scaffold.install.planning import config, hooks, instructions, managed_parts
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.state.state_file import SharedFileState
from scaffold.system.values import Value


class SharedFile(Value, frozen=True):
    # Merges the target's part into `builder.texts`, and records it in `builder.shared`.
    plan_merge: Callable[[PlanBuilder], None]
    # Maps the merge base and the local text to two texts that differ only by the user's edits.
    compare_managed_part: Callable[[str, str], tuple[str, str]]
    # Maps the recorded state and the local text to that text without those edits.
    reset_managed_part: Callable[[SharedFileState, str], str]
    is_copied: bool = True  # Stock copier creates the file if it is missing.


def _plan_config(builder: PlanBuilder) -> None:
    config.plan_config(builder, instructions.compute_required_bytes(builder))


# In planning order: the byte limit in config.toml depends on the planned AGENTS.md.
SHARED_FILES = {
    AGENTS: SharedFile(
        instructions.plan_block, managed_parts.compare_block, managed_parts.reset_block
    ),
    CONFIG: SharedFile(_plan_config, managed_parts.compare_settings, managed_parts.reset_settings),
    HOOKS: SharedFile(
        hooks.plan_hooks,
        managed_parts.compare_hook_entries,
        managed_parts.reset_hook_entries,
        is_copied=False,
    ),
}
