"""Format an install result as text, or serialize it for JSON."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum

import msgspec
from click import style

from scaffold.cli import terminal
from scaffold.codex.layout import Layout
from scaffold.formats.merge_result import ConflictResolution, MergeConflict
from scaffold.formats.text import normalize_newlines
from scaffold.install import locations
from scaffold.install.change import FileChange
from scaffold.install.report.answer_changes import format_answer
from scaffold.install.report.result import InstallResult
from scaffold.install.request import InstallRequest
from scaffold.system import paths
from scaffold.system.values import Value

_DIRECTORY_LIST_WIDTH = 100
_MAX_DIRECTORY_ARGUMENTS = 5


class FileAction(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    KEEP = "keep"
    CONFLICT = "conflict"


_COLOURS = {
    FileAction.CREATE: "green",
    FileAction.UPDATE: "cyan",
    FileAction.DELETE: "red",
    FileAction.CONFLICT: "yellow",
}


class TextReport(Value, frozen=True):
    """The text of one result: a summary with the list of files, a patch, and the details."""

    summary: str
    file_list: str
    patch: str
    details: str


def serialize_result(result: InstallResult, request: InstallRequest) -> dict[str, object]:
    def serialize_change(change: FileChange) -> dict[str, object]:
        path = result.layout.get_display_path(change.path)
        fields = {"path": path, "action": _classify_change(change, result), "notes": change.notes}
        if not request.dry_run:
            return {**fields}
        from scaffold.cli import install_patch

        return {**fields, "diff": install_patch.format_patch(change, result)}

    def serialize_conflict(conflict: MergeConflict) -> object:
        from scaffold.install.report import redaction

        path = result.layout.get_display_path(conflict.path)
        return msgspec.to_builtins(redaction.redact_conflict(conflict).updated(path=path))

    return {
        "dir": result.layout.root,
        "exit_code": result.exit_code,
        "message": result.summary,
        "from": result.before,
        "to": result.after,
        "written": result.written,
        "changed_answers": msgspec.to_builtins(result.answer_changes),
        "files": list(map(serialize_change, result.changes)),
        "conflicts": list(map(serialize_conflict, result.conflicts)),
        "notes": [*result.effects, *result.notes, *result.errors],
        "next": result.next_steps,
        "running": msgspec.to_builtins(result.effective_setup),
        "extends": result.extends,
        "answers": msgspec.to_builtins(result.layered_answers),
        "limits": msgspec.to_builtins(result.limits),
    }


def format_result(result: InstallResult, request: InstallRequest) -> TextReport:
    answer_lines = [
        f"  {change.key}: {format_answer(change.old)} -> {format_answer(change.new)}"
        for change in result.answer_changes
    ]
    patch, paragraphs = "", []
    if request.dry_run and not request.check:
        from scaffold.cli import install_patch

        patch, footnote = install_patch.format_dry_run(result)
        paragraphs.append(style(footnote, dim=True) if footnote else "")
    paragraphs += [
        format_conflict(conflict, result.layout.get_display_path(conflict.path))
        for conflict in result.conflicts
    ]
    if request.command_spec.is_read_only and result.effective_setup:
        from scaffold.cli import install_status

        paragraphs.append(install_status.format_setup(result, result.effective_setup))
    notices = [
        *result.effects,
        *(f"{style('Note:', fg='yellow')} {note}" for note in result.notes),
        *(f"{style('Problem:', fg='red')} {error}" for error in result.errors),
    ]
    paragraphs.append("\n".join(notices))
    if result.next_steps:
        steps = (f"  {step}" for step in result.next_steps)
        paragraphs.append("\n".join([style("Next:", bold=True), *steps]))
    return TextReport(
        style(result.summary, bold=True),
        "\n".join([*answer_lines, *_format_file_lines(result)]),
        patch,
        "\n\n".join(filter(None, paragraphs)),
    )


def print_report(report: TextReport, prefix: str = "", directory_list: str = "") -> None:
    lines = (prefix + report.summary, directory_list, report.file_list)
    terminal.print_line("\n".join(filter(None, lines)))
    terminal.print_patch(report.patch)
    if report.details:
        terminal.print_line(f"\n{report.details}")


def print_grouped_reports(reports: Sequence[tuple[Layout, TextReport]]) -> None:
    """Print each distinct report once, with the directories that it applies to."""
    groups: dict[TextReport, list[tuple[Layout, TextReport]]] = defaultdict(list)
    for layout, report in reports:
        shared_report = _replace_argument(report, paths.quote_path(layout.root), "DIR")
        groups[shared_report].append((layout, report))
    for index, (shared_report, members) in enumerate(groups.items()):
        if index:
            terminal.print_line()
        if len(members) == 1:
            [(layout, report)] = members
            print_report(report, f"{layout.root}: ")
        else:
            roots = [layout.root for layout, _ in members]
            if len(roots) <= _MAX_DIRECTORY_ARGUMENTS:  # Such a command can be pasted.
                report = _replace_argument(
                    shared_report, "DIR", " ".join(map(paths.quote_path, roots))
                )
            else:
                report = _replace_argument(shared_report, "DIR", "DIR...")
            print_report(report, f"{len(members)} repositories: ", _format_directories(roots))


def _replace_argument(report: TextReport, old: str, new: str) -> TextReport:
    """Return `report` with `new` in each command whose last argument is `old`."""

    def replace_argument(text: str) -> str:
        return text.replace(f" {old}`", f" {new}`")

    return report.updated(
        summary=replace_argument(report.summary),
        file_list=replace_argument(report.file_list),
        details=replace_argument(report.details),
    )


def _format_directories(directories: list[str]) -> str:
    import textwrap

    names_by_parent = defaultdict(list)
    for parent, name in map(os.path.split, directories):
        names_by_parent[parent].append(name)
    wrapper = textwrap.TextWrapper(
        _DIRECTORY_LIST_WIDTH, "  ", "    ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(
        wrapper.fill(f"in {parent}: {', '.join(names)}")
        for parent, names in names_by_parent.items()
    )


def format_conflict(conflict: MergeConflict, display_path: str) -> str:
    from scaffold.formats import patch
    from scaffold.install.report import redaction

    title = style(f"{display_path}: {conflict.reason}", fg="yellow", bold=True)
    conflict = redaction.redact_conflict(conflict)
    mine, theirs = normalize_newlines(conflict.mine), normalize_newlines(conflict.theirs)
    if not conflict.choices or mine == theirs:
        return title
    # The conflict is a user edit that `remove` would discard.
    if ConflictResolution.MINE not in conflict.choices:
        hunks = patch.format_hunks(theirs, mine).removesuffix("\n")
        return f"{title}\n{terminal.colour_patch(hunks)}"
    mine, theirs = style(mine, fg="red"), style(theirs, fg="green")
    return f"{title}\n<<<<<<< mine\n{mine}=======\n{theirs}>>>>>>> theirs"


def _format_file_lines(result: InstallResult) -> Iterator[str]:
    layout = result.layout
    for change in result.changes:
        action = _classify_change(change, result)
        if action is FileAction.KEEP and not change.notes:
            continue
        label = str(action)
        if result.written:
            label = "kept" if action is FileAction.KEEP else f"{action}d"
        name = layout.get_display_path(change.path)
        if locations.is_link(layout.get_absolute_path(change.path)):
            name = f"{locations.resolve_relative_path(layout, change.path)}, to which {name} links"
        notes = style(f"  ({'; '.join(change.notes)})", dim=True) if change.notes else ""
        yield f"  {style(label.ljust(8), fg=_COLOURS.get(action))} {name}{notes}"


def _classify_change(change: FileChange, result: InstallResult) -> FileAction:
    if any(conflict.path == change.path for conflict in result.conflicts):
        return FileAction.CONFLICT
    if not change.is_modified:
        return FileAction.KEEP
    if change.old is None:
        return FileAction.CREATE
    return FileAction.DELETE if change.new is None else FileAction.UPDATE
