"""Find or create a worker's git worktree. No module ever deletes one."""

import os

from scaffold.system import git, paths
from scaffold.system.errors import CommandError, FileSystemError, UsageError


def ensure_worktree(directory: str, branch: str) -> str:
    """Return the equivalent of `directory` in the worktree of `branch`, creating the worktree if
    needed.
    """
    repository_root, main_checkout = git.find_root(directory), git.find_main_checkout(directory)
    if repository_root is None or main_checkout is None:
        raise UsageError(
            f"{directory} is not in a git repository, so it has no worktrees. Check --dir."
        )
    # Git would expand a name such as @{-1}, and parse one with a leading dash as an option.
    expanded_name = git.query_git(
        repository_root, "check-ref-format", "--branch", branch, no_result_codes=(128,)
    )
    if expanded_name != f"{branch}\n":
        raise UsageError(f"{branch!r} is not a valid branch name. Choose one like fix/empty-names.")
    if git.resolve_revision(repository_root, "HEAD") is None:
        raise UsageError(
            f"{repository_root} has no commit to start a worktree from. Commit, then launch again."
        )
    try:
        worktree = _find_branch_worktree(repository_root, branch) or _add_worktree(
            repository_root, main_checkout, branch
        )
    except git.GitError as error:
        raise CommandError(
            f"git failed to create a worktree for {branch} ({error}). "
            "Fix that, or name another branch."
        ) from None
    if paths.is_same_file(worktree, repository_root) or paths.is_same_file(worktree, main_checkout):
        raise UsageError(
            f"{branch} is checked out in {worktree}. Name a new branch, or work there with --dir "
            "in place of --worktree."
        )
    if not os.path.isdir(worktree):
        raise FileSystemError(
            f"{branch}'s worktree, {worktree}, is missing. Run `git worktree prune`."
        )
    subdirectory = os.path.join(worktree, os.path.relpath(directory, repository_root))
    return os.path.realpath(subdirectory if os.path.isdir(subdirectory) else worktree)


def _find_branch_worktree(repository_root: str, branch: str) -> str | None:
    worktree = None
    for line in git.run_git(repository_root, "worktree", "list", "--porcelain").split("\n"):
        if line.startswith("worktree "):
            worktree = line.removeprefix("worktree ")
        elif line == f"branch refs/heads/{branch}":
            return worktree
    return None


def _add_worktree(repository_root: str, main_checkout: str, branch: str) -> str:
    """Create the worktree of `branch` next to `main_checkout`, and return its path.

    Outside the repository, its tools do not scan the worktree and `git clean` does not delete it.
    """
    worktree = os.path.join(f"{main_checkout}.worktrees", branch.replace("/", "-"))
    if os.path.lexists(worktree):
        raise FileSystemError(
            f"{worktree} exists, and is not {branch}'s worktree. Name another branch."
        )
    matching_refs = git.run_git(
        repository_root, "for-each-ref", f"refs/heads/{branch}", f"refs/remotes/*/{branch}"
    )
    arguments = [worktree, branch] if matching_refs else ["-b", branch, worktree, "HEAD"]
    git.run_git(repository_root, "worktree", "add", "--quiet", *arguments, timeout=None)
    return worktree
