"""Compare `usage` on logs from the real Codex with the usage that the mock API served."""

import itertools
import json
import os
import threading
import time

import pytest

from tests.support.api import (
    BAD_REQUEST_RESPONSE,
    make_delegation_script,
    make_function_call,
    make_message,
    make_sequence_script,
    make_shell_call,
    make_spawn_call,
    respond_as_parent,
)
from tests.support.environment import LUNA, wait_until
from tests.usage.app_server import start_app_server
from tests.usage.logs import run_usage_report

ASTRA = "gpt-6.2-astra"
FRESH_LUNA = {"agent_type": "luna-worker", "fork_turns": "none"}
SHORT_WAITS = "[features.multi_agent_v2]\nmin_wait_timeout_ms = 10\ndefault_wait_timeout_ms = 10\n"


@pytest.fixture
def test_env(test_env):
    """Give each request distinct token counts, so that counting errors cannot cancel out."""
    numbers = itertools.count(1)

    def generate_usage(_):
        n = next(numbers)
        return {
            "input_tokens": 1000 + n * n,
            "input_tokens_details": {"cached_tokens": 400 + n},
            "output_tokens": 100 + n,
            "output_tokens_details": {"reasoning_tokens": n},
            "total_tokens": 1100 + n * n + n,
        }

    test_env.api.usage = generate_usage
    test_env.configure_codex(first=f'model = "{ASTRA}"\nmodel_reasoning_effort = "low"\n')
    return test_env


def make_script_call(code):
    return make_shell_call("") | {"input": code}


def list_logs(test_env):
    return sorted(test_env.codex_home.glob("sessions/**/*.jsonl"))


def extract_counts(sums):
    names = ("requests", "input_tokens", "cached_input_tokens", "output_tokens")
    return (*(sums[name] for name in names), sums["reasoning_output_tokens"])


def sum_served_usage(test_env):
    usages = test_env.api.served_usage
    return (
        len(usages),
        sum(usage["input_tokens"] for usage in usages),
        sum(usage["input_tokens_details"]["cached_tokens"] for usage in usages),
        sum(usage["output_tokens"] for usage in usages),
        sum(usage["output_tokens_details"]["reasoning_tokens"] for usage in usages),
    )


def count_requests_by(field, usage_report):
    return {row[field]: row["requests"] for row in usage_report["rows"]}


def convert_logs_to_legacy_format(test_env):
    """Remove the usage records from each log. Older Codex versions logged only running totals."""
    for log in list_logs(test_env):
        lines = test_env.read_file(log).splitlines(keepends=True)
        test_env.write_file(
            log, "".join(line for line in lines if '"token_usage_record"' not in line)
        )


def test_every_view_sums_to_the_served_usage_over_resumes_and_forks(test_env):
    test_env.run_cli("init", "--parent", "astra")
    (test_env.repo / "src").mkdir()
    first = test_env.run_turn(
        make_sequence_script(), prompt="SECRET PROMPT", cwd=test_env.repo / "src"
    )
    forked = make_spawn_call("b", agent_type="luna-worker", fork_turns="all")
    test_env.run_turn(
        make_delegation_script(make_spawn_call("a", **FRESH_LUNA), forked), "resume", first.thread
    )
    test_env.run_turn(make_sequence_script(), "fork", first.thread)
    expected = sum_served_usage(test_env)

    by_role = run_usage_report(test_env)
    assert [
        (row["role"], row["model"], row["effort"], row["threads"]) for row in by_role["rows"]
    ] == [
        ("(parent)", ASTRA, "low", 2),
        ("luna-worker", "gpt-6-luna", "high", 2),
    ]
    assert by_role["misrouting"] == by_role["failed_spawns"] == by_role["unpriced"] == []
    for view in ("role", "day", "session", "repo"):
        usage_report = run_usage_report(test_env, "--by", view)
        assert extract_counts(usage_report["total"]) == expected
        assert (
            tuple(map(sum, zip(*map(extract_counts, usage_report["rows"]), strict=True)))
            == expected
        )
        assert sum(row["cost"] for row in usage_report["rows"]) == pytest.approx(
            by_role["total"]["cost"]
        )
        assert "SECRET" not in str(usage_report)
    text = test_env.run_cli("usage").out + test_env.run_cli("usage", "--session", first.thread).out
    assert text.startswith("2 sessions cost $") and "1 of 2 sessions delegated, to 2" in text
    assert "├─ luna-worker: a" in text and "└─ luna-worker: b" in text and "SECRET" not in text

    convert_logs_to_legacy_format(test_env)
    assert run_usage_report(test_env) == by_role


@pytest.mark.parametrize("is_legacy", [False, True])
def test_migrated_logs_have_the_same_total(test_env, is_legacy):
    spawns = (make_spawn_call("a", fork_turns="none"), make_spawn_call("b", fork_turns="all"))
    first = test_env.run_turn(make_sequence_script())
    test_env.run_turn(make_delegation_script(*spawns), "resume", first.thread)
    if is_legacy:
        convert_logs_to_legacy_format(test_env)
    for log in list_logs(test_env):  # Convert it to the unpaginated format.
        records = [json.loads(line) for line in log.read_text().splitlines()]
        for name in ("history_mode", "subagent_history_start_ordinal"):
            records[0]["payload"].pop(name, None)
        for record in records:
            del record["ordinal"]
        log.write_text("".join(json.dumps(r, separators=(",", ":")) + "\n" for r in records))
    for index in test_env.codex_home.glob("*.sqlite*"):
        index.unlink()
    assert extract_counts(run_usage_report(test_env)["total"]) == sum_served_usage(test_env)
    assert "3 migrated" in test_env.run_command("codex", "migrate-rollouts", "--apply").out
    assert extract_counts(run_usage_report(test_env)["total"]) == sum_served_usage(test_env)


def test_the_scorecard_of_a_session_that_breaks_the_rules(test_env):
    test_env.run_cli("init", "--parent", "astra", "--verify", "true")
    has_patched, has_ended = threading.Event(), threading.Event()
    patch = json.dumps("*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch")
    invalid_spawn = json.dumps({"task_name": "b", "message": "m", "agent_type": "nope"})
    parent_script = make_sequence_script(
        make_script_call(f"await tools.collaboration__spawn_agent({invalid_spawn})"),
        make_spawn_call(fork_turns="all"),
        make_function_call("sleep", duration_ms=10) | {"namespace": "clock"},
        make_function_call("interrupt_agent", target="a"),
    )

    def script(request):
        if not request.is_child:
            assert request.step != 3 or has_patched.wait(20)
            return parent_script(request)
        if request.step == 0:
            return make_script_call(f"await tools.apply_patch({patch})")
        has_patched.set()
        has_ended.wait(20)
        return make_message("DONE")

    settings = ('service_tier="fast"', "features.multi_agent_v2.non_code_mode_only=false")
    test_env.run_turn(script, "-s", "workspace-write", "-c", settings[0], "-c", settings[1])
    has_ended.set()
    report = run_usage_report(test_env)
    counts = {name: line["count"] for name, line in report["audit"].items()}
    assert counts == dict.fromkeys(counts, 1) | {"nested": 0}
    assert report["audit"]["interrupts"]["cost"] == report["audit"]["spawns"]["cost"] > 0
    assert [failure["code"] for failure in report["failed_spawns"]] == ["unknown-role"]


def test_edited_messages_and_compaction(test_env):
    with start_app_server(test_env) as app:
        thread = app.send_request("thread/start", cwd=str(test_env.repo))["thread"]["id"]
        app.run_turn(thread)
        for _ in range(2):
            app.send_request("thread/revert", threadId=thread, beforeTurnId=app.run_turn(thread))
        app.compact_thread(thread)  # It starts by repeating the total of the earlier log.
        app.run_turn(thread)
        fork = app.send_request("thread/fork", threadId=thread)["thread"]["id"]
        app.compact_thread(fork)
    assert len(list_logs(test_env)) == 4
    total = run_usage_report(test_env)["total"]
    assert extract_counts(total) == sum_served_usage(test_env) and total["threads"] == 2
    convert_logs_to_legacy_format(test_env)
    assert extract_counts(run_usage_report(test_env)["total"]) == sum_served_usage(test_env)


def test_a_model_switch_within_a_turn(test_env):
    test_env.replace_text(
        test_env.user_config, "[features]\n", "[features]\nstep_model_switching = true\n"
    )
    request_received, switched = threading.Event(), threading.Event()

    def script(request):
        request_received.set()
        switched.wait(20)
        return make_sequence_script(
            make_function_call("list_agents"), make_function_call("list_agents")
        )(request)

    test_env.api.script = script
    with start_app_server(test_env) as app:
        thread = app.send_request("thread/start", cwd=str(test_env.repo))["thread"]["id"]
        turn = app.start_turn(thread)
        request_received.wait(20)
        app.send_request("turn/settings/update", threadId=thread, turnId=turn, model="gpt-6.2-sol")
        switched.set()
        app.wait_for_turn()
    assert [request.profile[0] for request in test_env.api.requests] == [
        ASTRA,
        *["gpt-6.2-sol"] * 2,
    ]
    assert count_requests_by("model", run_usage_report(test_env)) == {ASTRA: 1, "gpt-6.2-sol": 2}


def test_worktrees_count_for_their_repository_even_once_removed(test_env):
    test_env.commit_all()
    clone, linked = test_env.root / "elsewhere" / "clone", test_env.root / "linked"
    test_env.run_command("git", "clone", "-q", test_env.repo, clone)
    test_env.run_command("git", "worktree", "add", "-q", linked)
    test_env.run_turn(make_sequence_script(), cwd=linked)
    test_env.run_turn(make_sequence_script(), "--worktree")
    project_usage = sum_served_usage(test_env)
    test_env.run_turn(make_sequence_script(), cwd=clone)
    test_env.run_turn(make_sequence_script(), "--worktree", cwd=clone)
    requests_by_repository = {str(test_env.repo): 2, str(clone): 2}
    assert extract_counts(run_usage_report(test_env, linked)["total"]) == project_usage
    assert (
        count_requests_by("repo", run_usage_report(test_env, "--all", "--by", "repo"))
        == requests_by_repository
    )

    test_env.run_command("git", "worktree", "remove", linked)
    test_env.run_command("rm", "-r", test_env.codex_home / "worktrees")
    test_env.run_command("git", "worktree", "prune")
    assert extract_counts(run_usage_report(test_env)["total"]) == project_usage
    assert (
        count_requests_by("repo", run_usage_report(test_env, "--all", "--by", "repo"))
        == requests_by_repository
    )


def test_reviews_approvals_and_workers_have_their_own_rows(test_env):
    def script(request):
        if request.is_child:
            return make_message('{"outcome": "allow"}')
        return make_sequence_script(
            make_shell_call("true", sandbox_permissions="require_escalated", justification="x")
        )(request)

    test_env.write_file("AGENTS.md", "Be brief.\n")
    test_env.commit_all()
    test_env.run_turn(script, "--approve-for-me")
    test_env.run_turn(make_sequence_script(), "review")
    test_env.run_turn(make_sequence_script(), "-c", "agents.enabled=false")
    test_env.write_file("task.md", "Do it.\n")
    worker = test_env.run_cli(
        "workers", "launch", "--dir", ".", "--task", "task.md", "--json"
    ).json["id"]
    test_env.run_cli("workers", "wait", worker)
    usage_report = run_usage_report(test_env)
    assert extract_counts(usage_report["total"]) == sum_served_usage(test_env)
    expected = {"(parent)": 3, "(approvals)": 1, "(review)": 1, "(workers)": 1}
    assert count_requests_by("role", usage_report) == expected
    assert (
        usage_report["misrouting"] == [] and usage_report["delegation"]["delegating_sessions"] == 0
    )


def test_logs_that_codex_compressed(test_env):
    test_env.run_turn(make_sequence_script(make_function_call("list_agents")))
    (old,) = list_logs(test_env)
    os.utime(old, (time.time() - 30 * 86_400,) * 2)

    def respond_after_compression(_):
        wait_until(lambda: not old.exists())
        return make_message("DONE")

    test_env.run_turn(respond_after_compression, "--enable", "local_thread_store_compression")
    assert old.with_suffix(".jsonl.zst").exists()
    assert extract_counts(run_usage_report(test_env)["total"]) == sum_served_usage(test_env)


def test_list_prices_follow_the_tier_and_cache_writes(test_env):
    """Compare with the prices that genai_prices calculates for each request."""
    from genai_prices import Usage, calc_price

    def calculate_price(model):
        usage = Usage(
            input_tokens=9000, cache_read_tokens=4000, cache_write_tokens=3000, output_tokens=50
        )
        fast = {"service_tier": "priority"}
        return float(calc_price(usage, model, provider_id="openai", price_context=fast).total_price)

    test_env.run_cli("init", "--parent", "astra")
    test_env.api.usage = lambda _: {
        "input_tokens": 9000,
        "input_tokens_details": {"cached_tokens": 4000, "cache_write_tokens": 3000},
        "output_tokens": 50,
        "total_tokens": 9050,
    }
    turn = test_env.run_turn(
        make_delegation_script(make_spawn_call(**FRESH_LUNA)), "-c", 'service_tier="fast"'
    )
    total, parent = run_usage_report(test_env)["total"], len(turn.parent)
    assert total["cache_write_input_tokens"] == 3000 * (parent + 1)
    assert total["cost"] == pytest.approx(
        parent * calculate_price(ASTRA) + calculate_price("gpt-6-luna")
    )
    assert total["cost_on_parent"] == pytest.approx((parent + 1) * calculate_price(ASTRA))


def test_the_cost_of_wait_timeouts_is_reported(test_env):
    test_env.append_text(test_env.user_config, SHORT_WAITS)
    test_env.run_turn(
        make_sequence_script(
            make_function_call("wait_agent"),
            make_function_call("list_agents"),
            make_function_call("wait_agent"),
            make_function_call("list_agents"),
        )
    )
    wakeup_tokens = [test_env.api.served_usage[step]["input_tokens"] for step in (1, 3)]
    expected = {"requests": 2, "input_tokens": sum(wakeup_tokens)}
    assert run_usage_report(test_env)["total"]["waiting"] == expected
    assert "5 minutes.\n  Run `orchestrator init --guard`" in test_env.run_cli("usage").out
    convert_logs_to_legacy_format(test_env)
    assert run_usage_report(test_env)["total"]["waiting"] == expected


def test_failed_spawns_have_their_cause(test_env):
    test_env.run_cli("init", "--parent", "astra")
    test_env.append_text(test_env.user_config, "[agents]\nmax_concurrent_threads_per_session = 1\n")
    parent_resumed = threading.Event()
    calls = [
        make_spawn_call("a", agent_type="nope"),
        make_spawn_call("SECRET NAME"),
        make_spawn_call("b", model="gpt-0", fork_turns="none"),
        make_spawn_call("c", model="gpt-6-luna", reasoning_effort="ultra", fork_turns="none"),
        make_spawn_call("d", **FRESH_LUNA),
        make_spawn_call("e", **FRESH_LUNA),
    ]

    def script(request):
        if request.is_child:
            parent_resumed.wait(20)
            return BAD_REQUEST_RESPONSE
        if request.step:
            parent_resumed.set()
        return respond_as_parent(request, calls)

    test_env.run_turn(script)
    failed = {failure["code"]: failure for failure in run_usage_report(test_env)["failed_spawns"]}
    assert {code: failure["count"] for code, failure in failed.items()} == {
        "unknown-role": 1,
        "bad-task-name": 1,
        "unknown-model": 1,
        "effort-unsupported": 1,
        "thread-limit": 1,
        "request-failed": 1,
    }
    assert "nope" in failed["unknown-role"]["cause"]
    assert "gpt-6-luna" in failed["request-failed"]["cause"]
    assert "SECRET" not in test_env.run_cli("usage").out


def test_a_spawn_denied_by_the_guard_is_reported(test_env):
    test_env.run_cli("init", "--parent", "astra", "--guard")
    test_env.run_turn(make_nested_spawn_script("luna-worker"), hooks=True)
    assert [failure["code"] for failure in run_usage_report(test_env)["failed_spawns"]] == [
        "hook-refused"
    ]


def make_nested_spawn_script(role, inner_role="luna-worker"):
    """Return a script in which the parent spawns `role`, which spawns `inner_role`."""
    children = []

    def child(request):
        children.append(request.thread)
        is_first = request.thread == children[0]
        inner = make_spawn_call("inner", agent_type=inner_role, fork_turns="none")
        return respond_as_parent(request, [inner]) if is_first else make_message("DONE")

    return make_delegation_script(make_spawn_call(agent_type=role, fork_turns="none"), child=child)


def get_misrouting_flags(test_env):
    return {flag["code"]: flag["threads"] for flag in run_usage_report(test_env)["misrouting"]}


def test_misrouting_is_flagged(test_env):
    test_env.run_cli("init", "--parent", "astra")
    test_env.run_turn(make_nested_spawn_script("sol-escalation"))
    agents = run_usage_report(test_env, "--session", "last")["session"]["agents"]
    assert [(agent["depth"], agent["role"]) for agent in agents] == [
        (0, "(parent)"),
        (1, "sol-escalation"),
        (2, "luna-worker"),
    ]
    test_env.run_turn(make_delegation_script(make_spawn_call(model=ASTRA, fork_turns="none")))
    test_env.replace_text(LUNA, "gpt-6-luna", "gpt-5.5")
    os.utime(test_env.repo / LUNA, (0, 0))  # Backdate the edit to before the sessions.
    assert get_misrouting_flags(test_env) == {"nested-spawn": 1, "no-role": 1, "wrong-model": 1}


def test_allowed_nested_spawns_are_not_flagged(test_env):
    test_env.run_cli("init", "--variant", "sol-team")
    test_env.run_turn(make_nested_spawn_script("sol-smart-worker", inner_role="sol-worker"))
    test_env.run_cli("upgrade", "--model", "sol=gpt-5.6-sol")
    usage_report = run_usage_report(test_env)
    assert usage_report["delegation"]["children"] == 2 and usage_report["misrouting"] == []


def test_a_session_shows_the_plans_limits(test_env):
    percentages = itertools.count(10)

    def generate_headers():
        percent = next(percentages)
        return {
            "x-codex-primary-used-percent": str(percent),
            "x-codex-primary-window-minutes": "300",
            "x-codex-secondary-used-percent": str(percent / 2),
            "x-codex-secondary-window-minutes": "10080",
        }

    test_env.api.headers = generate_headers
    first = test_env.run_turn(make_sequence_script())
    test_env.run_turn(
        make_sequence_script(make_function_call("list_agents"), make_function_call("list_agents")),
        "fork",
        first.thread,
    )
    text = test_env.run_cli("usage", "--session", "last").out
    assert "5-hour limit of the whole account: 11% used before, 13% after." in text
    assert "Weekly limit of the whole account: 5.5% used before, 6.5% after." in text
