"""Locate the user's cache directory. The hook cannot use platformdirs, which imports pathlib."""

import os
import sys

_PRIVATE_DIRECTORY_MODE = 0o700


def get_cache_path(name: str) -> str:
    """Return the path of `name` in orchestrator's cache directory, which may not exist yet."""
    root = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(root):
        if sys.platform == "win32":
            root = os.environ.get("LOCALAPPDATA") or os.path.expanduser(r"~\AppData\Local")
        else:
            root = os.path.expanduser(
                "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
            )
    return os.path.join(root, "orchestrator", name)


def create_cache_directory() -> None:
    """Create the cache directory, accessible only by the current user."""
    os.makedirs(get_cache_path(""), _PRIVATE_DIRECTORY_MODE, exist_ok=True)
