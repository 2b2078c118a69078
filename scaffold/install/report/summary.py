"""Convert a plan into the result that is reported to the user."""

from scaffold.codex.layout import CONFIG, Level
from scaffold.install.answers.target import InstallTarget
from scaffold.install.planning.plan import InstallPlan
from scaffold.install.report import (
    answer_changes,
    answer_notes,
    effective_setup,
    limits,
    notices,
    outcome,
)
from scaffold.install.report.effective_setup import EffectiveSetup, ModelOrigin
from scaffold.install.report.outcome import Outcome
from scaffold.install.report.result import InstallResult
from scaffold.install.request import InstallRequest
from scaffold.install.state.install_state import is_state_path
from scaffold.install.transaction import backups
from scaffold.setup import layers
from scaffold.setup.model import PARENT
from scaffold.setup.rendering import RenderedTemplate


def build_result(request: InstallRequest, plan: InstallPlan, *, is_written: bool) -> InstallResult:
    base, target = plan.installed.base, plan.target
    if base and target and request.command_spec.is_read_only:
        return _build_status_result(request, plan, base, target)
    new_template = target.rendered_template if target else None
    if new_template and not plan.conflicts:
        result = _build_setup_result(request, plan, new_template)
    else:
        result = _create_result(plan, outcome.summarize_run(request, plan), [])
    if base and new_template:
        result = result.updated(
            answer_changes=answer_changes.list_answer_changes(base, new_template)
        )
    if request.dry_run:
        templates = filter(None, (base, new_template))
        result = result.updated(template_files=[template.files for template in templates])
    return result.updated(written=is_written)


def _build_status_result(
    request: InstallRequest, plan: InstallPlan, base: RenderedTemplate, target: InstallTarget
) -> InstallResult:
    """Describe the current files. A newer revision or state format alone is not out of date."""
    layout = plan.local.layout
    setup_changes = [
        change
        for change in plan.changes
        if not is_state_path(change.path) and not backups.is_backup(change.path)
    ]
    plan = plan.updated(changes=setup_changes)
    effective = _read_effective_setup(plan, base, plan.local.texts)
    notes = [
        *notices.describe_model_issues(request, layout, base, effective),
        *notices.describe_level_precedence(layout),
        *answer_notes.describe_unused_answers(layout, base),
    ]
    if successor := base.setup.successor:
        name, upgrade = base.setup.short_name, layout.format_command("upgrade")
        notes.append(f"{name} is a preserved variant. {upgrade} moves to {successor}.")
    if target.unchecked_reason:
        notes.append(target.unchecked_reason)
    if effective.guard:
        notes += limits.describe_inactive_guard(plan.local)
    return _create_result(plan, outcome.summarize_status(plan, base, target), notes).updated(
        effective_setup=effective,
        limits=limits.read_limits(plan.local, has_guard=effective.guard),
        extends=base.answers.get("extends") or None,
        layered_answers=layers.list_layered_answers(base.answers),
    )


def _build_setup_result(
    request: InstallRequest, plan: InstallPlan, rendered_template: RenderedTemplate
) -> InstallResult:
    """Describe the files as they are after `plan` is applied."""
    layout = plan.local.layout
    texts = plan.local.texts | {change.path: change.new for change in plan.changes}
    effective = _read_effective_setup(plan, rendered_template, texts)
    overridden = notices.describe_overridden_answers(request, layout, rendered_template, effective)
    plan = plan.updated(errors=[*plan.errors, *overridden])
    notes = list(notices.describe_model_issues(request, layout, rendered_template, effective))
    if request.command_spec.installs:
        notes += notices.describe_level_precedence(layout)
    base = plan.installed.base
    if base is None or base.answers != rendered_template.answers:
        notes += answer_notes.describe_team_overrides(
            layout, request.overrides, base, rendered_template
        )
        notes += answer_notes.describe_local_team_file(layout, request.overrides, rendered_template)
        notes += answer_notes.describe_unused_answers(layout, rendered_template)
    effects = plan.effects
    if _affects_parent(request, plan, rendered_template):
        effects = [*notices.describe_parent_model(layout, rendered_template, effective), *effects]
        notes += notices.describe_pin(request, layout, rendered_template, effective)
    return _create_result(plan, outcome.summarize_run(request, plan), notes).updated(
        effective_setup=effective, effects=effects
    )


def _create_result(
    plan: InstallPlan, plan_outcome: Outcome, extra_notes: list[str]
) -> InstallResult:
    base, target = plan.installed.base, plan.target
    target_notes = target.notes if target else ()
    return InstallResult(
        layout=plan.local.layout,
        exit_code=plan_outcome.exit_code,
        summary=plan_outcome.line,
        state=plan_outcome.state,
        before=base.setup.variant if base else None,
        after=target.rendered_template.setup.variant if target else None,
        changes=plan.changes,
        conflicts=plan.conflicts,
        notes=[
            *target_notes,
            *plan.notes,
            *notices.describe_file_issues(plan),
            *extra_notes,
        ],
        errors=plan.errors,
        next_steps=plan_outcome.next_steps,
    )


def _read_effective_setup(
    plan: InstallPlan, rendered_template: RenderedTemplate, texts: dict[str, str | None]
) -> EffectiveSetup:
    local = plan.local
    if local.layout.level is Level.USER:
        external_roles = {ModelOrigin.USER: local.unmanaged_roles}
    else:
        external_roles = {
            ModelOrigin.PROJECT: local.unmanaged_roles,
            ModelOrigin.USER: local.personal_roles,
        }
    return effective_setup.read_effective_setup(
        local.layout, rendered_template, texts, external_roles
    )


def _affects_parent(request: InstallRequest, plan: InstallPlan, target: RenderedTemplate) -> bool:
    base = plan.installed.base
    if (
        base is None
        or "parent" in request.overrides.questions
        or PARENT in request.overrides.get_mapping("models")
    ):
        return True
    old, new = base.setup, target.setup
    is_same = (old.pins_parent, old.assumed_parent) == (new.pins_parent, new.assumed_parent)
    return not is_same and (old.pins_parent or new.pins_parent or plan.modifies_path(CONFIG))
