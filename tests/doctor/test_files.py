"""Test doctor's static file checks, without Codex."""

import os
import shutil
from unittest import mock

import pytest
import yaml

from scaffold.codex import instructions
from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG, GUARD, HOOKS, ROUTING, STATE, WORKERS
from scaffold.doctor.finding import FindingCode
from scaffold.setup import bundled
from tests.doctor.injected_faults import (
    DUPLICATE_ROLE,
    FAULTS,
    NESTED,
    DetectionSource,
    get_codes,
    get_single_finding,
    install_with_nested_instructions,
    prepend_text,
    replace_with_symlink,
    run_suggested_fix,
)
from tests.support.environment import BEGIN, DATA, END, LUNA, PROJECT, SKILL, snapshot_directory

USER_ROLE = ".codex/agents/critic.toml"


def run_doctor_ci(test_env, *arguments, code=0):
    return test_env.run_cli("doctor", "--ci", "--json", *arguments, code=code).json


def run_doctor_without_codex(test_env, *arguments, code=0):
    with mock.patch.dict(os.environ, test_env.make_env_without("codex")):
        return test_env.run_cli("doctor", "--json", *arguments, code=code).json


@pytest.fixture
def installed(test_env):
    install_with_nested_instructions(test_env)


@pytest.mark.parametrize("injected_fault", FAULTS.values(), ids=FAULTS)
def test_each_fault_is_detected_only_with_its_detection_source(test_env, installed, injected_fault):
    injected_fault.inject(test_env)
    in_files, on_machine = (
        injected_fault.detection_source is DetectionSource.FILES,
        injected_fault.detection_source is not DetectionSource.CODEX,
    )
    assert get_codes(run_doctor_ci(test_env, code=int(in_files))) == (
        {injected_fault.code} if in_files else set()
    )
    report = run_doctor_without_codex(test_env, code=int(on_machine))
    assert get_codes(report) == ({injected_fault.code} if on_machine else set())


@pytest.mark.parametrize("variant", bundled.load_template_data().variants)
def test_a_fresh_install_passes_in_ci(test_env, variant):
    test_env.run_cli("init", "--variant", variant)
    is_preserved = bundled.load_template_data().variants[variant].successor is not None
    report = run_doctor_ci(test_env)
    assert get_codes(report, "note") == ({"model-superseded"} if is_preserved else set())
    assert (report["asked_codex"], report["skipped"]) == (False, [])
    run_doctor_ci(test_env, "--strict", code=int(is_preserved))


@pytest.mark.parametrize("preset", ["cheap", "balanced", "thorough"])
def test_each_preset_passes_strictly_in_ci(test_env, preset):
    test_env.run_cli("init", "--preset", preset)
    assert run_doctor_ci(test_env, "--strict")["findings"] == []


def test_ci_ignores_the_machine_and_writes_nothing(test_env):
    test_env.run_cli("init", "--guard")
    expected, before = run_doctor_ci(test_env), snapshot_directory(test_env.repo)
    test_env.install_program("codex", f"open({str(test_env.repo / 'ran')!r}, 'w')")
    test_env.write_file(
        test_env.codex_home / "models_cache.json", '{"models": [{"slug": "other"}]}'
    )
    for config_text in (
        "[[[",
        'model = "x"\nmodel_reasoning_effort = "y"\nproject_doc_max_bytes = 9\n',
    ):
        test_env.user_config.write_text(config_text)
        with mock.patch.dict(os.environ, PATH=str(test_env.bin)):
            assert run_doctor_ci(test_env) == expected
    assert expected["findings"] == [] and snapshot_directory(test_env.repo) == before


def test_ci_does_not_fall_back_to_a_user_level_setup(test_env):
    test_env.run_cli("init", "--user")
    assert get_codes(run_doctor_ci(test_env, code=1)) == {"not-installed"}
    assert run_doctor_ci(test_env, "--user")["level"] == "user" and run_doctor_ci(
        test_env, test_env.codex_home
    ) == run_doctor_ci(test_env, "--user")


def test_a_batch_continues_after_a_failure(test_env):
    for name in ("good", "bad"):
        test_env.run_command("git", "init", "-q", test_env.root / name)
        test_env.run_cli("init", test_env.root / name)
    (test_env.root / "bad" / LUNA).unlink()
    directories = [test_env.root / name for name in ("gone", "bad", "good", "good/.codex")]
    report = run_doctor_ci(test_env, *directories, code=2)
    assert [repository["exit_code"] for repository in report["repositories"]] == [2, 1, 0]
    run = test_env.run_cli("doctor", "--ci", *directories, code=2)
    assert "3 repositories: 1 ok, 1 need attention, 1 refused." in run.out
    assert "gone is not a directory" in run.err and "[role-missing]" in run.out


def test_a_subdirectory_resolves_to_the_enclosing_project(test_env, installed):
    assert run_doctor_ci(test_env, "src") == run_doctor_ci(test_env) and run_doctor_ci(test_env)[
        "dir"
    ] == str(test_env.repo)
    assert "not a directory" in test_env.assert_rejected("doctor", "--ci", "src/gone")


def test_a_fix_for_another_project_acts_on_that_project(test_env, installed):
    other = test_env.root / "it's $other"
    test_env.run_cli("init", other)
    (other / "src").mkdir()
    for project in (test_env.repo, other):
        (project / LUNA).unlink()
    before = snapshot_directory(test_env.repo)
    run_suggested_fix(
        test_env, get_single_finding(run_doctor_ci(test_env, other / "src", code=1), "role-missing")
    )
    assert (
        run_doctor_ci(test_env, other)["findings"] == []
        and snapshot_directory(test_env.repo) == before
    )
    assert (
        "`orchestrator sync --restore`"
        in get_single_finding(run_doctor_ci(test_env, "src", code=1), "role-missing")["fix"]
    )


def test_corrupt_or_missing_install_state_is_reported(test_env, installed):
    test_env.write_file(STATE, "{")
    assert get_single_finding(run_doctor_ci(test_env, code=1), "record-damaged")["file"] == STATE
    assert get_codes(run_doctor_without_codex(test_env), "note") == {"record-damaged"}
    (test_env.repo / STATE).unlink()
    test_env.run_cli("sync")
    (test_env.repo / ANSWERS).unlink()
    assert get_single_finding(run_doctor_ci(test_env, code=1), "record-damaged")["file"] == ANSWERS


def test_deleted_managed_settings_are_notes(test_env, installed):
    original_config = test_env.read_file(CONFIG)
    test_env.write_file(CONFIG, original_config.partition("[features")[0])
    assert (
        "min_wait_timeout_ms"
        in get_single_finding(run_doctor_ci(test_env), "setting-deleted")["cause"]
    )
    (test_env.repo / CONFIG).unlink()
    findings = run_doctor_ci(test_env)["findings"]
    assert [finding["code"] for finding in findings] == ["setting-deleted"] * 2
    run_suggested_fix(test_env, findings[0])
    assert test_env.read_file(CONFIG) == original_config


def test_a_misspelt_model_is_a_note_in_ci_and_a_newer_one_is_not(test_env, installed):
    test_env.replace_text(LUNA, "gpt-6-luna", "gpt-6-lunna")
    assert (
        "Did you mean gpt-6-luna?"
        in get_single_finding(run_doctor_ci(test_env), "model-custom")["cause"]
    )
    test_env.replace_text(LUNA, "gpt-6-lunna", "gpt-7-luna")
    assert run_doctor_ci(test_env)["findings"] == []


def test_a_superseded_model_is_moved_within_its_family(test_env):
    test_env.run_cli("init", "--variant", "v2")
    assert "--model terra=gpt-6.1-terra" in str(run_doctor_ci(test_env)["findings"])


@pytest.mark.parametrize("seconds", ["nan", "-nan", "inf", "0", "-1", "soon"])
def test_an_invalid_timeout_is_rejected(test_env, seconds):
    assert "--timeout" in test_env.assert_rejected("doctor", f"--timeout={seconds}")


def test_a_trust_string_is_rejected_with_the_correct_syntax(test_env, installed):
    test_env.user_config.write_text('[projects]\n"/x" = "trusted"\n')
    assert '[projects."/x"]' in test_env.assert_rejected("doctor")


def test_without_codex_skipped_checks_are_reported(test_env, installed):
    assert "hook approval (Codex is not on PATH)" in run_doctor_without_codex(test_env)["skipped"]


def test_a_codex_in_the_repository_is_never_run(test_env, installed):
    test_env.install_program("codex", f"open({str(test_env.repo / 'ran')!r}, 'w')")
    (test_env.bin / "codex").rename(test_env.repo / "codex")
    with mock.patch.dict(
        os.environ, PATH=os.pathsep.join((".", "", test_env.make_env_without("codex")["PATH"]))
    ):
        assert not test_env.run_cli("doctor", "--json").json["asked_codex"]
    assert not (test_env.repo / "ran").exists()


@pytest.mark.parametrize("saved", ["crlf", "no final newline", "bom"])
def test_crlf_bom_and_missing_final_newline_pass(test_env, saved):
    test_env.run_cli("init", "--variant", "routed")
    for path in (AGENTS, CONFIG, GUARD, ROUTING, STATE, ".codex/agents/implementer.toml"):
        text = test_env.read_file(path)
        forms = {"crlf": text.replace("\n", "\r\n"), "bom": "\ufeff" + text}
        test_env.write_file(path, forms.get(saved, text.rstrip("\n")))
    assert run_doctor_ci(test_env)["findings"] == []


@pytest.mark.parametrize("directory", ["format-1", "routed-0.1.0"])
def test_what_0_1_0_installed_passes_once_its_routing_rules_are_converted(test_env, directory):
    for stored in (DATA / directory).glob("*.txt"):
        test_env.write_file(stored.stem.replace("__", "/"), stored.read_text())
    if directory.startswith("routed"):
        finding = get_single_finding(run_doctor_ci(test_env, code=1), "settings-invalid")
        run_suggested_fix(test_env, finding)
    assert get_codes(run_doctor_ci(test_env)) == set()


def test_the_files_of_an_undone_upgrade_are_orphans(test_env, installed):
    test_env.commit_all()
    test_env.run_cli("upgrade", "--guard")
    test_env.run_command("git", "reset", "--hard")
    findings = run_doctor_ci(test_env, code=1)["findings"]
    assert sorted((finding["code"], finding["file"]) for finding in findings) == [
        ("orphaned", HOOKS),
        ("orphaned", GUARD),
    ]
    run_suggested_fix(test_env, findings[0])
    assert run_doctor_ci(test_env)["findings"] == []


# Config layers


def test_a_lone_minimum_wait_is_compared_with_codexs_default(test_env, installed):
    test_env.write_file(CONFIG, "[features.multi_agent_v2]\nmin_wait_timeout_ms = 300000\n")
    finding = get_single_finding(run_doctor_ci(test_env, code=1), "config-invalid")
    assert finding["file"] == CONFIG and "Codex's default" in finding["cause"]


@pytest.mark.parametrize(
    "text, code",
    [
        ("=", "config-invalid"),
        ("agents.x = 1", "config-invalid"),
        ('model_catalog_json = "none.json"', "config-invalid"),
        ("features.multi_agent_v2.max_wait_timeout_ms = 60000", "config-invalid"),
        ('agents.default_subagent_model = "gpt-5.4-mini"', "spawn-model-missing"),
    ],
)
def test_a_subdirectory_is_checked_in_ci_and_a_profile_only_locally(test_env, text, code):
    test_env.run_cli("init")
    test_env.write_file(f"src/{CONFIG}", text)
    finding = get_single_finding(run_doctor_ci(test_env, code=1), code)
    assert finding["file"] == f"src/{CONFIG}" and " in src" in finding["cause"]
    assert str(test_env.repo) not in finding["cause"] or text == "="
    test_env.write_file(f"src/{CONFIG}", "")
    test_env.write_file(test_env.codex_home / "work.config.toml", text)
    assert run_doctor_ci(test_env)["findings"] == []


def test_a_rule_that_is_not_enforced_is_a_note_that_names_every_cause(test_env):
    for name in ("critic", "auditor"):
        role = f'name = "{name}"\ndescription = "d"\ndeveloper_instructions = "i"\n'
        test_env.write_file(f".codex/agents/{name}.toml", role)
    test_env.run_cli("init")
    cause = get_single_finding(run_doctor_ci(test_env), "not-enforced")["cause"]
    assert "critic" in cause and "auditor" in cause
    test_env.run_cli("upgrade", "--guard")
    assert run_doctor_ci(test_env)["findings"] == []


def test_another_providers_parent_model_is_no_error(test_env):
    test_env.configure_codex()
    test_env.write_file(CONFIG, 'model = "openai/gpt-6.2-sol"\n')
    test_env.run_cli("init")
    assert get_codes(test_env.run_cli("doctor", "--json").json) == set()


def test_bedrocks_slugs_are_known_in_ci(test_env):
    test_env.run_cli("init", "--model", "luna=openai.gpt-6-luna")
    test_env.write_file(CONFIG, test_env.read_file(CONFIG).replace('"gpt-6', '"openai.gpt-6'))
    assert get_codes(run_doctor_ci(test_env), "note") <= {"not-enforced"}


# --strict


@pytest.mark.parametrize(
    "options, path, old, new",
    [
        ("", LUNA, "gpt-6-luna", "gpt-6-astra"),
        ("", LUNA, '"high"', '"xhigh"'),
        ("", CONFIG, '"high"', '"xhigh"'),
        ("--parent astra", CONFIG, '"low"', '"xhigh"'),
        ("--variant routed", ROUTING, '"xhigh"', '"high"'),
        ("--variant routed", ".codex/agents/implementer.toml", "name =", 'model = "gpt-7"\nname ='),
        ("--variant claude-lead", WORKERS, '"medium"', '"high"'),
    ],
)
def test_strict_fails_on_an_edited_model_or_effort(test_env, options, path, old, new):
    test_env.run_cli("init", *options.split())
    test_env.replace_text(path, old, new)
    assert get_codes(run_doctor_ci(test_env)) == set()
    finding = get_single_finding(run_doctor_ci(test_env, "--strict", code=1), "answers-differ")
    assert finding["file"] == path


def test_strict_accepts_recorded_answers_and_other_edits_but_no_note(test_env):
    test_env.run_cli("init", "--effort", "luna-worker=xhigh", "--add-role", "critic=Reviews")
    test_env.write_file(USER_ROLE, DUPLICATE_ROLE.replace("luna-worker", "critic"))
    test_env.replace_text(USER_ROLE, "gpt-5.5", "gpt-6-luna")
    test_env.replace_text(LUNA, 'description = "', 'description = "Mine. ')
    assert run_doctor_ci(test_env, "--strict")["findings"] == []
    prepend_text(test_env, AGENTS, "Never spawn subagents.\n")
    assert test_env.run_cli("doctor", "--ci", "--strict", code=1).out.endswith(
        "1 problem to fix.\n"
    )


# The block


def test_an_emptied_block_is_missing_and_markers_are_a_conflict(test_env, installed):
    test_env.replace_text(AGENTS, END, f"<<<<<<< mine\na\n=======\nb\n>>>>>>> theirs\n{END}")
    assert get_codes(run_doctor_ci(test_env, code=1)) == {"block-conflict"}
    test_env.write_file(AGENTS, f"{BEGIN}\n\n{END}\n")
    assert get_codes(run_doctor_ci(test_env, code=1)) == {"block-missing"}


def test_the_block_is_found_after_an_unclosed_fence(test_env, installed):
    prepend_text(test_env, AGENTS, "```sh\nmake\n")
    assert run_doctor_ci(test_env)["findings"] == []


def test_user_rules_about_subagents_are_reported(test_env, installed):
    prepend_text(test_env, AGENTS, "# Style\n\nNever spawn subagents.\n")
    assert (
        'line 3: "Never spawn subagents."'
        in get_single_finding(run_doctor_ci(test_env), "own-rules")["cause"]
    )


@pytest.mark.parametrize("lines", [5900, 6100, 20_000])
def test_a_nested_file_truncated_before_install_is_a_note(test_env, lines):
    test_env.write_file(NESTED, "Rule.\n" * lines)
    test_env.run_cli("init")
    assert get_single_finding(run_doctor_ci(test_env), "nested-cut")["file"] == NESTED


def test_a_file_truncated_by_the_install_is_not_masked_by_a_larger_one(test_env, installed):
    test_env.write_file("big/AGENTS.md", "Rule.\n" * 9000)
    test_env.write_file(NESTED, "Rule.\n" * 5400)
    assert get_single_finding(run_doctor_ci(test_env, code=1), "nested-cut")["file"] == NESTED


def test_truncated_text_after_the_block_is_a_note(test_env):
    test_env.run_cli("init")
    test_env.append_text(AGENTS, "Rule.\n" * 5400)
    assert "text-cut" in get_codes(run_doctor_ci(test_env), "note")


# Skills and roles


def test_the_fix_repairs_front_matter_corrupted_by_a_formatter(test_env, installed):
    _, front, body = test_env.read_file(SKILL).split("---\n", 2)
    test_env.write_file(SKILL, f"{'_' * 70}\n\n## {' '.join(front.split())}\n{body}")
    run_suggested_fix(
        test_env, get_single_finding(run_doctor_ci(test_env, code=1), "skill-not-loaded")
    )
    assert run_doctor_ci(test_env)["findings"] == []


def test_a_role_file_may_be_renamed_but_not_replaced_by_a_nested_one(test_env, installed):
    (test_env.repo / LUNA).rename(moved := test_env.repo / ".codex/agents/other.toml")
    assert run_doctor_ci(test_env)["findings"] == []
    test_env.append_text(moved, 'modle = "x"\n')
    assert (
        "Did you mean model?"
        in get_single_finding(run_doctor_ci(test_env, code=1), "role-malformed")["cause"]
    )
    moved.unlink()
    test_env.write_file("src/.codex/agents/a.toml", DUPLICATE_ROLE)
    run_suggested_fix(test_env, get_single_finding(run_doctor_ci(test_env, code=1), "role-missing"))
    assert get_codes(run_doctor_ci(test_env, code=1)) == {"role-shadowed"}


def test_an_added_role_is_checked_like_a_managed_role(test_env):
    test_env.run_cli("init", "--add-role", "critic=Reviews of a plan")
    assert run_doctor_ci(test_env)["findings"] == []
    test_env.write_file(
        USER_ROLE,
        DUPLICATE_ROLE.replace("luna-worker", "critic") + 'model_reasoning_effort = "max"\n',
    )
    assert (
        get_single_finding(run_doctor_ci(test_env, code=1), "effort-unsupported")["file"]
        == USER_ROLE
    )
    test_env.append_text(USER_ROLE, "colour = 1\n")
    assert (
        get_single_finding(run_doctor_ci(test_env, code=1), "role-malformed")["file"] == USER_ROLE
    )
    (test_env.repo / USER_ROLE).unlink()
    run_suggested_fix(test_env, get_single_finding(run_doctor_ci(test_env, code=1), "role-missing"))
    assert run_doctor_ci(test_env)["findings"] == []


def test_an_added_role_at_user_level_passes_locally_but_not_in_ci(test_env):
    test_env.configure_codex()
    test_env.run_cli("init", "--add-role", "critic=Reviews of a plan")
    (test_env.codex_home / "agents").mkdir()
    (test_env.repo / USER_ROLE).rename(test_env.codex_home / "agents/critic.toml")
    assert get_codes(run_doctor_without_codex(test_env)) == set() and get_codes(
        run_doctor_ci(test_env, code=1)
    ) == {"role-missing"}


@pytest.mark.parametrize(
    "path, key, severity",
    [
        (LUNA, "model_provider", "error"),
        (LUNA, "sandbox_mode", "note"),
        (USER_ROLE, "model_provider", "note"),
    ],
)
def test_a_key_that_codex_ignores_in_a_role_is_reported(test_env, installed, path, key, severity):
    test_env.write_file(USER_ROLE, DUPLICATE_ROLE.replace("luna-worker", "critic"))
    test_env.append_text(path, f'{key} = "read-only"\n')
    report = run_doctor_ci(test_env, code=int(severity == "error"))
    finding = get_single_finding(report, "role-key-ignored")
    assert (finding["file"], finding["severity"]) == (path, severity) and key in finding["cause"]


def test_a_second_skill_of_the_same_name_is_a_note(test_env, installed):
    test_env.write_file(copy := ".agents/skills/old/copy/SKILL.md", test_env.read_file(SKILL))
    assert get_single_finding(run_doctor_ci(test_env), "skill-duplicated")["file"] == copy


# Models and settings


def test_a_spawn_model_newer_than_this_release_passes_in_ci(test_env, installed):
    test_env.replace_text(CONFIG, "gpt-6-luna", "gpt-6.1-luna")
    assert run_doctor_ci(test_env)["findings"] == []


@pytest.mark.parametrize("is_user_defined", [True, False])
def test_a_command_is_offered_only_for_a_pin_that_it_would_change(test_env, is_user_defined):
    if is_user_defined:
        test_env.write_file(CONFIG, 'model = "gpt-5.6-sol"\n')
    expected = "Set the model to" if is_user_defined else "upgrade --model sol="
    assert expected in test_env.run_cli("init", "--variant", "v1", "--dry-run").out
    assert expected in test_env.run_cli("init", "--variant", "v1").out
    (fix,) = (
        finding["fix"]
        for finding in run_doctor_ci(test_env)["findings"]
        if finding["file"] == CONFIG
    )
    assert expected in fix


def test_an_override_older_than_the_template_default_is_reported(test_env):
    test_env.run_cli("init", "--model", "sol=gpt-6.1-sol")
    run_suggested_fix(test_env, get_single_finding(run_doctor_ci(test_env), "model-overtaken"))
    assert run_doctor_ci(test_env)["findings"] == []


@pytest.mark.parametrize(
    "variant, path, old, new, code",
    [
        ("routed", ROUTING, "children = 4", "children = -1", "settings-invalid"),
        ("routed", ROUTING, '"ultra"', '"persistent"', "effort-unsupported"),
        ("routed", GUARD, '"roles": {', '"roles": 1, "x": {', "settings-invalid"),
        ("routed", HOOKS, '"SessionEnd"', '"Stop"', "hook-missing"),
        ("routed", HOOKS, "{", "\ufeff{", "hook-rejected"),
        ("routed", HOOKS, "{", "[", "hook-rejected"),
        ("claude-lead", WORKERS, '"medium"', '"ultra"', "effort-unsupported"),
        ("claude-lead", WORKERS, "effort =", "efort =", "settings-invalid"),
    ],
)
def test_an_edited_settings_file(test_env, variant, path, old, new, code):
    test_env.run_cli("init", "--variant", variant)
    test_env.replace_text(path, old, new)
    report = run_doctor_ci(test_env, code=1)
    assert get_codes(report) == {code} and get_single_finding(report, code)["file"] == path


@pytest.mark.parametrize(
    "command, is_found",
    [
        ("env orchestrator-hook", True),
        ("exec orchestrator-hook", True),
        ("LANG=C orchestrator-hook", True),
        ("$HOME/bin/orchestrator-hook", True),
        ("~/bin/orchestrator-hook", True),
        ("cd . && orchestrator-hook", True),
        ("$HOME/gone/orchestrator-hook", False),
        ("no-such-wrapper run orchestrator-hook", False),
    ],
)
def test_a_wrapped_hook_command_is_recognized(test_env, command, is_found):
    test_env.run_cli("init", "--guard")
    test_env.configure_codex()
    (test_env.home / "bin").mkdir()
    (test_env.home / "bin/orchestrator-hook").symlink_to(shutil.which("orchestrator-hook"))
    test_env.write_file(HOOKS, test_env.read_file(HOOKS).replace("orchestrator-hook", command))
    assert run_doctor_ci(test_env)["findings"] == []
    report = run_doctor_without_codex(test_env, code=int(not is_found))
    assert get_codes(report) == (set() if is_found else {"hook-not-on-path"})


# The repository


@pytest.mark.parametrize("directory", [".agents", ".codex"])
def test_a_linked_directory_is_an_error_even_if_it_leaves_the_repository(
    test_env, installed, directory
):
    replace_with_symlink(test_env, directory)
    assert get_codes(run_doctor_ci(test_env, code=1)) == {"folder-symlinked"}
    (test_env.repo / "real").rename(test_env.root / "outside")
    (test_env.repo / "real").symlink_to(test_env.root / "outside")
    assert get_codes(run_doctor_ci(test_env, code=1)) == {"folder-symlinked"}


def test_an_ignored_file_is_a_note_until_it_is_committed(test_env, installed):
    test_env.write_file(".gitignore", "luna-*\n")
    assert get_single_finding(run_doctor_ci(test_env), "git-ignored")["file"] == LUNA
    test_env.run_command("git", "add", "--force", LUNA)
    assert run_doctor_ci(test_env)["findings"] == []


def test_ci_disregards_the_exclude_files_of_the_clone_and_the_user(test_env, installed):
    test_env.write_file(".git/info/exclude", "luna-*\n")
    test_env.write_file(test_env.home / ".config/git/ignore", "sol-*\n")
    assert (
        "1 more" in get_single_finding(run_doctor_without_codex(test_env), "git-ignored")["cause"]
    )
    assert run_doctor_ci(test_env)["findings"] == []


def test_nested_installs_fail_in_the_inner_and_the_outer_project(test_env, installed):
    test_env.run_cli("init", test_env.root / "apart", "--variant", "sol-team")
    shutil.copytree(test_env.root / "apart", test_env.repo / "packages/inner")
    assert get_codes(run_doctor_ci(test_env, "packages/inner", code=1)) == {"nested-install"}
    run_suggested_fix(
        test_env, get_single_finding(run_doctor_ci(test_env, code=1), "nested-install")
    )
    assert run_doctor_ci(test_env)["findings"] == []


@pytest.mark.parametrize(
    "commit, config, is_noted",
    [
        ("abc1234", None, False),
        ("abc1234", "renovate.json", True),
        ("v1.0.0-3-gabc1234", ".github/renovate.json5", True),
        ("v1.0.0", "renovate.json", False),
    ],
)
def test_an_untagged_commit_is_noted_only_with_a_renovate_config(
    test_env, installed, commit, config, is_noted
):
    lines = test_env.read_file(ANSWERS).splitlines(keepends=True)
    remaining_lines = [line for line in lines if not line.startswith(("_commit:", "_src_path:"))]
    test_env.write_file(ANSWERS, "".join([f"_commit: {commit}\n", *remaining_lines]))
    if config:
        test_env.write_file(config, "{}")
    assert get_codes(run_doctor_ci(test_env), "note") == ({"untagged"} if is_noted else set())


def test_a_recorded_url_without_a_tag_is_noted_but_not_right_after_init(test_env, upstream):
    test_env.commit_all(upstream.path)
    upstream.run_cli("init")
    assert upstream.run_cli("doctor", "--ci", "--json").json["findings"] == []
    assert get_codes(run_doctor_ci(test_env), "note") == {"untagged"}


def test_an_unsynced_copier_run_fails_in_ci(test_env, upstream):
    upstream.run_copier("copy")
    finding = get_single_finding(run_doctor_ci(test_env, code=1), "sync-needed")
    upstream.run_cli(*finding["fix"].split("`")[1].split()[1:])
    assert run_doctor_ci(test_env)["findings"] == []


def test_an_unresolved_merge_fails_in_ci(test_env, installed):
    test_env.commit_all()
    test_env.run_command("git", "switch", "-qc", "other")
    test_env.run_cli("upgrade", "--max-workers", "2")
    test_env.commit_all()
    test_env.run_command("git", "switch", "-q", "main")
    test_env.run_cli("upgrade", "--model", "sol=gpt-6.2-astra")
    test_env.commit_all()
    test_env.run_command("git", "merge", "other", code=1)
    assert "sync-needed" in get_codes(run_doctor_ci(test_env, code=1))
    test_env.run_command("git", "checkout", "--ours", ".")
    run_suggested_fix(test_env, get_single_finding(run_doctor_ci(test_env, code=1), "sync-needed"))
    assert get_codes(run_doctor_ci(test_env)) == set()


def test_the_tree_is_walked_once(test_env, installed):
    with mock.patch.object(instructions.os, "scandir", wraps=os.scandir) as scandir:
        run_doctor_ci(test_env)
    assert [call.args[0] for call in scandir.call_args_list].count(str(test_env.repo / "src")) == 1


def test_the_pre_commit_hook_runs_as_declared(test_env, installed):
    hook_definitions = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    command = next(
        hook["entry"] for hook in hook_definitions if hook["id"] == "orchestrator-doctor"
    ).split()
    test_env.configure_codex(trust=None)
    test_env.run_command(*command)
    (test_env.repo / LUNA).unlink()
    test_env.run_command(*command, code=1)


def test_the_manual_explains_every_code():
    manual = (PROJECT / "docs/doctor.md").read_text()
    assert [code for code in FindingCode if f"`{code}`" not in manual] == []
