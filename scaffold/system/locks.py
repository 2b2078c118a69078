"""Lock a directory against other processes. The system releases the lock of a killed process."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lock_directory(directory: str) -> Iterator[None]:
    """Hold an exclusive lock on the existing `directory`, without creating a file in it."""
    if sys.platform == "win32":
        import tempfile

        from filelock import FileLock

        from scaffold.system.digests import compute_digest

        name = compute_digest(os.fsencode(os.path.normcase(directory)))
        with FileLock(os.path.join(tempfile.gettempdir(), f"orchestrator-{name}.lock")):
            yield
    else:
        import fcntl  # Importing filelock would increase the run time by 50%.

        descriptor = os.open(directory, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
