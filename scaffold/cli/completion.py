"""Provide shell completions for option values."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from scaffold.setup.model import Setup
    from scaffold.setup.rendering import RenderedTemplate


def complete_variants(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    from scaffold.setup import bundled

    return _filter_by_prefix(bundled.load_template_data().variants, incomplete)


def complete_presets(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    from scaffold.setup import presets

    return _filter_by_prefix(presets.list_preset_names(), incomplete)


def complete_installable_presets(
    ctx: click.Context, option: click.Parameter, incomplete: str
) -> list[str]:
    from scaffold.setup import presets
    from scaffold.system.errors import OrchestratorError

    def is_installable(name: str) -> bool:
        try:
            return not presets.load_preset(name).is_solo
        except (OrchestratorError, OSError):  # Error boundary: completion must not print errors.
            return False

    names = filter(is_installable, complete_presets(ctx, option, incomplete))
    return _filter_by_prefix([*names, "default"], incomplete)


def complete_compared_presets(
    ctx: click.Context, option: click.Parameter, incomplete: str
) -> list[str]:
    return _filter_by_prefix(["installed", *complete_presets(ctx, option, incomplete)], incomplete)


def complete_sessions(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    return _filter_by_prefix(["last"], incomplete)


def complete_setup_names(ctx: click.Context, option: click.Parameter, incomplete: str) -> list[str]:
    return complete_presets(ctx, option, incomplete) + complete_variants(ctx, option, incomplete)


def complete_optional_roles(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    return _filter_by_prefix(_load_template(ctx).setup.optional_roles, incomplete)


def complete_rules(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    from scaffold.setup import bundled

    return _filter_by_prefix(bundled.get_guard_rules(), incomplete)


def complete_own_answers(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    from scaffold.setup import layers

    return _filter_by_prefix(layers.find_own_answers(_load_template(ctx).answers), incomplete)


def complete_parents(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    return _filter_by_prefix([*_load_template(ctx).setup.parent_choices, "default"], incomplete)


def complete_models(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    from scaffold.codex import user_catalog
    from scaffold.setup import bundled

    setup = _load_template(ctx).setup
    slugs = user_catalog.get_catalog() or bundled.load_template_data().models.catalog
    return _complete_pair(_list_profile_names(setup), [*setup.families, *slugs], incomplete)


def complete_efforts(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    from scaffold.setup import bundled

    levels = (
        level for levels in bundled.load_template_data().models.catalog.values() for level in levels
    )
    return _complete_pair(
        _list_profile_names(_load_template(ctx).setup), dict.fromkeys(levels), incomplete
    )


def complete_added_roles(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    return _filter_by_prefix(_load_template(ctx).answers.get("added_roles", ()), incomplete)


def _load_template(ctx: click.Context) -> "RenderedTemplate":
    """Render the variant in `ctx`, else return the installed template, else render the default."""
    from scaffold.codex.layout import Layout, find_default_project
    from scaffold.setup import bundled, installed
    from scaffold.system.errors import OrchestratorError

    try:
        if variant := ctx.params.get("variant"):
            return bundled.render_template(
                {"variant": bundled.load_template_data().resolve_variant_name(variant)}
            )
        rendered_template = installed.read_installed_template(
            Layout.from_user_home() if ctx.params.get("user") else find_default_project()
        )
    except (OrchestratorError, OSError):  # Error boundary: completion must not print errors.
        rendered_template = None
    return rendered_template or bundled.render_template({})


def _list_profile_names(setup: "Setup") -> list[str]:
    from scaffold.setup.model import PARENT

    roles = (name for name, role in setup.roles.items() if role.model)
    return [*setup.families, PARENT, *roles, *setup.tiers]


def _complete_pair(names: list[str], values: Iterable[str], incomplete: str) -> list[str]:
    name, separator, value = incomplete.partition("=")
    if not separator:
        return _filter_by_prefix((f"{candidate}=" for candidate in names), incomplete)
    completions = _filter_by_prefix([*values, "default"], value)
    is_bash = os.environ.get("_ORCHESTRATOR_COMPLETE", "").startswith("bash")
    return (
        completions if is_bash else [f"{name}={candidate}" for candidate in completions]
    )  # Bash splits at "=".


def _filter_by_prefix(candidates: Iterable[str], incomplete: str) -> list[str]:
    return [candidate for candidate in candidates if candidate.startswith(incomplete.lower())]
