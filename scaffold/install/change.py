"""Define the planned change to one file."""

from typing import NamedTuple


class FileChange(NamedTuple):
    path: str  # The path in the template.
    old: str | None  # None if the file does not exist.
    new: str | None
    notes: tuple[str, ...] = ()
    discards_user_edits: bool = False  # `new` omits text that the user wrote.

    @property
    def is_modified(self) -> bool:
        return self.old != self.new
