from typing import Unpack

import click

from scaffold.cli import answer_options, options
from scaffold.cli.answer_options import AnswerOptions


@click.command()
@options.combine_decorators(options.directories_argument, options.user_option)
@answer_options.declare_answer_options("--to", "The variant to move to, or to stay on.")
@answer_options.fork_options
@click.option(
    "--latest-models", is_flag=True, help="Move each family to the newest that your Codex lists."
)
@click.option(
    "--check", is_flag=True, help="Write nothing, and exit 1 if upgrade would change anything."
)
@options.combine_decorators(options.resolve_option, options.dry_run_option, options.json_option)
def upgrade(
    directories: tuple[str, ...],
    user: bool,
    data: dict[str, str],
    template: str | None,
    ref: str | None,
    latest_models: bool,
    check: bool,
    resolve: str | None,
    dry_run: bool,
    as_json: bool,
    **answers: Unpack[AnswerOptions],
) -> None:
    """Move to the newest template or other answers, keeping your edits.

    The team file of --extends is read again. The value `default` undoes an answer. With no answer
    given, a preserved variant moves to its successor.

    \b
    Examples:
      orchestrator upgrade --dry-run
      orchestrator upgrade --effort luna-worker=medium --max-workers 2
      orchestrator upgrade --add-role "docs-writer=Changes to the manual"
      orchestrator upgrade --check
      orchestrator upgrade --latest-models ~/src/*/
    """
    from scaffold.cli import answer_parsing, install_run, targets
    from scaffold.install.request import UPGRADE, InstallRequest

    request = InstallRequest(
        UPGRADE,
        answer_parsing.build_install_overrides(answers, data),
        template,
        ref,
        latest_models=latest_models,
        resolve=install_run.parse_resolution(resolve),
        dry_run=dry_run or check,
        check=check,
    )
    install_run.run_install_command(
        request, targets.resolve_layouts(directories, user=user), as_json=as_json
    )
