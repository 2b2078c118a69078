"""Test recovery from write failures, killed processes and concurrent file changes."""

import itertools
import json
import os
import shutil

import pytest

from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG, HOOKS
from tests.support.environment import BEGIN, SKILL, read_texts, snapshot_directory
from tests.support.fault_injection import (
    KILLED_EXIT_CODE,
    kill_process,
    raise_disk_full,
    run_with_fault,
)

pytestmark = pytest.mark.slow


def read_all_text(directory):
    return "".join(read_texts(directory).values())


def iterate_killed_copies(test_env, *arguments):
    """Kill the command at each rename in turn, and yield each resulting copy of the repository."""
    original = test_env.repo
    for step in itertools.count():
        test_env.repo = shutil.copytree(original, test_env.root / f"killed-{step}")
        code = run_with_fault(
            test_env, step, kill_process, *arguments, test_env.repo, only_event="os.rename"
        )
        if code != KILLED_EXIT_CODE:
            assert code == 0 and step > 1
            return
        yield test_env.repo


@pytest.mark.parametrize("inject_fault", [kill_process, raise_disk_full])
@pytest.mark.parametrize("command", ["init", "upgrade", "remove"])
def test_a_failure_at_each_write_leaves_no_partial_file_and_a_rerun_completes(
    test_env, command, inject_fault
):
    test_env.write_file(AGENTS, "# Mine\n")
    test_env.write_file(CONFIG, "[tools]\nweb = true\n")
    shutil.rmtree(test_env.repo / ".git")  # Copying it and running git would dominate each step.
    if command != "init":
        test_env.run_cli("init", "--variant", "v1")
    before = snapshot_directory(test_env.repo)
    test_env.run_cli(
        command, finished := shutil.copytree(test_env.repo, test_env.root / "finished")
    )
    after = snapshot_directory(finished)
    for step in itertools.count():
        copy = shutil.copytree(test_env.repo, test_env.root / str(step))
        code = run_with_fault(test_env, step, inject_fault, command, copy)
        snapshot = snapshot_directory(copy)
        if inject_fault is raise_disk_full and code:
            assert code == 2 and snapshot == before
            continue  # A rerun would repeat the run that made `after`.
        for path in before.keys() | after.keys():
            assert snapshot.get(path) in (before.get(path), after.get(path)), path
        test_env.run_cli(command, copy)
        assert snapshot_directory(copy) == after, step
        if code == 0 and snapshot == after and (inject_fault is kill_process or step > 45):
            break
    assert step > 8


def test_a_kill_and_an_edit_lose_neither_the_original_nor_the_edit(test_env):
    test_env.write_file(SKILL, "My own skill\n")
    for directory in iterate_killed_copies(test_env, "init", "--resolve", "theirs"):
        test_env.append_text(SKILL, "- A later note\n")
        test_env.run_cli("init", directory, "--resolve", "theirs")
        assert "My own skill" in read_all_text(directory)
        assert "- A later note" in read_all_text(directory)


def test_settings_stay_managed_after_a_kill_and_an_edit(test_env):
    test_env.write_file(AGENTS, "# Mine\n")
    test_env.write_file(CONFIG, 'approval_policy = "never"\n')
    for directory in iterate_killed_copies(test_env, "init", "--parent", "astra", "--guard"):
        test_env.append_text(CONFIG, "# A note\n")
        test_env.append_text(AGENTS, "A note\n")
        test_env.run_cli("init", directory, "--parent", "astra", "--guard")
        assert test_env.read_toml(CONFIG)[
            "model"
        ] == "gpt-6.2-astra" and BEGIN in test_env.read_file(AGENTS)
        test_env.run_cli("status", directory)
        test_env.run_cli("remove", directory)
        assert test_env.read_file(CONFIG) == 'approval_policy = "never"\n# A note\n'
        assert test_env.read_file(AGENTS) == "# Mine\nA note\n"


def test_sync_completes_and_reports_a_killed_upgrade(test_env):
    test_env.run_cli("init")
    assert (
        run_with_fault(test_env, 2, kill_process, "upgrade", "--guard", only_event="os.rename")
        == KILLED_EXIT_CODE
    )
    assert "interrupted" in test_env.assert_no_changes("status", code=1)
    assert (
        "orchestrator-new" not in test_env.run_command("git", "status", "--porcelain", "-uall").out
    )
    assert "Finished an interrupted upgrade." in test_env.run_cli("sync").out
    assert (test_env.repo / HOOKS).exists() and "guard: true" in test_env.read_file(ANSWERS)
    test_env.run_cli("status")


def test_a_run_of_0_2_0_that_staged_inside_its_new_directories_is_finished(test_env):
    test_env.run_cli("init", finished := test_env.root / "finished")
    run_with_fault(test_env, 1, kill_process, "init", only_event="os.rename")
    for staged_path in test_env.repo.glob(".orchestrator-new/*.nested"):
        staged_path.unlink()
    for name in (".gitignore", "config.toml.new"):
        test_env.write_file(f".codex/.orchestrator-new/{name}", "*\n")
    assert "Finished an interrupted install." in test_env.run_cli("sync").out
    assert snapshot_directory(test_env.repo) == snapshot_directory(finished)


def test_a_killed_run_is_not_finished_on_another_setup(test_env):
    test_env.run_cli("init", "--variant", "sol-team")
    test_env.commit_all()
    test_env.run_cli("upgrade", "--to", "current")
    test_env.commit_all()
    assert (
        run_with_fault(test_env, 1, kill_process, "upgrade", "--guard", only_event="os.rename")
        == KILLED_EXIT_CODE
    )
    test_env.run_command("git", "checkout", "-qf", "HEAD^")
    assert "Did not finish" in test_env.run_cli("sync").out
    assert test_env.run_command("git", "status", "--porcelain").out == ""


def test_a_journal_from_another_checkout_is_never_acted_on(test_env):
    test_env.write_file("app.py", "print(1)\n")
    assert (
        run_with_fault(test_env, 1, kill_process, "init", only_event="os.rename")
        == KILLED_EXIT_CODE
    )
    [journal] = test_env.repo.glob(".orchestrator-new/*.replacing")
    journal.write_text(json.dumps(["install", [["app.py", "print(1)\n", None]], [], []]))
    test_env.run_command("git", "add", "-f", ".")
    test_env.commit_all()
    test_env.run_command("git", "clone", "-q", test_env.repo, clone := test_env.root / "clone")
    test_env.repo = clone
    test_env.assert_rejected("init", clone, "--variant", "none")
    assert "is ignored" in test_env.run_cli("init", clone).out
    assert test_env.read_file("app.py") == "print(1)\n"


def test_a_fifo_in_place_of_a_journal_does_not_hang(test_env):
    os.mkfifo(test_env.repo / ".orchestrator-journal.json")
    assert "is ignored" in test_env.run_command("orchestrator", "init").out


@pytest.mark.parametrize("path", [AGENTS, CONFIG])
def test_a_file_that_is_saved_during_a_run_is_not_replaced(test_env, path):
    test_env.write_file(AGENTS, "# Mine\n")
    test_env.write_file(CONFIG, "# Mine\n")
    before = snapshot_directory(test_env.repo)

    def save_file():
        test_env.append_text(path, "# Saved by an editor\n")

    assert run_with_fault(test_env, 0, save_file, "init", only_event="os.rename") == 2
    assert test_env.read_file(path) == "# Mine\n# Saved by an editor\n"
    test_env.write_file(path, "# Mine\n")
    assert snapshot_directory(test_env.repo) == before


def test_git_ignores_backups(test_env):
    test_env.write_file(".gitignore", "SKILL.md\n")
    test_env.write_file(SKILL, "A secret\n")
    test_env.run_cli("init", "--resolve", "theirs")
    assert test_env.read_file(f".orchestrator-saved/{SKILL}.1.bak") == "A secret\n"
    test_env.run_command("git", "add", "-A")
    assert "A secret" not in test_env.run_command("git", "diff", "--cached").out
