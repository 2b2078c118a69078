"""Prepare a temporary Codex home, so that a turn skips start-up work that no test observes."""

import sqlite3
import subprocess
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

from tests.support.api import MockApiServer


def copy_empty_databases(codex, codex_home):
    """Add Codex's SQLite databases with no threads. Creating them takes a third of a first turn."""
    if not any(codex_home.glob("*.sqlite")) and not (codex_home / "sessions").exists():
        for name, content in _create_empty_databases(codex).items():
            (codex_home / name).write_bytes(content)


@cache
def _create_empty_databases(codex):
    """Run an ephemeral turn, and return the content of each database file by name."""
    api = MockApiServer()
    with api, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        home = Path(directory)
        (home / "config.toml").write_text(api.format_codex_config())
        subprocess.run(
            [codex, "exec", "--ephemeral", "--skip-git-repo-check", "PROMPT"],
            cwd=home,
            env={"HOME": directory, "CODEX_HOME": directory},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
        api.shutdown()
        for path in home.glob("*.sqlite"):
            with closing(sqlite3.connect(path)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return {path.name: path.read_bytes() for path in home.glob("*.sqlite")}
