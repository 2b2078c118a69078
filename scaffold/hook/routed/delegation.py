"""Check a spawn or a follow-up against its turn's route, and set a child's role and model."""

from scaffold.codex.catalog import EFFORTS
from scaffold.hook import events
from scaffold.hook.events import HookEvent
from scaffold.hook.guard.context import Decision, Deny, Rewrite, RuleContext
from scaffold.hook.guard.spawn_rules import NESTED_SPAWN_DENIAL
from scaffold.hook.policy import WorkKind
from scaffold.hook.routed.routing_state import Assignment, SpawnBudget, ThreadStore
from scaffold.hook.routing.decision import TIERS, Route
from scaffold.hook.threads import hash_text, parse_toml_cached


def check_route(event: HookEvent, context: RuleContext) -> Decision:
    """Decide `event`, and store its claim on the turn's budget. The caller holds the lock."""
    if event.is_in_child:
        return Deny(NESTED_SPAWN_DENIAL)
    if event.has_legacy_spawn_tool:
        cause = (
            f"Codex gives {event.model} its older spawn tools, which routing cannot use. "
            "To delegate, switch to a newer model with /model, or update Codex."
        )
        return Deny(f"Do the work yourself, and tell the user: {cause}", user_message=cause)

    store = ThreadStore(event.session_id, event.turn_id)
    budget = store.get_spawn_budget() or _create_promptless_budget(context, store)
    if not budget.max_children or budget.floor is None:
        return Deny("This turn's route allows no child. Do the work yourself.")
    decision: Decision
    if event.action == events.SPAWN:
        name_hash = hash_text(event.target)
        decision = _check_spawn(event, context, budget, store)
    else:
        worker = context.state.find_worker(event.target)
        name_hash = worker.name_hash if worker else hash_text(event.target)
        decision = _check_follow_up(name_hash, budget, budget.floor, store.get_child(name_hash))
    if isinstance(decision, Deny):
        return decision
    if name_hash not in budget.claims and len(budget.claims) >= budget.max_children:
        return Deny(f"This turn has used its {budget.max_children} children. Do the rest yourself.")
    budget.claims.setdefault(name_hash, hash_text(event.call_id))
    store.set_spawn_budget(budget)
    # The model of a user-defined role is unknown, so such a child satisfies no later floor.
    if decision and decision.arguments["agent_type"] in context.policy.roles:
        store.add_child(name_hash, budget.tasks[name_hash])
    return decision


def _check_spawn(
    event: HookEvent, context: RuleContext, budget: SpawnBudget, store: ThreadStore
) -> Deny | Rewrite:
    name_hash, call_hash, policy = hash_text(event.target), hash_text(event.call_id), context.policy
    if budget.is_promptless and budget.floor:
        is_listed = event.requested_role in policy.roles
        role = event.requested_role if is_listed else policy.find_role(WorkKind.BUILDING)
        budget.tasks.setdefault(name_hash, budget.floor._replace(role=role))
    if (task := budget.tasks.get(name_hash)) is None:
        return Deny("Use a task_name from this turn's routing note, or do the work yourself.")
    if budget.claims.get(name_hash, call_hash) != call_hash:
        return Deny("That task was spawned already. Wait for it, or do the work yourself.")
    routed_arguments = {
        "task_name": event.arguments.get("task_name"),
        "message": event.arguments.get("message"),
        "agent_type": _find_user_defined_role(event, context, store) or task.role,
        "model": task.model,
        "reasoning_effort": task.effort,
        "fork_turns": "none",  # Codex copies the whole history for any number of turns.
    }
    return Rewrite(dict.fromkeys(event.arguments) | routed_arguments)


def _check_follow_up(
    name_hash: str, budget: SpawnBudget, floor: Assignment, child: Assignment | None
) -> Deny | None:
    is_of_this_plan = name_hash in budget.tasks and name_hash in budget.claims
    if is_of_this_plan or (child and _compute_rank(child) >= _compute_rank(floor)):
        return None
    return Deny(
        f"This turn's route needs {floor.model} {floor.effort}, and that agent was not spawned "
        "at this level. Spawn a new one, with a task_name from the routing note if there is one."
    )


def _compute_rank(assignment: Assignment) -> tuple[int, int]:
    effort_rank = EFFORTS.index(assignment.effort) if assignment.effort in EFFORTS else 0
    return TIERS.index(Route(assignment.tier)), effort_rank


def _create_promptless_budget(context: RuleContext, store: ThreadStore) -> SpawnBudget:
    """Return a budget on the last route, for a turn that has no prompt and no routing note.

    Codex starts such turns itself while it works on a goal.
    """
    from scaffold.hook.routing import settings

    last_decision = store.get_last_route()
    if store.get_pin() or (
        last_decision and last_decision.route is Route.PARENT and last_decision.chosen
    ):
        return SpawnBudget()
    routing_settings = settings.read_settings(context.layout, parse_toml_cached)
    route, profile = Route.STANDARD, routing_settings.profiles[Route.STANDARD]
    if last_decision and last_decision.route in TIERS and last_decision.profile:
        route, profile = last_decision.route, last_decision.profile
    budget = SpawnBudget()
    budget.max_children, budget.is_promptless = routing_settings.max_children[route], True
    budget.floor = Assignment(route, *profile)
    return budget


def _find_user_defined_role(
    event: HookEvent, context: RuleContext, store: ThreadStore
) -> str | None:
    """Return the user-defined role that `event` requests, if any.

    Return None for sensitive work, because a model in the role file overrides the routed model.
    """
    role = event.requested_role
    if not role or role in context.policy.roles:
        return None
    from scaffold.codex.roles import BUILT_IN

    last_decision = store.get_last_route()
    return None if role in BUILT_IN or (last_decision and last_decision.sensitive) else role
