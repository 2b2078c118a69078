import os
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from tests.support.environment import TestEnvironment
from tests.support.stock_copier import cache_copier_parsing
from tests.support.upstream import TemplateRepository, UpstreamRepository

pytest_plugins = ["tests.support.scheduling"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def test_env(tmp_path, monkeypatch):
    """Run the test in a temporary repository, with isolated environment variables."""
    test_env = TestEnvironment(tmp_path)
    monkeypatch.chdir(test_env.repo)
    with mock.patch.dict(os.environ, test_env.variables, clear=True):
        yield test_env
    test_env.close()


@pytest.fixture
def upstream(test_env, request):
    installs_package = request.path.parent.name in ("package", "outside")
    with cache_copier_parsing():
        yield (UpstreamRepository if installs_package else TemplateRepository)(test_env)
