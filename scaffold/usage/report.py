"""Build the usage report. Its field names are the keys of `usage --json`."""

from datetime import datetime
from typing import Literal

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict

from scaffold.usage import limits, misrouting, session, spawns
from scaffold.usage.audit import SPAWNS, AuditLine, Scorecard
from scaffold.usage.charges import (
    Charge,
    UnpricedUsage,
    UsageSums,
    compute_charges,
    sum_charges,
    sum_costs,
    sum_costs_on_parent,
)
from scaffold.usage.collect import ThreadCollection, restrict_to_period
from scaffold.usage.limits import PlanShare
from scaffold.usage.misrouting import Misrouting
from scaffold.usage.price_sources import PriceSource
from scaffold.usage.query import Period
from scaffold.usage.rows import RowBuilder, UsageRow, UsageView, compute_share
from scaffold.usage.session import SessionReport
from scaffold.usage.spawns import FailedSpawns
from scaffold.usage.threads import PARENT_KINDS, PollKind


class WaitTimeoutUsage(Struct):
    """Count the requests that were made only because a wait for children timed out."""

    requests: int
    input_tokens: int


class UsageTotal(UsageSums, kw_only=True):
    cost_on_parent: float | None
    parent_share: float | None
    waiting: WaitTimeoutUsage


class DelegationSummary(Struct):
    sessions: int
    delegating_sessions: int
    children: int
    # The costs of the sessions that delegated, including their parent threads:
    cost: float | None
    known_cost: float | None
    cost_on_parent: float | None
    waiting_cost: float | None


class UnjudgedChildren(Struct):
    """Count the children for which a finding could be neither confirmed nor excluded."""

    wrong_model: int
    unverified: int


class UncountedLog(Struct):
    file: str
    reason: str


class UsageReport(Struct, kw_only=True):
    total: UsageTotal | None  # None if there are logs, and none could be counted.
    delegation: DelegationSummary | None
    audit: dict[str, AuditLine]
    plan: list[PlanShare]
    share_of: Literal["cost", "tokens"]
    rows: list[UsageRow]
    session: SessionReport | UnsetType = UNSET
    failed_spawns: list[FailedSpawns]
    misrouting: list[Misrouting]
    unjudged: UnjudgedChildren
    unpriced: list[UnpricedUsage]
    uncounted: list[UncountedLog]


class SplitReport(Struct):
    time: datetime
    before: UsageReport
    after: UsageReport


def build_report(
    collection: ThreadCollection, source: PriceSource, view: UsageView | None
) -> UsageReport:
    """Build the report for `collection`. If `view` is None, describe its single session."""
    charges, unpriced = compute_charges(collection.threads, source)
    sums = sum_charges(charges)
    parent_charges = [charge for charge in charges if charge.thread.kind in PARENT_KINDS]
    parent_sums = sums if len(parent_charges) == len(charges) else sum_charges(parent_charges)
    timeout_sums = sum_charges(
        [charge for charge in charges if charge.bucket.poll is PollKind.WAIT_TIMEOUT]
    )
    total = UsageTotal(
        **asdict(sums),
        cost_on_parent=sum_costs_on_parent(charges),
        parent_share=compute_share(parent_sums, sums) if charges else None,
        waiting=WaitTimeoutUsage(timeout_sums.requests, timeout_sums.input_tokens),
    )
    scorecard = Scorecard(collection, charges)
    audit = scorecard.build_lines()
    findings, unjudged_model_count = misrouting.find_misrouting(collection)
    has_totals = bool(charges) or not collection.errors
    return UsageReport(
        total=total if has_totals else None,
        delegation=_summarize_delegation(charges, audit[SPAWNS], timeout_sums)
        if has_totals
        else None,
        audit=audit,
        plan=limits.compute_plan_shares(collection.threads.values()),
        share_of="cost" if total.known_cost else "tokens",
        rows=RowBuilder(view or UsageView.ROLE, collection, scorecard).build_rows(charges, total),
        session=UNSET if view else session.describe_session(collection, charges),
        failed_spawns=spawns.summarize_failures(
            collection.threads.values(), collection.format_command
        ),
        misrouting=findings,
        unjudged=UnjudgedChildren(unjudged_model_count, scorecard.unchecked_count),
        unpriced=unpriced,
        uncounted=[UncountedLog(*error) for _, error in collection.errors],
    )


def build_split_report(
    collection: ThreadCollection, source: PriceSource, view: UsageView, time: datetime
) -> SplitReport:
    before, after = (
        build_report(restrict_to_period(collection, period), source, view)
        for period in (Period(collection.period.since, time), Period(time, collection.period.until))
    )
    return SplitReport(time, before, after)


def _summarize_delegation(
    charges: list[Charge], spawn_line: AuditLine, timeout_sums: UsageSums
) -> DelegationSummary:
    delegating_sessions = set(spawn_line.sessions)
    delegating_charges = [
        charge for charge in charges if charge.thread.session in delegating_sessions
    ]
    cost, known_cost = sum_costs(delegating_charges)
    return DelegationSummary(
        sessions=len(delegating_sessions.union(charge.thread.session for charge in charges)),
        delegating_sessions=len(delegating_sessions),
        children=spawn_line.count,
        cost=cost,
        known_cost=known_cost,
        cost_on_parent=sum_costs_on_parent(delegating_charges),
        waiting_cost=timeout_sums.cost,
    )
