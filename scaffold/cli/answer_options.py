"""Declare the options that answer the template's questions."""

from typing import TypedDict

import click

from scaffold.cli import completion
from scaffold.cli.options import Decorator, combine_decorators


class AnswerOptions(TypedDict):
    """Describe the answer options as click passes them to a command."""

    preset: str | None
    extends: str | None
    inherited_keys: tuple[str, ...]
    variant: str | None
    parent: str | None
    models: dict[str, str]
    efforts: dict[str, str]
    included_roles: tuple[str, ...]
    excluded_roles: tuple[str, ...]
    added_roles: dict[str, str]
    dropped_roles: tuple[str, ...]
    verify: tuple[str, ...]
    max_workers: str | None
    max_spawns: str | None
    session_budget: str | None
    disabled_rules: tuple[str, ...]
    enabled_rules: tuple[str, ...]
    spark: bool | None
    guard: bool | None
    data_file: str | None


def _parse_pairs(
    _: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"{value!r} is not of the form {option.metavar}.")
    pairs = (value.partition("=") for value in values)
    return {name.strip(): text for name, _, text in pairs}


def declare_answer_options(
    variant_flag: str, variant_help: str, *, is_session: bool = False
) -> Decorator:
    """Return a decorator that declares the options in AnswerOptions.

    With `is_session`, the help describes answers that apply to one Codex session.
    """
    parent_effect = "" if is_session else " Naming one pins its model for everyone here."
    return combine_decorators(
        click.option(
            "--preset",
            metavar="NAME|FILE",
            shell_complete=completion.complete_presets
            if is_session
            else completion.complete_installable_presets,
            help="A named set of answers (see `orchestrator variants`). `default` undoes one.",
        ),
        click.option(
            variant_flag,
            "variant",
            metavar="NAME",
            shell_complete=completion.complete_variants,
            help=variant_help,
        ),
        click.option(
            "--parent",
            metavar="FAMILY",
            shell_complete=completion.complete_parents,
            help=f"The model family that you talk to.{parent_effect}",
        ),
        click.option(
            "--model",
            "models",
            metavar="NAME=MODEL",
            multiple=True,
            callback=_parse_pairs,
            shell_complete=completion.complete_models,
            help="Another slug or family for a family, a role or `parent`. Repeatable.",
        ),
        click.option(
            "--effort",
            "efforts",
            metavar="NAME=LEVEL",
            multiple=True,
            callback=_parse_pairs,
            shell_complete=completion.complete_efforts,
            help="Another reasoning effort for a family, a role or `parent`. Repeatable.",
        ),
        click.option(
            "--with",
            "included_roles",
            metavar="ROLE",
            multiple=True,
            shell_complete=completion.complete_optional_roles,
            help="Add an optional role: scout, reviewer or adviser. Repeatable.",
        ),
        click.option(
            "--without",
            "excluded_roles",
            metavar="ROLE",
            multiple=True,
            shell_complete=completion.complete_optional_roles,
            help="Leave out an optional role, or sol-escalation. Repeatable.",
        ),
        click.option(
            "--add-role",
            "added_roles",
            metavar="NAME=WHEN",
            multiple=True,
            callback=_parse_pairs,
            help="Route work to a Codex role of your own. Repeatable.",
        ),
        click.option(
            "--drop-role",
            "dropped_roles",
            metavar="NAME",
            multiple=True,
            shell_complete=completion.complete_added_roles,
            help="Undo --add-role. A file of yours stays. Repeatable.",
        ),
        click.option(
            "--verify",
            metavar="COMMAND",
            multiple=True,
            help="A check that workers must run after changing files. Repeat it to give the list.",
        ),
        click.option("--max-workers", metavar="N", help="The most workers that run at once."),
        click.option("--spark/--no-spark", default=None, help="Install the optional Spark worker."),
        click.option(
            "--guard/--no-guard",
            default=None,
            help="Bound spending and enforce the routing, with Codex hooks.",
        ),
        click.option(
            "--max-spawns",
            metavar="N",
            help="The most spawns and follow-ups for one prompt (default 24). Turns the guard on.",
        ),
        click.option(
            "--session-budget",
            metavar="USD",
            help="Stop delegating when a session has cost this much. Turns the guard on.",
        ),
        click.option(
            "--disable-rule",
            "disabled_rules",
            metavar="NAME",
            multiple=True,
            shell_complete=completion.complete_rules,
            help="Switch off one of the guard's rules. Repeatable.",
        ),
        click.option(
            "--enable-rule",
            "enabled_rules",
            metavar="NAME",
            multiple=True,
            shell_complete=completion.complete_rules,
            help="Undo --disable-rule. Repeatable.",
        ),
        click.option(
            "--data-file",
            metavar="FILE",
            type=click.Path(dir_okay=False),
            help="Read answers from this YAML file. Options override it.",
        ),
        click.option(
            "--extends",
            metavar="FILE|URL[@REF]",
            type=click.Path(readable=False),
            help="Inherit a team's answers from a file or a git repository. Your own win.",
        ),
        click.option(
            "--inherit",
            "inherited_keys",
            metavar="KEY",
            multiple=True,
            shell_complete=completion.complete_own_answers,
            help="Undo an answer of your own, such as guard or efforts.luna-worker. Repeatable.",
        ),
    )


fork_options = combine_decorators(
    click.option(
        "--data",
        metavar="QUESTION=VALUE",
        multiple=True,
        callback=_parse_pairs,
        help="Answer a question that a fork adds. Repeatable.",
    ),
    click.option("--template", metavar="URL", help="Use this fork of the template."),
    click.option("--ref", metavar="REF", help="Its tag, branch or commit. Default: newest tag."),
)
