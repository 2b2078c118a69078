"""Test the managed entries in hooks.json after the user has edited them."""

import json

import pytest

from scaffold.codex.layout import HOOKS
from scaffold.setup import bundled
from tests.support.environment import snapshot_directory

WRAPPED_COMMANDS = [
    "/opt/bin/orchestrator-hook",
    "uv run orchestrator-hook",
    "$HOME/bin/orchestrator-hook",
    "& 'C:\\Program Files\\bin\\orchestrator-hook.exe'",
]


def edit_hooks(test_env, edit):
    document = json.loads(test_env.read_file(HOOKS))
    edit(document["hooks"])
    test_env.write_file(HOOKS, json.dumps(document, indent=2))


@pytest.mark.parametrize("command", WRAPPED_COMMANDS)
def test_a_wrapped_command_is_recognized_as_managed(test_env, command):
    test_env.run_cli("init", "--guard")
    test_env.write_file(
        HOOKS, test_env.read_file(HOOKS).replace('"orchestrator-hook"', json.dumps(command))
    )
    assert "kept your changes" in test_env.assert_no_changes("sync", "--restore")
    assert test_env.run_cli("status", "--json").json["repositories"][0]["running"]["guard"]


@pytest.mark.parametrize(
    "command, force", [("remove", "--force"), ("upgrade --no-guard", "--resolve=theirs")]
)
def test_an_edited_entry_is_removed_only_on_request_and_backed_up(test_env, command, force):
    test_env.run_cli("init", "--guard")
    test_env.replace_text(HOOKS, '"timeout": 10', '"timeout": 99')
    assert '"timeout": 99' in test_env.assert_no_changes(*command.split(), code=1)
    test_env.run_cli(*command.split(), force)
    assert not (test_env.repo / HOOKS).exists()
    assert '"timeout": 99' in test_env.read_file(f".orchestrator-saved/{HOOKS}.1.bak")


def test_preexisting_entries_are_preserved(test_env):
    test_env.write_file(HOOKS, bundled.render_template({"guard": True}).files[HOOKS])
    before = snapshot_directory(test_env.repo)
    test_env.run_cli("init", "--guard")
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == before


@pytest.mark.parametrize("position, is_reported", [(0, False), (1, True)])
def test_a_hook_that_loses_its_approval_is_named(test_env, position, is_reported):
    test_env.run_cli("init", "--guard")
    user_group = {"hooks": [{"type": "command", "command": "./mine.sh"}]}
    edit_hooks(test_env, lambda hooks: hooks["PreToolUse"].insert(position, user_group))
    assert ("`./mine.sh` has moved up" in test_env.run_cli("remove").out) == is_reported
    assert json.loads(test_env.read_file(HOOKS)) == {"hooks": {"PreToolUse": [user_group]}}


@pytest.mark.parametrize("text, cause", [("\ufeff{}", "byte order mark"), ('{"x": 1}', "'x'")])
def test_a_file_that_codex_rejects_is_rejected(test_env, text, cause):
    test_env.write_file(HOOKS, text)
    assert cause in test_env.assert_rejected("init", "--guard")


@pytest.mark.parametrize("is_edited", [False, True])
def test_the_template_changes_an_entry(test_env, upstream, is_edited):
    upstream.run_cli("init", "--guard")
    if is_edited:
        test_env.replace_text(HOOKS, '"timeout": 10', '"timeout": 99')
    template_path = "templates/shared/.codex/hooks.json.jinja"
    upstream.replace_text(
        template_path,
        'spawn_agent", "hooks": hooks',
        'spawn_agent", "hooks": [dict(run, timeout=15)]',
    )
    upstream.tag_release("v1.1.0")
    out = upstream.run_cli("upgrade", code=int(is_edited)).out
    group = json.loads(test_env.read_file(HOOKS))["hooks"]["PreToolUse"][0]
    assert group["hooks"][0]["timeout"] == (99 if is_edited else 15)
    assert (
        "you edited the PreToolUse hook"
        if is_edited
        else "/hooks: PreToolUse (`.*spawn_agent`). The others"
    ) in out
