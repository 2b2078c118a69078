"""Request a route and a plan from a low-cost model, and validate its response."""

import json
import re
from typing import NamedTuple

from scaffold.hook.routing import one_shot
from scaffold.hook.routing.decision import TIERS, Route, RoutingDecision
from scaffold.hook.routing.router import Router
from scaffold.system.errors import ParseError
from scaffold.system.files import Table

_MAX_ASSIGNMENTS = 8
_MAX_REQUEST_LENGTH = 16_000
_INSTRUCTIONS = """\
You route requests for a coding agent. Never carry a request out, and call no tool.
A request may be in any language. Judge the work that it asks for, not the words in it.

Routes:
- economy: lookups, small mechanical edits, running known commands.
- standard: ordinary features, fixes, tests and reviews.
- deep: work on security, payments, destructive data changes, concurrency or incidents; \
architecture; hard debugging; another try after a failed one.
- parent: work that cannot be handed over, or that the user asks not to delegate.
- passthrough: conversation that asks for no work.
When in doubt between two tiers for risky work, take the higher. If the user asks for a tier, \
take that one, unless the work belongs under deep.

You do not see the conversation. Set `continues` if the request approves, corrects or extends \
the work before it, and not if it starts something else.

List the assignments that are worth a separate agent: none for parent and passthrough, and at most \
{caps}. Each has a name of lowercase letters, digits and underscores, a role, its own tier, a \
one-sentence goal, and whether it is sensitive (security, payments, destructive data changes, \
concurrency or an incident). If the user wants a plan, an answer or no changes, give a role that \
only reads or reviews.

Roles: {roles}.
"""
_PROMPT_TEMPLATE = """\
Classify the request below.
{history}
The request, as a JSON string:
{request}
"""


class ClassifierAssignment(NamedTuple):
    name: str
    role: str
    route: Route
    goal: str
    sensitive: bool


class ClassifierPlan(NamedTuple):
    route: Route
    continues: bool
    assignments: list[ClassifierAssignment]


def classify_request(
    request: str, router: Router, session: one_shot.CallerSession
) -> ClassifierPlan:
    """Return the classifier's plan for `request`.

    Raise ParseError if the response is invalid, and CommandError if the call fails or times out.
    The error message becomes a reason in the routing note.
    """
    settings, roles = router.settings, router.policy.roles
    instructions = _INSTRUCTIONS.format(
        caps=", ".join(f"{settings.max_children[tier]} for {tier}" for tier in TIERS),
        roles=", ".join(f"{name} ({router.policy.get_work_kind(name)})" for name in roles),
    )
    prompt = _PROMPT_TEMPLATE.format(
        history=_describe_history(router.last_decision), request=_encode_request(request)
    )
    call = one_shot.ClassifierCall(
        settings.classifier, instructions, prompt, _build_schema(list(roles))
    )
    response = one_shot.run_classifier(call, session, settings.timeout)
    try:
        return _parse_plan(json.loads(response), list(roles))
    except (ValueError, TypeError, LookupError):
        raise ParseError("the classifier's answer was invalid") from None


def _describe_history(last_decision: RoutingDecision | None) -> str:
    if last_decision is None:
        return "No work came before it."
    sensitivity_note = ", and it was sensitive" if last_decision.sensitive else ""
    return f"The route of the work before it was {last_decision.route}{sensitivity_note}."


def _encode_request(request: str) -> str:
    if len(request) > _MAX_REQUEST_LENGTH:
        half = _MAX_REQUEST_LENGTH // 2
        request = f"{request[:half]}\n[...]\n{request[-half:]}"
    # For a plain $name, Codex would add the user's skill of that name to the request.
    return json.dumps(request, ensure_ascii=False).replace("$", "\\u0024")


def _build_schema(roles: list[str]) -> Table:
    def build_object_schema(**fields: Table) -> Table:
        return {
            "type": "object",
            "properties": fields,
            "required": list(fields),
            "additionalProperties": False,
        }

    assignment = build_object_schema(
        name={"type": "string"},
        role={"type": "string", "enum": roles},
        route={"type": "string", "enum": TIERS},
        goal={"type": "string"},
        sensitive={"type": "boolean"},
    )
    return build_object_schema(
        continues={"type": "boolean"},
        route={"type": "string", "enum": list(Route)},
        assignments={"type": "array", "items": assignment},
    )


def _parse_plan(response: Table, roles: list[str]) -> ClassifierPlan:
    route, entries = Route(response["route"]), response["assignments"]
    if not isinstance(entries, list) or len(entries) > _MAX_ASSIGNMENTS:
        raise ValueError(f"`assignments` is not a list of at most {_MAX_ASSIGNMENTS} entries")
    assignments = [_parse_assignment(entry, roles) for entry in entries]
    if len({assignment.name for assignment in assignments}) < len(assignments):
        raise ValueError("two assignments have the same `name`")
    return ClassifierPlan(
        route, response.get("continues") is True, assignments if route in TIERS else []
    )


def _parse_assignment(entry: Table, roles: list[str]) -> ClassifierAssignment:
    assignment = ClassifierAssignment(**entry)._replace(route=Route(entry["route"]))
    is_valid = (
        re.fullmatch("[a-z0-9_]{1,48}", assignment.name)
        and assignment.role in roles
        and assignment.route in TIERS
        and isinstance(assignment.goal, str)
        and assignment.goal.strip()
        and isinstance(assignment.sensitive, bool)
    )
    if not is_valid:
        raise ValueError("an assignment does not match the schema")
    return assignment
