"""Determine how the configured provider names its models."""

import re
from collections.abc import Container

from scaffold.codex import config
from scaffold.codex.effective_config import EffectiveConfig

# Bedrock serves OpenAI's models under these slug prefixes. Codex prefers the first.
_BEDROCK_PREFIXES = {
    "amazon-bedrock": ("openai.",),
    "amazon-bedrock-runtime": ("global.openai.", "us.openai."),
}
_LOCAL_PROVIDERS = ("lmstudio", "ollama")


def is_openai_slug(slug: str) -> bool:
    """Return True if `slug` has the form of a model on OpenAI's own service."""
    return re.match(r"gpt-\d|o\d|codex-", slug) is not None


def get_slug_prefixes(effective_config: EffectiveConfig) -> tuple[str, ...]:
    """Return the provider's prefixes for OpenAI's slugs, starting with the configured model's."""
    model = effective_config.get_string(config.MODEL) or ""
    prefixes = _BEDROCK_PREFIXES.get(effective_config.provider, ())
    return tuple(sorted(prefixes, key=lambda prefix: not model.startswith(prefix)))


def has_own_catalog(effective_config: EffectiveConfig) -> bool:
    """Return True if Codex uses another catalog than OpenAI's."""
    return bool(
        effective_config.get_string(config.CATALOG_PATH) or get_slug_prefixes(effective_config)
    )


def has_custom_endpoint(effective_config: EffectiveConfig) -> bool:
    return effective_config.provider != config.OPENAI or bool(
        effective_config.get_string(("openai_base_url",))
    )


def has_unlisted_models(effective_config: EffectiveConfig, openai_slugs: Container[str]) -> bool:
    """Return True if the provider's models have names that no catalog lists.

    Codex then still offers `openai_slugs`, but the service may serve none of them. A gateway on
    which the user runs one of `openai_slugs` is taken to pass OpenAI's names through.
    """
    if has_own_catalog(effective_config):
        return False
    provider = effective_config.provider
    definition = effective_config.get_table(("model_providers", provider))
    description = f"{provider} {definition.get('name')} {definition.get('base_url')}"
    if provider in _LOCAL_PROVIDERS or "azure" in description.lower():
        return True
    model = effective_config.get_string(config.MODEL)
    if model is None or model in openai_slugs:
        return False
    # `codex --oss` selects a provider that is in no file.
    return has_custom_endpoint(effective_config) or not is_openai_slug(model)
