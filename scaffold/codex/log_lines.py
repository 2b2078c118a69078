"""Classify a log's lines without decoding them, since nearly all of its bytes are conversation.

Codex starts each line with `{"timestamp":"...","ordinal":N,"type":"...","payload":{"type":"..."`.
The bytes in TYPE_WINDOW include both types and exclude the timestamp and the ordinal, so they take
few distinct values, and a dictionary lookup classifies a line. Any other layout is OTHER.
"""

import re
from enum import Enum, auto

TYPE_WINDOW = slice(55, 115)
# In a log with no ordinals, the window starts this many bytes into the record's type.
_TYPE_OFFSET = 7
_TYPES_PATTERN = re.compile(rb'(?:[\w,"]*":")?(\w+)","payload":\{(?:"type":"(\w+)|("full":true))?')
_MAX_CACHED_WINDOWS = 4096


class LineKind(Enum):
    REQUEST = auto()
    TOKEN_COUNT = auto()
    COMPLETED_ITEM = auto()
    SCRIPT = auto()  # A call in code mode.
    OTHER = auto()


_KINDS_BY_TYPE = {
    b"token_usage_record": LineKind.REQUEST,
    b"turn_context": LineKind.OTHER,
    b"world_state": LineKind.OTHER,
}
_KINDS_BY_PAYLOAD_TYPE = {
    b"token_count": LineKind.TOKEN_COUNT,
    b"item_completed": LineKind.COMPLETED_ITEM,
    b"custom_tool_call": LineKind.SCRIPT,
    b"function_call": LineKind.OTHER,
    b"task_complete": LineKind.OTHER,
    b"turn_aborted": LineKind.OTHER,
}


class _LineKindCache(dict[bytes, LineKind | None]):
    def __missing__(self, window: bytes) -> LineKind | None:
        if len(self) >= _MAX_CACHED_WINDOWS:
            self.clear()
        kind = self[window] = _classify_window(window)
        return kind


def _classify_window(window: bytes) -> LineKind | None:
    match = _TYPES_PATTERN.match(window)
    if match is None:
        return LineKind.OTHER
    record_type, payload_type, is_full_snapshot = match.groups()
    if payload_type:
        # The window may end within this long name.
        is_settings = payload_type.startswith(b"thread_settings")
        return LineKind.OTHER if is_settings else _KINDS_BY_PAYLOAD_TYPE.get(payload_type)
    if is_full_snapshot:  # The turn context that follows it has the same model.
        return None
    for name, kind in _KINDS_BY_TYPE.items():
        if record_type in (name, name[_TYPE_OFFSET:]):
            return kind
    # The payload's type is not its first field, so only decoding can tell.
    return LineKind.OTHER if record_type.endswith((b"sg", b"_item")) else None


# Maps `line[TYPE_WINDOW]` to the line's kind, or to None if the line has no effect on usage.
LINE_KINDS = _LineKindCache()
