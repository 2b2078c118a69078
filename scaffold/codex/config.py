"""Define the relevant keys of Codex's config.toml."""

import json

from scaffold.system import files
from scaffold.system.files import Key, Table

MODEL: Key = ("model",)
EFFORT: Key = ("model_reasoning_effort",)
PROVIDER: Key = ("model_provider",)
CATALOG_PATH: Key = ("model_catalog_json",)
DOC_MAX_BYTES: Key = ("project_doc_max_bytes",)
SPAWN_MODEL: Key = ("agents", "default_subagent_model")
SPAWN_EFFORT: Key = ("agents", "default_subagent_reasoning_effort")
MAX_THREADS: Key = ("agents", "max_concurrent_threads_per_session")
MAX_THREADS_ALIAS: Key = ("agents", "max_threads")
MULTI_AGENT: Key = ("features", "multi_agent_v2")  # Either a boolean, or a table with `enabled`.
MAX_THREADS_OVERRIDE: Key = (*MULTI_AGENT, MAX_THREADS[-1])  # Overrides both thread limit keys.
WAIT_TIMEOUTS: tuple[Key, ...] = (
    (*MULTI_AGENT, "min_wait_timeout_ms"),
    (*MULTI_AGENT, "default_wait_timeout_ms"),
    (*MULTI_AGENT, "max_wait_timeout_ms"),
)
MAX_WAIT_TIMEOUT_MS = 3_600_000  # Codex does not start with a longer one.
OPENAI = "openai"  # The default provider.


def get_string(table: Table, key: Key) -> str | None:
    """Return the value at `key` in `table` if it is a string, otherwise None."""
    value = files.get_subtable(table, *key[:-1]).get(key[-1])
    return value if isinstance(value, str) else None


def expand_multi_agent_flag(table: Table) -> Table:
    """Expand `multi_agent_v2 = true` to a table with `enabled = true`, as Codex does."""
    section, name = MULTI_AGENT
    features = files.get_subtable(table, section)
    if not isinstance(features.get(name), bool):
        return table
    return table | {section: features | {name: {"enabled": features[name]}}}


def list_trusted_directories(user_config: Table) -> list[str]:
    projects = files.get_subtable(user_config, "projects")
    return [
        directory
        for directory in projects
        if get_string(projects, (directory, "trust_level")) == "trusted"
    ]


def build_isolation_options(config: Table) -> list[str]:
    """Return Codex options that disable the MCP servers, hooks and programs in `config`."""
    servers = ",".join(
        f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}"
        for name in files.get_subtable(config, "mcp_servers")
    )
    features = (f"features.{name}=false" for name in ("apps", "hooks", "plugins"))
    settings = [f"mcp_servers={{{servers}}}", "notify=[]", *features]
    return [part for setting in settings for part in ("-c", setting)]


def has_two_thread_limits(table: Table) -> bool:
    """Return True if `table` sets the thread limit under both names. Codex then ignores one."""
    return {MAX_THREADS[-1], MAX_THREADS_ALIAS[-1]} <= files.get_subtable(table, "agents").keys()
