import math

import click

from scaffold.cli import completion, options


def _parse_cost(_: click.Context, __: click.Parameter, text: str) -> float:
    try:
        amount = float(text.removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 < amount < math.inf:
        raise click.BadParameter(f"{text!r} is not an amount above 0, such as 5 or 2.50.")
    return amount


def _reject_blank(
    _: click.Context, __: click.Parameter, checks: tuple[str, ...]
) -> tuple[str, ...]:
    if not all(check.strip() for check in checks):
        raise click.BadParameter("An empty command would pass every run. Give a real one.")
    return checks


@click.command()
@click.argument("task_file", type=click.Path(dir_okay=False))
@click.option(
    "--max-cost",
    required=True,
    metavar="USD",
    callback=_parse_cost,
    help="Stop when all runs together have cost this much, at API list prices.",
)
@click.option(
    "--preset",
    "presets",
    multiple=True,
    metavar="NAME|FILE",
    shell_complete=completion.complete_compared_presets,
    help="A preset to run, or `installed`. Repeatable. Default: installed and solo.",
)
@click.option(
    "--runs", type=click.IntRange(1, 100), default=3, metavar="N", help="For each. Default: 3."
)
@click.option(
    "--check",
    "checks",
    multiple=True,
    metavar="COMMAND",
    callback=_reject_blank,
    help="A command that must succeed for a run to pass. Repeatable. Default: those of --verify.",
)
@click.option(
    "--prepare",
    metavar="COMMAND",
    help="Run this in each new worktree, outside the sandbox, such as to install dependencies.",
)
@click.option("--yes", is_flag=True, help="Start without asking.")
@options.json_option
def compare(
    task_file: str,
    max_cost: float,
    presets: tuple[str, ...],
    runs: int,
    checks: tuple[str, ...],
    prepare: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Run one task under several presets, and report which passed and what each cost.

    This spends money on your Codex account. TASK_FILE holds the prompt. Each run starts from the
    last commit, in its own temporary git worktree. Exits 1 if a run did not complete.

    \b
    Examples:
      orchestrator compare task.md --max-cost 10 --check "make test"
      orchestrator compare task.md --max-cost 20 --preset cheap --preset thorough
    """
    from scaffold.cli import compare_run
    from scaffold.compare.experiment import ExperimentOptions

    experiment_options = ExperimentOptions(task_file, max_cost, runs, checks, prepare)
    compare_run.run_comparison(experiment_options, presets, is_confirmed=yes, as_json=as_json)
