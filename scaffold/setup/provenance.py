"""Determine the origin of the bundled template, and compare a project's template with it."""

import os
import re
from functools import cache

import msgspec

from scaffold import __version__
from scaffold.setup import bundle
from scaffold.setup.rendering import RenderedTemplate, TemplateRevision
from scaffold.system import files, git

FILE = "provenance.json"  # In a wheel's bundle, and in an sdist: neither has a .git directory.
_SHORTHANDS = {"gh:": "https://github.com/", "gl:": "https://gitlab.com/"}  # As in copier.


class Provenance(msgspec.Struct, frozen=True):
    stamp: TemplateRevision
    history: list[str]  # The commits and tags reachable from the revision. Empty if unknown.


class _VcsInfo(msgspec.Struct):
    commit_id: str
    requested_revision: str = ""


class _DirectUrl(msgspec.Struct):
    """The metadata that pip and uv store for a package installed from a URL (PEP 610)."""

    url: str
    vcs_info: _VcsInfo | None = None


def read_source_provenance(root: str) -> Provenance:
    """Return the provenance of `root`, which is a checkout, an sdist or a wheel's bundle."""
    if json_text := files.read_text(os.path.join(root, FILE)):
        return msgspec.json.decode(json_text, type=Provenance)
    if git.find_root(root) != root:
        return Provenance(TemplateRevision(), [])

    def query_git(*arguments: str) -> str:
        return (git.query_git(root, *arguments) or "").strip()

    # `git describe` exits with code 128 in a repository that has no commit.
    description = git.query_git(root, "describe", "--tags", "--always", no_result_codes=(128,))
    if description is None:
        return Provenance(TemplateRevision(), [])
    commit, history = description.strip(), []
    if query_git("rev-parse", "--is-shallow-repository") == "false":
        history = [commit[:7] for commit in query_git("rev-list", "HEAD").split()]
        history += query_git("tag", "--merged").split()
    elif git.resolve_revision(root, "FETCH_HEAD^{commit}") == git.resolve_revision(root, "HEAD"):
        # pre-commit fetches one tag without storing it, so only FETCH_HEAD contains its name.
        fetch_head = files.read_text(os.path.join(root, ".git", "FETCH_HEAD")) or ""
        if tag := re.match(r"\w+\t\ttag '(.+?)' of ", fetch_head):
            commit = tag[1]
    return Provenance(
        TemplateRevision(commit, _format_copier_source(query_git("config", "remote.origin.url"))),
        history,
    )


@cache
def read_package_provenance() -> Provenance:
    site_packages = os.path.dirname(bundle.PACKAGE_DIRECTORY)
    if not os.path.isdir(bundle.WHEEL_BUNDLE_DIRECTORY):
        return read_source_provenance(site_packages)
    build_provenance = read_source_provenance(bundle.WHEEL_BUNDLE_DIRECTORY)
    # uv builds in a copy whose origin is its own cache, so only direct_url.json has the URL.
    metadata = f"orchestrator_scaffold-{__version__}.dist-info"
    json_text = files.read_text(os.path.join(site_packages, metadata, "direct_url.json"))
    direct_url = msgspec.json.decode(json_text, type=_DirectUrl) if json_text else None
    if direct_url is None or direct_url.vcs_info is None:
        return build_provenance
    commit = build_provenance.stamp.commit or direct_url.vcs_info.commit_id[:7]
    if re.fullmatch(r"v\d+(\.\d+)+\w*", direct_url.vcs_info.requested_revision):
        commit = direct_url.vcs_info.requested_revision
    source = (
        _format_copier_source(direct_url.url, is_user_supplied=True)
        or build_provenance.stamp.source
    )
    return Provenance(TemplateRevision(commit, source), build_provenance.history)


def _format_copier_source(url: str, *, is_user_supplied: bool = False) -> str | None:
    """Convert `url` to a copier source. Return None if it is local, unless `is_user_supplied`."""
    url = strip_credentials(url)
    is_remote = re.match(r"(https?|ssh|git)://|[\w.-]+@[\w.-]+:", url)
    if not is_remote and not is_user_supplied:
        return None
    return url if url.endswith(".git") else f"git+{url}"  # Copier detects git URLs by these.


def strip_credentials(url: str) -> str:
    url = re.sub(r"^((?:git\+)?https?://)(?:[^/]*@)?([^?]*).*", r"\1\2", url, flags=re.I)
    return re.sub(r"(://[^/:@]+):[^/]*@", r"\1@", url)


def format_git_url(source: str) -> str:
    for shorthand, host in _SHORTHANDS.items():
        if source.startswith(shorthand):
            return host + source.removeprefix(shorthand).lstrip("/")
    return source.removeprefix("git+")


def is_same_source(first: str, second: str) -> bool:
    """Return True if both URLs identify one repository, ignoring protocol and letter case."""

    def normalize_source(source: str) -> str:
        url = format_git_url(source).lower().rstrip("/").removesuffix(".git")
        url = re.sub(r"^(\w+://)?([^/]*@)?", "", url)
        return re.sub(r"^([^/:]+)(:(22|80|443)/|:/?)", r"\1/", url)

    return first == second or normalize_source(first) == normalize_source(second)


def uses_bundled_template(rendered_template: RenderedTemplate) -> bool:
    """Return True if the project uses the bundled template rather than a fork."""
    if rendered_template.revision.source is None:
        return True
    return is_same_source(
        rendered_template.revision.source, read_package_provenance().stamp.source or ""
    )


def is_newer_than_bundled(rendered_template: RenderedTemplate) -> bool:
    if rendered_template.release != __version__:
        return _parse_release_numbers(rendered_template.release) > _parse_release_numbers(
            __version__
        )
    # Between two releases, only a commit in the package's history is known not to be newer.
    commit, package_provenance = rendered_template.revision.commit, read_package_provenance()
    if commit in (None, package_provenance.stamp.commit, __version__, f"v{__version__}"):
        return False
    if not package_provenance.history:  # Built from a shallow clone, such as pre-commit's.
        return _has_lower_tag(package_provenance.stamp, rendered_template.revision)
    abbreviated = re.search(r"(?:^|-g)([0-9a-f]{7})[0-9a-f]*$", str(commit))
    return (abbreviated[1] if abbreviated else commit) not in package_provenance.history


def is_older_template(first: RenderedTemplate, second: RenderedTemplate) -> bool:
    """Return True if `first` precedes `second`, comparing one fork by release and then by tag."""
    if first.release != second.release:
        return _parse_release_numbers(first.release) < _parse_release_numbers(second.release)
    return _has_lower_tag(first.revision, second.revision)


def _has_lower_tag(first: TemplateRevision, second: TemplateRevision) -> bool:
    """Return True if `first` has a lower tag than `second`, counting commits since the tag."""
    from packaging.version import InvalidVersion, Version

    def parse_version(commit: str | None) -> Version:
        if commit is None or re.fullmatch("[0-9a-f]{7,}", commit):
            raise InvalidVersion
        return Version(re.sub(r"-(\d+)-g[0-9a-f]+$", r"+\1", commit))

    try:
        return parse_version(first.commit) < parse_version(second.commit)
    except InvalidVersion:  # At least one revision has no version tag.
        return False


def _parse_release_numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", release)]
