"""Discover the roles that Codex loads from a project or from the user-level directory."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from scaffold.codex import config
from scaffold.codex.effective_config import READ_ERRORS, EffectiveConfig
from scaffold.codex.layout import CONFIG, ROLES, Layout
from scaffold.system import files, paths
from scaffold.system.files import Table

BUILT_IN = ("default", "explorer", "worker")


class RoleFile(NamedTuple):
    name: str
    path: str  # The template path, or CONFIG for a role declared as [agents.NAME].
    model: str | None
    effort: str | None


class RoleReader:
    """List the roles of many configs, with absolute paths, scanning each directory once.

    `texts` maps absolute paths to content that replaces the file's. None excludes the file.
    """

    def __init__(self, texts: Mapping[str, str | None]) -> None:
        self._texts = texts
        self._roles_by_directory: dict[str, dict[str, RoleFile]] = {}

    def list_roles(self, effective_config: EffectiveConfig) -> list[RoleFile]:
        """Return the roles in the layers' `agents` directories, and those in `[agents.NAME]`."""
        roles_by_name: dict[str, RoleFile] = {}
        for layer in effective_config.layers:
            if layer.kind in ("system", "user", "project"):
                roles_by_name |= self._scan_directory(os.path.dirname(layer.path))
        roles = list(roles_by_name.values())
        for name, entry in effective_config.get_table(("agents",)).items():
            if isinstance(entry, dict) and (
                origin := effective_config.get_origin(("agents", name))
            ):
                path = effective_config.get_path(("agents", name, "config_file"))
                table = _read_loadable_table(path) if path else {}
                roles.append(_create_role_file(name, origin.path, table))
        return roles

    def _scan_directory(self, layer_directory: str) -> dict[str, RoleFile]:
        if layer_directory not in self._roles_by_directory:
            roles = self._roles_by_directory[layer_directory] = {}
            for path in _iter_toml_files(os.path.join(layer_directory, "agents")):
                is_excluded = self._texts.get(path, "") is None
                table = {} if is_excluded else _read_loadable_table(path, self._texts.get(path))
                if name := (config.get_string(table, ("name",)) or "").strip():
                    roles[name] = _create_role_file(name, path, table)
        return self._roles_by_directory[layer_directory]


def find_roles(layout: Layout, skipped_paths: frozenset[str] = frozenset()) -> list[RoleFile]:
    """Return every named role, except those in `skipped_paths`. Names may be duplicated."""
    return [*read_role_files(layout, skipped_paths), *_read_declared_roles(layout)]


def iter_role_paths(layout: Layout) -> Iterator[str]:
    """Yield the template path of each role file. Codex scans the roles directory recursively."""
    directory = layout.get_absolute_path(ROLES)
    for path in _iter_toml_files(directory):
        yield f"{ROLES}/{paths.make_relative(path, directory)}"


def _iter_toml_files(directory: str) -> Iterator[str]:
    for parent, _, names in os.walk(directory):
        yield from (os.path.join(parent, name) for name in sorted(names) if name.endswith(".toml"))


def _read_loadable_table(path: str, text: str | None = None) -> Table:
    """Parse `text`, or else the file at `path`. Codex loads no role from an unreadable file."""
    try:
        return files.read_toml(path) if text is None else files.parse_toml(text, path)
    except READ_ERRORS:
        return {}


def read_role_files(
    layout: Layout, skipped_paths: frozenset[str] = frozenset()
) -> Iterator[RoleFile]:
    for path in iter_role_paths(layout):
        table = (
            {} if path in skipped_paths else _read_loadable_table(layout.get_absolute_path(path))
        )
        if name := config.get_string(table, ("name",)):
            yield _create_role_file(name.strip(), path, table)


def _read_declared_roles(layout: Layout) -> Iterator[RoleFile]:
    config_path = layout.get_absolute_path(CONFIG)
    for name, entry in files.get_subtable(_read_loadable_table(config_path), "agents").items():
        if isinstance(entry, dict):
            source = config.get_string(entry, ("config_file",))
            config_directory = os.path.dirname(config_path)
            table = _read_loadable_table(os.path.join(config_directory, source)) if source else {}
            yield _create_role_file(name, CONFIG, table)


def _create_role_file(name: str, path: str, table: Table) -> RoleFile:
    model, effort = config.get_string(table, config.MODEL), config.get_string(table, config.EFFORT)
    return RoleFile(name, path, model, effort)
