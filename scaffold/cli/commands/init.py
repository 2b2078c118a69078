from typing import Unpack

import click

from scaffold.cli import answer_options, options
from scaffold.cli.answer_options import AnswerOptions


@click.command()
@options.combine_decorators(options.directories_argument, options.user_option)
@answer_options.declare_answer_options(
    "--variant", "The setup to install. `orchestrator variants` lists them."
)
@answer_options.fork_options
@click.option("--defaults", is_flag=True, help="Ask no questions, even in a terminal.")
@options.combine_decorators(options.resolve_option, options.dry_run_option, options.json_option)
def init(
    directories: tuple[str, ...],
    user: bool,
    data: dict[str, str],
    template: str | None,
    ref: str | None,
    defaults: bool,
    resolve: str | None,
    dry_run: bool,
    as_json: bool,
    **answers: Unpack[AnswerOptions],
) -> None:
    """Install a setup, keeping what is already there.

    DIR defaults to the root of this git repository. Run again, init keeps the recorded answers
    except those that options change. The value `default` undoes an answer.

    \b
    Examples:
      orchestrator init --parent astra --verify "make test"
      orchestrator init --preset balanced --with reviewer
      orchestrator init --extends ../team.yml ~/src/*/
      orchestrator init --user
    """
    from scaffold.codex import user_catalog

    user_catalog.prefetch_catalog()

    from scaffold.cli import answer_parsing, install_run, targets, terminal
    from scaffold.install import scope
    from scaffold.install.request import INIT, InstallRequest
    from scaffold.install.state import install_state

    layouts = targets.resolve_layouts(directories, user=user)
    overrides = answer_parsing.build_install_overrides(answers, data)
    has_explicit_options = overrides.questions or template or ref or defaults or as_json
    should_prompt = not has_explicit_options and terminal.is_interactive()
    # The answers apply to every directory, so they must not replace an existing install's.
    if should_prompt and not any(
        layout.is_installed() or install_state.is_answers_file_missing(layout) for layout in layouts
    ):
        from scaffold.cli import first_run

        if len(layouts) == 1:
            scope.check_first_install(layouts[0])
        overrides = first_run.prompt_for_answers(layouts)
    request = InstallRequest(
        INIT,
        overrides,
        template,
        ref,
        resolve=install_run.parse_resolution(resolve),
        dry_run=dry_run,
    )
    install_run.run_install_command(request, layouts, as_json=as_json, allow_prompts=not defaults)
