"""Test the running cost of one session."""

import time
from datetime import UTC, datetime

import pytest

from scaffold.codex import log_files
from scaffold.usage.session_cost import SessionCost, measure_session
from tests.usage.logs import SessionLogBuilder, build_usage, run_usage_report


def test_the_running_cost_equals_usage_and_opens_only_changed_logs(test_env, monkeypatch):
    start_time = time.time()
    SessionLogBuilder(test_env).add_request(build_usage(9000)).write_file()
    SessionLogBuilder(test_env, start_time=datetime.now(UTC)).add_request(
        build_usage(70)
    ).write_file()
    parent = SessionLogBuilder(test_env, start_time=datetime.now(UTC))
    assert measure_session(parent.id, start_time) == SessionCost(0, 0, 0, ())

    parent.add_request(build_usage(1000)).write_file()
    child = parent.spawn_child().add_request(build_usage(200)).write_file()
    report = run_usage_report(test_env, "--session", parent.id)
    parent_cost = report["session"]["agents"][0]["cost"]
    measured = measure_session(parent.id, start_time)
    assert measured.cost == pytest.approx(report["total"]["cost"])
    assert (measured.parent_cost, measured.spawn_count) == (parent_cost, 1)

    paths, open_lines = [], log_files.open_lines
    monkeypatch.setattr(
        log_files, "open_lines", lambda path: paths.append(path) or open_lines(path)
    )
    child.start_turn("unknown").add_request(build_usage(1))
    test_env.write_file(child.path, child.text + '{"timestamp":"20')
    assert measure_session(parent.id, start_time) == measured.updated(unpriced_models=("unknown",))
    assert paths == [str(child.path)]
