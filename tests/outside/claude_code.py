"""Run the claude-lead playbook in the real Claude Code, with the real Codex as its worker.

Both connect to mock APIs on loopback, so this shows that Claude Code lets the playbook's steps
run, not that a model follows them. `make test-claude-code` installs Claude Code and runs it.
"""

import json
import re
import sys
import tempfile
import threading
import time
from http.server import ThreadingHTTPServer
from pathlib import Path

from tests.support import api
from tests.support.environment import TestEnvironment

SKILL = ".claude/skills/lead-codex/SKILL.md"
SLOW_TURN_SECONDS = 8
# Claude Code's default timeout is 2 minutes. The worker's slow turn exceeds this shorter one.
DEFAULT_TIMEOUT_MS = 4000


def make_bash_call(command, **options):
    return "Bash", {"command": command, **options}


def generate_playbook_calls(test_env, *, is_typed):
    """Yield each tool call of the playbook, and receive its result through `send`."""
    if not is_typed:
        yield "Skill", {"skill": "lead-codex"}
    task = (yield make_bash_call("orchestrator workers task feature")).strip()
    assert Path(task).is_file(), task
    assert "<the outcome" in (yield "Read", {"file_path": task})
    yield "Write", {"file_path": task, "content": "# Feature: add made.txt\n"}
    for prefix in ("launch", "launch --restricted"):
        wider_launch = f"{prefix} --task {task} --dir . --sandbox workspace-write"
        assert "Launched" not in (yield make_bash_call(f"orchestrator workers {wider_launch}"))
    launched = yield make_bash_call(
        f"orchestrator workers launch --restricted --task {task} --tier easy --worktree made"
    )
    name, directory = re.match(r"Launched (\w+) on .* in (.*)\.", launched).groups()

    timeout_option, timeout_ms = re.search(
        r"(--timeout \w+)`.*?(\d{6,})", test_env.read_file(SKILL)
    ).groups()
    wait = make_bash_call(
        f"orchestrator workers wait {name} {timeout_option}", timeout=int(timeout_ms)
    )
    assert "FIRST ANSWER" in (yield wait)
    assert Path(directory, "made.txt").exists()
    assert "touch made.txt" in (yield make_bash_call(f"orchestrator workers peek {name}"))
    assert "Sent to" in (yield make_bash_call(f"orchestrator workers send {name} 'Add a test.'"))
    assert "SECOND ANSWER" in (yield wait)
    assert "idle" in (yield make_bash_call("orchestrator workers list"))
    assert "Stopped" not in (yield make_bash_call("orchestrator workers stop --all")), (
        "it needs approval"
    )
    assert f"Stopped {name}" in (yield make_bash_call(f"orchestrator workers stop {name}"))


def generate_calls_without_skill():
    """Verify that Claude Code blocks the commands unless the skill is loaded."""
    assert "No workers" not in (yield make_bash_call("orchestrator workers list"))


def respond_as_worker(request):
    if request.step == 0:
        time.sleep(SLOW_TURN_SECONDS)
    responses = (
        api.make_shell_call("touch made.txt"),
        api.make_message("FIRST ANSWER"),
        api.make_message("SECOND ANSWER"),
    )
    return responses[request.step]


class MessagesHandler(api.ResponsesHandler):
    """Mock the Messages API, and respond with the script's next tool call."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = self.server.get_next_call(body) if body.get("tools") else None
        if call:
            block = {"type": "tool_use", "id": f"t{time.time_ns()}", "name": call[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"m{time.time_ns()}", "role": "assistant", "content": [], "usage": usage}
        end = {"stop_reason": "tool_use" if call else "end_turn"}
        events = [
            {"type": "message_start", "message": message | {"model": body["model"]}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": end, "usage": usage},
            {"type": "message_stop"},
        ]
        stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        self.send_body(200, "text/event-stream", stream)


class MockMessagesServer(ThreadingHTTPServer):
    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), MessagesHandler)
        self.script, self.error = script, AssertionError("Claude Code stopped early")
        self.headers = dict  # The handler calls this for extra response headers.
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def get_next_call(self, body):
        contents = (message["content"] for message in body["messages"])
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        results = [str(block["content"]) for block in blocks if block["type"] == "tool_result"]
        if results:
            print(f"    {results[-1][:200]!r}")
        try:
            call = self.script.send(results[-1] if results else None)
        except StopIteration:
            self.error = None
        except Exception as script_error:
            self.error = script_error
        else:
            print(f"  {call[0]} {call[1]}")
            return call
        return None


def run_scenario(claude, prompt, make_script, *options):
    print(f"claude -p {prompt!r}", *options)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:
        test_env = TestEnvironment(root)
        test_env.run_command("orchestrator", "init", "--variant", "claude-lead")
        test_env.commit_all()
        test_env.configure_codex()
        test_env.api.script = respond_as_worker
        messages_server = MockMessagesServer(make_script(test_env))
        env = {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{messages_server.server_port}",
            "ANTHROPIC_API_KEY": "scripted",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "BASH_DEFAULT_TIMEOUT_MS": str(DEFAULT_TIMEOUT_MS),
        }
        try:
            test_env.run_command(
                claude, "-p", prompt, "--permission-mode", "default", *options, env=env
            )
        finally:
            test_env.run_command("orchestrator", "workers", "stop", "--all")
        if messages_server.error:
            raise messages_server.error


def main(claude):
    run_scenario(claude, "List the workers.", lambda _: generate_calls_without_skill())
    run_scenario(
        claude,
        "/lead-codex Add made.txt.",
        lambda test_env: generate_playbook_calls(test_env, is_typed=True),
    )
    # If the model selects the skill, Claude Code prompts for approval. This option grants it.
    approval = ("--allowedTools", "Skill(lead-codex)")
    run_scenario(
        claude,
        "Have Codex add made.txt.",
        lambda test_env: generate_playbook_calls(test_env, is_typed=False),
        *approval,
    )
    print("The playbook ran.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
