"""Decode Codex's log records, one per line. Only the types and fields in use are declared."""

import re
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0, le=2**53)]
Time = Annotated[datetime, Meta(tz=True)]


class Tokens(Struct, frozen=True, gc=False):
    """Token counts. Input includes cache reads and writes, and output includes reasoning."""

    input_tokens: Count
    output_tokens: Count
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    reasoning_output_tokens: Count = 0


class _BaseLogRecord(Struct, kw_only=True, gc=False):
    timestamp: Time
    ordinal: int | None = None  # The index in the thread's history. Absent in old logs.


# The first line of a log


class ThreadSpawnSource(Struct):
    parent_thread_id: str | None = None
    agent_role: str | None = None


class SubagentSource(Struct):
    thread_spawn: ThreadSpawnSource | None = None
    other: str | None = None


class SessionSource(Struct):
    subagent: SubagentSource | str | None = None
    internal: str | None = None


class GitState(Struct, frozen=True, gc=False):
    commit_hash: str | None = None
    repository_url: str | None = None
    branch: str | None = None


class HistoryBase(Struct):
    """Present if the thread's earlier history is stored in another log."""


class SessionMeta(Struct):
    id: str
    cwd: str | None = None
    thread_source: str | None = None  # The value of `codex exec --thread-source`.
    session_id: str | None = None  # The root thread's id.
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_base: HistoryBase | None = None
    subagent_history_start_ordinal: int | None = None  # Lower ordinals are the parent's.
    agent_role: str | None = None
    agent_path: str | None = None
    source: SessionSource | str | None = None
    git: GitState | None = None


class SessionMetaRecord(_BaseLogRecord, tag="session_meta"):
    payload: SessionMeta


# Events


class ThreadSettings(Struct):
    model: str | None = None
    service_tier: str | None = None


class ThreadSettingsEvent(Struct, tag="thread_settings_applied"):
    thread_settings: ThreadSettings


class CumulativeUsage(Struct):
    total_token_usage: Tokens
    last_token_usage: Tokens | None = None


class RateLimit(Struct):
    used_percent: float
    window_minutes: int | None = None
    resets_at: int | None = None


class RateLimits(Struct):
    """The account-wide rate limits. Present only with a ChatGPT login."""

    limit_id: str | None = None
    primary: RateLimit | None = None
    secondary: RateLimit | None = None


class TokenCount(Struct, tag="token_count"):
    """An event logged after each request, and repeated at other times. Old logs have only these."""

    info: CumulativeUsage | None = None
    rate_limits: RateLimits | None = None


class TurnErrorPayload(Struct):
    """The error of a failed turn. Its message may quote a prompt, so it is not decoded."""


class TurnEnd(Struct, tag="task_complete"):
    error: TurnErrorPayload | None = None


class TurnAborted(Struct, tag="turn_aborted"):
    pass


class CompletedItem(Struct):
    type: str
    id: str | None = None
    kind: str | None = None
    agent_thread_id: str | None = None


class ItemCompleted(Struct, tag="item_completed"):
    item: CompletedItem


class EventRecord(_BaseLogRecord, tag="event_msg"):
    payload: ThreadSettingsEvent | TokenCount | TurnEnd | TurnAborted | ItemCompleted


# The conversation


class MessageContent(Struct):
    text: str = ""


class MessageItem(Struct, tag="message"):
    role: str


class FunctionCallItem(Struct, tag="function_call"):
    name: str
    call_id: str


class FunctionCallOutputItem(Struct, tag="function_call_output"):
    call_id: str
    output: str | list[MessageContent] = ""


class CustomToolCallItem(Struct, tag="custom_tool_call"):
    """In code mode, `input` is a script that calls the tools."""

    call_id: str = ""
    input: str = ""


class CustomToolCallOutputItem(FunctionCallOutputItem, tag="custom_tool_call_output"):
    pass


class ReasoningItem(Struct, tag="reasoning"):
    pass


class ResponseItemRecord(_BaseLogRecord, tag="response_item"):
    payload: (
        MessageItem
        | FunctionCallItem
        | FunctionCallOutputItem
        | CustomToolCallItem
        | CustomToolCallOutputItem
        | ReasoningItem
    )


# Turns and requests


class TurnContext(Struct):
    model: str
    effort: str | None = None
    turn_id: str | None = None
    multi_agent_version: str | None = None


class TurnContextRecord(_BaseLogRecord, tag="turn_context"):
    payload: TurnContext


class ModelState(Struct):
    model: str


class WorldStateValues(Struct):
    model: ModelState | None = None


class WorldStateChange(Struct):
    state: WorldStateValues


class WorldStateRecord(_BaseLogRecord, tag="world_state"):
    """In Codex 0.173.0, the only record of a model switch within a turn."""

    payload: WorldStateChange


class RequestUsage(Struct, gc=False):
    usage: Tokens
    thread_id: str | None = None
    response_id: str | None = None
    model: str | None = None  # Codex 0.173.0 logs it only in the turn context.


class TokenUsageRecord(_BaseLogRecord, tag="token_usage_record"):
    payload: RequestUsage


LogRecord = (
    TokenUsageRecord | EventRecord | ResponseItemRecord | TurnContextRecord | WorldStateRecord
)

# Each raises ValueError, including for an undeclared record type.
decode_session_meta = msgspec.json.Decoder(SessionMetaRecord).decode
decode_usage_record = msgspec.json.Decoder(TokenUsageRecord).decode
decode_record = msgspec.json.Decoder(LogRecord).decode

# Inside a JSON string, the quotes would be escaped.
_USAGE_TYPE_PATTERN = re.compile(rb'"(?:token_usage_record|token_count|turn_context)"[^:]')


def may_contain_usage(line: bytes) -> bool:
    """Return True if `line`, which `decode_record` rejected, may contain token counts.

    A well-formed record of an unknown type contains none.
    """
    is_malformed = not line.isspace() and _find_syntax_error(line) is not None
    return is_malformed or _USAGE_TYPE_PATTERN.search(line) is not None


def is_truncated(line: bytes) -> bool:
    """Return True if `line` is an incomplete prefix of a JSON record."""
    return not line.isspace() and "truncated" in (_find_syntax_error(line) or "")


def _find_syntax_error(line: bytes) -> str | None:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (ValueError, RecursionError) as error:
        return str(error)
    return None
