"""Read the team's answers that `--extends` names, from a file or from a git repository."""

import os
import re

from scaffold.setup import bundled, data_file, provenance
from scaffold.setup.answers import Answers
from scaffold.setup.layers import TeamAnswers
from scaffold.system import files, git, paths
from scaffold.system.errors import ConfigError, OrchestratorError, UsageError

_DEFAULT_FILE_NAME = "orchestrator.yml"
# The prefix contains every "@" that belongs to the URL, so that the next one starts the ref.
_GIT_SOURCE_PATTERN = (
    r"(?is)(?P<url>(?:(?:git\+)?(?:https?|ssh|git|file)://[^/]*|\w[\w.-]*@[\w.-]+:|g[hl]:)[^@#]*)"
    r"(?:@(?P<ref>[^#]*))?(?:#(?P<path>.*))?"
)

# A batch fetches each source only once, even if the fetch fails.
_fetch_results: dict[str, Answers | OrchestratorError] = {}


def is_git_source(source: str) -> bool:
    return _match_git_source(source) is not None


def _match_git_source(source: str) -> re.Match[str] | None:
    # Every git source contains ":", so a plain path does not need the pattern compiled.
    return re.fullmatch(_GIT_SOURCE_PATTERN, source) if ":" in source else None


def needs_fetch(source: str) -> bool:
    """Return True if reading `source` in this process would run git."""
    return is_git_source(source) and source not in _fetch_results


def read_team_answers(source: str, base_directory: str, project_root: str) -> TeamAnswers:
    """Read `source`. A relative path starts at `base_directory`.

    The returned source has no credentials, and a relative path in it starts at `project_root`.
    """
    match = _match_git_source(source)
    if match is None:
        path = os.path.normpath(os.path.join(base_directory, os.path.expanduser(source)))
        is_relative = not os.path.isabs(os.path.expanduser(source))
        if is_relative and base_directory != project_root:
            source = paths.make_relative(path, project_root)
        return TeamAnswers(source, _read_file(path))

    recorded_source = provenance.strip_credentials(match["url"]) + source[match.end("url") :]
    if source not in _fetch_results:
        try:
            text = _fetch_text(match["url"], match["ref"], match["path"])
            document = data_file.parse_document(text, recorded_source)
            _fetch_results[source] = _extract_team_answers(document, recorded_source)
        except (git.GitError, ConfigError, UsageError) as error:
            _fetch_results[source] = error
    result = _fetch_results[source]
    if isinstance(result, OrchestratorError):
        raise result
    return TeamAnswers(recorded_source, result)


def _read_file(path: str) -> Answers:
    if not os.path.exists(path):
        raise UsageError(
            f"There is no team file {path}. Give its path or git URL with --extends. "
            "In an installed project, `orchestrator init` changes answers without reading it."
        )
    if os.path.isdir(path):
        raise UsageError(
            f"{path} is a directory. Pass --extends a YAML file, or a git URL such as file://PATH."
        )
    return _extract_team_answers(data_file.read_document(path, "team file", use_cache=True), path)


def _extract_team_answers(document: Answers, origin: str) -> Answers:
    if document.get("extends"):
        raise ConfigError(f"{origin} has `extends`, but a team file cannot extend another one.")
    answers = data_file.drop_undo_values(data_file.extract_answers(document, origin))
    if "variant" in answers:
        answers["variant"] = bundled.load_template_data().resolve_variant_name(answers["variant"])
    return {question: value for question, value in answers.items() if value != {}}


def _fetch_text(url: str, ref: str | None, path: str | None) -> str:
    """Return the team file's text from a bare clone, so that no hook or filter can run."""
    from tempfile import TemporaryDirectory

    display_url, git_url = provenance.strip_credentials(url), provenance.format_git_url(url)
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        try:
            git.run_git(directory, "clone", "--quiet", "--bare", "--", git_url, ".", timeout=None)
        except git.GitError as error:
            cause = str(error).replace(git_url, display_url).rstrip(".")
            raise git.GitError(
                f"Cannot fetch the team file from {display_url}: {cause}. Check the URL and git's "
                "credentials. Offline, `orchestrator init` changes answers without a fetch."
            ) from None
        repository = (directory, "--git-dir=.")
        tree = git.query_git(
            *repository, "rev-parse", "-q", "--verify", "--end-of-options", ref or "HEAD"
        )
        if tree is None:
            raise UsageError(
                f"{display_url} has no tag, branch or commit {ref or 'HEAD'!r}. "
                "Name one, as in --extends URL@main."
            )
        listing = git.run_git(*repository, "ls-tree", "-rz", "--name-only", tree.strip())
        path = _select_file(listing.split("\0"), path, display_url)
        object_name = f"{tree.strip()}:{path}"
        if int(git.run_git(*repository, "cat-file", "-s", object_name)) > files.MAX_BYTES:
            raise ConfigError(f"{path} in {display_url} exceeds the limit of 16 MiB.")
        return git.run_git(*repository, "cat-file", "blob", object_name)


def _select_file(file_names: list[str], path: str | None, display_url: str) -> str:
    """Return `path`, else the default name, else the only YAML file at the repository's root."""
    yaml_names = [name for name in file_names if re.fullmatch(r"[^.].*\.ya?ml", name)]
    root_names = [name for name in yaml_names if "/" not in name]
    path = path or (root_names[0] if len(root_names) == 1 else _DEFAULT_FILE_NAME)
    if path not in file_names:
        raise UsageError(
            f"{display_url} has no file {path}. Name the team file, as in --extends URL#team.yml. "
            f"Its YAML files: {', '.join(yaml_names[:10]) or 'none'}."
        )
    return path
