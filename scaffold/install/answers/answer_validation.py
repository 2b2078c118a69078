"""Reject overrides that do not apply to the rendered setup."""

from collections.abc import Collection, Iterator

from scaffold.codex import user_catalog
from scaffold.codex.layout import Layout, Level
from scaffold.install.request import AnswerOverrides, InstallRequest
from scaffold.setup import bundled, layers
from scaffold.setup.answers import DEFAULT, PER_AGENT_QUESTIONS, Answers, InvalidAnswerError
from scaffold.setup.model import PARENT, Parent, Role, Setup, Tier
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system.errors import UsageError, format_suggestion, format_unknown_name


def drop_agent_answers(answers: Answers, names: Collection[str]) -> Answers:
    """Return `answers` without the `models` and `efforts` entries for the agents in `names`."""
    return answers | {
        question: {name: value for name, value in answers[question].items() if name not in names}
        for question in PER_AGENT_QUESTIONS
        if question in answers
    }


def add_team_file_hint(error: InvalidAnswerError, answers: Answers) -> InvalidAnswerError:
    """Return `error`, with the team file's name if that file answers the invalid question."""
    is_inherited = any(
        answer.layer is layers.Layer.EXTENDS and answer.key.partition(".")[0] == error.question
        for answer in layers.list_layered_answers(answers)
    )
    if not is_inherited:
        return error
    hint = f"Check `{error.question}` in the team file {answers['extends']}."
    return InvalidAnswerError(error.question, f"{error} {hint}")


def check_answers_applicable(
    overrides: AnswerOverrides,
    base: RenderedTemplate | None,
    target: RenderedTemplate,
    layout: Layout,
) -> None:
    """Raise UsageError if an answer in `overrides` has no effect on `target`.

    The template accepts a recorded or inherited answer that the variant does not use, but an
    override must apply.
    """
    if layout.level is Level.USER and target.setup.parent is None:
        raise UsageError(
            f"{target.setup.variant} has no Codex parent, and its rules would reach every Codex "
            "session. Install it in a project: leave out --user."
        )
    questions = {*overrides.questions, *target.answers.get("inherited", ())}
    for question in sorted(questions - target.answers.keys()):
        hint = format_suggestion(question, target.answers)
        if question == "preset":
            hint = " A file cannot name a preset, so list the preset's answers."
        origin = ""
        if question not in overrides.questions:
            origin = f" in the team file {target.answers['extends']}"
        raise UsageError(
            f"The template asks no question {question!r}.{hint} Correct or drop it{origin}."
        )
    for reasons in (
        _find_inapplicable_settings(overrides, target),
        _find_inapplicable_roles(overrides, base, target),
        _find_inapplicable_profiles(overrides, target),
    ):
        for reason in reasons:
            raise UsageError(reason)


def check_efforts(request: InstallRequest, setup: Setup) -> None:
    """Raise UsageError if the user's Codex catalog does not list an agent's effort for its model.

    The template itself validates the efforts of the models in the bundled catalog.
    """
    if not request.latest_models and request.overrides.questions.isdisjoint(PER_AGENT_QUESTIONS):
        return
    agents: dict[str, Parent | Role | Tier] = {**setup.roles, **setup.tiers}
    if setup.pins_parent and setup.assumed_parent:
        agents[PARENT] = setup.assumed_parent
    for name, agent in agents.items():
        is_optional = isinstance(agent, Role) and agent.fallback is not None
        if (
            is_optional
            or agent.model is None
            or agent.model in bundled.load_template_data().models.catalog
        ):
            continue
        catalog_model = (user_catalog.get_catalog() or {}).get(agent.model)
        if (
            catalog_model
            and catalog_model.efforts
            and agent.effort
            and agent.effort not in catalog_model.efforts
        ):
            raise UsageError(
                f"Your Codex lists no {agent.effort} effort for {agent.model}. "
                f"Pass --effort {name}=LEVEL, with one of: {', '.join(catalog_model.efforts)}."
            )


def describe_ineffective_answers(
    overrides: AnswerOverrides, base: RenderedTemplate | None, target: RenderedTemplate
) -> Iterator[str]:
    """Yield a note for each undone answer that was never given, and each unused inherited role.

    These are not errors, because the repositories in a batch differ.
    """
    added_roles = base.answers.get("added_roles", {}) if base else {}
    for name, role in overrides.entries.get("added_roles", {}).items():
        if role in (None, DEFAULT) and name not in added_roles:
            yield (
                f"No role {name!r} was added here, "
                f"so none is dropped.{format_suggestion(name, added_roles)}"
            )
    for question in (*PER_AGENT_QUESTIONS, "optional_roles"):
        recorded = base.answers.get(question, {}) if base else {}
        for name, value in overrides.entries.get(question, {}).items():
            if value == DEFAULT and name not in recorded:
                hint = format_suggestion(name, recorded)
                yield f"There is no answer {question}.{name} here, so none is undone.{hint}"
    for name in target.answers.get("inherited", {}).get("added_roles", ()):
        if name in target.answers["added_roles"] and name not in target.setup.roles:
            yield f"{_explain_unused_role(name, target.setup)} It comes from the team file."


def _explain_unused_role(name: str, setup: Setup) -> str:
    return (
        f"With these answers, no parent in {setup.short_name} picks a role by its description, "
        f"so {name} would never be used."
    )


def _find_inapplicable_settings(
    overrides: AnswerOverrides, target: RenderedTemplate
) -> Iterator[str]:
    setup, requested = target.setup, overrides.get_requested_answers()
    variant = setup.short_name
    if requested.get("parent", setup.parent) != setup.parent:
        choices = ", ".join([DEFAULT, *setup.parent_choices])
        yield f'{setup.variant} has no "{requested["parent"]}" parent. Choose from: {choices}.'
    if requested.get("max_workers") and not setup.roles:
        yield f"With these answers, {variant} has Codex spawn no workers. Leave out --max-workers."

    limit_options = {"max_spawns": "--max-spawns", "session_budget": "--session-budget"}
    for question, option in {"guard": "--guard", **limit_options}.items():
        if requested.get(question) and not setup.guard:
            yield f"{variant} has no Codex parent to guard. Leave out {option}."
    if overrides.options.get("guard") is False and setup.guard:
        for question, option in limit_options.items():
            if target.answers.get(question) and not setup.routed:
                yield (
                    f"{option} {target.answers[question]} needs the guard. "
                    f"Leave out --no-guard, or add {option} none."
                )
        yield f"{variant} always has the guard. Leave out --no-guard."
    for name, is_disabled in overrides.entries.get("disabled_rules", {}).items():
        valid_names = bundled.get_guard_rules()
        if name not in valid_names:
            yield format_unknown_name("rule", name, valid_names)
        if is_disabled is True and not setup.guard:
            yield f"The guard is off, so --disable-rule {name} has no effect. Add --guard."


def _find_inapplicable_roles(
    overrides: AnswerOverrides, base: RenderedTemplate | None, target: RenderedTemplate
) -> Iterator[str]:
    setup, added_roles = target.setup, target.answers.get("added_roles", {})
    variant = setup.short_name
    for name, role in overrides.entries.get("added_roles", {}).items():
        if role in (None, DEFAULT) and name in setup.roles and name not in added_roles:
            hint = f" Use --without {name}." if name in setup.optional_roles else ""
            yield f"{name} belongs to {variant}. --drop-role undoes only --add-role.{hint}"
    for name in [name for name in added_roles if name not in setup.roles]:
        if overrides.get_mapping("added_roles").get(name, DEFAULT) != DEFAULT:
            yield f"{_explain_unused_role(name, setup)} Leave out --add-role."
        is_inherited = name in target.answers.get("inherited", {}).get("added_roles", ())
        if base and base.setup.variant != setup.variant and not is_inherited:
            yield f"{_explain_unused_role(name, setup)} Add --drop-role {name}."

    for name, is_installed in overrides.get_mapping("optional_roles").items():
        is_option = name in overrides.entries.get("optional_roles", ())
        if is_installed == DEFAULT or not (is_installed or is_option):
            continue
        option = "--with" if is_installed else "--without"
        if name not in setup.optional_roles:
            yield f"{variant} has no optional role {name}. Leave out {option} {name}."
        if name not in map(str.lower, added_roles):
            if is_installed and name not in setup.roles:
                yield f"With these answers, the parent spawns no workers. Leave out --with {name}."
        elif is_option:
            yield f"{name} is a role that you added. To remove it, pass --drop-role {name}."


def _find_inapplicable_profiles(
    overrides: AnswerOverrides, target: RenderedTemplate
) -> Iterator[str]:
    setup = target.setup
    agents: dict[str, Role | Tier] = {
        **{name: role for name, role in setup.roles.items() if role.model},
        **setup.tiers,
    }
    family_by_agent = {name: agent.family for name, agent in agents.items()}
    family_by_agent |= {PARENT: setup.parent} if setup.pins_parent else {}
    for question in PER_AGENT_QUESTIONS:
        for name, value in overrides.get_mapping(question).items():
            if value == DEFAULT or name in family_by_agent:
                continue
            if name not in setup.families:
                yield from _explain_invalid_agent(name, [*agents, *setup.families], setup)
            elif question == "efforts":
                members = [agent for agent, family in family_by_agent.items() if family == name]
                if not members:
                    yield f"With these answers, no agent runs on {name}. Leave out {name}={value}."
                elif set(members) <= target.answers["efforts"].keys():
                    yield (
                        f"{name}={value} has no effect, because {members[0]} has its own effort. "
                        f"Add --effort {members[0]}={DEFAULT}."
                    )


def _explain_invalid_agent(name: str, valid_names: list[str], setup: Setup) -> Iterator[str]:
    if name != PARENT and name in setup.roles:
        yield (
            f"In {setup.short_name}, the route of each prompt sets the model and effort of {name}. "
            f"Change a route instead: {', '.join(setup.tiers)}."
        )
    elif name != PARENT:
        yield f"{setup.short_name}: {format_unknown_name('role', name, valid_names)}"
    elif setup.parent is None:
        yield f"{setup.short_name} has no Codex parent. Leave out {PARENT}=..."
    elif not setup.pins_parent:
        pinnable_families = [family for family in setup.parent_choices if family in setup.parents]
        yield (
            "The parent's model and effort are written as a pair, and no parent that Codex lists "
            f"is named. Name one too, as in --parent {pinnable_families[0]}."
        )
