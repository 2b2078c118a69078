"""Run agents that ignore all instructions in the real Codex, and check what the guard stops."""

import json
import os
import re
import signal
import subprocess
import threading
from collections import Counter

import pytest

from scaffold.codex.layout import HOOKS
from scaffold.codex.prices import compute_request_cost
from scaffold.hook.guard.state import edit_state
from tests.routing.hook import disable_classifier, parse_note_tasks
from tests.support.api import (
    BAD_REQUEST_RESPONSE,
    USAGE,
    make_delegation_script,
    make_function_call,
    make_message,
    make_patch_call,
    make_sequence_script,
    make_shell_call,
    make_sleep_call,
    make_spawn_call,
    make_wait_call,
)
from tests.support.environment import CODEX_BIN, wait_until
from tests.support.hook_approval import approve_hooks
from tests.usage.app_server import start_app_server

WRITABLE = ("-s", "workspace-write")
WAITS = "features.multi_agent_v2"


def make_team_script(parent, **children):
    """Return a script with a list of responses for each agent. A callable response is called."""

    def respond(request):
        steps = children[request.agent_path.rpartition("/")[2]] if request.is_child else parent
        response = make_sequence_script(*steps)(request)
        return response() if callable(response) else response

    return respond


def respond_when(condition, response):
    return lambda: wait_until(condition) and response


def list_requests(test_env, name):
    return [request for request in test_env.api.requests if request.agent_path == f"/root/{name}"]


def get_tool_outputs(test_env, name):
    return list(map(str, list_requests(test_env, name)[-1].new_outputs))


def make_interrupt_call(target):
    return make_function_call("interrupt_agent", target=target)


@pytest.fixture
def release():
    """Yield an event on which a worker's request can block until the test ends."""
    event = threading.Event()
    yield event
    event.set()


def test_a_parent_neither_sleeps_nor_interrupts_at_once_while_a_worker_runs(test_env, release):
    test_env.run_cli("init", "--guard")
    test_env.write_file(
        test_env.codex_home / "hooks.json", test_env.read_file(HOOKS)
    )  # Runs twice.
    parent = [
        make_sleep_call(),
        make_spawn_call(),
        make_sleep_call(),
        respond_when(lambda: list_requests(test_env, "a"), make_interrupt_call("a")),
        make_interrupt_call("/root/a"),
        make_sleep_call(),
    ]
    script = make_team_script(parent, a=[respond_when(release.is_set, make_message("DONE"))])
    outputs = test_env.run_turn(script, hooks=True).parent[-1].new_outputs
    assert "Sleep completed" in outputs[0] and "Sleep completed" in outputs[5]
    assert "do not sleep. Call wait_agent" in outputs[2]
    assert "/root/a last acted" in outputs[3]
    assert json.loads(outputs[4]) == {"previous_status": "running"}


def test_a_user_can_have_a_worker_stopped_and_is_shown_who_ran(test_env, release):
    test_env.run_cli("init", "--guard", "--parent", "astra")
    test_env.configure_codex()
    approve_hooks(test_env)
    started = respond_when(lambda: list_requests(test_env, "a"), make_message("STARTED"))
    test_env.api.script = make_team_script(
        [make_spawn_call(), started, make_interrupt_call("a")],
        a=[respond_when(release.is_set, make_message("DONE"))],
    )
    with start_app_server(test_env) as app:
        thread = app.send_request("thread/start")["thread"]["id"]
        app.start_turn(thread)
        message = str(app.read_until(lambda message: "at list prices" in str(message)))
        app.wait_for_turn()
        app.start_turn(thread)
        final_request = wait_until(
            lambda: next((r for r in test_env.api.requests if r.step == 3), None)
        )
    assert "ran luna-worker on gpt-6-luna (still running). Turn $0.00" in message
    assert final_request.new_outputs == ['{"previous_status":"running"}']


def test_a_user_level_guard_enforces_the_waits_and_the_spawn_model(test_env):
    test_env.configure_codex(last=f"[{WAITS}]\nmin_wait_timeout_ms = 1\n")
    test_env.run_cli("init", "--user", "--guard")
    child = [make_shell_call("sleep 0.5")]
    parent = [make_spawn_call(agent_type="explorer"), make_wait_call(1), make_wait_call(1)]
    # The hook cannot see this maximum, so Codex rejects the first lengthened wait.
    hidden_maximum = ("-c", f"{WAITS}.max_wait_timeout_ms=60000")
    turn = test_env.run_turn(make_team_script(parent, a=child), *hidden_maximum, hooks=True)
    assert turn.profiles == [("gpt-6-luna", "high")]
    _, rejected_wait, second_wait = turn.parent[-1].new_outputs
    assert "at most 60000" in rejected_wait and json.loads(second_wait)["timed_out"] is False


@pytest.mark.parametrize("ending", ["stops", "fails", "is interrupted"])
def test_a_patched_file_is_claimed_until_its_worker_ends(test_env, release, ending):
    test_env.run_cli("init", "--guard")
    has_ended = threading.Event()

    def was_denied():
        return len(list_requests(test_env, "b")) > 2

    last_response = {
        "stops": respond_when(was_denied, make_message("DONE")),
        "fails": respond_when(was_denied, BAD_REQUEST_RESPONSE),
        "is interrupted": respond_when(release.is_set, make_message("DONE")),
    }[ending]
    interrupts = [respond_when(was_denied, make_interrupt_call("a")), make_interrupt_call("a")]
    parent = [
        make_spawn_call("a"),
        respond_when(lambda: len(list_requests(test_env, "a")) > 1, make_spawn_call("b")),
        *(interrupts if ending == "is interrupted" else [make_wait_call()]),
        lambda: has_ended.set() or make_wait_call(),
    ]
    second_worker = [
        make_patch_call("./shared.txt", "early"),
        make_patch_call("other.txt"),
        respond_when(has_ended.is_set, make_patch_call("shared.txt", "late")),
    ]
    script = make_team_script(
        parent, a=[make_patch_call("shared.txt"), last_response], b=second_worker
    )
    test_env.run_turn(script, *WRITABLE, hooks=True)
    assert "/root/a is still running, and has patched" in get_tool_outputs(test_env, "b")[0]
    assert (test_env.read_file("shared.txt"), test_env.read_file("other.txt")) == ("late\n", "x\n")


def test_a_worker_is_sent_back_to_its_checks_at_most_twice(test_env):
    check = "test -f ok.txt"
    test_env.run_cli("init", "--guard", "--with", "scout", "--verify", check)
    children = {
        "scout": [make_patch_call("scout.txt")],  # Denied, so it has changed nothing.
        "chained": [make_patch_call("ok.txt"), make_shell_call(f"cd . && {check} && echo ok")],
        "late": [make_patch_call("late.txt"), make_message("DONE"), make_shell_call(check)],
        "stubborn": [make_shell_call(check), make_patch_call("stubborn.txt")],
    }
    parent = [
        call
        for name in children
        for call in (
            make_spawn_call(name, agent_type="scout" * (name == "scout")),
            make_wait_call(),
        )
    ]
    turn = test_env.run_turn(make_team_script(parent, **children), *WRITABLE, hooks=True)
    send_back_counts = {
        name: list_requests(test_env, name)[-1].text.count("have not passed since your last change")
        for name in children
    }
    assert send_back_counts == {"scout": 0, "chained": 0, "late": 1, "stubborn": 2}
    assert "read-only role" in get_tool_outputs(test_env, "scout")[0]
    assert not (test_env.repo / "scout.txt").exists()
    assert turn.parent[-1].text.count("is unverified") == 1
    assert f"/root/stubborn is unverified: `{check}`" in turn.parent[-1].text
    assert len(turn.parent) == len(parent) + 1


def test_a_runaway_of_100_spawns_stops_at_the_cap_until_the_next_prompt(test_env):
    test_env.run_cli("init", "--max-spawns", "5", "--max-workers", "16")
    spawns = [make_spawn_call(f"w{index}") for index in range(100)]
    turn = test_env.run_turn(make_delegation_script(*spawns), hooks=True)
    assert len(turn.children) == 5 and turn.tool_outputs.count("has used its 5 spawns") == 95
    script = make_delegation_script(make_spawn_call("next"))
    assert len(test_env.run_turn(script, "resume", turn.thread, hooks=True).children) == 1


def test_a_budget_stops_the_workers_holds_across_a_resume_and_can_be_raised(test_env):
    test_env.run_cli("init", "--parent", "astra", "--session-budget", "0.2")
    test_env.configure_codex(first='service_tier = "fast"\n')
    large_usage = USAGE | {"input_tokens": 200_000, "total_tokens": 200_010}
    test_env.api.usage = lambda request: large_usage if request.is_child else USAGE

    def work_until_denied(request):
        is_denied = "budget is spent" in str(request.new_outputs) or request.step > 20
        return make_message("REPORT") if is_denied else make_function_call("list_agents")

    script = make_delegation_script(*map(make_spawn_call, "ab"), child=work_until_denied)
    turn = test_env.run_turn(script, hooks=True)
    report = test_env.run_cli("usage", "--json").json
    with edit_state(turn.thread) as state:
        assert state.cost == pytest.approx(report["total"]["cost"]) and state.cost >= 0.2
    worker_request_count = sum(request.is_child for request in turn.requests)
    request_cost = compute_request_cost(
        "gpt-6-luna", "fast", input_tokens=200_000, cached_input_tokens=40, output_tokens=10
    )
    assert worker_request_count <= 0.2 // request_cost + 1 + 2 * len(turn.children)

    script = make_delegation_script(make_spawn_call("c"))
    resumed = test_env.run_turn(script, "resume", turn.thread, hooks=True)
    assert resumed.children == []
    assert re.search(r"`orchestrator upgrade --session-budget \d+`", resumed.tool_outputs)
    test_env.run_cli("upgrade", "--session-budget", "100")
    assert len(test_env.run_turn(script, "resume", turn.thread, hooks=True).children) == 1


def test_a_budget_holds_in_a_session_with_no_log(test_env):
    test_env.run_cli("init", "--session-budget", "0.01")
    test_env.api.usage = lambda request: USAGE | {"output_tokens": 9000, "total_tokens": 9100}
    script = make_sequence_script(make_function_call("list_agents"), make_spawn_call())
    turn = test_env.run_turn(script, "--ephemeral", hooks=True)
    assert turn.children == [] and "its budget is $0.01" in turn.tool_outputs


def test_a_well_behaved_session_makes_the_same_requests_with_the_guard(test_env):
    test_env.run_cli("init", "--session-budget", "5", "--verify", "true")
    spawn = make_spawn_call(agent_type="luna-worker", fork_turns="none")
    follow_up = make_function_call("followup_task", target="a", message="MORE")
    script = make_team_script(
        [spawn, make_wait_call(600_000), follow_up, make_wait_call(600_000)],
        a=[make_patch_call("a.txt"), make_shell_call("true")],
    )
    unguarded, guarded = (
        Counter(r.agent_path for r in test_env.run_turn(script, *WRITABLE, hooks=hooks).requests)
        for hooks in (False, True)
    )
    assert guarded == unguarded == {"/root": 5, "/root/a": 4}


def test_the_workers_of_a_killed_session_do_not_count_as_running(test_env, release):
    test_env.run_cli("init", "--guard")
    test_env.configure_codex()
    test_env.api.script = make_team_script(
        [make_spawn_call(), make_wait_call()], a=[respond_when(release.is_set, make_message("x"))]
    )
    command = [CODEX_BIN / "codex", "exec", "--json", "--dangerously-bypass-hook-trust", "PROMPT"]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        thread = json.loads(process.stdout.readline())["thread_id"]
        wait_until(lambda: list_requests(test_env, "a"))
        os.killpg(process.pid, signal.SIGKILL)
    turn = test_env.run_turn(make_sequence_script(make_sleep_call()), "resume", thread, hooks=True)
    assert "Sleep completed" in turn.tool_outputs


def test_routed_work_cannot_go_to_an_earlier_cheaper_child(test_env):
    test_env.run_cli("init", "--variant", "routed")
    disable_classifier(test_env)
    test_env.write_file(
        test_env.codex_home / "hooks.json", test_env.read_file(HOOKS)
    )  # Runs twice.
    names = []

    def spawn_task(request):
        names.extend(name for name, *_ in parse_note_tasks(request.text))
        return make_delegation_script(make_spawn_call(names[0], fork_turns="1"))(request)

    first = test_env.run_turn(spawn_task, prompt="Fix the typo in EARLIER.md", hooks=True)
    (child,) = first.children
    assert child.profile == ("gpt-6-luna", "low") and "EARLIER" not in child.text
    script = make_sequence_script(make_function_call("followup_task", target=names[0], message="M"))
    second = test_env.run_turn(
        script, "resume", first.thread, prompt="Fix the SQL injection", hooks=True
    )
    assert "route needs gpt-6.2-sol xhigh" in second.tool_outputs
