"""Decide what happens when a worker stops, and when the parent's turn ends."""

from scaffold.hook.guard.budget_rules import format_cost
from scaffold.hook.guard.context import Deny, RuleContext
from scaffold.hook.guard.state import WorkerState

_MAX_BLOCKED_STOPS = 2


def check_verification(worker: WorkerState, log_size: int, context: RuleContext) -> Deny | None:
    """Send `worker` back if it has missing checks. `log_size` identifies this attempt to stop."""
    if not worker.missing_checks or context.is_over_budget:  # Over budget, it can run no command.
        return None
    is_duplicate = worker.is_running and log_size in worker.blocked_stops
    if len(worker.blocked_stops) >= _MAX_BLOCKED_STOPS and not is_duplicate:
        return None
    return Deny(
        f"These checks have not passed since your last change: {_format_checks(worker)}. Run each "
        "exactly as written, with no pipe or `;` after it, and fix what fails. If you cannot, say "
        "why in your final answer."
    )


def format_unverified_notice(workers: list[WorkerState], context: RuleContext) -> str:
    findings = (
        f"The work of {context.get_worker_name(worker)} is unverified: "
        f"{_format_checks(worker)} did not pass after its last change."
        for worker in workers
    )
    return f"{' '.join(findings)} Run the checks before you accept the work, or tell the user."


def format_summary(context: RuleContext) -> str:
    """Return the line for the end of the current turn, or "" if no worker had a task in it."""
    state, budget = context.state, context.policy.session_budget
    labels = [
        f"{worker.role} on {worker.model}{_format_status(worker)}"
        for worker in state.workers
        if worker.turn_hash == state.turn_hash and worker.id_hash
    ]
    if not labels:
        return ""
    counted_labels = (
        f"{labels.count(label)} x {label}" if labels.count(label) > 1 else label
        for label in dict.fromkeys(labels)
    )
    line = f"ran {', '.join(counted_labels)}."
    if not state.request_hashes:
        return f"{line} The cost is unknown, since this session has no log."
    bound = "at least " if state.has_unread_logs or state.unpriced_models else ""
    line += (
        f" Turn {bound}{format_cost(state.turn_costs.get(state.turn_hash, 0))},"
        f" session {bound}{format_cost(state.cost)}"
        f"{f' of {format_cost(budget)}' if budget else ''}, at list prices."
    )
    unpriced_names = ", ".join(state.unpriced_models)
    return f"{line} No price is known for {unpriced_names}." if unpriced_names else line


def _format_status(worker: WorkerState) -> str:
    if worker.is_running:
        return " (still running)"
    return " (unverified)" if worker.missing_checks else ""


def _format_checks(worker: WorkerState) -> str:
    return ", ".join(f"`{check}`" for check in worker.missing_checks)
