"""Inspect the daemon in which Codex's terminal interface runs its hooks."""

import os

from scaffold.codex.layout import get_codex_home
from scaffold.system import files
from scaffold.system.errors import FileSystemError, ParseError

RESTART_COMMAND = "codex app-server daemon restart"


def get_search_path() -> str | None:
    """Return the PATH that the daemon inherited at startup, or None if no daemon is running."""
    pid_file = os.path.join(get_codex_home(), "app-server-daemon", "daemon.pid")
    try:
        pid = files.parse_json(files.read_text(pid_file) or "{}", pid_file).get("pid")
    except (FileSystemError, ParseError, OSError):
        return None
    if not isinstance(pid, int) or pid <= 0:
        return None
    import psutil

    try:
        process = psutil.Process(pid)
        # After a crash or a reboot, the recorded PID may belong to another process.
        return process.environ().get("PATH") if "app-server" in process.cmdline() else None
    except (psutil.Error, OverflowError):
        return None
