"""Find the user's edits to the managed text, by comparing each file with its merge base."""

from scaffold.codex.layout import Layout
from scaffold.install import locations
from scaffold.install.change import FileChange
from scaffold.install.planning.managed_parts import remove_formatting
from scaffold.install.planning.shared_files import SHARED_FILES
from scaffold.install.state import merge_base
from scaffold.install.state.install_state import InstallState


def find_user_edits(layout: Layout, installed: InstallState) -> list[FileChange]:
    """Return each edit as a change from the installed text to the local text, or None if deleted.

    For config.toml and hooks.json, both texts are listings of the managed settings or entries.
    """
    edits = []
    for path in merge_base.list_managed_paths(installed):
        local = locations.read_file(layout, path)
        base = merge_base.get_merge_base(installed, path, local)
        if base is None:
            continue
        if local is None:
            edit = FileChange(path, base, None)
        elif path in SHARED_FILES:
            edit = FileChange(path, *SHARED_FILES[path].compare_managed_part(base, local))
        else:
            edit = FileChange(path, base, remove_formatting(path, base, local))
        if edit.is_modified:
            edits.append(edit)
    return edits
