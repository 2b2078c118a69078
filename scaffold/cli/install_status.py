"""Format what `status` shows: one setup in detail, or many in a table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from click import style

from scaffold.cli import terminal
from scaffold.codex.layout import Level
from scaffold.install.report.answer_changes import format_answer
from scaffold.install.report.effective_setup import EffectiveAgent, EffectiveSetup, ModelOrigin
from scaffold.install.report.limits import Limits
from scaffold.install.report.notices import format_profile
from scaffold.install.report.result import InstallResult
from scaffold.setup.layers import Layer
from scaffold.system.errors import Exit
from scaffold.system.values import Value


def format_setup(result: InstallResult, effective_setup: EffectiveSetup) -> str:
    rows = [("variant", effective_setup.variant), ("release", effective_setup.release)]
    if effective_setup.parent:
        assumed = f"; the rules assume {str(effective_setup.assumed_parent).capitalize()}"
        rows.append(
            ("parent", _describe_agent_model(effective_setup.parent, effective_setup) + assumed)
        )
    rows += [
        (agent.name, _describe_agent_model(agent, effective_setup))
        for agent in (*effective_setup.roles, *effective_setup.tiers)
    ]
    guard = "on" if effective_setup.guard else "off"
    if result.limits and result.limits.disabled_rules:
        guard += f", without the rules {', '.join(result.limits.disabled_rules)}"
    rows.append(("guard", guard))
    if result.limits and effective_setup.parent:
        rows.append(("limits", ", ".join(_describe_limits(result.limits)) or "left to Codex"))
    width = max(len(name) for name, _ in rows)
    return "\n".join(
        [*(f"  {name:<{width}}  {value}" for name, value in rows), *_format_answers(result)]
    )


def _format_answers(result: InstallResult) -> Iterator[str]:
    """Yield the answers that are not the template's defaults, under a heading for each layer."""
    headings = {
        Layer.EXTENDS: f"Answers from {result.extends} (--extends):",
        Layer.REPOSITORY: "Your answers:"
        if result.layout.level is Level.USER
        else "Answers of this repository:",
    }
    for layer, heading in headings.items():
        answers = [answer for answer in result.layered_answers if answer.layer is layer]
        if answers:
            yield f"\n{style(heading, bold=True)}"
            yield from (f"  {answer.key}: {format_answer(answer.value)}" for answer in answers)


def _describe_limits(limits: Limits) -> Iterator[str]:
    if limits.max_workers:
        yield f"{limits.max_workers} worker{'' if limits.max_workers == 1 else 's'} at once"
    if limits.max_spawns:
        yield f"{limits.max_spawns} spawn{'' if limits.max_spawns == 1 else 's'} per prompt"
    if limits.session_budget:
        yield f"${limits.session_budget:,.2f} per session"


def _describe_agent_model(agent: EffectiveAgent, effective_setup: EffectiveSetup) -> str:
    if agent is effective_setup.parent:
        if agent.model is None:
            return "Codex's default"
        is_inherited = agent.origin is not ModelOrigin(effective_setup.level.value)
        return format_profile(agent) + (" (your own setting)" if is_inherited else "")
    if agent.file is None:
        return "missing"
    return format_profile(agent) or (
        "its route's model" if effective_setup.tiers else "the parent's model"
    )


class _StatusRow(Value, frozen=True):
    """Hold one repository's row in the multi-repository `status` table."""

    directory: str
    state: str
    cells: Sequence[str] = ("", "", "", "")  # The variant, release, parent and guard.
    workers: str = ""  # The workers' models and the limits, which the table lists in a legend.
    notices: Sequence[str] = ()

    @staticmethod
    def from_result(result: InstallResult) -> "_StatusRow":
        directory, effective_setup = result.layout.root, result.effective_setup
        if result.exit_code is Exit.REFUSED:
            return _StatusRow(directory, "refused")
        if effective_setup is None:
            state, _, detail = result.summary.partition(": ")
            return _StatusRow(directory, state, notices=[result.summary] if detail else [])
        workers = ", ".join(
            f"{agent.name}={format_profile(agent)}"
            for agent in (*effective_setup.roles, *effective_setup.tiers)
            if agent.model
        )
        limits = ", ".join(_describe_limits(result.limits)) if result.limits else ""
        parent = effective_setup.parent
        cells = [
            effective_setup.variant,
            effective_setup.release,
            _describe_agent_model(parent, effective_setup) if parent else "",
            "on" if effective_setup.guard else "off",
        ]
        return _StatusRow(
            directory,
            result.state,
            cells,
            "; ".join(filter(None, (workers, limits))),
            [*result.errors, *result.next_steps, *result.notes],
        )


def format_status_table(results: Sequence[InstallResult]) -> str:
    """Format `results` as a table, followed by each distinct worker set and notice, once."""
    rows = list(map(_StatusRow.from_result, results))
    worker_sets = dict.fromkeys(row.workers for row in rows if row.workers)
    numbers = {workers: f"({number})" for number, workers in enumerate(worker_sets, start=1)}
    header = ["Directory", "Variant", "Release", "Parent", "Guard", "Workers", "State"]
    body = [[row.directory, *row.cells, numbers.get(row.workers, ""), row.state] for row in rows]
    lines = [terminal.format_table([header, *body]), ""]
    lines += [f"{number} {workers}" for workers, number in numbers.items()]

    directories_by_notice = defaultdict(list)
    for row in rows:
        for notice in row.notices:
            directories_by_notice[notice].append(row.directory)
    for notice, (first_directory, *other_directories) in directories_by_notice.items():
        suffix = f" and {len(other_directories)} more" if other_directories else ""
        lines.append(f"{style(f'In {first_directory}{suffix}:', fg='yellow')} {notice}")
    return "\n".join(lines).rstrip("\n")
