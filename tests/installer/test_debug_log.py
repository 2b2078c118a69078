"""Test the log that ORCHESTRATOR_DEBUG=1 writes to stderr."""

import json
import sys

from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG
from tests.support.environment import SKILL

DEBUG = {"ORCHESTRATOR_DEBUG": "1"}
SECRET = "madeUpToken"


def test_the_log_names_commands_config_files_and_merge_bases_but_no_value(test_env):
    for path in (test_env.user_config, CONFIG):
        test_env.write_file(path, f'developer_instructions = "{SECRET}"\n')
    test_env.run_cli("init")
    test_env.append_text(SKILL, f"{SECRET}\n")
    arguments = ("upgrade", "--json", "--guard", "--verify", f"TOKEN={SECRET} make")
    run = test_env.run_command("orchestrator", *arguments, env=DEBUG)
    assert run.json["exit_code"] == 0
    assert "git check-ignore --stdin -z" in run.err
    for path in (test_env.user_config, test_env.repo / CONFIG, test_env.repo / ANSWERS):
        assert f"read config: {path}\n" in run.err
    assert all(f"merge base for {path}: " in run.err for path in (AGENTS, SKILL))
    assert SECRET not in run.err


def test_the_log_has_no_prompt(test_env):
    test_env.run_cli("init", "--variant", "routed")
    test_env.install_program("codex", "raise SystemExit(1)")
    event = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "session",
        "turn_id": "turn",
        "cwd": str(test_env.repo),
        "model": "gpt-6.1-terra",
        "prompt": f"What about {SECRET}?",
    }
    run = test_env.run_command("orchestrator-hook", stdin=json.dumps(event), env=DEBUG)
    assert "read config: " in run.err and SECRET not in run.err


def test_the_log_and_the_error_have_no_credentials_or_option_values(test_env):
    url = f"file://me:{SECRET}@/absent.git?token={SECRET}"
    script = f"""
from scaffold.system import debug, git
debug.log_command(["codex", "exec", "--config=key={SECRET}", "-c", "{SECRET}", "--", "{SECRET}"])
try:
    git.query_git(".", "ls-remote", "{url}")
except git.GitError as error:
    print(error)
"""
    run = test_env.run_command(sys.executable, "-c", script, env=DEBUG)
    assert "codex exec --config=... -c ... -- ..." in run.err
    assert "git ls-remote file:///absent.git\n" in run.err and "`git ls-remote` failed" in run.out
    assert SECRET not in run.err + run.out


def test_logging_is_not_imported_while_the_log_is_off(test_env):
    for command in ("init", "status"):
        modules = test_env.list_imported_modules(command)
        assert "scaffold.system.debug" in modules and "logging" not in modules
