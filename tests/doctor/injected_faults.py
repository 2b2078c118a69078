"""Define faults to inject, each with its finding code and the Codex feature that it breaks."""

import shlex
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from scaffold.codex.layout import AGENTS, CONFIG
from tests.support.environment import LUNA, SKILL

NESTED = "src/AGENTS.md"
DUPLICATE_ROLE = (
    'name = "luna-worker"\ndescription = "d"\ndeveloper_instructions = "i"\nmodel = "gpt-5.5"\n'
)
SKILL_DISABLED = '[[skills.config]]\nname = "delegate-work"\nenabled = false\n'


class DetectionSource(Enum):
    """The input that doctor requires to detect a fault."""

    FILES = auto()
    USER_CONFIG = auto()
    CODEX = auto()


class InjectedFault(NamedTuple):
    code: str
    broken_feature: str
    inject: Callable
    detection_source: DetectionSource = DetectionSource.FILES


def install_with_nested_instructions(test_env):
    test_env.write_file(NESTED, "Last nested rule.\n")
    test_env.run_cli("init")
    test_env.configure_codex()


def replace_with_symlink(test_env, path):
    (test_env.repo / path).rename(test_env.repo / "real")
    (test_env.repo / path).symlink_to(test_env.repo / "real")


def prepend_text(test_env, path, text):
    test_env.write_file(path, text + test_env.read_file(path))


def add_agents_setting(test_env, line):
    test_env.replace_text(CONFIG, "[agents]\n", f"[agents]\n{line}\n")


def get_codes(report, severity="error"):
    assert all(all(finding.values()) for finding in report["findings"])
    return {finding["code"] for finding in report["findings"] if finding["severity"] == severity}


def get_single_finding(report, code):
    (finding,) = (finding for finding in report["findings"] if finding["code"] == code)
    return finding


def run_suggested_fix(test_env, finding):
    """Run the first `orchestrator` command in the fix of `finding`."""
    command = finding["fix"].split("`orchestrator ")[1].split("`")[0]
    test_env.run_cli(*shlex.split(command))


FAULTS = {
    "no trust": InjectedFault(
        "untrusted",
        "role",
        lambda test_env: test_env.configure_codex(trust=None),
        DetectionSource.USER_CONFIG,
    ),
    "untrusted": InjectedFault(
        "untrusted",
        "block",
        lambda test_env: test_env.configure_codex(trust="untrusted"),
        DetectionSource.USER_CONFIG,
    ),
    "overwritten": InjectedFault(
        "block-missing", "block", lambda test_env: test_env.write_file(AGENTS, "# New\n")
    ),
    "override": InjectedFault(
        "block-hidden", "block", lambda test_env: test_env.write_file("AGENTS.override.md", "")
    ),
    "block truncated": InjectedFault(
        "block-cut", "block", lambda test_env: prepend_text(test_env, AGENTS, "Rule.\n" * 5400)
    ),
    "nested truncated": InjectedFault(
        "nested-cut", "nested", lambda test_env: prepend_text(test_env, NESTED, "Rule.\n" * 5400)
    ),
    "role syntax": InjectedFault(
        "role-malformed", "role", lambda test_env: test_env.append_text(LUNA, "=")
    ),
    "role key": InjectedFault(
        "role-malformed", "role", lambda test_env: test_env.append_text(LUNA, "colour = 1\n")
    ),
    "role link": InjectedFault(
        "role-symlinked", "role", lambda test_env: replace_with_symlink(test_env, LUNA)
    ),
    "role deleted": InjectedFault(
        "role-missing", "role", lambda test_env: (test_env.repo / LUNA).unlink()
    ),
    "duplicate role": InjectedFault(
        "role-shadowed",
        "role",
        lambda test_env: test_env.write_file(".codex/agents/a.toml", DUPLICATE_ROLE),
    ),
    "nested duplicate role": InjectedFault(
        "role-shadowed",
        "role",
        lambda test_env: test_env.write_file("src/.codex/agents/a.toml", DUPLICATE_ROLE),
    ),
    "effort": InjectedFault(
        "effort-unsupported", "role", lambda test_env: test_env.replace_text(LUNA, "high", "ultra")
    ),
    "skill bom": InjectedFault(
        "skill-not-loaded", "skill", lambda test_env: prepend_text(test_env, SKILL, "\ufeff")
    ),
    "skill note": InjectedFault(
        "skill-not-loaded", "skill", lambda test_env: prepend_text(test_env, SKILL, "<!-- -->\n")
    ),
    "skill link": InjectedFault(
        "skill-not-loaded", "skill", lambda test_env: replace_with_symlink(test_env, SKILL)
    ),
    "skill disabled": InjectedFault(
        "skill-not-loaded",
        "skill",
        lambda test_env: test_env.configure_codex(last=SKILL_DISABLED),
        DetectionSource.CODEX,
    ),
    "config syntax": InjectedFault(
        "config-invalid", "block", lambda test_env: test_env.append_text(CONFIG, "=")
    ),
    "config key": InjectedFault(
        "config-invalid", "block", lambda test_env: add_agents_setting(test_env, "x = 1")
    ),
    "config waits": InjectedFault(
        "config-invalid",
        "block",
        lambda test_env: test_env.replace_text(CONFIG, "3600000", "60000"),
    ),
    "config range": InjectedFault(
        "config-invalid",
        "block",
        lambda test_env: add_agents_setting(test_env, "max_threads = 0"),
        DetectionSource.CODEX,
    ),
    "no spawning": InjectedFault(
        "spawn-unavailable",
        "role",
        lambda test_env: add_agents_setting(test_env, "enabled = false"),
    ),
    "retired spawn model": InjectedFault(
        "spawn-model-missing",
        "role",
        lambda test_env: test_env.replace_text(CONFIG, "gpt-6-luna", "gpt-5.4-mini"),
    ),
    "spawn effort": InjectedFault(
        "effort-unsupported",
        "role",
        lambda test_env: test_env.replace_text(CONFIG, '"high"', '"ultra"'),
    ),
}
