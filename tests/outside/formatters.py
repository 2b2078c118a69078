"""Test every installed file with the real prettier and taplo. Run: make test-formatters"""

import json

import copier
import pytest

from scaffold.codex.layout import ANSWERS
from scaffold.setup import bundled
from tests.support.environment import snapshot_directory

VARIANTS = bundled.load_template_data().variants
ALL_ANSWERS = {
    "guard": True,
    "models": {"luna": "org/x:1"},
    "added_roles": {"docs-writer": "Changes to the manual"},
    "verify": ["make test"],
    "max_workers": 2,
    "session_budget": 2.5,
    "disabled_rules": ["sleep"],
    "optional_roles": {"scout": True, "reviewer": True, "adviser": True},
}
SPECIAL_CHARACTER_TEXTS = [
    "Docs: \"quoted\", 'single', {{ braces }}, \\ and é 日本語",
    "echo `date` \"$HOME\" ''' # {% x %}",
    'say "yes"',
    "`which python` -V ``",
    " padded ",
    "*stars*, __bars__, a * b, snake_case_ and src/**/*.py",
    "two  spaces, <b>, [a](b), a|b, &amp; and ~~this~~",
    "1. long " + "words and " * 20 + "more",
]
SPECIAL_CHARACTER_ANSWERS = ALL_ANSWERS | {
    "added_roles": {f"role-{index}": text for index, text in enumerate(SPECIAL_CHARACTER_TEXTS)},
    "models": {"luna": "org/" + "long-" * 14 + "name:1"},
    "verify": SPECIAL_CHARACTER_TEXTS,
}
FORMATTERS = [
    "prettier --write .",
    "prettier --write --prose-wrap always .",
    "prettier --write --prose-wrap never --use-tabs --end-of-line crlf .",
    "prettier --write --tab-width 4 .",
    "prettier --write --single-quote .",
    "taplo format **/.codex/**/*.toml",
    "taplo format -o reorder_keys=true -o align_entries=true -o indent_tables=true"
    " **/.codex/**/*.toml",
]


def filter_applicable_answers(variant, answers):
    """Return `answers` without those that the CLI rejects as inapplicable to `variant`."""
    data = VARIANTS[variant]
    applies = {
        "guard": data.parents,
        "added_roles": data.default_role,
        "max_workers": data.parents,
        "session_budget": data.parents,
        "disabled_rules": data.parents,
        "optional_roles": variant == "current",
    }
    return {question: answer for question, answer in answers.items() if applies.get(question, True)}


def generate_answer_sets(variant):
    """Yield answer sets for `variant`: empty, each answer alone, and all answers together."""
    yield from ({}, {"spark": False}, ALL_ANSWERS, SPECIAL_CHARACTER_ANSWERS)
    yield from ({name: answer} for name, answer in ALL_ANSWERS.items() if name != "disabled_rules")
    yield from ({"parent": parent} for parent in VARIANTS[variant].parents)
    yield {"efforts": {next(iter(VARIANTS[variant].tiers or VARIANTS[variant].roles)): "low"}}


class FormattedInstall:
    """Represent a project or a Codex home inside the test environment's repository."""

    def __init__(self, test_env, monkeypatch, name, level):
        self.test_env, self.monkeypatch, self.level = test_env, monkeypatch, level
        self.directory = test_env.repo / f"{name}-{level}"
        (self.directory / ".codex" if level == "user" else self.directory).mkdir(parents=True)
        if level == "project":
            test_env.run_command("git", "init", "-q", self.directory)
        self.before = snapshot_directory(self.directory)

    def run_cli(self, *arguments):
        if self.level == "project":
            return self.test_env.run_cli(*arguments, self.directory).out
        with self.monkeypatch.context() as patch:
            patch.setenv("CODEX_HOME", str(self.directory / ".codex"))
            return self.test_env.run_cli(*arguments, "--user").out

    def run_init(self, variant, answers):
        self.test_env.write_file(
            data := self.test_env.root / "answers.yml",
            json.dumps(filter_applicable_answers(variant, answers) | {"variant": variant}),
        )
        self.run_cli("init", "--data-file", data)
        return self


def assert_prettier_passes(test_env):
    assert test_env.run_command("prettier", "--check", ".", code=None).err == ""


@pytest.mark.parametrize("variant", VARIANTS)
def test_what_the_cli_installs_passes_prettier(test_env, monkeypatch, variant):
    for index, answers in enumerate(generate_answer_sets(variant)):
        for level in ("project", "user") if VARIANTS[variant].parents else ("project",):
            FormattedInstall(test_env, monkeypatch, index, level).run_init(variant, answers)
    assert_prettier_passes(test_env)


def test_what_copier_writes_passes_prettier_before_and_after_sync(test_env, upstream):
    directories = []
    for variant in VARIANTS:
        for index, answers in enumerate([{}, SPECIAL_CHARACTER_ANSWERS]):
            directories.append(test_env.repo / f"{variant}-{index}")
            data = answers | {"variant": variant}
            copier.run_copy(str(upstream.path), directories[-1], data, defaults=True, quiet=True)
            assert (directories[-1] / ANSWERS).exists()
    assert_prettier_passes(test_env)
    test_env.run_cli("sync", *directories)
    assert_prettier_passes(test_env)


@pytest.mark.parametrize("formatter", FORMATTERS)
def test_formatting_is_not_an_edit(test_env, monkeypatch, formatter):
    def install_variant(name, variant, answers, level):
        return FormattedInstall(test_env, monkeypatch, name, level).run_init(variant, answers)

    targets = {}
    for variant in VARIANTS:
        targets[install_variant(variant, variant, {}, "project")] = variant
        targets[
            install_variant(f"{variant}-special", variant, SPECIAL_CHARACTER_ANSWERS, "project")
        ] = variant
    targets[install_variant("current", "current", ALL_ANSWERS, "user")] = "current"
    formatted = test_env.run_command(*formatter.split())
    assert "AGENTS.md" in formatted.out or "found files" in formatted.err

    for target, variant in targets.items():
        assert "kept" not in target.run_cli("status"), target.directory
        other = "current" if variant == "sol-team" else "sol-team"
        assert "kept" not in target.run_cli("upgrade", "--to", other), target.directory
        names = {path.name for path in target.directory.glob(".*/agents/*")}
        [report] = json.loads(target.run_cli("status", "--json"))["repositories"]
        assert names == {f"{role['name']}.toml" for role in report["running"]["roles"]}
        assert len(list(target.directory.glob(".*/skills/*"))) == 1

    test_env.run_command(*formatter.split())
    for target in targets:
        target.run_cli("remove")
        remaining_paths = {
            path
            for path, (data, _) in snapshot_directory(target.directory).items()
            if data is not None
        }
        # The file of an added role is user-owned.
        assert all("/agents/role-" in path or "docs-writer" in path for path in remaining_paths), (
            remaining_paths
        )
