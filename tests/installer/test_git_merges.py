"""Test that `sync` resolves a git merge of two branches that both changed the setup."""

import json
import re
import tomllib

import pytest

from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG, HOOKS, STATE_FILES
from tests.support.branches import (
    USER_FILES,
    assert_status_matches_clone,
    create_diverged_branches,
    read_fresh_install,
    run_git,
)
from tests.support.environment import DATA, END, LUNA, SKILL, TERRA, read_texts
from tests.support.upstream import URL

pytestmark = pytest.mark.slow

BACKUPS = ".orchestrator-saved"


def assert_matches_fresh_install(test_env, options):
    texts, expected = read_texts(test_env.repo), dict(read_fresh_install(test_env, options))
    assert tomllib.loads(texts.pop(CONFIG)) == tomllib.loads(expected.pop(CONFIG))
    assert texts == expected
    test_env.run_cli("status")
    test_env.run_cli("remove")
    assert read_texts(test_env.repo) == USER_FILES


def assert_sync_asks_for_the_sides(test_env, *directory):
    output = test_env.assert_no_changes("sync", *directory, code=1)
    assert "sync --merge OURS THEIRS" in output and "sync --keep-recorded" in output


def merge_with_their_install_state(test_env):
    run_git(test_env, "merge", "other", code=1)
    run_git(test_env, "checkout", "other", "--", *STATE_FILES)


MERGE_METHODS = {
    "merge": lambda test_env: run_git(test_env, "merge", "other", code=1),
    "squash with -X ours": lambda test_env: run_git(
        test_env, "merge", "--squash", "-Xours", "other"
    ),
    "their install state": merge_with_their_install_state,
    "committed with -X ours": lambda test_env: run_git(test_env, "merge", "-X", "ours", "other"),
    "committed with markers": lambda test_env: (
        run_git(test_env, "merge", "other", code=1),
        test_env.commit_all(),
    ),
}


@pytest.mark.parametrize("merge_branches", MERGE_METHODS.values(), ids=MERGE_METHODS)
def test_both_branches_answers_give_one_consistent_setup(test_env, merge_branches):
    create_diverged_branches(test_env, "--to sol-team", "--guard --max-workers 2")
    merge_branches(test_env)
    assert "orchestrator sync" in test_env.assert_no_changes("status", code=1)
    assert "orchestrator sync" in test_env.assert_rejected("remove")
    assert "Resolved the git merge" in test_env.run_cli("sync").out
    assert_matches_fresh_install(test_env, "--variant sol-team --guard --max-workers 2")


def test_entries_of_one_answer_are_merged(test_env):
    create_diverged_branches(
        test_env, "--effort luna-worker=low", "--effort sol-escalation=high --parent sol"
    )
    run_git(test_env, "merge", "other", code=None)
    test_env.run_cli("sync")
    options = "--effort luna-worker=low --effort sol-escalation=high --parent sol"
    assert_matches_fresh_install(test_env, options)


def test_roles_that_git_detects_as_renames_are_distinguished(test_env):
    create_diverged_branches(
        test_env, "--to v1", "--to current", start=("init", "--variant=sol-team", "--verify=make")
    )
    run_git(test_env, "merge", "other", code=1)
    test_env.run_cli("sync", "--resolve", "theirs")
    assert_matches_fresh_install(test_env, "--verify make")


def test_an_edit_to_a_new_role_is_not_taken_for_the_result_of_a_rename(test_env):
    role = ".codex/agents/sol-worker.toml"
    create_diverged_branches(test_env, "--to sol-team", "--guard")
    run_git(test_env, "merge", "other", code=1)
    test_env.replace_text(role, '"medium"', '"high"')  # Other roles have this line.
    test_env.run_cli("sync")
    assert test_env.read_toml(role)["model_reasoning_effort"] == "high"


@pytest.mark.parametrize("operation", ["merge", "cherry-pick -n"])
def test_a_change_to_a_dropped_role_stays_out_of_a_similar_new_one(test_env, operation):
    create_diverged_branches(test_env, "--to sol-team", "--model luna=gpt-5.6-luna")
    run_git(test_env, *operation.split(), "other", code=1)
    test_env.run_cli("sync")
    assert_matches_fresh_install(test_env, "--variant sol-team --model luna=gpt-5.6-luna")


def test_two_first_installs_are_merged(test_env):
    create_diverged_branches(test_env, "--guard", "--parent sol", start=None)
    run_git(test_env, "merge", "other", code=1)
    test_env.run_cli("sync")
    assert_matches_fresh_install(test_env, "--guard --parent sol")


@pytest.mark.parametrize(
    "command, parent",
    [
        ("sync --resolve mine", "luna"),
        ("sync --resolve theirs", "sol"),
        ("upgrade --parent astra", "astra"),
    ],
)
def test_where_both_changed_one_answer_the_user_decides(test_env, command, parent):
    create_diverged_branches(test_env, "--parent luna", "--parent sol")
    run_git(test_env, "merge", "other", code=1)
    assert "both branches changed the answer `parent`" in test_env.assert_no_changes("sync", code=1)
    test_env.run_cli(*command.split())
    assert_matches_fresh_install(test_env, f"--parent {parent}")


def test_every_real_edit_is_kept(test_env):
    def edit(author):
        test_env.replace_text(AGENTS, f"\n{END}", f"- Rule of {author}.\n\n{END}")
        test_env.append_text(AGENTS, f"\nText of {author}.\n")
        test_env.append_text(SKILL, f"\nNote of {author}.\n")
        test_env.append_text(LUNA, f"# Comment of {author}\n")
        test_env.replace_text(CONFIG, "web = true\n", f"web = true\n{author} = 1\n")

    create_diverged_branches(
        test_env,
        "--parent sol",
        "--guard --verify pytest",
        lambda: edit("ann"),
        lambda: edit("bob"),
    )
    run_git(test_env, "merge", "other", code=1)
    test_env.replace_text(AGENTS, "# Mine\n", "# Mine\n\nAdded while merging.\n")
    test_env.run_cli("sync")
    for author in ("ann", "bob"):
        assert test_env.read_file(AGENTS).count(f"Rule of {author}.") == 1
        assert f"Text of {author}." in test_env.read_file(
            AGENTS
        ) and f"Note of {author}." in test_env.read_file(SKILL)
        assert (
            f"Comment of {author}" in test_env.read_file(LUNA)
            and test_env.read_toml(CONFIG)["tools"][author] == 1
        )
    assert "Added while merging." in test_env.read_file(
        AGENTS
    ) and "you are Sol." in test_env.read_file(AGENTS)
    assert "pytest" in test_env.read_file(LUNA) and (test_env.repo / HOOKS).exists()
    assert not (test_env.repo / ".orchestrator-saved").exists()
    test_env.run_cli("status")


def test_an_edited_role_that_the_other_branch_drops_stays(test_env):
    start = ("init", "--variant", "v1")
    create_diverged_branches(
        test_env,
        "--to current",
        "--guard",
        None,
        lambda: test_env.append_text(TERRA, "# Ours\n"),
        start,
    )
    run_git(test_env, "merge", "other", code=1)
    test_env.run_cli("sync")
    assert "# Ours" in test_env.read_file(TERRA)


@pytest.mark.parametrize("is_manual", [False, True])
def test_two_edits_to_one_line_require_user_resolution(test_env, is_manual):
    def make_title_edit(title):
        return lambda: test_env.replace_text(AGENTS, "# Mine", title)

    create_diverged_branches(
        test_env, "--guard", "--no-spark", make_title_edit("# First"), make_title_edit("# Second")
    )
    run_git(test_env, "merge", "other", code=1)
    if is_manual:
        test_env.write_file(
            AGENTS, "# Agreed\n" + test_env.read_file(AGENTS).partition(">>>>>>> other\n")[2]
        )
        test_env.run_cli("sync")
    else:
        assert "# Second" in test_env.assert_no_changes("sync", code=1)
        test_env.run_cli("sync", "--resolve", "theirs")
    assert test_env.read_file(AGENTS).startswith(
        "# Agreed\n\n<!--" if is_manual else "# Second\n\n<!--"
    )


def test_an_edit_on_one_branch_merges_with_an_upgrade_on_the_other(test_env):
    def edit():
        test_env.replace_text(AGENTS, "- You own", "- My rule.\n- You own")

    create_diverged_branches(test_env, "", "--parent sol", edit)
    run_git(test_env, "merge", "other", code=1)
    test_env.run_cli("sync")
    assert "you are Sol.\n- My rule.\n" in test_env.read_file(AGENTS)
    test_env.run_cli("status")


@pytest.mark.parametrize(
    "stash_flags, stashed, committed, combined_options",
    [
        ("-q", "--guard", "--no-spark", "--guard --no-spark"),
        ("-qu", "--guard", "--to routed", "--guard --variant routed"),
        ("-q", "--to sol-team", "--verify make", "--variant sol-team --verify make"),
    ],
)
def test_new_files_from_a_stash_are_managed(
    test_env, stash_flags, stashed, committed, combined_options
):
    create_diverged_branches(test_env, "", committed)
    test_env.run_cli("upgrade", *stashed.split())
    run_git(test_env, "stash", stash_flags)
    run_git(test_env, "reset", "--hard", "other")
    run_git(test_env, "stash", "pop", code=1)
    test_env.run_cli("sync")
    assert_matches_fresh_install(test_env, combined_options)


DROP_FIRST_COMMIT_COMMANDS = {
    "revert": [("revert", "--no-edit", "HEAD^")],
    "rebase": [("rebase", "--onto", "HEAD~2", "HEAD~1")],
    "cherry-pick": [("checkout", "-qb", "picked", "HEAD~2"), ("cherry-pick", "main")],
}


@pytest.mark.parametrize(
    "steps", DROP_FIRST_COMMIT_COMMANDS.values(), ids=DROP_FIRST_COMMIT_COMMANDS
)
def test_sync_does_not_reapply_a_dropped_commit(test_env, steps):
    second = "--guard --effort=luna-worker=low --verify=make"
    create_diverged_branches(
        test_env,
        "--parent astra",
        "",
        lambda: test_env.replace_text(AGENTS, "# Mine", "# Discarded"),
    )
    test_env.run_cli("upgrade", *second.split())
    test_env.commit_all()
    for step in steps:
        run_git(test_env, *step, code=None)
    test_env.run_cli("sync")
    assert_matches_fresh_install(test_env, second)


def resolve_manually(test_env, path, replacement):
    test_env.write_file(
        path, re.sub(r"(?ms)^<<<<<<< .*?^>>>>>>> .*?\n", replacement, test_env.read_file(path))
    )


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_manual_resolution_is_preserved(test_env, is_committed):
    def add_server(name):
        test_env.append_text(AGENTS, f"Rule of {name}.\n")
        test_env.append_text(CONFIG, f'\n[mcp_servers.{name}]\ncommand = "db"\n')

    create_diverged_branches(
        test_env,
        "--parent sol",
        "--guard",
        lambda: add_server("staging"),
        lambda: add_server("production"),
    )
    run_git(test_env, "merge", "other", code=1)
    resolve_manually(test_env, AGENTS, "The agreed rule.\n")
    run_git(test_env, "checkout", "--ours", CONFIG)
    if is_committed:
        test_env.commit_all()
    test_env.run_cli("sync")
    assert test_env.read_file(AGENTS).endswith(f"{END}\nThe agreed rule.\n")
    assert list(test_env.read_toml(CONFIG)["mcp_servers"]) == ["staging"]


def test_taking_one_side_of_everything_loses_no_edit(test_env):
    def make_note_edit(text):
        return lambda: test_env.append_text(SKILL, f"\n{text}\n")

    create_diverged_branches(
        test_env,
        "--parent luna",
        "--add-role docs=Prose",
        make_note_edit("First."),
        make_note_edit("Second."),
    )
    run_git(test_env, "merge", "other", code=1)
    run_git(test_env, "checkout", "--ours", ".")
    test_env.run_cli("sync")
    assert all(text in test_env.read_file(SKILL) for text in ("First.", "Second.", "`docs`"))


def test_sync_resolves_a_merge_that_kept_both_sides(test_env):
    create_diverged_branches(
        test_env,
        "--add-role a=First --max-workers 2",
        "--add-role b=Second --effort luna-worker=low",
    )
    run_git(test_env, "merge", "other", code=1)
    for path in run_git(test_env, "diff", "--name-only", "--diff-filter=U").out.split():
        test_env.write_file(path, re.sub(r"(?m)^[<=>]{7}.*\n", "", test_env.read_file(path)))
    test_env.commit_all()
    test_env.run_cli("sync")
    options = "--add-role a=First --add-role b=Second --max-workers 2 --effort luna-worker=low"
    test_env.run_cli("init", fresh := test_env.root / "fresh", *options.split())
    assert test_env.read_file(SKILL) == test_env.read_file(fresh / SKILL)
    assert test_env.read_toml(CONFIG)["agents"] == test_env.read_toml(fresh / CONFIG)["agents"]


def test_a_conflict_around_the_block_fails_status(test_env):
    create_diverged_branches(test_env, "--parent sol", "", None, lambda: test_env.run_cli("remove"))
    run_git(test_env, "merge", "other", code=1)
    assert "conflict markers" in test_env.assert_no_changes("status", code=1)


def test_a_run_that_was_undone_with_git_is_no_merge(test_env):
    test_env.run_cli("init")
    test_env.commit_all()
    test_env.run_cli("upgrade", "--parent", "sol")
    run_git(test_env, "checkout", "--", ".")
    assert "up to date" in test_env.run_cli("status").out
    test_env.run_cli("sync")
    assert run_git(test_env, "status", "--porcelain").out == ""


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("option", ["--parent luna", "--to routed"])
def test_a_rollback_with_git_checkout_stands(test_env, option, is_committed):
    create_diverged_branches(test_env, option, "")
    run_git(test_env, "checkout", "HEAD~1", "--", ".")
    assert "orchestrator sync" in test_env.assert_no_changes("status", code=1)
    if is_committed:  # The commit is indistinguishable from a squash that kept one side.
        test_env.commit_all()
        assert_sync_asks_for_the_sides(test_env)
    test_env.run_cli("sync", *["--keep-recorded"] * is_committed)
    assert_matches_fresh_install(test_env, "")


@pytest.mark.parametrize("side", ["--ours", "--theirs"])
def test_a_squash_that_kept_one_side_has_the_same_status_in_every_clone(test_env, side):
    create_diverged_branches(test_env, "--to sol-team", "--guard")
    theirs = run_git(test_env, "rev-parse", "other").out.strip()
    run_git(test_env, "merge", "--squash", "other", code=1)
    run_git(test_env, "checkout", "other" if side == "--theirs" else "HEAD", "--", *STATE_FILES)
    test_env.commit_all()
    run_git(test_env, "branch", "-D", "other")
    clone = assert_status_matches_clone(test_env, code=1)
    for directory in (test_env.repo, clone):
        assert "merge" in test_env.run_cli("doctor", "--ci", directory, code=1).out
        assert_sync_asks_for_the_sides(test_env, directory)
    assert "fetch" in test_env.assert_rejected("sync", clone, "--merge", "HEAD", theirs)
    if side == "--ours":
        test_env.run_cli("sync", clone, "--keep-recorded")
        test_env.run_cli("status", clone)
        assert HOOKS not in read_texts(clone)
    test_env.run_cli("sync", "--merge", "HEAD^", theirs)
    assert_matches_fresh_install(test_env, "--variant sol-team --guard")


@pytest.mark.parametrize("is_squashed", [False, True])
def test_keep_recorded_takes_the_checked_out_side_of_conflicted_state(test_env, is_squashed):
    create_diverged_branches(test_env, "--max-spawns 5", "--max-spawns 9 --guard")
    run_git(test_env, "merge", "--squash" if is_squashed else "--commit", "other", code=1)
    run_git(test_env, "checkout", "HEAD", "--", ANSWERS, ".codex/orchestrator/guard.json")
    if is_squashed:
        test_env.commit_all()
    test_env.run_cli("sync", "--keep-recorded")
    assert_matches_fresh_install(test_env, "--max-spawns 5")


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("--merge HEAD other --keep-recorded", "exclude each other"),
        ("--merge-base HEAD", "needs --merge"),
        ("--merge HEAD missing", "no commit 'missing'"),
        ("--merge HEAD --all", "no commit '--all'"),
        ("--merge HEAD^ other", "HEAD^ has no setup"),
    ],
)
def test_invalid_merge_options_are_rejected(test_env, arguments, message):
    create_diverged_branches(test_env, "--guard", "--parent sol", start=None)
    assert message in test_env.assert_rejected("sync", *arguments.split())


def test_checkout_with_merge_is_resolved_from_the_index(test_env):
    create_diverged_branches(test_env, "", "--parent sol")
    test_env.run_cli("upgrade", "--verify", "make")
    run_git(test_env, "checkout", "-m", "other")
    test_env.run_cli("sync")
    assert_matches_fresh_install(test_env, "--parent sol --verify make")


def test_sync_asks_once_the_stages_of_a_stash_are_gone(test_env):
    create_diverged_branches(test_env, "", "--parent sol")
    test_env.run_cli("upgrade", "--verify", "make")
    run_git(test_env, "stash", "-qu")
    run_git(test_env, "reset", "--hard", "other")
    run_git(test_env, "stash", "pop", code=1)
    run_git(test_env, "checkout", "--theirs", *STATE_FILES)
    run_git(test_env, "add", "-A")
    assert_sync_asks_for_the_sides(test_env)
    test_env.run_cli("sync", "--merge", "HEAD", "stash")
    assert_matches_fresh_install(test_env, "--parent sol --verify make")


def test_an_answer_that_the_user_resolves_in_the_answers_file_stands(test_env):
    create_diverged_branches(test_env, "--parent luna", "--parent sol --guard")
    run_git(test_env, "merge", "other", code=1)
    resolve_manually(test_env, ANSWERS, "parent: astra\n")
    test_env.run_cli("sync")
    assert_matches_fresh_install(test_env, "--parent astra --guard")


@pytest.mark.parametrize("checked_out, merged", [("main", "other"), ("other", "main")])
def test_answers_that_exclude_each_other_are_resolved_by_upgrade(test_env, checked_out, merged):
    create_diverged_branches(test_env, "--to routed", "--add-role docs=Prose")
    run_git(test_env, "checkout", "-q", checked_out)
    run_git(test_env, "merge", merged, code=1)
    output = test_env.assert_no_changes("sync", code=1)
    assert "--drop-role docs" in output and "orchestrator upgrade" in output
    test_env.run_cli("upgrade", "--drop-role", "docs")
    assert_matches_fresh_install(test_env, "--variant routed")


def test_a_set_of_rules_is_merged_by_element(test_env):
    start = ("init", "--guard", "--disable-rule=sleep")
    create_diverged_branches(
        test_env,
        "--enable-rule sleep --disable-rule nesting",
        "--disable-rule history",
        start=start,
    )
    run_git(test_env, "merge", "other", code=1)
    test_env.run_cli("sync")
    assert_matches_fresh_install(test_env, "--guard --disable-rule history --disable-rule nesting")


def test_an_edit_inside_a_dropped_hunk_is_backed_up(test_env):
    def make_title_edit(title):
        return lambda: test_env.replace_text(AGENTS, "# Mine", title)

    create_diverged_branches(
        test_env, "--guard", "--no-spark", make_title_edit("# First"), make_title_edit("# Second")
    )
    run_git(test_env, "merge", "other", code=1)
    test_env.replace_text(AGENTS, "# Second\n", "# Second\nTyped in the hunk.\n")
    test_env.run_cli("sync", "--resolve", "mine")
    assert "Typed" not in test_env.read_file(AGENTS)
    assert "Typed in the hunk." in test_env.read_file(f"{BACKUPS}/{AGENTS}.1.bak")


def test_the_users_bytes_around_a_conflict_are_unchanged(test_env):
    user_text = "\ufeffTitle\r\n=======\r\n\r\nMixed  \nline endings\r\n"

    def write_user_text():
        test_env.replace_text(AGENTS, "# Mine\n", user_text)
        test_env.append_text(AGENTS, "No final newline")

    create_diverged_branches(test_env, "--parent sol", "--to sol-team", *[write_user_text] * 2)
    run_git(test_env, "merge", "other", code=1)
    assert "<<<<<<<" in test_env.read_file(AGENTS)
    test_env.run_cli("sync")
    expected = read_fresh_install(test_env, "--parent sol --variant sol-team")[AGENTS]
    merged = test_env.read_file(AGENTS)
    assert merged.startswith(user_text) and merged.endswith(f"{END}\nNo final newline")
    assert merged.removeprefix(user_text).split() == [
        *expected.split()[2:],
        "No",
        "final",
        "newline",
    ]


def test_a_key_stays_in_its_table_when_both_branches_append(test_env):
    table = '\n[mcp_servers.new]\ncommand = "new"\nenabled = false\n'
    create_diverged_branches(test_env, "", "")
    test_env.append_text(CONFIG, '\n[mcp_servers.old]\ncommand = "old"\n')
    test_env.commit_all()
    run_git(test_env, "branch", "-f", "other")
    for branch, option, text in (
        ("other", "--guard", "enabled = false\n"),
        ("main", "--no-spark", table),
    ):
        run_git(test_env, "checkout", "-q", branch)
        test_env.run_cli("upgrade", option)
        test_env.append_text(CONFIG, text)
        test_env.commit_all()
    run_git(test_env, "merge", "other", code=1)
    test_env.run_cli("sync")
    servers = test_env.read_toml(CONFIG)["mcp_servers"]
    assert [server.get("enabled") for server in servers.values()] == [False, False]


def test_a_line_that_the_other_sides_section_repeats_is_kept(test_env):
    def make_append(text):
        return lambda: test_env.append_text(AGENTS, text)

    section = "## Deploy\n- Ask first.\n- Then deploy.\n"
    create_diverged_branches(
        test_env, "--guard", "--no-spark", make_append("- Ask first.\n"), make_append(section)
    )
    run_git(test_env, "merge", "other", code=1)
    test_env.run_cli("sync")
    assert test_env.read_file(AGENTS).endswith(f"{END}\n- Ask first.\n{section}")


def test_the_users_byte_limit_counts_while_the_config_has_conflict_markers(test_env):
    def add_long_instructions():
        test_env.write_file(CONFIG, "project_doc_max_bytes = 200000\n" + test_env.read_file(CONFIG))
        test_env.replace_text(AGENTS, "# Mine\n", "# Mine\n" + "A rule.\n" * 5000)

    edits = [add_long_instructions] * 2
    create_diverged_branches(test_env, "--max-workers 2", "--to sol-team", *edits)
    run_git(test_env, "merge", "other", code=1)
    assert "<<<<<<<" in test_env.read_file(CONFIG)
    test_env.run_cli("sync")
    assert test_env.read_toml(CONFIG)["project_doc_max_bytes"] == 200000


def test_the_users_hook_on_one_branch_merges_with_the_guard_on_the_other(test_env):
    group = {"matcher": "shell", "hooks": [{"type": "command", "command": "audit"}]}
    user_hooks = json.dumps({"hooks": {"PreToolUse": [group]}}, indent=2) + "\n"
    create_diverged_branches(
        test_env, "--no-spark", "--guard", lambda: test_env.write_file(HOOKS, user_hooks)
    )
    run_git(test_env, "merge", "other", code=1)
    test_env.run_cli("sync")
    assert "orchestrator-hook" in test_env.read_file(HOOKS)
    test_env.run_cli("status")
    test_env.run_cli("upgrade", "--no-guard")
    assert test_env.read_file(HOOKS) == user_hooks


@pytest.mark.parametrize("checked_out, merged", [("main", "other"), ("other", "main")])
def test_the_settings_that_one_branch_recorded_as_the_users_survive(test_env, checked_out, merged):
    start = ("init", "--parent=astra")

    def set_own_values():
        test_env.replace_text(CONFIG, test_env.read_toml(CONFIG)["model"], "gpt-6.2-sol")
        test_env.replace_text(
            CONFIG, "[agents]\n", "[agents]\nmax_concurrent_threads_per_session = 7\n"
        )
        test_env.run_cli("upgrade", "--parent", "sol", "--max-workers", "2")

    create_diverged_branches(test_env, "--guard", "", None, set_own_values, start)
    run_git(test_env, "checkout", "-q", checked_out)
    run_git(test_env, "merge", merged, code=1)
    test_env.run_cli("sync")
    test_env.run_cli("remove")
    settings = test_env.read_toml(CONFIG)
    assert settings["model"] == "gpt-6.2-sol"
    assert settings["agents"] == {"max_concurrent_threads_per_session": 7}


def test_a_file_that_the_other_branch_kept_as_the_users_stays_theirs(test_env):
    role, text = ".codex/agents/sol-worker.toml", 'name = "sol-worker"\ndescription = "Mine"\n'

    def keep_own_role():
        test_env.write_file(role, text)
        test_env.run_cli("upgrade", "--to", "sol-team", "--resolve", "mine", code=None)

    create_diverged_branches(test_env, "--guard", "", None, keep_own_role)
    run_git(test_env, "merge", "other", code=1)
    test_env.run_cli("sync")
    test_env.run_cli("remove")
    assert test_env.read_file(role) == text


def test_the_result_has_the_newer_template_of_either_branch(test_env, upstream):
    for minor_version in (1, 2):
        upstream.publish_release(minor_version)
    test_env.run_cli("init", "--template", URL, "--ref", "v1.0.0")
    test_env.commit_all()
    options_by_branch = {
        "a": "--guard --ref v1.0.0",
        "b": "--guard --ref v1.1.0",
        "c": "--no-spark --ref v1.2.0",
    }
    for branch, options in options_by_branch.items():
        run_git(test_env, "checkout", "-qb", branch, "main")
        test_env.run_cli("upgrade", *options.split())
        test_env.commit_all()
    for checked_out, merged in ("ac", "bc", "cb"):
        run_git(test_env, "checkout", "-qf", "--detach", checked_out)
        run_git(test_env, "merge", merged, code=1)
        test_env.run_cli("sync")
        assert test_env.read_file(AGENTS).count("Block rule 2.") == 1
        assert "v1.2.0" in test_env.read_file(ANSWERS) and (test_env.repo / HOOKS).exists()
        test_env.commit_all()


def write_format_2_install(test_env, name):
    run_git(test_env, "rm", "-rqf", "--ignore-unmatch", ".")
    for path, text in json.loads((DATA / f"format-2/{name}.json").read_text("utf-8")).items():
        test_env.write_file(path, text)


@pytest.mark.parametrize("operation", ["merge", "cherry-pick -n"])
@pytest.mark.parametrize("checked_out, merged", [("main", "old"), ("old", "main")])
def test_a_branch_in_format_2_merges_with_one_in_format_3(test_env, operation, checked_out, merged):
    write_format_2_install(test_env, "current")
    test_env.commit_all()
    run_git(test_env, "checkout", "-qb", "old")
    write_format_2_install(test_env, "sol-team")
    test_env.replace_text(AGENTS, "# Mine\n", "# Mine\n\nFrom the old branch.\n")
    test_env.commit_all()
    run_git(test_env, "checkout", "-q", "main")
    test_env.run_cli("upgrade", "--guard", "--verify", "make")
    test_env.commit_all()
    run_git(test_env, "checkout", "-q", checked_out)
    run_git(test_env, *operation.split(), merged, code=1)
    test_env.run_cli("status", code=1)
    test_env.run_cli("sync")
    test_env.replace_text(AGENTS, "\nFrom the old branch.\n", "")
    assert_matches_fresh_install(test_env, "--variant sol-team --guard --verify make")
