import click

from scaffold.cli import options


@click.command()
@options.combine_decorators(options.directories_argument, options.user_option)
@click.option("--restore", is_flag=True, help="Restore the parts of the setup that you deleted.")
@click.option(
    "--reset",
    "reset_paths",
    metavar="PATH",
    multiple=True,
    help="Discard your edits to our text in this file. What git lacks is backed up. Repeatable.",
)
@click.option(
    "--merge",
    "merge_commits",
    metavar="OURS THEIRS",
    nargs=2,
    help="Combine the setups of these two commits, if git has no record of the merge.",
)
@click.option(
    "--merge-base",
    metavar="COMMIT",
    help="With --merge, the ancestor: the parent of a cherry-picked commit, or a reverted commit.",
)
@click.option(
    "--keep-recorded",
    is_flag=True,
    help="After a merge or a rollback, keep the answers that the answers file has now.",
)
@options.combine_decorators(options.resolve_option, options.dry_run_option, options.json_option)
def sync(
    directories: tuple[str, ...],
    user: bool,
    restore: bool,
    reset_paths: tuple[str, ...],
    merge_commits: tuple[str, str] | None,
    merge_base: str | None,
    keep_recorded: bool,
    resolve: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Update the files to match the install state, after copier or a git merge.

    It also finishes a run that was interrupted.
    """
    from scaffold.cli import install_run, targets
    from scaffold.install.request import SYNC, InstallRequest

    if merge_commits and keep_recorded:
        raise click.UsageError("--merge and --keep-recorded exclude each other. Give one of them.")
    if merge_base and not merge_commits:
        raise click.UsageError("--merge-base needs --merge OURS THEIRS.")
    request = InstallRequest(
        SYNC,
        resolve=install_run.parse_resolution(resolve),
        restore=restore,
        reset_paths=reset_paths,
        merge_commits=merge_commits,
        merge_base=merge_base,
        keep_recorded=keep_recorded,
        dry_run=dry_run,
    )
    install_run.run_install_command(
        request, targets.resolve_layouts(directories, user=user), as_json=as_json
    )
