"""Test where a setting group is left out, and what `status` and `remove` do about it."""

import json
import os
import shutil

import pytest

from scaffold.codex.layout import AGENTS, CONFIG
from tests.support.environment import DATA, LUNA, snapshot_directory

WAITS = "[features.multi_agent_v2]\n"
SHORT_WAITS = f"{WAITS}default_wait_timeout_ms = 60000\n"
PROFILE = 'model = "gpt-6.2-sol"\nmodel_reasoning_effort = "low"\n'


def format_role(name, settings=""):
    return f'name = "{name}"\ndescription = "d"\ndeveloper_instructions = "i"\n{settings}'


def list_written_groups(test_env, path=CONFIG):
    text = test_env.read_file(path)
    return [key for key in ("default_subagent_model", "min_wait_timeout_ms") if key in text]


def assert_status_in_every_clone(test_env, monkeypatch, code):
    """Assert the exit code of `status` here, and in a fresh clone with no Codex config."""
    out = test_env.run_cli("status", code=code).out
    test_env.commit_all()
    test_env.run_command("git", "clone", "-q", test_env.repo, clone := test_env.root / "clone")
    with monkeypatch.context() as patch:
        patch.setenv("CODEX_HOME", str(test_env.root / "no-home"))
        test_env.run_cli("status", clone, code=code)
    shutil.rmtree(clone)
    return out


@pytest.mark.slow
@pytest.mark.parametrize(
    "path, text, written, cause",
    [
        (f"a/{CONFIG}", SHORT_WAITS, "default_subagent_model", f"the waits in a/{CONFIG}"),
        ("a/.codex/agents/r.toml", format_role("r"), "min_wait_timeout_ms", "role r, which"),
        (
            ".codex/agents/r.toml",
            format_role("r", 'model = "gpt-6.2-sol"\n'),
            "min_wait_timeout_ms",
            "names no effort",
        ),
        (
            f"a/{CONFIG}",
            '[agents]\ndefault_subagent_model = "gpt-5.5"\n',
            "min_wait_timeout_ms",
            "sets only one",
        ),
        (f"a/{CONFIG}", "broken = [\n", None, "is not valid TOML"),
    ],
    ids=["waits", "nested role", "no effort", "half of a group", "unreadable"],
)
def test_a_conflict_in_the_repository_is_reported_until_it_is_fixed(
    test_env, monkeypatch, path, text, written, cause
):
    test_env.write_file(path, text)
    assert cause in test_env.run_cli("init").out
    assert list_written_groups(test_env) == ([written] if written else [])
    assert cause in assert_status_in_every_clone(test_env, monkeypatch, code=0)
    test_env.assert_no_changes("upgrade")

    (test_env.repo / path).unlink()
    assert "`orchestrator sync`" in assert_status_in_every_clone(test_env, monkeypatch, code=1)
    test_env.run_cli("sync")
    assert len(list_written_groups(test_env)) == 2
    assert "left out" not in test_env.run_cli("status").out


@pytest.mark.parametrize(
    "path, text, cause",
    [
        ("home/.codex/agents/r.toml", format_role("r"), "role r, which"),
        ("home/.codex/aws.config.toml", 'model_provider = "amazon-bedrock"\n', "the profile aws"),
        ("home/.codex/x.config.toml", '[agents.r]\ndescription = "d"\n', "role r, which"),
        ("home/.codex/config.toml", "broken = [\n", "is not valid TOML"),
        ("home/.codex/config.toml", 'model_catalog_json = "none.json"\n', "none.json is missing"),
        ("repo/ignored/.codex/agents/r.toml", format_role("r"), "role r, which"),
    ],
    ids=["role", "provider", "declared role", "unreadable", "no catalog", "ignored by git"],
)
def test_a_conflict_on_one_machine_never_makes_the_setup_out_of_date(
    test_env, monkeypatch, path, text, cause
):
    test_env.write_file(".gitignore", "ignored/\n")
    test_env.write_file(path := test_env.root / path, text)
    assert cause in test_env.run_cli("init").out
    assert "default_subagent_model" not in list_written_groups(test_env)
    assert cause in assert_status_in_every_clone(test_env, monkeypatch, code=0)
    path.unlink()
    assert "is left out" in test_env.run_cli("status").out
    test_env.run_cli("upgrade")
    assert len(list_written_groups(test_env)) == 2


def test_a_teammate_whose_catalog_lacks_the_spawn_model_can_take_it_out(test_env, monkeypatch):
    test_env.run_cli("init")
    test_env.user_config.write_text('model_provider = "amazon-bedrock"\n')
    out = assert_status_in_every_clone(test_env, monkeypatch, code=0)
    assert "is unsafe here" in out and "--model luna=openai.gpt-6-luna" in out
    test_env.run_cli("upgrade")
    assert list_written_groups(test_env) == ["min_wait_timeout_ms"]
    assert_status_in_every_clone(test_env, monkeypatch, code=0)


def test_a_byte_limit_in_the_user_config_does_not_affect_status(test_env, monkeypatch):
    test_env.write_file(AGENTS, "A rule of the house.\n" * 2000)
    test_env.user_config.write_text("project_doc_max_bytes = 100000\n")
    test_env.run_cli("init")
    assert test_env.read_toml(CONFIG)["project_doc_max_bytes"] == 100000
    assert_status_in_every_clone(test_env, monkeypatch, code=0)
    test_env.user_config.write_text("project_doc_max_bytes = 10\n")
    test_env.run_cli("status")


def test_every_role_without_a_model_is_named(test_env):
    names = [f"role-{index}" for index in range(10)]
    for name in names:
        test_env.write_file(f".codex/agents/{name}.toml", format_role(name))
    for command in ("init", "status", "upgrade"):
        assert f"your roles {', '.join(names)}, which" in test_env.run_cli(command).out
    test_env.run_cli("upgrade", "--guard")
    assert "left out" not in test_env.run_cli("status").out


def test_a_subdirectory_that_overrides_whole_groups_is_no_conflict(test_env):
    waits = (
        f"{WAITS}min_wait_timeout_ms = 1\ndefault_wait_timeout_ms = 2\nmax_wait_timeout_ms = 3\n"
    )
    spawns = '[agents]\ndefault_subagent_model = "a"\ndefault_subagent_reasoning_effort = "low"\n'
    test_env.write_file(f"a/{CONFIG}", waits + spawns)
    test_env.write_file("a/.codex/agents/r.toml", format_role("r"))
    test_env.run_cli("init")
    assert len(list_written_groups(test_env)) == 2


def test_a_large_tree_is_searched_once(test_env):
    for index in range(300):
        os.makedirs(test_env.repo / f"d{index}")
    test_env.write_file(f"d299/{CONFIG}", SHORT_WAITS)
    run = test_env.run_command("orchestrator", "init", env={"ORCHESTRATOR_DEBUG": "1"})
    assert f"the waits in d299/{CONFIG}" in run.out and run.err.count("ls-files -z --cached") == 1


def test_a_later_subdirectory_fails_ci_until_upgrade_removes_the_waits(test_env):
    test_env.run_cli("init")
    test_env.write_file(f"a/{CONFIG}", SHORT_WAITS)
    assert f"a/{CONFIG}" in test_env.run_cli("doctor", "--ci", code=1).out
    assert f"a/{CONFIG}" in test_env.run_cli("upgrade", "--check", code=1).out
    assert "is left out" in test_env.run_cli("upgrade").out
    assert list_written_groups(test_env) == ["default_subagent_model"]
    test_env.run_cli("doctor", "--ci")


@pytest.mark.parametrize("minimum, kept_count", [(120000, 3), (20000, 1)])
def test_remove_leaves_waits_that_are_valid_with_the_defaults(test_env, minimum, kept_count):
    test_env.run_cli("init")
    test_env.replace_text(CONFIG, "= 300000", f"= {minimum}")
    test_env.run_cli("remove")
    waits = test_env.read_toml(CONFIG)["features"]["multi_agent_v2"]
    assert len(waits) == kept_count and waits["min_wait_timeout_ms"] == minimum


def test_remove_stops_if_another_layer_needs_the_waits(test_env):
    test_env.run_cli("init")
    test_env.write_file(f"a/{CONFIG}", f"{WAITS}min_wait_timeout_ms = 120000\n")
    assert "Codex would not start in a" in test_env.assert_rejected("remove")
    assert f"a/{CONFIG}" in test_env.run_cli("remove", "--force", code=1).out
    assert not (test_env.repo / CONFIG).exists()


def test_a_user_role_that_the_project_hides_is_reported(test_env):
    role = format_role("luna-worker", PROFILE)
    test_env.write_file(test_env.codex_home / "agents/mine.toml", role)
    assert "its role luna-worker replaces your own" in test_env.run_cli("init").out


@pytest.fixture
def old_user_files():
    """Return the files of a user-level install of release 0.2.0, by path."""
    return json.loads((DATA / "format-2/user-level.json").read_text("utf-8"))


def test_upgrade_takes_both_groups_out_at_user_level(test_env, old_user_files):
    for path, text in old_user_files.items():
        test_env.write_file(test_env.codex_home / path, text)
    assert len(list_written_groups(test_env, test_env.user_config)) == 2
    assert "An upgrade takes" in test_env.run_cli("status", "--user", code=1).out
    out = test_env.run_cli("upgrade", "--user", "--no-guard").out
    assert "This takes `agents.default_subagent_model` and" in out
    assert list_written_groups(test_env, test_env.user_config) == []
    assert "`orchestrator upgrade --guard --user`" in test_env.run_cli("status", "--user").out
    assert "only the guard" not in test_env.run_cli("upgrade", "--user", "--guard").out


@pytest.mark.parametrize("user_text", [None, "# Mine\n[tools]\nweb = true\n"])
def test_settings_that_arrive_with_the_block_are_adopted(test_env, user_text):
    if user_text:
        test_env.write_file(CONFIG, user_text)
    before = snapshot_directory(test_env.repo)
    test_env.run_cli("init", "--max-workers", "2")
    copy = test_env.root / "copy"
    for path in (AGENTS, CONFIG):
        test_env.write_file(copy / path, test_env.read_file(path))
    test_env.run_cli("init", copy, "--max-workers", "2")
    test_env.run_cli("upgrade", copy, "--model", "luna=gpt-5.6-luna")
    assert test_env.read_toml(copy / CONFIG)["agents"]["default_subagent_model"] == "gpt-5.6-luna"
    test_env.run_cli("remove", copy)
    assert snapshot_directory(copy).get(CONFIG) == before.get(CONFIG)


@pytest.mark.parametrize(
    "options, expected_fix",
    [
        (["--model=luna-worker=gpt-6-lnua"], "Check that your provider serves it."),
        ([], "Correct it, unless your provider serves it."),
    ],
    ids=["an answer", "an edit"],
)
def test_the_remedy_for_an_unknown_model_depends_on_its_origin(test_env, options, expected_fix):
    test_env.run_cli("init", *options)
    test_env.write_file(LUNA, test_env.read_file(LUNA).replace("gpt-6-luna", "gpt-6-lnua"))
    findings = test_env.run_cli("doctor", "--ci", "--json").json["findings"]
    (finding,) = (finding for finding in findings if finding["code"] == "model-custom")
    assert "Did you mean gpt-6-luna?" in finding["cause"] and finding["fix"] == expected_fix
