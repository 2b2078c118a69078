"""Update a session's state for an event, and dispatch it. Each branch imports what it needs."""

from collections.abc import Sequence

from scaffold.codex.layout import Layout
from scaffold.hook import events, replies
from scaffold.hook.events import HookEvent
from scaffold.hook.guard.context import Rule, RuleContext
from scaffold.hook.guard.state import edit_state
from scaffold.hook.policy import GuardPolicy
from scaffold.hook.replies import HookReply
from scaffold.hook.threads import ThreadDirectory, hash_text

_ROOT_TURN_EVENTS = (events.TOOL_CALL, events.TOOL_RESULT, events.TURN_END)


def handle_event(
    event: HookEvent, policy: GuardPolicy, layout: Layout, extra_rules: Sequence[Rule] = ()
) -> HookReply:
    if event.name == events.SESSION_END:
        ThreadDirectory(event.session_id).delete_expired()
        return {}
    if event.name == events.PROMPT:
        notices = begin_prompt(event, policy, layout)[0] if event.is_from_user() else {}
        note = replies.notify_model(f"The active model is {event.model}.")
        return replies.merge_notices(note, notices)
    with edit_state(event.session_id) as state:
        context = RuleContext(state, policy, layout)
        is_root_event = not event.is_in_child and event.name in _ROOT_TURN_EVENTS
        if is_root_event:
            state.turn_hash = hash_text(event.turn_id)
        reply = _dispatch_event(event, context, extra_rules)
        # The user does not see the messages of a child's hooks.
        message = _pop_budget_notices(event, context) if is_root_event else ""
        return replies.add_user_message(reply, message)


def begin_prompt(event: HookEvent, policy: GuardPolicy, layout: Layout) -> tuple[HookReply, bool]:
    """Reset the per-prompt limits. Return the guard's notices, and whether the budget is spent."""
    notices: HookReply = {}
    with edit_state(event.session_id) as state:
        state.prompt_number += 1
        state.turn_hash, state.summarized_turn_hash = hash_text(event.turn_id), ""
        state.delegations, state.denied_sleeps = [], []
        context = RuleContext(state, policy, layout)
        if context.is_over_budget:
            from scaffold.hook.guard import budget_rules

            notices = replies.notify_model(budget_rules.format_budget_instruction(context))
            notices |= replies.notify_user(budget_rules.format_budget_notice(context))
            state.reported_budget = policy.session_budget
    if policy.is_outdated:
        notices = replies.notify_user(
            "The guard's policy is from an older release, so its newer rules are off. "
            f"Run {layout.format_command('upgrade')}."
        )
    return notices, context.is_over_budget


def _dispatch_event(
    event: HookEvent, context: RuleContext, extra_rules: Sequence[Rule]
) -> HookReply:
    from scaffold.hook.guard import workers

    state, worker = context.state, None
    if event.is_in_child and event.name != events.MODEL_RESPONSE:
        worker = workers.register_worker(event, state)
        worker.is_running = worker.is_running or event.name == events.TOOL_CALL
    _update_costs(event, context)
    if event.name == events.TOOL_CALL:
        from scaffold.hook.guard import tool_calls

        return tool_calls.handle_tool_call(event, context, extra_rules)
    if event.name == events.SESSION_START and event.is_resume:
        state.max_wait_ms = None
        for running_worker in state.list_running_workers():  # They ended with the last process.
            workers.stop_worker(running_worker)
    elif event.name in (events.WORKER_STOP, events.TOOL_RESULT, events.TURN_END):
        from scaffold.hook.guard import stops

        if worker is None and event.name == events.TURN_END:
            return stops.handle_turn_end(event, context)
        if worker is None:
            return stops.handle_wait_result(context)
        if event.name == events.WORKER_STOP:
            return stops.handle_worker_stop(event, worker, context)
    return {}


def _update_costs(event: HookEvent, context: RuleContext) -> None:
    """Read the logs on every event if there is a budget, and otherwise only for the summary."""
    policy = context.policy
    has_new_requests = event.name in (events.WORKER_STOP, events.TOOL_RESULT, events.TURN_END)
    if policy.session_budget is None and not (has_new_requests and "summary" in policy.rules):
        return
    from scaffold.hook.guard import costs, logs

    max_bytes: float = logs.MAX_READ_BYTES
    if event.is_delegation:  # The budget decides this call, so the cost must be complete.
        max_bytes = float("inf")
    elif event.name == events.WORKER_STOP and policy.checks:  # Verification reads the log too.
        max_bytes //= 8
    costs.update_costs(event, context.state, max_bytes)


def _pop_budget_notices(event: HookEvent, context: RuleContext) -> str:
    """Return what the user has not yet been told about the budget."""
    state, budget = context.state, context.policy.session_budget
    if budget is None:
        return ""
    notices = [
        f"No price is known for {name}, so the session may cost more than its budget."
        for name, is_reported in state.unpriced_models.items()
        if not is_reported
    ]
    state.unpriced_models = dict.fromkeys(state.unpriced_models, True)
    if context.is_over_budget and state.reported_budget != budget:
        from scaffold.hook.guard.budget_rules import format_budget_notice

        if not event.is_delegation:  # Otherwise Codex shows the denial, which says the same.
            notices.append(format_budget_notice(context))
        state.reported_budget = budget
    return " ".join(notices)
