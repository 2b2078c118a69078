"""Mock the Responses API on loopback, so that the real Codex runs with no account or model."""

import itertools
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 40},
    "output_tokens": 10,
    "output_tokens_details": {"reasoning_tokens": 3},
    "total_tokens": 110,
}
BAD_REQUEST_RESPONSE = (400, {"error": {"message": "scripted bad request"}})
_ids = itertools.count(1)


def make_message(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "id": f"msg_{next(_ids)}", "content": content}


def make_function_call(name, **arguments):
    return {
        "type": "function_call",
        "call_id": f"call_{next(_ids)}",
        "namespace": "collaboration",
        "name": name,
        "arguments": json.dumps(arguments),
    }


def make_spawn_call(task_name="a", **arguments):
    return make_function_call("spawn_agent", task_name=task_name, message="TASK", **arguments)


def make_wait_call(timeout_ms=10_000):
    return make_function_call("wait_agent", timeout_ms=timeout_ms)


def make_sleep_call(duration_ms=1):
    return make_function_call("sleep", duration_ms=duration_ms) | {"namespace": "clock"}


def make_shell_call(command, **options):
    return make_code_mode_call("exec_command", {"cmd": command, **options})


def make_patch_call(path, text="x"):
    patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch"
    return make_code_mode_call("apply_patch", patch)


def make_code_mode_call(tool, argument):
    code = f"text(await tools.{tool}({json.dumps(argument)}))"
    return {"type": "custom_tool_call", "call_id": f"c{next(_ids)}", "name": "exec", "input": code}


def make_sequence_script(*responses):
    """Return a script that sends `responses` in order, then a final "DONE" message."""
    return lambda request: (
        responses[request.step] if request.step < len(responses) else make_message("DONE")
    )


def respond_as_parent(request, spawns):
    """Send the calls in `spawns`, wait for the children that started, then end the turn."""
    if request.step == 0 and spawns:
        return list(spawns)
    started_count = sum('"task_name"' in str(output) for output in request.new_outputs)
    finished_count = request.since_prompt.count("Message Type: FINAL_ANSWER")
    if finished_count < started_count and request.step <= started_count + 1:
        return make_wait_call()
    return make_message("DONE")


def make_delegation_script(*spawns, child=lambda request: make_message("CHILD DONE")):
    return lambda request: (
        child(request) if request.is_child else respond_as_parent(request, spawns)
    )


class ApiRequest:
    """Represent one POST request. `step` is the number of previous requests in its thread."""

    def __init__(self, headers, body, previous_requests):
        self.body = body
        self.thread = headers.get("thread-id")
        self.is_child = "x-openai-subagent" in headers
        self.step = sum(other.thread == self.thread for other in previous_requests)
        self.profile = (body.get("model"), (body.get("reasoning") or {}).get("effort"))
        items = body["input"]
        recipients = [item["recipient"] for item in items if item.get("type") == "agent_message"]
        self.agent_path = recipients[-1] if self.is_child and recipients else "/root"
        parts = [part for item in items for part in item.get("content") or []]
        self.text = "\n".join(part.get("text", "") for part in parts)
        self.tools = json.dumps([body.get("tools"), *(item.get("tools") for item in items)])
        prompt_indexes = [i for i, item in enumerate(items) if item.get("role") == "user"]
        items_since_prompt = items[prompt_indexes[-1] if prompt_indexes else 0 :]
        self.since_prompt = json.dumps(items_since_prompt, ensure_ascii=False)
        self.new_outputs = [
            i["output"] for i in items_since_prompt if i.get("type", "").endswith("_output")
        ]


class ResponsesHandler(BaseHTTPRequestHandler):
    """Respond with `script(request)`: an output item, a list of items, or (status, json)."""

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = ApiRequest(self.headers, body, self.server.requests)
        self.server.requests.append(request)
        scripted_response = self.server.script(request)
        if isinstance(scripted_response, tuple):
            return self.send_body(
                scripted_response[0], "application/json", json.dumps(scripted_response[1])
            )
        response = {"id": f"resp_{next(_ids)}"}
        items = scripted_response if isinstance(scripted_response, list) else [scripted_response]
        usage = self.server.usage(request)
        self.server.served_usage.append(usage)
        events = [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": {**response, "usage": usage}},
        ]
        stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        self.send_body(200, "text/event-stream", stream)

    def send_body(self, status, content_type, text):
        with suppress(ConnectionError):  # Codex may have exited first.
            self.send_response(status)
            self.send_header("content-type", content_type)
            self.send_header("content-length", str(len(text.encode())))
            for name, value in self.server.headers().items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())


class MockApiServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ResponsesHandler)
        self.requests, self.script = [], make_sequence_script()
        self.usage = lambda request: USAGE
        self.served_usage = []  # The token usage of every response since the server started.
        self.headers = dict  # Returns extra response headers.
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def format_codex_config(self):
        """Return the config.toml text that makes Codex connect only to this server."""
        return f"""\
check_for_update_on_startup = false
model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "http://127.0.0.1:{self.server_port}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
[analytics]
enabled = false
[feedback]
enabled = false
[features]
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
daemon_updates = false
shell_snapshot = false
"""
