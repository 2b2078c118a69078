"""Format the counts, costs and times of the usage report."""

from datetime import datetime

from scaffold.cli import number_formats
from scaffold.system.values import Value
from scaffold.usage.audit import AuditLine
from scaffold.usage.charges import UsageSums

_NAMED_WINDOWS = {24 * 60: "daily", 7 * 24 * 60: "weekly"}


class CostFormatter(Value, frozen=True):
    symbol: str = ""
    unit: str = ""  # Follows an amount in a sentence.

    @property
    def column_name(self) -> str:
        return self.unit.capitalize() or "Cost"

    def format_amount(self, amount: float) -> str:
        return number_formats.format_amount(amount, self.symbol)

    def format_cost(self, sums: UsageSums | AuditLine, divisor: int = 1) -> str:
        if sums.known_cost is None:
            return "no price"
        return ("≥ " if sums.cost is None else "") + self.format_amount(sums.known_cost / divisor)


def format_count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def format_local_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def format_limit_name(window_minutes: int | None) -> str:
    if not window_minutes:
        return "usage limit"
    if window_minutes in _NAMED_WINDOWS:
        return f"{_NAMED_WINDOWS[window_minutes]} limit"
    for unit, minutes in (("day", 24 * 60), ("hour", 60)):
        if window_minutes % minutes == 0:
            return f"{window_minutes // minutes}-{unit} limit"
    return f"{window_minutes}-minute limit"
