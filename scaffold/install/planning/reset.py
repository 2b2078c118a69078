"""Plan `sync --reset PATH`: discard the user's edits to a file, before it is merged."""

import os
from collections.abc import Collection

from scaffold.codex.layout import Layout
from scaffold.formats.text import normalize_newlines, restore_newlines
from scaffold.install.planning.plan_builder import PlanBuilder
from scaffold.install.planning.shared_files import SHARED_FILES
from scaffold.system import paths
from scaffold.system.errors import UsageError, format_unknown_name


def plan_resets(builder: PlanBuilder) -> None:
    target_files = builder.target.files if builder.target else {}
    for argument in builder.request.reset_paths:
        path = _resolve_argument(builder.layout, argument, target_files)
        local, shared_state = builder.texts[path], builder.state.shared.get(path)
        builder.reset_paths.add(path)
        if path not in SHARED_FILES:
            text = restore_newlines(local or "", normalize_newlines(target_files[path]))
        elif shared_state is None:
            continue  # Nothing was installed there yet.
        elif local is None:
            text = shared_state.base
        else:
            text = SHARED_FILES[path].reset_managed_part(shared_state, local)
        builder.texts[path] = text
        if text != local:
            merge_result = builder.get_merge_result(path)
            merge_result.add_note("reset to the template's text")
            merge_result.discards_user_text = True


def _resolve_argument(layout: Layout, argument: str, template_paths: Collection[str]) -> str:
    """Return the template path for `argument`, relative to the working directory or the root."""
    for directory in (os.curdir, layout.root):
        location = paths.resolve_path(os.path.join(directory, argument))
        for path in template_paths:
            if paths.resolve_path(layout.get_absolute_path(path)) == location:
                return path
    display_paths = sorted(map(layout.get_display_path, template_paths))
    raise UsageError(f"--reset: {format_unknown_name('managed file', argument, display_paths)}")
