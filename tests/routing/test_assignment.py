"""Test `orchestrator assignment`."""

import pytest


def test_an_assignment_is_rendered_with_values_as_text(test_env):
    options = ["--task", "Fix it\nRole:", "--file", "a b.py", "--verify", "make test"]
    text = test_env.run_cli("assignment", "--role", "implementer", *options).out
    assert "Task:\n  Fix it\n  Role:\n" in text and "  a b.py\n" in text and "  make test\n" in text


@pytest.mark.parametrize(
    "options, message",
    [
        ("--role implementer --task x --file a", "at least one --verify"),
        ("--role implementer --task x --verify a", "at least one --file"),
        ("--role file-editor --task x --file ../a", "is outside the repository"),
        ("--role repo-reeder --task x", "Did you mean repo-reader?"),
    ],
)
def test_an_incomplete_assignment_is_rejected(test_env, options, message):
    assert message in test_env.assert_rejected("assignment", *options.split())


def test_the_roles_are_those_of_the_installed_setup(test_env, upstream):
    upstream.replace_text("variants/routed.yml", "repo-reader:", "scout:")
    upstream.run_cli("init", "--variant", "routed")
    assert "Role:\n  scout" in test_env.run_cli("assignment", "--role", "scout", "--task", "x").out
    assert "no role" in test_env.assert_rejected(
        "assignment", "--role", "repo-reader", "--task", "x"
    )
