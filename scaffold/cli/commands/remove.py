import click

from scaffold.cli import options


@click.command()
@options.combine_decorators(options.directory_argument, options.user_option)
@click.option("--force", is_flag=True, help="Delete installed text even where you edited it.")
@options.combine_decorators(options.dry_run_option, options.json_option)
def remove(directory: str | None, user: bool, force: bool, dry_run: bool, as_json: bool) -> None:
    """Remove the setup, and keep your own files and settings."""
    from scaffold.cli import install_run, targets
    from scaffold.formats.merge_result import ConflictResolution
    from scaffold.install.request import REMOVE, InstallRequest

    request = InstallRequest(
        REMOVE, resolve=ConflictResolution.THEIRS if force else None, dry_run=dry_run
    )
    layouts = targets.resolve_layouts([directory] if directory else [], user=user)
    install_run.run_install_command(request, layouts, as_json=as_json, allow_prompts=False)
