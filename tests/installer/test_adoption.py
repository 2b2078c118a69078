"""Test the adoption of a manually copied setup, and the detection of user subagent rules."""

import hashlib
import re
import textwrap

import msgspec
import pytest

from scaffold.codex.layout import AGENTS
from scaffold.install.planning import adoption
from tests.support.environment import BEGIN, END, LUNA, SKILL, TERRA

ROLE = 'name = "{}"\ndescription = "Old"\ndeveloper_instructions = "Old"\n'
# The real copies are third-party text, so this is a synthetic copy with the real title.
PARTS = [
    "The parent model plans the work, and hands each bounded piece of it to a cheaper worker.\n\n",
    "## Routing\n\n",
    "- Send ordinary work to luna-worker.\n",
    "- Send hard work to terra-worker.\n\n",
    "| Role | Use |\n| --- | --- |\n",
    "| luna-worker | ordinary work |\n\n",
    "```text\nGoal: one outcome\nScope: the files\n```\n\n",
    "## Verification\n\n",
    "Review every diff.\n\n",
]
COPIED = "# Agent orchestration\n\n" + "".join(PARTS)
BEFORE, AFTER = "# Project\n\nUse tabs.\n\n", "# Releases\n\nTag on Fridays.\n"


@pytest.fixture(autouse=True)
def known_copy(monkeypatch):
    bundled_copies = adoption._load_copy_index()
    letters = (re.sub("[^a-z]", "", part.lower()) for part in PARTS)
    added = {hashlib.sha256(part_letters.encode()).hexdigest()[:12] for part_letters in letters}
    extended_copies = msgspec.structs.replace(
        bundled_copies, fingerprints=bundled_copies.fingerprints | added
    )
    monkeypatch.setattr(adoption, "_load_copy_index", lambda: extended_copies)


def read_text_outside_block(test_env):
    before, _, rest = test_env.read_file(AGENTS).partition(BEGIN)
    return before, rest.partition(END)[2]


def test_a_hand_copied_setup_is_adopted_only_on_request(test_env):
    test_env.write_file(AGENTS, original := BEFORE + COPIED + AFTER)
    test_env.write_file(LUNA, ROLE.format("luna-worker") + 'model_verbosity = "low"\n')
    test_env.write_file(TERRA, ROLE.format("terra-worker"))
    test_env.write_file(SKILL, "Old skill\n")
    assert "Send ordinary work to luna-worker." in test_env.assert_no_changes("init", code=1)
    test_env.run_cli("init", "--resolve", "theirs")
    assert read_text_outside_block(test_env) == (BEFORE, "\n\n" + AFTER)
    assert (
        test_env.read_toml(LUNA)["model_verbosity"] == "low"
        and test_env.read_toml(LUNA)["model"] == "gpt-6-luna"
    )
    assert not (test_env.repo / TERRA).exists()
    assert test_env.read_file(".orchestrator-saved/AGENTS.md.1.bak") == original
    assert test_env.read_file(f".orchestrator-saved/{SKILL}.1.bak") == "Old skill\n"
    test_env.run_cli("status")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        lambda text: text.replace("\n- ", "\n* ").replace("# ", "## "),
        lambda text: text.replace(PARTS[0], textwrap.fill(PARTS[0].strip(), 30) + "\n\n"),
    ],
)
def test_a_copy_is_recognized_after_reformatting(test_env, resave):
    test_env.write_file(AGENTS, resave(COPIED))
    test_env.run_cli("init", "--resolve", "theirs")
    assert "".join(read_text_outside_block(test_env)).strip("\ufeff\r\n") == ""


@pytest.mark.parametrize(
    "after, user_text, kept",
    [
        (PARTS[2], "- Never touch billing.\n", "## Routing\n\n- Never touch billing.\n\n"),
        (PARTS[8], "Run make check.\n\n", "## Verification\n\nRun make check.\n\n"),
        (
            PARTS[8],
            "## Database\n\nUse the Sol cluster.\n\n",
            "## Database\n\nUse the Sol cluster.\n\n",
        ),
        (PARTS[0], "規則を守る。\n\n", "規則を守る。\n\n"),
        (PARTS[4], "| docs | manuals |\n", f"## Routing\n\n{PARTS[4]}| docs | manuals |\n\n"),
    ],
)
def test_project_text_is_preserved_under_its_headings(test_env, after, user_text, kept):
    test_env.write_file(AGENTS, COPIED.replace(after, after + user_text) + AFTER)
    assert "in no known copy" in test_env.run_cli("init", "--resolve", "theirs").out
    assert read_text_outside_block(test_env) == ("", f"\n\n# Agent orchestration\n\n{kept}{AFTER}")


def test_another_tools_markers_stay(test_env):
    test_env.write_file(AGENTS, f"<!-- other:begin -->\n{COPIED}<!-- other:end -->\n")
    test_env.run_cli("init", "--resolve", "theirs")
    assert read_text_outside_block(test_env) == (
        "<!-- other:begin -->\n",
        "\n\n<!-- other:end -->\n",
    )


def test_keeping_a_hand_copied_setup_adds_no_duplicate_rules(test_env):
    test_env.write_file(AGENTS, COPIED)
    test_env.run_cli("init", "--resolve", "mine")
    test_env.run_cli("upgrade")
    assert test_env.read_file(AGENTS) == COPIED


def test_an_unrelated_section_with_the_same_title_is_preserved(test_env):
    test_env.write_file(
        AGENTS, text := "# Agent orchestration\n\n## Verification\n\nWe schedule agents.\n"
    )
    test_env.run_cli("init")
    assert test_env.read_file(AGENTS).startswith(text)


@pytest.mark.parametrize(
    "rule, is_reported",
    [
        ("Never use sub-agents here.", True),
        ("Delegate reviews to the security agent.", True),
        ("Prefer delegation to inheritance.", False),
        ("Start the queue worker with `make worker`.", False),
    ],
)
def test_user_rules_about_subagents_are_reported(test_env, rule, is_reported):
    test_env.write_file(AGENTS, f"# Rules\n\n## Anything\n\n{rule}\n")
    assert (f'on line 5: "{rule}"' in test_env.run_cli("init").out) == is_reported


def test_adopting_a_role_with_a_different_schema_and_name(test_env):
    test_env.write_file(LUNA, 'name = "helper"\n\n[developer_instructions]\ncontent = "Old"\n')
    out = test_env.run_cli("init", "--resolve", "theirs").out
    assert "was called helper, and is now called luna-worker" in out
    assert test_env.read_toml(LUNA)["developer_instructions"].startswith("Complete one")
