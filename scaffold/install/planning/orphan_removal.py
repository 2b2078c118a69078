"""Plan the removal of orphans, and record the files that stay after leaving the setup."""

from scaffold.codex.layout import AGENTS, CONFIG, GUARD, HOOKS, ROLES
from scaffold.formats import documents, hooks
from scaffold.formats.merge_result import ConflictResolution
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.state.orphans import Orphan, OrphanStatus


def plan_orphans(builder: PlanBuilder) -> None:
    """Delete the unedited orphans. An edited one needs `--resolve`, but blocks nothing else."""
    undecided_paths = set()
    for orphan in builder.local.orphans:
        is_edited = orphan.status is OrphanStatus.EDITED
        resolution = builder.request.resolve
        if orphan.status is OrphanStatus.KEPT or builder.texts.get(orphan.path) is None:
            continue
        if not is_edited or resolution is ConflictResolution.THEIRS:
            _delete_orphan(builder, orphan)
            builder.get_merge_result(orphan.path).discards_user_text |= is_edited
        elif resolution is ConflictResolution.MINE:
            builder.get_merge_result(orphan.path).add_note(
                "no longer part of the setup: kept yours"
            )
            builder.kept_orphans.add(orphan.path)
        else:
            undecided_paths.add(orphan.path)
    # The policy is generated data, and no hook is left to read it.
    if GUARD in undecided_paths and hooks.PROGRAM not in (builder.texts.get(HOOKS) or ""):
        undecided_paths.remove(GUARD)
        _delete_orphan(builder, Orphan(GUARD, OrphanStatus.EDITED))
        builder.get_merge_result(GUARD).discards_user_text = True
    if undecided_paths:
        _report_edited_orphans(builder, sorted(undecided_paths))
    if builder.request.command_spec.is_read_only or builder.target is None:
        _report_kept_files(builder)


def _report_kept_files(builder: PlanBuilder) -> None:
    """Add a note for each role and skill that is loaded although it left the setup."""
    paths = builder.kept_orphans.intersection(builder.state.kept_orphans)
    for path in sorted(paths):
        if path.startswith(f"{ROLES}/") or path.endswith("/SKILL.md"):
            builder.notes.append(
                f"{builder.layout.get_display_path(path)} is no longer part of the setup, but was "
                "kept as yours and is still loaded. Delete it if you no longer need it."
            )


def record_kept_files(builder: PlanBuilder) -> None:
    """Record the files that leave the setup in this run and stay, so that none is an orphan."""
    base, state = builder.installed.base, builder.state
    managed_paths = {*(base.owned_files if base else ()), *state.owned, *state.user_owned}
    for path in (managed_paths | state.shared.keys()) - {AGENTS, CONFIG}:
        text = builder.texts.get(path) if path in builder.texts else ""
        is_kept = hooks.PROGRAM in (text or "") if path == HOOKS else text is not None
        if is_kept and builder.get_target_text(path) is None:
            builder.kept_orphans.add(path)


def _delete_orphan(builder: PlanBuilder, orphan: Orphan) -> None:
    merge_result = builder.get_merge_result(orphan.path)
    if orphan.entry is None:
        merge_result.add_note("an orphan: no longer part of the setup")
        builder.delete_file(orphan.path)
        return
    merge_result.add_note("had orphaned hooks, which are no longer part of the setup")
    text = hooks.remove_entry(builder.texts[HOOKS] or "", orphan.event, orphan.entry, ())
    builder.texts[HOOKS] = text
    if not documents.parse_document(HOOKS, text) and builder.get_target_text(HOOKS) is None:
        builder.delete_file(HOOKS)


def _report_edited_orphans(builder: PlanBuilder, orphan_paths: list[str]) -> None:
    layout = builder.layout
    names = ", ".join(
        ("the orchestrator-hook entries in " if path == HOOKS else "")
        + layout.get_display_path(path)
        for path in orphan_paths
    )
    cause = f"Orphaned: {names}. That content is edited, or its answers are no longer recorded"
    if builder.target is None:
        builder.notes.append(f"{cause}, so it stays. Delete it if it is not yours.")
        return
    builder.errors.append(
        f"{cause}. Run {layout.format_command('sync --resolve theirs')} to delete it, with a "
        f"backup, or {layout.format_command('sync --resolve mine')} to keep it as yours."
    )
