"""Match a log's delegation calls with their outputs, to find polls, interrupts and failures."""

import re
from datetime import datetime

from msgspec import Struct

from scaffold.codex.log_records import CompletedItem, FunctionCallOutputItem
from scaffold.usage import spawns
from scaffold.usage.accumulator import UsageAccumulator
from scaffold.usage.threads import PollKind

SCRIPT_CALL_MARKER = b"_agent("  # Every script that calls a delegation tool contains this.
_SPAWN, _WAIT, _INTERRUPT, _SLEEP = "spawn_agent", "wait_agent", "interrupt_agent", "sleep"
_SCRIPT_CALL_PATTERN = rf"tools\.\w*?({_SPAWN}|{_WAIT}|{_INTERRUPT})\("
_TIMEOUT_PATTERN = r'"timed_out":\s*true'
_SLEEP_OUTPUT_PREFIX = "Wall time"  # A denied or invalid call has an error message instead.


class _PendingCall(Struct):
    tools: list[str]  # A script can call several.
    is_script: bool
    request_number: int  # Of the request that made the call.
    started_count: int = 0  # The number of children that it has started.


class ToolCallTracker:
    def __init__(self, accumulator: UsageAccumulator) -> None:
        self.pending_calls: dict[str, _PendingCall] = {}  # Keyed by call id.
        # The last poll, and the number of the request that its end caused.
        self.poll: PollKind | None = None
        self.poll_request_number = 0
        self._accumulator = accumulator
        self._is_delegating = False

    def process_call(self, call_id: str, tool: str, request_number: int) -> None:
        self._is_delegating = self._is_delegating or tool in (_SPAWN, _WAIT)
        # An agent that works alone may sleep for other reasons, such as a running build.
        if tool in (_SPAWN, _WAIT, _INTERRUPT) or (tool == _SLEEP and self._is_delegating):
            self.pending_calls[call_id] = _PendingCall([tool], False, request_number)

    def process_script(self, call_id: str, script: str, request_number: int) -> None:
        if tools := re.findall(_SCRIPT_CALL_PATTERN, script):
            self._is_delegating = True
            self.pending_calls[call_id] = _PendingCall(tools, True, request_number)

    def process_activity(self, item: CompletedItem, timestamp: datetime) -> None:
        """Process an item of type SubAgentActivity."""
        if item.kind == "interrupted" and item.id:
            self._accumulator.add_interrupt(item.id, timestamp, item.agent_thread_id or "")
        elif item.kind == "started":
            for call in self.pending_calls.values():
                call.started_count += 1

    def process_output(self, item: FunctionCallOutputItem, timestamp: datetime) -> None:
        if (call := self.pending_calls.pop(item.call_id, None)) is None:
            return
        output = item.output
        text = output if isinstance(output, str) else "\n".join(part.text for part in output)
        if _WAIT in call.tools and re.search(_TIMEOUT_PATTERN, text):
            self.poll, self.poll_request_number = PollKind.WAIT_TIMEOUT, call.request_number + 1
        elif _SLEEP in call.tools and text.startswith(_SLEEP_OUTPUT_PREFIX):
            self.poll, self.poll_request_number = PollKind.SLEEP, call.request_number + 1
        elif _INTERRUPT in call.tools and text.startswith("{"):  # Older logs have no activity item.
            self._accumulator.add_interrupt(item.call_id, timestamp, "")
        if _SPAWN in call.tools:
            failures = (
                spawns.parse_script_failures(text, has_started_child=call.started_count > 0)
                if call.is_script
                else spawns.parse_call_failures(text)
            )
            for index, failure in enumerate(failures):
                self._accumulator.add_spawn_failure((item.call_id, index), timestamp, failure)
