"""Execute the runs of an experiment, one at a time, within its cost cap."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from scaffold.codex import exec_events
from scaffold.codex.cli_options import load_option_builder
from scaffold.codex.sandbox_selection import probe_sandbox
from scaffold.compare import isolation
from scaffold.compare.experiment import Candidate, Experiment
from scaffold.compare.results import RunOutcome, RunResult
from scaffold.compare.storage import MARKER_VARIABLE, ExperimentDirectory
from scaffold.compare.worktree import Worktree
from scaffold.session.codex_arguments import parse_codex_arguments
from scaffold.session.codex_overrides import build_invocation, format_overrides
from scaffold.system import debug, executables, files, processes, staging
from scaffold.system.errors import CommandError, ConfigError
from scaffold.usage.session_cost import measure_session

ProgressCallback = Callable[[RunResult, str], None]  # Takes the run so far, and its current step.

THREAD_SOURCE = "orchestrator-compare"
_POLL_SECONDS = 0.05
_GRACE_PERIOD_SECONDS = 0.5
_WRITABLE_EXIT_CODE = 7
_WRITE_PROBE = f"import os, sys; sys.exit({_WRITABLE_EXIT_CODE} * os.access(sys.argv[1], os.W_OK))"
# After one of these, another run could exceed the cap.
_FINAL_OUTCOMES = (RunOutcome.COST_CAP, RunOutcome.UNPRICED_MODEL)


class ExperimentRunner:
    """Store each run in `directory` while it progresses, so that a kill loses no result."""

    def __init__(
        self, experiment: Experiment, directory: ExperimentDirectory, on_progress: ProgressCallback
    ) -> None:
        self._experiment = experiment
        self._directory = directory
        self._on_progress = on_progress
        self._record = directory.load_record()
        self._finished_runs: list[RunResult] = []
        temporary_directory = os.path.join(directory.scratch_path, "tmp")
        os.mkdir(temporary_directory)
        variables, settings = isolation.isolate_home(
            os.path.join(directory.scratch_path, "home"), experiment.effective_config
        )
        # The sandbox can write to TMPDIR, which could contain the repository.
        self._environment = (
            os.environ
            | variables
            | {MARKER_VARIABLE: directory.path, "TMPDIR": temporary_directory}
        )
        self._overrides = format_overrides(
            settings
            | isolation.restrict_sandbox(experiment.repository, experiment.effective_config)
        )

    def run_all(self) -> None:
        for candidate, number in self._experiment.iter_runs():
            try:
                run = self._execute_run(candidate, number)
            finally:
                self._directory.terminate_processes()
            self._directory.delete_worktree()
            self._finished_runs.append(run)
            if run.outcome in _FINAL_OUTCOMES or self._remaining_budget <= 0:
                return

    @property
    def _remaining_budget(self) -> float:
        return self._experiment.options.max_cost - sum(run.cost for run in self._finished_runs)

    def _execute_run(self, candidate: Candidate, number: int) -> RunResult:
        experiment = self._experiment
        run = RunResult(candidate.name, number)
        self._on_progress(run, "preparing")
        worktree = Worktree(
            experiment.repository,
            experiment.commit,
            self._directory.worktree_path,
            experiment.project_root,
        )
        stem = os.path.join(self._directory.path, f"{candidate.name}-{number}")
        with open(f"{stem}.log", "ab") as log:
            self._prepare_worktree(worktree, candidate, log)
            run = self._run_codex(run, candidate, worktree, Path(f"{stem}.jsonl"), log)
            staging.create_file(f"{stem}.patch", worktree.create_patch(), staging.PRIVATE_MODE)
            run = self._save_run(run.updated(patch=f"{stem}.patch"), "checking")
            if run.outcome is RunOutcome.INTERRUPTED:  # Nothing else has ended it.
                run = self._run_checks(run, worktree, log)
        return self._save_run(run, "")

    def _prepare_worktree(self, worktree: Worktree, candidate: Candidate, log: IO[bytes]) -> None:
        if not self._finished_runs:
            self._check_sandbox(worktree, log)
        if command := self._experiment.options.prepare_command:
            exit_code = self._start(_build_shell_command(command), worktree, log).wait()
            if exit_code:
                raise CommandError(
                    f"--prepare exited with code {exit_code}, so {candidate.name} did not start. "
                    f"Its output is in {log.name}. Fix it, then run this command again."
                )
        worktree.replace_setup(candidate.session.installed)
        worktree.record_base()

    def _check_sandbox(self, worktree: Worktree, log: IO[bytes]) -> None:
        experiment = self._experiment
        if cause := probe_sandbox(experiment.codex, experiment.sandbox, worktree.project_directory):
            raise CommandError(f"{cause}. Run `orchestrator doctor`.")
        if sys.platform == "win32":  # There, os.access ignores access control lists.
            return
        probe = [sys.executable, "-IS", "-c", _WRITE_PROBE, experiment.repository]
        if self._run_in_sandbox(probe, worktree, log) == _WRITABLE_EXIT_CODE:
            raise ConfigError(
                f"Codex's sandbox ({experiment.sandbox.name}) lets a run write to your working "
                f"tree, {experiment.repository}. Remove that permission from your Codex config."
            )

    def _run_codex(
        self, run: RunResult, candidate: Candidate, worktree: Worktree, events: Path, log: IO[bytes]
    ) -> RunResult:
        experiment = self._experiment
        arguments = [
            *("exec", "--json", "--thread-source", THREAD_SOURCE),
            *experiment.sandbox.build_codex_options(),
            *self._overrides,
            "-",
        ]
        invocation = build_invocation(
            candidate.session,
            parse_codex_arguments(arguments),
            load_option_builder(experiment.codex, "exec"),
            has_installed_block=False,
        )
        task_path = Path(self._directory.scratch_path, "task.md")
        task_path.write_bytes(files.encode_text(experiment.task))
        start_time = time.time()
        with task_path.open("rb") as task, events.open("wb") as event_log:
            command = [experiment.codex, *invocation.arguments]
            process = self._start(command, worktree, log, task, event_log, invocation.environment)
        try:
            while process.returncode is None and run.outcome is RunOutcome.INTERRUPTED:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
                run = self._measure_run(run, events, start_time, is_running=process.poll() is None)
        finally:
            if process.poll() is None:
                processes.terminate_process_tree(process.pid, _GRACE_PERIOD_SECONDS)
                process.wait()
            run = self._measure_run(run, events, start_time, is_running=False)
        if process.wait() and run.outcome is RunOutcome.INTERRUPTED:
            detail = _find_error(events) or f"Codex exited with code {process.returncode}"
            return run.updated(outcome=RunOutcome.API_ERROR, detail=detail)
        return run

    def _measure_run(
        self, run: RunResult, events: Path, start_time: float, *, is_running: bool
    ) -> RunResult:
        """Return `run` with its cost so far, and with the outcome that must stop it, if any."""
        thread_ids = (event.thread_id for event in exec_events.read_events(events))
        thread_id = run.session or next(filter(None, thread_ids), None)
        run = run.updated(session=thread_id, seconds=round(time.time() - start_time, 2))
        if thread_id:
            session = measure_session(thread_id, start_time)
            run = run.updated(
                cost=session.cost, parent_cost=session.parent_cost, spawns=session.spawn_count
            )
            if session.unpriced_models:
                detail = f"{', '.join(session.unpriced_models)} has no list price"
                run = run.updated(outcome=RunOutcome.UNPRICED_MODEL, detail=detail)
            elif is_running and run.cost >= self._remaining_budget:
                run = run.updated(outcome=RunOutcome.COST_CAP)
        return self._save_run(run, "running")

    def _run_checks(self, run: RunResult, worktree: Worktree, log: IO[bytes]) -> RunResult:
        for command in self._experiment.checks:
            if exit_code := self._run_in_sandbox(_build_shell_command(command), worktree, log):
                detail = f"`{command}` exited with code {exit_code}"
                return run.updated(outcome=RunOutcome.FAILED, passed=False, detail=detail)
        return run.updated(outcome=RunOutcome.PASSED, passed=True)

    def _run_in_sandbox(self, command: list[str], worktree: Worktree, log: IO[bytes]) -> int:
        experiment = self._experiment
        options = ["-c", experiment.sandbox.setting, *self._overrides]
        return self._start(
            [experiment.codex, "sandbox", *options, "--", *command], worktree, log
        ).wait()

    def _start(
        self,
        command: list[str],
        worktree: Worktree,
        log: IO[bytes],
        stdin: IO[bytes] | None = None,
        stdout: IO[bytes] | None = None,
        variables: dict[str, str] | None = None,
    ) -> "subprocess.Popen[bytes]":
        debug.log_command(command)
        return subprocess.Popen(
            executables.prepare_command(command),
            cwd=worktree.project_directory,
            env=self._environment | (variables or {}),
            stdin=stdin or subprocess.DEVNULL,
            stdout=stdout or log,
            stderr=log,
            start_new_session=True,  # So that Ctrl-C reaches only this process, which stops it.
        )

    def _save_run(self, run: RunResult, step: str) -> RunResult:
        """Store `run` if more than its duration has changed, report it, and return it."""
        stored_runs = self._record.runs[len(self._finished_runs) :]
        if step != "running" or [run.updated(seconds=0)] != [
            stored.updated(seconds=0) for stored in stored_runs
        ]:
            self._record = self._record.updated(runs=[*self._finished_runs, run])
            self._directory.save_record(self._record)
        self._on_progress(run, step)
        return run


def _build_shell_command(command: str) -> list[str]:
    if sys.platform == "win32":
        return ["powershell", "-NoProfile", "-Command", command]
    return ["/bin/sh", "-c", command]


def _find_error(events: Path) -> str:
    """Return the message of the last error in the event log `events`, or ""."""
    for event in exec_events.read_events_reversed(events):
        if message := event.error.message if event.error else event.message:
            return "".join(filter(str.isprintable, " ".join(message.split())))[:300]
    return ""
