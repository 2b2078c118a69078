"""Explain one working file after a git merge: its two sides, and the template text in it."""

from collections.abc import Iterable

from scaffold.codex.layout import HOOKS, SHARED
from scaffold.formats import conflict_hunks, documents, merge_bases
from scaffold.formats.conflict_hunks import collect_lines
from scaffold.formats.text import has_conflict_markers
from scaffold.install.merge.merge_sides import MergeInputs
from scaffold.system.values import Value


class FileVersions(Value, frozen=True):
    """The texts of one file. None means that the file, or our part of it, does not exist."""

    path: str
    working: str | None
    committed: MergeInputs[str | None]
    rendered: MergeInputs[str | None]
    is_from_index: bool  # For a file with no conflict, `committed.theirs` is then git's result.
    is_corrected: bool = False  # `working` is not the file on disk, but the merge without renames.

    @property
    def has_new_markers(self) -> bool:
        """Return True if git wrote conflict markers. Those that a side committed are user text."""
        working, *sides = (
            has_conflict_markers(t or "") for t in (self.working, *self.committed[1:])
        )
        return working and not any(sides)

    def split_sides(self, files: Iterable["FileVersions"]) -> tuple[str, str] | None:
        """Return my and their text of the file, or None if the working file is their merge."""
        working, (_, mine, theirs) = self.working or "", self.committed
        if self.is_corrected:
            return working, working
        is_owned = self.path not in SHARED
        if is_owned and None in self.rendered[1:]:
            return (text, text) if (text := self._undo_rename(files)) else None
        if self.has_new_markers:
            if sides := conflict_hunks.split_conflicts(working):
                return sides
            # Git nests the markers of a rename. Without a later edit, the commits replace them.
            known_lines = collect_lines(text for file in files for text in file.committed)
            can_replace = is_owned and collect_lines([working]) <= known_lines
            return (mine, theirs) if can_replace and mine and theirs else None
        if working and not documents.is_valid_document(self.path, working):  # Both sides were kept.
            repaired = merge_bases.remove_outdated_lines(self.path, self.rendered, working)
            return repaired, repaired
        # To take one side whole, over the other's change of the setup, resolves nothing.
        for text, other in ((mine, self.rendered.theirs), (theirs, self.rendered.mine)):
            is_taken = is_owned and text and not documents.is_edited(self.path, text, working)
            if is_taken and mine and theirs and other != self.rendered.ancestor:
                return (working, theirs) if text is mine else (mine, working)
        return None

    def _undo_rename(self, files: Iterable["FileVersions"]) -> str | None:
        """Return the text from before git took this role for another one that was renamed."""
        owner = 1 if self.rendered.theirs is None else 2
        text = (self.rendered if self.is_from_index and owner == 2 else self.committed)[owner]
        if self.working is None:  # The old name. Git has moved the edits to the new one.
            is_edited = text != self.committed.ancestor or self.is_from_index
            return text if is_edited and self.rendered.ancestor and self.rendered[owner] else None
        if not (new_lines := collect_lines([self.working]) - collect_lines([text])):
            return None
        for file in files:
            if has_conflict_markers(self.working) and file is not self and None in file.rendered:
                new_lines -= collect_lines([*file.committed, *file.rendered])
            elif file.rendered.ancestor and not file.rendered[owner]:  # Git copied its changes.
                old_lines = collect_lines([file.committed.ancestor, file.rendered.ancestor])
                new_lines -= collect_lines([*file.committed, *file.rendered]) - old_lines
        return text if self.rendered[owner] and not new_lines else None

    def find_base(self, text: str | None, *, has_new_files: bool) -> str | None:
        """Return the merge base of `text`. Unless `has_new_files`, git may lack a new file."""
        rendered, committed = self.rendered, self.committed
        base = merge_bases.merge_renderings(self.path, *rendered)
        if (rendered.mine is None) != (rendered.theirs is None):
            owner, other = (1, 2) if rendered.theirs is None else (2, 1)
            if text is None:  # With a base, the file counts as one that the user deleted.
                return base if committed[owner] is None and has_new_files else None
            if rendered.ancestor is None and text == committed[other] != committed[owner]:
                return None  # The other side has a file of the user's at this path.
        for side, other_text in zip(rendered[1:], (committed.theirs, committed.mine), strict=True):
            side = side or ("{}" if self.path == HOOKS else None)
            if base and side and text:
                base = merge_bases.adopt_rendering(self.path, base, side, text, other_text or "")
        return base
