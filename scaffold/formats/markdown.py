"""Compare and merge Markdown by content, so that reformatting does not count as an edit."""

import re
from enum import Enum, auto

from scaffold.formats.commonmark import FRONT_MATTER, has_same_content
from scaffold.formats.merge_result import DEFAULT_CONFLICT_REASON, MergeResult
from scaffold.formats.text import normalize_newlines, restore_newlines, split_lines
from scaffold.system.values import Value


class BlockKind(Enum):
    HEADING = auto()
    PARAGRAPH = auto()
    ITEM = auto()
    ROW = auto()
    RULE = auto()
    COMMENT = auto()
    FENCE = auto()
    CODE = auto()  # One line between two fences.


class Block(Value, frozen=True):
    """A heading, paragraph, list item or table row, or a single line of any other kind."""

    kind: BlockKind
    text: str
    trailing_blank_lines: str


_FIRST_LINES = (
    (BlockKind.RULE, r"[ ]{0,3}(?:-{3,}+|\*{3,}+|_{3,}+)\s*+$"),
    (BlockKind.FENCE, r"[ \t]*+(?:`{3,}+(?!.*`)|~{3,})"),
    (BlockKind.HEADING, r"[ ]{0,3}#{1,6}(?:\s|$)"),
    (BlockKind.ITEM, r"[ \t]*+(?:[-*+]|\d{1,9}[.)])(?:\s|$)"),
    (BlockKind.ROW, r"[ \t]*+\|"),
    (BlockKind.COMMENT, r"[ ]{0,3}<!--"),
)
_FIRST_LINE = "|".join(f"(?P<{kind.name}>{pattern})" for kind, pattern in _FIRST_LINES)
_ESCAPE = r"\\(?=[!-/:-@\[-`{-~])"  # A backslash before punctuation.
# Without its front matter plugin, mdformat parses `---` as a thematic break or setext underline.
_MANGLED_FRONT_MATTER = r"_{3,}\n\n(?:## (?P<heading>.*)|(?P<prose>(?:.*\n){1,200}?)_{3,})\n"


def parse_blocks(text: str) -> list[Block]:
    """Split `text` into blocks that cover all of it, except for leading blank lines."""
    first_line = re.compile(_FIRST_LINE)
    raw_blocks: list[tuple[BlockKind, list[str], list[str]]] = []
    open_fence = ""
    for line in split_lines(text):
        if not line.strip():
            if raw_blocks:
                raw_blocks[-1][2].append(line)
            continue
        match = first_line.match(line)
        kind = BlockKind[str(match.lastgroup)] if match else BlockKind.PARAGRAPH
        if open_fence:
            is_closing_fence = line.strip().startswith(open_fence) and not line.strip().strip(
                open_fence[0]
            )
            kind, open_fence = (
                (BlockKind.FENCE, "") if is_closing_fence else (BlockKind.CODE, open_fence)
            )
        elif match and kind is BlockKind.FENCE:
            open_fence = match[0].strip()
        is_continuable = (
            raw_blocks
            and raw_blocks[-1][0] in (BlockKind.PARAGRAPH, BlockKind.ITEM)
            and not raw_blocks[-1][2]
        )
        if kind is BlockKind.PARAGRAPH and is_continuable:
            raw_blocks[-1][1].append(line)
        else:
            raw_blocks.append((kind, [line], []))
    return [
        Block(kind, "".join(block_lines), "".join(trailing_blank_lines))
        for kind, block_lines, trailing_blank_lines in raw_blocks
    ]


def normalize_markdown(text: str) -> str:
    """Return a form of `text` that is independent of its layout, for a stored digest.

    It needs no parser, but also hides a few edits, which `has_same_content` detects.
    """
    # A formatter without table support wraps rows like a paragraph.
    return re.sub(r" ?\| ?", "|", " ".join(_normalize_blocks(text)))


def _normalize_blocks(text: str) -> list[str]:
    return [_normalize_block(block) for block in parse_blocks(normalize_newlines(text))]


def _normalize_block(block: Block) -> str:
    text = block.text.rstrip()
    if block.kind is BlockKind.CODE:
        return text
    if block.kind is BlockKind.RULE:
        return "---"
    if block.kind is BlockKind.FENCE:
        return "```" + text.strip().lstrip("`~").strip()
    if block.kind is BlockKind.ROW:
        text = "|".join(cell.strip() for cell in text.split("|"))
    if block.kind is BlockKind.ITEM:
        marker = text.split()[0]
        nesting = ">" if text.startswith(("  ", "\t")) else ""
        text = nesting + ("1." if marker[0].isdigit() else "-") + text.lstrip()[len(marker) :]
    text = re.sub("---+", "---", text)  # A table's delimiter row varies with the column width.
    text = " ".join(text.split())
    text = re.sub(" ?``+ ?", "``", text)  # Formatters pad code spans containing ` differently.
    parts = text.split("`")
    parts[::2] = map(_normalize_inline_markup, parts[::2])  # Odd indexes are code spans.
    return "`".join(parts)


def _normalize_inline_markup(prose: str) -> str:
    """Normalize escapes and emphasis markers in `prose`, because formatters rewrite both."""
    return re.sub(_ESCAPE, "", prose).replace("_", "*")


def restore_layout(base: str, text: str) -> str:
    """Return `text`, with each block that also occurs in `base` formatted as in `base`."""
    from scaffold.formats import diff

    base_blocks, text_blocks = (
        parse_blocks(normalize_newlines(base)),
        parse_blocks(normalize_newlines(text)),
    )
    candidates = diff.match_lines(_normalize_blocks(text), _normalize_blocks(base))
    base_indexes = {
        index: base_index
        for index, base_index in candidates.items()
        if has_same_content(text_blocks[index].text.lstrip(), base_blocks[base_index].text.lstrip())
    }
    base_indexes[len(text_blocks)] = len(base_blocks)
    restored = [_get_leading_blank_lines(base if base_indexes.get(0) == 0 else text)]
    for index, block in enumerate(text_blocks):
        base_index = base_indexes.get(index)
        if base_index is None:
            restored.append(block.text + block.trailing_blank_lines)
            continue
        has_same_successor = base_indexes.get(index + 1) == base_index + 1
        trailing_blank_lines = (
            base_blocks[base_index].trailing_blank_lines
            if has_same_successor
            else block.trailing_blank_lines
        )
        restored.append(base_blocks[base_index].text + trailing_blank_lines)
    restored_text = restore_newlines(text, "".join(restored))
    # Indentation and blank lines can be content, as in a list item that the user re-nested.
    return restored_text if has_same_content(restored_text, text) else text


def _get_leading_blank_lines(text: str) -> str:
    text = normalize_newlines(text)
    return text[: text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1]


def restore_front_matter(base: str, text: str) -> str:
    """Restore a skill's front matter in `text` after mdformat has corrupted it.

    Codex ignores a skill that has no front matter.
    """
    original, mangled = (
        re.match(FRONT_MATTER, base),
        re.match(_MANGLED_FRONT_MATTER, normalize_newlines(text)),
    )
    if original is None or mangled is None:
        return text
    fields = original[1]
    mangled_fields = re.sub(_ESCAPE, "", mangled["heading"] or mangled["prose"] or "")
    if mangled_fields.split() != fields.split():  # The user edited the front matter.
        names = "|".join(re.findall(r"(?m)^[\w-]+", fields))
        items = (" ".join(item.split()) for item in mangled_fields.split("\n- "))
        fields = re.sub(rf" (?=(?:{names}):)", "\n", "\n  - ".join(items)) + "\n"
    return restore_newlines(text, f"---\n{fields}---\n{normalize_newlines(text)[mangled.end() :]}")


def merge_markdown(
    base: str,
    mine: str,
    theirs: str,
    merge_result: MergeResult,
    reason: str = DEFAULT_CONFLICT_REASON,
) -> str:
    from scaffold.formats import lines

    is_edited = not has_same_content(base, mine)
    merge_result.is_edited |= is_edited
    if theirs == base:
        return mine
    if not is_edited:
        return restore_newlines(mine, normalize_newlines(theirs))
    trial_result = MergeResult.create_silent()
    merged = lines.merge_lines(base, mine, theirs, trial_result)
    if not trial_result.conflicts:
        return merged
    return lines.merge_lines(base, restore_layout(base, mine), theirs, merge_result, reason)
