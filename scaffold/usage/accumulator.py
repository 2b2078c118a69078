"""Accumulate one thread's requests and events across all of its logs."""

import time
from collections.abc import Hashable
from datetime import MAXYEAR, UTC, date, datetime
from itertools import starmap
from zlib import crc32

from msgspec.structs import astuple

from scaffold.codex import log_records
from scaffold.codex.log_files import LogReadError
from scaffold.codex.log_records import RateLimit, SessionMetaRecord, Tokens, TokenUsageRecord
from scaffold.codex.price_library import LONG_CONTEXT_TOKENS
from scaffold.usage import limits
from scaffold.usage.query import MIN_DATETIME, Period
from scaffold.usage.threads import (
    GitOrigin,
    LimitSpan,
    ModelChange,
    PollKind,
    PriceKey,
    SpawnFailure,
    ThreadKind,
    UsageBucket,
    UsageThread,
    get_change_time,
)

_INTERNAL_THREAD_KINDS = {"review": ThreadKind.REVIEW, "guardian": ThreadKind.APPROVAL}
_KINDS_BY_THREAD_SOURCE = {
    "orchestrator-worker": ThreadKind.WORKER,
    "orchestrator-compare": ThreadKind.COMPARE,
}
_DAY_SECONDS = 86_400
_SLOT_SECONDS = 900  # In every time zone, midnight is on a multiple of this.

# The model, effort and service tier of a request, and the poll that caused it.
RequestContext = tuple[str, str | None, str | None, PollKind | None]
# The context, local day and UTC midnight of a request, and whether it has a long context.
_BucketKey = tuple[RequestContext, date, int, bool]


class UsageAccumulator:
    def __init__(self, opening: SessionMetaRecord, period: Period) -> None:
        self.thread, self.period = create_thread(opening), period
        self._seen: set[Hashable] = set()
        self._buckets: dict[_BucketKey, list[Tokens]] = {}
        self._model_changes: list[ModelChange] = []
        self._failures: list[SpawnFailure] = []
        self._interrupts: dict[str, str] = {}  # Maps a call id to the id of its target.
        self._limits: list[LimitSpan] = []

    def add_requests(
        self, records: list[TokenUsageRecord], context: RequestContext
    ) -> datetime | None:
        """Count each of `records` that is new and in the period. Return the last one's time."""
        seen = self._seen
        bucket: list[Tokens] = []
        last_time, slot_end, bucket_is_long = None, MIN_DATETIME, False
        for record in records:
            request, timestamp = record.payload, record.timestamp
            tokens = request.usage
            # Some providers give every response the same id.
            identity = (request.response_id or timestamp, tokens.input_tokens)
            if identity in seen:
                continue
            seen.add(identity)
            is_long = tokens.input_tokens > LONG_CONTEXT_TOKENS
            # Selecting a bucket takes longer than decoding the request, so reuse it if possible.
            if not (last_time and last_time <= timestamp < slot_end and is_long is bucket_is_long):
                if last_time:
                    self._register_time(last_time)
                if not self._register_time(timestamp):
                    continue
                bucket, slot_end = self._select_bucket(timestamp, context, is_long_context=is_long)
                bucket_is_long = is_long
            last_time = timestamp
            bucket.append(tokens)
        if last_time:
            self._register_time(last_time)
        return last_time

    def _select_bucket(
        self, timestamp: datetime, context: RequestContext, *, is_long_context: bool
    ) -> tuple[list[Tokens], datetime]:
        """Return a request's bucket, and a time before which later requests share it."""
        slot_end, day, utc_midnight = _describe_slot(int(timestamp.timestamp()) // _SLOT_SECONDS)
        bucket = self._buckets.setdefault((context, day, utc_midnight, is_long_context), [])
        return bucket, min(slot_end, self.period.until)

    def add_turn(self, start: datetime, last_request: datetime) -> None:
        thread = self.thread
        thread.first_time = min(thread.first_time, start)
        thread.seconds += max((last_request - max(start, self.period.since)).total_seconds(), 0)
        thread.last_request = max(last_request, thread.last_request or MIN_DATETIME)

    def add_model_change(self, timestamp: datetime, model: str) -> None:
        self._model_changes.append(ModelChange(timestamp, model))

    def add_spawn_failure(
        self, identity: Hashable, timestamp: datetime, failure: SpawnFailure
    ) -> None:
        if identity not in self._seen and self._register_time(timestamp):
            self._failures.append(failure)
        self._seen.add(identity)

    def add_interrupt(self, call_id: str, timestamp: datetime, target_id: str) -> None:
        if self._register_time(timestamp):
            self._interrupts.setdefault(call_id, target_id)

    def add_limit_reading(self, timestamp: datetime, limit: RateLimit) -> None:
        if self._register_time(timestamp):
            percent = limit.used_percent
            reading = LimitSpan(
                limit.window_minutes, limit.resets_at, timestamp, percent, timestamp, percent
            )
            limits.merge_span(self._limits, reading)

    def _register_time(self, timestamp: datetime) -> bool:
        """Extend the thread's time range to `timestamp`. Return True if the period includes it."""
        require_valid_time(timestamp)
        thread = self.thread
        if timestamp > thread.last_time:
            thread.last_time = timestamp
        elif timestamp < thread.first_time:
            thread.first_time = timestamp
        return self.period.includes_time(timestamp)

    def build_thread(self) -> UsageThread:
        thread = self.thread
        thread.is_read = True
        thread.utc_offsets = get_utc_offsets(thread)
        thread.models = tuple(sorted(self._model_changes, key=get_change_time))
        thread.buckets = tuple(starmap(_sum_bucket, self._buckets.items()))
        thread.failed_spawns = tuple(self._failures)
        thread.interrupted_threads = tuple(self._interrupts.values())
        thread.limits = tuple(self._limits)
        return thread


def _describe_slot(slot_index: int) -> tuple[datetime, date, int]:
    """Return the end, the local day and the UTC midnight of the time slot `slot_index`."""
    start = slot_index * _SLOT_SECONDS
    end = datetime.fromtimestamp(start + _SLOT_SECONDS, UTC)
    return end, date.fromtimestamp(start), start - start % _DAY_SECONDS


def _sum_bucket(key: _BucketKey, requests: list[Tokens]) -> UsageBucket:
    (model, effort, tier, poll), day, utc_midnight, is_long_context = key
    price_key = PriceKey(model, tier, utc_midnight, is_long_context)
    token_sums = map(sum, zip(*map(astuple, requests), strict=True))
    return UsageBucket(price_key, day, effort, poll, len(requests), *token_sums)


def require_valid_time(timestamp: datetime) -> None:
    if not 1970 < timestamp.year < MAXYEAR:  # Some systems have no local time outside this range.
        raise LogReadError("a record in it has an impossible date")


def get_utc_offsets(thread: UsageThread) -> tuple[int, int]:
    return (
        time.localtime(thread.first_time.timestamp()).tm_gmtoff,
        time.localtime(thread.last_time.timestamp()).tm_gmtoff,
    )


def compute_text_checksum(text: str) -> int:
    return crc32(text.encode("utf-8", "replace"))


def create_thread(opening: SessionMetaRecord) -> UsageThread:
    """Return a thread with the fields that the first line of its log determines."""
    meta, git = opening.payload, opening.payload.git
    spawn = purpose = None
    if isinstance(source := meta.source, log_records.SessionSource):
        if isinstance(source.subagent, log_records.SubagentSource):
            spawn, purpose = source.subagent.thread_spawn, source.subagent.other
        else:
            purpose = source.subagent or source.internal
    parent = meta.parent_thread_id or (spawn.parent_thread_id if spawn else None)
    role = meta.agent_role or (spawn.agent_role if spawn else None)
    if purpose:
        kind = _INTERNAL_THREAD_KINDS.get(purpose, ThreadKind.INTERNAL)
    elif parent:
        kind = ThreadKind.CHILD
    else:
        kind = _KINDS_BY_THREAD_SOURCE.get(meta.thread_source or "", ThreadKind.PARENT)
    origin = None
    if git and (git.commit_hash or git.repository_url):
        url = git.repository_url
        origin = GitOrigin(git.commit_hash, compute_text_checksum(url) if url else None)
    return UsageThread(
        id=meta.id,
        session=meta.session_id or parent or meta.id,
        parent=parent,
        kind=kind,
        role=role if kind is ThreadKind.CHILD and role != "default" else None,
        task=meta.agent_path.rpartition("/")[2] if parent and meta.agent_path else None,
        is_fork=meta.forked_from_id is not None,
        cwd=meta.cwd or "",
        git=origin,
        branch=git.branch if git else None,
        started=opening.timestamp,
        first_time=opening.timestamp,
        last_time=opening.timestamp,
    )
