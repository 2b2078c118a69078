"""Locate git repositories, and run git commands."""

import os
from collections.abc import Collection

from scaffold.system import debug, files, paths
from scaffold.system.errors import CommandError, CommandTimeoutError

CHECK_IGNORE_TIMEOUT_SECONDS = 10  # Git blocks indefinitely on a .gitignore that is a FIFO.
_FATAL_EXIT_CODE = 128
# Inside a git hook, these variables would redirect every command to the hook's repository.
_EXCLUDED_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class GitError(CommandError):
    """A git command failed. `git_exit_code` is None if git did not run to completion."""

    def __init__(self, message: str, git_exit_code: int | None = None) -> None:
        super().__init__(message)
        self.git_exit_code = git_exit_code


class GitUnavailableError(GitError):
    """Git is not installed, or the directory is in no repository."""


class GitTimeoutError(GitError, CommandTimeoutError):
    """A git command did not finish within its timeout."""


def find_root(directory: str) -> str | None:
    """Return the root of the repository that contains `directory`, or None."""
    return next(filter(_is_repository, paths.iter_ancestors(directory)), None)


def _is_repository(directory: str) -> bool:
    """Return True if `directory` has a .git file, or a .git directory that contains HEAD.

    Codex's sandbox can leave an empty .git directory, even in /tmp.
    """
    marker = os.path.join(directory, ".git")
    return os.path.isfile(marker) or os.path.exists(os.path.join(marker, "HEAD"))


def find_main_checkout(directory: str) -> str | None:
    """Return the main checkout if `directory` is in a linked worktree, otherwise the git root."""
    worktree_root = find_root(directory)
    common_directory = find_common_directory(worktree_root) if worktree_root else None
    return os.path.dirname(common_directory) if common_directory else worktree_root


def find_common_directory(worktree_root: str) -> str | None:
    """Return the common git directory if `worktree_root` is a linked worktree, otherwise None."""
    if not os.path.isfile(os.path.join(worktree_root, ".git")):
        return None
    gitfile_text = files.read_text(os.path.join(worktree_root, ".git")) or ""
    git_directory = os.path.join(worktree_root, gitfile_text.removeprefix("gitdir:").strip())
    commondir_text = files.read_text(os.path.join(git_directory, "commondir"))
    if commondir_text is None:  # A submodule, which is a separate repository.
        return None
    return os.path.realpath(os.path.join(git_directory, commondir_text.strip()))


def run_git(directory: str, *arguments: str, stdin: str = "", timeout: float | None = 30) -> str:
    """Run git in `directory` and return its stdout. The message of a GitError is the bare cause."""
    import subprocess

    from scaffold.system import executables

    program = executables.find_executable("git")
    if program is None:
        raise GitUnavailableError("git is not on PATH")
    environment = {
        name: value for name, value in os.environ.items() if name not in _EXCLUDED_VARIABLES
    }
    environment["LANGUAGE"] = "en"  # Only its message identifies a missing repository.
    debug.log_command([program, *map(_redact_credentials, arguments)])
    try:
        result = subprocess.run(
            [program, "-C", directory, *arguments],
            input=files.encode_text(stdin),
            capture_output=True,
            env=environment,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise GitTimeoutError(f"git did not finish within {timeout} seconds") from None
    except OSError as error:
        raise GitError(f"{program} did not start: {error.strerror}") from None
    if not result.returncode:
        return files.decode_text(result.stdout)
    stderr = _redact_credentials(" ".join(files.decode_text(result.stderr).split()))
    error_type = GitUnavailableError if "fatal: not a git repository" in stderr else GitError
    raise error_type(stderr or f"git exited with code {result.returncode}", result.returncode)


def _redact_credentials(text: str) -> str:
    """Remove the user name, the password and the query from each URL in `text`."""
    import re

    return re.sub(r"(?<=://)[^/\s]*@|\?[\w-]+=[^\s']*", "", text)


def query_git(
    directory: str,
    *arguments: str,
    stdin: str = "",
    timeout: float | None = 30,
    no_result_codes: Collection[int] = (1,),
) -> str | None:
    """Run git in `directory` and return its stdout, or None if the query has no result.

    There is no result if git exits with one of `no_result_codes`, is not installed, or finds no
    repository. Any other failure, including a timeout, raises GitError with a complete message.
    """
    try:
        return run_git(directory, *arguments, stdin=stdin, timeout=timeout)
    except GitUnavailableError:
        return None
    except GitError as error:
        if error.git_exit_code in no_result_codes:
            return None
        subcommand = next((word for word in arguments if not word.startswith("-")), "")
        raise type(error)(
            f"`git {subcommand}` failed in {directory}: {str(error).rstrip('.')}. "
            "Fix that, then run the command again.",
            error.git_exit_code,
        ) from None


def resolve_revision(directory: str, revision: str) -> str | None:
    """Return the object ID that `revision` names, or None if it names no object."""
    output = query_git(directory, "rev-parse", "--quiet", "--verify", "--end-of-options", revision)
    return output.strip() if output else None


def read_blob(directory: str, commit: str, path: str) -> str | None:
    """Return the text of `path` (relative to `directory`) at `commit`, or None if it has none."""
    revision = f"{commit}:./{path}"
    try:
        return query_git(directory, "cat-file", "blob", revision, no_result_codes=())
    except GitError as error:
        # cat-file has one exit code for a path that does not exist and for a corrupt object.
        if error.git_exit_code == _FATAL_EXIT_CODE and not resolve_revision(directory, revision):
            return None
        raise


def find_ignored_paths(directory: str, candidates: Collection[str]) -> set[str]:
    """Return the paths in `candidates` (relative to `directory`) that git ignores."""
    # check-ignore rejects a path inside a submodule, so query each repository separately.
    candidates_by_root: dict[str, dict[str, str]] = {}
    for candidate in candidates:
        location = os.path.join(directory, candidate)
        if root := find_root(os.path.dirname(location)):
            candidates_by_root.setdefault(root, {})[paths.make_relative(location, root)] = candidate
    ignored_paths = set()
    for root, candidate_by_name in candidates_by_root.items():
        names = "\0".join(candidate_by_name)
        output = (
            query_git(
                root,
                "check-ignore",
                "--stdin",
                "-z",
                stdin=names,
                timeout=CHECK_IGNORE_TIMEOUT_SECONDS,
            )
            or ""
        )
        ignored_paths |= {candidate_by_name[name] for name in output.split("\0") if name}
    return ignored_paths
