"""Write to the terminal. No other module prints."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any, TextIO, TypeVar

import click

T = TypeVar("T")
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_is_progress_visible = False
_last_draw_time = 0.0


def print_line(text: str = "", err: bool = False) -> None:
    """Print `text`. Click strips the colour if the stream is not a terminal."""
    _clear_progress()
    click.echo(text, err=err, color=False if os.environ.get("NO_COLOR") else None)


def print_verbatim(text: str) -> None:
    """Print `text` without stripping escape sequences, as file content requires."""
    _clear_progress()
    click.echo(text, nl=False, color=True)


def print_patch(patch: str) -> None:
    """Print a blank line and `patch`, unless it is empty. If piped, its bytes are unchanged."""
    if patch:
        print_verbatim("\n" + (colour_patch(patch) if has_colour() else patch))


def colour_patch(patch: str) -> str:
    return "\n".join(
        click.style(line, fg=_DIFF_COLOURS[line[0]]) if line[:1] in _DIFF_COLOURS else line
        for line in patch.split("\n")
    )


def has_colour() -> bool:
    return is_output_terminal() and not os.environ.get("NO_COLOR")


def is_output_terminal() -> bool:
    return _is_terminal(sys.stdout)


def print_error(message: str) -> None:
    print_line(f"{click.style('error:', fg='red', bold=True)} {message}", err=True)


def print_json(data: Any) -> None:
    import json

    _clear_progress()
    json.dump(data, sys.stdout, indent=2)
    sys.stdout.write("\n")


def format_table(rows: Sequence[Sequence[str]], right_aligned_columns: Sequence[int] = ()) -> str:
    """Format `rows` as a table whose header is the first row.

    `right_aligned_columns` holds the indices of the columns to align right.
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.rjust(widths[i]) if i in right_aligned_columns else cell.ljust(widths[i])
            for i, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]
    return "\n".join([click.style(lines[0], bold=True), *lines[1:]])


def is_interactive() -> bool:
    return _is_terminal(sys.stdin) and is_output_terminal()


def _is_terminal(stream: TextIO | None) -> bool:
    if stream is None or not stream.isatty():
        return False
    if sys.platform == "win32":  # On Windows, isatty() is also true for NUL.
        import ctypes
        import msvcrt

        handle, mode = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno())), ctypes.c_ulong()
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))
    return True


def track_progress(items: Sequence[T], label: str) -> Iterator[T]:
    """Yield `items`, and show a counter on stderr if it is a terminal."""
    for index, item in enumerate(items):
        if len(items) > 1:
            show_progress(f"{label} {index + 1}/{len(items)}")
        yield item
    _clear_progress()


def show_progress(text: str) -> None:
    """Replace the progress line with `text`, at most ten times a second, if stderr is a terminal.

    Unlike click's progress bar, the line is cleared before other output is printed.
    """
    global _is_progress_visible, _last_draw_time
    is_due = not _is_progress_visible or time.monotonic() - _last_draw_time > 0.1
    if is_due and sys.stderr.isatty():
        click.echo(f"\r{text}\x1b[K", err=True, nl=False)
        _is_progress_visible, _last_draw_time = True, time.monotonic()


def _clear_progress() -> None:
    global _is_progress_visible
    if _is_progress_visible:
        click.echo("\r\x1b[K", err=True, nl=False)
        _is_progress_visible = False
