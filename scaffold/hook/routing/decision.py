"""Define the routes, and the routing decision for a request."""

from enum import StrEnum
from typing import NamedTuple

from scaffold.codex.catalog import Profile
from scaffold.hook.policy import WorkKind


class Route(StrEnum):
    ECONOMY = "economy"
    STANDARD = "standard"
    DEEP = "deep"
    PARENT = "parent"  # The parent does the work itself.
    PASSTHROUGH = "passthrough"  # The prompt is conversation, and requests no work.


TIERS = (Route.ECONOMY, Route.STANDARD, Route.DEEP)  # The routes with a model, cheapest first.


class RoutingDecision(NamedTuple):
    route: Route
    profile: Profile | None = None
    reasons: tuple[str, ...] = ()
    work: WorkKind = WorkKind.BUILDING  # Selects the role if there is no classifier plan.
    read_only: bool = False  # The user prohibited file changes.
    chosen: bool = False  # The user requested this route.
    floor: bool = False  # The classifier may not lower the route.
    sensitive: bool = False  # No child may run on a lower tier than the route.
    continues: bool = False  # The route is the thread's last one.
    single_agent: bool = False
    needs_classifier: bool = False
    falls_back_to_deep: bool = False  # Use the deep route if the classifier fails.

    def add_reason(self, reason: str) -> "RoutingDecision":
        return self._replace(reasons=(*self.reasons, reason))


def select_decision_to_store(
    last_decision: RoutingDecision | None, decision: RoutingDecision
) -> RoutingDecision | None:
    """Return the decision that a later continuation, such as "go ahead", refers to."""
    if decision.route is Route.PASSTHROUGH:
        return last_decision
    if last_decision is None or last_decision.route is not Route.DEEP:
        return decision
    # A question, or a small task between a plan and its approval, does not end deep work.
    is_side_request = decision.route is Route.ECONOMY and not (
        decision.work.changes_files and last_decision.work.changes_files
    )
    is_kept_by_parent = decision.route is Route.PARENT and not decision.chosen
    return last_decision if is_side_request or is_kept_by_parent else decision
