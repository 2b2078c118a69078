"""Format the rows of the usage report as CSV."""

import csv
import io
import re
from typing import Any

import msgspec

from scaffold.usage.audit import AUDIT_LINES
from scaffold.usage.charges import UsageSums
from scaffold.usage.report import SplitReport, UsageReport
from scaffold.usage.rows import DayRow, RepoRow, RoleRow, SessionRow, UsageView
from scaffold.usage.session import SessionAgent

_ROW_TYPES: dict[UsageView | None, type[UsageSums]] = {
    UsageView.ROLE: RoleRow,
    UsageView.DAY: DayRow,
    UsageView.SESSION: SessionRow,
    UsageView.REPO: RepoRow,
    None: SessionAgent,
}
# The position at which a spreadsheet could start a formula: at the start of a cell, or after a
# character that it may take as the delimiter.
_FORMULA_START = re.compile(
    r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])|^(?=[\t\r])"
)


def format_csv(report: UsageReport, split: SplitReport | None, view: UsageView | None) -> str:
    """Return the rows of `view`, or the session's agents if it is None."""
    sum_columns = UsageSums.__struct_fields__
    fields = _ROW_TYPES[view].__struct_fields__
    # A spreadsheet would read a short id such as 01234e56 as a number.
    columns = [
        name for name in fields if name not in (*sum_columns, "share", "short_id", "findings")
    ]
    columns += [*sum_columns, *["share"] * ("share" in fields)]
    columns += AUDIT_LINES if view is UsageView.SESSION else ()

    output = io.StringIO()
    writer = csv.DictWriter(output, ["period"] * bool(split) + columns, extrasaction="ignore")
    writer.writeheader()
    sides = {"before": split.before, "after": split.after} if split else {"": report}
    for period, side in sides.items():
        for row in side.session.agents if side.session else side.rows:
            values = msgspec.to_builtins(row)
            values |= dict.fromkeys(AUDIT_LINES, 0) | values.get("findings", {})
            writer.writerow({"period": period} | {n: _format_cell(values[n]) for n in columns})
    return output.getvalue()


def _format_cell(value: Any) -> Any:
    if isinstance(value, list):
        value = " ".join(value)
    return _FORMULA_START.sub("'", value) if isinstance(value, str) else value
