"""Test the examples in docs/forking.md with both template engines."""

import re
from unittest import mock

import pytest
from msgspec import structs

from scaffold.codex.layout import ANSWERS, CONFIG
from scaffold.setup import fork, variants
from scaffold.setup.answers_file import parse_answers_file
from tests.support.environment import LUNA, PROJECT, SKILL
from tests.support.upstream import URL

PAGE = (PROJECT / "docs/forking.md").read_text("utf-8")


def test_the_recipes_give_the_same_files_with_template_and_as_the_package(test_env, upstream):
    role, step, variant, generation, efforts, question = re.findall(r"(?s)```yaml\n(.*?)```", PAGE)
    for path, key, added in [
        ("variants/current.yml", "\nroles:\n", role),
        ("variants/current.yml", "    ladder:\n", step),
        ("variants/models.yml", "\ngenerations:\n", generation),
        ("variants/models.yml", "\ncatalog:\n", efforts),
    ]:
        upstream.replace_text(path, key, key + added)
    upstream.replace_text(
        "variants/current.yml", "generation: newest", "generation: next\nextra: {a: b}"
    )
    upstream.replace_text("copier.yml", "\nsetup:\n", f"\n{question}\nsetup:\n")
    upstream.write_file("variants/pair.yml", variant)
    upstream.write_file(
        f"templates/pair/{SKILL}.jinja", re.findall(r"(?s)```jinja\n(.*?)```", PAGE)[0]
    )
    instructions = "{{ name }} of {{ team }}: {{ variant_data.extra.a }}\n"
    upstream.write_file("templates/shared/roles/docs.md.jinja", instructions)
    upstream.tag_release("v2.0.0")

    def install_both_ways(directory, *options):
        test_env.run_cli("init", directory, "--template", URL, *options)
        package_project = test_env.root / f"package-{directory.name}"
        upstream.run_cli("init", package_project, *options)
        assert parse_answers_file(test_env.read_file(directory / ANSWERS)) == parse_answers_file(
            test_env.read_file(package_project / ANSWERS)
        )

    install_both_ways(test_env.repo, "--data", "team=Payments")
    writer = test_env.read_toml(".codex/agents/docs-writer.toml")
    assert writer["developer_instructions"] == "docs-writer of Payments: b\n"
    assert "- Documentation: `docs-writer`." in test_env.read_file(SKILL)
    assert test_env.read_toml(LUNA)["model"] == "gpt-7-luna"

    install_both_ways(pair := test_env.root / "pair", "--variant", "pair")
    assert test_env.read_toml(pair / CONFIG)["model"] == "gpt-6.2-sol"
    assert "- Bounded work: `luna-worker`." in test_env.read_file(pair / SKILL)
    test_env.run_cli("doctor", "--ci", pair)


@pytest.mark.parametrize(
    "title, struct_type",
    [
        ("A variant", variants.Variant),
        ("A parent", variants.VariantParent),
        ("A role", variants.VariantRole),
        ("A tier", variants.VariantTier),
        ("`variants/models.yml`", variants.TemplateModels),
    ],
)
def test_the_reference_has_every_key_and_marks_the_required(title, struct_type):
    table = PAGE.partition(f"### {title}\n")[2].partition("###")[0]
    first_column = " ".join(re.findall(r"(?m)^\| (.*?) \|", table))
    documented_fields = {
        name: bool(bold) for bold, name in re.findall(r"(\*\*)?`(\w+)`", first_column)
    }
    assert documented_fields == {
        field.name: field.required for field in structs.fields(struct_type)
    }


def test_a_templated_default_is_rendered_and_data_is_converted_to_its_type(test_env, upstream):
    questions = (
        'team: {type: str, default: "Team of {{ variant }}"}\n'
        'size: {type: int, default: "{{ max_workers + 2 }}"}\n'
        "is_strict: {type: bool, default: true}\n"
    )
    upstream.replace_text("copier.yml", "\nsetup:\n", f"\n{questions}\nsetup:\n")
    upstream.run_cli("init", "--data", "is_strict=false")
    answers = parse_answers_file(test_env.read_file(ANSWERS)).answers
    assert (answers["team"], answers["size"], answers["is_strict"]) == ("Team of current", 2, False)
    assert "of type int" in upstream.run_cli("upgrade", "--data", "size=many", code=2).err
    upstream.replace_text("copier.yml", "bool, default: true}", 'yaml, default: ["{{ team }}"]}')
    assert "`is_strict`" in upstream.run_cli("upgrade", code=2).err


def test_a_routed_fork_that_renames_a_tier_is_rejected(test_env, upstream):
    upstream.replace_text("variants/routed.yml", "  economy:", "  budget:")
    upstream.tag_release("v2.0.0")
    error = test_env.assert_rejected("init", "--template", upstream.path, "--variant", "routed")
    assert "variants/routed.yml" in error and "economy, standard, deep" in error


def test_upgrade_check_fails_when_the_fork_has_a_newer_tag(test_env, upstream):
    test_env.run_cli("init", "--template", upstream.path)
    test_env.assert_no_changes("upgrade", "--check")
    upstream.publish_release(1)
    assert SKILL in test_env.assert_no_changes("upgrade", "--check", code=1)


@pytest.mark.parametrize(
    ("path", "old", "new", "copier_run_count", "luna_model"),
    [
        ("copier.yml", "\nsetup:\n", "\nteam: {type: str, default: A}\nsetup:\n", 1, "gpt-6-luna"),
        (
            "copier.yml",
            '{luna: gpt-6-luna}"\n  default: {}',
            '{luna: gpt-6-luna}"\n  default: {luna: gpt-5.6-luna}',
            2,
            "gpt-5.6-luna",
        ),
        ("templates/setup.jinja", "'prompt_in', 'Codex'", "'prompt_in', 'it'", 2, "gpt-6-luna"),
    ],
)
def test_init_runs_copier_once_unless_the_fork_could_infer_other_answers(
    test_env, upstream, path, old, new, copier_run_count, luna_model
):
    upstream.replace_text(path, old, new)
    upstream.tag_release("v2.0.0")
    test_env.write_file(CONFIG, 'model = "gpt-6.1-sol"\n')
    with mock.patch.object(fork, "_run_copier", wraps=fork._run_copier) as run_copier:
        output = test_env.run_cli("init", "--template", upstream.path, "--max-workers=2").out
    assert run_copier.call_count == copier_run_count
    assert "The parent is sol" in output
    answers = parse_answers_file(test_env.read_file(ANSWERS)).answers
    assert (answers["parent"], answers["max_workers"]) == ("sol", 2)
    assert test_env.read_toml(LUNA)["model"] == luna_model
