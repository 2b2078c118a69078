"""Test that `sync` repairs a definition that a git merge duplicated with no conflict."""

import json

import pytest

from scaffold.codex.layout import CONFIG, HOOKS
from tests.support.branches import create_diverged_branches, run_git

pytestmark = pytest.mark.slow

LIMIT = "max_concurrent_threads_per_session"
MIDDLE = "[tools]\n"


def merge_into_invalid_config(test_env):
    run_git(test_env, "merge", "other", code=None)
    assert "<<<<<<<" not in test_env.read_file(CONFIG)
    with pytest.raises(ValueError, match=r"Cannot|Duplicate"):
        test_env.read_toml(CONFIG)


@pytest.mark.parametrize("their_options, line_ending", [("", "\r\n"), ("--guard", "\n")])
def test_a_table_that_both_branches_added_is_merged(test_env, their_options, line_ending):
    table = f"[agents]\n{LIMIT} = 2\n"

    def move_table():
        test_env.replace_text(CONFIG, f"\n{table}", "")
        test_env.replace_text(CONFIG, MIDDLE, f"{table}max_depth = 1 # Ann\n\n{MIDDLE}")

    def annotate_table():
        test_env.replace_text(CONFIG, table, f"[agents] # Bob\n{LIMIT} = 2 # Two\n# Why\nbob = 1\n")

    create_diverged_branches(
        test_env,
        "--max-workers 2",
        f"--max-workers 2 {their_options}",
        move_table,
        annotate_table,
        start=("init", "--variant=v1"),
    )
    merge_into_invalid_config(test_env)
    test_env.write_file(CONFIG, test_env.read_file(CONFIG).replace("\n", line_ending))
    assert "orchestrator sync" in test_env.assert_no_changes("status", code=1)
    assert "web = true" not in test_env.assert_no_changes("sync", "--dry-run")
    test_env.run_cli("sync")
    assert test_env.read_toml(CONFIG)["agents"] == {LIMIT: 2, "max_depth": 1, "bob": 1}
    test_env.run_cli("status")
    test_env.run_cli("remove")
    expected = (
        "[agents]\nmax_depth = 1 # Ann\n# Two\n# Why\nbob = 1\n\n[tools]\nweb = true\n# Bob\n"
    )
    assert test_env.read_file(CONFIG).replace("\n" + line_ending + "# Bob", "\n# Bob") == (
        expected.replace("\n", line_ending)
    )


@pytest.mark.parametrize(
    "variant, user_text",
    [
        ("claude-lead", "[agents]\nmax_depth = 1\n"),
        ("claude-lead", "[agents]\nmax_threads = 7\n"),
        ("claude-lead", '[agents]\ndefault_subagent_model = "gpt-6-sol"\n'),
        ("claude-lead", "agents.max_depth = 1\n"),
        ("claude-lead", "[features]\nmulti_agent_v2 = true\n"),
        ("claude-lead", "[features.multi_agent_v2]\nmax_wait_timeout_ms = 60000\n"),
        ("v1", f"[agents]\n{LIMIT} = 7\n"),  # Git also marks a conflict, around the removed pin.
    ],
)
def test_the_users_definition_counts_as_if_it_had_been_there_first(test_env, user_text, variant):
    options = "--to current --max-workers 2"

    def add_user_text():
        test_env.replace_text(CONFIG, MIDDLE, f"{user_text}{MIDDLE}")

    start = ("init", f"--variant={variant}")
    create_diverged_branches(test_env, f"--to {variant}", options, add_user_text, None, start)
    test_env.run_cli("upgrade", *options.split())
    expected = test_env.read_toml(CONFIG)
    run_git(test_env, "reset", "--hard")
    run_git(test_env, "clean", "-fd")
    run_git(test_env, "merge", "other", code=None)
    test_env.run_cli("sync")
    assert test_env.read_toml(CONFIG) == expected
    test_env.run_cli("status")
    test_env.run_cli("remove")
    assert test_env.read_file(CONFIG) == f"{user_text}[tools]\nweb = true\n"


@pytest.mark.parametrize(
    "text", ["[tools]\nweb = false\n", "[agents]\na = 1\n[agents]\na = 2\n", "[agents]\na = [\n"]
)
def test_any_other_invalid_config_is_rejected(test_env, text):
    create_diverged_branches(test_env, "", "")
    test_env.append_text(CONFIG, text)
    assert "is not valid TOML" in test_env.assert_rejected("sync")


def test_the_users_thread_limit_under_its_other_name_is_overridden_and_restored(test_env):
    def add_alias():
        test_env.replace_text(CONFIG, "[agents]\n", "[agents]\nmax_threads = 7\n")

    create_diverged_branches(test_env, "", "--max-workers 2", add_alias)
    run_git(test_env, "merge", "other")
    test_env.run_cli("sync")
    agents = test_env.read_toml(CONFIG)["agents"]
    assert agents["max_threads"] == 2 and LIMIT not in agents
    test_env.run_cli("remove")
    assert test_env.read_toml(CONFIG)["agents"] == {"max_threads": 7}


@pytest.mark.parametrize("is_managed", [False, True])
def test_a_hook_event_that_both_branches_added_is_merged(test_env, is_managed):
    user_groups = [{"hooks": [{"type": "command", "command": "audit"}]}]

    def prepend_event():
        events = json.loads(test_env.read_file(HOOKS))["hooks"]
        groups = events.pop("PostToolUse", []) + user_groups
        text = json.dumps({"hooks": {"PostToolUse": groups} | events}, indent=2)
        test_env.write_file(HOOKS, text + "\n")

    options = "--verify make"
    start = ("init", "--guard")
    create_diverged_branches(test_env, options * is_managed, options, prepend_event, None, start)
    run_git(test_env, "merge", "other")
    assert test_env.read_file(HOOKS).count('"PostToolUse"') == 2
    test_env.run_cli("status", code=1)
    test_env.run_cli("sync")
    text = test_env.read_file(HOOKS)
    assert text.count('"PostToolUse"') == 1 and len(json.loads(text)["hooks"]["PostToolUse"]) == 2
    test_env.run_cli("remove")
    assert json.loads(test_env.read_file(HOOKS)) == {"hooks": {"PostToolUse": user_groups}}
