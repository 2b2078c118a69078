"""Test the backups, and the permissions and flushing of the files that a run writes."""

import os
import stat

import pytest

from scaffold.codex.layout import AGENTS, CONFIG
from tests.support.environment import SKILL
from tests.support.fault_injection import KILLED_EXIT_CODE, kill_process, run_with_fault

BACKUP = f".orchestrator-saved/{SKILL}.1.bak"


@pytest.fixture(autouse=True)
def permissive_umask():
    previous_umask = os.umask(0)
    yield
    os.umask(previous_umask)


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_dropped_edit_is_backed_up_unless_head_has_that_version(test_env, is_committed):
    test_env.write_file(SKILL, "The committed version\n")
    test_env.commit_all()
    test_env.append_text(SKILL, "A later edit\n")
    if is_committed:
        test_env.commit_all()
    test_env.run_cli("init", "--resolve", "theirs")
    assert "A later edit" not in test_env.read_file(SKILL)
    if is_committed:
        assert not (test_env.repo / ".orchestrator-saved").exists()
    else:
        assert test_env.read_file(BACKUP) == "The committed version\nA later edit\n"


def test_a_backup_is_private(test_env):
    test_env.write_file(SKILL, "Mine\n")
    test_env.run_cli("init", "--resolve", "theirs")
    assert stat.S_IMODE((test_env.repo / BACKUP).stat().st_mode) == 0o600


def test_the_staged_copy_and_the_journal_of_a_private_file_are_never_readable(test_env):
    test_env.write_file(CONFIG, "# A secret\n")
    (test_env.repo / CONFIG).chmod(0o600)
    exit_code = run_with_fault(test_env, 0, kill_process, "init", only_event="os.chmod")
    assert exit_code == KILLED_EXIT_CODE  # Before the staged file gets the original's mode.
    modes = [
        stat.S_IMODE(path.stat().st_mode)
        for path in test_env.repo.glob("**/.orchestrator-new/*")
        if "A secret" in path.read_text()
    ]
    assert modes == [0o600, 0o600]


def test_the_users_text_is_flushed_before_each_rename(test_env, monkeypatch):
    flushed_files, flushed_names = set(), set()
    replace = os.replace

    def identify_file(file_stat):
        return file_stat.st_ino, file_stat.st_size, file_stat.st_mtime_ns

    def record_replace(source, destination):
        is_flushed = identify_file(os.stat(source)) in flushed_files
        name = os.path.relpath(destination, test_env.repo)
        (flushed_names.add if is_flushed else flushed_names.discard)(name)
        replace(source, destination)

    for path in (AGENTS, CONFIG, SKILL):
        test_env.write_file(path, "# Mine\n")
    os.link(test_env.repo / AGENTS, test_env.repo / "CLAUDE.md")
    monkeypatch.setattr(os, "fsync", lambda fd: flushed_files.add(identify_file(os.fstat(fd))))
    monkeypatch.setattr(os, "replace", record_replace)
    test_env.run_cli("init", "--resolve", "theirs")
    assert flushed_names >= {AGENTS, CONFIG, SKILL, BACKUP}
