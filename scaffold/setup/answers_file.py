"""Parse and format .copier-answers.orchestrator.yml. docs/state.md describes it."""

from functools import lru_cache

import msgspec

from scaffold.codex.layout import ANSWERS
from scaffold.setup import answers, bundled, state_format, yaml_text
from scaffold.setup.answers import Answers
from scaffold.setup.rendering import RenderedTemplate, TemplateRevision
from scaffold.setup.state_format import CorruptStateError
from scaffold.system.digests import compute_digest
from scaffold.system.errors import ParseError, StateError, UsageError
from scaffold.system.files import BOM, Table, encode_text
from scaffold.system.values import Value


class AnswersFile(Value, frozen=True):
    answers: Answers
    release: str
    revision: TemplateRevision
    format_version: int
    document: Table  # The whole file, for migrations.


class AnswersFileCache(Value, frozen=True, omit_defaults=True):
    """The part of state.json that, with rendered.json, replaces parsing the answers file."""

    digest: str
    commit: str | None = None
    source: str | None = None

    @property
    def revision(self) -> TemplateRevision:
        return TemplateRevision(self.commit, self.source)


class _RequiredKeys(msgspec.Struct):
    release: str = msgspec.field(name="_release")
    variant: str
    source: str | None = msgspec.field(name="_src_path", default=None)


@lru_cache(maxsize=8)  # The repositories in a batch mostly have identical answers files.
def parse_answers_file(text: str) -> AnswersFile:
    """Parse the answers file `text`, in any format. Raise StateError if it is invalid."""
    state_format.check_conflict_markers(text, ANSWERS)
    try:
        # If `text` lacks a final newline, the last block scalar would lose its trailing newline.
        document = yaml_text.parse_yaml(text + "\n", "it")
    except ParseError as error:
        raise CorruptStateError(ANSWERS, str(error).rstrip(".")) from None
    if not isinstance(document, dict):
        raise CorruptStateError(ANSWERS, "it is not a mapping")
    format_version = state_format.validate_format(document.get("_format"), ANSWERS)
    try:
        required = msgspec.convert(document, _RequiredKeys)
        stored_answers = {key: value for key, value in document.items() if not key.startswith("_")}
        answers.parse_built_in_answers(stored_answers, ANSWERS)
    except msgspec.ValidationError as error:
        raise CorruptStateError(ANSWERS, error) from None
    except UsageError as error:
        raise StateError(str(error)) from None
    commit = document.get("_commit")  # YAML parses an all-digit commit ID as an integer.
    revision = TemplateRevision(str(commit) if commit else None, required.source)
    return AnswersFile(stored_answers, required.release, revision, format_version, document)


def create_cache(text: str, rendered_template: RenderedTemplate) -> AnswersFileCache:
    """Return the record that `text` parses to the answers and the stamp of `rendered_template`."""
    revision = rendered_template.revision
    parsed_content = (rendered_template.answers, rendered_template.release, revision)
    digest = compute_digest(
        encode_text(text.removeprefix(BOM).replace("\r\n", "\n"))
        + msgspec.json.encode(parsed_content, order="deterministic")
    )
    return AnswersFileCache(digest, revision.commit, revision.source)


def format_answers_file(rendered_template: RenderedTemplate) -> str:
    """Return the answers file that stock copier would write from the same template."""
    revision = rendered_template.revision
    stamp = {"_commit": revision.commit, "_src_path": revision.source}
    context = {
        "release": rendered_template.release,
        "_copier_answers": {key: value for key, value in stamp.items() if value}
        | rendered_template.answers,
    }
    return render_state_template("templates/answers.jinja", context)


def render_state_template(name: str, context: Table) -> str:
    return _render_encoded_context(name, msgspec.json.encode(context))


@lru_cache(maxsize=8)
def _render_encoded_context(name: str, encoded_context: bytes) -> str:
    return bundled.load_engine().render_template(name, **msgspec.json.decode(encoded_context))
