"""Define the version of the stored state's format, and the checks that all its files share."""

import re

from scaffold.system.errors import ParseError, StateError
from scaffold.system.files import Table, parse_json

FORMAT = 3
FIRST_RELEASE_WITH_FORMAT = "0.3.0"


class CorruptStateError(StateError):
    """The state file at `path` cannot be parsed."""

    def __init__(self, path: str, cause: object) -> None:
        restore_command = f"git checkout HEAD -- {path}"
        super().__init__(f"{path} is corrupt: {cause}. Restore it, as with `{restore_command}`.")
        self.path = path


class UnmergedFileError(CorruptStateError):
    def __init__(self, path: str, line: int) -> None:
        cause = f"{path} contains git conflict markers (line {line})."
        StateError.__init__(self, f"{cause} Run `orchestrator sync` to resolve them.")
        self.path = path


def check_conflict_markers(text: str, path: str) -> None:
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return
    if marker := re.search(r"(?m)^\ufeff?(<{7}|>{7})[ \r\n]", text):
        line = text.count("\n", 0, marker.start()) + 1
        raise UnmergedFileError(path, line)


def validate_format(format_version: object, path: str) -> int:
    """Return `format_version`, or raise StateError if this release cannot read it."""
    if type(format_version) is not int or format_version < 1:
        raise CorruptStateError(path, "it has no format version")
    if format_version > FORMAT:
        raise StateError(
            f"{path} comes from a newer release (format {format_version}). Update orchestrator."
        )
    return format_version


def parse_generated_json(text: str, path: str) -> Table:
    """Parse the generated JSON file `path`, and validate its `format` key."""
    check_conflict_markers(text, path)
    try:
        document = parse_json(text, path)
    except ParseError:
        raise CorruptStateError(path, "it is not a JSON object") from None
    validate_format(document.get("format"), path)
    return document
