"""Test the rendered text and the template data."""

import ast
import itertools
import re
import tomllib
from functools import cache
from unittest import mock

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from scaffold import __version__
from scaffold.cli.main import COMMANDS
from scaffold.codex.layout import AGENTS, CONFIG, ROLES, Level
from scaffold.formats import patch
from scaffold.setup import answers_file, bundled, jinja
from scaffold.setup.answers import InvalidAnswerError
from scaffold.setup.rendering import TemplateRevision
from tests.support import examples
from tests.support.environment import DATA, PROJECT, SKILL, snapshot_directory

SETUPS = [
    {"variant": name, "parent": parent, "spark": spark}
    for name, variant in bundled.load_template_data().variants.items()
    for parent, spark in itertools.product(variant.parents or ["default"], [True, False])
]
OPTIONAL_ROLES = ["scout", "reviewer", "adviser", "sol-escalation"]
SETUPS += [
    {
        "variant": "current",
        "parent": parent,
        "optional_roles": dict(zip(OPTIONAL_ROLES, flags, strict=True)),
    }
    for parent in ("astra", "luna", "spark")
    for flags in ([True, True, True, False], [False] * 4)
]
ALL_ROLES = {
    role for variant in bundled.load_template_data().variants.values() for role in variant.roles
}


@pytest.mark.parametrize("parent", ["astra", "sol", "luna", "spark"])
def test_the_block_of_current_is_small(parent):
    assert len(bundled.render_template({"parent": parent}).files[AGENTS].encode()) <= 1800


@pytest.mark.parametrize("answers", SETUPS, ids=lambda it: "-".join(map(str, it.values())))
def test_each_role_file_and_command_that_the_text_names_exists(answers):
    files = bundled.render_template(answers).files
    for path, text in files.items():
        for word in re.findall(r"`([^`\n]+)`", text):
            assert word not in ALL_ROLES or f"{ROLES}/{word}.toml" in files, (path, word)
            if word.startswith((".codex/", ".agents/")):
                assert any(name.startswith(word) for name in files), (path, word)
        for skill in re.findall(r"`([\w-]+)` skill", text):
            assert f".agents/skills/{skill}/SKILL.md" in files
        for link in re.findall(r"\]\((.+?)\)", text):
            assert f"{path.rpartition('/')[0]}/{link}" in files
        assert set(re.findall(r"`orchestrator (\w+)", text)) <= set(COMMANDS)
        if path.endswith("SKILL.md"):
            assert yaml.safe_load(text.split("---\n")[1])["name"] == path.split("/")[-2]


def test_astra_and_sol_installs_contain_both_routings():
    for parent in ("astra", "sol"):
        files = bundled.render_template({"parent": parent}).files
        assert "## Astra parent" in files[SKILL] and "## Sol parent" in files[SKILL]
        assert sum(path.startswith(ROLES) for path in files) == 3


@pytest.mark.parametrize("parent", ["default", "spark"])
def test_no_model_is_pinned_without_a_parent_that_codex_lists(parent):
    assert "model" not in tomllib.loads(bundled.render_template({"parent": parent}).files[CONFIG])


def test_no_name_of_a_role_family_or_variant_is_in_the_logic():
    data = bundled.load_template_data()
    names = {*ALL_ROLES, *data.models.generations["newest"], *data.variants}
    names -= {"routed", "spark"}  # Also a flag of the Setup, and a question.
    for source in PROJECT.glob("scaffold/**/*.py"):
        nodes = ast.walk(ast.parse(source.read_text("utf-8")))
        assert not {node.value for node in nodes if isinstance(node, ast.Constant)} & names, source


def test_a_spark_parent_writes_no_setting():
    assert tomllib.loads(bundled.render_template({"parent": "spark"}).files[CONFIG]) == {}


@pytest.mark.parametrize(
    "name", [n for n, it in bundled.load_template_data().variants.items() if it.successor]
)
def test_a_preserved_variant_matches_its_snapshot(name):
    """If this fails, copy the original of the changed template into the variant's directory."""
    files = bundled.render_template({"variant": name}).files
    actual = "".join(f"==> {path}\n{text}" for path, text in sorted(files.items()))
    assert patch.format_hunks((DATA / "preserved" / f"{name}.txt").read_text("utf-8"), actual) == ""


@pytest.mark.parametrize("name", examples.ANSWERS)
def test_the_example_is_up_to_date(name):
    """Run `make examples` to regenerate the example."""
    example_files = {
        path: data
        for path, (data, _) in snapshot_directory(examples.EXAMPLES / name).items()
        if data
    }
    expected = bundled.render_template(examples.ANSWERS[name]).files
    assert {path: data.decode() for path, data in example_files.items()} == expected


def test_the_template_and_the_package_are_one_release():
    assert bundled.get_default_answer("release") == __version__


def test_the_bundled_catalog_matches_codex(test_env):
    models = test_env.run_command("codex", "debug", "models", "--bundled").json["models"]
    efforts = {m["slug"]: [x["effort"] for x in m["supported_reasoning_levels"]] for m in models}
    bundled_models = bundled.load_template_data().models
    common_slugs = bundled_models.catalog.keys() & efforts.keys()
    assert all(bundled_models.catalog[slug] == efforts[slug] for slug in common_slugs)
    assert set(bundled_models.generations["newest"].values()) - common_slugs == {
        "gpt-5.3-codex-spark"
    }


def test_a_variant_and_a_generation_need_no_python(test_env, upstream):
    upstream.replace_text(
        "variants/models.yml",
        "generations:\n",
        "generations:\n  next: {sol: sol-7, luna: luna-7}\n",
    )
    variant = yaml.safe_load((PROJECT / "variants/v1-sol-luna.yml").read_text("utf-8"))
    variant = {key: value for key, value in variant.items() if key not in ("alias", "successor")}
    variant |= {"name": "duo", "generation": "next", "files": {AGENTS: "duo"}}
    variant["roles"].pop("terra-worker")
    variant["parents"]["sol"]["ladder"][1:] = []
    upstream.write_file("variants/duo.yml", yaml.safe_dump(variant))
    upstream.write_file("templates/duo/AGENTS.md.jinja", "Send all work to `luna-worker`.\n")
    assert "luna-worker (luna-7 high)" in upstream.run_cli("variants", "duo").out
    upstream.run_cli("init", "--variant", "duo", "--guard")
    assert test_env.read_toml(CONFIG)["model"] == "sol-7" and "Send all work" in test_env.read_file(
        AGENTS
    )


one_line = st.text(st.characters(exclude_categories=["Cc", "Cs", "Zl", "Zp"]), max_size=12)


# MiniJinja resolves the method names of a Python dict as keys.
DICT_METHODS = [name for name in dir(dict) if name.isalpha()]
names = st.sampled_from(["docs", "reviewer", "terra", "luna", *DICT_METHODS])
full_roles = st.fixed_dictionaries(
    {"when": one_line, "instructions": st.lists(one_line, max_size=3).map("\n".join)},
    optional={"model": names, "effort": st.just("low"), "read_only": st.booleans()},
)
extra_answers = st.fixed_dictionaries(
    {},
    optional={
        "verify": st.lists(one_line, min_size=1, max_size=1),
        "added_roles": st.dictionaries(names, one_line | full_roles, min_size=1, max_size=2),
        "models": st.dictionaries(st.sampled_from(["luna", "luna-worker", "parent"]), names),
        "efforts": st.dictionaries(st.sampled_from(["sol", "scout"]), st.just("low")),
        "optional_roles": st.dictionaries(st.sampled_from(OPTIONAL_ROLES), st.booleans()),
        "session_budget": st.sampled_from([5, 2.5, 0.01]),
        "max_spawns": st.just(3),
        "disabled_rules": st.just(["summary", "sleep"]),
    },
)


@pytest.mark.parametrize("name", DICT_METHODS)
def test_minijinja_and_jinja2_agree_on_the_names_of_dict_methods(name):
    role_answers = {"added_roles": {name: "Docs"}, "models": {name: name, "luna": name}}
    for answers in ({"parent": name}, {"optional_roles": {name: True}}, {"efforts": {name: "low"}}):
        assert_engines_agree(answers, Level.PROJECT)
    assert_engines_agree(role_answers | {"guard": True, "efforts": {name: "low"}}, Level.PROJECT)
    assert bundled.render_template(role_answers).setup.roles[name].model == name


@settings(max_examples=100)
@given(st.sampled_from(SETUPS), st.sampled_from(Level), extra_answers)
def test_minijinja_and_jinja2_agree_on_any_answers(answers, level, more_answers):
    assert_engines_agree(answers | {"guard": True} | more_answers, level)


def assert_engines_agree(answers, level):
    minijinja_result, jinja2_result = (
        render_or_get_error(engine, answers, level) for engine in create_both_engines()
    )
    assert minijinja_result == jinja2_result


@cache
def create_both_engines():
    minijinja_engine = bundled.load_engine()
    with mock.patch.object(jinja, "create_renderer", jinja.create_jinja2_renderer):
        return minijinja_engine, bundled.load_engine.__wrapped__()


def render_or_get_error(engine, answers, level):
    try:
        rendering = engine.render_files(answers, level, TemplateRevision())
    except InvalidAnswerError as error:
        return str(error)
    with mock.patch.object(bundled, "load_engine", lambda: engine):
        text = answers_file.format_answers_file(rendering)
    assert answers_file.parse_answers_file(text).answers == rendering.answers
    return text, rendering
