"""Format the audit's scorecard, its remedies, and the other findings."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from click import style

from scaffold.cli import terminal
from scaffold.cli.usage_amounts import CostFormatter, format_count
from scaffold.usage.audit import SPAWNS, UNVERIFIED, AuditLine
from scaffold.usage.misrouting import WRONG_MODEL
from scaffold.usage.report import UsageReport

LINE_TITLES = {
    SPAWNS: "Spawns",
    "forked": "Forked history",
    "no_role": "No role",
    "nested": "Nested spawns",
    "polls": "Polls",
    "interrupts": "Interrupts",
    "fast_tier": "Fast tier",
    UNVERIFIED: "Unverified",
}
_FINDING_NOUNS = {
    SPAWNS: ("spawn", ""),
    "forked": ("fork", ""),
    "no_role": ("without a role", "without a role"),
    "nested": ("nested", "nested"),
    "polls": ("poll", ""),
    "interrupts": ("interrupt", ""),
    "fast_tier": ("on Fast", "on Fast"),
    UNVERIFIED: ("unverified", "unverified"),
}
_MAX_LISTED_SESSIONS = 3


def format_scorecard(
    report: UsageReport, formatter: CostFormatter, shorten_id: Callable[[str], str]
) -> str:
    rows = [["Scorecard", "Count", formatter.column_name, "Sessions"]]
    for name, line in report.audit.items():
        sessions = ", ".join(map(shorten_id, line.sessions[: -_MAX_LISTED_SESSIONS - 1 : -1]))
        if len(line.sessions) > _MAX_LISTED_SESSIONS:
            sessions += f" and {len(line.sessions) - _MAX_LISTED_SESSIONS:,} more"
        rows.append(
            [LINE_TITLES[name], f"{line.count:,}", format_line_cost(line, formatter), sessions]
        )
    return terminal.format_table(rows, right_aligned_columns=(1, 2))


def format_line_cost(line: AuditLine, formatter: CostFormatter) -> str:
    return formatter.format_cost(line) if line.count and line.known_cost is not None else ""


def format_session_findings(findings: dict[str, int]) -> str:
    return ", ".join(format_count(count, *_FINDING_NOUNS[name]) for name, count in findings.items())


def format_remedies(report: UsageReport) -> Iterator[str]:
    explanations_by_action = defaultdict(list)  # Lines with the same action share it.
    for name, line in report.audit.items():
        if line.remedy:
            title = style(f"{LINE_TITLES[name]}:", fg=None if name == SPAWNS else "yellow")
            explanation, _, action = line.remedy.partition(". ")
            explanations_by_action[action].append(f"{title} {explanation.removesuffix('.')}.")
    for action, explanations in explanations_by_action.items():
        yield from explanations
        if action:
            yield f"  {action}"
    if count := report.unjudged.unverified:
        yield (
            f"Not judged: {format_count(count, 'child', 'children')} changed files, "
            "but no --verify command is installed."
        )
    yield from format_findings(report)


def format_findings(report: UsageReport) -> Iterator[str]:
    """Yield the findings that have no line on the scorecard."""
    for failed_spawns in report.failed_spawns:
        label = style(f"{format_count(failed_spawns.count, 'spawn')} failed:", fg="yellow")
        yield f"{label} {failed_spawns.cause}."
        yield f"  {failed_spawns.remedy}"
    for finding in report.misrouting:
        if finding.code == WRONG_MODEL:
            label = f"{format_count(finding.threads, 'thread')} misrouted [{finding.code}]:"
            yield f"{style(label, fg='yellow')} {finding.message}."
            yield f"  {finding.remedy}"
    if count := report.unjudged.wrong_model:
        yield (
            f"Not judged: {format_count(count, 'run')} used another model than the role's file "
            "names now, but that file may have changed since."
        )
