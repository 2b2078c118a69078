"""Manipulate paths as strings.

The hook imports this package, so it uses os.path: pathlib would add a sixth to the hook's run time.
"""

import os
import sys
from collections.abc import Iterator

from scaffold.system.errors import FileSystemError


def iter_ancestors(path: str) -> Iterator[str]:
    """Yield the absolute form of `path`, then each of its ancestors."""
    path = strip_extended_prefix(os.path.abspath(path))
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield parent
        path = parent


def append_path(directory: str, relative_path: str) -> str:
    """Join `directory` and `relative_path`, which has forward slashes. Faster than os.path.join."""
    return directory.removesuffix(os.sep) + os.sep + relative_path.replace("/", os.sep)


def make_relative(path: str, directory: str) -> str:
    """Return `path` relative to `directory`, with forward slashes; unchanged on another drive."""
    try:
        return os.path.relpath(path, directory).replace(os.sep, "/")
    except ValueError:
        return path


def is_inside(path: str, directory: str) -> bool:
    """Return True if `path` is `directory` or one of its descendants."""
    return os.path.normcase(os.path.join(path, "")).startswith(
        os.path.normcase(os.path.join(directory, ""))
    )


def is_same_file(first_path: str, second_path: str) -> bool:
    """Return True if both paths refer to the same existing file or directory."""
    try:
        return os.path.samefile(first_path, second_path)
    except OSError:
        return False


def strip_extended_prefix(path: str) -> str:
    r"""Remove the Windows extended-length prefix, \\?\, from `path`."""
    if path.startswith("\\\\?\\UNC\\"):
        return "\\\\" + path.removeprefix("\\\\?\\UNC\\")
    return path.removeprefix("\\\\?\\")


def resolve_path(path: str) -> str:
    """Return the canonical form of `path`: absolute, symlinks resolved, in on-disk letter case."""
    resolved = strip_extended_prefix(os.path.realpath(path))
    if sys.platform == "darwin":  # On macOS, realpath keeps the letter case of its argument.
        import fcntl

        try:
            descriptor = os.open(resolved, os.O_RDONLY | os.O_NONBLOCK)
            try:
                path_buffer = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024))
            finally:
                os.close(descriptor)
        except OSError:
            return resolved
        on_disk = os.fsdecode(path_buffer.partition(b"\0")[0])
        if on_disk.casefold() == resolved.casefold():
            return on_disk
    return resolved


def restore_letter_case(real_path: str) -> str:
    """Return `real_path`, which contains no symlink, in its on-disk letter case."""
    return real_path if sys.platform == "linux" else resolve_path(real_path)


def require_directory(directory: str) -> str:
    """Return the canonical path of `directory`. Raise FileSystemError if it is not a directory."""
    resolved = resolve_path(directory)
    if not os.path.isdir(resolved):
        raise FileSystemError(f"{resolved} is not a directory. Check the path.")
    return resolved


def quote_path(path: str) -> str:
    """Quote `path` as one argument for a POSIX shell, or for PowerShell on Windows."""
    import re
    import shlex

    if sys.platform != "win32":
        return shlex.quote(path)
    if re.fullmatch(r"[\w.:/\\-]+", path):
        return path
    # PowerShell also treats curly quotes as quotes.
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", path) + "'"
