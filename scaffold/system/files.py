"""Read and parse user files, with limits on size and nesting depth."""

import json
import os
import re
import stat
import sys
from functools import lru_cache
from typing import Any

from scaffold.system import debug
from scaffold.system.errors import FileSystemError, ParseError
from scaffold.system.paths import iter_ancestors

BOM = "\ufeff"
MAX_BYTES = 16 * 2**20
MAX_DEPTH = 100

Table = dict[str, Any]  # A TOML table or JSON object with an externally defined schema.
Key = tuple[str, ...]  # The path of a value in a Table.

_KEY_PART = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')"""
_LONG_DOTTED_KEY = rf"(?m)(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{MAX_DEPTH}}}"


def decode_text(data: bytes) -> str:
    """Decode `data` losslessly: `encode_text` returns the same bytes for any encoding."""
    return data.decode("utf-8", "surrogateescape")


def encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def read_text(path: str) -> str | None:
    """Return the exact text of the file at `path`, or None if it does not exist."""
    try:
        file_stat = os.stat(path)
    except (FileNotFoundError, NotADirectoryError) as error:
        # Windows also raises FileNotFoundError when an ancestor of `path` is a regular file.
        if isinstance(error, FileNotFoundError) and sys.platform != "win32":
            return None
        existing_ancestor = next(
            filter(os.path.exists, iter_ancestors(os.path.dirname(path))), None
        )
        if existing_ancestor is None or os.path.isdir(existing_ancestor):
            return None
        raise FileSystemError(
            f"{existing_ancestor} is a file, but must be a directory. Move or delete it."
        ) from None
    if not stat.S_ISREG(file_stat.st_mode):
        raise FileSystemError(f"{path} is not a regular file. Move or delete it.")
    if file_stat.st_size > MAX_BYTES:
        raise ParseError(f"{path} is over the limit of 16 MiB. Make it smaller.")
    with open(path, "rb", buffering=0) as file:
        data = file.read()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in data:
        raise ParseError(
            f"{path} is UTF-16 or binary, which Codex cannot decode. Save it as UTF-8."
        )
    return decode_text(data)


def read_toml(path: str) -> Table:
    """Parse the TOML config file at `path`. Return an empty table if it does not exist."""
    debug.log_debug("read config: %s", path)
    text = read_text(path)
    return parse_toml(text, path) if text else {}


@lru_cache(maxsize=32)
def parse_toml(text: str, path: str) -> Table:
    """Parse `text` as TOML 1.1, naming `path` in errors. Do not mutate the cached result."""
    import tomli

    # tomli takes quadratic time in the number of parts of a key, so check before parsing.
    if text.count(".") >= MAX_DEPTH and re.search(_LONG_DOTTED_KEY, text):
        raise _create_depth_error(path)
    try:
        table = tomli.loads(text.removeprefix(BOM), parse_float=_parse_comparable_float)
    except RecursionError:
        raise _create_depth_error(path) from None
    except ValueError as error:
        last_line = text.rstrip().count("\n") + 1
        detail = str(error).replace("at end of document", f"at line {last_line}")
        raise ParseError(f"{path} is not valid TOML: {detail}. Fix it and try again.") from None
    _check_depth(table, path)
    return table


def parse_json(text: str, path: str) -> Table:
    try:
        table = json.loads(text.removeprefix(BOM))
    except RecursionError:
        raise _create_depth_error(path) from None
    except ValueError as error:
        raise ParseError(f"{path} is not valid JSON: {error}. Fix it and try again.") from None
    if not isinstance(table, dict):
        raise ParseError(f"{path} must contain a JSON object. Fix it and try again.")
    _check_depth(table, path)
    return table


def get_subtable(table: Table, *names: str) -> Table:
    """Return the table at the key path `names`, or {} if it is missing or has another type."""
    for name in names:
        value = table.get(name)
        table = value if isinstance(value, dict) else {}
    return table


def _parse_comparable_float(literal: str) -> float | str:
    """Parse `literal`, but keep nan as a string, so that a document compares equal to itself."""
    return literal if "nan" in literal else float(literal)


def _check_depth(table: Table, path: str) -> None:
    containers: list[Table | list[Any]] = [table]
    for _ in range(MAX_DEPTH):
        containers = [
            member
            for container in containers
            for member in (container.values() if isinstance(container, dict) else container)
            if isinstance(member, (dict, list))
        ]
        if not containers:
            return
    raise _create_depth_error(path)


def _create_depth_error(path: str) -> ParseError:
    return ParseError(
        f"{path} is nested over the limit of {MAX_DEPTH} levels. Reduce its nesting depth."
    )
