"""Adopt a manually copied setup, paragraph by paragraph.

hand_copies.json has a fingerprint for each heading, paragraph, list item and table row of the
versions that users copied: the first 12 hex digits of the SHA-256 of its letters, in lower case.
"""

import os
import posixpath
import re
from functools import cache

import msgspec

from scaffold.codex.layout import AGENTS
from scaffold.formats import documents, markdown
from scaffold.formats.markdown import Block, BlockKind
from scaffold.formats.text import detect_line_ending
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.system.digests import compute_digest
from scaffold.system.files import BOM
from scaffold.system.values import Value

_TITLE = "agent orchestration"
# Consecutive blocks, such as the lines in a code fence, may originally have been one paragraph.
_MAX_BLOCKS_PER_FINGERPRINT = 40
_MIN_MATCH_LETTERS = 30  # A shorter match could be a false positive.
_ROLE_KEYS = {"name", "description", "developer_instructions", "model", "model_reasoning_effort"}


class _ManualCopyIndex(msgspec.Struct):
    roles: list[str]
    fingerprints: frozenset[str]


class CopiedSection(Value, frozen=True):
    before: str  # The file's text above the copied section.
    copied: str
    user_text: str  # The user's text within that section, with its parent headings.
    after: str


@cache
def _load_copy_index() -> _ManualCopyIndex:
    """Load hand_copies.json. It is constant package data, so planning remains pure."""
    with open(os.path.join(os.path.dirname(__file__), "hand_copies.json"), "rb") as file:
        return msgspec.json.decode(file.read(), type=_ManualCopyIndex)


def find_copied_section(text: str) -> CopiedSection | None:
    if _TITLE not in text.lower():
        return None
    blocks = markdown.parse_blocks(text.removeprefix(BOM))
    for start, block in enumerate(blocks):
        if block.kind is not BlockKind.HEADING or _extract_letters(block) != _TITLE.replace(
            " ", ""
        ):
            continue
        end = _find_section_end(blocks, start)
        section = blocks[start:end]
        copied_indexes = _find_copied_indexes(section)
        if any(
            len(_extract_letters(section[index]) or "") >= _MIN_MATCH_LETTERS
            for index in copied_indexes
        ):
            kept_indexes = _find_kept_indexes(section, copied_indexes)
            return CopiedSection(
                before=text[: len(text) - len(_join_blocks(blocks[start:]))],
                copied=_join_blocks(
                    [
                        section_block
                        for index, section_block in enumerate(section)
                        if index not in kept_indexes
                    ]
                ),
                user_text=_join_kept_blocks(section, kept_indexes),
                after=_join_blocks(blocks[end:]),
            )
    return None


def adopt_copied_section(
    builder: PlanBuilder, text: str, section: CopiedSection, target: str
) -> bool:
    """Replace `section` with the block `target`. Return False if overwriting is not allowed."""
    if not builder.request_overwrite(
        AGENTS, "a setup was copied in by hand", section.copied, target
    ):
        return False
    eol = detect_line_ending(text)
    trailing_text = section.user_text + section.after
    builder.texts[AGENTS] = (
        section.before + target.replace("\n", eol) + (eol + trailing_text if trailing_text else "")
    )
    builder.get_merge_result(AGENTS).add_note("replaced the copied paragraphs")
    non_prose_kinds = (BlockKind.HEADING, BlockKind.COMMENT)
    if user_blocks := [
        block
        for block in markdown.parse_blocks(section.user_text)
        if block.kind not in non_prose_kinds
    ]:
        excerpt = " ".join(user_blocks[0].text.split())[:60]
        builder.notes.append(
            f"The copied section of {AGENTS} held text that is in no known copy, so that stays, "
            f'below the block. It begins: "{excerpt}". Delete it if it is no longer needed.'
        )
    for role in builder.local.unmanaged_roles:
        is_copy = posixpath.basename(role.path) == f"{role.name}.toml"
        if is_copy and role.name in _load_copy_index().roles:
            _remove_copied_role(builder, role.path)
    return True


def _remove_copied_role(builder: PlanBuilder, path: str) -> None:
    """Delete the copied role at `path`, which the new rules never route to, unless customized."""
    if builder.get_target_text(path) is not None:  # The user added it to the setup.
        return
    settings = documents.parse_document(path, builder.texts[path] or "")
    if settings.keys() <= _ROLE_KEYS and path not in builder.local.links:
        builder.discard_user_file(path)
    else:
        builder.get_merge_result(path).add_note(
            "not part of this setup; kept for your own settings in it"
        )


def _join_blocks(blocks: list[Block]) -> str:
    return "".join(block.text + block.trailing_blank_lines for block in blocks)


def _extract_letters(block: Block) -> str | None:
    """Return the ASCII letters of `block` in lower case.

    Return None if it has non-ASCII letters: a fingerprint ignores those, so it must not match.
    """
    text = block.text.lower()
    if not text.isascii() and any(char.isalpha() and not char.isascii() for char in text):
        return None
    return re.sub("[^a-z]+", "", text)


def _get_heading_level(block: Block) -> int | None:
    return len(block.text.split()[0]) if block.kind is BlockKind.HEADING else None


def _has_known_fingerprint(letters: str) -> bool:
    return compute_digest(letters.encode())[:12] in _load_copy_index().fingerprints


def _find_section_end(blocks: list[Block], start: int) -> int:
    section_level = _get_heading_level(blocks[start]) or 1
    for index in range(start + 1, len(blocks)):
        level = _get_heading_level(blocks[index])
        if (
            level is not None
            and level <= section_level
            and not _find_copied_indexes(blocks[index : index + 2]) >= {0, 1}
        ):
            return index
    return len(blocks)


def _find_copied_indexes(blocks: list[Block]) -> set[int]:
    """Return the indexes of the copied `blocks`. Consecutive blocks may share one fingerprint."""
    letters = [_extract_letters(block) for block in blocks]
    copied_indexes: set[int] = set()
    for start in range(len(blocks)):
        joined_letters = ""
        for end in range(start, min(start + _MAX_BLOCKS_PER_FINGERPRINT, len(blocks))):
            block_letters = letters[end]
            if block_letters is None or (not block_letters and end == start):
                break
            joined_letters += block_letters
            if block_letters and _has_known_fingerprint(joined_letters):
                copied_indexes.update(range(start, end + 1))
            if blocks[end].trailing_blank_lines and blocks[end].kind is not BlockKind.CODE:
                break
    return copied_indexes


def _find_kept_indexes(section: list[Block], copied_indexes: set[int]) -> set[int]:
    """Return the indexes of the user's blocks and of their headings, table headers and fences."""
    user_indexes = {
        index
        for index, block in enumerate(section)
        if index not in copied_indexes and not _is_only_structure(block)
    }
    kept_indexes = set(user_indexes)
    heading_indexes: list[int] = []
    container_indexes: list[int] = []  # The current table's header, or the opening code fence.
    for index, block in enumerate(section):
        level = _get_heading_level(block)
        if level is not None:
            heading_indexes = [
                heading_index
                for heading_index in heading_indexes
                if (_get_heading_level(section[heading_index]) or 0) < level
            ]
            heading_indexes.append(index)
        is_in_fence = (
            bool(container_indexes) and section[container_indexes[0]].kind is BlockKind.FENCE
        )
        if is_in_fence and block.kind is BlockKind.FENCE:
            kept_indexes |= {index} if container_indexes[0] in kept_indexes else set()
            container_indexes = []
        elif block.kind is BlockKind.FENCE:
            container_indexes = [index]
        elif block.kind is BlockKind.ROW:
            container_indexes = container_indexes or [index, index + 1]
        elif not is_in_fence:
            container_indexes = []
        # A comment, such as another tool's marker, needs no heading.
        if index in user_indexes and block.kind is not BlockKind.COMMENT:
            kept_indexes.update(heading_indexes, container_indexes)
    return kept_indexes


def _is_only_structure(block: Block) -> bool:
    is_table_rule = block.kind is BlockKind.ROW and not block.text.strip("|-: \t\r\n")
    return is_table_rule or block.kind in (BlockKind.FENCE, BlockKind.RULE)


def _join_kept_blocks(section: list[Block], kept_indexes: set[int]) -> str:
    """Join the blocks at `kept_indexes`, keeping the blank lines that separate paragraphs."""
    parts = []
    needs_gap = False
    for index, block in enumerate(section):
        if index in kept_indexes:
            parts.append(block.text + block.trailing_blank_lines)
            needs_gap = not block.trailing_blank_lines
        elif needs_gap and block.trailing_blank_lines:
            parts.append(block.trailing_blank_lines)
            needs_gap = False
    return "".join(parts)
