import threading

import pytest

from tests.support.api import BAD_REQUEST_RESPONSE, make_message

LAUNCH = ("launch", "--dir", ".", "--task", "task.md")


@pytest.fixture
def workers(test_env):
    """Return a function that runs `orchestrator workers ... --json` and parses its output.

    With `env`, the command runs in a subprocess that has those additional variables.
    """

    def run_workers_command(subcommand, *arguments, code=0, env=None):
        command = ["workers", subcommand, "--json", *arguments]
        if env is None:
            return test_env.run_cli(*command, code=code).json
        return test_env.run_command("orchestrator", *command, code=code, env=env).json

    test_env.run_cli("init", "--variant", "claude-lead")
    test_env.write_file("task.md", "Do the thing.\n")
    test_env.commit_all()
    test_env.configure_codex()
    yield run_workers_command
    run_workers_command("stop", "--all", "--force", code=None)


@pytest.fixture
def release(test_env):
    """Return an event that blocks every API response to a worker until it is set."""
    event = threading.Event()
    test_env.api.script = lambda _: (
        make_message("FINISHED") if event.wait(60) else BAD_REQUEST_RESPONSE
    )
    yield event
    event.set()
