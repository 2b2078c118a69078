"""Locate executables, and quote their arguments for Windows batch files."""

import os
import re
import sys

from scaffold.system.errors import CommandError

_BATCH_EXTENSIONS = (".bat", ".cmd")
_WINDOWS_EXTENSIONS = (".com", ".exe", *_BATCH_EXTENSIONS)


def find_executable(program: str, path: str | None = None) -> str | None:
    """Return the path of `program`, or None. Search `path`, which defaults to PATH.

    Unlike shutil.which on Windows, this never searches the working directory or a relative
    entry of PATH: a cloned repository must not control which executable runs.
    """
    if os.path.dirname(program):
        directories = [os.getcwd()]
    else:
        entries = (os.environ.get("PATH", "") if path is None else path).split(os.pathsep)
        directories = [entry.strip('"') for entry in entries if os.path.isabs(entry.strip('"'))]
    for directory in directories:
        for name in _list_file_names(program):
            candidate = os.path.join(directory, name)
            if os.path.isfile(candidate) and os.access(candidate, os.X_OK):
                return candidate
    return None


def require_executable(program: str, needed_for: str) -> str:
    if path := find_executable(program):
        return path
    raise CommandError(f"`{program}` is not on PATH. {needed_for} needs it: install it.")


def _list_file_names(program: str) -> list[str]:
    if sys.platform != "win32":
        return [program]
    if program.lower().endswith(_WINDOWS_EXTENSIONS):
        return [program]
    return [program + extension for extension in _WINDOWS_EXTENSIONS]


def prepare_command(command: list[str]) -> list[str] | str:
    """Return `command` in a form for Popen that passes every argument literally.

    npm installs `codex` on Windows as a batch file, whose arguments cmd.exe interprets.
    With Python's default quoting, cmd.exe would execute the text after an & in an argument.
    """
    if sys.platform != "win32" or not command[0].lower().endswith(_BATCH_EXTENSIONS):
        return command
    command_line = " ".join(map(_quote_for_cmd, command))
    if re.search(r"%.*%|[\r\n]", command_line):  # cmd.exe has no way to quote these.
        raise CommandError(
            f"{command[0]} is a batch file, which cannot be given a line break or two % signs. "
            "Remove them from the arguments and from directory names."
        )
    shell = os.environ.get("COMSPEC") or os.path.join(os.environ["SYSTEMROOT"], "System32/cmd.exe")
    return f'"{shell}" /d /v:off /s /c "{command_line}"'


def _quote_for_cmd(argument: str) -> str:
    """Quote `argument` for cmd.exe. Double each quote, and the backslashes before a quote."""
    if re.fullmatch(r"[\w.:/\\-]+", argument):
        return argument
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", argument).replace('"', '""')
    return f'"{escaped}"'
