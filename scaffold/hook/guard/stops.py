"""Handle the end of a worker's turn and of the parent's, and report unverified work."""

from scaffold.hook import events, replies
from scaffold.hook.events import HookEvent
from scaffold.hook.guard import logs, stop_rules, workers
from scaffold.hook.guard.context import RuleContext
from scaffold.hook.guard.state import WorkerState
from scaffold.hook.replies import HookReply


def handle_worker_stop(event: HookEvent, worker: WorkerState, context: RuleContext) -> HookReply:
    log_size = logs.get_log_size(event.log_path)
    worker.missing_checks = []
    if context.policy.checks and event.log_path:
        from scaffold.codex.verification import find_missing_checks

        worker.missing_checks = find_missing_checks(
            logs.iter_lines_reversed(event.log_path),
            context.policy.checks,
            thread_id=event.agent_id,
            has_earlier_change=bool(worker.path_hashes) and log_size > logs.MAX_READ_BYTES,
        )
    if denial := stop_rules.check_verification(worker, log_size, context):
        worker.blocked_stops = sorted({*worker.blocked_stops, log_size})
        return replies.continue_turn(denial.reason)
    workers.stop_worker(worker)
    context.state.lengthened_wait = (context.state.lengthened_wait[0], 0.0)  # The wait ends now.
    worker.is_finished_unverified = bool(worker.missing_checks)
    worker.is_reported = not worker.missing_checks
    if not worker.missing_checks:
        worker.blocked_stops = []
    return {}


def handle_wait_result(context: RuleContext) -> HookReply:
    notice = _pop_unverified_notice(context)
    return replies.notify_model(notice, events.TOOL_RESULT) if notice else {}


def handle_turn_end(event: HookEvent, context: RuleContext) -> HookReply:
    state = context.state
    if notice := _pop_unverified_notice(context):  # The parent got the report without a wait.
        return replies.continue_turn(notice)
    if state.summarized_turn_hash == state.turn_hash:
        return {}
    workers.refresh_workers(state, event.time)
    summary = stop_rules.format_summary(context) if "summary" in context.policy.rules else ""
    state.turn_costs = {state.turn_hash: state.turn_costs.get(state.turn_hash, 0)}
    if summary:
        state.summarized_turn_hash = state.turn_hash
        state.unpriced_models = dict.fromkeys(state.unpriced_models, True)
    return replies.add_user_message({}, summary)


def _pop_unverified_notice(context: RuleContext) -> str:
    unreported_workers = [worker for worker in context.state.workers if not worker.is_reported]
    for worker in unreported_workers:
        worker.is_reported = True
    unverified_workers = [worker for worker in unreported_workers if worker.missing_checks]
    if not unverified_workers:
        return ""
    return stop_rules.format_unverified_notice(unverified_workers, context)
