"""Test the diff command, which shows the user's edits to the managed text."""

import mdformat
import pytest

from scaffold.codex.layout import AGENTS, CONFIG, HOOKS
from tests.support.environment import BEGIN, END, LUNA, SKILL


def list_changed_lines(test_env, *arguments):
    """Return the added and removed lines in the output of `diff --json`, by path."""
    return {
        file["path"]: [
            line for line in file["diff"].splitlines()[3:] if line.startswith(("+", "-"))
        ]
        for file in test_env.run_cli("diff", "--json", *arguments).json["files"]
    }


def test_the_users_own_text_and_formatting_are_not_edits(test_env):
    test_env.write_file(CONFIG, 'model = "mine"\n')
    test_env.run_cli("init", "--guard", "--add-role", "docs=Documentation")
    test_env.append_text(".codex/agents/docs.toml", "# Mine\n")
    test_env.append_text(CONFIG, "[tools]\nweb = true\n")
    test_env.write_file(
        AGENTS, mdformat.text(f"Mine\n\n{test_env.read_file(AGENTS)}", options={"wrap": 40})
    )
    for path in (LUNA, HOOKS):
        test_env.write_file(path, test_env.read_file(path).replace("\n", "\r\n"))
    assert test_env.assert_no_changes("diff") == "You have not edited the setup.\n"


def test_each_kind_of_edit_is_shown_without_the_formatting(test_env):
    test_env.run_cli("init", "--guard", "--parent", "astra")
    test_env.replace_text(AGENTS, f"\n{END}", f"\nMy rule.\n\n{END}")
    test_env.write_file(AGENTS, mdformat.text(test_env.read_file(AGENTS), options={"wrap": 40}))
    test_env.replace_text(CONFIG, "gpt-6.2-astra", "mine")
    test_env.replace_text(HOOKS, ".*spawn_agent", "spawn_agent")
    test_env.replace_text(LUNA, '"high"', '"low"')
    assert list_changed_lines(test_env) == {
        AGENTS: ["+My rule.", "+"],
        CONFIG: ['-model = "gpt-6.2-astra"', '+model = "mine"'],
        HOOKS: ['-  "matcher": ".*spawn_agent",', '+  "matcher": "spawn_agent",'],
        LUNA: ['-model_reasoning_effort = "high"', '+model_reasoning_effort = "low"'],
    }
    out = test_env.assert_no_changes("diff")
    assert "You changed 4 files" in out and "+My rule." in out and "sync --reset PATH" in out


def test_a_deleted_file_and_a_deleted_block_are_listed(test_env):
    test_env.run_cli("init")
    (test_env.repo / SKILL).unlink()
    test_env.write_file(AGENTS, "Mine\n")
    out = test_env.run_cli("diff").out
    assert f"deleted  {SKILL}" in out and f"-{BEGIN}" in out


def test_the_user_level_setup_has_its_own_paths(test_env):
    test_env.run_cli("init", "--user")
    test_env.append_text(test_env.codex_home / "agents/luna-worker.toml", "# Mine\n")
    assert list_changed_lines(test_env, "--user") == {"agents/luna-worker.toml": ["+# Mine"]}


@pytest.mark.parametrize(
    "directory, remedy", [(".", "orchestrator init"), ("absent", "Check the path")]
)
def test_a_directory_without_a_setup_is_rejected(test_env, directory, remedy):
    assert remedy in test_env.assert_rejected("diff", directory)
