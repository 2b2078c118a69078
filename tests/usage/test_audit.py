"""Test the scorecard, its remedies, and the ways to slice and export the report."""

import csv
import io
import os
from datetime import timedelta

import pytest

from scaffold.workers import tasks
from tests.usage.logs import ASTRA, LUNA, START, SessionLogBuilder, build_usage, run_usage_report

TIMEOUT = '{"message":"Wait timed out.","timed_out":true}'
SLEPT = "Wall time: 1 seconds\nSleep completed."


def get_audit(test_env, field):
    return {name: line[field] for name, line in run_usage_report(test_env)["audit"].items()}


def write_session(test_env, size=1, **options):
    return SessionLogBuilder(test_env, **options).add_request(build_usage(size)).write_file()


def write_child(parent, **options):
    return parent.spawn_child(**options).add_request(build_usage(1)).write_file()


def test_each_line_has_its_count_cost_and_sessions(test_env):
    """With these prices, a cost equals its input tokens."""
    tables = (f'"{ASTRA}"', f'"{LUNA}"', f'"{LUNA}".fast')
    test_env.write_file("p.toml", "".join(f"[{name}]\ninput=1e6\noutput=0\n" for name in tables))
    test_env.run_cli("init", "--verify", "make test")
    solo = SessionLogBuilder(test_env).add_call("sleep", SLEPT).add_request(build_usage(1000))
    solo.write_file()

    parent = SessionLogBuilder(test_env)
    fork = parent.spawn_child(forked_from_id=parent.id)
    fork.add_request(build_usage(1)).write_file()
    fork.spawn_child().add_request(build_usage(2)).write_file()
    parent.spawn_child(role=None).add_request(build_usage(4)).write_file()
    fast = parent.spawn_child().add_request(build_usage(8)).set_tier("priority")
    fast.add_request(build_usage(16)).write_file()
    parent.spawn_child().add_patch().add_request(build_usage(32)).end_turn().write_file()
    stopped = parent.spawn_child().add_request(build_usage(64))
    stopped.end_turn("turn_aborted").write_file()
    parent.add_call("wait_agent", TIMEOUT).add_request(build_usage(128))
    parent.add_call("sleep", SLEPT).add_request(build_usage(256))
    parent.add_call("sleep", "Tool call blocked by PreToolUse hook").add_request(build_usage(512))
    parent.add_call("interrupt_agent", "Tool call blocked by PreToolUse hook")
    activity = {"type": "SubAgentActivity", "kind": "interrupted", "agent_thread_id": stopped.id}
    parent.add_call("interrupt_agent", '{"previous_status":"running"}', item=activity).write_file()

    report = run_usage_report(test_env, "--prices", "p.toml")
    assert {name: (line["count"], line["cost"]) for name, line in report["audit"].items()} == {
        "spawns": (6, 127),
        "forked": (1, 1),
        "no_role": (1, 4),
        "nested": (1, 2),
        "polls": (2, 128 + 256),
        "interrupts": (1, 64),
        "fast_tier": (1, 16),
        "unverified": (1, 32),
    }
    assert all(line["sessions"] == [parent.id] for line in report["audit"].values())
    assert report["total"]["parent_share"] == pytest.approx(1 - 127 / report["total"]["cost"])
    text = test_env.run_cli("usage").out
    assert text.startswith("2 sessions cost $") and "parent model" not in text


def test_unverified_follows_the_installed_commands(test_env):
    parent = write_session(test_env)
    children = [
        parent.spawn_child().add_patch().add_command("cd . && make test").end_turn(),
        parent.spawn_child().add_command("make test", exit_code=1).end_turn(),  # No change.
        parent.spawn_child().add_patch(),  # Still running.
        parent.spawn_child().add_patch().add_command("make test", exit_code=1).end_turn(),
        parent.spawn_child().add_patch().add_command("make test").add_patch().end_turn(),
    ]
    for child in children:
        child.write_file()
    report = run_usage_report(test_env)
    assert report["audit"]["unverified"]["count"] == 0 and report["unjudged"]["unverified"] == 3
    test_env.run_cli("init", "--verify", "make test")
    assert get_audit(test_env, "count")["unverified"] == 2
    test_env.run_cli("upgrade", "--verify", "make lint")
    assert get_audit(test_env, "count")["unverified"] == 3


@pytest.mark.parametrize(
    "init_options, expected",
    [
        (None, "Run `orchestrator init --guard`"),
        ("", "Run `orchestrator upgrade --guard`"),
        ("--guard", "check its hooks with `orchestrator doctor`"),
        ("--guard --disable-rule history", "Run `orchestrator upgrade --enable-rule history`"),
        ("--variant sol-team", "The installed setup allows this."),
        ("--variant claude-lead", "has no rules for a Codex parent"),
    ],
)
def test_a_remedy_fits_the_installed_setup(test_env, init_options, expected):
    if init_options is not None:
        test_env.run_cli("init", *init_options.split())
    parent = write_session(test_env)
    write_child(parent, forked_from_id=parent.id)
    assert expected in get_audit(test_env, "remedy")["forked"]


def test_a_luna_child_of_a_luna_parent_is_not_misrouted(test_env):
    for model in (LUNA, ASTRA):
        write_child(write_session(test_env, model=model), model=model, role=None)
    (finding,) = run_usage_report(test_env)["misrouting"]
    assert finding["threads"] == 1 and ASTRA in finding["message"]


def test_runs_from_before_a_role_files_last_change_are_reported_as_not_judged(test_env):
    test_env.write_file(".codex/agents/a.toml", f'name = "luna-worker"\nmodel = "{LUNA}"\n')
    parent = write_session(test_env)
    write_child(parent, model=ASTRA)
    write_child(parent, model=LUNA)
    os.utime(test_env.repo / ".codex/agents/a.toml", (0, 0))
    assert "1 thread misrouted [wrong-model]" in test_env.run_cli("usage").out
    os.utime(test_env.repo / ".codex/agents/a.toml", (0, START.timestamp() + 60))
    assert "Not judged: 1 run used another model" in test_env.run_cli("usage").out


def test_a_child_with_no_request_counts_as_a_child(test_env):
    parent = write_session(test_env)
    write_child(parent)
    parent.spawn_child().write_file()
    assert "to 2 children" in test_env.run_cli("usage", "--session", "last").out


def test_the_runs_of_workers_and_compare_have_their_own_rows(test_env):
    write_session(test_env, size=20, thread_source="orchestrator-worker")
    write_child(write_session(test_env, size=300, thread_source="orchestrator-compare"))
    rows = run_usage_report(test_env)["rows"]
    assert sorted((row["role"], row["input_tokens"]) for row in rows) == [
        ("(compare)", 1),
        ("(compare)", 300),
        ("(workers)", 20),
    ]


@pytest.mark.parametrize("source, expected", [("cli", "(workers)"), ("exec", "(parent)")])
def test_only_a_worker_in_the_tui_is_identified_by_its_prompt(test_env, source, expected):
    log = SessionLogBuilder(test_env, model=None, source=source)
    log.add_record("turn_context", {"model": LUNA, "multi_agent_version": "disabled"})
    log.add_record("response_item", {"type": "message", "role": "user"})  # AGENTS.md
    log.add_item({"type": "UserMessage", "content": [{"text": tasks.build_prompt("task.md", ".")}]})
    log.add_request(build_usage(1)).write_file()
    assert [row["role"] for row in run_usage_report(test_env)["rows"]] == [expected]


def test_a_split_divides_a_session_that_spans_it(test_env):
    log = write_session(test_env).advance_clock(days=2).add_request(build_usage(20)).write_file()
    write_child(log)
    options = ("--split", (START + timedelta(days=1)).isoformat())
    report = run_usage_report(test_env, *options)
    sides = [report["split"]["before"], report["split"]["after"], report]
    assert [side["total"]["input_tokens"] for side in sides] == [1, 21, 22]
    assert [side["audit"]["spawns"]["count"] for side in sides] == [0, 1, 1]
    lines = [line.split() for line in test_env.run_cli("usage", *options).out.splitlines()]
    assert ["Before", "After"] in lines and ["Sessions", "that", "delegated", "0", "1"] in lines
    rows = csv.DictReader(io.StringIO(test_env.run_cli("usage", *options, "--csv").out))
    assert [row["period"] for row in rows] == ["before", "after", "after"]
    assert run_usage_report(test_env, "--split", "2020-01-01")["split"]["before"]["rows"] == []


def test_the_plan_share_counts_overlapping_sessions_once_and_spans_resets(test_env):
    month, first_reset, second_reset = 30 * 24 * 60, 1_800_000_000, 1_803_000_000
    for readings in (
        [(10, first_reset), (14, first_reset + 1)],
        [(12, first_reset), (12, first_reset), (15, first_reset)],
        [(40, first_reset), (41, first_reset), (0, second_reset), (2, second_reset)],
    ):
        log = SessionLogBuilder(test_env)
        for percent, reset in readings:
            limit = {"used_percent": percent, "window_minutes": month, "resets_at": reset}
            log.rate_limits = {"primary": limit}
            log.add_request(build_usage(1)).write_file()
    assert run_usage_report(test_env)["plan"] == [
        {"window_minutes": month, "percent": 5 + 1 + 2, "windows": 2}
    ]
    assert "8% of the 30-day limit" in test_env.run_cli("usage").out


def test_a_short_id_is_unique_among_all_projects(test_env):
    session_id = "0000abcd-1234-7000-8000-000000000000"
    write_session(test_env, id=session_id.replace("1234", "1299"), cwd=str(test_env.home))
    write_child(write_session(test_env, id=session_id, git={"branch": "fix-cart"}), role=None)
    lines = test_env.run_cli("usage", "--by", "session").out.splitlines()
    (row,) = [line.split() for line in lines if "fix-cart" in line]
    assert row[:2] == ["0000abcd-123", f"{START.astimezone():%Y-%m-%d}"] and ASTRA in row
    assert " ".join(row).endswith("1 spawn, 1 without a role")
    assert run_usage_report(test_env, "--session", row[0])["session"]["id"] == session_id


@pytest.mark.parametrize(
    "options", ["--by role", "--by day", "--by session", "--by repo", "--session last"]
)
def test_every_view_exports_as_csv_that_a_spreadsheet_does_not_evaluate(test_env, options):
    parent = write_session(test_env, size=20, cwd="=cmd()", git={"branch": '+a,"b";=c'})
    write_child(parent, model="@sum", role=" -1")
    output = test_env.run_cli("usage", "--all", "--csv", *options.split()).out
    rows = list(csv.DictReader(io.StringIO(output)))
    assert sum(int(row["input_tokens"]) for row in rows) == 21
    cells = [part.strip() for row in rows for cell in row.values() for part in cell.split(";")]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    if options == "--by session":
        assert (rows[0]["branch"], rows[0]["spawns"]) == ("'+a,\"b\";'=c", "1")
