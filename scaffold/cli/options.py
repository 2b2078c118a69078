"""Declare the arguments and options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def combine_decorators(*decorators: Decorator) -> Decorator:
    def apply_decorators(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply_decorators


def _store_json_flag(ctx: click.Context, _: click.Parameter, value: bool) -> bool:
    ctx.meta["json"] = value  # The error boundary reads this.
    return value


DIRECTORY = click.Path(file_okay=False)
directory_argument = click.argument("directory", metavar="[DIR]", required=False, type=DIRECTORY)
directories_argument = click.argument(
    "directories", metavar="[DIR]...", nargs=-1, type=click.Path(readable=False)
)
user_option = click.option(
    "--user",
    is_flag=True,
    help="Act on your own Codex directory, which serves all of your projects.",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_store_json_flag, help="Print JSON."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
resolve_option = click.option(
    "--resolve",
    type=click.Choice(["mine", "theirs", "markers"]),
    help="Resolve conflicts: keep your side, take the template's, or mark both in the file.",
)
