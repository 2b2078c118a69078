"""Add up a session's requests at list prices, reading each part of its logs once."""

import re
import time
from collections.abc import Iterator

from scaffold.codex import prices
from scaffold.hook.events import HookEvent
from scaffold.hook.guard import logs
from scaffold.hook.guard.state import SessionState
from scaffold.hook.threads import hash_text
from scaffold.system.files import Table, get_subtable

_RELEVANT_TYPE_PATTERN = (
    rb'"(?:t(?:oken_usage_record|urn_context|hread_settings_applied)"|session_meta"|full": ?false)'
)
_TOKEN_KEYS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")


def update_costs(event: HookEvent, state: SessionState, max_bytes: float) -> None:
    """Count the new requests of all agents. Later calls read what exceeds `max_bytes`."""
    counter = _RequestCounter(state)
    if event.log_path is None and event.token_usage:  # An ephemeral session has only this event.
        request = {"response_id": event.response_id, "usage": event.token_usage}
        counter.count_request(request, event.model, tier=None, timestamp=None)
    for path in (event.log_path, *(worker.log_path for worker in state.workers)):
        if path:
            state.log_cursors.setdefault(path, {"offset": 0})
    for path, cursor in state.log_cursors.items():
        start_offset = cursor["offset"]
        if logs.get_log_size(path) > start_offset:
            for record in _iter_new_records(path, cursor, max_bytes):
                counter.process_record(record, cursor)
            max_bytes -= cursor["offset"] - start_offset
    state.has_unread_logs = max_bytes <= 0
    state.request_hashes += "".join(f"{request_hash} " for request_hash in counter.new_hashes)


def _iter_new_records(path: str, cursor: Table, max_bytes: float) -> Iterator[Table]:
    """Yield the relevant records after the offset in `cursor`, and advance that offset."""
    find_relevant_type = re.compile(_RELEVANT_TYPE_PATTERN).search
    offset = cursor["offset"]
    limit = offset + max_bytes
    with logs.map_log(path) as content:
        while offset < limit and (end := content.find(b"\n", offset)) >= 0:
            if find_relevant_type(content, offset, min(offset + logs.HEADER_BYTES, end)):
                yield logs.parse_record(content[offset:end])
            offset = end + 1
    cursor["offset"] = offset


class _RequestCounter:
    def __init__(self, state: SessionState) -> None:
        self._state = state
        self._known_hashes: set[str] | None = None
        self.new_hashes: list[str] = []

    def process_record(self, record: Table, cursor: Table) -> None:
        """Count `record` if it is a request. Otherwise store the settings that it changes."""
        record_type, payload = record.get("type"), get_subtable(record, "payload")
        if record_type == "token_usage_record":
            # A fork replays the records of its source thread.
            if payload.get("thread_id") in (cursor.get("thread_id"), None):
                model = payload.get("model") or cursor.get("model") or "unknown"
                self.count_request(payload, model, cursor.get("tier"), record.get("timestamp"))
        elif record_type == "session_meta":
            cursor.setdefault("thread_id", payload.get("id"))
        elif record_type == "turn_context":
            cursor["model"] = payload.get("model")
        elif model := get_subtable(payload, "state", "model").get("model"):
            cursor["model"] = model
        elif settings := get_subtable(payload, "thread_settings"):
            cursor["tier"] = settings.get("service_tier")

    def count_request(
        self, request: Table, model: str, tier: str | None, timestamp: str | None
    ) -> None:
        state = self._state
        tokens = {key: get_subtable(request, "usage").get(key) or 0 for key in _TOKEN_KEYS}
        # An edited message copies records to a second log. Some providers reuse a response id.
        request_id = request.get("response_id") or timestamp or time.time()
        request_hash = hash_text(
            f"{request.get('thread_id')} {request_id} {tokens['input_tokens']}"
        )
        if self._known_hashes is None:
            self._known_hashes = set(state.request_hashes.split())
        if request_hash in self._known_hashes:
            return
        self._known_hashes.add(request_hash)
        self.new_hashes.append(request_hash)

        cost = _compute_cost(model, tier, tokens, _parse_timestamp(timestamp))
        if cost is None or not prices.is_tier_confirmed(model, tier):  # It is then a lower bound.
            has_standard_price = _compute_cost(model, None, tokens, None) is not None
            name = f"{model} at the {tier} tier" if has_standard_price else model
            state.unpriced_models.setdefault(name, False)
        if cost is None:
            return
        state.cost += cost
        turn_id = request.get("root_turn_id") or request.get("turn_id")
        turn_hash = hash_text(turn_id) if turn_id else state.turn_hash
        state.turn_costs[turn_hash] = state.turn_costs.get(turn_hash, 0) + cost


def _compute_cost(
    model: str, tier: str | None, tokens: dict[str, int], timestamp: float | None
) -> float | None:
    try:
        return prices.compute_request_cost(model, tier, **tokens, timestamp=timestamp)
    except ImportError:  # genai-prices is broken. The model is reported as unpriced.
        return None


def _parse_timestamp(timestamp: str | None) -> float | None:
    """Return the Unix time of the UTC `timestamp`. Importing datetime would take 2 ms."""
    if timestamp is None:
        return None
    year, month, day, hour = map(int, timestamp[:13].replace("T", "-").split("-"))
    return time.mktime((year, month, day, hour, 0, 0, 0, 0, 0)) - time.timezone
