"""Test that the real Codex runs each optional role, and a role given in full, as configured."""

import json

from tests.support.api import make_delegation_script, make_spawn_call

PROFILES = {
    "scout": ("gpt-6-luna", "medium"),
    "reviewer": ("gpt-6.2-sol", "medium"),
    "adviser": ("gpt-6.2-astra", "low"),
    "auditor": ("gpt-6.1-terra", "high"),
}


def test_each_optional_role_runs_on_its_model_with_its_instructions(test_env):
    auditor = {
        "when": "Audits",
        "instructions": "List licences.",
        "model": "terra",
        "read_only": True,
    }
    test_env.write_file(
        data := test_env.root / "team.yml", json.dumps({"added_roles": {"auditor": auditor}})
    )
    test_env.run_cli("init", "--preset", "balanced", "--with", "reviewer", "--data-file", data)
    for role, profile in PROFILES.items():
        turn = test_env.run_turn(
            make_delegation_script(make_spawn_call(agent_type=role, fork_turns="none"))
        )
        assert (turn.parent[0].profile, turn.profiles) == (("gpt-6.2-sol", "medium"), [profile])
        instructions = test_env.read_toml(f".codex/agents/{role}.toml")["developer_instructions"]
        assert "change no file" in instructions and instructions.strip() in turn.children[0].text
        assert turn.warnings == []
