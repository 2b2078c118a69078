"""Read the setup that Codex will use from the installed files, including manual edits."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from scaffold.codex import config
from scaffold.codex.config_scopes import ConfigScopes
from scaffold.codex.layout import CONFIG, GUARD, HOOKS, ROLES, Layout, Level, get_role_path
from scaffold.codex.roles import RoleFile
from scaffold.formats import documents, hooks
from scaffold.formats.file_format import FileFormat, detect_format
from scaffold.setup.model import PARENT
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system import files
from scaffold.system.errors import ParseError
from scaffold.system.files import Table


class ModelOrigin(StrEnum):
    """Identify the config level that sets a model."""

    PROJECT = "project"
    USER = "user"
    UNSET = "nowhere"


class EffectiveAgent(Struct, frozen=True):
    """Describe the parent, a role or a tier."""

    name: str
    model: str | None
    effort: str | None
    file: str | None  # The template path of the defining file, or None if there is none.
    origin: ModelOrigin


class EffectiveSetup(Struct, frozen=True):
    level: Level
    variant: str
    release: str
    assumed_parent: str | None  # The family that the rules are written for.
    parent: EffectiveAgent | None  # None if the variant has no Codex parent.
    roles: list[EffectiveAgent]
    tiers: list[EffectiveAgent]
    guard: bool


def read_effective_setup(
    layout: Layout,
    rendered_template: RenderedTemplate,
    texts: Mapping[str, str | None],
    external_roles: Mapping[ModelOrigin, list[RoleFile]],
    user_config: Table | None = None,
) -> EffectiveSetup:
    """Compute the effective setup from `texts`, which maps each path in `layout` to its content.

    If `user_config` is given, it replaces the layers that the config of `layout` overrides.
    """
    setup, local_origin = rendered_template.setup, ModelOrigin(layout.level.value)
    if user_config is None:
        inherited_config = ConfigScopes(layout, {}).load_root_scope().config
        user_config = inherited_config.get_table(()) if inherited_config else {}

    def parse_table(path: str) -> Table:
        """Parse the file at `path`. Treat an invalid file as empty, as Codex cannot load it."""
        return documents.parse_document_if_valid(path, texts.get(path) or "")

    def resolve_role(name: str) -> EffectiveAgent:
        path = get_role_path(name)
        if parse_table(path):
            return _create_agent(name, parse_table(path), path, local_origin)
        for origin, role_files in external_roles.items():
            for role_file in (role_file for role_file in role_files if role_file.name == name):
                return EffectiveAgent(
                    name, role_file.model, role_file.effort, role_file.path, origin
                )
        return EffectiveAgent(name, None, None, None, ModelOrigin.UNSET)

    settings_files = [
        path
        for path in rendered_template.owned_files
        if detect_format(path) is FileFormat.TOML and not path.startswith(f"{ROLES}/")
    ]
    tiers = [
        EffectiveAgent(
            name,
            config.get_string(tier, ("model",)),
            config.get_string(tier, ("effort",)),
            path,
            local_origin,
        )
        for path in settings_files
        for name, tier in files.get_subtable(parse_table(path), "tiers").items()
        if isinstance(tier, dict)
    ]
    return EffectiveSetup(
        level=layout.level,
        variant=setup.variant,
        release=rendered_template.release,
        assumed_parent=setup.parent,
        parent=_resolve_parent(parse_table(CONFIG), user_config, local_origin)
        if setup.parent
        else None,
        roles=[resolve_role(name) for name in setup.roles],
        tiers=tiers,
        guard=setup.guard
        and bool(parse_table(GUARD))
        and _has_managed_hooks(texts.get(HOOKS), rendered_template.files.get(HOOKS)),
    )


def _create_agent(name: str, table: Table, path: str | None, origin: ModelOrigin) -> EffectiveAgent:
    model, effort = config.get_string(table, config.MODEL), config.get_string(table, config.EFFORT)
    return EffectiveAgent(name, model, effort, path, origin)


def _resolve_parent(
    local_config: Table, user_config: Table, local_origin: ModelOrigin
) -> EffectiveAgent:
    """Resolve the parent. Each key in `local_config` overrides the same key in `user_config`."""
    if config.get_string(local_config, config.MODEL):
        return _create_agent(PARENT, user_config | local_config, CONFIG, local_origin)
    if config.get_string(user_config, config.MODEL):
        return _create_agent(PARENT, user_config | local_config, CONFIG, ModelOrigin.USER)
    return _create_agent(PARENT, user_config | local_config, None, ModelOrigin.UNSET)


def _has_managed_hooks(local: str | None, rendered: str | None) -> bool:
    try:
        expected = hooks.parse_entries(rendered or "{}")
        return expected.keys() <= hooks.parse_entries(local or "{}", expected).keys()
    except ParseError:
        return False
