"""Test the user-level install, and the directories in which an install is rejected."""

import pytest

from scaffold.codex.layout import AGENTS, ANSWERS
from tests.support.environment import BEGIN, snapshot_directory

ALL_ANSWER_OPTIONS = ["--guard", "--parent", "sol", "--verify", "make test", "--max-workers", "2"]


@pytest.mark.parametrize("variant", ["current", "sol-team", "routed", "v2"])
def test_remove_restores_the_home_directory_and_no_repository_is_modified(test_env, variant):
    test_env.write_file(test_env.codex_home / AGENTS, "# Mine")
    test_env.write_file(test_env.user_config, '[projects."/x"]\ntrust_level = "trusted"\n')
    before = snapshot_directory(test_env.home)
    test_env.run_cli("init", "--user", *ALL_ANSWER_OPTIONS)
    test_env.run_cli("upgrade", "--user", "--to", variant, "--parent", "default")
    assert BEGIN in test_env.read_file(test_env.codex_home / AGENTS)
    assert list(test_env.codex_home.glob("skills/*/SKILL.md")) and list(
        test_env.codex_home.glob("agents/*")
    )
    assert "orchestrator-hook --user" in test_env.read_file(test_env.codex_home / "hooks.json")
    assert "Nothing to do" in test_env.run_cli("sync", "--user").out
    test_env.run_cli("status", "--user")
    test_env.run_cli("remove", "--user")
    assert snapshot_directory(test_env.home) == before and snapshot_directory(test_env.repo) == {}


def test_links_into_dotfiles_are_followed(test_env):
    dotfiles = test_env.home / "dotfiles"
    test_env.write_file(dotfiles / "codex.md", "# Mine\n")
    (dotfiles / "agents").mkdir()
    (test_env.codex_home / AGENTS).symlink_to(dotfiles / "codex.md")
    (test_env.codex_home / "agents").symlink_to(dotfiles / "agents")
    before = snapshot_directory(test_env.home)
    assert "dotfiles/codex.md, to which AGENTS.md links" in test_env.run_cli("init", "--user").out
    assert (dotfiles / "agents/luna-worker.toml").exists()
    test_env.run_cli("remove", "--user")
    assert snapshot_directory(test_env.home) == before


def test_edits_merge_and_conflicts_stop_as_in_a_project(test_env):
    test_env.run_cli("init", "--user")
    skill = test_env.codex_home / "skills/delegate-work/SKILL.md"
    test_env.append_text(skill, "\nMy note.\n")
    test_env.run_cli("upgrade", "--user", "--parent", "luna")
    assert "My note." in test_env.read_file(skill)
    assert (
        "`orchestrator remove --force --user`" in test_env.run_cli("remove", "--user", code=1).out
    )
    test_env.run_cli("remove", "--user", "--force")
    assert "My note." in test_env.read_file(
        f"{test_env.codex_home}/.orchestrator-saved/skills/delegate-work/SKILL.md.1.bak"
    )


@pytest.mark.parametrize("command", ["init", "upgrade", "sync", "status", "remove"])
def test_the_codex_home_is_rejected_as_a_project(test_env, command):
    test_env.run_cli("init", "--user")
    before = snapshot_directory(test_env.home)
    assert "Add --user" in test_env.run_cli(command, test_env.codex_home, code=2).err
    assert snapshot_directory(test_env.home) == before


def test_a_missing_codex_home_is_created(test_env):
    test_env.codex_home.rmdir()
    assert "Not installed" in test_env.run_cli("status", "--user", code=1).out
    test_env.run_cli("init", "--user")
    assert (test_env.codex_home / ANSWERS).exists()


def test_status_reports_the_effective_level(test_env):
    test_env.run_cli("init", "--user")
    assert "your user-level setup is in effect" in test_env.run_cli("status", code=1).out
    test_env.run_cli("init")
    assert "the project's own is in effect" in test_env.run_cli("status").out
    assert "that project's own setup is in effect" in test_env.run_cli("status", "--user").out


@pytest.mark.parametrize(
    "arguments, reason",
    [(["--variant", "claude-lead"], "leave out --user"), (["."], "either --user or DIR")],
)
def test_what_cannot_be_installed_for_the_user_is_rejected(test_env, arguments, reason):
    assert reason in test_env.assert_rejected("init", "--user", *arguments)
    assert snapshot_directory(test_env.codex_home) == {}


@pytest.mark.parametrize("directory", ["", ".codex", ".codex/agents"])
def test_init_in_a_home_directory_suggests_the_user_option(test_env, directory):
    (test_env.home / directory).mkdir(exist_ok=True)
    before = snapshot_directory(test_env.home)
    assert (
        "--user"
        in test_env.run_command("orchestrator", "init", cwd=test_env.home / directory, code=2).err
    )
    assert snapshot_directory(test_env.home) == before


def test_a_plain_directory_under_a_dotfiles_repository_is_the_project(test_env):
    test_env.run_command("git", "init", "-q", test_env.home)
    (notes := test_env.home / "notes").mkdir()
    test_env.run_command("orchestrator", "init", cwd=notes)
    assert (notes / ANSWERS).exists() and not (test_env.home / AGENTS).exists()


@pytest.mark.parametrize("first, second", [(".", "sub"), ("sub", ".")])
def test_two_installs_that_codex_would_load_together_are_rejected(test_env, first, second):
    test_env.run_cli("init", first)
    assert "two sets of rules" in test_env.assert_rejected("init", second)
