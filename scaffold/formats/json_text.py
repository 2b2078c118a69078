"""Write JSON: serialize a whole document, or edit one member and preserve all other bytes."""

import json
import re
from typing import Any

from scaffold.formats import spans
from scaffold.formats.spans import Span
from scaffold.formats.text import detect_line_ending
from scaffold.system.values import Value

JsonPath = tuple[str | int, ...]

_PRETTIER_WIDTH = 80


class _JsonMember(Value, frozen=True):
    name: str | int
    span: Span
    value_start: int


def format_json(value: Any) -> str:
    """Serialize `value` as prettier formats it: a list is written on one line if it fits."""
    scalar = r'(?:"(?:[^"\\\n]++|\\.)*+"|[\w.+-]++)'
    flat_list = rf"(?m)^(.*\[)\n((?: *+{scalar},?\n)++) *+(\],?)$"

    def collapse_short_list(match: re.Match[str]) -> str:
        line = match[1] + " ".join(item.strip() for item in match[2].splitlines()) + match[3]
        return line if len(line) <= _PRETTIER_WIDTH else match[0]

    return re.sub(flat_list, collapse_short_list, json.dumps(value, indent=2)) + "\n"


def append_member(text: str, container: JsonPath, value: Any, name: str | None = None) -> str:
    """Append `value` to `container`, which is an object if `name` is given and otherwise a list."""
    content_start, members = _parse_members(text, container)
    member = _format_nested(
        text, f"\n{json.dumps(name)}: " if name else "\n", value, len(container)
    )
    position = members[-1].span.end if members else content_start
    return text[:position] + ("," if members else "") + member + text[position:]


def replace_item(text: str, container: JsonPath, index: int, value: Any) -> str:
    """Replace the item at `index` of the list at `container` with `value`."""
    span = _parse_members(text, container)[1][index].span
    return text[: span.start] + _format_nested(text, "", value, len(container)) + text[span.end :]


def _format_nested(text: str, prefix: str, value: Any, container_depth: int) -> str:
    """Serialize `value` after `prefix`, with the indentation and the line endings of `text`."""
    first_key = re.match(r'\W*?{\r?\n([ \t]+)"', text)
    indent = first_key[1] if first_key else "  "
    line_start = detect_line_ending(text) + indent * (container_depth + 1)
    return (prefix + json.dumps(value, indent=indent)).replace("\n", line_start)


def delete_member(text: str, path: JsonPath) -> str:
    """Delete the member at `path`. This is the inverse of `append_member`."""
    content_start, members = _parse_members(text, path[:-1])
    if len(members) == 1:
        return text[:content_start] + text[members[0].span.end :]
    # If a name is duplicated, the last member takes precedence.
    index = max(index for index, member in enumerate(members) if member.name == path[-1])
    return spans.remove_member(text, [member.span for member in members], index)


def _skip_separators(text: str, position: int) -> int:
    separators = re.compile(r"[\s,:\ufeff]*").match(text, position)
    return separators.end() if separators else position


def _parse_members(text: str, path: JsonPath) -> tuple[int, list[_JsonMember]]:
    """Return the offset after the opening bracket of the container at `path`, and its members."""
    if path:
        siblings = {member.name: member for member in _parse_members(text, path[:-1])[1]}
        bracket_index = siblings[path[-1]].value_start
    else:
        bracket_index = _skip_separators(text, 0)
    decode_at = json.JSONDecoder().raw_decode
    members: list[_JsonMember] = []
    start = _skip_separators(text, bracket_index + 1)
    while text[start] not in "]}":
        name, value_start = len(members), start
        if text[bracket_index] == "{":
            name, name_end = decode_at(text, start)
            value_start = _skip_separators(text, name_end)
        _, end = decode_at(text, value_start)
        members.append(_JsonMember(name, Span(start, end), value_start))
        start = _skip_separators(text, end)
    return bracket_index + 1, members


def merge_duplicate_lists(text: str, container: JsonPath) -> str:
    """Concatenate the lists that have the same name in the object at `container`."""
    members = _parse_members(text, container)[1]
    first_by_name: dict[str | int, _JsonMember] = {}
    for index, member in enumerate(members):
        first = first_by_name.setdefault(member.name, member)
        if first is member or {text[first.value_start], text[member.value_start]} != {"["}:
            continue
        head = text[: first.span.end - 1].rstrip()
        items = text[member.value_start + 1 : member.span.end - 1].rstrip()
        separator = "," if items and not head.endswith("[") else ""
        tail = spans.remove_member(text, [it.span for it in members], index)[len(head) :]
        return merge_duplicate_lists(head + separator + items + tail, container)
    return text
