"""Define the Codex versions that this release is tested with, and their supported settings."""

import os

from scaffold.codex.catalog import MIN_CODEX_VERSION, parse_generation
from scaffold.system import files

MIN_VERSION = MIN_CODEX_VERSION
MAX_TESTED_VERSION = "0.182.0"

# The settings under [agents]. Any table there declares a role.
AGENTS_KEYS = frozenset(
    (
        "default_subagent_model",
        "default_subagent_reasoning_effort",
        "enabled",
        "interrupt_message",
        "job_max_runtime_seconds",
        "max_concurrent_threads_per_session",
        "max_depth",
        "max_threads",
    )
)


def is_too_old(version: str) -> bool:
    """Return True if `version` is below MIN_VERSION. Exempt 0.0.0, which source builds report."""
    return (0, 0, 0) < parse_generation(version) < parse_generation(MIN_VERSION)


def is_newer_than_tested(version: str) -> bool:
    return parse_generation(version) > parse_generation(MAX_TESTED_VERSION)


def read_role_keys() -> set[str]:
    """Return the valid keys of a role file: those of config.toml, and three role-specific keys."""
    text = files.read_text(os.path.join(os.path.dirname(__file__), "config_keys.txt")) or ""
    settings = {line for line in text.splitlines() if not line.startswith("#")}
    return settings | {"name", "description", "nickname_candidates"}
