"""Load the installed template from the texts of the state files, in any format."""

from collections.abc import Mapping
from enum import Enum, auto

import msgspec

from scaffold.codex.layout import ANSWERS, RENDERED, STATE, Level
from scaffold.setup import answers, answers_file, bundled, provenance, rendered_file
from scaffold.setup.answers_file import AnswersFile, AnswersFileCache
from scaffold.setup.model import Setup
from scaffold.setup.rendering import RenderedTemplate
from scaffold.setup.state_format import FORMAT, CorruptStateError
from scaffold.setup.variants import TemplateData
from scaffold.system.errors import ParseError, StateError
from scaffold.system.files import BOM, Table, encode_text
from scaffold.system.values import Value

COPIER_CONFLICT_MARKER = "<<<<<<< before updating"

StateTexts = Mapping[str, str | None]  # The text of each of STATE_FILES, or None if it is missing.


class RenderingStatus(Enum):
    CURRENT = auto()
    STALE = auto()  # The files were rendered from other answers, or by another template.
    MISSING = auto()  # No files are known: only a template that is not bundled can render them.


class StoredTemplate(Value, frozen=True):
    template: RenderedTemplate  # Its answers, release and revision are the answers file's.
    format_version: int = FORMAT
    rendering_status: RenderingStatus = RenderingStatus.CURRENT


class _StateHeader(msgspec.Struct):
    answers_file: AnswersFileCache | None = None


def parse_stored_template(
    texts: StateTexts, level: Level, template_data: TemplateData | None = None
) -> StoredTemplate | None:
    """Return the template that `texts` record, or None if they include no answers file.

    `template_data` belongs to the template that wrote `texts`. The default is the bundled data.
    """
    answers_text, rendered_text = texts.get(ANSWERS), texts.get(RENDERED)
    if answers_text is None:
        return None
    if f"\n{COPIER_CONFLICT_MARKER}" in f"\n{rendered_text}":
        rendered_text = None  # Copier reapplied a formatter's changes, which mean nothing.
    cache = _parse_cache(texts.get(STATE))
    if rendered_text is not None and cache:
        cached = rendered_file.parse_rendered_file(rendered_text).updated(revision=cache.revision)
        if answers_file.create_cache(answers_text, cached) == cache:
            return StoredTemplate(cached)

    parsed = answers_file.parse_answers_file(answers_text)
    if parsed.format_version < FORMAT:
        return StoredTemplate(_migrate_template(parsed, template_data), parsed.format_version)
    if rendered_text is None:
        return _replace_missing_rendering(parsed, level)
    rendered = rendered_file.parse_rendered_file(rendered_text)
    template = _create_template(parsed, rendered.setup, rendered.files)
    is_current = (rendered.answers, rendered.release) == (parsed.answers, parsed.release)
    if cache and RENDERED in template.built_in_answers.left_alone:
        # Git ignores rendered.json, so a pull changes the answers file and leaves this one.
        is_current &= cache.commit == parsed.revision.commit
    status = RenderingStatus.CURRENT if is_current else RenderingStatus.STALE
    return StoredTemplate(template, rendering_status=status)


def _parse_cache(state_text: str | None) -> AnswersFileCache | None:
    if state_text is None:
        return None
    try:
        encoded = encode_text(state_text.removeprefix(BOM))
        return msgspec.json.decode(encoded, type=_StateHeader).answers_file
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None  # A cache miss. The installer reports a corrupt state.json when it loads it.


def _create_template(parsed: AnswersFile, setup: Setup, files: dict[str, str]) -> RenderedTemplate:
    return RenderedTemplate(parsed.answers, setup, files, parsed.release, parsed.revision)


def _replace_missing_rendering(parsed: AnswersFile, level: Level) -> StoredTemplate:
    """Render the answers in `parsed` again, if the bundled template can stand in for theirs."""
    empty = _create_template(parsed, Setup(parsed.answers["variant"]), {})
    if not provenance.uses_bundled_template(empty) or provenance.is_newer_than_bundled(empty):
        return StoredTemplate(empty, rendering_status=RenderingStatus.MISSING)
    rendered = bundled.render_template(parsed.answers, level)
    return StoredTemplate(
        _create_template(parsed, rendered.setup, rendered.files),
        rendering_status=RenderingStatus.STALE,
    )


def _migrate_template(parsed: AnswersFile, template_data: TemplateData | None) -> RenderedTemplate:
    from scaffold.migrations import state_formats

    try:
        setup, files = state_formats.extract_rendering(
            parsed.document,
            lambda: _compute_template_setup(parsed, template_data or bundled.load_template_data()),
        )
        return _create_template(parsed, msgspec.convert(setup, Setup), files)
    except msgspec.DecodeError as error:
        raise CorruptStateError(ANSWERS, error) from None
    except ParseError as error:  # A stored file is invalid.
        raise StateError(str(error)) from None


def _compute_template_setup(parsed: AnswersFile, template_data: TemplateData) -> Table:
    built_in_answers = answers.parse_built_in_answers(parsed.answers)
    variant = template_data.variants.get(built_in_answers.variant)
    if variant is None or built_in_answers.parent not in (answers.DEFAULT, *variant.parents):
        return {"variant": built_in_answers.variant}  # Only a fork defines the variant or parent.
    setup = bundled.load_engine().compute_setup(parsed.answers, template_data)
    return dict(msgspec.to_builtins(setup))
