"""Wrap Orca's command line. No other module depends on its syntax."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from typing import TypeVar

import msgspec
from msgspec import Struct

from scaffold.system import executables, processes
from scaffold.system.errors import CommandError, UsageError

T = TypeVar("T")

_TIMEOUT_SECONDS = 60
# Orca's error codes. For an unknown worktree, `terminal create` may return any code in
# _NOT_CREATED_CODES.
_UNAVAILABLE_CODES = ("runtime_unavailable", "runtime_timeout", "runtime_open_timeout")
_NOT_CREATED_CODES = (
    "selector_not_found",
    "repo_not_found",
    "runtime_error",
    "timeout",
    "runtime_timeout",
)
STALE_HANDLE = "terminal_handle_stale"


class OrcaUnavailableError(CommandError):
    exit_code = 4


class OrcaError(CommandError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"Orca returned an error ({code}): {message}. Check the terminal in Orca.")
        self.code = code


class OrcaTerminal(Struct, rename="camel"):
    handle: str
    incarnation_id: str | None = None  # Some Orca versions omit it.
    worktree_path: str | None = None
    connected: bool = True


class OrcaScreen(Struct):
    tail: list[str] = []
    status: str = ""
    input_text: str | None = msgspec.field(name="draft", default=None)


class _OrcaErrorBody(Struct):
    code: str
    message: str = ""


class _OrcaResponse(Struct):
    ok: bool
    result: dict[str, object] = {}
    error: _OrcaErrorBody | None = None


class _OrcaRuntime(Struct):
    reachable: bool = False


class _OrcaRepository(Struct):
    path: str


class _OrcaTerminalList(Struct):
    terminals: list[OrcaTerminal]
    truncated: bool = False


class _OrcaSendResult(Struct):
    accepted: bool = False


def ensure_running() -> bool:
    """Start Orca unless it is running. Return True if it had to be started."""
    _find_orca_command()
    for command in ("status", "open"):
        with suppress(OrcaUnavailableError):
            if _call_orca([command], _OrcaRuntime, key="runtime").reachable:
                return command == "open"
    raise OrcaUnavailableError("Orca did not start. Open the app yourself.")


def list_repositories() -> list[str]:
    return [repo.path for repo in _call_orca(["repo", "list"], list[_OrcaRepository], key="repos")]


def list_terminals() -> list[OrcaTerminal]:
    """Return the connected terminals."""
    listing = _call_orca(["terminal", "list", "--limit", "1000"], _OrcaTerminalList)
    if listing.truncated:
        raise CommandError(
            "Orca lists only some of its terminals, so a worker could be missed. Close some."
        )
    return [terminal for terminal in listing.terminals if terminal.connected]


def create_terminal(worktree: str, title: str, command: list[str]) -> OrcaTerminal | None:
    """Open a terminal in `worktree` that runs `command`.

    Return None if Orca does not recognise `worktree`. A terminal may have opened even then.
    """
    options = [
        "--worktree",
        f"path:{worktree}",
        "--title",
        title,
        "--command",
        quote_command(command),
    ]
    try:
        arguments = ["terminal", "create", *options]
        return _call_orca(
            arguments, OrcaTerminal, key="terminal", expected_codes=_NOT_CREATED_CODES
        )
    except OrcaError as error:
        if error.code not in _NOT_CREATED_CODES:
            raise
    return None


def read_terminal(handle: str) -> OrcaScreen:
    return _call_orca(
        ["terminal", "read", "--terminal", handle, "--screen"], OrcaScreen, key="terminal"
    )


def submit_text(handle: str, text: str = "") -> None:
    """Send `text`, if any, followed by Enter to the terminal `handle`."""
    text_options = ["--text", text] if text else []
    arguments = ["terminal", "send", "--terminal", handle, *text_options, "--enter"]
    if not _call_orca(arguments, _OrcaSendResult, key="send").accepted:
        raise CommandError("Orca did not accept the input. Look at the terminal in Orca.")


def close_terminal(handle: str) -> None:
    _call_orca(["terminal", "close", "--terminal", handle], dict[str, object])


def quote_command(command: list[str], *, on_windows: bool = sys.platform == "win32") -> str:
    """Quote `command` for Orca's shell.

    On Windows the shell may be PowerShell or cmd, so an argument that contains a metacharacter of
    either is rejected.
    """
    for part in command:
        if not part.isprintable() or (on_windows and re.search(r"""[&|<>^%$`"!“”„]""", part)):
            raise UsageError(
                f"{part!r} cannot be passed safely to Orca's shell. Rename the directory."
            )
    if not on_windows:
        return shlex.join(command)
    line = " ".join(
        part if re.fullmatch(r"[\w.:=/\\-]+", part) else f'"{part}"' for part in command
    )
    # Without the call operator, PowerShell evaluates a quoted executable as a string.
    return f"& {line}" if line.startswith('"') else line


def split_command(text: str, *, on_windows: bool = sys.platform == "win32") -> list[str]:
    """Split `text`, the value of ORCA_CLI_COMMAND, into an executable and its arguments."""
    try:
        # Outside POSIX mode, shlex keeps the backslashes, but also the quotes around a word.
        words = shlex.split(text, posix=not on_windows) or [text]
    except ValueError:
        raise CommandError(f"ORCA_CLI_COMMAND has an unclosed quote: {text}. Close it.") from None
    return [word.strip("\"'") for word in words] if on_windows else words


def _find_orca_command() -> list[str]:
    # On Linux, `orca` is a screen reader.
    default = "orca-ide" if sys.platform == "linux" else "orca"
    command = os.environ.get("ORCA_CLI_COMMAND") or default
    name, *arguments = [command] if executables.find_executable(command) else split_command(command)
    if path := executables.find_executable(name):
        return [path, *arguments]
    raise OrcaUnavailableError(
        f"Orca's command, `{command}`, is not on PATH. Install Orca, or set ORCA_CLI_COMMAND."
    )


def _call_orca(
    arguments: list[str],
    result_type: type[T],
    *,
    key: str | None = None,
    expected_codes: tuple[str, ...] = (),
) -> T:
    """Run Orca with `arguments`, and return its result, or `result[key]`, as `result_type`.

    An error code in `expected_codes` raises OrcaError, never OrcaUnavailableError.
    """
    unavailable_error = OrcaUnavailableError(
        "Orca is not running. Start it with `orchestrator doctor --start-orca`."
    )
    try:
        process = processes.run_process(
            [*_find_orca_command(), *arguments, "--json"], _TIMEOUT_SECONDS
        )
        response = msgspec.json.decode(process.stdout, type=_OrcaResponse)
        if response.ok or response.error is None:
            return msgspec.convert(
                response.result.get(key) if key else response.result, result_type
            )
    except subprocess.TimeoutExpired:
        raise unavailable_error from None
    except ValueError:
        raise OrcaUnavailableError(
            f"Cannot parse Orca's response to `{' '.join(arguments[:2])}`. Restart Orca."
        ) from None
    if response.error.code in _UNAVAILABLE_CODES and response.error.code not in expected_codes:
        raise unavailable_error
    raise OrcaError(response.error.code, response.error.message)
