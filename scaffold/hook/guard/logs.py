"""Read a bounded part of a Codex log, so that a hook call's time does not depend on its size."""

import json
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager

from scaffold.system.files import Table

MAX_READ_BYTES = 4 * 2**20
HEADER_BYTES = 160  # A record's type, and its payload's, lie within this many bytes of its start.


@contextmanager
def map_log(path: str) -> Iterator[mmap.mmap | bytes]:
    """Yield the content of the log at `path`, which is empty if the log was deleted or archived."""
    if not get_log_size(path):
        yield b""
        return
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content


def get_log_size(path: str | None) -> int:
    try:
        return os.path.getsize(path) if path else 0
    except FileNotFoundError:
        return 0


def iter_lines_reversed(path: str, max_bytes: int = MAX_READ_BYTES) -> Iterator[bytes]:
    """Yield the complete lines in the last `max_bytes` of the log at `path`, newest first."""
    with map_log(path) as content:
        lower_bound = max(len(content) - max_bytes, 0)
        end = content.rfind(b"\n", lower_bound)
        while end > lower_bound:
            start = content.rfind(b"\n", lower_bound, end)
            if start >= 0 or lower_bound == 0:
                yield content[start + 1 : end]
            end = start


def parse_record(line: bytes) -> Table:
    """Return the record in `line`, or {} if it is corrupt, as after a kill during a write."""
    try:
        record = json.loads(line)
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}
