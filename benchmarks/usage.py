"""Compare `usage` with ccusage, on copies of logs that the real Codex wrote."""

import json
import os
import re
import shutil
import uuid
from datetime import UTC, datetime, timedelta

from benchmarks.timing import BenchmarkCase, format_speedup, measure_cases, print_measurement
from tests.support.api import (
    make_function_call,
    make_sequence_script,
    make_shell_call,
    make_spawn_call,
)

GIGABYTE = 10**9
WEEK_BYTES = 150 * 10**6
MAX_MEMORY_MIB = 60
# The mock API responds immediately, and ccusage treats a child's rapid requests as a replay.
_TIME_SCALE_FACTOR = 100
_USAGE = ["orchestrator", "usage"]
_CCUSAGE = ["ccusage", "codex", "daily", "--json", "--offline"]


class SessionHistory:
    """Copy one real session with unique ids and timestamps, so ccusage does not deduplicate it."""

    def __init__(self, test_env, script):
        self.test_env, self.directory = test_env, test_env.codex_home / "sessions"
        self.clear()
        test_env.configure_codex()
        test_env.api.usage, test_env.api.served_usage = _compute_growing_usage, []
        self.started = datetime.now(UTC).replace(tzinfo=None)
        self.requests_per_copy = len(test_env.run_turn(script).requests)
        self.tokens_per_copy = sum(
            response_usage["total_tokens"] for response_usage in test_env.api.served_usage
        )
        self.originals = [log.read_bytes() for log in sorted(self.directory.rglob("*.jsonl"))]
        self.clear()

    def clear(self):
        shutil.rmtree(self.directory, ignore_errors=True)
        self.copy_count = 0

    def grow_to(self, size):
        """Add copies until the logs total `size` bytes, backdated at WEEK_BYTES per week."""
        bytes_per_copy = sum(map(len, self.originals))
        interval = timedelta(weeks=bytes_per_copy / WEEK_BYTES)
        while self.copy_count * bytes_per_copy < size:
            self._write_copy(shift=interval * (self.copy_count + 1))

    def add_session(self):
        self._write_copy(shift=timedelta(minutes=self.copy_count % 60 + 10))

    def delete_cache(self):
        shutil.rmtree(self.test_env.home / ".cache", ignore_errors=True)

    def _write_copy(self, shift):
        self.copy_count += 1
        threads = [json.loads(text.partition(b"\n")[0])["payload"]["id"] for text in self.originals]
        new_thread_ids = {thread: str(uuid.uuid4()) for thread in threads}

        def shift_timestamp(match):
            elapsed = datetime.fromisoformat(match[1].decode()) - self.started
            shifted_time = self.started - shift + elapsed * _TIME_SCALE_FACTOR
            return b'{"timestamp":"%b' % shifted_time.isoformat(timespec="milliseconds").encode()

        modified_time = datetime.now(UTC) - shift
        for thread, text in zip(threads, self.originals, strict=True):
            for old, new in new_thread_ids.items():
                text = text.replace(old.encode(), new.encode())
            text = re.sub(rb'\{"timestamp":"([^"Z]+)', shift_timestamp, text)
            name = (
                f"{modified_time:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{new_thread_ids[thread]}.jsonl"
            )
            log = self.directory / name
            log.parent.mkdir(parents=True, exist_ok=True)
            log.write_bytes(text.replace(b'"resp_', b'"resp_%d_' % self.copy_count))
            os.utime(log, (modified_time.timestamp(), modified_time.timestamp()))

    def check_totals(self):
        """Assert that `usage` and ccusage both report the token total that the API served."""
        expected_tokens = self.tokens_per_copy * self.copy_count
        reported_total = self.test_env.run_command("orchestrator", "usage", "--json").json["total"]
        assert reported_total["total_tokens"] == expected_tokens and reported_total["cost"] > 0
        if shutil.which("ccusage"):
            assert (
                self.test_env.run_command(*_CCUSAGE).json["totals"]["totalTokens"]
                == expected_tokens
            )


def _compute_growing_usage(request):
    """Return token usage that grows with `request.step`, as each request resends the history."""
    size = len(request.text) // 4 + 2000 * request.step
    return {
        "input_tokens": size,
        "input_tokens_details": {"cached_tokens": size * 9 // 10},
        "output_tokens": 300,
        "total_tokens": size + 300,
    }


def _make_single_agent_script(line_count):
    """Return a script of 30 requests. The first 29 run a command that prints `line_count` lines."""
    return make_sequence_script(*(make_shell_call(f"seq {line_count}") for _ in range(29)))


def _respond_with_delegation(request):
    """Respond so that the parent spawns one child, and each runs ten commands."""
    shell_calls = [make_shell_call("seq 3000") for _ in range(10)]
    child = make_spawn_call(agent_type="luna-worker", fork_turns="none")
    wait = make_function_call("wait_agent", timeout_ms=60_000)
    return (
        make_sequence_script(*shell_calls)(request)
        if request.is_child
        else make_sequence_script(child, wait, *shell_calls)(request)
    )


def _format_memory_goal(measurement):
    return f"(goal {MAX_MEMORY_MIB} MiB{'' if measurement.mib < MAX_MEMORY_MIB else ', MISSED'})"


def benchmark_usage(bench):
    test_env = bench.test_env
    if not shutil.which("ccusage"):
        print("ccusage is not on PATH, so there is no peer.")
    for name, script in {
        "working alone": _make_single_agent_script(1000),
        "delegating": _respond_with_delegation,
    }.items():
        history = SessionHistory(test_env, script)
        history.grow_to(GIGABYTE)
        history.check_totals()
        # The cases run in this order, so each but the first finds the cache filled.
        cases = {
            "first": BenchmarkCase(_USAGE, prepare=history.delete_cache),
            "later": BenchmarkCase(_USAGE, prepare=history.add_session),
            "week": BenchmarkCase([*_USAGE, "--since", "7d", "--no-cache"]),
            "other": BenchmarkCase([*_USAGE, bench.uninstalled_project]),
        }
        if shutil.which("ccusage"):  # Directly before the two cases that it is compared with.
            cases = {"ccusage": BenchmarkCase(_CCUSAGE)} | cases
        measurements = measure_cases(test_env, cases, bench.runs)
        print(
            f"1 GB of sessions {name}: {history.copy_count * history.requests_per_copy:,} requests"
        )
        history.check_totals()
        if "ccusage" in measurements:
            print_measurement("ccusage", measurements["ccusage"])
        for case, label, goal in (("first", "first run", 1.2), ("later", "one more session", 3)):
            measurement, peer = measurements[case], measurements.get("ccusage")
            ratio = format_speedup(measurement, peer, "ccusage", goal) if peer else ""
            note = f"{ratio} {_format_memory_goal(measurement)}"
            print_measurement(f"usage, {label}", measurement, note)
        missed = "" if measurements["week"].ms < 500 else ", MISSED"
        print_measurement(
            "usage --since 7d, 150 MB, no cache", measurements["week"], f"(goal 500 ms{missed})"
        )
        print_measurement("usage, in another repository", measurements["other"])
        history.clear()


def benchmark_usage_10gb(bench):
    """Time `usage` on 10 GB of logs. Requires 10 GB of disk, and 10 GB of RAM to cache them."""
    if shutil.disk_usage(bench.test_env.root).free < 12 * GIGABYTE:
        print(
            f"Skipped: {bench.test_env.root} has less than 12 GB free. Set TMPDIR to a larger disk."
        )
        return
    history, measurements = SessionHistory(bench.test_env, _make_single_agent_script(1000)), {}
    for gigabytes in (1, 10):
        history.grow_to(gigabytes * GIGABYTE)
        history.check_totals()
        cases = {
            "first run": BenchmarkCase(_USAGE, prepare=history.delete_cache),
            "one more session": BenchmarkCase(_USAGE, prepare=history.add_session),
        }
        measurements[gigabytes] = measure_cases(bench.test_env, cases, 3)
    for name, large in measurements[10].items():
        small = measurements[1][name]
        note = f"{large.ms / small.ms:.1f}x the time of 1 GB {_format_memory_goal(large)}"
        print_measurement(f"usage, 1 GB, {name}", small)
        print_measurement(f"usage, 10 GB, {name}", large, note)
    history.clear()
