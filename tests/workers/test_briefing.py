"""Test a worker's inputs: its tier, its task, its rules and its worktree."""

import contextlib
from pathlib import Path

import pytest

from scaffold.codex.layout import AGENTS, ANSWERS, WORKERS
from scaffold.workers import tasks
from tests.support.api import make_sequence_script, make_shell_call
from tests.support.environment import END
from tests.workers.conftest import LAUNCH

IN_WORKTREE = ("launch", "--task", "task.md", "--worktree")


def get_worker_input(test_env, workers, worker):
    """Return the text of the first request of `worker`, and of the task file that it names."""
    workers("wait", worker["id"])
    request = test_env.api.requests[0].text
    assert request.endswith(tasks.build_prompt(worker["task"], worker["dir"]))
    return request + test_env.read_file(worker["task"])


@pytest.mark.parametrize(
    "added, message",
    [
        ('command = "touch ran"', "`command`"),
        ("[tiers.x]\nmodel = '-x'\neffort = 'low'", "[tiers.x]"),
        ("[tiers.x]\nmodel = 'm'\neffort = 'hihg'", "`tiers.x.effort`"),
    ],
)
def test_an_invalid_tier_is_rejected_with_its_file_and_key(test_env, workers, added, message):
    test_env.append_text(WORKERS, added)
    error = workers(*LAUNCH, code=2)["error"]
    assert WORKERS in error and message in error


def test_task_files_come_from_the_projects_templates(test_env, workers):
    test_env.append_text(".claude/skills/lead-codex/templates/fix.md", "Our rule.\n")
    first, second = workers("task", "fix")["path"], workers("task", "FIX")["path"]
    assert first != second and test_env.read_file(second).endswith("Our rule.\n")
    with contextlib.chdir(test_env.home):
        assert workers("task", "review")["text"].startswith("# Review")


@pytest.mark.parametrize("kind", ["fix", "feature", "docs", "review", "own"])
def test_a_task_that_still_has_a_placeholder_is_rejected(test_env, workers, kind):
    test_env.write_file(
        f"{tasks.TEMPLATES}/own.md", "Keep `<a b>` and Map<K, V>.\n\n<our own blank>\n"
    )
    filled, _, last = workers("task", kind)["text"].rpartition("\n<")
    placeholder = "<" + last.partition(">")[0] + ">"
    test_env.write_file("task.md", "Do it.\r\n" + placeholder.replace(" ", "\r\n", 1))
    assert filled and placeholder in workers(*IN_WORKTREE, "b", code=2)["error"]
    assert (
        test_env.run_command("git", "branch").out == "* main\n" and workers("list")["workers"] == []
    )


def test_other_angle_brackets_in_a_task_are_not_placeholders(test_env, workers):
    test_env.write_file(
        "task.md", "Print <first name> in a <b>, and reword `<files or directories>`.\n"
    )
    assert workers(*LAUNCH)["task"] == str(test_env.repo / "task.md")


def test_a_worktree_gets_the_task_and_the_uncommitted_tiers_rules_and_checks(test_env, workers):
    test_env.replace_text(ANSWERS, "verify: []", "verify: [make check-everything]")
    test_env.run_cli("upgrade")
    test_env.replace_text(AGENTS, END, f"- Our own rule.\n\n{END}")
    test_env.replace_text(WORKERS, "gpt-6.1-terra", "gpt-6.2-sol")
    test_env.api.script = make_sequence_script(make_shell_call("touch made"))
    worker = workers(*IN_WORKTREE, "fix/names")
    directory = test_env.root / "repo.worktrees" / "fix-names"
    assert (worker["dir"], worker["model"]) == (str(directory), "gpt-6.2-sol")
    worker_input = get_worker_input(test_env, workers, worker)
    assert (
        "Do the thing." in worker_input
        and "`make check-everything`" in worker_input
        and "Our own rule." in worker_input
    )
    workers("stop", worker["id"])
    assert (
        test_env.run_command("git", "status", "-sb", cwd=directory).out == "## fix/names\n?? made\n"
    )


@pytest.mark.parametrize(
    "obstacle", ["none", "uncommitted", "override", "byte cap", "untrusted", "not installed"]
)
def test_the_rules_reach_the_worker_exactly_once(test_env, workers, obstacle):
    directory = test_env.repo
    if obstacle == "uncommitted":
        directory = test_env.root / "tree"
        test_env.run_command("git", "worktree", "add", "-q", directory)
        test_env.run_command("git", "rm", "-rq", AGENTS, ".codex", cwd=directory)
    elif obstacle == "override":
        test_env.write_file("AGENTS.override.md", "Mine.\n")
    elif obstacle == "byte cap":
        test_env.configure_codex(first="project_doc_max_bytes = 10\n")
    elif obstacle == "untrusted":
        test_env.configure_codex("untrusted")
    elif obstacle == "not installed":
        test_env.run_cli("remove")
    worker = workers("launch", "--dir", directory, "--task", "task.md")
    assert get_worker_input(test_env, workers, worker).count("Revert nobody's edits") == 1
    assert test_env.read_file("task.md") == "Do the thing.\n"


def test_a_worker_whose_worktree_was_removed_is_reported(test_env, workers):
    worker = workers(*IN_WORKTREE, "b")
    workers("wait", worker["id"])
    test_env.run_command("git", "worktree", "remove", "--force", worker["dir"])
    assert "its directory is gone" in str(workers("list"))
    assert (
        "is gone. Launch a new worker." in workers("send", worker["id"], "Go on", code=2)["error"]
    )


def test_a_worktree_is_reused_with_its_changes_but_never_shared(test_env, workers, release):
    first = workers(*IN_WORKTREE, "b")
    test_env.write_file(work := Path(first["dir"], "work.txt"), "Unsaved.")
    assert "already has an agent" in workers(*IN_WORKTREE, "b", code=2)["error"]
    workers("stop", first["id"])
    assert (
        workers(*IN_WORKTREE, "b")["dir"] == first["dir"] and test_env.read_file(work) == "Unsaved."
    )


def test_an_existing_branch_keeps_its_commits_and_a_subdirectory_its_relative_path(
    test_env, workers
):
    test_env.write_file("app/version", "old")
    test_env.commit_all()
    test_env.run_command("git", "branch", "b")
    test_env.write_file("app/version", "new")
    test_env.commit_all()
    assert (
        test_env.read_file(Path(workers(*IN_WORKTREE, "b", "--dir", "app")["dir"], "version"))
        == "old"
    )


@pytest.mark.parametrize(
    "branch, message",
    [
        ("main", "is checked out in"),
        ("taken", "exists"),
        ("main/below", "git failed to create a worktree"),
        *((name, "not a valid branch name") for name in ("", "a b", "--force", "../x", "@{-1}")),
    ],
)
def test_a_worktree_that_cannot_be_created_is_rejected(test_env, workers, branch, message):
    test_env.write_file(
        user_file := test_env.root / "repo.worktrees" / "taken" / "mine.txt", "Mine."
    )
    assert message in workers(*IN_WORKTREE, branch, code=2)["error"]
    assert (
        test_env.read_file(user_file) == "Mine."
        and test_env.run_command("git", "branch").out == "* main\n"
    )


def test_a_repository_with_no_commit_gets_no_worktree(test_env, workers):
    test_env.run_command("git", "init", "-q", empty := test_env.root / "empty")
    assert "has no commit" in workers(*IN_WORKTREE, "b", "--dir", empty, code=2)["error"]
