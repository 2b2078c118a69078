"""Define the location and the merge format of each file of a setup.

A template names every file by its path in a project. A Layout maps that to the actual location:
in a project, or in the user-level Codex directory.
"""

import os
from enum import StrEnum
from typing import NamedTuple

from scaffold.system import git, paths

AGENTS = "AGENTS.md"
ANSWERS = ".copier-answers.orchestrator.yml"
CONFIG = ".codex/config.toml"
HOOKS = ".codex/hooks.json"
ROLES = ".codex/agents"
SKILLS = ".agents/skills"
STATE = ".codex/orchestrator/state.json"
RENDERED = ".codex/orchestrator/rendered.json"
ATTRIBUTES = ".codex/orchestrator/.gitattributes"
APPLIED_MARKERS = ".codex/orchestrator/applied"
GUARD = ".codex/orchestrator/guard.json"
ROUTING = ".codex/orchestrator/routing.toml"
WORKERS = ".codex/orchestrator/workers.toml"

SHARED = (AGENTS, CONFIG, HOOKS)  # These files also contain user-owned content.
STATE_FILES = (ANSWERS, RENDERED, STATE)  # An install is loaded from these files.


class Level(StrEnum):
    PROJECT = "project"
    USER = "user"


class Layout(NamedTuple):
    level: Level
    root: str
    # True if a command without a directory argument would act on another project.
    needs_directory_argument: bool = False

    @staticmethod
    def from_project(root: str) -> "Layout":
        return Layout(Level.PROJECT, paths.resolve_path(root))

    @staticmethod
    def from_user_home() -> "Layout":
        return Layout(Level.USER, paths.resolve_path(get_codex_home()))

    def get_display_path(self, path: str) -> str:
        """Return the template path `path` relative to `root`, as displayed in messages."""
        if self.level is Level.USER:
            return path.removeprefix(".codex/").removeprefix(".agents/")
        return path

    def get_absolute_path(self, path: str) -> str:
        """Return the absolute path for the template path `path`."""
        return paths.append_path(self.root, self.get_display_path(path).lstrip("/"))

    def format_command(self, arguments: str) -> str:
        """Return the `orchestrator` command with `arguments` for this layout, in backticks."""
        if self.level is Level.USER:
            arguments += " --user"
        elif self.needs_directory_argument:
            arguments += f" {paths.quote_path(self.root)}"
        return f"`orchestrator {arguments}`"

    def rebase_commands(self, default: "Layout") -> "Layout":
        """Return a copy whose commands name `root` if it differs from the `default` project."""
        return self._replace(
            needs_directory_argument=self.level is Level.PROJECT and self.root != default.root
        )

    def is_installed(self) -> bool:
        return os.path.exists(self.get_absolute_path(ANSWERS))


def get_codex_home() -> str:
    return os.environ.get("CODEX_HOME") or os.path.expanduser(os.path.join("~", ".codex"))


def get_role_path(role: str) -> str:
    return f"{ROLES}/{role}.toml"


def find_project_containing(path: str, directory: str) -> Layout | None:
    """Return the nearest project that contains `path`, from `directory` up to its git root."""
    git_root = git.find_root(directory)
    for candidate in paths.iter_ancestors(directory):
        if os.path.exists(os.path.join(candidate, path)) and not is_user_config_directory(
            candidate
        ):
            return Layout.from_project(candidate)
        if candidate == git_root:
            break
    return None


def find_effective_layout(directory: str, path: str = ANSWERS) -> Layout | None:
    """Return the install that applies in `directory`, or None if it does not contain `path`.

    A project install takes precedence over the user-level install.
    """
    layout = (
        find_project_containing(ANSWERS, directory)
        or find_project_containing(path, directory)
        or Layout.from_user_home()
    )
    return layout if os.path.exists(layout.get_absolute_path(path)) else None


def is_user_config_directory(directory: str) -> bool:
    """Return True if a project install in `directory` would overwrite user-level settings."""
    home = get_codex_home()
    return (
        paths.is_same_file(directory, os.path.expanduser("~"))
        or paths.is_same_file(directory, home)
        or paths.is_same_file(os.path.join(directory, ".codex"), home)
    )


def find_default_project(working_directory: str = ".") -> Layout:
    """Return the project that a command acts on when it has no directory argument."""
    if installed := find_project_containing(ANSWERS, working_directory):
        return installed
    git_root = git.find_root(working_directory)
    is_dotfiles_repository = git_root is not None and is_user_config_directory(git_root)
    return Layout.from_project(
        working_directory if git_root is None or is_dotfiles_repository else git_root
    )
