"""Test that the cache of summaries never changes a report, and is private and bounded."""

import os
import random
import sqlite3
import stat
import time
from contextlib import closing
from datetime import timedelta

import pytest
import zstandard

from scaffold.codex import log_files
from scaffold.usage import log_groups, summary_cache
from tests.usage.logs import ASTRA, LUNA, START, SessionLogBuilder, build_usage, run_usage_report

SEED_COUNT = int(os.environ.get("ORCHESTRATOR_TEST_CACHE_SEEDS", "3"))
STEP_COUNT = 30
QUERIES = [
    [],
    ["--all", "--by", "session"],
    ["--by", "day", "--since", "2026-12-02T06:00Z"],
    ["--all", "--split", "2026-12-02T03:00Z"],
]


def wait_for_clock_tick():
    """Wait until the logs are old enough to be cached."""
    time.sleep(log_groups._FINE_TICK_NANOSECONDS / 1e9)


def list_databases(test_env):
    return list(test_env.home.glob(".cache/orchestrator/usage-*"))


@pytest.fixture
def opened_logs(monkeypatch):
    paths, open_lines = [], log_files.open_lines
    monkeypatch.setattr(
        log_files, "open_lines", lambda path: paths.append(path) or open_lines(path)
    )
    return paths


class LogHistory:
    """Change the logs and the cache at random."""

    def __init__(self, test_env, seed):
        self.test_env, self.random, self.logs = test_env, random.Random(seed), []
        self.create_log()

    def apply_random_change(self):
        changes = [self.create_log, self.spawn_child, self.append_turn, self.rewrite_log] * 2
        changes += [
            self.compress_log,
            self.delete_log,
            self.truncate_log,
            self.copy_log,
            self.corrupt_cache,
        ]
        self.log = self.random.choice(self.logs)
        self.random.choice(changes)()

    def create_log(self):
        start_time = START + timedelta(hours=self.random.randrange(30))
        cwd = self.random.choice([self.test_env.repo] * 2 + [self.test_env.home])
        self.log = SessionLogBuilder(self.test_env, start_time=start_time, cwd=str(cwd))
        self.logs.append(self.log)
        self.append_turn()

    def spawn_child(self):
        self.log = self.log.spawn_child(role=self.random.choice([None, "luna-worker"]))
        self.logs.append(self.log)
        self.append_turn()

    def append_turn(self):
        self.log.advance_clock(hours=self.random.randrange(9))
        self.log.start_turn(self.random.choice([ASTRA, LUNA]))
        usage = build_usage(self.random.randrange(100, 999))
        self.log.add_request(usage, is_legacy=self.random.random() < 0.3).write_file()

    def rewrite_log(self):
        """Change a token count in place, keeping the size and the modification time."""
        if self.log.path.exists():
            before, text = self.log.path.stat(), self.test_env.read_file(self.log.path)
            count = f'"output_tokens":{self.random.randrange(11, 99)}'
            self.test_env.write_file(self.log.path, text.replace('"output_tokens":10', count, 1))
            os.utime(self.log.path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def compress_log(self):
        self.log.path.with_suffix(".jsonl.zst").write_bytes(
            zstandard.compress(self.log.text.encode())
        )
        self.delete_log()

    def delete_log(self):
        self.log.path.unlink(missing_ok=True)

    def truncate_log(self):
        length = self.random.randrange(len(self.log.text))
        self.test_env.write_file(self.log.path, self.log.text[:length])

    def copy_log(self):
        self.test_env.write_file(self.log.path.with_name("copy.jsonl"), self.log.text)

    def corrupt_cache(self):
        for path in list_databases(self.test_env):
            data = bytearray(path.read_bytes())
            # Most of a database is unused space, so select among the other bytes.
            indexes = [index for index, byte in enumerate(data) if byte]
            for index in self.random.sample(indexes, min(len(indexes), 5)):
                data[index] = self.random.randrange(256)
            path.write_bytes(self.random.choice([data, data, data[: len(data) // 2], b"garbage"]))


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_cached_and_uncached_reports_are_equal(test_env, seed):
    history = LogHistory(test_env, seed)
    for _ in range(STEP_COUNT):
        history.apply_random_change()
        wait_for_clock_tick()
        options = history.random.choice(QUERIES)
        expected = run_usage_report(test_env, *options, "--no-cache", code=None)
        assert expected["exit_code"] in (0, 1)
        assert run_usage_report(test_env, *options, code=None) == expected


def test_a_later_run_reads_only_the_logs_that_changed(test_env, opened_logs):
    logs = [SessionLogBuilder(test_env).add_request(build_usage(1)).write_file() for _ in range(3)]
    wait_for_clock_tick()
    run_usage_report(test_env, "--no-cache")
    assert not (test_env.home / ".cache").exists()
    run_usage_report(test_env)
    logs[1].add_request(build_usage(20)).write_file()
    opened_logs.clear()
    assert run_usage_report(test_env)["total"]["input_tokens"] == 23
    assert opened_logs == [str(logs[1].path)]


@pytest.mark.parametrize("assignment", ["data = rename_model(data)", "data = 7", "key = NULL"])
def test_a_corrupt_row_is_a_miss(test_env, assignment):
    SessionLogBuilder(test_env, LUNA).add_request(build_usage(1)).write_file()
    wait_for_clock_tick()
    expected = run_usage_report(test_env)
    with closing(sqlite3.connect(*list_databases(test_env))) as database, database:
        database.create_function("rename_model", 1, lambda data: data.replace(b"luna", b"nova"))
        assert database.execute(f"UPDATE summaries SET {assignment}").rowcount == 1
    assert run_usage_report(test_env) == expected


def test_a_summary_is_not_used_in_another_time_zone(test_env):
    SessionLogBuilder(test_env).add_request(build_usage(1)).write_file()
    wait_for_clock_tick()
    for zone, day in (("UTC0", "2026-12-01"), ("NZDT-13", "2026-12-02")):
        command = ("orchestrator", "usage", "--by", "day", "--json")
        assert test_env.run_command(*command, env={"TZ": zone}).json["rows"][0]["day"] == day


def test_a_locked_or_unwritable_cache_is_not_needed(test_env):
    SessionLogBuilder(test_env).add_request(build_usage(1)).write_file()
    wait_for_clock_tick()
    test_env.write_file(test_env.home / ".cache", "not a directory")
    expected = run_usage_report(test_env)
    (test_env.home / ".cache").unlink()
    assert run_usage_report(test_env) == expected
    with closing(sqlite3.connect(*list_databases(test_env))) as database:
        database.execute("BEGIN EXCLUSIVE")
        assert run_usage_report(test_env) == expected


def test_the_cache_is_private_and_holds_no_conversation_or_remote_url(test_env):
    git = {"repository_url": "https://SECRET@example.invalid/shop.git"}
    log = SessionLogBuilder(test_env, git=git).add_call("spawn_agent", "unknown: SECRET")
    log.add_record("response_item", {"type": "message", "content": [{"text": "SECRET"}]})
    log.add_request(build_usage(1)).write_file()
    wait_for_clock_tick()
    run_usage_report(test_env)
    (path,) = list_databases(test_env)
    assert log.id.encode() in path.read_bytes() and b"SECRET" not in path.read_bytes()
    assert [stat.S_IMODE(entry.stat().st_mode) for entry in (path, path.parent)] == [0o600, 0o700]
    log.path.unlink()
    run_usage_report(test_env)
    assert log.id.encode() not in path.read_bytes()


def test_the_cache_is_bounded(test_env, monkeypatch, opened_logs):
    for _ in range(10):
        SessionLogBuilder(test_env).add_request(build_usage(1)).write_file()
    wait_for_clock_tick()
    monkeypatch.setattr(summary_cache, "_MAX_ROW_BYTES", 2000)
    for _ in range(3):
        opened_logs.clear()
        assert run_usage_report(test_env)["total"]["input_tokens"] == 10
    assert 3 < len(opened_logs) < 10
    for number in range(6):
        (test_env.root / str(number)).symlink_to(test_env.codex_home)
        monkeypatch.setenv("CODEX_HOME", str(test_env.root / str(number)))
        run_usage_report(test_env)
    assert len(list_databases(test_env)) == 4
