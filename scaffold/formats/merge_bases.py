"""Determine which template text a working file derives from, after git merged two renderings.

That text is the file's merge base. A plan replaces only the base's text, so a wrong base cannot
delete a line that the user wrote.
"""

import json
from collections.abc import Sequence
from typing import Any

from scaffold.formats import diff, documents, keys, markdown, toml_duplicates
from scaffold.formats.file_format import FileFormat, detect_format
from scaffold.formats.keys import ABSENT
from scaffold.formats.merge_result import ConflictResolution, MergeResult
from scaffold.formats.text import normalize_newlines, split_lines


def merge_renderings(
    path: str, ancestor: str | None, mine: str | None, theirs: str | None
) -> str | None:
    """Return the merge base of `path` if git's merge of the file stands."""
    if ancestor is None or mine is None or theirs is None:
        return theirs if mine is None else mine
    silent_result = MergeResult.create_silent(ConflictResolution.MINE)
    return documents.merge_user_edits(path, ancestor, mine, theirs, silent_result)


def remove_outdated_lines(path: str, rendered: Sequence[str | None], working: str) -> str:
    """Return `working` without the lines that one side rendered and the other side replaced."""
    lines, base = split_lines(working), merge_renderings(path, *rendered) or ""
    for text in rendered[1:]:
        old_lines = split_lines(text or "")
        current = diff.match_lines(old_lines, split_lines(base))
        for old_index, index in diff.match_lines(
            old_lines, [*map(normalize_newlines, lines)]
        ).items():
            lines[index] = lines[index] if old_index in current else ""
    return "".join(lines)


def adopt_rendering(path: str, base: str, rendered: str, working: str, other: str) -> str:
    """Return `base` with each part of one side's `rendered` text that `working` has in its place.

    A part that the `other` side committed too is left out, because that side's user wrote it.
    """
    if base == rendered or not documents.is_edited(path, other, working):
        return base
    if not documents.is_edited(path, rendered, working):
        return rendered
    texts = [base, rendered, working, other]
    if detect_format(path) in (FileFormat.MARKDOWN, FileFormat.TEXT):
        if detect_format(path) is FileFormat.MARKDOWN:  # Undo what a formatter changed.
            texts[2] = markdown.restore_layout(rendered, markdown.restore_layout(base, working))
        return "".join(_adopt_lines(*(split_lines(normalize_newlines(text)) for text in texts)))
    tables = [documents.parse_document_if_valid(path, text) for text in texts]
    if not documents.is_valid_document(path, working):
        if detect_format(path) is not FileFormat.TOML:
            return base
        try:
            tables[2] = toml_duplicates.parse_last_values(working)
        except (ValueError, IndexError):  # The text has a syntax error.
            return base
    edits: keys.KeyEdits = {}
    for key in keys.flatten_table(tables[0]) | keys.flatten_table(tables[1]):
        values = [keys.get_value(table, key) for table in tables]
        if (value := _adopt_value(values)) != values[0]:
            edits[key] = value
    return documents.apply_edits(path, base, edits)


def _adopt_value(values: list[Any]) -> Any:
    base, rendered, working, other = values
    if keys.are_multiline_strings(base, rendered, working):
        texts = (value if isinstance(value, str) else "" for value in values)
        return "".join(_adopt_lines(*map(split_lines, texts)))
    if base != rendered and all(value is ABSENT or isinstance(value, list) for value in values):
        lists: list[list[Any]] = [[] if value is ABSENT else value for value in values]
        items = ([json.dumps(item, sort_keys=True, default=str) for item in x] for x in lists)
        return list(map(json.loads, _adopt_lines(*items))) or ([] if [] in values[:2] else ABSENT)
    return rendered if rendered == working != other else base


def _adopt_lines(base: Sequence[str], rendered: Sequence[str], *texts: Sequence[str]) -> list[str]:
    """Do `adopt_rendering` by position. `texts` are the working lines, then the other side's."""
    matches = [(diff.match_lines(base, text), diff.match_lines(rendered, text)) for text in texts]
    result: list[str] = []
    cursor = offset = 0
    for hunk in diff.compute_hunks(base, rendered):
        old_range = range(hunk.start, hunk.end)
        new_range = range(hunk.start + offset, hunk.start + offset + len(hunk.lines))
        offset += len(new_range) - len(old_range)
        (has_old, has_new), in_other = (
            (
                any(index in old and base[index].strip() for index in old_range),
                any(index in new and rendered[index].strip() for index in new_range),
            )
            for old, new in matches
        )
        is_deletion = not has_old and not "".join(hunk.lines).strip()
        if (has_old, has_new) == in_other or not (has_new or is_deletion):
            continue
        old, new = matches[0]
        lines_by_index = {old[index]: base[index] for index in old_range if index in old} | {
            new[index]: rendered[index] for index in new_range if index in new
        }
        both_sides = [line for _, line in sorted(lines_by_index.items())]
        result += [*base[cursor : hunk.start], *(both_sides if has_old else hunk.lines)]
        cursor = hunk.end
    return [*result, *base[cursor:]]
