"""Define `orchestrator workers`. Each command imports lazily, to keep --help fast."""

from contextlib import suppress

import click

from scaffold.cli import options, terminal
from scaffold.cli import workers_report as report
from scaffold.system.errors import OrchestratorError


def _complete_worker(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    from scaffold.workers import store

    names = (worker.id for worker in store.list_workers(errors=[]) if not worker.stopped)
    return [name for name in names if name.startswith(incomplete)]


def _complete_tier(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    from scaffold.workers import tiers

    with suppress(OrchestratorError):  # Error boundary: completion must not print errors.
        return [name for name in tiers.load_effective_tiers(".") if name.startswith(incomplete)]
    return []


worker_argument = click.argument("name", metavar="ID", shell_complete=_complete_worker)


@click.group()
def workers() -> None:
    """Run Codex agents for a lead, such as Claude Code.

    \b
    Example:
      orchestrator workers task fix      # then fill in the file that it names
      orchestrator workers launch --worktree fix-names --task FILE
      orchestrator workers wait ID
    """


@workers.command()
@click.argument("kind")
@click.option("--out", metavar="FILE", help="Where to write it. Default: in .orchestrator-tasks/.")
@options.json_option
def task(kind: str, out: str | None, as_json: bool) -> None:
    """Write a task file to fill in, and print its path.

    KIND is fix, feature, docs, review, or a template that you added.
    """
    from scaffold.workers import tasks

    task_file = tasks.create_task(kind, out)
    report.report_and_exit(task_file.path, task_file._asdict(), as_json=as_json)


@workers.command()
@click.option("--task", required=True, metavar="FILE", help="The file that holds its task.")
@click.option("--dir", "directory", type=options.DIRECTORY, help="The directory that it works in.")
@click.option(
    "--worktree",
    "branch",
    metavar="BRANCH",
    help="Work in this branch's git worktree. Both are made if need be, from the last commit "
    "of this project or of --dir.",
)
@click.option(
    "--tier",
    default="standard",
    metavar="TIER",
    shell_complete=_complete_tier,
    help="Its model and effort: easy, standard (the default), hard, or one that you added.",
)
@click.option(
    "--sandbox",
    type=click.Choice(["read-only", "workspace-write"]),
    help="Use this sandbox, whatever your Codex settings say.",
)
@click.option("--orca", "backend", flag_value="orca", help="Run it in an Orca terminal.")
@click.option(
    "--restricted",
    "is_restricted",
    is_flag=True,
    help="Refuse --sandbox workspace-write, --orca, and a --dir other than the working directory "
    "or its project's root. With it, a lead can be allowed to launch without approval.",
)
@options.json_option
def launch(
    task: str,
    directory: str | None,
    branch: str | None,
    tier: str,
    sandbox: str | None,
    backend: str | None,
    is_restricted: bool,
    as_json: bool,
) -> None:
    """Start a worker, unless its directory has a live one.

    \b
    Examples:
      orchestrator workers launch --dir . --task task.md
      orchestrator workers launch --worktree fix-names --task task.md --tier easy
    """
    from scaffold.codex.layout import find_default_project
    from scaffold.workers import lifecycle

    if directory is None and branch is None:
        raise click.UsageError("Specify the working directory with --dir DIR or --worktree BRANCH.")
    launch_options = lifecycle.LaunchOptions(
        directory=directory or find_default_project().root,
        task=task,
        tier=tier,
        backend=backend or lifecycle.DEFAULT_BACKEND,
        branch=branch,
        sandbox=sandbox,
        is_restricted=is_restricted,
    )
    worker = lifecycle.launch_worker(launch_options)
    text = f"Launched {worker.id} on {worker.model} {worker.effort} in {worker.dir}."
    report.report_start_and_exit(worker, text, as_json=as_json)


@workers.command("list")
@options.json_option
def list_workers(as_json: bool) -> None:
    """Show each worker's state, and why it cannot work."""
    from scaffold.workers import lifecycle, store
    from scaffold.workers.worker import WorkerState, WorkerStatus

    errors: list[OrchestratorError] = []
    exit_code = 0
    observations = []
    for worker in store.list_workers(errors):
        try:
            observations.append(lifecycle.observe_worker(worker.id))
        except OrchestratorError as error:
            # Error boundary: the other back end's workers are still listed.
            exit_code = error.exit_code
            observations.append((worker, WorkerStatus(WorkerState.GONE, str(error))))
    rows = [
        (worker.id, worker.model, worker.dir, report.format_status(status))
        for worker, status in observations
    ]
    text = (
        terminal.format_table([("ID", "Model", "Directory", "Status"), *rows])
        if rows
        else "No workers."
    )
    data = {"workers": [report.serialize_worker(worker, status) for worker, status in observations]}
    report.report_and_exit(text, data, as_json=as_json, exit_code=exit_code, errors=errors)


@workers.command()
@click.argument("names", metavar="ID...", nargs=-1, required=True, shell_complete=_complete_worker)
@click.option(
    "--done",
    default="idle",
    metavar="GOAL",
    help="idle (the default), report:PATH for a file in its directory, or pr:BRANCH.",
)
@click.option("--timeout", default="30m", metavar="TIME", help="Such as 90s or 2h. Default: 30m.")
@options.json_option
def wait(names: tuple[str, ...], done: str, timeout: str, as_json: bool) -> None:
    """Wait until the workers are done, and print their answers.

    Exit codes: 0 done, 1 a worker needs input or cannot reach its model, 3 timed out, 4 Orca is
    gone, 5 a worker failed or vanished.

    \b
    Example:
      orchestrator workers wait w1a2b3c4d --done report:notes.md --timeout 9m
    """
    from scaffold.system import durations
    from scaffold.workers import goals, waiting

    wait_results = waiting.wait_for_workers(
        names, goals.parse_condition(done), durations.parse_duration(timeout)
    )
    paragraphs = []
    data = []
    for worker, status, result in wait_results:
        heading = f"{worker.id}: {result}. Status: {report.format_status(status)}."
        paragraphs.append(f"{heading}\n{report.strip_control_characters(status.output)}".rstrip())
        data.append(
            report.serialize_worker(worker, status) | {"result": result, "output": status.output}
        )
    exit_code = max(waiting.EXIT_CODES[wait_result.result] for wait_result in wait_results)
    report.report_and_exit(
        "\n\n".join(paragraphs), {"workers": data}, as_json=as_json, exit_code=exit_code
    )


@workers.command()
@worker_argument
@click.option(
    "--lines", type=click.IntRange(1), default=40, metavar="N", help="How many. Default: 40."
)
@options.json_option
def peek(name: str, lines: int, as_json: bool) -> None:
    """Show the end of a worker's latest turn."""
    from scaffold.workers import lifecycle

    worker, status = lifecycle.observe_worker(name)
    output_lines = lifecycle.load_backend(worker.backend).read_output(worker, lines).splitlines()
    output = "\n".join(output_lines[-lines:])
    is_truncated = len(output_lines) > lines
    heading = f"{worker.id}: {report.format_status(status)}"
    if is_truncated:
        heading += f"\n(The last {lines} lines. --lines N shows more.)"
    data = report.serialize_worker(worker, status) | {"output": output, "cut": is_truncated}
    report.report_and_exit(
        f"{heading}\n{report.strip_control_characters(output)}".rstrip(), data, as_json=as_json
    )


# TEXT may start with a dash, as a Markdown list does.
@workers.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@worker_argument
@click.argument("text")
@options.json_option
def send(name: str, text: str, as_json: bool) -> None:
    """Give a worker a follow-up, in the same conversation.

    \b
    Example:
      orchestrator workers send w1a2b3c4d "Add a test for the empty case."
    """
    from scaffold.workers import lifecycle

    worker = lifecycle.send_message(name, text)
    text = f"Sent to {worker.id} on {worker.model} {worker.effort}."
    report.report_start_and_exit(worker, text, as_json=as_json)


@workers.command()
@click.argument("names", metavar="[ID]...", nargs=-1, shell_complete=_complete_worker)
@click.option("--all", "stop_all", is_flag=True, help="Every worker that you launched, anywhere.")
@click.option(
    "--terminal", "handle", metavar="HANDLE", help="Close this Orca terminal, whoever opened it."
)
@click.option("--force", is_flag=True, help="Mark a worker as stopped even if Orca cannot end it.")
@options.json_option
def stop(
    names: tuple[str, ...], stop_all: bool, handle: str | None, force: bool, as_json: bool
) -> None:
    """End workers and the processes that they started.

    Their changes and their worktrees stay.
    """
    from scaffold.workers import lifecycle, store

    if [bool(names), stop_all, bool(handle)].count(True) != 1:
        raise click.UsageError("Give worker ids, or --all, or --terminal.")
    if handle:
        from scaffold.workers.orca import command_line

        command_line.close_terminal(handle)
        report.report_and_exit(f"Closed {handle}.", {"stopped": [handle]}, as_json=as_json)
    errors: list[OrchestratorError] = []
    if stop_all:
        selected_workers = [worker for worker in store.list_workers(errors) if not worker.stopped]
    else:
        selected_workers = [store.load_worker(name) for name in names]
    stopped_ids = []
    for worker in selected_workers:
        try:
            lifecycle.stop_worker(worker.id, force=force)
            stopped_ids.append(worker.id)
        except OrchestratorError as error:  # Error boundary: the other workers are still stopped.
            errors.append(error)
    text = f"Stopped {', '.join(stopped_ids) or 'nothing'}."
    report.report_and_exit(text, {"stopped": stopped_ids}, as_json=as_json, errors=errors)
