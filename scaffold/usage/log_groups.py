"""Group the logs by thread, and fingerprint each group for the cache."""

import os
import re
import time
from collections.abc import Iterable
from sys import intern
from zlib import crc32

from msgspec import Struct

from scaffold.codex.log_files import LogError, LogFile

_THREAD_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}")
# A file can change again within one tick of its file system's clock, and keep its timestamps.
_FINE_TICK_NANOSECONDS, _COARSE_TICK_NANOSECONDS = 20_000_000, 2_000_000_000


class LogGroup(Struct, gc=False):
    """The logs of one thread. They are read together, so that duplicate requests are detected."""

    key: str  # The thread id in the file names, or else the path.
    paths: tuple[str, ...] = ()
    size: int = 0
    modified_time: float = 0
    # Changes whenever a log does. None if a log is too recent for that to be certain.
    fingerprint: int | None = 0


def group_logs(logs: Iterable[LogFile | LogError], errors: list[LogError]) -> dict[str, LogGroup]:
    """Return the groups of `logs` by key, and append the listing failures to `errors`."""
    groups: dict[str, LogGroup] = {}
    now = time.time_ns()
    for log in logs:
        if isinstance(log, LogError):
            errors.append(log)
            continue
        path, stat = log
        match = _THREAD_ID.search(path, path.rfind(os.sep))
        key = intern(match[0]) if match else path
        if (group := groups.get(key)) is None:
            group = groups[key] = LogGroup(key)
        group.paths += (path,)
        group.size += stat.st_size
        group.modified_time = max(group.modified_time, stat.st_mtime)
        changed = stat.st_ctime_ns
        tick = _FINE_TICK_NANOSECONDS if changed % 10**9 else _COARSE_TICK_NANOSECONDS
        if group.fingerprint is None or abs(now - changed) < tick:
            group.fingerprint = None
        else:
            identity = b"%d %d %d %d" % (stat.st_ino, stat.st_size, stat.st_mtime_ns, changed)
            group.fingerprint = crc32(identity, group.fingerprint)
    return groups
