"""Measure the cost of one session while Codex is still writing its logs."""

from functools import lru_cache

from scaffold.codex import log_files
from scaffold.system.values import Value
from scaffold.usage import batch
from scaffold.usage.charges import compute_charges
from scaffold.usage.log_groups import group_logs
from scaffold.usage.price_sources import ListPrices
from scaffold.usage.threads import ThreadKind, UsageThread

_CLOCK_TOLERANCE_SECONDS = 5


class SessionCost(Value, frozen=True):
    cost: float  # In US dollars at list prices, for the root thread and all of its descendants.
    parent_cost: float
    spawn_count: int
    unpriced_models: tuple[str, ...]  # If not empty, both costs are lower bounds.


def measure_session(root_thread_id: str, start_time: float) -> SessionCost:
    """Return the cost so far of the session that started after the Unix time `start_time`.

    Only logs that were written since then are opened, and only changed ones are read again.
    """
    threads: dict[str, UsageThread] = {}
    for group in group_logs(log_files.find_logs_created_since(start_time), errors=[]).values():
        if group.modified_time >= start_time - _CLOCK_TOLERANCE_SECONDS:
            for thread in _read_session_threads(group.paths, group.size, root_thread_id):
                threads[thread.id] = thread
    charges, unpriced = compute_charges(threads, ListPrices())
    return SessionCost(
        cost=sum((charge.cost or 0.0 for charge in charges), 0.0),
        parent_cost=sum(
            (charge.cost or 0.0 for charge in charges if charge.thread.id == root_thread_id), 0.0
        ),
        spawn_count=sum(thread.kind is ThreadKind.CHILD for thread in threads.values()),
        unpriced_models=tuple(
            sorted({entry.model for entry in unpriced if not entry.tier_unknown})
        ),
    )


@lru_cache(maxsize=4096)
def _read_session_threads(paths: tuple[str, ...], size: int, session: str) -> list[UsageThread]:
    """Return the threads of `session` at `paths`. `size` invalidates the result when they grow."""
    summary = batch.read_group(paths, is_selected=lambda thread: thread.session == session)
    return [thread for thread in summary.threads if thread.is_read]
