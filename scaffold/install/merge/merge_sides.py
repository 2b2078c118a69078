"""Decide whether a git merge left the setup unresolved, and which two setups git merged.

The sides come from the index, MERGE_HEAD and its kin, or HEAD's parents. They never come from the
reflog, the stash list or a search of the history.
"""

import os
import re
from collections.abc import Collection, Iterator
from typing import Generic, NamedTuple, TypeVar

from scaffold.codex.layout import ANSWERS, ROLES, STATE, STATE_FILES, Layout, get_role_path
from scaffold.formats import documents
from scaffold.install import locations
from scaffold.install.state import history, install_state
from scaffold.install.state.install_state import InstallState
from scaffold.setup.state_format import CorruptStateError, UnmergedFileError
from scaffold.system import files, git
from scaffold.system.errors import UsageError

T = TypeVar("T")
FileTexts = dict[str, str | None]  # The text of each path, or None if the file does not exist.


class MergeInputs(NamedTuple, Generic[T]):
    ancestor: T
    mine: T  # The side that is checked out.
    theirs: T


INDEX_STAGES = MergeInputs(":1", ":2", ":3")
_COMMITTED_MERGE = (None, "HEAD^1", "HEAD^2")


def restore_renamed_roles(stages: list[FileTexts], sides: MergeInputs[InstallState]) -> set[str]:
    """Move each role in the index `stages` back to the path of its name, and return those paths.

    If git takes one role for a renamed other one, it stores the stages of both at the new path.
    """
    restored_paths = set()
    for texts, side in zip(stages, sides, strict=True):
        owned_files = side.base.owned_files if side.base else {}
        for path, text in list(texts.items()):
            if text is None or not path.startswith(f"{ROLES}/") or path in owned_files:
                continue
            original_path = get_role_path(
                str(documents.parse_document_if_valid(path, text).get("name"))
            )
            if original_path in owned_files and texts.get(original_path) is None:
                texts[original_path], texts[path] = text, None
                restored_paths.add(original_path)
    return restored_paths


def _match_stages(trees: list[FileTexts], stages: list[FileTexts]) -> bool:
    """Return True if the index `stages` are from `trees`. A renamed role's are at its new path."""
    return all(
        text == stage[path] or (text is None and path.startswith(f"{ROLES}/"))
        for tree, stage in zip(trees, stages, strict=True)
        for path, text in tree.items()
    )


class Checkout:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        root = git.find_root(locations.resolve_path(layout, ANSWERS))
        self._root = root or layout.root
        self.markers = set(install_state.list_applied_markers(layout))
        # An untracked marker remains from a run that the user undid, or comes from a stash.
        self.tracked_markers = self._list_markers(":0") if root else self.markers

    def is_unresolved(self) -> bool:
        """Return True if the working tree mixes two setups. This reads no commit but HEAD."""
        try:
            install_state.load_install_state(self.layout)
        except CorruptStateError as error:
            if isinstance(error, UnmergedFileError):
                return True
        return len(self.markers) > 1 and (len(self.tracked_markers) > 1 or self._had_conflict())

    def is_rollback(self) -> bool:
        """Return True if, with no merge, the user staged another setup in place of HEAD's."""
        if self._had_conflict() or any(map(self._read_git_file, ("MERGE_MSG", "SQUASH_MSG"))):
            return False
        installed, replaced = install_state.load_install_state(self.layout), self._list_markers()
        return len(replaced) == 1 and replaced == self.tracked_markers & {*installed.stale_markers}

    def find_revisions(self, conflicted_paths: Collection[str]) -> MergeInputs[str] | None:
        """Return the revisions that git merged, or None if git has no record of them."""
        paths = {*STATE_FILES, *conflicted_paths}
        unmerged_paths = [path for path in paths if self._list_stages(path, "--unmerged")]
        stages = self.read_files(INDEX_STAGES, unmerged_paths)
        for names in self._iter_merge_revisions():
            commits = self._resolve_commits(*names)
            if commits and _match_stages(self.read_files(commits, unmerged_paths), stages):
                markers = sorted(sorted(self._list_markers(commit)) for commit in commits[1:])
                if len(self.tracked_markers) < 2 or markers == [[m] for m in sorted(self.markers)]:
                    return commits
        # `git add` discards a file's stages. Two markers in HEAD are from an earlier merge.
        is_staged = any(self._list_stages(path, "--resolve-undo") for path in STATE_FILES)
        is_complete = unmerged_paths and not is_staged and len(self._list_markers()) < 2
        return INDEX_STAGES if is_complete else None

    def find_clean_merge(self) -> MergeInputs[str] | None:
        """Return the commits of the merge that is under way, or else of the merge commit HEAD."""
        names = (*self._iter_merge_revisions(), _COMMITTED_MERGE)
        return next(filter(None, (self._resolve_commits(*it) for it in names)), None)

    def resolve_revisions(self, base: str | None, ours: str, theirs: str) -> MergeInputs[str]:
        """Return the commits that the user named, or raise UsageError."""
        for name in filter(None, (ours, theirs, base)):
            if not (commit := git.resolve_revision(self._root, f"{name}^{{commit}}")):
                raise UsageError(f"Git has no commit {name!r} here. Correct the name, or fetch it.")
            if name != base and not install_state.load_state_at_commit(self.layout, commit).base:
                raise UsageError(f"{name} has no setup. Name the commits from before the merge.")
        if commits := self._resolve_commits(base, ours, theirs):
            return commits
        raise UsageError(
            f"{ours} and {theirs} have no common ancestor here. In a shallow clone, run "
            "`git fetch --unshallow`. Otherwise name the ancestor with --merge-base."
        )

    def read_files(self, revisions: MergeInputs[str], paths: Collection[str]) -> list[FileTexts]:
        sides = [history.read_files_at_commit(self.layout, name, paths) for name in revisions]
        if revisions == INDEX_STAGES:
            # Of a file with no conflict, the index has only git's result. These sides merge to it.
            merged = [path for path in paths if all(texts[path] is None for texts in sides)]
            for texts, name in zip(sides, ("HEAD", "HEAD", ":0"), strict=True):
                texts |= history.read_files_at_commit(self.layout, name, merged)
        return sides

    def load_states(self, revisions: MergeInputs[str]) -> MergeInputs[InstallState] | None:
        """Return the state of each side, or None unless both sides have a readable setup."""
        try:
            sides = [
                install_state.parse_install_state(texts, self.layout.level, self.markers)
                for texts in self.read_files(revisions, STATE_FILES)
            ]
        except CorruptStateError:
            return None
        return MergeInputs(*sides) if sides[1].base and sides[2].base else None

    def _iter_merge_revisions(self) -> Iterator[tuple[str | None, str, str]]:
        if len(self._list_markers()) > 1:  # The merge is committed.
            yield _COMMITTED_MERGE
            return
        yield None, "HEAD", "MERGE_HEAD"
        yield from ((f"{name}^", "HEAD", name) for name in ("CHERRY_PICK_HEAD", "REBASE_HEAD"))
        yield "REVERT_HEAD", "HEAD", "REVERT_HEAD^"
        if squashed := re.search(r"(?m)^commit (\w+)", self._read_git_file("SQUASH_MSG") or ""):
            yield None, "HEAD", squashed[1]

    def _resolve_commits(self, base: str | None, ours: str, theirs: str) -> MergeInputs[str] | None:
        """Return the IDs of the commits, or None if one is missing, as in a shallow clone."""
        their_commit = git.resolve_revision(self._root, theirs)
        if not their_commit or not (my_commit := git.resolve_revision(self._root, ours)):
            return None
        base = base or git.query_git(self._root, "merge-base", my_commit, their_commit)
        ancestor = base and git.resolve_revision(self._root, base.strip())
        return MergeInputs(ancestor, my_commit, their_commit) if ancestor else None

    def _had_conflict(self) -> bool:
        """Return True if the index has, or had, a conflict between HEAD's state and another."""
        entries = self._list_stages(STATE, "--unmerged", "--resolve-undo")
        object_ids = re.findall(r"(\w+) 2\t", "".join(entries))
        committed = object_ids and history.run_git_for_path(self.layout, STATE, "ls-tree", "HEAD")
        return any(object_id in "".join(committed) for object_id in object_ids)

    def _list_stages(self, path: str, *options: str) -> list[str]:
        return history.run_git_for_path(self.layout, path, "ls-files", *options)

    def _list_markers(self, revision: str = "HEAD") -> set[str]:
        """Return the applied markers of the working tree that `revision` has too."""
        texts = history.read_files_at_commit(self.layout, revision, self.markers)
        return {path for path, text in texts.items() if text is not None}

    def _read_git_file(self, name: str) -> str | None:
        location = git.query_git(self._root, "rev-parse", "--git-path", name)
        return location and files.read_text(os.path.join(self._root, location.removesuffix("\n")))
