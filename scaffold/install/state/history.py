"""Read earlier versions of the managed files from git."""

import io
import os
import re
from collections.abc import Collection, Iterable

from scaffold.codex.layout import ANSWERS, Layout
from scaffold.install import locations
from scaffold.system import files, git, paths


def read_file_at_commit(layout: Layout, commit: str, path: str) -> str | None:
    """Return the text of `path` at `commit`, or None if the file or git is unavailable."""
    location = locations.resolve_path(layout, path)
    repository_root = git.find_root(location)
    return (
        git.read_blob(repository_root, commit, paths.make_relative(location, repository_root))
        if repository_root
        else None
    )


def read_files_at_commit(
    layout: Layout, commit: str, file_paths: Iterable[str]
) -> dict[str, str | None]:
    """Return the text of each of `file_paths` at `commit`, or at an index stage such as ":2".

    If `commit` is empty, every value is None.
    """
    texts: dict[str, str | None] = dict.fromkeys(file_paths)
    names_by_root: dict[str, dict[str, str]] = {}
    for path in texts if commit else ():
        location = locations.resolve_path(layout, path)
        if root := git.find_root(location):
            names_by_root.setdefault(root, {})[path] = paths.make_relative(location, root)
    for root, names in names_by_root.items():
        stdin = "".join(f"{commit}:{name}\n" for name in names.values())
        output = git.query_git(root, "cat-file", "--batch", stdin=stdin, no_result_codes=())
        stream = io.BytesIO(files.encode_text(output or ""))
        for path in names:
            if header := re.fullmatch(rb"[0-9a-f]+ \w+ (\d+)\n", stream.readline()):
                texts[path] = files.decode_text(stream.read(int(header[1]) + 1)[:-1])
    return texts


def run_git_for_path(layout: Layout, path: str, *arguments: str) -> list[str]:
    """Run git with `arguments` and the pathspec `path`, and return the output lines."""
    location = locations.resolve_path(layout, path)
    repository_root = git.find_root(location)
    name = paths.make_relative(location, repository_root or os.curdir)
    if repository_root is None:
        return []
    output = git.query_git(repository_root, "--literal-pathspecs", *arguments, "--", name)
    return (output or "").splitlines()


def find_last_commit(layout: Layout, path: str, *log_options: str) -> str | None:
    """Return the last commit before HEAD, inclusive, that changed `path`, or None."""
    arguments = ("log", "-1", "--format=%H", *log_options, "--ignore-missing", "HEAD")
    return next(iter(run_git_for_path(layout, path, *arguments)), None)


def read_files_before_copier(layout: Layout, file_paths: Collection[str]) -> dict[str, str]:
    """Return the texts of `file_paths` from before the last change to the answers file.

    Copier requires a clean working tree, so git has those versions.
    """
    commit = "HEAD"
    if not run_git_for_path(layout, ANSWERS, "status", "--porcelain"):  # The change is committed.
        update_commit = find_last_commit(layout, ANSWERS)
        commit = f"{update_commit}^" if update_commit else ""
    texts = read_files_at_commit(layout, commit, file_paths)
    return {path: text for path, text in texts.items() if text is not None}
