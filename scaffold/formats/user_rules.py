"""Find the user's instructions about subagents, which may contradict the managed block."""

import re

from scaffold.codex.layout import AGENTS
from scaffold.formats import block
from scaffold.formats.text import normalize_newlines

ADVICE = "Codex reads them beside our block, so check that the two agree."
_MAX_LISTED_LINES = 3
_SUBAGENT_PATTERN = (
    r"\bsub[- ]?agents?\b|\bspawn_agent\b|\bagent_type\b"
    r"|\b(?:spawn|delegat)\w* (?:[\w`'-]+ ){0,4}(?:agents?|workers?)\b"
    r"|\b(?:parallel|child|background|worker) agents?\b|^#+ agent orchestration\W*$"
)


def describe_subagent_rules(text: str) -> str | None:
    """Return a sentence that lists the lines of `text` that mention subagents, or None."""
    span = block.find_block(text)
    if span:
        blank_lines = "\n" * (normalize_newlines(span.extract_text(text)).count("\n") - 1)
        text = text[: span.start] + blank_lines + text[span.end :]
    matches = [
        (number, line)
        for number, line in enumerate(normalize_newlines(text).split("\n"), start=1)
        if _mentions_subagents(line.lower())
    ]
    if not matches:
        return None
    numbers = ", ".join(str(number) for number, _ in matches[:_MAX_LISTED_LINES])
    overflow_suffix = (
        f" and {len(matches) - _MAX_LISTED_LINES} more" if len(matches) > _MAX_LISTED_LINES else ""
    )
    excerpt = "".join(filter(str.isprintable, matches[0][1].strip()))
    excerpt = excerpt if len(excerpt) <= 70 else excerpt[:67] + "..."
    line_label = "line" if len(matches) == 1 else "lines"
    return (
        f"{AGENTS} has your own rules about subagents, on {line_label} {numbers}{overflow_suffix}: "
        f'"{excerpt}".'
    )


def _mentions_subagents(line: str) -> bool:
    is_candidate = "agent" in line or "worker" in line  # Much faster than the regex.
    return is_candidate and re.search(_SUBAGENT_PATTERN, line) is not None
