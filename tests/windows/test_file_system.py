"""Test open and read-only files, drives, letter case, junctions and forbidden names."""

import os
import shutil
import stat
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest

from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG, Layout
from scaffold.install import locations
from scaffold.system.errors import FileSystemError, TemplateError
from tests.support.environment import PROJECT, SKILL, snapshot_directory


@pytest.mark.parametrize("command", [["init"], ["upgrade", "--parent", "luna"], ["remove"]])
def test_a_read_only_file_stops_the_run_until_it_is_writable(test_env, command):
    test_env.write_file(AGENTS, "# Mine\r\n")
    if command != ["init"]:
        test_env.run_cli("init")
    (test_env.repo / AGENTS).chmod(stat.S_IREAD)
    if os.access(test_env.repo / AGENTS, os.W_OK):
        pytest.skip("this file system has no read-only files")
    assert "AGENTS.md is read-only" in test_env.assert_rejected(*command)
    (test_env.repo / AGENTS).chmod(stat.S_IWRITE)
    test_env.run_cli(*command)


@pytest.mark.parametrize(
    "command, path",
    [
        (["init"], AGENTS),
        (["init"], CONFIG),
        (["upgrade", "--parent", "luna"], ANSWERS),
        (["remove"], SKILL),
    ],
)
def test_an_open_file_rolls_back_the_run_until_it_is_closed(test_env, command, path):
    test_env.write_file(AGENTS, "# Mine\r\n")
    test_env.write_file(CONFIG, "# Mine\r\n")
    if command != ["init"]:
        test_env.run_cli("init")
    with open(test_env.repo / path):
        assert f"{path} is open in another program" in test_env.assert_rejected(*command)
    assert "interrupted" not in test_env.run_cli(*command).out


def test_a_transient_sharing_violation_is_retried(test_env, monkeypatch):
    test_env.run_cli("init")
    with open(test_env.repo / SKILL) as file:
        monkeypatch.setattr("time.sleep", lambda _: file.close())
        test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == {}


def test_a_file_at_the_codex_directory_path_is_rejected(test_env):
    test_env.write_file(".codex", "")
    assert ".codex is a file" in test_env.assert_rejected("init")


def test_equivalent_paths_resolve_to_one_repository(test_env):
    test_env.run_cli("init")
    path_forms = [
        ".",
        str(test_env.repo).lower(),
        test_env.repo.as_posix().upper(),
        rf"\\?\{test_env.repo}",
    ]
    assert len(test_env.run_cli("status", "--json", *path_forms).json["repositories"]) == 1
    assert {Layout.from_project(path_form).root for path_form in path_forms} == {str(test_env.repo)}


def test_the_user_directory_is_rejected_as_a_project_in_any_path_form(test_env):
    (test_env.codex_home / "agents").mkdir()
    for directory in (str(test_env.home).upper(), rf"\\?\{test_env.codex_home}\agents"):
        assert "--user" in test_env.assert_rejected("init", directory)


def test_a_file_keeps_the_case_of_its_name(test_env):
    test_env.write_file(".codex/Config.toml", "# Mine\r\n")
    before = snapshot_directory(test_env.repo)
    test_env.run_cli("init")
    assert "Config.toml" in os.listdir(".codex") and "agents" in test_env.read_toml(CONFIG)
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == before


def test_a_template_on_another_drive_is_recorded_by_absolute_path(test_env, monkeypatch):
    if PROJECT.drive == test_env.repo.drive:
        pytest.skip("the tests and the temporary directory are on one drive")
    with TemporaryDirectory(dir=PROJECT) as directory, monkeypatch.context() as patch:
        fork = Path(directory, "fork")
        for name in ("templates", "variants"):
            shutil.copytree(PROJECT / name, fork / name)
        shutil.copy(PROJECT / "copier.yml", fork)
        patch.chdir(directory)
        test_env.run_cli("init", test_env.repo, "--template", "fork")
        patch.chdir(test_env.repo)
        test_env.run_cli("upgrade", "--parent", "luna")
    assert "you are Luna." in test_env.read_file(AGENTS)
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == {}


def test_a_role_with_a_device_name_is_rejected(test_env):
    assert "Windows allows no file named" in test_env.assert_rejected(
        "init", "--add-role", "aux=Odd jobs"
    )


@pytest.mark.parametrize("path", ["NUL", "docs/con.md", "com1/a.md", "why?.md", "a./b", "a.md "])
def test_a_name_that_windows_forbids_is_rejected(test_env, path):
    with pytest.raises(FileSystemError, match="Windows allows no file named"):
        locations.resolve_path(Layout.from_project("."), path)


def test_two_files_whose_names_differ_only_in_case_are_rejected(test_env):
    locations.check_case_collisions(["docs/a.md", "docs/b.md"])
    with pytest.raises(TemplateError, match="differ only in letter case"):
        locations.check_case_collisions(["docs/a.md", "Docs/A.md"])


def test_a_junction_that_leaves_the_repository_is_rejected(test_env):
    from _winapi import CreateJunction

    (outside := test_env.root / "outside").mkdir()
    try:
        CreateJunction(str(outside), str(test_env.repo / ".codex"))
    except OSError:
        pytest.skip("wine cannot make a junction")
    assert "leaves the repository" in test_env.assert_rejected("init")
    assert snapshot_directory(outside) == {}


@pytest.mark.parametrize("kind, tag", [("junction", 0xA000_0003), ("OneDrive", 0x9000_001A)])
def test_a_simulated_junction_is_a_link_and_a_directory_in_onedrive_is_not(
    test_env, monkeypatch, kind, tag
):
    directory, outside = str(test_env.repo / ".codex"), str(test_env.root)
    lstat, realpath = os.lstat, os.path.realpath
    tagged = SimpleNamespace(st_mode=stat.S_IFDIR, st_reparse_tag=tag)
    monkeypatch.setattr(os, "lstat", lambda path: tagged if path == directory else lstat(path))
    monkeypatch.setattr(os.path, "realpath", lambda p: outside if p == directory else realpath(p))
    if kind == "junction":
        with pytest.raises(FileSystemError, match="leaves the repository"):
            locations.resolve_path(Layout.from_project("."), CONFIG)
    else:
        assert not locations.is_link(directory)
