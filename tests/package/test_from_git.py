"""Test the package and template when fetched from a git host. tests/outside has more installers."""

import sys

import pytest

from scaffold.codex.layout import AGENTS, ANSWERS, Layout
from scaffold.setup import bundled, provenance
from scaffold.setup.answers_file import parse_answers_file
from scaffold.setup.installed import read_installed_template
from scaffold.setup.rendering import TemplateRevision
from tests.support import releases
from tests.support.environment import LUNA, SKILL, snapshot_directory
from tests.support.git_server import TOKEN, add_credentials, serve_repository, store_credentials
from tests.support.upstream import URL


def find_files_containing(text, directory):
    """Return the paths of the files under `directory` that contain `text`."""
    files = {
        path: data
        for path, (data, _) in snapshot_directory(directory).items()
        if isinstance(data, bytes)
    }
    return [path for path, data in files.items() if text.encode() in data]


def test_installed_by_uv_it_records_the_url_that_copier_updates_from(test_env, upstream):
    uv = pytest.importorskip("uv").find_uv_bin()
    site = test_env.root / "site"

    def run_orchestrator(*arguments):
        return test_env.run_command(
            sys.executable, "-m", "scaffold", *arguments, env={"PYTHONPATH": str(site)}
        )

    with serve_repository(test_env, upstream.path, is_private=True) as url:
        offline = ["--no-index", "--no-deps", "--no-build-isolation", "--python", sys.executable]
        test_env.run_command(
            uv, "pip", "install", *offline, "--target", site, f"git+{add_credentials(url)}@v1.0.0"
        )
        run_orchestrator("init")
        assert parse_answers_file(test_env.read_file(ANSWERS)).revision == TemplateRevision(
            "v1.0.0", url
        )
        assert (
            find_files_containing(TOKEN, test_env.repo)
            == find_files_containing(TOKEN, site / "scaffold")
            == []
        )
        assert find_files_containing(str(test_env.root), site / "scaffold/_bundle") == []

        test_env.append_text(SKILL, "My note.\n")
        test_env.commit_all()
        upstream.publish_release(1)
        store_credentials(test_env, url)
        test_env.run_command("copier", "update", "--defaults", "-a", ANSWERS)
    run_orchestrator("sync")
    assert "Block rule 1." in test_env.read_file(AGENTS)
    assert "Skill 1." in test_env.read_file(SKILL) and "My note." in test_env.read_file(SKILL)


def test_a_shallow_fetch_detects_its_tag_and_never_downgrades(test_env, upstream):
    upstream.publish_release(1)
    upstream.run_cli("init")
    upstream.path = test_env.root / "shallow"
    test_env.run_command("git", "init", "-q", upstream.path)
    upstream.run_git("remote", "add", "origin", URL)
    upstream.run_git("fetch", "origin", "v1.0.0", "--depth=1")
    upstream.run_git("checkout", "FETCH_HEAD")
    assert provenance.read_source_provenance(str(upstream.path)).stamp == TemplateRevision(
        "v1.0.0", URL
    )
    assert "newer template" in upstream.run_cli("status").out
    assert "will not downgrade" in upstream.run_cli("upgrade", code=2).err


@pytest.mark.parametrize(
    "release, name",
    [
        ("0.1.0", "current"),
        ("0.1.0", "claude-lead"),
        ("0.2.0", "every-answer"),
        ("0.2.0", "routed"),
    ],
)
def test_copier_upgrades_an_edited_project_from_an_earlier_release(
    test_env, upstream, release, name
):
    releases.check_out_old_template(upstream, release)
    releases.release_current_code(upstream)
    releases.install_old_release(test_env, release, name, URL)
    edits = releases.edit_installed_files(test_env)
    test_env.commit_all()
    upstream.run_copier("update", "-d", "spark=false")  # Copier deletes an edited role.
    upstream.run_cli("status", code=1)
    assert "sync-needed" in upstream.run_cli("doctor", "--ci", code=1).out
    assert "must update to 0.3.0" in upstream.run_cli("sync").out
    upstream.run_cli("status")
    assert "Nothing to do" in upstream.run_cli("upgrade").out
    recorded = read_installed_template(Layout.from_project(str(test_env.repo)))
    assert recorded.revision == TemplateRevision(releases.NEW_TAG, URL)
    assert recorded.files == bundled.render_template(recorded.answers).files
    for path, line in edits.items():
        assert test_env.read_file(path).count(line) == 1, path
    for path, text in recorded.owned_files.items():
        assert set(text.splitlines()) <= set(test_env.read_file(path).splitlines()), path
    assert recorded.files[AGENTS] in test_env.read_file(AGENTS).replace(edits[AGENTS] + "\n", "")


@pytest.mark.parametrize("release", releases.PROJECT_DIRECTORIES)
def test_a_fork_of_an_earlier_release_installs_and_upgrades(test_env, upstream, release):
    releases.check_out_old_template(upstream, release)
    test_env.run_cli("init", "--template", URL, "--guard")
    edits = releases.edit_installed_files(test_env)
    upstream.publish_release(1)
    test_env.run_cli("upgrade", "--model", "luna=gpt-5.5")
    assert "Block rule 1." in test_env.read_file(AGENTS) and "Role 1." in test_env.read_file(LUNA)
    assert test_env.read_toml(LUNA)["model"] == "gpt-5.5"
    test_env.run_cli("status")
    assert "max_spawns" in test_env.run_cli("upgrade", "--max-spawns", 2, code=2).err

    test_env.commit_all()
    upstream.publish_release(2)
    upstream.run_copier("update")  # The fork writes its older format over the answers file.
    test_env.run_cli("status", code=1)
    test_env.run_cli("sync")
    assert "Block rule 2." in test_env.read_file(AGENTS) and "Role 2." in test_env.read_file(LUNA)
    assert "_format: 3" in test_env.read_file(ANSWERS)

    releases.release_current_code(upstream)
    test_env.run_cli("upgrade", "--ref", releases.NEW_TAG)
    assert (
        "Role 1." not in test_env.read_file(LUNA) and test_env.read_toml(LUNA)["model"] == "gpt-5.5"
    )
    assert all(line in test_env.read_file(path) for path, line in edits.items())
