"""Define the `orchestrator` command, which imports each subcommand lazily."""

import atexit
import gc
import importlib
import io
import os
import sys
from contextlib import suppress
from typing import Any

import click

from scaffold import __version__
from scaffold.cli import error_handler
from scaffold.system.errors import format_suggestion

# `--help` prints these summaries without importing any command.
COMMAND_SECTIONS = {
    "Install and maintain a setup": {
        "init": "Install a setup, keeping what is already there.",
        "upgrade": "Change answers, or move to the newest template.",
        "sync": "Finish a git merge or a copier update.",
        "remove": "Uninstall the setup, and leave what is yours.",
    },
    "Inspect it": {
        "status": "Show what runs here, and whether it is up to date.",
        "diff": "Show your edits to the installed files.",
        "doctor": "Check that Codex loads the setup.",
    },
    "Choose a setup, and measure it": {
        "variants": "List the presets and variants, or draw one.",
        "codex": "Start Codex with another setup, for one session.",
        "usage": "Audit what past sessions cost.",
        "compare": "Run one task under several presets, and compare the costs.",
    },
    "For the routed variant": {
        "route": "Show how the routing rules decide a prompt.",
        "assignment": "Check and print an assignment for a child.",
    },
    "For the claude-lead variant": {
        "workers": "Run Codex agents for a lead, such as Claude Code.",
    },
}
COMMANDS = [name for section in COMMAND_SECTIONS.values() for name in section]
_MULTI_DIRECTORY_COMMANDS = ("init", "upgrade", "sync", "status", "doctor")


class LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_width = max(map(len, COMMANDS))
        for title, summaries in COMMAND_SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(name_width), summary) for name, summary in summaries.items()]
                )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command {cmd_name!r}.{format_suggestion(cmd_name, COMMANDS)}")
        module = importlib.import_module(f"scaffold.cli.commands.{cmd_name}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, click.ClickException, click.exceptions.Exit):
            raise  # Click handles these itself.
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(error_handler.INTERRUPTED_EXIT_CODE)
        except Exception as error:
            ctx.exit(error_handler.report_error(error, as_json=bool(ctx.meta.get("json"))))


@click.group(cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="orchestrator", message="%(prog)s %(version)s")
def cli() -> None:
    """Install a multi-agent setup for OpenAI Codex, and keep it up to date.

    Start with `orchestrator init` in a repository, then check it with `orchestrator doctor`.

    Exit codes: 0 success, 1 needs attention, 2 refused.
    """
    from scaffold.system.lazy_loading import defer_module, hide_module

    # Every command uses msgspec, which needs typing_extensions only before Python 3.11.
    with hide_module("typing_extensions"), defer_module("textwrap"):
        import msgspec  # noqa: F401


def _expand_arguments(arguments: list[str]) -> list[str]:
    """Expand a leading `~` and directory globs in `arguments`, which Windows shells do not."""
    from glob import glob

    expanded = []
    for argument in arguments:
        if argument == "~" or argument.startswith(("~/", "~\\")):
            argument = os.path.expanduser(argument)
        is_pattern = arguments[0] in _MULTI_DIRECTORY_COMMANDS and "*" in argument
        matches = glob(argument.replace("[", "[[]")) if is_pattern else []
        expanded += sorted(filter(os.path.isdir, matches)) or [argument]
    return expanded


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A diff must reproduce the file's bytes exactly.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")
    gc.set_threshold(50_000)  # Most objects are created by imports and live until exit.
    arguments = sys.argv[1:]
    if sys.platform == "win32":
        # Otherwise npm's codex.cmd would execute a node.cmd in the repository.
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
        arguments = _expand_arguments(arguments)
    exit_codes: list[int] = []
    # Handlers run in reverse order, so this one runs last.
    atexit.register(_exit_without_teardown, exit_codes)
    try:
        # Click would expand variables and globs inside a prompt or a command argument.
        cli(arguments, prog_name="orchestrator", windows_expand_args=False)
    except SystemExit as system_exit:
        exit_codes += [system_exit.code] if isinstance(system_exit.code, int) else []
        raise


def _exit_without_teardown(exit_codes: list[int]) -> None:
    """Flush the output and exit without interpreter teardown, which takes 10% of a short run."""
    # On a flush error, the normal exit reports the lost output.
    with suppress(OSError, ValueError):
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        for code in exit_codes:
            os._exit(code)
