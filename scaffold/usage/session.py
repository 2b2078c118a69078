"""Select one session, and describe its agent tree and the change in the plan's rate limits."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict

from scaffold.system.errors import UsageError
from scaffold.usage.charges import Charge, UsageSums, sum_charges
from scaffold.usage.collect import ThreadCollection
from scaffold.usage.limits import LimitChange, compute_limit_changes
from scaffold.usage.query import MIN_DATETIME
from scaffold.usage.threads import UsageThread

LAST_SESSION = "last"
_LIST_SESSIONS_HINT = "`orchestrator usage --all --by session` lists the sessions."


class SessionAgent(UsageSums, kw_only=True):
    id: str
    parent: str | None
    depth: int
    role: str
    task: str | None
    models: list[str]
    efforts: list[str]
    seconds: float


class SessionReport(Struct):
    id: str
    repo: str
    started: datetime
    agents: list[SessionAgent]  # In depth-first order.
    limits: list[LimitChange]


def select_session(collection: ThreadCollection, selector: str) -> ThreadCollection:
    """Return one session of `collection`. `selector` is LAST_SESSION or an id prefix."""
    threads = collection.threads.values()
    session = (
        _find_latest_session(threads)
        if selector == LAST_SESSION
        else _find_session_by_prefix(threads, selector)
    )
    session_threads = {thread.id: thread for thread in threads if thread.session == session}
    # A log with an unknown thread may belong to this session, so its error is kept.
    errors = [entry for entry in collection.errors if entry[0] in (None, *session_threads)]
    return collection.updated(threads=session_threads, errors=errors)


def _find_latest_session(threads: Iterable[UsageThread]) -> str:
    active = [thread for thread in threads if thread.last_request]
    if not active:
        raise UsageError(f"Codex's logs show no session here in that time. {_LIST_SESSIONS_HINT}")
    return max(active, key=lambda thread: thread.last_request or MIN_DATETIME).session


def _find_session_by_prefix(threads: Collection[UsageThread], prefix: str) -> str:
    """Return the session whose id, or else the id of one of its threads, starts with `prefix`."""
    matches = {thread.session for thread in threads if thread.session.startswith(prefix)}
    matches = matches or {thread.session for thread in threads if thread.id.startswith(prefix)}
    if not matches:
        raise UsageError(f"There is no session {prefix!r}. {_LIST_SESSIONS_HINT}")
    if len(matches) > 1:
        raise UsageError(f"{len(matches)} sessions start with {prefix!r}. Give more of the id.")
    return matches.pop()


def describe_session(collection: ThreadCollection, charges: list[Charge]) -> SessionReport:
    """Describe the single session in `collection`."""
    first_thread = next(iter(collection.threads.values()))
    charges_by_thread = defaultdict(list)
    for charge in charges:
        charges_by_thread[charge.thread.id].append(charge)
    agents = [
        _build_agent(thread, depth, charges_by_thread[thread.id])
        for thread, depth in _walk_threads(collection)
    ]
    limits = compute_limit_changes(collection.threads.values())
    repo = collection.locations[first_thread.id].repository
    return SessionReport(first_thread.session, repo, first_thread.started, agents, limits)


def _walk_threads(collection: ThreadCollection) -> Iterator[tuple[UsageThread, int]]:
    """Yield each thread and its depth, depth first. A thread with no parent log is a root."""
    children: dict[str | None, list[UsageThread]] = {None: []}
    for thread in collection.threads.values():  # A parent is older than its children.
        children[thread.parent if thread.parent in children else None].append(thread)
        children[thread.id] = []
    stack = [(thread, 0) for thread in reversed(children[None])]
    while stack:
        thread, depth = stack.pop()
        yield thread, depth
        stack += [(child, depth + 1) for child in reversed(children[thread.id])]


def _build_agent(thread: UsageThread, depth: int, charges: list[Charge]) -> SessionAgent:
    models = [bucket.price_key.model for bucket in thread.buckets] or [
        thread.get_model_at(thread.started)
    ]
    return SessionAgent(
        **asdict(sum_charges(charges)),
        id=thread.id,
        parent=thread.parent,
        depth=depth,
        role=thread.label,
        task=thread.task,
        models=list(dict.fromkeys(models)),
        efforts=list(dict.fromkeys(bucket.effort for bucket in thread.buckets if bucket.effort)),
        seconds=thread.seconds,
    )
