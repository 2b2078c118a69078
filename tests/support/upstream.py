"""Provide a git repository of this project, in which a test publishes new template versions."""

import functools
import os
import shutil
import sys
from unittest import mock

from scaffold.codex.layout import ANSWERS
from scaffold.setup import bundle, bundled
from tests.support.environment import PROJECT, CompletedRun
from tests.support.stock_copier import run_copier_in_process

HOST_ENVIRONMENT = dict(os.environ)
URL = "https://example.invalid/orchestrator.git"
SOURCES = ["copier.yml", "pyproject.toml", "hatch_build.py", "README.md", "Makefile"]
SOURCES += [".gitignore", ".pre-commit-hooks.yaml", "presets", "templates", "variants"]
BLOCK_TEMPLATE = "templates/current/AGENTS.md.jinja"
SKILL_TEMPLATE = "templates/current/.agents/skills/delegate-work/SKILL.md.jinja"
ROLE_TEMPLATE = "templates/shared/roles/bounded-work.md.jinja"
_CACHED_FUNCTION_TYPE = type(functools.cache(print))


def _clear_package_caches():
    """Clear each `functools.cache` in the package, as if a new process had started."""
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("scaffold.") else ():
            if isinstance(value, _CACHED_FUNCTION_TYPE):
                value.cache_clear()


class UpstreamRepository:
    """Create a local repository. The git config redirects URL to it, so no network is used."""

    package_path = "scaffold"

    def __init__(self, test_env):
        self.test_env, self.path = test_env, test_env.root / "upstream"
        test_env.run_command("git", "init", "-q", self.path)
        for name in [*SOURCES, self.package_path]:
            if (PROJECT / name).is_dir():
                shutil.copytree(PROJECT / name, self.path / name)
            else:
                shutil.copy(PROJECT / name, self.path)
        test_env.run_command("git", "config", "--global", f"url.{self.path}.insteadOf", URL)
        self.run_git("remote", "add", "origin", URL)
        self.tag_release("v1.0.0")
        # pip needs the host's environment variables to reach a package index.
        self.pip_env = HOST_ENVIRONMENT | {"GIT_CONFIG_GLOBAL": str(test_env.home / ".gitconfig")}

    def run_git(self, *arguments):
        return self.test_env.run_command("git", *arguments, cwd=self.path)

    def replace_text(self, path, old, new):
        self.test_env.replace_text(self.path / path, old, new)

    def write_file(self, path, text):
        self.test_env.write_file(self.path / path, text)

    def tag_release(self, tag):
        self.test_env.commit_all(self.path)
        self.run_git("tag", tag)

    def publish_release(self, minor_version):
        """Release v1.`minor_version`.0, with a change to the block, the skill and a role."""
        self.replace_text(BLOCK_TEMPLATE, "- You own", f"- Block rule {minor_version}.\n- You own")
        self.replace_text(
            SKILL_TEMPLATE, "# Delegate work\n", f"# Delegate work\nSkill {minor_version}.\n"
        )
        self.replace_text(
            ROLE_TEMPLATE, "Make the smallest", f"Role {minor_version}.\nMake the smallest"
        )
        self.tag_release(f"v1.{minor_version}.0")

    def install_package(self, source=None):
        """Install the package with pip into a new virtualenv, and return its bin directory."""
        directory = self.test_env.root / "venv"
        self.test_env.run_command(sys.executable, "-m", "venv", directory)
        self.test_env.run_command(
            directory / "bin/pip", "install", "-q", source or self.path, env=self.pip_env
        )
        return directory / "bin"

    def run_cli(self, *arguments, **options):
        """Run the CLI from this repository's work tree."""
        env = {"PYTHONPATH": str(self.path)}
        if arguments[0] == "init":  # Like stock copier, infer no answer from the installed Codex.
            env |= self.test_env.make_env_without("codex")
        return self.test_env.run_command(
            sys.executable, "-m", "scaffold", *arguments, env=env, **options
        )

    def run_copier(self, command, *options, code=0):
        source = [URL, "."] if command == "copy" else []
        arguments = [command, "--defaults", "-a", ANSWERS, *options, *source]
        result = run_copier_in_process(arguments, self.test_env.repo, self.test_env.variables)
        return self.test_env.check_result(CompletedRun(*result), code)


class TemplateRepository(UpstreamRepository):
    """Leave out most of the package, which makes a clone faster, and run the CLI in process."""

    package_path = "scaffold/setup"  # The cache key of the bundle includes some of its modules.

    def run_cli(self, *arguments, **options):
        package_directory = str(self.path / "scaffold")
        _clear_package_caches()
        try:
            with (
                mock.patch.object(bundle, "PACKAGE_DIRECTORY", package_directory),
                mock.patch.object(bundled, "PACKAGE_DIRECTORY", package_directory),
            ):
                return self.test_env.run_cli(*arguments, **options)
        finally:
            _clear_package_caches()
