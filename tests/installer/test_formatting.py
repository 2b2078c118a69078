"""Test that reformatting does not count as an edit. tests/outside runs the real prettier."""

import json
import re

import mdformat
import pytest

from scaffold.codex.layout import AGENTS, GUARD
from scaffold.formats import documents, markdown
from scaffold.formats.merge_result import ConflictResolution, MergeResult
from scaffold.setup import bundled
from tests.support.environment import SKILL, snapshot_directory


def restyle_markdown(text):
    head, front_matter_end, body = text.rpartition("\n---\n")
    body = re.sub(r"(?m)^- (.*)\n", r"*   \1\n\n", body).replace("**", "__")
    return head + front_matter_end + body


MARKDOWN_FORMATTERS = {
    "mdformat": mdformat.text,
    "mdformat, wrapped": lambda text: mdformat.text(text, options={"wrap": 50}),
    "other marks": restyle_markdown,
}


def reformat_files(test_env, format_markdown):
    for path in snapshot_directory(test_env.repo):
        if path.endswith(".md"):
            test_env.write_file(path, format_markdown(test_env.read_file(path)))
        if path.endswith(".json"):
            test_env.write_file(
                path, json.dumps(json.loads(test_env.read_file(path)), sort_keys=True, indent=4)
            )
        if path.endswith(".toml"):
            test_env.write_file(path, re.sub(r"(?m)^(\w+) = ", r"\1=", test_env.read_file(path)))


@pytest.mark.slow
@pytest.mark.parametrize("formatter", MARKDOWN_FORMATTERS.values(), ids=MARKDOWN_FORMATTERS)
@pytest.mark.parametrize("variant", bundled.load_template_data().variants)
def test_formatted_files_move_to_another_variant_and_are_removed(test_env, variant, formatter):
    test_env.run_cli("init", "--variant", variant, "--verify", "make _x_ *")
    reformat_files(test_env, formatter)
    assert "kept" not in test_env.run_cli("sync").out
    assert "kept" not in test_env.run_cli("status").out
    reformat_files(test_env, formatter)
    assert (
        "kept"
        not in test_env.run_cli("upgrade", "--to", "v1" if variant == "routed" else "routed").out
    )
    assert len(list(test_env.repo.glob(".*/skills/*"))) == 1
    reformat_files(test_env, formatter)
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == {}


@pytest.mark.parametrize("formatter", MARKDOWN_FORMATTERS.values(), ids=MARKDOWN_FORMATTERS)
def test_a_real_edit_merges_through_the_formatting(test_env, formatter):
    test_env.run_cli("init")
    test_env.replace_text(AGENTS, "- You own", "- My rule.\n- You own")
    test_env.replace_text(SKILL, "# Delegate work", "# Our way")
    reformat_files(test_env, formatter)
    test_env.run_cli("upgrade", "--parent", "luna")
    fresh = bundled.render_template({"parent": "luna"}).files
    expected = fresh[AGENTS].replace("- You own", "- My rule.\n- You own")
    assert not documents.is_edited(AGENTS, expected, test_env.read_file(AGENTS))
    expected = fresh[SKILL].replace("# Delegate work", "# Our way")
    assert not documents.is_edited(SKILL, expected, test_env.read_file(SKILL))


def test_a_skill_whose_front_matter_mdformat_broke_is_repaired(test_env):
    test_env.run_cli("init")
    test_env.replace_text(SKILL, "For the root agent.", "For the boss.")
    expected = test_env.read_file(SKILL)
    test_env.write_file(SKILL, mdformat.text(expected))
    assert "orchestrator sync" in test_env.assert_no_changes("status", code=1)
    test_env.run_cli("sync")
    assert test_env.read_file(SKILL) == expected


def test_json_merges_by_key(test_env):
    test_env.run_cli("init", "--guard")
    settings = json.loads(test_env.read_file(GUARD)) | {"mine": None}
    test_env.write_file(GUARD, json.dumps(settings, sort_keys=True))
    test_env.run_cli("upgrade", "--to", "routed")
    expected = json.loads(bundled.render_template({"variant": "routed"}).files[GUARD])
    assert json.loads(test_env.read_file(GUARD)) == expected | {"mine": None}


@pytest.mark.parametrize("added", ["- My rule.\n{}", "{}- My rule.\n"])
def test_a_line_beside_one_that_the_template_rewords_is_kept(test_env, added):
    line = "- Unless you are told which model is active, assume that you are {}.\n"
    test_env.run_cli("init")
    test_env.replace_text(AGENTS, line.format("Astra"), added.format(line.format("Astra")))
    test_env.run_cli("upgrade", "--parent", "sol")
    assert added.format(line.format("Sol")) in test_env.read_file(AGENTS)


@pytest.mark.parametrize(
    "old, new",
    [
        ("`a_b`", "`a*b`"),
        ("`a b`", "`a  b`"),
        ("a", "A"),
        ("Wait 5 minutes", "Wait 6 minutes"),
        ("Read *.md", "Read _.md"),
        ("One. Two.", "One.\n\nTwo."),
        ("- a\n- b", "- a\n  - b"),
        ("- a\n  - b\n  - c", "- a\n  - b\n    - c"),
        ("- a\n\n  b", "- a\n\nb"),
        ("- a", "1. a"),
        ("# a", "## a"),
        ("a", "*a*"),
        ("[a](v1)", "[a](v2)"),
        ("a", "a\n\n[unused]: link"),
        ("```\n a\n```", "```\na\n```"),
        ("| a | b |\n| - | - |\n| c | d |", "| a | b |\n| - | - |\n| c d | |"),
        ("---\na: b\nc: d\n---\n", "---\na: b c: d\n---\n"),
    ],
)
def test_a_change_of_meaning_is_an_edit(old, new):
    assert documents.is_edited(SKILL, old, new)


@pytest.mark.parametrize(
    "old, new",
    [
        ("Title\n=====", "# Title"),
        ("*a* and __b__ c", "_a_ and\n**b** c"),
        ("Read *.md", "Read \\*.md"),
        ("1. a\n1. b", "1.  a\n\n2.  b"),
        ("    code", "```\ncode\n```"),
        ("|a|`b`|\n|-|:-|", "| a   | `b` |\n| --- | :-- |"),
        ("a\nb\n", "\ufeffa\r\nb"),
    ],
)
def test_a_change_of_formatting_is_no_edit(old, new):
    assert not documents.is_edited(SKILL, old, new)


@pytest.mark.parametrize("path, old, new", [(AGENTS, ". ", ".\n\n"), (SKILL, "\n- ", "\n\n")])
def test_an_edit_of_structure_alone_survives_an_upgrade(test_env, path, old, new):
    test_env.run_cli("init")
    head, _, tail = test_env.read_file(path).rpartition(old)
    test_env.write_file(path, head + new + tail)
    assert "kept your edits" in test_env.run_cli("status").out
    test_env.run_cli("upgrade", "--parent", "sol", "--resolve", "mine")
    assert head[-10:] + new + tail[:10] in test_env.read_file(path)


@pytest.mark.parametrize(
    "old, new", [("Read *.md", "Read _.md"), ("  - c", "    - c")], ids=["inline", "nesting"]
)
def test_an_edit_survives_beside_a_conflict(old, new):
    base = "Mine or theirs\n\nRead *.md\n\n- a\n  - b\n  - c\n"
    mine, theirs = base.replace(old, new).replace(" or theirs", ""), base.replace("Mine or t", "T")
    merge_result = MergeResult.create_silent(ConflictResolution.THEIRS)
    assert markdown.merge_markdown(base, mine, theirs, merge_result) == theirs.replace(old, new)


def test_the_parser_is_imported_only_for_a_text_with_the_same_letters(test_env):
    def imports_parser(*arguments):
        return "markdown_it" in test_env.list_imported_modules(*arguments)

    assert not imports_parser("init")
    test_env.append_text(SKILL, "- My rule.\n")
    assert not imports_parser("status")
    test_env.replace_text(AGENTS, "\n- ", "\n* ")
    assert imports_parser("status")
