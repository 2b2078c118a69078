"""Format the usage report as text: the cost, the scorecard, the table, then the notes."""

from collections.abc import Iterable, Iterator

from click import style

from scaffold.cli import usage_scorecard, usage_split, usage_tables
from scaffold.cli.number_formats import format_percent
from scaffold.cli.usage_amounts import (
    CostFormatter,
    format_count,
    format_limit_name,
)
from scaffold.codex import layout as layouts
from scaffold.system.values import Value
from scaffold.usage.charges import UnpricedUsage
from scaffold.usage.collect import ThreadCollection
from scaffold.usage.price_sources import CREDITS_PER_DOLLAR
from scaffold.usage.query import ALL_TIME
from scaffold.usage.report import DelegationSummary, SplitReport, UsageReport, UsageTotal
from scaffold.usage.rows import SessionRow

_MAX_LISTED_FILES = 10
_SPLIT_NOTE = "The periods had different tasks. `orchestrator compare` repeats one task instead."


class ReportFormatter(Value, frozen=True):
    collection: ThreadCollection
    directory: str | None  # None if the report covers every project.
    price_file: str | None
    in_credits: bool

    @property
    def costs(self) -> CostFormatter:
        if self.in_credits:
            return CostFormatter(unit="credits")
        # A price file may use any currency.
        return CostFormatter(symbol="" if self.price_file else "$")

    def format_report(self, report: UsageReport, split: SplitReport | None) -> str:
        paragraphs: list[Iterable[str]] = []
        if report.total and report.delegation and (report.rows or report.session):
            if split:
                paragraphs = [
                    [usage_split.format_split_summary(split, self.costs)],
                    usage_scorecard.format_remedies(split.after),
                    [usage_split.format_split_table(report.rows, split, self.costs)],
                ]
            else:
                paragraphs = self._format_audit(report, report.total, report.delegation)
            notes = self._format_notes(report, has_tokens=split is None)
            paragraphs.append([*notes, _SPLIT_NOTE] if split else notes)
        elif not report.uncounted:
            paragraphs = [[self._format_empty_result(), *usage_scorecard.format_findings(report)]]
        paragraphs.append(format_uncounted(report))
        return "\n\n".join(filter(None, map("\n".join, paragraphs)))

    def _format_audit(
        self, report: UsageReport, total: UsageTotal, delegation: DelegationSummary
    ) -> list[Iterable[str]]:
        scorecard = usage_scorecard.format_scorecard(report, self.costs, self.collection.shorten_id)
        if report.session:
            table = usage_tables.format_session_tree(report.session, total, self.costs)
        else:
            table = usage_tables.format_usage_table(report.rows, total, self.costs)
        return [
            [*self._format_headline(report, total, delegation), *_format_plan(report)],
            [scorecard] if any(line.count for line in report.audit.values()) else [],
            usage_scorecard.format_remedies(report),
            [table],
        ]

    def _format_empty_result(self) -> str:
        period = "" if self.collection.period == ALL_TIME else " in that time"
        if self.directory is None:
            return f"Codex's logs in {layouts.get_codex_home()} show no usage{period}."
        return (
            f"Codex's logs show no usage in {self.directory}{period}. `--all` counts every project."
        )

    def _format_headline(
        self, report: UsageReport, total: UsageTotal, delegation: DelegationSummary
    ) -> Iterator[str]:
        sessions = format_count(delegation.sessions, "session")
        if total.known_cost is None:
            headline = f"{sessions} used {total.total_tokens:,} tokens, at an unknown cost."
        else:
            at_least = "at least " if total.cost is None else ""
            amount = f"{self.costs.format_amount(total.known_cost)} {self.costs.unit}".rstrip()
            headline = f"{sessions} cost {at_least}{amount}."
        if total.parent_share is not None:
            basis = " of the tokens" if report.share_of == "tokens" else ""
            headline += f" The parent's share is {format_percent(total.parent_share)}{basis}."
        yield style(headline, bold=True)
        delegated = f"{delegation.delegating_sessions:,} of {sessions} delegated"
        if delegation.children:
            yield f"{delegated}, to {format_count(delegation.children, 'child', 'children')}."
        else:
            command = self.collection.installs.format_command("doctor", self.directory)
            yield f"{delegated}. If you expected some to, run {command}."

    def _format_notes(self, report: UsageReport, *, has_tokens: bool) -> Iterator[str]:
        if report.total and report.total.known_cost is not None:
            if self.price_file:
                yield f"Costs are at the prices in {self.price_file}."
            elif self.in_credits:
                yield (
                    f"Credits follow the rate card: {CREDITS_PER_DOLLAR} for each dollar of list "
                    "price, and none for cache writes."
                )
            else:
                yield "Costs are at API list prices, which a subscription does not pay."
        if report.session:
            note = "Time leaves out the pauses between turns."
        elif report.share_of == "tokens":
            note = "Share is of input plus output."
        else:
            note = f"Share is of the {'known ' if report.unpriced else ''}cost."
        has_cached_column = has_tokens and not any(
            isinstance(row, SessionRow) for row in report.rows[:1]
        )
        yield "Cached tokens are part of the input. " * has_cached_column + note
        if unpriced := [entry for entry in report.unpriced if not entry.tier_unknown]:
            unpriced_text = ", ".join(map(_format_unpriced, unpriced))
            yield style(f"No price is known for {unpriced_text}.", fg="yellow")
            if self.price_file:
                yield f"  Add what is missing to {self.price_file}."
            elif not self.in_credits:
                yield "  Update the package genai-prices, or give your own with `--prices FILE`."
        if unconfirmed := [entry for entry in report.unpriced if entry.tier_unknown]:
            unconfirmed_text = ", ".join(map(_format_unpriced, unconfirmed))
            yield style(f"The tier that was used is unknown for {unconfirmed_text}.", fg="yellow")
            yield "  Codex omits a tier that the model lacks, so these count at the standard price."


def _format_plan(report: UsageReport) -> Iterator[str]:
    if report.plan and not report.session:  # A session's tree shows its readings.
        shares = " and ".join(
            f"{share.percent:g}% of the {format_limit_name(share.window_minutes)}"
            + (f" (over {share.windows:,} windows)" if share.windows > 1 else "")
            for share in report.plan
        )
        yield f"While they ran, your account used {shares}."


def _format_unpriced(missing: UnpricedUsage) -> str:
    subject = f"cache writes of {missing.model}" if missing.cache_writes else missing.model
    preposition = "set to" if missing.tier_unknown else "on"
    tier = f" {preposition} the {missing.tier} tier" if missing.tier else ""
    return f"{subject}{tier} ({format_count(missing.requests, 'request')})"


def format_uncounted(report: UsageReport) -> Iterator[str]:
    if not report.uncounted:
        return
    yield style(f"Logs that could not be counted in full: {len(report.uncounted)}", fg="red")
    for log in report.uncounted[:_MAX_LISTED_FILES]:
        yield f"  {log.file}: {log.reason}"
    if len(report.uncounted) > _MAX_LISTED_FILES:
        yield "  --json lists the rest."
    yield "Repair or move those files. If a newer Codex wrote them, update orchestrator."
