"""`compare` with the real Codex, and a scripted API whose presets differ in cost and in passing."""

import json
import signal
import subprocess
import threading
from pathlib import Path

import psutil
import pytest

from scaffold.codex.layout import AGENTS
from tests.support.api import (
    BAD_REQUEST_RESPONSE,
    make_delegation_script,
    make_message,
    make_sequence_script,
    make_shell_call,
    make_spawn_call,
)
from tests.support.environment import BEGIN, snapshot_directory, wait_until
from tests.support.hook_approval import approve_hooks

USAGE = {"input_tokens": 1000, "output_tokens": 0, "total_tokens": 1000}
SOLVE = make_sequence_script(make_shell_call("echo 42 > answer.txt"))
DELEGATE = make_delegation_script(make_spawn_call(agent_type="luna-worker"), child=SOLVE)
COMPARE = ["orchestrator", "compare", "task.md", "--yes", "--check", "grep 42 answer.txt"]


@pytest.fixture
def project(test_env):
    test_env.configure_codex(first='model = "gpt-6.2-astra"\n')
    test_env.write_file(AGENTS, "HOUSE RULES\n")
    test_env.write_file("task.md", "\ufeffFind the answer.\r\n")
    test_env.commit_all()
    test_env.api.usage = lambda _: USAGE
    return test_env


def is_solo(request):
    return not request.is_child and "spawn_agent" not in request.tools


def run_compare(project, options, *arguments, code=0):
    files = snapshot_directory(project.repo)
    result = project.run_command(*COMPARE, *options.split(), *arguments, code=code)
    assert snapshot_directory(project.repo) == files
    assert_cleaned_up(project)
    return result


def assert_cleaned_up(project):
    assert len(project.run_command("git", "worktree", "list").out.splitlines()) == 1
    assert not list(project.home.glob(".local/state/orchestrator/compare/*/scratch"))
    working_directories = (process.info["cwd"] for process in psutil.process_iter(["cwd"]))
    assert not any(str(project.home) in (path or "") for path in working_directories)


def compute_served_cost(project):
    """Price the served requests with genai-prices itself."""
    from genai_prices import Usage, calc_price

    return sum(
        float(calc_price(Usage(input_tokens=1000), request.profile[0]).total_price)
        for request in project.api.requests
    )


def test_the_cheaper_preset_wins_and_the_totals_equal_what_was_served(project):
    project.run_cli("init", "--no-spark")
    project.commit_all()
    look_around = make_shell_call('test -z "$(git status --porcelain)" && echo 42 > answer.txt')
    solo = make_sequence_script(*[make_shell_call("true")] * 4, look_around)
    project.api.script = lambda request: (solo if is_solo(request) else DELEGATE)(request)
    report = run_compare(project, "--max-cost 5 --runs 2 --json").json
    installed, baseline = report["presets"]
    assert [(preset["name"], preset["passed"]) for preset in report["presets"]] == [
        ("installed", 2),
        ("solo", 2),
    ]
    assert report["winner"] == "installed" and installed["cost"] < baseline["cost"]
    assert (installed["spawns"], baseline["spawns"], baseline["parent_share"]) == (1, 0, 1)
    assert report["total_cost"] == pytest.approx(compute_served_cost(project))
    usage = project.run_cli("usage", "--json").json
    assert report["total_cost"] == pytest.approx(usage["total"]["cost"])
    first_requests = [r for r in project.api.requests if r.step == 0 and not r.is_child]
    assert list(map(is_solo, first_requests)) == [False, True, True, False]
    for request in first_requests:
        assert "HOUSE RULES" in request.text and request.text.endswith("Find the answer.")
        assert request.text.count("You own the whole problem") == (not is_solo(request))
    assert "delegate-work" not in first_requests[1].text
    project.run_command("git", "apply", installed["runs"][0]["patch"])
    assert project.run_command("git", "status", "--porcelain").out == "?? answer.txt\n"


def test_a_failed_task_and_an_api_error_are_reported_apart(project):
    scripts = {"gpt-6-luna": make_sequence_script(), "gpt-6.2-sol": lambda _: BAD_REQUEST_RESPONSE}
    project.api.script = lambda request: scripts[request.profile[0]](request)
    options = "--max-cost 5 --runs 1 --preset cheap --preset balanced"
    output = run_compare(project, options, code=1).out
    assert "cheap run 1: failed (`grep 42 answer.txt` exited with code 2)" in output
    assert "balanced run 1: ended by an API error" in output and "scripted bad request" in output
    assert "More runs are needed" in output


def test_user_level_rules_are_hidden_and_the_users_own_hooks_still_run(project):
    (project.codex_home / AGENTS).write_text("MY OWN RULES\n")
    hook = {"type": "command", "command": "echo MY OWN HOOK"}
    hooks = {"hooks": {"SessionStart": [{"hooks": [hook]}]}}
    (project.codex_home / "hooks.json").write_text(json.dumps(hooks))
    project.run_cli("init", "--user", "--guard")
    approve_hooks(project)
    project.api.script = SOLVE
    report = run_compare(project, "--max-cost 5 --runs 1 --preset solo --json").json
    text = project.api.requests[0].text
    assert "MY OWN RULES" in text and "MY OWN HOOK" in text
    assert BEGIN not in text and "delegate-work" not in text and "The active model" not in text
    assert report["total_cost"] == pytest.approx(compute_served_cost(project))


def test_neither_a_run_nor_a_check_can_change_the_working_tree(project):
    project.configure_codex(
        first='model = "gpt-6-luna"\nsandbox_mode = "danger-full-access"\n',
        last=f'[sandbox_workspace_write]\nwritable_roots = ["{project.root}"]\n',
    )
    write = f"cp prepared.txt answer.txt; echo x > {project.repo}/task.md"
    project.api.script = make_sequence_script(make_shell_call(write))
    arguments = ["--prepare", "echo 42 > prepared.txt", "--check", write, "--json"]
    report = run_compare(project, "--max-cost 5 --runs 1 --preset solo", *arguments).json
    (run,) = report["presets"][0]["runs"]
    assert run["passed"] is False and "prepared.txt answer.txt" in run["detail"]
    patch = Path(run["patch"]).read_text()
    assert "answer.txt" in patch and "prepared.txt" not in patch


def test_a_runaway_child_is_stopped_at_the_cap(project):
    project.api.usage = lambda request: USAGE | {"input_tokens": 100_000 * request.is_child}
    project.api.script = make_delegation_script(
        make_spawn_call(agent_type="sol-escalation"), child=lambda _: make_shell_call("sleep 0.3")
    )
    report = run_compare(project, "--max-cost 0.5 --preset cheap --json", code=1).json
    (run,) = report["presets"][0]["runs"]
    assert (run["outcome"], run["passed"], report["winner"]) == ("cost-cap", None, None)
    request_cost = run["cost"] / sum(request.is_child for request in project.api.requests)
    assert 0.5 <= report["total_cost"] < 0.5 + 3 * request_cost


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGKILL], ids=lambda item: item.name)
def test_after_a_signal_nothing_spends_and_finished_runs_are_reported(project, stop_signal):
    is_second_run, is_released = threading.Event(), threading.Event()

    def script(request):
        if request.thread == project.api.requests[0].thread:
            return SOLVE(request)
        is_second_run.set()
        is_released.wait(60)
        return make_message("DONE")

    project.api.script = script
    command = [*COMPARE, "--max-cost", "5", "--preset", "solo", "--json"]
    options = {"cwd": project.repo, "env": project.variables, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **options) as process:
        wait_until(is_second_run.is_set, 60)
        process.send_signal(stop_signal)
        report = json.load(process.stdout)
    assert_cleaned_up(project)
    is_released.set()
    assert report["exit_code"] == 130
    assert [run["outcome"] for run in report["presets"][0]["runs"]] == ["passed", "interrupted"]


@pytest.mark.parametrize(
    ("arguments", "model", "trust", "reason"),
    [
        ("--yes --preset solo", "gpt-6-luna", "trusted", "--check"),
        ("--yes --check true", "gpt-6-luna", "trusted", "No setup is installed"),
        ("--check true --preset solo", "gpt-6-luna", "trusted", "Pass --yes"),
        ("--yes --check true --preset solo", "my-model", "trusted", "no list price"),
        ("--yes --check true --preset solo", "gpt-6-luna", None, "read-only"),
        ("--yes --check true --preset solo --prepare false", "gpt-6-luna", "trusted", "--prepare"),
        ("--yes --check true --preset solo --max-cost nan", "gpt-6-luna", "trusted", "above 0"),
    ],
)
def test_an_experiment_that_cannot_work_spends_nothing(project, arguments, model, trust, reason):
    project.configure_codex(first=f'model = "{model}"\n', trust=trust)
    command = ["compare", "task.md", "--max-cost", "1", *arguments.split()]
    assert reason in project.assert_rejected(*command)
    assert not project.api.requests
    assert_cleaned_up(project)
