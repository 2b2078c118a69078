"""Find the install that applies to each directory, check it, and print the report."""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from typing import NoReturn

import click

from scaffold.cli import doctor_report, error_handler, targets, terminal
from scaffold.codex.layout import (
    ANSWERS,
    Layout,
    Level,
    find_default_project,
    find_project_containing,
    get_codex_home,
)
from scaffold.doctor.runner import CheckOptions, DoctorReport, run_checks
from scaffold.system import paths
from scaffold.system.errors import Exit


def run_doctor(
    directories: Sequence[str], *, user: bool, options: CheckOptions, as_json: bool
) -> NoReturn:
    requested_layouts = targets.resolve_layouts(directories, user=user)
    layouts = list(dict.fromkeys(map(_find_enclosing_install, requested_layouts)))
    if len(requested_layouts) == 1:
        report = _check_layout(layouts[0], options)
        if as_json:
            terminal.print_json(doctor_report.serialize_report(report))
        else:
            terminal.print_line(doctor_report.format_report(report))
        sys.exit(report.exit_code)

    exit_code_counts: Counter[int] = Counter()
    reports = []
    for layout in terminal.track_progress(layouts, "doctor"):
        try:
            report = _check_layout(layout, options)
        except Exception as error:
            # Error boundary: even a bug fails only this repository.
            exit_code, message = error_handler.describe_error(error)
            terminal.print_error(message if layout.root in message else f"{layout.root}: {message}")
            reports.append({"exit_code": exit_code, "dir": layout.root, "error": message})
            exit_code_counts[exit_code] += 1
            continue
        reports.append(doctor_report.serialize_report(report))
        exit_code_counts[report.exit_code] += 1
        if not as_json:
            terminal.print_line(
                f"{click.style(layout.root, bold=True)}\n{doctor_report.format_report(report)}\n"
            )

    if as_json:
        terminal.print_json({"exit_code": max(exit_code_counts), "repositories": reports})
    else:
        terminal.print_line(
            f"{len(layouts)} repositories: {exit_code_counts[Exit.OK]} ok, "
            f"{exit_code_counts[Exit.NEEDS_ATTENTION]} need attention, "
            f"{exit_code_counts[Exit.REFUSED]} refused."
        )
    sys.exit(max(exit_code_counts))


def _find_enclosing_install(layout: Layout) -> Layout:
    if layout.level is Level.USER or not os.path.isdir(layout.root):
        return layout
    if paths.is_same_file(layout.root, get_codex_home()):
        return Layout.from_user_home()
    enclosing_project = find_project_containing(ANSWERS, layout.root)
    return (
        enclosing_project.rebase_commands(find_default_project()) if enclosing_project else layout
    )


def _check_layout(layout: Layout, options: CheckOptions) -> DoctorReport:
    if layout.level is Level.USER:
        # Use an empty directory, so that Codex loads no project config.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty_directory:
            return run_checks(layout, empty_directory, options)

    directory = paths.require_directory(layout.root)
    user_layout = Layout.from_user_home()
    if layout.is_installed() or options.files_only or not user_layout.is_installed():
        return run_checks(layout, directory, options)
    report = run_checks(user_layout, directory, options)
    in_effect = f"There is no setup in {directory}, so your user-level one is in effect."
    return report._replace(in_effect=in_effect)
