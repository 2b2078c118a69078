"""Load the config of every directory and profile in which Codex may start, and validate it."""

import json
import os
from collections.abc import Iterator
from typing import NamedTuple

from scaffold.codex import config, effective_config, versions
from scaffold.codex.config_scopes import ConfigScopes
from scaffold.codex.effective_config import ConfigLayer, ConfigLoader, EffectiveConfig
from scaffold.codex.layout import CONFIG, Layout, Level
from scaffold.doctor.finding import Finding, FindingCode
from scaffold.system import files, git, paths
from scaffold.system.errors import (
    ConfigError,
    format_error,
    format_suggestion,
)
from scaffold.system.files import Table


class CheckedScope(NamedTuple):
    """The config that Codex uses when it starts in `directory` with `profile`."""

    directory: str
    profile: str | None
    config: EffectiveConfig
    qualifier: str = ""  # Such as " in src with the profile work". Empty for the default scope.


class ScopeLoader:
    """Load the scopes of one install. An unreadable layer is recorded, and loads as empty."""

    def __init__(self, layout: Layout, directory: str, *, files_only: bool) -> None:
        self._layout, self._directory, self._files_only = layout, directory, files_only
        self._is_project = layout.level is Level.PROJECT
        self._tables: dict[str, Table] = {}
        self._read_errors: dict[str, str] = {}
        self.loader = ConfigLoader(repository_only=files_only, read_toml=self._read_layer)
        self.scopes = ConfigScopes(layout, self._read_layer(layout.get_absolute_path(CONFIG)))
        self.default_scope = self._load_scope(directory, None)

    def load_other_scopes(self) -> list[CheckedScope]:
        """Return every other combination of a profile and a subdirectory that has a layer."""
        _, *scopes = self.scopes.iter_scopes(
            repository_only=self._files_only, root_only=not self._is_project
        )
        return [
            self._load_scope(scope.directory or self._directory, scope.profile) for scope in scopes
        ]

    def format_location(self, location: str) -> str:
        """Return the absolute path `location` as a finding displays it."""
        root = self._layout.root
        if self._is_project and paths.is_inside(location, git.find_root(root) or root):
            return os.path.relpath(location, root).replace(os.sep, "/")
        return location

    def find_static_errors(self, scope: CheckedScope) -> Iterator[Finding]:
        """Report what prevents every Codex version from starting in `scope`."""
        for layer in scope.config.layers:
            if read_error := self._read_errors.get(layer.path):
                fix = f"Edit {self.format_location(layer.path)}."
                yield self.create_finding(scope, layer.path, read_error, fix)
            elif layer.path in self._tables:
                yield from self._check_thread_limit_alias(scope, layer)
        yield from self._check_catalog_path(scope)
        if cause := scope.config.describe_invalid_waits():
            origins = list(map(scope.config.get_origin, config.WAIT_TIMEOUTS))
            layers = [layer for layer in scope.config.layers if layer.path and layer in origins]
            for layer in layers:
                cause = cause.replace(f"({layer.path})", f"({self.format_location(layer.path)})")
            order = " <= ".join(key[-1] for key in config.WAIT_TIMEOUTS)
            yield self.create_finding(scope, layers[-1].path, f"{cause}.", f"Keep {order}.")

    def find_unknown_keys(self, scope: CheckedScope) -> Iterator[Finding]:
        """Report the keys under [agents] that the tested Codex versions reject."""
        for key, value in scope.config.get_table(("agents",)).items():
            origin = scope.config.get_origin(("agents", key))
            if origin and key not in versions.AGENTS_KEYS and not isinstance(value, dict):
                hint = format_suggestion(key, versions.AGENTS_KEYS)
                cause = f"[agents] has the unknown key `{key}`.{hint}"
                yield self.create_finding(scope, origin.path, cause, "Correct or delete that key.")

    def create_finding(self, scope: CheckedScope, location: str, cause: str, fix: str) -> Finding:
        cause = f"Codex cannot start{scope.qualifier}. {cause}"
        return Finding(FindingCode.CONFIG_INVALID, self.format_location(location), cause, fix)

    def _check_catalog_path(self, scope: CheckedScope) -> Iterator[Finding]:
        """Report a missing catalog, for which Codex's own error names neither key nor file."""
        path = scope.config.get_path(config.CATALOG_PATH)
        origin = scope.config.get_origin(config.CATALOG_PATH)
        if path is None or origin is None or os.path.exists(path):
            return
        if not self._files_only or paths.is_inside(path, self._layout.root):
            cause = (
                f"`{config.CATALOG_PATH[0]}` names {self.format_location(path)}, which is missing."
            )
            yield self.create_finding(scope, origin.path, cause, "Correct or delete that key.")

    def _check_thread_limit_alias(
        self, scope: CheckedScope, layer: ConfigLayer
    ) -> Iterator[Finding]:
        current_key, alias_key = config.MAX_THREADS[-1], config.MAX_THREADS_ALIAS[-1]
        agents = files.get_subtable(self._tables[layer.path], "agents")
        if {current_key, alias_key} <= agents.keys():
            cause = f"[agents] has both `{current_key}` and `{alias_key}`, which are one setting."
            yield self.create_finding(scope, layer.path, cause, f"Delete `{alias_key}`.")

    def _load_scope(self, directory: str, profile: str | None) -> CheckedScope:
        if self._files_only and not self._is_project:
            location = self._layout.get_absolute_path(CONFIG)
            layers = [effective_config.DEFAULT_LAYER, ConfigLayer("user", location, {})]
            user_config = EffectiveConfig(layers).replace_table(location, self._tables[location])
            return CheckedScope(directory, None, user_config)
        qualifier = "" if directory == self._directory else f" in {self.format_location(directory)}"
        qualifier += "" if profile is None else f" with the profile {profile}"
        # A separate check reports missing trust.
        loaded = self.loader.load_config(directory, profile, assume_trusted=self._is_project)
        return CheckedScope(directory, profile, loaded, qualifier)

    def _read_layer(self, location: str) -> Table:
        try:
            self._tables[location] = files.read_toml(location)
        except effective_config.READ_ERRORS as error:
            self._tables[location], self._read_errors[location] = {}, format_error(error)
        _require_trust_tables(location, self._tables[location])
        return self._tables[location]


def _require_trust_tables(location: str, table: Table) -> None:
    for directory, entry in files.get_subtable(table, "projects").items():
        if not isinstance(entry, dict):
            quoted_directory = json.dumps(directory, ensure_ascii=False)
            raise ConfigError(
                f"{location}: {quoted_directory} under [projects] must be a table, "
                "or Codex cannot start. "
                f"Replace it with a line [projects.{quoted_directory}], "
                'and then trust_level = "trusted".'
            )
