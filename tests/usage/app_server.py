"""Control the real Codex through its app server, for operations that `codex exec` lacks."""

import itertools
import json
import subprocess
from contextlib import contextmanager

from tests.support.environment import CODEX_BIN


class AppServerTestClient:
    def __init__(self, process):
        self.process, self.ids = process, itertools.count(1)

    def send_request(self, method, **parameters):
        request_id = next(self.ids)
        print(
            json.dumps({"id": request_id, "method": method, "params": parameters}),
            file=self.process.stdin,
            flush=True,
        )
        response = self.read_until(lambda message: message.get("id") == request_id)
        assert "error" not in response, response
        return response["result"]

    def read_until(self, predicate):
        return next(filter(predicate, map(json.loads, self.process.stdout)))

    def wait_for_turn(self):
        self.read_until(lambda message: message.get("method") == "turn/completed")

    def start_turn(self, thread, **settings):
        prompt = [{"type": "text", "text": "PROMPT"}]
        return self.send_request("turn/start", threadId=thread, input=prompt, **settings)["turn"][
            "id"
        ]

    def run_turn(self, thread, **settings):
        turn_id = self.start_turn(thread, **settings)
        self.wait_for_turn()
        return turn_id

    def compact_thread(self, thread):
        self.send_request("thread/compact/start", threadId=thread)
        self.wait_for_turn()


@contextmanager
def start_app_server(test_env):
    with subprocess.Popen(
        [CODEX_BIN / "codex", "app-server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=test_env.variables,
        cwd=test_env.repo,
        text=True,
    ) as process:
        app = AppServerTestClient(process)
        client = {"name": "test", "version": "1"}
        app.send_request("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        yield app
