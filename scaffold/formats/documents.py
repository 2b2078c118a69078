"""Compare and merge whole files, dispatching on the file format.

Each format's editor is imported lazily, because most runs change no file of that format.
"""

import json
from functools import lru_cache

from scaffold.formats import commonmark, keys
from scaffold.formats.file_format import FileFormat, detect_format
from scaffold.formats.merge_result import ConflictResolution, MergeResult
from scaffold.formats.text import normalize_newlines, restore_newlines
from scaffold.system.digests import compute_digest
from scaffold.system.errors import ParseError
from scaffold.system.files import Table, encode_text, parse_json, parse_toml


@lru_cache(maxsize=64)
def parse_document(path: str, text: str) -> Table:
    """Parse `text` in the format of `path`. Do not mutate the cached result.

    Return an empty table for a format without keys.
    """
    file_format = detect_format(path)
    if file_format is FileFormat.TOML:
        return parse_toml(text, path)
    return parse_json(text, path) if file_format is FileFormat.JSON else {}


def parse_document_if_valid(path: str, text: str) -> Table:
    return parse_document(path, text) if is_valid_document(path, text) else {}


def is_valid_document(path: str, text: str) -> bool:
    try:
        parse_document(path, text)
    except ParseError:
        return False
    return True


@lru_cache(maxsize=64)  # The repositories in a batch mostly contain identical files.
def compute_content_digest(path: str, text: str) -> str:
    """Return a digest of `text` that ignores changes made by an editor or a formatter.

    Stored state holds these digests. For Markdown, only `is_edited` proves that there is no edit.
    """
    return compute_digest(
        encode_text(json.dumps(_normalize_content(path, text), sort_keys=True, default=str))
    )


def _normalize_content(path: str, text: str) -> object:
    file_format = detect_format(path)
    if file_format is FileFormat.MARKDOWN:
        from scaffold.formats import markdown

        return markdown.normalize_markdown(text)
    if file_format is FileFormat.TEXT or not is_valid_document(path, text):
        return normalize_newlines(text)
    if file_format is FileFormat.JSON:
        return parse_document(path, text)
    from scaffold.formats import toml_outline

    return parse_document(path, text), sorted(toml_outline.extract_comments(text))


def is_edited(path: str, base: str, local: str) -> bool:
    if normalize_newlines(local) == normalize_newlines(base):
        return False
    if detect_format(path) is FileFormat.MARKDOWN:
        return not commonmark.has_same_content(base, repair_front_matter(path, base, local))
    return compute_content_digest(path, local) != compute_content_digest(path, base)


def repair_front_matter(path: str, base: str, local: str) -> str:
    """Return `local` with its front matter restored, if a formatter corrupted it."""
    if detect_format(path) is FileFormat.MARKDOWN and normalize_newlines(local).startswith("___"):
        from scaffold.formats import markdown

        return markdown.restore_front_matter(base, local)
    return local


def merge_document(path: str, base: str, local: str, target: str, merge_result: MergeResult) -> str:
    local = repair_front_matter(path, base, local)
    if not is_edited(path, base, local):
        return local if target == base else restore_newlines(local, normalize_newlines(target))
    file_format = detect_format(path)
    if file_format is FileFormat.MARKDOWN:
        merge_result.is_edited = True
        if target == base:
            return local
        from scaffold.formats import markdown

        return markdown.merge_markdown(base, local, target, merge_result)
    if file_format is FileFormat.TEXT:
        from scaffold.formats import lines

        merge_result.is_edited = True
        return lines.merge_lines(base, local, target, merge_result)
    edits = keys.merge_keys(
        parse_document(path, base),
        parse_document(path, local),
        parse_document(path, target),
        merge_result,
    )
    merge_result.is_edited |= not merge_result.notes
    merged = apply_edits(path, local, edits)
    if file_format is FileFormat.JSON or target == base:
        return merged
    from scaffold.formats import toml_text

    return toml_text.remove_obsolete_comments(merged, base, target)


def apply_edits(path: str, text: str, edits: keys.KeyEdits) -> str:
    """Return the TOML or JSON document `text` with `edits` applied."""
    if not edits:
        return text
    if detect_format(path) is FileFormat.JSON:
        from scaffold.formats import json_text

        return restore_newlines(
            text, json_text.format_json(keys.apply_key_edits(parse_document(path, text), edits))
        )
    from scaffold.formats import toml_text

    return toml_text.edit_toml(text, edits, path)


def merge_user_edits(
    path: str, base: str | None, mine: str, theirs: str | None, merge_result: MergeResult
) -> str:
    """Merge two users' edits to any part of a file, including comments.

    `base` or `theirs` is None if that file does not exist. The result parses if both sides do.
    """
    from scaffold.formats import lines, markdown

    if base is not None and theirs is not None:
        if not is_edited(path, base, theirs):
            return mine
        if not is_edited(path, base, mine):
            return theirs
    reason = "both sides changed the same lines"
    if detect_format(path) is FileFormat.MARKDOWN:
        theirs = markdown.restore_layout(base or "", theirs or "")
        return markdown.merge_markdown(
            normalize_newlines(base or ""), mine, normalize_newlines(theirs), merge_result, reason
        )
    if detect_format(path) is FileFormat.TEXT:
        return lines.merge_lines(base or "", mine, theirs or "", merge_result, reason)
    trial_result = MergeResult.create_silent()
    merged = lines.merge_lines(base or "", mine, theirs or "", trial_result, keep_repeats=True)
    if not trial_result.conflicts and is_valid_document(path, merged):
        if not all(is_valid_document(path, text) for text in filter(None, (base, mine, theirs))):
            return merged
        # A merge by line can move a key into a table that the other side inserted above it.
        merged_by_key = _merge_user_edits_by_key(path, base, mine, theirs, trial_result)
        is_same = parse_document(path, merged_by_key) == parse_document(path, merged)
        if is_same or trial_result.conflicts:  # Such as two additions to one array.
            return merged
    return _merge_user_edits_by_key(path, base, mine, theirs, merge_result)


def _merge_user_edits_by_key(
    path: str, base: str | None, mine: str, theirs: str | None, merge_result: MergeResult
) -> str:
    from scaffold.formats import lines

    base_table, my_table, their_table = (
        parse_document(path, text) if text else {} for text in (base, mine, theirs)
    )
    edits: keys.KeyEdits = {}
    for key in keys.flatten_table(base_table) | keys.flatten_table(their_table):
        base_value, my_value, their_value = (
            keys.get_value(table, key) for table in (base_table, my_table, their_table)
        )
        if their_value in (base_value, my_value):
            continue
        reason = f"both sides changed `{keys.format_key(key)}`"
        if my_value == base_value:
            edits[key] = their_value
        elif keys.are_multiline_strings(base_value, my_value, their_value):
            edits[key] = lines.merge_lines(base_value, my_value, their_value, merge_result, reason)
        elif (
            merge_result.resolve_conflict(
                reason, keys.format_value(my_value), keys.format_value(their_value)
            )
            is ConflictResolution.THEIRS
        ):
            edits[key] = their_value
    merged = apply_edits(path, mine, edits)
    if detect_format(path) is FileFormat.JSON:
        return merged
    from scaffold.formats import toml_text

    return toml_text.append_new_comments(merged, base or "", theirs or "")
