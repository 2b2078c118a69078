"""Poll workers until they meet the wait condition or can no longer meet it."""

import time
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from scaffold.workers import lifecycle
from scaffold.workers.goals import WaitCondition
from scaffold.workers.worker import Worker, WorkerLostError, WorkerState, WorkerStatus

# How long a non-working status must persist before it ends the wait. A screen is unrecognisable
# while it redraws, the network may recover, and a report or a pull request may appear late.
GRACE_PERIOD_SECONDS = 10.0


class WaitOutcome(StrEnum):
    DONE = "done"
    # As a final result, this means that another worker ended the wait.
    PENDING = "pending"
    NEEDS_INPUT = "needs input"
    STALLED = "stalled"
    TIMED_OUT = "timed out"
    FAILED = "failed"


EXIT_CODES = {
    WaitOutcome.DONE: 0,
    WaitOutcome.PENDING: 0,
    WaitOutcome.NEEDS_INPUT: 1,
    WaitOutcome.STALLED: 1,
    WaitOutcome.TIMED_OUT: 3,
    WaitOutcome.FAILED: WorkerLostError.exit_code,
}


class WaitResult(NamedTuple):
    worker: Worker
    status: WorkerStatus
    result: WaitOutcome


class _WorkerMonitor:
    """Track one worker's status, and how long it has been unchanged."""

    def __init__(self, worker_id: str, is_met: WaitCondition) -> None:
        self.worker_id = worker_id
        self.is_met = is_met
        self.wait_result: WaitResult | None = None
        self.observation: tuple[Worker, WorkerStatus] | None = None
        self.unchanged_since = 0.0

    def poll_worker(self) -> WaitResult:
        if self.wait_result is None or self.wait_result.result is not WaitOutcome.DONE:
            observation = lifecycle.observe_worker(self.worker_id)
            if observation != self.observation:
                self.observation, self.unchanged_since = observation, time.monotonic()
            self.wait_result = self._evaluate_status(*observation)
        return self.wait_result

    def _evaluate_status(self, worker: Worker, status: WorkerStatus) -> WaitResult:
        if self.is_met(worker, status):
            return WaitResult(worker, status, WaitOutcome.DONE)
        if status.state in (WorkerState.FAILED, WorkerState.GONE):
            return WaitResult(worker, status, WaitOutcome.FAILED)
        has_grace_period_expired = time.monotonic() - self.unchanged_since >= GRACE_PERIOD_SECONDS
        if status.state is WorkerState.WORKING or not has_grace_period_expired:
            return WaitResult(worker, status, WaitOutcome.PENDING)
        if status.state is WorkerState.IDLE:
            detail = "; ".join(filter(None, ["it stopped without delivering", status.detail]))
            return WaitResult(worker, status._replace(detail=detail), WaitOutcome.FAILED)
        result = (
            WaitOutcome.STALLED if status.state is WorkerState.STALLED else WaitOutcome.NEEDS_INPUT
        )
        return WaitResult(worker, status, result)


def wait_for_workers(
    worker_ids: Sequence[str], is_met: WaitCondition, timeout: float
) -> list[WaitResult]:
    """Poll until all workers are done, one cannot finish, or `timeout` seconds have passed."""
    deadline = time.monotonic() + timeout
    monitors = [_WorkerMonitor(worker_id, is_met) for worker_id in dict.fromkeys(worker_ids)]
    while True:
        wait_results = [monitor.poll_worker() for monitor in monitors]
        unfinished = {wait_result.result for wait_result in wait_results} - {WaitOutcome.DONE}
        if unfinished != {WaitOutcome.PENDING}:
            return wait_results
        remaining_seconds = deadline - time.monotonic()
        if remaining_seconds <= 0:
            return [
                latest_result._replace(result=WaitOutcome.TIMED_OUT)
                if latest_result.result is WaitOutcome.PENDING
                else latest_result
                for latest_result in wait_results
            ]
        poll_interval = max(
            lifecycle.load_backend(latest_result.worker.backend).POLL_SECONDS
            for latest_result in wait_results
        )
        time.sleep(min(remaining_seconds, poll_interval))
