"""Define the results of an experiment, and choose its winner. The fields are those of `--json`."""

from enum import StrEnum
from statistics import median

from scaffold.system.values import Value

MIN_RUNS_FOR_WINNER = 2  # A single run has no range.


class RunOutcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    # These end a run before its checks, and say nothing about the preset.
    COST_CAP = "cost-cap"
    UNPRICED_MODEL = "unpriced-model"
    API_ERROR = "api-error"
    INTERRUPTED = "interrupted"


class RunResult(Value, frozen=True):
    preset: str
    number: int  # Among the runs of its preset, from 1.
    outcome: RunOutcome = RunOutcome.INTERRUPTED  # Until something else ends the run.
    passed: bool | None = None  # None if the checks did not run.
    cost: float = 0.0
    parent_cost: float = 0.0
    spawns: int = 0
    seconds: float = 0.0
    session: str | None = None  # The id that `usage --session` accepts.
    patch: str | None = None  # The path of the file.
    detail: str = ""  # The check that failed, or the error.


class PresetSummary(Value, frozen=True):
    """Statistics over the completed runs of one preset. They are None if it has no such run."""

    name: str
    runs: list[RunResult]
    completed: int = 0
    passed: int = 0
    cost: float | None = None  # The median.
    min_cost: float | None = None
    max_cost: float | None = None
    cost_per_pass: float | None = None
    seconds: float | None = None  # The median.
    parent_share: float | None = None
    spawns: float | None = None  # The median.


class ExperimentReport(Value, frozen=True):
    presets: list[PresetSummary]
    total_cost: float  # Includes the runs that did not complete.
    winner: str | None
    conclusion: str


def build_report(preset_names: list[str], runs: list[RunResult]) -> ExperimentReport:
    presets = [
        _summarize_preset(name, [run for run in runs if run.preset == name])
        for name in preset_names
    ]
    return ExperimentReport(presets, sum(run.cost for run in runs), *_choose_winner(presets))


def _summarize_preset(name: str, runs: list[RunResult]) -> PresetSummary:
    completed_runs = [run for run in runs if run.passed is not None]
    if not completed_runs:
        return PresetSummary(name, runs)
    costs = [run.cost for run in completed_runs]
    pass_count = sum(bool(run.passed) for run in completed_runs)
    parent_cost = sum(run.parent_cost for run in completed_runs)
    return PresetSummary(
        name,
        runs,
        completed=len(completed_runs),
        passed=pass_count,
        cost=median(costs),
        min_cost=min(costs),
        max_cost=max(costs),
        cost_per_pass=sum(costs) / pass_count if pass_count else None,
        seconds=median(run.seconds for run in completed_runs),
        parent_share=parent_cost / sum(costs) if sum(costs) else None,
        spawns=median(run.spawns for run in completed_runs),
    )


def _choose_winner(presets: list[PresetSummary]) -> tuple[str | None, str]:
    """Return the name of the winner, or None, and a sentence that gives the reason."""
    if len(presets) < 2:
        return None, "No winner: there is only one preset."
    if obstacle := _find_obstacle_to_winner(presets):
        remedy = "More runs are needed."
        if not any(preset.passed for preset in presets):
            remedy = "More runs are needed, once you have read why these did not pass."
        return None, f"No winner: {obstacle}. {remedy}"
    winner = _find_cheapest(presets).name
    return winner, f"Winner: {winner}. Each of its runs cost less, and it passed no less often."


def _find_cheapest(presets: list[PresetSummary]) -> PresetSummary:
    return min(presets, key=lambda preset: preset.cost or 0)


def _find_obstacle_to_winner(presets: list[PresetSummary]) -> str | None:
    for preset in presets:
        if preset.completed < MIN_RUNS_FOR_WINNER:
            return f"{preset.name} has fewer than {MIN_RUNS_FOR_WINNER} completed runs"
    if not any(preset.passed for preset in presets):
        return "no run passed"
    cheapest = _find_cheapest(presets)
    for other in (preset for preset in presets if preset is not cheapest):
        if cheapest.passed * other.completed < other.passed * cheapest.completed:
            return f"{cheapest.name} cost least, but passed less often than {other.name}"
        if (cheapest.max_cost or 0) >= (other.min_cost or 0):
            return f"the cost ranges of {cheapest.name} and {other.name} overlap"
    return None
