"""Find the install that applies in a directory, and format commands for it.

A directory of None stands for one on another machine, or for all projects.
"""

import os
from functools import cache
from typing import TYPE_CHECKING

from scaffold.codex import layout as layouts
from scaffold.codex.layout import Layout
from scaffold.system import debug
from scaffold.system.errors import FileSystemError, ParseError, StateError

if TYPE_CHECKING:
    from scaffold.setup.model import Setup


class InstallCache:
    def __init__(self) -> None:
        self.find_layout = cache(_find_layout)
        self._read_setup = cache(_read_setup)

    def read_setup(self, directory: str | None) -> "Setup | None":
        layout = self.find_layout(directory)
        return self._read_setup(layout) if layout else None

    def format_command(self, arguments: str, directory: str | None) -> str:
        """Return the command with `arguments`, in backticks, for the install in `directory`."""
        layout = self.find_layout(directory)
        if layout is None:  # Nothing is installed yet.
            arguments = arguments.replace("upgrade", "init")
            if directory is None or not os.path.isdir(directory):
                return f"`orchestrator {arguments}`"
            layout = layouts.find_default_project(directory)
        return layout.rebase_commands(layouts.find_default_project()).format_command(arguments)


def _find_layout(directory: str | None) -> Layout | None:
    if directory is not None and os.path.isdir(directory):
        return layouts.find_effective_layout(directory)
    user_layout = Layout.from_user_home()
    return user_layout if user_layout.is_installed() else None


def _read_setup(layout: Layout) -> "Setup | None":
    from scaffold.setup import installed

    try:
        rendered_template = installed.read_installed_template(layout)
    except (FileSystemError, ParseError, StateError, OSError):
        # One project's corrupt state must not prevent the report for all projects.
        debug.log_debug("unreadable install: %s", layout.root)
        return None
    return rendered_template.setup if rendered_template else None
