"""Compute a three-way merge by line.

Unlike git's merge, it reports a conflict only where both sides changed the same base lines.
Adjacent changes are both kept, as is every line that the user added.
"""

from collections.abc import Iterator

from scaffold.formats import diff
from scaffold.formats.diff import Hunk, Lines
from scaffold.formats.merge_result import DEFAULT_CONFLICT_REASON, ConflictResolution, MergeResult
from scaffold.formats.text import normalize_newlines, restore_newlines, split_lines
from scaffold.system.values import Value


class _MergeRegion(Value, frozen=True):
    """The range `base[start:end]`, and each side's hunks within it."""

    start: int
    end: int
    mine: list[Hunk]
    theirs: list[Hunk]


def merge_lines(
    base: str,
    mine: str,
    theirs: str,
    merge_result: MergeResult,
    reason: str = DEFAULT_CONFLICT_REASON,
    *,
    keep_repeats: bool = False,
) -> str:
    """Merge the changes from `base` to `theirs` into `mine`, keeping the line endings of `mine`.

    A change whose lines all occur in the other side's change counts as included in it. With
    `keep_repeats`, for two users' edits, only an insertion that the other one starts with does.
    """
    if normalize_newlines(theirs) in (normalize_newlines(base), normalize_newlines(mine)):
        return mine
    base_lines = split_lines(normalize_newlines(base))
    my_hunks, their_hunks = (
        diff.compute_hunks(base_lines, split_lines(normalize_newlines(side)))
        for side in (mine, theirs)
    )
    merged: list[str] = []
    cursor = 0
    for region in _group_regions(my_hunks, their_hunks):
        merged += base_lines[cursor : region.start]
        merged += _merge_region(base_lines, region, merge_result, reason, keep_repeats)
        cursor = region.end
    return restore_newlines(mine, "".join(merged + base_lines[cursor:]))


def _group_regions(mine: list[Hunk], theirs: list[Hunk]) -> Iterator[_MergeRegion]:
    """Group overlapping or adjacent hunks into regions."""
    hunks_with_side = [(hunk, ConflictResolution.MINE) for hunk in mine] + [
        (hunk, ConflictResolution.THEIRS) for hunk in theirs
    ]
    region = None
    for hunk, side in sorted(hunks_with_side, key=lambda entry: (entry[0].start, entry[0].end)):
        if region and hunk.start > region.end:
            yield region
            region = None
        region = region or _MergeRegion(hunk.start, hunk.end, [], [])
        region = region.updated(end=max(region.end, hunk.end))
        (region.mine if side is ConflictResolution.MINE else region.theirs).append(hunk)
    if region:
        yield region


def _merge_region(
    base_lines: Lines,
    region: _MergeRegion,
    merge_result: MergeResult,
    reason: str,
    keep_repeats: bool,
) -> Lines:
    mine, theirs = (
        _apply_hunks(base_lines, region, region.mine),
        _apply_hunks(base_lines, region, region.theirs),
    )
    if not region.theirs or mine == theirs:
        return mine
    if not region.mine:
        return theirs
    if _are_hunks_independent(region):
        return _interleave_hunks(base_lines, region, keep_repeats)
    drops_lines = len(theirs) < region.end - region.start
    if not keep_repeats and not drops_lines and _contains_subsequence(mine, theirs):
        return mine  # The user's lines already include the template's change.
    resolution = merge_result.resolve_conflict(
        reason, "".join(mine), "".join(theirs), tuple(ConflictResolution)
    )
    if resolution is ConflictResolution.MARKERS:
        return ["<<<<<<< mine\n", *mine, "=======\n", *theirs, ">>>>>>> theirs\n"]
    return theirs if resolution is ConflictResolution.THEIRS else mine


def _apply_hunks(base_lines: Lines, region: _MergeRegion, hunks: list[Hunk]) -> Lines:
    result: list[str] = []
    cursor = region.start
    for hunk in hunks:
        result += [*base_lines[cursor : hunk.start], *hunk.lines]
        cursor = hunk.end
    return [*result, *base_lines[cursor : region.end]]


def _collect_changed_indexes(hunks: list[Hunk]) -> set[int]:
    return {index for hunk in hunks for index in range(hunk.start, hunk.end)}


def _are_hunks_independent(region: _MergeRegion) -> bool:
    """Return True if the sides change disjoint lines and no template hunk splits a user hunk."""
    if _collect_changed_indexes(region.mine) & _collect_changed_indexes(region.theirs):
        return False
    interior_indexes = {index for hunk in region.mine for index in range(hunk.start + 1, hunk.end)}
    return not any(hunk.start in interior_indexes for hunk in region.theirs)


def _contains_subsequence(sequence: Lines, subsequence: Lines) -> bool:
    return len(diff.match_lines(subsequence, sequence)) == len(subsequence)


def _interleave_hunks(base_lines: Lines, region: _MergeRegion, keep_repeats: bool) -> Lines:
    """Apply the independent hunks of both sides, in base order."""
    my_additions = {hunk.start: hunk.lines for hunk in region.mine if hunk.is_insertion}
    their_additions = {hunk.start: hunk.lines for hunk in region.theirs if hunk.is_insertion}
    replacements: dict[int, Lines] = {}
    for hunk in (*region.mine, *region.theirs):
        # Replace line by line, so that an insertion between two changed lines stays between them.
        for offset, index in enumerate(range(hunk.start, hunk.end)):
            is_last = index == hunk.end - 1
            replacements[index] = hunk.lines[offset : None if is_last else offset + 1]
    result: list[str] = []
    for index in range(region.start, region.end + 1):
        result += _merge_insertions(
            my_additions.get(index, []), their_additions.get(index, []), keep_repeats
        )
        if index < region.end:
            result += replacements.get(index, base_lines[index : index + 1])
    return result


def _merge_insertions(mine: Lines, theirs: Lines, keep_repeats: bool) -> Lines:
    """Merge two insertions at the same index."""
    for longer, shorter in ((mine, theirs), (theirs, mine)):
        if _contains_subsequence(longer[: len(shorter)] if keep_repeats else longer, shorter):
            return longer
    return [*mine, *theirs]
