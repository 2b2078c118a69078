"""Tell a change of Markdown's content from a change of its formatting, with a CommonMark parser."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from scaffold.formats.text import normalize_newlines

if TYPE_CHECKING:
    from markdown_it.token import Token

FRONT_MATTER = r"---\n((?:.+\n)+?)---\n"

_Node = tuple[str, ...]  # A token's type, then the properties that are not formatting.


def has_same_content(first_text: str, second_text: str) -> bool:
    """Return True if the two texts differ only in what a formatter may change."""
    first_text, second_text = normalize_newlines(first_text), normalize_newlines(second_text)
    if first_text == second_text:
        return True
    # Most edits change a letter, which is detected without importing the parser. This also covers
    # text for which the parser emits no token, such as an unused link definition.
    if _extract_letters(first_text) != _extract_letters(second_text):
        return False
    return _parse_nodes(first_text) == _parse_nodes(second_text)


@lru_cache(maxsize=16)
def _extract_letters(text: str) -> str:
    return re.sub(r"[^\w&]+|&#?\w+;|[\d_&]", "", text)


@lru_cache(maxsize=16)  # A merge compares each text more than once.
def _parse_nodes(text: str) -> list[_Node]:
    from markdown_it import MarkdownIt

    nodes: list[_Node] = []
    if front_matter := re.match(FRONT_MATTER, text):
        fields = re.split(r"\n(?=\S)", front_matter[1])
        nodes += [("field", *field.split()) for field in fields]
        text = text[front_matter.end() :]
    # Tables stay paragraphs, because a formatter without table support wraps them as such.
    for token in MarkdownIt("commonmark").parse(text):
        if token.type == "bullet_list_open" and nodes and nodes[-1][0] == "bullet_list_close":
            nodes.pop()  # A different bullet character starts a new list, but is only formatting.
        else:
            nodes += _convert_token(token)
    return nodes


def _convert_token(token: "Token") -> Iterator[_Node]:
    attributes = str(token.attrs)
    if token.type in ("fence", "code_block"):
        yield "code", token.info.strip(), token.content
    elif token.type in ("html_block", "html_inline"):
        yield token.type, *token.content.split()
    elif token.children is None:
        yield token.type, token.tag, attributes, token.content
    else:
        yield token.type, attributes
        yield from _convert_inline_tokens(token.children, is_table=token.content.startswith("|"))


def _convert_inline_tokens(tokens: list["Token"], *, is_table: bool) -> Iterator[_Node]:
    """Convert `tokens`, and join each run of text and soft line breaks into one node."""
    for is_text, run in groupby(tokens, lambda token: token.type in ("text", "softbreak")):
        if not is_text:
            yield from (node for token in run for node in _convert_token(token))
            continue
        text = "".join(" " if token.type == "softbreak" else token.content for token in run)
        text = re.sub(r"[ \t]+", " ", text)
        if is_table:  # The padding of cells and the delimiter row vary with the column width.
            text = re.sub(r"(?<![^|])(:?)-+(?=:?(?:\||$))", r"\1-", re.sub(r" ?\| ?", "|", text))
        if text:
            yield "text", text
