"""Test what settings enforce in the real Codex, with no hook and a parent that ignores prompts."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from scaffold.codex.layout import CONFIG, HOOKS
from tests.support.api import (
    make_delegation_script,
    make_function_call,
    make_message,
    make_spawn_call,
    respond_as_parent,
)
from tests.support.environment import TestEnvironment

LUNA = ("gpt-6-luna", "high")
ASTRA = ("gpt-6.2-astra", "low")
USER_ASTRA_CONFIG = 'model = "gpt-6.2-astra"\nmodel_reasoning_effort = "low"\n'
USER_ROLE = 'name = "mine"\ndescription = "Mine."\ndeveloper_instructions = "Review."\n'
THREAD_LIMIT_KEYS = ["max_concurrent_threads_per_session", "max_threads"]
TIMEOUT_SECONDS = 60  # A blocked child resumes after this, so that a failing test terminates.


def get_child_profiles(test_env, **arguments):
    """Return the (model, effort) of each child that a spawn with `arguments` starts."""
    turn = test_env.run_turn(make_delegation_script(make_spawn_call(**arguments)))
    assert turn.parent[0].profile == ASTRA and not (test_env.repo / HOOKS).exists()
    return turn.profiles


def get_min_wait_timeout(test_env):
    """Return the minimum timeout in milliseconds from the description of `wait_agent`."""
    return int(
        re.search(r"min (\d+), max", test_env.run_turn(make_delegation_script()).parent[0].tools)[1]
    )


def test_a_spawn_without_a_managed_role_runs_on_luna_high(test_env):
    script = make_delegation_script(
        make_spawn_call("fork"),
        make_spawn_call("fresh", fork_turns="none"),
        make_spawn_call("built_in", agent_type="explorer"),
    )
    test_env.configure_codex(first=USER_ASTRA_CONFIG)
    assert test_env.run_turn(script).profiles == [ASTRA] * 3
    test_env.run_cli("init")
    assert test_env.run_turn(script).profiles == [LUNA] * 3


def test_ten_second_waits_during_a_longer_child_wake_the_parent_once(test_env):
    """Run two projects concurrently. Both children exit at the second parent's first timeout."""
    is_waiting, has_timed_out = threading.Event(), threading.Event()

    def count_wakeups(environment):
        def script(request):
            if request.is_child:
                has_timed_out.wait(TIMEOUT_SECONDS)
                return make_message("CHILD DONE")
            if request.step == 0:
                return make_spawn_call(fork_turns="none")
            if "FINAL_ANSWER" in request.since_prompt:
                return make_message("DONE")
            (is_waiting if request.step == 1 else has_timed_out).set()
            return make_function_call("wait_agent", timeout_ms=10_000)

        spawning, _waiting, *wakeup_requests = environment.run_turn(script).parent
        assert spawning.step == 0 and "CHILD DONE" in wakeup_requests[-1].since_prompt
        return len(wakeup_requests)

    test_env.run_cli("init")
    with (
        closing(TestEnvironment(test_env.root / "without")) as baseline,
        ThreadPoolExecutor() as pool,
    ):
        test_env.run_cli("init", baseline.repo)
        (baseline.repo / CONFIG).unlink()
        with_settings = pool.submit(count_wakeups, test_env)
        assert is_waiting.wait(TIMEOUT_SECONDS)
        assert count_wakeups(baseline) >= 2
        assert with_settings.result() == 1


def test_a_lower_user_level_max_wait_timeout_does_not_break_codex(test_env):
    test_env.run_cli("init")
    test_env.configure_codex(
        first=USER_ASTRA_CONFIG, last="[features.multi_agent_v2]\nmax_wait_timeout_ms = 60000\n"
    )
    assert get_child_profiles(test_env) == [LUNA] and get_min_wait_timeout(test_env) == 300_000
    test_env.replace_text(CONFIG, "max_wait_timeout_ms = 3600000\n", "")
    assert "wait_timeout_ms" in test_env.run_turn(make_delegation_script(), code=1).run.err


@pytest.mark.parametrize("config_level", ["project", "user"])
def test_a_user_role_without_a_model_keeps_its_inherited_model(test_env, config_level):
    directory = test_env.repo / ".codex" if config_level == "project" else test_env.codex_home
    test_env.write_file(directory / "agents/mine.toml", USER_ROLE)
    test_env.configure_codex(first=USER_ASTRA_CONFIG)
    assert "your role mine, which names no model" in test_env.run_cli("init").out
    assert get_child_profiles(test_env, agent_type="mine", fork_turns="none") == [ASTRA]
    assert get_child_profiles(test_env, agent_type="luna-worker", fork_turns="none") == [LUNA]
    test_env.write_file(CONFIG, '[agents]\ndefault_subagent_model = "gpt-6-luna"\n')
    assert get_child_profiles(test_env, agent_type="mine", fork_turns="none")[0][0] == LUNA[0]


@pytest.mark.parametrize("config_level", ["project", "user"])
def test_a_boolean_multi_agent_v2_stays_enabled_with_the_managed_table(test_env, config_level):
    def is_enabled():
        lines = test_env.run_command("codex", "features", "list").out.splitlines()
        return next(line for line in lines if line.startswith("multi_agent_v2 ")).endswith("true")

    test_env.configure_codex(first=USER_ASTRA_CONFIG)
    assert not is_enabled()
    if config_level == "project":
        test_env.write_file(CONFIG, "[features]\nmulti_agent_v2 = true\n")
    else:
        test_env.replace_text(
            test_env.user_config, "[features]\n", "[features]\nmulti_agent_v2 = true\n"
        )
    assert is_enabled() and get_min_wait_timeout(test_env) == 10_000
    test_env.run_cli("init")
    assert (
        is_enabled()
        and get_child_profiles(test_env) == [LUNA]
        and get_min_wait_timeout(test_env) == 300_000
    )


def count_started_children(test_env):
    """Attempt four spawns while the children are blocked, and return how many start."""
    all_attempted = threading.Event()
    spawns = [make_spawn_call(name, fork_turns="none") for name in "abcd"]

    def script(request):
        if request.is_child:
            all_attempted.wait(TIMEOUT_SECONDS)
            return make_message("CHILD DONE")
        if request.step:
            all_attempted.set()
        return respond_as_parent(request, spawns)

    turn = test_env.run_turn(script)
    assert "agent thread limit reached" in turn.tool_outputs
    return len(turn.children)


@pytest.mark.parametrize(
    "in_project, in_users_config",
    [(None, None), (None, "max_threads"), THREAD_LIMIT_KEYS, THREAD_LIMIT_KEYS[::-1]],
)
def test_max_workers_limits_spawns_with_either_key(test_env, in_project, in_users_config):
    test_env.configure_codex(last=f"[agents]\n{in_users_config} = 3\n" if in_users_config else "")
    if in_project:
        test_env.write_file(CONFIG, f"[agents]\n{in_project} = 3\n")
    test_env.run_cli("init", "--max-workers", "2")
    assert count_started_children(test_env) == 2


@pytest.mark.parametrize("limit_key", THREAD_LIMIT_KEYS)
def test_max_workers_limits_spawns_at_user_level(test_env, limit_key):
    test_env.configure_codex(last=f"[agents]\n{limit_key} = 3\n")
    test_env.run_cli("init", "--user", "--max-workers", "1")
    assert count_started_children(test_env) == 1
