"""Read the event log of `codex exec --json`, which has one event per line."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

_BLOCK_BYTES = 2**16


class ExecFileChange(Struct):
    kind: str = ""
    path: str = ""


class ExecItem(Struct):
    """Represent a message, a command, a file edit or a warning."""

    id: str = ""
    text: str = ""
    message: str = ""
    command: str = ""
    aggregated_output: str = ""
    changes: list[ExecFileChange] = []

    def format_text(self) -> str:
        if self.command:
            return f"$ {self.command}\n{self.aggregated_output}"
        edits = "\n".join(f"{change.kind} {change.path}" for change in self.changes)
        return edits or self.text or self.message


class ExecErrorDetail(Struct):
    message: str = ""


class ExecEvent(Struct):
    type: str
    thread_id: str = ""
    message: str = ""  # Set for "error" events, from which Codex may recover.
    error: ExecErrorDetail | None = None  # Set for "turn.failed" events.
    item: ExecItem | None = None


def read_events(log: Path) -> Iterator[ExecEvent]:
    with suppress(FileNotFoundError), log.open("rb") as lines:
        yield from _decode_events(lines)


def read_events_reversed(log: Path) -> Iterator[ExecEvent]:
    """Yield the events in `log`, newest first, lazily: the cost is independent of its size."""
    return _decode_events(_read_lines_reversed(log))


def _decode_events(lines: Iterable[bytes]) -> Iterator[ExecEvent]:
    for line in lines:
        # Skip a line that is incomplete or has an unknown schema.
        with suppress(ValueError):
            yield msgspec.json.decode(line, type=ExecEvent)


def _read_lines_reversed(log: Path) -> Iterator[bytes]:
    with suppress(FileNotFoundError), log.open("rb") as file:
        end, partial_line = file.seek(0, os.SEEK_END), b""
        while end:
            # The block size grows with a long line, which keeps the run time linear.
            start = file.seek(max(end - _BLOCK_BYTES - len(partial_line), 0))
            partial_line, *complete_lines = (file.read(end - start) + partial_line).split(b"\n")
            yield from reversed(complete_lines)
            end = start
        yield partial_line
