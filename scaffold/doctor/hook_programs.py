"""Check that the programs that the managed hooks start can be found."""

import os
import re
import shlex
import sys
from collections.abc import Collection, Iterator

from scaffold.codex import daemon
from scaffold.doctor.check_context import CheckContext
from scaffold.doctor.finding import Finding, FindingCode
from scaffold.formats import hooks
from scaffold.system import executables


def check_programs(
    context: CheckContext, display_path: str, commands: Collection[str]
) -> Iterator[Finding]:
    daemon_path = daemon.get_search_path()
    for program in sorted(set(filter(None, map(_parse_program, commands)))):
        if os.path.dirname(program):
            if not executables.find_executable(os.path.join(context.directory, program)):
                cause = f"The hooks run {program}, which is missing or cannot be run."
                yield Finding(
                    FindingCode.HOOK_NOT_ON_PATH, display_path, cause, "Correct their command."
                )
        elif not executables.find_executable(program):
            cause = f"{program} is not on PATH, so the hooks fail and every spawn is allowed."
            fix = "Install it where PATH finds it."
            if hooks.is_orchestrator_command(program):
                fix = "Install orchestrator with `uv tool install` or `pipx install`."
            yield Finding(FindingCode.HOOK_NOT_ON_PATH, display_path, cause, fix)
        elif daemon_path is not None and not executables.find_executable(program, daemon_path):
            cause = (
                f"{program} is on your PATH, but not on the one that Codex's daemon started with. "
                'So every prompt shows "Hook failed".'
            )
            fix = f"Run `{daemon.RESTART_COMMAND}` in this shell."
            yield Finding(FindingCode.HOOK_NOT_ON_PATH, display_path, cause, fix)


def _parse_program(command: str) -> str | None:
    """Return the program that `command` starts: the orchestrator executable or a wrapper.

    Return None if only a shell could determine it.
    """
    command = re.sub(r"\A\s*(&|exec\s|command\s)", "", command)
    if re.search(r"[;&|(`]|\A\s*\w+=", command):
        return None
    try:
        first_word = shlex.split(command, posix=sys.platform != "win32")[0]
    except ValueError:
        return None
    program = os.path.expandvars(os.path.expanduser(first_word.strip("'\"")))
    return None if "$" in program else program
