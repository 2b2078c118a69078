"""Time the `workers` commands, with the real Codex and the mock API."""

import itertools
import json
import shutil
import statistics
import subprocess
import threading
import time

from benchmarks.timing import BenchmarkCase, measure_cases, measure_once, print_measurement
from tests.support.api import make_message

WORKERS = ["orchestrator", "workers"]
LAUNCH = [*WORKERS, "launch", "--task", "task.md", "--json"]
LOG_MEGABYTES = 100
WORKER_COUNT = 200


def benchmark_workers(bench):
    test_env, response_allowed = bench.test_env, threading.Event()
    test_env.configure_codex()
    test_env.write_file("task.md", "Wait.\n")
    test_env.api.script = lambda _: response_allowed.wait(120) and make_message("DONE")
    try:
        _benchmark_launch(test_env, bench.runs)
        worker_id = _benchmark_wait(test_env, response_allowed)
        _benchmark_inspection(test_env, bench.runs, worker_id)
    finally:
        test_env.run_command(*WORKERS, "stop", "--all")


def _benchmark_launch(test_env, runs):
    def stop_workers():
        test_env.run_command(*WORKERS, "stop", "--all")

    print_measurement(
        "workers launch",
        measure_cases(test_env, {"": BenchmarkCase([*LAUNCH, "--dir", "."], stop_workers)}, runs)[
            ""
        ],
    )
    stop_workers()
    print_measurement(
        "workers launch --worktree, one run",
        measure_once(test_env, BenchmarkCase([*LAUNCH, "--worktree", "new"])),
    )
    stop_workers()


def _benchmark_wait(test_env, response_allowed):
    """Time `workers wait`, and return the id of an idle worker."""
    delays = []
    for attempt in range(5):
        response_allowed.clear()
        worker_id = test_env.run_command(*LAUNCH, "--dir", ".").json["id"]
        wait = [*WORKERS, "wait", worker_id]
        if attempt == 0:
            short, long = (
                measure_once(test_env, BenchmarkCase([*wait, "--timeout", s], code=3))
                for s in (0, 20)
            )
            cpu_fraction = (long.cpu_ms - short.cpu_ms) / (long.ms - short.ms)
            print_measurement(
                "workers wait, for 20 s", long, f"{cpu_fraction:.1%} of a core while waiting"
            )
        with subprocess.Popen(wait, env=test_env.variables, stdout=subprocess.DEVNULL):
            time.sleep(1)
            response_allowed.set()
            start = time.perf_counter()
        delays.append(time.perf_counter() - start)
    print(f"workers wait ends {statistics.median(delays) * 1000:.0f} ms after the API's response")
    return worker_id


def _benchmark_inspection(test_env, runs, worker_id):
    (directory,) = test_env.home.rglob(f"workers/{worker_id}")

    def time_command(label, *arguments):
        print_measurement(
            label, measure_cases(test_env, {"": BenchmarkCase([*WORKERS, *arguments])}, runs)[""]
        )

    time_command("workers peek", "peek", worker_id)
    record = json.loads((directory / "worker.json").read_text())
    for index in range(WORKER_COUNT):
        copy = shutil.copytree(directory, directory.with_name(f"w{index}"))
        (copy / "worker.json").write_text(json.dumps(record | {"id": copy.name}))
    time_command(f"workers list, {WORKER_COUNT} idle workers", "list")

    *leading_events, final_event = (
        (directory / "events.jsonl").read_text().splitlines(keepends=True)
    )
    item = {"command": "seq", "aggregated_output": "0123456789\n" * 833}  # 10 kB, as JSON.
    events = (
        json.dumps({"type": "item.completed", "item": item | {"id": str(index)}}) + "\n"
        for index in range(LOG_MEGABYTES * 100)
    )
    with (directory / "events.jsonl").open("w") as log:
        log.writelines(itertools.chain(leading_events, events, [final_event]))
    time_command(f"workers peek, a log of {LOG_MEGABYTES} MB", "peek", worker_id)
