"""Compare `sync` with git's own merge of the user's text, in a reference repository with no setup.

Each seed is one generated history. ORCHESTRATOR_TEST_MERGES sets the number of seeds.
"""

import os
import random
import re
import tomllib
from collections import Counter

import pytest

from scaffold.codex.layout import AGENTS, CONFIG, STATE
from tests.support.branches import (
    USER_FILES,
    assert_status_matches_clone,
    read_fresh_install,
    run_git,
)
from tests.support.environment import BEGIN, END, read_texts

pytestmark = pytest.mark.slow

SEED_COUNT = int(os.environ.get("ORCHESTRATOR_TEST_MERGES", 14))
OPERATIONS = ["merge", "squash", "rebase", "cherry-pick", "cherry-pick -n", "revert", "stash"]
# Each option changes another answer, so any two of them combine.
OPTIONS = [
    "--variant=sol-team",
    "--guard",
    "--parent=sol",
    "--max-workers=2",
    "--verify=make",
    "--model=luna=gpt-5.6-luna",
    "--add-role=docs=Prose",
]
HEADINGS = {AGENTS: "## {}\n", CONFIG: "[mcp_servers.{}]\n"}
# Every section repeats these lines.
BODIES = {
    AGENTS: "\n```sh\nmake test\n```\n\n- Ask first.\n\n",
    CONFIG: 'command = "serve"\nenabled = false\n\n',
}
EXTRA_LINES = {AGENTS: ["- Ask first.\n", "\n", "```sh\nmake test\n```\n"], CONFIG: ["# Off.\n"]}
SECTION_NAMES = [f"s{index}" for index in range(5)]
HUNK = re.compile(r"(?ms)^<{7} [^\n]*\n(.*?)(?:^\|{7}[^\n]*\n.*?)?^={7}\n(.*?)^>{7} [^\n]*\n")


class RepositoryPair:
    """Apply each git command and each edit to a project with a setup, and to one without."""

    def __init__(self, test_env, seed):
        self.test_env, self.random = test_env, random.Random(seed)
        self.repo, self.reference = test_env.repo, test_env.root / "reference"
        self.edit_count = 0
        self.append_counts = Counter()
        run_git(test_env, "init", "-q", self.reference)
        self.run_git("config", "merge.conflictStyle", self.random.choice(["merge", "diff3"]))
        for root in (self.repo, self.reference):
            for path, heading in HEADINGS.items():
                sections = (heading.format(name) + BODIES[path] for name in SECTION_NAMES)
                test_env.write_file(root / path, "".join(sections))
        test_env.run_cli("init")
        self.commit_all()

    def run_git(self, *arguments):
        for root in (self.repo, self.reference):
            run_git(self.test_env, "-C", root, *arguments, code=None)

    def resolve_revision(self, revision):
        return run_git(self.test_env, "rev-parse", revision).out.strip()

    def commit_all(self):
        self.run_git("add", "-A")
        self.run_git("commit", "-qm", "Save")

    def change_setup(self, option):
        self.test_env.run_cli("upgrade", option.replace("--variant", "--to"))
        self.edit_files()
        self.edit_count += 1  # So that the reference's commit is never empty.
        for root in (self.repo, self.reference):
            self.test_env.write_file(root / f"file{self.edit_count}", f"{self.edit_count}\n")

    def edit_files(self):
        for path in HEADINGS:
            for _ in range(self.random.randint(0, 2)):
                self.edit_file(path)

    def edit_file(self, path):
        """Make one edit next to a heading that is outside every conflict hunk, or at the end."""
        self.edit_count += 1
        heading = HEADINGS[path].format(self.random.choice(SECTION_NAMES))
        section = HEADINGS[path].format(f"new{self.edit_count}") + BODIES[path]
        last_line = BODIES[path].splitlines()[-2]
        old, new = self.random.choice(
            [
                (re.escape(heading), section + heading),
                (re.escape(heading), heading + self.random.choice(EXTRA_LINES[path])),
                (f"({re.escape(heading)}(?:[^[#<=>|\n].*\n|\n)*?){last_line}\n", r"\1"),
                (r"\Z", section),
            ]
        )
        texts = {root: self.test_env.read_file(root / path) for root in (self.repo, self.reference)}
        if old == r"\Z" and any(HUNK.search(text) for text in texts.values()):
            return  # The end of the file may be in a hunk in only one of the repositories.
        self.append_counts[path] += old == r"\Z"
        if all(re.search(old, HUNK.sub("<\n", text)) for text in texts.values()):
            for root, text in texts.items():
                self.test_env.write_file(root / path, re.sub(old, new, text, count=1))

    def start_operation(self, operation, my_option, their_option):
        """Run `operation` up to its conflict. Return the options of `sync` that name its sides."""
        base = self.resolve_revision("HEAD")
        self.run_git("branch", "base")
        self.change_setup(their_option)
        if operation == "stash":
            self.run_git("stash", "-qu")
            theirs = self.resolve_revision("stash")
            self.edit_file(AGENTS)
            for root in (self.repo, self.reference):
                self.test_env.write_file(root / "unrelated", "")
            self.run_git("stash", "-qu")
        else:
            self.commit_all()
            if operation in ("merge", "squash"):
                self.edit_files()
                self.commit_all()
            theirs = self.resolve_revision("HEAD")
            self.run_git("branch", "other")
            if operation != "revert":
                self.run_git("reset", "-q", "--hard", "base")
        self.change_setup(my_option)
        self.commit_all()
        ours = self.resolve_revision("HEAD")
        self.run_git(
            *{
                "squash": ("merge", "--squash", "other"),
                "rebase": ("rebase", "main", "other"),
                "stash": ("stash", "pop", "stash@{1}"),
            }.get(operation, (*operation.split(), "other"))
        )
        if operation == "revert":
            return ["--merge", ours, base, "--merge-base", theirs]
        return ["--merge", ours, theirs]


def is_subsequence(lines, other_lines):
    remaining = iter(other_lines)
    return all(line in remaining for line in lines)


def assert_keeps_what_git_merged(path, text, reference_text, *, is_ordered):
    """Check `text` against a reference in which git left conflict hunks."""
    merged_lines, lines = HUNK.sub("", reference_text).splitlines(), text.splitlines()
    assert Counter(merged_lines) <= Counter(lines)
    assert is_subsequence(merged_lines, lines) or not is_ordered
    if path == CONFIG:
        sides = [
            tomllib.loads(HUNK.sub(group, reference_text))["mcp_servers"]
            for group in (r"\1", r"\2")
        ]
        for name, server in tomllib.loads(text)["mcp_servers"].items():
            assert server in (sides[0].get(name), sides[1].get(name)), name


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_sync_agrees_with_git_on_the_users_text(test_env, seed):
    pair = RepositoryPair(test_env, seed)
    operation = OPERATIONS[seed % len(OPERATIONS)]
    is_committed_first = seed // len(OPERATIONS) % 2
    options = pair.random.sample(OPTIONS, 2)
    print(operation, options, is_committed_first)
    merge_options = pair.start_operation(operation, *options)
    pair.edit_files()
    if is_committed_first:
        pair.commit_all()
        pair.run_git("rebase", "--continue")
        assert_status_matches_clone(test_env, code=1)
        pair.edit_files()
    test_env.run_cli("status", code=1)

    reference_texts = {path: test_env.read_file(pair.reference / path) for path in HEADINGS}
    user_text_from_git = re.sub(f"(?s)\n{BEGIN}.*{END}\n", "", test_env.read_file(AGENTS))
    conflicted_paths = [path for path, text in reference_texts.items() if HUNK.search(text)]
    arguments = ["sync", *(["--resolve=mine"] if conflicted_paths else [])]
    if is_committed_first and operation != "merge":
        assert "sync --merge OURS THEIRS" in test_env.assert_no_changes(*arguments, code=1)
        arguments += merge_options
    test_env.run_cli(*arguments)
    test_env.commit_all()
    run_git(test_env, "rebase", "--continue", code=None)
    assert_status_matches_clone(test_env, code=0)

    texts = read_texts(test_env.repo)
    expected = read_fresh_install(test_env, " ".join(options[: 1 if operation == "revert" else 2]))
    for path in expected.keys() - {AGENTS, CONFIG, STATE}:
        assert texts[path] == expected[path], path
    assert re.search(f"(?s){BEGIN}.*{END}", expected[AGENTS])[0] in texts[AGENTS]
    settings, expected_settings = (tomllib.loads(side[CONFIG]) for side in (texts, expected))
    del settings["mcp_servers"]
    assert settings | tomllib.loads(USER_FILES[CONFIG]) == expected_settings

    test_env.run_cli("remove")
    for path, reference_text in reference_texts.items():
        text = test_env.read_file(path)
        is_ordered = pair.append_counts[path] < 2  # Two sections at one position have no order.
        if path in conflicted_paths:
            assert_keeps_what_git_merged(path, text, reference_text, is_ordered=is_ordered)
        else:
            assert sorted(text.split("\n")) == sorted(reference_text.split("\n"))
            # Beside the block, git itself can align repeated lines differently.
            assert text in (reference_text, user_text_from_git) or not is_ordered
