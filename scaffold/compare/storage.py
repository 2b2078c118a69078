"""Store an experiment's results in the user's state directory, and clean up after it."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress

import msgspec
import platformdirs
import psutil
from filelock import FileLock, Timeout

from scaffold.compare.results import RunResult
from scaffold.system import files, git, processes, staging
from scaffold.system.errors import StateError
from scaffold.system.values import Value

# Set to the experiment's directory in every process that a run starts.
MARKER_VARIABLE = "ORCHESTRATOR_COMPARE"
_RECORD_FILE = "experiment.json"
_GRACE_PERIOD_SECONDS = 0.5


class ExperimentRecord(Value, frozen=True):
    repository: str
    adopt_commands: dict[str, str | None]  # By preset, in the order of the report.
    planned_run_count: int
    max_cost: float
    runs: list[RunResult] = []
    format: int = 1


class ExperimentDirectory:
    """The directory of one experiment. Its `scratch_path` exists until it has been cleaned up."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.scratch_path = os.path.join(path, "scratch")
        self.worktree_path = os.path.join(self.scratch_path, "worktree")
        self.lock = FileLock(os.path.join(path, "lock"))  # Held while the experiment runs.

    @staticmethod
    def create(record: ExperimentRecord) -> "ExperimentDirectory":
        """Create a private directory for `record`, and acquire its lock."""
        os.makedirs(_get_root(), 0o700, exist_ok=True)
        path = tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-%H%M-"), dir=_get_root())
        directory = ExperimentDirectory(os.path.realpath(path))
        directory.lock.acquire()
        directory.save_record(record)
        os.mkdir(directory.scratch_path)
        return directory

    def save_record(self, record: ExperimentRecord) -> None:
        text = json.dumps(msgspec.to_builtins(record), indent=2)
        staging.write_private_file(os.path.join(self.path, _RECORD_FILE), text + "\n")

    def load_record(self) -> ExperimentRecord:
        path = os.path.join(self.path, _RECORD_FILE)
        try:
            return msgspec.convert(
                files.parse_json(files.read_text(path) or "{}", path), ExperimentRecord
            )
        except msgspec.ValidationError as error:
            raise StateError(f"{path} is corrupt: {error}. Delete {self.path}.") from None

    def terminate_processes(self) -> None:
        """Terminate every process that a run started, also one that has outlived its parent."""
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if psutil.Process(pid).environ().get(MARKER_VARIABLE) == self.path:
                    processes.terminate_process_tree(pid, _GRACE_PERIOD_SECONDS)

    def delete_worktree(self) -> None:
        """Delete the worktree and its entry in the repository, and no other worktree's entry."""
        repository = self.load_record().repository
        _delete_tree(self.worktree_path)
        if os.path.isdir(repository):
            # Git exits with 128 if the worktree was never registered.
            arguments = ("worktree", "remove", "--force", "--force", self.worktree_path)
            git.query_git(repository, *arguments, no_result_codes=(128,))

    def clean_up(self) -> None:
        self.terminate_processes()
        self.delete_worktree()
        _delete_tree(self.scratch_path)


def clean_up_abandoned_experiments() -> Iterator[str]:
    """Clean up each experiment whose processes were all killed, and yield its directory."""
    for name in os.listdir(_get_root()) if os.path.isdir(_get_root()) else ():
        directory = ExperimentDirectory(os.path.realpath(os.path.join(_get_root(), name)))
        if os.path.isdir(directory.scratch_path):
            with suppress(Timeout), directory.lock.acquire(blocking=False):
                directory.clean_up()
                yield directory.path


def _get_root() -> str:
    return os.path.join(platformdirs.user_state_dir("orchestrator", appauthor=False), "compare")


def _delete_tree(path: str) -> None:
    """Delete `path`, including read-only entries such as those of a Go module cache."""
    if os.path.isdir(path):
        # Its cleanup resets permissions as necessary, which shutil.rmtree does not.
        with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as trash:
            shutil.move(path, trash)
