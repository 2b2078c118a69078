"""Diff two lists of lines in linear time and memory.

difflib is quadratic or worse on repeated lines and, unlike git, does not find the shortest edit
script.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from scaffold.system.values import Value

WINDOW_SIZE = 4096  # The maximum number of lines of each list to compare at once.

Lines = Sequence[str]


class Hunk(Value, frozen=True):
    """The replacement of `old[start:end]` with `lines`."""

    start: int
    end: int
    lines: Lines

    @property
    def is_insertion(self) -> bool:
        return self.start == self.end


def compute_hunks(old: Lines, new: Lines) -> list[Hunk]:
    matched_pairs = [(-1, -1), *match_lines(old, new).items(), (len(old), len(new))]
    return [
        Hunk(old_before + 1, old_after, new[new_before + 1 : new_after])
        for (old_before, new_before), (old_after, new_after) in pairwise(matched_pairs)
        if old_after - old_before > 1 or new_after - new_before > 1
    ]


def match_lines(old: Lines, new: Lines) -> dict[int, int]:
    """Map the index of each unchanged line in `old` to its index in `new`."""
    prefix_length = suffix_length = 0
    min_length = min(len(old), len(new))
    while prefix_length < min_length and old[prefix_length] == new[prefix_length]:
        prefix_length += 1
    while (
        prefix_length + suffix_length < min_length
        and old[-1 - suffix_length] == new[-1 - suffix_length]
    ):
        suffix_length += 1
    old_end, new_end = len(old) - suffix_length, len(new) - suffix_length

    # A line that occurs in only one list cannot match, so exclude it from the search.
    common_lines = set(old[prefix_length:old_end]) & set(new[prefix_length:new_end])
    rows = [index for index in range(prefix_length, old_end) if old[index] in common_lines]
    columns = [index for index in range(prefix_length, new_end) if new[index] in common_lines]
    pairs = list(_find_common_subsequence([old[i] for i in rows], [new[j] for j in columns]))

    old_indexes = [*range(prefix_length), *(rows[i] for i, _ in pairs), *range(old_end, len(old))]
    new_indexes = [
        *range(prefix_length),
        *(columns[j] for _, j in pairs),
        *range(new_end, len(new)),
    ]
    old_indexes = _slide_hunks(old, old_indexes, _find_changed_gaps(new_indexes, len(new)))
    new_indexes = _slide_hunks(new, new_indexes, _find_changed_gaps(old_indexes, len(old)))
    return dict(zip(old_indexes, new_indexes, strict=True))


def _find_changed_gaps(matched_indexes: list[int], length: int) -> set[int]:
    """Return the indexes of the non-empty gaps.

    Gap n contains the changed lines that follow the first n matched lines.
    """
    bounds = pairwise([-1, *matched_indexes, length])
    return {gap for gap, (before, after) in enumerate(bounds) if after - before > 1}


def _slide_hunks(
    lines: Lines, matched_indexes: list[int], other_changed_gaps: set[int]
) -> list[int]:
    """Move each hunk whose position is ambiguous to the position that git chooses.

    The hunk is joined with adjacent hunks and moved as far down as possible, unless it can be
    aligned with one of `other_changed_gaps`.
    """
    matched_indexes = [-1, *matched_indexes, len(lines)]  # Gap n: between items n and n + 1.
    last_gap = len(matched_indexes) - 2
    remaining_steps = 8 * len(lines)  # Sliding is cosmetic, so cap it to stay linear.

    def slide_gap_up(gap: int) -> int:
        nonlocal remaining_steps
        remaining_steps -= 1
        matched_indexes[gap] = matched_indexes[gap + 1] - 1
        return gap - 1

    gap = 0
    while gap <= last_gap and remaining_steps > 0:
        width = 1
        aligned_gap = None
        while (
            width != matched_indexes[gap + 1] - matched_indexes[gap]
        ):  # Until no more hunks are joined.
            width = matched_indexes[gap + 1] - matched_indexes[gap]
            while gap and lines[matched_indexes[gap]] == lines[matched_indexes[gap + 1] - 1]:
                gap = slide_gap_up(gap)
            aligned_gap = gap if gap in other_changed_gaps else None
            while (
                gap < last_gap
                and lines[matched_indexes[gap] + 1] == lines[matched_indexes[gap + 1]]
            ):
                matched_indexes[gap + 1] = matched_indexes[gap] + 1
                gap += 1
                aligned_gap = gap if gap in other_changed_gaps else aligned_gap
        while aligned_gap is not None and gap > aligned_gap:
            gap = slide_gap_up(gap)
        gap += 1
    return matched_indexes[1:-1]


def _find_common_subsequence(old: Lines, new: Lines) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of a longest common subsequence, exact within each window."""
    i = j = 0
    while i < len(old) and j < len(new):
        if old[i] == new[j]:
            yield i, j
            i, j = i + 1, j + 1
            continue
        old_end, new_end = min(i + WINDOW_SIZE, len(old)), min(j + WINDOW_SIZE, len(new))
        table = _build_length_table(old[i:old_end][::-1], new[j:new_end][::-1])
        # Lookahead is too short near the end of a window, so windows overlap by half.
        old_stop = old_end if old_end == len(old) else i + WINDOW_SIZE // 2
        new_stop = new_end if new_end == len(new) else j + WINDOW_SIZE // 2
        while i < old_stop and j < new_stop:
            if old[i] == new[j]:
                yield i, j
                i, j = i + 1, j + 1
            elif (table[old_end - i] >> (new_end - j - 1)) & 1:
                j += 1
            else:
                i += 1


def _build_length_table(old: Lines, new: Lines) -> list[int]:
    """Build the dynamic programming table of subsequence lengths, with one bit vector per row.

    Bit j of row i is set if `new[j]` does not increase the length for `old[:i]` and `new[:j]`.
    """
    masks_by_line: dict[str, int] = {}
    for j, line in enumerate(new):
        masks_by_line[line] = masks_by_line.get(line, 0) | (1 << j)
    row = all_bits = (1 << len(new)) - 1
    table = [row]
    for line in old:
        match_bits = row & masks_by_line.get(line, 0)
        row = ((row + match_bits) | (row - match_bits)) & all_bits
        table.append(row)
    return table
