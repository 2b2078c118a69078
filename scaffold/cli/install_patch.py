"""Format the changes of a dry run as a patch, or as a shorter preview for a terminal."""

from scaffold.cli import terminal
from scaffold.codex.layout import Layout
from scaffold.formats import patch
from scaffold.formats.text import split_lines
from scaffold.install import locations
from scaffold.install.change import FileChange
from scaffold.install.report import redaction
from scaffold.install.report.result import InstallResult
from scaffold.install.state.install_state import is_state_path
from scaffold.install.transaction import backups
from scaffold.system import git


def format_dry_run(result: InstallResult) -> tuple[str, str]:
    """Return the diff to print, and a sentence on what it omits.

    On a terminal it omits generated state and backups, and is not meant to be applied.
    """
    changes = [change for change in result.changes if change.is_modified]
    if not terminal.is_output_terminal():
        return "".join(format_patch(change, result) for change in changes), ""
    previews = [
        patch.format_file_patch(
            locations.resolve_relative_path(result.layout, change.path),
            change.old,
            change.new,
            _find_private_lines(change, result),
        )
        for change in changes
        if not is_state_path(change.path) and not backups.is_backup(change.path)
    ]
    footnote = "Generated files are not shown. Pipe the output to get the whole patch."
    return "".join(previews), footnote if len(previews) < len(changes) else ""


def format_patch(change: FileChange, result: InstallResult) -> str:
    """Return `change` as a patch that `git apply` accepts, and that has no private line."""
    if not change.is_modified:
        return ""
    layout = result.layout
    name = locations.resolve_relative_path(layout, change.path)
    if original := backups.find_original(change, result.changes):
        return patch.format_copy_patch(locations.resolve_relative_path(layout, original.path), name)
    old, new, private_lines = change.old, change.new, _find_private_lines(change, result)
    if not private_lines or patch.can_git_apply(old or "", new or "", private_lines):
        return patch.format_file_patch(name, old, new, private_lines)
    hunks = patch.format_hunks(old or "", new or "", private_lines)
    comment = (
        f"The next patch is binary, so that it quotes none of your values. In {name}:\n{hunks}"
    )
    return "".join(f"# {line}" for line in split_lines(comment)) + _format_binary_patch(
        layout, name, change
    )


def _format_binary_patch(layout: Layout, name: str, change: FileChange) -> str:
    """Format a binary patch, which must have the blob ID that git computes for the old file."""
    from scaffold.formats import binary_patch

    blob_id = git.query_git(
        layout.root, "hash-object", "--stdin", f"--path={name}", stdin=change.old or ""
    )
    blob_id = (blob_id or binary_patch.compute_blob_id(change.old or "", "sha1")).strip()
    algorithm = "sha1" if len(blob_id) == 40 else "sha256"
    old, new = change.old, change.new
    if binary_patch.compute_blob_id(old or "", algorithm) != blob_id:  # Git converts line endings.
        old, new = (text and text.replace("\r\n", "\n") for text in (old, new))
    return binary_patch.format_binary_patch(name, old, new, algorithm)


def _find_private_lines(change: FileChange, result: InstallResult) -> set[str]:
    if change.old is None:  # All of its text comes from the template.
        return set()
    template_text = "\n".join(files.get(change.path, "") for files in result.template_files)
    return redaction.find_private_lines(change.path, change.old, change.new or "", template_text)
