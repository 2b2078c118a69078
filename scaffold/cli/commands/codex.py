from typing import Unpack

import click

from scaffold.cli import answer_options
from scaffold.cli.answer_options import AnswerOptions

_RAW_ARGUMENTS = "raw_arguments"


class LauncherCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_RAW_ARGUMENTS] = list(args)
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            hint = f"Codex's own options go after `--`, as in `-- {error.option_name}`."
            raise click.UsageError(f"{error.format_message()} {hint}", ctx) from None


@click.command(cls=LauncherCommand, context_settings={"allow_interspersed_args": False})
@answer_options.declare_answer_options(
    "--variant", "The variant for this session.", is_session=True
)
@click.option("--dry-run", is_flag=True, help="Print the command, and do not start Codex.")
@click.argument("arguments", metavar="[-- CODEX_ARGUMENTS...]", nargs=-1, type=click.UNPROCESSED)
def codex(arguments: tuple[str, ...], dry_run: bool, **answers: Unpack[AnswerOptions]) -> None:
    """Start Codex with a preset or other answers, for this session only.

    They take precedence over the installed setup. Nothing is written to the repository or to your
    Codex config. The exit code is Codex's.

    \b
    Examples:
      orchestrator codex --preset cheap
      orchestrator codex --preset solo -- exec "Fix the failing test"
      orchestrator codex --effort luna-worker=medium -- resume --last
    """
    from scaffold.cli import answer_parsing, terminal
    from scaffold.session import launcher
    from scaffold.system import executables

    executable = executables.require_executable("codex", "This command")
    overrides = answer_parsing.build_answer_overrides(answers)
    raw_arguments = click.get_current_context().meta[_RAW_ARGUMENTS]
    answer_arguments = [
        argument
        for argument in raw_arguments[: len(raw_arguments) - len(arguments)]
        if argument not in ("--", "--dry-run")
    ]
    invocation = launcher.prepare_launch(executable, overrides, answer_arguments, arguments)
    if invocation.warning:
        terminal.print_line(f"Note: {invocation.warning}", err=True)
    if dry_run:
        terminal.print_verbatim(launcher.format_command(executable, invocation) + "\n")
    else:
        launcher.run_codex(executable, invocation)
