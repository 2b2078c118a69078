"""Test how several managed entries for one event in hooks.json are told apart."""

import json

import pytest

from scaffold.formats import hooks

SPAWN, WAIT, PATCH = ".*spawn_agent", ".*wait_agent", "apply_patch"


def format_hooks(*matchers, command="orchestrator-hook"):
    groups = [{"matcher": matcher, "hooks": [{"command": command}]} for matcher in matchers]
    return json.dumps({"hooks": {"PreToolUse": groups}})


def map_matchers(text, *references):
    """Return the matcher of each entry in `text`, by the matcher of its identity."""
    entries = hooks.parse_entries(text, *references)
    return {identity.matcher: entry.matcher for identity, entry in entries.items()}


@pytest.mark.parametrize(
    "local, expected",
    [
        ([WAIT, SPAWN], {SPAWN: SPAWN, WAIT: WAIT}),
        ([SPAWN, "Bash"], {SPAWN: SPAWN, WAIT: "Bash"}),
        (["wait_agent"], {WAIT: "wait_agent"}),
        (["wait_agent", "spawn_agent"], {SPAWN: "spawn_agent", WAIT: "wait_agent"}),
        ([SPAWN, WAIT, "Bash"], {SPAWN: SPAWN, WAIT: WAIT, "Bash": "Bash"}),
        ([SPAWN, PATCH], {SPAWN: SPAWN, PATCH: PATCH}),
    ],
)
def test_an_edited_matcher_keeps_its_identity(local, expected):
    base = hooks.parse_entries(format_hooks(SPAWN, WAIT))
    target = hooks.parse_entries(format_hooks(SPAWN, WAIT, PATCH), base)
    assert (
        map_matchers(format_hooks(*local, command="uv run orchestrator-hook"), base, target)
        == expected
    )


def test_a_user_hook_is_never_an_edit_of_a_managed_entry():
    base = hooks.parse_entries(format_hooks(SPAWN))
    assert not hooks.parse_entries(format_hooks(SPAWN, command="./mine.sh"), base).keys() & base


def test_an_entry_is_removed_after_its_position_has_changed():
    text = format_hooks(SPAWN, WAIT, PATCH)
    for entry in list(hooks.parse_entries(text).values())[:2]:
        text = hooks.remove_entry(text, "PreToolUse", entry, keep_containers=())
    assert json.loads(text) == json.loads(format_hooks(PATCH))
