"""Build the command that starts Codex with a session's setup, and run it."""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from scaffold.codex.cli_options import load_option_builder
from scaffold.codex.effective_config import load_effective_config
from scaffold.hook.policy import SESSION_COMMAND_VARIABLE
from scaffold.install.request import AnswerOverrides
from scaffold.session import session_files
from scaffold.session.codex_arguments import parse_codex_arguments
from scaffold.session.codex_overrides import CodexInvocation, build_invocation
from scaffold.session.guard_check import check_guard_available
from scaffold.session.session_setup import check_parent_served, resolve_session_setup
from scaffold.system import debug, executables, paths
from scaffold.system.errors import UsageError

_REMOTE_OPTIONS = ("--remote", "--cloud")


def prepare_launch(
    codex: str,
    overrides: AnswerOverrides,
    answer_arguments: Sequence[str],
    raw_arguments: Sequence[str],
) -> CodexInvocation:
    """Return the invocation of the executable `codex` with `overrides` applied.

    `answer_arguments` are the options that gave `overrides`, which the guard quotes in a remedy.
    Without any override, the session is a plain one wherever a setup is installed.
    """
    arguments = parse_codex_arguments(raw_arguments)
    for option in _REMOTE_OPTIONS:
        if arguments.get_option(option) is not None:
            raise UsageError(
                f"With {option}, the session runs on another machine, which cannot read this "
                "session's role files. Leave it out."
            )
    directory = paths.require_directory(arguments.get_option("--cd") or ".")
    effective_config = load_effective_config(directory, arguments.get_option("--profile"))
    session = resolve_session_setup(directory, overrides, effective_config)
    if session.installed and not overrides.questions and not overrides.is_solo:
        return CodexInvocation(list(raw_arguments), {})
    if arguments.get_option("--model") is None:
        check_parent_served(session)
    bypasses_approval = arguments.get_option("--dangerously-bypass-hook-trust") is not None
    warning = check_guard_available(session, bypasses_approval=bypasses_approval)
    builder = load_option_builder(codex, *(["exec"] if arguments.is_exec else []))
    invocation = build_invocation(session, arguments, builder)
    command = " ".join(map(paths.quote_path, ["orchestrator", "codex", *answer_arguments]))
    environment = invocation.environment | {SESSION_COMMAND_VARIABLE: command}
    return invocation.updated(environment=environment, warning=warning)


def format_command(codex: str, invocation: CodexInvocation) -> str:
    """Return `invocation` as a line for a POSIX shell, or for PowerShell on Windows."""
    words = " ".join(
        _store_private_argument(word)
        if word in invocation.private_arguments
        else paths.quote_path(word)
        for word in [codex, *invocation.arguments]
    )
    assignment, call = ("Set-Item env:{} {}; ", "& ") if sys.platform == "win32" else ("{}={} ", "")
    assignments = "".join(
        assignment.format(name, paths.quote_path(value))
        for name, value in invocation.environment.items()
    )
    return assignments + call + words


def _store_private_argument(setting: str) -> str:
    """Write the `KEY=VALUE` in `setting` to a private file, and return an expression to read it."""
    name = f"{setting.partition('=')[0]}.toml"
    directory = session_files.write_session_directory({name: setting})
    path = paths.quote_path(os.path.join(directory, name))
    if sys.platform == "win32":
        return f"(Get-Content -Raw -Encoding UTF8 -LiteralPath {path})"
    return f'"$(cat {path})"'


def run_codex(codex: str, invocation: CodexInvocation) -> NoReturn:
    """Become Codex, so that it gets the terminal and the signals, and sets the exit code."""
    command = [codex, *invocation.arguments]
    environment = os.environ | invocation.environment
    debug.log_command(command[:1])  # Any argument may be a prompt.
    if sys.platform == "win32":  # There, exec returns to the shell while Codex still runs.
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)  # The console sends Ctrl-C to Codex too.
        sys.exit(subprocess.call(executables.prepare_command(command), env=environment))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(codex, command, environment)
