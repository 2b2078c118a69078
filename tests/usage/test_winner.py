"""`compare` names a winner only where the runs support one."""

import pytest

from scaffold.compare.results import RunResult, build_report


@pytest.mark.parametrize(
    ("first_runs", "second_runs", "winner"),
    [
        ("1+ 2+", "3+ 4+", "first"),
        ("3+ 4-", "1+ 2-", "second"),
        ("1+ 3+", "3+ 4+", None),  # The ranges touch.
        ("1+ 2-", "3+ 4+", None),  # The cheaper preset passed less often.
        ("1- 2-", "3- 4-", None),
        ("1+", "3+", None),  # One run has no range.
        ("1+ 2+ 9?", "3+ 4+ 0?", "first"),  # An incomplete run says nothing.
        ("1+ 1+ 2-", "3+ 4+ 5?", None),  # Pass rates count, not pass counts.
    ],
)
def test_the_winner(first_runs, second_runs, winner):
    """A run is its cost, then + if it passed, - if it failed, or ? if it did not complete."""
    runs = [
        RunResult(name, number, passed={"+": True, "-": False}.get(run[1]), cost=float(run[0]))
        for name, text in (("first", first_runs), ("second", second_runs))
        for number, run in enumerate(text.split())
    ]
    report = build_report(["first", "second"], runs)
    assert report.winner == winner
    assert report.total_cost == sum(run.cost for run in runs)
