"""Test random sequences of operations on a project. `make long-walk` runs more sequences."""

import json
import os
import re
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

import mdformat
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG, HOOKS
from scaffold.formats import block
from scaffold.formats.text import has_conflict_markers
from scaffold.setup import answers_file, bundled, provenance
from scaffold.setup.rendering import TemplateRevision
from tests.support.environment import read_texts, snapshot_directory
from tests.support.fault_injection import KILLED_EXIT_CODE, kill_process, run_with_fault
from tests.support.upstream import URL

WALK_COUNT = int(os.environ.get("ORCHESTRATOR_TEST_WALKS", 4))
USER_LINE_PATTERN = r"usersline\d+x"

answers = st.sampled_from(
    [
        *(f"--to={variant}" for variant in ("current", "sol-team", "v1", "v2", "routed")),
        "--guard",
        "--no-spark",
        "--parent=sol",
        "--parent=default",
        "--max-workers=2",
        "--verify=make",
        "--model=luna=gpt-5.6-luna",
        "--add-role=docs=Prose",
    ]
)
sides = st.sampled_from(["mine", "theirs"])
seeds = st.integers(0, 1000)
commands = st.one_of(
    st.tuples(st.just("upgrade"), answers),
    st.tuples(st.just("upgrade"), answers, sides.map("--resolve={}".format)),
    st.sampled_from(
        [("init",), ("init", "--resolve=theirs"), ("sync",), ("remove",), ("remove", "--force")]
    ),
)


class ProjectStateMachine(RuleBasedStateMachine):
    test_env = upstream = event_counts = None

    def __init__(self):
        super().__init__()
        self.test_env.repo = Path(tempfile.mkdtemp(dir=self.test_env.root))
        os.chdir(self.test_env.repo)
        self.run_git("init", "-q")
        self.written_lines = []
        self.may_run_copier = False
        self.cached_status = ({}, None)
        self.may_have_discarded = False  # A command resolved a conflict against the user.
        self.may_have_kept_mine = False  # A command kept the user's side of a conflict.

    def run_git(self, *arguments, code=0):
        return self.test_env.run_command("git", *arguments, code=code)

    def run_cli(self, *arguments):
        run = self.test_env.run_cli(*arguments, code=None)
        assert "internal error" not in run.err, run.err
        self.may_have_discarded |= "dropped yours" in run.out
        self.may_have_kept_mine |= "kept yours" in run.out
        return run

    def read_live_texts(self):
        return {
            path: text
            for path, text in read_texts(self.test_env.repo).items()
            if ".orchestrator-" not in path
        }

    def read_status(self):
        snapshot = snapshot_directory(self.test_env.repo)
        if self.cached_status[0] != snapshot or self.cached_status[1] is None:
            self.cached_status = snapshot, self.run_cli("status", "--json")
        return self.cached_status[1]

    def is_status_ok(self):
        return self.read_status().code == 0

    # `copier update` costs as much as several walks, so few walks may use it.
    @initialize(has_files=st.booleans(), may_run_copier=st.sampled_from([False] * 7 + [True]))
    def initialize_project(self, has_files, may_run_copier):
        self.may_run_copier = may_run_copier
        if has_files:
            self.test_env.write_file(AGENTS, "# Mine\n")
            self.test_env.write_file(CONFIG, "[features]\nmulti_agent_v2 = true\n")
        self.run_cli("init")

    @rule(command=commands)
    def run_command(self, command):
        self.run_cli(*command)

    @rule(file_seed=seeds, line_seed=seeds)
    def insert_user_line(self, file_seed, line_seed):
        paths = sorted(path for path in self.read_live_texts() if path.endswith((".md", ".toml")))
        path = paths[file_seed % len(paths)] if paths else AGENTS
        lines = self.test_env.read_file(path).splitlines(keepends=True) if paths else []
        # Insert after the front matter, which is not Markdown.
        first_body_index = next((n + 1 for n, line in enumerate(lines) if line.startswith("# ")), 0)
        position = first_body_index + line_seed % (len(lines) - first_body_index + 1)
        self.written_lines.append(f"usersline{len(self.written_lines)}x")
        lines.insert(position, f"# {self.written_lines[-1]}\n")
        self.test_env.write_file(path, "".join(lines))

    @rule(crlf=st.booleans())
    def reformat_files(self, crlf):
        for path, text in self.read_live_texts().items():
            if has_conflict_markers(text):
                continue
            if path.endswith(".json"):
                text = json.dumps(json.loads(text), sort_keys=True, indent=4) + "\n"
            if path.endswith(".md"):
                text = mdformat.text(text)
            self.test_env.write_file(path, re.sub(r"\r?\n", "\r\n" if crlf else "\n", text))

    @rule(command=commands, step=st.integers(0, 60), file_seed=seeds, line_seed=seeds)
    def kill_then_edit(self, command, step, file_seed, line_seed):
        self.event_counts["kills"] += (
            run_with_fault(self.test_env, step, kill_process, *command) == KILLED_EXIT_CODE
        )
        self.may_have_discarded |= command[-1] in ("--force", "--resolve=theirs")
        self.may_have_kept_mine |= command[-1] == "--resolve=mine"
        self.insert_user_line(file_seed, line_seed)
        self.assert_no_lines_lost()
        self.run_cli(*command)

    @precondition(lambda self: self.is_status_ok())
    @rule(changes=st.tuples(answers, answers), edits=st.tuples(seeds, seeds), side=sides)
    def merge_two_branches(self, changes, edits, side):
        self.test_env.commit_all()
        self.run_git("branch", "-f", "other")
        for branch, change, seed in zip(("other", "main"), changes, edits, strict=True):
            self.run_git("checkout", "-q", branch)
            self.run_cli("upgrade", change)
            self.insert_user_line(seed, seed // 7)
            self.test_env.commit_all()
        self.run_git("merge", "other", code=None)
        run = self.run_cli("sync")
        assert "not valid TOML" not in run.err, run.err
        if run.code:
            self.may_have_discarded = True  # One branch's side is discarded.
            self.may_have_kept_mine = True
            run = self.run_cli("sync", f"--resolve={side}")
        if "--drop-role docs" in run.out:  # The routed variant excludes added roles.
            run = self.run_cli("upgrade", "--drop-role=docs", f"--resolve={side}")
        self.event_counts["git merges resolved"] += "Resolved the git merge" in run.out
        if run.code:  # Neither branch changed the setup, so this is an ordinary git conflict.
            assert "conflict markers remain" in run.out, run.out + run.err
            for path, text in self.read_live_texts().items():
                self.test_env.write_file(path, re.sub(r"(?m)^[<=>]{7}.*\n", "", text))
        self.test_env.commit_all()

    @precondition(lambda self: self.may_run_copier and self.is_status_ok())
    @rule(data=st.sampled_from(["variant=sol-team", "spark=false", "verify=[check]"]))
    def run_copier_update(self, data):
        self.test_env.commit_all()
        self.upstream.run_copier("update", "-d", "parent=default", "-d", data)
        if self.run_cli("sync").code:
            self.run_cli("sync", "--resolve=mine")
        self.event_counts["copier updates synced"] += self.is_status_ok()

    @invariant()
    def assert_no_lines_lost(self):
        present_lines = set(
            re.findall(USER_LINE_PATTERN, "".join(read_texts(self.test_env.repo).values()))
        )
        if missing := set(self.written_lines) - present_lines:  # Committed text gets no backup.
            assert self.were_discarded(missing), missing

    def were_discarded(self, missing):
        git_history = self.run_git("log", "--all", "-p", code=None).out
        return self.may_have_discarded and all(line in git_history for line in missing)

    @invariant()
    def assert_settings_parse(self):
        for path, text in self.read_live_texts().items():
            if not has_conflict_markers(text) and path.endswith((".toml", ".json")):
                (tomllib.loads if path.endswith(".toml") else json.loads)(text)

    @invariant()
    def assert_consistent_if_status_ok(self):
        if not self.is_status_ok():
            return
        self.event_counts["setups that status passed"] += 1
        file_texts = self.read_live_texts()
        expected = bundled.render_template(
            answers_file.parse_answers_file(file_texts[ANSWERS]).answers
        )
        span = block.find_block(file_texts[AGENTS])
        file_texts[AGENTS] = span.extract_text(file_texts[AGENTS])
        managed_files = expected.owned_files | {AGENTS: expected.files[AGENTS]}
        [report] = self.read_status().json["repositories"]
        reported_paths = {entry["path"] for entry in report["files"] if entry["notes"]}
        for path, text in file_texts.items():
            has_user_line = re.search(USER_LINE_PATTERN, text) is not None
            if path in managed_files and not self.may_have_kept_mine:
                assert extract_content(path, text) == extract_content(path, managed_files[path])
                if not self.may_have_discarded:  # A dropped line can leave a changed layout.
                    assert (path in reported_paths) == has_user_line, path
            elif path not in managed_files and re.match(r"\.agents/|\.codex/agents/", path):
                assert has_user_line or path.endswith("docs.toml"), path
        assert expected.owned_files.keys() <= file_texts.keys()
        assert (HOOKS in file_texts) == expected.setup.guard


def extract_content(path, text):
    """Return what remains of `text` without the user's lines, whatever a formatter has done."""
    text = re.sub(rf"# {USER_LINE_PATTERN}\r?\n", "", text)
    if path.endswith(".md"):
        return re.findall(r"[A-Za-z]+", text)
    return tomllib.loads(text) if path.endswith(".toml") else json.loads(text)


def run_each_rule_once(walk):
    """Run each kind of step once, so that its coverage does not depend on the random seed."""
    for step in (
        lambda: walk.initialize_project(has_files=True, may_run_copier=True),
        lambda: walk.kill_then_edit(("upgrade", "--guard"), step=20, file_seed=1, line_seed=1),
        lambda: walk.merge_two_branches(("--verify=make", "--parent=sol"), (2, 3), side="mine"),
        lambda: walk.run_copier_update("variant=sol-team"),
    ):
        step()
        walk.assert_no_lines_lost()
        walk.assert_settings_parse()
        walk.assert_consistent_if_status_ok()


@pytest.mark.slow
def test_no_walk_loses_a_line_or_passes_a_broken_setup(test_env, upstream, monkeypatch):
    installed_from_url = provenance.Provenance(TemplateRevision("v1.0.0", URL), [])
    monkeypatch.setattr(provenance, "read_package_provenance", lambda: installed_from_url)
    monkeypatch.setattr(ProjectStateMachine, "test_env", test_env)
    monkeypatch.setattr(ProjectStateMachine, "upstream", upstream)
    monkeypatch.setattr(ProjectStateMachine, "event_counts", event_counts := Counter())
    run_each_rule_once(ProjectStateMachine())
    assert len(+event_counts) == 4, event_counts
    # Shrinking a failed walk would take minutes.
    walk_settings = settings(
        max_examples=WALK_COUNT, stateful_step_count=14, phases=[Phase.generate]
    )
    run_state_machine_as_test(ProjectStateMachine, settings=walk_settings)
    print(dict(event_counts))
