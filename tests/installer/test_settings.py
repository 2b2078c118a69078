"""Test the merging of config.toml, role files and hooks.json."""

import json
import re

import pytest

from scaffold.codex.layout import CONFIG, HOOKS
from scaffold.formats.keys import flatten_table
from tests.support.environment import LUNA, SKILL, snapshot_directory

PARENT_SETTINGS = {"model": "gpt-6.2-astra", "model_reasoning_effort": "low"}
SPAWN_SETTINGS = {
    "default_subagent_model": "gpt-6-luna",
    "default_subagent_reasoning_effort": "high",
}
WAIT_TIMEOUTS = {
    "min_wait_timeout_ms": 300000,
    "default_wait_timeout_ms": 600000,
    "max_wait_timeout_ms": 3600000,
}
ENFORCEMENT_SETTINGS = {"agents": SPAWN_SETTINGS, "features": {"multi_agent_v2": WAIT_TIMEOUTS}}
CONFIGS = {
    "empty inline table": "agents = {}\nfeatures = { }\n",
    "nested inline tables": "features = {a = true, multi_agent_v2 = {enabled = true}} # why\n",
    "multi-line inline table": "agents = {\n  max_depth = 1, # why\n}\nfeatures = { # none\n}\n",
    "trailing comma": "features = {\n  multi_agent_v2 = {enabled = true,},\n  a = true # why\n}\n",
    "TOML 1.1 scalars": '"\\x41" = "\\e"\nat = 07:32\nwhen = 2027-01-05 10:00\n',
    "bare headers": "[agents]\n[features.multi_agent_v2] # soon\n\n[tools]\n",
    "headers with keys": "[features]\na = true\n\n# Agents\n[agents]\nmax_depth = 1 # why\n# End\n",
    "dotted within a table": "[features]\nmulti_agent_v2.enabled = true\nb = false\n",
    "quoted keys": "[ \"agents\" ]\n'max_depth' = 1\n",
    "array of tables": "[[hooks.Stop]]\nmatcher = '['\nlist = [\n  1, # ]\n  [2],\n]\n",
    "dates": "when = 2027-01-05 10:00:00Z\n",
    "comments": '# Top\napproval_policy = "never" # why\n\n# About tools\n[tools]\nx = 1\n',
    "dotted keys": 'tools.web = true\nagents.max_threads = 2\nnotify = ["a"]\n',
    "inline table": "agents = { max_threads = 2 }\n",
    "ends in a table": '[mcp_servers.a]\ncommand = "a"',
    "out of order": "[a.b]\nx = 1\n[c]\ny = 2\n[a]\nz = 3\n",
    "model in a profile": '[profiles.fast]\nmodel = "gpt-6-luna"\n',
    "comments only": "# Nothing yet",
    "empty": "",
    "bom and crlf": '\ufeff# Top\r\nsandbox_mode = "read-only"\r\n',
    "schema line": "#:schema ./schema.json\nx = nan\n",
    "header in a string": 'note = """\n[not.a.table]\n"""\n',
}
USER_ROLE = 'name = "luna-worker"\ndescription = "Mine"\ndeveloper_instructions = "Mine"\n'


def flatten_to_reprs(table):
    """Return the repr of each value in `table` by key path, so that nan compares equal to nan."""
    return {key: repr(value) for key, value in flatten_table(table).items()}


@pytest.mark.slow
@pytest.mark.parametrize("text", CONFIGS.values(), ids=CONFIGS)
def test_every_key_and_comment_of_a_config_stays(test_env, text):
    test_env.write_file(CONFIG, text)
    before, values = snapshot_directory(test_env.repo), test_env.read_toml(CONFIG)
    test_env.run_cli("init", "--parent", "astra")
    assert flatten_to_reprs(test_env.read_toml(CONFIG)) == flatten_to_reprs(
        PARENT_SETTINGS | ENFORCEMENT_SETTINGS
    ) | flatten_to_reprs(values)
    assert all(comment in test_env.read_file(CONFIG) for comment in re.findall("#.*", text))
    assert ("\r\n" in text) == ("\r\n" in test_env.read_file(CONFIG).splitlines(keepends=True)[0])
    test_env.run_cli("upgrade", "--parent", "sol")
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6.2-sol"
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == before


def test_a_parent_cannot_be_pinned_beside_another_model(test_env):
    test_env.write_file(CONFIG, 'model = "gpt-5.5"\n')
    out = test_env.run_cli("init", "--parent", "astra", code=1).out
    assert "kept your `model`" in out and "gpt-6.2-astra is not pinned" in out
    assert test_env.read_toml(CONFIG) == {"model": "gpt-5.5"} | ENFORCEMENT_SETTINGS


def test_a_parent_is_pinned_beside_a_lone_effort(test_env):
    test_env.write_file(CONFIG, text := 'model_reasoning_effort = "high"\n')
    test_env.run_cli("init", "--parent", "astra")
    expected = {"model": "gpt-6.2-astra", "model_reasoning_effort": "high"}
    assert test_env.read_toml(CONFIG) == expected | ENFORCEMENT_SETTINGS
    test_env.assert_no_changes("upgrade")
    test_env.run_cli("remove")
    assert test_env.read_file(CONFIG) == text


@pytest.mark.parametrize("literal", ["0x4", "+4", "0b10", "1_0"])
def test_an_overridden_thread_limit_is_restored_with_the_same_bytes(test_env, literal):
    test_env.write_file(CONFIG, text := f"[agents]\nmax_threads = {literal} # why\n")
    test_env.run_cli("init", "--max-workers", "2")
    test_env.run_cli("upgrade", "--max-workers", "3")
    test_env.run_cli("remove")
    assert test_env.read_file(CONFIG) == text


def test_a_user_setting_equal_to_the_template_stays_user_owned(test_env):
    test_env.write_file(CONFIG, text := 'model = "gpt-6.2-astra"\nmodel_reasoning_effort = "low"\n')
    test_env.run_cli("init")
    test_env.run_cli("remove")
    assert test_env.read_file(CONFIG) == text


def test_settings_added_after_install_persist_through_upgrade_and_remove(test_env):
    test_env.run_cli("init", "--parent", "astra")
    test_env.replace_text(CONFIG, "gpt-6.2-astra", "gpt-5.5")
    test_env.append_text(CONFIG, "\n[tools]\nweb = true\n")
    test_env.run_cli("upgrade", "--parent", "sol", code=1)
    test_env.run_cli("remove")
    assert test_env.read_toml(CONFIG) == PARENT_SETTINGS | {
        "model": "gpt-5.5",
        "tools": {"web": True},
    }


def test_invalid_toml_is_rejected_with_its_line(test_env):
    test_env.write_file(CONFIG, "a = 1\nb = \n")
    assert "line 2" in test_env.assert_rejected("init")


def test_requoting_is_not_an_edit(test_env):
    test_env.run_cli("init", "--parent", "astra")
    test_env.replace_text(LUNA, 'model = "gpt-6-luna"', "model='gpt-6-luna'")
    test_env.replace_text(CONFIG, 'model = "gpt-6.2-astra"', "\"model\"='gpt-6.2-astra'")
    assert "kept" not in test_env.run_cli("status").out
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == {}


@pytest.mark.parametrize(
    "path, text",
    [
        (LUNA, USER_ROLE),
        (SKILL, "My own skill\n"),
        (".codex/agents/team/mine.toml", USER_ROLE),
        (CONFIG, '[agents.luna-worker]\ndescription = "Mine"\n'),
    ],
)
def test_the_users_own_file_or_role_name_is_a_conflict(test_env, path, text):
    test_env.write_file(path, text)
    assert path in test_env.assert_no_changes("init", code=1)
    test_env.run_cli("init", "--resolve", "mine")
    assert text in test_env.read_file(path)
    test_env.assert_no_changes("upgrade")
    test_env.run_cli("remove")
    assert test_env.read_file(path) == text


def test_an_identical_file_is_adopted(test_env):
    test_env.run_cli("init", test_env.root / "other")
    test_env.write_file(LUNA, test_env.read_file(test_env.root / "other" / LUNA))
    assert "adopted" in test_env.run_cli("init").out


@pytest.mark.parametrize("slug", ['a"b', "a\nb", "{{ 7 * 7 }}", "", "-x", "a b"])
def test_an_answer_that_is_no_slug_is_rejected(test_env, slug):
    assert "is not a model slug" in test_env.assert_rejected("init", "--model", f"luna={slug}")


@pytest.mark.parametrize("slug", ["null", "1.0", "no", "org/model:v1@2", "2027-01-01"])
def test_a_slug_stays_text(test_env, slug):
    test_env.run_cli("init", "--model", f"luna={slug}")
    assert test_env.read_toml(LUNA)["model"] == slug
    test_env.assert_no_changes("upgrade")


USER_HOOK = {"matcher": "x", "hooks": [{"type": "command", "command": "./mine.sh"}]}


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '{"hooks": {}}',
        '{"hooks": {"PreToolUse": []}}\n',
        json.dumps({"description": "é", "hooks": {"PreToolUse": [USER_HOOK]}}, ensure_ascii=False),
        json.dumps({"hooks": {"Stop": [USER_HOOK]}}, indent="\t").replace("\n", "\r\n"),
    ],
)
def test_managed_hooks_are_appended_and_removed_exactly(test_env, text):
    test_env.write_file(HOOKS, text)
    test_env.run_cli("init", "--guard")
    merged = test_env.read_file(HOOKS)
    groups = json.loads(merged.encode())["hooks"]["PreToolUse"]
    assert groups[-1]["hooks"][0]["command"] == "orchestrator-hook"
    for variant in ("routed", "sol-team", "v1"):  # A changed entry loses its approval.
        test_env.run_cli("upgrade", "--to", variant)
        assert test_env.read_file(HOOKS) == merged
    test_env.run_cli("upgrade", "--no-guard")
    assert test_env.read_file(HOOKS) == text


@pytest.mark.parametrize("text", ["{", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}'])
def test_a_malformed_hooks_file_is_rejected(test_env, text):
    test_env.write_file(HOOKS, text)
    assert HOOKS in test_env.assert_rejected("init", "--guard")


def test_a_user_effort_does_not_block_a_model_upgrade(test_env):
    test_env.run_cli("init", "--parent", "astra")
    test_env.replace_text(CONFIG, '"low"', '"high"')
    test_env.run_cli("upgrade", "--parent", "sol")
    assert (
        test_env.read_toml(CONFIG)
        == {"model": "gpt-6.2-sol", "model_reasoning_effort": "high"} | ENFORCEMENT_SETTINGS
    )
    test_env.run_cli("remove")
    assert test_env.read_toml(CONFIG) == {"model_reasoning_effort": "high"}


@pytest.mark.parametrize("eol", ["\n", "\r\n"])
@pytest.mark.parametrize("header", ["[agents.other]", "[tools]"])
@pytest.mark.parametrize("inner", ["", "[agents.luna-worker.more]\nx = 1\n"])
def test_dropping_a_table_keeps_the_comment_of_the_next(test_env, eol, header, inner):
    rest = f"# About\n# the next\n{header}\nx = 1\n".replace("\n", eol)
    ours = f'a = 1\n\n[agents.luna-worker]\ndescription = "Mine"\n{inner}\n'.replace("\n", eol)
    test_env.write_file(CONFIG, ours + rest)
    test_env.run_cli("init", "--resolve", "theirs")
    assert test_env.read_file(CONFIG).startswith(f"a = 1{eol}{eol}{rest}")


def test_only_init_overrides_the_choice_to_keep_a_user_role(test_env):
    test_env.write_file(mine := ".codex/agents/mine.toml", USER_ROLE)
    test_env.run_cli("init", "--resolve", "mine")
    test_env.run_cli("upgrade", "--parent", "sol", "--resolve", "theirs")
    assert test_env.read_file(mine) == USER_ROLE
    test_env.run_cli("init", "--resolve", "theirs")
    assert not (test_env.repo / mine).exists()


def test_restoring_a_renamed_role_is_a_conflict(test_env):
    test_env.run_cli("init")
    (test_env.repo / LUNA).rename(test_env.repo / ".codex/agents/mine.toml")
    assert "mine.toml defines the role" in test_env.assert_no_changes("sync", "--restore", code=1)


def test_markers_in_a_file_that_the_user_kept_fail_status(test_env):
    test_env.write_file(SKILL, "Mine\n")
    test_env.run_cli("init", "--resolve", "mine")
    test_env.write_file(SKILL, "<<<<<<< before updating\nMine\n=======\n>>>>>>> after updating\n")
    assert "conflict markers" in test_env.assert_no_changes("status", code=1)
