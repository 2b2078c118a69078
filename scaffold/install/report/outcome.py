"""Compute the exit code, the summary line and the next steps for a plan."""

from scaffold.codex.layout import HOOKS, Level
from scaffold.formats.merge_result import ConflictResolution
from scaffold.install.answers.target import InstallTarget
from scaffold.install.planning.plan import InstallPlan
from scaffold.install.request import InstallRequest, TargetVersion
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system.errors import Exit
from scaffold.system.values import Value

_RESOLVE_MARKERS_HINT = "Resolve the conflict markers, then run the command again."


class Outcome(Value, frozen=True):
    exit_code: Exit
    line: str
    next_steps: list[str]
    state: str = ""  # The result of `status` in a few words.


def summarize_status(plan: InstallPlan, base: RenderedTemplate, target: InstallTarget) -> Outcome:
    layout, installed, name = plan.local.layout, plan.installed, base.setup.short_name

    def create_outcome(exit_code: Exit, predicate: str, *steps: str) -> Outcome:
        line = f"The setup ({name}) {predicate}."
        return Outcome(exit_code, line, list(steps), predicate.removeprefix("is "))

    if not all(conflict.choices for conflict in plan.conflicts):
        predicate = "needs attention: a file has conflict markers"
        return create_outcome(Exit.NEEDS_ATTENTION, predicate, _RESOLVE_MARKERS_HINT)

    is_unsynced = installed.needs_sync
    if is_unsynced or plan.conflicts or any(change.is_modified for change in plan.changes):
        upgrade = f"upgrade --to {name}" if base.setup.successor else "upgrade"
        is_same_template = target.rendered_template.files == base.files or (
            is_unsynced and target.rendered_template.revision == base.revision
        )
        step = f"Run {layout.format_command('sync' if is_same_template else upgrade)}."
        return create_outcome(Exit.NEEDS_ATTENTION, "is out of date", step)
    if plan.errors:
        return create_outcome(Exit.NEEDS_ATTENTION, _describe_errors(plan))
    if target.unchecked_reason:
        return create_outcome(Exit.OK, "matches its records, but its template was not checked")
    return create_outcome(Exit.OK, "is up to date")


def summarize_run(request: InstallRequest, plan: InstallPlan) -> Outcome:
    command_spec, transition = request.command_spec, _format_transition(plan)
    layout, subject = (
        plan.local.layout,
        f"setup ({_format_transition(plan, commits_format=', {}')})",
    )
    changed_count = sum(change.is_modified for change in plan.changes)
    if request.check and (changed_count or plan.conflicts):
        effect = (
            f"stop at {_format_count(len(plan.conflicts), 'conflict')}"
            if plan.conflicts
            else f"change {_format_count(changed_count, 'file')}"
        )
        line = f"The {subject} is out of date: `{command_spec.verb}` would {effect}."
        step = "Run the same command without --check, or with --dry-run to see the diff."
        if plan.conflicts:
            step = _format_conflict_hint(request, plan)
        return Outcome(Exit.NEEDS_ATTENTION, line, [step])
    if plan.conflicts:
        count = _format_count(len(plan.conflicts), "conflict")
        line = f"Did not {command_spec.verb} {transition}: {count}. Nothing was written."
        return Outcome(Exit.NEEDS_ATTENTION, line, [_format_conflict_hint(request, plan)])

    exit_code = Exit.NEEDS_ATTENTION if plan.errors or plan.has_markers else Exit.OK
    if not changed_count:
        is_sync = command_spec.target_version is TargetVersion.RECORDED
        line = (
            f"Nothing to do: the {subject} {'matches its records' if is_sync else 'is up to date'}."
        )
        if plan.errors:
            line = f"Nothing was written, and the {subject} {_describe_errors(plan)}."
        return Outcome(exit_code, line, [])
    if request.dry_run:
        return Outcome(
            exit_code, f"Would {command_spec.verb} {transition}. Nothing was written.", []
        )
    if plan.has_markers:
        status_command = layout.format_command("status")
        step = f"Edit the marked files. {status_command} fails until the markers are gone."
        return Outcome(
            exit_code, f"{command_spec.past_tense} {transition}, with conflict markers.", [step]
        )
    if plan.resolves_git_merge:
        step = "Stage the result with `git add -A`, then commit it or go on with the merge."
        return Outcome(exit_code, f"Resolved the git merge: {transition}.", [step])
    suffix = f", but it {_describe_errors(plan)}." if plan.errors else "."
    return Outcome(
        exit_code,
        f"{command_spec.past_tense} {transition}{suffix}",
        _list_next_steps(request, plan),
    )


def _describe_errors(plan: InstallPlan) -> str:
    return f"needs attention: {_format_count(len(plan.errors), 'problem')}"


def _format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _format_conflict_hint(request: InstallRequest, plan: InstallPlan) -> str:
    if not all(conflict.choices for conflict in plan.conflicts):
        return _RESOLVE_MARKERS_HINT
    if request.command_spec.target_version is TargetVersion.NONE:
        force_command = plan.local.layout.format_command("remove --force")
        return f"{force_command} deletes these edits too, and backs up those not committed."
    theirs = "the other side" if plan.resolves_git_merge else "the template's"
    rerun = "Run it without --check, and" if request.check else "Run it again"
    step = f"{rerun} with `--resolve mine` to keep your side, `--resolve theirs` to take {theirs}"
    if all(ConflictResolution.MARKERS in conflict.choices for conflict in plan.conflicts):
        return f"{step}, or `--resolve markers` to merge by hand."
    if request.resolve is ConflictResolution.MARKERS:
        return f"Markers cannot resolve a conflict between whole files or settings. {step}."
    return f"{step}."


def _list_next_steps(request: InstallRequest, plan: InstallPlan) -> list[str]:
    if plan.target is None:
        return []
    layout, base, setup = (
        plan.local.layout,
        plan.installed.base,
        plan.target.rendered_template.setup,
    )
    steps = []
    if request.command_spec.installs and layout.level is Level.PROJECT:
        reason = ": until then Codex ignores the roles" if setup.roles else ""
        steps.append(f"Start `codex` in the project and trust it{reason}.")
    if setup.guard and plan.modifies_path(HOOKS):
        steps.append("Approve the hooks with /hooks in Codex. `orchestrator-hook` must be on PATH.")
    if request.command_spec.installs or (base and base.setup.variant != setup.variant):
        steps.append(f"Check the setup with {layout.format_command('doctor')}.")
    if request.command_spec.installs and setup.prompt:
        steps.append(f"Try this prompt in {setup.prompt_in}: {setup.prompt}")
    return steps


def _format_transition(plan: InstallPlan, commits_format: str = " ({})") -> str:
    """Format the version change, as in "v2 -> current (template v1.0.0 -> v1.1.0)"."""
    versions = list(
        filter(None, (plan.installed.base, plan.target.rendered_template if plan.target else None))
    )
    transition = " -> ".join(dict.fromkeys(version.setup.short_name for version in versions))
    commits = list(
        dict.fromkeys(version.revision.commit for version in versions if version.revision.commit)
    )
    if len(commits) > 1:
        transition += commits_format.format(f"template {commits[0]} -> {commits[1]}")
    if plan.local.layout.level is Level.USER:
        transition += f" in {plan.local.layout.root}"
    return transition
