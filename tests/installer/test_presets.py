"""Test the presets, the setup of one session, and the completion of the answer options."""

import itertools

import pytest
from click.shell_completion import ShellComplete

from scaffold.cli import answer_parsing, first_run
from scaffold.cli.main import cli
from scaffold.codex.layout import AGENTS, CONFIG, Layout
from scaffold.install.answers.session import render_session_template
from scaffold.install.request import AnswerOverrides
from tests.support.environment import snapshot_directory

ASTRA, SOL, LUNA = "gpt-6.2-astra", "gpt-6.2-sol", "gpt-6-luna"
PROFILES_BY_PRESET = {
    "cheap": {"parent": (LUNA, "high"), "sol-escalation": (SOL, "medium")},
    "balanced": {
        "parent": (SOL, "medium"),
        "luna-worker": (LUNA, "high"),
        "scout": (LUNA, "medium"),
        "adviser": (ASTRA, "low"),
    },
    "thorough": {
        "parent": (ASTRA, "low"),
        "luna-worker": (LUNA, "xhigh"),
        "sol-escalation": (SOL, "medium"),
        "scout": (LUNA, "medium"),
        "reviewer": (SOL, "medium"),
    },
}


def read_profiles(test_env):
    paths = {path.stem: path for path in test_env.repo.glob(".codex/agents/*")} | {"parent": CONFIG}
    tables = {name: test_env.read_toml(path) for name, path in paths.items()}
    return {name: (it["model"], it["model_reasoning_effort"]) for name, it in tables.items()}


def render_session(test_env, preset):
    overrides = answer_parsing.apply_preset(AnswerOverrides(), preset)
    return render_session_template(str(test_env.repo), overrides)


@pytest.mark.parametrize("first, second", list(itertools.permutations(PROFILES_BY_PRESET, 2)))
def test_a_preset_gives_its_parent_and_workers_after_any_other(test_env, first, second):
    test_env.run_cli("init", "--preset", first, "--verify", "make test")
    assert read_profiles(test_env) == PROFILES_BY_PRESET[first]
    test_env.run_cli("upgrade", "--effort", "parent=xhigh")
    test_env.run_cli("upgrade", "--preset", second)
    assert read_profiles(test_env) == PROFILES_BY_PRESET[second]
    assert "make test" in test_env.read_file(AGENTS)


def test_options_override_a_preset(test_env):
    test_env.run_cli("init", "--variant", "routed")
    test_env.run_cli("upgrade", "--preset", "Cheap", "--with", "adviser", "--effort", "parent=low")
    changes = {"parent": (LUNA, "low"), "adviser": (ASTRA, "low")}
    assert read_profiles(test_env) == PROFILES_BY_PRESET["cheap"] | changes


def test_a_preset_of_the_user_is_listed_drawn_and_installed(test_env):
    directory = test_env.codex_home / "orchestrator/presets"
    text = "_summary: For night shifts.\nparent: luna\noptional_roles: [scout]\n"
    test_env.write_file(directory / "night.yml", text)
    test_env.write_file(directory / "broken.yml", "parent: [")
    lines = [line for line in test_env.run_cli("variants").out.splitlines()[:-1] if line]
    names = [line.split()[0] for line in lines]
    assert names[1:7] == [*PROFILES_BY_PRESET, "solo", "broken", "night"]
    assert "Invalid" in lines[5] and "For night shifts." in lines[6]
    assert [name[:2] for name in names[-3:]] == ["v1", "v2", "v3"]
    assert f"scout ({LUNA} medium)" in test_env.run_cli("variants", "night").out
    test_env.run_cli("init", "--preset", "night")
    assert set(read_profiles(test_env)) == {"parent", "sol-escalation", "scout"}
    assert "Nothing to do" in test_env.assert_no_changes(
        "upgrade", "--preset", directory / "night.yml"
    )


@pytest.mark.parametrize("preset", PROFILES_BY_PRESET)
def test_variants_draws_the_agents_of_a_preset(test_env, preset):
    [parent] = test_env.run_cli("variants", preset, "--json").json["parents"]
    workers = {it["to"]: (it["model"], it["effort"]) for it in parent["routes"] if it["model"]}
    assert workers | {"parent": (parent["model"], parent["effort"])} == PROFILES_BY_PRESET[preset]


@pytest.mark.parametrize("level_options", [None, [], ["--user"]], ids=["none", "project", "user"])
def test_a_session_preset_overrides_every_layer_and_writes_nothing(test_env, level_options):
    team_file = test_env.root / "team.yml"
    team_file.write_text("parent: luna\nefforts: {parent: low}\nverify: [make test]\n")
    if level_options is not None:
        test_env.run_cli("init", *level_options, "--extends", team_file, "--with", "scout")
    team_file.unlink()
    before = snapshot_directory(test_env.root)
    rendered_template = render_session(test_env, "cheap")
    setup = rendered_template.setup
    agents = {"parent": setup.assumed_parent, **setup.roles}
    assert {name: (it.model, it.effort) for name, it in agents.items()} == PROFILES_BY_PRESET[
        "cheap"
    ]
    assert setup.verify == ([] if level_options is None else ["make test"])
    assert "CODEX_HOME" not in rendered_template.files[AGENTS]
    assert render_session(test_env, "solo") is None
    assert snapshot_directory(test_env.root) == before


@pytest.mark.parametrize("is_user_level", [False, True])
def test_the_first_run_offers_presets_and_recommends_the_guard_at_user_level(
    test_env, monkeypatch, is_user_level
):
    menus = []

    def select_choice(_, descriptions):
        menus.append(list(descriptions))
        return "balanced" if "balanced" in descriptions else next(iter(descriptions))

    monkeypatch.setattr(first_run, "select_choice", select_choice)
    layout = Layout.from_user_home() if is_user_level else Layout.from_project(str(test_env.repo))
    answers = first_run.prompt_for_answers([layout]).get_requested_answers()
    assert menus[0][:4] == ["current", *PROFILES_BY_PRESET] and len(menus) == 2
    assert not [name for name in menus[0] if name == "solo" or name.startswith("v")]
    assert (answers["parent"], answers.get("guard", False)) == ("sol", is_user_level)


@pytest.mark.parametrize(
    "words, expected_completions",
    [
        ("init --preset b", ["balanced"]),
        ("variants c", ["cheap", "claude-lead", "current"]),
        ("upgrade --with r", ["reviewer"]),
        ("upgrade --without s", ["sol-escalation", "scout"]),
        ("upgrade --disable-rule s", ["short-waits", "sleep", "summary"]),
        ("upgrade --effort lu", ["luna=", "luna-worker="]),
        ("upgrade --model luna-worker=t", ["luna-worker=terra"]),
        ("upgrade --inherit e", ["efforts.sol"]),
    ],
)
def test_completion_offers_the_values_of_each_answer(test_env, words, expected_completions):
    test_env.run_cli("init", "--effort", "sol=high")
    *arguments, incomplete = words.split()
    items = ShellComplete(cli, {}, "orchestrator", "").get_completions(arguments, incomplete)
    assert [item.value for item in items] == expected_completions
