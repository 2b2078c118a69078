"""Test that no report prints a value of the user's config, and that the patch still applies."""

import base64
import json
import re
import shutil
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scaffold.codex.layout import CONFIG, HOOKS
from scaffold.formats import binary_patch, patch
from tests.support.environment import LUNA, snapshot_directory

SECRET = "madeUpToken"
SERVER = f'[mcp_servers.notes]\ncommand = "true"\n[mcp_servers.notes.env]\nTOKEN = "{SECRET}"\n'
CONFIGS = {
    "at the end": SERVER,
    "no final newline": SERVER.rstrip(),
    "crlf and bom": "\ufeff" + SERVER.replace("\n", "\r\n"),
    "only line": f'notify = ["{SECRET}"]\n',
    "comment": f'notify = ["a"] # {SECRET}\n[agents] # {SECRET}\n# {SECRET}\n{SERVER}',
    "inline table": f'agents = {{ mine = {{ description = "{SECRET}" }} }}\n',
    "array": f'x = [\n  ["{SECRET}"]\n]\n',
}


def decode_binary_patches(text):
    """Return the inflated data of the binary patches in `text`."""
    data = b""
    for lines in re.findall(r"(?s)GIT binary patch\n\w+ \d+\n(.*?)\n\n", text):
        data += zlib.decompress(b"".join(base64.b85decode(line[1:]) for line in lines.split("\n")))
    return data.decode("latin-1")


def assert_private_and_applicable(test_env, *arguments):
    """Apply the dry run of `arguments` with git, and compare the result with a real run."""
    out = test_env.assert_no_changes(*arguments, "--dry-run")
    if "\r" in test_env.read_file(CONFIG):  # The in-process runner converts line endings.
        out = test_env.run_command("orchestrator", *arguments, "--dry-run").out
    json_text = test_env.assert_no_changes(*arguments, "--dry-run", "--json")
    assert SECRET not in out + json_text + decode_binary_patches(out)
    real = test_env.root / "real"
    shutil.rmtree(real, ignore_errors=True)
    test_env.run_cli(*arguments, shutil.copytree(test_env.repo, real))
    test_env.run_command("git", "apply", stdin=out)
    actual, expected = (
        {path: data for path, (data, _) in snapshot_directory(directory).items()}
        for directory in (test_env.repo, real)
    )
    assert actual == expected
    return out


@pytest.mark.slow
@pytest.mark.parametrize("text", CONFIGS.values(), ids=CONFIGS)
def test_a_dry_run_prints_no_value_of_the_config(test_env, text):
    test_env.write_file(CONFIG, text)
    out = assert_private_and_applicable(test_env, "init", "--parent", "astra")
    assert 'model = "gpt-6.2-astra"' in out
    out = assert_private_and_applicable(test_env, "upgrade", "--parent", "sol")
    assert re.search(r'\+\W*model = "gpt-6.2-sol"', out)
    assert_private_and_applicable(test_env, "remove")


def test_a_dry_run_prints_no_command_of_the_users_hooks(test_env):
    test_env.write_file(CONFIG, "")
    group = {"hooks": [{"type": "command", "command": f"notify {SECRET}"}]}
    test_env.write_file(HOOKS, json.dumps({"hooks": {"PreToolUse": [group]}}, indent=2))
    assert "orchestrator-hook" in assert_private_and_applicable(test_env, "init", "--guard")


def test_a_conflict_and_its_backup_print_no_value_of_the_config(test_env):
    test_env.write_file(CONFIG, f'[agents.luna-worker]\ndescription = "{SECRET}"\n{SERVER}')
    for arguments in (["init"], ["init", "--json"]):
        out = test_env.assert_no_changes(*arguments, code=1)
        assert "[agents.luna-worker]" in out and SECRET not in out
    assert_private_and_applicable(test_env, "init", "--resolve", "theirs")


def test_no_report_prints_a_table_of_a_role(test_env):
    test_env.run_cli("init")
    test_env.append_text(LUNA, SERVER)
    for arguments, code in ((["diff"], 0), (["remove"], 1), (["remove", "--json"], 1)):
        out = test_env.assert_no_changes(*arguments, code=code)
        assert "TOKEN = (not shown)" in out and SECRET not in out
    assert_private_and_applicable(test_env, "remove", "--force")


@pytest.mark.parametrize("setup", ["init --object-format=sha256", "config core.autocrlf true"])
def test_a_binary_patch_applies_under_other_git_settings(test_env, setup):
    if setup.startswith("init"):
        shutil.rmtree(test_env.repo / ".git")
    test_env.run_command("git", *setup.split())
    test_env.write_file(CONFIG, f'notify = ["{SECRET}"]\r\n')
    out = test_env.run_cli("init", "--parent", "astra", "--dry-run").out
    assert "GIT binary patch" in out
    test_env.run_command("git", "apply", stdin=out)
    assert test_env.read_toml(CONFIG).keys() >= {"model", "notify"}


TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "\n", "private\n", "é"]), max_size=8).map("".join)


@settings(max_examples=120)
@given(old=TEXTS, new=TEXTS)
def test_git_applies_either_form_of_a_patch(test_env, old, new):
    private_lines = {line for line in (old + new).splitlines(keepends=True) if "private" in line}
    if old == new:
        return
    text = binary_patch.format_binary_patch("file", old, new, "sha1")
    if patch.can_git_apply(old, new, private_lines):
        text = patch.format_file_patch("file", old, new, private_lines)
    test_env.write_file("file", old)
    test_env.run_command("git", "apply", stdin=text)
    assert test_env.read_file("file") == new
