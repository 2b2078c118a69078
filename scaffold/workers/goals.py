"""Parse and evaluate the conditions of `wait --done`."""

import os
import subprocess
import time
from collections.abc import Callable
from datetime import datetime

import msgspec

from scaffold.system import executables, git, processes
from scaffold.system.errors import CommandError, UsageError
from scaffold.workers.worker import Worker, WorkerState, WorkerStatus

WaitCondition = Callable[[Worker, WorkerStatus], bool]

_GH_POLL_SECONDS = 5.0
# These make gh colour even its JSON output.
_COLOUR_VARIABLES = ("CLICOLOR_FORCE", "GH_FORCE_TTY")


def parse_condition(text: str) -> WaitCondition:
    kind, _, argument = text.partition(":")
    if text == "idle":
        return lambda _, status: status.state is WorkerState.IDLE
    if kind == "report" and argument:
        return lambda worker, status: _has_report(worker, status, argument)
    if kind == "pr" and argument:
        return _PullRequestCondition(argument).is_met
    raise UsageError(f"--done takes idle, report:PATH or pr:BRANCH, not {text!r}.")


def _has_report(worker: Worker, status: WorkerStatus, path: str) -> bool:
    try:
        report_stat = os.stat(os.path.join(worker.dir, path))
    except (FileNotFoundError, NotADirectoryError):
        return False
    is_written = report_stat.st_size > 0 or status.state is not WorkerState.WORKING
    return is_written and worker.turn_start_time < report_stat.st_mtime <= time.time() + 1


class _PullRequest(msgspec.Struct, rename="camel"):
    state: str
    created_at: datetime
    is_cross_repository: bool = False
    head_ref_oid: str = ""


class _PullRequestCondition:
    def __init__(self, branch: str) -> None:
        self.gh = executables.require_executable("gh", "--done pr:BRANCH")
        self.branch = branch
        # The time and the worker state at the last poll, by worker id.
        self.last_polls: dict[str, tuple[float, WorkerState]] = {}

    def is_met(self, worker: Worker, status: WorkerStatus) -> bool:
        last_poll_time, last_state = self.last_polls.get(worker.id, (0.0, None))
        if last_state is status.state and time.monotonic() - last_poll_time < _GH_POLL_SECONDS:
            return False
        self.last_polls[worker.id] = time.monotonic(), status.state
        try:
            return any(
                self._is_from_worker(worker, pull_request)
                for pull_request in self._list_pull_requests(worker.dir)
            )
        except subprocess.TimeoutExpired:
            return False
        except CommandError:
            if last_state is None:
                raise
            # This is not the first poll, so the network error may be transient.
            return False

    def _list_pull_requests(self, directory: str) -> list[_PullRequest]:
        fields = ",".join(_PullRequest.__struct_encode_fields__)
        options = [f"--head={self.branch}", "--state=all", "--limit=100", f"--json={fields}"]
        env = {name: value for name, value in os.environ.items() if name not in _COLOUR_VARIABLES}
        process = processes.run_process([self.gh, "pr", "list", *options], 30, directory, env=env)
        try:
            return msgspec.json.decode(process.stdout, type=list[_PullRequest])
        except ValueError:
            cause = (
                process.stderr.decode("utf-8", "replace").strip() or "its output cannot be parsed"
            )
            raise CommandError(f"`gh pr list` failed: {cause}. Check `gh auth status`.") from None

    def _is_from_worker(self, worker: Worker, pull_request: _PullRequest) -> bool:
        if pull_request.state != "OPEN" and pull_request.created_at.timestamp() < int(
            worker.turn_start_time
        ):
            return False  # The pull request is from an earlier use of the branch.
        if not pull_request.is_cross_repository:
            return True
        # Any fork may have a branch of this name. The user's fork has the local head commit.
        head_commit = git.resolve_revision(worker.dir, f"refs/heads/{self.branch}")
        return head_commit == pull_request.head_ref_oid
