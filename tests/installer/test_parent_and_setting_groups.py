"""Test the parent's model, and the setting groups that enforce the rules."""

import pytest

from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG
from scaffold.formats import toml_text
from tests.support.environment import LUNA, snapshot_directory

ROLE_WITHOUT_MODEL = 'name = "mine"\ndescription = "Mine"\ndeveloper_instructions = "Mine"\n'


def test_default_init_pins_no_model_and_reports_the_effective_model(test_env):
    test_env.user_config.write_text('model = "gpt-6-luna"\n')
    out = test_env.run_cli("init").out
    assert "model" not in test_env.read_toml(CONFIG)
    assert "runs on gpt-6-luna, as your own Codex config says" in out
    assert "`orchestrator upgrade --parent luna`" in out
    assert "A spawn with no role runs on gpt-6-luna high" in out and "at least 5 minutes" in out


def test_an_explicit_parent_reports_the_overridden_model(test_env):
    test_env.user_config.write_text('model = "gpt-6-luna"\n')
    out = test_env.run_cli("init", "--parent", "astra").out
    assert "runs on gpt-6.2-astra low here, which overrides your own choice (gpt-6-luna)" in out


def test_the_parent_is_inferred_from_the_projects_config_and_never_pinned_later(test_env):
    test_env.write_file(CONFIG, 'model = "gpt-6.1-sol"\n')
    test_env.run_cli("init")
    assert "you are Sol." in test_env.read_file(AGENTS) and "parent: sol" in test_env.read_file(
        ANSWERS
    )
    assert "model_reasoning_effort" not in test_env.read_toml(CONFIG)
    test_env.replace_text(CONFIG, 'model = "gpt-6.1-sol"\n', "")
    test_env.run_cli("status")
    test_env.run_cli("upgrade")
    test_env.run_cli("sync", "--restore")
    assert "model" not in test_env.read_toml(CONFIG)
    test_env.run_cli("upgrade", "--parent", "sol")
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6.2-sol"


def test_a_model_stays_user_owned_through_a_variant_with_the_same_model(test_env):
    test_env.run_cli("init", "--parent", "astra")
    test_env.replace_text(CONFIG, "gpt-6.2-astra", "gpt-6.2-sol")
    test_env.run_cli("upgrade", "--to", "sol-team", "--parent", "sol")
    test_env.run_cli("upgrade", "--to", "current", "--parent", "luna", code=1)
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6.2-sol"
    test_env.run_cli("remove")
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6.2-sol"


@pytest.mark.parametrize("switch", [True, False])
@pytest.mark.parametrize(
    "shape",
    [
        "[features]\nmulti_agent_v2 = {} # why\n",
        "features.multi_agent_v2={}\n",
        "features = {{ multi_agent_v2 = {}, a = true }}",
    ],
)
def test_wait_timeouts_expand_a_boolean_flag_and_remove_restores_it(test_env, shape, switch):
    test_env.write_file(CONFIG, shape.format(str(switch).lower()))
    before = snapshot_directory(test_env.repo)
    test_env.run_cli("init")
    table = test_env.read_toml(CONFIG)["features"]["multi_agent_v2"]
    assert table["enabled"] is switch and table["min_wait_timeout_ms"] == 300000
    test_env.assert_no_changes("upgrade")
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == before


@pytest.mark.parametrize(
    "text, table",
    [
        ("[features.multi_agent_v2]\nmax_wait_timeout_ms = 60000\n", "features"),
        ('[agents]\ndefault_subagent_reasoning_effort = "low"\n', "agents"),
    ],
)
def test_a_setting_group_is_written_atomically(test_env, text, table):
    test_env.write_file(CONFIG, text)
    user_table = test_env.read_toml(CONFIG)[table]
    assert "kept your" in test_env.run_cli("init").out
    assert test_env.read_toml(CONFIG)[table] == user_table and len(test_env.read_toml(CONFIG)) == 2
    test_env.run_cli("status")


@pytest.mark.parametrize("role_location", ["project", "user", "declared"])
def test_the_spawn_model_is_skipped_for_a_role_without_a_model(test_env, role_location):
    role = {"project": test_env.repo / ".codex", "user": test_env.codex_home}.get(role_location)
    path = role / "agents/mine.toml" if role else CONFIG
    test_env.write_file(
        path, ROLE_WITHOUT_MODEL if role else '[agents.mine]\ndescription = "Mine"\n'
    )
    assert "would also move your role mine" in test_env.run_cli("init").out
    assert "default_subagent_model" not in test_env.read_file(CONFIG)
    if role:
        test_env.append_text(path, 'model = "gpt-6-sol"\n')
        assert "mine, which names no effort" in test_env.run_cli("status").out
        test_env.append_text(path, 'model_reasoning_effort = "low"\n')
        # The exit code must not depend on the machine.
        test_env.run_cli("status", code=int(role_location == "project"))
        test_env.run_cli("upgrade")
        assert test_env.read_toml(CONFIG)["agents"]["default_subagent_model"] == "gpt-6-luna"


def test_sync_removes_the_spawn_model_for_a_new_role_without_a_model(test_env):
    test_env.run_cli("init")
    test_env.write_file(".codex/agents/mine.toml", ROLE_WITHOUT_MODEL)
    assert "orchestrator sync" in test_env.assert_no_changes("status", code=1)
    test_env.run_cli("sync")
    assert "agents" not in test_env.read_toml(CONFIG)


def test_a_slug_that_codex_may_lack_is_not_made_the_spawn_model(test_env):
    assert "is left out" in test_env.run_cli("init", "--model", "luna=my-luna").out
    assert (
        "agents" not in test_env.read_toml(CONFIG)
        and test_env.read_toml(LUNA)["model"] == "my-luna"
    )


def test_the_spawn_model_is_skipped_for_a_parent_from_another_provider(test_env):
    test_env.write_file(CONFIG, 'model = "qwen3"\nmodel_provider = "ollama"\n')
    out = test_env.run_cli("init").out
    assert "the provider of qwen3" in out and "Set the model" not in out
    assert "agents" not in test_env.read_toml(CONFIG)


def test_deleted_settings_stay_deleted_until_restored(test_env):
    test_env.run_cli("init")
    test_env.write_file(CONFIG, "")
    test_env.run_cli("upgrade", "--effort", "luna-worker=low")
    assert test_env.read_file(CONFIG) == ""
    test_env.run_cli("sync", "--restore")
    assert test_env.read_toml(CONFIG)["agents"]["default_subagent_reasoning_effort"] == "low"


@pytest.mark.parametrize(
    "corrupt", [lambda text: text.replace("web = true\n", ""), lambda text: text + "["]
)
def test_an_edit_that_would_disturb_other_settings_is_rejected(test_env, monkeypatch, corrupt):
    add = toml_text._add_key
    monkeypatch.setattr(toml_text, "_add_key", lambda *arguments: corrupt(add(*arguments)))
    test_env.write_file(CONFIG, "[tools]\nweb = true\n")
    assert "without disturbing other settings" in test_env.assert_rejected("init")
