"""Run functions in worker processes.

These processes need only pipes. The standard library's pools also need shared memory, which a
sandbox may lack, and their workers keep running after the parent is killed.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from typing import Generic, Self, TypeVar

from scaffold.system.errors import CommandError

Input = TypeVar("Input")
Output = TypeVar("Output")

_MAX_PROCESSES = 8  # Above this, startup overhead exceeds the speedup.
_GRACE_PERIOD_SECONDS = 2


class WorkerProcess(Generic[Input, Output]):
    """A process that calls `initializer` at startup, then applies `function` to each input.

    Both functions must be importable, because macOS and Windows use the spawn start method.
    """

    def __init__(
        self, function: Callable[[Input], Output], initializer: Callable[[], object] | None = None
    ) -> None:
        context = multiprocessing.get_context(get_start_method())
        self.pipe, child_pipe = context.Pipe()
        self._process = context.Process(  # type: ignore[attr-defined]
            target=_serve_requests, args=(child_pipe, self.pipe, function, initializer), daemon=True
        )
        self._process.start()
        child_pipe.close()
        self._is_busy = False

    def send_input(self, item: Input) -> None:
        self._is_busy = True
        with suppress(OSError):  # If the process has exited, `receive_output` reports it.
            self.pipe.send(item)

    def receive_output(self) -> Output:
        """Return the next result of `function`, or re-raise the exception that it raised."""
        try:
            output: Output | Exception = self.pipe.recv()
        except (EOFError, OSError):
            self._process.join(_GRACE_PERIOD_SECONDS)
            raise CommandError(
                f"Worker process {self._process.pid} exited with code {self._process.exitcode}. "
                "Run the command again."
            ) from None
        self._is_busy = False
        if isinstance(output, Exception):
            raise output
        return output

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._is_busy:  # After Ctrl-C, it may still be writing a project's files.
                wait([self.pipe], _GRACE_PERIOD_SECONDS)
        finally:
            self._process.kill()
            self._process.join()
            self.pipe.close()


def get_start_method() -> str:
    """Return "fork", which avoids startup cost, where it is safe: on Linux with one thread."""
    return "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"


def count_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_unordered(
    function: Callable[[Input], Output], items: Sequence[Input], *, per_core: int = 1
) -> Iterator[Output]:
    """Apply `function` to `items` in worker processes, and yield results in completion order.

    Set `per_core` above 1 for I/O-bound work.
    """
    process_count = min(count_cores() * per_core, len(items), _MAX_PROCESSES)
    if process_count < 2:
        yield from map(function, items)
        return
    pending = deque(items)
    with ExitStack() as stack:
        workers = [stack.enter_context(WorkerProcess(function)) for _ in range(process_count)]
        for worker in workers:
            worker.send_input(pending.popleft())
        while workers:
            ready = wait([worker.pipe for worker in workers])
            worker = next(worker for worker in workers if worker.pipe in ready)
            output = worker.receive_output()
            if pending:
                worker.send_input(pending.popleft())
            else:
                workers.remove(worker)
            yield output


def _serve_requests(
    pipe: Connection,
    parent_pipe: Connection,
    function: Callable[[Input], Output],
    initializer: Callable[[], object] | None,
) -> None:
    parent_pipe.close()  # Otherwise `pipe` would not reach EOF when the parent exits.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C, the parent kills this process.
    if initializer:
        with suppress(Exception):  # `function` will raise the same error, and report it.
            initializer()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_call_capturing_error(function, pipe.recv()))


def _call_capturing_error(function: Callable[[Input], Output], item: Input) -> Output | Exception:
    try:
        return function(item)
    except Exception as error:
        import traceback

        error.add_note(traceback.format_exc())  # Pickling discards the traceback.
        return error
