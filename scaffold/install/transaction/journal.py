"""Store the write-ahead journal, from which the next run completes an interrupted write.

The journal's file name contains the inode and mtime of a file that the run has just created. These
differ in a clone, a copy or an archive, so a journal from another checkout never matches.
"""

import json
import os
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from scaffold.codex.layout import Layout
from scaffold.install import locations
from scaffold.install.change import FileChange
from scaffold.system import files, staging

STAGING_DIRECTORY = ".orchestrator-new"  # In the root for the journal, and near each new file.


class JournalPhase(StrEnum):
    STAGING = "staging"  # No file has changed yet.
    REPLACING = "replacing"


class Journal(NamedTuple):
    verb: str
    changes: list[FileChange]
    new_directories: list[str]  # Created by the run. Relative to the layout's root.
    kept_directories: list[str]  # Kept even if the run empties them.


def get_journal_directory(layout: Layout) -> str:
    return locations.resolve_path(layout, STAGING_DIRECTORY)


def get_journal_path(layout: Layout, phase: JournalPhase) -> str:
    directory = get_journal_directory(layout)
    stat_result = os.lstat(os.path.join(directory, ".gitignore"))
    return os.path.join(directory, f"{stat_result.st_ino}-{stat_result.st_mtime_ns}.{phase}")


def remove_staging_directory(directory: str) -> None:
    """Remove `directory` if it is empty or contains only `.gitignore`."""
    with suppress(FileNotFoundError, NotADirectoryError):
        names = os.listdir(directory)
        if names == [".gitignore"]:
            staging.delete_file(os.path.join(directory, ".gitignore"))
        if names in ([], [".gitignore"]):
            os.rmdir(directory)


def create_journal(layout: Layout, journal: Journal) -> None:
    staging.make_ignored_directory(get_journal_directory(layout))
    staging.create_file(
        get_journal_path(layout, JournalPhase.STAGING), json.dumps(journal), staging.PRIVATE_MODE
    )


def change_phase(layout: Layout, old_phase: JournalPhase, new_phase: JournalPhase) -> None:
    staging.replace_file(get_journal_path(layout, old_phase), get_journal_path(layout, new_phase))


def get_phase(layout: Layout) -> JournalPhase | None:
    """Return the journal's phase, or None if no run in this checkout was interrupted."""
    try:
        return next(
            (phase for phase in JournalPhase if os.path.isfile(get_journal_path(layout, phase))),
            None,
        )
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_journal(layout: Layout, phase: JournalPhase) -> Journal | None:
    """Read the journal. Return None if it is truncated, in which case nothing else was written."""
    with open(get_journal_path(layout, phase), "rb") as file:
        try:
            verb, changes, new_directories, kept_directories = json.loads(
                files.decode_text(file.read())
            )
        except ValueError:
            return None
    return Journal(
        verb, [FileChange(*change) for change in changes], new_directories, kept_directories
    )
