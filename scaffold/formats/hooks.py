"""Edit the managed entries in hooks.json.

They are appended, because Codex's approval of a user's hook includes its position.
"""

import json
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

import msgspec

from scaffold.codex.layout import HOOKS
from scaffold.formats import json_text
from scaffold.system.errors import ParseError
from scaffold.system.files import BOM, Table, parse_json
from scaffold.system.values import Value

PROGRAM = "orchestrator-hook"
# The program may have a directory prefix, be quoted, or run through a wrapper such as `uv run`.
_PROGRAM_PATTERN = rf"""(?:^|[\s/\\'"]){PROGRAM}(?:\.exe)?(?:$|[\s'";])"""


class HookIdentity(NamedTuple):
    event: str
    command: str  # PROGRAM, for any command that runs it.
    matcher: str = ""  # The original matcher, if `parse_entries` found that it was edited.


class HookEntry(Value, frozen=True):
    """One hook. `group` contains the matcher, and may contain other hooks."""

    group: Table
    group_index: int
    hook_index: int

    @property
    def command(self) -> str:
        return str(self.group["hooks"][self.hook_index].get("command"))

    @property
    def matcher(self) -> str:
        return str(self.group.get("matcher") or "")

    @property
    def definition(self) -> Table:
        """The group, reduced to this hook."""
        return self.group | {"hooks": [self.group["hooks"][self.hook_index]]}

    @property
    def position(self) -> tuple[int, int]:
        return self.group_index, self.hook_index

    def __str__(self) -> str:
        return json.dumps(self.definition, indent=2) + "\n"


@lru_cache(maxsize=32)
def is_orchestrator_command(command: str) -> bool:
    return re.search(_PROGRAM_PATTERN, command) is not None


def parse_entries(
    text: str, *references: Mapping[HookIdentity, HookEntry]
) -> dict[HookIdentity, HookEntry]:
    """Return the entries in `text`. An entry of ours takes its identity from `references`.

    It takes the identity of the reference entry that has its event and matcher. If there is none,
    its matcher was edited: it replaces the most similar entry of that event that `text` lacks, in
    the first of `references` that is not empty.
    """
    unmatched = {}
    for event, groups in _parse_events(text).items():
        for entry in _list_entries(groups):
            command = PROGRAM if is_orchestrator_command(entry.command) else entry.command
            unmatched[HookIdentity(event, command, entry.matcher)] = entry
    matched = {}
    for reference in references:
        for identity, entry in reference.items():
            literal_identity = identity._replace(matcher=entry.matcher)
            if identity not in matched and literal_identity in unmatched:
                matched[identity] = unmatched.pop(literal_identity)
    originals = next(filter(None, references), {})
    candidate_pairs = [
        (_compute_similarity(original, entry), original_identity, identity)
        for original_identity, original in originals.items()
        if original_identity not in matched and original_identity.command == PROGRAM
        for identity, entry in unmatched.items()
        if (identity.event, identity.command) == (original_identity.event, PROGRAM)
    ]
    for _, original_identity, identity in sorted(candidate_pairs, reverse=True):
        if original_identity not in matched and identity in unmatched:
            matched[original_identity] = unmatched.pop(identity)
    return unmatched | matched


def _list_entries(groups: list[Table]) -> list[HookEntry]:
    return [
        HookEntry(group, group_index, hook_index)
        for group_index, group in enumerate(groups)
        for hook_index in range(len(group.get("hooks", [])))
    ]


def _compute_similarity(first_entry: HookEntry, second_entry: HookEntry) -> float:
    from difflib import SequenceMatcher

    return SequenceMatcher(None, first_entry.matcher, second_entry.matcher).ratio()


@lru_cache(maxsize=8)
def _parse_events(text: str) -> dict[str, list[Table]]:
    """Return the groups of each event in `text`. Do not mutate the cached result."""
    try:
        events = parse_json(text, HOOKS).get("hooks", {})
        for groups in msgspec.convert(events, dict[str, list[Table]]).values():
            msgspec.convert([group.get("hooks", []) for group in groups], list[list[Table]])
    except msgspec.ValidationError:
        expected_schema = '{"hooks": {"EVENT": [{"hooks": [{...}]}]}}'
        raise ParseError(f"{HOOKS} must look like {expected_schema}. Fix it.") from None
    return dict(events)


def find_rejection_reason(text: str) -> str | None:
    """Return the reason that Codex would run none of the hooks in `text`, or None."""
    if text.startswith(BOM):
        return "it starts with a byte order mark. Save it as UTF-8 without one"
    if unknown_keys := sorted(parse_json(text, HOOKS).keys() - {"description", "hooks"}):
        return f"it has the unknown key {unknown_keys[0]!r}. Delete that key"
    return None


def merge_duplicates(text: str, managed: Mapping[HookIdentity, HookEntry]) -> str:
    """Merge each event that `text` lists twice, and delete the exact repeats of `managed`.

    A git merge can leave both. Codex rejects the file for the first, and runs a hook twice for the
    second.
    """
    events = _parse_events(text)
    if any(text.count(f'"{event}"') > 1 for event in events):
        text = json_text.merge_duplicate_lists(text, ("hooks",))
    for identity, entry in managed.items():
        entries = _list_entries(_parse_events(text).get(identity.event, []))
        for _ in range([it.definition for it in entries].count(entry.definition) - 1):
            text = remove_entry(text, identity.event, entry, ())
    return text


def find_empty_containers(text: str) -> list[str]:
    """Return the containers that the user left empty, which `remove_entry` must preserve."""
    if parse_json(text, HOOKS).get("hooks") == {}:
        return ["hooks"]
    return [event for event, groups in _parse_events(text).items() if not groups]


def add_entry(text: str, event: str, entry: HookEntry) -> str:
    events = parse_json(text, HOOKS).get("hooks")
    if events is None:
        return json_text.append_member(text, (), {event: [entry.definition]}, "hooks")
    if event not in events:
        return json_text.append_member(text, ("hooks",), [entry.definition], event)
    return json_text.append_member(text, ("hooks", event), entry.definition)


def replace_entry(text: str, event: str, old_entry: HookEntry, new_entry: HookEntry) -> str:
    """Replace `old_entry` in its position, so that no other hook loses its approval."""
    old_entry = _locate_entry(_parse_events(text)[event], old_entry)
    if len(old_entry.group["hooks"]) > 1:  # Its matcher also applies to the user's hooks.
        return add_entry(remove_entry(text, event, old_entry, ()), event, new_entry)
    container = ("hooks", event)
    return json_text.replace_item(text, container, old_entry.group_index, new_entry.definition)


def _locate_entry(groups: list[Table], entry: HookEntry) -> HookEntry:
    return next(
        current
        for current in reversed(_list_entries(groups))
        if current.definition == entry.definition
    )


def remove_entry(text: str, event: str, entry: HookEntry, keep_containers: Collection[str]) -> str:
    """Delete `entry` and each container that becomes empty, except `keep_containers`.

    `entry` is located by its definition, so it may come from an earlier version of `text`.
    """
    events = _parse_events(text)
    entry = _locate_entry(events[event], entry)
    path: json_text.JsonPath
    if len(entry.group["hooks"]) > 1:
        path = ("hooks", event, entry.group_index, "hooks", entry.hook_index)
    elif len(events[event]) > 1 or event in keep_containers:
        path = ("hooks", event, entry.group_index)
    elif len(events) > 1 or "hooks" in keep_containers:
        path = ("hooks", event)
    else:
        path = ("hooks",)
    return json_text.delete_member(text, path)
