"""Check that Codex will run the managed hooks."""

import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator

from scaffold.codex.layout import CONFIG, HOOKS, Layout
from scaffold.doctor import hook_permissions, hook_programs
from scaffold.doctor.check_context import CheckContext
from scaffold.doctor.finding import Finding, FindingCode, create_note
from scaffold.formats import hooks
from scaffold.formats.hooks import HookEntry, HookIdentity
from scaffold.system import debug, files, git
from scaffold.system.errors import FileSystemError, ParseError

_GUARDED_TOOLS = (
    "collaborationspawn_agent",
    "collaborationwait_agent",
    "collaborationfollowup_task",
    "collaborationinterrupt_agent",
    "clocksleep",
    "apply_patch",
    "Bash",
)


def check_hooks(context: CheckContext) -> Iterator[Finding]:
    if HOOKS not in context.installed.files:
        return
    location = _locate_effective_hooks_file(context)
    is_in_main_checkout = location != context.layout.get_absolute_path(HOOKS)
    display_path = location if is_in_main_checkout else context.format_path(HOOKS)
    expected_entries = hooks.parse_entries(context.installed.files[HOOKS])
    debug.log_debug("read config: %s", location)
    try:
        text = files.read_text(location) or "{}"
        actual_entries = hooks.parse_entries(text, expected_entries)
    except (FileSystemError, ParseError) as error:
        yield Finding(
            FindingCode.HOOK_REJECTED,
            display_path,
            f"Codex runs no hook from it. {error}",
            "Edit it.",
        )
        return
    if rejection := _find_rejection(context, display_path, location, text):
        yield rejection
        return

    labels = _create_labels(expected_entries)
    managed_entries = {
        identity: actual_entries[identity]
        for identity in expected_entries
        if identity in actual_entries
    }
    missing_events = ", ".join(
        labels[identity] for identity in expected_entries if identity not in actual_entries
    )
    if missing_events and is_in_main_checkout:
        cause = (
            "This is a linked worktree, so Codex reads its hooks from this file in the main "
            f"checkout. Our hook for {missing_events} is not there."
        )
        fix = "Commit the setup, and merge it into the branch that the main checkout has."
        yield Finding(FindingCode.HOOK_IN_WORKTREE, display_path, cause, fix)
    elif missing_events:
        yield Finding(
            FindingCode.HOOK_MISSING,
            display_path,
            f"Our hook for {missing_events} is missing.",
            context.restore_hint,
        )
    for identity, entry in managed_entries.items():
        if unmatched_tools := _list_unmatched_tools(identity, entry):
            cause = (
                f"Our {identity.event} hook does not run for {', '.join(unmatched_tools)}, "
                "which its matcher does not match."
            )
            fix = f"Set the matcher to {json.dumps(identity.matcher)}."
            yield Finding(FindingCode.HOOK_MISSING, display_path, cause, fix)
    if not managed_entries:
        return

    yield from _check_inline_hooks(context)
    if not context.files_only:
        yield from hook_programs.check_programs(
            context, display_path, {entry.command for entry in managed_entries.values()}
        )
    if disabled_finding := hook_permissions.find_disabled_feature(context):
        yield disabled_finding
    elif context.trusted_probe_result:
        yield from hook_permissions.check_approval(
            context.trusted_probe_result, display_path, location, managed_entries, labels
        )


def _create_labels(identities: Collection[HookIdentity]) -> dict[HookIdentity, str]:
    """Name each entry by its event, and by its matcher too if the event has several entries."""
    entry_counts = Counter(identity.event for identity in identities)
    return {
        identity: f"{identity.event} {json.dumps(identity.matcher)}"
        if entry_counts[identity.event] > 1
        else identity.event
        for identity in identities
    }


def _locate_effective_hooks_file(context: CheckContext) -> str:
    """Return the path of the hooks file that Codex reads.

    In a linked worktree it is the main checkout's file. A bare repository has no main checkout.
    """
    repository_root = (
        git.find_root(context.layout.root)
        if context.is_project and not context.files_only
        else None
    )
    common_git_directory = git.find_common_directory(repository_root) if repository_root else None
    if (
        repository_root is None
        or common_git_directory is None
        or os.path.basename(common_git_directory) != ".git"
    ):
        return context.layout.get_absolute_path(HOOKS)
    main_project_directory = os.path.join(
        os.path.dirname(common_git_directory), os.path.relpath(context.layout.root, repository_root)
    )
    return Layout.from_project(main_project_directory).get_absolute_path(HOOKS)


def _find_rejection(
    context: CheckContext, display_path: str, location: str, text: str
) -> Finding | None:
    """Return a finding if Codex rejects the hooks file at `location`.

    If Codex has read the file, its warning decides. The local validation supplies the fix.
    """
    cause, _, fix = (hooks.find_rejection_reason(text) or "").rpartition(". ")
    if probe_result := context.trusted_probe_result:
        warning_prefix = f"failed to parse hooks config {location}: "
        warnings = [
            line.removeprefix(warning_prefix)
            for line in probe_result.hook_warnings
            if line.startswith(warning_prefix)
        ]
        if not warnings:
            return None
        cause = f'{cause}. Codex says: "{warnings[0]}"' if cause else warnings[0]
    if not cause:
        return None
    cause = f"Codex runs no hook from this file: {cause}."
    return Finding(FindingCode.HOOK_REJECTED, display_path, cause, f"{fix or 'Correct that'}.")


def _list_unmatched_tools(identity: HookIdentity, entry: HookEntry) -> list[str]:
    """Return the tools that the original matcher in `identity` matches, but `entry` does not."""
    return [
        tool
        for tool in (_GUARDED_TOOLS if identity.event.endswith("ToolUse") else ())
        if _matches_tool(identity.matcher, tool) and not _matches_tool(entry.matcher, tool)
    ]


def _matches_tool(matcher: str, tool: str) -> bool:
    """Return True if `matcher` matches `tool`.

    Codex compares plain names exactly, and treats anything else as a regular expression.
    """
    if re.fullmatch(r"[\w|]+", matcher):
        return tool in matcher.split("|")
    try:
        return matcher == "*" or re.search(matcher, tool) is not None
    except re.error:
        return False


def _check_inline_hooks(context: CheckContext) -> Iterator[Finding]:
    # Each event has a list. The table `hooks.state` only records approvals.
    inline_hooks = files.get_subtable(context.read_toml(CONFIG), "hooks").values()
    if any(isinstance(groups, list) and groups for groups in inline_hooks):
        cause = (
            f"It has hooks, and so has {context.format_path(HOOKS)}. "
            "Codex warns of that at each start."
        )
        fix = f"Move them into {context.format_path(HOOKS)}, then approve them again with /hooks."
        yield create_note(FindingCode.HOOKS_SPLIT, context.format_path(CONFIG), cause, fix)
