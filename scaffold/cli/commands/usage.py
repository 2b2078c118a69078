import sys
from typing import TYPE_CHECKING

import click

from scaffold.cli import completion, options
from scaffold.system.errors import Exit, UsageError

if TYPE_CHECKING:
    from datetime import datetime

    from scaffold.usage.query import Period

_EXAMPLES = """\b
Examples:
  orchestrator usage --since 7d         this repository's week, by role
  orchestrator usage --session last     the latest session's tree of agents
  orchestrator usage --all --by repo    every project
  orchestrator usage --split 2027-01-15 before and after a change of setup
  orchestrator usage --by day --since 2027-01-01 --until 2027-01-31 --csv
"""


@click.command(epilog=_EXAMPLES)
@options.directory_argument
@click.option("--all", "everywhere", is_flag=True, help="Count every project, not just this one.")
@click.option("--since", metavar="WHEN", help="A date (2027-01-31), a time, or an age (7d, 12h).")
@click.option("--until", metavar="WHEN", help="The same. A date includes that whole day.")
@click.option(
    "--by",
    type=click.Choice(["role", "day", "session", "repo"], case_sensitive=False),
    help="What each row stands for. Default: role.",
)
@click.option(
    "--session",
    metavar="ID|last",
    shell_complete=completion.complete_sessions,
    help="Draw one session's tree of agents.",
)
@click.option("--prices", metavar="FILE", help="Your own prices, in place of API list prices.")
@click.option(
    "--unit",
    type=click.Choice(["usd", "credits"], case_sensitive=False),
    help="Dollars at API list prices, or a plan's credits. Default: usd.",
)
@click.option("--split", metavar="WHEN", help="Show before and after WHEN side by side.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the rows as CSV.")
@click.option("--no-cache", is_flag=True, help="Read every log, and store no summary of it.")
@options.json_option
def usage(
    directory: str | None,
    everywhere: bool,
    since: str | None,
    until: str | None,
    by: str | None,
    session: str | None,
    prices: str | None,
    unit: str | None,
    split: str | None,
    as_csv: bool,
    no_cache: bool,
    as_json: bool,
) -> None:
    """Show what Codex's sessions cost, and how the delegation rules were kept.

    Reads Codex's local logs, never goes online, and prints no prompt text.
    Exits 1 if some logs could not be counted.
    """
    import msgspec

    from scaffold.cli import terminal, usage_report
    from scaffold.usage import report as reports
    from scaffold.usage.collect import collect_threads
    from scaffold.usage.price_sources import CreditPrices, ListPrices, PriceFile
    from scaffold.usage.query import UsageQuery
    from scaffold.usage.rows import UsageView
    from scaffold.usage.session import LAST_SESSION, select_session

    if as_csv and as_json:
        raise UsageError("--csv and --json are two output formats. Give one of the two.")
    if unit and prices is not None:
        raise UsageError(
            "--prices has its own currency, so it takes no --unit. Give one of the two."
        )
    if everywhere and directory:
        raise UsageError(
            "--all counts every project, so it takes no directory. Give one of the two."
        )
    if session is not None:
        session = session.strip().lower()
        if by:
            raise UsageError(
                "--session draws a tree, which has no rows for --by. Give one of the two."
            )
        if split is not None:
            raise UsageError(
                "--session draws one session, and cannot --split. Give one of the two."
            )
        if not session:
            raise UsageError("--session is empty. Give it a session's id, or `last`.")
        # A session id is looked up in every project.
        everywhere = everywhere or (session != LAST_SESSION and not directory)

    period = _parse_period(since, until)
    split_time = None if split is None else _parse_split_time(split, period)
    list_prices = CreditPrices() if unit == "credits" else ListPrices()
    price_source = list_prices if prices is None else PriceFile.load_file(prices)
    query = UsageQuery(None if everywhere else _resolve_project_directory(directory), period)
    collection = collect_threads(
        query,
        lambda batches: terminal.track_progress(batches, "Reading logs, part"),
        use_cache=not no_cache,
    )
    if not split_time:  # Only a split rereads logs, and their paths are a fifth of the memory.
        collection = collection.updated(groups={})
    view = None if session else UsageView(by or "role")
    if session:
        collection = select_session(collection, session)
    report = reports.build_report(collection, price_source, view)
    split_report = None
    if view and split_time:
        split_report = reports.build_split_report(collection, price_source, view, split_time)

    if list_prices.load_error:
        terminal.print_line(f"There are no list prices, as {list_prices.load_error}.", err=True)
    exit_code = Exit.NEEDS_ATTENTION if report.uncounted else Exit.OK
    if as_json:
        fields = {"exit_code": exit_code, "unit": None if prices else unit or "usd"}
        fields |= msgspec.to_builtins(report)
        fields |= {"split": msgspec.to_builtins(split_report)} if split_report else {}
        terminal.print_json(fields)
    elif as_csv:
        from scaffold.cli import usage_csv

        terminal.print_verbatim(usage_csv.format_csv(report, split_report, view))
        for line in usage_report.format_uncounted(report):
            terminal.print_line(line, err=True)
    else:
        formatter = usage_report.ReportFormatter(
            collection, query.directory, price_file=prices, in_credits=unit == "credits"
        )
        terminal.print_line(formatter.format_report(report, split_report))
    sys.exit(exit_code)


def _resolve_project_directory(directory: str | None) -> str:
    from scaffold.codex.layout import find_default_project
    from scaffold.system import paths
    from scaffold.usage.repository_locations import resolve_location

    return resolve_location(
        paths.require_directory(directory or find_default_project().root)
    ).directory


def _parse_period(since: str | None, until: str | None) -> "Period":
    from scaffold.system import durations
    from scaffold.usage.query import MAX_DATETIME, MIN_DATETIME, Period

    start = MIN_DATETIME if since is None else durations.parse_datetime(since)
    end = MAX_DATETIME if until is None else durations.parse_datetime(until, end_of_day=True)
    if start >= end:
        raise UsageError(f"--since {since} is not before --until {until}. Swap them.")
    return Period(start, end)


def _parse_split_time(split: str, period: "Period") -> "datetime":
    from scaffold.system import durations

    time = durations.parse_datetime(split)
    if not period.since < time < period.until:
        raise UsageError(f"--split {split} is not between --since and --until. Change one of them.")
    return time
