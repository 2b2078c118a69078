"""Locate each header, key and value in the text of a valid TOML document."""

import re

import tomli

from scaffold.system.files import Key
from scaffold.system.values import Value

_STRING = (
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{3,5}'
    r"|'''(?:[^']++|'(?!''))*+'{3,5}"
    r'|"(?:[^"\\]++|\\.)*+"'
    r"|'[^']*+'"
)
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\]++|\\.)*+"|'[^']*+')"""
_KEY = rf"(?P<key>{_KEY_PART}(?:[ \t]*+\.[ \t]*+{_KEY_PART})*+)"

_TRIVIA = r"(?:[\s,\ufeff]++|#[^\n]*+)*+"
_HEADER_OR_KEY = rf"(?P<header>\[\[?[ \t]*+)?{_KEY}[ \t]*+(?:\]\]?|=[ \t]*+)"
_SCALAR = rf"{_STRING}|[^\s,\]}}#]++(?: \d[^\s,\]}}#]*+)?"  # A date may contain a space.


class TomlEntry(Value, frozen=True):
    """A `[header]`, or a `key = value`."""

    key: Key  # Relative to the document root.
    container: Key  # The key of the table in which the entry is written.
    start: int
    value_start: int
    end: int
    is_header: bool = False
    members: tuple["TomlEntry", ...] | None = None  # Set only for an inline table.


def parse_outline(text: str) -> list[TomlEntry]:
    """Return the entries of `text` that start a line."""
    entries = []
    section: Key = ()
    position = _skip_trivia(text, 0)
    while position < len(text):
        entry = _parse_entry(text, position, section)
        section = entry.key if entry.is_header else section
        entries.append(entry)
        position = _skip_trivia(text, entry.end)
    return entries


def extract_comments(text: str) -> list[str]:
    tokens = re.findall(rf"{_STRING}|#[^\n]*+", text)
    return [token.strip("# \t\r") for token in tokens if token.startswith("#")]


def _require_match(pattern: str, text: str, position: int) -> re.Match[str]:
    match = re.compile(pattern).match(text, position)
    if match is None:
        raise ValueError(f"Unsupported TOML syntax at offset {position}.")
    return match


def _skip_trivia(text: str, position: int) -> int:
    return _require_match(_TRIVIA, text, position).end()


def _parse_entry(text: str, start: int, container: Key) -> TomlEntry:
    match = _require_match(_HEADER_OR_KEY, text, start)
    if match["header"]:
        return TomlEntry(_parse_key(match["key"]), (), start, start, match.end(), is_header=True)
    key = container + _parse_key(match["key"])
    end, members = _parse_value(text, match.end(), key)
    return TomlEntry(key, container, start, match.end(), end, members=members)


def _parse_value(text: str, start: int, key: Key) -> tuple[int, tuple[TomlEntry, ...] | None]:
    """Return the end offset of the value at `start`, and its members if it is an inline table."""
    if text[start] not in "[{":
        return _require_match(_SCALAR, text, start).end(), None
    is_table = text[start] == "{"
    members = []
    position = _skip_trivia(text, start + 1)
    while text[position] not in "]}":
        if is_table:
            members.append(_parse_entry(text, position, key))
        end = members[-1].end if is_table else _parse_value(text, position, key)[0]
        position = _skip_trivia(text, end)
    return position + 1, tuple(members) if is_table else None


def _parse_key(key_text: str) -> Key:
    if '"' not in key_text and "'" not in key_text:
        return tuple(part.strip() for part in key_text.split("."))
    names = (tomli.loads(f"{part} = 0").popitem()[0] for part in re.findall(_KEY_PART, key_text))
    return tuple(names)
