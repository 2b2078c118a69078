"""Test the installed package, and the commands in the README."""

import shlex
import shutil
import sys
import sysconfig
import venv

import pytest

from scaffold.codex.layout import AGENTS, CONFIG, Layout
from scaffold.setup import bundled
from scaffold.setup.installed import read_installed_template
from tests.support.api import make_delegation_script, make_spawn_call
from tests.support.environment import PROJECT, snapshot_directory
from tests.support.upstream import URL

README = (PROJECT / "README.md").read_text("utf-8")
INSTALL_PAGE = (PROJECT / "docs/install.md").read_text("utf-8")
USER_INSTRUCTIONS = "# House rules\r\n\r\nUse tabs."
HAS_MAKE = shutil.which("make") is not None
# Makes pip use the test run's own dependencies and build backend. It inverts its NO_BUILD_ option.
OFFLINE_PIP_ENV = {
    "PYTHONPATH": sysconfig.get_path("purelib"),
    "PIP_NO_INDEX": "1",
    "PIP_NO_BUILD_ISOLATION": "0",
}


def find_code_lines_after(text, page=README):
    return page.partition(text)[2].split("```")[1].splitlines()[1:]


@pytest.mark.slow
@pytest.mark.parametrize(
    "install_command, downloads_dependencies",
    [
        pytest.param(
            find_code_lines_after("In a clone of")[0],
            True,
            marks=pytest.mark.skipif(not HAS_MAKE, reason="make is not installed"),
        ),
        (find_code_lines_after("Without make", INSTALL_PAGE)[0], not HAS_MAKE),
    ],
    ids=["with make", "without make"],
)
def test_the_readme_works_from_a_fresh_clone(
    test_env, upstream, install_command, downloads_dependencies
):
    test_env.repo = test_env.repo.rename(test_env.root / "my-project")
    test_env.write_file(AGENTS, USER_INSTRUCTIONS)
    before = snapshot_directory(test_env.repo)
    test_env.variables |= {} if downloads_dependencies else OFFLINE_PIP_ENV
    env = upstream.pip_env if downloads_dependencies else {}
    env |= {"PATH": test_env.variables["PATH"], "PIP_COMPILE": "0"}
    out = test_env.run_command("sh", "-c", install_command, cwd=upstream.path, env=env).out
    documented_output = "\n".join(find_code_lines_after("## Install a setup")[1:])
    # The suggested commands name the project, because it is not the current directory.
    assert documented_output in out.replace(f" {test_env.repo}", "")
    test_env.variables["PATH"] = f"{upstream.path}/.venv/bin:{test_env.variables['PATH']}"
    test_env.configure_codex()
    # `doctor` comes before the limits, which add hooks that the user must approve.
    *everyday_commands, remove_command = find_code_lines_after("## Everyday use")
    for line in [*everyday_commands, *find_code_lines_after("## Bound it"), remove_command]:
        test_env.run_command(*shlex.split(line, comments=True))
    assert snapshot_directory(test_env.repo) == before


def install_without_download(test_env, package):
    """Install `package` into a virtualenv that shares the test run's dependencies."""
    venv.create(directory := test_env.root / "venv", symlinks=True)
    [site_packages] = directory.glob("lib/*/site-packages")
    # Python reads no .pth file in a directory added this way, so the checkout is not importable.
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--quiet", "--no-index", "--no-build-isolation", "--no-deps", "--ignore-installed"]
    test_env.run_command(directory / "bin/python", "-m", "pip", "install", *options, package)
    return directory / "bin/orchestrator"


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_installed_outside_the_checkout_it_makes_codex_spawn_luna(test_env, upstream, source):
    if source == "wheel":  # The wheel is built from the sdist.
        test_env.run_command(sys.executable, "-m", "build", "--no-isolation", cwd=upstream.path)
    package = next(upstream.path.glob("dist/*.whl"), f"git+{URL}")
    orchestrator = install_without_download(test_env, package)
    upstream.path.rename(test_env.root / "moved")
    test_env.write_file(AGENTS, USER_INSTRUCTIONS)
    test_env.write_file(
        CONFIG, '# Ours\napproval_policy = "never"\n\n[history]\npersistence = "none"\n'
    )
    test_env.run_command(orchestrator, "init")
    turn = test_env.run_turn(
        make_delegation_script(make_spawn_call(agent_type="luna-worker", fork_turns="none"))
    )
    assert turn.profiles == [("gpt-6-luna", "high")] and USER_INSTRUCTIONS in turn.parent[0].text
    layout = Layout.from_project(str(test_env.repo))
    recorded = read_installed_template(layout)
    assert (recorded.revision.commit, recorded.revision.source) == ("v1.0.0", URL)
    # The wheel's bundle must render the same files as the checkout's templates.
    for name in bundled.load_template_data().variants:
        for slug, models in (("default", {}), ("my-luna", {"luna": "my-luna"})):
            test_env.run_command(
                orchestrator, "upgrade", "--to", name, "--no-spark", "--model", f"luna={slug}"
            )
            test_env.run_command(orchestrator, "status")
            expected = bundled.render_template({"variant": name, "spark": False, "models": models})
            assert read_installed_template(layout).files == expected.files
