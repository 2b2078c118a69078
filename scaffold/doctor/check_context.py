"""Define the input of the checks: one install, and the known state of the machine."""

import os
from functools import cached_property

from msgspec import Struct

from scaffold.codex import config, roles
from scaffold.codex.effective_config import EffectiveConfig
from scaffold.codex.instructions import InstructionLoadConfig
from scaffold.codex.layout import CONFIG, Layout, Level
from scaffold.codex.roles import RoleFile
from scaffold.doctor.config_layers import CheckedScope, ScopeLoader
from scaffold.doctor.probe import ProbeResult
from scaffold.install.report import effective_setup
from scaffold.install.report.effective_setup import EffectiveSetup, ModelOrigin
from scaffold.install.state import install_state
from scaffold.install.state.install_state import InstallState
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system import debug, files
from scaffold.system.errors import FileSystemError, OrchestratorError, ParseError, StateError
from scaffold.system.files import Table


class CheckContext(Struct, frozen=True, dict=True):
    """Provide the files and the settings of one install to the checks.

    The read methods treat an unreadable or invalid file as empty. One check reports that file,
    and the other checks continue.
    """

    layout: Layout
    installed: RenderedTemplate
    scope_loader: ScopeLoader
    files_only: bool  # If True, the state of this machine must not affect the result.
    probe_result: ProbeResult | None = None  # None if Codex was not probed, or the probe failed.

    @property
    def subdirectories(self) -> list[str]:
        """Return the subdirectories that contain instructions or a .codex directory."""
        return self.scope_loader.scopes.subdirectories if self.is_project else []

    @property
    def directory(self) -> str:
        """Return Codex's working directory. It is not `layout.root` for a user-level install."""
        return self.scope_loader.default_scope.directory

    @property
    def config(self) -> EffectiveConfig:
        """Return the config in `directory`, assuming that a project install is trusted."""
        return self.scope_loader.default_scope.config

    @cached_property
    def other_scopes(self) -> list[CheckedScope]:
        return self.scope_loader.load_other_scopes()

    @cached_property
    def trust_level(self) -> str | None:
        return self.scope_loader.loader.load_config(self.directory).trust_level

    @property
    def is_project(self) -> bool:
        return self.layout.level is Level.PROJECT

    @property
    def trusted_probe_result(self) -> ProbeResult | None:
        """Return `probe_result` if it covers this install's roles, settings and hooks."""
        if self.probe_result and self.is_project and self.probe_result.is_untrusted:
            return None
        return self.probe_result

    @property
    def skill_paths(self) -> list[str]:
        return [path for path in self.installed.files if path.endswith("/SKILL.md")]

    @property
    def restore_hint(self) -> str:
        """Return the fix for a deleted file."""
        return f"Run {self.layout.format_command('sync --restore')}."

    def format_path(self, path: str) -> str:
        """Return the layout-relative `path` as a finding displays it."""
        return path if self.is_project else self.layout.get_absolute_path(path)

    def read_text(self, path: str) -> str:
        try:
            return files.read_text(self.layout.get_absolute_path(path)) or ""
        except (FileSystemError, ParseError, OSError):
            return ""

    def read_toml(self, path: str) -> Table:
        debug.log_debug("read config: %s", self.layout.get_absolute_path(path))
        try:
            return files.parse_toml(self.read_text(path), path)
        except ParseError:
            return {}

    @cached_property
    def inherited_config(self) -> EffectiveConfig:
        """Return the config that applies without the install's own config file."""
        return self.config.replace_table(self.layout.get_absolute_path(CONFIG), {})

    def find_setting_source(self, key: files.Key) -> str:
        """Return the display path of the config that sets `key`, or else of the install's own."""
        origin = self.config.get_origin(key)
        if origin is None or not origin.path:
            return self.format_path(CONFIG)
        return self.scope_loader.format_location(origin.path)

    @property
    def load_config(self) -> InstructionLoadConfig:
        return InstructionLoadConfig.from_config(self.config)

    @cached_property
    def installed_state_or_error(self) -> InstallState | OrchestratorError:
        try:
            return install_state.load_install_state(self.layout)
        except (FileSystemError, ParseError, StateError) as error:
            return error

    @property
    def installed_state(self) -> InstallState | None:
        return (
            self.installed_state_or_error
            if isinstance(self.installed_state_or_error, InstallState)
            else None
        )

    @cached_property
    def role_files(self) -> list[RoleFile]:
        """Return every role file that the layout defines, managed or not."""
        return roles.find_roles(self.layout)

    @cached_property
    def effective_setup(self) -> EffectiveSetup:
        texts = {path: self.read_text(path) for path in (CONFIG, *self.installed.files)}
        role_files = {ModelOrigin(self.layout.level.value): self.role_files}
        if self.is_project and not self.files_only:
            role_files[ModelOrigin.USER] = roles.find_roles(Layout.from_user_home())
        return effective_setup.read_effective_setup(
            self.layout, self.installed, texts, role_files, self.inherited_config.get_table(())
        )

    @property
    def parent_model(self) -> str | None:
        """Return the model that Codex will start with, or None if it is unknown."""
        configured_model = self.config.get_string(config.MODEL)
        if self.probe_result is None:
            return configured_model
        return (
            self.probe_result.model
            if self.trusted_probe_result
            else configured_model or self.probe_result.model
        )

    def path_exists(self, path: str) -> bool:
        return os.path.exists(self.layout.get_absolute_path(path))
