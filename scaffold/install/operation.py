"""Run one request against one layout: read, render, plan and write."""

from collections.abc import Callable, Collection

from scaffold.codex.layout import AGENTS, ANSWERS, RENDERED, Layout, Level
from scaffold.formats import block
from scaffold.formats.merge_result import ConflictResolution, MergeConflict, ResolutionChoices
from scaffold.install import locations, scope
from scaffold.install.answers import target as targets
from scaffold.install.answers.target import InstallTarget
from scaffold.install.planning import plan as planning
from scaffold.install.planning import snapshot
from scaffold.install.planning.plan import InstallPlan
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.report import summary
from scaffold.install.report.result import InstallResult
from scaffold.install.request import InstallRequest, TargetVersion
from scaffold.install.state import install_state
from scaffold.install.state.install_state import InstallState
from scaffold.install.transaction import backups, lock, recovery
from scaffold.setup.state_format import CorruptStateError
from scaffold.setup.stored_template import RenderingStatus
from scaffold.system import git
from scaffold.system.errors import Exit, OrchestratorError, StateError, format_error
from scaffold.system.paths import require_directory

ConflictPrompt = Callable[
    [MergeConflict], ConflictResolution | None
]  # None leaves the conflict unresolved.


def run_operation(
    layout: Layout, request: InstallRequest, prompt_resolution: ConflictPrompt | None = None
) -> InstallResult:
    """Execute `request`. Return an expected error as a result, so that a batch run continues."""
    recovery_message = None
    try:
        if layout.level is Level.PROJECT and not request.command_spec.installs:
            require_directory(layout.root)
        scope.check_level(layout)
        with lock.acquire_lock(
            layout.root, create=request.command_spec.installs and request.writes
        ):
            if request.writes:
                recovery_message = recovery.recover_interrupted_run(layout)
            elif recovery.is_recovery_needed(layout):
                sync_command = layout.format_command("sync")
                return InstallResult(
                    layout, Exit.NEEDS_ATTENTION, f"A run was interrupted. Run {sync_command}."
                )
            result = _plan_and_apply(
                layout, request, prompt_resolution, was_interrupted=recovery_message is not None
            )
    except (OrchestratorError, OSError) as error:
        exit_code = error.exit_code if isinstance(error, OrchestratorError) else Exit.REFUSED
        result = InstallResult(layout, Exit(exit_code), format_error(error))
    return (
        result.updated(summary=f"{recovery_message} {result.summary}")
        if recovery_message
        else result
    )


def _plan_and_apply(
    layout: Layout,
    request: InstallRequest,
    prompt_resolution: ConflictPrompt | None,
    *,
    was_interrupted: bool,
) -> InstallResult:
    if not layout.is_installed():
        # Without a `variant` answer, init would replace the user's setup with the default.
        has_variant_answer = (
            request.command_spec.installs and "variant" in request.overrides.questions
        )
        if not has_variant_answer and install_state.is_answers_file_missing(layout):
            cause = f"Answers missing: the setup is here, but its {ANSWERS} is not."
            return _create_failure_result(
                layout, request, f"{cause} {install_state.format_missing_answers_hint(layout)}"
            )
        if not request.command_spec.installs:
            return _report_not_installed(layout, request, was_interrupted=was_interrupted)
        scope.check_first_install(layout)

    plan = _plan_and_resolve_conflicts(layout, request, prompt_resolution)
    backup_changes = backups.plan_backups(
        layout, plan.changes, includes_committed=bool(request.reset_paths)
    )
    plan = plan.updated(changes=backup_changes + plan.changes)
    changes = [change for change in plan.changes if change.is_modified]
    is_written = request.writes and bool(changes) and not plan.conflicts
    if is_written:
        from scaffold.install.state import orphan_sources
        from scaffold.install.transaction.writer import PlanWriter

        PlanWriter.from_plan(
            layout, request.command_spec.verb, changes, plan.kept_directories
        ).apply_changes()
        # Git can undo this run only in part.
        if plan.installed.base and plan.target and git.find_root(layout.root):
            orphan_sources.cache_rendering(plan.target.rendered_template)
    return summary.build_result(request, plan, is_written=is_written)


def _plan_and_resolve_conflicts(
    layout: Layout, request: InstallRequest, prompt_resolution: ConflictPrompt | None
) -> InstallPlan:
    """Build a plan, and rebuild it after each round of prompts, because planning never prompts."""
    chosen_resolutions: dict[MergeConflict, ConflictResolution] = {}
    while True:
        plan = _build_plan(layout, request, ResolutionChoices(request.resolve, chosen_resolutions))
        can_prompt = plan.conflicts and all(conflict.choices for conflict in plan.conflicts)
        if prompt_resolution is None or request.resolve or not can_prompt:
            return plan
        for conflict in plan.conflicts:
            resolution = prompt_resolution(conflict)
            if resolution is None:
                return plan
            chosen_resolutions[conflict] = resolution


def _build_plan(
    layout: Layout, request: InstallRequest, resolutions: ResolutionChoices
) -> InstallPlan:
    try:
        installed = install_state.load_install_state(
            layout, use_history=not request.command_spec.is_read_only
        )
    except CorruptStateError:
        if plan := _plan_git_merge(layout, request, resolutions):
            return plan
        raise
    may_be_merged = len(installed.applied_markers) > 1 or request.merge_commits
    if may_be_merged and (plan := _plan_git_merge(layout, request, resolutions)):
        return plan

    installed, target = _select_target(layout, request, installed)
    rendered_template = target.rendered_template if target else None
    local = snapshot.read_snapshot(layout, request, installed, rendered_template)
    builder = PlanBuilder(request, installed, local, rendered_template, resolutions)
    planning.merge_files(builder)
    if paths_with_markers := builder.paths_with_markers:
        return _plan_git_merge(
            layout, request, resolutions, paths_with_markers
        ) or planning.build_plan(builder, target)
    if request.command_spec.target_version is TargetVersion.RECORDED and builder.has_edited_role():
        from scaffold.install.merge import merge_plan

        if plan := merge_plan.plan_moved_edits(layout, request, resolutions, installed):
            return plan
    return planning.build_plan(builder, target)


def _select_target(
    layout: Layout, request: InstallRequest, installed: InstallState
) -> tuple[InstallState, InstallTarget | None]:
    """Return the target, and `installed` with a missing rendering replaced by the target's."""
    is_sync = request.command_spec.target_version is TargetVersion.RECORDED
    is_missing = installed.rendering_status is RenderingStatus.MISSING
    if installed.base and is_sync and installed.is_rendering_stale:
        target = targets.render_request(layout, request, installed)
        return installed.updated(base=target.rendered_template) if is_missing else installed, target
    if is_missing:
        error = StateError(
            f"{layout.get_display_path(RENDERED)} is missing or conflicted. "
            f"Run {layout.format_command('sync')} first, which renders it again."
        )
        if request.command_spec.is_read_only:
            error.exit_code = Exit.NEEDS_ATTENTION
        raise error
    return installed, targets.select_target(layout, request, installed)


def _plan_git_merge(
    layout: Layout,
    request: InstallRequest,
    resolutions: ResolutionChoices,
    paths_with_markers: Collection[str] = (),
) -> InstallPlan | None:
    from scaffold.install.merge import merge_plan

    return merge_plan.plan_git_merge(layout, request, resolutions, paths_with_markers)


def _report_not_installed(
    layout: Layout, request: InstallRequest, *, was_interrupted: bool
) -> InstallResult:
    has_block = block.find_block(locations.read_file(layout, AGENTS) or "") is not None
    if request.command_spec.target_version is TargetVersion.NONE and not has_block:
        return InstallResult(
            layout, Exit.OK, "Nothing to remove: orchestrator is not installed here."
        )
    if was_interrupted and request.command_spec.target_version is TargetVersion.RECORDED:
        return InstallResult(layout, Exit.OK, "orchestrator is not installed here.")
    return _create_failure_result(layout, request, scope.describe_missing_install(layout))


def _create_failure_result(layout: Layout, request: InstallRequest, message: str) -> InstallResult:
    return InstallResult(
        layout, Exit.NEEDS_ATTENTION if request.command_spec.is_read_only else Exit.REFUSED, message
    )
