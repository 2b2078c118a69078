"""Build the notices about a plan that accompany its list of changed files."""

from collections.abc import Iterator

from scaffold.codex import catalog, config, providers
from scaffold.codex.config_scopes import ConfigScopes, load_layout_config
from scaffold.codex.layout import ANSWERS, CONFIG, STATE, Layout, Level, find_project_containing
from scaffold.install.planning.plan import InstallPlan
from scaffold.install.report import agent_models
from scaffold.install.report.effective_setup import EffectiveAgent, EffectiveSetup, ModelOrigin
from scaffold.install.request import InstallRequest
from scaffold.install.state.install_state import is_applied_marker
from scaffold.install.transaction import recovery
from scaffold.setup.answers import DEFAULT
from scaffold.setup.model import PARENT
from scaffold.setup.rendering import RenderedTemplate


def format_profile(agent: EffectiveAgent) -> str:
    return " ".join(filter(None, (agent.model, agent.effort)))


def describe_parent_model(
    layout: Layout, rendered_template: RenderedTemplate, effective_setup: EffectiveSetup
) -> Iterator[str]:
    """Yield notices that name the parent's model, and the settings that it overrides."""
    parent = effective_setup.parent
    if parent is None:
        return
    assumption = f"The rules assume {str(effective_setup.assumed_parent).capitalize()}."
    if parent.model is None:
        yield f"No model is pinned, so the parent runs on Codex's default. {assumption}"
    elif parent.origin is ModelOrigin.PROJECT:
        inherited_config = ConfigScopes(layout, {}).load_root_scope().config
        user_model = inherited_config.get_string(config.MODEL) if inherited_config else None
        user_clause = (
            f"your own choice ({user_model}) and " if user_model not in (None, parent.model) else ""
        )
        yield (
            f"The parent runs on {format_profile(parent)} here, "
            f"which overrides {user_clause}every teammate's."
        )
    else:
        yield f"The parent runs on {format_profile(parent)}, as your own Codex config says."
    if mismatch := describe_parent_mismatch(layout, rendered_template, effective_setup):
        yield " ".join(mismatch)


def describe_pin(
    request: InstallRequest,
    layout: Layout,
    rendered_template: RenderedTemplate,
    effective_setup: EffectiveSetup,
) -> Iterator[str]:
    """Yield a notice if `request` resets the parent's model, and a model is still pinned."""
    parent, setup = effective_setup.parent, rendered_template.setup
    if parent is None or not setup.pins_parent:
        return
    if (
        request.overrides.get_mapping("models").get(PARENT) == DEFAULT
        and rendered_template.built_in_answers.parent != DEFAULT
    ):
        unpin_command = layout.format_command(f"upgrade --parent {DEFAULT}")
        yield f"The parent is still named. To pin no model, run {unpin_command}."


def describe_parent_mismatch(
    layout: Layout, rendered_template: RenderedTemplate, effective_setup: EffectiveSetup
) -> tuple[str, str] | None:
    """Return the cause and the remedy if the parent's family is not the one the rules assume."""
    setup, parent = rendered_template.setup, effective_setup.parent
    if parent is None or parent.model is None:
        return None
    family = catalog.find_family(parent.model, setup.families)
    if family == setup.parent:
        return None
    cause = f"The rules assume {str(setup.parent).capitalize()}, not {parent.model}."
    if family in setup.parent_choices:
        return cause, f"To match them, run {layout.format_command(f'upgrade --parent {family}')}."
    if family is None and not providers.is_openai_slug(parent.model):
        return None  # Another provider's model, which no setup is written for.
    return cause, "Choose that model in Codex, or see `orchestrator variants` for another setup."


def describe_model_issues(
    request: InstallRequest,
    layout: Layout,
    rendered_template: RenderedTemplate,
    effective_setup: EffectiveSetup,
) -> Iterator[str]:
    if (
        request.command_spec.installs
        or request.command_spec.is_read_only
        or "models" in request.overrides.questions
    ):
        from scaffold.codex import user_catalog
        from scaffold.install.report import model_advice

        effective_config = load_layout_config(layout)
        for advice in model_advice.generate_advice(
            layout,
            rendered_template,
            effective_setup,
            user_catalog.get_catalog(effective_config),
            effective_config,
        ):
            yield f"{advice.cause} {advice.fix}"


def describe_overridden_answers(
    request: InstallRequest,
    layout: Layout,
    rendered_template: RenderedTemplate,
    effective_setup: EffectiveSetup,
) -> Iterator[str]:
    """Yield a notice for each model or effort in `request` that a user's edit overrides."""
    requested_models = {
        name for name, slug in request.overrides.get_mapping("models").items() if slug != DEFAULT
    }
    requested_efforts = {
        name for name, level in request.overrides.get_mapping("efforts").items() if level != DEFAULT
    }
    for agent in filter(
        None, (effective_setup.parent, *effective_setup.roles, *effective_setup.tiers)
    ):
        is_unpinned = agent is effective_setup.parent and not (
            rendered_template.setup.pins_parent and agent.origin is ModelOrigin(layout.level.value)
        )
        if agent.file is None or is_unpinned:
            continue
        model, effort = agent_models.get_expected_profile(rendered_template.setup, agent.name)
        answer_key = agent_models.get_model_answer_key(rendered_template, agent.name)
        family = catalog.find_family(model or "", rendered_template.setup.families)
        is_model_requested = answer_key in requested_models or (
            request.latest_models and answer_key is not None
        )
        for is_requested, expected, actual in (
            (is_model_requested, model, agent.model),
            (not requested_efforts.isdisjoint((agent.name, family)), effort, agent.effort),
        ):
            if is_requested and expected and actual != expected:
                yield (
                    f"{agent.name} does not get {expected}, because your own setting in "
                    f"{layout.get_display_path(agent.file)} wins ({actual or 'none'}). "
                    "Change it there."
                )


def describe_level_precedence(layout: Layout) -> Iterator[str]:
    """Yield which install takes precedence, if both a project and a user-level install exist."""
    if layout.level is Level.PROJECT and Layout.from_user_home().is_installed():
        yield "You also have a user-level setup. In this project, the project's own is in effect."
    if layout.level is Level.USER and (project := find_project_containing(ANSWERS, ".")):
        yield f"In {project.root}, that project's own setup is in effect, and not this one."


def describe_file_issues(plan: InstallPlan) -> Iterator[str]:
    layout = plan.local.layout
    if ignored_paths := sorted(
        plan.local.ignored_paths, key=lambda path: (is_applied_marker(path), path)
    ):
        yield (
            f"Git ignores {len(ignored_paths)} of these files, such as {ignored_paths[0]}, "
            "so a clone would "
            "get half of the setup. Change .gitignore, or commit them with `git add --force`."
        )
    if plan.installed.is_reconstructed:
        yield (
            f"{layout.get_display_path(STATE)} is missing. It recorded which settings in "
            f"{layout.get_display_path(CONFIG)} are managed, "
            "so any that may be yours now count as yours: "
            "`upgrade` and `remove` leave them."
        )
    for name in recovery.list_foreign_journals(layout):
        yield f"{name} was not written by this orchestrator here, and is ignored. Delete it."
