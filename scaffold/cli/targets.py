"""Resolve a command's targets: its directory arguments, or the user's Codex directory."""

import os
from collections.abc import Hashable, Sequence

from scaffold.codex.layout import Layout, find_default_project
from scaffold.system.errors import UsageError


def resolve_layouts(directories: Sequence[str], *, user: bool) -> list[Layout]:
    """Return one layout for each distinct directory, however its path is spelled."""
    if user and directories:
        raise UsageError("--user acts on your own Codex directory. Leave out either --user or DIR.")
    if user:
        return [Layout.from_user_home()]
    default_layout = find_default_project()
    if not directories:
        return [default_layout]
    layouts_by_identity: dict[Hashable, Layout] = {}
    for layout in map(Layout.from_project, directories):
        layouts_by_identity.setdefault(
            _get_directory_identity(layout.root), layout.rebase_commands(default_layout)
        )
    return list(layouts_by_identity.values())


def _get_directory_identity(directory: str) -> Hashable:
    try:
        stat_result = os.stat(directory)
    except OSError:
        return directory
    return (stat_result.st_dev, stat_result.st_ino) if stat_result.st_ino else directory
