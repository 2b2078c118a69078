"""Test the prices, findings, sessions and usage errors of `orchestrator usage`."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from genai_prices import Usage, calc_price

from tests.usage.logs import ASTRA, LUNA, START, SessionLogBuilder, build_usage, run_usage_report

PRICES = """\
[gpt-6.2-astra]
input = 100
cached_input = 10
output = 1000

[gpt-6.2-astra.fast]
input = 200
cache_write_input = 250
output = 2000

["gpt-6-luna"]
input = 1
output = 10
"""


@pytest.fixture
def priced(test_env):
    test_env.write_file("prices.toml", PRICES)
    return lambda *options, code=0: run_usage_report(
        test_env, "--prices", "prices.toml", *options, code=code
    )


def test_many_short_requests_are_not_priced_as_one_long_one(test_env):
    sizes = [200_000, 200_000, 300_000]
    log = SessionLogBuilder(test_env)
    for size in sizes:
        log.add_request(build_usage(size))
    log.write_file()
    request_prices = [
        calc_price(
            Usage(input_tokens=size, output_tokens=10),
            ASTRA,
            provider_id="openai",
            genai_request_timestamp=START,
        )
        for size in sizes
    ]
    assert run_usage_report(test_env)["total"]["cost"] == pytest.approx(
        float(sum(p.total_price for p in request_prices))
    )


def test_an_unknown_model_or_tier_has_no_price(test_env):
    log = (
        SessionLogBuilder(test_env)
        .add_request(build_usage(1000))
        .set_tier("warp")
        .add_request(build_usage(1000))
    )
    log.set_tier("default").start_turn("home-made").add_request(build_usage(1000)).write_file()
    usage_report = run_usage_report(test_env)
    assert usage_report["total"]["cost"] is None and usage_report["total"]["known_cost"] > 0
    assert [(row["cost"], row["share"]) for row in usage_report["rows"]] == [
        (None, 1),
        (None, None),
    ]
    text = test_env.run_cli("usage").out
    assert "No price is known for home-made (1 request)" in text
    assert f"unknown for {ASTRA} set to the warp tier (1 request)" in text
    assert "≥ $" in text and "no price" in text and "a subscription does not pay" in text


def test_tokens_are_shown_when_the_price_library_cannot_load(test_env):
    SessionLogBuilder(test_env).add_request(build_usage(1000)).write_file()
    test_env.write_file("broken/genai_prices.py", "raise ImportError('no DLL')")
    run = test_env.run_command("orchestrator", "usage", env={"PYTHONPATH": "broken"})
    assert "no DLL" in run.err and "1,000" in run.out and "no price" in run.out


def test_the_users_prices_and_the_cost_on_the_parent_model_at_spawn_time(test_env, priced):
    parent = SessionLogBuilder(test_env).add_request(build_usage(1000, cached=500))
    parent.spawn_child().add_request(build_usage(10_000)).write_file()
    parent.advance_clock(minutes=1).start_turn(LUNA).add_request(build_usage(900)).write_file()
    SessionLogBuilder(test_env).set_tier("priority").add_request(
        build_usage(1000, written=200)
    ).write_file()
    on_astra, child, on_luna, fast = 0.065, 0.0101, 0.001, 0.23
    usage_report = priced()
    assert usage_report["total"]["cost"] == pytest.approx(on_astra + child + on_luna + fast)
    assert usage_report["delegation"] == {
        "sessions": 2,
        "delegating_sessions": 1,
        "children": 1,
        "cost": pytest.approx(on_astra + child + on_luna),
        "known_cost": pytest.approx(on_astra + child + on_luna),
        "cost_on_parent": pytest.approx(on_astra + 1.01 + on_luna),
        "waiting_cost": 0,
    }
    assert usage_report["rows"][1]["share"] == pytest.approx(child / usage_report["total"]["cost"])
    assert "$" not in test_env.run_cli("usage", "--prices", "prices.toml").out

    parent.path.unlink()
    assert priced()["total"]["cost_on_parent"] is None


def test_usage_missing_from_the_users_prices_is_reported(test_env, priced):
    SessionLogBuilder(test_env, LUNA).add_request(build_usage(100, written=5)).set_tier(
        "priority"
    ).add_request(build_usage(100)).write_file()
    usage_report = priced()
    assert usage_report["total"]["cost"] is None and usage_report["share_of"] == "tokens"
    assert usage_report["unpriced"] == [
        {"model": LUNA, "tier": None, "cache_writes": True, "requests": 1},
        {"model": LUNA, "tier": "fast", "cache_writes": False, "requests": 1},
    ]


def test_prices_as_json_and_as_toml_with_bom_and_crlf(test_env):
    SessionLogBuilder(test_env, LUNA).add_request(build_usage(990)).write_file()
    test_env.write_file("a.JSON", json.dumps({LUNA.upper(): {"input": 1, "output": 1}}))
    test_env.write_file("a.toml", f"\ufeff[{LUNA}]\r\ninput = 1\r\noutput = 1")
    for name in ("a.JSON", "a.toml"):
        assert run_usage_report(test_env, "--prices", name)["total"]["cost"] == pytest.approx(0.001)


@pytest.mark.parametrize("values", ['input = "cheap"', "input = nan", "input = -1", "in = 1"])
def test_invalid_prices_are_rejected(test_env, values):
    test_env.write_file("prices.toml", f"[{LUNA}]\noutput = 1\n{values}\n")
    assert f"[{LUNA}]" in test_env.assert_rejected("usage", "--prices", "prices.toml")


@pytest.mark.parametrize(
    "options, message",
    [
        ("--since lately", "2027-01-31 or 7d"),
        ("--since 2027-02-30", "2027-01-31 or 7d"),
        ("--since 9999-12-31T23:59:59-23:00", "too far in the future"),
        ("--until 9999-12-31", "too far in the future"),
        ("--since 1d --until 2d", "not before"),
        ("--all .", "takes no directory"),
        ("--session last --by day", "one of the two"),
        ("--session last", "no session"),
        ("--session 01ab", "no session '01ab'"),
        ("--csv --json", "one of the two"),
        ("--unit credits --prices a.toml", "one of the two"),
        ("--session last --split 1d", "one of the two"),
        ("--since 1d --split 2d", "not between"),
        ("--split soon", "2027-01-31 or 7d"),
        ("--prices nowhere.toml", "no price table"),
    ],
)
def test_invalid_options_are_rejected(test_env, options, message):
    assert message in test_env.assert_rejected("usage", *options.split())


def test_since_takes_an_age_or_a_date(test_env, priced):
    log = SessionLogBuilder(test_env, start_time=datetime.now(UTC) - timedelta(days=8)).add_request(
        build_usage(100)
    )
    log.advance_clock(days=2).add_request(build_usage(20)).write_file()
    expected = {"7d": 20, "0001-01-01": 120, "999999999w": 120, "2999-01-01": 0}
    assert {
        since: priced("--since", since)["total"]["input_tokens"] for since in expected
    } == expected
    assert "no usage" in test_env.run_cli("usage", "--since", "1h").out


def test_session_selection_and_duration(test_env, priced):
    first = SessionLogBuilder(test_env).advance_clock(seconds=30).add_request(build_usage(1))
    child = first.spawn_child()
    child.spawn_child().add_request(build_usage(20)).write_file()
    child.add_request(build_usage(300)).write_file()
    first.advance_clock(hours=5).start_turn(ASTRA).advance_clock(seconds=45).add_request(
        build_usage(1)
    ).write_file()
    SessionLogBuilder(test_env, start_time=START + timedelta(hours=1)).add_request(
        build_usage(4000)
    ).write_file()
    other_directory_log = (
        SessionLogBuilder(test_env, start_time=START + timedelta(days=1), cwd=str(test_env.home))
        .add_request(build_usage(5))
        .write_file()
    )

    usage_report = priced("--session", "last")
    assert (
        usage_report["session"]["id"] == first.id and usage_report["total"]["input_tokens"] == 322
    )
    assert priced("--session", child.id[:9].upper()) == usage_report
    assert priced("--session", "last", "--all") == priced("--session", other_directory_log.id)
    assert "Give more of the id" in test_env.assert_rejected("usage", "--session", "0")
    text = test_env.run_cli("usage", "--session", "last", "--prices", "prices.toml").out
    assert "1m 15s" in text and "\n└─ luna-worker" in text and "\n   └─ luna-worker" in text


def test_user_defined_roles_are_not_misrouted(test_env, priced):
    test_env.run_cli("init")
    for directory in (test_env.repo / ".codex", test_env.codex_home):
        model = LUNA if directory == test_env.codex_home else "home-made"
        test_env.write_file(directory / "agents/mine.toml", f'name = "mine"\nmodel = "{model}"\n')
        os.utime(directory / "agents/mine.toml", (0, 0))
    parent = SessionLogBuilder(test_env).write_file()
    child = parent.spawn_child("home-made", role="mine").add_request(build_usage(1)).write_file()
    child.spawn_child().add_request(build_usage(1)).write_file()
    assert priced()["misrouting"] == []

    (test_env.repo / ".codex/agents/mine.toml").unlink()
    (finding,) = priced()["misrouting"]
    assert finding["message"] == f"mine ran on home-made, but its file names {LUNA}"


def test_a_setup_at_user_level_is_read_and_named_in_remedies(test_env, priced):
    test_env.run_cli("init", "--user")
    child = (
        SessionLogBuilder(test_env)
        .write_file()
        .spawn_child()
        .add_request(build_usage(1))
        .write_file()
    )
    child.spawn_child().add_request(build_usage(1)).write_file()
    (finding,) = priced()["misrouting"]
    assert finding["code"] == "nested-spawn" and "upgrade --guard --user" in finding["remedy"]
