"""Find and read Codex's thread logs."""

import io
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import BinaryIO, NamedTuple

from scaffold.codex import log_records
from scaffold.codex.layout import get_codex_home
from scaffold.system.errors import ParseError

_DIRECTORIES = ("sessions", "archived_sessions")
_SUFFIXES = _PLAIN_SUFFIX, _COMPRESSED_SUFFIX = ".jsonl", ".jsonl.zst"
_CHUNK_BYTES = 2**17
_MAX_LINE_LENGTH = 4 * 2**20  # A longer record is an image or similar, without token counts.
# The placeholders for an oversized line that starts like a record, and for any other.
_EMPTY_RECORD, _CORRUPT_RECORD = b"{}\n", b"\0\n"
INCOMPLETE_LINE = b""
_DAY_SECONDS = 86_400
_NEWLINE = ord("\n")
_TRUNCATED_REASON = "it is truncated"
_WRITE_TIMEOUT_SECONDS = 60  # An incomplete last line older than this counts as truncated.


class LogFile(NamedTuple):
    path: str
    stat: os.stat_result


class LogError(NamedTuple):
    """A log, or a directory of logs, that could not be read in full."""

    file: str
    reason: str


class LogReadError(ParseError):
    """A log is truncated or corrupt. The message becomes `LogError.reason`."""


def create_log_error(path: str, error: OSError | LogReadError) -> LogError:
    if isinstance(error, LogReadError):
        return LogError(path, str(error))
    if isinstance(error, FileNotFoundError) and os.path.islink(path):
        return LogError(path, "it is a broken symlink")
    return LogError(path, error.strerror or str(error))


def find_logs() -> Iterator[LogFile | LogError]:
    """Yield each log file or error. Follow symlinks, and visit each directory only once."""
    roots = (os.path.join(get_codex_home(), name) for name in _DIRECTORIES)
    return _walk_paths(list(filter(os.path.lexists, roots)))


def find_logs_created_since(start_time: float) -> Iterator[LogFile | LogError]:
    """Yield at least the logs created since `start_time`, without listing older directories.

    Codex names a log's directory after the local date, and its time zone may differ from ours.
    """
    days = range(int(start_time) - _DAY_SECONDS, int(time.time()) + 2 * _DAY_SECONDS, _DAY_SECONDS)
    directories = (
        os.path.join(get_codex_home(), _DIRECTORIES[0], *time.strftime("%Y %m %d", day).split())
        for day in map(time.gmtime, days)
    )
    return _walk_paths(list(filter(os.path.lexists, directories)))


def _walk_paths(pending: list[str]) -> Iterator[LogFile | LogError]:
    visited = set()
    while pending:
        path = pending.pop()
        try:
            file_stat = os.stat(path)
            if stat.S_ISREG(file_stat.st_mode) and path.endswith(_SUFFIXES):
                yield LogFile(path, file_stat)
            elif stat.S_ISDIR(file_stat.st_mode):
                if (real_path := os.path.realpath(path)) not in visited:
                    visited.add(real_path)
                    with os.scandir(path) as entries:
                        pending += sorted((entry.path for entry in entries), reverse=True)
            elif _PLAIN_SUFFIX in os.path.basename(path) and not path.endswith((".tmp", ".lock")):
                reason = f"it is neither a {_PLAIN_SUFFIX} nor a {_COMPRESSED_SUFFIX} file"
                yield LogError(path, reason)
        except OSError as error:
            yield create_log_error(path, error)


@contextmanager
def open_lines(path: str) -> Iterator[Iterator[bytes]]:
    """Provide the lines of the log at `path`.

    A last line that Codex is still writing is replaced with INCOMPLETE_LINE.
    """
    with _open_log(path) as log:
        yield chain.from_iterable(_read_line_chunks(log, path))


def _read_line_chunks(log: BinaryIO, path: str) -> Iterator[list[bytes]]:
    """Yield the lines of `log` in lists, which is twice as fast as yielding each line."""
    line_start = b""  # Of the line that continues in the next chunk.
    is_oversized = False
    while lines := io.BytesIO(log.read(_CHUNK_BYTES)).readlines():
        line_end = b"" if lines[-1][-1] == _NEWLINE else lines.pop()
        if lines:
            lines[0] = line_start if is_oversized else line_start + lines[0]
            line_start, is_oversized = line_end, False
            yield lines
        elif not is_oversized:
            line_start += line_end
            if is_oversized := len(line_start) > _MAX_LINE_LENGTH:
                line_start = _EMPTY_RECORD if line_start.startswith(b"{") else _CORRUPT_RECORD
    if not line_start:
        pass
    elif not log_records.is_truncated(line_start):
        yield [line_start]
    elif _is_write_in_progress(path):
        yield [INCOMPLETE_LINE]
    else:
        raise LogReadError(_TRUNCATED_REASON)
    if path.endswith(_COMPRESSED_SUFFIX) and not log.tell():  # zstandard ignores truncation.
        raise LogReadError(_TRUNCATED_REASON)


def _is_write_in_progress(path: str) -> bool:
    """Return True if `path` is recent and uncompressed. Codex compresses only finished logs."""
    is_recent = time.time() - os.path.getmtime(path) < _WRITE_TIMEOUT_SECONDS
    return is_recent and not path.endswith(_COMPRESSED_SUFFIX)


@contextmanager
def _open_log(path: str) -> Iterator[BinaryIO]:
    """Open the log at `path` as a binary stream, decompressing it if necessary."""
    if not path.endswith(_COMPRESSED_SUFFIX):
        with open(path, "rb", buffering=0) as log:
            yield log
        return

    import zstandard

    with open(path, "rb") as compressed:
        decompressed = zstandard.ZstdDecompressor().stream_reader(
            compressed, read_across_frames=True
        )
        try:
            yield decompressed
        except zstandard.ZstdError:
            raise LogReadError("its compressed data is corrupt") from None
