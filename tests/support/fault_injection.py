"""Run the CLI in a forked process, and inject a fault before one of its file system writes."""

import errno
import gc
import os
import sys
import warnings

KILLED_EXIT_CODE = 9
_WRITE_EVENTS = ("os.rename", "os.remove", "os.mkdir", "os.chmod")


def kill_process():
    os._exit(KILLED_EXIT_CODE)


def raise_disk_full():
    raise OSError(errno.ENOSPC, "No space left on device")


def run_with_fault(test_env, step, inject_fault, *arguments, only_event=None):
    """Run the CLI, call `inject_fault` before the write at index `step`, and return the exit code.

    `only_event` restricts the counted writes to one audit event, such as "os.rename".
    """
    remaining_writes = step

    def count_write(event, event_arguments):
        nonlocal remaining_writes
        is_creation = (
            event == "open"
            and isinstance(event_arguments[0], str)
            and event_arguments[2] & os.O_CREAT
        )
        is_change = (
            is_creation
            or event in _WRITE_EVENTS
            or (event == "os.rmdir" and inject_fault is kill_process)
        )
        if is_change and only_event in (None, event):
            remaining_writes -= 1
            if remaining_writes == -1:
                inject_fault()

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child_pid = os.fork()
    if child_pid == 0:
        code = 99
        try:
            gc.disable()  # A collection would copy the parent's memory pages.
            sys.dont_write_bytecode = True
            sys.addaudithook(count_write)
            code = test_env.run_cli(*arguments, code=None).code
        finally:
            os._exit(code)
    return os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
