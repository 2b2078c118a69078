"""Resolve and validate the paths that a template or the stored state names."""

import os
import posixpath
import re
import stat
import sys
from collections.abc import Iterable
from functools import cache

from scaffold.codex.layout import Layout, Level
from scaffold.system import files, paths
from scaffold.system.errors import FileSystemError, TemplateError

_GIT_DIRECTORY_NAMES = {".git", "git~1"}  # git~1 is the Windows short name of .git.
_FORBIDDEN_CHARACTERS = frozenset(("\\", ":", *map(chr, range(0x20))))
# A reserved device name, a forbidden character, or a trailing character that Windows strips.
_INVALID_WINDOWS_NAME = r'(?i)^(con|prn|aux|nul|com[1-9¹²³]|lpt[1-9¹²³]) *(\.|$)|[<>"|?*]|[. ]$'
# This bit is set in a reparse tag that redirects to another path. A OneDrive file's tag lacks it.
_NAME_SURROGATE = 0x2000_0000


def resolve_path(layout: Layout, path: str) -> str:
    """Return the real path of `path`, following links. In a project, it must stay in the root."""
    parts = layout.get_display_path(path).split("/")
    if not _FORBIDDEN_CHARACTERS.isdisjoint(path) or not {"", ".", ".."}.isdisjoint(parts):
        raise _create_out_of_bounds_error(path)
    if sys.platform == "win32" and any(re.search(_INVALID_WINDOWS_NAME, part) for part in parts):
        raise FileSystemError(
            f"Windows allows no file named {path}. Rename it in the template or answers."
        )
    real_path = layout.root
    for part in parts:
        real_path = paths.append_path(real_path, part)
        if is_link(real_path):
            real_path = paths.resolve_path(real_path)
            # The user-level directory often contains symlinks into a dotfiles repository.
            if layout.level is Level.PROJECT and not paths.is_inside(real_path, layout.root):
                raise _create_out_of_bounds_error(path)
            if not os.path.exists(real_path):
                raise FileSystemError(
                    f"{path} links to {real_path}, which is missing. Fix the link."
                )
    if _enters_git_directory(real_path.removeprefix(layout.root)):
        raise _create_out_of_bounds_error(path)
    return real_path


@cache  # The repositories in a batch mostly have the same paths.
def _enters_git_directory(relative_path: str) -> bool:
    # macOS and Windows also resolve ".GIT" and ".git." to .git.
    parts = relative_path.lower().split(os.sep)
    return any(part.rstrip(". ") in _GIT_DIRECTORY_NAMES for part in parts)


def is_link(location: str) -> bool:
    """Return True if `location` is a symlink, or a junction on Windows."""
    try:
        stat_result = os.lstat(location)
    except OSError:
        return False
    return stat.S_ISLNK(stat_result.st_mode) or bool(
        getattr(stat_result, "st_reparse_tag", 0) & _NAME_SURROGATE
    )


def check_case_collisions(file_paths: Iterable[str]) -> None:
    """Raise TemplateError if two of `file_paths` collide on a case-insensitive platform."""
    if sys.platform not in ("win32", "darwin"):
        return
    paths_by_folded_name: dict[str, str] = {}
    for path in file_paths:
        colliding_path = paths_by_folded_name.setdefault(path.casefold(), path)
        if colliding_path != path:
            raise TemplateError(
                f"{colliding_path} and {path} differ only in letter case, "
                "so here they are one file. "
                "Rename one of them in the template."
            )


def read_file(layout: Layout, path: str) -> str | None:
    return files.read_text(resolve_path(layout, path))


def resolve_relative_path(layout: Layout, path: str) -> str:
    """Return the real path of `path`, relative to `layout.root`."""
    return paths.make_relative(resolve_path(layout, path), layout.root)


def list_parents(path: str) -> list[str]:
    """Return the parent directories of `path`, deepest first."""
    parent = posixpath.dirname(path)
    return [parent, *list_parents(parent)] if parent else []


def _create_out_of_bounds_error(path: str) -> FileSystemError:
    return FileSystemError(
        f"{path} leaves the repository or enters .git, directly or through a symlink. "
        "Replace the link with a real file or directory, "
        "or fix the template or state that names it."
    )
