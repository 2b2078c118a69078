"""Store the private files of each thread in the Codex home directory.

Task names and patched paths are stored only as hashes, and a prompt is never stored.
"""

import json
import os
import time
import zlib
from contextlib import AbstractContextManager, suppress
from typing import Any

from scaffold.codex.layout import get_codex_home
from scaffold.system import debug, files, locks, staging

DIRECTORY = "orchestrator-threads"
GUARD_STATE_FILE = "guard.json"
_RETENTION_SECONDS = 30 * 24 * 3600
_PRIVATE_DIRECTORY_MODE = 0o700
_PENDING_SUFFIX = ".pending"
_CACHED_TABLE_FILE = "table.json"


def hash_text(text: str) -> str:
    """Return a 64-bit hash for a file name. Importing hashlib would take 10% of the run time."""
    data = text.encode("utf-8", "replace")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"


class ThreadDirectory:
    def __init__(self, session_id: str) -> None:
        self._root_directory = os.path.join(os.path.abspath(get_codex_home()), DIRECTORY)
        self.path = os.path.join(self._root_directory, hash_text(session_id))

    def lock(self) -> AbstractContextManager[None]:
        """Return a lock that excludes the session's other hook processes."""
        self._make_directory()
        return locks.lock_directory(self.path)

    def get_path(self, name: str) -> str:
        return os.path.join(self.path, name)

    def read_json(self, name: str) -> Any:
        """Return the JSON value in the file `name`, or None if the file is missing or invalid."""
        for path in (self.get_path(name), self.get_path(name + _PENDING_SUFFIX)):
            with suppress(FileNotFoundError, ValueError), open(path, "rb") as file:
                return json.load(file)
        return None

    def write_json(self, name: str, value: object) -> None:
        """Replace the file `name`. After a kill, `read_json` returns the old or the new value."""
        self._make_directory()
        path = self.get_path(name)
        # On ext4, renaming over an existing file blocks on a disk flush, so delete it first.
        staging.write_private_file(path + _PENDING_SUFFIX, json.dumps(value, default=str))
        with suppress(FileNotFoundError):
            staging.delete_file(path)
        staging.replace_file(path + _PENDING_SUFFIX, path)

    def delete_file(self, name: str) -> None:
        for path in (self.get_path(name + _PENDING_SUFFIX), self.get_path(name)):
            with suppress(FileNotFoundError):
                os.unlink(path)

    def delete_files(self, keep_prefixes: tuple[str, ...]) -> None:
        """Delete every entry whose name starts with none of `keep_prefixes`."""
        _clear_directory(self.path, keep_prefixes)

    def delete_expired(self) -> None:
        """Delete the directories of other threads that have been unused for 30 days."""
        with suppress(OSError):
            for entry in os.scandir(self._root_directory):
                is_expired = time.time() - entry.stat().st_mtime > _RETENTION_SECONDS
                if is_expired and entry.path != self.path:
                    _clear_directory(entry.path, keep_prefixes=())
                    with suppress(OSError):
                        os.rmdir(entry.path)

    def _make_directory(self) -> None:
        for directory in (self._root_directory, self.path):
            os.makedirs(directory, _PRIVATE_DIRECTORY_MODE, exist_ok=True)


def read_toml_cached(path: str, keys: tuple[files.Key, ...]) -> files.Table:
    """Return the values at `keys` in the TOML file at `path`, or {} if it does not exist."""
    debug.log_debug("read config: %s", path)
    text = files.read_text(path)
    return parse_toml_cached(text, path, keys) if text else {}


def parse_toml_cached(text: str, path: str, keys: tuple[files.Key, ...] = ()) -> files.Table:
    """Parse `text` as TOML, and cache the result on disk. If `keys` is given, keep only those.

    Importing the TOML parser takes a sixth of the hook's run time. The cache entry is stored as a
    thread directory, so `delete_expired` deletes it too.
    """
    cache = ThreadDirectory(f"parsed {keys} {text}")
    table: files.Table | None = cache.read_json(_CACHED_TABLE_FILE)
    if table is None:
        table = files.parse_toml(text, path)
        table = _select_keys(table, keys) if keys else table
        with suppress(OSError), cache.lock():  # The cache is optional.
            cache.write_json(_CACHED_TABLE_FILE, table)
    return table


def _select_keys(table: files.Table, keys: tuple[files.Key, ...]) -> files.Table:
    selection: files.Table = {}
    for *parents, name in keys:
        if name in (source := files.get_subtable(table, *parents)):
            destination = selection
            for parent in parents:
                destination = destination.setdefault(parent, {})
            destination[name] = source[name]
    return selection


def _clear_directory(directory: str, keep_prefixes: tuple[str, ...]) -> None:
    with suppress(OSError):
        for entry in list(os.scandir(directory)):
            if entry.name.startswith(keep_prefixes):
                continue
            if entry.is_dir(follow_symlinks=False):  # Left by a classifier that was killed.
                import shutil

                shutil.rmtree(entry.path)
            else:
                os.unlink(entry.path)
