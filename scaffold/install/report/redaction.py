"""Find the lines of the user's config that no report may print, because they may hold a secret."""

import re

from scaffold.codex.layout import CONFIG, HOOKS, ROLES
from scaffold.formats import documents, patch
from scaffold.formats.merge_result import MergeConflict
from scaffold.formats.text import split_lines
from scaffold.system.files import BOM

# A line of brackets, a TOML header of bare keys, or a JSON key that opens a container.
_LINE_WITHOUT_VALUE = r'[\[\]{}]*|\[[\w.-]+\]|"\w+":[\[{]'
_SCALAR_SETTING = (
    r"""(?:[\w-]+\.)*(?P<name>[\w-]+)=(?:(?P<number>\d\w*|true|false)|"[^"]*"|'[^']*')"""
)


def find_private_lines(path: str, old: str, new: str, template_text: str) -> set[str]:
    """Return the private lines of `old` and `new`, which are two versions of the file at `path`.

    A line of `template_text` is public. So is the change of a number, or of a setting that
    `template_text` has, because only managed settings change.
    """
    old_lines, new_lines = set(split_lines(old)), set(split_lines(new))
    if path in (CONFIG, HOOKS):
        candidates = old_lines | new_lines
    else:
        candidates = find_private_role_lines(path, old) | find_private_role_lines(path, new)
    template_lines = set(map(_strip_layout, split_lines(template_text)))
    managed_names = {line.partition("=")[0] for line in template_lines}
    changed_lines = set(map(_strip_layout, old_lines)) ^ set(map(_strip_layout, new_lines))

    def is_public(line: str) -> bool:
        if line in template_lines or re.fullmatch(_LINE_WITHOUT_VALUE, line):
            return True
        setting = re.fullmatch(_SCALAR_SETTING, line)
        if setting is None or line not in changed_lines or path != CONFIG:
            return False
        return bool(setting["number"]) or setting["name"] in managed_names

    return {line for line in candidates if not is_public(_strip_layout(line))}


def _strip_layout(line: str) -> str:
    return "".join(line.removeprefix(BOM).split()).removesuffix(",")


def find_private_role_lines(path: str, text: str) -> set[str]:
    """Return the lines of `text` that are in a table, such as `mcp_servers`, if it is a role."""
    if not path.startswith(f"{ROLES}/"):
        return set()
    from scaffold.formats import toml_outline

    if not documents.is_valid_document(path, text):
        header = re.search(r"(?m)^\[[\w.-]+\]", text)
        return set(split_lines(text[header.start() :])) if header else set()
    return {
        line
        for entry in toml_outline.parse_outline(text)
        if not entry.is_header and (len(entry.key) > 1 or entry.members is not None)
        for line in _get_enclosing_lines(text, entry.start, entry.end)
    }


def _get_enclosing_lines(text: str, start: int, end: int) -> list[str]:
    return split_lines(text[text.rfind("\n", 0, start) + 1 : text.find("\n", end) + 1 or None])


def _redact_role(path: str, text: str) -> str:
    return "".join(patch.redact_lines(split_lines(text), find_private_role_lines(path, text)))


def redact_conflict(conflict: MergeConflict) -> MergeConflict:
    if conflict.path == CONFIG and conflict.choices:
        return conflict.updated(mine=f"{patch.REDACTED}\n", theirs=f"{patch.REDACTED}\n")
    return conflict.updated(
        mine=_redact_role(conflict.path, conflict.mine),
        theirs=_redact_role(conflict.path, conflict.theirs),
    )
