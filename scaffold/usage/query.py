"""Define which requests a report includes."""

from datetime import UTC, datetime

from scaffold.system.values import Value

MIN_DATETIME = datetime.min.replace(tzinfo=UTC)
MAX_DATETIME = datetime.max.replace(tzinfo=UTC)


class Period(Value, frozen=True):
    since: datetime = MIN_DATETIME
    until: datetime = MAX_DATETIME  # Exclusive.

    def includes_time(self, time: datetime) -> bool:
        return self.since <= time < self.until


ALL_TIME = Period()


class UsageQuery(Value, frozen=True):
    # The equivalent path in the main checkout. None selects every project.
    directory: str | None
    period: Period = ALL_TIME
