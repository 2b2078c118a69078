"""Ensure that the classifier sends a prompt only to the provider that the session uses."""

import re

from scaffold.codex import config
from scaffold.codex.effective_config import ConfigLoader, list_profiles
from scaffold.system.errors import ConfigError

_OPENAI_URL_KEYS = ("openai_base_url", "chatgpt_base_url")
_DEFINING_OPTION = (
    rf"(-c=?|--config=)?\s*(model_providers|{'|'.join(_OPENAI_URL_KEYS)})\b|--ignore-user-config$"
)


def require_known_provider(
    provider_name: str | None, session_options: list[str] | None, loader: ConfigLoader
) -> str:
    """Return `provider_name`. Raise ConfigError unless a new process would use the same server.

    `provider_name` comes from the session's log, and `session_options` is the command line of its
    Codex process. Either is None if unavailable. A new process reads the provider's definition
    neither from a profile nor from `session_options`.
    """
    # The command line cannot replace the log: an app server's client selects a provider per thread.
    if provider_name is None or session_options is None:
        raise ConfigError("the classifier is skipped: this session's provider is unknown")
    has_defining_option = any(re.match(_DEFINING_OPTION, option) for option in session_options)
    if has_defining_option or _is_defined_in_profile(provider_name, loader):
        raise ConfigError("the classifier is skipped: config.toml does not define this provider")
    return provider_name


def _is_defined_in_profile(provider_name: str, loader: ConfigLoader) -> bool:
    """Return True if any profile defines `provider_name`. A hook cannot tell which is active."""
    keys = [("model_providers", provider_name), *((name,) for name in _OPENAI_URL_KEYS)]
    if provider_name != config.OPENAI:
        keys = keys[:1]
    return any(
        origin.kind == "profile"
        for profile in list_profiles()
        for origin in filter(None, map(loader.load_config(None, profile).get_origin, keys))
    )
