"""Define the summary of a thread's logs. It is cached, so it must contain no conversation text.

A thread is one agent's conversation. A session is a root thread and all of its descendants.
"""

from bisect import bisect
from datetime import date, datetime
from enum import Enum
from operator import attrgetter

from msgspec import Struct

from scaffold.codex.price_library import UNKNOWN_MODEL


class ThreadKind(Enum):
    """Identify what started a thread. The value labels the rows of a thread with no role."""

    PARENT = "(parent)"
    CHILD = "(no role)"
    WORKER = "(workers)"
    COMPARE = "(compare)"
    REVIEW = "(review)"
    APPROVAL = "(approvals)"
    INTERNAL = "(codex)"


PARENT_KINDS = (ThreadKind.PARENT, ThreadKind.COMPARE)


class PollKind(Enum):
    WAIT_TIMEOUT = 1
    SLEEP = 2


class PriceKey(Struct, frozen=True, array_like=True, gc=False):
    """Hold every attribute that determines the price of a token."""

    model: str
    tier: str | None  # The configured service tier, such as "fast". None is the standard tier.
    utc_midnight: int  # The Unix time at which the day started. Prices change only then.
    is_long_context: bool


class UsageBucket(Struct, array_like=True, gc=False):
    """Aggregate a thread's requests that are equivalent for every view and price."""

    price_key: PriceKey
    day: date  # In the local time zone.
    effort: str | None
    poll: PollKind | None  # Set if the end of a poll caused the requests.
    requests: int = 0
    # The fields of log_records.Tokens, in the same order:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    reasoning_output_tokens: int = 0


class SpawnFailure(Struct, frozen=True, array_like=True, gc=False):
    code: str
    subject: str = ""  # The role or model that caused the failure.


class ModelChange(Struct, array_like=True, gc=False):
    time: datetime
    model: str


class LimitSpan(Struct, array_like=True, gc=False):
    """Hold the first and the last reading of one rate limit, between two of its resets."""

    window_minutes: int | None
    resets_at: int | None
    first_time: datetime
    first_percent: float
    last_time: datetime  # When `last_percent` was first read.
    last_percent: float


class GitOrigin(Struct, frozen=True, array_like=True, gc=False):
    """Identify the repository of a directory that may be deleted later."""

    commit_hash: str | None
    remote_checksum: int | None  # The URL itself may contain credentials.


class Verification(Struct, frozen=True, array_like=True, gc=False):
    commands_checksum: int  # Of the --verify commands that the result applies to.
    has_passed: bool


get_change_time = attrgetter("time")


class UsageThread(Struct, kw_only=True, array_like=True, gc=False):
    # From the first line of the first log:
    id: str
    session: str
    parent: str | None
    kind: ThreadKind
    role: str | None
    task: str | None  # The name that its parent gave it.
    is_fork: bool
    cwd: str
    git: GitOrigin | None
    branch: str | None
    started: datetime

    # From the whole thread:
    is_read: bool = False  # False if only the first line was read.
    first_time: datetime  # The range of the timestamps that affect the fields below.
    last_time: datetime
    utc_offsets: tuple[int, int] = (0, 0)  # The local offsets at those two times, in seconds.
    models: tuple[ModelChange, ...] = ()
    has_changed_files: bool = False  # Recorded only for a child.
    is_idle: bool = False  # True if its last turn has ended.
    was_aborted: bool = False
    verification: Verification | None = None

    # From the queried period:
    buckets: tuple[UsageBucket, ...] = ()
    last_request: datetime | None = None
    seconds: float = 0.0  # Time spent in turns, excluding waits for the user.
    failed_spawns: tuple[SpawnFailure, ...] = ()
    interrupted_threads: tuple[str, ...] = ()  # One id for each interrupt, or "" if unknown.
    limits: tuple[LimitSpan, ...] = ()

    @property
    def label(self) -> str:
        return self.role or self.kind.value

    def get_model_at(self, time: datetime) -> str:
        """Return the model in use at `time`, or the first turn's model if `time` precedes it."""
        if not self.models:
            return UNKNOWN_MODEL
        return self.models[max(bisect(self.models, time, key=get_change_time) - 1, 0)].model
