"""Reject directories where an install would cause damage, or where Codex would not load it."""

import os
from collections.abc import Collection

from scaffold.codex.layout import (
    ANSWERS,
    STATE,
    Layout,
    Level,
    find_project_containing,
    get_codex_home,
    is_user_config_directory,
)
from scaffold.system import git, paths
from scaffold.system.errors import FileSystemError, UsageError


def check_level(layout: Layout) -> None:
    """Raise UsageError if `layout` treats a user-level install as a project.

    Both levels keep the answers file at the same relative path.
    """
    user_layout = Layout(Level.USER, layout.root)
    has_state_file = os.path.exists(layout.get_absolute_path(STATE))
    if (
        not has_state_file
        and os.path.exists(user_layout.get_absolute_path(STATE))
        and user_layout.is_installed()
    ):
        raise UsageError(
            f"{layout.root} holds your user-level setup, and is not a project. Add --user."
        )


def describe_missing_install(layout: Layout) -> str:
    """Return the message for a command that needs a setup in `layout`, which has none."""
    message = f"Not installed: there is no {ANSWERS}. Run {layout.format_command('init')} first."
    if layout.level is Level.USER:
        return message
    if enclosing_project := find_project_containing(ANSWERS, layout.root):
        return (
            f"Not installed: this is a subdirectory of the project {enclosing_project.root}. "
            "Run the command on that directory."
        )
    if Layout.from_user_home().is_installed():
        message += " Until then your user-level setup is in effect here: add --user to act on that."
    return message


def check_first_install(layout: Layout) -> None:
    if layout.level is Level.USER:
        return
    repository_root = git.find_root(layout.root)
    home = paths.resolve_path(get_codex_home())
    is_worktree = (
        repository_root is not None
        and repository_root != home
        and paths.is_inside(repository_root, home)
    )
    if is_user_config_directory(layout.root) or (
        paths.is_inside(layout.root, home) and not is_worktree
    ):
        raise UsageError(
            f"{layout.root} holds your own Codex settings, and is not a project. "
            "To install for all of your projects, run `orchestrator init --user`."
        )
    if (
        repository_root
        and repository_root != layout.root
        and (enclosing_project := find_project_containing(ANSWERS, layout.root))
    ):
        raise create_nested_install_error(enclosing_project.root, layout.root)


def create_nested_install_error(installed_root: str, new_root: str) -> UsageError:
    return UsageError(
        f"{installed_root} has a setup already. With another in {new_root}, "
        "Codex would load two sets of "
        "rules that contradict each other. Use that one, or run "
        f"`orchestrator remove {paths.quote_path(installed_root)}`."
    )


def check_submodules_fetched(layout: Layout, locations: Collection[str]) -> None:
    """Raise FileSystemError if one of `locations` is in a submodule that is not fetched.

    Git cannot fetch a submodule into a non-empty directory.
    """
    repository_root = git.find_root(layout.root)
    if repository_root is None or not os.path.isfile(os.path.join(repository_root, ".gitmodules")):
        return
    output = git.query_git(
        repository_root, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"
    )
    for entry in filter(None, (output or "").split("\0")):
        name = entry.partition("\n")[2]
        directory = os.path.normpath(os.path.join(repository_root, name))
        is_used = any(paths.is_inside(location, directory) for location in locations)
        if is_used and not os.path.exists(os.path.join(directory, ".git")):
            raise FileSystemError(
                f"{name} is a submodule that has not been fetched. "
                f"Run `git submodule update --init {name}`, then try again."
            )
