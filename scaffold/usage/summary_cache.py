"""Cache each thread's summary in an SQLite database in the user's cache directory.

The cache is optional. Each row has a checksum over the release, the fingerprint of its logs and its
data, so a stale or corrupt row is a miss. After a database error, the run continues without it.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from zlib import crc32

from scaffold import __version__
from scaffold.codex.layout import get_codex_home
from scaffold.system import cache_directory, debug, staging
from scaffold.usage.log_groups import LogGroup

# Increment this when the summary's fields, or the way that they are computed, change.
_FORMAT = 1
_FILE_PREFIX, _FILE_SUFFIX = "usage-", ".sqlite"
_MAX_DATABASES = 4  # There is one for each Codex home.
_MAX_ROW_BYTES = 32 * 2**20  # The total for one database.
_ROW_OVERHEAD_BYTES = 100
_LOCK_TIMEOUT_SECONDS = 0.2
_SETUP_SCRIPT = """
PRAGMA synchronous = OFF;
PRAGMA journal_mode = MEMORY;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -256;
CREATE TABLE IF NOT EXISTS summaries (key BLOB PRIMARY KEY, checksum INTEGER, data BLOB);
"""
_SEED = crc32(f"{__version__} {_FORMAT}".encode())


class SummaryCache:
    def __init__(self, *, is_enabled: bool) -> None:
        home_checksum = crc32(os.fsencode(os.path.abspath(get_codex_home())))
        self._path = cache_directory.get_cache_path(
            f"{_FILE_PREFIX}{home_checksum:08x}{_FILE_SUFFIX}"
        )
        self._is_enabled = is_enabled
        self._row_bytes = 0

    def read_summaries(self, groups: dict[str, LogGroup]) -> Iterator[tuple[LogGroup, bytes]]:
        """Yield each of `groups` that has a valid summary, with it. Delete all other rows."""
        if not self._is_enabled or not os.path.exists(self._path):
            return
        with self._handle_errors(), self._open_transaction() as database:
            stale_rows = []
            query = "SELECT rowid, key, checksum, data FROM summaries"
            for row_id, key, checksum, data in database.execute(query):
                has_valid_types = type(key) is bytes and type(data) is bytes
                group = groups.get(key.decode("utf-8", "replace")) if has_valid_types else None
                if group and checksum is not None and checksum == _compute_checksum(group, data):
                    self._row_bytes += len(data) + _ROW_OVERHEAD_BYTES
                    yield group, data
                else:
                    stale_rows.append((row_id,))
            if stale_rows:
                database.executemany("DELETE FROM summaries WHERE rowid = ?", stale_rows)

    def store_summaries(self, summaries: list[tuple[LogGroup, bytes]]) -> None:
        rows = []
        for group, data in summaries if self._is_enabled else ():
            row_bytes = self._row_bytes + len(data) + _ROW_OVERHEAD_BYTES
            if group.fingerprint is not None and row_bytes <= _MAX_ROW_BYTES:
                self._row_bytes = row_bytes
                rows.append((os.fsencode(group.key), _compute_checksum(group, data), data))
        if rows:
            with self._handle_errors(), self._open_transaction() as database:
                database.executemany("REPLACE INTO summaries VALUES (?, ?, ?)", rows)

    @contextmanager
    def _open_transaction(self) -> Iterator[sqlite3.Connection]:
        if not os.path.exists(self._path):
            self._create_database()
        with closing(sqlite3.connect(self._path, timeout=_LOCK_TIMEOUT_SECONDS)) as database:
            database.executescript(_SETUP_SCRIPT)
            yield database
            database.commit()

    @contextmanager
    def _handle_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            debug.log_debug("cache error: %s: %s", self._path, error)
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                self._is_enabled = False  # Another run is writing it.
                return
            try:
                staging.delete_file(self._path)  # The next write creates a new database.
            except OSError:
                self._is_enabled = False

    def _create_database(self) -> None:
        cache_directory.create_cache_directory()
        with os.scandir(os.path.dirname(self._path)) as entries:
            databases = [entry for entry in entries if entry.name.startswith(_FILE_PREFIX)]
        databases.sort(key=lambda entry: entry.stat().st_mtime, reverse=True)
        for entry in databases[_MAX_DATABASES - 1 :]:
            staging.delete_file(entry.path)
        with suppress(FileExistsError):
            staging.create_file(self._path, "", staging.PRIVATE_MODE)


def _compute_checksum(group: LogGroup, data: bytes) -> int | None:
    return None if group.fingerprint is None else crc32(data, _SEED ^ group.fingerprint)
