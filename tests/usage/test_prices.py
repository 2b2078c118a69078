"""Test that the guard's function and `usage` both charge what genai-prices calculates."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from genai_prices import Usage, calc_price

from scaffold.codex import price_library, price_table, prices
from scaffold.codex.price_library import LONG_CONTEXT_TOKENS
from scaffold.setup import bundled
from tests.usage.logs import ASTRA, LUNA, SessionLogBuilder, build_usage, run_usage_report

JANUARY, PRICE_CHANGE = datetime(2027, 1, 5, tzinfo=UTC), datetime(2027, 3, 1, tzinfo=UTC)
UNBUNDLED_MODEL = f"{ASTRA}-2026-12-01"


def calculate_expected_cost(model, tier, time, size):
    usage = Usage(input_tokens=size, cache_read_tokens=900, cache_write_tokens=70, output_tokens=10)
    calculation = calc_price(
        usage,
        model,
        provider_id="aws" if "openai." in model else "openai",
        genai_request_timestamp=time,
        price_context={"service_tier": tier or "default"},
    )
    return float(calculation.total_price)


def compute_cost(model, tier, time, size):
    counts = build_usage(size, cached=900, written=70)
    return prices.compute_request_cost(model, tier, **counts, timestamp=time.timestamp())


def advertise_ultrafast(test_env):
    catalog = {"models": [{"slug": ASTRA, "service_tiers": [{"id": "ultrafast"}]}]}
    test_env.write_file(test_env.codex_home / "models_cache.json", json.dumps(catalog))


@pytest.mark.parametrize("tier", [None, "priority"])
@pytest.mark.parametrize("size", [LONG_CONTEXT_TOKENS, LONG_CONTEXT_TOKENS + 1])
def test_list_prices_match_the_library_for_every_model_in_the_catalog(test_env, size, tier):
    for model in bundled.load_template_data().models.catalog:
        request = (model, tier, JANUARY, size)
        assert compute_cost(*request) == pytest.approx(calculate_expected_cost(*request))


@pytest.mark.parametrize(
    "model, tier, time, size",
    [
        (ASTRA, "fast", JANUARY, LONG_CONTEXT_TOKENS + 1),
        (LUNA, "flex", JANUARY, 1000),
        (ASTRA, "ultrafast", PRICE_CHANGE - timedelta(seconds=1), 1000),
        (ASTRA, "ultrafast", PRICE_CHANGE, 1000),
        (f"openai.{LUNA}", None, JANUARY, 1000),
        (f"global.openai.{ASTRA}", None, JANUARY, LONG_CONTEXT_TOKENS + 1),
        (UNBUNDLED_MODEL, "default", JANUARY, 1000),
    ],
)
def test_a_request_costs_the_same_in_the_guard_and_in_usage(test_env, model, tier, time, size):
    advertise_ultrafast(test_env)
    log = SessionLogBuilder(test_env, model, time).set_tier(tier)
    log.add_request(build_usage(size, cached=900, written=70)).write_file()
    cost = run_usage_report(test_env)["total"]["cost"]
    assert cost == compute_cost(model, tier, time, size)
    assert cost == pytest.approx(calculate_expected_cost(model, tier, time, size))


def test_a_tier_that_codex_may_have_dropped_is_unknown(test_env):
    log = SessionLogBuilder(test_env, start_time=JANUARY).set_tier("ultrafast")
    log.add_request(build_usage(1000, cached=900, written=70)).write_file()
    report = run_usage_report(test_env)
    assert report["total"]["cost"] is None and report["unpriced"][0]["tier_unknown"]
    assert report["total"]["known_cost"] == compute_cost(ASTRA, "ultrafast", JANUARY, 1000)
    standard_cost = calculate_expected_cost(ASTRA, None, JANUARY, 1000)
    assert report["total"]["known_cost"] == pytest.approx(standard_cost)


def test_credits_are_25_per_dollar_with_free_cache_writes(test_env):
    log = SessionLogBuilder(test_env, start_time=JANUARY)
    log.add_request(build_usage(100_000, cached=50_000, written=20_000, output=1000)).write_file()
    usage = Usage(input_tokens=80_000, cache_read_tokens=50_000, output_tokens=1000)
    dollars = calc_price(usage, ASTRA, provider_id="openai", genai_request_timestamp=JANUARY)
    report = run_usage_report(test_env, "--unit", "credits")
    assert report["total"]["cost"] == pytest.approx(25 * float(dollars.total_price))
    text = test_env.run_cli("usage", "--unit", "credits").out
    assert report["unit"] == "credits" and " credits. " in text and "$" not in text


def test_the_bundled_table_is_what_its_library_version_generates():
    with open(price_table.BUNDLED_TABLE_PATH) as file:
        text = file.read()
    if f'"{price_table.find_library_version()}"' not in text:
        pytest.skip("Run `python -m scaffold.codex.price_table` for this genai-prices.")
    assert text == price_table.format_table(price_library.build_common_schedules())


def test_the_library_is_imported_once_for_an_unbundled_model_and_after_corruption(test_env):
    def price_in_new_process():
        script = (
            "import sys; from scaffold.codex.prices import compute_request_cost as compute;"
            f"print(compute({UNBUNDLED_MODEL!r}, input_tokens=10**5, output_tokens=0),"
            "'genai_prices' in sys.modules)"
        )
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, env=test_env.variables, text=True).split()

    cost, was_imported = price_in_new_process()
    assert was_imported == "True" and price_in_new_process() == [cost, "False"]
    test_env.replace_text(test_env.home / ".cache/orchestrator/prices-1.txt", "[[0,", "[[9e99,")
    assert price_in_new_process() == [cost, "True"]
