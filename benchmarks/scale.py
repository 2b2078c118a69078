"""Time large inputs at two sizes. Growth is linear if the time ratio is at most the size ratio."""

import random

from benchmarks.timing import BenchmarkCase, measure_cases, print_measurement
from scaffold.codex.layout import AGENTS, CONFIG
from tests.support.environment import SKILL


def benchmark_scaling(bench):
    test_env = bench.test_env

    def make_file_case(command, source, path, transform):
        def prepare_directory():
            directory = bench.copy_directory(source)
            test_env.write_file(directory / path, transform(test_env.read_file(directory / path)))
            return directory

        return BenchmarkCase(["orchestrator", *command.split()], prepare_directory)

    def make_agents_case(size):
        section = "## Style\n\nKeep functions short.\n\n```sh\nmake test\n```\n\n"
        return make_file_case(
            "init", bench.uninstalled_project, AGENTS, lambda _: section * (size // len(section))
        )

    def make_skill_case(count, command="upgrade", is_trusted=False):
        if is_trusted:  # A session reads the user's edits only in a trusted project.
            project = test_env.root / "scratch"
            test_env.configure_codex(last=f'[projects."{project}"]\ntrust_level = "trusted"\n')
        lines = random.Random(count).choices(["\n", "- Check it.\n", "## Workers\n"], k=count)
        marker = "## Workers\n"
        return make_file_case(
            command,
            bench.outdated_project,
            SKILL,
            lambda text: text.replace(marker, "".join(lines) + marker),
        )

    def make_config_case(count, command="init", source=bench.uninstalled_project):
        tables = "".join(f'\n[mcp_servers.s{n}] # Server\ncommand = "s{n}"\n' for n in range(count))
        return make_file_case(command, source, CONFIG, lambda text: text + tables)

    def make_tree_case(count):
        """Create the tree only once, because `remove` restores it after each `init`."""
        directory = bench.copy_directory(bench.uninstalled_project, f"tree-{count}")
        for index in range(count):
            test_env.write_file(directory / f"src/{index % 100}/{index}/main.py", "")
        test_env.commit_all(directory)

        def prepare_directory():
            test_env.run_command("orchestrator", "remove", cwd=directory)
            return directory

        return BenchmarkCase(["orchestrator", "init"], prepare_directory)

    def make_batch_case(count):
        return BenchmarkCase(
            ["orchestrator", "upgrade", *range(count)], lambda: bench.create_batch(count)
        )

    def make_route_case(size):
        words = random.Random(size).choices(range(50_000), k=size // 16)
        prompt = "".join(f"add w{word:05} then " for word in words)
        return BenchmarkCase(["orchestrator", "route", "-"], stdin=prompt)

    scenarios = [
        ("init, AGENTS.md of {:,} bytes", make_agents_case, 1_000_000),
        ("upgrade, skill of {:,} repeated lines", make_skill_case, 5_000),
        ("diff, skill of {:,} repeated lines", lambda n: make_skill_case(n, "diff"), 5_000),
        (
            "codex, skill of {:,} repeated lines",
            lambda n: make_skill_case(n, "codex --preset cheap --dry-run", is_trusted=True),
            5_000,
        ),
        ("init, config.toml of {:,} tables", make_config_case, 500),
        (
            "upgrade --parent, {:,} tables",
            lambda n: make_config_case(n, "upgrade --parent astra", bench.outdated_project),
            500,
        ),
        ("init, tree of {:,} directories", make_tree_case, 5_000),
        ("upgrade, {:,} repositories", make_batch_case, 200),
        ("route, prompt of {:,} bytes", make_route_case, 1_000_000),
    ]
    for title, make_case, size in scenarios:
        small, large = measure_cases(
            test_env, {n: make_case(n) for n in (size, size * 10)}, 3
        ).values()
        print_measurement(title.format(size), small)
        print_measurement(
            title.format(size * 10), large, f"{large.ms / small.ms:.1f}x the time at 10x the size"
        )
