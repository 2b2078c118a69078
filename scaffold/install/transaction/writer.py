"""Apply a plan atomically. This is the only module that changes the user's files.

New contents are staged, then renamed over their files. A failure rolls the run back. If the process
is killed, `recovery` completes the run from the journal.
"""

import os
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress

from scaffold.codex.layout import Layout
from scaffold.install import locations
from scaffold.install.change import FileChange
from scaffold.install.state import install_state
from scaffold.install.transaction import backups, hard_links, journal
from scaffold.install.transaction.journal import STAGING_DIRECTORY, Journal, JournalPhase
from scaffold.system import paths, staging
from scaffold.system.errors import FileSystemError, ParseError


class PlanWriter:
    def __init__(self, layout: Layout, journal_record: Journal) -> None:
        self._layout = layout
        self._journal_record = journal_record
        self._real_paths = {
            path: locations.resolve_path(layout, path) for path, *_ in journal_record.changes
        }
        self._staged_paths = {
            path: self._choose_staged_path(path, index)
            for index, path in enumerate(self._real_paths)
        }
        self._staging_directories: set[str] = set()
        self._replaced_texts: dict[str, str | None] = {}  # Before this process first changed each.

    @staticmethod
    def from_plan(
        layout: Layout, verb: str, changes: list[FileChange], kept_directories: Collection[str]
    ) -> "PlanWriter":
        added = (change.path for change in changes if change.old is None)
        new_directories = [
            name
            for name in _collect_parent_directories(layout, added)
            if not os.path.exists(os.path.join(layout.root, name))
        ]
        return PlanWriter(layout, Journal(verb, changes, new_directories, list(kept_directories)))

    def apply_changes(self) -> None:
        changes = self._journal_record.changes
        replaced: list[FileChange] = []
        try:
            journal.create_journal(self._layout, self._journal_record)
            # A full disk or a read-only directory fails here, before any file has changed.
            for change in changes:
                self.stage_change(change)
            journal.change_phase(self._layout, JournalPhase.STAGING, JournalPhase.REPLACING)
            for change in changes:
                self.commit_change(change)
                replaced.append(change)
        except BaseException as error:
            # If the rollback fails, the journal remains for the next run.
            with suppress(OSError, FileSystemError, ParseError):
                self._roll_back_changes(replaced)
            if isinstance(error, OSError):
                error.filename = self._get_display_path(error.filename)
            raise
        with suppress(OSError):  # All changes are applied. The next run retries the cleanup.
            self.clean_up(finished=True)

    def read_current_text(self, path: str) -> str | None:
        return staging.read_with_retry(self._real_paths[path])

    def is_staged(self, path: str) -> bool:
        return os.path.lexists(self._staged_paths[path])

    def stage_change(self, change: FileChange) -> None:
        real_path, staged_path = self._real_paths[change.path], self._staged_paths[change.path]
        if change.old is not None and sys.platform == "win32" and not os.access(real_path, os.W_OK):
            raise FileSystemError(f"{real_path} is read-only. Make it writable, then try again.")
        if change.new is None:
            return
        directory = os.path.dirname(staged_path)
        if directory not in self._staging_directories:
            staging.make_ignored_directory(directory)
            self._staging_directories.add(directory)
        if change.old is None:
            os.makedirs(os.path.dirname(real_path), exist_ok=True)
        if self.is_staged(change.path):  # Left by an interrupted run.
            staging.delete_file(staged_path)
        is_backup = backups.is_backup(change.path)
        is_replacing = change.old is not None
        # Without fsync, a power failure could replace the user's text with an empty file.
        durable = is_backup or (is_replacing and not install_state.is_state_path(change.path))
        mode = staging.PRIVATE_MODE if is_backup or is_replacing else staging.DEFAULT_MODE
        staging.create_file(staged_path, change.new, mode, durable=durable)
        if is_replacing:
            staging.copy_metadata(real_path, staged_path)
            hard_links.retain_inode(real_path, self._get_link_path(change.path))

    def commit_change(self, change: FileChange) -> None:
        """Apply the staged `change`. Reread the file first, as an editor or Codex may save it."""
        name = self._layout.get_display_path(change.path)
        if self.read_current_text(change.path) != change.old:
            raise FileSystemError(f"{name} changed during this run. Run the command again.")
        self._replaced_texts.setdefault(change.path, change.old)
        try:
            if change.new is None:
                staging.delete_file(self._layout.get_absolute_path(change.path))
            elif change.old is None:
                staging.replace_file(self._staged_paths[change.path], self._real_paths[change.path])
            else:  # On a case-insensitive file system, preserve a name such as Config.toml.
                staging.replace_file(
                    self._staged_paths[change.path],
                    paths.restore_letter_case(self._real_paths[change.path]),
                )
        except PermissionError:
            if sys.platform != "win32":
                raise
            raise FileSystemError(
                f"{name} is open in another program, or you may not change it. "
                "Close it there, then run the command again."
            ) from None

    def clean_up(self, *, finished: bool) -> list[str]:
        """Restore hard links, then delete the staged files, the empty directories and the journal.

        Return the paths whose hard links stay split, because another link was edited meanwhile.
        """
        layout = self._layout
        split_paths = [
            change.path
            for change in self._journal_record.changes
            if not self._restore_links(change)
        ]
        for staged_path in self._staged_paths.values():
            with suppress(FileNotFoundError, NotADirectoryError):
                staging.delete_file(staged_path)
        staging_directories = set(map(os.path.dirname, self._staged_paths.values()))
        for directory in staging_directories - {journal.get_journal_directory(layout)}:
            journal.remove_staging_directory(directory)

        directories_to_remove = set(self._journal_record.new_directories)
        if finished:
            deleted = (change.path for change in self._journal_record.changes if change.new is None)
            directories_to_remove |= _collect_parent_directories(layout, deleted) - set(
                self._journal_record.kept_directories
            )
        for name in sorted(directories_to_remove, key=len, reverse=True):
            with suppress(OSError):  # The directory is not empty.
                os.rmdir(os.path.join(layout.root, name))

        if phase := journal.get_phase(layout):
            staging.delete_file(journal.get_journal_path(layout, phase))
        journal.remove_staging_directory(journal.get_journal_directory(layout))
        return split_paths

    def _restore_links(self, change: FileChange) -> bool:
        link_path = self._get_link_path(change.path)
        return not os.path.lexists(link_path) or hard_links.restore_inode(
            paths.restore_letter_case(self._real_paths[change.path]),
            link_path,
            self._replaced_texts.get(change.path, change.old) or "",
            change.new or "",
        )

    def _roll_back_changes(self, replaced: list[FileChange]) -> None:
        """Revert `replaced` in reverse order, so that a backup outlives the change it is for."""
        for change in reversed(replaced):
            inverse_change = FileChange(change.path, change.new, change.old)
            self.stage_change(inverse_change)
            self.commit_change(inverse_change)
        if journal.get_phase(self._layout) is JournalPhase.REPLACING:
            journal.change_phase(self._layout, JournalPhase.REPLACING, JournalPhase.STAGING)
        self.clean_up(finished=False)

    def _choose_staged_path(self, path: str, index: int) -> str:
        """Return a path in the staging directory of the nearest directory that predates the run.

        A file created there is on the same mount as `path`, and inherits the same permissions. The
        suffix keeps Codex from loading it.
        """
        directory, name = os.path.split(self._real_paths[path])
        parents = locations.list_parents(self._layout.get_display_path(path))
        staged_name = f"{name}.new"
        for _ in set(parents).intersection(self._journal_record.new_directories):
            directory, staged_name = os.path.dirname(directory), f"{index}.nested"
        return os.path.join(directory, STAGING_DIRECTORY, staged_name)

    def _get_link_path(self, path: str) -> str:
        return self._staged_paths[path].removesuffix(".new") + ".link"

    def _get_display_path(self, location: object) -> str:
        """Return the user's file or directory that corresponds to the staging path `location`."""
        originals = {
            self._staged_paths[path]: real_path for path, real_path in self._real_paths.items()
        }
        name = str(location or self._layout.root)
        return originals.get(name) or name.partition(os.sep + STAGING_DIRECTORY)[0]


def _collect_parent_directories(layout: Layout, file_paths: Iterable[str]) -> set[str]:
    return {
        parent
        for path in file_paths
        for parent in locations.list_parents(layout.get_display_path(path))
    }
