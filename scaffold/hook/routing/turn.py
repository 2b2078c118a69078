"""Combine the rules' decision and the classifier's plan into the tasks that a turn may spawn."""

import os
from typing import TYPE_CHECKING, NamedTuple

from scaffold.codex.catalog import Profile
from scaffold.hook.policy import WorkKind
from scaffold.hook.routing.decision import TIERS, Route, RoutingDecision
from scaffold.hook.routing.request import ParsedPrompt
from scaffold.hook.routing.router import Router
from scaffold.hook.routing.signals import RequestSignals

if TYPE_CHECKING:
    from scaffold.hook.routing.classifier import ClassifierAssignment, ClassifierPlan

CLASSIFIER_OFF = "the classifier is off"
_MAX_GOAL_LENGTH = 300


class SpawnTask(NamedTuple):
    name: str
    role: str
    profile: Profile
    goal: str


class TurnPlan:
    def __init__(self, router: Router, decision: RoutingDecision, tasks: list[SpawnTask]) -> None:
        self.decision = decision
        self.budget = min(len(tasks), router.settings.max_children.get(decision.route, 0))
        suffix = os.urandom(2).hex()  # Codex rejects a name that the thread has used before.
        self.tasks = [task._replace(name=f"{task.name}_{suffix}") for task in tasks if self.budget]


def plan_from_rules(router: Router, decision: RoutingDecision) -> TurnPlan:
    """Plan at most one task for `decision`.

    A hook cannot change the parent's model, so using another model requires a child agent.
    """
    profile = decision.profile
    if decision.route not in TIERS or profile is None:
        return TurnPlan(router, decision, [])
    if profile.model == router.active_model and not decision.single_agent:
        return TurnPlan(router, decision, [])
    goal = "the user's request"
    if decision.continues:
        goal = "the work that the user has just agreed to, if any is left"
    return TurnPlan(
        router, decision, [SpawnTask("task", router.policy.find_role(decision.work), profile, goal)]
    )


def plan_without_classifier(
    router: Router, decision: RoutingDecision, failure_reason: str
) -> TurnPlan:
    """Plan a turn for which the classifier is disabled, timed out or gave an invalid response.

    Only a route that the rules require gets a child agent.
    """
    decision = decision.add_reason(failure_reason)
    if decision.falls_back_to_deep:
        return plan_from_rules(
            router, _change_route(router, decision, Route.DEEP)._replace(sensitive=True)
        )
    return plan_from_rules(router, decision) if decision.floor else TurnPlan(router, decision, [])


def plan_from_classifier(
    router: Router, decision: RoutingDecision, plan: "ClassifierPlan"
) -> TurnPlan:
    decision = decision.add_reason(f"the classifier chose {plan.route}")
    if plan.continues and router.last_decision and not decision.floor:
        decision = _apply_continuation(router, decision, plan.route)

    sensitive = [_is_sensitive(router, assignment) for assignment in plan.assignments]
    tiers = [
        Route.DEEP if is_sensitive or decision.sensitive else assignment.route
        for assignment, is_sensitive in zip(plan.assignments, sensitive, strict=True)
    ]
    planned_route = max([plan.route, *tiers], key=TIERS.index) if tiers else plan.route
    if decision.floor or decision.continues:
        if planned_route is not decision.route:  # The plan would put all work on a lower tier.
            tiers = [decision.route] * len(tiers)
    elif planned_route is Route.DEEP or not (decision.chosen or decision.single_agent):
        decision = _change_route(router, decision, planned_route)
    decision = decision._replace(sensitive=decision.sensitive or any(sensitive))

    keeps_choice = decision.chosen and decision.route is not Route.DEEP
    if decision.single_agent or keeps_choice or decision.profile is None:
        return plan_from_rules(router, decision)
    if not tiers:  # Even with no assignment, deep work must not run on a lower-tier parent.
        is_deep = decision.route is Route.DEEP
        return plan_from_rules(router, decision) if is_deep else TurnPlan(router, decision, [])
    profiles = router.settings.profiles | {decision.route: decision.profile}
    tasks = [
        SpawnTask(
            assignment.name,
            _select_role(router, decision, assignment),
            profiles[tier],
            _format_goal(assignment),
        )
        for assignment, tier in zip(plan.assignments, tiers, strict=True)
    ]
    if all(router.policy.is_read_only(task.role) for task in tasks):
        return TurnPlan(router, decision._replace(work=WorkKind.READING), tasks)
    return TurnPlan(router, decision._replace(work=WorkKind.BUILDING), tasks)


def _apply_continuation(
    router: Router, decision: RoutingDecision, planned_route: Route
) -> RoutingDecision:
    """Apply the thread's last route, unless `planned_route` is higher or the user chose another."""
    continuation = router.continue_last_route()
    is_raised = planned_route in TIERS and continuation.route in TIERS[: TIERS.index(planned_route)]
    is_overridden = decision.chosen and not continuation.sensitive
    # The parent route persists only if the user requested it.
    is_implicit_parent = continuation.route is Route.PARENT and not continuation.chosen
    if is_raised or is_overridden or is_implicit_parent:
        return decision
    return decision.add_reason(continuation.reasons[0])._replace(
        route=continuation.route,
        profile=continuation.profile,
        chosen=continuation.chosen,
        floor=continuation.floor,
        sensitive=continuation.sensitive,
        continues=True,
    )


def _change_route(router: Router, decision: RoutingDecision, route: Route) -> RoutingDecision:
    profile = router.settings.profiles.get(route)
    return decision._replace(route=route, profile=profile, chosen=False)


def _is_sensitive(router: Router, assignment: "ClassifierAssignment") -> bool:
    signals = RequestSignals(ParsedPrompt(assignment.goal), router.settings.rule_overrides)
    return assignment.sensitive or signals.find_sensitive_work() is not None


def _select_role(
    router: Router, decision: RoutingDecision, assignment: "ClassifierAssignment"
) -> str:
    if decision.read_only and not router.policy.is_read_only(assignment.role):
        return router.policy.find_role(WorkKind.READING)
    return assignment.role


def _format_goal(assignment: "ClassifierAssignment") -> str:
    return " ".join(assignment.goal.split())[:_MAX_GOAL_LENGTH]
