"""Test the invariants that hold for any file and any edit."""

import json
import os
import random
import subprocess
import tempfile
import textwrap
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from scaffold.codex.layout import AGENTS, CONFIG, Layout, Level
from scaffold.formats import diff, documents, lines, patch
from scaffold.formats.merge_result import MergeResult
from scaffold.setup import bundled
from tests.support.environment import BEGIN, END, LUNA, SKILL, read_texts, snapshot_directory

EXAMPLE_SCALE = int(os.environ.get("ORCHESTRATOR_TEST_SCALE", 1))  # Multiplies the example counts.
PIECES = ["\n", "\r\n", "\r", "\ufeff", "```", "~~~", "---\n", "# Title", "    ", BEGIN, END, "é"]
PIECES += ["<!--", "-->"]
fragments = st.one_of(st.sampled_from(PIECES).map(str.encode), st.binary(max_size=6))
any_file = st.lists(fragments, max_size=14).map(b"".join)
STATEMENTS = [
    "# note",
    "",
    "a = 1",
    "b.c = 'x' # why",
    "d = { e = 1 }",
    "[t]",
    "[t2.u]",
    "[[list]]",
]
STATEMENTS += ['model = "mine"', "model_reasoning_effort = 'high'", 'm = """\n[x]\n"""', "[agents]"]
STATEMENTS += ["[features]", "multi_agent_v2 = true", "max_threads = 4", "agents.max_depth = 1"]
STATEMENTS += ["features = { multi_agent_v2 = false }", "[features.multi_agent_v2]", "[agents.x]"]
any_config = st.builds(
    lambda bom, statements, eol, last: (bom + "\n".join(statements) + last).replace("\n", eol),
    st.sampled_from(["", "\ufeff"]),
    st.lists(st.sampled_from(STATEMENTS), unique=True, max_size=8),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\n"]),
)
variants = st.sampled_from(sorted(bundled.load_template_data().variants))
extra_answers = st.lists(
    st.sampled_from(["--max-workers=2", "--guard", "--verify=make"]), unique=True
)


@pytest.mark.slow
@settings(max_examples=80 * EXAMPLE_SCALE)
@given(any_file, any_config, variants, variants, st.sampled_from(Level), extra_answers)
def test_any_files_are_kept_and_restored(test_env, agents, config, first, second, level, answers):
    directory = Path(tempfile.mkdtemp(dir=test_env.root))
    os.environ["CODEX_HOME"] = str(directory if level is Level.USER else test_env.codex_home)
    target_argument = "--user" if level is Level.USER else directory
    assume(documents.is_valid_document(CONFIG, config))
    assume("claude-lead" not in (first, second) or (level is Level.PROJECT and not answers))
    (directory / AGENTS).write_bytes(agents)
    test_env.write_file(Layout(level, str(directory)).get_absolute_path(CONFIG), config)
    before = snapshot_directory(directory)
    if test_env.run_cli("init", target_argument, "--variant", first, *answers, code=None).code:
        assert snapshot_directory(directory) == before
        assert b"orchestrator:" in agents or b"\0" in agents or agents[:1] in (b"\xff", b"\xfe")
        return
    installed = snapshot_directory(directory)
    remaining = iter(installed[AGENTS][0])
    assert all(byte in remaining for byte in agents)
    test_env.run_cli("init", target_argument)
    assert snapshot_directory(directory) == installed
    test_env.run_cli("upgrade", target_argument, "--to", second)
    test_env.run_cli("remove", target_argument)
    assert snapshot_directory(directory) == before


@pytest.mark.slow
@settings(max_examples=40 * EXAMPLE_SCALE)
@given(variants, st.randoms(use_true_random=False), st.sampled_from([None, "mine", "markers"]))
def test_no_added_line_is_lost_without_resolve_theirs(test_env, target, rng, side):
    directory = Path(tempfile.mkdtemp(dir=test_env.root))
    test_env.run_cli("init", directory, "--variant", rng.choice(["current", "v1", "v2"]))
    if rng.random() < 0.5:  # Simulate a formatter run before the edits.
        wrap = textwrap.TextWrapper(rng.randint(40, 90), break_on_hyphens=False).fill
        for path in (directory / AGENTS, directory / SKILL):
            test_env.write_file(path, "\n".join(map(wrap, test_env.read_file(path).split("\n"))))
    added = [f"# mine {number}\n" for number in range(rng.randint(1, 6))]
    for line in added:
        path = directory / rng.choice([AGENTS, SKILL, LUNA, CONFIG])
        text = test_env.read_file(path).splitlines(keepends=True)
        text.insert(rng.randint(0, len(text)), line)
        test_env.write_file(path, "".join(text))
    run = test_env.run_cli(
        "upgrade", directory, "--to", target, *["--resolve", side] * bool(side), code=None
    )
    assert run.code in (0, 1)
    all_text = "".join(read_texts(directory).values())
    assert [line for line in added if line not in all_text] == []


def apply_random_edits(rng, base, author):
    result = list(base)
    for number in range(rng.randint(0, 4)):
        index = rng.randint(0, len(result))
        result[index : index + rng.randint(0, 2)] = [f"{author} {number}\n", "\n"][
            : rng.randint(0, 2)
        ]
    return "".join(result)


def merge_with_git(directory, texts):
    for name, text in texts.items():
        (directory / name).write_text(text)
    return subprocess.run(["git", "merge-file", "-p", *texts], cwd=directory, capture_output=True)


def test_clean_merges_agree_with_git(tmp_path):
    rng, comparison_count = random.Random(1), 0
    for _ in range(400):
        base = [f"line {n}\n" if rng.random() < 0.7 else "\n" for n in range(rng.randint(1, 30))]
        texts = {"mine": apply_random_edits(rng, base, "mine"), "base": "".join(base)}
        texts["theirs"] = apply_random_edits(rng, base, "theirs")
        git = merge_with_git(tmp_path, texts)
        outcome = MergeResult.create_silent()
        merged = lines.merge_lines(texts["base"], texts["mine"], texts["theirs"], outcome)
        if not outcome.conflicts and not git.returncode:
            assert merged == git.stdout.decode(), json.dumps(texts)
            comparison_count += 1
    assert comparison_count > 200


def test_merges_that_git_refuses_keep_both_sides(tmp_path):
    rng, comparison_count = random.Random(2), 0
    for _ in range(400):
        base = [f"line {n}\n" for n in range(rng.randint(1, 12))]
        texts = {"mine": apply_random_edits(rng, base, "mine"), "base": "".join(base)}
        texts["theirs"] = apply_random_edits(rng, base, "theirs")
        outcome = MergeResult.create_silent()
        merged = lines.merge_lines(texts["base"], texts["mine"], texts["theirs"], outcome)
        if outcome.conflicts or not merge_with_git(tmp_path, texts).returncode:
            continue
        mine, old, theirs, result = (
            [line for line in text.splitlines() if line] for text in (*texts.values(), merged)
        )
        deleted = set(old) - set(mine) | set(old) - set(theirs)
        assert sorted(result) == sorted({*mine, *theirs} - deleted), json.dumps(texts)
        for side in (mine, theirs):
            assert [x for x in result if x in side] == [x for x in side if x in result]
        comparison_count += 1
    assert comparison_count > 40


@pytest.mark.parametrize("length", [30, 3 * diff.WINDOW_SIZE])
def test_a_diff_of_repeated_lines_is_a_patch_that_git_applies(test_env, length):
    rng = random.Random(length)
    for _ in range(1 if length > 100 else 40):
        old, new = ("".join(rng.choices(["a\n", "b\n", "\n", "c"], k=length)) for _ in range(2))
        test_env.write_file("file", old)
        test_env.run_command(
            "git", "apply", "--whitespace=nowarn", stdin=patch.format_file_patch("file", old, new)
        )
        assert test_env.read_file("file") == new
