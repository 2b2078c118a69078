"""Test copier and the CLI on one template across tagged versions, and test forks."""

import itertools
import json

import copier
import pytest

from scaffold.codex.layout import AGENTS, ANSWERS, ATTRIBUTES, CONFIG, HOOKS, RENDERED, STATE, Level
from scaffold.setup import bundled
from scaffold.setup.answers_file import format_answers_file, parse_answers_file
from scaffold.setup.rendered_file import format_rendered_file, parse_rendered_file
from scaffold.setup.rendering import TemplateRevision
from tests.support.environment import BEGIN, LUNA, SKILL, SPARK, snapshot_directory
from tests.support.upstream import URL

USER_INSTRUCTIONS = "# Mine\n\nUse tabs.\n"
ALL_ANSWERS = {
    "max_spawns": 5,  # Turns the guard on.
    "session_budget": 2.5,
    "disabled_rules": ["sleep", "summary"],
    "optional_roles": {"scout": True, "adviser": True, "sol-escalation": False},
    "models": {"luna": "org/x:1", "docs-writer": "gpt-6-luna", "scout": "terra"},
    "efforts": {"luna-worker": "low", "docs-writer": "medium", "astra": "high"},
    "added_roles": {
        "docs-writer": 'Docs: "quoted", {{ braces }}, \\ and é',
        "copy": {"when": "Copy", "instructions": 'One """ \\\n\n  {{ two }}\n', "read_only": True},
    },
    "verify": ["make test", "echo `date` \"$HOME\" ''' # {% x %}"],
    "max_workers": 2,
}


@pytest.mark.parametrize("variant", bundled.load_template_data().variants)
def test_copier_and_the_cli_render_the_same_bytes(test_env, upstream, variant):
    (upstream.path / ".git").rename(test_env.root / "git")  # Without .git, copier skips the clone.
    parents = ["default", *bundled.load_template_data().variants[variant].parents]
    choices = [
        {"parent": parent, "spark": spark, "guard": guard}
        for parent, spark, guard in itertools.product(parents, [True, False], [True, False])
    ]
    for index, answer_set in enumerate([*choices, ALL_ANSWERS, ALL_ANSWERS | {"level": "user"}]):
        answers = answer_set | {"variant": variant}
        output_directory = test_env.root / str(index)
        copier.run_copy(str(upstream.path), output_directory, answers, defaults=True, quiet=True)
        written = {
            path: data.decode()
            for path, (data, _) in snapshot_directory(output_directory).items()
            if data
        }
        cli_template = bundled.render_template(answers, Level(answers.get("level", "project")))
        cli_template = cli_template.updated(revision=TemplateRevision(None, str(upstream.path)))
        assert written.pop(ANSWERS) == format_answers_file(cli_template)
        assert written[RENDERED] == format_rendered_file(cli_template)
        stored = parse_rendered_file(written.pop(RENDERED))
        assert stored == cli_template.updated(revision=TemplateRevision())
        del written[STATE], written[ATTRIBUTES]
        not_copied = {HOOKS, *cli_template.role_stubs}
        assert written == {
            path: text for path, text in cli_template.files.items() if path not in not_copied
        }


@pytest.mark.parametrize("existing", [False, True])
def test_copy_then_sync_equals_init_byte_for_byte(test_env, upstream, existing):
    other = test_env.root / "other"
    for directory in (test_env.repo, other) if existing else ():
        test_env.write_file(directory / AGENTS, USER_INSTRUCTIONS)
        test_env.write_file(directory / CONFIG, "[tools]\nweb = true\n")
    before = snapshot_directory(test_env.repo)
    assert "orchestrator sync" in upstream.run_copier("copy", "-d", "guard=true").err
    assert "orchestrator sync" in upstream.run_cli("status", code=1).out
    upstream.run_cli("sync")
    upstream.run_cli("init", other, "--guard")
    assert snapshot_directory(test_env.repo) == snapshot_directory(other)
    upstream.run_cli("remove")
    assert snapshot_directory(test_env.repo) == before


@pytest.mark.parametrize("routes", ["cli copier cli copier", "copier cli copier cli"])
def test_a_project_alternates_between_the_routes_and_keeps_its_edits(test_env, upstream, routes):
    test_env.write_file(AGENTS, USER_INSTRUCTIONS)
    for index, route in enumerate(routes.split()):
        if index:
            upstream.publish_release(index)
            upstream.run_cli("status", code=1)
        if route == "cli":
            upstream.run_cli("upgrade" if index else "init")
        else:
            upstream.run_copier(*(["update", "--skip-answered"] if index else ["copy"]))
            upstream.run_cli("status", code=1)
            upstream.run_cli("sync")
        upstream.run_cli("status")
        test_env.replace_text(
            AGENTS, "\n<!-- orchestrator:end", f"- Inside {index}.\n\n<!-- orchestrator:end"
        )
        test_env.append_text(AGENTS, f"Outside {index}.\n")
        test_env.append_text(SKILL, f"My note {index}.\n")
        test_env.commit_all()
    for index in (1, 2, 3):
        for line in ("Block rule", "Inside", "Outside"):
            assert test_env.read_file(AGENTS).count(f"{line} {index}.") == 1
        assert f"Skill {index}." in test_env.read_file(
            SKILL
        ) and f"My note {index}." in test_env.read_file(SKILL)
        assert f"Role {index}." in test_env.read_file(LUNA)
    assert (
        test_env.read_file(AGENTS).startswith(USER_INSTRUCTIONS)
        and test_env.read_file(AGENTS).count(BEGIN) == 1
    )


def test_copier_keeps_the_shared_files_through_every_switch(test_env, upstream):
    test_env.write_file(AGENTS, USER_INSTRUCTIONS)
    test_env.write_file(CONFIG, "[tools]\nweb = true\n")
    test_env.write_file(HOOKS, '{"description": "mine"}')
    upstream.run_cli("init", "--guard")
    switches = ["guard=false", "spark=false", "parent=spark", "parent=default"]
    for switch in switches + [f"variant={name}" for name in bundled.load_template_data().variants]:
        test_env.commit_all()
        upstream.run_copier("update", "-d", switch)
        upstream.run_cli("sync")
        upstream.run_cli("status")
        assert (
            USER_INSTRUCTIONS in test_env.read_file(AGENTS)
            and test_env.read_toml(CONFIG)["tools"]
            and "mine" in test_env.read_file(HOOKS)
        )


def test_new_instructions_merge_with_edited_settings(test_env, upstream):
    upstream.run_cli("init")
    test_env.replace_text(LUNA, "gpt-6-luna", "gpt-5.5")
    test_env.replace_text(LUNA, 'model_reasoning_effort = "high"\n', "")
    test_env.replace_text(LUNA, "End with:", "Be brief. End with:")
    test_env.write_file(LUNA, test_env.read_file(LUNA).replace("\n", "\r\n"))
    upstream.publish_release(1)
    out = upstream.run_cli("upgrade").out
    assert "v1.0.0 -> v1.1.0" in out and "kept your `model`" in out and "stays deleted" in out
    role = test_env.read_toml(LUNA)
    assert role["model"] == "gpt-5.5" and "model_reasoning_effort" not in role
    assert role["developer_instructions"].startswith("Complete one")
    assert all(text in role["developer_instructions"] for text in ("Role 1.", "Be brief."))
    assert "\n" not in test_env.read_file(LUNA).replace("\r\n", "")


def test_an_older_cli_never_downgrades(test_env, upstream):
    upstream.publish_release(1)
    upstream.run_cli("init")
    upstream.run_git("checkout", "-q", "v1.0.0")
    before = snapshot_directory(test_env.repo)
    for command in ("init", "upgrade"):
        assert "will not downgrade" in upstream.run_cli(command, code=2).err
    upstream.run_cli("status")
    upstream.run_cli("sync")
    assert snapshot_directory(test_env.repo) == before


def test_a_fork_adds_a_role_and_a_question_with_no_python(test_env, upstream):
    upstream.replace_text("copier.yml", "\nspark:\n", "\nteam:\n  type: str\n\nspark:\n")
    role = "  writer: {family: luna, effort: low, description: Docs., text: shared/writer.md}\n"
    upstream.replace_text("variants/current.yml", "default_role:", role + "default_role:")
    upstream.write_file("templates/shared/writer.md.jinja", "Write for {{ team }}.\n")
    upstream.tag_release("v2.0.0")
    test_env.write_file(AGENTS, USER_INSTRUCTIONS)
    test_env.run_cli("init", "--template", URL, "--ref", "v1.0.0")
    assert "--data team=VALUE" in test_env.run_cli("upgrade", code=2).err
    team = '"""\\ {{ 7 * 7 }}: [x'
    test_env.run_cli("upgrade", "--data", f"team={team}")
    assert (
        test_env.read_toml(".codex/agents/writer.toml")["developer_instructions"]
        == f"Write for {team}.\n"
    )
    status = test_env.run_cli("status").out
    assert f"It follows {URL}" in status and "up to date" not in status
    assert "Nothing to do" in test_env.run_cli("upgrade").out
    test_env.run_cli("remove")
    assert (
        list(snapshot_directory(test_env.repo)) == [AGENTS]
        and test_env.read_file(AGENTS) == USER_INSTRUCTIONS
    )


@pytest.mark.parametrize(
    "path, old, new",
    [
        ("copier.yml", "_envops:", "_tasks: ['touch ../ran']\n_envops:"),
        ("templates/manifest.jinja", "'.codex/agents/' ~", "'../' ~"),
        ("templates/manifest.jinja", "'.codex/agents/' ~", "'.git/' ~"),
    ],
    ids=["a task", "a path outside", "a path in .git"],
)
def test_a_fork_is_not_trusted(test_env, upstream, path, old, new):
    upstream.replace_text(path, old, new)
    upstream.tag_release("v2.0.0")
    test_env.run_cli("init", "--template", URL, code=2)
    assert (
        snapshot_directory(test_env.repo) == {}
        and not (test_env.repo / ".git/luna-worker.toml").exists()
    )


def test_credentials_in_a_template_url_are_not_recorded(test_env, upstream):
    secret = URL.replace("//", "//user:hunter2@")
    test_env.run_command(
        "git", "config", "--global", "--add", f"url.{upstream.path}.insteadOf", secret
    )
    test_env.run_command("orchestrator", "init", "--template", secret)
    assert parse_answers_file(test_env.read_file(ANSWERS)).revision.source == URL
    stored = snapshot_directory(test_env.repo) | snapshot_directory(test_env.home)
    del stored[".gitconfig"]
    assert [path for path, (data, _) in stored.items() if data and b"hunter2" in data] == []


def test_no_source_is_recorded_without_a_remote_origin(test_env, upstream):
    upstream.run_git("remote", "remove", "origin")
    upstream.run_cli("init")
    assert parse_answers_file(test_env.read_file(ANSWERS)).revision.source is None
    upstream.run_cli("upgrade", "--template", URL)
    test_env.commit_all()
    upstream.publish_release(1)
    upstream.run_copier("update")
    assert "Skill 1." in test_env.read_file(SKILL)


@pytest.mark.parametrize("rule", [".codex/config.toml\n.codex/agents/", ".codex/", "*.md"])
def test_copier_skips_git_ignored_files(test_env, upstream, rule):
    test_env.write_file(".gitignore", rule)
    test_env.write_file(CONFIG, "[tools]\nweb = true\n")
    upstream.run_cli("init")
    for path in (AGENTS, SKILL, LUNA):
        test_env.append_text(path, "\n# My note\n")
    test_env.commit_all()
    upstream.publish_release(1)
    upstream.run_copier("update")
    upstream.run_cli("sync")
    upstream.run_cli("status")
    assert all("# My note" in test_env.read_file(path) for path in (AGENTS, SKILL, LUNA))
    assert "Role 1." in test_env.read_file(LUNA) and "Skill 1." in test_env.read_file(SKILL)
    assert "Block rule 1." in test_env.read_file(AGENTS) and test_env.read_toml(CONFIG)["tools"]


def test_copier_skips_a_user_owned_file(test_env, upstream):
    test_env.write_file(SKILL, "My own skill\n")
    upstream.run_cli("init", "--resolve", "mine")
    test_env.commit_all()
    upstream.publish_release(1)
    upstream.run_copier("update")
    upstream.run_cli("sync")
    assert test_env.read_file(SKILL) == "My own skill\n" and "Role 1." in test_env.read_file(LUNA)


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("is_edited", [False, True])
def test_sync_restores_an_edited_role_that_copier_deleted(
    test_env, upstream, is_edited, is_committed
):
    upstream.run_cli("init")
    test_env.append_text(SPARK, "# My note\n" if is_edited else "")
    test_env.commit_all()
    upstream.run_copier("update", "-d", "spark=false")
    assert not (test_env.repo / SPARK).exists()
    if is_committed:
        test_env.commit_all()
    upstream.run_cli("sync")
    assert (test_env.repo / SPARK).exists() == is_edited


@pytest.mark.parametrize("is_kept_role", [True, False])
def test_sync_resolves_a_role_that_copier_added_over_an_existing_file(
    test_env, upstream, is_kept_role
):
    upstream.run_cli("init")
    test_env.replace_text(SPARK, 'instructions = """\n', 'instructions = """\nMY LINE\n')
    upstream.run_cli("upgrade", "--no-spark")
    if not is_kept_role:
        text = test_env.read_file(SPARK)
        (test_env.repo / SPARK).unlink()
        upstream.run_cli("sync")
        test_env.write_file(SPARK, text.replace("spark-worker", "mine"))
    test_env.commit_all()
    upstream.run_copier("update", "-d", "spark=true", "-d", "verify=[check]")
    upstream.run_cli("sync", *([] if is_kept_role else ["--resolve", "mine"]), code=None)
    instructions = test_env.read_toml(SPARK)["developer_instructions"]
    assert "MY LINE" in instructions and ("`check`" in instructions) == is_kept_role


@pytest.mark.parametrize("user_role_path", [LUNA, ".codex/agents/mine.toml"])
def test_sync_completes_a_copy_that_conflicts_with_a_user_role(test_env, upstream, user_role_path):
    role = 'name = "luna-worker"\ndescription = "Mine"\ndeveloper_instructions = "Mine"\n'
    test_env.write_file(user_role_path, role)
    upstream.run_copier("copy", code=None)
    command = "sync" if (test_env.repo / ANSWERS).exists() else "init"
    assert "conflict" in upstream.run_cli(command, code=1).out
    upstream.run_cli(command, "--resolve", "mine")
    assert (
        test_env.read_file(user_role_path) == role
        and len(list(test_env.repo.glob(".codex/agents/*"))) == 3
    )
    assert (test_env.repo / SKILL).exists() and BEGIN in test_env.read_file(AGENTS)
    upstream.run_cli("status")


def test_sync_removes_the_roles_that_a_recopy_left(test_env, upstream):
    upstream.run_cli("init")
    test_env.append_text(SPARK, "# My note\n")
    test_env.commit_all()
    upstream.run_copier("recopy", "--overwrite", "-d", "variant=sol-team")
    upstream.run_cli("status", code=1)
    upstream.run_cli("sync")
    roles = {path.stem for path in test_env.repo.glob(".codex/agents/*")}
    assert roles == {"sol-scout", "sol-worker", "sol-smart-worker", "spark-worker"}


def test_copier_carries_every_answer(test_env, upstream):
    test_env.write_file(data := test_env.root / "team.yml", json.dumps(ALL_ANSWERS))
    upstream.run_cli("init", "--data-file", data)
    test_env.commit_all()
    upstream.publish_release(1)
    upstream.run_copier("update", "--skip-answered")
    upstream.run_cli("sync")
    upstream.run_cli("init", fresh := test_env.root / "fresh", "--data-file", data)
    assert snapshot_directory(test_env.repo) == snapshot_directory(fresh)


def test_an_equivalent_template_url_is_still_checked_for_upgrades(test_env, upstream):
    upstream.run_cli("init")
    test_env.replace_text(ANSWERS, URL, "git@Example.invalid:orchestrator")
    upstream.publish_release(1)
    assert "orchestrator upgrade" in upstream.run_cli("status", code=1).out


def test_fork_data_overrides_bundled_data(test_env, upstream):
    upstream.replace_text("variants/v1-sol-luna.yml", "alias: v1", "alias: first")
    upstream.replace_text("variants/v1-sol-luna.yml", "successor: current", "successor: sol-team")
    upstream.replace_text("variants/sol-team.yml", "prompt: Find", "prompt: Ours. Find")
    upstream.tag_release("v2.0.0")
    assert (
        "Installed first." in test_env.run_cli("init", "--template", URL, "--variant", "first").out
    )
    assert "first -> sol-team" in test_env.run_cli("upgrade").out
    assert "Try this prompt in Codex: Ours." in test_env.run_cli("init", "--guard").out


@pytest.mark.parametrize(
    "old, new, expected_fragment",
    [
        ("refuse_own_family", "refuse_own_famly", "refuse_own_famly"),
        (
            "effort: medium\n    description",
            "effort: hihg\n    description",
            "sol-escalation.effort",
        ),
    ],
)
def test_a_fork_with_a_misspelt_key_or_effort_is_rejected(
    test_env, upstream, old, new, expected_fragment
):
    upstream.replace_text("variants/current.yml", old, new)
    upstream.tag_release("v2.0.0")
    error_output = test_env.assert_rejected("init", "--template", URL)
    assert "variants/current.yml" in error_output and expected_fragment in error_output


def test_a_fork_is_downgraded_only_with_ref(test_env, upstream):
    upstream.publish_release(1)
    test_env.run_cli("init", "--template", URL)
    upstream.run_git("tag", "-d", "v1.1.0")
    assert "name the version with --ref" in test_env.run_cli("upgrade", code=2).err
    test_env.run_cli("upgrade", "--ref", "v1.0.0")
    assert "Skill 1." not in test_env.read_file(SKILL)
