"""Group the charges into the rows of one view."""

from collections import defaultdict
from collections.abc import Hashable
from datetime import date, datetime
from enum import StrEnum
from typing import Any

from msgspec.structs import asdict

from scaffold.usage.audit import Scorecard
from scaffold.usage.charges import Charge, UsageSums, sum_charges
from scaffold.usage.collect import ThreadCollection
from scaffold.usage.threads import ThreadKind


class UsageView(StrEnum):
    ROLE = "role"
    DAY = "day"
    SESSION = "session"
    REPO = "repo"


class UsageRow(UsageSums, kw_only=True):
    # Of the known cost, or of the tokens if no cost is known. None for a row with no price.
    share: float | None


class RoleRow(UsageRow, kw_only=True):
    role: str
    model: str
    effort: str | None


class DayRow(UsageRow, kw_only=True):
    day: date


class SessionRow(UsageRow, kw_only=True):
    session: str
    short_id: str
    started: datetime
    repo: str
    branch: str | None
    parent_model: str | None  # At its last request. None if the root thread's log is missing.
    findings: dict[str, int]  # The session's nonzero counts on the scorecard.


class RepoRow(UsageRow, kw_only=True):
    repo: str


class RowBuilder:
    def __init__(self, view: UsageView, collection: ThreadCollection, scorecard: Scorecard) -> None:
        self._view, self._collection = view, collection
        self._findings = scorecard.count_by_session() if view is UsageView.SESSION else {}

    def build_rows(self, charges: list[Charge], total: UsageSums) -> list[UsageRow]:
        """Return days and sessions chronologically, and other rows largest first."""
        groups: dict[Any, list[Charge]] = defaultdict(list)
        for charge in charges:
            groups[self._get_group_key(charge)].append(charge)
        # The threads are oldest first, so their sessions are too.
        keys = sorted(groups) if self._view is UsageView.DAY else groups
        rows = [self._build_row(groups[key], total) for key in keys]
        if self._view in (UsageView.ROLE, UsageView.REPO):
            rows.sort(key=lambda row: (row.share or 0, row.total_tokens), reverse=True)
        return rows

    def _get_group_key(self, charge: Charge) -> Hashable:
        match self._view:
            case UsageView.ROLE:
                return self._get_role(charge), charge.bucket.price_key.model, charge.bucket.effort
            case UsageView.DAY:
                return charge.bucket.day
            case UsageView.SESSION:
                return charge.thread.session
            case UsageView.REPO:
                return self._collection.locations[charge.thread.id].repository

    def _get_role(self, charge: Charge) -> str:
        """Return the row label, which keeps the children of `compare` apart from everyday work."""
        thread = charge.thread
        root = self._collection.threads.get(thread.session) if thread.parent else None
        return (root if root and root.kind is ThreadKind.COMPARE else thread).label

    def _build_row(self, group: list[Charge], total: UsageSums) -> UsageRow:
        sums = sum_charges(group)
        common_fields = {**asdict(sums), "share": compute_share(sums, total)}
        thread, bucket = group[0].thread, group[0].bucket
        repo = self._collection.locations[thread.id].repository
        match self._view:
            case UsageView.ROLE:
                role, model = self._get_role(group[0]), bucket.price_key.model
                return RoleRow(**common_fields, role=role, model=model, effort=bucket.effort)
            case UsageView.DAY:
                return DayRow(**common_fields, day=bucket.day)
            case UsageView.SESSION:
                root = self._collection.threads.get(thread.session)
                return SessionRow(
                    **common_fields,
                    session=thread.session,
                    short_id=self._collection.shorten_id(thread.session),
                    started=(root or thread).started,
                    repo=repo,
                    branch=(root or thread).branch,
                    parent_model=root.get_model_at(root.last_request or root.started)
                    if root
                    else None,
                    findings=self._findings.get(thread.session, {}),
                )
            case UsageView.REPO:
                return RepoRow(**common_fields, repo=repo)


def compute_share(part: UsageSums, total: UsageSums) -> float | None:
    if not total.known_cost:
        return part.total_tokens / (total.total_tokens or 1)
    return None if part.known_cost is None else part.known_cost / total.known_cost
