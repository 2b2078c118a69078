"""Test user-level installs, and user-defined roles and models, with the real Codex."""

import json

from scaffold.codex.layout import AGENTS, CONFIG
from tests.support.api import make_delegation_script, make_sequence_script, make_spawn_call
from tests.support.environment import BEGIN, LUNA, snapshot_directory

LUNA_HIGH = ("gpt-6-luna", "high")


def test_a_user_level_install_spawns_luna_in_an_untrusted_repository(test_env):
    test_env.configure_codex(trust=None)
    test_env.write_file(test_env.codex_home / AGENTS, "# Mine\n")
    original_files = {
        name: test_env.read_file(test_env.codex_home / name) for name in (AGENTS, "config.toml")
    }
    test_env.run_cli("init", "--user")
    turn = test_env.run_turn(
        make_delegation_script(make_spawn_call(agent_type="luna-worker", fork_turns="none"))
    )
    assert turn.profiles == [LUNA_HIGH] and turn.warnings == []
    assert "# Mine" in turn.parent[0].text and BEGIN in turn.parent[0].text
    assert "delegate-work" in turn.parent[0].text and snapshot_directory(test_env.repo) == {}
    test_env.run_cli("remove", "--user")
    assert {
        name: test_env.read_file(test_env.codex_home / name) for name in original_files
    } == original_files


def test_with_both_levels_the_project_roles_and_guard_take_precedence(test_env):
    test_env.configure_codex()
    test_env.run_cli("init", "--user", "--guard", "--variant", "sol-team")
    assert test_env.run_turn(make_delegation_script(make_spawn_call()), hooks=True).profiles == [
        ("gpt-6.2-sol", "medium")
    ]
    test_env.run_cli("init", "--guard", "--effort", "luna-worker=low")
    turn = test_env.run_turn(make_delegation_script(make_spawn_call()), hooks=True)
    assert turn.profiles == [("gpt-6-luna", "low")]
    assert test_env.read_toml(LUNA)["developer_instructions"].strip() in turn.children[0].text


def test_a_user_whose_model_is_luna_still_runs_luna(test_env):
    test_env.configure_codex(first='model = "gpt-6-luna"\nmodel_reasoning_effort = "high"\n')
    test_env.run_cli("init")
    assert test_env.run_turn(make_sequence_script()).parent[0].profile == LUNA_HIGH


def test_a_newer_generation_is_applied_across_20_repositories(test_env):
    catalog = test_env.run_command("codex", "debug", "models", "--bundled").json
    luna = next(model for model in catalog["models"] if model["slug"] == "gpt-6-luna")
    catalog["models"].append(luna | {"slug": "gpt-7-luna"})
    test_env.write_file(catalog_path := test_env.root / "catalog.json", json.dumps(catalog))
    directories = [test_env.repo, *(test_env.root / f"other-{number}" for number in range(19))]
    test_env.run_cli("init", *directories)
    test_env.configure_codex(first=f"model_catalog_json = {json.dumps(str(catalog_path))}\n")
    assert "20 ok" in test_env.run_cli("upgrade", "--latest-models", *directories).out
    assert {test_env.read_toml(directory / LUNA)["model"] for directory in directories} == {
        "gpt-7-luna"
    }
    turn = test_env.run_turn(
        make_delegation_script(make_spawn_call(agent_type="luna-worker", fork_turns="none"))
    )
    assert turn.profiles == [("gpt-7-luna", "high")]


def test_a_user_level_install_neither_breaks_a_project_nor_changes_its_role_model(test_env):
    test_env.write_file(CONFIG, "[features.multi_agent_v2]\nmax_wait_timeout_ms = 120000\n")
    role = 'name = "critic"\ndescription = "d"\ndeveloper_instructions = "i"\n'
    test_env.write_file(".codex/agents/critic.toml", role)
    test_env.configure_codex(first='model = "gpt-6.2-astra"\nmodel_reasoning_effort = "low"\n')
    assert "`orchestrator upgrade --guard --user`" in test_env.run_cli("init", "--user").out
    turn = test_env.run_turn(
        make_delegation_script(make_spawn_call(agent_type="critic", fork_turns="none"))
    )
    assert turn.profiles == [("gpt-6.2-astra", "low")]
