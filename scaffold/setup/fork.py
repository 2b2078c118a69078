"""Render a team's fork with copier, as an untrusted template, in a temporary directory."""

import contextlib
import io
import os
import re
import warnings
from functools import cache
from tempfile import TemporaryDirectory

import msgspec
from packaging.version import InvalidVersion, Version

from scaffold.codex.layout import ANSWERS, ATTRIBUTES, STATE_FILES, Level
from scaffold.setup import build, bundled, provenance, sources, stored_template, variants
from scaffold.setup.answers import Answers, InvalidAnswerError
from scaffold.setup.rendering import RenderedTemplate, TemplateRevision
from scaffold.setup.stored_template import RenderingStatus
from scaffold.system import files, git
from scaffold.system.errors import OrchestratorError, TemplateError, UsageError, format_unknown_name

_OPTIONS_HINT = "Check --template and --ref."
_SETUP_TEMPLATES = ("templates/setup.jinja", "templates/data.jinja")


class Fork:
    """One revision of a fork, in a private directory that is deleted when the process exits.

    The fork is cloned here because copier would store the URL, including any token, in its cache.
    """

    def __init__(self, location: str, ref: str | None) -> None:
        self._display_location = provenance.strip_credentials(location)
        self._temporary_directory = TemporaryDirectory(ignore_cleanup_errors=True)
        self._render_cache: dict[bytes, RenderedTemplate] = {}
        self._commit: str | None = None
        self._root = location
        if not os.path.isdir(location) or _is_repository(location):
            self._clone_repository(location, ref)
        if not os.path.isdir(os.path.join(self._root, "variants")):
            raise TemplateError(
                f"{self._display_location} is not an orchestrator template. {_OPTIONS_HINT}"
            )
        self._variant_documents = sources.read_variant_documents(self._root)
        self.data = variants.validate_documents(self._variant_documents)

    def _clone_repository(self, location: str, ref: str | None) -> None:
        temporary_directory, url = (
            self._temporary_directory.name,
            provenance.format_git_url(location),
        )
        self._root = os.path.join(temporary_directory, "template")
        clone = os.path.join(temporary_directory, "clone.git")
        try:
            git.run_git(
                temporary_directory, "clone", "--quiet", "--bare", "--", url, clone, timeout=None
            )
            os.mkdir(self._root)
            git_arguments = (self._root, f"--git-dir={clone}", "--work-tree=.")
            git.run_git(
                *git_arguments, "remote", "remove", "origin"
            )  # Its URL may contain a token.
            version = ref or _find_latest_tag(git.run_git(*git_arguments, "tag").split())
            commit_id = git.query_git(
                *git_arguments, "rev-parse", "--quiet", "--verify", "--end-of-options", version
            )
            if commit_id is None:
                raise TemplateError(
                    f"{self._display_location} has no tag, branch or commit {version!r}. "
                    f"{_OPTIONS_HINT}"
                )
            git.run_git(
                *git_arguments, "-c", "core.autocrlf=false", "checkout", "-qf", commit_id.strip()
            )
            self._commit = git.run_git(*git_arguments, "describe", "--tags", "--always").strip()
        except git.GitError as error:
            cause = str(error).replace(url, self._display_location).rstrip(".")
            raise TemplateError(
                f"Cannot fetch the template {self._display_location}: {cause}. {_OPTIONS_HINT}"
            ) from None

    def preview_template(self, answers: Answers, level: Level) -> RenderedTemplate | None:
        """Return the answers and the setup that rendering would give, with no files.

        The bundled template computes them from the fork's variants, so none of the fork's Jinja
        runs. Return None if the fork could compute others, or if they cannot be computed.
        """
        documents = list(self._variant_documents.values())
        try:
            questions = build.read_questionnaire(self._root, documents).questions
        except (OrchestratorError, LookupError, AttributeError):  # Only copier can evaluate it.
            return None
        bundled_questions = bundled.load_index().questionnaire.questions
        has_same_logic = all(
            questions.get(name) == bundled_questions[name]
            for name in bundled_questions.keys() - {"data", "release"}
        ) and all(
            sources.read_source_file(self._root, name) == bundled.load_template_sources()[name]
            for name in _SETUP_TEMPLATES
        )
        if not has_same_logic:
            return None
        preview = bundled.load_engine().preview_template(answers, level, data=documents)
        return preview.updated(answers=answers | preview.answers) if preview else None

    def render_template(
        self, answers: Answers, level: Level, recorded_source: str
    ) -> RenderedTemplate:
        """Render the fork. `recorded_source` is the source to store in the answers file."""
        copier_answers = answers | {"level": level.value}
        key = msgspec.json.encode(copier_answers, order="deterministic")
        if key not in self._render_cache:
            self._render_cache[key] = self._render_with_copier(copier_answers)
        revision = TemplateRevision(self._commit, provenance.strip_credentials(recorded_source))
        return self._render_cache[key].updated(revision=revision)

    def _render_with_copier(self, answers: Answers) -> RenderedTemplate:
        if "variant" in answers and answers["variant"] not in self.data.variants:
            raise InvalidAnswerError(
                "variant", format_unknown_name("variant", answers["variant"], self.data.variants)
            )
        with TemporaryDirectory() as directory:
            try:
                _run_copier(self._root, answers, directory)
            except Exception as error:  # Copier and the fork's Jinja raise arbitrary types.
                raise self._translate_copier_error(" ".join(str(error).split())) from None
            texts = {path: files.read_text(os.path.join(directory, path)) for path in STATE_FILES}
            stored = stored_template.parse_stored_template(
                texts, Level(answers["level"]), self.data
            )
            if stored is None or stored.rendering_status is not RenderingStatus.CURRENT:
                raise TemplateError(
                    f"{self._display_location} is not an orchestrator template. {_OPTIONS_HINT}"
                )
            # A fork may also contain ordinary copier files. Store them too, so that they merge.
            copier_files = {
                name.removeprefix("./"): sources.read_source_file(directory, name)
                for name in sources.list_source_files(directory, ".")
                if not os.path.islink(os.path.join(directory, name))
            }
        for path in (*STATE_FILES, ATTRIBUTES):
            copier_files.pop(path, None)
        return stored.template.updated(files=copier_files | stored.template.files)

    def _translate_copier_error(self, cause: str) -> TemplateError | UsageError:
        if invalid_match := re.search(r"(?:question|choice for) '(\w+)': (.*)", cause):
            return InvalidAnswerError(invalid_match[1], f"{invalid_match[1]}: {invalid_match[2]}")
        if required_match := re.search(r'Question "(\w+)" is required', cause):
            return TemplateError(f"The template needs an answer: --data {required_match[1]}=VALUE.")
        return TemplateError(
            f"Cannot render the template {self._display_location}: {cause} "
            f"{_OPTIONS_HINT} A fork may use no tasks, migrations or extensions."
        )


@cache  # A batch fetches each fork only once.
def fetch_fork(location: str, ref: str | None) -> Fork:
    return Fork(location, ref)


def _is_repository(directory: str) -> bool:
    is_bare = os.path.isfile(os.path.join(directory, "HEAD"))
    return is_bare or git.find_root(directory) == os.path.abspath(directory)


def _find_latest_tag(tags: list[str]) -> str:
    """Return the tag that copier would choose: the highest final release, or else "HEAD"."""
    releases = {}
    for tag in tags:
        with contextlib.suppress(InvalidVersion):
            if not Version(tag).is_prerelease:
                releases[Version(tag)] = tag
    return releases[max(releases)] if releases else "HEAD"


def _run_copier(template: str, answers: Answers, directory: str) -> None:
    import copier

    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        copier.run_copy(
            template,
            directory,
            answers,
            answers_file=ANSWERS,
            defaults=True,
            quiet=True,
            settings=copier.Settings(),  # The user's settings might trust the template.
        )
