"""Reject a plan for files that git tracks but has not checked out."""

import os
from collections.abc import Collection

from scaffold.system import git, paths
from scaffold.system.errors import FileSystemError


def check_files_checked_out(root: str, missing_locations: Collection[str]) -> None:
    """Raise FileSystemError if a sparse checkout omits one of `missing_locations`.

    A plan would take such a file for absent, and the next commit would replace its tracked text.
    """
    repository_root = git.find_root(root) if missing_locations else None
    if repository_root is None:
        return
    git_directory = os.path.join(repository_root, ".git")
    patterns_file = os.path.join(git_directory, "info", "sparse-checkout")
    if os.path.isdir(git_directory) and not os.path.exists(patterns_file):
        return
    names = [
        paths.make_relative(location, repository_root)
        for location in missing_locations
        if paths.is_inside(location, repository_root)
    ]
    arguments = ("--literal-pathspecs", "ls-files", "-t", "-z", "--", *names)
    entries = (git.query_git(repository_root, *arguments) or "").split("\0") if names else []
    if omitted_names := [entry[2:] for entry in entries if entry.startswith("S ")]:
        # Cone mode takes directories, and always includes the files in the root.
        patterns = sorted({os.path.dirname(name) or name for name in omitted_names})
        raise FileSystemError(
            f"Git tracks {omitted_names[0]}, but this sparse checkout omits it. In "
            f"{repository_root}, run `git sparse-checkout add "
            f"{' '.join(map(paths.quote_path, patterns))}`, then try again."
        )
