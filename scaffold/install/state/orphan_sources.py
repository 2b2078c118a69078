"""Recover the files that an undone run rendered, to prove that its orphans are unedited.

The name of the run's applied marker is the digest of that rendering, so any source is verifiable:
the user's cache directory for a run that was never committed, and git for one that was.
"""

import posixpath
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from scaffold.codex.layout import Layout
from scaffold.install.state import history, install_state
from scaffold.setup.answers import Answers
from scaffold.setup.rendering import RenderedTemplate
from scaffold.setup.state_format import CorruptStateError
from scaffold.system import cache_directory, staging
from scaffold.system.digests import compute_digest


def cache_rendering(template: RenderedTemplate) -> None:
    """Store the answers and files of `template`. The cache is optional, so a failure is ignored."""
    content = msgspec.json.encode((template.answers, template.files), order="deterministic")
    digest = compute_digest(content)
    if _read_cached_files(digest) is not None:
        return  # The repositories in a batch mostly have the same rendering.
    with suppress(OSError):
        cache_directory.create_cache_directory()
        staging.write_private_file(_get_cache_path(digest), content.decode())


def iter_undone_renderings(layout: Layout, stale_markers: list[str]) -> Iterator[dict[str, str]]:
    """Yield the rendered files of each of `stale_markers` that the cache or git has."""
    for marker in stale_markers:
        if rendered_files := _read_cached_files(marker) or _read_committed_files(layout, marker):
            yield rendered_files


def _get_cache_path(digest: str) -> str:
    # Two hex digits name the file, which limits the cache to 256 renderings.
    return cache_directory.get_cache_path(f"rendering-{digest[:2]}.json")


def _read_cached_files(marker: str) -> dict[str, str] | None:
    digest = posixpath.basename(marker)
    with suppress(OSError), open(_get_cache_path(digest), "rb") as file:
        content = file.read()
        if compute_digest(content) == digest:
            return msgspec.json.decode(content, type=tuple[Answers, dict[str, str]])[1]
    return None


def _read_committed_files(layout: Layout, marker: str) -> dict[str, str] | None:
    commit = history.find_last_commit(layout, marker, "--diff-filter=A")
    with suppress(CorruptStateError):
        base = install_state.load_state_at_commit(layout, commit or "HEAD").base
        if base and install_state.get_marker_path(base) == marker:
            return base.files
    return None
