import re
from collections.abc import Mapping, Sequence

import click

from scaffold.cli import options
from scaffold.system.errors import UsageError, format_unknown_name


@click.command()
@click.option("--role", required=True, help="The role that the routing note names.")
@click.option("--task", required=True, help="What to do.")
@click.option("--context", help="What the child needs to know.")
@click.option("--evidence", help="What to return. Default: what the role returns.")
@click.option("--file", "files", multiple=True, metavar="PATH", help="An allowed file. Repeatable.")
@click.option("--verify", multiple=True, metavar="COMMAND", help="A check to run. Repeatable.")
@options.json_option
def assignment(
    role: str,
    task: str,
    context: str | None,
    evidence: str | None,
    files: tuple[str, ...],
    verify: tuple[str, ...],
    as_json: bool,
) -> None:
    """Check and print an assignment for a routed child.

    It selects no model and authorises nothing. The roles are those of this project's setup, else
    of your own install, else the defaults.

    \b
    Example:
      orchestrator assignment --role ROLE --task "Reject empty names" \\
        --file src/user.py --verify "pytest tests/test_user.py"
    """
    from scaffold.cli import terminal
    from scaffold.codex.layout import ROUTING
    from scaffold.setup import installed

    roles = installed.find_template_by_file(ROUTING, ".").setup.roles
    if role not in roles:
        raise UsageError(format_unknown_name("role", role, roles))
    required_options, default_evidence = roles[role].needs, roles[role].returns
    contexts = [context] if context else []
    expected_evidence = (
        [evidence] if evidence is not None else [default_evidence] if default_evidence else []
    )
    values_by_option = {
        "task": [task],
        "context": contexts,
        "evidence": expected_evidence,
        "file": files,
        "verify": verify,
    }
    _check_required_options(values_by_option, role, required_options)
    _check_paths(files)
    text = _render_sections(
        {
            "Role": [role],
            "Task": [task],
            "Context": contexts,
            "Expected evidence": expected_evidence,
            "Files that you may change" if "file" in required_options else "Files to read": files,
            "Verification commands": verify,
        }
    )
    if as_json:
        terminal.print_json({"role": role, "message": text})
    else:
        terminal.print_line(text)


def _check_required_options(
    values_by_option: Mapping[str, Sequence[str]], role: str, required_options: list[str]
) -> None:
    for option, values in values_by_option.items():
        if not all(value.strip() for value in values):
            raise UsageError(f"--{option} is empty. Give it some text.")
        if not values and option in required_options:
            raise UsageError(f"{role} needs at least one --{option}. Add it.")


def _check_paths(files: Sequence[str]) -> None:
    for path in files:
        if re.match(r"[/\\~]|[A-Za-z]:", path) or ".." in re.split(r"[/\\]", path):
            raise UsageError(
                f"--file {path!r} is outside the repository. Give a path relative to its root."
            )


def _render_sections(sections: Mapping[str, Sequence[str]]) -> str:
    """Render `sections`, indenting every line of a value so that none parses as a heading."""
    paragraphs = []
    for title, values in sections.items():
        if values:
            lines = [f"  {line}" for value in values for line in value.splitlines()]
            paragraphs.append("\n".join([f"{title}:", *lines]))
    return "\n\n".join(paragraphs)
