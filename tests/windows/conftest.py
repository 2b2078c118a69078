"""Collect these tests only on a Windows Python. They require neither git nor Codex."""

import os
import sys
from unittest import mock

import pytest

if sys.platform != "win32":
    collect_ignore_glob = ["*"]
else:
    # The shared test environment imports Codex's binary, which does not start under wine.
    sys.modules.setdefault("codex_cli_bin", mock.Mock(__file__=__file__))


@pytest.fixture
def test_env(tmp_path, monkeypatch):
    from tests.windows.environment import WindowsEnvironment

    test_env = WindowsEnvironment(tmp_path)
    monkeypatch.chdir(test_env.repo)
    with mock.patch.dict(os.environ, test_env.variables, clear=True):
        yield test_env
