"""Convert the `[rules]` table of release 0.1.0 into `[add]` and `[switch_off]`.

That release copied all its rules into routing.toml. The rules now ship with the package, so a
word-level diff against that release's rules separates the user's edits from obsolete phrases.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator

from scaffold.codex.layout import ROUTING
from scaffold.formats import keys, toml_text
from scaffold.formats.text import normalize_newlines, restore_newlines
from scaffold.system import files
from scaffold.system.errors import ConfigError

_Pattern = list[frozenset[str]]  # A phrase, as the alternatives of each of its parts.

_LEGACY_TABLE, _ADD_TABLE, _SWITCH_OFF_TABLE = "rules", "add", "switch_off"
_SENSITIVE = ("sensitive_action", "sensitive", "risk")
# The current rules that replace each legacy rule. Any other rule has kept its name.
# An added phrase is added to the first successor, and a removed phrase is disabled in all.
_SUCCESSORS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("security", "payment", "destructive", "concurrency", "incident"), _SENSITIVE),
    **dict.fromkeys(("consequence", "large", "work", "problem"), ("not_simple",)),
    **dict.fromkeys(("prose", "nothing_else"), ("surface",)),
    "hard": ("depth",),
    "wording": ("small",),
    "chat": ("chat", "assent", "go_on"),
    "opinion": ("chat",),
    "refused_choice": (),
}
_SHARED_SUCCESSORS = {rule for successors in _SUCCESSORS.values() for rule in successors}
# Release 0.2.0 also applied these names under [rules].
_RULES_ADDED_IN_0_2 = {
    *_SHARED_SUCCESSORS,
    *("small_family", "clear_pin", "task", "filler", "refers_back", "no_changes", "reading"),
}
_MAX_INLINE_LIST_LENGTH = 80


def convert_routing_rules(text: str, base: str | None = None) -> str:
    """Return the routing.toml `text` without `[rules]`, with the user's edits to it preserved.

    `base` is the unconverted text that was installed, if it is known. A rule that `base` has and
    `text` lacks counts as deleted. Return `text` itself if there is nothing to convert.
    Raise ParseError or ConfigError if `text` is invalid.
    """
    document = files.parse_toml(text, ROUTING)
    base_rules = files.get_subtable(files.parse_toml(base or "", ROUTING), _LEGACY_TABLE)
    # Without the table, `text` is already converted, or the user adopted the bundled rules.
    if _LEGACY_TABLE not in document:
        return text
    stored_rules = dict.fromkeys(base_rules, "") | _read_phrase_table(document, _LEGACY_TABLE)
    legacy_rules = files.read_toml(
        os.path.join(os.path.dirname(__file__), "routing_rules_0_1.toml")
    )

    new_phrases: dict[files.Key, list[str]] = defaultdict(list)
    unused_lines = []
    for rule, stored_text in stored_rules.items():
        legacy_text = legacy_rules.get(rule, "")
        successors = _SUCCESSORS.get(
            rule, (rule,) if legacy_text or rule in _RULES_ADDED_IN_0_2 else ()
        )
        for key, phrases in _diff_rule(successors, stored_text, legacy_text):
            new_phrases[key] += phrases
        if not successors and _split_phrases(stored_text) != _split_phrases(legacy_text):
            value = json.dumps(stored_text, ensure_ascii=False).replace("\x7f", "\\u007f")
            unused_lines.append(f"# No current rule replaces {json.dumps(rule)} = {value}\n")

    edits: keys.KeyEdits = {(_LEGACY_TABLE,): keys.ABSENT}
    for (table, rule), phrases in new_phrases.items():
        if phrases:
            existing_text = _read_phrase_table(document, table).get(rule, "")
            edits[table, rule] = _format_phrases([*existing_text.splitlines(), *phrases])
    converted = toml_text.edit_toml(text, edits, ROUTING)
    if unused_lines:
        lines = [normalize_newlines(converted).removesuffix("\n"), "\n", *unused_lines]
        converted = restore_newlines(converted, "".join(lines))
    # Replacing or deleting an array also deletes the comments inside it.
    return toml_text.append_new_comments(converted, "", text)


def _read_phrase_table(document: files.Table, name: str) -> dict[str, str]:
    """Return the text of each rule in the table `name`. Join a list of strings with newlines."""
    table = document.get(name, {})
    if not isinstance(table, dict):
        raise ConfigError(f"{ROUTING}: `{name}` is not a table. Correct or delete it.")
    texts = {}
    for rule, value in table.items():
        lines = value if isinstance(value, list) else [value]
        if not all(isinstance(line, str) for line in lines):
            raise ConfigError(
                f"{ROUTING}: `{name}.{rule}` is not a list of phrases. Correct or delete it."
            )
        texts[rule] = "\n".join(lines)
    return texts


def _diff_rule(
    successors: tuple[str, ...], stored_text: str, legacy_text: str
) -> Iterator[tuple[files.Key, list[str]]]:
    """Yield the key and the phrases of each override that the edit to one rule requires."""
    stored_phrases, legacy_phrases = _split_phrases(stored_text), _split_phrases(legacy_text)
    added = _parse_patterns(stored_phrases - legacy_phrases)
    removed = _parse_patterns(legacy_phrases - stored_phrases)
    if successors:
        yield (_ADD_TABLE, successors[0]), _subtract_patterns(added, removed)
    for successor in successors:
        # A successor that replaces only this rule is disabled whole, with its newer phrases.
        if legacy_phrases and not stored_phrases and successor not in _SHARED_SUCCESSORS:
            yield (_SWITCH_OFF_TABLE, successor), ["*"]
        else:
            yield (_SWITCH_OFF_TABLE, successor), _subtract_patterns(removed, added)


def _split_phrases(text: str) -> set[str]:
    """Return the phrases in `text`, normalized as release 0.1.0 did."""
    return {" ".join(piece.split()) for piece in text.lower().replace("\n", ",").split(",")} - {""}


def _format_phrases(phrases: list[str]) -> list[str] | str:
    """Return `phrases` as a list, or as a string with one per line if the list would be long."""
    unique_phrases = list(dict.fromkeys(filter(None, phrases)))
    if len(", ".join(unique_phrases)) <= _MAX_INLINE_LIST_LENGTH:
        return unique_phrases
    return "".join(f"{phrase}\n" for phrase in unique_phrases)


def _parse_patterns(phrase_set: set[str]) -> list[_Pattern]:
    return [
        [frozenset(part.split("|")) for part in phrase.split()] for phrase in sorted(phrase_set)
    ]


def _subtract_patterns(patterns: list[_Pattern], others: list[_Pattern]) -> list[str]:
    """Return phrases for what `patterns` match and `others` do not: `a|b c` - `a c` = `b c`."""
    differences = []
    for pattern in patterns:
        related_patterns = [other for other in others if _are_related(pattern, other)]
        if not related_patterns:
            differences.append(pattern)
            continue
        for index, part in enumerate(pattern):
            if remaining := part.difference(*(other[index] for other in related_patterns)):
                differences.append([*pattern[:index], remaining, *pattern[index + 1 :]])
    return [" ".join("|".join(sorted(part)) for part in pattern) for pattern in differences]


def _are_related(pattern: _Pattern, other: _Pattern) -> bool:
    """Return True if `pattern` may be `other` with some alternatives added or removed."""
    return len(pattern) == len(other) and not any(map(frozenset.isdisjoint, pattern, other))
