"""Test upgrades, conflicts, and removal."""

import itertools
import multiprocessing
import shutil

import pytest

from scaffold.cli import install_report
from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG, RENDERED, STATE
from scaffold.setup import bundled
from scaffold.system import parallel
from tests.support.environment import LUNA, SKILL, TERRA, snapshot_directory

PARENT_ASSUMPTION = "assume that you are Astra."


@pytest.mark.slow
@pytest.mark.parametrize(
    "old, new", list(itertools.permutations(bundled.load_template_data().variants, 2))
)
def test_an_unedited_upgrade_equals_a_fresh_install(test_env, old, new):
    fresh = test_env.root / "fresh"
    for directory in (test_env.repo, fresh):
        test_env.write_file(directory / AGENTS, "# Mine\n")
        test_env.write_file(directory / CONFIG, "[tools]\nweb = true\n")
    test_env.run_cli("init", "--variant", old, "--no-spark")
    test_env.run_cli("upgrade", "--to", new)
    test_env.run_cli("init", fresh, "--variant", new, "--no-spark")
    assert snapshot_directory(test_env.repo) == snapshot_directory(fresh)


def test_given_answers_carry_over_and_defaults_do_not(test_env):
    test_env.run_cli("init", "--variant", "V2", "--model", "luna=gpt-5.6-luna")
    assert "preserved" in test_env.assert_no_changes("status")
    assert "Upgraded v2 -> current" in test_env.run_cli("upgrade").out
    assert "model" not in test_env.read_toml(CONFIG)
    assert test_env.read_toml(LUNA)["model"] == "gpt-5.6-luna"
    test_env.run_cli("upgrade", "--model", "luna=default")
    assert test_env.read_toml(LUNA)["model"] == "gpt-6-luna"


def test_it_works_without_git(test_env, monkeypatch):
    shutil.rmtree(test_env.repo / ".git")
    monkeypatch.setenv("PATH", "")
    test_env.run_cli("init", "--variant", "v3")
    test_env.append_text(SKILL, "\nMy note.\n")
    test_env.run_cli("upgrade")
    assert "## Sol parent" in test_env.read_file(SKILL)
    assert test_env.read_file(SKILL).endswith("My note.\n")


@pytest.fixture
def conflicted_env(test_env):
    """Install, then make one edit that conflicts with `--parent luna` and one that does not."""
    test_env.run_cli("init")
    test_env.replace_text(AGENTS, PARENT_ASSUMPTION, "assume that you are Astra, always.")
    test_env.replace_text(AGENTS, "## Delegation (for Codex)", "## Our delegation")
    return test_env


def test_a_conflict_is_shown_and_nothing_is_written(conflicted_env):
    output = conflicted_env.assert_no_changes("upgrade", "--parent", "luna", code=1)
    assert "you are Astra, always." in output and "you are Luna." in output


@pytest.mark.parametrize("side, kept", [("mine", "Astra, always."), ("theirs", "you are Luna.")])
def test_resolve_changes_only_the_conflicting_lines(conflicted_env, side, kept):
    conflicted_env.run_cli("upgrade", "--parent", "luna", "--resolve", side)
    text = conflicted_env.read_file(AGENTS)
    assert kept in text and "## Our delegation" in text
    assert "generally orchestrates" not in text
    conflicted_env.run_cli("status")


def test_status_fails_while_markers_remain(conflicted_env):
    conflicted_env.run_cli("upgrade", "--parent", "luna", "--resolve", "markers", code=1)
    assert "conflict markers" in conflicted_env.assert_no_changes("status", code=1)
    conflicted_env.assert_no_changes("upgrade", "--parent", "sol", "--resolve", "markers", code=1)
    lines = conflicted_env.read_file(AGENTS).splitlines(keepends=True)
    conflicted_env.write_file(
        AGENTS, "".join(x for x in lines if not x.startswith(("<<<", "===", ">>>")))
    )
    conflicted_env.run_cli("status")


@pytest.mark.parametrize("committed", [False, True])
def test_replaced_text_is_backed_up_unless_committed(conflicted_env, committed):
    if committed:
        conflicted_env.commit_all()
    mine = conflicted_env.read_file(AGENTS)
    conflicted_env.run_cli("upgrade", "--parent", "luna", "--resolve", "theirs")
    saved = [path.read_text() for path in conflicted_env.repo.glob(".orchestrator-saved/*.bak")]
    assert saved == ([] if committed else [mine])


@pytest.mark.parametrize("edited", [False, True])
def test_a_dropped_role_is_deleted_unless_edited(test_env, edited):
    test_env.run_cli("init", "--variant", "v1")
    if edited:
        test_env.append_text(TERRA, "# Ours now\n")
    assert ("kept because you edited it" in test_env.run_cli("upgrade").out) == edited
    assert (test_env.repo / TERRA).exists() == edited


@pytest.mark.parametrize("path", [SKILL, LUNA, CONFIG])
def test_a_deleted_file_stays_deleted_until_restored(test_env, path):
    test_env.run_cli("init", "--variant", "v3")
    (test_env.repo / path).unlink()
    assert "you deleted it" in test_env.run_cli("upgrade").out
    assert not (test_env.repo / path).exists()
    test_env.run_cli("sync", "--restore")
    assert test_env.read_file(path) == bundled.render_template({}).files[path]


def test_remove_shows_edits_and_leaves_the_users_files(test_env):
    test_env.run_cli("init")
    test_env.write_file(sibling_path := SKILL.replace("SKILL", "notes"), "Mine\n")
    test_env.append_text(SKILL, "My rule.\n")
    assert "+My rule." in test_env.assert_no_changes("remove", code=1)
    test_env.commit_all()
    test_env.run_cli("remove", "--force")
    assert [path for path, (data, _) in snapshot_directory(test_env.repo).items() if data] == [
        sibling_path
    ]


@pytest.mark.parametrize("command", ["init", "upgrade", "sync", "status", "remove"])
@pytest.mark.parametrize(
    "path, old, new, cause",
    [
        (ANSWERS, "_format: 3", "_format: 4", "newer release"),
        (ANSWERS, "_format: 3", "_format: [", "corrupt"),
        (ANSWERS, "parent: default", "parent: [sol]", "$.parent"),
        (RENDERED, f'"{SKILL}"', '"../outside.md"', "leaves the repository"),
        (RENDERED, f'"{SKILL}"', '".git/hooks/pre-commit"', "enters .git"),
        (RENDERED, '"format": 3', '"format": 4', "newer release"),
        (RENDERED, '"setup"', '"other"', f"{RENDERED} is corrupt"),
        (STATE, '"format": 3', '"format": 4', "newer release"),
        (STATE, '"shared"', '"other"', "corrupt"),
        (STATE, '"[agents]', '"[agents', f"{STATE} is corrupt"),
    ],
)
def test_bad_state_is_rejected(test_env, command, path, old, new, cause):
    test_env.run_cli("init")
    test_env.replace_text(path, old, new)
    assert cause in test_env.assert_rejected(command)


@pytest.mark.parametrize("command", ["init", "upgrade", "sync", "status", "diff", "remove"])
def test_conflict_markers_in_the_answers_stop_every_command(test_env, command):
    test_env.run_cli("init")
    test_env.replace_text(ANSWERS, "variant:", "<<<<<<< HEAD\nvariant:")
    out = test_env.assert_no_changes(command, code=1 if command == "status" else 2)
    assert "conflict markers" in out or "Run `orchestrator sync`" in out


USER_AGENT_SETTINGS = "[agents]\nmax_threads = 8\ndefault_subagent_model = 'gpt-6-luna'\n"


@pytest.mark.parametrize("is_deletion_committed", [False, True])
def test_deleted_state_is_recovered_from_git(test_env, is_deletion_committed):
    test_env.write_file(AGENTS, "# Mine\n")
    test_env.write_file(CONFIG, USER_AGENT_SETTINGS)
    before = snapshot_directory(test_env.repo)
    test_env.run_cli("init", "--guard", "--max-workers", "2", "--parent", "sol")
    test_env.commit_all()
    (test_env.repo / STATE).unlink()
    if is_deletion_committed:
        test_env.commit_all()
    test_env.run_cli("sync")
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == before


@pytest.mark.parametrize("has_user_config", [False, True])
def test_unrecoverable_state_preserves_possibly_user_owned_settings(test_env, has_user_config):
    test_env.write_file(AGENTS, "# Mine\n")
    before = snapshot_directory(test_env.repo)
    if has_user_config:
        test_env.write_file(CONFIG, USER_AGENT_SETTINGS)
    test_env.run_cli("init", "--guard", "--max-workers", "2")
    settings = test_env.read_file(CONFIG)
    (test_env.repo / STATE).unlink()
    assert "count as yours" in test_env.run_cli("sync").out
    test_env.run_cli("remove")
    if has_user_config:
        assert test_env.read_file(CONFIG) == settings
        (test_env.repo / CONFIG).unlink()
        (test_env.repo / ".codex").rmdir()
    assert snapshot_directory(test_env.repo) == before


@pytest.mark.parametrize(
    "resave",
    [lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text.rstrip("\n")],
    ids=["crlf", "bom and no final newline"],
)
def test_state_that_was_saved_another_way_reads_the_same(test_env, resave):
    test_env.run_cli("init", "--guard")
    for path, (data, _) in snapshot_directory(test_env.repo).items():
        if data:
            test_env.write_file(path, resave(test_env.read_file(path)))
    assert "Nothing to do" in test_env.assert_no_changes("upgrade")
    test_env.run_cli("remove")
    assert snapshot_directory(test_env.repo) == {}


@pytest.mark.slow
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_a_parallel_batch_reports_in_argument_order(test_env, monkeypatch, start_method):
    monkeypatch.setattr(parallel, "get_start_method", lambda: start_method)
    monkeypatch.setattr(parallel, "count_cores", lambda: 2)
    test_env.run_cli("init")
    directories = [
        shutil.copytree(test_env.repo, test_env.root / f"copy-{number}") for number in range(20)
    ]
    test_env.write_file(directories[3] / CONFIG, "=")
    test_env.replace_text(directories[7] / AGENTS, PARENT_ASSUMPTION, "guess.")
    test_env.write_file(directories[9] / ANSWERS, "[")
    reports = test_env.run_cli("upgrade", "--parent", "sol", "--json", *directories, code=2).json[
        "repositories"
    ]
    assert [report["dir"] for report in reports] == list(map(str, directories))
    failures = {n: report["exit_code"] for n, report in enumerate(reports) if report["exit_code"]}
    assert failures == {3: 2, 7: 1, 9: 2}
    assert (
        snapshot_directory(directories[19])
        == snapshot_directory(directories[0])
        != snapshot_directory(test_env.repo)
    )
    assert "18 ok" in test_env.run_cli("status", *directories, code=2).out


def test_a_batch_continues_after_a_failure(test_env):
    broken, edited, plain = directories = [
        test_env.root / name for name in ("broken", "edited", "plain")
    ]
    for directory in directories:
        test_env.run_cli("init", directory)
    test_env.write_file(broken / CONFIG, "=")
    test_env.replace_text(edited / AGENTS, PARENT_ASSUMPTION, "guess.")
    run = test_env.run_cli(
        "upgrade", "--parent", "sol", *directories, test_env.root / "missing", code=2
    )
    assert "4 repositories: 1 ok, 1 need attention, 2 refused." in run.out
    assert test_env.read_toml(plain / CONFIG)["model"] == "gpt-6.2-sol"
    reports = test_env.run_cli("status", "--json", *directories, code=2).json["repositories"]
    assert [report["exit_code"] for report in reports] == [2, 0, 0]


def test_an_interrupted_batch_reports_progress_and_leaves_no_partial_write(test_env, monkeypatch):
    format_result = install_report.format_result

    def format_or_interrupt(result, request):
        if result.layout.root.endswith("copy-4"):
            raise KeyboardInterrupt
        return format_result(result, request)

    monkeypatch.setattr(parallel, "count_cores", lambda: 2)
    test_env.run_cli("init")
    directories = [
        shutil.copytree(test_env.repo, test_env.root / f"copy-{number}") for number in range(30)
    ]
    with monkeypatch.context() as patch:
        patch.setattr(install_report, "format_result", format_or_interrupt)
        run = test_env.run_cli("upgrade", "--guard", *directories, code=130)
    assert "Interrupted after 5 of 30 repositories. Run the same command again" in run.err
    assert "4 repositories: Upgraded" in run.out
    assert multiprocessing.active_children() == []
    assert all(
        snapshot_directory(directory)
        in (snapshot_directory(test_env.repo), snapshot_directory(directories[0]))
        for directory in directories
    )


@pytest.mark.parametrize("command, code", [("init", 2), ("upgrade", 2), ("status", 1)])
def test_without_its_answers_file_a_setup_is_not_swapped_for_the_default(test_env, command, code):
    test_env.run_cli("init", "--variant", "routed")
    before = snapshot_directory(test_env.repo)
    (test_env.repo / ANSWERS).unlink()
    assert "`orchestrator init --variant NAME`" in test_env.assert_no_changes(command, code=code)
    test_env.run_cli("init", "--variant", "routed")
    assert snapshot_directory(test_env.repo) == before


def test_a_next_step_names_the_directory_if_it_is_not_this_project(test_env):
    assert "`orchestrator doctor`" in test_env.run_cli("init", ".").out
    assert (
        f"`orchestrator doctor {test_env.root / 'other'}`"
        in test_env.run_cli("init", "../other").out
    )
    (test_env.repo / "src").mkdir()
    assert (
        f"a subdirectory of the project {test_env.repo}."
        in test_env.run_cli("status", "src", code=1).out
    )
