"""Format a change to a file as a patch for `git apply`, without printing its private lines."""

import re
from collections.abc import Collection, Iterator

from scaffold.formats import diff
from scaffold.formats.diff import Hunk, Lines
from scaffold.formats.text import split_lines
from scaffold.system.values import Value

CONTEXT_LINE_COUNT = 3
REDACTED = "(not shown)"


class _HunkGroup(Value, frozen=True):
    """Consecutive hunks that, with their context, cover `old[start:end]`."""

    start: int
    end: int
    hunks: list[Hunk]


def format_file_patch(
    path: str, old: str | None, new: str | None, private_lines: Collection[str] = ()
) -> str:
    """Return the patch from `old` to `new`. Either is None if that file does not exist."""
    header = format_header(path, old, new)
    if not old and not new:
        return header
    header += "--- /dev/null\n" if old is None else f"--- a/{path}\n"
    header += "+++ /dev/null\n" if new is None else f"+++ b/{path}\n"
    return header + format_hunks(old or "", new or "", private_lines)


def format_header(path: str, old: str | None, new: str | None) -> str:
    header = f"diff --git a/{path} b/{path}\n"
    if old is None:
        return f"{header}new file mode 100644\n"
    return f"{header}deleted file mode 100644\n" if new is None else header


def format_copy_patch(source_path: str, path: str) -> str:
    """Return the patch that creates `path` as a copy of `source_path`."""
    return (
        f"diff --git a/{source_path} b/{path}\nsimilarity index 100%\n"
        f"copy from {source_path}\ncopy to {path}\n"
    )


def format_hunks(old: str, new: str, private_lines: Collection[str] = ()) -> str:
    """Return the unified diff from `old` to `new`, without the file header.

    The context ends before any of `private_lines`, and one that changes is redacted.
    """
    old_lines = split_lines(old)
    output_lines: list[str] = []
    line_offset = 0
    for group in _group_hunks(old_lines, split_lines(new), private_lines):
        start, end = group.start, group.end
        line_delta = sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in group.hunks)
        output_lines.append(
            f"@@ -{_format_range(start, end)} "
            f"+{_format_range(start + line_offset, end + line_offset + line_delta)} @@\n"
        )
        line_offset += line_delta
        for hunk in group.hunks:
            removed_lines = old_lines[hunk.start : hunk.end]
            output_lines += _prefix_lines(" ", old_lines[start : hunk.start])
            output_lines += _prefix_lines("-", redact_lines(removed_lines, private_lines))
            output_lines += _prefix_lines("+", redact_lines(hunk.lines, private_lines))
            start = hunk.end
        output_lines += _prefix_lines(" ", old_lines[start:end])
    return "".join(output_lines)


def can_git_apply(old: str, new: str, private_lines: Collection[str]) -> bool:
    """Return True if `git apply` accepts the hunks that `format_hunks` returns."""
    old_lines = split_lines(old)
    for group in _group_hunks(old_lines, split_lines(new), private_lines):
        # Git anchors a hunk without trailing context at the end, and one on line 1 at the start.
        has_trailing_context = group.end > group.hunks[-1].end
        if (
            not has_trailing_context and group.end < len(old_lines)
        ) or group.start == group.end == 1:
            return False
        for hunk in group.hunks:
            changed_lines = (*old_lines[hunk.start : hunk.end], *hunk.lines)
            if any(line in private_lines for line in changed_lines):
                return False
    return True


def redact_lines(lines: Lines, private_lines: Collection[str]) -> list[str]:
    """Return `lines`, with each of `private_lines` reduced to its key, if it has one."""

    def redact_line(line: str) -> str:
        key = re.match(r"""[ \t]*+[\w.-]++[ \t]*+=[ \t]*+(?=["'\[{\w])""", line)
        return f"{key[0] if key else ''}{REDACTED}\n"

    return [redact_line(line) if line in private_lines else line for line in lines]


def _group_hunks(old: Lines, new: Lines, private_lines: Collection[str]) -> list[_HunkGroup]:
    """Add context to each hunk from `old` to `new`, and group those whose context touches."""
    groups: list[_HunkGroup] = []
    for hunk in diff.compute_hunks(old, new):
        start, end = hunk.start, hunk.end
        min_start, max_end = (
            max(start - CONTEXT_LINE_COUNT, 0),
            min(end + CONTEXT_LINE_COUNT, len(old)),
        )
        while start > min_start and old[start - 1] not in private_lines:
            start -= 1
        while end < max_end and old[end] not in private_lines:
            end += 1
        if groups and start <= groups[-1].end:
            groups[-1].hunks.append(hunk)
            groups[-1] = groups[-1].updated(end=end)
        else:
            groups.append(_HunkGroup(start, end, [hunk]))
    return groups


def _format_range(start: int, end: int) -> str:
    first_line = start + 1 if end > start else start
    return f"{first_line},{end - start}"


def _prefix_lines(prefix: str, lines: Lines) -> Iterator[str]:
    for line in lines:
        ending = "" if line.endswith("\n") else "\n\\ No newline at end of file\n"
        yield prefix + line + ending
