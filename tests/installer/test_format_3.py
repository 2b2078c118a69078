"""Test the current state format: its size, its diffs, and what happens when a part is damaged."""

import json

import pytest
import yaml

from scaffold.codex.layout import (
    AGENTS,
    ANSWERS,
    ATTRIBUTES,
    CONFIG,
    RENDERED,
    STATE,
    STATE_FILES,
)
from scaffold.setup import bundled
from scaffold.setup.answers_file import format_answers_file
from tests.support.environment import LUNA, SKILL, snapshot_directory
from tests.support.upstream import URL


def test_the_answers_file_holds_only_the_answers_and_the_stamp(test_env):
    test_env.run_cli("init")
    text = test_env.read_file(ANSWERS)
    assert len(text.splitlines()) <= 35
    metadata_keys = {key for key in yaml.safe_load(text) if key.startswith("_")}
    assert metadata_keys <= {"_format", "_release", "_commit", "_src_path"}


@pytest.mark.parametrize(
    "value",
    [
        {"a": {"b": {"list": ["x", "no", "- y"], "empty": {}, "number": 2.5, "null": None}}},
        ["two\nlines", "ends\nwith one\n", "blank\n\n  indented", " lead\nx", "x\ny\n\n", "x \ny"],
        [{"key": "in a list"}, ["nested"], "\\ \" ' # {{ x }}", "cr\r\nlf", "<<<<<<< a\nb"],
    ],
)
def test_a_yaml_parser_reads_back_any_answer(value):
    template = bundled.render_template({}).replace_answers(extra=value)
    assert yaml.safe_load(format_answers_file(template))["extra"] == value


def test_one_changed_effort_is_a_small_diff_with_the_generated_files_marked(test_env):
    test_env.run_cli("init")
    test_env.commit_all()
    test_env.run_cli("upgrade", "--effort", "sol-escalation=high")
    test_env.commit_all()
    changed_lines = {"set": {}, "unspecified": {}}
    for line in test_env.run_command("git", "diff", "--numstat", "HEAD^").out.splitlines():
        added, deleted, path = line.split("\t")
        attribute = test_env.run_command("git", "check-attr", "linguist-generated", path).out
        changed_lines[attribute.split()[-1]][path] = int(added) + int(deleted)
    assert changed_lines["unspecified"] == {ANSWERS: 3, ".codex/agents/sol-escalation.toml": 2}
    assert sum(changed_lines["set"].values()) <= 12


@pytest.mark.slow
@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_yaml_is_parsed_only_after_the_answers_file_changed(test_env, line_ending):
    test_env.run_cli("init", "--guard")
    for path in STATE_FILES:
        test_env.write_file(path, test_env.read_file(path).replace("\n", line_ending))
    for command in ("status", "sync", "upgrade"):
        assert not {"yaml", "minijinja"} & test_env.list_imported_modules(command)
    test_env.append_text(ANSWERS, "# My comment.\n")
    assert "yaml" in test_env.list_imported_modules("status")
    assert "Nothing to do" in test_env.assert_no_changes("sync")


@pytest.mark.parametrize("restored_path", [ANSWERS, RENDERED])
def test_one_state_file_from_another_commit_never_passes_for_current(test_env, restored_path):
    test_env.run_cli("init")
    old_text = test_env.read_file(restored_path)
    test_env.run_cli("upgrade", "--effort", "luna-worker=low")
    test_env.write_file(restored_path, old_text)
    test_env.run_cli("status", code=1)
    test_env.run_cli("sync")
    test_env.run_cli("status")
    expected_effort = "high" if restored_path == ANSWERS else "low"
    assert test_env.read_toml(LUNA)["model_reasoning_effort"] == expected_effort
    assert test_env.read_toml(CONFIG)["agents"]["default_subagent_reasoning_effort"] == (
        expected_effort
    )


@pytest.mark.parametrize("is_committed", [False, True])
def test_sync_renders_a_missing_rendering_again(test_env, is_committed):
    test_env.run_cli("init", "--guard")
    test_env.append_text(SKILL, "My note.\n")
    expected = snapshot_directory(test_env.repo)
    if is_committed:
        test_env.commit_all()
    (test_env.repo / RENDERED).unlink()
    assert "orchestrator sync" in test_env.run_cli("status", code=1).out
    test_env.run_cli("sync")
    assert snapshot_directory(test_env.repo) == expected


def test_a_replacement_in_every_file_is_not_lost(test_env):
    test_env.run_cli("init")
    for path in (LUNA, RENDERED):
        test_env.write_file(path, test_env.read_file(path).replace("the smallest", "the tiniest"))
    test_env.run_cli("status", code=1)
    test_env.run_cli("sync")
    assert "the tiniest" in test_env.read_file(f".orchestrator-saved/{LUNA}.1.bak")


def test_a_check_reads_no_history(test_env):
    test_env.run_cli("init", "--guard")
    test_env.commit_all()
    for path in (RENDERED, STATE):
        (test_env.repo / path).unlink()
    for command in (["status"], ["doctor", "--ci"]):
        run = test_env.run_command(
            "orchestrator", *command, code=1, env={"ORCHESTRATOR_DEBUG": "1"}
        )
        assert "read config" in run.err and "cat-file" not in run.err and " log " not in run.err


@pytest.mark.slow
def test_sync_renders_a_fork_again_after_a_hand_edit_or_a_deletion(test_env, upstream):
    upstream.replace_text(
        "copier.yml", "\nspark:\n", "\nteam:\n  default: '{{ variant }}-team'\nspark:\n"
    )
    upstream.publish_release(1)
    test_env.run_cli("init", "--template", URL)
    assert "team: current-team\n" in test_env.read_file(ANSWERS)
    upstream.publish_release(2)
    test_env.append_text(SKILL, "My note.\n")
    test_env.replace_text(ANSWERS, "efforts: {}", "efforts: {luna-worker: low}")
    test_env.run_cli("status", code=1)
    test_env.run_cli("sync")
    assert test_env.read_toml(LUNA)["model_reasoning_effort"] == "low"
    assert "Skill 2." not in test_env.read_file(SKILL)

    expected = snapshot_directory(test_env.repo)
    (test_env.repo / RENDERED).unlink()
    assert "orchestrator sync" in test_env.assert_no_changes("status", code=1)
    assert "orchestrator sync" in test_env.assert_rejected("remove")
    test_env.run_cli("sync")
    assert snapshot_directory(test_env.repo) == expected


@pytest.mark.slow
def test_sync_resolves_the_conflict_of_copier_in_a_reformatted_rendering(test_env, upstream):
    upstream.run_cli("init")
    test_env.write_file(RENDERED, json.dumps(json.loads(test_env.read_file(RENDERED)), indent="\t"))
    test_env.append_text(SKILL, "My note.\n")
    test_env.commit_all()
    upstream.publish_release(1)
    upstream.run_copier("update")
    assert "<<<<<<<" in test_env.read_file(RENDERED)
    upstream.run_cli("sync")
    assert "Block rule 1." in test_env.read_file(AGENTS)
    assert "Skill 1." in test_env.read_file(SKILL) and "My note." in test_env.read_file(SKILL)
    upstream.run_cli("status")


def test_the_lines_that_the_user_added_to_gitattributes_stay(test_env):
    test_env.run_cli("init")
    test_env.append_text(ATTRIBUTES, "*.toml text\n")
    test_env.run_cli("upgrade", "--guard")
    test_env.run_cli("remove")
    assert "*.toml text\n" in test_env.read_file(ATTRIBUTES)
