import click

from scaffold.cli import completion, options


@click.command()
@click.argument("name", required=False, shell_complete=completion.complete_setup_names)
@options.json_option
def variants(name: str | None, as_json: bool) -> None:
    """List the presets and the variants, or draw the routing of one.

    \b
    Examples:
      orchestrator variants balanced
      orchestrator variants current
    """
    import msgspec

    from scaffold.cli import routing_tree, setup_list, terminal

    if name is None:
        setup_list.print_setups(as_json=as_json)
    elif as_json:
        terminal.print_json(msgspec.to_builtins(setup_list.build_named_tree(name)))
    else:
        terminal.print_line(routing_tree.format_tree(setup_list.build_named_tree(name)))
