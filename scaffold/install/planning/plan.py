"""Run the planner for each file type, and assemble the InstallPlan."""

from scaffold.codex import config
from scaffold.codex.layout import AGENTS, CONFIG, STATE
from scaffold.formats import documents
from scaffold.formats.merge_result import MergeConflict
from scaffold.install import locations
from scaffold.install.answers.target import InstallTarget
from scaffold.install.change import FileChange
from scaffold.install.planning import missing_files, orphan_removal, owned, role_stubs, state_files
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.planning.shared_files import SHARED_FILES
from scaffold.install.planning.snapshot import Snapshot
from scaffold.install.state.install_state import (
    InstallState,
    is_applied_marker,
    is_state_path,
)
from scaffold.system.errors import FileSystemError
from scaffold.system.files import MAX_BYTES, encode_text
from scaffold.system.values import Value


class InstallPlan(Value, frozen=True):
    installed: InstallState
    local: Snapshot
    target: InstallTarget | None  # None when removing.
    changes: list[FileChange]  # One for each file that was considered, changed or not.
    conflicts: list[MergeConflict]
    has_markers: bool  # Applying the plan writes conflict markers.
    effects: list[str]
    notes: list[str]
    errors: list[str]
    kept_directories: list[str]  # Never deleted, even when they become empty.
    resolves_git_merge: bool = False

    def modifies_path(self, path: str) -> bool:
        return any(change.path == path and change.is_modified for change in self.changes)


def merge_files(builder: PlanBuilder) -> None:
    """Compute the new text of every file except the state files."""
    _repair_duplicates(builder)
    if builder.request.reset_paths:
        from scaffold.install.planning import reset

        reset.plan_resets(builder)
    orphan_removal.plan_orphans(builder)
    first_shared_file, *other_shared_files = SHARED_FILES.values()
    # The block comes first: adopting a hand copy of the rules may delete the copy's roles.
    first_shared_file.plan_merge(builder)
    owned.plan_owned_files(builder)
    role_stubs.plan_role_stubs(builder)
    for shared_file in other_shared_files:
        shared_file.plan_merge(builder)
    orphan_removal.record_kept_files(builder)
    missing_files.report_missing_files(builder)


def _repair_duplicates(builder: PlanBuilder) -> None:
    text = builder.texts[CONFIG] or ""
    if not documents.is_valid_document(CONFIG, text) or config.has_two_thread_limits(
        documents.parse_document(CONFIG, text)
    ):
        from scaffold.install.planning import config_repair

        config_repair.repair_config(builder)


def build_plan(builder: PlanBuilder, target: InstallTarget | None) -> InstallPlan:
    """Add the state files to `builder`, and return the completed InstallPlan."""
    base = builder.installed.base
    names = map(builder.layout.get_display_path, [*base.files, STATE] if base else [])
    used_directories = {directory for name in names for directory in locations.list_parents(name)}
    kept_directories = sorted(
        {*builder.state.directories, *(builder.local.empty_directories - used_directories)}
    )

    if target:
        target = state_files.plan_state_files(builder, target, kept_directories)
    else:
        state_files.plan_state_removal(builder)

    changes = [
        _build_change(builder, path) for path in sorted(builder.texts, key=_get_write_order_key)
    ]
    merge_results = builder.merge_results.values()
    return InstallPlan(
        installed=builder.installed,
        local=builder.local,
        target=target,
        changes=[change for change in changes if _should_report_change(builder, change)],
        conflicts=[
            conflict for merge_result in merge_results for conflict in merge_result.conflicts
        ],
        has_markers=any(merge_result.has_markers for merge_result in merge_results),
        effects=builder.effects,
        notes=builder.notes,
        errors=builder.errors,
        kept_directories=kept_directories,
    )


def _get_write_order_key(path: str) -> tuple[bool, bool, bool, str]:
    """Return a sort key that puts state files last, so they never record an unwritten change."""
    return is_state_path(path), is_applied_marker(path), path != AGENTS, path


def _should_report_change(builder: PlanBuilder, change: FileChange) -> bool:
    is_managed = builder.get_target_text(change.path) is not None or is_state_path(change.path)
    has_conflict = (
        change.path in builder.merge_results and builder.merge_results[change.path].conflicts
    )
    return bool(
        change.is_modified
        or change.notes
        or has_conflict
        or (is_managed and change.new is not None)
    )


def _build_change(builder: PlanBuilder, path: str) -> FileChange:
    old, new = builder.local.texts.get(path), builder.texts[path]
    if new is not None and new != old and len(encode_text(new)) > MAX_BYTES:
        name = builder.layout.get_display_path(path)
        raise FileSystemError(
            f"With the managed content, {name} would exceed the limit of 16 MiB. Reduce its size."
        )
    merge_result = builder.merge_results.get(path)
    if merge_result is None:
        return FileChange(path, old, new)
    if (
        merge_result.is_edited
        and not merge_result.conflicts
        and not merge_result.discards_user_text
    ):
        merge_result.add_note("kept your edits" if old == new else "merged with your edits")
    return FileChange(path, old, new, tuple(merge_result.notes), merge_result.discards_user_text)
