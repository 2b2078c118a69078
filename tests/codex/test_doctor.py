"""Test that each injected fault breaks the real Codex, and that doctor reports it."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from scaffold.codex import versions
from scaffold.codex.layout import AGENTS, CONFIG, GUARD, HOOKS
from scaffold.setup import bundled
from tests.doctor.injected_faults import (
    DUPLICATE_ROLE,
    FAULTS,
    NESTED,
    get_codes,
    get_single_finding,
    install_with_nested_instructions,
    prepend_text,
    replace_with_symlink,
    run_suggested_fix,
)
from tests.support.api import (
    make_delegation_script,
    make_sequence_script,
    make_shell_call,
    make_spawn_call,
)
from tests.support.environment import CODEX_BIN, END, LUNA, SKILL, snapshot_directory
from tests.support.hook_approval import approve_hooks
from tests.support.system_config import prepare_system_file
from tests.usage.app_server import start_app_server

ALL_FEATURES = {"block", "nested", "skill", "role"}
USER_ASTRA_CONFIG = 'model = "gpt-6.2-astra"\n'
INLINE_HOOK = '[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "true"\n'


def get_working_features(test_env):
    """Return the features of the setup that appear in Codex's API requests."""
    script = make_delegation_script(make_spawn_call(agent_type="luna-worker", fork_turns="none"))
    turn = test_env.run_turn(script, cwd=test_env.repo / "src", code=None)
    text = turn.parent[0].text if turn.parent else ""
    feature_status = {
        "block": END in text,
        "nested": "Last nested rule." in text,
        "skill": "\n- delegate-work: " in text,
        "role": turn.profiles == [("gpt-6-luna", "high")] and "smallest" in turn.children[0].text,
    }
    return {feature for feature, is_working in feature_status.items() if is_working}


def run_doctor(test_env, *arguments, code=0, **env):
    before = test_env.user_config.read_bytes()
    test_env.api.requests.clear()
    with mock.patch.dict(os.environ, env):
        report = test_env.run_cli("doctor", "--json", *arguments, code=code).json
    assert test_env.user_config.read_bytes() == before and test_env.api.requests == []
    return report


def list_codes(report):
    return [finding["code"] for finding in report["findings"]]


def get_error_codes(test_env, *arguments, **env):
    return get_codes(run_doctor(test_env, *arguments, code=1, **env))


def install_catalog(test_env, transform):
    """Configure Codex with the catalog that `transform` returns for its bundled models."""
    models = transform(test_env.run_command("codex", "debug", "models", "--bundled").json["models"])
    test_env.write_file(catalog := test_env.root / "catalog.json", json.dumps({"models": models}))
    test_env.configure_codex(first=f"model_catalog_json = '{catalog}'\n")


@pytest.fixture
def installed(test_env):
    install_with_nested_instructions(test_env)


@pytest.fixture
def guarded(test_env):
    test_env.run_cli("init", "--guard")
    test_env.configure_codex()


def test_a_healthy_install_works_and_prints_one_line(test_env, installed):
    test_env.configure_codex(first=USER_ASTRA_CONFIG)
    assert get_working_features(test_env) == ALL_FEATURES
    report = run_doctor(test_env)
    sizes = report["prompt_bytes"]
    assert sizes["total"] > sizes["block"] == len(test_env.read_file(AGENTS).strip().encode())
    assert report["codex_version"] == test_env.run_command("codex", "--version").out.split()[-1]
    assert (report["variant"], report["asked_codex"], report["skipped"]) == ("current", True, [])
    line = f"Codex loads current. The setup adds {sizes['total']:,} bytes to every prompt.\n"
    assert test_env.run_command("orchestrator", "doctor", "src").out == line


@pytest.mark.parametrize(
    "variant", [name for name in bundled.load_template_data().variants if name != "routed"]
)
def test_each_variant_is_healthy(test_env, variant):
    test_env.configure_codex()
    test_env.run_cli("init", "--variant", variant)
    assert get_codes(run_doctor(test_env), "note") <= {"model-superseded", "parent-differs"}


@pytest.mark.parametrize("injected_fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_breaks_codex_and_is_reported(test_env, installed, injected_fault):
    injected_fault.inject(test_env)
    assert get_error_codes(test_env) == {injected_fault.code}
    assert injected_fault.broken_feature not in get_working_features(test_env)


def test_a_block_with_bom_crlf_and_invalid_utf8_loads_completely(test_env, installed):
    test_env.replace_text(AGENTS, END, f"Caf\udce9 rule.\n{END}")
    test_env.write_file(AGENTS, "\ufeff" + test_env.read_file(AGENTS).replace("\n", "\r\n"))
    assert (
        get_codes(run_doctor(test_env)) == set() and get_working_features(test_env) == ALL_FEATURES
    )


def test_an_invalid_config_is_attributed_to_the_correct_file(test_env, installed):
    def get_reported_file():
        finding = get_single_finding(
            run_doctor(test_env, code=1, RUST_BACKTRACE="1"), "config-invalid"
        )
        assert "backtrace" not in finding["cause"]
        return finding["file"]

    prepend_text(test_env, CONFIG, 'sandbox_mode = "none"\n')
    assert get_reported_file() == CONFIG
    for invalid_text in ('sandbox_mode = "none"\n', "[[["):
        test_env.configure_codex(first=invalid_text)
        assert get_reported_file() == str(test_env.user_config)


@pytest.mark.parametrize("is_profile", [False, True])
def test_another_scope_in_which_codex_cannot_start_names_its_file(test_env, installed, is_profile):
    path = test_env.codex_home / "work.config.toml" if is_profile else f"src/{CONFIG}"
    server = f'[mcp_servers.a]\ncommand = "touch"\nargs = ["{test_env.bin}/ran"]\nrequired = true\n'
    test_env.write_file(path, server)
    assert get_codes(run_doctor(test_env)) == set() and snapshot_directory(test_env.bin) == {}
    test_env.write_file(path, 'sandbox_mode = "none"\n')
    test_env.run_turn(None, *["-p", "work"] * is_profile, cwd=test_env.repo / "src", code=1)
    finding = get_single_finding(run_doctor(test_env, code=1), "config-invalid")
    assert finding["file"] == str(path) and ("work" if is_profile else "src") in finding["cause"]


@pytest.mark.parametrize(
    "name, text, code",
    [
        ("config.toml", 'sandbox_mode = "none"', "config-invalid"),
        ("requirements.toml", "=", "config-invalid"),
        ("requirements.toml", "allow_managed_hooks_only = true", "hook-disabled"),
        ("requirements.toml", "features.hooks = false", "hook-disabled"),
    ],
)
def test_an_administrators_file_is_named_as_the_cause(test_env, guarded, name, text, code):
    prefix = prepare_system_file(test_env, name, text)
    report = test_env.run_command(*prefix, "orchestrator", "doctor", "--json", code=1).json
    assert get_codes(report) == {code}
    assert get_single_finding(report, code)["file"] == f"/etc/codex/{name}"


def test_a_launcher_that_sets_another_codex_home_is_the_only_finding(test_env):
    test_env.configure_codex()
    test_env.run_cli("init", "--user")
    test_env.write_file(test_env.root / "other/config.toml", test_env.user_config.read_text())
    launcher = f'#!/bin/sh\nCODEX_HOME={test_env.root}/other exec {CODEX_BIN}/codex "$@"\n'
    test_env.write_file(test_env.bin / "codex", launcher)
    (test_env.bin / "codex").chmod(0o755)
    (finding,) = run_doctor(test_env, "--user", code=1)["findings"]
    assert (finding["code"], finding["file"]) == ("codex-home-differs", f"{test_env.root}/other")


def test_a_personal_skill_of_the_same_name_is_a_note(test_env, installed):
    path = test_env.home / ".agents/skills/mine/SKILL.md"
    test_env.write_file(path, test_env.read_file(SKILL))
    assert get_single_finding(run_doctor(test_env), "skill-duplicated")["file"] == str(path)


def test_ci_allows_every_key_that_codex_supports(test_env, installed):
    with start_app_server(test_env) as app:
        effective_config = app.send_request("config/read", cwd=str(test_env.repo))["config"]
    assert len(effective_config) > 100 and effective_config.keys() <= versions.read_role_keys()
    assert effective_config["agents"].keys() <= versions.AGENTS_KEYS


@pytest.mark.parametrize("directory", [".agents", ".codex"])
def test_a_linked_directory_stops_every_command(test_env, installed, directory):
    def can_run_commands():
        return (
            "ran-2"
            in test_env.run_turn(
                make_sequence_script(make_shell_call("echo ran-$((1+1))")), "-s", "workspace-write"
            ).tool_outputs
        )

    if not can_run_commands():
        pytest.skip("Codex's sandbox cannot start on this machine")
    replace_with_symlink(test_env, directory)
    assert not can_run_commands() and get_error_codes(test_env) == {"folder-symlinked"}


def test_it_starts_no_mcp_server(test_env, installed):
    server = '[mcp_servers.{0}]\ncommand = "touch"\nargs = ["{1}/{0}"]\nrequired = true\n'
    test_env.configure_codex(last=server.format("of-user", test_env.bin))
    test_env.append_text(CONFIG, server.format("of-project", test_env.bin))
    assert get_codes(run_doctor(test_env)) == set() and snapshot_directory(test_env.bin) == {}
    test_env.run_command("codex", "debug", "prompt-input", code=None)
    assert set(snapshot_directory(test_env.bin)) == {"of-user", "of-project"}


@pytest.mark.parametrize(
    "script, code",
    [
        ("import time; time.sleep(60)", "codex-timeout"),
        ("print('hello')", "codex-unreadable"),
        ("print('[1]')", "codex-unreadable"),
        ("""print('{"id": "initialize", "result": 1}')""", "codex-unreadable"),
        ("raise SystemExit(3)", "codex-unreadable"),
    ],
)
def test_a_codex_timeout_or_malformed_response_is_reported(
    test_env, installed, monkeypatch, script, code
):
    test_env.install_program("codex", script)
    monkeypatch.setattr("scaffold.codex.user_catalog._TIMEOUT_SECONDS", 1)
    assert get_error_codes(test_env, "--timeout", "1" if code == "codex-timeout" else "60") == {
        code
    }


def test_a_codex_outside_the_tested_range(test_env, installed, monkeypatch):
    test_env.configure_codex(first=USER_ASTRA_CONFIG)
    monkeypatch.setattr(versions, "MAX_TESTED_VERSION", "0.100.0")
    assert run_doctor(test_env)["findings"] == []
    (test_env.repo / LUNA).unlink()
    assert (
        "update orchestrator"
        in get_single_finding(run_doctor(test_env, code=1), "codex-untested")["fix"]
    )
    monkeypatch.setattr(versions, "MIN_VERSION", "9.0.0")
    assert (
        get_single_finding(run_doctor(test_env, code=1), "codex-old")["fix"]
        == "Run `codex update`."
    )


# Models


def test_a_role_without_its_model_is_noted_with_the_one_that_it_gets(test_env, installed):
    test_env.replace_text(".codex/agents/sol-escalation.toml", 'model = "gpt-6.2-sol"\n', "")
    turn = test_env.run_turn(
        make_delegation_script(make_spawn_call(agent_type="sol-escalation", fork_turns="none"))
    )
    assert (
        f"gets {turn.profiles[0][0]}."
        in get_single_finding(run_doctor(test_env), "role-inherits")["cause"]
    )


def test_a_catalog_that_lacks_a_model_gets_a_compatible_fix(test_env, installed):
    install_catalog(
        test_env, lambda models: [entry for entry in models if entry["slug"] != "gpt-6.2-sol"]
    )
    finding = get_single_finding(run_doctor(test_env, code=1), "model-missing")
    assert finding["fix"] == "Run `orchestrator upgrade --model sol=gpt-6.1-sol`."
    run_suggested_fix(test_env, finding)
    assert get_codes(run_doctor(test_env)) == set()


def test_a_retired_model_gets_the_command_that_makes_spawns_work_again(test_env):
    test_env.write_file(NESTED, "Last nested rule.\n")
    test_env.run_cli("init", "--model", "luna=gpt-5.6-luna")
    install_catalog(
        test_env, lambda models: [entry for entry in models if entry["slug"] != "gpt-5.6-luna"]
    )
    assert (
        test_env.run_turn(
            make_delegation_script(make_spawn_call(agent_type="sol-escalation", fork_turns="none"))
        ).profiles
        == []
    )
    report = run_doctor(test_env, code=1)
    assert (
        get_single_finding(report, "model-missing")["fix"]
        == get_single_finding(report, "spawn-model-missing")["fix"]
    )
    run_suggested_fix(test_env, get_single_finding(report, "model-missing"))
    assert (
        get_codes(run_doctor(test_env)) == set() and get_working_features(test_env) == ALL_FEATURES
    )


@pytest.mark.parametrize(
    "options, note",
    [
        ("--model luna=my-luna", "model-custom"),
        ("--variant v1", "model-superseded"),
        ("--parent astra --model astra=gpt-5.5", "spawn-unconfirmed"),
    ],
)
def test_notes_are_not_failures(test_env, options, note):
    test_env.configure_codex()
    test_env.run_cli("init", *options.split())
    assert note in get_codes(run_doctor(test_env), "note")


def test_the_parent_that_codex_will_run_is_not_the_one_assumed(test_env, installed):
    test_env.configure_codex(first='model = "gpt-6-luna"\n')
    finding = get_single_finding(run_doctor(test_env), "parent-differs")
    assert "--parent luna" in finding["fix"] and finding["file"] == str(test_env.user_config)
    run_suggested_fix(test_env, finding)
    assert run_doctor(test_env)["findings"] == []


def test_codexs_default_counts_as_the_parent(test_env, installed):
    model = test_env.run_turn(make_sequence_script()).parent[0].profile[0]
    causes = [finding["cause"] for finding in run_doctor(test_env)["findings"]]
    expected = f"Codex will run {model} as the parent, by default."
    assert [cause[: len(expected)] for cause in causes] == ([] if "astra" in model else [expected])


# User-level installs


def test_a_user_level_setup_needs_no_trust_and_is_found_from_a_project(test_env):
    test_env.write_file(NESTED, "Last nested rule.\n")
    test_env.configure_codex(trust=None)
    test_env.run_cli("init", "--user", "--parent", "sol")
    assert get_working_features(test_env) == ALL_FEATURES
    assert list_codes(run_doctor(test_env, "--user")) == ["not-enforced"]
    report = run_doctor(test_env)
    assert (list_codes(report), report["level"]) == (["not-enforced"], "user")
    assert "your user-level one is in effect" in report["in_effect"]

    test_env.write_file(test_env.codex_home / "AGENTS.override.md", "")
    assert (
        "block" in get_working_features(test_env)
        and get_codes(run_doctor(test_env, "--user")) == set()
    )
    test_env.write_file(test_env.codex_home / "AGENTS.override.md", "Mine.\n")
    assert "block" not in get_working_features(test_env) and get_error_codes(
        test_env, "--user"
    ) == {"block-hidden"}
    (test_env.codex_home / "AGENTS.override.md").unlink()

    (role := test_env.codex_home / "agents/luna-worker.toml").unlink()
    finding = get_single_finding(run_doctor(test_env, code=1), "role-missing")
    assert "role" not in get_working_features(test_env) and finding["file"] == str(role)
    run_suggested_fix(test_env, finding)
    assert list_codes(run_doctor(test_env)) == ["not-enforced"]


def test_project_roles_and_settings_override_the_user_level(test_env):
    test_env.write_file(NESTED, "")
    test_env.configure_codex()
    test_env.run_cli("init", "--user", "--parent", "sol")
    test_env.write_file(".codex/agents/a.toml", DUPLICATE_ROLE)
    assert "role" not in get_working_features(test_env) and get_codes(
        run_doctor(test_env), "note"
    ) == {"role-shadowed", "not-enforced"}
    (test_env.repo / ".codex/agents/a.toml").unlink()
    test_env.write_file(CONFIG, '[agents]\ndefault_subagent_model = "gpt-5.4-mini"\n')
    assert "role" not in get_working_features(test_env)
    assert get_single_finding(run_doctor(test_env, code=1), "spawn-model-missing")["file"] == str(
        test_env.repo / CONFIG
    )
    assert get_codes(run_doctor(test_env, "--user")) == set()


def test_with_both_levels_the_effective_one_is_reported(test_env, guarded):
    test_env.run_cli("init", "--user", "--guard")
    approve_hooks(test_env)
    project, user = run_doctor(test_env), run_doctor(test_env, "--user")
    assert (project["findings"], project["level"]) == ([], "project")
    assert "the project's own is in effect" in project["in_effect"]
    assert user["findings"] == [] and "and not this one" in user["in_effect"]


# Hooks


def is_guarded(test_env, **options):
    """Return True if the parent prompt names its model and a bare spawn gets the default role."""
    turn = test_env.run_turn(make_delegation_script(make_spawn_call(fork_turns="none")), **options)
    return "The active model is" in turn.parent[0].text and "smallest" in turn.children[0].text


def test_hooks_unapproved_approved_off_path_changed_and_deleted(test_env, guarded):
    assert not is_guarded(test_env) and get_error_codes(test_env) == {"hook-unapproved"}
    approve_hooks(test_env)
    assert is_guarded(test_env) and run_doctor(test_env)["findings"] == []
    off_path = test_env.make_env_without("orchestrator-hook")
    assert not is_guarded(test_env, env=off_path) and get_error_codes(test_env, **off_path) == {
        "hook-not-on-path"
    }
    test_env.replace_text(HOOKS, '"timeout": 60', '"timeout": 61')
    assert not is_guarded(test_env) and get_error_codes(test_env) == {"hook-changed"}
    (test_env.repo / HOOKS).unlink()
    assert not is_guarded(test_env) and get_error_codes(test_env) == {"hook-missing"}


def test_only_the_entries_that_an_upgrade_adds_need_approval(test_env, guarded):
    approve_hooks(test_env)
    test_env.run_cli("upgrade", "--session-budget", "5")
    cause = get_single_finding(run_doctor(test_env, code=1), "hook-unapproved")["cause"]
    assert 'PreToolUse ".*"' in cause and "PostModelRequest" in cause
    assert "spawn_agent" not in cause and "UserPromptSubmit" not in cause


def test_an_approval_persists_after_an_upgrade_to_routed(test_env, guarded):
    approve_hooks(test_env)
    test_env.run_cli("upgrade", "--to", "routed")
    assert run_doctor(test_env)["findings"] == []


@pytest.mark.parametrize(
    "path, old, new, expected",
    [
        (HOOKS, ".*spawn_agent", "spawn_agent", {"hook-missing"}),
        (HOOKS, ".*spawn_agent", "spawn_.*", set()),
        (HOOKS, '"orchestrator-hook', f'"{Path(sys.executable).parent}/orchestrator-hook', set()),
        (HOOKS, '"orchestrator-hook', '"env orchestrator-hook', set()),
        (GUARD, '"default_role"', '"other"', {"settings-invalid"}),
        (CONFIG, "[agents]", "[features]\nhooks = false\n[agents]", {"hook-disabled"}),
    ],
)
def test_an_edited_guard_fails_exactly_when_it_stops_working(
    test_env, guarded, path, old, new, expected
):
    test_env.write_file(path, test_env.read_file(path).replace(old, new))
    approve_hooks(test_env)
    assert (
        is_guarded(test_env) == (not expected)
        and get_codes(run_doctor(test_env, code=len(expected))) == expected
    )


@pytest.mark.parametrize(
    "old, new, reason",
    [
        ("{", "\ufeff{", "byte order mark"),
        ("{", '{"$schema": "x",', "unknown field `$schema`"),
        ('"timeout": 60', '"timeout": "60"', "invalid type: string"),
    ],
)
def test_a_hooks_file_that_codex_rejects_gets_its_reason(test_env, guarded, old, new, reason):
    test_env.replace_text(HOOKS, old, new)
    report = run_doctor(test_env, code=1)
    assert not is_guarded(test_env, hooks=True) and get_codes(report) == {"hook-rejected"}
    assert reason in get_single_finding(report, "hook-rejected")["cause"]


def test_hooks_in_two_files_are_a_note(test_env, guarded):
    test_env.append_text(CONFIG, INLINE_HOOK)
    approve_hooks(test_env)
    assert "hooks from both" in str(test_env.run_turn(make_sequence_script()).warnings)
    assert get_codes(run_doctor(test_env), "note") == {"hooks-split"}


def test_in_a_linked_worktree_codex_reads_the_main_checkouts_hooks(test_env):
    test_env.configure_codex()
    test_env.commit_all()
    test_env.run_command(
        "git", "worktree", "add", "-qb", "side", linked := test_env.root / "linked"
    )
    test_env.run_cli("init", linked, "--guard")
    report = run_doctor(test_env, linked, code=1)
    assert not is_guarded(test_env, cwd=linked, hooks=True) and get_codes(report) == {
        "hook-in-worktree"
    }
    assert get_single_finding(report, "hook-in-worktree")["file"] == str(test_env.repo / HOOKS)
    assert run_doctor(test_env, linked, "--ci")["findings"] == []
    test_env.commit_all(linked)
    test_env.run_command("git", "merge", "side")
    approve_hooks(test_env)
    assert is_guarded(test_env, cwd=linked) and run_doctor(test_env, linked)["findings"] == []


@pytest.mark.parametrize("has_hook", [True, False])
def test_a_daemon_keeps_the_path_that_it_started_with(test_env, guarded, has_hook):
    """Use an app server as the daemon: `daemon start` copies Codex and starts its updater."""
    approve_hooks(test_env)
    env = (
        test_env.variables
        if has_hook
        else test_env.variables | test_env.make_env_without("orchestrator-hook")
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["codex", "app-server"], env=env, **pipes) as server:
        test_env.write_file(
            test_env.codex_home / "app-server-daemon/daemon.pid", f'{{"pid": {server.pid}}}'
        )
        fixes = [entry["fix"] for entry in run_doctor(test_env, code=int(not has_hook))["findings"]]
        server.kill()
    assert fixes == ([] if has_hook else ["Run `codex app-server daemon restart` in this shell."])
    assert run_doctor(test_env)["findings"] == []
