"""Format the periods before and after `--split` side by side."""

from collections.abc import Iterator

from click import style

from scaffold.cli import terminal, usage_scorecard, usage_tables
from scaffold.cli.number_formats import format_percent
from scaffold.cli.usage_amounts import (
    CostFormatter,
    format_limit_name,
    format_local_time,
)
from scaffold.usage.report import SplitReport, UsageReport
from scaffold.usage.rows import UsageRow

_NO_VALUE = "-"


def format_split_summary(split: SplitReport, formatter: CostFormatter) -> str:
    before, after = (dict(_list_figures(side, formatter)) for side in (split.before, split.after))
    rows = [["", "Before", "After"]]
    rows += [
        [name, before.get(name, _NO_VALUE), after.get(name, _NO_VALUE)]
        for name in (after | before if len(after) > len(before) else before | after)
    ]
    title = style(f"Before and after {format_local_time(split.time)}", bold=True)
    return f"{title}\n{terminal.format_table(rows, right_aligned_columns=(1, 2))}"


def _list_figures(report: UsageReport, formatter: CostFormatter) -> Iterator[tuple[str, str]]:
    total, session_count = report.total, report.delegation.sessions if report.delegation else 0
    yield "Sessions", f"{session_count:,}"
    if total and report.delegation and session_count:
        yield "Sessions that delegated", f"{report.delegation.delegating_sessions:,}"
        yield formatter.column_name, formatter.format_cost(total)
        yield f"{formatter.column_name} per session", formatter.format_cost(total, session_count)
        share = total.parent_share
        yield "Parent's share", _NO_VALUE if share is None else format_percent(share)
        for name, line in report.audit.items():
            cost = usage_scorecard.format_line_cost(line, formatter)
            yield usage_scorecard.LINE_TITLES[name], f"{line.count:,}" + (cost and f" ({cost})")
        for plan in report.plan:
            yield f"Share of the {format_limit_name(plan.window_minutes)}", f"{plan.percent:g}%"


def format_split_table(rows: list[UsageRow], split: SplitReport, formatter: CostFormatter) -> str:
    """Format the cost before and after the split of each of `rows`."""
    sides = [
        {usage_tables.get_row_key(row): row for row in side.rows}
        for side in (split.before, split.after)
    ]
    labels = usage_tables.list_row_labels(rows)
    header = [*labels[0], "Before", "Share", "After", "Share"]
    lines = [header]
    for row, row_labels in zip(rows, labels, strict=True):
        cells = list(row_labels.values())
        for side in sides:
            if (side_row := side.get(usage_tables.get_row_key(row))) is None:
                cells += [_NO_VALUE, ""]
            else:
                share = "" if side_row.share is None else format_percent(side_row.share)
                cells += [formatter.format_cost(side_row), share]
        lines.append(cells)
    return terminal.format_table(lines, right_aligned_columns=range(len(labels[0]), len(header)))
