"""Derive the observed use of a plan from the rate limit readings in the logs.

A reading describes the whole account, so it includes whatever else ran at the same time.
"""

from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from scaffold.usage.threads import LimitSpan, UsageThread

# A window's reset time drifts slightly between readings.
_RESET_TOLERANCE_SECONDS = 300


class LimitChange(Struct):
    window_minutes: int | None
    percent_before: float
    percent_after: float
    was_reset: bool


class PlanShare(Struct):
    window_minutes: int | None
    percent: float  # The sum over all `windows`, so it can exceed 100.
    windows: int


def merge_span(spans: list[LimitSpan], span: LimitSpan) -> None:
    """Merge `span` into the member of `spans` with the same window, or else append a copy."""
    # A span usually continues the last one of either limit.
    for index in range(len(spans) - 1, max(len(spans) - 64, -1), -1):
        existing = spans[index]
        if _is_same_window(existing, span):
            if span.first_time < existing.first_time:
                existing.first_time, existing.first_percent = span.first_time, span.first_percent
            if span.last_time >= existing.last_time and span.last_percent != existing.last_percent:
                existing.last_time, existing.last_percent = span.last_time, span.last_percent
            return
    spans.append(replace(span))


def _is_same_window(first: LimitSpan, second: LimitSpan) -> bool:
    return (
        first.window_minutes == second.window_minutes
        and abs((first.resets_at or 0) - (second.resets_at or 0)) <= _RESET_TOLERANCE_SECONDS
    )


def _merge_by_session(threads: Iterable[UsageThread]) -> dict[int | None, list[LimitSpan]]:
    """Return one span for each session and window, keyed by the window's length."""
    by_session: dict[str, list[LimitSpan]] = defaultdict(list)
    for thread in threads:
        for span in thread.limits:
            merge_span(by_session[thread.session], span)
    by_length = defaultdict(list)
    for spans in by_session.values():
        for span in spans:
            by_length[span.window_minutes].append(span)
    return dict(sorted(by_length.items(), key=lambda item: item[0] or 0))


def compute_limit_changes(session_threads: Iterable[UsageThread]) -> list[LimitChange]:
    """Return the first and the last reading of each limit during one session."""
    return [
        LimitChange(
            minutes,
            min(spans, key=attrgetter("first_time")).first_percent,
            max(spans, key=attrgetter("last_time")).last_percent,
            was_reset=len(spans) > 1,
        )
        for minutes, spans in _merge_by_session(session_threads).items()
    ]


def compute_plan_shares(threads: Iterable[UsageThread]) -> list[PlanShare]:
    """Return how far each limit rose while the sessions of `threads` ran."""
    shares = []
    for minutes, spans in _merge_by_session(threads).items():
        windows: list[list[LimitSpan]] = []
        for span in sorted(spans, key=lambda span: span.resets_at or 0):
            if not windows or not _is_same_window(windows[-1][-1], span):
                windows.append([])
            windows[-1].append(span)
        shares.append(PlanShare(minutes, round(sum(map(_sum_rises, windows)), 6), len(windows)))
    return shares


def _sum_rises(spans: list[LimitSpan]) -> float:
    """Return the length of the union of the ranges in `spans`, since sessions can overlap."""
    total = covered_percent = 0.0
    for span in sorted(spans, key=attrgetter("first_percent")):
        total += max(span.last_percent - max(span.first_percent, covered_percent), 0)
        covered_percent = max(covered_percent, span.last_percent)
    return total
