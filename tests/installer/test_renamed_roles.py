"""Test that `sync` returns the edits that git moved into a role that it took for a renamed one."""

import re

import pytest

from tests.support.branches import create_diverged_branches, read_fresh_install, run_git
from tests.support.environment import LUNA, read_texts

pytestmark = pytest.mark.slow

NEW_ROLE = ".codex/agents/sol-worker.toml"
EDITS = {  # A pattern in LUNA, and its replacement.
    "insertion": ('\n"""', '\nMy rule.\n"""'),
    "deletion": ("Others share .*\n", ""),
    "table": (r"\Z", '\n[mcp_servers.a]\ncommand = "serve"\n'),
    "conflict": ('"high"', '"low"'),
}


def select_roles(texts):
    return {path: text for path, text in texts.items() if path.startswith(".codex/agents/")}


@pytest.mark.parametrize(
    "edit_name, their_options, git_commands, sync_options",
    [
        ("insertion", "", ["merge other"], ""),
        ("deletion", "", ["checkout other", "merge --squash main"], ""),
        ("table", "--guard", ["merge other"], ""),
        ("conflict", "", ["merge other"], ""),
        ("insertion", "", ["checkout other", "rebase main"], "--merge main ORIG_HEAD"),
    ],
)
def test_an_edit_stays_in_the_role_that_the_user_edited(
    test_env, edit_name, their_options, git_commands, sync_options
):
    expected = select_roles(read_fresh_install(test_env, "--variant sol-team"))

    def edit_role():
        expected[LUNA] = re.sub(*EDITS[edit_name], test_env.read_file(LUNA))
        test_env.write_file(LUNA, expected[LUNA])

    create_diverged_branches(test_env, "--to sol-team", their_options, None, edit_role)
    for command in git_commands:
        run_git(test_env, *command.split(), code=None)
    assert test_env.read_file(NEW_ROLE) != expected[NEW_ROLE]
    if edit_name != "conflict":
        later_edit = ("name = ", "# Added after the merge.\nname = ")
        test_env.replace_text(NEW_ROLE, *later_edit)
        expected[NEW_ROLE] = expected[NEW_ROLE].replace(*later_edit)
    test_env.run_cli("sync", *sync_options.split())
    assert select_roles(read_texts(test_env.repo)) == expected
    test_env.assert_no_changes("sync")
