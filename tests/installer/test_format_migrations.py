"""Test the state that 0.1.0 and 0.2.0 stored. Never regenerate that data: users have the same."""

import json

import pytest

from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG, HOOKS, ROUTING, STATE
from scaffold.setup import bundled
from tests.support import releases
from tests.support.environment import DATA, END, LUNA, snapshot_directory

STORED_PROJECTS = [
    (release, name)
    for release in releases.PROJECT_DIRECTORIES
    for name in releases.list_stored_projects(release)
]
USER_INSTRUCTIONS, USER_SETTINGS = "# Mine\n", "[tools]\nweb = true\n"


def unpack_project(test_env, release, name):
    """Return the stored files, their directory, and the options that select it."""
    directory = test_env.codex_home if name == "user-level" else test_env.repo
    files = releases.unpack_project(test_env, release, name, directory)
    return files, directory, ["--user"] if name == "user-level" else []


def unpack_variant(test_env, variant):
    return releases.unpack_project(test_env, "0.1.0", variant)


def test_state_in_format_1_still_opens(test_env):
    stored = DATA / "format-1"
    for path in stored.iterdir():
        test_env.write_file(
            path.name.replace("__", "/").removesuffix(".txt"), path.read_text("utf-8")
        )
    test_env.run_cli("upgrade")
    assert test_env.read_toml(LUNA)["model"] == "gpt-5.5"
    test_env.run_cli("remove")
    assert (test_env.read_file(AGENTS), test_env.read_file(CONFIG)) == (
        "# Mine",
        "[tools]\nweb = true\n",
    )


@pytest.mark.slow
@pytest.mark.parametrize("release, name", STORED_PROJECTS)
@pytest.mark.parametrize("first_command", [None, "sync"])
def test_each_project_opens_and_is_removed_exactly(test_env, release, name, first_command):
    _, directory, options = unpack_project(test_env, release, name)
    [report] = test_env.run_cli("status", "--json", *options, code=None).json["repositories"]
    assert report["from"] == ("current" if name in ("user-level", "every-answer") else name)
    if first_command:
        assert "must update to 0.3.0" in test_env.run_cli(first_command, *options).out
        assert "_format: 3" in test_env.read_file(directory / ANSWERS)
        assert "Nothing to do" in test_env.run_cli(first_command, *options).out
    test_env.run_cli("remove", *options)
    user_files = {AGENTS: USER_INSTRUCTIONS, "config.toml" if options else CONFIG: USER_SETTINGS}
    remaining = {
        path: data.decode() for path, (data, _) in snapshot_directory(directory).items() if data
    }
    if name == "every-answer":
        user_files[CONFIG] += "\n[agents]\nmax_threads = 6\n"
        assert "docs-writer" in remaining.pop(".codex/agents/docs-writer.toml")
    assert remaining == user_files


@pytest.mark.slow
@pytest.mark.parametrize("release, name", STORED_PROJECTS)
def test_each_project_keeps_its_edits_through_the_upgrade(test_env, release, name):
    files, directory, options = unpack_project(test_env, release, name)
    edited = [path for path in files if path.endswith((".md", ".toml")) and path != AGENTS]
    for path in edited:
        test_env.append_text(directory / path, f"\n# My note in {path}\n")
    test_env.replace_text(directory / AGENTS, f"\n{END}", f"- My rule.\n\n{END}")
    variant = name if name in bundled.load_template_data().variants else "current"
    assert "must update to 0.3.0" in test_env.run_cli("upgrade", "--to", variant, *options).out
    assert all(f"# My note in {path}\n" in test_env.read_file(directory / path) for path in edited)
    assert "- My rule.\n" in test_env.read_file(directory / AGENTS)
    assert "up to date" in test_env.run_cli("status", *options).out


def test_a_role_that_an_earlier_upgrade_kept_is_not_an_orphan(test_env):
    scout = ".codex/agents/sol-scout.toml"
    role_text = releases.unpack_project(test_env, "0.2.0", "sol-team", test_env.root / "other")[
        scout
    ]
    releases.unpack_project(test_env, "0.2.0", "current")
    test_env.write_file(scout, role_text + "# My note.\n")
    test_env.run_cli("upgrade")
    test_env.run_cli("status")
    assert json.loads(test_env.read_file(STATE))["kept"] == [scout]


def test_upgrade_removes_old_template_comments_and_keeps_user_comments(test_env):
    unpack_variant(test_env, "routed")
    test_env.append_text(ROUTING, "# Mine\n")
    test_env.run_cli("upgrade")
    fresh = bundled.render_template({"variant": "routed"}).files[ROUTING].splitlines()
    comments = [line for line in test_env.read_file(ROUTING).splitlines() if line.startswith("#")]
    assert [line for line in comments if line not in fresh] == ["# Mine"]


def test_upgrade_unpins_an_implicit_parent_and_prints_the_command_to_pin_it(test_env):
    unpack_variant(test_env, "current")
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6.2-astra"
    assert "`orchestrator upgrade --parent astra`" in test_env.run_cli("upgrade").out
    assert "model" not in test_env.read_toml(CONFIG)
    test_env.run_cli("upgrade", "--parent", "astra")
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6.2-astra"


def test_a_model_that_the_user_set_by_hand_becomes_the_parent(test_env):
    unpack_variant(test_env, "current")
    test_env.replace_text(CONFIG, "gpt-6.2-astra", "gpt-6.2-sol")
    test_env.run_cli("upgrade")
    assert (
        "you are Sol." in test_env.read_file(AGENTS)
        and test_env.read_toml(CONFIG)["model"] == "gpt-6.2-sol"
    )
    test_env.run_cli("remove")
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6.2-sol"


@pytest.mark.parametrize("release", releases.PROJECT_DIRECTORIES)
def test_upgrade_keeps_the_approved_hooks_and_names_the_new_ones(test_env, release):
    old_events = json.loads(releases.unpack_project(test_env, release, "routed")[HOOKS])["hooks"]
    [note] = [
        line for line in test_env.run_cli("upgrade").out.splitlines() if "stay approved" in line
    ]
    for event, groups in json.loads(test_env.read_file(HOOKS))["hooks"].items():
        old_groups = old_events.get(event, [])
        assert groups[: len(old_groups)] == old_groups
        assert (f" {event}" in note) == (len(groups) > len(old_groups))
    assert "spawn_agent" not in note
