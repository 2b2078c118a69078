"""Compute the config that Codex uses in a directory, from its files alone.

Codex merges these layers, each overriding the one before: its defaults, the system config, the
user config, the selected profile, every trusted `.codex` directory from the project root down to
the working directory, and the administrator's managed config and requirements.
"""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from scaffold.codex import config
from scaffold.codex.layout import Layout, get_codex_home
from scaffold.system import files, git, paths
from scaffold.system.errors import FileSystemError, ParseError
from scaffold.system.files import Key, Table

LayerKind = Literal["default", "system", "user", "profile", "project", "managed", "requirements"]

READ_ERRORS = (FileSystemError, ParseError, OSError)  # Raised for an unreadable layer.
PROFILE_SUFFIX = ".config.toml"
_FILE_NAME = "config.toml"
_DEFAULTS: Table = {
    "model_provider": "openai",
    "project_doc_fallback_filenames": [],
    "project_doc_max_bytes": 32_768,
    "project_root_markers": [".git"],
    "features": {
        "multi_agent_v2": {
            "min_wait_timeout_ms": 10_000,
            "default_wait_timeout_ms": 30_000,
            "max_wait_timeout_ms": config.MAX_WAIT_TIMEOUT_MS,
        }
    },
}
# Codex ignores these keys in a project, so that a repository cannot redirect requests.
_IGNORED_PROJECT_KEYS = frozenset(
    (
        "chatgpt_base_url",
        "model_provider",
        "model_providers",
        "notify",
        "openai_base_url",
        "otel",
        "profile",
        "profiles",
    )
)
# The keys of requirements.toml that replace the config value of the same name.
_REQUIRED_VALUE_KEYS = ("model_catalog_json", "model_provider", "model_providers")


class ConfigLayer(NamedTuple):
    kind: LayerKind
    path: str  # The file, which need not exist. Empty for Codex's defaults.
    table: Table


DEFAULT_LAYER = ConfigLayer("default", "", _DEFAULTS)


class EffectiveConfig:
    """The merged layers. Returned tables are shared: do not mutate them."""

    def __init__(
        self,
        layers: Sequence[ConfigLayer],
        trust_level: str | None = None,
        requirements: Table | None = None,
    ) -> None:
        self.layers = tuple(layers)  # The layers that Codex loads, lowest precedence first.
        self.trust_level = trust_level  # "trusted", "untrusted", or None if undecided.
        self.requirements = requirements or {}  # The content of requirements.toml.

    def get_value(self, key: Key) -> Any:
        """Return the merged value at `key`, or None if neither a layer nor a default sets it."""
        merged = None
        for layer in self.layers:
            if layer.table and (value := _get_layer_value(layer, key)) is not None:
                merged = _merge_values(merged, value)
        return merged

    def get_string(self, key: Key) -> str | None:
        value = self.get_value(key)
        return value if isinstance(value, str) else None

    def get_table(self, key: Key) -> Table:
        value = self.get_value(key)
        return value if isinstance(value, dict) else {}

    def get_origin(self, key: Key) -> ConfigLayer | None:
        """Return the layer of highest precedence that sets `key`, or None."""
        for layer in reversed(self.layers):
            if _get_layer_value(layer, key) is not None:
                return layer
        return None

    def get_path(self, key: Key) -> str | None:
        """Return the path at `key`, resolved against the directory of the file that sets it."""
        value, origin = self.get_string(key), self.get_origin(key)
        if value is None or origin is None:
            return None
        directory = os.path.dirname(origin.path)
        return os.path.normpath(os.path.join(directory, os.path.expanduser(value)))

    @property
    def provider(self) -> str:
        return self.get_string(config.PROVIDER) or config.OPENAI

    @property
    def role_layouts(self) -> list[Layout]:
        """The user's directory and the trusted project directories, whose roles Codex loads."""
        return [
            Layout.from_user_home(),
            *(
                Layout.from_project(os.path.dirname(os.path.dirname(layer.path)))
                for layer in self.layers
                if layer.kind == "project"
            ),
        ]

    def describe_invalid_waits(self) -> str | None:
        """Return why Codex does not start with the merged wait timeouts, or None if it does."""
        bounds = [(0, "0")]
        for key in config.WAIT_TIMEOUTS:
            value, origin = self.get_value(key), self.get_origin(key)
            source = origin.path if origin and origin.path else "Codex's default"
            if type(value) is not int:
                return f"`{key[-1]}` ({source}) must be an integer"
            bounds.append((value, f"`{key[-1]}` ({source})"))
        bounds.append((config.MAX_WAIT_TIMEOUT_MS, str(config.MAX_WAIT_TIMEOUT_MS)))
        for index, (value, label) in enumerate(bounds[1:]):
            if value < bounds[index][0]:
                return f"{bounds[index][1]} must not exceed {label}"
        return None

    def replace_table(self, path: str, table: Table) -> "EffectiveConfig":
        """Return a copy in which the layer at `path` has the content `table`."""
        layers = [
            _create_layer(layer.kind, path, table) if layer.path == path else layer
            for layer in self.layers
        ]
        return EffectiveConfig(layers, self.trust_level, self.requirements)


class ConfigLoader:
    """Load the config of many directories and profiles, reading each file once.

    `tables` maps absolute paths to content that replaces the file's. With `repository_only`, only
    Codex's defaults and the project layers are loaded, so the result is the same on any machine.
    `read_toml` parses the file at a path, and returns an empty table if it does not exist.
    """

    def __init__(
        self,
        tables: Mapping[str, Table] | None = None,
        *,
        repository_only: bool = False,
        read_toml: Callable[[str], Table] = files.read_toml,
    ) -> None:
        self._tables = dict(tables or {})
        self._repository_only = repository_only
        self._read_toml = read_toml
        self._home = paths.resolve_path(get_codex_home())

    def load_config(
        self, directory: str | None, profile: str | None = None, *, assume_trusted: bool = False
    ) -> EffectiveConfig:
        """Return the config in `directory`, or outside any project if it is None.

        Raise one of READ_ERRORS if a layer is unreadable.
        """
        lower_layers = [DEFAULT_LAYER]
        upper_layers: list[ConfigLayer] = []
        requirements: Table = {}
        if not self._repository_only:
            lower_layers += self._read_lower_layers(profile)
            requirements_path = os.path.join(get_system_directory(), "requirements.toml")
            requirements = self._read_table(requirements_path)
            required = {
                key: requirements[key] for key in _REQUIRED_VALUE_KEYS & requirements.keys()
            }
            upper_layers = [
                self._read_layer("managed", get_system_directory(), "managed_config.toml"),
                ConfigLayer("requirements", requirements_path, required),
            ]
        base = EffectiveConfig([*lower_layers, *upper_layers], None, requirements)
        if directory is None:
            return base

        directories = _list_project_directories(paths.resolve_path(directory), base)
        projects = base.get_table(("projects",))
        roots = (directories[0], git.find_main_checkout(directories[-1]))

        def get_trust_level(candidate: str) -> str | None:
            is_trusted = assume_trusted or self._repository_only
            return "trusted" if is_trusted else _find_trust_level(projects, (candidate, *roots))

        project_layers = [
            self._read_layer("project", codex_directory, _FILE_NAME)
            for candidate in directories
            if self._is_project_layer(codex_directory := os.path.join(candidate, ".codex"))
            and get_trust_level(candidate) == "trusted"
        ]
        return EffectiveConfig(
            [*lower_layers, *project_layers, *upper_layers],
            get_trust_level(directories[-1]),
            requirements,
        )

    def _read_lower_layers(self, profile: str | None) -> Iterator[ConfigLayer]:
        yield self._read_layer("system", get_system_directory(), _FILE_NAME)
        yield self._read_layer("user", self._home, _FILE_NAME)
        if profile is not None:
            yield self._read_layer("profile", self._home, profile + PROFILE_SUFFIX)

    def _is_project_layer(self, codex_directory: str) -> bool:
        if os.path.isdir(codex_directory):
            return not paths.is_same_file(codex_directory, self._home)
        return os.path.join(codex_directory, _FILE_NAME) in self._tables

    def _read_layer(self, kind: LayerKind, directory: str, name: str) -> ConfigLayer:
        path = os.path.join(directory, name)
        return _create_layer(kind, path, self._read_table(path))

    def _read_table(self, path: str) -> Table:
        if path not in self._tables:
            self._tables[path] = self._read_toml(path)
        return self._tables[path]


def load_effective_config(
    directory: str | None, profile: str | None = None, *, assume_trusted: bool = False
) -> EffectiveConfig:
    """Return the config that Codex uses in `directory`. See `ConfigLoader.load_config`."""
    return ConfigLoader().load_config(directory, profile, assume_trusted=assume_trusted)


def list_profiles() -> list[str]:
    """Return the names of the user's profiles."""
    home = get_codex_home()
    names = os.listdir(home) if os.path.isdir(home) else []
    return sorted(
        name.removesuffix(PROFILE_SUFFIX)
        for name in names
        if name.endswith(PROFILE_SUFFIX) and os.path.isfile(os.path.join(home, name))
    )


def get_system_directory() -> str:
    """Return the directory of the administrator's config and requirements."""
    if sys.platform == "win32":
        return os.path.join(os.environ.get("PROGRAMDATA", r"C:\ProgramData"), "OpenAI", "Codex")
    return "/etc/codex"


def _create_layer(kind: LayerKind, path: str, table: Table) -> ConfigLayer:
    """Return a layer with `table` normalized as Codex does before it merges the layers."""
    if kind == "project":
        table = {name: value for name, value in table.items() if name not in _IGNORED_PROJECT_KEYS}
    agents = dict(files.get_subtable(table, "agents"))
    if config.MAX_THREADS_ALIAS[-1] in agents:
        agents.setdefault(config.MAX_THREADS[-1], agents.pop(config.MAX_THREADS_ALIAS[-1]))
        table = table | {"agents": agents}
    return ConfigLayer(kind, path, config.expand_multi_agent_flag(table))


def _get_layer_value(layer: ConfigLayer, key: Key) -> Any:
    value: Any = layer.table
    for name in key:
        if not isinstance(value, dict):
            return None
        value = value.get(name)
    return value


def _merge_values(lower: Any, upper: Any) -> Any:
    """Merge two tables by key. Any other `upper` value replaces `lower`."""
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return lower | {name: _merge_values(lower.get(name), value) for name, value in upper.items()}


def _list_project_directories(directory: str, base: EffectiveConfig) -> list[str]:
    """Return the directories from the project root down to `directory`."""
    markers = base.get_value(("project_root_markers",))
    names = list(map(str, markers)) if isinstance(markers, list) else []
    ancestors = []
    for ancestor in paths.iter_ancestors(directory):
        ancestors.append(ancestor)
        if any(os.path.exists(os.path.join(ancestor, name)) for name in names):
            return ancestors[::-1]
    return [directory]


def _find_trust_level(projects: Table, directories: Sequence[str | None]) -> str | None:
    """Return the trust level of the first of `directories` that has one in `projects`."""
    for directory in filter(None, directories):
        for key in _list_project_keys(directory, projects):
            if level := config.get_string(projects, (key, "trust_level")):
                return level
    return None


def _list_project_keys(directory: str, projects: Table) -> list[str]:
    """Return the keys of `projects` that may refer to `directory`, with the exact match first."""
    if sys.platform != "win32":
        return [directory]

    def normalize_path(path: str) -> str:
        return os.path.normcase(paths.strip_extended_prefix(path))

    return [
        directory,
        *(key for key in projects if normalize_path(key) == normalize_path(directory)),
    ]
