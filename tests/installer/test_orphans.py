"""Test that nothing from the template is in effect, or missing, without being reported."""

import json
import shutil

import pytest

from scaffold.codex.layout import AGENTS, CONFIG, GUARD, HOOKS
from tests.support.environment import LUNA, SKILL, SPARK, snapshot_directory

SCOUT = ".codex/agents/sol-scout.toml"


def undo_upgrade(test_env, *options):
    """Commit an install, run `upgrade` with `options`, and undo only its tracked changes."""
    test_env.run_cli("init")
    test_env.commit_all()
    committed = snapshot_directory(test_env.repo)
    test_env.run_cli("upgrade", *options)
    test_env.run_command("git", "reset", "-q", "--hard")
    return committed


@pytest.mark.parametrize(
    "options, orphan_path",
    [
        ("--guard", HOOKS),
        ("--session-budget 5 --verify true", GUARD),
        ("--to sol-team", SCOUT),
        ("--to routed", ".codex/orchestrator/routing.toml"),
        ("--to claude-lead", ".claude/skills/lead-codex/SKILL.md"),
        ("--with reviewer", ".codex/agents/reviewer.toml"),
    ],
)
def test_the_files_of_an_undone_upgrade_fail_status_until_sync_deletes_them(
    test_env, options, orphan_path
):
    committed = undo_upgrade(test_env, *options.split())
    assert orphan_path in test_env.assert_no_changes("status", code=1)
    test_env.run_cli("sync", *(["--resolve", "theirs"] if "budget" in options else []))
    shutil.rmtree(test_env.repo / ".orchestrator-saved", ignore_errors=True)
    assert snapshot_directory(test_env.repo) == committed
    test_env.run_cli("status")


def test_a_committed_orphan_fails_status_without_a_stale_marker(test_env):
    undo_upgrade(test_env, "--to", "sol-team")
    test_env.run_command("git", "clean", "-qf", ".codex/orchestrator")
    test_env.commit_all()
    assert SCOUT in test_env.run_cli("status", code=1).out


def test_remove_deletes_orphans_and_keeps_the_hooks_of_the_user(test_env):
    undo_upgrade(test_env, "--guard")
    document = json.loads(test_env.read_file(HOOKS))
    user_group = {"hooks": [{"type": "command", "command": "./mine.sh"}]}
    document["hooks"]["Stop"].insert(0, user_group)
    test_env.write_file(HOOKS, json.dumps(document))
    test_env.run_cli("remove")
    assert json.loads(test_env.read_file(HOOKS)) == {"hooks": {"Stop": [user_group]}}
    assert set(snapshot_directory(test_env.repo)) == {".codex", HOOKS}


def test_repeating_an_undone_upgrade_manages_its_hooks_again(test_env):
    committed = undo_upgrade(test_env, "--guard")
    test_env.run_cli("upgrade", "--guard")
    test_env.run_cli("upgrade", "--no-guard")
    assert snapshot_directory(test_env.repo) == committed


@pytest.mark.parametrize("resolution", ["mine", "theirs"])
@pytest.mark.parametrize(
    "options, path, old, new",
    [("--to sol-team", SCOUT, "gpt-6.2-sol", "gpt-5.5"), ("--guard", HOOKS, ": 60", ": 99")],
)
def test_an_edited_orphan_stays_until_the_user_decides(
    test_env, options, path, old, new, resolution
):
    undo_upgrade(test_env, *options.split())
    test_env.replace_text(path, old, new)
    for command in ("sync", "status"):
        assert "--resolve theirs" in test_env.run_cli(command, code=1).out
    assert new in test_env.read_file(path)
    test_env.run_cli("sync", "--resolve", resolution)
    assert (test_env.repo / path).exists() == (resolution == "mine")
    kept_path = path if resolution == "mine" else f".orchestrator-saved/{path}.1.bak"
    assert new in test_env.read_file(kept_path)
    test_env.run_cli("status")


def test_the_files_of_the_user_are_not_orphans(test_env):
    test_env.run_cli("init")
    test_env.append_text(SPARK, "# My note.\n")
    test_env.run_cli("upgrade", "--no-spark")
    copied_role = test_env.read_file(LUNA).replace("luna-worker", "my-worker")
    test_env.write_file(".codex/agents/my-worker.toml", copied_role)
    test_env.write_file(
        SCOUT, 'name = "sol-scout"\nmodel = "gpt-5.5"\nmodel_reasoning_effort = "low"\n'
    )
    test_env.write_file(".agents/skills/route-work/SKILL.md", "My own skill.\n")
    test_env.run_cli("status")
    assert "Nothing to do" in test_env.assert_no_changes("sync")


@pytest.mark.parametrize("path, name", [(LUNA, "role luna-worker"), (SKILL, "skill delegate-work")])
def test_status_fails_while_the_rules_name_a_missing_file(test_env, path, name):
    test_env.run_cli("init")
    (test_env.repo / path).unlink()
    assert name in test_env.run_cli("status", code=1).out
    assert name in test_env.assert_no_changes("upgrade")
    test_env.run_cli("sync", "--restore")
    test_env.run_cli("status")


def test_a_role_is_identified_by_its_name_and_needed_only_while_the_rules_name_it(test_env):
    test_env.run_cli("init")
    (test_env.repo / LUNA).rename(test_env.repo / ".codex/agents/moved.toml")
    test_env.run_cli("status")
    test_env.replace_text(SPARK, 'name = "spark-worker"', 'name = "quick"')
    assert "role spark-worker" in test_env.run_cli("status", code=1).out
    for path in (AGENTS, SKILL):
        test_env.write_file(path, test_env.read_file(path).replace("spark-worker", "quick"))
    test_env.run_cli("status")


@pytest.mark.parametrize("is_installed", [False, True])
@pytest.mark.parametrize("is_linked_worktree", [False, True])
def test_a_file_outside_a_sparse_checkout_is_never_replaced(
    test_env, is_installed, is_linked_worktree
):
    test_env.write_file(CONFIG, 'sandbox_mode = "read-only"\n')
    if is_installed:
        test_env.run_cli("init")
    test_env.commit_all()
    directory = test_env.root / "linked" if is_linked_worktree else test_env.repo
    if is_linked_worktree:
        test_env.run_command("git", "worktree", "add", "-q", directory)
    test_env.run_command("git", "sparse-checkout", "set", "src", cwd=directory)
    before = snapshot_directory(directory)
    command = "upgrade" if is_installed else "init"
    message = test_env.run_cli(command, directory, code=2).err
    assert snapshot_directory(directory) == before
    remedy = message.split("`")[1].split()
    assert remedy[:3] == ["git", "sparse-checkout", "add"]
    test_env.run_command(*remedy, cwd=directory)
    test_env.run_cli(command, directory)
    assert test_env.read_toml(directory / CONFIG)["sandbox_mode"] == "read-only"
