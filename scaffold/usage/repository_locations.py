"""Resolve the repository that a thread ran in. A worktree resolves to its main checkout."""

import os
import sys
from typing import NamedTuple

from scaffold.system import git, paths
from scaffold.system.errors import FileSystemError, ParseError


class RepositoryLocation(NamedTuple):
    repository: str  # The main checkout, or the directory itself if it is outside git.
    directory: str  # The equivalent directory in the main checkout.
    is_local: bool = True  # False for another system's path, such as a Windows path on Linux.
    is_in_git: bool = False
    is_deleted: bool = False

    def is_within(self, directory: str | None) -> bool:
        """Return True if this location is inside `directory`, or if `directory` is None."""
        return directory is None or (self.is_local and paths.is_inside(self.directory, directory))


def resolve_location(cwd: str) -> RepositoryLocation:
    has_drive = sys.platform != "win32" or bool(os.path.splitdrive(cwd)[0])
    if not (os.path.isabs(cwd) and has_drive) or "\0" in cwd:
        return RepositoryLocation(cwd, cwd, is_local=False)
    directory = paths.resolve_path(cwd)
    is_deleted = not os.path.isdir(directory)
    repository_root = git.find_root(directory)
    if repository_root is None:
        return RepositoryLocation(directory, directory, is_deleted=is_deleted)
    main_checkout = _find_main_checkout(repository_root)
    return RepositoryLocation(
        main_checkout,
        main_checkout + directory.removeprefix(repository_root),
        is_in_git=True,
        is_deleted=is_deleted,
    )


def _find_main_checkout(repository_root: str) -> str:
    """Return the main checkout of the worktree at `repository_root`.

    A bare repository has none, so return its git directory, or the parent if that is hidden.
    """
    try:
        common_git_directory = git.find_common_directory(repository_root)
    except (FileSystemError, ParseError, OSError):
        return repository_root
    if common_git_directory is None:
        return repository_root
    return (
        os.path.dirname(common_git_directory)
        if os.path.basename(common_git_directory).startswith(".")
        else common_git_directory
    )
