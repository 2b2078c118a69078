"""Plan the resolution of a git merge. `plan_git_merge` is the installer's entry point."""

from collections.abc import Collection

from scaffold.codex.layout import ANSWERS, STATE_FILES, Layout
from scaffold.formats.conflict_hunks import collect_lines, select_my_side
from scaffold.formats.merge_result import MergeResult, ResolutionChoices
from scaffold.install import locations
from scaffold.install.merge import answers_merge, role_renames
from scaffold.install.merge.file_merge import FileMerger
from scaffold.install.merge.file_versions import FileVersions
from scaffold.install.merge.merge_sides import (
    INDEX_STAGES,
    Checkout,
    MergeInputs,
    restore_renamed_roles,
)
from scaffold.install.planning import plan, snapshot
from scaffold.install.planning.plan import InstallPlan
from scaffold.install.request import InstallRequest, TargetVersion
from scaffold.install.state import install_state, merge_base
from scaffold.install.state.install_state import InstallState
from scaffold.system import debug
from scaffold.system.errors import Exit, StateError, UsageError


class UnresolvedMergeError(StateError):
    """The working tree mixes two setups, and this run cannot resolve them."""

    exit_code = Exit.NEEDS_ATTENTION


def plan_git_merge(
    layout: Layout,
    request: InstallRequest,
    resolutions: ResolutionChoices,
    conflicted_paths: Collection[str] = (),  # Managed files that contain conflict markers.
) -> InstallPlan | None:
    """Plan the resolution of a git merge, or return None if the recorded setup applies as it is."""
    checkout, command = Checkout(layout), request.command_spec
    is_unresolved = checkout.is_unresolved()
    if command.is_read_only or command.target_version is TargetVersion.NONE:
        if is_unresolved:
            error_type = UnresolvedMergeError if command.is_read_only else StateError
            remedy = f"Run {layout.format_command('sync')}."
            raise error_type(f"A git merge or rollback of the setup is unresolved. {remedy}")
        return None

    revisions = None
    if request.merge_commits:
        revisions = checkout.resolve_revisions(request.merge_base, *request.merge_commits)
    elif is_unresolved or conflicted_paths:
        revisions = checkout.find_revisions(conflicted_paths)
    sides = revisions and checkout.load_states(revisions)
    if sides and (is_unresolved or sides.mine != sides.theirs or revisions == INDEX_STAGES):
        return _plan_resolution(checkout, request, resolutions, sides, revisions)
    if not is_unresolved:
        return None  # Any conflict is an ordinary one, which is the user's to resolve.

    texts = {path: locations.read_file(layout, path) for path in STATE_FILES}
    my_texts = {path: text and select_my_side(text) for path, text in texts.items()}
    if my_texts == texts and (request.keep_recorded or checkout.is_rollback()):
        return None
    if request.keep_recorded:
        mine = install_state.parse_install_state(my_texts, layout.level)
        return _plan_resolution(checkout, request, resolutions, MergeInputs(mine, mine, mine), None)
    raise UnresolvedMergeError(
        "Nothing was written: git mixed two versions of the setup, and has no record here of "
        "which two.\nTo combine them, name the commits that were merged: "
        f"{layout.format_command('sync --merge OURS THEIRS')}.\n"
        f"To keep the answers in {layout.get_display_path(ANSWERS)}, as after a rollback: "
        f"{layout.format_command('sync --keep-recorded')}."
    )


def plan_moved_edits(
    layout: Layout, request: InstallRequest, resolutions: ResolutionChoices, installed: InstallState
) -> InstallPlan | None:
    """Plan the resolution of a merge with no conflict, if git moved edits between two roles."""
    checkout = Checkout(layout)
    revisions = checkout.find_clean_merge()
    sides = revisions and checkout.load_states(revisions)
    if not revisions or not sides or installed.base not in (sides.mine.base, sides.theirs.base):
        return None
    paths = {path for side in sides for path in side.state.owned}
    working = {path: locations.read_file(layout, path) for path in paths}
    if not role_renames.undo_moved_edits(checkout.read_files(revisions, paths), working):
        return None
    return _plan_resolution(checkout, request, resolutions, sides, revisions)


def _plan_resolution(
    checkout: Checkout,
    request: InstallRequest,
    resolutions: ResolutionChoices,
    sides: MergeInputs[InstallState],
    revisions: MergeInputs[str] | None,
) -> InstallPlan:
    layout, result = checkout.layout, MergeResult(ANSWERS, resolutions)
    debug.log_debug("merge base for %s: %s", layout.root, revisions or "the recorded setup")
    working = answers_merge.read_working_answers(layout, request)
    try:
        target = answers_merge.build_target(layout, request, sides, working, result)
    except UsageError as error:
        if request.overrides.questions:
            raise
        remedy = f"Give the corrected answers to {layout.format_command('upgrade')}."
        raise UnresolvedMergeError(f"The merged answers are invalid. {error} {remedy}") from None
    installed = sides.mine.updated(applied_markers=sorted(checkout.markers))
    paths = {p for side in sides if side.base for p in (*side.state.owned, *side.base.files)}
    local = snapshot.read_snapshot(layout, request, installed, target.rendered_template, paths)
    paths = (paths | {*sides.theirs.state.kept_orphans}) - {*sides.mine.state.kept_orphans}
    local = local.updated(orphans=[orphan for orphan in local.orphans if orphan.path not in paths])

    trees = checkout.read_files(revisions, local.texts) if revisions else [local.texts] * 3
    is_from_index = revisions == INDEX_STAGES
    renamed_paths = restore_renamed_roles(trees, sides) if is_from_index else set()
    corrected = role_renames.undo_moved_edits(trees, local.texts)
    files = []
    for path, text in (local.texts | corrected).items():
        committed = MergeInputs(*(tree[path] for tree in trees))
        if path == ANSWERS and not working:  # An edit in it is not applied, so back it up.
            result.discards_user_text = not collect_lines([text]) <= collect_lines(committed)
        elif not install_state.is_state_path(path):
            rendered = MergeInputs(*map(_get_rendered_text, sides, [path] * 3, committed))
            lacks_their_text = is_from_index and path not in renamed_paths
            files.append(
                FileVersions(path, text, committed, rendered, lacks_their_text, path in corrected)
            )
    has_new_files = len(checkout.tracked_markers) > 1
    merger = FileMerger(request, local, target.rendered_template, sides, files, has_new_files)
    builder = merger.merge_files(resolutions)
    builder.merge_results[ANSWERS] = result
    builder.kept_orphans.update(sides.theirs.state.kept_orphans)
    builder.kept_bases = sides.theirs.state.bases | sides.mine.state.bases | builder.kept_bases
    builder.installed = installed.updated(base=None)  # So that every state file is regenerated.
    return plan.build_plan(builder, target).updated(installed=installed, resolves_git_merge=True)


def _get_rendered_text(side: InstallState, path: str, text: str | None) -> str | None:
    stub = side.base and side.base.role_stubs.get(path)
    return stub or merge_base.get_merge_base(side, path, text)
