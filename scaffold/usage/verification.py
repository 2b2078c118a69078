"""Judge whether a child ran the --verify commands after its last change, as the guard does."""

from scaffold.codex import log_files
from scaffold.codex.log_files import LogReadError
from scaffold.usage import batch
from scaffold.usage.accumulator import compute_text_checksum
from scaffold.usage.threads import UsageThread, Verification


def update_verification(thread: UsageThread, paths: tuple[str, ...], commands: list[str]) -> bool:
    """Set `thread.verification` for `commands`. Return True if that read the logs at `paths`."""
    checksum = compute_text_checksum("\0".join(commands))
    if thread.verification and thread.verification.commands_checksum == checksum:
        return False
    thread.verification = None
    if not commands:
        return False
    try:
        has_passed = not _find_missing_commands(thread.id, paths, commands)
    except (OSError, LogReadError):
        return False  # The scan has reported this log.
    thread.verification = Verification(checksum, has_passed)
    return True


def _find_missing_commands(
    thread_id: str, paths: tuple[str, ...], commands: list[str]
) -> list[str]:
    """Apply the guard's test to one line at a time, since a log can be larger than memory."""
    from scaffold.codex.verification import find_missing_checks

    missing_commands: list[str] = []
    change_line = b""
    for path in batch.sort_logs(paths):
        with log_files.open_lines(path) as lines:
            for line in lines:
                if find_missing_checks([line], commands, thread_id=thread_id):
                    missing_commands, change_line = commands, line
                elif missing_commands and b'"CommandExecution"' in line:
                    missing_commands = find_missing_checks(
                        [line, change_line], missing_commands, thread_id=thread_id
                    )
    return missing_commands
