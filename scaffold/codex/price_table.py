"""Return a model's price schedule, usually without importing genai-prices (0.2 s and 30 MiB).

Two tables memoize the library's results: one in this package, and one in the user's cache
directory for all other models. A table is valid only for the library version that produced it.
"""

import json
import os
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder

from scaffold.codex import price_library
from scaffold.codex.price_library import Schedule
from scaffold.system import cache_directory

BUNDLED_TABLE_PATH = os.path.join(os.path.dirname(__file__), "price_table.txt")
_CACHED_TABLE_NAME = "prices-1.txt"
_MAX_CACHED_MODELS = 500


@cache
def get_schedule(model: str) -> Schedule:
    """Return the schedule of `model`. Raise ImportError if genai-prices is needed and broken."""
    model = model.lower()
    if (schedule := _read_table(BUNDLED_TABLE_PATH).get(model)) is not None:
        return schedule
    path = cache_directory.get_cache_path(_CACHED_TABLE_NAME)
    schedules = _read_table(path)
    if model not in schedules:
        from scaffold.system import staging

        if len(schedules) >= _MAX_CACHED_MODELS:
            schedules.clear()
        schedules[model] = price_library.build_schedule(model)
        with suppress(OSError):  # The cache is optional.
            cache_directory.create_cache_directory()
            staging.write_private_file(path, format_table(schedules))
    return schedules[model]


def format_table(schedules: dict[str, Schedule]) -> str:
    """Return a header line, followed by `schedules` as JSON with one model per line."""
    lines = (
        json.dumps({model: schedules[model]}, separators=(",", ":"))[1:-1]
        for model in sorted(schedules)
    )
    body = "{\n" + ",\n".join(lines) + "\n}\n"
    return f"{_format_header(body.encode())}\n{body}"


@cache
def _read_table(path: str) -> dict[str, Schedule]:
    """Return the table at `path`, or an empty one if it is missing, corrupt or stale."""
    try:
        with open(path, "rb") as file:
            header, _, body = file.read().replace(b"\r\n", b"\n").partition(b"\n")
    except OSError:
        return {}
    schedules: dict[str, Schedule] = (
        json.loads(body) if header == _format_header(body).encode() else {}
    )
    return schedules


def _format_header(body: bytes) -> str:
    from zlib import crc32

    return json.dumps({"source": find_library_version(), "crc32": crc32(body)})


@cache
def find_library_version() -> str:
    """Return a string that identifies the installed genai-prices, without importing it."""
    spec = PathFinder.find_spec("genai_prices")
    if spec is None or spec.origin is None:
        return "missing"
    package_directory = os.path.dirname(spec.origin)
    for name in os.listdir(os.path.dirname(package_directory)):
        if name.startswith("genai_prices-") and name.endswith(".dist-info"):
            return name.removesuffix(".dist-info")
    # A source checkout has no version metadata next to the package.
    return str(max(entry.stat().st_mtime_ns for entry in os.scandir(package_directory)))


if __name__ == "__main__":  # Regenerate the bundled table.
    with open(BUNDLED_TABLE_PATH, "w", encoding="ascii", newline="\n") as table_file:
        table_file.write(format_table(price_library.build_common_schedules()))
