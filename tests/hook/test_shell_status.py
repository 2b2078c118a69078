"""Test which scripts prove that a check passed. Bash is the oracle."""

import random
import subprocess

import pytest

from scaffold.codex.shell_status import proves_success


@pytest.mark.parametrize(
    "script, check, expected",
    [
        ("cd web && make  test && git diff | head", "make test", True),
        ("git status; CI=1 timeout 60s make test > out.txt 2>&1\n", "make test", True),
        ("(cd web &&\n make test) # all of them", "make test", True),
        ("set -euo pipefail\nmake test | tail\necho done", "make test", True),
        ('ls && pytest -k "a or b"', "pytest -k 'a or b'", True),
        ("ls && ruff check . && pytest", "ruff check . && pytest", True),
        ("make lint || make fix", "make lint || make fix", True),
        ("make test | tail", "make test", False),
        ("make test; echo done", "make test", False),
        ("make test || true", "make test", False),
        ("true || make test", "make test", False),
        ("! make test", "make test", False),
        ("make test &", "make test", False),
        ("echo make test", "make test", False),
        ("echo ';' make test", "make test", False),
        ("echo 'x; make test'", "make test", False),
        ("make test-fast", "make test", False),
        ("pytest tests/test_one.py", "pytest", False),
        ("cat <<EOF\nmake test\nEOF", "make test", False),
    ],
)
def test_a_check_within_a_longer_script(script, check, expected):
    assert proves_success(script, check) is expected


def test_no_script_that_proves_a_failing_check_exits_0():
    generator = random.Random(0)
    commands = ["true", "false", "echo check", "set -e", "set -o pipefail", "set +e", "(true)"]
    scripts = set()
    for _ in range(1500):
        parts = generator.choices(commands, k=generator.randint(1, 3))
        parts.insert(generator.randint(0, len(parts)), generator.choice(["check", "(check 2>&1)"]))
        operators = generator.choices([" && ", " || ", "; ", " | ", "\n"], k=len(parts) - 1)
        scripts.add("".join(map("".join, zip(parts, [*operators, ""], strict=True))))
    proofs = sorted(script for script in scripts if proves_success(script, "check"))
    program = "check() { return 1; }\n" + "".join(f"( {s} ) >/dev/null; echo $?\n" for s in proofs)
    statuses = subprocess.run(
        ["bash"], input=program, text=True, capture_output=True
    ).stdout.split()
    assert len(proofs) > 100
    assert [s for s, status in zip(proofs, statuses, strict=True) if status == "0"] == []
