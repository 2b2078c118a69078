"""Handle the events of a routed setup: route each prompt, then enforce the route on delegation."""

from scaffold.codex.layout import Layout
from scaffold.hook import events, replies
from scaffold.hook.events import HookEvent
from scaffold.hook.guard import handlers
from scaffold.hook.policy import GuardPolicy
from scaffold.hook.replies import HookReply


def handle_event(event: HookEvent, policy: GuardPolicy, layout: Layout) -> HookReply:
    """Dispatch `event`, importing only the modules that its handler needs."""
    if event.name == events.TOOL_CALL and event.is_delegation:
        from scaffold.hook.routed import delegation

        return handlers.handle_event(event, policy, layout, [delegation.check_route])
    if event.name == events.PROMPT:
        from scaffold.hook.routed import prompts

        if not event.is_from_user():
            return {}
        notices, is_over_budget = handlers.begin_prompt(event, policy, layout)
        reply = prompts.route_prompt(event, policy, layout, may_delegate=not is_over_budget)
        return replies.merge_notices(reply, notices)
    if event.name == events.SESSION_END:
        from scaffold.hook.routed.routing_state import ThreadStore

        ThreadStore(event.session_id).end_session()
    return handlers.handle_event(event, policy, layout)
