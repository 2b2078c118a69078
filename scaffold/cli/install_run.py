"""Run the request of init, upgrade, sync, status or remove in each directory, and report."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import NoReturn

import click

from scaffold.cli import batch, install_report, terminal
from scaffold.codex.layout import Layout
from scaffold.formats.merge_result import ConflictResolution, MergeConflict
from scaffold.install.report.result import InstallResult
from scaffold.install.request import InstallRequest
from scaffold.system.errors import Exit

_SUMMARY_KEYS = {Exit.OK: "ok", Exit.NEEDS_ATTENTION: "need_attention", Exit.REFUSED: "refused"}
_SKIP = "skip"
_CHOICE_DESCRIPTIONS = {
    _SKIP: "Stop, and write nothing.",
    ConflictResolution.MINE: "Keep your side.",
    ConflictResolution.THEIRS: "Take the other side. Yours stays in git or in a backup.",
    ConflictResolution.MARKERS: "Write both between conflict markers, to merge by hand.",
}


def run_install_command(
    request: InstallRequest, layouts: Sequence[Layout], *, as_json: bool, allow_prompts: bool = True
) -> NoReturn:
    """Run `request` in each of `layouts`, print the results, and exit.

    If `allow_prompts` is true and the terminal is interactive, prompt to resolve each conflict.
    """
    should_prompt = allow_prompts and request.writes and not as_json and terminal.is_interactive()
    is_batch = len(layouts) > 1
    is_table = is_batch and request.command_spec.is_read_only
    # The table lists each remedy once for all directories, so a remedy must not name one.
    if is_table and not as_json:
        layouts = [layout._replace(needs_directory_argument=False) for layout in layouts]
    exit_code_counts: Counter[Exit] = Counter()
    json_reports, text_reports, status_results = [], [], []
    results = batch.iter_results(
        request, layouts, _prompt_for_resolution if should_prompt else None
    )
    try:
        for _, result in zip(
            terminal.track_progress(layouts, request.command_spec.verb), results, strict=True
        ):
            exit_code_counts[result.exit_code] += 1
            if result.exit_code is Exit.REFUSED:
                _print_result_error(result, include_directory=is_batch)
            if as_json:
                json_reports.append(install_report.serialize_result(result, request))
            elif is_table:
                status_results.append(result)
            elif result.exit_code is not Exit.REFUSED:
                text_reports.append((result.layout, install_report.format_result(result, request)))
    except (KeyboardInterrupt, click.Abort):
        if is_batch and request.writes:
            install_report.print_grouped_reports(text_reports)
            progress_text = f"{exit_code_counts.total()} of {len(layouts)} repositories"
            terminal.print_error(
                f"Interrupted after {progress_text}. Run the same command again to finish."
            )
        raise
    finally:
        results.close()  # Closing the generator terminates its child processes.

    summary = {name: exit_code_counts[code] for code, name in _SUMMARY_KEYS.items()}
    if as_json:
        terminal.print_json(
            {"exit_code": max(exit_code_counts), "summary": summary, "repositories": json_reports}
        )
    elif is_batch:
        if is_table:
            from scaffold.cli import install_status

            terminal.print_line(install_status.format_status_table(status_results))
        install_report.print_grouped_reports(text_reports)
        summary_text = ", ".join(
            f"{count} {name.replace('_', ' ')}" for name, count in summary.items()
        )
        terminal.print_line(f"\n{len(layouts)} repositories: {summary_text}.")
    elif text_reports:
        install_report.print_report(text_reports[0][1])
    sys.exit(max(exit_code_counts))


def _print_result_error(result: InstallResult, *, include_directory: bool) -> None:
    root = result.layout.root
    needs_prefix = include_directory and root not in result.summary
    terminal.print_error(f"{root}: {result.summary}" if needs_prefix else result.summary)


def parse_resolution(resolve: str | None) -> ConflictResolution | None:
    return ConflictResolution(resolve) if resolve else None


def _prompt_for_resolution(layout: Layout, conflict: MergeConflict) -> ConflictResolution | None:
    from scaffold.cli import prompts

    conflict_text = install_report.format_conflict(
        conflict, layout.get_absolute_path(conflict.path)
    )
    terminal.print_line(f"{conflict_text}\n")
    descriptions = {str(name): _CHOICE_DESCRIPTIONS[name] for name in (_SKIP, *conflict.choices)}
    choice = prompts.select_choice("Which side?", descriptions)
    return None if choice == _SKIP else ConflictResolution(choice)
