"""Test going back: from a preset, and from a run that git undid."""

import pytest

from scaffold.codex.layout import GUARD, STATE
from tests.support.branches import create_diverged_branches, run_git
from tests.support.environment import LUNA, snapshot_directory

REVIEWER = ".codex/agents/reviewer.toml"
BACKUPS = ".orchestrator-saved"
UNRECORDED_OPTIONS = "--max-spawns 5 --with reviewer --effort reviewer=high --add-role d=Docs"


def edit_role(test_env, path=LUNA):
    opening = 'developer_instructions = """\n'
    test_env.replace_text(path, opening, f"{opening}My line.\n")


def delete_cached_renderings(test_env):
    paths = list(test_env.root.rglob("rendering-*.json"))
    assert paths
    for path in paths:
        path.unlink()


def test_a_role_dropped_while_edited_is_reported_and_merged_when_it_returns(test_env):
    test_env.run_cli("init")
    edit_role(test_env)
    test_env.run_cli("upgrade", "--preset", "cheap")
    test_env.run_cli("upgrade", "--max-workers", "2")
    assert f"{LUNA} is no longer part of the setup" in test_env.run_cli("status").out
    test_env.run_cli("upgrade", "--preset", "thorough")
    role = test_env.read_toml(LUNA)
    assert role["model_reasoning_effort"] == "xhigh"
    assert role["developer_instructions"].startswith("My line.\n")
    assert "+My line." in test_env.run_cli("diff").out
    assert "My line" not in test_env.read_file(STATE) and "bases" not in test_env.read_file(STATE)


def test_a_kept_role_that_the_user_deleted_is_installed_again(test_env):
    test_env.run_cli("init")
    before = snapshot_directory(test_env.repo)
    edit_role(test_env)
    test_env.run_cli("upgrade", "--preset", "cheap")
    (test_env.repo / LUNA).unlink()
    test_env.run_cli("upgrade", "--preset", "default")
    assert snapshot_directory(test_env.repo) == before


def test_preset_default_undoes_a_preset_and_keeps_the_other_answers(test_env):
    test_env.run_cli("init", "--max-workers", "2")
    before = snapshot_directory(test_env.repo)
    for preset in ("balanced", "thorough"):
        test_env.run_cli("upgrade", "--preset", preset)
        test_env.run_cli("upgrade", "--preset", "default")
        assert snapshot_directory(test_env.repo) == before
    assert "--preset default" in test_env.assert_rejected("upgrade", "--preset", "current")


@pytest.mark.parametrize(
    "is_committed, command", [(False, "sync"), (False, "remove"), (True, "sync")]
)
def test_the_unedited_files_of_an_undone_run_are_deleted(test_env, is_committed, command):
    test_env.run_cli("init")
    test_env.commit_all()
    before = snapshot_directory(test_env.repo)
    test_env.run_cli("upgrade", *UNRECORDED_OPTIONS.split())
    if is_committed:
        test_env.commit_all()
        delete_cached_renderings(test_env)
        run_git(test_env, "checkout", "HEAD^", "--", ".")
    else:
        run_git(test_env, "reset", "-q", "--hard")
    test_env.run_cli(command)
    assert snapshot_directory(test_env.repo) == (before if command == "sync" else {})


def test_without_proof_only_the_unused_policy_is_deleted_and_backed_up(test_env):
    test_env.run_cli("init")
    test_env.commit_all()
    test_env.run_cli("upgrade", *UNRECORDED_OPTIONS.split())
    policy = test_env.read_file(GUARD)
    run_git(test_env, "reset", "-q", "--hard")
    delete_cached_renderings(test_env)
    assert f"Orphaned: {REVIEWER}." in test_env.run_cli("sync", code=1).out
    assert (test_env.repo / REVIEWER).exists() and not (test_env.repo / GUARD).exists()
    assert test_env.read_file(f"{BACKUPS}/{GUARD}.1.bak") == policy


def test_sync_separates_two_roles_that_a_stash_pop_took_for_a_rename(test_env):
    test_env.run_cli("init")
    test_env.commit_all()
    test_env.replace_text(LUNA, '\n"""\n', '\nMy line.\n"""\n')
    test_env.run_cli("upgrade", "--effort", "luna-worker=medium")
    run_git(test_env, "stash", "-u")
    test_env.run_cli("upgrade", "--to", "sol-team")
    test_env.commit_all()
    worker = test_env.read_file(path := ".codex/agents/sol-worker.toml")
    run_git(test_env, "stash", "pop", code=1)
    assert "luna-worker" in test_env.read_file(path)
    assert "--inherit efforts.luna-worker" in test_env.run_cli("sync").out
    assert test_env.read_file(path) == worker
    assert "My line." in test_env.read_toml(LUNA)["developer_instructions"]


@pytest.mark.parametrize("mine", ["--with scout", "--to sol-team"])
def test_a_merge_backs_up_no_generated_file_and_can_be_aborted(test_env, mine):
    create_diverged_branches(test_env, mine, "--guard --with reviewer")
    test_env.write_file(".codex/untracked.md", "Mine\n")
    before = snapshot_directory(test_env.repo)
    run_git(test_env, "merge", "other", code=1)
    output = test_env.run_cli("sync").out
    assert not (test_env.repo / BACKUPS).exists(), output
    for text in (output, test_env.run_cli("status").out):
        assert ("--inherit optional_roles.reviewer" in text) == ("sol-team" in mine)
    run_git(test_env, "add", "-u")
    run_git(test_env, "merge", "--abort")
    test_env.run_cli("sync")
    assert snapshot_directory(test_env.repo) == before
