"""Return the threads that match a query, each with its repository."""

import os
from bisect import bisect_left
from operator import attrgetter

from msgspec.structs import replace

from scaffold.codex.log_files import LogError
from scaffold.system.values import Value
from scaffold.usage import batch, verification
from scaffold.usage.installs import InstallCache
from scaffold.usage.log_groups import LogGroup
from scaffold.usage.query import ALL_TIME, Period, UsageQuery
from scaffold.usage.repository_locations import RepositoryLocation
from scaffold.usage.scan import LogScan, ProgressWrapper
from scaffold.usage.summary_cache import SummaryCache
from scaffold.usage.threads import UsageThread

_MIN_SHORT_ID_LENGTH = 8


class ThreadCollection(Value, frozen=True):
    # All three are keyed by thread id. A thread with no activity in `period` is included.
    threads: dict[str, UsageThread]  # Oldest first.
    locations: dict[str, RepositoryLocation]
    groups: dict[str, LogGroup]
    # Each error has the id of its thread, or None if that is unknown.
    errors: list[tuple[str | None, LogError]]
    possible_sessions: list[str]  # Sorted ids, including those of other projects and periods.
    installs: InstallCache
    period: Period = ALL_TIME

    def is_active(self, thread: UsageThread) -> bool:
        return bool(thread.buckets) or self.period.includes_time(thread.started)

    def shorten_id(self, session: str) -> str:
        """Return a prefix of the id `session` that no other session in the logs starts with."""
        index = bisect_left(self.possible_sessions, session)
        length = _MIN_SHORT_ID_LENGTH
        for neighbour in self.possible_sessions[max(index - 1, 0) : index + 2]:
            while (
                neighbour != session
                and length < len(session)
                and neighbour.startswith(session[:length])
            ):
                length += 1
        return session[:length]

    def get_directory(self, thread: UsageThread) -> str | None:
        """Return the directory whose install applies to `thread`. None is another machine."""
        location = self.locations[thread.id]
        if not location.is_local:
            return None
        return location.directory if location.is_deleted else thread.cwd

    def format_command(self, arguments: str, thread: UsageThread) -> str:
        return self.installs.format_command(arguments, self.get_directory(thread))


def collect_threads(
    query: UsageQuery, progress: ProgressWrapper = iter, *, use_cache: bool = True
) -> ThreadCollection:
    summary_cache = SummaryCache(is_enabled=use_cache)
    scan = LogScan(query, summary_cache)
    scan.read_logs(progress)
    locations = _resolve_locations(scan, query.directory)
    matching_locations = {
        location for location in set(locations.values()) if location.is_within(query.directory)
    }
    threads = {
        thread.id: thread
        for thread in sorted(scan.threads.values(), key=attrgetter("started", "id"))
        if locations[thread.id] in matching_locations
    }
    errors = sorted(
        (entry for entry in scan.errors if entry[0] is None or entry[0] in threads),
        key=lambda entry: entry[1],
    )
    collection = ThreadCollection(
        threads, locations, scan.groups, errors, sorted(scan.possible_sessions), InstallCache()
    )
    _update_verifications(collection, summary_cache)
    for thread in threads.values():
        if thread.parent in threads:
            thread.session = threads[thread.parent].session  # Old logs name only the parent.
    return restrict_to_period(collection, query.period)


def _resolve_locations(scan: LogScan, directory: str | None) -> dict[str, RepositoryLocation]:
    """Return the repository location of each thread, keyed by thread id."""
    locations = {thread.id: scan.locate(thread.cwd) for thread in scan.threads.values()}
    orphans = {
        thread.id: (locations[thread.id], thread.git)
        for thread in scan.threads.values()
        if thread.git and locations[thread.id].is_deleted
    }
    if orphans:
        from scaffold.usage import removed_worktrees
        from scaffold.usage.removed_worktrees import RemovedWorktree

        candidates = map(scan.locate, [*scan.working_directories, directory or os.getcwd()])
        resolved_locations = removed_worktrees.resolve_locations(
            {RemovedWorktree(*orphan) for orphan in orphans.values()},
            {location.repository for location in candidates if location.is_in_git},
        )
        for thread_id, orphan in orphans.items():
            locations[thread_id] = resolved_locations.get(RemovedWorktree(*orphan), orphan[0])
    return locations


def _update_verifications(collection: ThreadCollection, summary_cache: SummaryCache) -> None:
    """Judge each child that ended with changes against the --verify commands installed now."""
    updated_summaries = []
    for thread in collection.threads.values():
        if thread.has_changed_files and thread.is_idle:
            setup = collection.installs.read_setup(collection.get_directory(thread))
            group = collection.groups[thread.id]
            if verification.update_verification(thread, group.paths, setup.verify if setup else []):
                updated_summaries.append((group, batch.encode_thread(thread)))
    summary_cache.store_summaries(updated_summaries)


def restrict_to_period(collection: ThreadCollection, period: Period) -> ThreadCollection:
    """Return `collection` with only the activity in `period`, which must lie within its own."""
    if period == collection.period:
        return collection
    threads = {
        thread_id: _restrict_thread(thread, collection.groups[thread_id], period)
        for thread_id, thread in collection.threads.items()
    }
    return collection.updated(threads=threads, period=period)


def _restrict_thread(thread: UsageThread, group: LogGroup, period: Period) -> UsageThread:
    if period.since <= thread.first_time and thread.last_time < period.until:
        return thread
    if period.since <= thread.last_time and thread.first_time < period.until:
        for reread in batch.read_group(group.paths, period).threads:
            if reread.id == thread.id:
                return replace(reread, session=thread.session, verification=thread.verification)
    return replace(
        thread,
        buckets=(),
        last_request=None,
        seconds=0.0,
        failed_spawns=(),
        interrupted_threads=(),
        limits=(),
    )
