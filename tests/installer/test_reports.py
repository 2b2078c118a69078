"""Test what the installer's commands report about answers, limits and many repositories."""

import json
import shutil

import pytest

from scaffold.codex.layout import AGENTS, CONFIG, GUARD
from tests.support.environment import SKILL


def test_each_changed_answer_is_printed_with_its_old_and_new_value(test_env):
    test_env.run_cli("init", "--verify", "make test")
    arguments = ("upgrade", "--effort", "luna-worker=medium", "--verify", "make lint", "--guard")
    changes = test_env.run_cli(*arguments, "--dry-run", "--json").json["repositories"][0]
    assert {"key": "guard", "old": False, "new": True} in changes["changed_answers"]
    assert [line for line in test_env.run_cli(*arguments).out.splitlines() if " -> " in line] == [
        "  efforts.luna-worker: high -> medium",
        "  guard: false -> true",
        '  verify: ["make test"] -> ["make lint"]',
    ]
    out = test_env.run_cli("upgrade", "--effort", "luna-worker=default").out
    assert "  efforts.luna-worker: medium -> high\n" in out


def test_equal_results_of_many_repositories_are_printed_once(test_env):
    test_env.run_cli("init")
    directories = [shutil.copytree(test_env.repo, test_env.root / name) for name in "abcd"]
    test_env.append_text(directories[1] / SKILL, "Mine\n")
    out = test_env.run_cli("upgrade", "--to", "sol-team", *directories).out
    assert out.count("Upgraded current -> sol-team.") == 2
    assert f"3 repositories: Upgraded current -> sol-team.\n  in {test_env.root}: a, c, d\n" in out
    assert f"`orchestrator doctor {directories[0]} {directories[2]} {directories[3]}`" in out
    assert f"`orchestrator doctor {directories[1]}`" in out


def test_status_names_the_layer_of_each_answer(test_env):
    test_env.write_file("team.yml", "max_workers: 2\nefforts: {luna-worker: low}\n")
    test_env.run_cli("init", "--extends", "team.yml", "--effort", "luna-worker=medium")
    assert (
        "Answers from team.yml (--extends):\n  max_workers: 2\n\n"
        "Answers of this repository:\n  efforts.luna-worker: medium\n"
    ) in test_env.run_cli("status").out
    [report] = test_env.run_cli("status", "--json").json["repositories"]
    assert {"key": "max_workers", "value": 2, "layer": "extends"} in report["answers"]


def test_status_shows_the_limits_in_effect(test_env):
    def get_row(name):
        lines = test_env.run_cli("status").out.splitlines()
        return next(line.split(maxsplit=1)[1] for line in lines if line.startswith(f"  {name} "))

    test_env.run_cli("init")
    assert get_row("limits") == "left to Codex"
    test_env.run_cli("upgrade", "--max-workers", "2", "--session-budget", "5")
    assert get_row("limits") == "2 workers at once, 24 spawns per prompt, $5.00 per session"
    test_env.run_cli("upgrade", "--disable-rule", "max-spawns")
    policy = json.loads(test_env.read_file(GUARD)) | {"session_budget": 7.5}
    test_env.write_file(GUARD, json.dumps(policy))
    test_env.replace_text(CONFIG, " = 2\n", " = 1\n")
    assert get_row("limits") == "1 worker at once, $7.50 per session"
    assert get_row("guard") == "on, without the rules max-spawns"


@pytest.mark.parametrize("has_conflict", [False, True])
def test_check_says_what_an_upgrade_would_do(test_env, has_conflict):
    test_env.run_cli("init")
    out = test_env.assert_no_changes("upgrade", "--check")
    assert out.startswith("Nothing to do: the setup (current) is up to date.")
    if has_conflict:
        test_env.replace_text(AGENTS, "you are Astra", "you are wise")
    out = test_env.assert_no_changes("upgrade", "--check", "--parent", "sol", code=1)
    assert out.startswith("The setup (current) is out of date: `upgrade` would ")
    assert ("stop at 1 conflict" in out) == has_conflict
    assert "parent: default -> sol" in out and "without --check" in out and "diff --git" not in out


def test_a_problem_is_set_apart_from_the_notes(test_env):
    test_env.run_cli("init")
    test_env.write_file(AGENTS, "Mine\n")
    out = test_env.run_cli("status", code=1).out
    assert out.startswith("The setup (current) needs attention: 1 problem.")
    assert "Problem: The block is missing" in out
