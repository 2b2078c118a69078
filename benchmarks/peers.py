"""Compare each command with a peer tool, on input of typical size."""

import shutil

from benchmarks.timing import (
    BenchmarkCase,
    format_overhead,
    format_ratio,
    measure_cases,
    measure_pair,
    print_measurement,
)
from scaffold.codex.layout import ANSWERS

BATCH_SIZE = 200


def benchmark_installer(bench):
    test_env, copier_options = bench.test_env, ["--quiet", "--defaults", "-a", ANSWERS]
    # From a plain directory, copier is at its fastest: it has nothing to clone.
    template = bench.copy_directory(bench.upstream.path, "template", git=False)

    def copy_uninstalled_project():
        return bench.copy_directory(bench.uninstalled_project)

    def copy_outdated_project():
        return bench.copy_directory(bench.outdated_project)

    def make_project_case(*arguments, prepare=lambda: None):
        return BenchmarkCase(["orchestrator", *arguments], prepare)

    def make_user_case(home, *arguments):
        command = ["env", "CODEX_HOME=.", "orchestrator", *arguments, "--user"]
        return BenchmarkCase(command, lambda: bench.copy_directory(home))

    def empty_cache_before(case):
        def prepare_directory():
            shutil.rmtree(bench.cache_directory, ignore_errors=True)
            return case.prepare()

        return case._replace(prepare=prepare_directory)

    peers = {
        "copier copy": BenchmarkCase(
            ["copier", "copy", *copier_options, template, "."], copy_uninstalled_project
        ),
        "copier update": BenchmarkCase(
            ["copier", "update", "--skip-answered", *copier_options], copy_outdated_project
        ),
    }
    if shutil.which("skills"):
        test_env.variables |= {"DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
        skill = test_env.repo / ".agents/skills/delegate-work"
        peers["skills add"] = BenchmarkCase(
            ["skills", "add", skill, "-a", "codex", "-y"], copy_uninstalled_project
        )
    else:
        print("`skills` is not on PATH, so only copier is compared.")
    comparisons = {  # (case, target speedup over `skills add`)
        "init, no answers": (make_project_case("init", prepare=copy_uninstalled_project), 2)
    }
    operations = {  # (arguments, function that returns the project, Codex home, target speedup)
        "init": (
            ["init", *bench.answer_options],
            copy_uninstalled_project,
            bench.uninstalled_home,
            2,
        ),
        "upgrade": (["upgrade"], copy_outdated_project, bench.outdated_home, 2),
        "upgrade, nothing to do": (["upgrade"], lambda: None, bench.upgraded_home, 2.5),
        "status": (["status"], lambda: None, bench.upgraded_home, 2.5),
        "diff": (["diff"], lambda: None, bench.upgraded_home, 2.5),
        "sync": (["sync"], lambda: None, bench.upgraded_home, 2),
        "remove": (["remove", "--force"], copy_outdated_project, bench.outdated_home, 2),
    }
    for name, (arguments, prepare, home, goal) in operations.items():
        comparisons[name] = (make_project_case(*arguments, prepare=prepare), goal)
        comparisons[f"{name}, --user"] = (make_user_case(home, *arguments), goal)
    for name in ("init", "init, --user"):  # A first install has no parsed team file in the cache.
        case, goal = comparisons[name]
        comparisons[name] = (empty_cache_before(case), goal)

    def compare_with_peer(name, case, peer, goal, count=1):
        """Print the time of `case`, which does the work of `peer` in `count` repositories."""
        result = measure_pair(test_env, case, peers[peer], bench.runs)
        ratio = format_ratio(result.speedup * count, peer, goal)
        print_measurement(
            name,
            result.case._replace(ms=result.case.ms / count),
            f"{ratio}, which took {result.peer.ms:,.0f} ms and {result.peer.mib:.0f} MiB",
        )

    if "skills add" in peers:
        for name, (case, goal) in comparisons.items():
            compare_with_peer(name, case, "skills add", goal)
    compare_with_peer("init", comparisons["init"][0], "copier copy", 2)
    compare_with_peer("upgrade", comparisons["upgrade"][0], "copier update", 2)
    from_template = make_project_case(
        "init", "--template", template, prepare=copy_uninstalled_project
    )
    compare_with_peer("init --template", from_template, "copier copy", 0.9)
    batch_case = make_project_case(
        "upgrade", *range(BATCH_SIZE), prepare=lambda: bench.create_batch(BATCH_SIZE)
    )
    compare_with_peer(
        f"upgrade, each of {BATCH_SIZE} repositories", batch_case, "copier update", 500, BATCH_SIZE
    )

    launcher_cases = {
        "codex": BenchmarkCase(["codex", "--version"]),
        "launcher": make_project_case("codex", "--preset=cheap", "--", "--version"),
        "init": comparisons["init"][0],
    }
    codex, launcher, init = measure_cases(test_env, launcher_cases, bench.runs).values()
    added = launcher._replace(ms=launcher.ms - codex.ms)
    ratio = format_overhead(added, init, "init", 1)
    print_measurement("codex --preset, added to Codex's own time", added, ratio)


def benchmark_startup(bench):
    cases = {
        "import click": BenchmarkCase([bench.bin / "python", "-c", "import click"]),
        "--version": BenchmarkCase(["orchestrator", "--version"]),
        "--help": BenchmarkCase(["orchestrator", "--help"]),
        "route": BenchmarkCase(["orchestrator", "route", "Add a CSV export to the reports page"]),
        "variants": BenchmarkCase(["orchestrator", "variants"]),
    }
    measurements = measure_cases(bench.test_env, cases, bench.runs * 3)
    print_measurement("import click", baseline := measurements.pop("import click"))
    for name, measurement in measurements.items():
        print_measurement(
            name, measurement, format_overhead(measurement, baseline, "import click", 1.5)
        )
