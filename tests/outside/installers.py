"""Install from a git URL with the real uv, pipx, pip and pre-commit. Run: make test-installers"""

import json
import os
import sys

import pytest

from scaffold.codex.layout import AGENTS, ANSWERS
from scaffold.setup.answers_file import parse_answers_file
from scaffold.setup.rendering import TemplateRevision
from tests.package.test_from_git import find_files_containing
from tests.support.environment import PROJECT, SKILL
from tests.support.git_server import TOKEN, add_credentials, serve_repository, store_credentials

WHEELS = str(PROJECT / ".venv-outside/wheels")
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": WHEELS, "PIP_CONFIG_FILE": os.devnull}
UV_CONFIG = f"no-index = true\nfind-links = [{json.dumps(WHEELS)}]\n"


def install_with_uv(test_env, url, tag):
    test_env.run_command(
        "uv",
        "tool",
        "install",
        "--python",
        sys.executable,
        format_requirement(add_credentials(url), tag),
    )
    return test_env.home / ".local/bin/orchestrator"


def install_with_pipx(test_env, url, tag, backend="pip"):
    store_credentials(test_env, url)  # pipx rejects a URL that contains credentials.
    test_env.run_command("pipx", "install", "--backend", backend, format_requirement(url, tag))
    return test_env.home / ".local/bin/orchestrator"


def install_with_pipx_uv_backend(test_env, url, tag):
    return install_with_pipx(test_env, url, tag, backend="uv")


def install_with_pip(test_env, url, tag):
    test_env.run_command(sys.executable, "-m", "venv", test_env.home / "venv")
    test_env.run_command(
        test_env.home / "venv/bin/pip", "install", format_requirement(add_credentials(url), tag)
    )
    return test_env.home / "venv/bin/orchestrator"


def install_with_pre_commit(test_env, url, tag):
    hooks = [{"id": "orchestrator-status"}, {"id": "orchestrator-doctor"}]
    repository = {"repo": add_credentials(url), "rev": tag, "hooks": hooks}
    config = test_env.root / "pre-commit.yaml"
    config.write_text(json.dumps({"repos": [repository]}))
    assert (
        "Not installed" in test_env.run_command("pre-commit", "run", "--config", config, code=1).out
    )
    return next(test_env.home.glob(".cache/pre-commit/*/*/bin/orchestrator"))


def format_requirement(url, tag):
    return f"git+{url}@{tag}" if tag else f"git+{url}"


@pytest.mark.parametrize(
    "install, tag",
    [
        *(
            (install, "v1.0.0")
            for install in (
                install_with_uv,
                install_with_pipx,
                install_with_pipx_uv_backend,
                install_with_pre_commit,
            )
        ),
        (install_with_pip, "v1.0.0"),
        (install_with_uv, None),
        (install_with_pip, None),
    ],
)
def test_the_project_records_the_url_and_the_tag(test_env, upstream, install, tag):
    test_env.variables |= OFFLINE
    test_env.write_file(test_env.home / ".config/uv/uv.toml", UV_CONFIG)
    with serve_repository(test_env, upstream.path, is_private=True) as url:
        orchestrator = install(test_env, url, tag)
        test_env.run_command(orchestrator, "init")
        assert parse_answers_file(test_env.read_file(ANSWERS)).revision == TemplateRevision(
            "v1.0.0", url
        )
        bundle = next(orchestrator.resolve().parents[1].glob("lib/*/*/scaffold/_bundle"))
        assert (
            find_files_containing(TOKEN, test_env.repo)
            == find_files_containing(TOKEN, bundle)
            == []
        )
        assert (
            find_files_containing(str(test_env.root), bundle)
            == find_files_containing("/tmp/", bundle)
            == []
        )
        test_env.append_text(SKILL, "My note.\n")
        test_env.commit_all()
        if install is install_with_pre_commit:
            run = test_env.run_command(
                "pre-commit", "run", "--config", test_env.root / "pre-commit.yaml"
            )
            assert run.out.count("Passed") == 2

        upstream.publish_release(1)
        store_credentials(test_env, url)
        upstream.run_copier("update")
    test_env.run_command(orchestrator, "status", code=1)
    test_env.run_command(orchestrator, "sync")
    test_env.run_command(orchestrator, "status")
    assert parse_answers_file(test_env.read_file(ANSWERS)).revision == TemplateRevision(
        "v1.1.0", url
    )
    assert "Block rule 1." in test_env.read_file(AGENTS)
    assert "Skill 1." in test_env.read_file(SKILL) and "My note." in test_env.read_file(SKILL)
