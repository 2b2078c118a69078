"""Evaluate the rules for a tool call, and record the outcome in the session's state."""

from collections.abc import Sequence

from scaffold.hook import events, replies
from scaffold.hook.events import HookEvent
from scaffold.hook.guard import budget_rules, patch_rules, spawn_rules, wait_rules, workers
from scaffold.hook.guard.context import Deny, Rule, RuleContext
from scaffold.hook.guard.state import SessionState, hash_path
from scaffold.hook.replies import HookReply
from scaffold.hook.threads import hash_text

_DELEGATION_ACTIONS = (events.SPAWN, events.FOLLOW_UP)
# The name, the actions (empty for all) and the function of each rule, in order of evaluation.
_RULES: tuple[tuple[str, tuple[str, ...], Rule], ...] = (
    ("budget", (), budget_rules.check_budget),
    ("nesting", _DELEGATION_ACTIONS, spawn_rules.check_nesting),
    ("max-spawns", _DELEGATION_ACTIONS, spawn_rules.check_spawn_limit),
    ("default-role", (events.SPAWN,), spawn_rules.assign_default_role),
    ("fallback", (events.SPAWN,), spawn_rules.apply_fallback),
    ("own-family", (events.SPAWN,), spawn_rules.check_own_family),
    ("history", (events.SPAWN,), spawn_rules.check_history),
    ("short-waits", (events.WAIT,), wait_rules.lengthen_wait),
    ("sleep", (events.SLEEP,), wait_rules.check_sleep),
    ("interrupt", (events.INTERRUPT,), wait_rules.check_interrupt),
    ("read-only", (events.PATCH,), patch_rules.check_read_only),
    ("file-claims", (events.PATCH,), patch_rules.check_file_claims),
)
_REPLACED_BY_ROUTING = ("default-role", "fallback", "own-family", "history")
_WAIT_ERROR = b'"timeout_ms must be at most '
_WAIT_ERROR_SEARCH_BYTES = 2**16


def handle_tool_call(
    event: HookEvent, context: RuleContext, extra_rules: Sequence[Rule]
) -> HookReply:
    """Return the first denial, or else the combined rewrites. `extra_rules` are evaluated last."""
    if event.action == events.WAIT:
        _read_wait_error(event, context.state)
    elif event.action != events.OTHER_TOOL:
        workers.refresh_workers(context.state, event.time)

    original_arguments = event.arguments
    for rule in (*_select_rules(event, context), *extra_rules):
        decision = rule(event, context)
        if isinstance(decision, Deny):
            _record_denial(event, context.state)
            reply = replies.deny_tool_call(decision.reason)
            return replies.add_user_message(reply, decision.user_message)
        if decision:
            arguments = event.arguments | decision.arguments
            event.arguments = {key: value for key, value in arguments.items() if value is not None}
    is_rewritten = event.arguments is not original_arguments
    _record_call(event, context.state, is_rewritten=is_rewritten)
    return replies.rewrite_tool_input(event.arguments) if is_rewritten else {}


def _select_rules(event: HookEvent, context: RuleContext) -> list[Rule]:
    policy = context.policy
    enabled_names = policy.rules.difference(_REPLACED_BY_ROUTING if policy.routed else ())
    return [
        rule
        for name, actions, rule in _RULES
        if name in enabled_names and (event.action in actions or not actions)
    ]


def _read_wait_error(event: HookEvent, state: SessionState) -> None:
    """Store the maximum wait if Codex rejected a lengthened one.

    A profile or a `-c` option can lower the maximum, and a hook can see neither.
    """
    if event.log_path is None or not state.lengthened_wait[0]:
        return
    from scaffold.hook.guard import logs

    for line in logs.iter_lines_reversed(event.log_path, _WAIT_ERROR_SEARCH_BYTES):
        if (digits := line.partition(_WAIT_ERROR)[2].partition(b'"')[0]).isdigit():
            state.max_wait_ms = int(digits)
            return


def _record_denial(event: HookEvent, state: SessionState) -> None:
    call_hash = hash_text(event.call_id)
    if event.action == events.SLEEP and not event.is_in_child:
        state.denied_sleeps = list(dict.fromkeys([*state.denied_sleeps, call_hash]))
    elif event.action == events.INTERRUPT and (worker := state.find_worker(event.target)):
        worker.denied_interrupt = call_hash


def _record_call(event: HookEvent, state: SessionState, *, is_rewritten: bool) -> None:
    if event.is_delegation:
        if (delegation_hash := spawn_rules.hash_delegation(event)) not in state.delegations:
            state.delegations.append(delegation_hash)
        workers.record_delegation(event, state)
    elif event.action == events.WAIT:
        state.denied_sleeps = []
        expiry_time = event.time + event.arguments["timeout_ms"] / 1000 if is_rewritten else 0.0
        state.lengthened_wait = (hash_text(event.call_id) if is_rewritten else "", expiry_time)
    elif event.action == events.INTERRUPT and (worker := state.find_worker(event.target)):
        workers.stop_worker(worker)
    elif event.action == events.PATCH and (worker := state.find_worker(event.agent_id)):
        path_hashes = (hash_path(path, event.cwd) for path in event.list_patched_paths())
        worker.path_hashes = sorted({*worker.path_hashes, *path_hashes})
        if worker.is_finished_unverified:  # A new change gets new attempts to pass the checks.
            worker.blocked_stops, worker.is_finished_unverified = [], False
