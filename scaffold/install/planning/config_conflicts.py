"""Find the config layers, catalogs and roles with which a setting group would do harm."""

import os
from collections.abc import Iterator, Mapping

from scaffold.codex import catalog, config, providers, user_catalog
from scaffold.codex.catalog import Catalog, CatalogModel
from scaffold.codex.config_scopes import ConfigScope, ConfigScopes
from scaffold.codex.effective_config import READ_ERRORS, EffectiveConfig
from scaffold.codex.layout import CONFIG
from scaffold.codex.roles import RoleReader
from scaffold.formats import documents, keys
from scaffold.install.planning.setting_groups import LONG_WAITS, PARENT, SPAWN_MODEL, SettingGroup
from scaffold.setup import bundled
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system import git
from scaffold.system.errors import format_error
from scaffold.system.files import Table
from scaffold.system.values import Value


class SettingConflict(Value, frozen=True):
    cause: str  # A clause that follows "because".
    fix: str  # An imperative clause. Empty if the user cannot reasonably remove the conflict.
    path: str = ""  # The file that conflicts, if there is a single one.
    role: str = ""  # The role that would change its model or effort.
    is_unreadable: bool = False  # A file is unreadable, so a conflict cannot be excluded.


class ConflictFinder:
    """Compare each scope without and with a group, at the values in `rendered_template`.

    `user_table` is the content of config.toml without the managed groups. `role_texts` maps
    absolute paths to the planned content of role files.
    """

    def __init__(
        self,
        scopes: ConfigScopes,
        rendered_template: RenderedTemplate,
        user_table: Table,
        role_texts: Mapping[str, str | None],
    ) -> None:
        self.scopes = scopes
        self.rendered_template = rendered_template
        self.rendered_table = documents.parse_document(
            CONFIG, rendered_template.files.get(CONFIG, "")
        )
        self._user_table = user_table
        self._role_reader = RoleReader(role_texts)
        self._catalogs: dict[tuple[str | None, tuple[str, ...], bool], Catalog] = {}

    def find_shared_conflicts(
        self, group: SettingGroup, *, root_only: bool
    ) -> list[SettingConflict]:
        """Return the conflicts that every clone of the repository has."""
        conflicts = self._collect_conflicts(group, root_only, repository_only=True)
        if not conflicts:
            return []
        root = self.scopes.layout.root
        names = [self.scopes.format_path(conflict.path) for conflict in conflicts]
        local_names = {name for name in names if name and not os.path.isabs(name)}
        ignored_names = git.find_ignored_paths(root, local_names) if local_names else set()
        return [
            conflict
            for conflict, name in zip(conflicts, names, strict=True)
            if name not in ignored_names
        ]

    def find_conflicts(self, group: SettingGroup, *, root_only: bool) -> list[SettingConflict]:
        """Return the conflicts on this machine, including those of its profiles and catalogs."""
        return self._collect_conflicts(group, root_only, repository_only=False)

    def _collect_conflicts(
        self, group: SettingGroup, root_only: bool, *, repository_only: bool
    ) -> list[SettingConflict]:
        conflicts: dict[SettingConflict, None] = {}
        table = keys.apply_key_edits(
            self._user_table, {key: keys.get_value(self.rendered_table, key) for key in group.keys}
        )
        for scope in self.scopes.iter_scopes(repository_only=repository_only, root_only=root_only):
            if scope.config is None:
                if group is PARENT and self.scopes.is_nested(scope):
                    continue  # A project layer cannot select another provider.
                conflicts[_create_read_conflict(scope.error, self.scopes.get_layer_path(scope))] = (
                    None
                )
                continue
            before = scope.config.replace_table(self.scopes.config_path, self._user_table)
            after = scope.config.replace_table(self.scopes.config_path, table)
            overriding_paths = [
                origin.path if origin and origin.path != self.scopes.config_path else None
                for origin in map(after.get_origin, group.keys)
            ]
            is_in_effect = None in overriding_paths and any(
                layer.path == self.scopes.config_path for layer in after.layers
            )
            if not is_in_effect:
                continue
            overriding_path = next(filter(None, overriding_paths), "")
            if group is LONG_WAITS:
                conflicts |= dict.fromkeys(self._check_waits(after, overriding_path))
            if group is SPAWN_MODEL:
                conflicts |= dict.fromkeys(self._check_roles(before, after, overriding_path))
            if group is not LONG_WAITS and not repository_only and overriding_paths[0] is None:
                conflicts |= dict.fromkeys(self._check_model(group, scope, before))
        return list(conflicts)

    def _check_waits(self, after: EffectiveConfig, path: str) -> Iterator[SettingConflict]:
        if after.describe_invalid_waits():
            name = self.scopes.format_path(path)
            yield SettingConflict(
                f"Codex does not start with it and the waits in {name}",
                f"set all three waits in {name}, or none",
                path,
            )

    def _check_roles(
        self, before: EffectiveConfig, after: EffectiveConfig, overriding_path: str
    ) -> Iterator[SettingConflict]:
        changes_model, changes_effort = (
            before.get_value(key) != after.get_value(key) for key in SPAWN_MODEL.keys
        )
        if overriding_path and (changes_model or changes_effort):
            name = self.scopes.format_path(overriding_path)
            yield SettingConflict(
                f"{name} sets only one of the spawn model and effort, and would get the other",
                f"set both in {name}, or neither",
                overriding_path,
            )
        for role in self._role_reader.list_roles(after):
            if role.model is None and changes_model:
                yield SettingConflict("no model", "", role.path, role.name)
            # A spawn model also replaces the parent's effort with that model's default.
            elif role.effort is None and (changes_model or changes_effort):
                yield SettingConflict("no effort", "", role.path, role.name)

    def _check_model(
        self, group: SettingGroup, scope: ConfigScope, before: EffectiveConfig
    ) -> Iterator[SettingConflict]:
        slug, effort = (config.get_string(self.rendered_table, key) or "" for key in group.keys)
        location = self.scopes.describe_location(scope)
        is_in_use = config.get_string(self.scopes.table, group.keys[0]) == slug
        try:
            model_catalog = self._get_catalog(before, is_in_use=is_in_use)
        except READ_ERRORS as error:
            yield _create_read_conflict(format_error(error))
            return
        setup = self.rendered_template.setup
        name = setup.parent if group is PARENT else setup.roles[setup.default_role or ""].family
        fix = f"pass --model {name}=SLUG with a model that it has"
        if group is SPAWN_MODEL and (location or not providers.get_slug_prefixes(before)):
            fix = ""  # The spawn model must be one that this release knows, in every scope.
        elif location:
            fix = f"make {slug} available{location}"
        if providers.has_unlisted_models(before, model_catalog):
            if slug not in self.rendered_template.built_in_answers.models.values():
                model = before.get_string(config.MODEL)
                provider = (
                    f"the provider of {model}" if model else f"the provider {before.provider}"
                )
                yield SettingConflict(f"{provider}{location} may not serve {slug}", fix)
        elif slug not in model_catalog:
            # A parent runs on an unlisted slug, if the service has it.
            if group is SPAWN_MODEL or providers.has_own_catalog(before):
                yield SettingConflict(f"Codex's catalog{location} does not list {slug}", fix)
        elif model_catalog[slug].efforts and effort not in model_catalog[slug].efforts:
            cause = f"Codex's catalog{location} has no {effort} effort for {slug}"
            yield SettingConflict(cause, "choose another effort with --effort")

    def _get_catalog(self, before: EffectiveConfig, *, is_in_use: bool) -> Catalog:
        """Return the catalog of `before`, or else that of this release.

        Running Codex is slow, so it is not asked about a slug that is in use on OpenAI's service.
        """
        asks_codex = not is_in_use or providers.has_custom_endpoint(before)
        prefixes = providers.get_slug_prefixes(before)
        cache_key = (before.get_path(config.CATALOG_PATH), prefixes, asks_codex)
        if cache_key not in self._catalogs:
            model_catalog = catalog.read_configured_catalog(before)
            if model_catalog is None and asks_codex:
                model_catalog = user_catalog.get_catalog(before)
            if model_catalog is None:
                slugs = bundled.load_template_data().models.catalog
                release_catalog = dict.fromkeys(slugs, CatalogModel(()))
                model_catalog = catalog.add_slug_prefixes(release_catalog, prefixes or [""])
            self._catalogs[cache_key] = model_catalog
        return self._catalogs[cache_key]


def _create_read_conflict(error: str, path: str = "") -> SettingConflict:
    cause = "a file that Codex loads is unreadable"
    return SettingConflict(cause, error.rstrip("."), path, is_unreadable=True)


def summarize_conflicts(conflicts: list[SettingConflict]) -> tuple[str, str]:
    """Return the causes of `conflicts` as one clause, and their fixes as a capitalized one.

    The latter is empty if a conflict has no fix.
    """
    causes = [conflict.cause for conflict in conflicts if not conflict.role]
    fixes = [conflict.fix for conflict in conflicts if not conflict.role]
    if names := sorted({conflict.role for conflict in conflicts if conflict.role}):
        missing = " or ".join(
            sorted({conflict.cause for conflict in conflicts if conflict.role}, reverse=True)
        )
        subject = f"role {names[0]}, which names"
        if len(names) > 1:
            subject = f"roles {', '.join(names)}, which name"
        causes.append(f"it would also move your {subject} {missing}")
        fixes.append(f"give {'each' if len(names) > 1 else names[0]} a model and an effort")
    fix = ", and ".join(dict.fromkeys(fixes)) if all(fixes) else ""
    return ", and ".join(dict.fromkeys(causes)), fix[:1].upper() + fix[1:]
