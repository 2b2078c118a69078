"""Prompt for the answers of a first interactive `init`."""

from collections.abc import Sequence

from scaffold.cli.prompts import select_choice
from scaffold.codex.layout import Layout, Level
from scaffold.install.answers import inference
from scaffold.install.request import AnswerOverrides
from scaffold.setup import bundled
from scaffold.setup.answers import DEFAULT, Answers
from scaffold.setup.variants import Variant


def prompt_for_answers(layouts: Sequence[Layout]) -> AnswerOverrides:
    """Prompt for at most three answers: the variant or preset, the parent and the guard."""
    level = layouts[0].level
    has_model = any(inference.read_configured_model(layout) for layout in layouts)
    name = _prompt_for_setup(level, offer_presets=not has_model)
    preset = bundled.load_index().presets.get(name)
    answers: Answers = {} if preset else {"variant": name}
    variant_name = (
        preset.answers.get("variant", bundled.get_default_answer("variant")) if preset else name
    )
    variant = bundled.load_template_data().get_variant(variant_name)
    needs_parent = not preset and len(variant.parents) > 1 and not has_model
    if needs_parent and (parent := _prompt_for_parent(variant, layouts[0])) != DEFAULT:
        answers["parent"] = parent
    if variant.parents and not variant.routed and _prompt_for_guard(level) == "on":
        answers["guard"] = True
    return AnswerOverrides(from_preset=preset.answers if preset else {}, options=answers)


def _prompt_for_setup(level: Level, *, offer_presets: bool) -> str:
    """Offer the default variant, the presets, then the other variants that are not preserved.

    Each preset names a parent, so none is offered where config.toml already sets a model.
    """
    variants = {
        variant.name: variant.summary
        for variant in bundled.load_template_data().variants.values()
        if variant.successor is None and (variant.parents or level is Level.PROJECT)
    }
    presets = {
        name: (f"Pins {parent.capitalize()}. " if (parent := preset.answers.get("parent")) else "")
        + preset.summary
        for name, preset in bundled.load_index().presets.items()
        if offer_presets and not preset.is_solo
    }
    default_name = str(bundled.get_default_answer("variant"))
    return select_choice(
        "Which setup?", {default_name: variants[default_name]} | presets | variants
    )


def _prompt_for_parent(variant: Variant, layout: Layout) -> str:
    template_slugs = bundled.load_template_data().models.generations[variant.generation]
    slugs = inference.select_first_models(layout, template_slugs)
    descriptions = {
        family: f"Pins {slugs[family]} {parent.effort}: {parent.purpose}."
        for family, parent in variant.parents.items()
        if parent.effort
    }
    recommended = next(iter(descriptions))
    descriptions[recommended] = f"Recommended. {descriptions[recommended]}"
    descriptions[DEFAULT] = "Pins no model: everyone keeps the one that their Codex runs now."
    return select_choice(
        "Which parent? It is the model that you talk to, and that delegates.", descriptions
    )


def _prompt_for_guard(level: Level) -> str:
    descriptions = {
        "off": "The rules advise, and two Codex settings stop the commonest waste.",
        "on": "Hooks also enforce the rules and cap the spawns. Each teammate approves them once.",
    }
    if level is Level.USER:  # No enforcing setting is written at user level.
        descriptions = {
            "on": "Recommended. Hooks check every spawn and wait. You approve them once in Codex.",
            "off": "The rules only advise: nothing enforces them at user level.",
        }
    return select_choice("Add the guard?", descriptions)
