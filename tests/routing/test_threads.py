"""Test the state that the hook keeps between turns, with the classifier disabled."""

import os
import time

import pytest

from tests.routing.hook import DEEP, ECONOMY, STANDARD, HookConversation, disable_classifier
from tests.support.environment import snapshot_directory

PLAN = "Plan a fix for the double charge in zebracorn. Don't change anything yet."
TYPO, INJECTION = "Fix the typo in README.md", "Fix the SQL injection"


@pytest.fixture(autouse=True)
def installed(test_env):
    test_env.run_cli("init", "--variant", "routed")
    disable_classifier(test_env)


@pytest.mark.parametrize(
    "prompts, profiles",
    [
        ([PLAN, "Implement the plan."], [DEEP]),
        ([PLAN, "ok"], [DEEP]),
        ([PLAN, "👍"], [DEEP]),
        ([PLAN, "继续"], [DEEP]),
        ([PLAN, "Yes, but keep the old endpoint"], [DEEP]),
        ([PLAN, "make it so, amigo"], [DEEP]),
        ([PLAN, "Rename it to cents"], [DEEP]),
        ([PLAN, "Go ahead. Use Luna for this"], [DEEP]),
        ([PLAN, "thanks", "Where is the config loaded?", "go ahead"], [DEEP]),
        ([PLAN, "Fix the typo in README.md", "go ahead"], [DEEP]),
        ([PLAN, "thanks"], []),
        ([PLAN, "Fix the typo in README.md"], [ECONOMY]),
        ([PLAN, "Add a CSV export", "go ahead"], []),
        (["Fix the SQL injection", "Fix the typo in README.md", "continue"], [ECONOMY]),
        (["Fix the SQL injection. Do not delegate.", "continue"], []),
        (["Use the deep tier: add an export", "Use Luna for this"], [ECONOMY]),
        (["What is OAuth?"], [DEEP]),
        (["go ahead"], []),
    ],
)
def test_the_children_of_a_conversations_last_turn(prompts, profiles):
    thread = HookConversation()
    assert [thread.submit_prompt(prompt) for prompt in prompts][-1].profiles == profiles


@pytest.mark.parametrize(
    "prompt, role",
    [
        (PLAN, "repo-reader"),
        ("Fix the SQL injection, but don't change anything yet", "repo-reader"),
        ("Review the auth middleware", "repo-reviewer"),
        ("Review the auth middleware and fix what you find", "implementer"),
        ("Fix the SQL injection. Don't change anything else.", "implementer"),
        ("Run the tests", "test-runner"),
    ],
)
def test_the_role_matches_the_request(prompt, role):
    assert HookConversation().submit_prompt(prompt).roles == [role]


def test_the_user_gets_one_line_for_deep_and_none_otherwise():
    user_message = (
        HookConversation().submit_prompt("Fix the SQL injection in the search form").user_message
    )
    assert user_message == (
        'orchestrator: deep (gpt-6.2-sol xhigh): sensitive work ("fix the sql injection"). '
        'To keep it on your own model, say "Do not delegate".'
    )
    assert HookConversation().submit_prompt("Fix the typo in README.md").user_message == ""


def test_a_pin_by_family_allows_any_of_its_models():
    thread = HookConversation(model="gpt-6.9-astra")
    response = thread.submit_prompt("Use only Astra/high")
    assert "pinned to gpt-6.9-astra high" in response.note and response.user_message == ""
    thread.model = "gpt-6.2-astra"
    assert thread.submit_prompt("hello").user_message == ""
    assert "Switch with /model" in thread.submit_prompt("Use only gpt-6-astra/high").user_message


def test_a_failed_pin_keeps_the_previous_pin():
    thread = HookConversation()
    thread.submit_prompt("Use only Terra/high")
    response = thread.submit_prompt("Use only Luna/ultra")
    assert (
        "has no ultra effort" in response.user_message
        and "pinned to gpt-6.1-terra high" in response.note
    )


@pytest.mark.parametrize(
    "earlier, profile",
    [(None, STANDARD), (PLAN, DEEP), ("Use only Sol/xhigh", None), ("Do not delegate", None)],
)
def test_a_turn_with_no_prompt_keeps_the_last_route(earlier, profile):
    thread = HookConversation()
    if earlier:
        thread.submit_prompt(earlier)
    thread.turn += 1
    allowed = [arguments for name in "abcde" if (arguments := thread.spawn_agent(name).arguments)]
    max_children = {STANDARD: 3, DEEP: 2, None: 0}[profile]
    assert [
        (spawn_arguments["model"], spawn_arguments["reasoning_effort"])
        for spawn_arguments in allowed
    ] == [profile] * max_children


@pytest.mark.parametrize("prompt, role", [("Run the tests", "mine"), (PLAN, "repo-reader")])
def test_a_user_defined_role_is_kept_unless_the_work_is_sensitive(prompt, role):
    thread = HookConversation()
    ((name, *_),) = thread.submit_prompt(prompt).tasks
    assert thread.spawn_agent(name, agent_type="mine").arguments["agent_type"] == role


def send_follow_up(thread, name):
    arguments = {"target": f"/root/{name}", "message": "m"}
    return thread.send_event(
        "PreToolUse", tool_name="collaborationfollowup_task", tool_input=arguments
    ).denial


def spawn_planned_task(thread, prompt):
    ((name, *_),) = thread.submit_prompt(prompt).tasks
    assert thread.spawn_agent(name, fork_turns="3").arguments["fork_turns"] == "none"
    return name


@pytest.mark.parametrize(
    "first_prompt, second_prompt, denial",
    [
        (TYPO, None, None),
        (TYPO, TYPO, None),
        (INJECTION, TYPO, None),
        (INJECTION, INJECTION, None),
        (TYPO, INJECTION, "route needs gpt-6.2-sol xhigh"),
        (INJECTION, "It still fails", "route needs gpt-6.2-sol max"),
        (TYPO, "Do not delegate", "allows no child"),
    ],
)
def test_a_follow_up_must_meet_the_floor_of_its_turn(first_prompt, second_prompt, denial):
    thread = HookConversation()
    name = spawn_planned_task(thread, first_prompt)
    if second_prompt:
        thread.send_event("SessionEnd")
        thread.submit_prompt(second_prompt)
    reason = send_follow_up(thread, name)
    assert denial in reason if denial else reason is None


def test_a_follow_up_to_an_earlier_child_counts_against_the_cap():
    thread = HookConversation()
    earlier_name = spawn_planned_task(thread, TYPO)
    ((name, *_),) = thread.submit_prompt(TYPO).tasks
    assert send_follow_up(thread, earlier_name) is None
    assert "used its 1 children" in thread.spawn_agent(name).denial


def test_no_prompt_is_stored_and_an_unused_thread_expires_after_30_days(test_env):
    directory = test_env.codex_home / "orchestrator-threads"
    HookConversation("old").submit_prompt(PLAN)
    (old_directory,) = (path.parent for path in directory.glob("*/route.json"))
    assert not any(
        word in str(snapshot_directory(directory)) for word in ("zebracorn", "charge", "old")
    )
    os.utime(old_directory, (0, time.time() - 29 * 86400))
    HookConversation("new").send_event("SessionEnd")
    assert old_directory.exists()
    os.utime(old_directory, (0, time.time() - 31 * 86400))
    HookConversation("new").send_event("SessionEnd")
    assert not old_directory.exists()
