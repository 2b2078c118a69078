"""Run the hook on synthetic events, and parse its routing notes."""

import json
import re

from scaffold.codex.layout import ROUTING
from scaffold.hook import dispatch
from tests.support.environment import DATA

ECONOMY, STANDARD = ("gpt-6-luna", "low"), ("gpt-6.1-terra", "medium")
DEEP = ("gpt-6.2-sol", "xhigh")


def parse_note_tasks(note):
    """Return the name, role, model and effort of each task in `note`."""
    return re.findall(r"(?m)^- (\w+_[0-9a-f]{4}) \(([\w-]+), (\S+) (\w+)\)", note)


def disable_classifier(test_env):
    test_env.replace_text(ROUTING, "enabled = true", "enabled = false")


def install_release_0_1_0(test_env):
    """Write the files that `init --variant routed` installed in release 0.1.0."""
    for path in (DATA / "routed-0.1.0").iterdir():
        test_env.write_file(
            path.name.replace("__", "/").removesuffix(".txt"), path.read_text("utf-8")
        )


class HookResponse:
    def __init__(self, reply):
        self.reply = json.loads(json.dumps(reply))
        hook_output = self.reply.get("hookSpecificOutput", {})
        self.note = hook_output.get("additionalContext", "")
        self.tasks = parse_note_tasks(self.note)
        self.roles = [role for _, role, *_ in self.tasks]
        self.profiles = [tuple(profile) for _, _, *profile in self.tasks]
        self.user_message = self.reply.get("systemMessage", "")
        self.denial = hook_output.get("permissionDecisionReason")
        self.arguments = hook_output.get("updatedInput")


class HookConversation:
    """One conversation with the hook, within this process."""

    def __init__(self, session="s", model=STANDARD[0], is_user_level=False):
        self.session, self.model, self.is_user_level, self.turn = session, model, is_user_level, 0

    def send_event(self, name, **fields):
        common_fields = {"session_id": self.session, "turn_id": str(self.turn), "model": self.model}
        event = {"hook_event_name": name, **common_fields, **fields}
        return HookResponse(dispatch.dispatch_event(event, is_user_level=self.is_user_level))

    def submit_prompt(self, prompt):
        self.turn += 1
        return self.send_event("UserPromptSubmit", prompt=prompt)

    def spawn_agent(self, name, **arguments):
        arguments = {"task_name": name, "message": "m", **arguments}
        return self.send_event(
            "PreToolUse", tool_name="collaborationspawn_agent", tool_input=arguments
        )
