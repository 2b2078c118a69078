import math

import click

from scaffold.cli import options


def _reject_nan(_: click.Context, __: click.Parameter, seconds: float) -> float:
    # FloatRange accepts NaN, because every comparison with it is false.
    if math.isnan(seconds):
        raise click.BadParameter("nan is not a number of seconds.")
    return seconds


@click.command()
@options.combine_decorators(options.directories_argument, options.user_option)
@click.option(
    "--ci",
    "files_only",
    is_flag=True,
    help="Check the files alone: no Codex, trust, PATH or config of your own.",
)
@click.option(
    "--strict",
    "is_strict",
    is_flag=True,
    help="Also fail on a note, and on a model or effort that differs from the answers.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600, min_open=True),
    default=10,
    callback=_reject_nan,
    metavar="SECONDS",
    help="How long to wait for Codex. Default: 10.",
)
@click.option("--start-orca", is_flag=True, help="Start Orca for `workers --orca`, if not running.")
@options.json_option
def doctor(
    directories: tuple[str, ...],
    user: bool,
    files_only: bool,
    is_strict: bool,
    timeout: float,
    start_orca: bool,
    as_json: bool,
) -> None:
    """Check that Codex will really run the setup.

    Asks Codex what it loaded, with no model call. It changes no setting and grants no trust. An
    error exits 1, and a note does so only with --strict.

    \b
    Examples:
      orchestrator doctor                the setup in effect here
      orchestrator doctor --user         your user-level setup
      orchestrator doctor --ci           in CI, where there is no Codex
      orchestrator doctor --ci ~/src/*/  many repositories
    """
    from scaffold.cli import doctor_run, terminal
    from scaffold.doctor.runner import CheckOptions

    if start_orca:
        from scaffold.workers.orca import command_line

        was_started = command_line.ensure_running()
        terminal.print_line("Started Orca." if was_started else "Orca is running.", err=as_json)
    check_options = CheckOptions(files_only, is_strict, timeout)
    doctor_run.run_doctor(directories, user=user, options=check_options, as_json=as_json)
