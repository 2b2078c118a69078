"""Build a bundle from the template's source files."""

import os
import re

import msgspec

from scaffold.setup import data_file, sources, variants, yaml_text
from scaffold.setup.bundle import (
    INDEX,
    TEMPLATES,
    BundleIndex,
    Preset,
    Questionnaire,
    TemplateQuestion,
    has_jinja_syntax,
)
from scaffold.system.errors import TemplateError

_COPIER_ONLY_PREFIX = "templates/copier/"


def write_bundle(root: str, directory: str) -> None:
    documents = sources.read_variant_documents(root)
    questionnaire = read_questionnaire(root, list(documents.values()))
    index = BundleIndex(
        sources.compute_template_digest(root),
        questionnaire,
        variants.validate_documents(documents),
        _read_presets(root),
    )
    templates = {
        name: sources.read_source_file(root, name)
        for name in sources.list_source_files(root, "templates")
        if name.endswith(".jinja") and not name.startswith(_COPIER_ONLY_PREFIX)
    }
    for name, question in questionnaire.questions.items():
        for field in ("default", "choices", "validator"):
            if isinstance(text := getattr(question, field), str):
                templates[f"{name}.{field}"] = text
    for name, content in ((INDEX, index), (TEMPLATES, templates)):
        with open(os.path.join(directory, name), "wb") as file:
            file.write(msgspec.json.encode(content))


def _read_presets(root: str) -> dict[str, Preset]:
    """Return the shipped presets by name, in the order of their `_order` keys."""
    documents = {
        path: data_file.parse_document(sources.read_source_file(root, path), path)
        for path in sources.list_source_files(root, "presets")
        if path.endswith(".yml")
    }
    presets = {}
    for path, document in sorted(documents.items(), key=lambda item: item[1].get("_order", 0)):
        name = os.path.basename(path).removesuffix(".yml")
        is_solo = document.get("_solo", False)
        answers = {} if is_solo else data_file.extract_answers(document, path)
        presets[name] = Preset(name, document["_summary"], answers, is_solo)
    return presets


def read_questionnaire(root: str, variant_documents: list[object]) -> Questionnaire:
    text = re.sub(r"!include .*", "null", sources.read_source_file(root, "copier.yml"))
    document = yaml_text.parse_yaml(text, "copier.yml")
    questions = {
        name: _convert_question(name, fields)
        for name, fields in document.items()
        if not name.startswith("_")
    }
    questions["data"] = msgspec.structs.replace(questions["data"], default=variant_documents)
    return Questionnaire(questions, document["_envops"])


def _convert_question(name: str, fields: object) -> TemplateQuestion:
    """Raise TemplateError if the CLI would evaluate the question differently from copier."""
    try:
        question = msgspec.convert(fields, TemplateQuestion)
    except msgspec.ValidationError as error:
        raise TemplateError(f"copier.yml, `{name}`: {error}. Fix the template.") from None
    if any(map(has_jinja_syntax, _list_nested_strings(question.default, is_nested=False))):
        raise TemplateError(
            f"copier.yml, `{name}`: a default that uses Jinja must be one string, "
            "not a list or a mapping. Fix the template."
        )
    return question


def _list_nested_strings(value: object, *, is_nested: bool = True) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _list_nested_strings(item)]
    return [value] if is_nested and isinstance(value, str) else []
