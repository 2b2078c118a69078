"""Route a prompt, and report the decision to the parent agent and the user."""

from scaffold.codex.layout import Layout
from scaffold.hook.events import HookEvent, ThreadOrigin
from scaffold.hook.policy import GuardPolicy
from scaffold.hook.replies import HookReply, notify_model, notify_user
from scaffold.hook.routed.routing_state import Assignment, SpawnBudget, ThreadStore
from scaffold.hook.routing import settings, turn
from scaffold.hook.routing.decision import Route, RoutingDecision, select_decision_to_store
from scaffold.hook.routing.pin import ModelPin
from scaffold.hook.routing.router import NO_RULE_REASON, Router, RoutingResult
from scaffold.hook.routing.turn import TurnPlan
from scaffold.hook.threads import hash_text, parse_toml_cached
from scaffold.system.errors import CommandError, ConfigError, FileSystemError, ParseError

_NO_SPAWN_INSTRUCTION = "Spawn no agent: do the work yourself."


def route_prompt(
    event: HookEvent, policy: GuardPolicy, layout: Layout, *, may_delegate: bool
) -> HookReply:
    origin, store = event.read_origin(), ThreadStore(event.session_id, event.turn_id)
    with store.lock():
        store.begin_prompt(event.prompt)
        last_decision, pin = store.get_last_route(), store.get_pin()
    if last_decision is None and origin.forked_from:
        last_decision = ThreadStore(origin.forked_from).get_last_route()

    router = Router(
        settings.read_settings(layout, parse_toml_cached), policy, event.model, last_decision
    )
    result = router.route_prompt(event.prompt, pin)
    if may_delegate:
        turn_plan = _plan_turn(router, result, event, origin, store)
    else:
        turn_plan = TurnPlan(router, result.decision, [])

    with store.lock():
        if result.pin != pin:
            store.set_pin(result.pin)
        if decision_to_store := select_decision_to_store(last_decision, turn_plan.decision):
            store.set_last_route(decision_to_store)
        if turn_plan.tasks:
            _store_tasks(router, turn_plan, store)
    return _build_reply(router, result, turn_plan)


def _store_tasks(router: Router, turn_plan: TurnPlan, store: ThreadStore) -> None:
    route, route_profile = turn_plan.decision.route, turn_plan.decision.profile
    tiers = {profile: tier for tier, profile in router.settings.profiles.items()}
    budget = store.get_spawn_budget() or SpawnBudget()
    budget.max_children = turn_plan.budget
    budget.floor = Assignment(route, *(route_profile or router.settings.profiles[route]))
    for task in turn_plan.tasks:
        tier = route if task.profile == route_profile else tiers[task.profile]
        budget.tasks[hash_text(task.name)] = Assignment(tier, *task.profile, task.role)
    store.set_spawn_budget(budget)


def _plan_turn(
    router: Router,
    result: RoutingResult,
    event: HookEvent,
    origin: ThreadOrigin,
    store: ThreadStore,
) -> TurnPlan:
    decision = result.decision
    if not decision.needs_classifier:
        return turn.plan_from_rules(router, decision)
    if not router.settings.classifier_enabled:
        return turn.plan_without_classifier(router, decision, turn.CLASSIFIER_OFF)
    from scaffold.hook.routing import classifier, one_shot

    session = one_shot.CallerSession(event.cwd, origin.provider, store.get_scratch_directory())
    try:
        plan = classifier.classify_request(result.request.text, router, session)
    except (CommandError, ConfigError, FileSystemError, ParseError) as error:
        # The call failed, its response is invalid, or the user's Codex config prevents it.
        return turn.plan_without_classifier(router, decision, str(error))
    return turn.plan_from_classifier(router, decision, plan)


def _build_reply(router: Router, result: RoutingResult, turn_plan: TurnPlan) -> HookReply:
    decision = turn_plan.decision
    warnings = [result.pin_error] if result.pin_error else []
    note = [f"Routing note. The active model is {router.active_model}."]
    if pin := result.pin:
        note.append(f"This thread is pinned to {pin.model} {pin.effort}.")
        warnings += _describe_pin_mismatch(pin, router)
    else:
        note.append(f"Route: {_format_route(decision)}. Reasons: {'; '.join(decision.reasons)}.")
    if warnings:  # `codex exec` does not show the user a hook's message.
        note.append(f"Before any work, tell the user: {' '.join(warnings)}")
    note.append(_format_spawn_instructions(turn_plan))

    user_messages = warnings + (
        [_format_deep_notice(decision)] if decision.route is Route.DEEP else []
    )
    return notify_model(" ".join(note)) | (
        notify_user(" ".join(user_messages)) if user_messages else {}
    )


def _describe_pin_mismatch(pin: ModelPin, router: Router) -> list[str]:
    active_model = router.active_model or ""
    if pin.allows_model(active_model, router.settings.families):
        return []
    pin_description = f"This thread is pinned to {pin.model} {pin.effort}"
    return [f"{pin_description}, but {active_model} is active. Switch with /model."]


def _format_route(decision: RoutingDecision) -> str:
    profile = f" ({' '.join(decision.profile)})" if decision.profile else ""
    return f"{decision.route}{profile}"


def _format_spawn_instructions(turn_plan: TurnPlan) -> str:
    if not turn_plan.tasks:
        return _NO_SPAWN_INSTRUCTION
    task_lines = (
        f"\n- {task.name} ({task.role}, {' '.join(task.profile)}): {task.goal}"
        for task in turn_plan.tasks
    )
    instruction = (
        f"Spawn at most {turn_plan.budget} of these, each once, with only task_name and message:"
    )
    return instruction + "".join(task_lines)


def _format_deep_notice(decision: RoutingDecision) -> str:
    reason_summary = "; ".join(
        [reason for reason in decision.reasons if reason != NO_RULE_REASON][:2]
    )
    return (
        f"{_format_route(decision)}: {reason_summary}. To keep it on your own model, "
        'say "Do not delegate".'
    )
