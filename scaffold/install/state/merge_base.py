"""Select the merge base of a managed file: the template text that its local text derives from."""

from scaffold.codex.layout import SHARED
from scaffold.formats import documents
from scaffold.formats.text import compute_line_overlap
from scaffold.install.state.install_state import InstallState
from scaffold.system import debug

_MIN_LINE_OVERLAP = 0.5


def is_derived_from(rendered: str, local: str) -> bool:
    """Return True if `local` contains enough lines of `rendered` to be a copy of it."""
    return local == rendered or compute_line_overlap(rendered, local) >= _MIN_LINE_OVERLAP


def list_managed_paths(installed: InstallState) -> list[str]:
    """Return every path that may have a merge base."""
    owned_files = installed.base.owned_files if installed.base else {}
    return sorted({*installed.state.shared, *owned_files, *installed.state.owned})


def get_merge_base(installed: InstallState, path: str, local: str | None) -> str | None:
    """Return the merge base of `path`, whose current text is `local`, or None if it has none.

    For a shared file, the base is only the managed part. A user-owned file has no base.
    """
    base, source = _select_merge_base(installed, path, local)
    debug.log_debug("merge base for %s: %s", path, "none" if base is None else source)
    return base


def _select_merge_base(
    installed: InstallState, path: str, local: str | None
) -> tuple[str | None, str]:
    """Return the base and a description of its source.

    rendered.json has the base, unless stock copier has replaced it without updating the file.
    """
    state = installed.state
    if path in SHARED:
        return (state.shared[path].base if path in state.shared else None), "state.json"
    if path in state.user_owned:
        return None, ""
    if path in state.kept_orphans and local is None:
        return None, ""
    if path in state.bases:
        return state.bases[path], "state.json"
    rendered = installed.base.owned_files.get(path) if installed.base else None
    applied_digest = state.owned.get(path)
    if applied_digest is None:
        # Either copier wrote the file, or it aborted because a user's file exists at `path`.
        is_written_by_copier = (
            rendered is not None and local is not None and is_derived_from(rendered, local)
        )
        return (rendered if is_written_by_copier else None), "rendered.json"
    if (
        local not in (None, rendered)
        and (rendered is None or not installed.is_applied)
        and applied_digest == documents.compute_content_digest(path, local)
        and (rendered is None or applied_digest != documents.compute_content_digest(path, rendered))
    ):
        return local, "the unedited file"
    return rendered, "rendered.json"
