"""Load the stored state of an install: the state files and the applied marker.

The applied marker is an empty file, named after the digest of the rendered template that the CLI
last applied. Git cannot merge two file names into one, so two markers show that two branches
changed the setup, regardless of how the other state files were merged.
"""

import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property

from scaffold.codex.layout import (
    APPLIED_MARKERS,
    ATTRIBUTES,
    CONFIG,
    RENDERED,
    STATE,
    STATE_FILES,
    Layout,
    Level,
)
from scaffold.install import locations
from scaffold.install.state import history, state_file
from scaffold.install.state.state_file import StateFile
from scaffold.setup import stored_template
from scaffold.setup.rendering import RenderedTemplate
from scaffold.setup.state_format import FORMAT, UnmergedFileError
from scaffold.setup.stored_template import RenderingStatus, StateTexts
from scaffold.system import debug
from scaffold.system.values import Value


class InstallState(Value, frozen=True, dict=True):
    base: RenderedTemplate | None  # None if nothing is installed.
    state: StateFile
    applied_markers: list[str]  # The paths of the marker files.
    is_reconstructed: bool = False  # state.json is missing, and was not recovered from git.
    rendering_status: RenderingStatus = RenderingStatus.CURRENT
    answers_format: int = FORMAT  # The format of the answers file as stored.
    state_format: int = FORMAT  # The format of state.json as stored.

    @cached_property
    def is_applied(self) -> bool:
        """Return True if a marker shows that the CLI applied the current answers and files."""
        return self.base is not None and get_marker_path(self.base) in self.applied_markers

    @property
    def is_rendering_stale(self) -> bool:
        """Return True if `base.files` are not known to be the rendering of `base.answers`."""
        return self.rendering_status is not RenderingStatus.CURRENT

    @property
    def is_migrated(self) -> bool:
        """Return True if a state file was converted from an older format on load."""
        return min(self.answers_format, self.state_format) < FORMAT

    @property
    def stale_markers(self) -> list[str]:
        """Return the applied markers that do not match `base`."""
        return [
            path
            for path in self.applied_markers
            if not self.base or path != get_marker_path(self.base)
        ]

    @property
    def needs_sync(self) -> bool:
        """Return True if the answers or the rendering changed since the CLI last ran."""
        if self.state.provisional or self.base is None:
            return self.state.provisional
        if self.state_format < FORMAT:
            from scaffold.migrations import state_formats

            if state_formats.is_update_unapplied(self.state_format, self.base.release):
                return True
        return self.is_rendering_stale or (bool(self.applied_markers) and not self.is_applied)


def load_install_state(layout: Layout, *, use_history: bool = False) -> InstallState:
    """Load the state from the working tree.

    With `use_history`, take from git what the state files lack. A check must not set it, so that
    its result is the same in every clone.
    """
    texts = {}
    for path in STATE_FILES:
        debug.log_debug("read config: %s", layout.get_absolute_path(path))
        texts[path] = locations.read_file(layout, path)
    applied_markers = list_applied_markers(layout)
    installed = parse_install_state(texts, layout.level, applied_markers)
    if installed.base is None:
        return installed
    is_state_lost = texts[STATE] is None and bool(applied_markers)
    is_rendering_lost = texts[RENDERED] is None and installed.is_rendering_stale
    if use_history and (is_state_lost or is_rendering_lost):
        texts = _recover_missing_files(layout, texts, applied_markers)
        installed = parse_install_state(texts, layout.level, applied_markers)
    if installed.base and is_state_lost and texts[STATE] is None:
        debug.log_debug("merge base: %s reconstructed from %s", STATE, RENDERED)
        config_text = locations.read_file(layout, CONFIG) or ""
        state = state_file.reconstruct_state(installed.base, config_text)
        return installed.updated(state=state, is_reconstructed=True)
    if use_history and installed.state_format < FORMAT and installed.needs_sync:
        return parse_install_state(
            texts, layout.level, applied_markers, lambda: load_state_before_copier(layout).base
        )
    return installed


def parse_install_state(
    texts: StateTexts,
    level: Level,
    applied_markers: Iterable[str] = (),
    load_applied_template: Callable[[], RenderedTemplate | None] = lambda: None,
) -> InstallState:
    """Parse the `texts` of STATE_FILES, which may be in any format.

    A migration calls `load_applied_template` for the template that the CLI last applied. If that
    returns None, the template in `texts` is used.
    """
    stored = stored_template.parse_stored_template(texts, level)
    base = stored.template if stored else None
    state, state_format = state_file.parse_state_in_any_format(
        texts.get(STATE), base, load_applied_template
    )
    installed = InstallState(base, state, list(applied_markers), state_format=state_format)
    if stored is None:
        return installed
    return installed.updated(
        rendering_status=stored.rendering_status, answers_format=stored.format_version
    )


def load_state_at_commit(layout: Layout, commit: str) -> InstallState:
    """Load the state at `commit`, without applied markers. Treat unmerged state as no install."""
    return _parse_committed_state(layout, history.read_files_at_commit(layout, commit, STATE_FILES))


def load_state_before_copier(layout: Layout) -> InstallState:
    """Load from git the state from before stock copier last ran, without applied markers."""
    return _parse_committed_state(layout, history.read_files_before_copier(layout, STATE_FILES))


def _parse_committed_state(layout: Layout, texts: StateTexts) -> InstallState:
    try:
        return parse_install_state(texts, layout.level)
    except UnmergedFileError:
        return parse_install_state({}, layout.level)


def _recover_missing_files(
    layout: Layout, texts: dict[str, str | None], applied_markers: list[str]
) -> dict[str, str | None]:
    """Return `texts` with the missing files taken from HEAD or the commit before their deletion.

    A commit qualifies only if it has the setup that `applied_markers` names.
    """
    missing_paths = [path for path, text in texts.items() if text is None]
    deletion = history.find_last_commit(layout, missing_paths[-1], "--diff-filter=D")
    for commit in ("HEAD", *([f"{deletion}^"] if deletion else [])):
        committed_texts = history.read_files_at_commit(layout, commit, STATE_FILES)
        committed = _parse_committed_state(layout, committed_texts)
        is_same_setup = committed.base and get_marker_path(committed.base) in applied_markers
        if is_same_setup and not committed.needs_sync:
            debug.log_debug("merge base: %s from commit %s", ", ".join(missing_paths), commit)
            return texts | {path: committed_texts[path] for path in missing_paths}
    return texts


def is_answers_file_missing(layout: Layout) -> bool:
    """Return True if the CLI installed a setup in `layout` and its answers file is missing."""
    has_only_state_file = (
        os.path.exists(layout.get_absolute_path(STATE)) and not layout.is_installed()
    )
    return has_only_state_file and not load_install_state(layout).state.provisional


def format_missing_answers_hint(layout: Layout) -> str:
    init_command = layout.format_command("init --variant NAME")
    return f"Restore it from git or a backup, or run {init_command} with the answers that you want."


def list_applied_markers(layout: Layout) -> list[str]:
    directory = locations.resolve_path(layout, APPLIED_MARKERS)
    names = os.listdir(directory) if os.path.isdir(directory) else []
    return [
        f"{APPLIED_MARKERS}/{name}" for name in sorted(names) if re.fullmatch("[0-9a-f]{16}", name)
    ]


def get_marker_path(rendered_template: RenderedTemplate) -> str:
    return f"{APPLIED_MARKERS}/{rendered_template.compute_digest()}"


def is_applied_marker(path: str) -> bool:
    return path.startswith(f"{APPLIED_MARKERS}/")


def is_state_path(path: str) -> bool:
    return path in STATE_FILES or path == ATTRIBUTES or is_applied_marker(path)
