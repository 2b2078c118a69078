"""Separate the user's request from IDE context, pasted text and quotations in a prompt."""

import re

_IDE_MARKER = "## My request for Codex:"
_FENCES = ("```", "~~~")
_CODE_INDENTS = ("    ", "\t")
_NON_PROSE_PREFIXES = (
    ">",
    "#",
    "//",
    "-- ",
    "+",
    "|",
)  # A quotation, a comment, a diff or a table.
# A colon after one of these introduces pasted text.
_PASTE_INTRODUCERS = {
    *("says", "said", "wrote", "reads", "pasted", "log", "logs", "output", "error", "email"),
    *("message", "comment", "issue", "ticket", "text", "transcript", "prompt", "example"),
}
_QUOTATION_PLACEHOLDER = '"'  # Replaces quoted text, to preserve the sentence structure.
# Patterns by opening delimiter. A pattern is compiled only if the text contains its delimiter.
_QUOTATIONS = {
    '"': r'"[^"]*"',  # First, because the other patterns insert this character.
    "<": r"(?s)<!--.*?(?:-->|\Z)|(?m:^)<(\w[\w-]{0,40})>.*?(?:</\1>|\Z)",
    "/*": r"(?s)(?<!\S)/\*.*?(?:\*/|\Z)",
    "`": r"`+[^`]*`+",
    "“": r"[“„][^“”„]*[”“]",
    "«": r"«[^«»]*»",
    "\u2018": r"\u2018[^\u2018\n]*’",
    "'": r"(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w))*+'",
    " #": r" # .*",
    " //": r" // .*",
}


class ParsedPrompt:
    def __init__(self, prompt: str) -> None:
        self.text = _strip_ide_context(prompt.removeprefix("\ufeff")).strip("\r\n")
        lines = [line for line in self.text.splitlines() if line.strip()]
        typed_lines = _extract_typed_lines(lines)
        self.has_paste = typed_lines != lines
        # Only this text can select a model, set a pin or trigger a floor (a minimum tier).
        self.unquoted_text = _mask_quotations("\n".join(typed_lines))


def _strip_ide_context(prompt: str) -> str:
    """Remove the open tabs and selection that the desktop app or IDE puts before `_IDE_MARKER`."""
    context, marker, request = f"\n{prompt}".rpartition(f"\n{_IDE_MARKER}")
    is_pasted = context.count("```") % 2 == 1 and not context.lstrip().startswith("#")
    return request.lstrip(" ") if marker and not is_pasted else prompt


def _extract_typed_lines(lines: list[str]) -> list[str]:
    typed_lines = []
    fence = ""  # The delimiter of the open code fence.
    expects_paste = False  # The previous line introduced pasted text.
    for line in lines:
        stripped_line = line.strip()
        if fence:
            if stripped_line.startswith(fence) or stripped_line.endswith(fence):
                fence = ""
        elif fence := _find_open_fence(stripped_line):
            typed_lines.append(stripped_line.partition(fence)[0])
            expects_paste = False
        elif line.startswith(_CODE_INDENTS) or stripped_line.startswith(_NON_PROSE_PREFIXES):
            expects_paste = False
        elif expects_paste:
            break  # Nothing marks where this paste ends.
        else:
            before, colon, after = line.partition(":")
            introduces_paste = bool(colon) and _introduces_paste(
                before, ends_line=not after.strip()
            )
            typed_lines.append(before if introduces_paste else line)
            expects_paste = introduces_paste and not after.strip()
    return typed_lines


def _find_open_fence(line: str) -> str:
    """Return the code fence delimiter that `line` leaves open, or an empty string."""
    for delimiter in _FENCES:
        if delimiter in line:
            rest = line[line.index(delimiter) :]
            fence = rest[: len(rest) - len(rest.lstrip(delimiter[0]))]
            return fence if rest.count(fence) % 2 else ""
    return ""


def _introduces_paste(introduction: str, *, ends_line: bool) -> bool:
    last_words = introduction.lower().split()[-4 if ends_line else -1 :]
    return not _PASTE_INTRODUCERS.isdisjoint(last_words)


def _mask_quotations(text: str) -> str:
    for opening, pattern in _QUOTATIONS.items():
        if opening in text:
            text = re.sub(pattern, _QUOTATION_PLACEHOLDER, text)
    return text
