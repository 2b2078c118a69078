"""Store each worker in its own subdirectory of the user's state directory."""

import json
import os
import shutil
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec
import platformdirs

from scaffold.system import files, staging
from scaffold.system.digests import compute_digest
from scaffold.system.errors import (
    FileSystemError,
    OrchestratorError,
    ParseError,
    StateError,
    UsageError,
    format_suggestion,
)
from scaffold.workers.worker import FORMAT_VERSION, Worker

_RECORD_FILE = "worker.json"
_PRIVATE_MODE = 0o700  # The directories contain prompts and model output.


def _get_store_root() -> Path:
    return platformdirs.user_state_path("orchestrator", appauthor=False) / "workers"


def get_worker_directory(worker_id: str) -> Path:
    return _get_store_root() / worker_id


def lock_directory(working_directory: str) -> AbstractContextManager[object]:
    """Return the lock for `working_directory`. A slow launch blocks no other directory."""
    from filelock import FileLock

    _get_store_root().mkdir(_PRIVATE_MODE, parents=True, exist_ok=True)
    # Lowercase the path, because the file system may be case-insensitive.
    return FileLock(
        _get_store_root() / f"{compute_digest(os.fsencode(working_directory.lower()))}.lock"
    )


def save_worker(worker: Worker) -> None:
    get_worker_directory(worker.id).mkdir(_PRIVATE_MODE, exist_ok=True)
    # Unlike msgspec, json can write a path that is not valid UTF-8.
    text = json.dumps(msgspec.to_builtins(worker))
    staging.write_private_file(str(get_worker_directory(worker.id) / _RECORD_FILE), text)


def delete_worker(worker: Worker) -> None:
    shutil.rmtree(get_worker_directory(worker.id), ignore_errors=True)


def load_worker(worker_id: str) -> Worker:
    if worker_id.isalnum() and (worker := _read_worker(get_worker_directory(worker_id))):
        return worker
    hint = format_suggestion(worker_id, (worker.id for worker in list_workers(errors=[])))
    raise UsageError(
        f"There is no worker {worker_id!r}.{hint} `orchestrator workers list` shows them."
    )


def list_workers(errors: list[OrchestratorError] | None = None) -> list[Worker]:
    """Return all workers, ordered by the start time of their latest turn.

    An unreadable record raises StateError, or is appended to `errors` if that is not None.
    """
    workers = []
    for record_path in _get_store_root().glob(f"*/{_RECORD_FILE}"):
        try:
            workers.append(_read_worker(record_path.parent))
        except StateError as error:
            if errors is None:
                raise
            errors.append(error)
    return sorted(filter(None, workers), key=lambda worker: worker.turn_start_time)


def _read_worker(worker_directory: Path) -> Worker | None:
    path = str(worker_directory / _RECORD_FILE)
    try:
        if (text := staging.read_with_retry(path)) is None:
            return None
        record = files.parse_json(text, path)
        if record["format"] <= FORMAT_VERSION:
            return msgspec.convert(record, Worker)
    except (FileSystemError, ParseError, LookupError, TypeError, ValueError):
        raise StateError(
            f"{path} is corrupt. Terminate that worker manually, and delete the file."
        ) from None
    raise StateError(f"{path} comes from a newer release. Update orchestrator.")
