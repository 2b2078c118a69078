"""Convert the data bundled with genai-prices to price schedules. This makes no network request."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decimal import Decimal

    from genai_prices.types import ModelInfo, ModelPrice, Provider, TieredPrices

LONG_CONTEXT_TOKENS = 272_000  # OpenAI prices a request with more input than this at higher rates.
STANDARD_TIER = "default"
UNKNOWN_MODEL = "unknown"
BEDROCK_INFIX = "openai."
_COMMON_PREFIXES = ("gpt-5", "gpt-6")
_COMMON_UNLISTED_MODELS = (UNKNOWN_MODEL, "codex-auto-review", "gpt-5.3-codex-spark")

Amounts = tuple[float, float, float, float]  # The fields of `prices.Price`.
# Each entry has a Unix start time and, by tier, the amounts for short and for long context.
# The entries are sorted by start time. A model with no price has none.
Schedule = list[tuple[int, dict[str, tuple[Amounts, Amounts]]]]


def build_common_schedules() -> dict[str, Schedule]:
    """Return the schedules of the models that Codex commonly runs, keyed by slug."""
    slugs = [model.id for model in _load_provider("openai").models]
    slugs = [slug for slug in slugs if slug.startswith(_COMMON_PREFIXES)]
    bedrock_slugs = [BEDROCK_INFIX + slug for slug in slugs]
    return {
        slug: build_schedule(slug)
        for slug in (*slugs, *filter(_find_model, bedrock_slugs), *_COMMON_UNLISTED_MODELS)
    }


def build_schedule(slug: str) -> Schedule:
    from datetime import UTC, datetime, time

    from genai_prices.types import StartDateConstraint

    model = _find_model(slug)
    if model is None:
        return []
    variants = model.price_variants or []
    constraints = [variant.constraint for variant in variants]
    if isinstance(model.prices, list):
        constraints += [price.constraint for price in model.prices]
    start_times = {datetime.fromtimestamp(0, UTC)}
    for constraint in filter(None, constraints):
        if not isinstance(constraint, StartDateConstraint):
            return []  # A schedule cannot represent a price that depends on the time of day.
        start_times.add(datetime.combine(constraint.start_date, time(), UTC))

    schedule: Schedule = []
    for start_time in sorted(start_times):
        prices = {STANDARD_TIER: model.get_prices(start_time)}
        # For a tier with no active variant, the library would return the standard price.
        for variant in variants:
            is_active = not variant.constraint or variant.constraint.active(start_time)
            if is_active and list(variant.when) == ["service_tier"]:
                tier = variant.when["service_tier"]
                prices.setdefault(tier, model.get_prices(start_time, variant.when))
        if priority_price := prices.pop("priority", None):  # The name that Codex sends for "fast".
            prices["fast"] = priority_price
        amounts = {tier: pair for tier, price in prices.items() if (pair := _convert_price(price))}
        schedule.append((int(start_time.timestamp()), amounts))
    return schedule


def _load_provider(provider_id: str) -> "Provider":
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot().find_provider(None, provider_id, None)


def _find_model(slug: str) -> "ModelInfo | None":
    """Return the model `slug`. Bedrock's slugs are `openai.NAME` and `REGION.openai.NAME`."""
    if BEDROCK_INFIX in slug:
        return _load_provider("aws").find_model(slug)
    return _load_provider("openai").find_model(slug.removeprefix("openai/"))


def _convert_price(price: "ModelPrice") -> tuple[Amounts, Amounts] | None:
    """Return the amounts for short and for long context, or None if one is missing."""
    # A model with no cache price charges its input price.
    pairs = [
        _split_by_context(amount)
        for amount in (
            price.input_mtok,
            price.output_mtok,
            price.input_mtok if price.cache_read_mtok is None else price.cache_read_mtok,
            price.input_mtok if price.cache_write_mtok is None else price.cache_write_mtok,
        )
    ]
    if None in pairs:
        return None
    short_context, long_context = zip(*filter(None, pairs), strict=True)
    return short_context, long_context


def _split_by_context(amount: "Decimal | TieredPrices | None") -> tuple[float, float] | None:
    from decimal import Decimal

    if isinstance(amount, Decimal):
        return float(amount), float(amount)
    # Requests are grouped at LONG_CONTEXT_TOKENS only, so any other threshold is unsupported.
    if amount is None or [tier.start for tier in amount.tiers] != [LONG_CONTEXT_TOKENS]:
        return None
    return float(amount.base), float(amount.tiers[0].price)
