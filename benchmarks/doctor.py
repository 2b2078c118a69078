"""Time `doctor`, with the real Codex and the mock API, in a small project and in large trees."""

import shutil

from benchmarks.timing import BenchmarkCase, format_speedup, measure_cases, print_measurement
from scaffold.codex.layout import AGENTS, ANSWERS

DOCTOR = ["orchestrator", "doctor"]
CI = [*DOCTOR, "--ci"]
TREE_SIZES = (5_000, 50_000)
BATCH_SIZE = 200


def benchmark_doctor(bench):
    test_env = bench.test_env
    project = _create_trusted_project(bench, "small")
    cases = {
        "copier check-update": BenchmarkCase(
            ["copier", "check-update", "-a", ANSWERS], lambda: project
        ),
        "doctor": BenchmarkCase(DOCTOR, lambda: project),
        "doctor --ci": BenchmarkCase(CI, lambda: project),
    }
    measurements = measure_cases(test_env, cases, bench.runs)
    peer = measurements.pop("copier check-update")
    print_measurement("copier check-update", peer)
    for name, measurement in measurements.items():
        print_measurement(
            name, measurement, format_speedup(measurement, peer, "copier check-update", 2)
        )

    batch_directory = bench.create_batch(BATCH_SIZE)
    case = BenchmarkCase([*CI, *range(BATCH_SIZE)], lambda: batch_directory)
    print_measurement(
        f"doctor --ci, {BATCH_SIZE} repositories", measure_cases(test_env, {"": case}, 3)[""]
    )
    for size in TREE_SIZES:
        _benchmark_large_tree(bench, size)


def _create_trusted_project(bench, name):
    """Create a trusted project without the guard, whose hooks only a user can approve."""
    project = bench.copy_directory(bench.test_env.repo, name)
    options = ["--no-guard", "--max-spawns=default", "--session-budget=default"]
    bench.test_env.run_command("orchestrator", "upgrade", *options, cwd=project)
    bench.test_env.configure_codex(last=f'[projects."{project}"]\ntrust_level = "trusted"\n')
    return project


def _benchmark_large_tree(bench, size):
    """Time `doctor` on `size` directories with a tracked file each. One in 1,000 is AGENTS.md."""
    test_env = bench.test_env
    project = _create_trusted_project(bench, "tree")
    for index in range(size):
        directory = project / f"part{index // 1000}/module{index // 20}/unit{index}"
        test_env.write_file(directory / ("main.py" if index % 1000 else AGENTS), "# Notes\n")
    test_env.run_command("git", "add", "-A", cwd=project)

    def measure_both_modes(label_suffix):
        cases = {
            "doctor": BenchmarkCase(DOCTOR, lambda: project),
            "doctor --ci": BenchmarkCase(CI, lambda: project),
        }
        for name, measurement in measure_cases(test_env, cases, 5).items():
            print_measurement(f"{name}, {size:,} directories{label_suffix}", measurement)

    measure_both_modes("")
    shutil.rmtree(project / ".git")
    measure_both_modes(", no git")
    shutil.rmtree(project)
