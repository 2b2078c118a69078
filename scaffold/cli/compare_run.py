"""Confirm an experiment with the user, run it, and report it however it ends."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

import click

from scaffold.cli import answer_parsing, compare_report, compare_watchdog, error_handler, terminal
from scaffold.codex.layout import Layout
from scaffold.compare import storage
from scaffold.compare.experiment import INSTALLED, Experiment, ExperimentOptions, plan_experiment
from scaffold.compare.results import RunResult
from scaffold.compare.runner import ExperimentRunner
from scaffold.compare.storage import ExperimentDirectory, ExperimentRecord
from scaffold.install.request import AnswerOverrides
from scaffold.setup import presets
from scaffold.system import paths
from scaffold.system.errors import Exit, OrchestratorError, UsageError, format_error

_DEFAULT_PRESETS = (INSTALLED, "solo")
_STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]


class _PresetArgument(NamedTuple):
    text: str  # As the user typed it.
    overrides: AnswerOverrides


def run_comparison(
    options: ExperimentOptions, preset_names: Sequence[str], *, is_confirmed: bool, as_json: bool
) -> NoReturn:
    for path in storage.clean_up_abandoned_experiments():
        terminal.print_line(f"Cleaned up after a killed comparison. Its results: {path}", err=True)
    arguments = _load_presets(preset_names or _DEFAULT_PRESETS)
    experiment = plan_experiment(
        options, {name: argument.overrides for name, argument in arguments.items()}
    )
    terminal.print_line(compare_report.format_plan(experiment), err=as_json)
    if not is_confirmed:
        _confirm_spending()
    layout = experiment.candidates[0].session.layout
    record = ExperimentRecord(
        repository=experiment.repository,
        adopt_commands={
            name: _format_adopt_command(argument, layout) for name, argument in arguments.items()
        },
        planned_run_count=options.run_count * len(arguments),
        max_cost=options.max_cost,
    )
    directory = ExperimentDirectory.create(record)
    with compare_watchdog.start_watchdog(directory, as_json=as_json):
        exit_code = _run_experiment(experiment, directory)
    sys.exit(compare_report.print_report(directory, as_json=as_json, exit_code=exit_code))


def _load_presets(names: Sequence[str]) -> dict[str, _PresetArgument]:
    arguments: dict[str, _PresetArgument] = {}
    for text in names:
        if text.lower() == INSTALLED:
            name, overrides = INSTALLED, AnswerOverrides()
        else:
            name = presets.load_preset(text).name
            overrides = answer_parsing.apply_preset(AnswerOverrides(), text)
        if name.lower() in map(str.lower, arguments):
            raise UsageError(f"Two presets are called {name}. Name each once, or rename a file.")
        arguments[name] = _PresetArgument(text, overrides)
    return arguments


def _format_adopt_command(argument: _PresetArgument, layout: Layout | None) -> str | None:
    """Return the command that selects a preset, or None if it is the installed setup."""
    option = f"--preset {paths.quote_path(argument.text)}"
    if argument.overrides.is_solo:  # `remove` would restore the spawn tools, and unpin the parent.
        return f"orchestrator codex {option}"
    if not argument.overrides.questions:
        return None
    if layout is None:
        return f"orchestrator init {option}"
    return layout.format_command(f"upgrade {option}").strip("`")


def _confirm_spending() -> None:
    if not sys.stdin or not sys.stdin.isatty():
        raise UsageError(
            "This spends money, and there is no terminal to ask on. Pass --yes to accept the plan."
        )
    if not click.confirm("Start?", default=False, err=True):
        terminal.print_line("Nothing was run.", err=True)
        sys.exit(Exit.NEEDS_ATTENTION)


def _run_experiment(experiment: Experiment, directory: ExperimentDirectory) -> int | None:
    """Run `experiment` and clean up. Return the exit code, unless the results decide it."""
    with _interrupt_once():
        try:
            ExperimentRunner(experiment, directory, _show_progress).run_all()
        except KeyboardInterrupt:
            return error_handler.INTERRUPTED_EXIT_CODE
        except (OrchestratorError, OSError) as error:
            if not directory.load_record().runs:
                raise
            terminal.print_error(format_error(error))
            return Exit.NEEDS_ATTENTION
        finally:
            directory.clean_up()
    return None


@contextmanager
def _interrupt_once() -> Iterator[None]:
    """Raise KeyboardInterrupt for the first stop signal, so that no other aborts the cleanup."""

    def interrupt(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    # `nohup` ignores SIGHUP on purpose.
    numbers = [
        number
        for number in _STOP_SIGNALS
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN
    ]
    handlers = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
    for number in numbers:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _show_progress(run: RunResult, step: str) -> None:
    if step:
        terminal.show_progress(compare_report.format_run(run, step))
    elif sys.stderr.isatty():
        terminal.print_line(compare_report.format_run(run), err=True)
