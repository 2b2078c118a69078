"""Stop delegated work once a session's cost reaches its budget."""

from scaffold.hook.events import HookEvent
from scaffold.hook.guard.context import Decision, Deny, RuleContext


def check_budget(event: HookEvent, context: RuleContext) -> Decision:
    if not context.is_over_budget:
        return None
    if event.is_in_child:
        return Deny(
            "The session's budget is spent, and every further tool call is denied. Stop now, and "
            "report in your final answer what is done and what is left."
        )
    if event.is_delegation:
        return Deny(format_budget_instruction(context))
    return None


def format_budget_instruction(context: RuleContext) -> str:
    """Return the text for the parent. It relays the notice, which `codex exec` does not show."""
    return (
        "Give workers no more work, and do not take theirs over unless the user asks you to. "
        f"Tell the user: {format_budget_notice(context)}"
    )


def format_budget_notice(context: RuleContext) -> str:
    return (
        f"This session has cost {format_cost(context.state.cost)} at list prices, and its budget "
        f"is {format_cost(context.policy.session_budget or 0)}, so no worker may run. "
        f"To raise it, {context.format_limit_remedy('--session-budget', context.state.cost)}."
    )


def format_cost(cost: float) -> str:
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"
