"""Edit the managed block in AGENTS.md.

No byte outside the block changes, except for the blank line added as padding.
"""

import re
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from scaffold.codex.layout import AGENTS
from scaffold.formats.spans import Span
from scaffold.formats.text import detect_line_ending, get_line_number, normalize_newlines
from scaffold.system.errors import ParseError
from scaffold.system.files import BOM
from scaffold.system.values import Value

_FENCE_OR_MARKER = re.compile(
    r"""\n[ ]{0,3}(?:
        (?:[-*+][ ]+|\d{1,9}[.)][ ]+)?(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)(?P<info>[^\n]*)
      | (?i:<!--[ \t]*orchestrator[ \t]*:[ \t]*(?P<marker>begin|end)[ \t]*-->)[ \t]*(?=\n)
    )""",
    re.VERBOSE,
)
_FRONT_MATTER = r"(---|\+\+\+)[ \t]*\r?\n(?s:.*?\n)??(?:\1|\.\.\.)[ \t]*\r?\n"
# The HTML constructs that a blank line does not end, as the patterns that open and close them.
_RAW_HTML_DELIMITERS = (
    ("<!--", "-->"),
    (
        r"(?im)^[ ]{0,3}<(?:pre|script|style|textarea)(?![^\s>])",
        r"(?i)</(?:pre|script|style|textarea)>",
    ),
)
_LINE_BREAK = r"(\r\n|\r|\n)"
_MIN_MATCH_WORDS = 6  # Consecutive words shared with the recorded block that identify it.


class Padding(NamedTuple):
    """The number of line breaks inserted before and after the managed part of a file."""

    before: int = 0
    after: int = 0


class _MarkerKind(StrEnum):
    BEGIN = "begin"
    END = "end"


class _Marker(Value, frozen=True):
    kind: _MarkerKind
    span: Span  # The marker's line, without the line ending.
    is_fenced: bool


class _MarkerScan(Value, frozen=True):
    markers: list[_Marker]
    has_open_fence: bool


def _scan_markers(text: str) -> _MarkerScan:
    # In the normalized text every line follows a line feed, and offsets shift by a constant.
    offset = int(text.startswith(BOM))
    normalized = "\n" + text[offset:].replace("\r", "\n") + "\n"
    markers = []
    open_fence = ""
    in_block = False  # A fence inside the block must not mask the end marker.
    for line in _FENCE_OR_MARKER.finditer(normalized):
        if line["marker"]:
            kind = _MarkerKind(line["marker"].lower())
            span = Span(line.start() + offset, line.end() - 1 + offset)
            markers.append(_Marker(kind, span, is_fenced=bool(open_fence)))
            in_block = kind is _MarkerKind.BEGIN and not open_fence
        elif not open_fence:
            open_fence = "" if in_block else line["fence"]
        elif line["fence"].startswith(open_fence) and not line["info"].strip():
            open_fence = ""
    return _MarkerScan(markers, bool(open_fence))


def _has_unclosed_construct(text: str) -> bool:
    """Return True if `text` ends inside a code fence, an HTML comment or a raw HTML element."""
    if _scan_markers(text).has_open_fence:
        return True
    prose = re.sub(r"`[^`\n]*`", "", normalize_newlines(text))
    return any(
        re.search(opening, re.split(closing, prose)[-1])
        for opening, closing in _RAW_HTML_DELIMITERS
    )


def find_block(text: str, recorded_block: str | None = None) -> Span | None:
    """Return the span of the block, including its begin and end markers.

    Markers inside a code fence are user text. If `recorded_block` is given, the block is also found
    after a fence that the user has since left unclosed.
    """
    if "orchestrator" not in text.lower():
        return None
    markers = _scan_markers(text).markers
    unfenced = [marker for marker in markers if not marker.is_fenced]
    if not unfenced:
        return _find_fenced_block(text, markers, recorded_block) if recorded_block else None
    if [marker.kind for marker in unfenced] == list(_MarkerKind):
        return Span(unfenced[0].span.start, unfenced[1].span.end)
    marker_locations = ", ".join(
        f"{marker.kind} on line {get_line_number(text, marker.span.start)}"
        for marker in unfenced[:10]
    )
    raise ParseError(
        f"{AGENTS} must have one <!-- orchestrator:begin --> line, then one "
        f"<!-- orchestrator:end --> line, but has: {marker_locations}. Add, "
        "move or delete a marker."
    )


def _find_fenced_block(text: str, markers: list[_Marker], recorded_block: str) -> Span | None:
    recorded_ngrams = _collect_ngrams(extract_body(recorded_block))
    for begin, end in pairwise(markers):
        span = Span(begin.span.start, end.span.end)
        is_pair = [begin.kind, end.kind] == list(_MarkerKind)
        if (
            is_pair
            and recorded_ngrams & _collect_ngrams(span.extract_text(text))
            and not _is_fenced_example(text, span)
        ):
            return span
    return None


def _is_fenced_example(text: str, span: Span) -> bool:
    """Return True if a fence opens directly before `span` and closes directly after it."""
    preceding_text = text[max(span.start - 100, 0) : span.start]
    following_text = text[span.end : span.end + 100]
    has_opening_fence = re.search(r"(```|~~~)\w*\s*\Z", preceding_text) is not None
    return has_opening_fence and following_text.lstrip().startswith(("```", "~~~"))


def _collect_ngrams(text: str) -> set[tuple[str, ...]]:
    words = text.split()
    return set(zip(*(words[start:] for start in range(_MIN_MATCH_WORDS)), strict=False))


def extract_body(block: str) -> str:
    """Return `block` without its marker lines, whose spelling does not count as an edit."""
    parts = re.split(_LINE_BREAK, block.rstrip("\r\n"))
    return "".join(parts[2:-1])


def replace_body(text: str, span: Span, new_body: str) -> str:
    begin_marker, line_break, *_, end_marker = re.split(_LINE_BREAK, span.extract_text(text))
    return text[: span.start] + begin_marker + line_break + new_body + end_marker + text[span.end :]


def insert_block(text: str, block: str, *, at_start: bool) -> tuple[str, Padding]:
    """Insert `block` into `text`, and return the new text and the padding that was added.

    Unless `at_start` is set, the block is appended, so that it moves no user text past Codex's byte
    limit.
    """
    eol = detect_line_ending(text)
    block = block.replace("\n", eol)
    if text in ("", BOM):
        return text + block, Padding()
    if at_start or _has_unclosed_construct(text):
        position = int(text.startswith(BOM))
        front_matter = re.compile(_FRONT_MATTER).match(text, position)
        if front_matter and not _has_unclosed_construct(text[: front_matter.end()]):
            position = front_matter.end()
        return text[:position] + block + eol + text[position:], Padding(after=1)
    newline_count = 1 if text.endswith(eol) else 2
    return text + eol * newline_count + block, Padding(before=newline_count)


def remove_block(text: str, span: Span, padding: Padding) -> str:
    """Remove the block at `span` and its `padding`. This is the inverse of `insert_block`."""
    eol = detect_line_ending(span.extract_text(text))
    head, tail = text[: span.start], text[span.end :]
    tail = tail.removeprefix(eol) if tail.startswith(eol) else re.sub(r"\A\r?\n", "", tail)
    if padding.before and head.endswith(eol * 2):
        # If text follows the block, the preceding line must keep its line ending.
        head = head.removesuffix(eol * (1 if tail else padding.before))
    return head + (tail.removeprefix(eol) if padding.after else tail)
