"""Test each guard rule against the requests that the mock API receives."""

import json

import pytest

from scaffold.codex.layout import GUARD
from tests.support.api import (
    make_delegation_script,
    make_function_call,
    make_message,
    make_sequence_script,
    make_spawn_call,
    respond_as_parent,
)
from tests.support.environment import snapshot_directory, wait_until

LUNA = ("gpt-6-luna", "high")


def install_guard(test_env, *options):
    parent_options = [] if "--variant" in options else ["--parent", "astra"]
    test_env.run_cli("init", "--guard", *parent_options, *options)
    return lambda script, *flags, **turn_options: test_env.run_turn(
        script, *flags, hooks=True, **turn_options
    )


def test_a_bare_spawn_gets_the_default_worker_and_no_history(test_env):
    turn = install_guard(test_env)
    unguarded_turn = test_env.run_turn(
        make_delegation_script(make_spawn_call()), prompt="EARLIER TALK"
    )
    assert "EARLIER TALK" in unguarded_turn.children[0].text
    (test_env.repo / "src").mkdir()
    guarded_turn = turn(
        make_delegation_script(make_spawn_call()), prompt="EARLIER TALK", cwd=test_env.repo / "src"
    )
    assert guarded_turn.profiles == [LUNA] and "EARLIER TALK" not in guarded_turn.children[0].text
    assert "The active model is gpt-6.2-astra." in guarded_turn.parent[0].text


@pytest.mark.parametrize(
    "options, forked_count",
    [("--parent astra", 0), ("--variant sol-team", 3), ("--disable-rule history", 3)],
)
def test_requested_history_is_denied_unless_the_setup_allows_it(test_env, options, forked_count):
    script = make_delegation_script(
        make_spawn_call("a", fork_turns="all"),
        make_spawn_call("b", fork_turns="2"),
        make_spawn_call("c", fork_turns="all", agent_type="explorer"),
    )
    turn = install_guard(test_env, *options.split())(script, prompt="EARLIER TALK")
    assert ["EARLIER TALK" in child.text for child in turn.children] == [True] * forked_count
    assert turn.tool_outputs.count("self-contained message") == 3 - forked_count


@pytest.mark.parametrize(
    "variant, role, children",
    [
        ("current", "luna-worker", 1),
        ("sol-team", "sol-worker", 1),
        ("sol-team", "sol-smart-worker", 2),
    ],
)
def test_only_the_smart_worker_may_spawn(test_env, variant, role, children):
    def child(request):
        first = next(other for other in test_env.api.requests if other.is_child)
        return (
            respond_as_parent(request, [make_spawn_call("b")])
            if request.thread == first.thread
            else make_message("DONE")
        )

    turn = install_guard(test_env, "--variant", variant)(
        make_delegation_script(make_spawn_call(agent_type=role), child=child)
    )
    assert len(turn.children) == children
    assert any("Do your assignment yourself" in str(r.new_outputs) for r in turn.requests) == (
        children == 1
    )


@pytest.mark.parametrize(
    "options, flags, profiles",
    [
        ("--parent astra", [], [("gpt-6.2-sol", "medium")]),
        ("--parent sol", [], []),
        ("--parent astra", ["-m", "gpt-6.1-sol"], []),
        ("--variant v2", [], [("gpt-5.6-sol", "high")]),
    ],
)
def test_a_sol_parent_may_not_escalate_to_sol_where_the_variant_says(
    test_env, options, flags, profiles
):
    turn = install_guard(test_env, *options.split())(
        make_delegation_script(make_spawn_call(agent_type="sol-escalation")), *flags
    )
    assert turn.profiles == profiles
    assert ("Do this work yourself" in turn.tool_outputs) == (not profiles)


@pytest.mark.parametrize("options", [[], ["--no-spark"]])
def test_spark_falls_back_to_luna(test_env, options):
    assert install_guard(test_env, *options)(
        make_delegation_script(make_spawn_call(agent_type="spark-worker"))
    ).profiles == [LUNA]


def test_spark_runs_if_the_users_catalog_lists_it(test_env):
    models = test_env.run_command("codex", "debug", "models", "--bundled").json["models"]
    models.append(models[0] | {"slug": "gpt-5.3-codex-spark"})
    test_env.write_file(catalog := test_env.root / "catalog.json", json.dumps({"models": models}))
    test_env.configure_codex(first=f"model_catalog_json = '{catalog}'\n")
    turn = install_guard(test_env)(
        make_delegation_script(make_spawn_call(agent_type="spark-worker"))
    )
    assert turn.profiles == [("gpt-5.3-codex-spark", "low")]


@pytest.mark.parametrize("role", ["mine", "explorer"])
def test_other_roles_keep_their_model_and_get_no_history(test_env, role):
    text = 'name = "mine"\ndescription = "d"\ndeveloper_instructions = "i"\n'
    test_env.write_file(".codex/agents/mine.toml", text)
    turn = install_guard(test_env)(
        make_delegation_script(make_spawn_call(agent_type=role)), prompt="EARLIER TALK"
    )
    assert turn.profiles[0][0] == "gpt-6.2-astra" and "EARLIER TALK" not in turn.children[0].text


@pytest.mark.parametrize("variant", ["current", "routed"])
@pytest.mark.parametrize("injected_fault", ["no tool", "broken policy"])
def test_a_hook_failure_never_drops_the_prompt_or_blocks_a_spawn(test_env, variant, injected_fault):
    turn = install_guard(test_env, "--variant", variant)
    if injected_fault == "broken policy":
        test_env.write_file(GUARD, "{")
    env = {"PATH": "/usr/bin:/bin"} if injected_fault == "no tool" else {}
    result = turn(make_delegation_script(make_spawn_call()), prompt="MY PROMPT", env=env)
    assert "MY PROMPT" in result.parent[0].text and len(result.children) == 1


@pytest.mark.parametrize("stdin", ["", "[", "[]", '{"hook_event_name": "PreToolUse"}', "\udcff"])
def test_the_hook_exits_0_on_any_input(test_env, stdin):
    test_env.run_cli("init", "--guard")
    assert list(test_env.run_command("orchestrator-hook", "--odd", stdin=stdin).json) == [
        "systemMessage"
    ]


def test_a_parent_with_the_older_spawn_tools_gets_the_default_worker(test_env):
    legacy_spawn = make_function_call("spawn_agent", message="TASK") | {
        "namespace": "multi_agent_v1"
    }

    def parent(request):
        wait_until(lambda: not request.step or any(r.is_child for r in test_env.api.requests))
        return make_sequence_script(legacy_spawn)(request)

    turn = install_guard(test_env)(
        lambda r: make_message("DONE") if r.is_child else parent(r), "-m", "gpt-unlisted"
    )
    assert turn.profiles == [LUNA]


@pytest.mark.parametrize("variant, child_count", [("current", 0), ("sol-team", 1)])
def test_a_legacy_fork_is_treated_as_any_fork(test_env, variant, child_count):
    fork = make_function_call("spawn_agent", message="TASK", fork_context=True)

    def respond(request):
        if request.is_child:
            return make_message("DONE")
        if "agent_id" in str(request.new_outputs):
            wait_until(lambda: any(other.is_child for other in test_env.api.requests))
        return make_sequence_script(fork | {"namespace": "multi_agent_v1"})(request)

    turn = install_guard(test_env, "--variant", variant)(respond, "-m", "gpt-5.6-luna")
    assert len(turn.children) == child_count
    assert ("no fork_context" in turn.tool_outputs) == (not child_count)


def install_for_user(test_env, *options):
    test_env.configure_codex()
    test_env.run_cli("init", "--user", *options)


def test_an_added_role_is_spawned_fresh_and_cannot_spawn(test_env):
    test_env.run_cli("init", "--guard", "--add-role", "mine=Docs")
    script = make_delegation_script(
        make_spawn_call(agent_type="mine"),
        child=lambda request: respond_as_parent(request, [make_spawn_call("b")]),
    )
    turn = test_env.run_turn(script, prompt="EARLIER TALK", hooks=True)
    (child,) = turn.children
    assert "EARLIER TALK" not in child.text
    assert any("Do your assignment yourself" in str(r.new_outputs) for r in turn.requests)


@pytest.mark.parametrize("trust", ["trusted", "untrusted", None])
def test_a_user_level_guard_applies_in_any_repository_without_writing_to_it(test_env, trust):
    install_for_user(test_env, "--guard")
    test_env.configure_codex(trust)
    turn = test_env.run_turn(
        make_delegation_script(make_spawn_call()),
        "-s",
        "read-only",
        prompt="EARLIER TALK",
        hooks=True,
    )
    assert turn.profiles == [LUNA] and "EARLIER TALK" not in turn.children[0].text
    assert snapshot_directory(test_env.repo) == {}


@pytest.mark.parametrize(
    "options, trust, notes, routing_notes",
    [(["--guard"], "trusted", 1, 0), ([], "trusted", 0, 0), (["--guard"], "untrusted", 1, 1)],
)
def test_with_both_levels_the_hook_runs_once_and_a_trusted_project_takes_precedence(
    test_env, options, trust, notes, routing_notes
):
    install_for_user(test_env, "--variant", "routed")
    test_env.run_cli("init", *options)
    test_env.configure_codex(trust)
    text = test_env.run_turn(make_sequence_script(), prompt="thanks", hooks=True).parent[0].text
    assert text.count("The active model is") == notes
    assert text.count("Routing note.") == routing_notes


def test_route_falls_back_to_the_user_level_install(test_env):
    install_for_user(test_env, "--variant", "routed", "--effort", "deep=high")
    assert test_env.run_cli("route", "Fix the SQL injection").out.startswith(
        "deep: gpt-6.2-sol high"
    )
    test_env.run_cli("init", "--variant", "routed")
    assert test_env.run_cli("route", "Fix the SQL injection").out.startswith(
        "deep: gpt-6.2-sol xhigh"
    )
