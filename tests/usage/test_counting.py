"""Test that each request is counted once, and that uncountable logs are reported."""

import json
import os
import shutil
import sys
import time

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from scaffold.system import parallel
from scaffold.usage import collect, scan
from scaffold.usage.query import UsageQuery
from tests.usage.logs import ASTRA, LUNA, START, SessionLogBuilder, build_usage, run_usage_report


def count_input_tokens(test_env):
    """Return the input token count and the reason for each log error."""
    collection = collect.collect_threads(UsageQuery(str(test_env.repo)), progress=iter)
    buckets = [bucket for thread in collection.threads.values() for bucket in thread.buckets]
    return sum(bucket.input_tokens for bucket in buckets), [
        error.reason for _, error in collection.errors
    ]


EVENTS = st.sampled_from(["new", "old", "repeat", "turn", "restart"])


@settings(max_examples=60)
@given(events=st.lists(EVENTS, max_size=12), copied_lines=st.integers(0, 30), renamed=st.booleans())
def test_any_mix_of_old_and_new_records_and_copies(test_env, events, copied_lines, renamed):
    shutil.rmtree(test_env.codex_home / "sessions", ignore_errors=True)
    log, expected = SessionLogBuilder(test_env).add_request(build_usage(7), is_legacy=True), 7
    for number, event in enumerate(events, start=100):
        if event == "restart":  # Some old releases count from zero again after a resume.
            log.total = build_usage(0, output=0)
        if event == "repeat":
            log.repeat_total()
        elif event == "turn":
            log.start_turn(LUNA)
        else:
            log.add_request(build_usage(number), is_legacy=event != "new")
            expected += number
    log.write_file()
    copy = log.path.with_name("copy.jsonl") if renamed else log.path.with_suffix(".2.jsonl")
    test_env.write_file(copy, "".join(log.lines[:copied_lines]))
    assert count_input_tokens(test_env) == (expected, [])


@pytest.mark.parametrize("old", [True, False])
@pytest.mark.parametrize("has_turn_ids", [True, False])
def test_a_fork_that_does_not_mark_its_replay(test_env, old, has_turn_ids):
    parent = (
        SessionLogBuilder(test_env)
        .add_request(build_usage(100), old)
        .start_turn(ASTRA)
        .add_request(build_usage(200), old)
        .write_file()
    )
    fork = SessionLogBuilder(
        test_env, model=None, start_time=parent.advance_clock(hours=1).now, forked_from_id=parent.id
    )
    for record in map(json.loads, parent.lines):
        fork.add_record(record["type"], record["payload"])
    fork.total = parent.total
    fork.advance_clock(seconds=5).start_turn(ASTRA).add_request(build_usage(4), old)
    test_env.write_file(
        fork.path, fork.text if has_turn_ids else fork.text.replace("turn_id", "other")
    )
    assert count_input_tokens(test_env) == (304, [])


def test_a_log_that_alternates_between_two_running_totals(test_env):
    log, totals = SessionLogBuilder(test_env), [build_usage(0, output=0)] * 2
    sizes = [1000, 30, 2000, 40, 3000, 50]
    for index, size in enumerate(sizes):
        log.total = totals[index % 2]
        totals[index % 2] = log.add_request(build_usage(size), is_legacy=True).total
    log.total, log.last_usage = totals[0], build_usage(3000)
    log.repeat_total().write_file()
    assert count_input_tokens(test_env) == (sum(sizes), [])


def test_a_log_that_lacks_only_its_cwd_is_reported_as_such(test_env):
    log = SessionLogBuilder(test_env).add_request(build_usage(100))
    test_env.write_file(log.path, log.text.replace('"cwd"', '"other"'))
    assert "has no cwd" in count_input_tokens(test_env)[1][0]


def sort_json_keys(text):
    return "".join(
        json.dumps(json.loads(line), sort_keys=True) + "\n" for line in text.splitlines()
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace("\n", "\n\n"),
        sort_json_keys,
        lambda text: text + '{"type": "new_kind", "payload": 1}\n{"type":"token_usage_record","pay',
        lambda text: text.replace("\n", '\n{"image":"' + "x" * 5 * 2**20 + '"}\n', 1),
        lambda text: text.replace("token_usage_record", "renamed"),
    ],
)
def test_log_format_variations_do_not_change_the_count(test_env, change):
    log = (
        SessionLogBuilder(test_env)
        .add_request(build_usage(100))
        .add_request(build_usage(20), is_legacy=True)
    )
    test_env.write_file(log.path, change(log.text))
    test_env.write_file(log.path.with_name("being-written.jsonl"), log.text[:90])
    assert count_input_tokens(test_env) == (120, [])


@pytest.mark.parametrize(
    "old, new",
    [
        ('"token_', '"renamed_'),
        ('"input_tokens"', '"in"'),
        ("{", "["),
        ("\n", "\r"),
        (":100", ":-1"),
        ("2026-12-01", "9999-12-31"),
    ],
)
def test_logs_that_cannot_be_counted_are_never_shown_as_zero(test_env, old, new):
    log = SessionLogBuilder(test_env).add_request(build_usage(100))
    test_env.write_file(log.path, log.text.replace(old, new))
    usage_report = run_usage_report(test_env, code=1)
    assert usage_report["total"] is None and [
        entry["file"] for entry in usage_report["uncounted"]
    ] == [str(log.path)]
    assert test_env.run_cli("usage", code=1).out.startswith(
        "Logs that could not be counted in full: 1"
    )


def test_compressed_logs_complete_truncated_and_corrupt(test_env):
    log = SessionLogBuilder(test_env).add_request(build_usage(100))
    log.add_record("response_item", {"type": "message", "text": os.urandom(2**17).hex()})
    log.add_request(build_usage(20)).write_file()
    compressed, path = zstandard.compress(log.text.encode()), log.path.with_suffix(".jsonl.zst")
    path.write_bytes(compressed)
    assert count_input_tokens(test_env) == (
        120,
        [],
    )  # While Codex compresses a log, both are there.
    log.path.unlink()
    assert count_input_tokens(test_env) == (120, [])
    path.write_bytes(compressed[:-50])
    assert count_input_tokens(test_env) == (100, ["it is truncated"])
    path.write_bytes(compressed[:20])
    assert count_input_tokens(test_env) == (0, ["it is truncated"])
    path.write_bytes(b"garbage")
    assert count_input_tokens(test_env) == (0, ["its compressed data is corrupt"])


@pytest.mark.parametrize(
    "invalid_data", ["garbage\n", "\0" * 500 + "\n", '{"times\n', "\0" * 5 * 2**20]
)
def test_lines_that_a_crash_corrupted_are_reported(test_env, invalid_data):
    log = (
        SessionLogBuilder(test_env)
        .add_request(build_usage(100))
        .add_request(build_usage(20))
        .add_request(build_usage(3))
    )
    log.lines[-4:-2] = [invalid_data]
    log.write_file()
    assert count_input_tokens(test_env)[1] == ["a record in it is damaged, or of an unknown form"]


@pytest.mark.parametrize("kept_length, expected_tokens", [(40, 0), (-600, 100)])
def test_a_truncated_log_is_reported_once_codex_cannot_be_writing_it(
    test_env, kept_length, expected_tokens
):
    log = SessionLogBuilder(test_env).add_request(build_usage(100)).add_request(build_usage(20))
    test_env.write_file(log.path, log.text[:kept_length])
    assert count_input_tokens(test_env) == (expected_tokens, [])
    os.utime(log.path, (0, time.time() - 3600))
    assert count_input_tokens(test_env) == (expected_tokens, ["it is truncated"])
    test_env.write_file(log.path, log.text.rstrip())
    os.utime(log.path, (0, time.time() - 3600))
    assert count_input_tokens(test_env) == (120, [])


def test_symlinked_directories_are_followed_and_broken_ones_reported(test_env):
    log, disk = (
        SessionLogBuilder(test_env).add_request(build_usage(100)).write_file(),
        test_env.root / "disk",
    )
    sessions = test_env.codex_home / "sessions"
    disk.mkdir()
    shutil.move(log.path, disk)
    (sessions / "2025").symlink_to(disk)
    (disk / "loop").symlink_to(sessions)
    assert count_input_tokens(test_env) == (100, [])
    (test_env.codex_home / "archived_sessions").symlink_to(test_env.root / "unmounted")
    os.mkfifo(sessions / "pipe.jsonl")
    assert count_input_tokens(test_env) == (
        100,
        [
            "it is a broken symlink",
            "it is neither a .jsonl nor a .jsonl.zst file",
        ],
    )


def test_an_unreadable_directory_is_reported(test_env, monkeypatch):
    locked = (
        SessionLogBuilder(test_env)
        .add_request(build_usage(100))
        .write_file()
        .path.with_name("locked")
    )
    locked.mkdir()
    scandir = os.scandir

    def scandir_with_denial(path):  # Tests may run as root, which bypasses permissions.
        if path == str(locked):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", scandir_with_denial)
    assert count_input_tokens(test_env) == (100, ["Permission denied"])


@pytest.mark.parametrize("cwd", ["C:\\Users\\me\\app", "\\\\?\\C:\\app", "src", "", "/a\0b"])
def test_another_systems_path_matches_no_local_directory(test_env, cwd):
    test_env.commit_all()
    git = {"commit_hash": test_env.run_command("git", "rev-parse", "HEAD").out.strip()}
    SessionLogBuilder(test_env, cwd=cwd, git=git).add_request(build_usage(100)).write_file()
    assert count_input_tokens(test_env) == (0, [])
    (location,) = collect.collect_threads(UsageQuery(None), progress=iter).locations.values()
    assert location.repository == cwd


def test_a_removed_worktree_whose_commit_is_missing_is_identified_by_its_remote(test_env):
    test_env.run_command("git", "remote", "add", "origin", test_env.root / "ours.git")
    for name, size in (("ours.git", 100), ("theirs.git", 20)):
        git = {"commit_hash": "a" * 40, "repository_url": str(test_env.root / name)}
        SessionLogBuilder(test_env, cwd=str(test_env.root / "removed"), git=git).add_request(
            build_usage(size)
        ).write_file()
    assert count_input_tokens(test_env) == (100, [])


def test_worktrees_of_a_bare_repository_exclude_sibling_directories(test_env):
    test_env.commit_all()
    test_env.run_command("git", "clone", "-q", "--bare", test_env.repo, test_env.root / "bare.git")
    for name in ("one", "two"):
        test_env.run_command(
            "git", "worktree", "add", "-q", test_env.root / name, cwd=test_env.root / "bare.git"
        )
    for name, size in (("one", 1), ("two", 20), ("repo", 300)):
        SessionLogBuilder(test_env, cwd=str(test_env.root / name)).add_request(
            build_usage(size)
        ).write_file()
    assert run_usage_report(test_env, test_env.root / "one")["total"]["input_tokens"] == 21


@pytest.mark.parametrize("method", ["spawn", "fork"] if sys.platform == "linux" else ["spawn"])
def test_several_processes_count_the_same(test_env, monkeypatch, method):
    for size in range(1, 10):
        SessionLogBuilder(test_env).add_request(build_usage(size)).write_file()
    monkeypatch.setattr(scan, "_BATCH_BYTES", 1)
    monkeypatch.setattr(parallel, "count_cores", lambda: 3)
    monkeypatch.setattr(parallel, "get_start_method", lambda: method)
    assert count_input_tokens(test_env) == (45, [])


def test_a_failure_in_a_worker_process_propagates_to_the_caller():
    with parallel.WorkerProcess(int) as helper:
        helper.send_input("x")
        with pytest.raises(ValueError, match="invalid literal"):
            helper.receive_output()
    with parallel.WorkerProcess(sys.exit) as helper:
        helper.send_input(0)
        with pytest.raises(Exception, match="exited with code"):
            helper.receive_output()


def test_days_and_dates_are_local(test_env):
    log = SessionLogBuilder(
        test_env, start_time=START.replace(hour=14, minute=59)
    )  # A minute before midnight in Tokyo.
    log.add_request(build_usage(1)).advance_clock(minutes=2).add_request(build_usage(20))
    log.advance_clock(days=1).add_request(build_usage(300)).write_file()
    os.utime(log.path, (time.time(), log.now.timestamp()))

    def get_tokens_by_day(*options):
        command = ["orchestrator", "usage", "--by", "day", "--json", *options]
        rows = test_env.run_command(*command, env={"TZ": "JST-9"}).json["rows"]
        return {row["day"]: row["input_tokens"] for row in rows}

    assert get_tokens_by_day() == {"2026-12-01": 1, "2026-12-02": 20, "2026-12-03": 300}
    assert get_tokens_by_day("--since", "2026-12-02", "--until", "2026-12-02") == {"2026-12-02": 20}
    assert get_tokens_by_day("--until", "2026-12-01T15:00Z") == {"2026-12-01": 1}
