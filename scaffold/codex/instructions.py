"""Determine which instruction files Codex loads in a project, and their size in bytes."""

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from scaffold.codex import config
from scaffold.codex.effective_config import EffectiveConfig
from scaffold.codex.layout import AGENTS
from scaffold.system import git, paths

OVERRIDE = "AGENTS.override.md"
_DEPENDENCY_DIRECTORIES = frozenset(
    ("node_modules", "__pycache__", "site-packages", "target", "vendor")
)
_MIN_DIRECTORIES_FOR_GIT = 200


class InstructionLoadConfig(NamedTuple):
    """Settings by which Codex loads one file per directory, git root first, up to `max_bytes`."""

    max_bytes: int = 32_768
    fallback_names: tuple[str, ...] = ()

    @staticmethod
    def from_config(effective_config: EffectiveConfig) -> "InstructionLoadConfig":
        max_bytes = effective_config.get_value(config.DOC_MAX_BYTES)
        names = effective_config.get_value(("project_doc_fallback_filenames",))
        return InstructionLoadConfig(
            max_bytes if isinstance(max_bytes, int) else InstructionLoadConfig().max_bytes,
            tuple(map(str, names)) if isinstance(names, list) else (),
        )

    @property
    def file_names(self) -> tuple[str, ...]:
        """The candidate file names. In each directory, Codex loads the first that exists."""
        return (OVERRIDE, AGENTS, *self.fallback_names)

    def find_loaded_file(self, directory: str) -> str | None:
        candidates = (os.path.join(directory, name) for name in self.file_names)
        return next(filter(os.path.isfile, candidates), None)

    def count_ancestor_bytes(self, project: str) -> int:
        return sum(map(self._get_loaded_size, _list_ancestor_directories(project)))

    def find_largest_nested_size(
        self, project: str, directories: Collection[str]
    ) -> tuple[int, str]:
        """Return the largest cumulative nested size among `directories`, and its directory."""
        totals = [
            (size, directory) for directory, size in self.count_nested_bytes(directories).items()
        ]
        return max(totals, default=(0, project))

    def count_nested_bytes(self, directories: Collection[str]) -> dict[str, int]:
        """Map each of `directories` that has instructions to its cumulative nested size."""
        sizes = {
            directory: size
            for directory in directories
            if (size := self._get_loaded_size(directory))
        }
        return {
            directory: sum(sizes.get(ancestor, 0) for ancestor in paths.iter_ancestors(directory))
            for directory in sizes
        }

    def _get_loaded_size(self, directory: str) -> int:
        path = self.find_loaded_file(directory)
        return os.path.getsize(path) if path else 0


def _list_ancestor_directories(project: str) -> list[str]:
    """Return the directories from Codex's project root down to the parent of `project`.

    Codex treats any directory with a .git entry as a root, even if that entry is empty.
    """
    ancestors = []
    for directory in paths.iter_ancestors(project):
        ancestors.append(directory)
        if os.path.exists(os.path.join(directory, ".git")):
            return list(reversed(ancestors[1:]))
    return []


def find_subdirectories_containing(project: str, names: Collection[str]) -> list[str]:
    """Return the source subdirectories of `project` that contain an entry named in `names`."""
    directories = []
    for count, (directory, entries) in enumerate(_walk_project(project)):
        if count == _MIN_DIRECTORIES_FOR_GIT:  # Git walks a large tree several times faster.
            git_directories = _find_subdirectories_with_git(project, names)
            if git_directories is not None:
                return git_directories
        if directory != project and any(name in entries for name in names):
            directories.append(directory)
    return sorted(directories)


def _is_source_directory(name: str) -> bool:
    return not name.startswith(".") and name not in _DEPENDENCY_DIRECTORIES


def _walk_project(project: str) -> Iterator[tuple[str, Collection[str]]]:
    pending = [project]
    while pending:
        directory = pending.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(directory)}
        except OSError:
            continue
        is_repository_or_venv = ".git" in entries or "pyvenv.cfg" in entries
        if directory != project and is_repository_or_venv:
            continue
        yield directory, entries
        pending += [
            entry.path
            for name, entry in entries.items()
            if entry.is_dir(follow_symlinks=False) and _is_source_directory(name)
        ]


def _find_subdirectories_with_git(project: str, names: Collection[str]) -> list[str] | None:
    """Search with `git ls-files`. Include ignored files in `names`, but not ignored directories."""
    patterns = [f":(glob)**/{name}{suffix}" for name in names for suffix in ("", "/**")]
    ignore_overrides = [f"--exclude=!{name}" for name in names]
    options = ["-z", "--cached", "--others", "--exclude-standard", *ignore_overrides]
    output = git.query_git(project, "ls-files", *options, "--", *patterns)
    if output is None:
        return None
    directories = set()
    for path in filter(None, output.split("\0")):
        parts = path.split("/")
        parent_parts = parts[: next((n for n, part in enumerate(parts) if part in names), 0)]
        if parent_parts and all(map(_is_source_directory, parent_parts)):
            directories.add(os.path.join(project, *parent_parts))
    return sorted(directories)
