"""Compute a three-way merge of TOML or JSON by key. toml_text and json_text write the edits."""

import json
from enum import Enum
from typing import Any

from scaffold.formats.merge_result import MergeResult
from scaffold.system.files import Key, Table


class Absent(Enum):
    """The sentinel for a missing value, as distinct from JSON's null."""

    ABSENT = "absent"


ABSENT = Absent.ABSENT

ValuesByKey = dict[Key, Any]
KeyEdits = dict[Key, Any]  # ABSENT deletes the key.


def format_key(key: Key) -> str:
    return ".".join(key)


def flatten_table(table: Table) -> ValuesByKey:
    """Map the full key of each non-table value in `table` to that value."""
    return {key: value for key, value in _collect_leaves(table).items() if value != {}}


def _collect_leaves(table: Table, prefix: Key = ()) -> ValuesByKey:
    """Map the full key of each leaf in `table` to its value. Empty tables count as leaves."""
    values: ValuesByKey = {}
    for name, value in table.items():
        key = (*prefix, name)
        values |= _collect_leaves(value, key) if value and isinstance(value, dict) else {key: value}
    return values


def get_value(table: Table, key: Key) -> Any:
    """Return the value at `key`, or the non-table value at a prefix of `key`, or ABSENT."""
    value: Any = table
    for name in key:
        if not isinstance(value, dict):
            break
        value = value.get(name, ABSENT)
    return value


def apply_key_edits(table: Table, edits: KeyEdits) -> Table:
    """Return a copy of `table` with `edits` applied. `table` is not mutated."""
    for key, value in edits.items():
        table = _apply_key_edit(table, key, value)
    return table


def _apply_key_edit(table: Table, key: Key, value: Any) -> Table:
    name, child_key = key[0], key[1:]
    child = table.get(name)
    if not child_key:
        return table | {name: value} if value is not ABSENT else _remove_key(table, name)
    if not isinstance(child, dict):
        return table if value is ABSENT else table | {name: _apply_key_edit({}, child_key, value)}
    updated_child = _apply_key_edit(child, child_key, value)
    return table | {name: updated_child} if updated_child else _remove_key(table, name)


def _remove_key(table: Table, name: str) -> Table:
    return {other_name: value for other_name, value in table.items() if other_name != name}


def merge_keys(base: Table, mine: Table, theirs: Table, merge_result: MergeResult) -> KeyEdits:
    """Return the edits that apply the template's changes to `mine`.

    A value that the user set or deleted takes precedence.
    """
    base_values, their_values = _collect_leaves(base), _collect_leaves(theirs)
    edits: KeyEdits = {}
    for key in base_values | their_values:
        base_value, my_value, their_value = (
            get_value(base, key),
            get_value(mine, key),
            their_values.get(key, ABSENT),
        )
        is_populated = base_value == {} and my_value != {} and isinstance(my_value, dict)
        if my_value == their_value or is_populated:
            continue
        if my_value == base_value:
            edits[key] = their_value
        elif are_multiline_strings(base_value, my_value, their_value):
            merge_result.is_edited = True
            from scaffold.formats import lines

            merged = lines.merge_lines(base_value, my_value, their_value, merge_result)
            edits |= {key: merged} if merged != my_value else {}
        else:
            record_kept_value(key, my_value, merge_result)
    return edits


def are_multiline_strings(base: Any, mine: Any, theirs: Any) -> bool:
    """Return True if all values are strings and `base` is multiline, so they merge by line."""
    return all(isinstance(value, str) for value in (base, mine, theirs)) and "\n" in base


def format_value(value: Any) -> str:
    """Format `value` for display as one side of a conflict."""
    return "(none)\n" if value is ABSENT else json.dumps(value, default=str) + "\n"


def record_kept_value(key: Key, user_value: Any, merge_result: MergeResult) -> None:
    name = format_key(key)
    merge_result.add_note(
        f"`{name}` stays deleted" if user_value is ABSENT else f"kept your `{name}`"
    )
