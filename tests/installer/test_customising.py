"""Test custom efforts, models, roles, verify commands and limits."""

import json

import pytest

from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG, WORKERS
from tests.support.environment import LUNA, SKILL, snapshot_directory

DOCS = ".codex/agents/docs-writer.toml"
SOL = ".codex/agents/sol-escalation.toml"
SPECIAL_CHARACTER_TEXTS = [
    'say "hi" \\n """ {{ 7 * 7 }} {% x %}',
    "a: [b # c",
    "`x` é 規則 '''",
    "<!-- x --> null",
]


def get_effective_setup(test_env):
    return test_env.run_cli("status", "--json").json["repositories"][0]["running"]


def get_profile(test_env, path):
    table = test_env.read_toml(path)
    return table.get("model"), table.get("model_reasoning_effort")


def test_role_model_and_effort_persist_across_upgrades_until_reset(test_env):
    test_env.run_cli(
        "init", "--effort", "luna-worker=Medium", "--model", "sol-escalation=gpt-6.1-sol"
    )
    for variant in ("sol-team", "current"):
        test_env.run_cli("upgrade", "--to", variant)
    assert test_env.read_toml(LUNA)["model_reasoning_effort"] == "medium"
    assert test_env.read_toml(CONFIG)["agents"]["default_subagent_reasoning_effort"] == "medium"
    assert test_env.read_toml(SOL)["model"] == "gpt-6.1-sol"
    test_env.run_cli(
        "upgrade", "--effort", "luna-worker=default", "--model", "sol-escalation=default"
    )
    test_env.run_cli("init", fresh := test_env.root / "fresh")
    assert snapshot_directory(test_env.repo) == snapshot_directory(fresh)


def test_the_parent_model_selects_the_parent_and_is_reset_with_it(test_env):
    test_env.run_cli("init", "--model", "parent=gpt-6.1-sol", "--effort", "parent=high")
    assert "you are Sol." in test_env.read_file(AGENTS)
    assert get_effective_setup(test_env)["parent"]["model"] == "gpt-6.1-sol"
    assert get_effective_setup(test_env)["parent"]["effort"] == "high"
    assert "--parent default`" in test_env.run_cli("upgrade", "--model", "parent=default").out
    test_env.run_cli("upgrade", "--parent", "luna")
    assert test_env.read_toml(CONFIG)["model"] == "gpt-6-luna"


def test_a_family_resolves_in_models_and_efforts(test_env):
    test_env.run_cli("init", "--with", "scout", "--parent", "sol", "--effort", "luna=low")
    scout = ".codex/agents/scout.toml"
    assert get_profile(test_env, LUNA) == get_profile(test_env, scout) == ("gpt-6-luna", "low")
    test_env.run_cli("upgrade", "--model", "luna-worker=terra", "--effort", "sol=high")
    assert get_profile(test_env, LUNA) == ("gpt-6.1-terra", "high")
    assert get_profile(test_env, CONFIG) == get_profile(test_env, SOL) == ("gpt-6.2-sol", "high")
    test_env.run_cli("upgrade", "--model", "terra=gpt-5.6-terra", "--model", "luna=terra")
    assert (
        test_env.read_toml(LUNA)["model"] == test_env.read_toml(scout)["model"] == "gpt-5.6-terra"
    )


def test_the_parent_outlasts_a_variant_that_lacks_it(test_env):
    test_env.run_cli("init", "--parent", "astra", "--effort", "parent=high")
    before = snapshot_directory(test_env.repo)
    assert "has no astra parent" in test_env.run_cli("upgrade", "--to", "sol-team").out
    assert get_profile(test_env, CONFIG) == ("gpt-6.2-sol", "medium")
    test_env.run_cli("upgrade", "--to", "current")
    assert snapshot_directory(test_env.repo) == before
    test_env.run_cli("upgrade", "--to", "sol-team", "--effort", "parent=low")
    assert get_profile(test_env, CONFIG) == ("gpt-6.2-sol", "low")


@pytest.mark.parametrize(
    "options, undo_options",
    [
        ("--max-spawns 5", "--max-spawns default"),
        ("--session-budget 2.50", "--session-budget default"),
        ("--guard --disable-rule sleep,summary", "--inherit guard --enable-rule summary,sleep"),
        ("--with scout --with Reviewer", "--without scout,reviewer"),
        ("--without sol-escalation", "--with sol-escalation"),
        ("--effort luna=low --effort sol=high", "--inherit efforts"),
    ],
)
def test_undoing_an_answer_restores_every_byte(test_env, options, undo_options):
    test_env.run_cli("init")
    before = snapshot_directory(test_env.repo)
    test_env.run_cli("upgrade", *options.split())
    assert snapshot_directory(test_env.repo) != before
    assert "Nothing to do" in test_env.assert_no_changes("upgrade", *options.split())
    test_env.run_cli("upgrade", *undo_options.split())
    assert snapshot_directory(test_env.repo) == before


@pytest.mark.parametrize("option", ["--max-spawns=5", "--session-budget=$2"])
def test_a_limit_turns_the_guard_on(test_env, option):
    test_env.run_cli("init", option)
    assert get_effective_setup(test_env)["guard"]
    assert "needs the guard" in test_env.assert_rejected("upgrade", "--no-guard")


def test_a_data_file_merges_mappings_by_key(test_env):
    options = ["--model=sol=gpt-6.1-sol", "--effort=sol-escalation=high", "--add-role=docs=Docs"]
    test_env.run_cli("init", *options)
    data = "models: {luna: gpt-5.6-luna}\nefforts: {luna-worker: low}\nadded_roles: {qa: Tests}\n"
    test_env.write_file("team.yml", data)
    test_env.run_cli("upgrade", "--data-file", "team.yml")
    assert get_profile(test_env, SOL) == ("gpt-6.1-sol", "high")
    assert get_profile(test_env, LUNA) == ("gpt-5.6-luna", "low")
    assert "`docs`: Docs" in test_env.read_file(SKILL) and "`qa`: Tests" in test_env.read_file(
        SKILL
    )


def test_a_switch_that_would_leave_an_added_role_unused_is_rejected(test_env):
    test_env.run_cli("init", "--add-role", "docs=Docs")
    assert "--drop-role docs" in test_env.assert_rejected("upgrade", "--to", "routed")
    test_env.run_cli("upgrade", "--to", "routed", "--drop-role", "docs")


def test_a_role_given_in_full_is_managed(test_env):
    instructions = "Check each migration.\n\n\t" + "\n".join(SPECIAL_CHARACTER_TEXTS) + '""""\\'
    role = {"when": "Schema changes", "instructions": instructions, "model": "sol", "effort": "low"}

    def apply_role(command, definition):
        test_env.write_file(
            data := test_env.root / "roles.yml",
            json.dumps({"added_roles": {"docs-writer": definition}}),
        )
        test_env.run_cli(command, "--data-file", data, "--verify", "make test")
        return test_env.read_toml(DOCS)["developer_instructions"]

    assert "Complete one" in apply_role("init", "Docs")
    text = apply_role("upgrade", role)
    assert text.startswith(instructions) and "make test" in text
    assert get_profile(test_env, DOCS) == ("gpt-6.2-sol", "low")
    assert "`docs-writer`: Schema changes" in test_env.read_file(SKILL)
    assert "Complete one" in apply_role("upgrade", "Docs")
    apply_role("upgrade", role)
    test_env.replace_text(DOCS, '"low"', '"high"')
    text = apply_role("upgrade", role | {"read_only": True})
    assert "change no file" in text and "make test" not in text
    assert get_profile(test_env, DOCS) == ("gpt-6.2-sol", "high")
    test_env.replace_text(DOCS, '"high"', '"low"')
    test_env.run_cli("upgrade", "--drop-role", "docs-writer")
    assert not (test_env.repo / DOCS).exists()


def test_an_added_role_replaces_the_optional_role_of_its_name(test_env):
    test_env.run_cli("init", "--add-role", "reviewer=Style reviews")
    test_env.run_cli("upgrade", "--preset", "thorough")
    assert test_env.read_toml(".codex/agents/reviewer.toml")["description"] == "Style reviews"
    assert test_env.read_file(SKILL).count("`reviewer`") == 1


def test_effort_option_sets_a_tier_effort(test_env):
    test_env.run_cli("init", "--variant", "claude-lead", "--effort", "easy=low")
    assert test_env.read_toml(WORKERS)["tiers"]["easy"]["effort"] == "low"


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ("--effort luna-worker=hihg", "is not an effort"),
        ("--effort luna-worker=ultra", "gpt-6-luna has no ultra effort"),
        ("--effort luna-wroker=low", "is not a role"),
        ("--effort sol-scout=low", "There is no role 'sol-scout'"),
        ("--effort parent=high", "--parent astra"),
        ("--variant routed --model implementer=gpt-6-luna", "Change a route instead"),
        ("--variant routed --add-role docs=Docs", "would never be used"),
        ("--variant claude-lead --add-role docs=Docs", "would never be used"),
        ("--variant claude-lead --max-workers 2", "no workers"),
        ("--add-role ../x=Docs", "is not a role name"),
        ("--add-role luna-worker=Docs", "is taken"),
        ("--add-role docs=", "one line of text"),
        ("--drop-role luna-worker", "undoes only --add-role"),
        ("--max-workers 0", "from 1 up"),
        ("--max-workers 65", "from 1 to 64"),
        ("--max-spawns 0", "from 1 up"),
        ("--max-spawns 10001", "from 1 to 10,000"),
        ("--session-budget nan", "an amount above 0"),
        ("--session-budget 1,50", "an amount above 0"),
        ("--session-budget 0.001", "from 0.01"),
        ("--session-budget 5 --no-guard", "needs the guard"),
        ("--variant claude-lead --max-spawns 5", "no Codex parent to guard"),
        ("--disable-rule sleep", "Add --guard"),
        ("--guard --disable-rule slep", "no rule"),
        ("--guard --enable-rule slep", "Did you mean sleep?"),
        ("--with scuot", "not an optional role"),
        ("--with scout --without scout", "both name scout"),
        ("--without luna-worker", "not an optional role"),
        ("--without spark-worker", "--no-spark"),
        ("--variant sol-team --with scout", "has no optional role"),
        ("--parent spark --with scout", "spawns no workers"),
        ("--with reviewer --add-role reviewer=Reviews", "--drop-role reviewer"),
        ("--variant sol-team --parent astra", 'has no "astra" parent'),
        ("--parent copy", 'has no "copy" parent'),
        ("--effort terra=low", "no agent runs on terra"),
        ("--effort luna=low --effort luna-worker=high", "has its own effort"),
        ("--inherit gaurd", "Did you mean guard?"),
        ("--preset chep", "Did you mean cheap?"),
        ("--preset solo", "orchestrator codex --preset solo"),
        ("--extends missing.yml", "no team file"),
        ("--verify caf\udce9", "UTF-8"),
        ("--data-file missing.yml", "no data file"),
    ],
)
def test_an_answer_that_cannot_work_is_rejected_with_the_reason(test_env, arguments, reason):
    assert reason in test_env.assert_rejected("init", *arguments.split())


def test_the_stub_of_an_added_role_follows_its_answers_until_it_is_edited(test_env):
    test_env.run_cli("init", "--add-role", "docs-writer=Changes to the manual")
    assert "`docs-writer`" in test_env.read_file(
        SKILL
    ) and "Changes to the manual" in test_env.read_file(SKILL)
    assert test_env.read_toml(DOCS)["model"] == "gpt-6-luna"
    test_env.run_cli("upgrade", "--effort", "docs-writer=xhigh", "--model", "luna=gpt-5.6-luna")
    assert get_profile(test_env, DOCS) == ("gpt-5.6-luna", "xhigh")
    test_env.replace_text(DOCS, "Complete one", "Write plainly. Complete one")
    role_stub = test_env.read_file(DOCS)
    test_env.run_cli("upgrade", "--add-role", "docs-writer=Any prose", "--model", "luna=default")
    assert "does not get low" in test_env.assert_rejected("upgrade", "--effort", "docs-writer=low")
    assert "Did you mean docs-writer?" in test_env.assert_no_changes(
        "upgrade", "--drop-role", "doc-writer"
    )
    test_env.run_cli("upgrade", "--drop-role", "docs-writer")
    assert "docs-writer" not in test_env.read_file(SKILL) + test_env.read_file(ANSWERS)
    test_env.run_cli("remove")
    assert test_env.read_file(DOCS) == role_stub


def test_an_existing_role_is_added_as_it_is(test_env):
    role = 'name = "docs-writer"\ndescription = "d"\nmodel = "gpt-6-sol"\n'
    test_env.write_file(".codex/agents/team/writer.toml", role)
    test_env.run_cli("init", "--add-role", "docs-writer=Docs")
    assert not (test_env.repo / DOCS).exists()
    assert get_effective_setup(test_env)["roles"][-1]["model"] == "gpt-6-sol"
    assert "does not get low" in test_env.assert_rejected("upgrade", "--effort", "docs-writer=low")


@pytest.mark.parametrize("text", SPECIAL_CHARACTER_TEXTS)
def test_user_text_is_escaped(test_env, text):
    test_env.run_cli("init", "--verify", text, "--add-role", f"docs-writer={text}", "--guard")
    assert text in test_env.read_toml(LUNA)[
        "developer_instructions"
    ] and text in test_env.read_file(AGENTS)
    assert test_env.read_toml(DOCS)["description"] == text
    assert "Nothing to do" in test_env.assert_no_changes("upgrade")


@pytest.mark.parametrize("variant", ["current", "sol-team", "routed", "v2"])
def test_verify_commands_are_added_to_every_writing_role(test_env, variant):
    test_env.run_cli("init", "--variant", variant, "--verify", "make old")
    test_env.run_cli("upgrade", "--verify", "make lint", "--verify", "make test")
    readers = {"sol-scout", "repo-reader", "repo-reviewer", "test-runner"}
    for role in test_env.repo.glob(".codex/agents/*"):
        if role.stem not in readers:
            assert "make lint" in role.read_text() and "make test" in role.read_text()
        assert "make old" not in role.read_text()
    test_env.run_cli("upgrade", "--verify", "default")
    assert "make lint" not in test_env.read_file(AGENTS)


@pytest.mark.parametrize("key", ["max_threads", "max_concurrent_threads_per_session"])
def test_max_workers_uses_the_existing_key_and_restores_its_value(test_env, key):
    test_env.write_file(CONFIG, original := f"[agents]\n{key} = 6 # ours\n")
    test_env.run_cli("init", "--max-workers", "2")
    test_env.run_cli("upgrade", "--max-workers", "3")
    limits = {
        name: value for name, value in test_env.read_toml(CONFIG)["agents"].items() if "max" in name
    }
    assert limits == {key: 3}
    test_env.run_cli("upgrade", "--max-workers", "default")
    assert test_env.read_toml(CONFIG)["agents"][key] == 6
    test_env.run_cli("upgrade", "--max-workers", "2")
    test_env.run_cli("remove")
    assert test_env.read_file(CONFIG) == original


def test_a_data_file_applies_to_many_repositories_and_options_override_it(test_env):
    lines = ["\ufeffparent: Sol", "models: {luna: default}", "added_roles:", "verify: [make test]"]
    data = "\r\n".join([*lines, "efforts: {luna-worker: low}", "guard: true"])
    test_env.write_file(data_file := test_env.root / "team.yml", data)
    test_env.run_cli("init", other := test_env.root / "other")
    test_env.run_cli("init", "--effort", "luna-worker=high", "--model", "luna=gpt-5.6-luna")
    test_env.run_cli("upgrade", test_env.repo, other, "--data-file", data_file, "--no-guard")
    assert snapshot_directory(test_env.repo) == snapshot_directory(other)
    assert (
        get_effective_setup(test_env)["assumed_parent"] == "sol"
        and not get_effective_setup(test_env)["guard"]
    )
    test_env.run_cli(
        "init", third := test_env.root / "third", "--data-file", test_env.repo / ANSWERS
    )
    assert snapshot_directory(third) == snapshot_directory(other)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("parent: [sol]", "$.parent"),
        ("gaurd: true", "Did you mean guard?"),
        ("- a", "must map"),
        ("a: &a [*a]", "aliases"),
        (
            "".join(f"k{n}: &k{n} [{f'*k{n - 1}, ' * 9 if n else ''}]\n" for n in range(30)),
            "aliases",
        ),
        ("added_roles: {a: {when: b}}", "missing required field `instructions`"),
        ("added_roles: {a: {when: b, instructions: c, modle: d}}", "unknown field `modle`"),
        ("added_roles: {a: {when: b, instructions: c, effort: ultra}}", "has no ultra effort"),
        ("added_roles: {a: {when: b, instructions: c, model: -x}}", "a family or a slug"),
        ("optional_roles: {scout: maybe}", "$.optional_roles"),
        ("disabled_rules: sleep", "$.disabled_rules"),
        ("disabled_rules: [slep]", "no rule"),
        ("session_budget: .inf", "from 0.01"),
        ("extends: [a]", "$.extends"),
        ("a: [", "not valid YAML"),
        ("when: 2027-01-05", "asks no question"),
    ],
)
def test_a_bad_data_file_is_rejected(test_env, text, cause):
    test_env.write_file(data := test_env.root / "team.yml", text)
    assert cause in test_env.assert_rejected("init", "--data-file", data)


def test_answers_that_were_edited_by_hand_are_applied_by_sync(test_env):
    test_env.run_cli("init")
    test_env.replace_text(ANSWERS, "max_workers: 0", "max_workers: 2")
    assert "orchestrator sync" in test_env.assert_no_changes("status", code=1)
    test_env.run_cli("sync")
    assert test_env.read_toml(CONFIG)["agents"]["max_concurrent_threads_per_session"] == 2


def test_only_an_upgrade_without_options_replaces_a_preserved_variant(test_env):
    test_env.run_cli("init", "--variant", "v1")
    test_env.run_cli("upgrade", "--model", "luna=gpt-6-luna")
    assert get_effective_setup(test_env)["variant"] == "v1-sol-luna"


def test_status_shows_the_effective_setup_with_manual_edits(test_env):
    test_env.run_cli("init", "--parent", "sol", "--guard")
    test_env.replace_text(LUNA, '"high"', '"low"')
    output = " ".join(test_env.run_cli("status").out.split())
    assert "parent gpt-6.2-sol medium" in output and "luna-worker gpt-6-luna low" in output
    assert "guard on" in output and "release 0.3.0" in output
    test_env.run_cli("init", other := test_env.root / "other", "--variant", "sol-team")
    table = test_env.run_cli("status", test_env.repo, other, test_env.bin, code=1).out.splitlines()
    assert table[0].split()[:2] == ["Directory", "Variant"] and "sol-team" in table[2]
    assert "Not installed" in table[3] and "luna-worker=gpt-6-luna low" in table[5]


def test_an_edit_that_overrides_the_asked_for_model_needs_attention(test_env):
    test_env.run_cli("init")
    test_env.run_cli("init", other := test_env.root / "other")
    test_env.replace_text(LUNA, "gpt-6-luna", "gpt-5.5")
    out = test_env.run_cli(
        "upgrade", test_env.repo, other, "--model", "luna=gpt-5.6-luna", code=1
    ).out
    assert "1 ok, 1 need attention" in out and "luna-worker does not get gpt-5.6-luna" in out


def write_model_cache(test_env, *slugs, successors=None):
    levels = [{"effort": effort} for effort in ("low", "medium", "high")]
    models = [
        {"slug": slug, "supported_reasoning_levels": levels, "visibility": "list"}
        | ({"upgrade": {"model": successors[slug]}} if slug in (successors or {}) else {})
        for slug in slugs
    ]
    test_env.write_file(test_env.codex_home / "models_cache.json", json.dumps({"models": models}))


def test_latest_models_follows_a_generation_that_this_release_does_not_know(test_env):
    test_env.run_cli("init", "--parent", "sol", "--model", "sol-escalation=gpt-6.1-sol")
    write_model_cache(
        test_env, "gpt-6.2-sol", "gpt-6.10-sol", "gpt-6.9-sol", "gpt-7-luna", "gpt-6-luna"
    )
    assert "`orchestrator upgrade --model luna=gpt-7-luna`" in test_env.run_cli("status").out
    assert (
        "luna moves from gpt-6-luna to gpt-7-luna"
        in test_env.run_cli("upgrade", "--latest-models").out
    )
    models = [test_env.read_toml(path)["model"] for path in (CONFIG, SOL, LUNA)]
    assert models == ["gpt-6.10-sol", "gpt-6.10-sol", "gpt-7-luna"]
    assert "supersedes" not in test_env.run_cli("status").out
    (test_env.codex_home / "models_cache.json").unlink()
    assert "Nothing to do" in test_env.assert_no_changes("upgrade")


def test_latest_models_without_codex_is_rejected(test_env):
    test_env.run_cli("init")
    run = test_env.run_command(
        "orchestrator", "upgrade", "--latest-models", env=test_env.make_env_without("codex"), code=2
    )
    assert "Put `codex` on PATH" in run.err


@pytest.mark.parametrize(
    "slugs, options, advice",
    [
        (["gpt-7-luna", "gpt-6.2-sol"], [], "does not list gpt-6-luna. Run"),
        (["gpt-6-luna", "gpt-6-sol"], [], "Update Codex, or run"),
        (["gpt-6-luna", "gpt-6.2-sol", "gpt-5.6-luna"], ["luna=gpt-5.6-luna"], "luna=default`"),
        (["gpt-6-luna", "gpt-6.2-sol", "org/own"], ["sol=org/own"], None),
    ],
    ids=["retired", "too new", "older than default", "in the user's own catalog"],
)
def test_init_and_status_give_a_command_that_works(test_env, slugs, options, advice):
    test_env.run_cli("init")  # A first install would take the listed models.
    write_model_cache(test_env, *slugs)
    first = test_env.run_cli("init", *(f"--model={option}" for option in options)).out
    if advice is None:
        assert "Note" not in first
        return
    status = test_env.run_cli("status").out
    assert advice in first and advice in status
    test_env.run_cli(*status.rpartition("`orchestrator ")[2].partition("`")[0].split())
    assert advice not in test_env.run_cli("status").out


def test_an_effort_that_a_newer_model_lacks_is_rejected(test_env):
    test_env.run_cli("init")
    model = {"slug": "gpt-7-luna", "supported_reasoning_levels": [{"effort": "low"}]}
    test_env.write_file(test_env.codex_home / "models_cache.json", json.dumps({"models": [model]}))
    assert "--effort luna-worker=LEVEL, with one of: low" in test_env.assert_rejected(
        "upgrade", "--latest-models"
    )
    test_env.run_cli("upgrade", "--latest-models", "--effort", "luna-worker=low")
    assert "no xhigh effort" in test_env.assert_rejected("upgrade", "--effort", "luna-worker=xhigh")


def test_max_workers_leaves_one_key_and_reports_one_that_overrides_it(test_env):
    test_env.run_cli("init", "--max-workers", "2")
    test_env.replace_text(CONFIG, "[agents]\n", "[agents]\nmax_threads = 5\n")
    test_env.run_cli("upgrade", "--max-workers", "3")
    limits = test_env.read_toml(CONFIG)["agents"]
    assert limits["max_threads"] == 3 and "max_concurrent_threads_per_session" not in limits
    test_env.append_text(CONFIG, "max_concurrent_threads_per_session = 9\n")
    assert "has no effect" in test_env.run_cli("upgrade", "--max-workers", "4", code=1).out


def test_a_data_file_without_answers_is_rejected(test_env):
    test_env.run_cli("init", "--variant", "v2")
    test_env.write_file("team.yml", "# guard: true\n")
    assert "contains no answers" in test_env.assert_rejected("upgrade", "--data-file", "team.yml")


def test_overriding_the_user_spawn_model_is_reported(test_env):
    test_env.user_config.write_text('[agents]\ndefault_subagent_model = "gpt-6.2-sol"\n')
    assert "gpt-6.2-sol, is overridden here" in test_env.run_cli("init").out
