"""Test a worker's permissions in the real Codex's sandbox."""

import json
import re
import sys

import pytest

from scaffold.codex.layout import CONFIG
from scaffold.workers import store
from tests.support.api import make_message, make_sequence_script, make_shell_call
from tests.support.system_config import prepare_system_file
from tests.workers.conftest import LAUNCH

READ_ONLY = 'sandbox_mode = "read-only"\n'
FULL = 'sandbox_mode = "danger-full-access"\n'


@pytest.mark.parametrize(
    "user, project, trust, option, sandbox",
    [
        ("", "", "trusted", None, "workspace-write"),
        ("", "", None, None, "read-only"),
        ("", "", "untrusted", None, "read-only"),
        ("", FULL, None, None, "read-only"),
        (READ_ONLY, "", "trusted", None, "read-only"),
        ('default_permissions = ":read-only"\n', "", "trusted", None, "read-only"),
        (READ_ONLY, FULL, "trusted", None, "read-only"),
        (FULL, "\ufeff" + READ_ONLY.replace("\n", "\r\n"), "trusted", None, "read-only"),
        (FULL, "", None, None, "workspace-write"),
        (READ_ONLY, "", "trusted", "workspace-write", "workspace-write"),
        (FULL, "", "trusted", "read-only", "read-only"),
    ],
)
def test_a_worker_is_limited_by_the_settings_unless_launch_overrides_them(
    test_env, workers, user, project, trust, option, sandbox
):
    test_env.configure_codex(trust, first=user)
    test_env.write_file(CONFIG, project)
    settings = test_env.user_config.read_text()
    test_env.api.script = make_sequence_script(
        make_shell_call("touch first"),
        make_message("OK"),
        make_shell_call("touch second .git/never"),
    )
    worker = workers(*LAUNCH, *(["--sandbox", option] if option else []))
    workers("wait", worker["id"])
    workers("send", worker["id"], "Go on.")
    (worker_status,) = workers("wait", worker["id"])["workers"]
    created = [(test_env.repo / name).exists() for name in ("first", "second", ".git/never")]
    may_write = sandbox == "workspace-write"
    assert worker["sandbox"] == sandbox and created == [may_write, may_write, False]
    assert ("read-only, because" in worker_status["detail"]) == (not may_write)
    assert test_env.user_config.read_text() == settings


def test_a_permission_profile_keeps_its_denials(test_env, workers):
    profile = '[permissions.mine]\nextends = ":workspace"\n'
    profile += 'filesystem = { ":workspace_roots" = { secret = "deny" } }\n'
    test_env.configure_codex(first='default_permissions = "mine"\n', last=profile)
    test_env.write_file(CONFIG, FULL)
    test_env.write_file("secret", "SECRET")
    test_env.api.script = make_sequence_script(make_shell_call("cat secret > copy"))
    (worker_status,) = workers("wait", workers(*LAUNCH)["id"])["workers"]
    assert worker_status["sandbox"] == "mine" and test_env.read_file("copy") == ""


def test_a_stricter_setting_applies_from_the_next_turn(test_env, workers):
    test_env.api.script = make_sequence_script(make_message("OK"), make_shell_call("touch made"))
    workers("wait", name := workers(*LAUNCH)["id"])
    test_env.configure_codex(first=READ_ONLY)
    assert (
        f"because {test_env.user_config} says so"
        in test_env.run_cli("workers", "send", name, "Go on.").out
    )
    workers("wait", name)
    assert not (test_env.repo / "made").exists() and "touch made" in str(
        test_env.api.requests[-1].body
    )


def test_a_worktree_uses_the_uncommitted_config_of_its_checkout(test_env, workers):
    test_env.write_file(CONFIG, READ_ONLY)
    assert workers("launch", "--worktree", "b", "--task", "task.md")["sandbox"] == "read-only"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux's sandbox has this failure mode.")
def test_a_sandbox_that_cannot_start_sends_no_request_and_reports_the_cause(test_env, workers):
    (test_env.repo / ".agents").symlink_to(".claude")
    launched = workers(*LAUNCH, code=5)
    name = launched["id"]
    assert "symlink" in launched["error"] and test_env.api.requests == []
    for command, code in ((["list"], 0), (["wait", name], 5), (["peek", name], 0)):
        output = test_env.run_cli("workers", *command, code=code).out
        assert "failed" in output and "symlink" in output


def test_a_command_that_needs_approval_is_reported_if_codex_denies_it(test_env, workers):
    """Only newer releases of Codex ask for approval in an untrusted project."""
    test_env.configure_codex("untrusted", first=FULL)
    test_env.api.script = make_sequence_script(make_shell_call("touch made"))
    (worker_status,) = workers("wait", workers(*LAUNCH)["id"])["workers"]
    assert (test_env.repo / "made").exists() != ("approval" in worker_status["detail"])


@pytest.mark.parametrize(
    "options",
    [
        "--dir . --sandbox workspace-write",
        "--dir . --orca",
        "--dir ../other",
        "--dir ../other --worktree b",
        "--dir .codex",
    ],
)
def test_the_preapproved_launch_cannot_widen_the_sandbox(test_env, workers, options):
    playbook = test_env.read_file(".claude/skills/lead-codex/SKILL.md")
    (prefix,) = re.findall(r"Bash\(orchestrator (workers launch.*) \*\)", playbook)
    test_env.run_command("git", "clone", "-q", ".", "../other")
    launch = [*prefix.split(), "--task", "task.md"]
    assert "--restricted does not allow" in test_env.assert_rejected(*launch, *options.split())
    assert workers("list")["workers"] == []


def test_the_preapproved_launch_follows_the_settings(test_env, workers):
    test_env.configure_codex(first=READ_ONLY)
    assert workers(*LAUNCH, "--restricted")["sandbox"] == "read-only"
    assert workers("launch", "--restricted", "--worktree", "b", "--task", "task.md")["id"]


@pytest.mark.parametrize("setting", ["", "multi_agent_v2 = true\n"])
def test_a_worker_has_no_spawn_tool_and_causes_no_deprecation_warning(test_env, workers, setting):
    test_env.replace_text(test_env.user_config, "[features]\n", f"[features]\n{setting}")
    test_env.api.script = lambda _: make_message("OK")
    worker_id = workers(*LAUNCH)["id"]
    for command in ((), ("send", worker_id, "Go on.")):
        if command:
            workers(*command)
        workers("wait", worker_id)
        stderr_text = (store.get_worker_directory(worker_id) / "errors.txt").read_text()
        assert "deprecated" not in stderr_text
    assert ["spawn_agent" in request.tools for request in test_env.api.requests] == [False, False]
    (log,) = test_env.codex_home.glob("sessions/**/*.jsonl")
    session_meta = json.loads(log.read_text().splitlines()[0])["payload"]
    assert session_meta["thread_source"] == "orchestrator-worker"


@pytest.mark.parametrize("user, sandbox", [("", "read-only"), (FULL, "workspace-write")])
def test_the_system_config_applies_unless_the_user_overrides_it(test_env, workers, user, sandbox):
    prefix = prepare_system_file(test_env, "config.toml", READ_ONLY)
    test_env.configure_codex(first=user)
    test_env.write_file(CONFIG, FULL)
    test_env.api.script = make_sequence_script(make_shell_call("touch made"))
    worker = test_env.run_command(*prefix, "orchestrator", "workers", *LAUNCH, "--json").json
    workers("wait", worker["id"])
    assert worker["sandbox"] == sandbox
    assert (test_env.repo / "made").exists() == (sandbox == "workspace-write")
