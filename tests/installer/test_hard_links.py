"""Test that a hard link to a managed file holds, also across a failure or a kill."""

import itertools
import os

import pytest

from scaffold.codex.layout import AGENTS
from tests.support.environment import BEGIN
from tests.support.fault_injection import (
    KILLED_EXIT_CODE,
    kill_process,
    raise_disk_full,
    run_with_fault,
)

OTHER_LINK = "CLAUDE.md"
USER_TEXT = "# Mine\n\n```\nThe block goes above this unclosed fence.\n"


def create_linked_files(test_env):
    test_env.write_file(AGENTS, USER_TEXT)
    os.link(test_env.repo / AGENTS, test_env.repo / OTHER_LINK)


def is_linked(test_env):
    return (test_env.repo / AGENTS).samefile(test_env.repo / OTHER_LINK)


def kill_init_while_link_is_split(test_env):
    create_linked_files(test_env)
    assert (
        run_with_fault(test_env, 2, kill_process, "init", only_event="os.rename")
        == KILLED_EXIT_CODE
    )
    assert not is_linked(test_env)


def test_the_link_holds_through_init_upgrade_and_remove(test_env):
    create_linked_files(test_env)
    for arguments in (["init"], ["upgrade", "--parent", "sol"]):
        test_env.run_cli(*arguments)
        assert is_linked(test_env) and BEGIN in test_env.read_file(OTHER_LINK)
    test_env.run_cli("remove")
    assert is_linked(test_env) and test_env.read_file(OTHER_LINK) == USER_TEXT
    assert (test_env.repo / AGENTS).stat().st_nlink == 2


@pytest.mark.slow
@pytest.mark.parametrize("inject_fault", [kill_process, raise_disk_full])
def test_the_link_holds_after_a_fault_at_each_rename(test_env, inject_fault):
    for step in itertools.count():
        test_env.repo = test_env.root / str(step)
        create_linked_files(test_env)
        code = run_with_fault(
            test_env, step, inject_fault, "init", test_env.repo, only_event="os.rename"
        )
        if code == 2:
            assert is_linked(test_env) and test_env.read_file(AGENTS) == USER_TEXT
        out = test_env.run_cli("init", test_env.repo).out
        assert is_linked(test_env) and test_env.read_file(AGENTS).endswith(f"-->\n\n{USER_TEXT}")
        if code == 0 and "interrupted" not in out:
            break
    assert step > 5


def test_a_partly_written_link_is_repaired(test_env):
    kill_init_while_link_is_split(test_env)
    expected = test_env.read_file(AGENTS)
    test_env.write_file(OTHER_LINK, expected[:20] + USER_TEXT[20:])
    test_env.run_cli("sync")
    assert is_linked(test_env) and test_env.read_file(OTHER_LINK) == expected


@pytest.mark.parametrize("edited_path", [AGENTS, OTHER_LINK])
def test_an_edit_after_a_kill_is_kept_in_either_link(test_env, edited_path):
    kill_init_while_link_is_split(test_env)
    test_env.append_text(edited_path, "A later note\n")
    out = test_env.run_cli("sync").out
    assert test_env.read_file(edited_path).endswith(f"{USER_TEXT}A later note\n")
    assert is_linked(test_env) == (edited_path == AGENTS) == ("hard link" not in out)
