"""Serialize the runs in a directory with an exclusive lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from scaffold.system import paths
from scaffold.system.locks import lock_directory


@contextmanager
def acquire_lock(root: str, *, create: bool) -> Iterator[None]:
    """Lock `root`, blocking until any other run releases it.

    If `create` is True, create `root`, and remove the created directories on exit if they are
    empty.
    """
    created_directories = []
    if create and not os.path.isdir(root):
        created_directories = [
            directory for directory in paths.iter_ancestors(root) if not os.path.exists(directory)
        ]
        os.makedirs(root, exist_ok=True)
    try:
        with lock_directory(root) if os.path.isdir(root) else nullcontext():
            yield
    finally:
        for directory in created_directories:
            with suppress(OSError):
                os.rmdir(directory)
