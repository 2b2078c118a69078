"""Ask a multiple-choice question in the terminal. Importing this module is slow."""

import shutil
import textwrap

import click
import questionary

from scaffold.cli import terminal

_POINTER_WIDTH = 3
_MIN_TEXT_WIDTH = 20


def select_choice(question: str, descriptions: dict[str, str]) -> str:
    """Return the key of `descriptions` that the user selects. The first key is the default."""
    name_width = max(map(len, descriptions)) + 2
    indent = " " * (_POINTER_WIDTH + name_width)
    # The menu would truncate a line that is wider than the terminal.
    text_width = max(shutil.get_terminal_size().columns - len(indent) - 1, _MIN_TEXT_WIDTH)
    choices = [
        questionary.Choice(
            name.ljust(name_width) + f"\n{indent}".join(textwrap.wrap(description, text_width)),
            name,
        )
        for name, description in descriptions.items()
    ]
    try:
        answer: str = questionary.select(question, choices, erase_when_done=True).unsafe_ask()
    except EOFError:
        raise click.Abort from None
    terminal.print_line(f"? {question} {click.style(answer, bold=True)}")
    return answer
