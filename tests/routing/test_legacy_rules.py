"""Test the conversion of the `[rules]` table that release 0.1.0 installed."""

import re
import tomllib

import pytest

from scaffold.codex.layout import ROUTING
from scaffold.migrations.routing_rules import convert_routing_rules
from scaffold.system.errors import ConfigError
from tests.routing.test_settings import get_effective_route
from tests.support.environment import DATA

BASE = (DATA / "routed-0.1.0" / ".codex__orchestrator__routing.toml.txt").read_text("utf-8")


def delete_rule(text, rule):
    return re.sub(rf"(?ms)^{rule} = '''.*?'''\n", "", text)


def test_unedited_rules_leave_no_override():
    converted = convert_routing_rules(BASE, BASE)
    expected = {key: value for key, value in tomllib.loads(BASE).items() if key != "rules"}
    assert tomllib.loads(converted) == expected
    assert convert_routing_rules(converted, BASE) == converted


def test_a_deleted_rule_is_disabled_only_if_the_base_has_it(test_env):
    test_env.run_cli("init", "--variant", "routed")
    text = delete_rule(delete_rule(BASE, "lookup"), "payment")
    prompts = ("Where is the config loaded?", "Fix the refunds", "Fix the SQL injection")
    test_env.write_file(ROUTING, convert_routing_rules(text, BASE))
    routes = [get_effective_route(test_env, prompt) for prompt in prompts]
    assert routes == ["classifier, standard", "classifier, standard", "deep"]
    test_env.write_file(ROUTING, convert_routing_rules(text, text))
    routes = [get_effective_route(test_env, prompt) for prompt in prompts]
    assert routes == ["economy", "deep", "deep"]


@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.rstrip("\n"),
    ],
)
def test_existing_overrides_comments_and_unknown_rules_are_preserved(test_env, save):
    test_env.run_cli("init", "--variant", "routed")
    text = BASE.replace("[rules]\n", '[rules]\n# My note.\nmine = "zebra"\ntask = "frobnicate"\n')
    text = text.replace("payment = '''\n", "payment = '''\nabacus\n")
    text += '[add]\nsensitive_action = [\n  "ledger", # Audited.\n]\n'
    converted = convert_routing_rules(save(text), BASE)
    test_env.write_file(ROUTING, converted)
    expected = {"sensitive_action": ["ledger", "abacus"], "task": ["frobnicate"]}
    assert test_env.read_toml(ROUTING)["add"] == expected
    assert all(fragment in converted for fragment in ("# My note.", "# Audited.", "zebra"))
    assert get_effective_route(test_env, "Rename the abacus") == "deep"


@pytest.mark.parametrize("text", ["rules = 1\n", "[rules]\npayment = [1]\n"])
def test_an_invalid_table_is_refused(text):
    with pytest.raises(ConfigError, match="`rules"):
        convert_routing_rules(text)
