"""Compute the cost of each thread's requests, and sum the costs."""

from collections import Counter
from collections.abc import Collection
from functools import cache
from math import fsum
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from scaffold.codex import prices
from scaffold.codex.log_records import Tokens
from scaffold.codex.price_library import UNKNOWN_MODEL
from scaffold.codex.prices import Price
from scaffold.usage.price_sources import PriceSource
from scaffold.usage.threads import PriceKey, ThreadKind, UsageBucket, UsageThread


class Charge(Struct, gc=False):
    thread: UsageThread
    bucket: UsageBucket
    cost: float | None  # None if there is no price.
    is_exact: bool  # False if `cost` is None, or a lower bound.
    # The cost of a child's tokens on the root thread's model. None unless it is exact.
    cost_on_parent: float | None


class UnpricedUsage(Struct, omit_defaults=True):
    model: str
    tier: str | None
    cache_writes: bool  # True if only the price of cache writes is missing.
    requests: int
    tier_unknown: bool = False  # True if `tier` was configured, but Codex may not have sent it.


class UsageSums(Struct, kw_only=True):
    threads: int
    requests: int
    input_tokens: int
    cached_input_tokens: int
    cache_write_input_tokens: int
    output_tokens: int
    reasoning_output_tokens: int
    total_tokens: int
    cost: float | None  # None unless every request has a price.
    known_cost: float | None  # The cost of the priced requests. None if none is priced.


def compute_charges(
    threads: dict[str, UsageThread], source: PriceSource
) -> tuple[list[Charge], list[UnpricedUsage]]:
    @cache
    def find_price(price_key: PriceKey, model: str) -> tuple[Price | None, bool]:
        """Return the price for `price_key` on `model`, and whether its tier is confirmed."""
        is_confirmed = prices.is_tier_confirmed(model, price_key.tier)
        tier = price_key.tier if is_confirmed else None
        return source.find_price(replace(price_key, model=model, tier=tier)), is_confirmed

    charges = []
    unpriced_counts: Counter[tuple[str, str | None, bool, bool]] = Counter()
    for thread in threads.values():
        for bucket in thread.buckets:
            key = bucket.price_key
            price, is_confirmed = find_price(key, key.model)
            cost = _compute_cost(bucket, price)
            cost_on_parent = cost if is_confirmed else None
            if thread.kind is ThreadKind.CHILD:
                root = threads.get(thread.session)
                model = root.get_model_at(thread.started) if root else UNKNOWN_MODEL
                parent_price, is_confirmed_on_parent = find_price(key, model)
                cost_on_parent = _compute_cost(
                    bucket, parent_price if is_confirmed_on_parent else None
                )
            is_exact = cost is not None and is_confirmed
            charges.append(Charge(thread, bucket, cost, is_exact, cost_on_parent))
            if not is_exact:
                lacks_write_price = cost is None and price is not None
                unpriced_key = (key.model, key.tier, lacks_write_price, cost is not None)
                unpriced_counts[unpriced_key] += bucket.requests
    return charges, [
        UnpricedUsage(model, tier, cache_writes, requests, tier_unknown)
        for (model, tier, cache_writes, tier_unknown), requests in unpriced_counts.most_common()
    ]


def _compute_cost(bucket: UsageBucket, price: Price | None) -> float | None:
    if price is None:
        return None
    return price.compute_cost(
        bucket.input_tokens,
        bucket.output_tokens,
        bucket.cached_input_tokens,
        bucket.cache_write_input_tokens,
    )


def sum_costs(charges: Collection[Charge]) -> tuple[float | None, float | None]:
    """Return the `cost` and the `known_cost` of `charges`, as defined by UsageSums."""
    costs = [charge.cost for charge in charges if charge.cost is not None]
    known_cost = fsum(costs) if costs or not charges else None
    return known_cost if all(map(attrgetter("is_exact"), charges)) else None, known_cost


def sum_costs_on_parent(charges: Collection[Charge]) -> float | None:
    costs = [charge.cost_on_parent for charge in charges if charge.cost_on_parent is not None]
    return fsum(costs) if len(costs) == len(charges) else None


def sum_charges(charges: Collection[Charge]) -> UsageSums:
    buckets = [charge.bucket for charge in charges]
    counts = {
        name: sum(map(attrgetter(name), buckets))
        for name in ("requests", *Tokens.__struct_fields__)
    }
    cost, known_cost = sum_costs(charges)
    return UsageSums(
        threads=len({charge.thread.id for charge in charges}),
        **counts,
        total_tokens=counts["input_tokens"] + counts["output_tokens"],
        cost=cost,
        known_cost=known_cost,
    )
