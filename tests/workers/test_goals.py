"""Test `workers wait --done`."""

import json

import pytest

from scaffold.workers import waiting
from tests.workers.conftest import LAUNCH

GH = """
import json, os, sys
assert "--head=main" in sys.argv
fields = sys.argv[-1].removeprefix("--json=").split(",")
if os.environ.get("CLICOLOR_FORCE") or os.environ.get("GH_FORCE_TTY"):
    print("\\x1b[1m")
print(json.dumps([{name: request[name] for name in fields} for request in json.loads(%r)]))
"""


def test_a_report_from_before_the_launch_does_not_count(test_env, workers, monkeypatch):
    test_env.write_file("report.md", "Old.\n")
    name = workers(*LAUNCH)["id"]
    workers("wait", name)
    workers("wait", name, "--done", "report:report.md", "--timeout", "0.2", code=3)
    monkeypatch.setattr(waiting, "GRACE_PERIOD_SECONDS", 0)
    run = test_env.run_cli("workers", "wait", name, "--done", "report:report.md", code=5)
    assert "without delivering" in run.out


@pytest.mark.parametrize(
    "state, year, is_from_fork, commit, code",
    [
        ("OPEN", 2020, False, "other", 0),
        ("MERGED", 2020, False, "other", 3),
        ("MERGED", 2999, False, "other", 0),
        ("OPEN", 2999, True, "other", 3),
        ("OPEN", 2999, True, "ours", 0),
    ],
)
def test_only_this_branchs_pull_request_counts(
    test_env, workers, release, state, year, is_from_fork, commit, code
):
    commits = {
        "ours": test_env.run_command("git", "rev-parse", "HEAD").out.strip(),
        "other": "0" * 40,
    }
    pull_request = {"state": state, "createdAt": f"{year}-01-01T00:00:00Z"}
    pull_request |= {"isCrossRepository": is_from_fork, "headRefOid": commits[commit]}
    test_env.install_program("gh", GH % json.dumps([pull_request]))
    wait = ("wait", workers(*LAUNCH)["id"], "--done", "pr:main", "--timeout", "0")
    workers(*wait, code=code, env={"CLICOLOR_FORCE": "1", "GH_FORCE_TTY": "1"})


def test_a_gh_failure_is_reported_with_its_message(test_env, workers, release):
    test_env.install_program("gh", "raise SystemExit('not logged in')")
    error = workers("wait", workers(*LAUNCH)["id"], "--done", "pr:main", code=2)["error"]
    assert "not logged in" in error
