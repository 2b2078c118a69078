"""Classify spawn failures, and provide a remedy for each.

Codex's message may quote a prompt, so it is only matched against known causes, never displayed.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from msgspec import Struct

from scaffold.usage.threads import SpawnFailure, UsageThread


class _SpawnFailureCause(Struct):
    # Matches Codex's message. An optional group captures the subject.
    pattern: str | None
    cause: str
    remedy: str
    command: str = ""  # The orchestrator command that `remedy` names.


class FailedSpawns(Struct):
    code: str
    count: int
    cause: str
    remedy: str


REQUEST_FAILED = "request-failed"
_OTHER_CODE = "other"
_NAME_PATTERN = r"([\w.:/@-]{1,80})"

_CAUSES = {
    "hook-refused": _SpawnFailureCause(
        r"blocked by \w+ hook",
        "a hook refused it, as the guard does at a limit, or when a spawn breaks one of its rules",
        "`codex resume {session}` shows the reason, and {command} shows the limits in effect.",
        "status",
    ),
    "unknown-role": _SpawnFailureCause(
        rf"unknown agent_type(?: '{_NAME_PATTERN}')?",
        "Codex did not know the role {subject}",
        "Run {command}. Codex loads a project's roles only if you trust the project.",
        "doctor",
    ),
    "unknown-model": _SpawnFailureCause(
        rf"Unknown model(?: `{_NAME_PATTERN}`)?",
        "Codex did not know the model {subject}",
        "Update Codex, or name a model that it lists with {command}.",
        "upgrade --model ROLE=SLUG",
    ),
    "effort-unsupported": _SpawnFailureCause(
        rf"is not supported for model(?: `{_NAME_PATTERN}`)?",
        "the model {subject} lacks the effort asked for",
        "Give the role an effort that its model has, with {command}.",
        "upgrade --effort ROLE=LEVEL",
    ),
    "thread-limit": _SpawnFailureCause(
        r"agent thread limit reached",
        "too many children were running at once",
        "Allow more with {command}.",
        "upgrade --max-workers N",
    ),
    "bad-task-name": _SpawnFailureCause(
        r"agent_name must|agent path `[^`]*` already exists",
        "the task's name was taken or not allowed",
        "Ask in AGENTS.md for unique task names of lowercase letters, digits and underscores.",
    ),
    REQUEST_FAILED: _SpawnFailureCause(
        None,
        "the child's first request, to {subject}, failed",
        "If your account lacks that model, name another with {command}.",
        "upgrade --model ROLE=SLUG",
    ),
    _OTHER_CODE: _SpawnFailureCause(
        None,
        "Codex gave a reason that this release does not know",
        "`codex resume {session}` shows it.",
    ),
}


def parse_call_failures(output: str) -> list[SpawnFailure]:
    """Return the failure, if any, that the `output` of spawn_agent reports.

    `output` is JSON if the child started, and an error message otherwise.
    """
    if output.startswith("{"):
        return []
    return _find_known_failures(output)[:1] or [SpawnFailure(_OTHER_CODE)]


def parse_script_failures(output: str, *, has_started_child: bool) -> list[SpawnFailure]:
    """Return the failures that the `output` of a script that calls spawn_agent reports."""
    if failures := _find_known_failures(output):
        return failures
    has_failed = output.startswith("Script failed") and not has_started_child
    return [SpawnFailure(_OTHER_CODE)] if has_failed else []


def _find_known_failures(output: str) -> list[SpawnFailure]:
    return [
        SpawnFailure(code, match[1] if match.lastindex else "")
        for code, failure_cause in _CAUSES.items()
        if failure_cause.pattern
        for match in re.finditer(failure_cause.pattern, output)
    ]


def summarize_failures(
    threads: Iterable[UsageThread], format_command: Callable[[str, UsageThread], str]
) -> list[FailedSpawns]:
    """Summarize the failures in `threads`, most frequent first. `threads` must be oldest first."""
    counts: Counter[SpawnFailure] = Counter()
    latest_threads = {}
    for thread in threads:
        for failure in thread.failed_spawns:
            counts[failure] += 1
            latest_threads[failure] = thread
    summaries = []
    for failure, count in counts.most_common():
        failure_cause, thread = _CAUSES[failure.code], latest_threads[failure]
        cause = failure_cause.cause.format(subject=failure.subject or "that was named")
        command = format_command(failure_cause.command, thread)
        remedy = failure_cause.remedy.format(session=thread.session, command=command)
        summaries.append(FailedSpawns(failure.code, count, cause, remedy))
    return summaries
