"""Parse durations and timestamps from command-line arguments."""

import re
from datetime import MAXYEAR, UTC, datetime, timedelta

from scaffold.system.errors import UsageError

_SECONDS_BY_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_EPOCH = datetime.fromtimestamp(0, UTC)


def parse_duration(text: str) -> float:
    """Parse `text`, such as 30m, and return seconds. A number without a unit is in seconds."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw]?)", text.strip().lower())
    if not match:
        raise UsageError(f"{text!r} is not a valid duration. Write it like 90s, 30m, 2h or 7d.")
    return float(match[1]) * _SECONDS_BY_UNIT[match[2] or "s"]


def parse_datetime(text: str, *, end_of_day: bool = False) -> datetime:
    """Parse `text` as an ISO date or time (local unless it has a zone), or an age such as 7d.

    A date without a time means the start of that day, or of the next day if `end_of_day` is True.
    """
    stripped_text = text.strip()
    try:
        if stripped_text[-1:].lower() in _SECONDS_BY_UNIT:
            now = datetime.now(UTC)
            return now - timedelta(seconds=min(parse_duration(stripped_text), now.timestamp()))
        parsed_time = datetime.fromisoformat(stripped_text)
    except (UsageError, ValueError):
        raise UsageError(
            f"{text!r} is not a date or an age. Write it like 2027-01-31 or 7d."
        ) from None
    if parsed_time.year == MAXYEAR:
        raise UsageError(f"{text!r} is too far in the future. Write it like 2027-01-31 or 7d.")
    if (
        parsed_time.year <= _EPOCH.year
    ):  # Windows cannot convert it to local time; no log is that old.
        return _EPOCH
    if end_of_day and len(stripped_text) <= len("2027-01-31"):
        parsed_time += timedelta(days=1)
    return parsed_time.astimezone(UTC)
