"""Time whole processes, interleaved so that performance drift affects all cases equally."""

import statistics
import sys
from collections.abc import Callable
from typing import NamedTuple

# A child inherits its parent's peak memory, so a minimal Python process spawns and times it.
_TIMER_SCRIPT = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(child, 0)
print(time.perf_counter() - start, used.ru_maxrss, used.ru_utime + used.ru_stime)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class BenchmarkCase(NamedTuple):
    command: list
    prepare: Callable = lambda: None  # Not timed. Returns the working directory, or None.
    stdin: str = ""
    code: int = 0


class Measurement(NamedTuple):
    ms: float
    mib: float
    cpu_ms: float


class Comparison(NamedTuple):
    case: Measurement
    peer: Measurement
    speedup: float  # The median, over the pairs, of the peer's time divided by the case's.


def measure_once(test_env, case):
    command = [sys.executable, "-IS", "-c", _TIMER_SCRIPT, *case.command]
    run = test_env.run_command(*command, cwd=case.prepare(), stdin=case.stdin, code=case.code)
    seconds, peak, cpu = map(float, run.out.split())
    return Measurement(
        seconds * 1000, peak / 2 ** (20 if sys.platform == "darwin" else 10), cpu * 1000
    )


def measure_cases(test_env, cases, runs):
    """Return the median time and the peak memory of each of `cases`, over `runs` rounds."""
    rounds = [[measure_once(test_env, case) for case in cases.values()] for _ in range(runs)]
    return dict(zip(cases, map(_summarize_samples, zip(*rounds, strict=True)), strict=True))


def measure_pair(test_env, case, peer, runs):
    """Run `peer` directly before each of `runs` runs of `case`, and compare each such pair.

    The speed of a shared machine can change within the seconds that a round of many cases takes.
    """
    pairs = [(measure_once(test_env, peer), measure_once(test_env, case)) for _ in range(runs)]
    peer_samples, case_samples = zip(*pairs, strict=True)
    speedup = statistics.median(first.ms / second.ms for first, second in pairs)
    return Comparison(_summarize_samples(case_samples), _summarize_samples(peer_samples), speedup)


def _summarize_samples(samples):
    ms, mib, cpu_ms = zip(*samples, strict=True)
    return Measurement(statistics.median(ms), max(mib), statistics.median(cpu_ms))


def print_measurement(name, measurement, note=""):
    print(f"{name:44} {measurement.ms:9,.1f} ms {measurement.mib:6.1f} MiB  {note}", flush=True)


def format_speedup(measurement, peer, name, goal):
    return format_ratio(peer.ms / measurement.ms, name, goal)


def format_ratio(ratio, name, goal):
    return f"{ratio:.2f}x faster than {name} (goal {goal}x{'' if ratio >= goal else ', MISSED'})"


def format_overhead(measurement, baseline, name, goal):
    ratio = measurement.ms / baseline.ms
    return f"{ratio:.2f}x {name} (goal {goal}x{'' if ratio <= goal else ', MISSED'})"
