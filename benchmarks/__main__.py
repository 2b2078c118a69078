"""Build and install the wheel, then time every command. Linux and macOS only."""

import platform
import tempfile

import click

from benchmarks import compare, doctor, hook, peers, scale, usage, workers
from benchmarks.bench import BenchmarkContext

GROUPS = {
    "installer": peers.benchmark_installer,
    "start_up": peers.benchmark_startup,
    "hook": hook.benchmark_hook,
    "doctor": doctor.benchmark_doctor,
    "usage": usage.benchmark_usage,
    "compare": compare.benchmark_compare,
    "workers": workers.benchmark_workers,
    "scale": scale.benchmark_scaling,
}
OPTIONAL_GROUPS = {"usage_10gb": usage.benchmark_usage_10gb}  # Run only if named.


@click.command(help=__doc__)
@click.argument("only", nargs=-1, type=click.Choice(list(GROUPS | OPTIONAL_GROUPS)))
@click.option("--runs", default=11, help="Rounds of each comparison.")
def main(only, runs):
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:
        bench = BenchmarkContext(root, runs)
        for name, run_group in ((GROUPS | OPTIONAL_GROUPS) if only else GROUPS).items():
            if not only or name in only:
                print(f"\n{name}")
                run_group(bench)


main()
