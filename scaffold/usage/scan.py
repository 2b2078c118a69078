"""Summarize every log: from the cache where it is valid, otherwise in worker processes."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, partial
from sys import intern
from typing import Any

from scaffold.codex import log_files
from scaffold.codex.log_files import LogError
from scaffold.usage import accumulator, batch
from scaffold.usage.batch import EncodedSummary, LogBatch
from scaffold.usage.log_groups import LogGroup, group_logs
from scaffold.usage.query import UsageQuery
from scaffold.usage.repository_locations import resolve_location
from scaffold.usage.summary_cache import SummaryCache
from scaffold.usage.threads import UsageThread

_BATCH_BYTES = 16 * 2**20
_MAX_UNSHARED_THREADS = 2500  # Sharing values takes time, and matters only in a large history.
_ROWS_PER_TRANSACTION = 1000

# Wraps an iteration to display its progress.
ProgressWrapper = Callable[[Sequence[LogBatch]], Iterable[LogBatch]]


class LogScan:
    """Hold the summary over all time of each thread that may match `query`."""

    def __init__(self, query: UsageQuery, summary_cache: SummaryCache) -> None:
        self.threads: dict[str, UsageThread] = {}
        self.groups: dict[str, LogGroup] = {}  # Keyed by thread id.
        # Each error has the id of its thread, or None if that is unknown.
        self.errors: list[tuple[str | None, LogError]] = []
        # Every session id seen, and the ids in the names of the logs that were not opened.
        self.possible_sessions: set[str] = set()
        self.working_directories: set[str] = set()  # Includes those of other repositories.
        self.locate = cache(resolve_location)

        self._query, self._cache = query, summary_cache
        self._is_selected = batch.create_directory_filter(query.directory, self.locate)
        self._shared_values: dict[Hashable, Any] = {}
        self._split_ids: set[str] = set()

    def read_logs(self, progress: ProgressWrapper) -> None:
        listing_errors: list[LogError] = []
        groups = group_logs(log_files.find_logs(), listing_errors)
        self.errors += [(None, error) for error in listing_errors]
        since = self._query.period.since.timestamp()
        unread = {key: group for key, group in groups.items() if group.modified_time >= since}
        self.possible_sessions.update(key for key in groups if key not in unread)

        for group, data in self._cache.read_summaries(groups):
            if group.key in unread and self._is_usable(thread := batch.decode_thread(data)):
                self._add_thread(thread, unread.pop(group.key))

        batches = _split_into_batches(unread.values())
        cacheable = []
        for _, summaries in zip(progress(batches), self._read_batches(batches), strict=True):
            for key, encoded_threads, errors, is_cacheable in summaries:
                group = unread[key]
                self.errors += errors
                for data in encoded_threads:
                    self._add_thread(batch.decode_thread(data), group)
                if is_cacheable:
                    cacheable.append((group, encoded_threads[0]))
                else:
                    group.fingerprint = None
            if len(cacheable) >= _ROWS_PER_TRANSACTION:
                self._cache.store_summaries(cacheable)
                cacheable.clear()
        self._cache.store_summaries(cacheable)

        self._reread_split_threads()

    def _is_usable(self, thread: UsageThread) -> bool:
        """Return True if the cached `thread` is as complete as needed, in this time zone."""
        if not self._is_selected(thread):
            return True
        return thread.is_read and thread.utc_offsets == accumulator.get_utc_offsets(thread)

    def _read_batches(self, batches: list[LogBatch]) -> Iterator[list[EncodedSummary]]:
        read_batch = partial(batch.read_batch, directory=self._query.directory)
        if len(batches) < 2:
            return map(read_batch, batches)
        from scaffold.system import parallel

        return parallel.map_unordered(read_batch, batches)

    def _add_thread(self, thread: UsageThread, group: LogGroup) -> None:
        self.working_directories.add(thread.cwd)
        self.possible_sessions.add(intern(thread.session))
        if not self._is_selected(thread):
            return
        if len(self.threads) > _MAX_UNSHARED_THREADS:
            self._deduplicate_values(thread)
        if other_group := self.groups.get(thread.id):
            self._split_ids.add(thread.id)
            paths = tuple(sorted(other_group.paths + group.paths))
            group = LogGroup(thread.id, paths, fingerprint=None)
        self.threads[thread.id], self.groups[thread.id] = thread, group

    def _deduplicate_values(self, thread: UsageThread) -> None:
        """Store each value that many threads share only once, which halves their memory."""
        share = self._shared_values.setdefault
        thread.id, thread.session = intern(thread.id), intern(thread.session)
        thread.cwd, thread.git = intern(thread.cwd), share(thread.git, thread.git)
        thread.branch = share(thread.branch, thread.branch)
        thread.utc_offsets = share(thread.utc_offsets, thread.utc_offsets)
        if thread.first_time == thread.started:
            thread.first_time = thread.started
        if thread.last_request == thread.last_time:
            thread.last_request = thread.last_time
        if thread.parent:
            thread.task = share(thread.task, thread.task)
            thread.parent, thread.role = intern(thread.parent), share(thread.role, thread.role)
        for change in thread.models:
            change.model = intern(change.model)
        for bucket in thread.buckets:
            bucket.price_key = share(bucket.price_key, bucket.price_key)
            bucket.day = share(bucket.day, bucket.day)
            bucket.effort = share(bucket.effort, bucket.effort)

    def _reread_split_threads(self) -> None:
        """Reread each thread whose file names put its logs in different groups."""
        for thread_id in self._split_ids:
            for thread in batch.read_group(self.groups[thread_id].paths).threads:
                if thread.id == thread_id:
                    self.threads[thread_id] = thread


def _split_into_batches(groups: Iterable[LogGroup]) -> list[LogBatch]:
    batches: list[LogBatch] = []
    remaining_bytes = 0
    for group in groups:
        if remaining_bytes <= 0:
            batches.append([])
            remaining_bytes = _BATCH_BYTES
        batches[-1].append((group.key, group.paths))
        remaining_bytes -= group.size
    return batches
