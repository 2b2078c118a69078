"""Plan backups of the user's text that a plan overwrites."""

import itertools
import os
from collections.abc import Iterable

from scaffold.codex.layout import Layout
from scaffold.formats.text import normalize_newlines
from scaffold.install.change import FileChange
from scaffold.install.state import history

DIRECTORY = ".orchestrator-saved"
_IGNORE_FILE = f"{DIRECTORY}/.gitignore"


def plan_backups(
    layout: Layout, changes: list[FileChange], *, includes_committed: bool = False
) -> list[FileChange]:
    """Return a backup for each of `changes` that discards user text.

    Text that is committed is saved only with `includes_committed`.
    """
    backup_changes = [
        _plan_backup(layout, change.path, change.old)
        for change in changes
        if change.discards_user_edits
        and change.old
        and (includes_committed or not _is_committed(layout, change.path, change.old))
    ]
    has_backups = backup_changes or os.path.isdir(layout.get_absolute_path(DIRECTORY))
    if has_backups and not os.path.lexists(layout.get_absolute_path(_IGNORE_FILE)):
        # The original may be a file that git ignores because it holds a secret.
        return [FileChange(_IGNORE_FILE, None, "*\n"), *backup_changes]
    return backup_changes


def is_backup(path: str) -> bool:
    return path.startswith(f"{DIRECTORY}/")


def find_original(change: FileChange, changes: Iterable[FileChange]) -> FileChange | None:
    """Return the one of `changes` whose old text `change` backs up, or None if it is no backup."""
    originals = (
        other for other in changes if other.discards_user_edits and other.old == change.new
    )
    return next(originals, None) if is_backup(change.path) else None


def _is_committed(layout: Layout, path: str, text: str) -> bool:
    return history.read_file_at_commit(layout, "HEAD", path) in (text, normalize_newlines(text))


def _plan_backup(layout: Layout, path: str, text: str) -> FileChange:
    """Return the change that backs up `text`. The .bak suffix keeps Codex from loading it."""
    names = (
        f"{DIRECTORY}/{layout.get_display_path(path)}.{number}.bak" for number in itertools.count(1)
    )
    backup_path = next(
        name for name in names if not os.path.lexists(layout.get_absolute_path(name))
    )
    return FileChange(backup_path, None, text, ("your text from before",))
