"""Provide prices from the list prices, from the rate card for credits, or from a user's file."""

from collections.abc import Iterator
from typing import Annotated, Protocol

import msgspec

from scaffold.codex import prices as list_prices
from scaffold.codex.price_library import BEDROCK_INFIX
from scaffold.codex.prices import Price
from scaffold.system import debug, files
from scaffold.system.errors import ConfigError, UsageError
from scaffold.usage.threads import PriceKey

CREDITS_PER_DOLLAR = 25

PriceAmount = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class PriceSource(Protocol):
    def find_price(self, price_key: PriceKey) -> Price | None:
        """Return the price for `price_key`, or None if it is unknown."""


class ListPrices:
    """API list prices, in US dollars."""

    def __init__(self) -> None:
        self.load_error: str | None = None

    def find_price(self, price_key: PriceKey) -> Price | None:
        try:
            return list_prices.find_price(
                price_key.model,
                price_key.tier,
                price_key.utc_midnight,
                is_long_context=price_key.is_long_context,
            )
        except ImportError as error:  # Token counts can still be reported.
            self.load_error = f"the library genai-prices cannot be loaded ({error})"
            return None


class CreditPrices(ListPrices):
    """The rate card of ChatGPT plans, which charges no credits for cache writes."""

    def find_price(self, price_key: PriceKey) -> Price | None:
        price = super().find_price(price_key)
        if price is None or BEDROCK_INFIX in price_key.model:
            return None
        return Price(
            input=price.input * CREDITS_PER_DOLLAR,
            output=price.output * CREDITS_PER_DOLLAR,
            cached_input=price.cached_input * CREDITS_PER_DOLLAR,
            cache_write_input=0,
        )


class _PriceEntry(msgspec.Struct, forbid_unknown_fields=True):
    input: PriceAmount
    output: PriceAmount
    cached_input: PriceAmount | None = None  # If None, `input` applies.
    cache_write_input: PriceAmount | None = None


class PriceFile(msgspec.Struct):
    prices: dict[str, Price]  # Keyed by "MODEL" or "MODEL.TIER".

    @staticmethod
    def load_file(path: str) -> "PriceFile":
        debug.log_debug("read config: %s", path)
        text = files.read_text(path)
        if text is None:
            raise UsageError(f"There is no price table at {path}. Check the path.")
        parse = files.parse_json if path.lower().endswith(".json") else files.parse_toml
        prices = {}
        for name, table in _flatten_tables(parse(text, path), ()):
            try:
                entry = msgspec.convert(table, _PriceEntry)
            except msgspec.ValidationError as error:
                raise ConfigError(
                    f"{path}, [{name}]: {error}. Give each model a table with the numbers input "
                    "and output, and optionally cached_input and cache_write_input. "
                    "Each is the price of a million tokens."
                ) from None
            cached_input = entry.input if entry.cached_input is None else entry.cached_input
            prices[name.lower()] = Price(
                entry.input, entry.output, cached_input, entry.cache_write_input
            )
        return PriceFile(prices)

    def find_price(self, price_key: PriceKey) -> Price | None:
        name = f"{price_key.model}.{price_key.tier}" if price_key.tier else price_key.model
        return self.prices.get(name.lower())


def _flatten_tables(table: files.Table, keys: tuple[str, ...]) -> Iterator[tuple[str, files.Table]]:
    """Yield each nested table with its dotted name, since TOML nests an unquoted [gpt-6.2-sol]."""
    if values := {key: value for key, value in table.items() if not isinstance(value, dict)}:
        yield ".".join(keys), values
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten_tables(value, (*keys, key))
