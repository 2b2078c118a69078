"""Enumerate the directories and profiles in which Codex loads the config.toml of an install."""

import os
from collections.abc import Iterator
from functools import cached_property

from scaffold.codex import config, effective_config, instructions
from scaffold.codex.effective_config import READ_ERRORS, ConfigLoader, EffectiveConfig
from scaffold.codex.instructions import InstructionLoadConfig
from scaffold.codex.layout import CONFIG, Layout, Level
from scaffold.system import paths
from scaffold.system.errors import format_error
from scaffold.system.files import Table
from scaffold.system.values import Value

_CODEX_DIRECTORY = ".codex"


class ConfigScope(Value, frozen=True):
    """One way to start Codex: in `directory` (None: outside any project), with `profile`."""

    directory: str | None
    profile: str | None
    config: EffectiveConfig | None  # None if a layer is unreadable.
    error: str = ""


class ConfigScopes:
    """Read the scopes of `layout` on first use. `table` is the content of its config.toml.

    Every project layer counts as trusted, because the user may trust it later.
    """

    def __init__(self, layout: Layout, table: Table) -> None:
        self.layout = layout
        self.config_path = layout.get_absolute_path(CONFIG)
        self.table = table
        self._root = layout.root if layout.level is Level.PROJECT else None
        self._scopes: dict[tuple[str | None, str | None, bool], ConfigScope] = {}
        self._loaders: dict[bool, ConfigLoader] = {}

    def load_root_scope(self, *, repository_only: bool = False) -> ConfigScope:
        return self._load_scope(self._root, None, repository_only)

    def load_instruction_config(self, *, repository_only: bool = False) -> InstructionLoadConfig:
        """Return the instruction settings in the root.

        If a layer outside the repository is unreadable, Codex does not start on this machine, so
        return the settings that a teammate gets.
        """
        root_config = self.load_root_scope(repository_only=repository_only).config
        return InstructionLoadConfig.from_config(
            root_config or self._get_loader(repository_only=True).load_config(self._root)
        )

    @cached_property
    def subdirectories(self) -> list[str]:
        """The project's subdirectories that have instructions or a `.codex` directory."""
        names = (_CODEX_DIRECTORY, *self.load_instruction_config().file_names)
        return instructions.find_subdirectories_containing(self.layout.root, names)

    def iter_scopes(
        self, *, repository_only: bool = False, root_only: bool = False
    ) -> Iterator[ConfigScope]:
        """Yield each combination of a directory and a profile, starting with the root's."""
        profiles = [None] if repository_only else [None, *effective_config.list_profiles()]
        for directory in [self._root, *([] if root_only else self._list_nested_directories())]:
            for profile in profiles:
                yield self._load_scope(directory, profile, repository_only)

    def get_layer_path(self, scope: ConfigScope) -> str:
        """Return the path of the config.toml in the directory of `scope`, or "" if it has none."""
        return os.path.join(scope.directory, *CONFIG.split("/")) if scope.directory else ""

    def is_nested(self, scope: ConfigScope) -> bool:
        return scope.directory != self._root

    def describe_location(self, scope: ConfigScope) -> str:
        """Return the words that identify `scope`, with a leading space, or "" for the root's."""
        directory = (
            f" in {self.format_path(scope.directory or '')}" if self.is_nested(scope) else ""
        )
        return directory + (f" with the profile {scope.profile}" if scope.profile else "")

    def format_path(self, path: str) -> str:
        """Return `path` relative to the project if it is inside, otherwise unchanged."""
        is_inside = self._root is not None and paths.is_inside(path, self._root)
        return paths.make_relative(path, self.layout.root) if is_inside else path

    def _list_nested_directories(self) -> list[str]:
        """Return the subdirectories with a layer or, at user level, the trusted projects."""
        directories = (
            self.subdirectories if self._root else config.list_trusted_directories(self.table)
        )
        return [
            directory
            for directory in directories
            if os.path.isdir(os.path.join(directory, _CODEX_DIRECTORY))
        ]

    def _get_loader(self, *, repository_only: bool) -> ConfigLoader:
        if repository_only not in self._loaders:
            self._loaders[repository_only] = ConfigLoader(
                {self.config_path: self.table}, repository_only=repository_only
            )
        return self._loaders[repository_only]

    def _load_scope(
        self, directory: str | None, profile: str | None, repository_only: bool
    ) -> ConfigScope:
        key = (directory, profile, repository_only)
        if key not in self._scopes:
            loader = self._get_loader(repository_only=repository_only)
            try:
                scope_config = loader.load_config(directory, profile, assume_trusted=True)
                self._scopes[key] = ConfigScope(directory, profile, scope_config)
            except READ_ERRORS as error:
                self._scopes[key] = ConfigScope(directory, profile, None, format_error(error))
        return self._scopes[key]


def load_layout_config(layout: Layout) -> EffectiveConfig | None:
    """Return the config in the trusted root of `layout`, or None if a layer is unreadable."""
    directory = layout.root if layout.level is Level.PROJECT else None
    try:
        return effective_config.load_effective_config(directory, assume_trusted=True)
    except READ_ERRORS:
        return None
