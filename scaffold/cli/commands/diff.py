import click

from scaffold.cli import options


@click.command()
@options.combine_decorators(options.directory_argument, options.user_option, options.json_option)
def diff(directory: str | None, user: bool, as_json: bool) -> None:
    """Show your edits to what orchestrator installed. Never writes.

    Your own text and settings are not shown, and formatting is not an edit.
    `orchestrator sync --reset PATH` undoes the edits to one file.
    """
    from scaffold.cli import diff_report, targets

    [layout] = targets.resolve_layouts([directory] if directory else [], user=user)
    diff_report.report_user_edits(layout, as_json=as_json)
