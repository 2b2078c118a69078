"""Read a thread's logs, and count each of its requests once.

A request can appear in the logs several times:
- A fork may start with a replay of its source thread.
- A thread has several logs after the user edits a message, or when a log was copied.
- Codex writes a usage record for it, and then a running total that includes it. Older releases
  write only the total, and one thread can be written by several releases.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from scaffold.codex import log_records, prices
from scaffold.codex.log_files import INCOMPLETE_LINE
from scaffold.codex.log_lines import LINE_KINDS, TYPE_WINDOW, LineKind
from scaffold.codex.log_records import SessionMetaRecord
from scaffold.codex.price_library import UNKNOWN_MODEL
from scaffold.usage import spawns
from scaffold.usage.accumulator import RequestContext, UsageAccumulator, require_valid_time
from scaffold.usage.running_totals import RunningTotals
from scaffold.usage.threads import SpawnFailure, ThreadKind
from scaffold.usage.tool_calls import SCRIPT_CALL_MARKER, ToolCallTracker

_LIMITS_KEY = b'"rate_limits":'
_FILE_CHANGE_MARKER = b'"type":"FileChange"'
_MAX_ITEM_TYPE_OFFSET = 400
# A worker in Orca runs in the TUI, which has no --thread-source. It is identified by having no
# spawn tools, and by the start of its first prompt.
_TUI_SOURCE, _TUI_WORKER_PROMPT = "cli", b'"text":"Read the task file '


class LogReader:
    """Read the records after a log's opening line, and add their usage to `accumulator`."""

    def __init__(self, opening: SessionMetaRecord, accumulator: UsageAccumulator) -> None:
        self.has_corrupt_record = False
        self.has_incomplete_line = False
        self.request_count = 0  # Includes duplicates, and requests outside the period.

        self._meta = meta = opening.payload
        self._start_time = opening.timestamp
        self._accumulator, self._thread = accumulator, accumulator.thread
        self._calls = ToolCallTracker(accumulator)

        self._is_in_replay = meta.forked_from_id is not None and (
            meta.history_base is None or meta.subagent_history_start_ordinal is not None
        )
        # Until the model responds in this log, a running total repeats that of an earlier log.
        self._has_response = meta.history_base is None

        self._may_be_tui_worker = (
            meta.source == _TUI_SOURCE and self._has_response and not meta.forked_from_id
        )
        self._is_seeking_prompt = False

        self._model = UNKNOWN_MODEL
        self._effort: str | None = None
        self._tier: str | None = None
        self._context: RequestContext = (UNKNOWN_MODEL, None, None, None)
        self._turn_start = opening.timestamp
        self._last_request: datetime | None = None  # Within the current turn.

        self._totals = RunningTotals()
        self._undecoded_total: bytes | None = None  # More recent than `_totals`.
        self._next_total_is_counted = False
        # The end of the last token_count line whose rate limits were recorded.
        self._limits_suffix: bytes | tuple[()] = ()

    def read_records(self, lines: Iterator[bytes]) -> None:
        request_lines: list[bytes] = []  # Deferred until another line is decoded.
        try:
            self._read_lines(lines, request_lines)
        finally:  # The requests before a read error still count.
            self._process_request_lines(request_lines)
            self._end_turn()

    def _read_lines(self, lines: Iterator[bytes], request_lines: list[bytes]) -> None:
        """Process `lines`. This loop takes most of the command's time, so it decodes few lines."""
        is_child = self._thread.kind is ThreadKind.CHILD
        request, token_count = LineKind.REQUEST, LineKind.TOKEN_COUNT
        completed_item, script = LineKind.COMPLETED_ITEM, LineKind.SCRIPT
        self._read_while_pending(lines)
        expects_total, limits_suffix = self._next_total_is_counted, self._limits_suffix
        for line in lines:
            kind = LINE_KINDS[line[TYPE_WINDOW]]
            if kind is None:
                continue
            if kind is request:
                request_lines.append(line)
                expects_total = True
                continue
            if kind is token_count:
                if expects_total and line.endswith(limits_suffix):
                    self._undecoded_total, expects_total = line, False
                    continue
            elif kind is completed_item:
                if not is_child or line.find(_FILE_CHANGE_MARKER, 0, _MAX_ITEM_TYPE_OFFSET) < 0:
                    continue
            elif kind is script and line.find(SCRIPT_CALL_MARKER, TYPE_WINDOW.stop) < 0:
                continue
            if request_lines:
                self._process_request_lines(request_lines)
            self._next_total_is_counted = expects_total
            self._process_line(line)
            self._read_while_pending(lines)
            expects_total, limits_suffix = self._next_total_is_counted, self._limits_suffix

    def _read_while_pending(self, lines: Iterator[bytes]) -> None:
        """Decode every line while a response, a prompt or the output of a call is expected."""
        while not self._has_response or self._calls.pending_calls or self._is_seeking_prompt:
            if (line := next(lines, None)) is None:
                return
            self._process_line(line)

    def _process_line(self, line: bytes) -> None:
        try:
            record: log_records.LogRecord = log_records.decode_record(line)
        except (ValueError, RecursionError):
            self._process_undecodable_line(line)
            return
        if self._is_in_replay:
            self._check_replay_boundary(record.ordinal)
        if type(record) is log_records.TokenUsageRecord:
            self._process_request(record)
        elif type(record) is log_records.EventRecord:
            self._process_event(record, line)
        elif type(record) is log_records.TurnContextRecord:
            self._process_turn(record.payload, record.timestamp)
        elif self._is_in_replay:
            pass
        elif type(record) is log_records.ResponseItemRecord:
            self._process_item(record)
        elif type(record) is log_records.WorldStateRecord and (state := record.payload.state.model):
            self._set_model(state.model, record.timestamp)

    def _process_undecodable_line(self, line: bytes) -> None:
        if line == INCOMPLETE_LINE:
            self.has_incomplete_line = True
        elif LINE_KINDS[line[TYPE_WINDOW]] and log_records.may_contain_usage(line):
            self.has_corrupt_record = True

    # A fork's replay

    def _check_replay_boundary(self, ordinal: int | None) -> None:
        """End the replay if `ordinal` has reached the boundary that the opening record names.

        The first original turn ends it too: older logs name no boundary, and
        `codex migrate-rollouts` moves it to the end of the log.
        """
        boundary = self._meta.subagent_history_start_ordinal
        if ordinal is not None and boundary is not None and ordinal >= boundary:
            self._is_in_replay, self._tier = False, None
            self._update_context()

    def _is_replayed_turn(self, turn: log_records.TurnContext, timestamp: datetime) -> bool:
        """Return True if `turn` started before the fork.

        A replay gets new timestamps, but keeps its turn ids, which sort by time.
        """
        if turn.turn_id and _is_uuid7(turn.turn_id) and _is_uuid7(self._meta.id):
            return turn.turn_id < self._meta.id
        # A replay is written at once.
        return timestamp - self._start_time < timedelta(seconds=1)

    # Requests

    def _process_request_lines(self, lines: list[bytes]) -> None:
        """Process and clear `lines`, which are consecutive usage records."""
        try:
            records = list(map(log_records.decode_usage_record, lines))
        except (ValueError, RecursionError):
            records = []
        thread_id, models = self._thread.id, (self._model, None)
        ordinary_records = [
            record
            for record in records
            if record.payload.thread_id == thread_id and record.payload.model in models
        ]
        if len(ordinary_records) == len(lines):
            self._count_requests(ordinary_records)
        else:
            for line in lines:
                self._process_line(line)
        lines.clear()

    def _process_request(self, record: log_records.TokenUsageRecord) -> None:
        request, timestamp = record.payload, record.timestamp
        self._next_total_is_counted = self._has_response = True
        if request.thread_id != self._thread.id and (request.thread_id or self._is_in_replay):
            return
        if request.model and request.model != self._model:
            self._set_model(request.model, timestamp)
        self._count_requests([record])

    def _process_total(self, info: log_records.CumulativeUsage, timestamp: datetime) -> None:
        if self._next_total_is_counted:
            self._next_total_is_counted, self._undecoded_total = False, None
            self._totals.register_total(info)
            return
        if line := self._undecoded_total:
            self._next_total_is_counted = True
            self._process_line(line)
            self._next_total_is_counted, self._undecoded_total = False, None
        tokens = self._totals.register_total(info)
        if tokens and self._has_response and not self._is_in_replay:
            total = info.total_token_usage
            response_id = f"{timestamp.timestamp()} {total.input_tokens} {total.output_tokens}"
            request = log_records.RequestUsage(tokens, response_id=response_id)
            self._count_requests([log_records.TokenUsageRecord(request, timestamp=timestamp)])

    def _count_requests(self, records: list[log_records.TokenUsageRecord]) -> None:
        poll_index = self._calls.poll_request_number - self.request_count - 1
        self.request_count += len(records)
        parts = [(records, self._context)]
        if 0 <= poll_index < len(records):
            parts = [
                (records[:poll_index], self._context),
                ([records[poll_index]], (*self._context[:3], self._calls.poll)),
                (records[poll_index + 1 :], self._context),
            ]
        for part, context in parts:
            self._last_request = self._accumulator.add_requests(part, context) or self._last_request

    # Turns and settings

    def _process_turn(self, turn: log_records.TurnContext, timestamp: datetime) -> None:
        self._is_in_replay = self._is_in_replay and self._is_replayed_turn(turn, timestamp)
        if not self._is_in_replay:
            self._end_turn()
            require_valid_time(timestamp)
            self._turn_start, self._effort, self._thread.is_idle = timestamp, turn.effort, False
            self._set_model(turn.model, timestamp)
            self._is_seeking_prompt = (
                self._may_be_tui_worker and turn.multi_agent_version == "disabled"
            )
            self._may_be_tui_worker = False

    def _end_turn(self) -> None:
        if self._last_request:
            self._accumulator.add_turn(self._turn_start, self._last_request)
            self._last_request = None

    def _set_model(self, model: str, timestamp: datetime) -> None:
        if model != self._model:
            self._model = model
            self._accumulator.add_model_change(timestamp, model)
        self._update_context()

    def _update_context(self) -> None:
        self._context = (self._model, self._effort, self._tier, None)

    def _process_event(self, record: log_records.EventRecord, line: bytes) -> None:
        event, timestamp = record.payload, record.timestamp
        if type(event) is log_records.TokenCount:
            if event.info:
                self._process_total(event.info, timestamp)
            self._process_limits(event.rate_limits, timestamp, line)
        elif type(event) is log_records.ThreadSettingsEvent:
            settings = event.thread_settings
            self._tier = prices.normalize_tier(settings.service_tier)
            self._update_context()
            # Otherwise the model applies to the next turn.
            if settings.model and self._model == UNKNOWN_MODEL and not self._is_in_replay:
                self._set_model(settings.model, timestamp)
        elif self._is_in_replay:
            pass
        elif type(event) is log_records.ItemCompleted:
            if event.item.type == "SubAgentActivity":
                self._calls.process_activity(event.item, timestamp)
            elif event.item.type == "FileChange" and self._thread.kind is ThreadKind.CHILD:
                self._thread.has_changed_files = True
            elif event.item.type == "UserMessage" and self._is_seeking_prompt:
                self._is_seeking_prompt = False
                if _TUI_WORKER_PROMPT in line:
                    self._thread.kind = ThreadKind.WORKER
        else:
            self._thread.is_idle = True
            self._calls.pending_calls.clear()
            if not isinstance(event, log_records.TurnEnd):
                self._thread.was_aborted = True
            elif event.error and self._thread.kind is ThreadKind.CHILD and not self.request_count:
                failure = SpawnFailure(spawns.REQUEST_FAILED, self._model)
                self._accumulator.add_spawn_failure(spawns.REQUEST_FAILED, timestamp, failure)

    def _process_limits(
        self, limits: log_records.RateLimits | None, timestamp: datetime, line: bytes
    ) -> None:
        if not self._has_response or self._is_in_replay:
            return
        if limits and limits.limit_id in (None, "codex"):  # Some models have separate limits.
            for limit in filter(None, (limits.primary, limits.secondary)):
                self._accumulator.add_limit_reading(timestamp, limit)
        # An identical reading can be skipped only if this one was inside the period.
        key_index = line.rfind(_LIMITS_KEY)
        is_recorded = key_index >= 0 and self._accumulator.period.includes_time(timestamp)
        self._limits_suffix = line[key_index:] if is_recorded else ()

    # The conversation

    def _process_item(self, record: log_records.ResponseItemRecord) -> None:
        item = record.payload
        if isinstance(item, log_records.FunctionCallOutputItem):
            self._calls.process_output(item, record.timestamp)
        elif not isinstance(item, log_records.MessageItem) or item.role == "assistant":
            self._has_response = True
            # A call is logged before the counts of the request that made it.
            if isinstance(item, log_records.FunctionCallItem):
                self._calls.process_call(item.call_id, item.name, self.request_count + 1)
            elif isinstance(item, log_records.CustomToolCallItem):
                self._calls.process_script(item.call_id, item.input, self.request_count + 1)


def _is_uuid7(identifier: str) -> bool:
    """Return True if `identifier` is a version 7 UUID, which sorts by time."""
    return len(identifier) == 36 and identifier[14] == "7"
