"""Test executable lookup, argument quoting and worker state files."""

import json
import os
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from scaffold.codex import user_catalog
from scaffold.system import executables, processes
from scaffold.system.errors import CommandError
from scaffold.workers import store
from scaffold.workers.orca import command_line
from scaffold.workers.worker import Worker
from tests.windows.environment import ORCHESTRATOR

ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"
FAKE_CODEX_SCRIPT = """
import json, sys
sys.stdin.read()
open(sys.argv[sys.argv.index("-o") + 1], "w").write("FINISHED")
print(json.dumps({"type": "thread.started", "thread_id": "t"}))
print(json.dumps({"type": "turn.completed"}))
"""


def test_no_executable_is_resolved_from_the_repository(test_env):
    for name in ("codex", "git"):
        test_env.write_file(f"{name}.cmd", '@echo ran> "%~dp0hijacked"\r\n')
        test_env.install_program(name, f"open({str(test_env.bin / name)!r} + '.ran', 'w'); exit(1)")
    test_env.run_command(ORCHESTRATOR, "init", env={"PATH": f".;;{test_env.variables['PATH']}"})
    assert not (test_env.repo / "hijacked").exists()
    assert sorted(path.stem for path in test_env.bin.glob("*.ran")) == ["codex", "git"]


def test_the_npm_wrapper_does_not_resolve_node_from_the_repository(test_env):
    test_env.write_file("node.cmd", '@echo ran> "%~dp0hijacked"\r\n')
    test_env.install_program("node", f"open({str(test_env.bin / 'ran')!r}, 'w')")
    test_env.write_file(test_env.bin / "codex.cmd", "@node codex.js %*\r\n")
    test_env.run_command(ORCHESTRATOR, "init")
    assert (test_env.bin / "ran").exists() and not (test_env.repo / "hijacked").exists()


def test_a_catalog_larger_than_the_pipe_buffer_is_read_completely(test_env):
    models = "[{'slug': f'model-{n}'} for n in range(50_000)]"
    test_env.install_program("codex", f"import json; print(json.dumps({{'models': {models}}}))")
    user_catalog.clear_cache()
    assert len(user_catalog.get_catalog()) == 50_000


@pytest.mark.parametrize(
    "text",
    ["a&b", 'say "hi" & exit 3', "C:\\my directory\\", r"a\"b", "", "a | (x) > ^y!", 'k={"a"=1}'],
)
def test_a_batch_file_argument_is_passed_literally(test_env, text):
    test_env.install_program("echoing", ECHO)
    result = processes.run_process(
        [executables.find_executable("echoing"), text, "last"], timeout=60
    )
    assert json.loads(result.stdout) == [text, "last"]


@pytest.mark.parametrize("text", ["%PATH%", "one\ntwo"])
def test_an_argument_that_cmd_cannot_quote_is_rejected(test_env, text):
    test_env.install_program("echoing", ECHO)
    with pytest.raises(CommandError, match="is a batch file"):
        processes.run_process([executables.find_executable("echoing"), text], timeout=60)


@pytest.mark.parametrize(
    "form", ["{bin}\\orca.cmd", '"{bin}\\orca.cmd"', '"{python}" "{bin}\\orca.py"']
)
def test_orcas_command_may_have_backslashes_spaces_and_quotes(test_env, monkeypatch, form):
    response = {"ok": True, "result": {"repos": [{"path": "C:\\code"}]}}
    test_env.install_program("orca", f"print({json.dumps(response)!r})")
    monkeypatch.setenv("ORCA_CLI_COMMAND", form.format(bin=test_env.bin, python=sys.executable))
    assert command_line.list_repositories() == ["C:\\code"]


def test_a_worker_runs_in_the_background(test_env):
    test_env.install_program("codex", FAKE_CODEX_SCRIPT)
    test_env.write_file("task.md", "Do it.\r\n")
    launch = ["workers", "launch", "--dir", ".", "--task", "task.md", "--json"]
    worker = test_env.run_command(ORCHESTRATOR, *launch).json
    [result] = test_env.run_cli("workers", "wait", worker["id"], "--json").json["workers"]
    assert result["output"] == "FINISHED"


def test_the_launcher_passes_its_options_and_the_exit_code_through_a_batch_file(test_env):
    test_env.install_program("codex", f"{ECHO}; sys.exit(7 * ('--help' not in sys.argv))")
    test_env.write_file(test_env.user_config, 'developer_instructions = "50% & 50%"\n')
    arguments = test_env.run_command(
        ORCHESTRATOR, "codex", "--preset", "cheap", "--", "exec", "a & b", code=7
    ).json
    assert arguments[:3] == ["exec", "--model", "gpt-6-luna"] and arguments[-1] == "a & b"
    settings = tomllib.loads("\n".join(word for word in arguments if '="' in word))
    assert settings["developer_instructions"].startswith("50% & 50%\n")
    assert os.path.isfile(settings["agents"]["sol-escalation"]["config_file"])


def test_a_workers_record_can_be_read_while_it_is_replaced(test_env):
    fields = dict.fromkeys(["backend", "dir", "task", "tier", "model", "effort"], "")
    worker = Worker(id="w1", **fields)
    with store.lock_directory("."):
        store.save_worker(worker)

    def save_repeatedly():
        for _ in range(200):
            store.save_worker(worker)

    with ThreadPoolExecutor() as pool:
        saving = pool.submit(save_repeatedly)
        while not saving.done():
            assert store.load_worker("w1") == worker
            time.sleep(0.02)  # Without a pause, the file would always be open.
        saving.result()
    assert os.listdir(store.get_worker_directory("w1")) == ["worker.json"]


def test_nul_is_not_a_terminal(test_env):
    script = "from scaffold.cli.terminal import is_interactive; exit(3 + is_interactive())"
    nul = subprocess.DEVNULL
    assert subprocess.run([sys.executable, "-c", script], stdin=nul, stdout=nul).returncode == 3
