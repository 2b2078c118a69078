"""Test that `sync --reset` discards the edits to the managed text of one file, and nothing else."""

import pytest

from scaffold.codex.layout import AGENTS, CONFIG, HOOKS
from tests.support.environment import END, LUNA, SKILL

EDITS = {
    AGENTS: (END, f"- My rule.\n{END}"),
    CONFIG: ('"gpt-6-luna"', '"gpt-5.5"'),
    HOOKS: ('".*spawn_agent"', '"spawn_agent"'),
    LUNA: ('"high"', '"low'),
    SKILL: ("# Delegate work", "<<<<<<< mine"),
}
USER_HOOKS = '{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "./mine"}]}]}}'


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
@pytest.mark.parametrize("path", EDITS)
def test_reset_restores_the_managed_text_with_a_backup(test_env, path, line_ending):
    test_env.write_file(AGENTS, "# Mine\n")
    test_env.write_file(CONFIG, "[tools]\nweb = true # Mine\n")
    test_env.write_file(HOOKS, USER_HOOKS)
    test_env.run_cli("init", "--guard")
    expected = test_env.read_file(path).replace("\n", line_ending)
    test_env.write_file(path, expected)
    test_env.replace_text(path, *EDITS[path])
    edited = test_env.read_file(path)
    other_path = ".codex/agents/spark-worker.toml"
    test_env.append_text(other_path, "# My note.\n")
    test_env.commit_all()
    test_env.run_cli("sync", "--reset", path)
    assert test_env.read_file(path) == expected
    assert test_env.read_file(f".orchestrator-saved/{path}.1.bak") == edited
    assert "# My note." in test_env.read_file(other_path)
    assert "Nothing to do" in test_env.assert_no_changes("sync", "--reset", path)


@pytest.mark.parametrize("path", EDITS)
def test_reset_restores_a_deleted_file_from_a_subdirectory(test_env, monkeypatch, path):
    test_env.run_cli("init", "--guard")
    expected = test_env.read_file(path)
    (test_env.repo / path).unlink()
    monkeypatch.chdir(test_env.repo / ".codex")
    test_env.run_cli("sync", "--reset", f"../{path}")
    assert test_env.read_file(path) == expected


def test_reset_manages_a_user_owned_file_again(test_env):
    test_env.write_file(SKILL, "My own skill\n")
    test_env.run_cli("init", "--resolve", "mine")
    test_env.run_cli("sync", "--reset", SKILL)
    assert test_env.read_file(f".orchestrator-saved/{SKILL}.1.bak") == "My own skill\n"
    test_env.run_cli("remove")
    assert not (test_env.repo / SKILL).exists()


def test_reset_takes_the_paths_of_the_user_level(test_env):
    test_env.run_cli("init", "--user")
    role_path = test_env.codex_home / "agents/luna-worker.toml"
    test_env.append_text(role_path, "# My note.\n")
    test_env.run_cli("sync", "--user", "--reset", "agents/luna-worker.toml")
    assert "My note" not in test_env.read_file(role_path)


def test_reset_rejects_a_file_that_is_not_managed(test_env):
    test_env.write_file("notes.md", "Mine\n")
    test_env.run_cli("init")
    assert LUNA in test_env.assert_rejected("sync", "--reset", "notes.md")
