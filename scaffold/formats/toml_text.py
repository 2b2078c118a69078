"""Set and delete keys in TOML, preserving all other bytes.

Deleting a key is the exact inverse of adding it, which the `remove` command requires. Neither
tomlkit nor tomlrt guarantees that for every file layout. Each result is validated with tomli.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from scaffold.formats import keys
from scaffold.formats.keys import ABSENT, KeyEdits
from scaffold.formats.text import (
    detect_line_ending,
    normalize_newlines,
    restore_newlines,
    split_lines,
)
from scaffold.formats.toml_outline import TomlEntry, extract_comments, parse_outline
from scaffold.system.errors import ConfigError, ParseError
from scaffold.system.files import BOM, Key, parse_toml


class TomlLiteral(NamedTuple):
    """A value in an edit, to be written exactly as `text`."""

    text: str


def edit_toml(
    text: str,
    edits: KeyEdits,
    path: str,
    *,
    keep_headers: Collection[Key] = (),
    last_table: Key = (),
) -> str:
    """Return `text` with `edits` applied. `path` names the file in error messages.

    A header is deleted with its last key, unless it is in `keep_headers`. A new table is appended,
    or inserted before `last_table` if that is the final table.
    """
    if not edits:
        return text
    values = {
        key: parse_toml(f"v = {value.text}", path)["v"] if isinstance(value, TomlLiteral) else value
        for key, value in edits.items()
    }
    expected = keys.apply_key_edits(parse_toml(text, path), values)
    eol = "\r\n" if detect_line_ending(text) == "\r\n" else "\n"
    lacks_final_newline = text not in ("", BOM) and not text.endswith("\n")
    edited = text + eol if lacks_final_newline else text
    try:
        for key, value in edits.items():
            if value is ABSENT:
                edited = _delete_key(edited, key, keep_headers)
            else:
                edited = _set_key(
                    edited, key, _format_literal(value).replace("\n", eol), eol, last_table
                )
        if lacks_final_newline:
            edited = re.sub(r"\r?\n\Z", "", edited)
        if keys.flatten_table(parse_toml(edited, path)) == keys.flatten_table(expected):
            return edited
    except (ParseError, ValueError):
        pass
    names = ", ".join(f"`{keys.format_key(key)}`" for key in edits)
    raise ConfigError(
        f"{path}: cannot change {names} without disturbing other settings. "
        "Write each table contiguously under its own [header], then try again."
    )


def remove_obsolete_comments(text: str, base: str, target: str) -> str:
    """Delete from `text` the comment lines that are in `base` but not in `target`."""
    obsolete_comments = set(extract_comments(base)) - set(extract_comments(target))
    segments = []
    cursor = 0
    for entry in parse_outline(text):
        segments += [
            _remove_comment_lines(text[cursor : entry.start], obsolete_comments),
            text[entry.start : entry.end],
        ]
        cursor = entry.end
    return "".join(segments) + _remove_comment_lines(text[cursor:], obsolete_comments)


def _remove_comment_lines(trivia: str, obsolete_comments: set[str]) -> str:
    """Delete `obsolete_comments` from `trivia`, the text between two entries.

    Inline comments are preserved.
    """
    kept_lines = (
        line
        for line in split_lines(trivia)
        if not (line.startswith("#") and extract_comments(line)[0] in obsolete_comments)
    )
    return "".join(kept_lines)


def append_new_comments(text: str, base: str, other: str) -> str:
    """Append the comments that `other` added to `base`, unless `text` already has them."""
    existing_comments = {*extract_comments(base), *extract_comments(text)}
    added = "".join(
        f"# {comment}\n" for comment in extract_comments(other) if comment not in existing_comments
    )
    return restore_newlines(text, normalize_newlines(text) + added) if added else text


def find_content_start(text: str) -> int:
    """Return the offset after the BOM and `#:schema` lines, which must precede every key."""
    match = re.match(f"{BOM}?(?:#:.*\n)*", text)
    return match.end() if match else 0


def find_literal(text: str, key: Key) -> str:
    """Return the value at `key` as it is written in `text`. The key must have a value."""
    entry = next(entry for entry in _walk_entries(parse_outline(text)) if entry.key == key)
    return text[entry.value_start : entry.end]


def find_empty_headers(text: str) -> set[Key]:
    """Return the headers in `text` that have no keys."""
    entries = parse_outline(text)
    return {entry.key for entry in entries if entry.is_header} - {e.container for e in entries}


def _has_prefix(key: Key, prefix: Key) -> bool:
    return key[: len(prefix)] == prefix


def _walk_entries(entries: Iterable[TomlEntry]) -> Iterator[TomlEntry]:
    for entry in entries:
        yield entry
        yield from _walk_entries(entry.members or ())


def _set_key(text: str, key: Key, literal: str, eol: str, last_table: Key) -> str:
    entries = parse_outline(text)
    for entry in _walk_entries(entries):
        if entry.key == key and not entry.is_header:
            return text[: entry.value_start] + literal + text[entry.end :]
        is_leaf = not entry.is_header and entry.members is None
        if _has_prefix(entry.key, key) or (is_leaf and _has_prefix(key, entry.key)):
            conflicting_key = min(key, entry.key, key=len)
            return _set_key(_delete_key(text, conflicting_key, ()), key, literal, eol, last_table)
    return _add_key(text, entries, key, literal, eol, last_table)


def _add_key(
    text: str, entries: list[TomlEntry], key: Key, literal: str, eol: str, last_table: Key
) -> str:
    """Add `key` to its table in the table's existing syntax, because TOML forbids redefinition."""
    table = key[:-1]

    def format_pair(container: Key) -> str:
        return f"{_format_toml_key(key[len(container) :])} = {literal}"

    inline_tables = [entry for entry in _walk_entries(entries) if entry.members is not None]
    if enclosing_tables := [entry for entry in inline_tables if _has_prefix(table, entry.key)]:
        inline = enclosing_tables[-1]
        position = inline.members[-1].end if inline.members else inline.value_start + 1
        separator = ", " if inline.members else ""
        return text[:position] + separator + format_pair(inline.key) + text[position:]

    if not table:  # At the start, the key is outside every table and displaces no comment.
        position = find_content_start(text)
        return text[:position] + format_pair(()) + eol + text[position:]

    for entry in reversed(entries):
        is_table_header = entry.is_header and entry.key == table
        is_sibling = not entry.is_header and _has_prefix(entry.key, table)
        if is_table_header or (is_sibling and len(entry.container) <= len(table)):
            position = text.index("\n", entry.end) + 1
            container = table if is_table_header else entry.container
            return text[:position] + format_pair(container) + eol + text[position:]

    section = f"[{_format_toml_key(table)}]{eol}{format_pair(table)}{eol}"
    last_header = next((entry for entry in reversed(entries) if entry.is_header), None)
    if (
        last_header
        and last_header.key == last_table
        and text.endswith(eol * 2, 0, last_header.start)
    ):
        return text[: last_header.start] + section + eol + text[last_header.start :]
    return text + section if text in ("", BOM) else text + eol + section


def _delete_key(text: str, key: Key, keep_headers: Collection[Key]) -> str:
    """Delete the value or the whole table at `key`, preserving comments."""
    entries = parse_outline(text)
    for inline in _walk_entries(entries):
        for index, member in enumerate(inline.members or ()):
            if _has_prefix(member.key, key) and len(inline.key) < len(key):
                return _delete_key(_delete_member(text, inline, index), key, keep_headers)

    entries_to_delete = {entry.start: entry for entry in entries if _has_prefix(entry.key, key)}
    affected_tables = {entry.container for entry in entries_to_delete.values()}
    nonempty_tables = {entry.container for entry in entries if entry.start not in entries_to_delete}
    emptied_tables = affected_tables - nonempty_tables - set(keep_headers)
    headers = (entry for entry in entries if entry.is_header and entry.key in emptied_tables)
    return delete_entries(text, {*entries_to_delete.values(), *headers})


def delete_entries(text: str, entries: Collection[TomlEntry]) -> str:
    """Delete the lines of `entries` from `text`, preserving their inline comments."""
    segments = []
    cursor = 0
    for entry in sorted(entries, key=lambda entry: entry.start):
        line_start = max(text.rfind("\n", 0, entry.start) + 1, int(text.startswith(BOM)))
        line_end = text.index("\n", entry.end) + 1
        before, comment = text[cursor:line_start], text[entry.end : line_end].lstrip()
        if entry.is_header and not comment:  # Remove the blank line from `_add_key`.
            before = re.sub(r"(?:\A|(?<=[\n\ufeff]))\r?\n\Z", "", before)
        segments += [before, comment]
        cursor = line_end
    return "".join(segments) + text[cursor:]


def _delete_member(text: str, inline: TomlEntry, index: int) -> str:
    """Delete member `index` of the table `inline`, and one comma.

    TOML 1.1 allows newlines, comments and a trailing comma there. The comments are preserved.
    """
    members = inline.members or ()
    start, end = members[index].start, members[index].end
    if index and text[members[index - 1].end : start].strip(" \t") == ",":
        return text[: members[index - 1].end] + text[end:]  # The inverse of `_add_key`.
    if comma := re.compile(r"((?:\s|#[^\n]*+)*+),[ \t]*+").match(text, end):
        return _join_around_deletion(text[:start], comma[1].lstrip(" \t") + text[comma.end() :])
    return _join_around_deletion(text[:start], text[end:])


def _join_around_deletion(before: str, after: str) -> str:
    """Concatenate `before` and `after`, without the line between them if it is blank."""
    blank_rest = re.match(r"[ \t]*+\r?\n", after)
    if blank_rest and before.rstrip(" \t").endswith("\n"):
        return before.rstrip(" \t") + after[blank_rest.end() :]
    return before + after


def _format_toml_key(key: Key) -> str:
    is_bare = re.compile(r"[A-Za-z0-9_-]+").fullmatch
    return ".".join(name if is_bare(name) else _quote_string(name) for name in key)


def _quote_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _format_literal(value: Any) -> str:
    if isinstance(value, TomlLiteral):
        return value.text
    if isinstance(value, str) and "\n" in value:
        escaped = (_quote_string(line)[1:-1].replace('\\"', '"') for line in value.split("\n"))
        return '"""\n' + "\n".join(escaped).replace('"""', '""\\"') + '"""'
    if isinstance(value, str):
        return _quote_string(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_format_literal, value))}]"
    if isinstance(value, dict):
        pairs = (
            f"{_format_toml_key((name,))} = {_format_literal(member_value)}"
            for name, member_value in value.items()
        )
        return f"{{ {', '.join(pairs)} }}"
    return str(value).lower() if isinstance(value, bool) else str(value)
