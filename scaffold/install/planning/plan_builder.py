"""Accumulate file contents, merge results and messages while a plan is computed."""

from scaffold.codex.layout import ROLES
from scaffold.formats.merge_result import (
    ConflictResolution,
    MergeConflict,
    MergeResult,
    ResolutionChoices,
)
from scaffold.formats.text import has_conflict_markers
from scaffold.install.planning.snapshot import Snapshot
from scaffold.install.request import InstallRequest
from scaffold.install.state.install_state import InstallState
from scaffold.install.state.orphans import OrphanStatus
from scaffold.install.state.state_file import SharedFileState
from scaffold.setup.rendering import RenderedTemplate


class PlanBuilder:
    def __init__(
        self,
        request: InstallRequest,
        installed: InstallState,
        local: Snapshot,
        target: RenderedTemplate | None,
        resolutions: ResolutionChoices,
    ) -> None:
        self.request = request
        self.installed = installed
        self.state = installed.state
        self.local = local
        self.layout = local.layout
        self.target = target  # None when removing.
        self.resolutions = resolutions

        self.texts = dict(local.texts)  # The planned content of each file.
        self.merge_results: dict[str, MergeResult] = {}
        self.shared: dict[str, SharedFileState] = {}
        self.user_owned: set[str] = set()
        self.kept_orphans = {
            orphan.path for orphan in local.orphans if orphan.status is OrphanStatus.KEPT
        }
        # The merge base of each file that may stay after leaving the setup.
        self.kept_bases = dict(installed.state.bases)
        self.reset_paths: set[str] = set()  # The template paths that `--reset` names.
        self.paths_with_markers: list[str] = []
        self.effects: list[str] = []  # Descriptions of the settings that this run writes.
        self.notes: list[str] = []
        self.errors: list[str] = []  # Problems that a plan must not fix automatically.

    def get_target_text(self, path: str) -> str | None:
        """Return the target's text for `path`, or None if the target has no such file."""
        return self.target.files.get(path) if self.target else None

    def get_merge_result(self, path: str) -> MergeResult:
        if path not in self.merge_results:
            self.merge_results[path] = MergeResult(path, self.resolutions)
        return self.merge_results[path]

    def has_edited_role(self) -> bool:
        return any(
            path.startswith(f"{ROLES}/") and (result.is_edited or result.notes)
            for path, result in self.merge_results.items()
        )

    def request_overwrite(self, path: str, reason: str, mine: str, theirs: str) -> bool:
        """Return True if the user's text at `path` may be overwritten.

        Otherwise record `path` as user-owned.
        """
        merge_result = self.get_merge_result(path)
        forces_overwrite = (
            self.request.command_spec.installs and self.request.resolve is ConflictResolution.THEIRS
        )
        if path in self.state.user_owned and not forces_overwrite:
            merge_result.add_note(f"{reason}: kept yours")
        elif merge_result.resolve_conflict(reason, mine, theirs) is ConflictResolution.THEIRS:
            return True
        self.user_owned.add(path)
        return False

    def can_discard_edits(self, path: str, base: str, mine: str) -> bool:
        """Return True if `remove` may delete the managed text at `path` that the user edited."""
        resolution = self.get_merge_result(path).resolve_conflict(
            "you edited this", mine, base, (ConflictResolution.THEIRS,)
        )
        return resolution is ConflictResolution.THEIRS

    def report_conflict_markers(self, path: str, text: str) -> bool:
        """Record a conflict for `path` and return True if `text` contains conflict markers.

        A merge would nest the markers, so the user must resolve them first.
        """
        if not has_conflict_markers(text):
            return False
        self.paths_with_markers.append(path)
        reason = "conflict markers remain; edit the file to resolve them"
        self.get_merge_result(path).conflicts.append(
            MergeConflict(path, reason, "", "", choices=())
        )
        return True

    def report_deleted_file(self, path: str) -> None:
        restore_command = self.layout.format_command("sync --restore")
        self.get_merge_result(path).add_note(f"you deleted it; {restore_command} brings it back")

    def delete_file(self, path: str) -> None:
        """Plan to delete `path`. If it is a link, which the user created, empty its target."""
        self.texts[path] = "" if path in self.local.links else None

    def discard_user_file(self, path: str) -> None:
        """Plan to delete the user's file at `path`, with a backup."""
        self.texts[path] = None
        self.get_merge_result(path).discards_user_text = True
