"""Compare the hook with Python's startup time. Codex waits for it on every event."""

import json
import shutil
from functools import partial

from benchmarks.timing import BenchmarkCase, format_overhead, measure_cases, print_measurement
from scaffold.hook.threads import DIRECTORY

MAX_TIME_RATIO, MAX_TIME_RATIO_WITH_LOG = 3, 4
LARGE_LOG_BYTES = 100 * 10**6
CHECK = "make test"
# The rules decide the route of each prompt, so the classifier does not run.
ROUTED_PROMPTS = {
    "small edit": "Rename tmp to total in a.py",
    "floor": "Fix the SQL injection in `search`. Don't change anything else.",
    "continuation": "yes, go ahead",
    "pin": "Use only Sol/xhigh",
}


def make_event(name, **fields):
    return {"hook_event_name": name, **fields}


def make_tool_event(tool, name="PreToolUse", **arguments):
    return make_event(name, tool_name=tool, tool_input=arguments, tool_use_id=tool)


def format_record(record_type, **payload):
    record = {"timestamp": "2027-01-08T14:11:37.366Z", "ordinal": 1, "type": record_type}
    return json.dumps(record | {"payload": payload}, separators=(",", ":")) + "\n"


def write_worker_log(path, size):
    """Write a log that starts with a patch and then runs commands, with 20 KB for each request."""
    usage = {"input_tokens": 90_000, "cached_input_tokens": 85_000, "output_tokens": 300}
    output = 'def parse(text):\n    return text.split("x")\n' * 160
    item = {"type": "CommandExecution", "command": ["bash", "-lc", "cat a.py"], "exit_code": 0}
    item |= {"status": "completed", "aggregated_output": output}
    change = {"type": "FileChange", "status": "completed"}
    with path.open("w") as log:
        log.write(format_record("session_meta", id="id-a", agent_path="/root/a", text="x" * 26_000))
        log.write(format_record("turn_context", model="gpt-6-luna"))
        log.write(format_record("event_msg", type="item_completed", item=change))
        while log.tell() < size:
            log.write(format_record("response_item", type="reasoning", content="x" * 3000))
            log.write(format_record("token_usage_record", response_id=log.tell(), usage=usage))
            log.write(format_record("event_msg", type="item_completed", item=item))
            log.write(format_record("response_item", type="custom_tool_call_output", output=output))
            log.write(format_record("event_msg", type="token_count", info=[usage] * 6))
    return str(path)


class Scenario:
    """An install and a session in it. Each case starts from the state that `save_state` stored."""

    def __init__(self, bench, name, *options):
        self.test_env, self.name, self.cases = bench.test_env, name, {}
        self.directory = bench.copy_directory(bench.uninstalled_project, name)
        self.home = bench.copy_directory(bench.uninstalled_home, f"{name} home")
        self.command = ["orchestrator-hook", *(["--user"] if "--user" in options else [])]
        with (self.home / "config.toml").open("a") as config:
            config.write(f'[projects.{json.dumps(str(self.directory))}]\ntrust_level = "trusted"\n')
        self.run_command("orchestrator", "init", "--guard", *options)

    def run_command(self, *command, stdin=""):
        env = {"CODEX_HOME": str(self.home)}
        return self.test_env.run_command(*command, stdin=stdin, cwd=self.directory, env=env)

    def format_event(self, event):
        common = {"session_id": "s", "turn_id": "t", "model": "gpt-6.2-astra"}
        return json.dumps(common | {"cwd": str(self.directory)} | event)

    def send_event(self, event):
        return self.run_command(*self.command, stdin=self.format_event(event)).out

    def start_worker(self, log_path):
        """Start the worker "a", and return the fields that identify it in an event."""
        worker = {"agent_id": "id-a", "agent_type": "luna-worker", "transcript_path": log_path}
        self.send_event(make_event("UserPromptSubmit", prompt="Add a flag"))
        self.send_event(make_tool_event("collaborationspawn_agent", task_name="a"))
        self.send_event(make_event("SubagentStart", **worker))
        self.send_event(make_tool_event("apply_patch", command="*** Add File: a.py") | worker)
        return worker | {"agent_transcript_path": log_path}

    def add_case(self, name, event, expected_text="", *, reads_log=False):
        """Add a case that starts from the current state, and whose reply has `expected_text`."""
        saved_state = self.home / f"state {len(self.cases)}"
        (self.home / DIRECTORY).mkdir(exist_ok=True)
        shutil.copytree(self.home / DIRECTORY, saved_state)
        reply = self.send_event(event)
        assert expected_text in reply and "hook failed" not in reply, (name, reply)
        # Keep the parsed config that this first call has cached.
        for cached_table in (self.home / DIRECTORY).glob("*/table.json"):
            shutil.copytree(
                cached_table.parent, saved_state / cached_table.parent.name, dirs_exist_ok=True
            )
        self.restore_state(saved_state)
        case = BenchmarkCase(
            self.command, partial(self.restore_state, saved_state), self.format_event(event)
        )
        self.cases[f"hook, {self.name}, {name}"] = case, reads_log

    def restore_state(self, saved_state):
        shutil.rmtree(self.home / DIRECTORY)
        shutil.copytree(saved_state, self.home / DIRECTORY)
        self.test_env.variables["CODEX_HOME"] = str(self.home)


def add_session_cases(scenario, log_path):
    """Add the events whose time does not depend on a log."""
    worker = scenario.start_worker(log_path)
    spawn = partial(make_tool_event, "collaborationspawn_agent", task_name="b")
    scenario.add_case("prompt", make_event("UserPromptSubmit", prompt="Hello"), "active model")
    scenario.add_case("spawn", spawn(), "luna-worker")
    scenario.add_case("spawn of Spark", spawn(agent_type="spark-worker"), "luna-worker")
    scenario.add_case("spawn of explorer", spawn(agent_type="explorer"))
    scenario.add_case("follow-up", make_tool_event("collaborationfollowup_task", target="a"))
    scenario.add_case("short wait", make_tool_event("collaborationwait_agent", timeout_ms=60_000))
    scenario.add_case("worker start", make_event("SubagentStart", **worker | {"agent_id": "id-b"}))
    scenario.add_case("resume", make_event("SessionStart", source="resume"))
    scenario.add_case("session end", make_event("SessionEnd"))


def add_log_cases(scenario, log_path):
    """Add the events that read a log, of which no part has been read before."""
    worker = scenario.start_worker(log_path)
    add_case = partial(scenario.add_case, reads_log=True)
    add_case("sleep", make_tool_event("clocksleep"), "deny")
    add_case("interrupt", make_tool_event("collaborationinterrupt_agent", target="a"), "deny")
    add_case("patch", make_tool_event("apply_patch", command="*** Add File: b.py") | worker)
    add_case("worker stop", make_event("SubagentStop", **worker), CHECK)
    add_case("wait result", make_tool_event("collaborationwait_agent", "PostToolUse"))
    add_case("turn end", make_event("Stop"), "list prices")


def add_budget_cases(scenario, log_path):
    worker = scenario.start_worker(log_path)
    add_case = partial(scenario.add_case, reads_log=True)
    add_case("shell call", make_tool_event("Bash", command="ls") | worker)
    add_case("model request", make_event("PostModelRequest", **worker))
    # The first spawn reads the rest of the log, which a budget's hooks otherwise read as it grows.
    scenario.send_event(make_tool_event("collaborationspawn_agent", task_name="b"))
    add_case("spawn", make_tool_event("collaborationspawn_agent", task_name="c"), "luna-worker")
    add_case("turn end", make_event("Stop"), "list prices")


def add_routed_cases(scenario):
    for name, prompt in ROUTED_PROMPTS.items():
        scenario.add_case(name, make_event("UserPromptSubmit", prompt=prompt), "Routing note")
    note = scenario.send_event(make_event("UserPromptSubmit", prompt=ROUTED_PROMPTS["floor"]))
    task_name = note.partition("\\n- ")[2].split()[0]
    spawn = make_tool_event("collaborationspawn_agent", task_name=task_name)
    scenario.add_case("spawn", spawn, "allow")
    scenario.send_event(spawn)
    scenario.add_case("follow-up", make_tool_event("collaborationfollowup_task", target=task_name))


def benchmark_hook(bench):
    small_log = write_worker_log(bench.test_env.root / "small.jsonl", 200_000)
    large_log = write_worker_log(bench.test_env.root / "large.jsonl", LARGE_LOG_BYTES)
    scenarios = []

    def create_scenario(name, *options):
        scenarios.append(Scenario(bench, name, f"--verify={CHECK}", *options))
        return scenarios[-1]

    original_home = bench.test_env.variables["CODEX_HOME"]
    add_session_cases(create_scenario("project", "--spark"), small_log)
    add_session_cases(create_scenario("user", "--user", "--spark"), small_log)
    add_log_cases(create_scenario("200 KB log"), small_log)
    add_log_cases(create_scenario("100 MB log"), large_log)
    add_budget_cases(create_scenario("budget, 100 MB", "--session-budget=1000"), large_log)
    add_routed_cases(create_scenario("routed", "--variant=routed"))

    entries = {name: entry for scenario in scenarios for name, entry in scenario.cases.items()}
    cases = {"bare Python": BenchmarkCase([bench.bin / "python", "-c", "pass"])}
    cases |= {name: case for name, (case, _) in entries.items()}
    measurements = measure_cases(bench.test_env, cases, bench.runs * 3)
    bench.test_env.variables["CODEX_HOME"] = original_home
    print_measurement("bare Python", baseline := measurements.pop("bare Python"))
    for name, measurement in measurements.items():
        goal = MAX_TIME_RATIO_WITH_LOG if entries[name][1] else MAX_TIME_RATIO
        overhead = format_overhead(measurement, baseline, "bare Python", goal)
        print_measurement(name, measurement, overhead)
