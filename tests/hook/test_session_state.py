"""Test the guard's rules and state on synthetic events, for cases that need a clock or a kill."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from scaffold.codex.layout import GUARD, HOOKS
from scaffold.hook.guard import logs
from scaffold.hook.policy import SESSION_SETUP_VARIABLE
from scaffold.hook.threads import GUARD_STATE_FILE, ThreadDirectory
from scaffold.setup import bundled
from scaffold.system import staging
from tests.routing.hook import HookConversation
from tests.support.environment import DATA, snapshot_directory

PATCH = {"command": "*** Begin Patch\n*** Update File: zebracorn.py\n@@\n*** End Patch"}


class GuardedSession(HookConversation):
    def __init__(self, test_env, *options):
        super().__init__(model="gpt-6.2-sol")
        self.test_env = test_env
        test_env.run_cli("init", "--guard", "--parent", "sol", *options)
        self.submit_prompt("Fix zebracorn")

    def call_tool(self, tool, arguments=None, **fields):
        return self.send_event("PreToolUse", tool_name=tool, tool_input=arguments or {}, **fields)

    def append_records(self, agent, *records):
        path = self.test_env.root / f"{agent}.jsonl"
        with path.open("a") as log:
            log.writelines(json.dumps({"type": t, "payload": p}) + "\n" for t, p in records)
        return str(path)

    def start_worker(self, name, role="luna-worker"):
        """Spawn a worker, and return the fields that identify it in an event."""
        self.spawn_agent(name, agent_type=role)
        agent_id = f"id{len(list(self.test_env.root.glob('*.jsonl')))}"
        meta = {"id": agent_id, "agent_path": f"/root/{name}"}
        path = self.append_records(agent_id, ("session_meta", meta))
        fields = {"agent_id": agent_id, "agent_type": role, "model": "gpt-6-luna"}
        fields |= {"transcript_path": path, "agent_transcript_path": path}
        self.send_event("SubagentStart", **fields)
        return fields


def make_request_record(response_id, model="gpt-6-luna", **fields):
    usage = {"input_tokens": 0, "output_tokens": 1_000_000}  # $0.50 on Luna.
    request = {"response_id": response_id, "model": model, "usage": usage, **fields}
    return "token_usage_record", request


def advance_clock(monkeypatch, seconds):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + seconds)


def test_every_rule_can_be_switched_off_alone(test_env):
    def list_active_rules(*options):
        test_env.run_cli("remove", code=None)
        ThreadDirectory("s").delete_files(keep_prefixes=())
        limits = ("--max-spawns=2", "--session-budget=0.5", "--verify=true")
        session = GuardedSession(test_env, "--spark", "--with=scout", *limits, *options)
        os.unlink(".codex/config.toml")

        def spawn(**arguments):
            return session.spawn_agent("x", **arguments)

        effects = {
            "default-role": "agent_type" in (spawn().arguments or {}),
            "own-family": spawn(agent_type="sol-escalation").denial,
            "fallback": spawn(agent_type="spark-worker", fork_turns="none").arguments,
            "history": spawn(fork_turns="all").denial,
            "short-waits": session.call_tool("collaborationwait_agent").arguments,
        }
        session.submit_prompt("Go on")
        writer, scout = session.start_worker("a"), session.start_worker("b", "scout")
        follow_up = ("collaborationfollowup_task", {"target": "b"})
        session.call_tool("apply_patch", PATCH, **writer)
        change = {"item": {"type": "FileChange", "status": "completed"}}
        session.append_records(writer["agent_id"], ("event_msg", change))
        editor = scout | {"agent_type": "luna-worker"}
        effects |= {
            "nesting": "Only the root" in (session.call_tool(*follow_up, **writer).denial or ""),
            "max-spawns": session.call_tool(*follow_up).denial,
            "sleep": session.call_tool("clocksleep").denial,
            "file-claims": session.call_tool("apply_patch", PATCH, **editor).denial,
            "read-only": session.call_tool("apply_patch", **scout).denial,
            "interrupt": session.call_tool("collaborationinterrupt_agent", {"target": "b"}).denial,
            "verify": session.send_event("SubagentStop", **writer).reply,
            "summary": session.send_event("Stop").user_message,
        }
        session.append_records(scout["agent_id"], make_request_record("r"))
        effects["budget"] = session.call_tool("Bash", **scout).denial
        return {name for name, effect in effects.items() if effect}

    all_rules = set(bundled.get_guard_rules())
    assert list_active_rules() == all_rules
    for name in all_rules:
        assert list_active_rules("--disable-rule", name) == all_rules - {name}


def test_concurrent_and_duplicate_hook_calls_share_the_cap(test_env, monkeypatch):
    session = GuardedSession(test_env, "--max-spawns", "3")
    write_json = ThreadDirectory.write_json
    # Without the lock, every call would read the state before any has written it.
    monkeypatch.setattr(
        ThreadDirectory, "write_json", lambda *a: time.sleep(0.05) or write_json(*a)
    )

    def spawn(index):
        arguments, call_id = {"task_name": f"w{index // 2}"}, f"c{index // 2}"
        response = session.call_tool("collaborationspawn_agent", arguments, tool_use_id=call_id)
        return response.denial is None

    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(spawn, range(16)))
    assert results[::2] == results[1::2] and sum(results) == 2 * 3


@pytest.mark.parametrize("function", ["create_file", "delete_file", "replace_file"])
@pytest.mark.parametrize("call_count", [1, 2])
def test_the_state_survives_a_kill_during_a_write(test_env, monkeypatch, function, call_count):
    session = GuardedSession(test_env, "--max-spawns", "1")
    session.spawn_agent("a")
    original, calls = getattr(staging, function), []

    def interrupt_after(*arguments):
        original(*arguments)
        calls.append(arguments)
        if len(calls) == call_count:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(staging, function, interrupt_after)
        session.start_worker("a")
        session.call_tool("clocksleep")
    assert "used its 1 spawns" in session.spawn_agent("b").denial


def test_a_corrupt_state_is_replaced_and_no_state_quotes_the_session(test_env):
    session = GuardedSession(test_env)
    test_env.write_file(ThreadDirectory("s").get_path(GUARD_STATE_FILE), '{"cost": ')
    test_env.write_file(test_env.user_config, "[mcp_servers.x.env]\nKEY = 'zebracorn'\n")
    assert session.call_tool("collaborationwait_agent").arguments == {"timeout_ms": 300_000}
    session.call_tool("apply_patch", PATCH, **session.start_worker("zebracorn"))
    assert "zebracorn" not in str(snapshot_directory(test_env.codex_home / "orchestrator-threads"))


def test_an_idle_worker_may_be_interrupted_at_once(test_env, monkeypatch):
    session = GuardedSession(test_env)
    session.start_worker("a")
    session.start_worker("b")
    advance_clock(monkeypatch, 100)
    assert "100 s ago" in session.call_tool("collaborationinterrupt_agent", {"target": "a"}).denial
    advance_clock(monkeypatch, 30)
    assert session.call_tool("collaborationinterrupt_agent", {"target": "b"}).reply == {}


def test_a_parent_that_keeps_sleeping_is_not_trapped(test_env):
    session = GuardedSession(test_env)
    session.start_worker("a")
    assert [bool(session.call_tool("clocksleep").denial) for _ in range(5)] == [1, 1, 1, 0, 0]
    session.call_tool("collaborationwait_agent")
    assert session.call_tool("clocksleep").denial


def test_a_spawn_that_never_started_does_not_block_sleep(test_env, monkeypatch):
    session = GuardedSession(test_env)
    session.spawn_agent("a")
    advance_clock(monkeypatch, 6)
    assert session.call_tool("clocksleep").reply == {}


@pytest.mark.parametrize(
    "settings, timeout_ms, expected",
    [
        ("", 60_000, 300_000),
        ("", 600_000, None),
        ("max_wait_timeout_ms = 90000", 60_000, 90_000),
        ("max_wait_timeout_ms = 90000", 90_000, None),
        ("default_wait_timeout_ms = 600000", None, None),
    ],
)
def test_a_wait_is_lengthened_within_the_maximum(test_env, settings, timeout_ms, expected):
    session = GuardedSession(test_env)
    test_env.write_file(test_env.user_config, f"[features.multi_agent_v2]\n{settings}\n")
    response = session.call_tool("collaborationwait_agent", {"timeout_ms": timeout_ms})
    assert (response.arguments or {}).get("timeout_ms") == expected


def test_the_summary_counts_each_request_once_and_names_an_unpriced_model(test_env):
    session = GuardedSession(test_env, "--session-budget", "10")
    first, second = session.start_worker("a"), session.start_worker("b")
    session.append_records(
        first["agent_id"],
        make_request_record("earlier", root_turn_id="0"),
        make_request_record("replayed", thread_id="parent"),
        *[make_request_record("copied", root_turn_id="1")] * 2,
    )
    session.append_records(second["agent_id"], make_request_record("x", "gpt-5.3-codex-spark"))
    assert [session.send_event("SubagentStop", **it).reply for it in (first, second)] == [{}, {}]
    messages = [session.call_tool("Bash").user_message for _ in range(2)]
    assert "No price is known for gpt-5.3-codex-spark" in messages[0] and messages[1] == ""
    assert session.send_event("Stop").user_message == (
        "orchestrator: ran 2 x luna-worker on gpt-6-luna. Turn at least $0.50, session at least "
        "$1.00 of $10.00, at list prices. No price is known for gpt-5.3-codex-spark."
    )
    assert session.send_event("Stop").reply == {}  # A duplicate hook entry.
    session.submit_prompt("Thanks")
    assert session.send_event("Stop").reply == {}


def test_a_tier_that_codex_may_have_ignored_gives_a_lower_bound(test_env):
    session = GuardedSession(test_env)
    settings = {"type": "thread_settings_applied", "thread_settings": {"service_tier": "ultrafast"}}
    agent_id = session.start_worker("a")["agent_id"]
    session.append_records(agent_id, ("event_msg", settings), make_request_record("r"))
    summary = session.send_event("Stop").user_message
    assert "session at least $0.50" in summary and "at the ultrafast tier" in summary


def test_a_large_log_is_read_in_parts_but_completely_before_a_spawn(test_env):
    session = GuardedSession(test_env, "--session-budget", "0.5")
    padding = [("response_item", {"output": "x" * (logs.MAX_READ_BYTES // 4)})] * 9
    path = session.append_records("root", make_request_record("0", usage={}), *padding)
    session.append_records("root", make_request_record("1"))
    session.start_worker("a")
    assert "session at least $0.00" in session.send_event("Stop", transcript_path=path).user_message
    assert "has cost $0.50" in session.spawn_agent("b").denial


def test_a_parent_that_does_not_wait_is_told_of_unverified_work_once(test_env):
    session = GuardedSession(test_env, "--verify", "make test")
    worker = session.start_worker("a")
    change = ("event_msg", {"item": {"type": "FileChange", "status": "completed"}})
    decisions = []
    for _ in range(3):
        session.append_records(worker["agent_id"], change)
        # The second event is that of a duplicate hook entry.
        decisions += [bool(session.send_event("SubagentStop", **worker).reply) for _ in range(2)]
    assert decisions == [True] * 4 + [False] * 2
    assert "/root/a is unverified" in session.send_event("Stop").reply["reason"]
    assert "gpt-6-luna (unverified)" in session.send_event("Stop").user_message


@pytest.mark.parametrize("level", [[], ["--user"]])
def test_a_session_setup_replaces_the_installed_policy(test_env, monkeypatch, level):
    test_env.run_cli("init", "--guard", *level)
    session = HookConversation(is_user_level=bool(level))
    monkeypatch.setenv(SESSION_SETUP_VARIABLE, str(test_env.root / "session"))
    assert session.spawn_agent("a").reply == {}
    policy = bundled.render_template({"variant": "sol-team", "guard": True}).files[GUARD]
    test_env.write_file(test_env.root / "session" / GUARD, policy)
    assert session.spawn_agent("b").arguments["agent_type"] == "sol-worker"


def test_a_guard_of_0_2_0_keeps_guarding_and_its_entries_keep_their_approval(test_env):
    installed_files = json.loads((DATA / "format-2" / "every-answer.json").read_text("utf-8"))
    for path, text in installed_files.items():
        test_env.write_file(path, text)
    session = HookConversation()
    assert "Run `orchestrator upgrade`" in session.submit_prompt("Fix it").user_message
    assert session.spawn_agent("a").arguments["agent_type"] == "luna-worker"

    old_hooks = json.loads(installed_files[HOOKS])["hooks"]
    test_env.run_cli("upgrade")
    new_hooks = json.loads(test_env.read_file(HOOKS))["hooks"]
    assert {event: new_hooks[event][:1] for event in old_hooks} == old_hooks
    assert session.submit_prompt("Fix it").user_message == ""


def test_only_a_budget_hooks_every_tool_call_and_model_request():
    def has_frequent_hooks(**answers):
        files = bundled.render_template({"guard": True, **answers}).files
        assert json.loads(files[GUARD])["max_spawns"] == 24
        return '".*"' in files[HOOKS], "ModelRequest" in files[HOOKS]

    assert has_frequent_hooks(verify=["make test"]) == (False, False)
    assert has_frequent_hooks(session_budget=2.5) == (True, True)
    assert has_frequent_hooks(session_budget=2.5, disabled_rules=["budget"]) == (False, False)
