"""Test that `sync` redoes a merge in which copier left conflict markers."""

import pytest

from tests.support.environment import SKILL


@pytest.mark.slow
@pytest.mark.parametrize("is_committed", [False, True])
def test_sync_replaces_copier_conflict_markers_with_a_clean_merge(test_env, upstream, is_committed):
    upstream.run_cli("init")
    test_env.replace_text(SKILL, "# Delegate work\n", "# Delegate work\nMy note.\n")
    test_env.commit_all()
    upstream.publish_release(1)
    upstream.run_copier("update")
    assert "<<<<<<<" in test_env.read_file(SKILL)
    if is_committed:
        test_env.commit_all()
    upstream.run_cli("sync")
    assert "# Delegate work\nMy note.\nSkill 1.\n" in test_env.read_file(SKILL)
    upstream.run_cli("status")
