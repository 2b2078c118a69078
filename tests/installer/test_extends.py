"""Test `--extends`: a team's answers as a layer below each repository's own."""

import json
import random

import pytest
import yaml

from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG, HOOKS
from scaffold.setup import layers
from scaffold.setup.layers import TeamAnswers
from tests.support import git_server
from tests.support.environment import LUNA, SKILL, snapshot_directory

AUDITOR = ".codex/agents/auditor.toml"
TEAM_ANSWERS = {
    "guard": True,
    "verify": ["make test"],
    "efforts": {"luna-worker": "medium"},
    "optional_roles": {"reviewer": True},
    "added_roles": {
        "auditor": {"when": "Audits", "instructions": "Check licences.\nList each.", "model": "sol"}
    },
}


def write_team_file(test_env, path="../team.yml", **changes):
    test_env.write_file(path, yaml.safe_dump(TEAM_ANSWERS | changes))


def create_team_repository(test_env):
    test_env.run_command("git", "init", "-q", directory := test_env.root / "team")
    write_team_file(test_env, directory / "team.yml")
    test_env.commit_all(directory)
    return directory


def read_answers(test_env, directory="."):
    return yaml.safe_load(test_env.read_file(test_env.repo / directory / ANSWERS))


@pytest.mark.slow
def test_one_team_file_rolls_out_to_30_repositories(test_env):
    team = create_team_repository(test_env)
    directories = [test_env.root / "fleet" / str(index) for index in range(30)]
    for directory in directories:
        (directory / ".git").mkdir(parents=True)

    def run_fleet(*arguments, code=0):
        debug_env = {"ORCHESTRATOR_DEBUG": "1"}
        run = test_env.run_command(
            "orchestrator", *arguments, *directories, env=debug_env, code=code
        )
        return run.err.count(" clone --quiet")

    with git_server.serve_repository(test_env, team) as url:
        assert run_fleet("init", "--extends", url) == 1
        # Another value than the team's, the template's default, and the team's present value.
        test_env.run_cli("init", directories[3], "--effort", "luna-worker=low")
        test_env.run_cli("init", directories[17], "--no-guard")
        test_env.run_cli("init", directories[29], "--effort", "luna-worker=medium")
        assert run_fleet("upgrade", "--check") == 1

        write_team_file(
            test_env, team / "team.yml", efforts={"luna-worker": "xhigh"}, max_workers=2
        )
        test_env.commit_all(team)
        before = snapshot_directory(test_env.root / "fleet")
        assert run_fleet("upgrade", "--check", code=1) == 1
        assert snapshot_directory(test_env.root / "fleet") == before
        assert run_fleet("upgrade") == 1
        assert run_fleet("upgrade", "--check") == 1

    assert run_fleet("status") == run_fleet("sync") == 0
    for index, directory in enumerate(directories):
        expected_effort = {3: "low", 29: "medium"}.get(index, "xhigh")
        assert test_env.read_toml(directory / LUNA)["model_reasoning_effort"] == expected_effort
        assert (directory / HOOKS).exists() == (index != 17)
        assert (
            test_env.read_toml(directory / CONFIG)["agents"]["max_concurrent_threads_per_session"]
            == 2
        )
        assert "Check licences." in test_env.read_file(directory / AUDITOR)
    assert (
        "Cannot fetch"
        in test_env.run_command("orchestrator", "upgrade", directories[0], code=2).err
    )


@pytest.mark.slow
def test_a_ref_and_a_file_are_selected_and_no_token_is_stored(test_env):
    team = create_team_repository(test_env)
    test_env.run_command("git", "branch", "release/1", cwd=team)
    write_team_file(test_env, team / "web.yml", verify=["npm test"])
    test_env.commit_all(team)
    with git_server.serve_repository(test_env, team, is_private=True) as url:

        def run_init(suffix, code=0):
            source = git_server.add_credentials(url) + suffix
            run = test_env.run_command(
                "orchestrator",
                "init",
                "--extends",
                source,
                env={"ORCHESTRATOR_DEBUG": "1"},
                code=code,
            )
            assert git_server.TOKEN not in run.out + run.err
            return run.err

        assert "team.yml, web.yml" in run_init("", code=2)
        assert "no tag, branch or commit 'v9'" in run_init("@v9", code=2)
        run_init("#web.yml")
        assert "npm test" in test_env.read_file(AGENTS)
        run_init("@release/1")
        assert "make test" in test_env.read_file(AGENTS)
        assert read_answers(test_env)["extends"] == f"{url}@release/1"
        stored_files = snapshot_directory(test_env.root).values()
        assert not any(git_server.TOKEN.encode() in data for data, _ in stored_files if data)
        git_server.store_credentials(test_env, url)
        test_env.run_command("orchestrator", "upgrade", "--check")


def test_own_answers_win_until_they_are_undone(test_env):
    write_team_file(test_env, efforts={"auditor": "low"}, disabled_rules=["sleep"], max_workers=3)
    test_env.run_cli("init", fresh := test_env.root / "fresh", "--extends", "../team.yml")
    test_env.run_cli("init", "--effort", "sol-escalation=high")
    own_options = "--without reviewer --drop-role auditor --enable-rule sleep --max-workers none"
    test_env.run_cli("upgrade", "--extends", "../team.yml", *own_options.split())
    assert "Nothing to do" in test_env.assert_no_changes("upgrade")
    answers = read_answers(test_env)
    assert (answers["disabled_rules"], answers["max_workers"]) == ([], 0)
    assert answers["efforts"] == {"sol-escalation": "high"}
    assert "reviewer" not in test_env.read_file(SKILL) and not (test_env.repo / AUDITOR).exists()
    layer_by_key = {it.key: it.layer for it in layers.list_layered_answers(answers)}
    assert (layer_by_key["guard"], layer_by_key["max_workers"]) == ("extends", "repository")

    keys = ["optional_roles.reviewer", "added_roles.auditor", "disabled_rules"]
    undo_options = ["--max-workers=default", "--effort=sol-escalation=default"]
    test_env.run_cli("upgrade", *(f"--inherit={key}" for key in keys), *undo_options)
    assert snapshot_directory(test_env.repo) == snapshot_directory(fresh)


def test_an_answer_that_the_team_removes_is_undone(test_env):
    test_env.run_cli("init", "--model", "sol=gpt-6.1-sol")
    before = snapshot_directory(test_env.repo)
    write_team_file(test_env)
    test_env.run_cli("upgrade", "--extends", "../team.yml", "--effort", "auditor=low")
    test_env.write_file("../team.yml", "max_workers: 2\n")
    test_env.run_cli("upgrade")
    assert not (test_env.repo / AUDITOR).exists() and not (test_env.repo / HOOKS).exists()
    test_env.run_cli("upgrade", "--extends", "default")
    assert snapshot_directory(test_env.repo) == before


def test_the_model_of_the_teams_parent_does_not_apply_to_another_parent(test_env):
    write_team_file(test_env, parent="astra", models={"parent": "gpt-6.3-astra"})
    test_env.run_cli("init", "--extends", "../team.yml", "--parent", "sol")
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6.2-sol"
    test_env.run_cli("upgrade", "--parent", "default")
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6.3-astra"


def test_a_preserved_variant_that_the_team_names_is_kept(test_env):
    test_env.write_file("../team.yml", "variant: v2\n")
    test_env.run_cli("init", "--extends", "../team.yml")
    assert "Nothing to do" in test_env.assert_no_changes("upgrade")


def test_an_answers_file_as_a_data_file_keeps_the_layers_apart(test_env):
    write_team_file(test_env)
    test_env.run_cli("init", "--extends", "../team.yml", "--no-guard", "--drop-role", "auditor")
    test_env.run_cli("init", copy := test_env.root / "copy", "--data-file", ANSWERS)
    assert snapshot_directory(copy) == snapshot_directory(test_env.repo)


@pytest.mark.slow
def test_stock_copier_carries_the_layers_without_the_team_file(test_env, upstream):
    write_team_file(test_env, session_budget=2.5)
    upstream.run_cli("init", "--extends", "../team.yml", "--without", "scout")
    test_env.commit_all()
    (test_env.root / "team.yml").unlink()
    upstream.publish_release(1)
    upstream.run_copier("update", "--skip-answered", "-d", "max_spawns=7")
    upstream.run_cli("sync")
    assert "Check licences." in test_env.read_file(AUDITOR) and "Skill 1." in test_env.read_file(
        SKILL
    )
    write_team_file(test_env, max_spawns=9, session_budget=4.0, optional_roles={"scout": True})
    upstream.run_cli("upgrade")
    answers = read_answers(test_env)
    assert (answers["max_spawns"], answers["session_budget"]) == (7, 4)
    assert answers["optional_roles"] == {"scout": False}


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "contains no answers"),
        ("efforts: {luna: low}\nefforts: {sol: low}", "repeats the key 'efforts' at line 2"),
        ("gaurd: true", "Did you mean guard?"),
        ("guard: true\nextends: other.yml", "cannot extend another"),
        ("efforts: {luna-worker: hihg}", "is not an effort"),
        ("parent: lunar", 'no "lunar" parent'),
        ("guard: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_a_bad_team_file_changes_nothing(test_env, text, cause):
    write_team_file(test_env)
    test_env.run_cli("init", "--extends", "../team.yml")
    test_env.write_file("../team.yml", text)
    assert cause in test_env.assert_rejected("upgrade")


def test_random_histories_match_a_model_that_stores_each_layer():
    """The oracle keeps the own layer, which the product must recover from the effective answers."""
    values = {"guard": [False, True], "max_workers": [0, 1, 2], "efforts.sol": [None, "low", "max"]}
    defaults = {key: choices[0] for key, choices in values.items()}
    generator = random.Random(24)
    for _ in range(100):
        recorded, team, own = {}, {}, {}
        for _ in range(12):
            key = generator.choice(list(values))
            value, overrides = generator.choice([*values[key], "default"]), []
            layer = generator.choice([team, own])
            layer[key] = value
            if layer is own:
                overrides.append(layers.nest_answers({key: value}))
            if value == "default" or (layer is team and value is None):
                del layer[key]
            team_answers = TeamAnswers("team.yml", layers.nest_answers(team))
            merged = layers.merge_layers(recorded, overrides, team_answers)
            recorded = json.loads(json.dumps({"guard": False, "max_workers": 0} | merged))
            assert defaults | layers.flatten_answers(recorded) == defaults | team | own
