"""Undo git's move of one branch's edits from a role into a new role that resembles it.

If the other branch replaced the role, git takes the new file for a rename of the old one. It then
merges the edits into the new file, and reports no conflict.
"""

from scaffold.codex.layout import ROLES
from scaffold.formats import lines
from scaffold.formats.merge_result import MergeResult
from scaffold.formats.text import has_conflict_markers, normalize_newlines
from scaffold.install.merge.merge_sides import FileTexts


def undo_moved_edits(trees: list[FileTexts], working: FileTexts) -> dict[str, str]:
    """Return the text without those edits of each `working` role that received some.

    `trees` are the committed files of the ancestor and of the two sides.
    """
    ancestor, *sides = trees
    roles = [path for path in working if path.startswith(f"{ROLES}/")]
    texts = {}
    for replacing, editing in (sides, sides[::-1]):
        dropped_paths = [path for path in roles if not (replacing[path] or working[path])]
        added_paths = [path for path in roles if not (ancestor[path] or editing[path])]
        for old_path in dropped_paths:
            for new_path in added_paths:
                versions = ancestor[old_path], editing[old_path], replacing[new_path]
                if text := _revert_edit(*versions, working[new_path]):
                    texts[new_path] = text
    return texts


def _revert_edit(
    old: str | None, edited: str | None, new: str | None, working: str | None
) -> str | None:
    """Return `working`, a version of `new`, without the change from `old` to `edited`.

    Return None if it does not contain that change.
    """
    if not (old and edited and new and working) or has_conflict_markers(working):
        return None
    result = MergeResult.create_silent()
    moved = lines.merge_lines(old, new, edited, result, keep_repeats=True)
    reverted = lines.merge_lines(moved, working, new, result, keep_repeats=True)
    is_changed = normalize_newlines(reverted) != normalize_newlines(working)
    return reverted if is_changed and not result.conflicts else None
