"""Check the install's state, its directory and its git repository."""

import os
import re
import sys
from collections.abc import Collection, Iterator

from scaffold.codex.layout import ANSWERS, STATE, Layout, find_project_containing
from scaffold.doctor.check_context import CheckContext
from scaffold.doctor.finding import Finding, FindingCode, Severity, create_note
from scaffold.formats.text import has_conflict_markers
from scaffold.install.state import orphans
from scaffold.install.state.orphans import OrphanStatus
from scaffold.install.transaction import recovery
from scaffold.setup import provenance
from scaffold.setup.state_format import CorruptStateError
from scaffold.system import files, git, paths
from scaffold.system.errors import FileSystemError, ParseError

_SANDBOXED_DIRECTORIES = (".agents", ".codex")  # Codex's sandbox mounts these read-only.
_RENOVATE_CONFIGS = [
    f"{stem}{extension}"
    for stem in ("renovate", ".github/renovate", ".gitlab/renovate", ".renovaterc")
    for extension in (".json", ".json5", ".jsonc")
] + [".renovaterc"]


def check_repository(context: CheckContext) -> Iterator[Finding]:
    yield from _check_sync_state(context)
    if not context.is_project:
        return
    yield from _check_symlinks(context)
    if repository_root := git.find_root(context.layout.root):
        yield from _check_nesting(context, repository_root)
        yield from _check_ignored(context)
        yield from _check_tag(context, repository_root)


def _check_sync_state(context: CheckContext) -> Iterator[Finding]:
    # Codex may still run correctly, but the change is not ready to be merged.
    severity = Severity.ERROR if context.files_only else Severity.NOTE
    if cause := _find_sync_reason(context):
        fix = f"Run {context.layout.format_command('sync')}."
        yield Finding(FindingCode.SYNC_NEEDED, context.format_path(ANSWERS), cause, fix, severity)
    elif isinstance(state_error := context.installed_state_or_error, CorruptStateError):
        cause = "orchestrator cannot read it, and so cannot update or remove the setup."
        yield Finding(
            FindingCode.RECORD_DAMAGED,
            context.format_path(STATE),
            cause,
            str(state_error),
            severity,
        )
    else:
        yield from _check_orphans(context)


def _check_orphans(context: CheckContext) -> Iterator[Finding]:
    if context.installed_state is None:
        return
    format_command = context.layout.format_command
    for orphan in orphans.find_orphans(context.layout, context.installed_state):
        if orphan.status is OrphanStatus.KEPT:
            continue
        subject = "It has hook entries" if orphan.event else "It is a file"
        cause = f"{subject} of ours that the setup no longer includes, and Codex may still load."
        fix = f"Run {format_command('sync')}."
        if orphan.status is OrphanStatus.EDITED:
            fix = (
                f"Run {format_command('sync --resolve theirs')} to delete that, with a backup, "
                f"or {format_command('sync --resolve mine')} to keep it."
            )
        yield Finding(FindingCode.ORPHANED, context.format_path(orphan.path), cause, fix)


def _find_sync_reason(context: CheckContext) -> str | None:
    if has_conflict_markers(context.read_text(STATE)):
        return f"{context.format_path(STATE)} contains git conflict markers."
    installed_state = context.installed_state
    if installed_state is None:
        return None
    if recovery.is_recovery_needed(context.layout):
        return "A run of orchestrator was interrupted."
    if len(installed_state.applied_markers) > 1:
        from scaffold.install.merge.merge_sides import Checkout

        if Checkout(context.layout).is_unresolved():
            return "Two branches changed the setup, and their merge is not resolved."
    if installed_state.needs_sync:
        return "Copier or an edit changed the answers, and the files are out of date."
    return None


def _check_symlinks(context: CheckContext) -> Iterator[Finding]:
    for directory in _SANDBOXED_DIRECTORIES:
        if os.path.islink(context.layout.get_absolute_path(directory)):
            cause = "It is a symlink. On Linux, Codex's sandbox then cannot run any command."
            fix = "Replace the link with the directory itself."
            is_error = context.files_only or sys.platform == "linux"
            severity = Severity.ERROR if is_error else Severity.NOTE
            yield Finding(FindingCode.DIRECTORY_SYMLINKED, directory, cause, fix, severity)


def _check_nesting(context: CheckContext, repository_root: str) -> Iterator[Finding]:
    root = context.layout.root
    other_layouts = list(map(Layout.from_project, context.subdirectories))
    if root != repository_root and (
        outer_layout := find_project_containing(ANSWERS, os.path.dirname(root))
    ):
        other_layouts.append(outer_layout)
    for other_layout in filter(Layout.is_installed, other_layouts):
        inner_root = max(root, other_layout.root, key=len)
        cause = (
            f"This is a second setup. In {inner_root}, Codex loads both blocks, "
            "and their rules may contradict each other."
        )
        fix = (
            "Keep one. To keep the outer one, "
            f"run `orchestrator remove {paths.quote_path(inner_root)}`."
        )
        yield Finding(
            FindingCode.NESTED_INSTALL,
            paths.make_relative(other_layout.get_absolute_path(ANSWERS), root),
            cause,
            fix,
        )


def _check_ignored(context: CheckContext) -> Iterator[Finding]:
    root, applied_markers = (
        context.layout.root,
        context.installed_state.applied_markers if context.installed_state else [],
    )
    managed_paths = filter(
        context.path_exists, (*context.installed.files, ANSWERS, STATE, *applied_markers)
    )
    locations = (os.path.realpath(context.layout.get_absolute_path(path)) for path in managed_paths)
    relative_paths = [
        paths.make_relative(location, root)
        for location in locations
        if paths.is_inside(location, root)
    ]
    find_ignored = _find_paths_in_gitignore if context.files_only else git.find_ignored_paths
    ignored = find_ignored(root, relative_paths)
    if ignored:
        first_ignored = next(name for name in relative_paths if name in ignored)
        count_suffix = f" and {len(ignored) - 1} more of the setup's" if len(ignored) > 1 else ""
        cause = f"Git ignores this file{count_suffix}, so a clone would not get the whole setup."
        fix = "Change .gitignore, or commit what it ignores with `git add --force`."
        yield create_note(FindingCode.GIT_IGNORED, first_ignored, cause, fix)


def _find_paths_in_gitignore(root: str, relative_paths: Collection[str]) -> set[str]:
    """Return the ignored paths, disregarding the exclude files of this clone and this user."""
    output = git.query_git(
        root,
        *("--literal-pathspecs", "ls-files", "-z", "--others", "--ignored"),
        *("--exclude-per-directory=.gitignore", "--", *relative_paths),
        timeout=git.CHECK_IGNORE_TIMEOUT_SECONDS,
    )
    return set((output or "").split("\0")).intersection(relative_paths)


def _check_tag(context: CheckContext, repository_root: str) -> Iterator[Finding]:
    """Report a `_commit` that is not a tag, because Renovate only upgrades from tag to tag."""
    revision = context.installed.revision
    is_tag = revision.commit is not None and not re.search(
        r"(\A|-\d+-g)[0-9a-f]{7,}\Z", revision.commit
    )
    if is_tag:
        return
    # Without a Renovate config, do not report the commit that this CLI itself recorded.
    is_relevant = (
        revision.source and revision.commit != provenance.read_package_provenance().stamp.commit
    )
    if not is_relevant and not _uses_renovate(repository_root):
        return
    commit_description = (
        f"`_commit` is {revision.commit}, which is not a tag" if revision.commit else "No `_commit`"
    )
    cause = f"{commit_description}, so Renovate silently skips this project."
    if provenance.uses_bundled_template(context.installed):
        upgrade_command = context.layout.format_command("upgrade")
        fix = f"Install orchestrator from a tag of its repository, then run {upgrade_command}."
    else:
        fix = f"Tag the template, then run {context.layout.format_command('upgrade --ref TAG')}."
    yield create_note(FindingCode.UNTAGGED, ANSWERS, cause, fix)


def _uses_renovate(repository_root: str) -> bool:
    if any(os.path.isfile(os.path.join(repository_root, name)) for name in _RENOVATE_CONFIGS):
        return True
    package_json_path = os.path.join(repository_root, "package.json")
    try:
        return "renovate" in files.parse_json(
            files.read_text(package_json_path) or "{}", package_json_path
        )
    except (FileSystemError, ParseError, OSError):
        return False
