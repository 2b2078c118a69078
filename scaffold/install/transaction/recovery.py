"""Complete an interrupted run, preserving every edit made since the interruption."""

import os
from typing import TYPE_CHECKING

from scaffold.codex.layout import ANSWERS, SHARED, Layout
from scaffold.formats import documents
from scaffold.formats.merge_result import ConflictResolution, MergeResult
from scaffold.install.change import FileChange
from scaffold.install.transaction import journal
from scaffold.install.transaction.journal import STAGING_DIRECTORY, Journal, JournalPhase
from scaffold.migrations import journals

if TYPE_CHECKING:  # A run that changes nothing does not import the writer.
    from scaffold.install.transaction.writer import PlanWriter


def is_recovery_needed(layout: Layout) -> bool:
    return journal.get_phase(layout) is JournalPhase.REPLACING


def recover_interrupted_run(layout: Layout) -> str | None:
    """Recover from an interrupted run and return a description, or None if there was none."""
    phase = journal.get_phase(layout)
    if phase is None:
        journal.remove_staging_directory(journal.get_journal_directory(layout))
        return None
    from scaffold.install.transaction.writer import PlanWriter

    journal_record = journal.read_journal(layout, phase) or Journal("run", [], [], [])
    plan_writer = PlanWriter(layout, journal_record)
    for name in journal_record.new_directories:
        journals.delete_nested_staging(os.path.join(layout.root, name, STAGING_DIRECTORY))
    is_finished = False
    if phase is JournalPhase.STAGING:
        message = f"Cleaned up an interrupted {journal_record.verb}, which had changed nothing."
    elif any(_is_superseded(plan_writer, change) for change in journal_record.changes):
        message = (
            f"Did not finish an interrupted {journal_record.verb}: {ANSWERS} has changed since."
        )
    else:
        for change in journal_record.changes:
            remaining = _compute_remaining_change(plan_writer, change)
            if remaining.is_modified:
                plan_writer.stage_change(remaining)
                plan_writer.commit_change(remaining)
        message, is_finished = f"Finished an interrupted {journal_record.verb}.", True
    for path in plan_writer.clean_up(finished=is_finished):
        message += (
            f" {layout.get_display_path(path)} is now separate from its other hard link, which was"
            " edited since. Copy that edit over, then link them again."
        )
    return message


def list_foreign_journals(layout: Layout) -> list[str]:
    """Return the journals that this checkout did not write. They are never replayed."""
    names = list(journals.OBSOLETE_JOURNAL_NAMES)
    directory = journal.get_journal_directory(layout)
    if os.path.isdir(directory) and not journal.get_phase(layout):
        journal_suffixes = tuple(f".{phase}" for phase in JournalPhase)
        names += [
            f"{STAGING_DIRECTORY}/{n}"
            for n in os.listdir(directory)
            if n.endswith(journal_suffixes)
        ]
    return [name for name in names if os.path.lexists(layout.get_absolute_path(name))]


def _is_superseded(plan_writer: "PlanWriter", change: FileChange) -> bool:
    """Return True if the answers file changed after the interruption, as by a branch switch."""
    if change.path != ANSWERS:
        return False
    current = plan_writer.read_current_text(ANSWERS)
    journaled_texts = [text for text in (change.old, change.new) if text is not None]
    if current is None:
        return len(journaled_texts) == 2
    return all(current.split() != text.split() for text in journaled_texts)


def _compute_remaining_change(plan_writer: "PlanWriter", change: FileChange) -> FileChange:
    """Return the part of `change` that is not yet applied, based on the file's current text."""
    current = plan_writer.read_current_text(change.path)
    if current == change.old:
        return change
    is_applied = change.new is not None and not plan_writer.is_staged(change.path)
    if current is None or current == change.new or is_applied:
        return FileChange(change.path, current, current)
    return FileChange(change.path, current, _merge_later_edits(change, current))


def _merge_later_edits(change: FileChange, current: str) -> str | None:
    """Merge the user's edits in `current` into `change.new`, as if made after the run."""
    path = change.path
    if change.old is not None and not documents.is_edited(path, change.old, current):
        return change.new
    is_mergeable = path in SHARED or None not in (change.old, change.new)
    if not is_mergeable or not documents.is_valid_document(path, current):
        return current
    return documents.merge_user_edits(
        path, change.old, current, change.new, MergeResult.create_silent(ConflictResolution.MINE)
    )
