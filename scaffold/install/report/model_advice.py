"""Find the models in a setup that should be replaced, and the command that replaces each."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from scaffold.codex import catalog, providers
from scaffold.codex.catalog import Catalog
from scaffold.codex.effective_config import EffectiveConfig
from scaffold.codex.layout import Layout
from scaffold.install.report import agent_models
from scaffold.install.report.effective_setup import EffectiveAgent, EffectiveSetup, ModelOrigin
from scaffold.setup import bundled, layers
from scaffold.setup.answers import DEFAULT
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system.errors import format_suggestion


class ModelIssue(Enum):
    RETIRED = auto()
    TOO_NEW = auto()  # Newer than the user's Codex supports.
    UNKNOWN = auto()  # The user chose it, and no catalog lists it.
    SUPERSEDED = auto()
    OLDER_THAN_DEFAULT = auto()  # The user's model is older than the template's default.


class ModelAdvice(NamedTuple):
    issue: ModelIssue
    agent: EffectiveAgent
    cause: str
    fix: str


def generate_advice(
    layout: Layout,
    rendered_template: RenderedTemplate,
    effective_setup: EffectiveSetup,
    user_catalog: Catalog | None,
    effective_config: EffectiveConfig | None = None,
) -> Iterator[ModelAdvice]:
    """Yield advice once per problematic model.

    `user_catalog` is None if it is unavailable. `effective_config` identifies the provider.
    """
    agents = [
        agent
        for agent in (effective_setup.parent, *effective_setup.roles, *effective_setup.tiers)
        if agent
        and agent.model
        and agent.origin is ModelOrigin(layout.level.value)
        and not ((role := rendered_template.setup.roles.get(agent.name)) and role.fallback)
    ]
    if effective_config and providers.has_unlisted_models(
        effective_config, user_catalog or bundled.get_catalog()
    ):
        selected_slugs = rendered_template.built_in_answers.models.values()
        default_agents = [
            agent
            for agent in agents
            if agent.model not in selected_slugs
            and agent_models.is_managed(layout, rendered_template, agent)
        ]
        yield from _advise_on_provider(layout, rendered_template, default_agents, None)
        return
    is_catalog_assumed = user_catalog is None
    if effective_config and providers.has_own_catalog(effective_config):
        prefixes = providers.get_slug_prefixes(effective_config)
        if user_catalog is None and prefixes:
            user_catalog = catalog.add_slug_prefixes(bundled.get_catalog(), prefixes)
        unlisted_agents = [
            agent
            for agent in agents
            if user_catalog
            and agent.model not in user_catalog
            and agent_models.is_managed(layout, rendered_template, agent)
        ]
        yield from _advise_on_provider(layout, rendered_template, unlisted_agents, user_catalog)
        agents = [agent for agent in agents if agent not in unlisted_agents]

    seen = set()
    for agent in agents:
        advice = _ModelAdviser(
            layout, rendered_template, agent, str(agent.model), user_catalog
        ).get_advice()
        if advice and advice.issue is ModelIssue.SUPERSEDED and is_catalog_assumed and user_catalog:
            # The user's Codex may lack the newer model, so only a deprecation counts.
            advice = advice if user_catalog[str(agent.model)].successor else None
        if advice and (advice.cause, advice.fix) not in seen:
            seen.add((advice.cause, advice.fix))
            yield advice


def _advise_on_provider(
    layout: Layout,
    rendered_template: RenderedTemplate,
    agents: list[EffectiveAgent],
    provider_catalog: Catalog | None,
) -> Iterator[ModelAdvice]:
    """Yield one command that gives each of `agents` a model of the provider, if there are any."""
    if not agents:
        return
    replacements = {}
    for agent in agents:
        family = catalog.find_family(str(agent.model), rendered_template.setup.families)
        answer_key = agent_models.get_model_answer_key(rendered_template, agent.name) or agent.name
        replacements[answer_key] = catalog.find_newest_model(family or "", provider_catalog or {})
    options = " ".join(f"--model {name}={slug or 'SLUG'}" for name, slug in replacements.items())
    fix = f"Run {layout.format_command(f'upgrade {options}')}"
    if None in replacements.values():
        fix += ", with one of its models for each SLUG"
    slugs = ", ".join(dict.fromkeys(str(agent.model) for agent in agents))
    issue, cause = ModelIssue.UNKNOWN, f"Your provider may not serve {slugs}."
    if provider_catalog:
        issue, cause = ModelIssue.RETIRED, f"Your Codex does not list {slugs}."
    yield ModelAdvice(issue, agents[0], cause, f"{fix}.")


def prepend_update_hint(fix: str) -> str:
    return f"Update Codex, or {fix[0].lower()}{fix[1:]}"


class _ModelAdviser:
    def __init__(
        self,
        layout: Layout,
        rendered_template: RenderedTemplate,
        agent: EffectiveAgent,
        slug: str,
        user_catalog: Catalog | None,
    ) -> None:
        self._layout = layout
        self._rendered_template = rendered_template
        self._agent = agent
        self._slug = slug
        self._user_catalog = user_catalog
        self._family = catalog.find_family(slug, rendered_template.setup.template_families)
        self._answer_key = (
            agent_models.get_model_answer_key(rendered_template, agent.name) or agent.name
        )
        self._is_user_selected = (
            rendered_template.built_in_answers.models.get(self._answer_key) == slug
        )

    def get_advice(self) -> ModelAdvice | None:
        bundled_catalog = bundled.get_catalog()
        model_catalog = self._user_catalog or bundled_catalog
        slug, family = self._slug, self._family or ""
        newest = catalog.find_newest_model(family, model_catalog)
        if slug not in model_catalog:
            return self._advise_on_unlisted_model(
                model_catalog, newest, is_bundled=slug in bundled_catalog
            )

        default = self._rendered_template.setup.template_families.get(self._answer_key)
        is_older_than_default = (
            self._answer_key == family
            and default in model_catalog
            and catalog.is_newer_model(default, slug)
        )
        if self._is_user_selected and is_older_than_default:
            cause = f"You chose {slug}, and the template now has the newer {default}."
            return self._create_advice(ModelIssue.OLDER_THAN_DEFAULT, cause, DEFAULT)
        # The bundled catalog may be newer than the user's Codex, so use it only for a model that
        # Codex has deprecated. The successor that Codex names may belong to another family.
        successor = model_catalog[slug].successor
        newer = newest if self._user_catalog else self._find_newest_in_template()
        is_advised = self._user_catalog is not None or successor is not None
        replacement = newer if is_advised and catalog.is_newer_model(newer, slug) else successor
        if replacement:
            return self._create_advice(
                ModelIssue.SUPERSEDED, f"{replacement} supersedes {slug}.", replacement
            )
        return None

    def _find_newest_in_template(self) -> str | None:
        """Return the template's newest model of the family.

        Every tested Codex version lists the models that the bundled variants use.
        """
        generations = bundled.load_template_data().models.generations.values()
        slugs = [models[self._family] for models in generations if self._family in models]
        return max(slugs, key=catalog.parse_generation, default=None)

    def _advise_on_unlisted_model(
        self, model_catalog: Catalog, newest: str | None, *, is_bundled: bool
    ) -> ModelAdvice | None:
        slug = self._slug
        unlisted_message = (
            f"{'Your Codex' if self._user_catalog else 'This release'} does not list {slug}."
        )
        replacement = (
            newest
            or catalog.find_newest_model(self._answer_key, model_catalog)
            or next(iter(model_catalog))
        )
        if (
            self._user_catalog
            and catalog.is_newer_than_catalog(model_catalog, slug, self._family)
            and (newest or is_bundled)
        ):
            cause = f"Your Codex is older than {slug}, and does not list it."
            advice = self._create_advice(ModelIssue.TOO_NEW, cause, replacement)
            return advice._replace(fix=prepend_update_hint(advice.fix))

        def create_unknown_advice(fix: str) -> ModelAdvice:
            message = unlisted_message + format_suggestion(slug, model_catalog)
            return ModelAdvice(ModelIssue.UNKNOWN, self._agent, message, fix)

        is_third_party_model = self._family is None and not providers.is_openai_slug(slug)
        if not is_bundled and (self._is_user_selected or is_third_party_model):
            return create_unknown_advice("Check that your provider serves it.")
        if self._user_catalog:
            return self._create_advice(ModelIssue.RETIRED, unlisted_message, replacement)
        is_user_edit = (
            slug
            != agent_models.get_expected_profile(self._rendered_template.setup, self._agent.name)[0]
        )
        if is_user_edit and not catalog.is_newer_than_catalog(model_catalog, slug, self._family):
            return create_unknown_advice("Correct it, unless your provider serves it.")
        return None

    def _find_team_file(self, issue: ModelIssue) -> str | None:
        """Return the team file's source, if a newer model there would reach this repository."""
        answers = self._rendered_template.answers
        if issue is not ModelIssue.SUPERSEDED or not answers.get("extends"):
            return None
        is_own = f"models.{self._answer_key}" in layers.find_own_answers(answers)
        return None if is_own else str(answers["extends"])

    def _create_advice(self, issue: ModelIssue, cause: str, replacement: str) -> ModelAdvice:
        agent = self._agent
        if not agent_models.is_managed(self._layout, self._rendered_template, agent):
            fix = (
                f'Set the model to "{replacement}" in '
                f"{self._layout.get_display_path(agent.file or '')}."
            )
        else:
            arguments = f"upgrade --model {self._answer_key}={replacement}"
            fix = f"Run {self._layout.format_command(arguments)}."
            if source := self._find_team_file(issue):
                fix = (
                    f"Set models.{self._answer_key} to {replacement} in the team file {source}, "
                    f"or for this repository alone run {self._layout.format_command(arguments)}."
                )
        return ModelAdvice(issue, agent, cause, fix)
