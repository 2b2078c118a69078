"""Capture tests/data/screens from the real Codex TUI. Requires tmux.

Run it after changing the pinned Codex: python -m tests.capture_screens
"""

import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.api import BAD_REQUEST_RESPONSE, MockApiServer, make_message, make_shell_call
from tests.support.environment import CODEX_BIN

SCREENS = Path(__file__).parent / "data" / "screens"
DISPLAY_DIRECTORY = "/srv/project"  # Replaces the temporary directory in the captures.
PROMPT = 'Read the task file "task.md" and carry it out.'


def capture_screens(root):
    repo, home, api = root / "repo", root / "home", MockApiServer()
    home.mkdir()
    subprocess.run(["git", "init", "-q", repo], check=True)
    (home / "config.toml").write_text(api.format_codex_config())

    def run_tmux(*arguments):
        command = ["tmux", "-u", "-S", root / "tmux", *arguments]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout

    def capture_screen(name, *keys, delay_seconds=1.5):
        for key in keys:
            run_tmux("send-keys", key)
            time.sleep(0.5)
        time.sleep(delay_seconds)
        screen = run_tmux("capture-pane", "-p").replace(str(root), DISPLAY_DIRECTORY)
        (SCREENS / f"{name}.txt").write_text(screen.rstrip() + "\n", "utf-8")

    def respond_slowly(_):
        time.sleep(4)
        return make_message("The task is done.")

    def kill_codex():
        for child in psutil.Process(int(run_tmux("display", "-p", "#{pane_pid}"))).children():
            child.kill()

    # Run Codex in a shell, as Orca does.
    variables = [f"HOME={home}", f"CODEX_HOME={home}", f"PATH={CODEX_BIN}:{os.environ['PATH']}"]
    bash = shlex.join(["env", *variables, "bash", "--norc"])
    codex = "reset; codex -m gpt-6-luna -s workspace-write"
    run_tmux("new-session", "-d", "-x", "100", "-y", "40", "-c", repo, bash)
    try:
        api.script = respond_slowly
        capture_screen("trust", codex, "Enter", delay_seconds=4)
        capture_screen("ready", "Enter", delay_seconds=3)
        capture_screen("draft", PROMPT)
        capture_screen("working", "Enter")
        capture_screen("idle", delay_seconds=5)
        capture_screen("idle-draft", "Add a test.")
        capture_screen("working-again", "Enter")
        time.sleep(5)
        api.script = lambda _: BAD_REQUEST_RESPONSE
        capture_screen("failed", "Try this.", "Enter")
        api.script = lambda _: make_message("Done at once.")
        capture_screen("idle-after-failure", "Once more.", "Enter")
        escalation_options = {
            "sandbox_permissions": "require_escalated",
            "justification": "Run it?",
        }
        api.script = lambda _: make_shell_call("touch made.txt", **escalation_options)
        capture_screen("approval", "Make the file.", "Enter", delay_seconds=3)
        capture_screen("quit", "Escape", "/quit", "Enter", delay_seconds=3)
        api.shutdown()
        api.server_close()
        capture_screen("ready", codex, "Enter", delay_seconds=4)
        capture_screen("offline", PROMPT, "Enter", delay_seconds=3)
        kill_codex()
        capture_screen("killed")
    finally:
        run_tmux("kill-server")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory:
        capture_screens(Path(temporary_directory))
