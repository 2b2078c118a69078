"""Test that the real Codex loads each variant, and runs each role as configured."""

import re

import pytest

from scaffold.codex.layout import AGENTS
from tests.support.api import make_delegation_script, make_sequence_script, make_spawn_call
from tests.support.environment import BEGIN, END

SPARK = ("gpt-5.3-codex-spark", "low")
LUNA, SOL = ("gpt-6-luna", "high"), ("gpt-6.2-sol", "medium")
OLD_LUNA, OLD_TERRA, OLD_SOL = ("gpt-5.6-luna", "high"), ("gpt-5.6-terra", "high"), "gpt-5.6-sol"
CURRENT = {"spark-worker": SPARK, "luna-worker": LUNA, "sol-escalation": SOL}
TERRA = ("gpt-6.1-terra", "medium")
ROUTED = ["repo-reader", "repo-reviewer", "test-runner", "file-editor", "implementer"]
EXPECTED = {  # options: the parent, and each role
    "--parent astra": (("gpt-6.2-astra", "low"), CURRENT),
    "--parent sol": (SOL, CURRENT),
    "--parent luna": (LUNA, {"sol-escalation": SOL}),
    "--variant v1": ((OLD_SOL, "medium"), {"luna-worker": OLD_LUNA, "terra-worker": OLD_TERRA}),
    "--variant v2": (
        (OLD_SOL, "medium"),
        {
            "spark-worker": SPARK,
            "luna-worker": OLD_LUNA,
            "terra-worker": OLD_TERRA,
            "sol-escalation": (OLD_SOL, "high"),
        },
    ),
    "--variant v3": (
        ("gpt-6-astra", "low"),
        {"spark-worker": SPARK, "luna-worker": OLD_LUNA, "sol-escalation": (OLD_SOL, "medium")},
    ),
    "--variant sol-team": (
        SOL,
        {"sol-scout": (SOL[0], "low"), "sol-worker": SOL, "sol-smart-worker": (SOL[0], "high")},
    ),
    "--variant routed": (TERRA, dict.fromkeys(ROUTED, TERRA)),  # Until the hook sets a model.
}


@pytest.mark.parametrize("options", EXPECTED)
def test_each_role_runs_on_its_model_effort_and_instructions(test_env, options):
    parent, roles = EXPECTED[options]
    test_env.write_file(AGENTS, "# Mine\n")
    test_env.run_cli("init", *options.split())
    assert {path.stem for path in test_env.repo.glob(".codex/agents/*")} == set(roles)
    test_env.configure_codex(last=f"[agents]\nmax_threads = {len(roles)}\n")
    spawns = [
        make_spawn_call(f"task_{index}", agent_type=role, fork_turns="none")
        for index, role in enumerate(roles)
    ]
    turn = test_env.run_turn(make_delegation_script(*spawns))
    assert turn.parent[0].profile == parent and turn.warnings == []
    assert len(turn.children) == len(roles)
    for role, profile in roles.items():
        instructions = test_env.read_toml(f".codex/agents/{role}.toml")["developer_instructions"]
        assert profile in [
            child.profile for child in turn.children if instructions.strip() in child.text
        ]
    assert test_env.read_file(AGENTS).strip() in turn.parent[0].text
    (skill,) = test_env.repo.glob(".agents/skills/*/SKILL.md")
    assert f"\n- {skill.parent.name}: " in turn.parent[0].text


@pytest.mark.parametrize("options", ["--parent spark", "--variant claude-lead"])
def test_a_setup_without_roles_loads(test_env, options):
    test_env.run_cli("init", *options.split())
    turn = test_env.run_turn(make_sequence_script())
    assert test_env.read_file(AGENTS).strip() in turn.parent[0].text
    assert turn.warnings == []


@pytest.mark.parametrize("lines", [1000, 1200, 9000], ids=["near", "over", "far over"])
def test_at_the_byte_limit_codex_loads_the_block_and_all_previously_loaded_text(test_env, lines):
    test_env.write_file(
        AGENTS, "".join(f"Rule {number:05} of the house style.\n" for number in range(lines))
    )
    test_env.write_file("src/AGENTS.md", "Nested rule.\n" * 100 + "Last nested rule.\n")

    def get_prompt_lines():
        return set(
            test_env.run_turn(make_sequence_script(), cwd=test_env.repo / "src")
            .parent[0]
            .text.splitlines()
        )

    before = {line for line in get_prompt_lines() if line.endswith(("style.", "nested rule."))}
    test_env.run_cli("init")
    assert before | {BEGIN, END} <= get_prompt_lines() and len(before) > 900


@pytest.mark.parametrize("variant", ["current", "sol-team", "routed"])
def test_the_block_locates_the_skill_from_a_subdirectory(test_env, variant):
    test_env.run_cli("init", "--variant", variant)
    (test_env.repo / "src").mkdir()
    (request,) = test_env.run_turn(make_sequence_script(), cwd=test_env.repo / "src").requests
    ((path, origin),) = re.findall(r"read `([^`]*SKILL.md)`( \([^)]*\))?", request.text)
    assert origin == " (from the repository root)" and (test_env.repo / path).is_file()
