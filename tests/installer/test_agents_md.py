"""Test the managed block in a hand-written AGENTS.md."""

import textwrap

import pytest

from scaffold.codex.layout import AGENTS, CONFIG
from tests.support.environment import BEGIN, END, snapshot_directory

HAND_WRITTEN = {
    "plain": "# Rules\n\nUse tabs.\n",
    "empty": "",
    "no final newline": "# Rules\nUse tabs.",
    "bom": "\ufeff# Rules\n",
    "only a bom": "\ufeff",
    "crlf": "# Rules\r\n\r\nUse tabs.\r\n",
    "mixed endings": "one\r\ntwo\nthree\r\n",
    "front matter": "---\ntitle: Rules\n---\n# Rules\n",
    "cjk": "# 規則\n\nタブを使う。\n",
    "windows-1252": "Caf\udce9 \udc93rules\udc94\n",
    "braces": "Write {{ name }} and {% raw %} as they are.\n",
    "markers in prose": f"The tool writes `{BEGIN}` and `{END}` itself.\n",
    "markers in a fence": f"```\n{BEGIN}\nexample\n{END}\n```\n",
    "unclosed fence": "# Rules\n\n```sh\nmake\n",
    "unclosed fence with markers": f"```\n{BEGIN}\n{END}\n",
    "unclosed comment": "# Rules\n\n<!-- TODO\n\nSome text.\n",
    "another tool's block": "<!-- other:begin -->\ntheirs\n<!-- other:end -->\n",
}


@pytest.mark.parametrize("text", HAND_WRITTEN.values(), ids=HAND_WRITTEN)
def test_the_users_bytes_survive_init_upgrade_and_remove(test_env, text):
    test_env.write_file(AGENTS, text)
    before = snapshot_directory(test_env.repo)
    test_env.run_cli("init", "--variant", "v1")
    assert "Nothing to do" in test_env.assert_no_changes("init")
    test_env.run_cli("upgrade", "--resolve", "theirs")
    assert text in test_env.read_file(AGENTS)
    assert test_env.read_file(AGENTS).count("## Delegation (for Codex)") == 1
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == before


@pytest.mark.parametrize(
    "text, is_unclosed",
    [
        ("```sh\nmake\n", True),
        ("~~~~\n~~~\n", True),
        ("- ```\r\n  make\r\n", True),
        ("<!-- TODO\n\nText\n", True),
        ("<!-- closed -->\nText <!-- TODO\n", True),
        ("<PRE>\nmake\n", True),
        ("```sh\nmake\n```\n", False),
        ("<!-- TODO\n\n-->\n", False),
        ("A comment starts with `<!--`.\n", False),
        ("<pre>\nmake\n</pre>\n<preview>\n", False),
    ],
)
def test_the_block_goes_above_an_unclosed_fence_or_comment(test_env, text, is_unclosed):
    front_matter = "---\ntitle: Rules\n---\n"
    test_env.write_file(AGENTS, front_matter + text)
    test_env.run_cli("init")
    assert test_env.read_file(AGENTS).startswith(front_matter + (BEGIN if is_unclosed else text))


def test_the_block_follows_the_files_line_endings(test_env):
    test_env.write_file(AGENTS, HAND_WRITTEN["crlf"])
    test_env.run_cli("init")
    assert "\n" not in test_env.read_file(AGENTS).replace("\r\n", "")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_rejected(test_env, encoding):
    (test_env.repo / AGENTS).write_bytes("# Rules\n".encode(encoding))
    assert "Save it as UTF-8" in test_env.assert_rejected("init")


@pytest.mark.parametrize(
    "markers, expected_message",
    [
        ([BEGIN], "begin on line 2"),
        ([END], "end on line 2"),
        ([END, BEGIN], "end on line 2, begin on line 3"),
        ([BEGIN, END, BEGIN, END], "begin on line 4"),
    ],
)
def test_broken_markers_are_rejected_with_their_lines(test_env, markers, expected_message):
    test_env.write_file(AGENTS, "\n".join(["# Rules", *markers, ""]))
    assert expected_message in test_env.assert_rejected("init")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text.rstrip("\n"),
        lambda text: text.replace(". ", ".\n  "),
        lambda text: text.replace(BEGIN, "<!--Orchestrator:Begin-->  "),
    ],
    ids=["crlf", "bom", "reflowed", "respelled marker"],
)
def test_reformatting_the_file_is_not_an_edit(test_env, resave):
    test_env.run_cli("init")
    test_env.write_file(AGENTS, resave(test_env.read_file(AGENTS)))
    assert "edit" not in test_env.assert_no_changes("status")
    test_env.run_cli("upgrade", "--parent", "luna")
    assert test_env.read_file(AGENTS).count("assume that you are Luna") == 1
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == {}


def test_wrapping_does_not_turn_an_edit_elsewhere_into_a_conflict(test_env):
    test_env.run_cli("init")
    wrap = textwrap.TextWrapper(60, subsequent_indent="  ", break_on_hyphens=False).fill
    test_env.write_file(AGENTS, "\n".join(map(wrap, test_env.read_file(AGENTS).split("\n"))))
    test_env.replace_text(AGENTS, "- Verify in", "- My rule.\n- Verify in")
    test_env.run_cli("upgrade", "--parent", "sol")
    assert "- My rule.\n" in test_env.read_file(AGENTS) and "you are Sol." in test_env.read_file(
        AGENTS
    )


def test_nesting_a_list_item_is_an_edit(test_env):
    test_env.run_cli("init")
    test_env.replace_text(AGENTS, "- You own", "  - You own")
    test_env.run_cli("upgrade", "--parent", "sol")
    assert "\n  - You own" in test_env.read_file(AGENTS) and "you are Sol." in test_env.read_file(
        AGENTS
    )
    assert "+  - You own" in test_env.assert_no_changes("remove", code=1)


def test_the_diff_names_the_symlink_target(test_env):
    test_env.write_file("CLAUDE.md", "Mine\n")
    (test_env.repo / AGENTS).symlink_to("CLAUDE.md")
    test_env.run_command("git", "apply", stdin=test_env.run_cli("init", "--dry-run").out)
    assert BEGIN in test_env.read_file("CLAUDE.md") and (test_env.repo / AGENTS).is_symlink()


def test_a_moved_block_stays_where_it_is(test_env):
    test_env.run_cli("init")
    test_env.write_file(AGENTS, f"# Top\n\n{test_env.read_file(AGENTS)}\n# Bottom\n")
    test_env.run_cli("upgrade", "--to", "sol-team")
    assert test_env.read_file(AGENTS).startswith(f"# Top\n\n{BEGIN}\n\n## Teamwork")
    assert test_env.read_file(AGENTS).endswith(f"{END}\n\n# Bottom\n")


@pytest.mark.parametrize("link, real", [(AGENTS, "CLAUDE.md"), ("CLAUDE.md", AGENTS)])
def test_a_link_stays_a_link(test_env, link, real):
    test_env.write_file(real, "# Rules\n")
    (test_env.repo / link).symlink_to(real)
    before = snapshot_directory(test_env.repo)
    test_env.run_cli("init")
    assert (test_env.repo / link).is_symlink()
    assert "(for Codex)" in test_env.read_file(real)
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == before


def test_a_link_checked_out_as_text_is_rejected(test_env):
    test_env.write_file(AGENTS, "CLAUDE.md")
    assert "core.symlinks" in test_env.assert_rejected("init")


def test_another_letter_case_is_rejected(test_env):
    test_env.write_file("agents.md", "# Rules\n")
    assert "git mv agents.md AGENTS.md" in test_env.assert_rejected("init")


def test_a_fallback_file_is_never_hidden(test_env):
    test_env.write_file(CONFIG, 'project_doc_fallback_filenames = ["TEAM.md"]\n')
    test_env.write_file("TEAM.md", "# Rules\n")
    assert "would hide it" in test_env.assert_rejected("init")


def test_an_override_is_named(test_env):
    test_env.write_file("AGENTS.override.md", "")
    assert "Codex loads AGENTS.override.md" in test_env.run_cli("init").out


def test_a_block_that_another_tool_overwrote_can_be_restored(test_env):
    test_env.run_cli("init")
    test_env.write_file(AGENTS, "# Generated\n")
    assert "sync --restore" in test_env.assert_no_changes("status", code=1)
    test_env.run_cli("sync", "--restore")
    assert test_env.read_file(AGENTS).startswith(f"# Generated\n\n{BEGIN}")
    test_env.run_cli("status")


def test_an_empty_block_counts_as_deleted(test_env):
    test_env.run_cli("init")
    installed = test_env.read_file(AGENTS)
    test_env.write_file(AGENTS, f"{BEGIN}\n{END}\n")
    assert "sync --restore" in test_env.assert_no_changes("status", code=1)
    test_env.run_cli("sync", "--restore")
    assert test_env.read_file(AGENTS) == installed


def test_a_user_size_limit_that_is_too_low_is_rejected(test_env):
    test_env.write_file(CONFIG, "project_doc_max_bytes = 500\n")
    assert "Set project_doc_max_bytes = 4096" in test_env.assert_rejected("init")


@pytest.mark.parametrize("below", ["", "\n```\nls\n```\n", "\n```sh\nls\n```\n"])
def test_a_fence_left_open_above_the_block_does_not_hide_it(test_env, below):
    test_env.write_file(AGENTS, "# Mine\n")
    test_env.run_cli("init")
    test_env.replace_text(AGENTS, "# Mine\n", "# Mine\n```sh\nmake\n")
    test_env.append_text(AGENTS, below)
    test_env.run_cli("upgrade", "--parent", "sol")
    test_env.run_cli("remove")
    assert test_env.read_file(AGENTS) == "# Mine\n```sh\nmake\n" + below


def test_a_block_inside_a_code_fence_is_user_text(test_env):
    test_env.run_cli("init")
    test_env.write_file(AGENTS, example := f"```md\n{test_env.read_file(AGENTS)}```\n")
    assert "block is missing" in test_env.assert_no_changes("status", code=1)
    test_env.run_cli("remove")
    assert test_env.read_file(AGENTS) == example


def test_the_output_names_the_symlink_target(test_env):
    test_env.write_file("CLAUDE.md", "Mine\n")
    (test_env.repo / AGENTS).symlink_to("CLAUDE.md")
    assert "updated  CLAUDE.md, to which AGENTS.md links" in test_env.run_cli("init").out


def test_a_piped_diff_keeps_escape_bytes(test_env):
    test_env.write_file(AGENTS, "Use \x1b[31mred\x1b[0m\n")
    test_env.run_command(
        "git",
        "apply",
        "--check",
        stdin=test_env.run_command("orchestrator", "init", "--dry-run").out,
    )
