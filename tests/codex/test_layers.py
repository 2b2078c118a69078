"""Compare the installer with the real Codex on generated layers, providers and catalogs.

ORCHESTRATOR_TEST_LAYER_SEEDS=N runs the seeds below N instead of the default ones.
"""

import os
import random
import re
import shlex
import sys

import pytest

from scaffold.codex import app_server, config, effective_config
from scaffold.codex.effective_config import load_effective_config
from scaffold.codex.layout import CONFIG
from tests.support import providers
from tests.support.api import make_delegation_script, make_spawn_call
from tests.support.environment import CODEX_BIN, CodexTurn

SEED_COUNT = int(os.environ.get("ORCHESTRATOR_TEST_LAYER_SEEDS", "0"))
PROFILE = "work"
ROLE_NAMES = ("first", "second")
COMPARED_KEYS = [
    config.MODEL,
    config.EFFORT,
    config.PROVIDER,
    config.CATALOG_PATH,
    config.SPAWN_MODEL,
    config.SPAWN_EFFORT,
    config.MAX_THREADS,
    config.DOC_MAX_BYTES,
    (*config.MULTI_AGENT, "enabled"),
    *config.WAIT_TIMEOUTS,
    ("project_doc_fallback_filenames",),
    ("sandbox_mode",),
    ("notify",),
    ("mcp_servers", "docs", "command"),
]
# Each entry is the probability that a layer has one of its lines.
SETTINGS = [
    (0.3, [f'model_reasoning_effort = "{effort}"' for effort in ("low", "medium")]),
    (0.1, ['agents.default_subagent_reasoning_effort = "low"']),
    (0.2, ["agents.max_threads = 0x4", "agents.max_concurrent_threads_per_session = 5"]),
    (0.2, ["project_doc_max_bytes = 40000", "project_doc_max_bytes = 20000"]),
    (0.2, ['project_doc_fallback_filenames = ["A.md"]', "project_doc_fallback_filenames = []"]),
    (0.2, ['sandbox_mode = "read-only"']),
    (0.1, ['notify = ["true"]']),
    (0.2, ['mcp_servers.docs = {\n  command = "true", # TOML 1.1\n  enabled = false,\n}']),
]
MULTI_AGENT_VALUES = [
    "true",
    "{ default_wait_timeout_ms = 60000 }",
    "{ max_wait_timeout_ms = 120000 }",
    "{ min_wait_timeout_ms = 20000 }",
    "{ min_wait_timeout_ms = 120000 }",
    "{ min_wait_timeout_ms = 0, default_wait_timeout_ms = 5000, max_wait_timeout_ms = 9000 }",
]


class GeneratedMachine:
    """Write random layers. Codex sees the system layer as /etc/codex in a mount namespace."""

    def __init__(self, test_env, monkeypatch, seed):
        self.test_env, self.random = test_env, random.Random(seed)
        system_directory = test_env.root / "etc/codex"
        self.subdirectory = test_env.repo / "service"
        self.paths = {
            "system": system_directory / "config.toml",
            "user": test_env.user_config,
            "profile": test_env.codex_home / f"{PROFILE}.config.toml",
            "project": test_env.repo / CONFIG,
            "subdirectory": self.subdirectory / CONFIG,
        }
        for name in ("requirements.toml", "managed_config.toml"):
            test_env.write_file(system_directory / name, "")
        monkeypatch.setattr(effective_config, "get_system_directory", lambda: str(system_directory))
        mount = f"mount -t overlay overlay -o lowerdir={system_directory.parent}:/etc /etc"
        self.namespace_command = ["unshare", "-rm", "sh", "-c", f'{mount} && exec "$@"', "sh"]
        self.codex = test_env.bin / "codex"
        command = shlex.join([*self.namespace_command, str(CODEX_BIN / "codex")])
        self.codex.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        self.codex.chmod(0o755)

        self.providers = {None: self.random.choice(["mock", "mock", *providers.PROVIDERS])}
        self.providers[PROFILE] = self.random.choice(
            [self.providers[None]] * 8 + list(providers.PROVIDERS)
        )
        for name in self.paths:
            self._write_layer(name)
        for name in ROLE_NAMES:
            self._write_role(name)

    def _write_layer(self, name):
        lines = [
            self.random.choice(choices)
            for probability, choices in SETTINGS
            if self.random.random() < probability
        ]
        provider = self.providers[PROFILE if name == "profile" else None]
        if name in ("user", "profile"):
            lines.append(providers.format_provider_settings(provider))
        elif self.random.random() < 0.2:
            lines.append('model_provider = "gateway"')  # It is overridden or ignored.
        if set(self.providers.values()) == {"mock"} and self.random.random() < 0.1:
            slugs = self.random.choice([["house-large"], ["house-luna"], ["gpt-6-luna"]])
            self.paths[name].parent.mkdir(parents=True, exist_ok=True)
            providers.write_catalog(
                self.paths[name].with_name(f"{name}.json"), "gpt-6.2-astra", *slugs
            )
            lines.append(f'model_catalog_json = "{name}.json"')
        elif self.providers[None] == self.providers[PROFILE] and self.random.random() < 0.1:
            lines.append(f'agents.default_subagent_model = "{providers.PROVIDERS[provider][0]}"')
        value = self.random.choice(MULTI_AGENT_VALUES) if self.random.random() < 0.25 else None
        if name == "profile" and provider == "gateway":
            value = "true"  # Without it, an unlisted model has other spawn tools.
        if name == "user":
            providers.configure_providers(self.test_env, first="\n".join(lines) + "\n")
            if value:
                self.test_env.replace_text(
                    self.paths[name], "[features]\n", f"[features]\nmulti_agent_v2 = {value}\n"
                )
        else:
            lines += [f"features.multi_agent_v2 = {value}"] if value else []
            self.test_env.write_file(self.paths[name], "\n".join(lines) + "\n")

    def _write_role(self, name):
        layer_path = self.paths[self.random.choice(list(self.paths))]
        text = f'name = "{name}"\ndescription = "d"\ndeveloper_instructions = "ROLE-{name}"\n'
        if self.random.random() < 0.85:
            text += f'model = "{providers.PROVIDERS[self.providers[None]][0]}"\n'
        if self.random.random() < 0.85:
            text += 'model_reasoning_effort = "xhigh"\n'
        self.test_env.write_file(layer_path.parent / f"agents/{name}.toml", text)

    def read_layer_files(self):
        directories = {path.parent for path in self.paths.values()}
        patterns = ("*.toml", "agents/*.toml")
        paths = [path for parent in directories for glob in patterns for path in parent.glob(glob)]
        return {path: path.read_bytes() for path in paths}

    def read_codex_config(self, directory):
        """Return the result of `config/read`, or None if Codex rejects the config."""
        variables = self.test_env.variables
        with app_server.start_server(str(self.codex), str(directory), 60, variables) as server:
            server.send_request("config/read", cwd=str(directory))
            try:
                return server.receive_result("config/read", dict)
            except app_server.AppServerError:
                return None

    def run_spawns(self, directory, profile):
        """Return the (model, effort) of the parent and of each child that the provider serves.

        The keys are "parent", "bare" and the role names. Return None if Codex does not start.
        """
        spawns = [make_spawn_call("bare", fork_turns="none")]
        spawns += [make_spawn_call(name, agent_type=name, fork_turns="none") for name in ROLE_NAMES]
        api = self.test_env.api
        api.script, api.requests = make_delegation_script(*spawns), []
        options = ["-p", profile] if profile else []
        run = self.test_env.run_command(
            self.codex, "exec", "--json", *options, "-", stdin="PROMPT", cwd=directory, code=None
        )
        turn = CodexTurn(run, api.requests)
        if not turn.parent:
            return None
        profiles = {"parent": turn.parent[0].profile}
        for child in turn.children:
            match = re.search(r"ROLE-(\w+)", child.text)
            profiles[match[1] if match else "bare"] = child.profile
        pattern = providers.PROVIDERS[self.providers[profile]][1]
        return {name: pair for name, pair in profiles.items() if re.fullmatch(pattern, pair[0])}


def get_nested_value(table, key):
    for name in key:
        is_flag = name == "enabled" and isinstance(table, bool)
        table = table.get(name) if isinstance(table, dict) else table if is_flag else None
    return table


@pytest.mark.parametrize("seed", range(SEED_COUNT or 8))
def test_effective_config_equals_config_read(test_env, monkeypatch, seed):
    machine = GeneratedMachine(test_env, monkeypatch, seed)
    trust = machine.random.choice(["trusted", "trusted", "trusted", "untrusted"])
    test_env.replace_text(test_env.user_config, '"trusted"', f'"{trust}"')
    if level := machine.random.choice([None, None, "trusted", "untrusted"]):
        entry = f'[projects."{machine.subdirectory}"]\ntrust_level = "{level}"\n'
        test_env.append_text(test_env.user_config, entry)
    if machine.random.random() < 0.3:
        name = machine.random.choice(["requirements.toml", "managed_config.toml"])
        test_env.write_file(machine.paths["system"].with_name(name), 'model_provider = "azure"\n')

    expected = machine.read_codex_config(machine.subdirectory)
    actual = load_effective_config(str(machine.subdirectory))
    assert (actual.describe_invalid_waits() is None) == (expected is not None)
    for key in COMPARED_KEYS if expected else []:
        value, origin = actual.get_value(key), actual.get_origin(key)
        if key == config.CATALOG_PATH and value:
            value = actual.get_path(key).replace(f"{test_env.root}/etc", "/etc")
        if key in config.WAIT_TIMEOUTS and origin.kind == "default":
            value = None  # `config/read` omits these defaults.
        assert value == get_nested_value(expected["config"], key), key
        source = expected["origins"].get(".".join(key), {}).get("name", {})
        if source.get("type") in ("system", "user", "project") and origin.kind != "requirements":
            assert origin.kind == source["type"], key
            assert origin.path.startswith(source.get("dotCodexFolder", "/")), key


# Each default seed generates layers that conflict with a setting group.
@pytest.mark.parametrize("seed", range(SEED_COUNT) or (2, 4, 6))
def test_what_worked_before_init_works_after_each_command(test_env, monkeypatch, seed):
    machine = GeneratedMachine(test_env, monkeypatch, seed)
    test_env.init_finds_codex = True
    profiles = machine.random.sample([None, PROFILE], 2)
    scopes = list(zip((test_env.repo, machine.subdirectory), profiles, strict=True))
    before = {scope: machine.run_spawns(*scope) for scope in scopes}
    for (directory, profile), profiles in before.items():
        actual = load_effective_config(str(directory), profile)
        assert (actual.describe_invalid_waits() is None) == (profiles is not None)
        if profiles and (effort := actual.get_string(config.EFFORT)):
            assert profiles["parent"] == (actual.get_string(config.MODEL), effort)

    original_files = machine.read_layer_files()
    level = machine.random.choice([[], [], [], ["--user"]])
    for command in (["init"], ["upgrade", "--effort", "luna-worker=medium"], ["remove"]):
        if command == ["remove"] and not all(before.values()):
            break  # `remove` stops if it would restore a config with which Codex does not start.
        test_env.run_cli(*command, *level)
        test_env.run_cli("status", *level, code=int(command == ["remove"]))
        if machine.read_layer_files() == original_files:
            continue  # Codex has already run with these files.
        for scope, expected in before.items():
            if expected:
                actual = machine.run_spawns(*scope)
                assert actual is not None and actual.keys() >= expected.keys(), (command, scope)
                for name in expected.keys() - {"bare"}:
                    assert actual[name] == expected[name], (command, scope, name)


@pytest.mark.parametrize("seed", range(SEED_COUNT or 5))
def test_doctor_names_the_file_with_which_codex_does_not_start(test_env, monkeypatch, seed):
    machine = GeneratedMachine(test_env, monkeypatch, seed)
    test_env.run_cli("init")
    path = list(machine.paths.values())[seed % len(machine.paths)]
    faults = ["broken = [\n", 'features.multi_agent_v2.max_wait_timeout_ms = "long"\n']
    if path in (machine.paths["project"], machine.paths["subdirectory"]):
        faults.append("features.multi_agent_v2.max_wait_timeout_ms = 1\n")
    fault = machine.random.choice(faults)
    is_user_config = path == test_env.user_config
    test_env.write_file(path, "broken = [\n" + path.read_text() if is_user_config else fault)
    if all(
        machine.run_spawns(directory, PROFILE)
        for directory in (test_env.repo, machine.subdirectory)
    ):
        return  # A higher layer overrides the value.
    run = test_env.run_cli("doctor", code=None)
    name = path.relative_to(test_env.repo if test_env.repo in path.parents else path.parents[1])
    assert run.code != 0 and str(name) in run.out + run.err


def test_the_system_layer_is_where_codex_reads_it(test_env, monkeypatch):
    machine = GeneratedMachine(test_env, monkeypatch, 0)
    test_env.write_file(machine.paths["system"], 'review_model = "system"\n')
    script = (
        "from scaffold.codex.effective_config import load_effective_config as load;"
        "print(load(None).get_value(('review_model',)))"
    )
    run = test_env.run_command(*machine.namespace_command, sys.executable, "-c", script)
    assert run.out == "system\n"
