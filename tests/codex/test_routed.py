"""Test the routed variant end to end: prompt, classifier and children."""

import json
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from scaffold.codex.layout import HOOKS, ROUTING
from tests.routing import hook
from tests.routing.hook import DEEP, ECONOMY, STANDARD
from tests.support.api import (
    BAD_REQUEST_RESPONSE,
    MockApiServer,
    make_delegation_script,
    make_function_call,
    make_message,
    make_sequence_script,
    make_spawn_call,
    respond_as_parent,
)
from tests.support.environment import CODEX_BIN, snapshot_directory, wait_until

PLAN = "Plan a fix for the double charge in our payment retries. Don't change anything yet."
UNCERTAIN = "The export page, and the matter of its columns"


@pytest.fixture(autouse=True)
def installed(test_env):
    test_env.run_cli("init", "--variant", "routed")


def make_plan_response(route, *tiers, goal="Do a part.", continues=False):
    fields = {"role": "implementer", "goal": goal, "sensitive": False}
    tasks = [{"name": f"t{n}", "route": tier, **fields} for n, tier in enumerate(tiers)]
    return lambda: make_message(
        json.dumps({"continues": continues, "route": route, "assignments": tasks})
    )


def is_classifier(request):
    return "Classify the request below" in request.text


def extract_routing_note(request):
    return request.text.rpartition("Routing note.")[2]


def list_advertised_names(text):
    return [name for name, *_ in hook.parse_note_tasks(text)]


def run_routed_turn(
    test_env, prompt, *flags, classifier=None, extra=(), repeat=1, env=None, **arguments
):
    """Run a turn in which the parent spawns every advertised task name, and those in `extra`."""

    def script(request):
        if is_classifier(request):
            return classifier()
        if request.is_child:
            return make_message("CHILD DONE")
        names = [*list_advertised_names(extract_routing_note(request)) * repeat, *extra]
        return respond_as_parent(request, [make_spawn_call(name, **arguments) for name in names])

    turn = test_env.run_turn(script, *flags, prompt=prompt, hooks=True, env=env)
    turn.classified = list(filter(is_classifier, turn.requests))
    turn.note = extract_routing_note(turn.parent[0])
    return turn


def send_prompt_event(test_env, **fields):
    """Run the hook on an uncertain prompt, with a log and a parent process like those of Codex."""
    log, shell = test_env.root / "log.jsonl", test_env.root / "codex-session"
    log.write_text(json.dumps({"payload": {"model_provider": "mock"}}))
    shell.symlink_to("/bin/sh")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "model": "m", **fields}
    event |= {"prompt": UNCERTAIN, "transcript_path": str(log)}
    return test_env.run_command(shell, "-c", "orchestrator-hook; :", stdin=json.dumps(event)).out


def test_a_turn_goes_from_prompt_to_classifier_to_children(test_env):
    planned = make_plan_response("standard", "economy", "standard")
    turn = run_routed_turn(
        test_env, UNCERTAIN, classifier=planned, extra=["unlisted"], model="gpt-6.2-astra"
    )
    assert turn.profiles == sorted([ECONOMY, STANDARD]) and "Use a task_name" in turn.tool_outputs
    assert all(UNCERTAIN not in child.text for child in turn.children)
    assert "Make the change in the allowed files" in turn.children[0].text
    (classifier_request,) = turn.classified
    assert classifier_request.profile == ECONOMY and UNCERTAIN in classifier_request.text
    assert "orchestrator:begin" not in classifier_request.text
    for tool in ("spawn_agent", "### `exec_command`"):
        assert tool in turn.parent[0].tools and tool not in classifier_request.tools


@pytest.mark.parametrize(
    "prompt, profiles",
    [
        ("Fix the typo in README.md", [ECONOMY]),
        ("Fix the SQL injection in the search form", [DEEP]),
        ("That didn't work, it still fails", [(DEEP[0], "max")]),
        ("Use a single subagent to add a CSV export", [STANDARD]),
        ("Use the standard tier to add a CSV export", []),
        ("Fix the race yourself, do not delegate", []),
        ("Keep using gpt-4o in the summariser, and fix the SQL injection", [DEEP]),
        ("# Context\n## Open tabs:\n- auth.py\n## My request for Codex:\nthanks", []),
        ("Use only Sol/xhigh for this task: add a CSV export", [DEEP]),
        ("Use Spark for this: add a CSV export", [ECONOMY]),
        ("Thanks!", []),
        ("Clear the model pin", []),
    ],
)
def test_the_rules_decide_unambiguous_cases_without_the_classifier(test_env, prompt, profiles):
    turn = run_routed_turn(test_env, prompt, extra=["unlisted"], repeat=2)
    assert (turn.profiles, turn.classified) == (profiles, [])


def respond_slowly():
    threading.Event().wait(8)
    return make_plan_response("standard", "standard")()


@pytest.mark.parametrize(
    "classifier, reason",
    [
        (respond_slowly, "timed out"),
        (lambda: make_message("I think so?"), "invalid"),
        (make_plan_response("cheap", "economy"), "invalid"),
        (make_plan_response("standard", "standard", "none"), "invalid"),
        (lambda: BAD_REQUEST_RESPONSE, "failed"),
        (None, "is off"),
    ],
)
def test_without_a_valid_plan_no_child_is_authorised(test_env, classifier, reason):
    if classifier is respond_slowly:
        test_env.replace_text(ROUTING, "timeout_seconds = 20", "timeout_seconds = 1")
    if classifier is None:
        test_env.replace_text(ROUTING, "enabled = true", "enabled = false")
    turn = run_routed_turn(test_env, UNCERTAIN, classifier=classifier, extra=["t0"])
    assert turn.children == [] and reason in turn.note and UNCERTAIN in turn.parent[0].text


def test_the_classifier_starts_none_of_the_users_programs(test_env):
    # A multi-line inline table requires TOML 1.1.
    server = f'[mcp_servers]\na = {{\n command = "touch",\n args = ["{test_env.bin}/ran"],\n}}\n'
    test_env.configure_codex(last=server)
    test_env.api.script = lambda _: make_plan_response("standard", "standard")()
    assert "the classifier chose standard" in send_prompt_event(test_env)
    assert snapshot_directory(test_env.bin) == {}


def test_the_classifier_is_skipped_while_the_config_is_unreadable(test_env):
    test_env.configure_codex(last="=")
    test_env.install_program("codex", f"open('{test_env.root}/ran', 'w')")
    assert "config.toml is not valid TOML" in send_prompt_event(test_env)
    assert not (test_env.root / "ran").exists()


@pytest.mark.parametrize("default_provider", ["mock", "other"])
def test_the_classifier_cannot_spawn_and_causes_no_deprecation_warning(test_env, default_provider):
    other_url = f"http://127.0.0.1:{test_env.api.server_port}/other"
    test_env.configure_codex(
        last=f'[model_providers.other]\nname = "o"\nbase_url = "{other_url}"\n'
    )
    test_env.replace_text(
        test_env.user_config, "[features]\n", "[features]\nmulti_agent_v2 = true\n"
    )
    test_env.replace_text(test_env.user_config, '"mock"', f'"{default_provider}"')
    stderr_path = test_env.root / "stderr"
    test_env.write_file(
        test_env.bin / "codex", f'#!/bin/sh\nexec {CODEX_BIN}/codex "$@" 2>>{stderr_path}\n'
    )
    (test_env.bin / "codex").chmod(0o755)
    test_env.api.script = lambda _: make_plan_response("standard", "standard")()
    assert "the classifier chose standard" in send_prompt_event(test_env)
    (request,) = test_env.api.requests
    stderr_text = stderr_path.read_text()
    assert "provider: mock" in stderr_text and "is deprecated" not in stderr_text
    assert "spawn_agent" not in request.tools


def test_the_classifier_is_skipped_for_an_ephemeral_session(test_env):
    """Such a session has no log, and its client may have selected any provider."""
    turn = run_routed_turn(test_env, UNCERTAIN, "--ephemeral")
    assert turn.classified == [] and "provider is unknown" in turn.note


@pytest.mark.parametrize(
    "flags, profile, classified",
    [
        ("-c model_provider=local", "", 1),
        ("--profile p", 'model_provider = "local"', 1),
        ("--profile p --ephemeral", 'model_provider = "local"', 0),
        ("--profile p", 'model_providers.mock.base_url = "URL"', 0),
        ("-c model_providers.mock.base_url=URL", "", 0),
    ],
)
def test_the_prompt_is_sent_only_to_the_session_provider(test_env, flags, profile, classified):
    with MockApiServer() as session_api:
        url = f"http://127.0.0.1:{session_api.server_port}/v1"
        test_env.configure_codex(
            last=f'[model_providers.local]\nname = "local"\nbase_url = "{url}"\n'
        )
        test_env.write_file(test_env.codex_home / "p.config.toml", profile.replace("URL", url))
        test_env.run_turn(None, *flags.replace("URL", url).split(), prompt=UNCERTAIN, hooks=True)
        session_api.shutdown()
    assert test_env.api.requests == []
    assert list(map(is_classifier, session_api.requests)) == [True] * classified + [False]


def test_the_classifier_cannot_go_below_the_minimum_tier(test_env):
    prompt = "Rework how refunds are rounded. " + "Some more detail. " * 20
    turn = run_routed_turn(test_env, prompt, classifier=make_plan_response("economy", "economy"))
    assert len(turn.classified) == 1 and turn.profiles == [DEEP]


def test_a_sensitive_part_never_goes_to_a_cheaper_child(test_env):
    planned = make_plan_response("standard", "economy", goal="Change how passwords are hashed.")
    assert run_routed_turn(test_env, UNCERTAIN, classifier=planned).profiles == [DEEP]


def test_parallel_spawns_stay_within_the_limit(test_env):
    turn = run_routed_turn(
        test_env, UNCERTAIN, classifier=make_plan_response("deep", "deep", "deep", "deep")
    )
    assert turn.profiles == [DEEP, DEEP] and "used its 2 children" in turn.tool_outputs


def test_hooks_racing_for_the_last_slot_admit_one(test_env):
    test_env.configure_codex()
    test_env.api.script = lambda _: make_plan_response("deep", *["deep"] * 8)()

    def send_event(name, **fields):
        event = {"hook_event_name": name, "session_id": "s", "turn_id": "t", "model": "m", **fields}
        return test_env.run_command("orchestrator-hook", stdin=json.dumps(event)).json[
            "hookSpecificOutput"
        ]

    def attempt_spawn(name):
        arguments = {"task_name": name, "message": "m"}
        reply = send_event("PreToolUse", tool_name="collaborationspawn_agent", tool_input=arguments)
        return reply["permissionDecision"]

    reply = json.loads(send_prompt_event(test_env, turn_id="t"))
    first, *others = list_advertised_names(reply["hookSpecificOutput"]["additionalContext"])
    assert attempt_spawn(first) == "allow"
    with ThreadPoolExecutor(14) as pool:
        assert sorted(pool.map(attempt_spawn, others * 2)) == ["allow"] + ["deny"] * 13
    state = snapshot_directory(test_env.codex_home / "orchestrator-threads")
    assert all(mode & 0o077 == 0 for _, mode in state.values())
    assert not any(word in str(state) for word in ("export", "Do a part", first))


def test_a_child_cannot_spawn(test_env):
    def script(request):
        names = (
            list_advertised_names(extract_routing_note(test_env.api.requests[1]))
            if not is_classifier(request)
            else []
        )
        if not names:
            return make_plan_response("standard", "standard", "standard")()
        return respond_as_parent(request, [make_spawn_call(names[request.is_child])])

    turn = test_env.run_turn(script, prompt=UNCERTAIN, hooks=True)
    assert len(turn.children) == 1
    assert any("Only the root agent" in str(request.new_outputs) for request in turn.requests)


def test_a_pin_is_set_kept_over_a_resume_and_cleared(test_env):
    first = run_routed_turn(test_env, "Use only Sol/xhigh. Fix the typo in README.md", extra=["a"])
    assert "pinned to gpt-6.2-sol xhigh" in first.note and "Switch with /model" in first.note
    resume = ("resume", first.thread)
    for prompt in (UNCERTAIN, "Use Luna for this one: fix the typo"):
        turn = run_routed_turn(test_env, prompt, *resume, extra=["b"])
        assert "pinned to gpt-6.2-sol xhigh" in turn.note
        assert turn.children + turn.classified + first.children == []
    assert "pinned" not in run_routed_turn(test_env, "Thanks!").note  # Another thread.
    assert "pin is cleared" in run_routed_turn(test_env, "Clear the model pin", *resume).note
    assert run_routed_turn(test_env, "Fix the typo in README.md", *resume).profiles == [ECONOMY]
    assert "pin.json" not in str(snapshot_directory(test_env.codex_home / "orchestrator-threads"))


@pytest.mark.parametrize(
    "prompt, cause",
    [
        ("Use only Luna/ultra", "has no ultra effort"),
        ("Use only Spark/low", "not in the model catalog"),
        ("Keep using Terra for this thread", "needs a model and an effort"),
    ],
)
def test_an_invalid_pin_fails_visibly(test_env, prompt, cause):
    turn = run_routed_turn(test_env, prompt, extra=["a"])
    assert cause in turn.note and "pinned to" not in turn.note and turn.children == []


def test_an_approved_plan_stays_deep_over_a_resume(test_env):
    first = run_routed_turn(test_env, PLAN)
    assert first.profiles == [DEEP] and "Change no file" in first.children[0].text
    resume = ("resume", first.thread)
    assert run_routed_turn(test_env, "thanks", *resume).children == []
    approved = run_routed_turn(test_env, "yes, go ahead", *resume)
    assert approved.profiles == [DEEP] and "Make the change" in approved.children[0].text
    assert first.classified + approved.classified == []
    assert run_routed_turn(test_env, "yes, go ahead", "fork", first.thread).profiles == [DEEP]
    assert run_routed_turn(test_env, "yes, go ahead").children == []  # Another thread.


def test_the_classifier_receives_the_last_route_and_cannot_lower_a_continuation(test_env):
    resume = ("resume", run_routed_turn(test_env, PLAN).thread)
    economy_plan = make_plan_response("economy", "economy", continues=True)
    turn = run_routed_turn(test_env, "hazlo así, pero con euros", *resume, classifier=economy_plan)
    assert "before it was deep, and it was sensitive" in turn.classified[0].text
    assert "double charge" not in turn.classified[0].text and turn.profiles == [DEEP]
    other = run_routed_turn(
        test_env, UNCERTAIN, *resume, classifier=make_plan_response("economy", "economy")
    )
    assert other.profiles == [ECONOMY]
    assert run_routed_turn(test_env, "continue", *resume).profiles == [ECONOMY]


def test_a_read_only_request_gets_no_writer(test_env):
    prompt = f"{UNCERTAIN}. Don't change anything yet."
    (child,) = run_routed_turn(
        test_env, prompt, classifier=make_plan_response("standard", "standard")
    ).children
    assert "Change no file" in child.text


def test_prompts_that_only_resemble_a_choice_or_chat_reach_the_classifier(test_env):
    resume = ()
    for prompt in (
        "Document this:\n```\nUse only Sol/xhigh\n```",
        "No need for the deep tier here",
        "Why did you use the deep tier?",
        "The same voter must not be counted twice",
        "Přidej k tabulce filtr a řazení",
    ):
        turn = run_routed_turn(
            test_env, prompt, *resume, classifier=make_plan_response("standard", "standard")
        )
        assert len(turn.classified) == 1 and turn.profiles == [STANDARD]
        resume = ("resume", turn.thread)


@pytest.mark.parametrize(
    "prompt, classifier, profiles",
    [
        (
            "Line up the cards on the Payments page",
            make_plan_response("economy", "economy"),
            [ECONOMY],
        ),
        ("What is OAuth?", make_plan_response("passthrough"), []),
        ("Line up the cards on the Payments page", lambda: BAD_REQUEST_RESPONSE, [DEEP]),
        (
            "Use Luna for this: tidy the Payments page",
            make_plan_response("standard", "standard"),
            [ECONOMY],
        ),
        ("Use Luna for this: users are charged twice", make_plan_response("deep"), [DEEP]),
    ],
)
def test_the_classifier_decides_an_incidental_keyword_match(test_env, prompt, classifier, profiles):
    assert run_routed_turn(test_env, prompt, classifier=classifier).profiles == profiles


def test_the_classifiers_request_is_small_and_has_none_of_the_users_instructions(test_env):
    test_env.write_file(instructions := test_env.root / "mine.md", "PRIVATE base")
    test_env.write_file(test_env.codex_home / "AGENTS.md", "PRIVATE rules\n" * 1000)
    test_env.write_file(
        test_env.codex_home / "skills/a/SKILL.md", "---\nname: a\ndescription: PRIVATE\n---\n"
    )
    settings = f"developer_instructions = 'PRIVATE'\nmodel_instructions_file = '{instructions}'\n"
    test_env.configure_codex(first=settings)
    turn = run_routed_turn(
        test_env, f"{UNCERTAIN}, with $a", classifier=make_plan_response("standard", "standard")
    )
    request_body = json.dumps(turn.classified[0].body)
    assert len(request_body) <= 16_000 and "PRIVATE" not in request_body
    assert "PRIVATE rules" in turn.parent[0].text and turn.profiles == [STANDARD]
    assert "scratch" not in str(
        list(snapshot_directory(test_env.codex_home / "orchestrator-threads"))
    )


def test_the_classifier_signs_in_as_the_user_and_writes_a_new_login_to_their_file(test_env):
    test_env.configure_codex()
    test_env.write_file(test_env.codex_home / "AGENTS.md", "Mine")
    test_env.write_file(
        login := test_env.codex_home / "auth.json", '{"OPENAI_API_KEY": "made-up-first"}'
    )
    codex = str(CODEX_BIN / "codex")
    script = f"""import subprocess
assert subprocess.run([{codex!r}, "login", "status"]).returncode == 0
subprocess.run([{codex!r}, "login", "--with-api-key"], input=b"made-up-second")
"""
    test_env.install_program("codex", script)
    send_prompt_event(test_env)
    assert "made-up-second" in login.read_text()


def test_codex_is_found_off_the_path_and_never_in_the_repository(test_env):
    test_env.write_file("bin/codex", f"#!/bin/sh\ntouch {test_env.bin}/ran\n")
    (test_env.repo / "bin/codex").chmod(0o755)
    env = {"PATH": f"{test_env.repo}/bin:bin:{test_env.make_env_without('codex')['PATH']}"}
    turn = run_routed_turn(
        test_env, UNCERTAIN, classifier=make_plan_response("standard", "standard"), env=env
    )
    assert turn.profiles == [STANDARD] and snapshot_directory(test_env.bin) == {}


def test_sigint_during_the_classifier_leaves_no_temporary_files(test_env):
    test_env.configure_codex()
    released, temporary = threading.Event(), test_env.root / "tmp"
    temporary.mkdir()
    test_env.api.script = lambda _: released.wait(60) and make_message("late")
    command = [CODEX_BIN / "codex", "exec", "--dangerously-bypass-hook-trust", UNCERTAIN]
    null_streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(
        command, env=test_env.variables | {"TMPDIR": str(temporary)}, **null_streams
    ) as codex:
        wait_until(lambda: test_env.api.requests)
        codex.send_signal(signal.SIGINT)
    released.set()
    wait_until(lambda: not list(test_env.codex_home.glob("orchestrator-threads/*/scratch*")))
    assert not list(temporary.rglob("schema.json"))


def test_a_pin_by_family_accepts_the_active_model_of_that_family(test_env):
    turn = run_routed_turn(test_env, "Use only Astra/high", "-m", "gpt-6-astra")
    assert "pinned to gpt-6-astra high" in turn.note and "Switch" not in turn.note


def test_a_review_thread_is_not_routed(test_env):
    test_env.commit_all()
    turn = test_env.run_turn(
        make_sequence_script(), "review", prompt="Review the payment code", hooks=True
    )
    (request,) = turn.requests
    assert "Review the payment code" in request.text and "Routing note." not in request.text


def test_a_parent_with_the_older_spawn_tools_is_told_why_it_cannot_spawn(test_env):
    legacy_spawn = make_function_call("spawn_agent", message="TASK") | {
        "namespace": "multi_agent_v1"
    }
    turn = test_env.run_turn(
        make_sequence_script(legacy_spawn), "-m", "gpt-unlisted", prompt="Run the tests", hooks=True
    )
    assert (
        turn.children == []
        and "older spawn tools" in turn.tool_outputs
        and "/model" in turn.tool_outputs
    )


def test_a_turn_that_fires_no_prompt_hook_may_spawn_on_the_last_route(test_env):
    """Simulate a goal's turn, which fires no prompt hook and which `codex exec` cannot run."""
    resume = ("resume", run_routed_turn(test_env, PLAN).thread)
    hooks = json.loads(test_env.read_file(HOOKS))
    del hooks["hooks"]["UserPromptSubmit"]
    test_env.write_file(HOOKS, json.dumps(hooks))
    turn = test_env.run_turn(
        make_delegation_script(make_spawn_call("a"), make_spawn_call("b"), make_spawn_call("c")),
        *resume,
        hooks=True,
    )
    assert turn.profiles == [DEEP, DEEP] and "used its 2 children" in turn.tool_outputs
