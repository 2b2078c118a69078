"""Define the error hierarchy, and the exit codes that every command shares."""

from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    NEEDS_ATTENTION = 1
    REFUSED = 2


class OrchestratorError(Exception):
    """Base class of expected failures. The message names the cause and the remedy.

    Raise a subclass, and catch the narrowest one. Only an error boundary catches this class.
    """

    exit_code: int = Exit.REFUSED


class UsageError(OrchestratorError):
    """An argument, an option or an answer is invalid, or does not apply here."""


class ParseError(OrchestratorError):
    """A file has invalid syntax or encoding, or exceeds a size or nesting limit."""


class ConfigError(OrchestratorError):
    """A file parses, but has a value that is invalid or conflicts with the request."""


class StateError(OrchestratorError):
    """Stored state is missing, corrupt, unmerged, or from an unsupported release."""


class FileSystemError(OrchestratorError):
    """A path has the wrong file type, is out of bounds, or changed during the run."""


class TemplateError(OrchestratorError):
    """A template cannot be fetched, validated or rendered."""


class CommandError(OrchestratorError):
    """An external command is missing, or failed."""


class CommandTimeoutError(CommandError):
    """An external command did not finish within its timeout."""


def format_error(error: OrchestratorError | OSError) -> str:
    if isinstance(error, OrchestratorError):
        return str(error)
    path_prefix = f"{error.filename}: " if error.filename else ""
    return f"{path_prefix}{error.strerror or error}. Fix that, then run the command again."


def format_suggestion(word: str, valid_names: Iterable[str]) -> str:
    """Return a sentence that suggests the closest of `valid_names` to `word`, or "" if none."""
    from difflib import get_close_matches

    close_matches = get_close_matches(word.lower(), list(valid_names), n=1)
    return f" Did you mean {close_matches[0]}?" if close_matches else ""


def format_unknown_name(kind: str, name: str, valid_names: Iterable[str]) -> str:
    """Return the error message for a `name` of type `kind` that is not in `valid_names`."""
    choices = list(valid_names)
    hint = format_suggestion(name, choices)
    return f"There is no {kind} {name!r}.{hint} Choose from: {', '.join(choices)}."
