"""Test that a git failure is an error, and that a missing git or repository is not."""

import os

import pytest

from scaffold.codex.layout import AGENTS
from scaffold.system import git
from tests.support.environment import LUNA


def install_and_edit_role(test_env):
    test_env.run_cli("init")
    test_env.commit_all()
    test_env.append_text(LUNA, "# Mine\n")


def test_a_timeout_is_an_error(test_env, monkeypatch):
    monkeypatch.setattr(git, "CHECK_IGNORE_TIMEOUT_SECONDS", 0.2)
    os.mkfifo(test_env.repo / ".gitignore")
    message = test_env.assert_rejected("init")
    assert "`git check-ignore` failed" in message and "within 0.2 seconds" in message


def test_a_corrupt_object_is_not_a_missing_file(test_env):
    install_and_edit_role(test_env)
    object_id = test_env.run_command("git", "rev-parse", f"HEAD:{LUNA}").out.strip()
    (test_env.repo / ".git/objects" / object_id[:2] / object_id[2:]).unlink()
    assert "`git cat-file` failed" in test_env.assert_rejected("remove", "--force")


@pytest.mark.parametrize(
    "commit, path", [("HEAD", "absent"), ("MERGE_HEAD", AGENTS), (":2", AGENTS)]
)
def test_a_missing_path_or_commit_has_no_blob(test_env, commit, path):
    test_env.write_file(AGENTS, "Mine\n")
    assert git.read_blob(str(test_env.repo), commit, path) is None
    test_env.commit_all()
    assert git.read_blob(str(test_env.repo), commit, path) is None
    assert git.read_blob(str(test_env.repo), "HEAD", AGENTS) == "Mine\n"


@pytest.mark.parametrize("missing", ["git", "repository", "main checkout"])
def test_commands_work_without_git_or_a_repository(test_env, monkeypatch, missing):
    if missing == "git":
        monkeypatch.setenv("PATH", str(test_env.bin))
    else:
        (test_env.repo / ".git").rename(test_env.root / "moved")
    if missing == "main checkout":
        test_env.write_file(".git", "gitdir: /absent/.git/worktrees/repo\n")
    test_env.run_cli("init")
    test_env.append_text(LUNA, "# Mine\n")
    test_env.run_cli("remove", "--force")
    assert test_env.read_file(f".orchestrator-saved/{LUNA}.1.bak").endswith("# Mine\n")


def test_the_variables_of_a_git_hook_do_not_redirect_git(test_env, monkeypatch):
    """The other repository has the edit committed, so reading its HEAD would skip the backup."""
    install_and_edit_role(test_env)
    other_repository = test_env.root / "other"
    test_env.run_command("git", "clone", "-q", ".", other_repository)
    test_env.write_file(other_repository / LUNA, test_env.read_file(LUNA))
    test_env.commit_all(cwd=other_repository)
    monkeypatch.setenv("GIT_DIR", str(other_repository / ".git"))
    test_env.run_cli("remove", "--force")
    assert test_env.read_file(f".orchestrator-saved/{LUNA}.1.bak").endswith("# Mine\n")


def test_ignored_files_are_found_beside_a_submodule(test_env):
    test_env.run_command("git", "init", "-q", ".agents")
    test_env.commit_all(cwd=test_env.repo / ".agents")
    test_env.commit_all()
    test_env.write_file(".gitignore", "AGENTS.md\n")
    assert "Git ignores" in test_env.run_cli("init").out
