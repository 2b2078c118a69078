"""Define the worker record and the back end protocol."""

from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, Protocol

from msgspec import Struct, field

from scaffold.system.errors import CommandError

if TYPE_CHECKING:
    from scaffold.codex.cli_options import OptionBuilder
    from scaffold.codex.sandbox_selection import Sandbox

FORMAT_VERSION = 1  # The schema version of worker.json.


class WorkerState(StrEnum):
    WORKING = "working"
    STALLED = "stalled"  # The process is running, but cannot reach its model.
    IDLE = "idle"
    NEEDS_INPUT = "needs input"
    FAILED = "failed"
    GONE = "gone"


class WorkerStatus(NamedTuple):
    state: WorkerState
    detail: str = ""
    output: str = ""  # The worker's final message, or its screen content.


class WorkerLostError(CommandError):
    """The worker failed, or its process or terminal no longer exists."""

    exit_code = 5


class Worker(Struct, kw_only=True):
    """Represent worker.json. A new field needs a default, so that older records still load."""

    format: int = FORMAT_VERSION
    id: str
    backend: str
    dir: str
    task: str
    tier: str
    model: str
    effort: str
    sandbox_option: str | None = None  # `launch --sandbox`. None: the user's settings decide.
    stopped: bool = False

    # The latest turn:
    turn_start_time: float = field(name="since", default=0)
    sandbox: str = ""  # A sandbox mode, or the name of one of the user's permission profiles.
    read_only_reason: str = field(name="read_only_because", default="")  # Empty if writable.
    start_error: str = field(name="failure", default="")  # Why Codex was not started.

    # The background back end:
    pid: int = 0
    process_start_time: float = field(name="born", default=0)
    thread_id: str = field(name="thread", default="")

    # The Orca back end:
    handle: str = ""
    incarnation: str = ""
    # The worktree under which Orca lists the terminal. It may differ from `dir`.
    worktree: str = ""

    def assign_sandbox(self, *, will_be_trusted: bool = False) -> "Sandbox":
        """Select the sandbox for the next turn, record it, and return it."""
        from scaffold.codex.sandbox_selection import READ_ONLY, select_sandbox

        sandbox = select_sandbox(self.dir, self.sandbox_option, will_be_trusted=will_be_trusted)
        self.sandbox = sandbox.name
        self.read_only_reason = sandbox.reason if sandbox.name == READ_ONLY else ""
        return sandbox

    def build_codex_options(self, option_builder: "OptionBuilder") -> list[str]:
        """Return the options for every turn. Codex does not restore them on resuming a thread."""
        return [
            *("-m", self.model),
            *option_builder.build_effort_options(self.effort),
            *option_builder.build_no_spawn_options(),
        ]


class WorkerBackend(Protocol):
    """Define the functions of a back end module.

    `start_worker` and `send_message` save the worker before they start a process, so that no
    process is untracked.
    """

    POLL_SECONDS: float

    def find_active_agent(self, directory: str, workers: list[Worker]) -> str | None:
        """Return a message naming the agent active in `directory` and how to stop it, or None."""

    def holds_directory(self, worker: Worker) -> bool:
        """Return True if `worker` may be active, without querying another program."""

    def start_worker(self, worker: Worker, prompt: str) -> None: ...

    def send_message(self, worker: Worker, text: str) -> None: ...

    def get_status(self, worker: Worker) -> WorkerStatus: ...

    def read_output(self, worker: Worker, line_count: int) -> str:
        """Return the end of the latest turn: more than `line_count` lines if it has more."""

    def stop_worker(self, worker: Worker) -> None: ...


def describe_active_worker(worker: Worker) -> str:
    return (
        f"{worker.id} is live there. Wait for it, or end it with "
        f"`orchestrator workers stop {worker.id}`."
    )
