"""Price a request at API list prices, in US dollars, for both the guard and `usage`."""

import json
import os
import time
from functools import cache
from typing import NamedTuple

from scaffold.codex import price_table
from scaffold.codex.layout import get_codex_home
from scaffold.codex.price_library import BEDROCK_INFIX, LONG_CONTEXT_TOKENS, STANDARD_TIER
from scaffold.system import debug

FAST_TIER = "fast"
_UNIVERSAL_TIERS = (FAST_TIER, "flex")
_TIER_ALIASES = {"default": None, "auto": None, "priority": FAST_TIER}


class Price(NamedTuple):
    """Store the prices of one million tokens."""

    input: float
    output: float
    cached_input: float
    cache_write_input: float | None  # None if unknown.

    def compute_cost(
        self,
        input_tokens: int,
        output_tokens: int,
        cached_input_tokens: int,
        cache_write_input_tokens: int,
    ) -> float | None:
        """Return the cost, or None if it is unknown. `input_tokens` includes both cache counts."""
        if cache_write_input_tokens and self.cache_write_input is None:
            return None
        return (
            max(input_tokens - cached_input_tokens - cache_write_input_tokens, 0) * self.input
            + cached_input_tokens * self.cached_input
            + cache_write_input_tokens * (self.cache_write_input or 0)
            + output_tokens * self.output
        ) / 1e6


def normalize_tier(tier: str | None) -> str | None:
    """Return the canonical name of the service tier `tier`. None is the standard tier."""
    return _TIER_ALIASES.get(tier, tier) if tier else None


def is_tier_confirmed(model: str, tier: str | None) -> bool:
    """Return True if Codex sends the configured `tier` in its requests to `model`.

    Codex logs the configured tier, but omits it from a request unless the model's catalog entry
    lists it. A request with an unconfirmed tier costs at least the standard price.
    """
    tier = normalize_tier(tier)
    if tier is None or (tier in _UNIVERSAL_TIERS and BEDROCK_INFIX not in model):
        return True
    path = os.path.join(get_codex_home(), "models_cache.json")
    return os.path.exists(path) and _is_tier_listed(model, tier, path, os.path.getmtime(path))


@cache  # The guard asks once for each request. `modified_time` is only part of the cache key.
def _is_tier_listed(model: str, tier: str, path: str, modified_time: float) -> bool:
    debug.log_debug("read config: %s", path)
    try:
        with open(path, "rb") as file:
            return any(
                entry["slug"] == model and normalize_tier(listed_tier["id"]) == tier
                for entry in json.load(file)["models"]
                for listed_tier in entry.get("service_tiers") or ()
            )
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False  # Without a readable account catalog, nothing confirms the tier.


def find_price(
    model: str, tier: str | None, timestamp: float, *, is_long_context: bool
) -> Price | None:
    """Return the list price at the Unix time `timestamp`, or None if there is none.

    Raise ImportError if genai-prices is needed and cannot be loaded.
    """
    for start_time, tiers in reversed(price_table.get_schedule(model)):
        if start_time <= timestamp:
            amounts = tiers.get(normalize_tier(tier) or STANDARD_TIER)
            return Price(*amounts[is_long_context]) if amounts else None
    return None


def compute_request_cost(
    model: str,
    tier: str | None = None,
    *,
    input_tokens: int,
    output_tokens: int,
    cached_input_tokens: int = 0,
    cache_write_input_tokens: int = 0,
    timestamp: float | None = None,
) -> float | None:
    """Return the cost of one request at `timestamp` (default: now), or None if it has no price.

    `tier` and the token counts are the values in Codex's logs. If `tier` is not confirmed, the
    result is the cost at the standard tier, which is a lower bound.
    """
    price = find_price(
        model,
        tier if is_tier_confirmed(model, tier) else None,
        time.time() if timestamp is None else timestamp,
        is_long_context=input_tokens > LONG_CONTEXT_TOKENS,
    )
    if price is None:
        return None
    return price.compute_cost(
        input_tokens, output_tokens, cached_input_tokens, cache_write_input_tokens
    )
