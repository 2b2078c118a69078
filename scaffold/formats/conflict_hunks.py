"""Split a file that has git's conflict markers into its two sides, and merge them again."""

import re
from collections.abc import Iterable

from scaffold.codex.layout import AGENTS
from scaffold.formats import diff, documents, lines
from scaffold.formats.merge_result import MergeResult
from scaffold.formats.text import (
    has_conflict_markers,
    is_conflict_marker,
    normalize_newlines,
    split_lines,
)

_MARKER = re.compile(r"\ufeff?(?:([<|>])\1{6}(?: .*)?|(=){7})\r?\n?")
# The markers that may follow each marker. `|` starts the ancestor's lines in the diff3 style.
_NEXT_MARKERS = {">": "<", "<": "|=", "|": "=", "=": ">"}


def split_conflicts(text: str) -> tuple[str, str] | None:
    """Return `text` with my side, and with their side, of each conflict hunk.

    Return None if a hunk contains the line `=======`, or git's longer markers for a rename.
    """
    mine, theirs = [], []
    section = ">"
    for line in split_lines(text):
        match = _MARKER.fullmatch(line)
        marker = match and (match[1] or match[2])
        if marker and (section != ">" or marker != "="):
            if marker not in _NEXT_MARKERS[section]:
                return None
            section = marker
            continue
        if section in "><":
            mine.append(line)
        if section in ">=":
            theirs.append(line)
    sides = "".join(mine), "".join(theirs)
    return sides if section == ">" and not has_conflict_markers("".join(sides)) else None


def select_my_side(text: str) -> str:
    """Return `text` with my side of each conflict hunk, or unchanged if it cannot be split."""
    return (split_conflicts(text) or [text])[0]


def collect_lines(texts: Iterable[str | None]) -> set[str]:
    """Return the lines of `texts`, except for empty lines and conflict markers."""
    all_lines = {line for text in texts for line in (text or "").splitlines()}
    return {line for line in all_lines if line and not is_conflict_marker(line)}


def merge_sides(
    path: str, ancestor: str, sides: list[str], committed: list[str], merge_result: MergeResult
) -> str:
    """Merge the regions in which my and their `sides` differ, and keep all other bytes.

    `committed` are the two texts that git merged, without the edits made since.
    """
    base, (mine, theirs) = _build_merge_base(ancestor, sides, committed), sides
    if path != AGENTS:
        merged = documents.merge_user_edits(path, base, mine, theirs, merge_result)
    else:  # In the user's text, a change of layout is an edit too.
        reason = "both sides changed the same lines"
        merged = lines.merge_lines(base, mine, theirs, merge_result, reason, keep_repeats=True)
    merged_lines, my_lines = split_lines(merged), split_lines(mine)
    for index, my_index in _match_lines(merged, mine).items():
        if my_lines[my_index].endswith("\n") or index == len(merged_lines) - 1:
            merged_lines[index] = my_lines[my_index]  # Restores mixed line endings.
    return "".join(merged_lines)


def _build_merge_base(ancestor_text: str, sides: list[str], committed: list[str]) -> str:
    """Return the text common to both sides, with the ancestor's lines wherever they differ.

    Git moves the lines with which both sides of a hunk start or end out of the hunk, although each
    side needs its own copy. So a region extends over the adjacent lines that both sides committed.
    """
    ancestor, mine, theirs = map(_split_normalized, (ancestor_text, *sides))
    my_origins, their_origins = (_match_lines(side, ancestor_text) for side in sides)
    my_committed, their_committed = map(_match_lines, sides, committed)
    # Each anchor is the index of one line in `mine`, `theirs` and, if it has the line, `ancestor`.
    anchors = [
        (i, j, my_origins.get(i))
        for i, j in diff.match_lines(mine, theirs).items()
        if my_origins.get(i) == their_origins.get(j)
        and (i in my_origins or i not in my_committed or j not in their_committed)
    ]
    origins = iter([*(k for _, _, k in anchors if k is not None), len(ancestor)])
    base: list[str] = []
    my_start = their_start = ancestor_start = 0
    ancestor_end = next(origins)
    for i, j, k in [*anchors, (len(mine), len(theirs), None)]:
        if mine[my_start:i] == theirs[their_start:j]:
            base += mine[my_start:i]
        else:
            base += ancestor[ancestor_start:ancestor_end]
        base += mine[i : i + 1]
        my_start, their_start = i + 1, j + 1
        if k is not None:
            ancestor_start, ancestor_end = k + 1, next(origins)
    return "".join(base)


def _split_normalized(text: str) -> list[str]:
    return [normalize_newlines(line) for line in split_lines(text)]


def _match_lines(old: str, new: str) -> dict[int, int]:
    return diff.match_lines(_split_normalized(old), _split_normalized(new))
