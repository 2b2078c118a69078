"""Write logs in Codex's format, for cases that the real Codex cannot produce on demand."""

import itertools
import json
from datetime import UTC, datetime, timedelta

START = datetime(2026, 12, 1, 12, tzinfo=UTC)
ASTRA, LUNA = "gpt-6.2-astra", "gpt-6-luna"
_id_counter = itertools.count(1)


def generate_id():
    """Return a unique id. Ids sort in creation order, as Codex's do."""
    return f"{next(_id_counter):08x}-0000-7000-8000-000000000000"


def build_usage(input_tokens, cached=0, written=0, output=10):
    return {
        "input_tokens": input_tokens,
        "cached_input_tokens": cached,
        "cache_write_input_tokens": written,
        "output_tokens": output,
    }


class SessionLogBuilder:
    def __init__(self, test_env, model=ASTRA, start_time=START, **meta):
        self.test_env, self.now, self.lines = test_env, start_time, []
        self.id = meta.setdefault("id", generate_id())
        self.session_id = meta.get("session_id", self.id)
        self.total, self.rate_limits = build_usage(0, output=0), None
        self.path = (
            test_env.codex_home
            / f"sessions/{start_time:%Y/%m/%d}"
            / f"rollout-{start_time:%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"
        )
        self.add_record("session_meta", {"cwd": str(test_env.repo), **meta})
        if model:
            self.start_turn(model)

    def add_record(self, kind, payload):
        self.now += timedelta(milliseconds=1)
        timestamp = self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        record = {"timestamp": timestamp, "type": kind, "payload": payload}
        self.lines.append(json.dumps(record, separators=(",", ":")) + "\n")
        return self

    def advance_clock(self, **duration):
        self.now += timedelta(**duration)
        return self

    def start_turn(self, model):
        return self.add_record(
            "turn_context", {"turn_id": generate_id(), "model": model, "effort": "low"}
        )

    def set_tier(self, name):
        settings = {"service_tier": name}
        return self.add_record(
            "event_msg", {"type": "thread_settings_applied", "thread_settings": settings}
        )

    def add_request(self, usage, is_legacy=False):
        """Log a request. With `is_legacy`, omit the usage record, as older Codex releases did."""
        self.total = {name: self.total[name] + usage[name] for name in usage}
        self.last_usage = usage
        if not is_legacy:
            record = {"thread_id": self.id, "response_id": generate_id(), "usage": usage}
            self.add_record("token_usage_record", record)
        return self.repeat_total()

    def repeat_total(self):
        info = {"total_token_usage": self.total, "last_token_usage": self.last_usage}
        event = {"type": "token_count", "info": info, "rate_limits": self.rate_limits}
        return self.add_record("event_msg", event)

    def end_turn(self, event_type="task_complete"):
        return self.add_record("event_msg", {"type": event_type})

    def add_item(self, item):
        milliseconds = int(self.now.timestamp() * 1000)
        times = {"started_at_ms": milliseconds, "completed_at_ms": milliseconds}
        return self.add_record("event_msg", {"type": "item_completed", "item": item, **times})

    def add_patch(self):
        return self.add_item({"type": "FileChange", "status": "completed"})

    def add_command(self, script, exit_code=0):
        result = {"exit_code": exit_code, "status": "failed" if exit_code else "completed"}
        return self.add_item({"type": "CommandExecution", "command": ["sh", script], **result})

    def add_call(self, tool, output, item=None):
        """Log a request with no input tokens that calls `tool`, and then the call's `output`."""
        call_id = generate_id()
        self.add_record(
            "response_item", {"type": "function_call", "name": tool, "call_id": call_id}
        )
        self.add_request(build_usage(0))
        if item:
            self.add_item({**item, "id": call_id})
        result = {"type": "function_call_output", "call_id": call_id, "output": output}
        return self.add_record("response_item", result)

    def spawn_child(self, model=LUNA, role="luna-worker", **meta):
        spawn = {"parent_thread_id": self.id, "agent_role": role}
        source = {"subagent": {"thread_spawn": spawn}}
        meta |= {"source": source, "session_id": self.session_id}
        return SessionLogBuilder(self.test_env, model, self.now, **meta)

    @property
    def text(self):
        return "".join(self.lines)

    def write_file(self):
        self.test_env.write_file(self.path, self.text)
        return self


def run_usage_report(test_env, *options, code=0):
    return test_env.run_cli("usage", "--json", *options, code=code).json
