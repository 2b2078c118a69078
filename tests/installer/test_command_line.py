"""Test arguments, output, and behaviour in a terminal."""

import shutil
from pathlib import Path

import pytest

from scaffold import __version__
from scaffold.cli.main import COMMANDS
from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG
from scaffold.install.planning import snapshot
from scaffold.setup import bundled
from tests.support.environment import LUNA, snapshot_directory, wait_until
from tests.support.terminal_session import start_terminal_session


def run_in_terminal(test_env, *arguments, replies=None, **env):
    """Run the CLI in a pty and return its output. Send each of `replies` after its prompt."""
    variables = (f"{name}={value}" for name, value in env.items())
    with start_terminal_session(test_env, "env", *variables, "orchestrator", *arguments) as session:
        for question, keys in (replies or {}).items():
            wait_until(lambda question=question: question.encode() in session.output)
            session.send_keys(keys)
        session.process.wait(60)
    return session.output.decode()


def test_init_names_each_file_and_the_next_steps(test_env):
    out = test_env.run_cli("init").out
    assert all(
        path in out
        for path, (data, _) in snapshot_directory(test_env.repo).items()
        if data is not None
    )
    assert "trust it" in out and "Try this prompt" in out.splitlines()[-1]


def test_the_directory_defaults_to_the_git_root_and_is_made_if_named(test_env):
    (test_env.repo / "src").mkdir()
    test_env.run_command("orchestrator", "init", cwd=test_env.repo / "src")
    test_env.run_cli("init", test_env.root / "new" / "project")
    assert test_env.read_file(AGENTS) == test_env.read_file(
        test_env.root / "new" / "project" / AGENTS
    )
    test_env.run_cli("init", test_env.root / "never", "--variant", "none", code=2)
    assert not (test_env.root / "never").exists()


def test_an_empty_git_directory_that_codex_left_is_no_repository(test_env):
    (test_env.root / ".git").mkdir()
    test_env.run_command("orchestrator", "init", cwd=test_env.bin)
    assert (test_env.bin / AGENTS).exists() and not (test_env.root / AGENTS).exists()


@pytest.mark.parametrize("command", ["init", "upgrade", "remove"])
def test_a_dry_run_prints_the_real_diff(test_env, command):
    test_env.write_file(AGENTS, "# Mine")
    if command != "init":
        test_env.run_cli("init", "--variant", "v1")
    shutil.copytree(test_env.repo, real := test_env.root / "real")
    test_env.run_cli(command, real)
    test_env.run_command(
        "git",
        "apply",
        "--whitespace=nowarn",
        stdin=test_env.assert_no_changes(command, "--dry-run"),
    )
    assert snapshot_directory(test_env.repo) == snapshot_directory(real)


def test_a_dry_run_in_a_terminal_omits_the_generated_state(test_env):
    test_env.run_cli("init")
    arguments = ("upgrade", "--effort", "luna-worker=medium", "--dry-run")
    lines = run_in_terminal(test_env, *arguments, NO_COLOR="1").splitlines()
    added_lines = [line for line in lines if line.startswith("+") and not line.startswith("+++")]
    assert added_lines and all("medium" in line for line in added_lines) and len(lines) < 60
    assert f"+++ b/{ANSWERS}" not in lines
    assert f"+++ b/{ANSWERS}" in test_env.run_cli(*arguments).out


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("init --variant curent", "Did you mean current?"),
        ("init --variant v1 --parent astra", 'has no "astra" parent'),
        ("init --variant routed --model sol=gpt-6-luna", "has no ultra effort"),
        ("init --variant routed --no-guard", "always has the guard"),
        ("init --variant claude-lead --guard", "no Codex parent"),
        ("init --model moon=gpt-6-luna", "not a model family"),
        ("init --model luna", "NAME=MODEL"),
        ("init --data colour=red", "asks no question"),
        ("upgrade", "orchestrator init"),
        ("variants sol-tem", "Did you mean sol-team?"),
        ("instal", "No such command"),
    ],
)
def test_bad_arguments_are_rejected_with_the_remedy(test_env, arguments, message):
    assert message in test_env.assert_rejected(*arguments.split())


def test_an_unlisted_slug_is_accepted_with_a_hint(test_env):
    assert "Did you mean gpt-6-luna?" in test_env.run_cli("init", "--model", "luna=gpt-6-lunar").out
    assert test_env.read_toml(LUNA)["model"] == "gpt-6-lunar"


def test_init_again_keeps_the_answers_that_no_flag_changes(test_env):
    test_env.run_cli("init", "--parent", "sol")
    test_env.run_cli("init", "--no-spark")
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6.2-sol"
    assert not (test_env.repo / ".codex/agents/spark-worker.toml").exists()


def test_stdout_is_only_json_even_on_error(test_env):
    report = test_env.run_cli("init", "--json").json["repositories"][0]
    assert (report["to"], report["files"][0]["action"]) == ("current", "create")
    assert "no variant" in test_env.run_cli("variants", "x", "--json", code=2).json["error"]


@pytest.mark.parametrize("name", bundled.load_template_data().variants)
def test_variants_lists_and_draws_each(test_env, name):
    assert name in test_env.run_cli("variants").out
    routes = test_env.run_cli("variants", name, "--json").json["parents"][0]["routes"]
    assert f"-> {routes[0]['to']} ({routes[0]['model']}" in test_env.run_cli("variants", name).out


def test_version_help_and_completion(test_env):
    assert test_env.run_command("orchestrator", "--version").out == f"orchestrator {__version__}\n"
    assert all(
        f"\n  {name} " in test_env.run_command("orchestrator", "-h").out for name in COMMANDS
    )
    completion_env = {"_ORCHESTRATOR_COMPLETE": "bash_complete", "COMP_CWORD": "3"}
    completion_env["COMP_WORDS"] = "orchestrator init --variant so"
    assert test_env.run_command("orchestrator", env=completion_env).out == "plain,sol-team\n"


@pytest.mark.parametrize(
    "words, expected_completions",
    [
        ("init --parent s", ["sol", "spark"]),
        ("init --variant sol-team --effort sol-s", ["sol-scout=", "sol-smart-worker="]),
        ("upgrade --effort luna-worker=m", ["luna-worker=medium", "luna-worker=max"]),
        ("upgrade --model luna=gpt-6-l", ["luna=gpt-6-luna"]),
        ("upgrade --preset ", ["cheap", "balanced", "thorough", "default"]),
        ("codex --preset s", ["solo"]),
        ("compare --preset i", ["installed"]),
        ("usage --session l", ["last"]),
    ],
)
def test_completion_offers_the_values_that_an_option_accepts(test_env, words, expected_completions):
    completion_env = {
        "_ORCHESTRATOR_COMPLETE": "zsh_complete",
        "COMP_CWORD": str(len(words.split(" "))),
    }
    out = test_env.run_command(
        "orchestrator", env=completion_env | {"COMP_WORDS": f"orchestrator {words}"}
    ).out
    assert out.splitlines()[1::3] == expected_completions


def test_a_first_init_in_a_terminal_asks_three_questions(test_env):
    down = "\x1b[B"
    replies = {"Which setup?": "\r", "Which parent?": f"{down}\r", "Add the guard?": f"{down}\r"}
    assert "Recommended. Pins gpt-6.2-astra" in run_in_terminal(test_env, "init", replies=replies)
    assert "parent: sol" in test_env.read_file(ANSWERS) and "guard: true" in test_env.read_file(
        ANSWERS
    )
    assert "Which" not in run_in_terminal(test_env, "init")


@pytest.mark.parametrize("option", ["--defaults", "--no-spark"])
def test_an_option_skips_the_prompts(test_env, option):
    assert "Installed current." in run_in_terminal(test_env, "init", option)


def test_an_internal_error_prints_one_line_and_fails_only_one_repository(test_env, monkeypatch):
    test_env.run_cli("init")
    monkeypatch.setattr(snapshot, "read_snapshot", lambda *_: 1 / 0)
    run = test_env.run_cli("status", ".", test_env.bin, code=2)
    [line] = run.err.splitlines()
    log = Path(line.rpartition(" ")[2])
    assert "failed with an internal error" in line and "ZeroDivisionError" in log.read_text()
    assert "1 need attention, 1 refused" in run.out
    log.unlink()


@pytest.mark.parametrize(
    "path, text",
    [(CONFIG, ".".join("a" * 1200) + " = 1"), (CONFIG, "a = " + "[" * 5000), (ANSWERS, "[" * 500)],
    ids=["long key", "deep array", "deep YAML"],
)
def test_excessive_nesting_is_rejected(test_env, path, text):
    test_env.write_file(path, text)
    assert "over the limit of 100 levels" in test_env.assert_rejected("init")


def test_colour_requires_a_terminal_and_respects_no_color(test_env):
    assert "\x1b[" not in test_env.run_command("orchestrator", "init").out
    assert "\x1b[" in run_in_terminal(test_env, "status")
    assert "\x1b[" not in run_in_terminal(test_env, "status", NO_COLOR="1")


def test_interactive_mode_prompts_for_conflicts_and_shows_progress(test_env):
    test_env.run_cli("init")
    test_env.replace_text(AGENTS, "you are Astra.", "you are wise.")
    assert "Which side?" in run_in_terminal(
        test_env, "upgrade", "--parent", "sol", replies={"Which side?": "\x1b[B\r"}
    )
    assert (
        "you are wise." in test_env.read_file(AGENTS)
        and test_env.read_toml(CONFIG)["model"] == "gpt-6.2-sol"
    )
    assert "check 1/2" in run_in_terminal(test_env, "status", ".", str(test_env.home))
