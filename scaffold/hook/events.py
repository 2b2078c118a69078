"""Parse the events that Codex sends to a hook."""

import json
import os
import time

from scaffold.system import files
from scaffold.system.files import Table

PROMPT = "UserPromptSubmit"
TOOL_CALL = "PreToolUse"
TOOL_RESULT = "PostToolUse"
MODEL_RESPONSE = "PostModelRequest"
WORKER_STOP = "SubagentStop"
TURN_END = "Stop"
SESSION_START = "SessionStart"
SESSION_END = "SessionEnd"

SPAWN = "spawn"
FOLLOW_UP = "follow-up"
WAIT = "wait"
INTERRUPT = "interrupt"
SLEEP = "sleep"
PATCH = "patch"
OTHER_TOOL = "other"

# Codex prefixes a tool's name with its namespace, which is configurable for the agent tools.
_ACTIONS_BY_SUFFIX = {
    "spawn_agent": SPAWN,
    "followup_task": FOLLOW_UP,
    "send_input": FOLLOW_UP,  # Legacy tool.
    "wait_agent": WAIT,
    "interrupt_agent": INTERRUPT,
    "close_agent": INTERRUPT,  # Legacy tool.
    "clocksleep": SLEEP,
    "apply_patch": PATCH,
}
_PATCH_HEADERS = ("*** Add File", "*** Update File", "*** Delete File", "*** Move to")


class HookEvent:
    def __init__(self, fields: Table) -> None:
        self.name: str = fields["hook_event_name"]
        self.time = time.time()
        self.cwd: str = fields.get("cwd") or "."
        self.session_id: str = fields.get("session_id", "")  # Always the root agent's.
        self.turn_id: str = fields.get("turn_id", "")  # That of the agent that sent the event.
        self.model: str = fields.get("model", "")
        self.prompt: str = fields.get("prompt", "")
        self.agent_id: str = fields.get("agent_id") or ""  # Empty for the root agent.
        self.role: str | None = fields.get("agent_type")  # Set if a child agent sent the event.
        # The log of the agent that sent the event. An ephemeral session has none.
        self.log_path: str | None = fields.get(
            "agent_transcript_path" if self.name == WORKER_STOP else "transcript_path"
        )
        self.is_resume: bool = fields.get("source") == "resume"
        self.response_id: str | None = fields.get("response_id")
        self.token_usage: Table | None = fields.get("token_usage")

        self.tool: str = fields["tool_name"] if self.name in (TOOL_CALL, TOOL_RESULT) else ""
        self.action = _classify_tool(self.tool)
        tool_input = fields.get("tool_input")
        self.arguments: Table = tool_input if isinstance(tool_input, dict) else {}
        # Equal in all hook processes that Codex runs for one tool call.
        self.call_id = f"{self.turn_id} {fields.get('tool_use_id') or os.urandom(8).hex()}"

    @property
    def is_in_child(self) -> bool:
        return bool(self.agent_id)

    @property
    def is_delegation(self) -> bool:
        return self.action in (SPAWN, FOLLOW_UP)

    @property
    def has_legacy_spawn_tool(self) -> bool:
        """True for an older or unlisted model, whose tool has no `task_name` or `fork_turns`."""
        return not self.tool.startswith("collaboration") and "task_name" not in self.arguments

    @property
    def requested_role(self) -> str:
        return str(self.arguments.get("agent_type") or "").strip()

    @property
    def target(self) -> str:
        """The task name or the id of the agent that the tool call starts or addresses."""
        key = "task_name" if self.action == SPAWN else "target"
        return get_task_name(str(self.arguments.get(key) or self.arguments.get("id") or ""))

    def list_patched_paths(self) -> list[str]:
        """Return the paths that an `apply_patch` call names, as written in the patch."""
        lines = str(self.arguments.get("command", "")).split("\n")
        headers = (line.partition(":") for line in lines if line.startswith(_PATCH_HEADERS))
        return [path.strip() for _, _, path in headers]

    def is_from_user(self) -> bool:
        """Return False for a prompt of one of Codex's own threads, such as a review."""
        return not (self.is_in_child or self.read_origin().is_subagent)

    def read_origin(self) -> "ThreadOrigin":
        return read_thread_origin(self.log_path)


class ThreadOrigin:
    """The metadata of a thread, from the first line of its session log."""

    def __init__(self, session_meta: Table) -> None:
        self.provider: str | None = session_meta.get("model_provider")
        self.forked_from: str | None = session_meta.get("forked_from_id")
        self.agent_path: str = session_meta.get("agent_path") or ""  # For example, "/root/a".
        # True for a spawned agent, and for Codex's own threads, such as a review.
        self.is_subagent = "subagent" in files.get_subtable(session_meta, "source")


def read_thread_origin(log_path: str | None) -> ThreadOrigin:
    """Read the origin from the log at `log_path`. It is empty if there is no readable log."""
    try:
        with open(log_path or "", "rb") as log:
            return ThreadOrigin(json.loads(log.readline(files.MAX_BYTES))["payload"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return ThreadOrigin({})


def get_task_name(agent_path: str) -> str:
    return agent_path.strip().rpartition("/")[2]


def _classify_tool(tool: str) -> str:
    if not tool.startswith("mcp__"):
        for suffix, action in _ACTIONS_BY_SUFFIX.items():
            if tool.endswith(suffix):
                return action
    return OTHER_TOOL
