"""Test that each answer stays in its layer: inferred, the team's, or the repository's own."""

import pytest
import yaml

from scaffold.codex import user_catalog
from scaffold.codex.layout import ANSWERS, CONFIG
from scaffold.setup import bundled, layers
from tests.support.branches import run_git
from tests.support.environment import snapshot_directory

TEAM_FILE = "../team.yml"


def read_layers(test_env):
    document = yaml.safe_load(test_env.read_file(ANSWERS))
    answers = {key: value for key, value in document.items() if not key.startswith("_")}
    return {it.key: (it.value, it.layer) for it in layers.list_layered_answers(answers)}


def merge_branches(test_env, start, theirs, mine, new_team_text):
    """Merge a branch with the options `theirs` into one with `mine` and a changed team file."""
    test_env.write_file(TEAM_FILE, "max_workers: 3\n")
    test_env.run_cli("init", *start.split())
    test_env.commit_all()
    run_git(test_env, "checkout", "-qb", "other")
    test_env.run_cli("upgrade", *theirs.split())
    test_env.commit_all()
    run_git(test_env, "checkout", "-q", "main")
    test_env.write_file(TEAM_FILE, new_team_text)
    test_env.run_cli("upgrade", *mine.split())
    test_env.commit_all()
    run_git(test_env, "merge", "other", code=1)


@pytest.mark.parametrize(
    "start, theirs, mine, expected",
    [
        (f"--extends {TEAM_FILE}", "--max-workers 3", "", (3, "repository")),
        (f"--extends {TEAM_FILE}", "--max-workers 1", "", (1, "repository")),
        ("", f"--extends {TEAM_FILE}", "--max-workers 7", (7, "repository")),
        (f"--extends {TEAM_FILE} --max-workers 3", "--inherit max_workers", "", (9, "extends")),
        (f"--extends {TEAM_FILE}", "--extends default", "", None),
    ],
)
def test_a_git_merge_combines_each_layer_separately(test_env, start, theirs, mine, expected):
    merge_branches(test_env, start, theirs, mine, "max_workers: 9\n")
    test_env.run_cli("sync")
    assert read_layers(test_env).get("max_workers") == expected
    test_env.run_cli("status")


def test_two_own_answers_conflict_until_the_user_resolves_them(test_env):
    start = f"--extends {TEAM_FILE}"
    merge_branches(test_env, start, "--max-workers 1", "--max-workers 2", "max_workers: 3\n")
    assert "changed the answer `max_workers`" in test_env.run_cli("sync", code=1).out
    assert "--resolve mine" in test_env.run_cli("upgrade", "--check", code=1).out
    run_git(test_env, "checkout", "--ours", ANSWERS)
    test_env.replace_text(ANSWERS, "\nmax_workers: 2", "\nmax_workers: 5")
    test_env.run_cli("sync")
    assert read_layers(test_env)["max_workers"] == (5, "repository")


@pytest.fixture
def newer_codex(monkeypatch):
    """Make `init` see a Codex that lists a newer Astra, and no Spark."""
    models = {slug: model for slug, model in bundled.get_catalog().items() if "spark" not in slug}
    monkeypatch.setattr(user_catalog, "get_catalog", lambda *_: models)


def test_the_team_file_overrides_inferred_answers_while_it_has_them(test_env, newer_codex):
    test_env.run_cli("init")
    before = snapshot_directory(test_env.repo)
    assert read_layers(test_env).keys() == {"models.astra", "spark"}
    test_env.write_file(TEAM_FILE, "models: {astra: gpt-6.2-astra}\n")
    assert "outside this repository" in test_env.run_cli("upgrade", "--extends", TEAM_FILE).out
    test_env.append_text(TEAM_FILE, "spark: true\n")
    test_env.run_cli("upgrade")
    expected = {"models.astra": ("gpt-6.2-astra", "extends"), "spark": (True, "extends")}
    assert read_layers(test_env) == expected
    test_env.run_cli("upgrade", "--extends", "default")
    assert snapshot_directory(test_env.repo) == before
    test_env.run_cli("upgrade", "--preset", "cheap")
    test_env.run_cli("upgrade", "--preset", "default")
    assert snapshot_directory(test_env.repo) == before


def test_a_first_init_with_a_team_file_infers_answers_too(test_env, newer_codex):
    test_env.write_file(TEAM_FILE, "parent: astra\n")
    test_env.run_cli("init", "--extends", TEAM_FILE)
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6.3-astra"
    test_env.append_text(TEAM_FILE, "models: {astra: gpt-6.2-astra}\n")
    test_env.run_cli("upgrade")
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6.2-astra"


def test_an_explicit_answer_overrides_the_team_file_with_a_note(test_env, newer_codex):
    test_env.run_cli("init", "--no-guard")
    test_env.run_cli("upgrade", "--no-spark")
    test_env.write_file(TEAM_FILE, "spark: true\nguard: true\n")
    output = test_env.run_cli("upgrade", "--extends", TEAM_FILE).out
    assert "guard: false -> true" in output and "`orchestrator upgrade --inherit spark`" in output
    assert read_layers(test_env)["spark"] == (False, "repository")
    test_env.run_cli("upgrade", "--inherit", "spark")
    assert read_layers(test_env)["spark"] == (True, "extends")


@pytest.mark.parametrize(
    "text, cause",
    [
        ("max_worker: 3", "Did you mean max_workers?"),
        ("efforts: {nobody: low}", "nobody"),
        ("preset: cheap", "cannot name a preset"),
        ("extends: other.yml", "cannot extend another"),
        ("session_budget: .nan", "not nan"),
        (None, "--extends"),
    ],
)
def test_an_error_in_the_team_file_names_that_file(test_env, text, cause):
    if text:
        test_env.write_file(TEAM_FILE, text)
    message = test_env.assert_rejected("init", "--extends", TEAM_FILE)
    assert cause in message and "team.yml" in message


def test_undoing_an_answer_is_reported(test_env):
    test_env.run_cli("init", "--session-budget", "5")
    output = test_env.run_cli("upgrade", "--session-budget=default", "--max-spawns=10").out
    assert "max_spawns: default -> 10" in output and "session_budget: 5 -> default" in output
    assert "no answer efforts.nope" in test_env.run_cli("upgrade", "--inherit", "efforts.nope").out
    assert "is empty" in test_env.assert_rejected("upgrade", "--extends", "")


@pytest.mark.parametrize("preset", ["cheap", "balanced", "thorough"])
def test_the_tree_of_a_preset_fits_100_columns(test_env, preset):
    assert max(map(len, test_env.run_cli("variants", preset).out.splitlines())) <= 100


def test_a_bedrock_model_is_not_called_superseded_without_a_catalog(test_env):
    test_env.write_file(test_env.home / CONFIG, 'model_provider = "amazon-bedrock"\n')
    output = test_env.run_cli("init", "--parent", "astra").out
    assert "openai.gpt-6.2-astra" in output and "supersedes" not in output
