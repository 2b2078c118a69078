"""Edit a TOML text that is invalid because it defines a key or a table twice.

A merge by line yields such a text if both sides add the same definition at different positions.
Each function raises ValueError or IndexError if the text also has a syntax error.
"""

from collections.abc import Collection

import tomli

from scaffold.formats.keys import ValuesByKey, apply_key_edits
from scaffold.formats.toml_outline import TomlEntry, parse_outline
from scaffold.formats.toml_text import delete_entries
from scaffold.system.files import Key, Table


def merge_duplicates(text: str, keys: Collection[Key]) -> str:
    """Merge the sections of each table of `keys`, and delete the exact repeats of `keys`.

    Every comment is preserved, and every value stays in its table. `text` must end with a newline.
    """
    entries = parse_outline(text)
    repeats = [
        entry
        for key in keys
        for entry in _list_repeats(text, [it for it in entries if it.key == key])
    ]
    text = delete_entries(text, repeats)
    for table in dict.fromkeys(key[:-1] for key in keys):
        while (merged := _merge_next_section(text, table)) != text:
            text = merged
    return text


def find_redefined_keys(text: str, keys: Collection[Key]) -> set[Key]:
    """Return those of `keys` that have two values, or whose table has two definitions."""
    entries = parse_outline(text)
    headers = {entry.key for entry in entries if entry.is_header}
    pairs = [entry for entry in entries if not entry.is_header]

    def defines_table(entry: TomlEntry, table: Key) -> bool:
        is_dotted = entry.key[: len(table)] == table and len(entry.container) < len(table)
        return is_dotted or table[: len(entry.key)] == entry.key

    return {
        key
        for key in keys
        if sum(entry.key == key for entry in pairs) > 1
        or (key[:-1] in headers and any(defines_table(entry, key[:-1]) for entry in pairs))
    }


def delete_values(text: str, values: ValuesByKey) -> str:
    """Delete each line that sets one of `values`, and each header that this leaves without keys."""
    entries = parse_outline(text)
    pairs = [entry for entry in entries if not entry.is_header]
    deleted = [it for it in pairs if it.key in values and _parse_value(text, it) == values[it.key]]
    remaining_tables = {entry.container for entry in pairs if entry not in deleted}
    emptied_tables = {entry.container for entry in deleted} - remaining_tables
    headers = [entry for entry in entries if entry.is_header and entry.key in emptied_tables]
    return delete_entries(text, [*deleted, *headers])


def parse_last_values(text: str) -> Table:
    """Parse `text`, where a later definition of a key replaces an earlier one."""
    pairs = (entry for entry in parse_outline(text) if not entry.is_header)
    return apply_key_edits({}, {entry.key: _parse_value(text, entry) for entry in pairs})


def _parse_value(text: str, entry: TomlEntry) -> object:
    return tomli.loads(f"v = {text[entry.value_start : entry.end]}")["v"]


def _list_repeats(text: str, entries: list[TomlEntry]) -> list[TomlEntry]:
    """Return each of `entries` that has the value of an earlier one."""
    pairs = [entry for entry in entries if not entry.is_header]
    values = [_parse_value(text, entry) for entry in pairs]
    return [entry for index, entry in enumerate(pairs) if values[index] in values[:index]]


def _merge_next_section(text: str, table: Key) -> str:
    """Move the keys under the second header of `table` to the first, and delete that header."""
    entries = parse_outline(text)
    indexes = [i for i, entry in enumerate(entries) if entry.is_header and entry.key == table]
    if len(indexes) < 2:
        return text

    def find_line_end(index: int) -> int:
        return text.index("\n", entries[index].end) + 1

    def find_section_end(index: int) -> int:
        while index + 1 < len(entries) and not entries[index + 1].is_header:
            index += 1
        return find_line_end(index)

    position, start = find_section_end(indexes[0]), find_line_end(indexes[1])
    end = find_section_end(indexes[1])
    without_body = delete_entries(text[:start] + text[end:], [entries[indexes[1]]])
    return text[:position] + text[start:end] + without_body[position:]
