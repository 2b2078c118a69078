"""Build the scorecard, which counts how often each delegation rule was broken."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from scaffold.codex.prices import FAST_TIER
from scaffold.usage import remedies
from scaffold.usage.charges import Charge, sum_costs
from scaffold.usage.collect import ThreadCollection
from scaffold.usage.threads import ThreadKind, UsageThread

SPAWNS, UNVERIFIED = "spawns", "unverified"
AUDIT_LINES = (
    SPAWNS, "forked", "no_role", "nested", "polls", "interrupts", "fast_tier", UNVERIFIED,
)  # fmt: skip


class AuditLine(Struct):
    count: int
    cost: float | None  # None if it is unknown, or cannot be attributed.
    known_cost: float | None
    sessions: list[str]  # The session ids, oldest first.
    remedy: str | None  # None if `count` is 0.


class Scorecard:
    def __init__(self, collection: ThreadCollection, charges: list[Charge]) -> None:
        self._collection = collection
        # A thread is listed once for each occurrence. Both are keyed by line.
        self._threads: dict[str, list[UsageThread]] = {line: [] for line in AUDIT_LINES}
        self._charges: dict[str, list[Charge]] = {line: [] for line in AUDIT_LINES}
        # The children that changed files, and that no --verify command applies to.
        self.unchecked_count = 0

        interrupted_ids: set[str] = set()
        child_charges = defaultdict(list)
        for charge in charges:
            if charge.thread.kind is ThreadKind.CHILD:
                child_charges[charge.thread.id].append(charge)
            if charge.bucket.poll:
                self._threads["polls"] += [charge.thread] * charge.bucket.requests
                self._charges["polls"].append(charge)
        for thread in collection.threads.values():  # A parent precedes its children.
            if thread.interrupted_threads:
                self._threads["interrupts"] += [thread] * len(thread.interrupted_threads)
                interrupted_ids.update(thread.interrupted_threads)
            if thread.kind is ThreadKind.CHILD and collection.is_active(thread):
                thread_charges = child_charges.pop(thread.id, [])
                self._add_child(thread, thread_charges)
                if thread.was_aborted and thread.id in interrupted_ids:
                    self._charges["interrupts"] += thread_charges

    def _add_child(self, child: UsageThread, charges: list[Charge]) -> None:
        for line in self._find_child_lines(child):
            self._threads[line].append(child)
            self._charges[line] += charges
        if fast_charges := [item for item in charges if item.bucket.price_key.tier == FAST_TIER]:
            self._threads["fast_tier"].append(child)
            self._charges["fast_tier"] += fast_charges
        if child.has_changed_files and child.is_idle and child.verification is None:
            self.unchecked_count += 1

    def _find_child_lines(self, child: UsageThread) -> Iterator[str]:
        yield SPAWNS
        if child.is_fork:
            yield "forked"
        if child.role is None:
            yield "no_role"
        if child.parent != child.session:
            yield "nested"
        if child.verification and not child.verification.has_passed:
            yield UNVERIFIED

    def build_lines(self) -> dict[str, AuditLine]:
        lines = {}
        for line, threads in self._threads.items():
            is_attributable = line != "interrupts" or not threads or self._charges[line]
            cost, known_cost = sum_costs(self._charges[line]) if is_attributable else (None, None)
            lines[line] = AuditLine(
                len(threads),
                cost,
                known_cost,
                sessions=list(dict.fromkeys(thread.session for thread in threads)),
                remedy=remedies.format_remedy(line, threads, self._collection) if threads else None,
            )
        return lines

    def count_by_session(self) -> dict[str, dict[str, int]]:
        """Return each session's nonzero counts, keyed by session id and then by line."""
        counts: dict[str, dict[str, int]] = defaultdict(dict)
        for line, threads in self._threads.items():
            for thread in threads:
                counts[thread.session][line] = counts[thread.session].get(line, 0) + 1
        return counts
