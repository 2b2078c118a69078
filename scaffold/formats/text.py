"""Split text into lines, and convert line endings."""

import re

from scaffold.system.files import BOM


def split_lines(text: str) -> list[str]:
    """Split `text` into lines with their endings. Unlike str.splitlines, split only at LF."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def detect_line_ending(text: str) -> str:
    """Return the most frequent line ending in `text`."""
    crlf_count = text.count("\r\n")
    counts = {
        "\n": text.count("\n") - crlf_count,
        "\r\n": crlf_count,
        "\r": text.count("\r") - crlf_count,
    }
    return max(counts, key=counts.__getitem__)


def get_line_number(text: str, position: int) -> int:
    return text.count(detect_line_ending(text)[-1], 0, position) + 1


def normalize_newlines(text: str) -> str:
    """Normalize what editors change automatically: the BOM, line endings and final newline."""
    text = text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")
    return text if not text or text.endswith("\n") else text + "\n"


def restore_newlines(original: str, text: str) -> str:
    """Apply the BOM and line endings of `original` to the normalized `text`."""
    bom = BOM if original.startswith(BOM) else ""
    return bom + text.replace("\n", detect_line_ending(original))


def has_conflict_markers(text: str) -> bool:
    """Return True if `text` contains a conflict start marker of 7 or more characters.

    Git writes longer markers in a file that both branches renamed.
    """
    return "<<<<<<< " in text and re.search(r"(?m)^<{7,} ", normalize_newlines(text)) is not None


def is_conflict_marker(line: str) -> bool:
    """Return True if `line` is a conflict marker."""
    return re.fullmatch(r"[<|>]{7,9} .*|={7,9}", line.rstrip("\r\n")) is not None


def compute_line_overlap(text: str, other: str) -> float:
    """Return the fraction of the non-blank lines of `text` that also occur in `other`."""
    lines = {line.strip() for line in text.splitlines()} - {""}
    return len(lines & {line.strip() for line in other.splitlines()}) / max(len(lines), 1)
