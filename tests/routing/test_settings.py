"""Test a project's rule overrides and tiers, and those that release 0.1.0 stored."""

import re
import shutil

import pytest

from scaffold.codex.layout import GUARD, ROUTING
from scaffold.system.errors import ConfigError, ParseError
from tests.routing.hook import (
    HookConversation,
    install_release_0_1_0,
)
from tests.support.environment import DATA


def get_effective_route(test_env, prompt):
    """Return the route that the rules decide for `prompt`, or the classifier's fallback route."""
    decision = test_env.run_cli("route", prompt, "--json").json
    return f"classifier, {decision['fallback']}" if decision["classifier"] else decision["route"]


def test_the_projects_settings_apply_and_persist_across_an_upgrade(test_env):
    test_env.run_cli("init", "--variant", "routed")
    assert len(test_env.read_file(ROUTING)) < 1500
    test_env.replace_text(ROUTING, "[add]\n", '[add]\nsensitive = ["Abacus", "bead count*"]\n')
    test_env.replace_text(
        ROUTING, "[switch_off]\n", '[switch_off]\nrisk = "tokens"\nlookup = ["*"]\n'
    )
    test_env.replace_text(ROUTING, 'effort = "xhigh"', 'effort = "high"')
    test_env.run_cli("upgrade", "--model", "sol=gpt-6-sol")
    assert test_env.run_cli("route", "Fix the bead counter").out.startswith("deep: gpt-6-sol high")
    assert get_effective_route(test_env, "What is an abacus?") == "classifier, deep"
    assert get_effective_route(test_env, "Rename tokens to words") == "economy"
    assert get_effective_route(test_env, "Rename secret to word") == "classifier, deep"
    assert get_effective_route(test_env, "Where is the config loaded?") == "classifier, standard"


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('model = "gpt-6-luna"', 'model = "--oss"', "`classifier.model` is not a model slug"),
        ("enabled = true", "", "`classifier.enabled` is missing"),
        ("timeout_seconds = 20", "timeout_seconds = nan", "a number from 0 to 50"),
        ("[add]\n", "[add]\nsensitiv = []\n", "Did you mean sensitive?"),
        ("[add]\n", "[add]\nrisk = [1]\n", "`add.risk` is not a list of phrases"),
    ],
)
def test_the_error_names_an_invalid_setting(test_env, old, new, message):
    test_env.run_cli("init", "--variant", "routed")
    test_env.replace_text(ROUTING, old, new)
    assert message in test_env.assert_rejected("route", "Hello")


@pytest.mark.parametrize(
    "phrase", ["^", "$ ..", "!", "a &", "|", "**", "^ .. the", "( [", "!x the"]
)
def test_a_malformed_phrase_does_not_affect_other_phrases(test_env, phrase):
    test_env.run_cli("init", "--variant", "routed")
    test_env.replace_text(ROUTING, "[add]\n", f'[add]\nsensitive = ["{phrase}"]\n')
    assert get_effective_route(test_env, "Fix the SQL injection") == "deep"


def test_while_the_settings_are_invalid_no_child_is_allowed(test_env):
    test_env.run_cli("init", "--variant", "routed")
    test_env.append_text(ROUTING, "[add]\n")
    thread = HookConversation()
    with pytest.raises(ParseError, match=r"routing\.toml"):  # The hook shows this to the user.
        thread.submit_prompt("Fix the SQL injection")
    assert "allows no child" in thread.spawn_agent("task").denial


def test_the_hook_selects_the_roles_of_a_fork(test_env):
    test_env.run_cli("init", "--variant", "routed")
    renamed = (
        test_env.read_file(GUARD).replace("repo-reader", "scout").replace("implementer", "maker")
    )
    test_env.write_file(GUARD, renamed.replace('"editing"', '"reviewing"'))
    assert HookConversation().submit_prompt("Where is the config loaded?").roles == ["scout"]
    assert HookConversation().submit_prompt("Fix the typo in README.md").roles == ["maker"]


def test_the_files_of_0_1_0_ask_for_an_upgrade(test_env):
    install_release_0_1_0(test_env)
    with pytest.raises(ConfigError, match="Run `orchestrator upgrade`"):
        HookConversation().submit_prompt("Fix the typo in README.md")


def test_a_pin_that_0_1_0_stored_still_applies(test_env):
    install_release_0_1_0(test_env)
    test_env.run_cli("upgrade")
    shutil.copytree(DATA / "threads-0.1.0", test_env.codex_home / "orchestrator-threads")
    response = HookConversation("0199aaaa-0000-7000-8000-000000000001").submit_prompt(
        "Fix the typo in README.md"
    )
    assert "pinned to gpt-6.2-sol xhigh" in response.note and response.tasks == []


def test_rules_edited_under_0_1_0_are_migrated_without_its_bundled_phrases(test_env):
    install_release_0_1_0(test_env)
    test_env.replace_text(ROUTING, "payment = '''\n", "payment = '''\nabacus, bead & frame\n")
    test_env.replace_text(ROUTING, "stripe|paypal|", "stripe|quaestor|paypal|")
    test_env.replace_text(ROUTING, "refund*|billing|billed|invoic*|", "billing|billed|")
    test_env.replace_text(ROUTING, "^ run|rerun|execute, ", "^ kick off, ")
    test_env.replace_text(ROUTING, "brb|afk|", "brb|moin|afk|")
    test_env.write_file(ROUTING, test_env.read_file(ROUTING).replace("\n", "\r\n"))
    test_env.write_file(
        ROUTING, re.sub(r"(?ms)^lookup = '''.*?'''", "", test_env.read_file(ROUTING))
    )
    assert "Run `orchestrator upgrade`" in test_env.assert_rejected("route", "Hello")
    test_env.run_cli("upgrade")
    assert "rules" not in test_env.read_toml(ROUTING)
    test_env.assert_no_changes("upgrade")
    expected = {
        "Rename the abacus": "deep",
        "The frame lost a bead": "deep",
        "What is Quaestor?": "deep",
        "Kick off the nightly job": "economy",
        "moin": "passthrough",
        # Phrases that the user removed:
        "Fix the refunds": "classifier, standard",
        "Rename invoice to bill": "economy",
        "Run the tests": "classifier, standard",
        "Where is the config loaded?": "classifier, standard",
        # Unedited phrases follow the current rules:
        "Fix the payment rounding": "deep",
        "Line up the cards on the Payments page": "classifier, deep",
        "What is PayPal?": "classifier, standard",
        "afk": "classifier, standard",
    }
    assert {prompt: get_effective_route(test_env, prompt) for prompt in expected} == expected
