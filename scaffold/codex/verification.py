"""Find the checks that have not passed since a thread last changed a file, from its log."""

import json
from collections.abc import Iterable, Sequence

from scaffold.codex.shell_status import proves_success
from scaffold.system.files import Table

_ITEM_TYPE_END = 400  # An item's type lies within this many bytes from the start of its line.


def find_missing_checks(
    lines_newest_first: Iterable[bytes],
    checks: Sequence[str],
    *,
    thread_id: str | None = None,
    has_earlier_change: bool = False,
) -> list[str]:
    """Return the `checks` that have not passed since the last patch, or [] if there is no patch.

    `thread_id` excludes the items that a fork replays. `has_earlier_change` states that the thread
    applied a patch before the oldest of `lines_newest_first`.
    """
    command_lines = []
    change_time = 0 if has_earlier_change else None
    for line in lines_newest_first:
        if line.find(b'"CommandExecution"', 0, _ITEM_TYPE_END) >= 0:
            command_lines.append(line)
        elif line.find(b'"FileChange"', 0, _ITEM_TYPE_END) >= 0 and (
            change := _parse_completed_item(line, thread_id)
        ):
            change_time = change.get("completed_at_ms", 0)
            break
    if change_time is None:
        return []
    missing_checks = list(checks)
    for line in command_lines:
        if not any(_may_run_check(line, check) for check in missing_checks):
            continue
        execution = _parse_completed_item(line, thread_id)
        if execution and execution.get("started_at_ms", change_time) >= change_time:
            item = execution["item"]
            if item.get("exit_code") == 0 and item.get("command"):
                script = item["command"][-1]  # The earlier elements are the shell and its options.
                missing_checks = [
                    check for check in missing_checks if not proves_success(script, check)
                ]
    return missing_checks


def _may_run_check(line: bytes, check: str) -> bool:
    """Return False if the command in `line` lacks a word of `check`. This avoids parsing it."""
    start = line.find(b'"command"')
    end = line.find(b'"aggregated_output"', start)
    words = (word for word in check.split() if word.isascii() and word.isalpha())
    return all(line.find(word.encode(), start, end) >= 0 for word in words)


def _parse_completed_item(line: bytes, thread_id: str | None) -> Table | None:
    """Return the payload of `line` if it is a successful item of the thread `thread_id`."""
    try:
        payload: Table = json.loads(line)["payload"]
        is_completed = payload["item"]["status"] == "completed"
    except (ValueError, LookupError, TypeError):  # A partly written line, or another record type.
        return None
    is_own = thread_id is None or payload.get("thread_id", thread_id) == thread_id
    return payload if is_completed and is_own else None
