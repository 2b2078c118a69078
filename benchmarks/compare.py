"""Time what `compare` adds to the Codex runs that it makes, in a small and a large repository."""

from benchmarks.timing import BenchmarkCase, measure_cases, print_measurement

RUN_COUNT = 2
FILE_COUNTS = (10, 10_000)


def benchmark_compare(bench):
    test_env = bench.test_env
    for file_count in FILE_COUNTS:
        project = bench.copy_directory(bench.uninstalled_project, "compared")
        test_env.configure_codex(last=f'[projects."{project}"]\ntrust_level = "trusted"\n')
        test_env.write_file(project / "task.md", "Do nothing.\n")
        for index in range(file_count):
            test_env.write_file(project / f"src/{index % 100}/{index}.py", f"value = {index}\n")
        test_env.commit_all(project)
        options = ["--preset=cheap", f"--runs={RUN_COUNT}", "--check=true", "--max-cost=1", "--yes"]
        commands = {
            "codex": ["codex", "exec", "Do nothing."],
            "compare": ["orchestrator", "compare", "task.md", *options],
        }
        cases = {
            name: BenchmarkCase(command, lambda project=project: project)
            for name, command in commands.items()
        }
        codex, compare = measure_cases(test_env, cases, 3).values()
        added = compare._replace(ms=compare.ms / RUN_COUNT - codex.ms)
        print_measurement(f"compare, added to each run, {file_count:,} files", added)
