"""Find terminals and repositories in Orca, and read a terminal's screen. Change nothing."""

import os
from typing import NamedTuple

from scaffold.system import git, paths
from scaffold.system.errors import UsageError
from scaffold.workers.orca import command_line as orca
from scaffold.workers.orca import screen
from scaffold.workers.orca.command_line import OrcaTerminal
from scaffold.workers.worker import (
    Worker,
)


class ScreenSnapshot(NamedTuple):
    view: screen.ScreenView
    text: str


def read_screen(handle: str) -> ScreenSnapshot:
    try:
        terminal_screen = orca.read_terminal(handle)
    except orca.OrcaError as error:
        if error.code != orca.STALE_HANDLE:
            raise
        return ScreenSnapshot(screen.EXITED, "")
    text = "\n".join(line.rstrip() for line in terminal_screen.tail).rstrip()
    return ScreenSnapshot(
        screen.EXITED
        if terminal_screen.status == "exited"
        else screen.parse_screen(text, terminal_screen.input_text),
        text,
    )


def find_worker_terminal(worker: Worker, terminals: list[OrcaTerminal]) -> OrcaTerminal | None:
    for terminal in terminals:
        has_incarnation_ids = worker.incarnation and terminal.incarnation_id
        is_handle_reused = has_incarnation_ids and worker.incarnation != terminal.incarnation_id
        if terminal.handle == worker.handle and not is_handle_reused:
            return terminal
    return None


def find_unowned_codex_terminal(
    directories: list[str], terminals: list[OrcaTerminal], workers: list[Worker]
) -> OrcaTerminal | None:
    """Return a terminal in `directories` that runs Codex and belongs to none of `workers`.

    Only the screen identifies it: an Orca restart changes the handle, and Codex replaces the title.
    """
    for terminal in terminals:
        is_in_directories = any(is_in_worktree(terminal, directory) for directory in directories)
        is_owned = any(find_worker_terminal(worker, [terminal]) for worker in workers)
        if is_in_directories and not is_owned and read_screen(terminal.handle).view.is_codex:
            return terminal
    return None


def is_in_worktree(terminal: OrcaTerminal, worktree: str) -> bool:
    return paths.is_same_file(terminal.worktree_path or "", worktree)


def format_close_hint(terminal: OrcaTerminal) -> str:
    return (
        f"Codex is live in the Orca terminal {terminal.handle}. Close it in Orca, "
        f"or with `orchestrator workers stop --terminal {terminal.handle}`."
    )


def find_nearest_repository(directory: str) -> str:
    """Return the Orca repository that contains `directory` or its main checkout.

    If there is none, return the one with the longest path prefix in common with `directory`.
    """
    main_checkout = git.find_main_checkout(directory) or directory

    def score_repository(repository: str) -> tuple[bool, int]:
        real_path = os.path.realpath(repository)
        common_ancestor_count = sum(
            paths.is_inside(real_path, ancestor) for ancestor in paths.iter_ancestors(directory)
        )
        return paths.is_inside(directory, real_path) or paths.is_inside(
            main_checkout, real_path
        ), common_ancestor_count

    if repositories := orca.list_repositories():
        return max(repositories, key=score_repository)
    raise UsageError(
        f"No repository is registered in Orca. Add {main_checkout} in Orca, "
        "or launch without --orca."
    )
