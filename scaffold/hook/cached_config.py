"""Load Codex's effective config without importing a TOML parser on every event."""

from scaffold.codex import config
from scaffold.codex.effective_config import ConfigLoader, EffectiveConfig
from scaffold.hook.threads import read_toml_cached

# The hook reads only these keys. The rest of a config may contain credentials, and is not cached.
_CACHED_KEYS = (
    ("agents",),
    config.CATALOG_PATH,
    ("project_root_markers",),
    ("projects",),
    config.MODEL,
    config.PROVIDER,
    *config.WAIT_TIMEOUTS,
)


def load_cached_config(directory: str) -> EffectiveConfig:
    loader = ConfigLoader(read_toml=lambda path: read_toml_cached(path, _CACHED_KEYS))
    return loader.load_config(directory)
