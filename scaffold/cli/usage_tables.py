"""Format the usage table and the agent tree of one session."""

import os
from collections.abc import Hashable, Iterator

from scaffold.cli import terminal, usage_scorecard
from scaffold.cli.number_formats import format_duration, format_percent
from scaffold.cli.usage_amounts import (
    CostFormatter,
    format_limit_name,
    format_local_time,
)
from scaffold.usage.charges import UsageSums
from scaffold.usage.limits import LimitChange
from scaffold.usage.rows import DayRow, RepoRow, RoleRow, SessionRow, UsageRow
from scaffold.usage.session import SessionAgent, SessionReport

_BAR_WIDTH = 16
_TOKEN_COLUMNS = ["Input", "Cached", "Output"]


def format_usage_table(rows: list[UsageRow], total: UsageSums, formatter: CostFormatter) -> str:
    labels = list_row_labels(rows)
    # A session's row ends with its findings, and omits the other columns to stay narrow.
    is_by_session = isinstance(rows[0], SessionRow)
    count_columns = ["Tokens"] if is_by_session else ["Threads", *_TOKEN_COLUMNS]

    def format_sums(sums: UsageSums) -> list[str]:
        if is_by_session:
            return [f"{sums.total_tokens:,}", formatter.format_cost(sums)]
        return [f"{sums.threads:,}", *_format_metrics(sums, formatter)]

    header = [*labels[0], *count_columns, formatter.column_name, "Share"]
    lines = [[*header, "Findings" if is_by_session else ""]]
    max_share = max(row.share or 0 for row in rows) or 1
    for row, row_labels in zip(rows, labels, strict=True):
        share = "" if row.share is None else format_percent(row.share)
        if isinstance(row, SessionRow):
            last_cell = usage_scorecard.format_session_findings(row.findings)
        else:
            last_cell = "" if row.share is None else _format_bar(row.share / max_share)
        lines.append([*row_labels.values(), *format_sums(row), share, last_cell])
    lines.append(["Total", *[""] * (len(labels[0]) - 1), *format_sums(total), "", ""])
    return terminal.format_table(lines, right_aligned_columns=range(len(labels[0]), len(header)))


def list_row_labels(rows: list[UsageRow]) -> list[dict[str, str]]:
    """Return the label cells of each of `rows`, keyed by column name."""
    include_repository = len({row.repo for row in rows if isinstance(row, SessionRow)}) > 1
    return [_get_row_labels(row, include_repository=include_repository) for row in rows]


def get_row_key(row: UsageRow) -> Hashable:
    """Return a value that identifies `row` in the reports for different periods."""
    if isinstance(row, SessionRow):
        return row.session
    return tuple(_get_row_labels(row, include_repository=False).values())


def _get_row_labels(row: UsageRow, *, include_repository: bool) -> dict[str, str]:
    if isinstance(row, RoleRow):
        return {"Role": row.role, "Model": row.model, "Effort": row.effort or "-"}
    if isinstance(row, DayRow):
        return {"Day": f"{row.day} {row.day:%a}"}
    if isinstance(row, SessionRow):
        return {
            "Session": row.short_id,
            "Started": format_local_time(row.started),
            **({"Repository": os.path.basename(row.repo)} if include_repository else {}),
            "Branch": row.branch or "-",
            "Parent": row.parent_model or "-",
        }
    assert isinstance(row, RepoRow)
    return {"Repository": row.repo}


def _format_metrics(sums: UsageSums, formatter: CostFormatter) -> list[str]:
    counts = (sums.input_tokens, sums.cached_input_tokens, sums.output_tokens)
    return [*(f"{count:,}" for count in counts), formatter.format_cost(sums)]


def _format_bar(fraction: float) -> str:
    return "█" * round(fraction * _BAR_WIDTH) or "▏"


def format_session_tree(session: SessionReport, total: UsageSums, formatter: CostFormatter) -> str:
    lines = [["Agent", "Model", "Effort", "Time", *_TOKEN_COLUMNS, formatter.column_name]]
    for agent, branch in zip(session.agents, _iter_branch_prefixes(session.agents), strict=True):
        name = f"{agent.role}: {agent.task}" if agent.task else agent.role
        profile = [", ".join(agent.models), ", ".join(agent.efforts) or "-"]
        lines.append(
            [
                branch + name,
                *profile,
                format_duration(agent.seconds),
                *_format_metrics(agent, formatter),
            ]
        )
    lines.append(["Total", "", "", "", *_format_metrics(total, formatter)])
    title = f"Session {session.id}, started {format_local_time(session.started)} in {session.repo}"
    table = terminal.format_table(lines, right_aligned_columns=range(3, len(lines[0])))
    limits = ["", *map(_format_limit_change, session.limits)] if session.limits else []
    return "\n".join([title, table, *limits])


def _iter_branch_prefixes(agents: list[SessionAgent]) -> Iterator[str]:
    """Yield the tree-drawing prefix for each of `agents`."""
    last_child_by_parent = {agent.parent: agent.id for agent in agents}
    indents: list[str] = []  # The indentation contributed by each ancestor level.
    for agent in agents:
        if agent.depth == 0:
            yield ""
            continue
        is_last_child = last_child_by_parent[agent.parent] == agent.id
        del indents[agent.depth - 1 :]
        yield "".join(indents) + ("└─ " if is_last_child else "├─ ")
        indents.append("   " if is_last_child else "│  ")


def _format_limit_change(change: LimitChange) -> str:
    name = format_limit_name(change.window_minutes).capitalize()
    reset = ", with a reset in between" if change.was_reset else ""
    return (
        f"{name} of the whole account: {change.percent_before:g}% used before, "
        f"{change.percent_after:g}% after{reset}."
    )
