"""Test the default backend with the real Codex."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaffold.codex import exec_events
from scaffold.system import files, staging
from scaffold.workers import store, waiting
from tests.support.api import (
    BAD_REQUEST_RESPONSE,
    make_message,
    make_sequence_script,
    make_shell_call,
)
from tests.support.environment import DATA, wait_until
from tests.workers.conftest import LAUNCH


def list_statuses(workers):
    return [worker["status"] for worker in workers("list")["workers"]]


@pytest.mark.parametrize(
    "tier, model",
    [("easy", "gpt-6-luna"), ("standard", "gpt-6.1-terra"), ("hard", "gpt-6.2-astra")],
)
def test_launch_wait_and_follow_up_on_the_tiers_model(test_env, workers, release, tier, model):
    worker = workers(*LAUNCH, "--tier", tier)
    assert worker["model"] == model and list_statuses(workers) == ["working"]
    assert workers("wait", worker["id"], "--timeout", "0.2s", code=3)["workers"][0]["result"]
    assert "still working" in workers("send", worker["id"], "More.", code=2)["error"]
    release.set()
    assert workers("wait", worker["id"])["workers"][0]["output"] == "FINISHED"
    assert "FINISHED" in workers("peek", worker["id"])["output"]
    for message in ("--help me, 'now'; $(touch x) \"é\"\nsecond line", "- and this"):
        workers("send", worker["id"], "--", message)
        workers("wait", worker["id"])
        assert test_env.api.requests[-1].text.endswith(message)
    assert {(r.thread, r.profile) for r in test_env.api.requests} == {
        (test_env.api.requests[0].thread, (model, "medium"))
    }
    first = test_env.api.requests[0]
    assert first.text.endswith('\nRead the task file "task.md" and carry it out.')
    assert "## Worker rules" in first.text and "spawn_agent" not in first.tools


def test_concurrent_launches_create_one_worker(test_env, workers, release):
    (test_env.root / "alias").symlink_to(test_env.repo)

    def launch_worker(directory):
        return workers("launch", "--dir", directory, "--task", "task.md", code=None, env={})

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(launch_worker, [test_env.repo, test_env.root / "alias"] * 2))
    assert sorted(result["exit_code"] for result in results) == [0, 2, 2, 2]
    assert list_statuses(workers) == ["working"]


def test_a_worker_outlives_its_shell(test_env, workers, release):
    script = f"orchestrator workers {' '.join(LAUNCH)} --json; kill -HUP 0"
    shell_run = subprocess.run(["sh", "-c", script], capture_output=True, start_new_session=True)
    release.set()
    workers("wait", json.loads(shell_run.stdout)["id"])


def test_eight_workers_in_eight_worktrees_with_special_characters(test_env, workers):
    barrier = threading.Barrier(8, timeout=60)

    def respond_after_barrier(request):
        if request.step == 0:
            barrier.wait()
        return make_sequence_script(make_shell_call("cat .orchestrator-tasks/*.md > report.md"))(
            request
        )

    test_env.api.script = respond_after_barrier
    directories = [test_env.root / f"tree {number} 'a' \"b\" $x" for number in range(8)]
    for number, directory in enumerate(directories):
        test_env.run_command("git", "worktree", "add", "-q", "-b", f"b{number}", directory)
    test_env.write_file(task := "my 'task'.md", "The brief.\n")
    ids = [workers("launch", "--dir", directory, "--task", task)["id"] for directory in directories]
    workers("wait", *ids, "--done", "report:report.md")
    for directory in directories:
        assert test_env.read_file(directory / "report.md") == "The brief.\n"
        assert (
            test_env.run_command("git", "status", "--porcelain", cwd=directory).out
            == "?? report.md\n"
        )


def test_a_failed_turn_shows_no_old_answer(test_env, workers):
    test_env.api.script = make_sequence_script(make_message("FIRST"), BAD_REQUEST_RESPONSE)
    name = workers(*LAUNCH)["id"]
    workers("wait", name)
    workers("send", name, "More.")
    (worker_status,) = workers("wait", name, code=5)["workers"]
    assert (worker_status["status"], worker_status["output"]) == (
        "failed",
        "",
    ) and "scripted bad request" in worker_status["detail"]


def test_a_killed_worker_is_gone_and_a_reused_process_id_is_not_signalled(
    test_env, workers, release
):
    worker = store.load_worker(workers(*LAUNCH)["id"])
    wait_until(lambda: test_env.api.requests)
    psutil.Process(worker.pid).kill()
    assert workers("wait", worker.id, code=5)["workers"][0]["status"] == "gone"
    with subprocess.Popen(["sleep", "60"]) as unrelated_process:
        worker.pid = unrelated_process.pid
        store.save_worker(worker)
        assert list_statuses(workers) == ["gone"]
        workers("stop", "--all")
        assert unrelated_process.poll() is None
        unrelated_process.kill()
    workers(*LAUNCH)


def test_stop_terminates_child_processes(test_env, workers):
    test_env.api.script = make_sequence_script(
        make_shell_call("touch begun; sleep 600", yield_time_ms=30_000)
    )
    name = workers(*LAUNCH)["id"]
    root_process = psutil.Process(store.load_worker(name).pid)
    wait_until((test_env.repo / "begun").exists)
    tree_pids = {root_process.pid, *(child.pid for child in root_process.children(recursive=True))}
    workers("stop", name)
    alive = {p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"}
    assert len(tree_pids) > 1 and not tree_pids & alive
    workers("wait", name, code=5)
    workers("send", name, "More.", code=5)


@pytest.mark.parametrize(
    "program, arguments, code",
    [
        ("codex", LAUNCH, 2),
        ("gh", ("wait", "w0", "--done", "pr:b"), 2),
        ("orca-ide", (*LAUNCH, "--orca"), 4),
    ],
)
def test_a_missing_program_is_named_in_the_error(test_env, workers, program, arguments, code):
    error = workers(*arguments, code=code, env=test_env.make_env_without(program))["error"]
    assert f"`{program}`" in error and "not on PATH" in error and list_statuses(workers) == []


@pytest.mark.parametrize(
    "arguments, message",
    [
        ((*LAUNCH, "--tier", "eazy"), "Did you mean easy?"),
        (("launch", "--dir", ".", "--task", "none.md"), "no task file"),
        (("launch", "--dir", ".", "--task", ".codex"), "no task file"),
        (("launch", "--dir", "none", "--task", "task.md"), "not a directory"),
        (("launch", "--dir", "../home", "--task", "task.md"), "not in a git repository"),
        (("peek", "../x"), "no worker"),
        (("wait", "w0", "--done", "soon"), "--done takes"),
        (("wait", "w0", "--timeout", "nan"), "not a valid duration"),
        (("wait", "w0", "--timeout", "inf"), "not a valid duration"),
        (("task", "fixx"), "Did you mean fix?"),
        (("task", "fix", "--out", "task.md"), "exists"),
    ],
)
def test_invalid_input_is_rejected(workers, arguments, message):
    assert message in workers(*arguments, code=2)["error"]


def test_a_rejected_follow_up_keeps_the_last_answer(test_env, workers):
    test_env.write_file("inner/task.md", "Do it.\n")
    test_env.api.script = make_sequence_script(make_message("\x1b]0;title\x07FINISHED"))
    name = workers("launch", "--dir", "inner", "--task", "inner/task.md")["id"]
    workers("wait", name)
    shutil.rmtree(test_env.repo / "inner")
    assert "is gone" in workers("send", name, "More.", code=2)["error"]
    output = test_env.run_cli("workers", "peek", name).out
    assert list_statuses(workers) == ["idle"] and "FINISHED" in output and "\x1b" not in output


def test_a_corrupt_record_blocks_no_other_worker(test_env, workers, release):
    name = workers(*LAUNCH)["id"]
    test_env.write_file(store.get_worker_directory("w0") / "worker.json", "{")
    assert workers("list", code=2)["workers"][0]["status"] == "working"
    report = workers("stop", "--all", code=2)
    assert report["stopped"] == [name] and "is corrupt" in report["error"]


# Run the CLI, and kill it just before or after it saves a record for the nth time.
KILLED_AT_SAVE = """
import itertools, os, signal, sys
from scaffold.cli.main import main
from scaffold.workers import store
save_points, kill_index, save = itertools.count(), int(sys.argv.pop(1)), store.save_worker
def save_or_kill(worker):
    for action in (save, lambda _: None):
        if next(save_points) == kill_index:
            os.kill(os.getpid(), signal.SIGKILL)
        action(worker)
store.save_worker = save_or_kill
main()
"""


def find_codex_processes(directory):
    processes = psutil.process_iter(["cwd", "name"])
    return [p for p in processes if p.info["cwd"] == str(directory) and "codex" in p.info["name"]]


@pytest.mark.parametrize(
    "kill_index, expected_statuses", [(0, []), (1, ["gone"]), (2, ["working"]), (3, ["working"])]
)
def test_a_killed_launch_leaves_a_listed_worker_or_none(
    test_env, workers, release, kill_index, expected_statuses
):
    test_env.run_command(
        sys.executable, "-c", KILLED_AT_SAVE, kill_index, "workers", *LAUNCH, code=-signal.SIGKILL
    )
    assert list_statuses(workers) == expected_statuses and bool(
        find_codex_processes(test_env.repo)
    ) == (expected_statuses == ["working"])
    workers(*LAUNCH, code=2 if expected_statuses == ["working"] else 0)
    workers("stop", "--all")
    assert find_codex_processes(test_env.repo) == []


def test_a_killed_follow_up_is_listed(test_env, workers, release):
    release.set()
    workers("wait", name := workers(*LAUNCH)["id"])
    release.clear()
    send = ("workers", "send", name, "More.")
    test_env.run_command(sys.executable, "-c", KILLED_AT_SAVE, 2, *send, code=-signal.SIGKILL)
    assert list_statuses(workers) == ["working"]
    release.set()
    workers("wait", name)
    assert test_env.api.requests[-1].text.endswith("More.")


def test_a_worker_that_cannot_reach_the_api_is_reported_as_stalled(test_env, workers, monkeypatch):
    test_env.close()
    name = workers(*LAUNCH)["id"]
    monkeypatch.setattr(waiting, "GRACE_PERIOD_SECONDS", 0)
    for command, code in ((["wait", name], 1), (["list"], 0), (["peek", name], 0)):
        output = test_env.run_cli("workers", *command, code=code).out
        assert "stalled" in output and "waiting for network" in output


def test_a_codex_that_cannot_start_fails_with_its_reason(test_env, workers):
    test_env.configure_codex(first='profile = "gone"\n')
    (worker_status,) = workers("wait", workers(*LAUNCH, code=None)["id"], code=5)["workers"]
    assert worker_status["status"] == "failed" and "profile" in worker_status["detail"]


def test_a_long_answer_is_not_truncated(test_env, workers):
    answer = "\n".join(f"line {number} é" for number in range(100_000))
    test_env.api.script = make_sequence_script(make_message(answer))
    name = workers(*LAUNCH)["id"]
    assert workers("wait", name)["workers"][0]["output"] == answer
    assert test_env.run_cli("workers", "wait", name).out.endswith(f"idle.\n{answer}\n")
    assert workers("peek", name, "--lines", "100000")["output"] == answer
    end = test_env.run_cli("workers", "peek", name, "--lines", "2").out
    assert end.endswith("--lines N shows more.)\nline 99998 é\nline 99999 é\n")


@given(st.lists(st.sampled_from([0, 1, 2**16 - 29, 2**16, 200_000]), max_size=6), st.booleans())
def test_a_log_reads_the_same_from_either_end(tmp_path, sizes, is_truncated):
    lines = [json.dumps({"type": "x", "message": "m" * size}) + "\n" for size in sizes]
    (log := tmp_path / "log").write_text("".join(lines) + '{"type": "x' * is_truncated)
    assert [len(event.message) for event in exec_events.read_events(log)] == sizes
    assert [len(event.message) for event in exec_events.read_events_reversed(log)] == sizes[::-1]


def test_a_worker_stored_by_release_0_1_0_loads_completely_and_resumes(test_env, workers):
    (stored,) = (DATA / "workers-0.1.0").iterdir()
    record = shutil.copytree(stored, store.get_worker_directory(stored.name)) / "worker.json"
    old = json.loads(record.read_text())
    assert workers("wait", stored.name)["workers"][0]["output"] == "The follow-up is done."
    assert "The follow-up is done." in workers("peek", stored.name)["output"]
    store.save_worker(store.load_worker(stored.name))
    assert json.loads(record.read_text()).items() >= old.items()

    thread = test_env.run_turn(make_sequence_script()).thread
    record.write_text(json.dumps(old | {"dir": str(test_env.repo), "thread": thread}))
    workers("send", stored.name, "More.")
    workers("wait", stored.name)
    last = test_env.api.requests[-1]
    assert (last.thread, last.profile) == (thread, (old["model"], old["effort"]))


def test_a_record_that_windows_is_replacing_is_read_on_retry(workers, monkeypatch):
    name = workers(*LAUNCH)["id"]
    mock_read = mock.Mock(wraps=files.read_text, side_effect=[PermissionError, mock.DEFAULT])
    with monkeypatch.context() as patch:
        patch.setattr(files, "read_text", mock_read)
        patch.setattr(staging, "sys", mock.Mock(platform="win32"))
        assert store.load_worker(name).id == name and mock_read.call_count == 2
