"""Parse and format rendered.json, which stores the template's output. See docs/state.md."""

from functools import lru_cache
from typing import Any

import msgspec

from scaffold.codex.layout import RENDERED
from scaffold.setup import answers_file, state_format
from scaffold.setup.answers import Answers
from scaffold.setup.model import Setup
from scaffold.setup.rendering import RenderedTemplate, TemplateRevision


class _RenderedDocument(msgspec.Struct):
    release: str
    answers: Answers
    setup: Setup
    files: dict[str, list[str]]  # The lines of each file.


@lru_cache(maxsize=8)  # The repositories in a batch mostly have identical files.
def parse_rendered_file(text: str) -> RenderedTemplate:
    """Parse `text`. The result has an empty revision, which only the answers file stores."""
    try:
        document = msgspec.convert(
            state_format.parse_generated_json(text, RENDERED), _RenderedDocument
        )
    except msgspec.ValidationError as error:
        raise state_format.CorruptStateError(RENDERED, error) from None
    files = {path: "\n".join(lines) for path, lines in document.files.items()}
    return RenderedTemplate(
        document.answers, document.setup, files, document.release, TemplateRevision()
    )


def format_rendered_file(rendered_template: RenderedTemplate) -> str:
    """Return the rendered.json that stock copier would write from the same template."""
    context = {
        "release": rendered_template.release,
        "_copier_answers": rendered_template.answers,
        "setup": _expand_setup(msgspec.json.encode(rendered_template.setup)),
        "files": rendered_template.files,
    }
    return answers_file.render_state_template("templates/rendered.jinja", context)


@lru_cache(maxsize=8)
def _expand_setup(encoded_setup: bytes) -> Any:
    return _convert_with_defaults(msgspec.json.decode(encoded_setup, type=Setup))


def _convert_with_defaults(value: Any) -> Any:
    """Convert `value` to built-in types. Unlike `msgspec.to_builtins`, keep default values."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, dict):
        return {key: _convert_with_defaults(entry) for key, entry in value.items()}
    return list(map(_convert_with_defaults, value)) if isinstance(value, list) else value
