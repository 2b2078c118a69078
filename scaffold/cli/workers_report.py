"""Format and print the output of the `workers` commands."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

import click

from scaffold.cli import terminal
from scaffold.system.errors import OrchestratorError

if TYPE_CHECKING:
    from scaffold.workers.worker import Worker, WorkerStatus


def report_start_and_exit(worker: "Worker", text: str, *, as_json: bool) -> NoReturn:
    """Report whether `launch` or `send` started a turn of `worker`, and exit."""
    from scaffold.workers.worker import WorkerLostError

    if worker.start_error:
        error = WorkerLostError(
            f"{worker.id} did not start. {worker.start_error}. Fix that, then try again."
        )
        report_and_exit("", serialize_worker(worker), as_json=as_json, errors=[error])
    if worker.read_only_reason and not worker.sandbox_option:
        text += (
            f"\nIt is read-only, because {worker.read_only_reason}. For a task that changes "
            "files, stop it, and launch with --sandbox workspace-write."
        )
    report_and_exit(text, serialize_worker(worker), as_json=as_json)


def report_and_exit(
    text: str,
    data: Mapping[str, object],
    *,
    as_json: bool,
    exit_code: int = 0,
    errors: Sequence[OrchestratorError] = (),
) -> NoReturn:
    """Print `errors` to stderr and the result (`text`, or `data` as JSON) to stdout, and exit."""
    exit_code = max([exit_code, *(error.exit_code for error in errors)])
    report = {"exit_code": exit_code, **data}
    if errors:
        report["error"] = error_message = "\n".join(dict.fromkeys(map(str, errors)))
        terminal.print_error(error_message)
    if as_json:
        terminal.print_json(report)
    elif text:
        terminal.print_line(text)
    sys.exit(exit_code)


def serialize_worker(worker: "Worker", status: "WorkerStatus | None" = None) -> dict[str, object]:
    names = ("id", "backend", "dir", "task", "tier", "model", "effort", "sandbox")
    values = {name: getattr(worker, name) for name in names}
    return values | {"status": status.state, "detail": status.detail} if status else values


def format_status(status: "WorkerStatus") -> str:
    detail = strip_control_characters(" ".join(status.detail.split()))
    return f"{status.state} ({detail})" if detail else status.state


def strip_control_characters(text: str) -> str:
    """Strip control characters from `text`, so worker output cannot control the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", click.unstyle(text))
