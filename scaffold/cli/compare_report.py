"""Format the plan, the progress and the report of `compare`."""

import os
from collections.abc import Iterator

import msgspec
from click import style

from scaffold.cli import terminal
from scaffold.cli.number_formats import format_amount, format_duration, format_percent
from scaffold.compare import results
from scaffold.compare.experiment import INSTALLED, Experiment
from scaffold.compare.results import ExperimentReport, PresetSummary, RunOutcome, RunResult
from scaffold.compare.storage import ExperimentDirectory
from scaffold.system.errors import Exit

_BAR_WIDTH = 20
_OUTCOME_LABELS = {
    RunOutcome.PASSED: "passed",
    RunOutcome.FAILED: "failed",
    RunOutcome.COST_CAP: "stopped at the cost cap",
    RunOutcome.UNPRICED_MODEL: "stopped",
    RunOutcome.API_ERROR: "ended by an API error",
    RunOutcome.INTERRUPTED: "interrupted",
}


def format_plan(experiment: Experiment) -> str:
    options = experiment.options
    rows = [("Preset", "Parent", "Workers")]
    for candidate in experiment.candidates:
        workers = ", ".join(f"{name} ({model})" for name, model in candidate.role_models.items())
        rows.append((candidate.name, candidate.parent_model, workers or "none"))
    run_count = options.run_count * len(experiment.candidates)
    lines = [
        f"Runs of {options.task_path}: {run_count} ({options.run_count} for each preset), from "
        f"commit {experiment.commit[:7]}.",
        "",
        terminal.format_table(rows),
        "",
    ]
    if experiment.has_uncommitted_changes:
        lines.append("Your uncommitted changes are left out, except those to the setup.")
    lines += dict.fromkeys(filter(None, (candidate.warning for candidate in experiment.candidates)))
    if options.prepare_command:
        lines.append(f"Before each run, outside the sandbox: {options.prepare_command}")
    lines += (f"Check, in Codex's sandbox: {command}" for command in experiment.checks)
    cap = f"This uses your Codex account, and stops at {format_amount(options.max_cost)} in all"
    return "\n".join([*lines, style(f"{cap}, at API list prices.", bold=True)])


def format_run(run: RunResult, step: str = "") -> str:
    """Format `run` as one line. `step` is what it is doing, if it has not finished."""
    state = step or _OUTCOME_LABELS[run.outcome]
    detail = f" ({run.detail})" if run.detail else ""
    figures = f"{format_amount(run.cost)}, {format_duration(run.seconds)}"
    return f"{run.preset} run {run.number}: {state}{detail}, {figures}"


def print_report(
    directory: ExperimentDirectory, *, as_json: bool, exit_code: int | None = None
) -> int:
    """Print the report of the experiment stored in `directory`, and return the exit code."""
    record = directory.load_record()
    report = results.build_report(list(record.adopt_commands), record.runs)
    completed_count = sum(preset.completed for preset in report.presets)
    missing_count = record.planned_run_count - completed_count
    if exit_code is None:
        exit_code = Exit.NEEDS_ATTENTION if missing_count else Exit.OK
    adopt_command = record.adopt_commands[report.winner] if report.winner else None
    if as_json:
        fields = {"adopt": adopt_command, "dir": directory.path}
        terminal.print_json({"exit_code": exit_code, **msgspec.to_builtins(report), **fields})
        return exit_code
    lines = ["", _format_table(report), "", *_format_unsuccessful_runs(record.runs)]
    if missing_count:
        lines.append(f"{missing_count} of {record.planned_run_count} runs did not complete.")
        if report.total_cost >= record.max_cost:
            lines[-1] += f" They need a higher --max-cost than {format_amount(record.max_cost)}."
    lines += [
        f"Total cost: {format_amount(report.total_cost)} at API list prices.",
        f"Each run's patch and output: {directory.path}{os.sep}",
        style(report.conclusion, bold=True),
    ]
    if report.winner:
        is_installed = report.winner == INSTALLED
        lines.append("It is in effect already." if is_installed else f"To use it: {adopt_command}")
    terminal.print_line("\n".join(lines))
    return exit_code


def _format_unsuccessful_runs(runs: list[RunResult]) -> Iterator[str]:
    return (format_run(run) for run in runs if not run.passed)


def _format_table(report: ExperimentReport) -> str:
    scale = max((preset.max_cost or 0 for preset in report.presets), default=0)
    header = ["Preset", "Passed", "Median", "Range", "", "Per pass", "Time", "Parent", "Spawns"]
    rows = [_format_row(preset, scale) for preset in report.presets]
    return terminal.format_table([header, *rows], right_aligned_columns=(1, 2, 5, 6, 7, 8))


def _format_row(preset: PresetSummary, scale: float) -> list[str]:
    passes = f"{preset.passed}/{preset.completed}"
    if preset.cost is None or preset.min_cost is None or preset.max_cost is None:
        return [preset.name, passes, "-", "-", "", "-", "-", "-", "-"]
    # The solid part ends at the cheapest run, and the shaded part at the dearest.
    solid, total = (
        round(cost / scale * _BAR_WIDTH) if scale else 0
        for cost in (preset.min_cost, preset.max_cost)
    )
    return [
        preset.name,
        passes,
        format_amount(preset.cost),
        f"{format_amount(preset.min_cost)} to {format_amount(preset.max_cost)}",
        "█" * solid + "░" * (total - solid) or "▏",
        "-" if preset.cost_per_pass is None else format_amount(preset.cost_per_pass),
        format_duration(preset.seconds or 0),
        "-" if preset.parent_share is None else format_percent(preset.parent_share),
        f"{preset.spawns:g}",
    ]
