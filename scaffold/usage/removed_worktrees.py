"""Find the repository of a removed worktree.

Git keeps no record of such a worktree, but its logs contain its commit and its remote URL.
"""

import os
import re
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from scaffold.codex.layout import get_codex_home
from scaffold.system import git, paths
from scaffold.usage.accumulator import compute_text_checksum
from scaffold.usage.repository_locations import RepositoryLocation
from scaffold.usage.threads import GitOrigin


class RemovedWorktree(NamedTuple):
    location: RepositoryLocation  # Its directory no longer exists.
    git: GitOrigin


class _CandidateRepository:
    """Query a repository lazily, with one git command for all of `commits`."""

    def __init__(self, directory: str, commits: Collection[str]) -> None:
        self.directory, self._requested_commits = directory, commits
        self.ancestors = set(paths.iter_ancestors(directory))

    def matches_origin(self, origin: GitOrigin) -> bool:
        if origin.commit_hash in self._commits:
            return True
        return (
            origin.remote_checksum is not None and origin.remote_checksum in self._remote_checksums
        )

    def _query_git(self, *arguments: str, stdin: str = "") -> str:
        # A candidate is any repository that a log names. Git exits with 128 in one that is corrupt
        # or has another owner, and that must not prevent the report for the others.
        return (
            git.query_git(self.directory, *arguments, stdin=stdin, no_result_codes=(1, 128)) or ""
        )

    @cached_property
    def _commits(self) -> set[str]:
        # Without --missing, a partial clone would fetch each missing commit.
        arguments = ("rev-list", "--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin")
        commit_list = "".join(f"{commit}\n" for commit in self._requested_commits)
        return set(self._query_git(*arguments, stdin=commit_list).split())

    @cached_property
    def _remote_checksums(self) -> set[int]:
        output = self._query_git("config", "--local", "--get-regexp", r"^remote\..*\.url$")
        return {compute_text_checksum(line.partition(" ")[2]) for line in output.splitlines()}


def resolve_locations(
    worktrees: Collection[RemovedWorktree], directories: Collection[str]
) -> dict[RemovedWorktree, RepositoryLocation]:
    """Return the location of each of `worktrees` that belongs to a repository in `directories`."""
    hashes = {worktree.git.commit_hash or "" for worktree in worktrees}
    commits = [commit for commit in hashes if re.fullmatch(r"[0-9a-f]{40,64}", commit)]
    repositories = [_CandidateRepository(directory, commits) for directory in sorted(directories)]
    locations = {}
    for worktree in worktrees:
        if owner := _find_owner(worktree, repositories):
            directory = worktree.location.directory if worktree.location.is_within(owner) else owner
            locations[worktree] = RepositoryLocation(
                owner, directory, is_in_git=True, is_deleted=True
            )
    return locations


def _find_owner(worktree: RemovedWorktree, repositories: list[_CandidateRepository]) -> str | None:
    name = _parse_codex_worktree_name(worktree.location.directory)
    ancestors = set(paths.iter_ancestors(worktree.location.directory))

    def rank_repository(repository: _CandidateRepository) -> tuple[bool, int, int]:
        """Rank `repository` by name and then by proximity, because clones share commits."""
        has_same_name = os.path.basename(repository.directory) == name
        return has_same_name, len(ancestors & repository.ancestors), -len(repository.ancestors)

    ranked = sorted(repositories, key=rank_repository, reverse=True)
    return next(
        (repository.directory for repository in ranked if repository.matches_origin(worktree.git)),
        None,
    )


def _parse_codex_worktree_name(directory: str) -> str | None:
    """Return the repository name if `directory` was created by `codex --worktree`.

    That command uses $CODEX_HOME/worktrees/ID/NAME, where NAME is the repository name.
    """
    worktrees_directory = os.path.realpath(os.path.join(get_codex_home(), "worktrees"))
    parts = paths.make_relative(directory, worktrees_directory).split("/")
    return parts[1] if paths.is_inside(directory, worktrees_directory) and len(parts) > 1 else None
