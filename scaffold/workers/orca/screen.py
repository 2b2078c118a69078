"""Parse Codex's TUI screen. No other module depends on its layout."""

import re
from typing import NamedTuple

from scaffold.workers.worker import WorkerState

_PLACEHOLDER = "Ask Codex to do anything"
# Starts a previous prompt, the input line or a menu choice.
_CURSOR = re.compile(r"^ ?› ?", re.MULTILINE)
_STATUS_MARKERS = re.compile(
    r"""^(?:
        (?P<idle>[\s─]*Worked\ for\ )
      | ■\ (?P<failure>.*)
      | \W*(?P<stall>Reconnecting[^(\n]*)\(.*esc\ to\ interrupt
      | (?P<working>\W*Working\ \(|.*\(.*esc\ to\ interrupt)
    )""",
    re.MULTILINE | re.VERBOSE,
)
# After Codex exits, the shell writes in column 0, where Codex writes only bullets.
_SHELL_LINE = re.compile(r"^(?:(?:[^\s•◦■].*)?[$#%>❯]$|➜ |To continue this session)", re.MULTILINE)


class ScreenView(NamedTuple):
    state: WorkerState
    detail: str = ""
    is_codex: bool = True
    input_text: str | None = None  # None if the screen has no input line.
    is_trust_prompt: bool = False


EXITED = ScreenView(WorkerState.GONE, "Codex has exited", is_codex=False)


def parse_screen(text: str, reported_input: str | None = None) -> ScreenView:
    """Parse the screen `text`.

    `reported_input` is the content of the input line, if the terminal reports it separately.
    """
    *earlier_sections, last_section = _CURSOR.split(text)
    input_line, _, text_below = last_section.partition("\n")
    if _SHELL_LINE.search(text_below if earlier_sections else last_section) or _is_overwritten(
        input_line
    ):
        return EXITED
    if (
        earlier_sections
        and re.match(r"\d\. ", last_section)
        and re.search(r"(?m)^\s+\d\. |enter", last_section)
    ):
        is_trust_prompt = "Trust this folder?" in earlier_sections[-1] and last_section.startswith(
            "1. Trust"
        )
        question = "Codex asks for trust" if is_trust_prompt else "Codex asks for a choice"
        return ScreenView(WorkerState.NEEDS_INPUT, question, is_trust_prompt=is_trust_prompt)
    if not earlier_sections or _STATUS_MARKERS.search(last_section):
        return _parse_turn(last_section, input_text=None)
    entered_text = " ".join((reported_input or last_section.partition("\n\n")[0]).split())
    input_text = "" if entered_text.startswith(_PLACEHOLDER) else entered_text
    is_new_session = len(earlier_sections) == 1 and "OpenAI Codex" in earlier_sections[0]
    return _parse_turn(earlier_sections[-1], input_text=input_text, is_new_session=is_new_session)


def _is_overwritten(input_line: str) -> bool:
    """Return True if the shell wrote "Killed" over the placeholder of a killed Codex."""
    has_placeholder_length = len(input_line) == len(_PLACEHOLDER)
    return (
        has_placeholder_length and input_line != _PLACEHOLDER and input_line.endswith("do anything")
    )


def _parse_turn(text: str, *, input_text: str | None, is_new_session: bool = False) -> ScreenView:
    """Parse `text`, which must hold only the latest turn: earlier turns have stale markers."""
    markers = list(_STATUS_MARKERS.finditer(text))
    marker = markers[-1] if markers else None
    if marker and marker["working"]:
        return ScreenView(WorkerState.WORKING, input_text=input_text)
    if marker and marker["stall"]:
        return ScreenView(WorkerState.STALLED, marker["stall"].strip(), input_text=input_text)
    if input_text:
        return ScreenView(
            WorkerState.NEEDS_INPUT, "text is waiting in its input line", input_text=input_text
        )
    has_input_line = input_text is not None
    if has_input_line and marker and marker["failure"]:
        return ScreenView(WorkerState.FAILED, marker["failure"].strip(), input_text=input_text)
    if has_input_line and (marker or is_new_session):
        return ScreenView(WorkerState.IDLE, input_text=input_text)
    detail = "its screen is not recognised"
    return ScreenView(
        WorkerState.NEEDS_INPUT, detail, is_codex=has_input_line, input_text=input_text
    )


def is_safe_to_type(text: str) -> bool:
    """Return True if Codex would read `text` literally.

    A leading / or ! starts a command, @ and $ open menus, and a newline submits the input.
    """
    opens_menu = "@" in text or "$" in text
    return text[0].isalpha() and text.isprintable() and len(text) < 500 and not opens_menu
