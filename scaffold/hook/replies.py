"""Build the replies that Codex accepts from a hook. It ignores a reply with an unknown field."""

from collections.abc import Mapping

from scaffold.hook import events
from scaffold.system.files import get_subtable

HookReply = dict[str, object]  # Merge two with `|`. An empty reply lets Codex continue.

_MESSAGE_PREFIX = "orchestrator: "


def deny_tool_call(reason: str) -> HookReply:
    return _build_reply(
        events.TOOL_CALL, permissionDecision="deny", permissionDecisionReason=reason
    )


def rewrite_tool_input(arguments: Mapping[str, object]) -> HookReply:
    """Allow the tool call, and replace all of its arguments with `arguments`."""
    return _build_reply(events.TOOL_CALL, permissionDecision="allow", updatedInput=arguments)


def notify_model(text: str, event_name: str = events.PROMPT) -> HookReply:
    return _build_reply(event_name, additionalContext=text)


def continue_turn(instruction: str) -> HookReply:
    """Make an agent that is about to stop continue with `instruction`."""
    return {"decision": "block", "reason": instruction}


def notify_user(text: str) -> HookReply:
    return {"systemMessage": _MESSAGE_PREFIX + text}


def add_user_message(reply: HookReply, text: str) -> HookReply:
    """Return `reply` with `text` appended to its message for the user."""
    return reply | notify_user(f"{_get_user_message(reply)} {text}".lstrip()) if text else reply


def merge_notices(first: HookReply, second: HookReply) -> HookReply:
    """Return the concatenated notices of two replies to a prompt."""
    notes = (
        get_subtable(reply, "hookSpecificOutput").get("additionalContext")
        for reply in (first, second)
    )
    reply = first | notify_model("\n".join(filter(None, notes)))
    return add_user_message(reply, _get_user_message(second))


def _get_user_message(reply: HookReply) -> str:
    return str(reply.get("systemMessage", "")).removeprefix(_MESSAGE_PREFIX)


def _build_reply(event_name: str, **fields: object) -> HookReply:
    return {"hookSpecificOutput": {"hookEventName": event_name, **fields}}
