"""Infer answers from the project or the machine. They are recorded like any other answer.

state.json also lists those taken from the machine, so that a team file can override them.
"""

from collections.abc import Mapping

from scaffold.codex import catalog, config, providers, user_catalog
from scaffold.codex.config_scopes import load_layout_config
from scaffold.codex.layout import CONFIG, Layout
from scaffold.formats import documents, keys
from scaffold.install import locations
from scaffold.install.request import InstallRequest
from scaffold.install.state.state_file import StateFile
from scaffold.setup import bundled
from scaffold.setup.answers import DEFAULT, Answers
from scaffold.setup.model import PARENT
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system import debug
from scaffold.system.errors import CommandError, UsageError

_SPARK = "spark"  # The name of the question, and of the family whose role it installs.


def infer_answers(
    layout: Layout, request: InstallRequest, state: StateFile, rendered_template: RenderedTemplate
) -> tuple[Answers, list[str]]:
    """Return the answers to change, and an explanation of each change."""
    answers: Answers = {}
    explanations = []
    if request.command_spec.reinfers_answers and (
        model := _find_user_parent_model(layout, request, state, rendered_template)
    ):
        family = catalog.find_family(model, rendered_template.setup.families)
        if family in rendered_template.setup.parent_choices:
            answers["parent"] = family
            explanations.append(f"The parent is {family}, since its model is set to {model}.")
    if request.latest_models:
        models, update_notes = _select_latest_models(layout, rendered_template)
        answers |= {"models": models} if models != rendered_template.built_in_answers.models else {}
        explanations += update_notes
    if not layout.is_installed():
        if not request.latest_models:
            explanations += _infer_first_models(layout, request, rendered_template, answers)
        explanations += _infer_spark(layout, request, rendered_template, answers)
    return answers, explanations


def _find_user_parent_model(
    layout: Layout, request: InstallRequest, state: StateFile, rendered_template: RenderedTemplate
) -> str | None:
    """Return the model that the user selected for the parent, if the `parent` answer is unset."""
    if (
        rendered_template.built_in_answers.parent != DEFAULT
        or request.overrides.options.get("parent") == DEFAULT
    ):
        return None
    if len(rendered_template.setup.parent_choices) < 2:
        return None
    if requested_model := request.overrides.get_mapping("models").get(PARENT):
        return requested_model
    model = read_configured_model(layout)
    shared_state = state.shared.get(CONFIG)
    if shared_state and keys.format_key(config.MODEL) not in shared_state.user_owned:
        is_managed_pin = model == config.get_string(
            documents.parse_document(CONFIG, shared_state.base), config.MODEL
        )
        return None if is_managed_pin else model
    return model


def read_configured_model(layout: Layout) -> str | None:
    debug.log_debug("read config: %s", layout.get_absolute_path(CONFIG))
    local_config = documents.parse_document_if_valid(
        CONFIG, locations.read_file(layout, CONFIG) or ""
    )
    return config.get_string(local_config, config.MODEL)


def select_first_models(
    layout: Layout, template_slugs: Mapping[str, str], *, keeps_generation: bool = False
) -> dict[str, str]:
    """Return the slug that a first `init` in `layout` uses for each family in `template_slugs`.

    That is the family's newest model in the user's catalog, if it is newer than the template's or
    the catalog is not OpenAI's. With `keeps_generation`, or if Codex cannot be asked, it is the
    template's model, under the provider's name for it.
    """
    selected_slugs = dict(template_slugs)
    effective_config = load_layout_config(layout)
    if effective_config is None:
        return selected_slugs
    prefixes = providers.get_slug_prefixes(effective_config)
    release_slugs = bundled.load_template_data().models.catalog
    model_catalog = user_catalog.get_catalog(effective_config)
    if model_catalog is None:
        return selected_slugs | {
            family: prefixes[0] + slug
            for family, slug in template_slugs.items()
            if prefixes and slug in release_slugs
        }
    if providers.has_unlisted_models(effective_config, model_catalog):
        return selected_slugs
    for family, slug in template_slugs.items():
        if slug not in model_catalog and slug not in release_slugs:
            continue  # A fork's own model.
        candidates = {
            name: model
            for name, model in model_catalog.items()
            if catalog.is_slug(name)
            and (not keeps_generation or catalog.strip_namespace(name) == slug)
        }
        newest = catalog.find_newest_model(family, candidates)
        # An outdated Codex must not move a whole team back to older models.
        needs_other_name = slug not in model_catalog and providers.has_own_catalog(effective_config)
        if newest and (
            needs_other_name or catalog.parse_generation(newest) > catalog.parse_generation(slug)
        ):
            selected_slugs[family] = newest
    return selected_slugs


def _infer_first_models(
    layout: Layout, request: InstallRequest, rendered_template: RenderedTemplate, answers: Answers
) -> list[str]:
    """Add the `models` of a first install to `answers`, and return the explanations."""
    if "models" not in rendered_template.answers:
        return []
    setup, given_models = rendered_template.setup, rendered_template.built_in_answers.models
    selected_slugs = select_first_models(
        layout, setup.template_families, keeps_generation=bool(setup.successor)
    )
    changed_slugs = {
        family: slug
        for family, slug in selected_slugs.items()
        if slug not in (setup.template_families[family], setup.families[family])
    }
    given_families = {*given_models, *request.overrides.get_mapping("models")}
    explanations = [
        f"{family} stays on {setup.families[family]}, as given, although your Codex lists {slug}."
        for family, slug in changed_slugs.items()
        if family in given_families
    ]
    if models := {name: slug for name, slug in changed_slugs.items() if name not in given_families}:
        answers["models"] = given_models | models
        pairs = ", ".join(f"{family}={slug}" for family, slug in models.items())
        explanations.append(f"These models of your Codex replace the template's: {pairs}.")
    return explanations


def _infer_spark(
    layout: Layout, request: InstallRequest, rendered_template: RenderedTemplate, answers: Answers
) -> list[str]:
    """Add `spark: false` to `answers` if Codex does not offer it, and return the explanations."""
    setup = rendered_template.setup
    slugs = [role.model for role in setup.roles.values() if role.fallback and role.family == _SPARK]
    is_given = (
        _SPARK in request.overrides.questions
        or _SPARK in rendered_template.answers.get("inherited", {})
        or slugs != [setup.template_families.get(_SPARK)]
    )
    if is_given or setup.successor or _SPARK not in rendered_template.answers:
        return []
    model_catalog = user_catalog.get_catalog(load_layout_config(layout))
    if model_catalog is None or slugs[0] in model_catalog or _SPARK in answers.get("models", {}):
        return []
    answers[_SPARK] = False
    command = layout.format_command("upgrade --spark")
    return [f"Your Codex does not offer Spark, so its role is left out. {command} adds it."]


def _select_latest_models(
    layout: Layout, rendered_template: RenderedTemplate
) -> tuple[dict[str, str], list[str]]:
    effective_config = load_layout_config(layout)
    if effective_config is None:
        raise UsageError(
            "--latest-models needs your Codex config, which is unreadable. "
            f"{layout.format_command('doctor')} names the file."
        )
    catalog.read_configured_catalog(effective_config)  # Raises if that file is unreadable.
    model_catalog = user_catalog.get_catalog(effective_config)
    if model_catalog and providers.has_unlisted_models(effective_config, model_catalog):
        raise UsageError(
            "--latest-models needs a list of your provider's models, and Codex has none. "
            "Name each model with --model FAMILY=SLUG."
        )
    if model_catalog is None:
        raise CommandError(
            "--latest-models needs Codex's list of models, and `codex debug models --bundled` gave "
            "none. Put `codex` on PATH, or name each model with --model FAMILY=SLUG."
        )
    setup = rendered_template.setup
    models = dict(rendered_template.built_in_answers.models)
    update_notes = []
    for name, slug in (setup.families | models).items():
        if slug in setup.families:
            continue  # It follows that family.
        family = catalog.find_family(slug, setup.template_families)
        newest = catalog.find_newest_model(family, model_catalog) if family else None
        if newest and newest != slug:
            models[name] = newest
            update_notes.append(f"{name} moves from {slug} to {newest}.")
        if models.get(name) == setup.template_families.get(name):
            models.pop(name, None)  # Use the template's default again.
    return models, update_notes
