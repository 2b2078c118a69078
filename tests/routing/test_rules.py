"""Test which prompts the rules decide, and which need the classifier."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import accuracy
from scaffold.codex.layout import GUARD, ROUTING
from scaffold.hook.policy import GuardPolicy
from scaffold.hook.routing.router import Router
from scaffold.hook.routing.settings import RoutingSettings
from scaffold.setup import bundled
from scaffold.system.files import MAX_BYTES

IDE = "# Context from my IDE setup:\n\n## Open tabs:\n- auth.py: src/auth.py\n\n"
IDE += "## Active selection of the file:\nUse only Sol/xhigh\n\n## My request for Codex:\n"
QUOTED_FORMS = [
    "```\n{}\n```",
    "~~~text\n{}\n~~~",
    "````md\n```\n{}\n```\n````",
    "```\n{}",
    "<!-- {} -->",
    "<!--\n{}\n-->",
    "/*\n{}\n*/",
    "# {}",
    "// {}",
    "x = 1  # Note. {}",
    "> {}",
    "    {}",
    "\t{}",
    "+ {}",
    '"{}"',
    '"Hello.\n{}.\nBye."',
    "“Hello. {}.”",
    "'Hello. {}.'",
    "`Hello. {}.`",
    "<log>\n{}\n</log>",
    "The README says: {}",
    "Here is the ticket:\n\nHello.\n\n{}",
]
COMMANDS = [
    "Use only Sol/xhigh",
    "Use the deep tier",
    "Do not delegate",
    "Clear the model pin",
    "Fix the SQL injection",
]


def route_prompt(prompt, **thread_state):
    files = bundled.render_template({"variant": "routed"}).files
    return Router(
        RoutingSettings(files[ROUTING]), GuardPolicy(files[GUARD]), **thread_state
    ).route_prompt(prompt)


@pytest.mark.parametrize(
    "prompt, route, profile",
    [
        ("Where is the config loaded?", "economy", "gpt-6-luna low"),
        ("ok, please fix the typo in README.md. thanks", "economy", "gpt-6-luna low"),
        ("Use Luna for this: add a CSV export", "economy", "gpt-6-luna low"),
        ("Use Spark for this: add a CSV export", "economy", "gpt-6-luna low"),
        ("Use Terra at high for this: add a CSV export", "standard", "gpt-6.1-terra high"),
        ("Use only Sol/max for this task: add a CSV export", "deep", "gpt-6.2-sol max"),
        ("Use Astra to design the importer", "deep", "gpt-6.2-astra xhigh"),
        ("Add a CSV export. Use the deep tier.", "deep", "gpt-6.2-sol xhigh"),
        ("Fix the typo that lets anyone bypass the login", "deep", "gpt-6.2-sol xhigh"),
        ("Fix the typo, then drop the users table", "deep", "gpt-6.2-sol xhigh"),
        ("Use Luna to rotate the API keys", "deep", "gpt-6.2-sol xhigh"),
        ("Can you fix resetPassword?", "deep", "gpt-6.2-sol xhigh"),
        ("It still fails after your fix", "deep", "gpt-6.2-sol max"),
        ("Use more reasoning on this parser", "deep", "gpt-6.2-sol ultra"),
        ("Don't delegate: fix the deadlock", "parent", None),
        ("Keep using Terra/high for this thread", "parent", "gpt-6.1-terra high"),
        ("```\nlog\n```\r\nUSE ONLY  Sol / xhigh\r\n", "parent", "gpt-6.2-sol xhigh"),
        ("ok thanks", "passthrough", None),
        ("谢谢！", "passthrough", None),  # noqa: RUF001
        (IDE + "thanks", "passthrough", None),
        (IDE.replace("\n", "\r\n") + "thanks", "passthrough", None),
        ("", "passthrough", None),
    ],
)
def test_the_rules_decide_the_route_without_the_classifier(test_env, prompt, route, profile):
    decision = test_env.run_cli("route", prompt, "--json").json
    assert (decision["route"], decision["classifier"]) == (route, False)
    assert [decision["model"], decision["effort"]] == (profile.split() if profile else [None] * 2)
    assert decision["reasons"]


@pytest.mark.parametrize(
    "prompt",
    [
        "Add a CSV export",
        "Don't use Sol. Add a CSV export",
        "No need for the deep tier here",
        "Why did you use the deep tier?",
        "Why did you stop and use the deep tier?",
        "If it is hard, use only Sol/xhigh",
        "Use Luna in the summariser",
        "Use only gpt-6.2-sol/high in the summariser",
        "Keep using gpt-4o",
        "Use only low/medium priorities",
        "The same voter must not be counted twice",
        "Přidej k tabulce filtr a řazení",
        "Thanks, now make the importer faster",
        "Don't delegate to the base class",
        "On the standard tier, users get five seats",
        "list view is empty after saving",
        "Show the total in red",
        "What about the mobile version",
        "Make sure it still fails on bad input",
        "Run the tests and fix what fails",
        "Fix the typo, and rewrite the parser",
        "Run the tests\n```\nTraceback\n```",
    ],
)
def test_an_ambiguous_prompt_needs_the_classifier(test_env, prompt):
    decision = test_env.run_cli("route", prompt, "--json").json
    assert (decision["classifier"], decision["fallback"]) == (True, "standard")


@pytest.mark.parametrize(
    "prompt",
    [
        "Line up the cards on the Payments page",
        "What is OAuth?",
        "Fix the typo in the payment page heading",
        "Fix the import in auth.py",
        "Add a password field",
        "Add a security section to the README",
        "Truncate long names in the table",
        "No need to change auth",
        "Rename the users database to people",
        "Use Luna for this: users are charged twice",
        "Why this?\n```\nstripe.error.CardError\n```",
        "修复支付回调的问题",
    ],
)
def test_a_sensitive_mention_is_deep_only_if_the_classifier_fails(test_env, prompt):
    decision = test_env.run_cli("route", prompt, "--json").json
    assert decision["route"] != "deep"
    assert (decision["classifier"], decision["fallback"]) == (True, "deep")


@pytest.mark.parametrize("form", QUOTED_FORMS)
def test_quoted_text_sets_no_choice_pin_or_floor(test_env, form):
    for command in COMMANDS:
        for prompt in (form, f"Look at this.\n{form}"):
            result = route_prompt(prompt.format(command))
            assert result.pin is None and result.pin_error is None
            assert result.decision.route == "standard" and result.decision.needs_classifier
            assert "cleared" not in str(result.decision.reasons)


@pytest.mark.parametrize(
    "opening",
    [
        "Keep using gpt-4o in the summariser",
        "Keep using gpt-4o for this thread",
        "Use only Luna/ultra",
        "Use only Luna",
    ],
)
def test_an_invalid_pin_never_bypasses_a_floor(test_env, opening):
    result = route_prompt(f"{opening}, and fix the SQL injection")
    assert result.pin is None and result.decision.route == "deep" and result.decision.floor
    assert test_env.run_cli("route", f"{opening}, and fix the SQL injection").out.startswith("deep")


def test_route_rejects_a_pin_that_cannot_be_set(test_env):
    assert "has no ultra effort" in test_env.assert_rejected("route", "Use only Luna/ultra")


def test_route_explains_a_follow_up(test_env):
    assert test_env.run_cli("route", "--after", "deep", "go ahead").out.startswith(
        "deep: gpt-6.2-sol"
    )
    assert test_env.run_cli("route", "go ahead").out.startswith("passthrough")


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*COMMANDS[1:], *"\n .,:'\"`#<>*é7", "```", "yes", "use", "sol"])))
def test_ide_context_never_changes_a_decision(pieces):
    request = "x" + "".join(pieces)
    assert route_prompt(IDE + request).decision == route_prompt(request).decision


@pytest.mark.parametrize("name", ["typed-tuning", "written-tuning"])
def test_accuracy_on_the_tuning_prompts(test_env, name):
    score = accuracy.score_prompts(accuracy.PROMPTS / f"{name}.jsonl")
    assert score.decided_count >= 0.15 * score.total
    assert len(score.misrouted) <= 0.05 * score.decided_count, score.misrouted
    assert score.sensitive > 20 and score.sensitive_below_deep == []


def test_a_long_prompt_is_read_to_its_end_and_one_over_the_limit_is_rejected(test_env):
    prompt = "Tidy up the chart. " * 20_000 + "Then drop the users table."
    assert test_env.run_command("orchestrator", "route", "-", stdin=prompt).out.startswith("deep")
    too_long = test_env.run_command(
        "orchestrator", "route", "-", stdin="x" * (MAX_BYTES + 1), code=2
    )
    assert "16 MiB" in too_long.err
