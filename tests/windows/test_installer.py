"""Test installer scenarios, in a project and at user level."""

import itertools
import json
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from scaffold.codex.layout import AGENTS, CONFIG, Layout
from scaffold.setup import bundled
from tests.support.environment import BEGIN, LUNA, SKILL, snapshot_directory
from tests.windows.environment import ORCHESTRATOR

RULES = "\ufeff# Règles\r\n\r\nRun the tests first.\r\n"
SETTINGS = "# Mine\r\napproval_policy = 'never'\r\n"
ASSUME = "assume that you are Astra."
KILLED_EXIT_CODE = 9
KILLED_AT_A_RENAME = f"""
import itertools, os, sys
from scaffold.cli.main import main
step, renames = int(sys.argv.pop(1)), itertools.count()
def kill(event, details):
    # The cache is written after the transaction has ended.
    is_counted = event == "os.rename" and os.environ["XDG_CACHE_HOME"] not in details[1]
    if is_counted and next(renames) == step:
        os._exit({KILLED_EXIT_CODE})
sys.dont_write_bytecode = True
sys.addaudithook(kill)
main()
"""


class InstallTargetFixture:
    """A project or the user's Codex directory, with two user-written files."""

    def __init__(self, test_env, is_user):
        self.test_env = test_env
        self.layout = (
            Layout.from_user_home() if is_user else Layout.from_project(str(test_env.repo))
        )
        self.options = ["--user"] if is_user else []
        self.write_file(AGENTS, RULES)
        self.write_file(CONFIG, SETTINGS)
        self.original = self.take_snapshot()

    def run_cli(self, *arguments, code=0):
        return self.test_env.run_cli(*arguments, *self.options, code=code).out

    def read_file(self, path):
        return self.test_env.read_file(self.layout.get_absolute_path(path))

    def write_file(self, path, text):
        self.test_env.write_file(self.layout.get_absolute_path(path), text)

    def take_snapshot(self):
        return snapshot_directory(self.test_env.root)


@pytest.fixture(params=["project", "user"])
def install_target(test_env, request):
    return InstallTargetFixture(test_env, is_user=request.param == "user")


def test_the_installed_command_keeps_crlf_and_remove_restores_the_original_bytes(
    test_env, install_target
):
    assert (
        "Installed current"
        in test_env.run_command(ORCHESTRATOR, "init", *install_target.options).out
    )
    rules, settings = install_target.read_file(AGENTS), install_target.read_file(CONFIG)
    assert rules.startswith(RULES) and BEGIN in rules and settings.startswith(SETTINGS)
    assert "\n" not in (rules + settings).replace("\r\n", "")
    test_env.run_command(ORCHESTRATOR, "status", *install_target.options)
    test_env.run_command(ORCHESTRATOR, "remove", *install_target.options)
    assert install_target.take_snapshot() == install_target.original


def test_every_variant_installs_and_uninstalls(test_env):
    for variant in bundled.load_template_data().variants:
        test_env.run_cli("init", "--variant", variant)
        assert "Nothing to do" in test_env.assert_no_changes("sync")
        test_env.run_cli("remove")
        assert snapshot_directory(test_env.repo) == {}


def test_answers_are_not_expanded_and_persist_after_an_upgrade(test_env, install_target):
    verify = r".\check.ps1 %USERPROFILE% $PATH *"
    answers = ["--verify", verify, "--parent", "sol", "--effort", "luna-worker=medium"]
    test_env.run_command(ORCHESTRATOR, "init", *answers, *install_target.options)
    install_target.run_cli("upgrade", "--guard")
    assert verify in install_target.read_file(AGENTS) + install_target.read_file(SKILL)
    assert tomllib.loads(install_target.read_file(CONFIG))["model"] == "gpt-6.2-sol"
    assert tomllib.loads(install_target.read_file(LUNA))["model_reasoning_effort"] == "medium"


def test_an_upgrade_keeps_an_edit_that_was_saved_with_crlf(install_target):
    install_target.run_cli("init", "--variant", "v3")
    install_target.write_file(
        SKILL, (install_target.read_file(SKILL) + "\nMy note.\n").replace("\n", "\r\n")
    )
    install_target.run_cli("upgrade")
    assert "## Sol parent\r\n" in install_target.read_file(SKILL) and install_target.read_file(
        SKILL
    ).endswith("My note.\r\n")
    install_target.run_cli("status")


def test_a_conflict_stops_the_run_and_the_overwritten_text_is_backed_up(install_target):
    install_target.run_cli("init")
    edited_text = install_target.read_file(AGENTS).replace(
        ASSUME, "assume that you are Astra, always."
    )
    install_target.write_file(AGENTS, edited_text)
    before = install_target.take_snapshot()
    assert "Astra, always." in install_target.run_cli("upgrade", "--parent", "luna", code=1)
    assert install_target.take_snapshot() == before
    install_target.run_cli("upgrade", "--parent", "luna", "--resolve", "theirs")
    assert "you are Luna." in install_target.read_file(AGENTS)
    assert install_target.read_file(".orchestrator-saved/AGENTS.md.1.bak") == edited_text


def test_sync_finishes_an_upgrade_that_was_killed_at_any_rename(test_env, install_target):
    install_target.run_cli("init")
    installed = install_target.take_snapshot()
    upgrade = ["upgrade", "--parent", "luna", *install_target.options]
    for step in itertools.count(1):
        run = test_env.run_command(
            sys.executable, "-c", KILLED_AT_A_RENAME, step, *upgrade, code=None
        )
        if run.code != KILLED_EXIT_CODE:
            break
        assert "interrupted" in install_target.run_cli("status", code=1)
        assert "Finished an interrupted upgrade." in install_target.run_cli("sync")
        assert "you are Luna." in install_target.read_file(AGENTS)
        install_target.run_cli("upgrade", "--parent", "default")
        assert install_target.take_snapshot() == installed
    assert run.code == 0 and step > 3


def test_concurrent_runs_install_once(test_env):
    with ThreadPoolExecutor() as pool:
        path_forms = [test_env.repo, str(test_env.repo).upper(), rf"\\?\{test_env.repo}"]
        runs = list(
            pool.map(
                lambda directory: test_env.run_command(ORCHESTRATOR, "init", directory), path_forms
            )
        )
    assert sum("Installed" in run.out for run in runs) == 1
    assert test_env.read_file(AGENTS).count(BEGIN) == 1


def test_a_tilde_and_a_glob_expand_to_multiple_repositories(test_env):
    for name in ("one", "two"):
        test_env.run_cli("init", test_env.home / "code" / name)
    stdout = test_env.run_command(ORCHESTRATOR, "status", "--json", r"~\code\*").out
    assert [repository["exit_code"] for repository in json.loads(stdout)["repositories"]] == [0, 0]


def test_a_suggested_command_quotes_its_directory_for_powershell(test_env):
    stdout = test_env.run_command(ORCHESTRATOR, "init", test_env.root / "Zoë's $app").out
    assert f"`orchestrator doctor '{test_env.root}\\Zoë''s $app'`" in stdout
