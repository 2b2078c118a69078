"""Print the user's edits to the managed text, as a diff or as JSON."""

from click import style

from scaffold.cli import terminal
from scaffold.codex.layout import Layout, Level
from scaffold.formats import patch
from scaffold.install import scope
from scaffold.install.change import FileChange
from scaffold.install.report import redaction, user_edits
from scaffold.install.state import install_state
from scaffold.install.transaction import lock, recovery
from scaffold.system import paths
from scaffold.system.errors import Exit, StateError


def report_user_edits(layout: Layout, *, as_json: bool) -> None:
    edits = _read_user_edits(layout)
    count = f"{len(edits)} file{'' if len(edits) == 1 else 's'}"
    message = f"You changed {count} of the setup." if edits else "You have not edited the setup."
    files = [
        {
            "path": layout.get_display_path(edit.path),
            "state": "deleted" if edit.new is None else "edited",
            "diff": _format_edit(layout, edit),
        }
        for edit in edits
    ]
    if as_json:
        terminal.print_json(
            {"dir": layout.root, "exit_code": Exit.OK, "message": message, "files": files}
        )
        return
    file_lines = (f"  {file['state']:<8} {file['path']}" for file in files)
    terminal.print_line("\n".join([style(message, bold=True), *file_lines]))
    terminal.print_patch("".join(file["diff"] for file in files if file["state"] == "edited"))
    if edits:
        reset_command = layout.format_command("sync --reset PATH")
        terminal.print_line(
            f"\nUpgrades keep these changes. {reset_command} undoes those in one file."
        )


def _read_user_edits(layout: Layout) -> list[FileChange]:
    if layout.level is Level.PROJECT:
        paths.require_directory(layout.root)
    scope.check_level(layout)
    with lock.acquire_lock(layout.root, create=False):
        if not layout.is_installed():
            raise StateError(scope.describe_missing_install(layout))
        installed = install_state.load_install_state(layout)
        if installed.needs_sync or recovery.is_recovery_needed(layout):
            raise StateError(
                "The files do not match the recorded setup yet, so your edits cannot be told from "
                f"the template's. Run {layout.format_command('sync')} first."
            )
        return user_edits.find_user_edits(layout, installed)


def _format_edit(layout: Layout, edit: FileChange) -> str:
    private_lines = redaction.find_private_role_lines(edit.path, edit.new or "")
    return patch.format_file_patch(
        layout.get_display_path(edit.path), edit.old, edit.new, private_lines
    )
