"""Replace files atomically: write a temporary file, then rename it over the destination."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from scaffold.system import files

T = TypeVar("T")

PRIVATE_MODE = 0o600
DEFAULT_MODE = 0o666  # The umask is applied to this.
_RETRY_TIMEOUT_SECONDS = 2.0


def create_file(path: str, text: str, mode: int = DEFAULT_MODE, *, durable: bool = False) -> None:
    """Write `text` to `path`, which must not exist. If `durable` is True, fsync the file."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(files.encode_text(text))
        if durable:
            file.flush()
            os.fsync(file.fileno())


def replace_file(staged: str, path: str) -> None:
    _retry_on_sharing_violation(lambda: os.replace(staged, path))


def delete_file(path: str) -> None:
    _retry_on_sharing_violation(lambda: os.unlink(path))


def read_with_retry(path: str) -> str | None:
    """Read `path` like `files.read_text`, retrying while another process replaces it."""
    return _retry_on_sharing_violation(lambda: files.read_text(path))


def _retry_on_sharing_violation(action: Callable[[], T]) -> T:
    """Call `action`, and retry on PermissionError on Windows until the retry timeout expires.

    Windows cannot replace or delete an open file, or read one that is being replaced, and virus
    scanners briefly open each new file.
    """
    deadline = time.monotonic() + _RETRY_TIMEOUT_SECONDS
    while True:
        try:
            return action()
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def write_private_file(path: str, text: str) -> None:
    """Atomically write `text` to `path`, readable only by the current user."""
    staged = f"{path}.{os.getpid()}.new"
    with suppress(FileNotFoundError):
        os.unlink(staged)  # Left by a killed process that had the same PID.
    create_file(staged, text, PRIVATE_MODE)
    try:
        replace_file(staged, path)
    except OSError:
        delete_file(staged)
        raise


def copy_metadata(original: str, staged: str) -> None:
    """Copy the owner, group, mode, ACL and extended attributes of `original` to `staged`."""
    if sys.platform == "win32":
        return  # On Windows, a file inherits its permissions from its directory.
    original_stat = os.stat(original)
    # Use two calls: a user who cannot change the owner may still be able to change the group.
    for owner, group in ((original_stat.st_uid, -1), (-1, original_stat.st_gid)):
        with suppress(PermissionError):
            os.chown(staged, owner, group)
    if sys.platform == "linux":
        with suppress(OSError):  # The file system may have no extended attributes.
            names = os.listxattr(original)
            for inherited in set(os.listxattr(staged)) - set(names):
                with suppress(PermissionError):
                    os.removexattr(staged, inherited)
            for name in names:
                with suppress(PermissionError):
                    os.setxattr(staged, name, os.getxattr(original, name))
    os.chmod(staged, original_stat.st_mode & 0o7777)


def make_ignored_directory(directory: str) -> None:
    """Create `directory` with a .gitignore that ignores all of its contents."""
    os.makedirs(directory, exist_ok=True)
    with suppress(FileExistsError):
        create_file(os.path.join(directory, ".gitignore"), "*\n")
