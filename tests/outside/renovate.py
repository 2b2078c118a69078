"""Test the real Renovate against gitea on loopback. Run: make test-renovate"""

import json
import re
import socket
import subprocess
from urllib.request import Request, urlopen

import pytest

from scaffold.codex.layout import ANSWERS, APPLIED_MARKERS
from scaffold.setup.answers_file import parse_answers_file
from scaffold.setup.rendering import TemplateRevision
from tests.support import releases
from tests.support.environment import PROJECT, wait_until
from tests.support.git_server import serve_repository

CI_DOCS_PAGE = (PROJECT / "docs/ci-and-fleets.md").read_text("utf-8")
GITEA_CONFIG = """\
WORK_PATH = {directory}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


class GiteaServer:
    """Run a gitea server with one user, `team`, who owns the repository `project`."""

    def __init__(self, test_env):
        with socket.create_server(("127.0.0.1", 0)) as port_probe:
            self.port = port_probe.getsockname()[1]
        self.url, directory = f"http://127.0.0.1:{self.port}", test_env.root / "gitea"
        test_env.write_file(
            directory / "app.ini", GITEA_CONFIG.format(directory=directory, port=self.port)
        )
        gitea = ["gitea", "--config", directory / "app.ini"]
        test_env.run_command(*gitea, "migrate")
        user = ["--username", "team", "--email", "team@example.invalid", "--random-password"]
        created = test_env.run_command(*gitea, "admin", "user", "create", *user, "--access-token")
        self.token = re.search("[0-9a-f]{40}", created.out)[0]
        self.remote = f"http://team:{self.token}@127.0.0.1:{self.port}/team/project.git"
        self.process = subprocess.Popen(
            [*gitea, "web"], env=test_env.variables, stdout=subprocess.DEVNULL
        )

    def is_listening(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def call_api(self, path, body=None):
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        request = Request(f"{self.url}/api/v1/{path}", body and json.dumps(body).encode(), headers)
        with urlopen(request) as response:
            return json.load(response)


@pytest.fixture
def gitea(test_env):
    server = GiteaServer(test_env)
    try:
        wait_until(server.is_listening, timeout_seconds=60)
        server.call_api("user/repos", {"name": "project"})
        yield server
    finally:
        server.process.terminate()
        server.process.wait()


def run_renovate(test_env, gitea, upstream):
    """Push the project with the documented config, run Renovate, and return the pull requests."""
    test_env.write_file("renovate.json", CI_DOCS_PAGE.partition("```json\n")[2].partition("```")[0])
    test_env.commit_all()
    test_env.run_command("git", "push", gitea.remote, "main")
    wait_until(lambda: not gitea.call_api("repos/team/project")["empty"])
    # Renovate filters the command's environment variables, so the script sets sys.path.
    test_env.install_program(
        "orchestrator",
        f"import sys\nsys.path.insert(0, {str(upstream.path)!r})\n"
        "from scaffold.cli.main import main\nmain()\n",
    )
    run = test_env.run_command(
        "renovate",
        "--platform=gitea",
        f"--endpoint={gitea.url}",
        f"--token={gitea.token}",
        "--git-author=Renovate <renovate@example.invalid>",
        "--binary-source=global",
        '--allowed-commands=["^orchestrator sync$", "^git add --update$"]',
        f"--base-dir={test_env.root / 'renovate'}",
        "team/project",
        cwd=test_env.root,
        env={"RENOVATE_X_IGNORE_RE2": "true", "LOG_LEVEL": "debug"},
    )
    test_env.write_file(test_env.root / "renovate.log", run.out)
    return gitea.call_api("repos/team/project/pulls")


@pytest.mark.parametrize("start", ["today", *releases.PROJECT_DIRECTORIES])
def test_renovate_makes_a_complete_pull_request(test_env, upstream, gitea, start):
    with serve_repository(test_env, upstream.path) as url:
        upstream.run_git("remote", "set-url", "origin", url)
        if start == "today":
            upstream.run_cli("init", "--guard")
            upstream.publish_release(1)
        else:
            releases.check_out_old_template(upstream, start)
            releases.release_current_code(upstream)
            releases.install_old_release(test_env, start, "claude-lead", url)
        edits = releases.edit_installed_files(test_env)
        (pull_request,) = run_renovate(test_env, gitea, upstream)

    test_env.run_command("git", "pull", gitea.remote, pull_request["head"]["ref"])
    print(
        pull_request["title"],
        test_env.run_command("git", "show", "--stat", "--format=").out,
        sep="\n",
    )
    newest = upstream.run_git("describe", "--tags").out.strip()
    assert parse_answers_file(test_env.read_file(ANSWERS)).revision == TemplateRevision(newest, url)
    assert "up to date" in upstream.run_cli("status").out
    assert "Nothing to do" in upstream.run_cli("sync").out
    assert len(list((test_env.repo / APPLIED_MARKERS).iterdir())) == 1
    assert all(line in test_env.read_file(path) for path, line in edits.items())
    comments = gitea.call_api(f"repos/team/project/issues/{pull_request['number']}/comments")
    if start == "today":
        assert comments == []
    else:  # Copier reported a conflict for a line adjacent to a changed one. `sync` resolved it.
        assert "1 merge conflicts" in comments[0]["body"]
        assert "SKILL.md" in comments[0]["body"]


def test_renovate_skips_a_project_whose_commit_is_no_tag(test_env, upstream, gitea):
    with serve_repository(test_env, upstream.path) as url:
        upstream.run_git("remote", "set-url", "origin", url)
        upstream.run_git("tag", "--delete", "v1.0.0")
        upstream.run_cli("init")
        upstream.publish_release(1)
        assert run_renovate(test_env, gitea, upstream) == []
    assert "invalid-value" in test_env.read_file(test_env.root / "renovate.log")
