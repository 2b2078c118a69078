"""Provide /etc/codex in a private mount namespace, which leaves the machine's own untouched."""

import pytest


def prepare_system_file(test_env, name, text):
    """Return a command prefix under which /etc/codex has the file `name` with `text`."""
    test_env.write_file(test_env.root / "etc/codex" / name, text)
    mount = f"mount -t overlay overlay -o lowerdir={test_env.root}/etc:/etc /etc"
    prefix = ["unshare", "-rm", "sh", "-c", f'{mount} && exec "$@"', "sh"]
    if test_env.run_command(*prefix, "true", code=None).code:
        pytest.skip("This machine allows no overlay in a private mount namespace")
    return prefix
