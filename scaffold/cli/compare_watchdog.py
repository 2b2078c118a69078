"""Stop and report an experiment if the `compare` process is killed.

The watchdog is a process in its own session. Its stdin closes when `compare` exits in any way.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from scaffold.compare.storage import ExperimentDirectory

if sys.platform == "win32":
    _CREATION_FLAGS = subprocess.CREATE_NEW_PROCESS_GROUP
else:
    _CREATION_FLAGS = 0


@contextmanager
def start_watchdog(directory: ExperimentDirectory, *, as_json: bool) -> Iterator[None]:
    """Watch this process for the duration of the context, which must clean `directory` up."""
    # -P keeps the repository, which is the working directory, off the module search path.
    command = [sys.executable, "-P", "-m", __name__, directory.path, *["--json"] * as_json]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        env=os.environ | {"PYTHONUTF8": "1"},
        start_new_session=True,
        creationflags=_CREATION_FLAGS,
    ):
        yield


def main() -> None:
    sys.stdin.buffer.read()
    directory = ExperimentDirectory(sys.argv[1])
    if not os.path.isdir(directory.scratch_path):
        return
    directory.clean_up()
    from scaffold.cli import compare_report, error_handler

    exit_code = error_handler.INTERRUPTED_EXIT_CODE
    compare_report.print_report(directory, as_json="--json" in sys.argv[2:], exit_code=exit_code)


if __name__ == "__main__":
    main()
