"""Summarize groups of logs. A batch of groups is the unit of work of one worker process."""

import os
from collections.abc import Callable, Sequence
from functools import cache

import msgspec
from msgspec import Struct

from scaffold.codex import log_files, log_records
from scaffold.codex.log_files import LogError, LogReadError
from scaffold.system import files
from scaffold.usage import accumulator as accumulators
from scaffold.usage.accumulator import UsageAccumulator
from scaffold.usage.query import ALL_TIME, Period
from scaffold.usage.reader import LogReader
from scaffold.usage.repository_locations import RepositoryLocation, resolve_location
from scaffold.usage.threads import UsageThread

_NO_OPENING_REASON = "it does not start with a session_meta record"

LogBatch = list[tuple[str, tuple[str, ...]]]  # The key and the paths of each group.
ThreadFilter = Callable[[UsageThread], bool]


class GroupSummary(Struct):
    threads: list[UsageThread] = []  # Usually one.
    # Each error has the id of its thread, or None if that is unknown.
    errors: list[tuple[str | None, LogError]] = []
    has_incomplete_line: bool = False


# A group's key, its threads in MessagePack, its errors, and whether it may be cached.
EncodedSummary = tuple[str, list[bytes], list[tuple[str | None, LogError]], bool]

encode_thread = msgspec.msgpack.Encoder().encode
decode_thread = msgspec.msgpack.Decoder(UsageThread).decode


def create_directory_filter(
    directory: str | None, locate: Callable[[str], RepositoryLocation]
) -> ThreadFilter:
    """Return a predicate that is true for each thread that may belong to `directory`."""

    @cache
    def may_be_within(cwd: str, has_git_origin: bool) -> bool:
        location = locate(cwd)
        # A removed worktree is resolved later, from its git origin.
        return location.is_within(directory) or (location.is_deleted and has_git_origin)

    return lambda thread: directory is None or may_be_within(thread.cwd, thread.git is not None)


def read_batch(batch: LogBatch, directory: str | None) -> list[EncodedSummary]:
    is_selected = create_directory_filter(directory, resolve_location)
    encoded_summaries = []
    for key, paths in batch:
        summary = read_group(paths, is_selected=is_selected)
        # Whether an incomplete line is an error depends on the time, and an error may be transient.
        is_cacheable = len(summary.threads) == 1 and not (
            summary.errors or summary.has_incomplete_line
        )
        encoded_threads = list(map(encode_thread, summary.threads))
        encoded_summaries.append((key, encoded_threads, summary.errors, is_cacheable))
    return encoded_summaries


def read_group(
    paths: tuple[str, ...], period: Period = ALL_TIME, is_selected: ThreadFilter = lambda _: True
) -> GroupSummary:
    """Summarize the logs at `paths`. If a thread is not selected, read only its first line."""
    summary = GroupSummary()
    by_id: dict[str, UsageAccumulator] = {}
    for path in sort_logs(paths):
        thread_id = None
        try:
            with log_files.open_lines(path) as lines:
                first_line = next(lines, log_files.INCOMPLETE_LINE)
                if first_line == log_files.INCOMPLETE_LINE:
                    summary.has_incomplete_line = True
                    continue
                opening = _parse_opening(first_line)
                thread_id = opening.payload.id
                if thread_id not in by_id:
                    by_id[thread_id] = UsageAccumulator(opening, period)
                if not is_selected(by_id[thread_id].thread):
                    continue
                reader = LogReader(opening, by_id[thread_id])
                reader.read_records(lines)
            summary.has_incomplete_line |= reader.has_incomplete_line
            if reader.has_corrupt_record:
                raise LogReadError("a record in it is damaged, or of an unknown form")
            if not (reader.request_count or opening.payload.forked_from_id):
                _reject_unknown_counts(path)
        except (OSError, LogReadError) as error:
            summary.errors.append((thread_id, log_files.create_log_error(path, error)))
    summary.threads = [
        accumulator.build_thread() if is_selected(accumulator.thread) else accumulator.thread
        for accumulator in by_id.values()
    ]
    return summary


def sort_logs(paths: tuple[str, ...]) -> Sequence[str]:
    """Return `paths` oldest first. A log's file name starts with its creation time."""
    return sorted(paths, key=os.path.basename) if len(paths) > 1 else paths


def _parse_opening(line: bytes) -> log_records.SessionMetaRecord:
    try:
        opening = log_records.decode_session_meta(line.removeprefix(files.BOM.encode()))
    except msgspec.ValidationError as error:
        if b'"session_meta"' in line:
            # The message names a field and its type, and quotes no text.
            raise LogReadError(f"its session_meta record is invalid ({error})") from None
        raise LogReadError(_NO_OPENING_REASON) from None
    except (ValueError, RecursionError):
        raise LogReadError(_NO_OPENING_REASON) from None
    if opening.payload.cwd is None:
        raise LogReadError("its session_meta record has no cwd, so its project is unknown")
    accumulators.require_valid_time(opening.timestamp)
    return opening


def _reject_unknown_counts(path: str) -> None:
    """Raise LogReadError if the log at `path` has token counts in an unknown format.

    This applies to a log with no counted request, which is valid if its first request failed.
    """
    with log_files.open_lines(path) as lines:
        for line in lines:
            try:
                if b'input_tokens"' in line:
                    log_records.decode_record(line)
            except (ValueError, RecursionError):
                raise LogReadError("its token counts are of an unknown form") from None
