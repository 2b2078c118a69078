"""`orchestrator codex` changes the setup of one real Codex session, and nothing else."""

import json
import re
import shlex
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from scaffold.codex.layout import AGENTS, CONFIG
from tests.support.api import (
    make_delegation_script,
    make_message,
    make_sequence_script,
    make_spawn_call,
)
from tests.support.environment import END, LUNA, CodexTurn, snapshot_directory, wait_until
from tests.support.hook_approval import approve_hooks
from tests.support.terminal_session import start_terminal_session

ASTRA_LOW, LUNA_HIGH = ("gpt-6.2-astra", "low"), ("gpt-6-luna", "high")
SOL_MEDIUM = ("gpt-6.2-sol", "medium")


@pytest.fixture
def project(test_env):
    """A trusted, committed project that pins Astra."""
    test_env.configure_codex(first='developer_instructions = "Answer in 100% French."\n')
    test_env.run_cli("init", "--parent", "astra")
    test_env.commit_all()
    return test_env


def launch(test_env, answers, *arguments, script=None, code=0):
    test_env.api.script, test_env.api.requests = script or make_sequence_script(), []
    command = ["orchestrator", "codex", *answers.split(), "--", "exec", "--json", *arguments, "-"]
    return CodexTurn(test_env.run_command(*command, stdin="TASK", code=code), test_env.api.requests)


def spawn_role(role):
    return make_delegation_script(make_spawn_call(agent_type=role, fork_turns="none"))


def test_a_preset_beats_the_project_for_one_session(project):
    files, user_config = snapshot_directory(project.repo), project.user_config.read_text()
    turn = launch(project, "--preset cheap", script=spawn_role("sol-escalation"))
    assert (turn.parent[0].profile, turn.profiles) == (LUNA_HIGH, [SOL_MEDIUM])
    prompt = turn.parent[0].text
    assert "The active model is gpt-6-luna." in prompt and "you are Luna" in prompt
    assert "Answer in 100% French." in prompt
    (skill_path,) = re.findall(r"read `(/[^`]*SKILL.md)`:", prompt)
    assert "Luna parent" in Path(skill_path).read_text()
    assert "deprecated" not in turn.run.err and not turn.warnings
    assert snapshot_directory(project.repo) == files
    assert project.user_config.read_text() == user_config
    assert project.run_turn(make_sequence_script()).parent[0].profile == ASTRA_LOW


def test_a_preset_beats_the_project_in_the_terminal_interface(project):
    with start_terminal_session(project, "orchestrator", "codex", "--preset", "cheap", "TASK"):
        wait_until(lambda: project.api.requests)
    assert project.api.requests[0].profile == LUNA_HIGH
    assert project.run_command("git", "status", "--porcelain").out == ""


def test_two_presets_run_at_once_where_nothing_is_installed(test_env):
    test_env.configure_codex(trust=None)
    both_started, delegate = threading.Barrier(2, timeout=60), spawn_role("luna-worker")

    def script(request):
        if not request.is_child and request.step == 0:
            both_started.wait()
        return delegate(request)

    def run_preset(name):
        test_env.run_command("orchestrator", "codex", "--preset", name, "--", "exec", "TASK")

    test_env.api.script = script
    with ThreadPoolExecutor() as pool:
        list(pool.map(run_preset, ["balanced", "thorough"]))
    first_requests = [request for request in test_env.api.requests if request.step == 0]
    efforts = sorted((request.is_child, request.profile[1]) for request in first_requests)
    assert efforts == [(False, "low"), (False, "medium"), (True, "high"), (True, "xhigh")]
    assert snapshot_directory(test_env.repo) == {}


def test_the_users_edits_and_arguments_stay_in_effect(project):
    project.replace_text(AGENTS, f"\n{END}", f"- MY RULE\n\n{END}")
    project.replace_text(
        LUNA, 'developer_instructions = """\n', 'developer_instructions = """\nMINE\n'
    )
    project.replace_text(CONFIG, 'model = "gpt-6.2-astra"', 'model = "gpt-6.1-terra"')
    arguments = ("-c", "developer_instructions=From the command line")
    turn = launch(project, "--effort luna-worker=low", *arguments, script=spawn_role("luna-worker"))
    assert (turn.parent[0].profile[0], turn.profiles) == ("gpt-6.1-terra", [("gpt-6-luna", "low")])
    assert turn.parent[0].text.count("MY RULE") == 2 and "MINE" in turn.children[0].text
    assert "From the command line" in turn.parent[0].text
    turn = launch(project, "--preset cheap", "-m", "gpt-6-sol")
    assert turn.parent[0].profile == ("gpt-6-sol", "high")
    assert "The active model is gpt-6-sol." in turn.parent[0].text


def test_an_untrusted_projects_role_file_is_not_loaded(project):
    project.configure_codex(trust=None)
    project.replace_text(
        LUNA, 'developer_instructions = """\n', 'developer_instructions = """\nMINE\n'
    )
    turn = launch(project, "--preset balanced", script=spawn_role("luna-worker"))
    assert turn.profiles == [LUNA_HIGH] and "MINE" not in turn.children[0].text
    assert "trust_level" not in project.user_config.read_text()


def test_solo_keeps_the_parent_and_has_no_spawn_tools(project):
    project.append_text(CONFIG, "enabled = true\n")  # In [features.multi_agent_v2].
    (request,) = launch(project, "--preset solo").parent
    assert request.profile == ASTRA_LOW and "spawn_agent" not in request.tools
    assert "This session has no subagents." in request.text


def test_a_resumed_thread_gets_the_new_model_and_rules(project):
    project.run_turn(make_sequence_script())
    (request,) = launch(project, "--preset cheap", "resume", "--last").requests
    assert request.profile == LUNA_HIGH and "The active model is gpt-6-luna." in request.text
    last_rule = project.read_file(AGENTS).partition(END)[0].strip().splitlines()[-1]
    assert request.text.count(last_rule) == 2  # Codex has not truncated the session's rules.
    assert launch(project, "--preset solo", "resume", "--last").requests


def test_the_installed_guard_follows_the_session(project):
    arguments = ("codex", "--max-spawns", "1", "--dry-run")
    assert "upgrade --max-spawns" in project.assert_rejected(*arguments)
    project.run_cli("upgrade", "--guard")
    assert "not approved" in project.assert_rejected(*arguments)
    assert "not approved" in project.run_cli("status").out
    assert "not approved" in project.run_cli("codex", "--preset", "cheap", "--dry-run").err
    approve_hooks(project)
    assert "not approved" not in project.run_cli("status").out
    script = make_delegation_script(make_spawn_call("a"), make_spawn_call("b"))
    turn = launch(project, "--preset thorough --max-spawns 1", script=script)
    assert turn.profiles == [("gpt-6-luna", "xhigh")]
    assert "codex --preset thorough --max-spawns 1 --max-spawns 2 -- resume" in turn.tool_outputs
    assert project.run_turn(script).profiles == [LUNA_HIGH] * 2


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--session-budget 1", "needs Codex hooks"),
        ("--variant routed", "needs Codex hooks"),
        ("--variant claude-lead", "no Codex parent"),
        ("--parent spark", "lists no model"),
        ("--add-role docs=Documentation", "needs its own file"),
        ("--preset cheap -- --remote unix://", "another machine"),
    ],
)
def test_an_answer_that_cannot_work_for_one_session_is_refused(project, arguments, reason):
    assert reason in project.assert_rejected("codex", "--dry-run", *arguments.split())


def test_the_dry_run_prints_a_command_that_a_shell_runs(project):
    prompt = "It's $HOME `id` --model x"
    arguments = ("codex", "--preset", "cheap", "--dry-run", "--", "exec", "--", prompt)
    command = project.assert_no_changes(*arguments)
    assert not project.api.requests and shlex.split(command)[-1] == prompt
    project.run_command("sh", "-c", command)
    assert project.api.requests[0].profile == LUNA_HIGH and prompt in project.api.requests[0].text
    assert "Answer in 100% French." in project.api.requests[0].text


@pytest.mark.parametrize("answers", ["--effort luna-worker=low", "--preset solo"])
def test_the_dry_run_prints_no_value_from_the_users_config(test_env, answers):
    test_env.run_cli("init")
    test_env.configure_codex(
        first='model = "gpt-6-sol-PRIVATE"\ndeveloper_instructions = "PRIVATE"\n',
        last='[features.multi_agent_v2]\nmulti_agent_mode_hint_text = "PRIVATE"\n'
        '[[skills.config]]\nname = "PRIVATE"\nenabled = false\n',
    )
    output = test_env.assert_no_changes("codex", *answers.split(), "--dry-run", "--", "resume")
    assert "PRIVATE" not in output
    paths = list(map(Path, re.findall(r"\$\(cat (\S+)\)", output)))
    assert paths and all("PRIVATE" in path.read_text() for path in paths)
    assert {path.stat().st_mode & 0o777 for path in paths} == {0o600}


def test_the_exit_code_and_signals_pass_through(project):
    launch(project, "--preset cheap", script=lambda _: (400, {}), code=1)
    is_released = threading.Event()
    project.api.requests = []
    project.api.script = lambda _: is_released.wait(60) and make_message("DONE")
    command = ["orchestrator", "codex", "--preset", "cheap", "--", "exec", "--json", "TASK"]
    with subprocess.Popen(
        command,
        cwd=project.repo,
        env=project.variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ) as process:
        assert json.loads(process.stdout.readline())["type"] == "thread.started"
        process.send_signal(signal.SIGKILL)
        process.stdout.read()  # Returns only once no process holds the pipe.
        assert process.wait() == -signal.SIGKILL
    is_released.set()


def test_another_provider_is_not_asked_for_an_openai_model(test_env):
    test_env.configure_codex(first='model = "my-deployment"\n')
    arguments = ("codex", "--preset", "cheap", "--dry-run")
    assert "--model luna=SLUG --model sol=SLUG" in test_env.assert_rejected(*arguments)
    assert "--model small " in test_env.run_cli(*arguments, "--model", "luna=small").out
