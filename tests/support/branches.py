"""Create git branches that changed the setup, and compare a merge with a fresh install."""

import shutil
import tempfile
from pathlib import Path

from scaffold.codex.layout import AGENTS, CONFIG
from tests.support.environment import read_texts

USER_FILES = {AGENTS: "# Mine\n", CONFIG: "[tools]\nweb = true\n"}

_fresh_installs = {}
_prepared_repositories = {}


def run_git(test_env, *arguments, code=0):
    return test_env.run_command("git", *arguments, code=code, env={"GIT_EDITOR": "true"})


def read_fresh_install(test_env, options):
    """Return the files of a project with USER_FILES after `init` with `options`."""
    if options not in _fresh_installs:
        directory = Path(tempfile.mkdtemp(dir=test_env.root))
        for path, text in USER_FILES.items():
            test_env.write_file(directory / path, text)
        test_env.run_cli("init", directory, *options.split())
        _fresh_installs[options] = read_texts(directory)
    return _fresh_installs[options]


def prepare_repository(test_env, key, prepare):
    """Run `prepare` in the repository, or copy the result of an earlier call with this `key`."""
    if key in _prepared_repositories:
        shutil.rmtree(test_env.repo / ".git")
        shutil.copytree(_prepared_repositories[key], test_env.repo, dirs_exist_ok=True)
        run_git(test_env, "update-index", "--refresh")
        return
    prepare()
    directory = tempfile.mkdtemp(dir=test_env.root.parent)
    _prepared_repositories[key] = shutil.copytree(
        test_env.repo, directory, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.sample")
    )


def create_diverged_branches(
    test_env, mine, theirs, edit_mine=None, edit_theirs=None, start=("init",)
):
    """Commit the options `theirs` on the branch `other` and `mine` on `main`. End on `main`."""

    def create_ancestor():
        for path, text in USER_FILES.items():
            test_env.write_file(path, text)
        if start:
            test_env.run_cli(*start)
        test_env.commit_all()
        run_git(test_env, "checkout", "-qb", "other")

    def commit_change(options, edit):
        test_env.run_cli("upgrade" if start else "init", *options.split())
        if edit:
            edit()
        test_env.commit_all()

    def create_branches():
        prepare_repository(test_env, start, create_ancestor)
        commit_change(theirs, edit_theirs)
        run_git(test_env, "checkout", "-q", "main")
        commit_change(mine, edit_mine)

    if edit_mine or edit_theirs:
        create_branches()
    else:
        prepare_repository(test_env, (start, mine, theirs), create_branches)


def assert_status_matches_clone(test_env, code):
    """Check that `status` exits with `code` here, and in a shallow clone of HEAD."""
    clone = tempfile.mkdtemp(dir=test_env.root)
    run_git(test_env, "clone", "-q", "--depth=1", test_env.repo.as_uri(), clone)
    test_env.run_cli("status", code=code)
    test_env.run_cli("status", clone, code=code)
    return clone
