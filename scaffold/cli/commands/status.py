import click

from scaffold.cli import options


@click.command()
@options.combine_decorators(options.directories_argument, options.user_option, options.json_option)
def status(directories: tuple[str, ...], user: bool, as_json: bool) -> None:
    """Show what runs here, and whether it is up to date. Never writes.

    \b
    For a table of many repositories:
      orchestrator status ~/src/*/
    """
    from scaffold.codex import user_catalog

    user_catalog.prefetch_catalog()

    from scaffold.cli import install_run, targets
    from scaffold.install.request import STATUS, InstallRequest

    install_run.run_install_command(
        InstallRequest(STATUS), targets.resolve_layouts(directories, user=user), as_json=as_json
    )
