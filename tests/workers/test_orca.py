"""Test the Orca backend against a fake `orca`."""

import marshal
import shlex
import signal
from pathlib import Path

import pytest

from scaffold.system.errors import UsageError
from scaffold.workers import waiting
from scaffold.workers.orca import backend, command_line, screen
from tests.support.environment import DATA

LAUNCH = ("launch", "--orca", "--dir", ".", "--task", "task.md")
PROMPT = 'Read the task file "task.md" and carry it out.'


class FakeOrcaController:
    def __init__(self, test_env):
        script = Path(__file__).with_name("fake_orca.py").read_text()
        test_env.install_program("orca-ide", script, python_option="-S")  # Starts faster.
        test_env.install_program("orca", "raise SystemExit('the screen reader was started')")
        test_env.variables["ORCA_CLI_COMMAND"] = "orca-ide"
        self.path = test_env.home / "orca.state"
        self.path.write_bytes(marshal.dumps({}))
        self.update_state(
            up=True, repos=[str(test_env.repo)], terminals=[], calls=[], lost_enters=0
        )
        self.update_state(screens=str(DATA / "screens"), unknown_worktree="runtime_error")
        self.update_state(opens_anyway=False, names_incarnation=False, kills_caller=False)

    def __getitem__(self, key):
        return marshal.loads(self.path.read_bytes())[key]

    def update_state(self, **values):
        self.path.write_bytes(marshal.dumps(marshal.loads(self.path.read_bytes()) | values))

    def update_terminals(self, **values):
        self.update_state(terminals=[terminal | values for terminal in self["terminals"]])

    @property
    def sent_input(self):
        sends = [call for call in self["calls"] if call[1] == "send"]
        return [call[call.index("--text") + 1] if "--text" in call else "Enter" for call in sends]


@pytest.fixture
def orca(test_env):
    return FakeOrcaController(test_env)


@pytest.mark.parametrize(
    "name, state, expected_input",
    [
        ("trust", "needs input", None),
        ("ready", "idle", ""),
        ("draft", "needs input", PROMPT),
        ("working", "working", ""),
        ("idle", "idle", ""),
        ("idle-draft", "needs input", "Add a test."),
        ("working-again", "working", ""),
        ("failed", "failed", ""),
        ("idle-after-failure", "idle", ""),
        ("approval", "needs input", None),
        ("offline", "stalled", ""),
        ("killed", "gone", None),
        ("quit", "gone", None),
    ],
)
def test_each_real_screen_is_recognised(name, state, expected_input):
    view = screen.parse_screen((DATA / "screens" / f"{name}.txt").read_text("utf-8"))
    assert (view.state, view.input_text, view.is_trust_prompt) == (
        state,
        expected_input,
        name == "trust",
    )


def test_launch_accepts_trust_then_wait_send_and_stop(test_env, workers, orca):
    name = workers(*LAUNCH, "--tier", "hard")["id"]
    assert orca.sent_input == ["Enter", PROMPT]
    assert shlex.split(orca["terminals"][0]["command"])[1:3] == ["-m", "gpt-6.2-astra"]
    workers("wait", name, "--timeout", "0", code=3)
    assert "is live there" in workers(*LAUNCH, code=2)["error"]
    assert "is live there" in workers("launch", *LAUNCH[2:], code=2)["error"]
    orca.update_terminals(screen="idle")
    workers("wait", name)
    workers("send", name, "Add a 'test'.")
    assert (
        orca.sent_input[2:] == ["Add a 'test'."] and "Working (" in workers("peek", name)["output"]
    )
    workers("stop", name)
    assert orca["terminals"] == []


@pytest.mark.parametrize("text", ["!touch ran", "/quit", "one\ntwo", "--enter", "see @src"])
def test_text_that_codex_would_interpret_goes_in_a_file(test_env, workers, orca, text):
    name = workers(*LAUNCH)["id"]
    orca.update_terminals(screen="idle")
    workers("send", name, "--", text)
    assert test_env.read_file(orca.sent_input[-1].split('"')[1]) == text


@pytest.mark.parametrize("lost, code", [(1, 0), (2, 5)])
def test_enter_is_pressed_once_more_and_the_text_never_again(
    test_env, workers, orca, monkeypatch, lost, code
):
    monkeypatch.setattr(backend, "_SUBMIT_TIMEOUT_SECONDS", 0.5)
    monkeypatch.setenv("ORCA_CLI_COMMAND", "orca-ide")
    orca.update_state(lost_enters=lost)
    test_env.run_cli("workers", *LAUNCH, code=code)
    assert orca.sent_input == ["Enter", PROMPT, "Enter"]


@pytest.mark.parametrize("screen_content", ["approval", "Some other program"])
def test_a_question_or_an_unrecognised_screen_needs_input(
    test_env, workers, orca, monkeypatch, screen_content
):
    monkeypatch.setattr(waiting, "GRACE_PERIOD_SECONDS", 0)
    monkeypatch.setenv("ORCA_CLI_COMMAND", "orca-ide")
    name = workers(*LAUNCH)["id"]
    orca.update_terminals(screen=screen_content)
    assert "needs input" in test_env.run_cli("workers", "wait", name, code=1).out
    workers("send", name, "yes", code=2)
    assert orca.sent_input == ["Enter", PROMPT]


@pytest.mark.parametrize("error", ["selector_not_found", "runtime_error"])
def test_an_unknown_worktree_falls_back_to_the_nearest_repository(test_env, workers, orca, error):
    orca.update_state(
        repos=[str(test_env.home), str(test_env.repo), "/elsewhere"], unknown_worktree=error
    )
    test_env.run_command(
        "git", "worktree", "add", "-q", "-b", "b", directory := test_env.root / "it's a $(tree)"
    )
    workers("launch", "--orca", "--dir", directory, "--task", "task.md")
    (terminal,) = orca["terminals"]
    assert terminal["worktreePath"] == str(test_env.repo)
    assert shlex.split(terminal["command"])[-2:] == ["-C", str(directory)]
    workers(*LAUNCH)  # That terminal does not occupy the repository directory.
    orca.update_state(terminals=[terminal | {"handle": "restored"}])
    workers("launch", "--orca", "--dir", directory, "--task", "task.md", code=2)


def test_a_terminal_that_opened_despite_an_error_is_not_duplicated(workers, orca):
    orca.update_state(opens_anyway=True)
    worker = workers("launch", "--orca", "--worktree", "b", "--task", "task.md")
    (terminal,) = orca["terminals"]
    assert (terminal["worktreePath"], terminal["screen"]) == (worker["dir"], "working")


@pytest.mark.parametrize("in_create, in_list", [(True, "1"), (True, None), (False, "1")])
def test_a_terminal_is_managed_whichever_response_lacks_its_incarnation(
    workers, orca, in_create, in_list
):
    orca.update_state(names_incarnation=in_create)
    name = workers(*LAUNCH)["id"]
    orca.update_terminals(incarnationId=in_list)
    assert workers("list")["workers"][0]["status"] == "working"
    workers("stop", name)
    assert orca["terminals"] == []


@pytest.mark.parametrize("restored", [{"incarnationId": "2"}, {"handle": "term_new"}])
def test_a_restored_agent_is_detected_and_blocks_a_launch_but_is_not_managed(
    workers, orca, restored
):
    orca.update_state(names_incarnation=True)
    name = workers(*LAUNCH)["id"]
    orca.update_terminals(**restored)
    handle = orca["terminals"][0]["handle"]
    remedy = f"--terminal {handle}"
    assert remedy in workers(*LAUNCH, code=2)["error"]
    assert remedy in workers("wait", name, code=5)["workers"][0]["detail"]
    workers("send", name, "Hello", code=5)
    assert remedy in workers("stop", "--all", code=2)["error"]
    assert len(orca["terminals"]) == 1 and orca.sent_input == ["Enter", PROMPT]
    workers("stop", "--terminal", handle)
    workers(*LAUNCH)


@pytest.mark.parametrize("screen_content", ["quit", "killed", "user@host:~$"])
def test_the_shell_that_outlives_codex_is_not_typed_into_and_frees_the_directory(
    workers, orca, screen_content
):
    name = workers(*LAUNCH)["id"]
    orca.update_terminals(screen=screen_content)
    assert workers("wait", name, code=5)["workers"][0]["detail"] == "Codex has exited"
    workers("send", name, "Hello", code=5)
    assert orca.sent_input == ["Enter", PROMPT]
    workers(*LAUNCH)
    workers("stop", name)
    assert [terminal["screen"] for terminal in orca["terminals"]] == ["working"]


def test_the_terminal_of_a_killed_launch_is_listed(test_env, workers, orca):
    orca.update_state(kills_caller=True)
    test_env.run_command("orchestrator", "workers", *LAUNCH, code=-signal.SIGKILL)
    assert orca["terminals"][0]["handle"] in workers("list")["workers"][0]["detail"]


def test_the_trust_that_launch_grants_does_not_disable_the_sandbox(test_env, workers, orca):
    test_env.configure_codex(trust=None)
    test_env.write_file(".codex/config.toml", 'sandbox_mode = "danger-full-access"\n')
    workers(*LAUNCH)
    assert " -s workspace-write " in orca["terminals"][0]["command"]


@pytest.mark.parametrize(
    "text, words",
    [
        (r"C:\Tools\orca.cmd", [r"C:\Tools\orca.cmd"]),
        (r"node C:\Orca\cli.js", ["node", r"C:\Orca\cli.js"]),
        (r'"C:\My Apps\node.exe" \\host\cli.js', [r"C:\My Apps\node.exe", r"\\host\cli.js"]),
        (r"'C:\My Apps\orca.exe' --dev", [r"C:\My Apps\orca.exe", "--dev"]),
        (r"node C:\O'Neil\cli.js", ["node", r"C:\O'Neil\cli.js"]),
    ],
)
def test_orcas_command_keeps_its_backslashes_on_windows(text, words):
    assert command_line.split_command(text, on_windows=True) == words


def test_powershell_gets_its_call_operator_and_no_other_syntax():
    def build_shell_line(*command):
        return command_line.quote_command(list(command), on_windows=True)

    assert build_shell_line(r"C:\bin\codex.exe", "-C", r"C:\a,b") == r'C:\bin\codex.exe -C "C:\a,b"'
    assert (
        build_shell_line(r"C:\Apps (x86)\codex.exe", "-c", "a=b")
        == r'& "C:\Apps (x86)\codex.exe" -c a=b'
    )
    with pytest.raises(UsageError, match="cannot be passed safely"):
        build_shell_line("codex", "-C", r"C:\$(x)")


def test_orca_is_never_run_from_the_repository(test_env, workers, orca):
    (test_env.bin / "orca-ide").rename(test_env.repo / "orca-ide")
    assert (
        "not on PATH"
        in workers(*LAUNCH, code=4, env={"PATH": f".:{test_env.variables['PATH']}"})["error"]
    )
    assert orca["calls"] == []


def test_the_users_shell_neither_blocks_a_launch_nor_is_modified(test_env, workers, orca):
    user_terminal = {
        "handle": "own",
        "incarnationId": "1",
        "worktreePath": str(test_env.repo),
        "screen": "$ ",
    }
    orca.update_state(terminals=[user_terminal])
    workers(*LAUNCH)
    workers("stop", "--all")
    assert orca["terminals"] == [user_terminal]
    assert {call[1] for call in orca["calls"] if "own" in call} == {"read"}


def test_every_command_reports_that_orca_is_not_running_and_doctor_starts_it(
    test_env, workers, orca
):
    name = workers(*LAUNCH)["id"]
    orca.update_state(up=False)
    for command in (LAUNCH, ["list"], ["wait", name], ["peek", name], ["send", name, "Hi"]):
        assert "Orca is not running" in str(workers(*command, code=4))
    workers("stop", name, code=4)
    assert "Started Orca." in test_env.run_command("orchestrator", "doctor", "--start-orca").out
    assert workers("list")["workers"][0]["status"] == "working"
