"""Tag an earlier release and the current code in one repository, and install that release."""

import json
import re

from scaffold.codex.layout import AGENTS, ANSWERS, CONFIG
from tests.support.environment import DATA, END, snapshot_directory

NEW_TAG = "v0.3.0"
# The directory under tests/data that holds the projects that each release wrote.
PROJECT_DIRECTORIES = {"0.1.0": "format-1-variants", "0.2.0": "format-2"}


def _unpack_files(test_env, archive_name, directory):
    files = json.loads((DATA / archive_name).read_text("utf-8"))
    for path, text in files.items():
        test_env.write_file(directory / path, text)
    return files


def list_stored_projects(release):
    return sorted(path.stem for path in (DATA / PROJECT_DIRECTORIES[release]).iterdir())


def unpack_project(test_env, release, name, directory=None):
    """Write the project `name` as `release` stored it, and return its texts by path."""
    archive_name = f"{PROJECT_DIRECTORIES[release]}/{name}.json"
    return _unpack_files(test_env, archive_name, directory or test_env.repo)


def check_out_old_template(upstream, release):
    """Replace the work tree with the template of `release`, and make that the only tag."""
    upstream.run_git("branch", "today")
    upstream.run_git("tag", "--delete", "v1.0.0")
    upstream.run_git("rm", "-rq", ".")
    _unpack_files(upstream.test_env, f"template-{release}.json", upstream.path)
    upstream.tag_release(f"v{release}")


def release_current_code(upstream):
    upstream.run_git("read-tree", "--reset", "-u", "today")
    upstream.tag_release(NEW_TAG)


def install_old_release(test_env, release, name, url):
    """Write the project `name` as `release` wrote it if installed from `url` at its tag."""
    answers_text = unpack_project(test_env, release, name)[ANSWERS]
    stamp = f"_commit: v{release}\n_src_path: {url}"
    test_env.write_file(ANSWERS, re.sub("(?m)^_commit: .*", stamp, answers_text))


def edit_installed_files(test_env):
    """Edit the block, the settings, each skill and each role. Return the added line by path."""
    test_env.replace_text(AGENTS, f"\n{END}", f"- My rule.\n\n{END}")
    test_env.append_text(CONFIG, "# My setting.\n")
    added_lines = {AGENTS: "- My rule.", CONFIG: "# My setting."}
    for path in snapshot_directory(test_env.repo):
        if path.endswith("/SKILL.md") or path.startswith(".codex/agents/"):
            test_env.append_text(path, "\n# My note.\n")
            added_lines[path] = "# My note."
    return added_lines
