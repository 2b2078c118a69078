"""Create the git worktree of one run, and record what the run changes in it."""

import os
from pathlib import Path

from scaffold.codex.layout import AGENTS, CONFIG, GUARD, ROLES, SKILLS, Layout
from scaffold.compare.isolation import remove_block
from scaffold.install import locations
from scaffold.setup.rendering import RenderedTemplate
from scaffold.system import files, git, paths


class Worktree:
    def __init__(self, repository: str, commit: str, path: str, project_root: str) -> None:
        """Check `commit` of `repository` out at `path`, without running any git hook."""
        self._path = path
        self._base_tree = commit
        self._replaced_paths: list[str] = []
        no_hooks = ("-c", f"core.hooksPath={os.devnull}")
        arguments = ("worktree", "add", "--quiet", "--detach", path, commit)
        git.run_git(repository, *no_hooks, *arguments, timeout=None)
        # Resolved now, because a run could point the worktree's .git file at its own config.
        git_directory = git.run_git(path, "rev-parse", "--absolute-git-dir").removesuffix("\n")
        self._git_options = (*no_hooks, f"--git-dir={git_directory}", f"--work-tree={path}")
        self._user_layout = Layout.from_project(project_root)
        self.project_directory = os.path.normpath(
            os.path.join(path, os.path.relpath(project_root, repository))
        )

    def replace_setup(self, installed: RenderedTemplate | None) -> None:
        """Remove the block, and the skills and roles of `installed`, since a run brings its own.

        Copy the user's project config and guard policy, which apply even if they are uncommitted.
        """
        os.makedirs(self.project_directory, exist_ok=True)
        layout = Layout.from_project(self.project_directory)
        texts: dict[str, str | None] = {
            path: None
            for path in (installed.owned_files if installed else ())
            if path.startswith((f"{ROLES}/", f"{SKILLS}/"))
        }
        texts |= {path: locations.read_file(self._user_layout, path) for path in (CONFIG, GUARD)}
        instructions = locations.read_file(layout, AGENTS)
        texts[AGENTS] = instructions and remove_block(instructions)
        for path, text in texts.items():
            if locations.read_file(layout, path) == text:
                continue
            location = Path(locations.resolve_path(layout, path))
            self._replaced_paths.append(paths.make_relative(str(location), self._path))
            if text is None:
                location.unlink()
            else:
                location.parent.mkdir(parents=True, exist_ok=True)
                location.write_bytes(files.encode_text(text))

    def record_base(self) -> None:
        """Make the present files the base of the patch."""
        self._run_git("add", "--all")
        self._base_tree = self._run_git("write-tree").strip()
        self._reset_index()

    def create_patch(self) -> str:
        """Return the changes since `record_base`, new files included, in `git apply` format."""
        self._run_git("read-tree", self._base_tree)
        self._run_git("add", "--all")
        patch = self._run_git("diff-index", "--cached", "--patch", "--binary", self._base_tree)
        self._reset_index()
        return patch

    def _reset_index(self) -> None:
        """Unstage every change, and hide the files that `replace_setup` changed from git."""
        self._run_git("reset", "--quiet")
        if self._replaced_paths:
            listing = ("--literal-pathspecs", "ls-files", "-z", "--", *self._replaced_paths)
            tracked_paths = filter(None, self._run_git(*listing).split("\0"))
            self._run_git("update-index", "--skip-worktree", "--", *tracked_paths)

    def _run_git(self, *arguments: str) -> str:
        return git.run_git(self._path, *self._git_options, *arguments, timeout=None)
