"""Collect the notes, conflicts and flags that merging one file produces."""

from collections.abc import Mapping
from enum import StrEnum

from scaffold.system.values import Value

DEFAULT_CONFLICT_REASON = "you and the template changed the same lines"


class ConflictResolution(StrEnum):
    """A resolution of a conflict. MINE is the user's text, and THEIRS is the template's."""

    MINE = "mine"
    THEIRS = "theirs"
    MARKERS = "markers"


class MergeConflict(Value, frozen=True):
    path: str
    reason: str
    mine: str
    theirs: str
    choices: tuple[ConflictResolution, ...]  # Empty if only a manual edit can resolve it.


class ResolutionChoices(Value, frozen=True):
    """The resolutions that the user chose: a default, and overrides for specific conflicts."""

    default: ConflictResolution | None = None
    by_conflict: Mapping[MergeConflict, ConflictResolution] = {}


_RESOLUTION_NOTES = {
    ConflictResolution.MINE: "kept yours",
    ConflictResolution.THEIRS: "dropped yours",
    ConflictResolution.MARKERS: "marked in the file",
}


class MergeResult:
    def __init__(self, path: str, resolutions: ResolutionChoices) -> None:
        self.path = path
        self.notes: list[str] = []
        self.conflicts: list[MergeConflict] = []  # Unresolved conflicts only.
        self.is_edited = False  # The user changed the managed text.
        self.has_markers = False  # The merged text contains conflict markers.
        self.discards_user_text = False  # The merged text omits some user text.
        self._resolutions = resolutions

    @staticmethod
    def create_silent(resolution: ConflictResolution | None = None) -> "MergeResult":
        """Create a result for a merge that is not reported to the user."""
        return MergeResult("", ResolutionChoices(resolution))

    def add_note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def resolve_conflict(
        self,
        reason: str,
        mine: str,
        theirs: str,
        choices: tuple[ConflictResolution, ...] = (
            ConflictResolution.MINE,
            ConflictResolution.THEIRS,
        ),
    ) -> ConflictResolution | None:
        """Return the resolution that the user chose, or record the conflict and return None."""
        conflict = MergeConflict(self.path, reason, mine, theirs, choices)
        resolution = self._resolutions.by_conflict.get(conflict, self._resolutions.default)
        if resolution is None or resolution not in choices:
            self.conflicts.append(conflict)
            return None
        self.has_markers |= resolution is ConflictResolution.MARKERS
        self.discards_user_text |= resolution is ConflictResolution.THEIRS
        self.add_note(f"{reason}: {_RESOLUTION_NOTES[resolution]}")
        return resolution
