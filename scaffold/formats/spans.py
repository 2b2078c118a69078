"""Represent ranges of character offsets in a text."""

from collections.abc import Sequence
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    end: int

    def extract_text(self, text: str) -> str:
        return text[self.start : self.end]


def remove_member(text: str, members: Sequence[Span], index: int) -> str:
    """Remove `members[index]` and its comma from a comma-separated list in `text`."""
    start, end = members[index]
    if index > 0:
        start = members[index - 1].end
    elif len(members) > 1:
        end = members[1].start
    return text[:start] + text[end:]
