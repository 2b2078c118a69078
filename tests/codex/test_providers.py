"""Test the models that a first `init` selects, and other providers than OpenAI."""

import re

import pytest

from scaffold.codex import catalog, user_catalog
from scaffold.codex.effective_config import load_effective_config
from scaffold.codex.layout import ANSWERS, CONFIG
from tests.support import providers
from tests.support.api import make_delegation_script, make_sequence_script, make_spawn_call
from tests.support.environment import LUNA, SPARK

NEWER_SLUGS = ("gpt-7-astra", "gpt-6.2-astra", "gpt-7-luna", "gpt-6-luna", "gpt-6.2-sol")


@pytest.fixture(autouse=True)
def let_init_find_codex(test_env):
    test_env.init_finds_codex = True


def write_account_catalog(test_env, *slugs, version=None):
    version = version or test_env.run_command("codex", "--version").out.split()[-1]
    providers.write_catalog(
        test_env.codex_home / "models_cache.json", *slugs, client_version=version
    )


def run_spawns(test_env):
    """Return the models of a spawn with no role, and of one with `sol-escalation`."""
    turn = test_env.run_turn(
        make_delegation_script(
            make_spawn_call("a", fork_turns="none"),
            make_spawn_call("b", agent_type="sol-escalation", fork_turns="none"),
        )
    )
    return [model for model, _ in turn.profiles]


def test_a_first_init_records_the_newest_models_and_no_spark(test_env):
    write_account_catalog(test_env, *NEWER_SLUGS)
    out = test_env.run_cli("init", "--parent", "astra").out
    assert "astra=gpt-7-astra, luna=gpt-7-luna" in out and "does not offer Spark" in out
    assert "supersedes" not in out and not (test_env.repo / SPARK).exists()
    assert test_env.read_toml(CONFIG)["model"] == "gpt-7-astra"
    assert "spark: false" in test_env.read_file(ANSWERS)
    write_account_catalog(test_env, "gpt-8-luna", *NEWER_SLUGS)
    test_env.assert_no_changes("init")
    test_env.run_cli("upgrade", "--spark")
    assert (test_env.repo / SPARK).exists()


@pytest.mark.parametrize("source", ["options", "--preset", "--extends"])
def test_a_first_init_keeps_the_given_answers(test_env, source):
    write_account_catalog(test_env, *NEWER_SLUGS)
    test_env.write_file("team.yml", "spark: true\nmodels: {luna: gpt-6-luna}\n")
    options = ["--spark", "--model", "luna=gpt-6-luna"]
    out = test_env.run_cli("init", *(options if source == "options" else [source, "team.yml"])).out
    assert test_env.read_toml(LUNA)["model"] == "gpt-6-luna" and (test_env.repo / SPARK).exists()
    assert "luna stays on gpt-6-luna, as given" in out or source == "--extends"


def test_a_first_init_never_takes_older_models_than_the_templates(test_env):
    write_account_catalog(test_env, "gpt-5.6-luna", "gpt-6.2-sol")
    assert "Update Codex, or run" in test_env.run_cli("init").out
    assert test_env.read_toml(LUNA)["model"] == "gpt-6-luna"
    assert "agents" not in test_env.read_toml(CONFIG)


def test_a_preserved_variant_keeps_its_models_and_spark(test_env):
    write_account_catalog(test_env, *NEWER_SLUGS)
    test_env.run_cli("init", "--variant", "v3")
    assert test_env.read_toml(LUNA)["model"] == "gpt-5.6-luna" and (test_env.repo / SPARK).exists()


def test_spark_is_installed_where_codex_offers_it(test_env):
    write_account_catalog(test_env, "gpt-5.3-codex-spark", *NEWER_SLUGS)
    test_env.run_cli("init")
    assert (test_env.repo / SPARK).exists()


@pytest.mark.parametrize("provider, prefix", [("openai", ""), ("amazon-bedrock", "openai.")])
def test_without_codex_init_installs_the_templates_models_and_spark(test_env, provider, prefix):
    test_env.user_config.write_text(f'model_provider = "{provider}"\n')
    test_env.run_command("orchestrator", "init", env=test_env.make_env_without("codex"))
    assert test_env.read_toml(LUNA)["model"] == f"{prefix}gpt-6-luna"
    assert (test_env.repo / SPARK).exists()


@pytest.mark.parametrize("version", ["0.147.0", "9.0.0"])
def test_a_cache_from_another_codex_is_ignored(test_env, version):
    write_account_catalog(test_env, "gpt-5.6-luna", version=version)
    test_env.run_cli("init")
    test_env.run_cli("upgrade", "--latest-models")
    assert test_env.read_toml(LUNA)["model"] == "gpt-6-luna"


def test_the_default_model_is_the_one_that_codex_runs(test_env):
    model, _ = test_env.run_turn(make_sequence_script()).parent[0].profile
    user_catalog.clear_cache()
    assert catalog.find_default_model(user_catalog.get_catalog()) == model


def test_on_bedrock_the_setup_works_after_a_plain_init(test_env):
    providers.configure_providers(test_env, providers.format_provider_settings("amazon-bedrock"))
    assert "does not list" not in test_env.run_cli("init").out
    assert run_spawns(test_env) == ["openai.gpt-6-luna", "openai.gpt-6.2-sol"]
    test_env.run_command("orchestrator", "doctor")
    codex_models = test_env.run_command("codex", "debug", "models").json["models"]
    assert set(user_catalog.get_catalog(load_effective_config(None))) == {
        model["slug"] for model in codex_models
    }


@pytest.mark.parametrize(
    "settings, options, expected",
    [
        ('model_provider = "amazon-bedrock"', ["--variant", "v3"], "openai.gpt-5.6-luna"),
        ('model_provider = "amazon-bedrock-runtime"', [], "global.openai.gpt-6-luna"),
        (
            'model_provider = "amazon-bedrock-runtime"\nmodel = "us.openai.gpt-6.2-sol"',
            [],
            "us.openai.gpt-6-luna",
        ),
    ],
)
def test_a_family_resolves_under_the_providers_prefix(test_env, settings, options, expected):
    test_env.user_config.write_text(settings)
    test_env.run_cli("init", *options)
    assert test_env.read_toml(LUNA)["model"] == expected


@pytest.mark.parametrize(
    "settings",
    [
        providers.format_provider_settings("azure"),
        providers.format_provider_settings("gateway"),
        'model_provider = "ollama"\nmodel = "gpt-oss:20b"\n',
        'model_provider = "mock"\nmodel = "house"\nmodel_catalog_json = "house.json"\n',
    ],
    ids=["azure", "gateway", "local", "own catalog"],
)
def test_another_providers_model_is_left_alone_and_the_options_are_given(test_env, settings):
    providers.write_catalog(test_env.codex_home / "house.json", "house")
    providers.configure_providers(test_env, settings)
    out = test_env.run_cli("init", "--variant", "sol-team").out
    assert list(test_env.read_toml(CONFIG)) == ["features"] and "Update Codex" not in out
    command = re.search(r"`orchestrator (upgrade --model sol=SLUG)`", out)[1]
    test_env.run_cli(*command.replace("SLUG", "house").split())
    assert test_env.read_toml(".codex/agents/sol-worker.toml")["model"] == "house"
    assert "SLUG" not in test_env.run_cli("status").out


def test_doctor_accepts_a_gateways_model(test_env):
    providers.configure_providers(test_env, providers.format_provider_settings("gateway"))
    test_env.run_cli("init")
    assert "--model luna=SLUG --model sol=SLUG" in test_env.run_cli("doctor").out


def test_a_named_parent_that_would_break_a_profile_is_not_pinned(test_env):
    test_env.write_file(test_env.codex_home / "local.config.toml", 'model_provider = "ollama"\n')
    assert "with the profile local" in test_env.run_cli("init", "--parent", "sol", code=1).out
    assert "model" not in test_env.read_toml(CONFIG)


def test_latest_models_is_rejected_for_a_provider_without_a_catalog(test_env):
    providers.configure_providers(test_env, providers.format_provider_settings("azure"))
    test_env.run_cli("init", "--model", "luna=my-luna")
    assert "--model FAMILY=SLUG" in test_env.assert_rejected("upgrade", "--latest-models")
