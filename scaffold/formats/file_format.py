"""Select the merge algorithm for a file from its extension."""

from enum import Enum
from functools import cache


class FileFormat(Enum):
    MARKDOWN = ".md"
    TOML = ".toml"
    JSON = ".json"
    TEXT = ""


@cache
def detect_format(path: str) -> FileFormat:
    return next(file_format for file_format in FileFormat if path.endswith(file_format.value))
