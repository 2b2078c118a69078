"""Test special files, symlinks, file modes and unusual paths."""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from scaffold.codex.layout import AGENTS, CONFIG
from scaffold.system.files import MAX_BYTES
from tests.support.environment import BEGIN, SKILL, snapshot_directory


@pytest.mark.slow
def test_concurrent_runs_install_once(test_env):
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda _: test_env.run_command("orchestrator", "init"), range(6)))
    assert sum("Installed" in run.out for run in runs) == 1
    assert test_env.read_file(AGENTS).count(BEGIN) == 1


def test_a_file_in_place_of_the_codex_directory_is_rejected(test_env):
    test_env.write_file(".codex", "")
    assert ".codex is a file" in test_env.assert_rejected("init")


@pytest.mark.parametrize("link", [AGENTS, ".codex", ".agents"])
@pytest.mark.parametrize("target", ["../outside", ".git"])
def test_a_link_out_of_bounds_is_rejected(test_env, link, target):
    (test_env.root / "outside").mkdir()
    (test_env.repo / link).symlink_to(target)
    assert "leaves the repository or enters .git" in test_env.assert_rejected("init")
    assert snapshot_directory(test_env.root / "outside") == {}


def test_a_fifo_or_a_huge_file_is_rejected(test_env):
    os.mkfifo(test_env.repo / AGENTS)
    assert "not a regular file" in test_env.assert_rejected("init")
    (test_env.repo / AGENTS).unlink()
    test_env.write_file(AGENTS, "x" * (MAX_BYTES + 1))
    assert "16 MiB" in test_env.assert_rejected("init")


def test_modes_are_kept(test_env):
    test_env.write_file(CONFIG, "")
    (test_env.repo / CONFIG).chmod(0o600)
    test_env.run_cli("init")
    (test_env.repo / SKILL).chmod(0o755)
    test_env.run_cli("upgrade", "--parent", "luna")
    assert [(test_env.repo / path).stat().st_mode & 0o777 for path in (CONFIG, SKILL)] == [
        0o600,
        0o755,
    ]


def test_non_ascii_paths_and_text_work_in_a_non_utf8_locale(test_env):
    directory = test_env.root / "mön projet 日本"
    test_env.write_file(directory / AGENTS, "# 規則 \udce9\n")
    locale = {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert (
        "規則 \udce9"
        in test_env.run_command("orchestrator", "init", "--dry-run", directory, env=locale).out
    )
    for command in ("init", "status", "remove"):
        test_env.run_command("orchestrator", command, directory, env=locale)
    assert test_env.read_file(directory / AGENTS) == "# 規則 \udce9\n"


def test_remove_preserves_an_empty_symlink_target_directory(test_env):
    for directory in (".claude/skills", ".agents"):
        (test_env.repo / directory).mkdir(parents=True)
    (test_env.repo / ".agents/skills").symlink_to("../.claude/skills")
    before = snapshot_directory(test_env.repo)
    test_env.run_cli("init")
    test_env.run_cli("upgrade", "--to", "claude-lead")
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == before


@pytest.mark.parametrize("rule, is_reported", [(".codex", True), (".codex/cache/", False)])
def test_init_reports_git_ignored_files(test_env, rule, is_reported):
    test_env.write_file(".gitignore", rule)
    out = test_env.run_cli("init").out
    assert bool(re.search(r"Git ignores \d+ of these files, such as \.codex/", out)) == is_reported


@pytest.mark.parametrize("rule", [".*", "*.toml", "hooks.json"])
def test_upgrade_reports_new_git_ignored_files(test_env, rule):
    test_env.run_cli("init", "--variant", "claude-lead")
    test_env.write_file(".gitignore", rule)
    assert "Git ignores" in test_env.run_cli("upgrade", "--to", "current", "--guard").out


@pytest.mark.skipif(sys.platform != "linux", reason="Python reads extended attributes only there")
def test_extended_attributes_are_kept(test_env):
    test_env.write_file(AGENTS, "# Mine\n")
    os.setxattr(test_env.repo / AGENTS, "user.origin", b"mine")
    test_env.run_cli("init")
    assert os.getxattr(test_env.repo / AGENTS, "user.origin") == b"mine"


def test_a_submodule_that_was_not_fetched_is_rejected(test_env):
    test_env.write_file(
        ".gitmodules", '[submodule "shared"]\n\tpath = .agents\n\turl = ../shared\n'
    )
    (test_env.repo / ".agents").mkdir()
    assert "git submodule update --init .agents" in test_env.assert_rejected("init")
    test_env.run_command("git", "init", "-q", ".agents")
    test_env.run_cli("init")


def test_a_file_that_would_exceed_the_size_limit_is_rejected(test_env):
    test_env.write_file(AGENTS, "x" * (MAX_BYTES - 10))
    assert "would exceed the limit" in test_env.assert_rejected("init")


def test_two_paths_to_one_directory_are_deduplicated(test_env):
    test_env.run_cli("init")
    (test_env.root / "link").symlink_to(test_env.repo)
    assert (
        len(test_env.run_cli("status", "--json", ".", test_env.root / "link").json["repositories"])
        == 1
    )
