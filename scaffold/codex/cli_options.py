"""Build Codex's command-line options in the form that the installed version accepts.

Newer versions replace some `-c` overrides with dedicated options and warn about the override.
Older versions reject those options. The subcommand's help text says which form applies.
"""

import os
import re
import subprocess
from functools import cache
from typing import NamedTuple

from scaffold.system import files, processes
from scaffold.system.errors import CommandTimeoutError

_HELP_TIMEOUT_SECONDS = 10
_OPTION_DEFINITION = re.compile(r"(?m)^ {2}(?:-\w, | {4})(--[a-z-]+)")


class OptionBuilder(NamedTuple):
    """Build options for one subcommand of one Codex executable."""

    supported_options: frozenset[str]

    def build_effort_options(self, effort: str) -> list[str]:
        return self.build_setting_options("--effort", "model_reasoning_effort", effort)

    def build_no_spawn_options(self) -> list[str]:
        """Return the options that remove the spawn tools."""
        if "--no-subagents" in self.supported_options:
            options = ["--no-subagents"]
        else:
            options = build_config_options("agents.enabled=false")
        # An enabled multi_agent_v2 takes precedence over both forms.
        return [*options, *build_config_options("features.multi_agent_v2.enabled=false")]

    def build_setting_options(self, option: str, key: str, value: str) -> list[str]:
        """Return `option` with `value` if it is supported, else an override of the config `key`.

        `value` must be a bare word, which both forms parse as a string.
        """
        if option in self.supported_options:
            return [option, value]
        return build_config_options(f"{key}={value}")


def build_config_options(*settings: str) -> list[str]:
    """Return a `-c` option for each `KEY=VALUE` in `settings`."""
    return [argument for setting in settings for argument in ("-c", setting)]


@cache
def load_option_builder(codex: str, *subcommand: str) -> OptionBuilder:
    """Return the builder for `subcommand`, such as ("exec", "resume"). The TUI has no subcommand.

    Raise CommandTimeoutError if the executable `codex` does not print its help text.
    """
    command = [codex, *subcommand, "--help"]
    # Codex would create files in a real CODEX_HOME.
    environment = os.environ | {"CODEX_HOME": os.devnull}
    try:
        # A batch file searches the working directory first for executables.
        process = processes.run_process(
            command, _HELP_TIMEOUT_SECONDS, os.path.dirname(codex), env=environment
        )
    except subprocess.TimeoutExpired:
        raise CommandTimeoutError(
            f"`{' '.join(command)}` timed out after {_HELP_TIMEOUT_SECONDS} seconds. "
            "Check that Codex starts."
        ) from None
    return OptionBuilder(frozenset(_OPTION_DEFINITION.findall(files.decode_text(process.stdout))))
